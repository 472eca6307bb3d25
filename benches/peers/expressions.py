"""MACD, Keltner and turtle grids on a million bars: the whole `roofline backtest` process against numba and vectorbt.

The peers run a sample of each grid, and must book the same trades. The numba loops find each indicator once for each
length, outside the combo's own loop, and that time is counted at its share of the whole grid.
"""

import io
import itertools
import multiprocessing.pool
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import talib
from numpy.typing import NDArray

from rungs import CORES
from timing import medians, roofline, target, timed
from workload import FEE, Result

Prices = NDArray[np.float64]
Combo = tuple[float, float, float]

BARS = 1_000_000
TURTLE = "close > highest(high, a=20..118:2) until close < lowest(low, b=10..49)"
GRIDS: dict[str, list[str]] = {
    "MACD": ["--long-when", "macd(a=5..24, b=26..50) > macd_signal(a, b, c=5..24)"],
    "Keltner": ["--long-when", "close > ema(a=10..108:2) + b=1..2.9:0.1*atr(c=5..50:5) until close < ema(a)"],
    "turtle": ["--long-when", TURTLE, "--stop-loss", "c=1..5*atr(20)", "--after-stop", "reenter"],
}
NUMBA_COMBOS, VECTORBT_COMBOS = 200, 8


@cache
def bars() -> pd.DataFrame:
    random = np.random.default_rng(42)
    closes = 30_000 * np.exp(0.0008 * np.cumsum(random.standard_normal(BARS)))
    opens = np.concatenate([closes[:1], closes[:-1]])
    wicks = np.exp(0.0003 * np.abs(random.standard_normal((2, BARS))))
    highs, lows = np.maximum(opens, closes) * wicks[0], np.minimum(opens, closes) / wicks[1]
    times = pd.date_range("2024-01-01", periods=BARS, freq="min", name="time")
    return pd.DataFrame({"open": opens, "high": highs, "low": lows, "close": closes}, times)


def column(name: str) -> Prices:
    return bars()[name].to_numpy()


@cache
def line(name: str, length: float) -> Prices:
    high, low, close = map(column, ["high", "low", "close"])
    if name in ("ema", "atr"):
        return talib.EMA(close, int(length)) if name == "ema" else talib.ATR(high, low, close, int(length))
    extremes = talib.MAX(high, int(length)) if name == "highest" else talib.MIN(low, int(length))
    return np.concatenate([[np.nan], extremes[:-1]])


@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def macd_loop(close: Prices, fast: Prices, slow: Prices, start: int, length: int) -> tuple[int, float]:
    first, share, trades, gross, entry = start + length - 1, 2 / (length + 1), 0, 0.0, 0.0
    signal = (fast[start : first + 1] - slow[start : first + 1]).mean()
    for bar in range(first, len(close)):
        macd = fast[bar] - slow[bar]
        if bar > first:
            signal += share * (macd - signal)
        if macd - signal > 4e-12 * close[bar]:
            entry = entry or close[bar]
        elif entry:
            trades, gross, entry = trades + 1, gross + close[bar] / entry - 1, 0.0
    return trades, gross


@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def keltner_loop(close: Prices, mean: Prices, atr: Prices, multiple: float) -> tuple[int, float]:
    trades, gross, entry = 0, 0.0, 0.0
    for bar in range(len(close)):
        if not entry:
            entry = close[bar] if close[bar] > mean[bar] + multiple * atr[bar] else 0.0
        elif close[bar] < mean[bar]:
            trades, gross, entry = trades + 1, gross + close[bar] / entry - 1, 0.0
    return trades, gross


@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def turtle_loop(
    close: Prices, top: Prices, bottom: Prices, atr: Prices, multiple: float, start: int
) -> tuple[int, float]:
    trades, gross, entry, stop = 0, 0.0, 0.0, 0.0
    for bar in range(start, len(close)):
        if not entry:
            if close[bar] > top[bar]:
                entry, stop = close[bar], close[bar] - multiple * atr[bar]
        elif close[bar] < bottom[bar] or close[bar] <= stop:
            trades, gross, entry = trades + 1, gross + close[bar] / entry - 1, 0.0
    return trades, gross


