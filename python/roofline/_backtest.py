"""A search for its results."""

from __future__ import annotations

import datetime
import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from roofline import _data, _native, _ray, _tables
from roofline._errors import DataWarning, UsageError
from roofline._keywords import checked
from roofline._matrices import relabel
from roofline._result import Result
from roofline._running import Progress, running
from roofline._types import (
    AfterStop,
    Backend,
    Column,
    Duration,
    Durations,
    Engine,
    Figure,
    Fill,
    Mode,
    Names,
    Numbers,
    Path,
    Side,
    Stops,
    Time,
)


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
        return relabel(self._table(), self._labels)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row for each fold of a walk-forward test. Empty without `folds`."""
        return relabel(self._table("folds"), self._labels)

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """Each combo's medians over the symbols, and its share in profit, best first. Empty for one series."""
        return relabel(self._table("pooled"), self._labels)

    @cached_property
    def symbols(self) -> pd.DataFrame:
        """What the first of `pooled` makes on each symbol, beside the symbol's own best. Empty for one series."""
        return self._table("symbols")

    @property
    def skipped(self) -> dict[str, str]:
        """Each symbol that could not be run, and why."""
        return dict(self._report.skipped())

    @property
    def best(self) -> int:
        """The row that ranks first, by `sort` and `min_trades`."""
        with running(self._threads) as runner:
            return self._report.best(runner) or 0

    @property
    def engine(self) -> str:
        """The engine that ran."""
        return str(self._report.engine())

    @property
    def luck(self) -> Luck | None:
        """The test for luck. None without `null`."""
        found = self._report.luck()
        if found is None:
            return None
        p_value, best, null_best = found
        return Luck(p_value, np.nan if best is None else best, np.array(null_best, float))

    def trades(self, row: SupportsIndex) -> pd.DataFrame:
        """A combo's closed trades, with the columns of `trades.csv`."""
        with running(self._threads) as runner:
            return _tables.frame(self._report.trades(runner, self._row(row)), self._zone)

    def equity(self, row: SupportsIndex) -> pd.DataFrame:
        """A combo's `position` and its return so far, `equity_pct`, at each `close`, by time, from its first bar."""
        with running(self._threads) as runner:
            return _tables.frame(self._report.equity(runner, self._row(row)), self._zone).set_index("time")

    def _row(self, row: SupportsIndex) -> int:
        """A negative one counts from the end."""
        rows = range(self._report.row_count())
        try:
            return rows[row]
        except IndexError:
            raise IndexError(f"there is no row {row} among the {len(rows)} combos") from None

    @cached_property
    def _shown(self) -> _native.Report:
        with running(self._threads) as runner:
            return self._report.detailed(runner)


def _warn_of_columns_by_symbol(result: Backtest, given: _data.Given) -> None:
    symbols = set(result.symbols.get("symbol", [])) if given.labels else set()
    for name, labels in given.labels.items():
        if symbols and symbols <= set(labels):
            remedy = "to keep each to its own, give both the data and these as dicts by symbol"
            warnings.warn(f"every column of {name} ran on every symbol; {remedy}", DataWarning, stacklevel=4)


