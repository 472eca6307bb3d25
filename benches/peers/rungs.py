"""The peers: other ways to run the single grid, each written as well as its method allows."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numba
import numpy as np
import pandas as pd
import talib
import vector_ta

from kernels import hull_backtest, hull_grid, ledger, running_wma, windowed_wma
from workload import Prices, Result, Windows, Workload

Wma = Callable[[Prices, int], Prices]
Backtest = Callable[[Workload, Windows], Result]
CORES: int = numba.get_num_threads()


@dataclass(frozen=True)
class Rung:
    name: str
    threads: int
    run: Callable[[], list[Result]]
    fp32: bool = False


def ramp(length: int) -> Prices:
    return np.arange(1.0, length + 1) / (length * (length + 1) / 2)


def pandas_wma(values: Prices, length: int) -> Prices:
    averages: Prices = pd.Series(values).rolling(length).apply(ramp(length).dot, raw=True).to_numpy(copy=True)
    return averages


def numpy_wma(values: Prices, length: int) -> Prices:
    return np.convolve(values, ramp(length)[::-1])[: len(values)]


def talib_wma(values: Prices, length: int) -> Prices:
    return talib.WMA(values, length)


def vector_ta_wma(values: Prices, length: int) -> Prices:
    averages: Prices = vector_ta.wma(values, length)
    return averages


def library_backtest(library_wma: Wma, workload: Workload, windows: Windows) -> Result:
    def wma(values: Prices, length: int) -> Prices:
        # Some libraries refuse a length of 1.
        return library_wma(values, length) if length > 1 else values

    closes = workload.centred
    halved = wma(closes, windows.half)
    hma = wma(2 * halved - wma(closes, windows.full), windows.root)
    hma3 = wma(3 * wma(closes, windows.sixth) - wma(closes, windows.quarter) - halved, windows.half)
    return ledger(hma, hma3, workload.closes, windows.first_bar)


def numba_backtest(workload: Workload, windows: Windows) -> Result:
    return hull_backtest(windowed_wma, workload.centred, workload.closes, np.array([*windows, windows.first_bar]))


def numba_grid(wma: Wma, workload: Workload) -> list[Result]:
    # Each thread takes a contiguous share, so the lengths are dealt out to make the shares alike.
    order = np.argsort(np.arange(len(workload.lengths)) % CORES, kind="stable")
    rows = np.array([[*windows, windows.first_bar] for windows in workload.windows])[order]
    results = hull_grid(wma, workload.centred, workload.closes, rows)[np.argsort(order)]
    return [(int(trades), pnl) for trades, pnl in results]


WORKER: dict[str, Workload] = {}


def start_worker(workload: Workload) -> None:
    WORKER["workload"] = workload


def in_worker(backtest: Backtest, windows: Windows) -> Result:
    return backtest(WORKER["workload"], windows)


@contextmanager
def cpu_rungs(workload: Workload) -> Iterator[list[Rung]]:
    """The workers are started, and given the series, outside the timed region."""
    with multiprocessing.get_context("spawn").Pool(CORES, start_worker, [workload]) as pool:

        def serial(name: str, backtest: Backtest) -> Rung:
            return Rung(name, 1, lambda: [backtest(workload, windows) for windows in workload.windows])

        def pooled(name: str, backtest: Backtest) -> Rung:
            return Rung(name, CORES, lambda: pool.map(partial(in_worker, backtest), workload.windows))

        yield [
            serial("pandas rolling.apply", partial(library_backtest, pandas_wma)),
            serial("numpy", partial(library_backtest, numpy_wma)),
            serial("numba, serial", numba_backtest),
            Rung("numba, prange", CORES, lambda: numba_grid(windowed_wma, workload)),
            pooled("numba, process pool", numba_backtest),
            Rung("numba, running sums", CORES, lambda: numba_grid(running_wma, workload)),
            pooled("TA-Lib", partial(library_backtest, talib_wma)),
            pooled("VectorTA", partial(library_backtest, vector_ta_wma)),
        ]
