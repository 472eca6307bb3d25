"""A long-only crossover grid with stops: the whole `roofline backtest` process against vectorbt and backtesting.py."""

import io
import itertools
import multiprocessing
import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rungs import CORES
from timing import medians, roofline
from workload import FEE, TIE_BAND, Result, synthetic

FAST, SLOW, LOSSES, PROFITS = range(10, 51, 10), range(60, 201, 20), (0.25, 0.5, 1.0), (0.5, 1.0, 2.0)
Combo = tuple[int, int, float, float]
COMBOS: list[Combo] = list(itertools.product(FAST, SLOW, LOSSES, PROFITS))
SAMPLE = COMBOS[::47]
"""backtesting.py takes seconds for each combo, so it runs these alone."""


@cache
def bars() -> pd.DataFrame:
    closes = synthetic()
    opens = np.concatenate([closes[:1], closes[:-1]])
    wicks = np.exp(0.0003 * np.abs(np.random.default_rng(1).standard_normal((2, len(closes)))))
    highs, lows = np.maximum(opens, closes) * wicks[0], np.minimum(opens, closes) / wicks[1]
    times = pd.date_range("2024-01-01", periods=len(closes), freq="min", name="time")
    return pd.DataFrame({"Open": opens, "High": highs, "Low": lows, "Close": closes}, times)


def signals(pairs: list[tuple[int, int]]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Entries and exits, with a column for each pair. A stopped position waits for the next crossing."""
    closes = bars()["Close"]
    averages = {length: closes.rolling(length).mean().to_numpy() for length in set(itertools.chain(*pairs))}
    band = TIE_BAND * closes.to_numpy()
    long = np.array([averages[fast] - averages[slow] > band for fast, slow in pairs])
    before = np.pad(long[:, :-1], ((0, 0), (1, 0)))
    return (long & ~before).T, (before & ~long).T


def result(entries: NDArray[np.float64], exits: NDArray[np.float64]) -> Result:
    return len(entries), float(100 * (exits / entries - 1).sum() - FEE * len(entries))


def vectorbt_grid(stops: tuple[float, float]) -> list[Result]:
    """Every pair of lengths under one pair of stops."""
    import vectorbt

    frame, pairs = bars(), list(itertools.product(FAST, SLOW))
    prices = {name.lower(): frame[name].to_numpy()[:, None] for name in frame.columns}
    entries, exits = signals(pairs)
    portfolio = vectorbt.Portfolio.from_signals(
        entries=entries, exits=exits, sl_stop=stops[0] / 100, tp_stop=stops[1] / 100, size=1, init_cash=1e9, **prices
    )
    trades = portfolio.trades.closed.values
    columns = (trades[trades["col"] == column] for column in range(len(pairs)))
    return [result(column["entry_price"], column["exit_price"]) for column in columns]


def backtesting_combo(combo: Combo) -> Result:
    import backtesting

    fast, slow, loss, profit = combo
    entries, exits = (column[:, 0] for column in signals([(fast, slow)]))

    class Crossover(backtesting.Strategy):  # type: ignore[misc]
        def init(self) -> None:
            pass

        def next(self) -> None:
            bar = min(len(self.data), len(entries)) - 1
            if entries[bar]:
                close = self.data.Close[-1]
                self.buy(size=1, sl=close * (1 - loss / 100), tp=close * (1 + profit / 100))
            elif exits[bar]:
                self.position.close()

    # An order at one close is filled once the next bar comes, so the last needs a flat bar after it.
    frame = bars().copy()
    frame.loc[frame.index[-1] + pd.Timedelta(minutes=1)] = frame["Close"].iloc[-1]
    with warnings.catch_warnings(action="ignore"):
        trades = backtesting.Backtest(frame, Crossover, cash=1e9, trade_on_close=True).run()["_trades"]
    return result(trades["EntryPrice"].to_numpy(), trades["ExitPrice"].to_numpy())


def run(binary: Path) -> bool:
    lists = [",".join(map(str, values)) for values in (FAST, SLOW, LOSSES, PROFITS)]
    flags = "--long-when", f"sma({lists[0]}) > sma({lists[1]})", "--stop-loss", lists[2], "--take-profit", lists[3]
    with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(CORES) as pool:
        data = Path(folder) / "bars.csv"
        bars().to_csv(data)

        def ours() -> list[Result]:
            table = roofline(
                binary, "backtest", "--data", data, "--side", "long", "--stops", "intrabar", "--format", "csv", *flags
            )
            rows = pd.read_csv(io.StringIO(table)).sort_values(["length", "length2", "stop_loss", "take_profit"])
            return list(zip(rows["trades"], rows["pnl_pct"], strict=True))

        def vectorbt() -> list[Result]:
            by_stops = pool.map(vectorbt_grid, itertools.product(LOSSES, PROFITS), 1)
            return list(itertools.chain(*zip(*by_stops, strict=True)))

        # The workers compile vectorbt's kernels outside the timed region.
        vectorbt()
        (seconds, expected), *peers = medians([ours, vectorbt, lambda: pool.map(backtesting_combo, SAMPLE, 1)], 3)
        pool.close()
        pool.join()
    print(f"roofline, reading the file too: {len(COMBOS) / seconds:,.0f} backtests/s over {len(COMBOS)} combos")
    for name, combos, (their_seconds, found) in zip(
        ("vectorbt", "backtesting.py"), (COMBOS, SAMPLE), peers, strict=True
    ):
        for combo, theirs in zip(combos, found, strict=True):
            if not np.allclose(theirs, wanted := expected[COMBOS.index(combo)], rtol=0, atol=1e-6):
                raise SystemExit(f"{name} booked {theirs} for {combo}, and roofline {wanted}")
        rate, trades = len(combos) / their_seconds, sum(trades for trades, _ in found)
        lead = len(COMBOS) / seconds / rate
        print(f"{name}: {rate:,.2f} backtests/s, with the same {trades:,} trades; roofline is {lead:,.0f}x as fast")
    return True