@checked
def backtest(
    data: object = None,
    *,
    long_when: str | None = None,
    short_when: str | None = None,
    where: str | None = None,
    lengths: Numbers = None,
    timeframes: Durations = None,
    side: Side = "both",
    from_: Time = None,
    to: Time = None,
    lines: Mapping[str, object] | None = None,
    positions: object = None,
    entries: object = None,
    exits: object = None,
    signals: Callable[..., object] | None = None,
    params: Mapping[str, object] | None = None,
    fee: Numbers = 0.09,
    size: Numbers = 1,
    fill: Fill = "close",
    delay: Numbers = 0,
    stop_loss: Numbers = None,
    take_profit: Numbers = None,
    trailing_stop: Numbers = None,
    stops: Stops = "close",
    max_hold: Numbers = None,
    after_stop: AfterStop | None = None,
    sort: Figure = "return_pct",
    plateau: bool = False,
    min_trades: int = 1,
    marked: bool = False,
    top: int = 10,
    folds: int | None = None,
    train: Duration = None,
    test: Duration = None,
    anchored: bool = False,
    null: int | None = None,
    engine: Engine = "auto",
    fp32: Mode = "certified",
    ray: bool = False,
    columns: Names = None,
    sheet: Column = None,
    join: bool = False,
    symbol: Names = None,
    symbol_column: Column = None,
    time_column: Column = None,
    price_column: Column = None,
    time_format: str | None = None,
    resample: Duration = None,
    encoding: str | None = None,
    zone: str | datetime.tzinfo | None = None,
    day_start: str | datetime.time | None = None,
    interval: Duration = None,
    bars: int | None = None,
    seed: int | None = None,
    adapter: str | int | None = None,
    backend: Backend | None = None,
    threads: int | None = None,
    progress: Progress = None,
    out: Path = None,
) -> Backtest:
    """Runs every combo of a grid, as `roofline backtest` does.

    >>> result = backtest(prices, long_when="sma(fast=5..50) > sma(slow=20..200:5)", side="long")  # doctest: +SKIP

    Args:
        data: A path, an array of closes, or a pandas, Polars or Arrow table, read by the same rules as a file.
            Several symbols are a folder, a list of paths, a dict of any of these, or a table with `symbol="all"`.
            None is the synthetic series.
        long_when: When to be long. Each list in it is an axis, and `n` takes `lengths`.
        short_when: When to be short. The default is whenever it is not long.
        where: Keeps the combos for which this holds, such as `"fast < slow"`.
        from_: Trading starts here, or with `"warm"` where every combo is defined. Earlier bars only warm the rules up.
        lines: Columns for the rules, by name, with a value for each row of `data`. A DataFrame or a 2-D array is a
            family of lines, and so an axis.
        positions: Signals to book in place of rules: -1, 0 or 1, or booleans, with a column for each combo.
        entries: Where to enter, as in vectorbt: long, or with `side="short"` short. `exits` says where to leave.
        signals: A function of the prices and of `params`, which returns positions. Each keyword is an array, with a
            value for each parameter set in a batch, and each set needs a column.
        params: The values to try of each of its keywords. Each is an axis.
        fee: The cost of a trade, in percent. A list of fees, sizes, delays or stops is a further axis.
        size: The share of the balance that a position takes. More than 1 is leverage.
        stop_loss: In percent. Any stop, and the size, may be an expression instead, such as `"k=1..3*atr(14)"`.
        max_hold: Closes a position this many bars after its entry.
        after_stop: Whether to stay flat until the wanted position changes, or to enter again where the rule allows.
            The default is the first, and with `entries` the second.
        plateau: Ranks each combo by the median of its neighbours in the grid.
        marked: Gives every combo its exposure, equity drawdown, and Sharpe, Sortino and Calmar ratios.
        top: The rows that the result shows of itself. `combos` has all of them.
        folds: Walks forward, choosing a combo on each block, or with `anchored` on all so far, to score on the next.
        train: Walks forward by the calendar, choosing on this much time, such as `"2y"`, to score on the next `test`.
        null: Tests for luck, by running the search again on this many shuffles.
        ray: Spreads the symbols and the shuffles over the Ray cluster that this process has joined.
        threads: The default is one for each core.
        progress: Whether to show it, or a function to tell what is being done and the share that is finished.
        out: A folder to save the result in. A job of several symbols or shuffles that is killed resumes from it.
    """
    settings, given = _data.prepare(locals())
    if anchored and folds is None and train is None:
        raise UsageError("anchored needs folds, or train and test")
    with (
        running(threads, progress) as runner,
        _ray.Workers(settings, given.outline, threads) if ray else nullcontext() as workers,
    ):
        report = _native.backtest(runner, settings, given.data, workers, out and os.path.expanduser(out))
    result = Backtest(report, threads, _tables.zone_of(data, zone))
    result._labels = given.labels
    result._finish(out)
    report.remove_checkpoint()
    _warn_of_columns_by_symbol(result, given)
    return result
