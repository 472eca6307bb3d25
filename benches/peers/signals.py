"""Strategies that come in through Python: their memory, each in a process of its own, and vectorbt's trades."""

import multiprocessing
import resource
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import roofline
from timing import target, timed
from workload import synthetic

BARS = 43_199
CHECKED_COMBOS = 40


def bars() -> pd.DataFrame:
    closes = synthetic(BARS)
    opens = np.concatenate([closes[:1], closes[:-1]])
    highs, lows = np.maximum(opens, closes) * 1.0002, np.minimum(opens, closes) / 1.0002
    times = pd.date_range("2025-05-01", periods=BARS, freq="min")
    return pd.DataFrame({"open": opens, "high": highs, "low": lows, "close": closes}, times)


def megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def trends(prices: NDArray[np.float64], lengths: NDArray[np.int64], multiples: NDArray[np.float64]) -> NDArray[np.int8]:
    (high, low, close), sides = prices, np.zeros((len(lengths), prices.shape[1]), np.int8)
    for combo, length in enumerate(lengths):
        atr, upper, lower, side = high[0] - low[0], np.inf, -np.inf, 1
        for bar in range(1, len(close)):
            before, middle = close[bar - 1], (high[bar] + low[bar]) / 2
            atr += (max(high[bar], before) - min(low[bar], before) - atr) / length
            above, below = middle + multiples[combo] * atr, middle - multiples[combo] * atr
            upper = above if above < upper or before > upper else upper
            lower = below if below > lower or before < lower else lower
            side = 1 if close[bar] > upper else -1 if close[bar] < lower else side
            sides[combo, bar] = side if bar >= length else 0
    return sides.T


def supertrend(data: pd.DataFrame, length: NDArray[Any], multiple: NDArray[Any]) -> NDArray[np.int8]:
    return np.asarray(trends(np.ascontiguousarray(data[["high", "low", "close"]].to_numpy().T), length, multiple))


def sweep(lengths: int) -> tuple[float, float, list[tuple[int, float, pd.DataFrame]]]:
    params = {"length": range(5, 5 + lengths), "multiple": np.linspace(1, 6, 100)}
    seconds, result = timed(lambda: roofline.backtest(bars(), signals=supertrend, params=params))
    rows = result.combos.iloc[:: len(result.combos) // CHECKED_COMBOS + 1]
    sample = [(row["length"], row["multiple"], result.trades(place)) for place, row in rows.iterrows()]  # type: ignore[arg-type]
    return seconds, megabytes(), sample


def shuffles(columns: int) -> tuple[float, float]:
    prices, sides = bars(), np.empty((BARS, columns), np.int8)
    for column in range(columns):
        sides[:, column] = np.arange(BARS) // (20 + column) % 3 - 1
    before = megabytes()
    return timed(lambda: roofline.backtest(prices, positions=sides, null=100))[0], megabytes() - before


def apart(function: Callable[[int], Any], size: int) -> Any:  # noqa: ANN401
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, [size])


def check_against_vectorbt(sample: list[tuple[int, float, pd.DataFrame]]) -> None:
    import vectorbt

    prices = bars()
    sides = supertrend(prices, np.array([it[0] for it in sample]), np.array([it[1] for it in sample]))
    close = prices["close"].to_numpy()[:, None]
    portfolio = vectorbt.Portfolio.from_signals(close, sides > 0, sides < 0, direction="both", size=1, init_cash=1e9)
    trades = portfolio.trades.closed.values
    for column, (length, multiple, ours) in enumerate(sample):
        theirs = trades[trades["col"] == column]
        entries = prices.index.get_indexer(pd.Index(ours["entry_time"]))
        if [list(entries), list(ours["exit_bar"])] != [list(theirs["entry_idx"]), list(theirs["exit_idx"])]:
            raise SystemExit(f"vectorbt has other trades for a length of {length} and a multiple of {multiple}")
    print(f"vectorbt has the same {len(trades):,} trades on {len(sample)} combos")


def run(_: Path) -> bool:
    seconds, added = apart(shuffles, 20_000_000 // BARS)
    met = [
        target(
            f"100 MB over the {added:.0f} that 20 MB of positions add with null=100 ({seconds:.1f} s)", 100 / added, 1
        )
    ]
    samples = []
    for lengths in 100, 1000:
        seconds, peak, sample = apart(sweep, lengths)
        samples.append(sample)
        met.append(
            target(f"500 MB over the {peak:.0f} of {100 * lengths:,} Supertrends ({seconds:.1f} s)", 500 / peak, 1)
        )
    check_against_vectorbt(samples[0] + samples[1])
    return all(met)
