"""A search for its results."""

from __future__ import annotations

import operator
import os
import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from roofline import _data, _native, _ray, _tables
from roofline._errors import DataWarning, UsageError
from roofline._keywords import Keywords, keywords
from roofline._result import Result
from roofline._running import Progress, running


@dataclass(frozen=True)
class Luck:
    """The best combo against the best on each shuffle. A search that ranks no combo has NaN."""

    p_value: float
    best: float
    null_best: NDArray[np.float64]


class Backtest(Result):
    """The results of a search. A row of `combos` is how `trades` and `equity` know a combo."""

    _labels: Mapping[str, pd.Series[Any]]

    @cached_property
    def combos(self) -> pd.DataFrame:
        """A row for each combo, in the grid's order, with the CSV's columns."""
        return _data.relabel(self._table(), self._labels)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row for each fold of a walk-forward test. Empty without `folds`."""
        return _data.relabel(self._table("folds"), self._labels)

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """Each combo's medians over the symbols, and its share in profit, best first. Empty for one series."""
        return _data.relabel(self._table("pooled"), self._labels)

    @cached_property
    def symbols(self) -> pd.DataFrame:
        """What the first of `pooled` makes on each symbol, beside the symbol's own best. Empty for one series."""
        return self._table("symbols")

    @property
    def skipped(self) -> dict[str, str]:
        """Each symbol that could not be run, and why."""
        return dict(self._outcome.skipped())

    @property
    def best(self) -> int:
        """The row that ranks first, by `sort` and `min_trades`."""
        return int(self._json["best"])

    @property
    def engine(self) -> str:
        """The engine that ran."""
        return str(self._json["engine"])

    @property
    def luck(self) -> Luck | None:
        """The test for luck. None without `null`."""
        found = self._json["luck"]
        if found is None:
            return None
        return Luck(found["p_value"], float(np.array(found["best"], float)), np.array(found["null_best"], float))

    def trades(self, row: SupportsIndex) -> pd.DataFrame:
        """A combo's closed trades, with the columns of `trades.csv`."""
        with running(self._threads) as runner:
            return _tables.frame(self._outcome.trades(runner, operator.index(row)), self._zone)

    def equity(self, row: SupportsIndex) -> pd.DataFrame:
        """A combo's `position` and `equity_pct` at each `close`, by time, from the first bar at which it trades."""
        with running(self._threads) as runner:
            return _tables.frame(self._outcome.equity(runner, operator.index(row)), self._zone).set_index("time")


def with_rules(given: _data.Given, flags: Mapping[str, object], data: object) -> Keywords:
    """The keywords of a call, with the rules of any given positions."""
    if any(flags.get(name) is not None for name in given.rules):
        raise UsageError("positions take the place of long_when and short_when; give the one or the other")
    return keywords({**flags, **given.rules}, data)


def _warn_of_columns_by_symbol(result: Backtest, given: _data.Given) -> None:
    symbols = set(result.symbols.get("symbol", [])) if given.labels else set()
    for name, labels in given.labels.items():
        if symbols and symbols <= set(labels):
            remedy = "to keep each to its own, give both the data and these as dicts by symbol"
            warnings.warn(f"every column of {name} ran on every symbol; {remedy}", DataWarning, stacklevel=3)


def backtest(
    data: object = None,
    *,
    lines: Mapping[str, object] | None = None,
    positions: object = None,
    ray: bool = False,
    top: int = 10,
    threads: int | None = None,
    progress: Progress = None,
    out: str | os.PathLike[str] | None = None,
    **flags: object,
) -> Backtest:
    """Runs every combo of a grid, as `roofline backtest` does.

    >>> result = backtest(prices, long_when="sma(fast=5..50) > sma(slow=20..200:5)", side="long")  # doctest: +SKIP

    Args:
        data: A path, an array of closes, or a pandas, Polars or Arrow table, read by the same rules as a file.
            Several symbols are a folder, a list of paths, a dict of any of these, or a table with `symbol="all"`.
            None is the synthetic series.
        lines: Columns for the rules, by name, with a value for each row of `data`. A DataFrame or a 2-D array is a
            family of lines, and so an axis.
        positions: Signals to book in place of rules: -1, 0 or 1, or booleans, with a column for each combo.
        ray: Spreads the symbols and the shuffles over the Ray cluster that this process has joined.
        top: The rows that the result shows of itself. `combos` has all of them.
        threads: The default is one for each core.
        progress: Whether to show it, or a function to tell what is being done and the share that is finished.
        out: A folder to save the result in.
        flags: Any other flag, such as `long_when`, `short_when`, `where`, `lengths`, `timeframes`, `side`, `fill`,
            `fee`, `stop_loss`, `from_`, `to`, `folds`, `sort`, `marked`, `null` or `engine`. A list may be text as on
            the command line, a range or an array.
    """
    given = _data.given(data, lines, positions)
    zone = _tables.zone_of(data, flags.get("zone"))
    settings = with_rules(given, {"top": top, **flags}, data)
    with (
        running(threads, progress) as runner,
        _ray.Crew(settings, given.families, threads) if ray else nullcontext() as crew,
    ):
        outcome = _native.run(runner, "backtest", settings, given.data, crew)
    result = Backtest(outcome, threads, zone)
    result._labels = given.labels
    result._finish(out)
    _warn_of_columns_by_symbol(result, given)
    return result
