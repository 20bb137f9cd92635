"""Shares a command's grid, bootstrap or replications among an executor's workers."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from . import _native
from ._agent import Agent, register
from ._inputs import Word
from ._progress import Progress

Items = dict[tuple[int, int], list[float]]


class Executor(Protocol):
    """A `concurrent.futures` executor, Dask's `Client`, or the like."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


def spell(words: Sequence[Word], place: Callable[[str], str] = str) -> list[str]:
    return [word if isinstance(word, str) else word.before + place(word.path) for word in words]


@dataclass(frozen=True)
class Piece:
    """A share of the work with all that it needs, so that workers need no common disk."""

    words: Sequence[Word]
    home: str
    files: Mapping[str, bytes]
    agents: Sequence[type[Agent]]
    known: Items
    share: tuple[int, int]

    def run(self) -> Items:
        for agent in self.agents:
            register(agent)
        with tempfile.TemporaryDirectory(prefix="sbn-") as root:

            def mirror(path: str) -> str:
                whole = Path(os.path.normpath(os.path.join(self.home, path)))
                return str(Path(root, *whole.parts[1:]))

            for path, content in self.files.items():
                Path(mirror(path)).parent.mkdir(parents=True, exist_ok=True)
                Path(mirror(path)).write_bytes(content)
            # A built-in dataset's name is no file.
            words = spell(self.words, lambda p: mirror(p) if os.path.exists(mirror(p)) else p)
            return _native.run(words, known=self.known, share=self.share).done


def share_out(
    start: Callable[[Items], _native.Output],
    words: Sequence[Word],
    agents: Sequence[type[Agent]],
    executor: Executor,
    pieces: int,
    progress: Progress,
) -> _native.Output:
    """Starts the command here, has the workers do what it lacks, until it lacks nothing."""
    known: Items = {}
    while (output := start(known)).json is None:
        files = {str(path): Path(path).read_bytes() for path in output.inputs}
        work = [Piece(words, os.getcwd(), files, agents, known, (n, pieces)) for n in range(pieces)]
        futures, more = [executor.submit(Piece.run, piece) for piece in work], dict(known)
        try:
            for finished, future in enumerate(futures):
                progress.show("pieces", finished / pieces)
                more.update(future.result())
        except BaseException:
            for future in futures:
                future.cancel()
            raise
        if len(more) == len(known):
            raise _native.Error(
                "the workers did none of the missing work; is their sbn this version?"
            )
        known = more
    return output
