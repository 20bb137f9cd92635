"""One line of progress on standard error, for a person who is watching."""

import sys
import time

QUIET_SECONDS = 0.5
WIDTH = 30


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Progress:
    def __init__(self, wanted: bool | None) -> None:
        is_watched = in_notebook() or (sys.stderr is not None and sys.stderr.isatty())
        self.wanted = is_watched if wanted is None else wanted
        self.started, self.line = time.monotonic(), ""

    def show(self, label: str, share: float | None) -> None:
        seconds = time.monotonic() - self.started
        if self.wanted and seconds > QUIET_SECONDS:
            bar = "" if share is None else f"{'█' * round(WIDTH * share):░<{WIDTH}} {share:4.0%} "
            self._replace(f"{label} {bar}{seconds:.0f} s")

    def clear(self) -> None:
        self._replace("")

    def _replace(self, line: str) -> None:
        if line != self.line:
            print(
                f"\r{line:<{len(self.line)}}", end="" if line else "\r", file=sys.stderr, flush=True
            )
            self.line = line
