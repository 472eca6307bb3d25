"""What fp32 does to the fills of your own strategy."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from roofline import _data, _native, _tables
from roofline._errors import InputError, KeywordError
from roofline._keywords import checked, keywords
from roofline._measure import Measurement
from roofline._running import running
from roofline._types import (
    AfterStop,
    Column,
    Duration,
    Fill,
    Names,
    Numbers,
    Path,
    Stops,
)


class Precision(Measurement):
    """How far the fp32 fills are from the fp64 ones. The figures of PnL are None without prices."""

    fills: int
    """The fp64 fills."""
    moved: int
    """Those, by bar and side, that fp32 lacks."""
    moved_bp: float
    """The same in basis points of all fills."""
    extra: int
    """The fp32 fills that fp64 lacks."""
    count_shift: int
    """The sum over combos of the difference in trades."""
    worst_pnl_bp: float | None
    """The largest difference in a combo's PnL, in basis points."""
    median_pnl_bp: float | None
    """The median one."""
    best_changed: bool | None
    """Whether another combo has the best PnL."""
    rounding_only: bool
    """Whether fp64 arithmetic on the rounded prices gives the same positions, so only their rounding was tested."""

    def __init__(self, report: _native.Report, threads: int | None, zone: _tables.Zone, rounding_only: bool) -> None:
        super().__init__(report, threads, zone)
        row = self.table.to_dict("records")[0]
        self.fills, self.moved, self.extra = row["fills"], row["moved"], row["extra"]
        self.moved_bp, self.count_shift, self.rounding_only = float(row["moved_bp"]), row["count_shift"], rounding_only
        self.worst_pnl_bp = self.median_pnl_bp = self.best_changed = None
        if pd.notna(row["worst_pnl_bp"]):
            self.worst_pnl_bp, self.median_pnl_bp = float(row["worst_pnl_bp"]), float(row["median_pnl_bp"])
            self.best_changed = row["best_changed"] == "yes"

    @cached_property
    def moved_fills(self) -> pd.DataFrame:
        """A row for each moved fill, with the bars to the nearest fp32 fill on the same side."""
        return self._table("moved_fills")

    @cached_property
    def extra_fills(self) -> pd.DataFrame:
        """A row for each extra fill."""
        return self._table("extra_fills")


@checked
def precision(
    function: Callable[[Any], object] | object = None,
    *arrays: object,
    close: object = None,
    positions: tuple[object, object] | None = None,
    fee: Numbers = 0.09,
    size: Numbers = 1,
    fill: Fill = "close",
    delay: Numbers = 0,
    stop_loss: Numbers = None,
    take_profit: Numbers = None,
    trailing_stop: Numbers = None,
    stops: Stops = "close",
    max_hold: Numbers = None,
    after_stop: AfterStop = "flat",
    max_moved_bp: float | None = None,
    max_count_shift: int | None = None,
    max_pnl_bp: float | None = None,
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
    threads: int | None = None,
    out: Path = None,
) -> Precision:
    """Calls a strategy with fp64 prices and with fp32 prices, and compares its fills.

    >>> precision(my_strategy, close)  # doctest: +SKIP
    >>> precision(positions64, positions32, close=close)  # doctest: +SKIP

    Args:
        function: Takes the closes, as a Series if they were given as one and else as an array. Returns positions:
            -1, 0 or 1, or booleans for long and flat, with a row for each bar and a column for each combo. NaN may
            stand before a combo's first position.
        arrays: After a function, its closes. In place of a function, two sets of positions may be given ready, the
            reference first.
        close: The closes, or any `data` that `backtest` takes. Both sets are booked at the fp64 ones.
        positions: The two ready sets, as a pair.
        fee: Both sets are booked with it, and with `delay`, `fill` and the stops. Each takes one value.
        max_moved_bp: Past this, `max_count_shift` or `max_pnl_bp`, it raises `GateError`.
        threads: The default is one for each core.
        out: A folder to save the result in.
    """
    arguments = dict(locals())
    first = [*(positions or ()), *([] if function is None else [function]), *arrays]
    count = 1 if callable(function) else 2
    if len(first) == count + 1 and close is None:
        close = first.pop()
    if len(first) != count or (count == 1 and close is None):
        raise KeywordError("precision takes a function and its closes, or two sets of positions")
    settings = keywords(arguments, close)
    with running(threads) as runner:
        prices = _native.Positions(runner, settings, _data.given(close).data)
        names, sets = ["the reference", "the candidate"], iter(first)
        if callable(function) and (read := prices.closes()) is not None:
            closes = _as_given(close, read)
            rounded = closes.astype(np.float32)
            names = ["fp64", "fp32", "the rounded prices"]
            sets = (function(given) for given in (closes.copy(), rounded.copy(), rounded.astype(np.float64)))
        # Each is copied before the function can write to its buffer again.
        reference, candidate, *widened = (
            _data.matrix(f"the positions of {name}", sides, close)[0].copy()
            for name, sides in zip(names, sets, strict=True)
        )
        rounding_only = any(np.array_equal(candidate, sides, equal_nan=True) for sides in widened)
        lines = _native.Line(names[0], reference), _native.Line(names[1], candidate)
        report = prices.compare(runner, *lines, rounding_only)
    return Precision(report, threads, _tables.zone_of(close, zone), rounding_only)._finish(out)


def _as_given(close: object, read: NDArray[np.float64]) -> pd.Series[float] | NDArray[np.float64]:
    """A function may use other arrays beside its closes, so reading must not have dropped or moved any."""
    is_series = isinstance(close, pd.Series)
    if (is_series or np.ndim(close) == 1) and not np.array_equal(_data.matrix("close", close)[0][:, 0], read):  # type: ignore[arg-type]
        raise InputError("close has a NaN, or times that repeat or do not rise; drop or fill it, and sort by time")
    return pd.Series(read, close.index, name=close.name) if isinstance(close, pd.Series) else read
