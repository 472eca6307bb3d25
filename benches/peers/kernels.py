"""The compiled loops that the peers share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from workload import FEE, TIE_BAND, Prices, Result

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(parallel: bool = False, reorder: bool = False) -> Callable[[Function], Function]:
    """`reorder` lets a sum be vectorised."""
    fastmath = {"reassoc", "contract"} if reorder else {"contract"}

    def decorate(function: Function) -> Function:
        return cast(Function, numba.njit(parallel=parallel, fastmath=fastmath, error_model="numpy")(function))

    return decorate


@compiled()
def ledger(left: Prices, right: Prices, closes: Prices, first_bar: int) -> Result:
    """Long while `left` is below `right`, and short otherwise."""
    left, right, closes = left[first_bar:], right[first_bar:], closes[first_bar:]
    long = left[0] - right[0] < -TIE_BAND * closes[0]
    entry, trades, gains = closes[0], 0, 0.0
    for bar in range(len(closes)):
        if (left[bar] - right[bar] < -TIE_BAND * closes[bar]) != long:
            gain = (closes[bar] / entry - 1.0) * 100.0
            gains += gain if long else -gain
            entry, trades, long = closes[bar], trades + 1, not long
    return trades, gains - FEE * trades


@compiled(reorder=True)
def windowed_wma(values: Prices, length: int) -> Prices:
    """Bars before the window is full are zero."""
    weights = np.arange(1.0, length + 1) / (length * (length + 1) / 2)
    out = np.zeros(len(values))
    for start in range(len(values) - length + 1):
        window, total = values[start : start + length], 0.0
        for position in range(length):
            total += weights[position] * window[position]
        out[start + length - 1] = total
    return out


@compiled()
def running_wma(values: Prices, length: int) -> Prices:
    """Bars before the window is full see zeros in it."""
    out, scale = np.empty(len(values)), 2 / (length * (length + 1))
    weighted = plain = 0.0
    for bar in range(length):
        weighted += length * values[bar] - plain
        plain += values[bar]
        out[bar] = weighted * scale
    entering, rest = values[length:], out[length:]
    for bar in range(len(entering)):
        weighted += length * entering[bar] - plain
        plain += entering[bar] - values[bar]
        rest[bar] = weighted * scale
    return out


@compiled()
def hull_backtest(
    wma: Callable[[Prices, int], Prices], values: Prices, closes: Prices, row: NDArray[np.int64]
) -> Result:
    """`row` is a `Windows` and its first bar. `values` are the closes, less any constant."""
    full, half, quarter, sixth, root, first_bar = row
    halved = wma(values, half)
    hma = wma(2 * halved - wma(values, full), root)
    hma3 = wma(3 * wma(values, sixth) - wma(values, quarter) - halved, half)
    return ledger(hma, hma3, closes, first_bar)


@compiled(parallel=True)
def hull_grid(wma: Callable[[Prices, int], Prices], values: Prices, closes: Prices, rows: NDArray[np.int64]) -> Prices:
    results = np.empty((len(rows), 2))
    for combo in numba.prange(len(rows)):
        results[combo, 0], results[combo, 1] = hull_backtest(wma, values, closes, rows[combo])
    return results


@compiled(parallel=True)
def pair_grid(averages: Prices, firsts: NDArray[np.int64], seconds: NDArray[np.int64], closes: Prices) -> Prices:
    """Every pair of lengths, long while the first is above the second. An average's row is its length."""
    results = np.empty((len(firsts) * len(seconds), 2))
    for combo in numba.prange(len(results)):
        first, second = firsts[combo // len(seconds)], seconds[combo % len(seconds)]
        results[combo, 0], results[combo, 1] = ledger(averages[second], averages[first], closes, max(first, second) - 1)
    return results
