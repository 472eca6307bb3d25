"""What fp32 does to the fills of your own strategy."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from roofline import _data, _native, _tables
from roofline._errors import InputError, KeywordError
from roofline._keywords import checked, keywords
from roofline._matrices import add_signals, matrix
from roofline._measure import Measurement
from roofline._running import running
from roofline._strategy import Form, Prices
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

if TYPE_CHECKING:
    from roofline._native import _Columns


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
    data: object = None,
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
    threads: int | None = None,
    out: Path = None,
) -> Precision:
    """Calls a strategy with fp64 prices and with fp32 prices, and compares its fills.

    >>> precision(my_strategy, close)  # doctest: +SKIP
    >>> precision(my_strategy, ohlcv)  # doctest: +SKIP
    >>> precision(positions64, positions32, close=close)  # doctest: +SKIP

    Args:
        function: Takes the prices, and returns positions: -1, 0 or 1, or booleans for long and flat, with a row for
            each bar and a column for each combo. NaN may stand before a combo's first position.
        arrays: After a function, its prices: a DataFrame is `data`, and anything else `close`. In place of a
            function, two sets of positions may be given ready, the reference first.
        close: The closes, or any `data` that `backtest` takes. The function gets a Series if that is one, and else an
            array. Both sets are booked at the fp64 prices.
        data: The same, where the function takes the whole table with its times. A pandas DataFrame is passed as it
            is, and any other as one with its open, high, low, close and volume.
        positions: The two ready sets, as a pair.
        fee: Both sets are booked with it, and with `delay`, `fill` and the stops. Each takes one value.
        max_moved_bp: Past this, `max_count_shift` or `max_pnl_bp`, it raises `GateError`.
        threads: The default is one for each core.
        out: A folder to save the result in.
    """
    arguments = dict(locals())
    first = [*(positions or ()), *([] if function is None else [function]), *arrays]
    count = 1 if callable(function) else 2
    if len(first) == count + 1 and close is None and data is None:
        last = first.pop()
        is_table = isinstance(last, pd.DataFrame) or hasattr(last, "schema")
        close, data = (None, last) if is_table else (last, None)
    prices = close if data is None else data
    if len(first) != count or (count == 1 and prices is None) or (close is not None and data is not None):
        raise KeywordError("precision takes a function and its prices, or two sets of positions")

    settings = keywords(arguments, prices)
    with running(threads) as runner:
        compared = _native.Positions(runner, settings, _data.given({"data": prices}).data, count == 1 and close is None)
        names, sets = ["the reference", "the candidate"], iter(first)
        if callable(function) and (read := compared.table()) is not None:
            given = _as_given(prices, read, close is None, zone)
            names, rounded = ["fp64", "fp32", "the rounded prices"], _in_format(given, np.float32)
            sets = (function(it) for it in (given.copy(), rounded.copy(), _in_format(rounded, np.float64)))
        # Each is taken in before the function can write to its buffer again.
        reference, candidate, *widened = (_packed(*named, prices) for named in zip(names, sets, strict=True))
        rounding_only = candidate in widened
        report = compared.compare(runner, (names[0], reference), (names[1], candidate), rounding_only)
    return Precision(report, threads, _tables.zone_of(prices, zone), rounding_only)._finish(out)


def _packed(name: str, positions: object, prices: object) -> _native.Signals:
    like = prices if isinstance(prices, pd.Series | pd.DataFrame) else None
    values = matrix(f"the positions of {name}", positions, like).values
    signals = _native.Signals(len(values))
    add_signals(signals, name, values)
    return signals


def _in_format(prices: Prices, kind: type[np.floating[Any]]) -> Prices:
    """Whole numbers, such as volumes, stay as they are."""
    if isinstance(prices, pd.DataFrame):
        return prices.astype({name: kind for name, own in prices.dtypes.items() if own.kind == "f"})
    return prices.astype(kind)


def _as_given(prices: object, read: _Columns, is_table: bool, zone: object) -> Prices:
    """A function may use other arrays beside its prices, so reading must not have dropped or moved any."""
    closes: NDArray[np.float64] = read[-1][1]
    if isinstance(prices, pd.DataFrame) and is_table:
        columns = (values.to_numpy(float, na_value=np.nan) for _, values in prices.select_dtypes("number").items())
        if not any(np.array_equal(values, closes) for values in columns):
            raise InputError(
                "data has a NaN close, or times that repeat or do not rise; drop or fill it, and sort by time"
            )
        return _in_format(prices, np.float64)
    is_line = isinstance(prices, pd.Series) or np.ndim(prices) == 1  # type: ignore[arg-type]
    if is_line and not np.array_equal(matrix("close", prices).values[:, 0], closes):
        raise InputError("close has a NaN, or times that repeat or do not rise; drop or fill it, and sort by time")
    if isinstance(prices, pd.Series):
        return pd.Series(closes, prices.index, name=prices.name)
    return Form(prices, zone).of(read) if is_table else closes
