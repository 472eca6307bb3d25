"""Two-length searches: the whole `roofline backtest` process against a numba loop over precomputed averages."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from kernels import pair_grid
from timing import medians, roofline, target
from workload import Prices, synthetic


def duel(binary: Path, firsts: range, seconds: range, least: float) -> bool:
    closes, lengths = synthetic(), range(max(firsts.stop, seconds.stop))
    rule = f"sma({firsts[0]}..{firsts[-1]}) > sma({seconds[0]}..{seconds[-1]})"
    averages = np.array([np.convolve(closes, np.ones(n) / n)[: len(closes)] if n else closes for n in lengths])

    def ours() -> Prices | str:
        return roofline(binary, "backtest", "--long-when", rule, "--format", "csv")

    def theirs() -> Prices | str:
        return pair_grid(averages, np.array(firsts), np.array(seconds), closes)

    (our_seconds, table), (numba_seconds, expected) = medians([ours, theirs], 5)
    found = pd.read_csv(io.StringIO(str(table)))[["trades", "pnl_pct"]].to_numpy()
    if not np.abs(found - np.asarray(expected)).max() <= 1e-6:
        raise SystemExit("roofline and numba booked different trades")
    print(
        f"{len(found):,} combos: roofline {len(found) / our_seconds:,.0f}/s, numba {len(found) / numba_seconds:,.0f}/s"
    )
    return target(f"{rule} over numba", numba_seconds / our_seconds, least)


def run(binary: Path) -> bool:
    return all([duel(binary, range(2, 200), range(2, 200), 10), duel(binary, range(2, 101), range(101, 497), 8)])
