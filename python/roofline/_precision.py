"""What fp32 does to the fills of your own strategy."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from roofline import _data, _native, _tables
from roofline._errors import InputError, KeywordError
from roofline._keywords import keywords
from roofline._measure import Folder, Measurement
from roofline._running import running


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
    """Whether fp64 arithmetic on the rounded prices gives the same positions, so that only their rounding was tested."""

    def __init__(self, outcome: _native.Outcome, threads: int | None, zone: _tables.Zone) -> None:
        super().__init__(outcome, threads, zone)
        vars(self).update({name: self._json[name] for name in Precision.__annotations__})

    @cached_property
    def moved_fills(self) -> pd.DataFrame:
        """A row for each moved fill, with the bars to the nearest fp32 fill on the same side."""
        return self._table("moved")

    @cached_property
    def extra_fills(self) -> pd.DataFrame:
        """A row for each extra fill."""
        return self._table("extra")


def precision(
    function: Callable[[Any], object] | object = None,
    *arrays: object,
    close: object = None,
    positions: tuple[object, object] | None = None,
    threads: int | None = None,
    out: Folder = None,
    **flags: object,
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
        threads: The default is one for each core.
        out: A folder to save the result in.
        flags: `fee`, `delay`, `fill` and the stops, with one value each; `max_moved_bp`, `max_count_shift` or
            `max_pnl_bp`, past which `GateError` is raised; and the flags that say how data is read.
    """
    first = [*(positions or ()), *([] if function is None else [function]), *arrays]
    count = 1 if callable(function) else 2
    if len(first) == count + 1 and close is None:
        close = first.pop()
    if len(first) != count or (count == 1 and close is None):
        raise KeywordError("precision takes a function and its closes, or two sets of positions")
    settings = keywords(flags, close)
    with running(threads) as runner:
        prices = _native.prices(runner, settings, _data.given(close).data)
        names, sets = ["the reference", "the candidate"], iter(first)
        if callable(function) and prices is not None:
            closes = _as_given(close, prices.closes())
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
        outcome = _native.compare(runner, settings, *lines, prices, rounding_only)
    result = Precision(outcome, threads, _tables.zone_of(close, flags.get("zone")))
    result._finish(out)
    return result


def _as_given(close: object, read: NDArray[np.float64]) -> pd.Series[float] | NDArray[np.float64]:
    """A function may use other arrays beside its closes, so reading must not have dropped or moved any."""
    is_series = isinstance(close, pd.Series)
    if (is_series or np.ndim(close) == 1) and not np.array_equal(_data.matrix("close", close)[0][:, 0], read):  # type: ignore[arg-type]
        raise InputError("close has a NaN, or times that repeat or do not rise; drop or fill it, and sort by time")
    return pd.Series(read, close.index, name=close.name) if isinstance(close, pd.Series) else read
