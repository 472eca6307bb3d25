"""The threads of a call, and its progress."""

import atexit
import operator
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from roofline import _native
from roofline._errors import UsageError

Progress = bool | Callable[[str, float], object] | None

_QUIET_SECONDS = 0.5
_WIDTH = 30
_MOST_THREADS = 1024

# An interpreter that exits while a driver is starting may crash.
atexit.register(_native.finish_opening)


class _Bar:
    """One line on standard error, which appears only if the call is long."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._line = ""

    def __call__(self, doing: str, share: float) -> None:
        filled = round(_WIDTH * min(share, 1.0))
        seconds = time.monotonic() - self._start
        line = f"{'#' * filled}{'.' * (_WIDTH - filled)} {doing}, {seconds:.0f} s"
        if seconds > _QUIET_SECONDS and line != self._line:
            self._write(line.ljust(len(self._line)))
            self._line = line

    def clear(self) -> None:
        if self._line:
            self._write(" " * len(self._line) + "\r")

    def _write(self, text: str) -> None:
        print("\r" + text, end="", file=sys.stderr, flush=True)


@contextmanager
def running(threads: int | None = None, progress: Progress = None) -> Iterator[_native.Runner]:
    """By default, progress is shown in a terminal or a notebook."""
    if threads is not None and not 1 <= operator.index(threads) <= _MOST_THREADS:
        raise UsageError(f"threads must be 1 to {_MOST_THREADS}, not {threads}")
    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    bar = _Bar()
    try:
        yield _native.Runner(threads or 0, progress if callable(progress) else bar if progress else None)
    finally:
        bar.clear()
