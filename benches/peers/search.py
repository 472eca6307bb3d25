"""A two-length search: the whole `roofline backtest` process against a numba loop over precomputed averages."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from kernels import pair_grid
from timing import medians, roofline, target
from workload import Prices, synthetic


def run(binary: Path) -> bool:
    closes, lengths = synthetic(), np.arange(2, 200)
    averages = np.array([np.convolve(closes, np.full(length, 1 / length))[: len(closes)] for length in lengths])

    def ours() -> Prices | str:
        return roofline(binary, "backtest", "--long-when", "sma(2..199) > sma(2..199)", "--format", "csv")

    (our_seconds, table), (numba_seconds, expected) = medians([ours, lambda: pair_grid(averages, lengths, closes)], 3)
    found = pd.read_csv(io.StringIO(str(table)))[["trades", "pnl_pct"]].to_numpy()
    if not np.abs(found - np.asarray(expected)).max() <= 1e-6:
        raise SystemExit("roofline and numba booked different trades")
    print(
        f"{len(found):,} combos: roofline {len(found) / our_seconds:,.0f}/s, numba {len(found) / numba_seconds:,.0f}/s"
    )
    return target("a two-length search over numba", numba_seconds / our_seconds, 5)
