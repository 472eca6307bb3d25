"""What every result can do."""

import json
import os
import warnings
from functools import cached_property
from typing import Any

import pandas as pd

from roofline import _native, _tables
from roofline._errors import DataWarning
from roofline._running import running


class Result:
    """Prints as the command would, and in a notebook shows its tables and charts."""

    def __init__(
        self, outcome: _native.Outcome, threads: int | None = None, zone: _tables.Zone = _tables.AS_READ
    ) -> None:
        self._outcome, self._threads, self._zone = outcome, threads, zone

    @property
    def notes(self) -> list[str]:
        """What the command says on standard error: what was read, and which engine ran."""
        return self._outcome.notes

    @cached_property
    def verdict(self) -> str | None:
        """The answer in plain words, where there is one."""
        with running(self._threads) as runner:
            return self._outcome.verdict(runner)

    def save(self, folder: str | os.PathLike[str]) -> list[str]:
        """Writes the JSON, tables and charts that `roofline report` reads, and returns the files' names."""
        with running(self._threads) as runner:
            written, renamed = self._outcome.save(runner, os.path.expanduser(folder))
        for text in renamed:
            warnings.warn(text, DataWarning, stacklevel=2)
        return written

    def __repr__(self) -> str:
        with running(self._threads) as runner:
            return self._outcome.text(runner).rstrip()

    def _repr_html_(self) -> str:
        with running(self._threads) as runner:
            return self._outcome.html(runner)

    @cached_property
    def _json(self) -> dict[str, Any]:
        with running(self._threads) as runner:
            parsed: dict[str, Any] = json.loads(self._outcome.json(runner))
        return parsed

    def _table(self, name: str | None = None) -> pd.DataFrame:
        """Empty if there is no such table."""
        with running(self._threads) as runner:
            return _tables.frame(self._outcome.table(runner, name) or [], self._zone)

    def _finish(self, out: str | os.PathLike[str] | None) -> None:
        """Its caller is the function that the user called."""
        skipped = [f"{symbol} was skipped: {reason}" for symbol, reason in self._outcome.skipped()]
        if out is not None:
            self.save(out)
        for text in self._outcome.warnings + skipped:
            warnings.warn(text, DataWarning, stacklevel=3)
