"""What `import roofline` adds to the library's time, and a small call against vectorbt's."""

from pathlib import Path

import numpy as np
import pandas as pd

import roofline
import timing
from timing import medians, target
from workload import FEE, TIE_BAND, synthetic

WIDE = "sma(2..199) > sma(2..199)"


def prices(bars: int) -> pd.DataFrame:
    return pd.DataFrame({"Close": synthetic(bars)}, pd.date_range("2024-01-01", periods=bars, freq="min"))


def wide_grid(binary: Path) -> bool:
    """The program is the library with a few milliseconds of start-up. It prints one row, and formats no more."""
    frame = prices(150_000)
    (ours, _), (native, _) = medians(
        [
            lambda: len(roofline.backtest(frame, long_when=WIDE).combos),
            lambda: len(timing.roofline(binary, "backtest", "--long-when", WIDE, "--top", "1")),
        ],
        21,
    )
    print(f"the wide grid: {ours:.3f} s from a DataFrame into one, and {native:.3f} s in Rust")
    return target("Rust's time over the module's", native / ours, 1 / 1.1)


def one_combo() -> bool:
    """Both take a Series, and give the count of trades and their PnL."""
    import vectorbt

    close = prices(10_000)["Close"]

    def ours() -> tuple[float, float]:
        combos = roofline.backtest(close, long_when="sma(10) > sma(50)", side="long").combos
        return combos["trades"][0], combos["pnl_pct"][0]

    def theirs() -> tuple[float, float]:
        fast, slow = (vectorbt.MA.run(close, length).ma.to_numpy() for length in (10, 50))
        long = fast - slow > TIE_BAND * close.to_numpy()
        trades = vectorbt.Portfolio.from_signals(close, long, ~long, size=1, init_cash=1e9).trades.closed.values
        return len(trades), 100 * (trades["exit_price"] / trades["entry_price"] - 1).sum() - FEE * len(trades)

    theirs()  # It compiles for half a minute, which would pass for its time.
    (our_seconds, found), (their_seconds, expected) = medians([ours, theirs], 301)
    if not np.allclose(found, expected, rtol=0, atol=1e-6):
        raise SystemExit(f"vectorbt booked {expected}, and roofline {found}")
    print(f"one combo on 10,000 bars: {1e3 * our_seconds:.2f} ms, and {1e3 * their_seconds:.2f} ms in vectorbt")
    return target("vectorbt's time over the module's", their_seconds / our_seconds, 10)


def run(binary: Path) -> bool:
    return all([wide_grid(binary), one_combo()])
