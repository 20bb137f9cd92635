"""What a command gives back."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._native import Error


@dataclass(repr=False, eq=False)
class Result(Mapping[str, Any]):
    """A command's JSON, by key or as attributes. It prints as the command does, and pickles."""

    _json: str
    _text: str
    _html: str
    _tables: str
    _tidy: Callable[["Result"], pd.DataFrame] | None
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Each file for which True was given in place of a path."""
    saved: str | None = None
    """The text of the model's file, after `fit`, `hmm.fit` or `qre.learn`."""

    @cached_property
    def _data(self) -> dict[str, Any]:
        """Parsed at first use, since for a large game that takes longer than solving it."""
        data: dict[str, Any] = json.loads(self._json)
        return data

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __getattr__(self, key: str) -> Any:
        if not key.startswith("_") and key in self._data:
            return self._data[key]
        raise AttributeError(key)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._data]

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        return self._html

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return self._data

    @property
    def tables(self) -> list[pd.DataFrame]:
        """The tables that it prints, with all their digits."""
        return [pd.DataFrame(rows, columns=columns) for columns, rows in json.loads(self._tables)]

    def to_pandas(self) -> pd.DataFrame:
        """Its main table. Each function says what that is."""
        if self._tidy:
            return self._tidy(self)
        if tables := self.tables:
            return tables[0]
        raise Error("this result has no table")

    def to_numpy(self, *keys: str) -> NDArray[np.float64]:
        """The numbers under some keys, with an axis for each list on the way; null is NaN.

        `to_numpy("blocks", "rate")` is [block, role, action]. With no keys, it gives the numeric
        columns of `to_pandas()`.
        """

        def follow(node: Any, keys: tuple[str, ...]) -> Any:
            if keys and isinstance(node, list):
                return [follow(each, keys) for each in node]
            return follow(node[keys[0]], keys[1:]) if keys else node

        numbers = follow(self._data, keys) if keys else self.to_pandas().select_dtypes("number")
        return np.array(numbers, dtype=np.float64)
