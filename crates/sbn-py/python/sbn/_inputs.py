"""Python objects as the words and the files that a command reads."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import tomli_w
from numpy.typing import ArrayLike

from ._agent import Agent, Given, register
from ._native import Error
from ._result import Result

File: TypeAlias = str | os.PathLike[str]
Written: TypeAlias = File | bool | None
"""A file to write, or True for a data frame in the result's `frames`."""
Table: TypeAlias = File | pd.DataFrame | Mapping[str, ArrayLike]
Document: TypeAlias = File | Mapping[str, Any]
"""A TOML file, or a dictionary with its keys."""
AnyAgent: TypeAlias = File | type[Agent] | Given | Result
Agents: TypeAlias = AnyAgent | Sequence[AnyAgent]


@dataclass(frozen=True)
class Located:
    """A word that ends in an input's path, which another machine must put elsewhere."""

    path: str
    before: str = ""


Word: TypeAlias = str | Located


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]


class Inputs:
    """Writes objects into a private folder."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.agents: dict[str, type[Agent]] = {}

    def place(self, name: str) -> Path:
        path, count = self.folder / name, 1
        while path.exists():
            count += 1
            path = self.folder / f"{Path(name).stem}-{count}{Path(name).suffix}"
        return path

    def write(self, name: str, content: str | bytes) -> Located:
        path = self.place(name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Located(str(path))

    def table(self, table: Table, name: str) -> Located:
        if isinstance(table, str | os.PathLike):
            return Located(os.fspath(table))
        frame, path = pd.DataFrame(table), self.place(f"{name}.csv")
        is_data = any(key is not None and key not in frame.columns for key in frame.index.names)
        frame.to_csv(path, index=is_data)
        return Located(str(path))

    def document(self, document: Document, name: str) -> Located:
        if isinstance(document, str | os.PathLike):
            return Located(os.fspath(document))
        if not isinstance(document, Mapping):
            raise TypeError(f"the {name} must be a path or a dictionary, not {type(document)}")
        return self.write(f"{name}.toml", tomli_w.dumps(self._plain(document, "")))

    def model(self, model: File | Result) -> Located:
        if not isinstance(model, Result):
            return Located(os.fspath(model))
        if model.saved is None:
            raise Error("this result holds no fitted model")
        return self.write("fitted.json", model.saved)

    def agent(self, agent: AnyAgent) -> Word:
        if isinstance(agent, Given):
            return f"{self.agent(agent.kind)}:{agent.pairs}"
        if isinstance(agent, type) and issubclass(agent, Agent):
            name = register(agent)
            if self.agents.setdefault(name, agent) is not agent:
                raise Error(f"two different agents are called `{name}`")
            return name
        if isinstance(agent, Result) and "dataset" in agent:
            return _best_of_evaluation(agent)
        if isinstance(agent, str) and not agent.lower().endswith(".json"):
            return agent
        if not isinstance(agent, str | os.PathLike | Result):
            raise TypeError(f"an agent is a name, a subclass of sbn.Agent or a fit, not {agent!r}")
        return self.model(agent)

    def _plain(self, value: Any, key: str) -> Any:
        """TOML's own types. Whatever is a file becomes one in the folder, and its name."""
        is_file = isinstance(value, os.PathLike) or (
            key in ("game", "table", "agent", "population", "models")
            and isinstance(value, str)
            and value.lower().endswith((".toml", ".json", ".csv", ".tsv", ".txt", ".xlsx"))
        )
        word: Word
        if is_file:
            word = self.write(Path(value).name, Path(value).read_bytes())
        elif isinstance(value, pd.DataFrame):
            word = self.table(value, key)
        elif isinstance(value, Result | Given | type):
            word = self.agent(value)
        elif isinstance(value, Mapping):
            return {str(k): self._plain(v, str(k)) for k, v in value.items() if v is not None}
        elif isinstance(value, list | tuple | range):
            return [self._plain(each, key) for each in value]
        else:
            return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        return Path(word.path).name if isinstance(word, Located) else word


def _best_of_evaluation(scores: Result) -> str:
    """The agent with the lowest score, with the values that were fitted on all training games."""
    best = min(scores["results"], key=lambda each: each["mean"])
    name, _, given = best["agent"].partition(":")
    kept = [
        pair for pair in given.split(",") if pair and pair.split("=")[0] not in best["parameters"]
    ]
    pairs = [*kept, *(f"{key}={value}" for key, value in best["parameters"].items())]
    return f"{name}:{','.join(pairs)}" if pairs else str(name)
