"""Agents that are written in Python."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._native import Error

Array = NDArray[np.float64]
Integers = NDArray[np.intp]


@dataclass(frozen=True)
class Parameter:
    """A number from `low` to `high`.

    It is searched by equal factors if `log`, and differs between people in a fit if it `varies`.
    """

    default: float
    low: float = 0.0
    high: float = 1.0
    log: bool = False
    fitted: bool = True
    varies: bool = False
    meaning: str = ""

    def __post_init__(self) -> None:
        if not (-1e15 <= self.low <= self.default <= self.high <= 1e15 and self.low < self.high):
            raise Error(f"a default of {self.default} needs a finite `low` and `high` around it")
        if self.log and self.low <= 0:
            raise Error("with `log`, `low` must be above 0")


@dataclass(frozen=True)
class Setting:
    """What the players know before round 1. What the game does not show is None."""

    count: int
    """How many agents there are in this batch."""
    actions: int
    rounds: int | None
    other_players: int
    others_profiles: int
    payoff_range: tuple[float, float] | None
    mean_payoff: float | None
    own_table: Array | None
    """As [the others' profile, own action], if the agent needs it."""
    others_table: Array | None


@dataclass(frozen=True)
class Seen:
    """One round, with a row for each agent. What the agent does not need is None."""

    action: Integers
    payoff: Array
    forgone: Array | None
    others_actions: Integers | None
    others_payoffs: Array | None


class Agent(ABC):
    """A batch of independent learners, a row for each.

    `__init__` gets the `Setting`, and for each parameter an array of `setting.count` values. An
    agent gives probabilities and draws nothing itself, so that one seed gives one answer.
    """

    name: ClassVar[str] = ""
    """By default the name of the class, in lower case."""
    parameters: ClassVar[Mapping[str, Parameter]] = {}
    needs: ClassVar[Sequence[str]] = ()
    """Feedback that a game must show, such as "forgone"."""

    def __init__(self, setting: Setting, **values: Array) -> None:
        self.setting = setting
        vars(self).update(values)

    @abstractmethod
    def policy(self) -> ArrayLike:
        """The probability of each action, as [agent, action]."""

    @abstractmethod
    def learn(self, seen: Seen) -> None:
        """Takes in the round just played."""

    @classmethod
    def given(cls, **values: float | str) -> "Given":
        """The agent with some parameters fixed, or set to "fit" or to "low..high"."""
        return Given(cls, ",".join(f"{key}={value}" for key, value in values.items()))


@dataclass(frozen=True)
class Given:
    """An agent of your own, with what was said of its parameters."""

    kind: type[Agent]
    pairs: str


class _Batch:
    """Turns the engine's flat lists into an agent's arrays, and checks what comes back."""

    def __init__(self, kind: type[Agent], known: dict[str, Any], values: Array | None) -> None:
        for key in ("own_table", "others_table"):
            known[key] = None if known[key] is None else np.array(known[key])
        self.shape = (known["count"], known["actions"])
        columns: Any = [] if values is None else values.reshape(known["count"], -1).T.copy()
        self.agent = kind(Setting(**known), **dict(zip(kind.parameters, columns, strict=True)))

    def policy(self) -> Array:
        policy = np.asarray(self.agent.policy(), dtype=np.float64)
        name = type(self.agent).__name__
        if policy.shape != self.shape:
            raise Error(f"{name}.policy gave the shape {policy.shape}, not {self.shape}")
        if not (policy.min() >= -1e-6 and abs(policy @ np.ones(self.shape[1]) - 1).max() < 1e-6):
            raise Error(f"{name}.policy gave a row that is negative or does not sum to 1")
        return policy.ravel()

    def learn(
        self,
        action: Array,
        payoff: Array,
        forgone: Array | None,
        profile: Array | None,
        theirs: Array | None,
    ) -> None:
        forgone = None if forgone is None else forgone.reshape(self.shape)
        others = None if profile is None else profile.astype(np.intp)
        self.agent.learn(Seen(action.astype(np.intp), payoff, forgone, others, theirs))


def register(kind: type[Agent]) -> str:
    """Makes the engine know an agent, and gives its name."""
    name = (kind.name or kind.__name__).lower()
    words = [name, *kind.parameters]
    if name in ("all", "qre", "nash") or not all(
        re.fullmatch(r"[a-z_][\w-]*", w) and w == w.lower() for w in words
    ):
        raise Error(f"{kind.__name__} and its parameters need plain lower-case names of their own")
    needs = [kind.needs] if isinstance(kind.needs, str) else list(kind.needs)
    rule = (kind.__doc__ or "").strip().split("\n")[0]
    _native.register(name, rule, list(kind.parameters.items()), needs, partial(_Batch, kind))
    return name
