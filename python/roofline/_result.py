"""What every result can do."""

import os
import warnings
from functools import cached_property
from typing import TypeVar

import pandas as pd

from roofline import _native, _tables
from roofline._errors import DataWarning
from roofline._running import running

_Self = TypeVar("_Self", bound="Result")


class Result:
    """Prints as the command would, and in a notebook shows its tables and charts."""

    def __init__(
        self, report: _native.Report, threads: int | None = None, zone: _tables.Zone = _tables.AS_READ
    ) -> None:
        self._report, self._threads, self._zone = report, threads, zone

    @property
    def notes(self) -> list[str]:
        """What was read, which engine ran, and every warning."""
        with running(self._threads) as runner:
            return list(dict.fromkeys([text for text, _ in self._report.notes()] + self._report.caveats(runner)))

    @cached_property
    def verdict(self) -> str | None:
        """The answer in plain words, where there is one."""
        with running(self._threads) as runner:
            return self._report.verdict(runner)

    def save(self, folder: str | os.PathLike[str]) -> list[str]:
        """Writes the JSON, tables and charts that `roofline report` reads, and returns the files' names."""
        with running(self._threads) as runner:
            written, renamed = self._shown.save(runner, os.path.expanduser(folder))
        for text in renamed:
            warnings.warn(text, DataWarning, stacklevel=2)
        return written

    def __repr__(self) -> str:
        with running(self._threads) as runner:
            return self._shown.text(runner).rstrip()

    def _repr_html_(self) -> str:
        with running(self._threads) as runner:
            return self._shown.html(runner)

    @cached_property
    def _shown(self) -> _native.Report:
        """With all that its text and charts need."""
        return self._report

    def _table(self, name: str | None = None) -> pd.DataFrame:
        """Empty if there is no such table."""
        with running(self._threads) as runner:
            return _tables.frame(self._report.table(runner, name), self._zone)

    def _finish(self: _Self, out: str | os.PathLike[str] | None) -> _Self:
        """Its caller is the function that the user called."""
        skipped = [f"{symbol} was skipped: {reason}" for symbol, reason in self._report.skipped()]
        if out is not None:
            self.save(out)
        for text in [text for text, is_warning in self._report.notes() if is_warning] + skipped:
            warnings.warn(text, DataWarning, stacklevel=4)
        return self