def lines_of(name: str, combo: Combo) -> list[tuple[str, float]]:
    a, b, c = combo
    turtle = [("highest", a), ("lowest", b), ("atr", 20)]
    return {"MACD": [("ema", a), ("ema", b)], "Keltner": [("ema", a), ("atr", c)], "turtle": turtle}[name]


def by_numba(name: str, combo: Combo) -> Result:
    (a, b, c), rows = combo, [column("close"), *itertools.starmap(line, lines_of(name, combo))]
    loops: dict[str, Callable[[], tuple[int, float]]] = {
        "MACD": partial(macd_loop, *rows, int(b) - 1, int(c)),
        "Keltner": partial(keltner_loop, *rows, b),
        "turtle": partial(turtle_loop, *rows, c, int(max(a, b, 20))),
    }
    trades, gross = loops[name]()
    return trades, 100 * gross - FEE * trades


def by_vectorbt(name: str, combos: list[Combo]) -> list[Result]:
    import vectorbt

    close, signals = column("close"), []
    for combo in combos:
        (_, b, c), rows = combo, list(itertools.starmap(line, lines_of(name, combo)))
        if name == "MACD":
            is_long = rows[0] - rows[1] - talib.EMA(rows[0] - rows[1], int(c)) > 4e-12 * close
            signals.append((is_long, ~is_long, close * np.nan))
        elif name == "Keltner":
            signals.append((close > rows[0] + b * rows[1], close < rows[0], close * np.nan))
        else:
            signals.append(((close > rows[0]) & (np.arange(BARS) >= b), close < rows[1], c * rows[2] / close))
    entries, exits, stops = (np.column_stack(columns) for columns in zip(*signals, strict=True))
    stop = {"sl_stop": stops, "stop_exit_price": "close"} if name == "turtle" else {}
    portfolio = vectorbt.Portfolio.from_signals(close[:, None], entries, exits, size=1, init_cash=1e9, **stop)
    trades = portfolio.trades.closed.values
    columns = (trades[trades["col"] == place] for place in range(len(combos)))
    return [(len(it), 100 * (it["exit_price"] / it["entry_price"] - 1).sum() - FEE * len(it)) for it in columns]


def run_grid(binary: Path, name: str, data: Path) -> bool:
    flags = "backtest", "--data", str(data), "--side", "long", "--format", "csv", *GRIDS[name]
    [(seconds, table)] = medians([lambda: roofline(binary, *flags, WGPU_BACKEND="noop")], 3)
    rows = pd.read_csv(io.StringIO(table)).set_index(["a", "b", "c"]).sort_index()
    combos: list[Combo] = list(rows.index)
    sample = combos[:: len(combos) // NUMBA_COMBOS + 1]
    distinct = {each for combo in combos for each in lines_of(name, combo)}
    line.cache_clear()
    of_lines = timed(lambda: [line(*each) for each in distinct])[0] / CORES
    with multiprocessing.pool.ThreadPool(CORES) as threads:
        [(looping, looped)] = medians([lambda: threads.map(partial(by_numba, name), sample, 4)], 3)
    line.cache_clear()
    few = sample[:: len(sample) // (CORES * VECTORBT_COMBOS)][: CORES * VECTORBT_COMBOS]
    with multiprocessing.get_context("spawn").Pool(CORES) as pool:
        shares = [few[core * VECTORBT_COMBOS :][:VECTORBT_COMBOS] for core in range(CORES)]
        [(booking, booked)] = medians([lambda: pool.map(partial(by_vectorbt, name), shares, 1)], 3)
    for combo, found in [*zip(sample, looped, strict=True), *zip(few, itertools.chain(*booked), strict=True)]:
        if not np.allclose(found, ours := rows.loc[combo, ["trades", "pnl_pct"]].to_numpy(float), rtol=0, atol=1e-6):
            raise SystemExit(f"a peer booked {found} for {name} {combo}, and roofline {ours}")
    print(f"{name}: {len(combos):,} combos in {seconds:.2f} s, reading the file too")
    return target(f"{name} over numba", (of_lines + looping * len(combos) / len(sample)) / seconds, 5) & target(
        f"{name} over vectorbt", (of_lines + booking * len(combos) / len(few)) / seconds, 50
    )


def run(binary: Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        bars().to_csv(data := Path(folder) / "bars.csv")
        met = [run_grid(binary, name, data) for name in GRIDS]
    return all(met)
