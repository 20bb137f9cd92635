"""Runs one command."""

import json
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from . import _native
from ._inputs import File, Inputs, Located, Word, Written, listed
from ._native import Error
from ._pieces import Executor, Items, share_out, spell
from ._progress import Progress, in_notebook
from ._result import Result

PIECES = 16


def words_of(options: Mapping[str, Any]) -> list[Word]:
    """A list repeats its option, and a dictionary gives NAME=VALUE pairs."""
    words: list[Word] = []
    for key, value in options.items():
        option = "--" + key.replace("_", "-")
        if isinstance(value, Mapping):
            value = [f"{name}={'+'.join(map(str, listed(each)))}" for name, each in value.items()]
        for each in [] if value is None or value is False else listed(value):
            if each is True:
                words.append(option)
            elif isinstance(each, Located):
                words.append(Located(each.path, f"{option}={each.before}"))
            else:
                is_whole = isinstance(each, float) and each.is_integer()
                words.append(f"{option}={int(each) if is_whole else each}")
    return words


def read_frame(path: Path) -> pd.DataFrame:
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    # The apostrophe that keeps a label from being a spreadsheet's formula is not part of it.
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        if any(str(label).startswith("'") for label in frame[column].unique()):
            frame[column] = frame[column].str.replace(r"^'(?=[=+\-@\t\r])", "", regex=True)
    return frame


@dataclass
class Call:
    """Use it in a `with`, which owns the folder of its `inputs`."""

    command: str
    seed: int = 0
    threads: int | None = None
    progress: bool | None = None
    executor: Executor | None = None
    pieces: int = PIECES
    on_line: Callable[[str], object] | None = None
    _outputs: dict[str, File] = field(default_factory=dict)
    _frames: list[str] = field(default_factory=list)
    _model: str | None = None

    def __enter__(self) -> "Call":
        self._folder = tempfile.TemporaryDirectory(prefix="sbn-")
        self.inputs = Inputs(self._folder.name)
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def writes(self, **outputs: Written) -> None:
        """True keeps a table as a data frame. In a notebook a report is made unless it is False."""
        for key, path in outputs.items():
            if key == "report" and path is None:
                path = in_notebook()
            if path is True:
                path = self.inputs.folder / f"output-{key}"
                self._frames += [] if key == "report" else [key]
            if path:
                self._outputs[key] = path

    def saves(self, key: str, path: File | None) -> None:
        self._outputs[key], self._model = path or self.inputs.folder / "output-model", key

    def run(
        self,
        positional: Sequence[Word] = (),
        tidy: Callable[[Result], pd.DataFrame] | None = None,
        **options: Any,
    ) -> Result:
        def words(threads: int | None, outputs: Mapping[str, File]) -> list[Word]:
            paths = {key: os.fspath(path) for key, path in outputs.items()}
            given = words_of({**options, **paths, "seed": self.seed, "threads": threads})
            return [*self.command.split(), *given, "--", *positional]

        def start(known: Items | None) -> _native.Output:
            here = spell(words(self.threads, self._outputs))
            return _native.run(
                here, progress.show if progress.wanted else None, self.on_line, known
            )

        progress = Progress(self.progress)
        try:
            if self.executor is None:
                output = start(None)
            elif self.pieces < 1:
                raise Error("there must be at least one piece")
            else:
                # An executor has a worker for each core already.
                remote, agents = words(self.threads or 1, {}), list(self.inputs.agents.values())
                output = share_out(start, remote, agents, self.executor, self.pieces, progress)
        except Error as error:
            error.args = (self._hide_folder(str(error)),)
            raise
        finally:
            progress.clear()
        return self._result(output, tidy)

    def _hide_folder(self, text: str) -> str:
        folder = f"{self.inputs.folder}{os.sep}"
        return text.replace(json.dumps(folder, ensure_ascii=False)[1:-1], "").replace(folder, "")

    def _result(
        self, output: _native.Output, tidy: Callable[[Result], pd.DataFrame] | None
    ) -> Result:
        def read(key: str | None) -> str | None:
            path = Path(self._outputs.get(key or "", ""))
            return path.read_text(encoding="utf-8") if path.is_file() else None

        report = read("report")
        html = report.split("<body>")[1].split("</body>")[0] if report else output.html()
        texts = [output.json or "{}", output.text(), html, output.tables()]
        data, text, html, tables = map(self._hide_folder, texts)
        frames = {key: read_frame(Path(self._outputs[key])) for key in self._frames}
        return Result(data, text, html, tables, tidy, frames, read(self._model))
