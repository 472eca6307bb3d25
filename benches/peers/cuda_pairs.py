"""The million grid against a hand-written CUDA kernel, which compares fp32 averages and certifies nothing."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from timing import medians, roofline, target
from workload import FEE, synthetic

LENGTHS = np.arange(2, 1002)
RULE = "sma(2..1001) > sma(2..1001)"
BLOCK = (32, 8)

# A thread takes one pair. Averages lie bar after bar, so a warp reads one cache line and one shared value.
SOURCE = r"""
extern "C" __global__ void crossings(
    const float* __restrict__ averages, const double* __restrict__ closes, const int* __restrict__ lengths,
    int count, int bars, double fee, int* trades, double* pnl)
{
    const int slow = blockIdx.x * blockDim.x + threadIdx.x, fast = blockIdx.y * blockDim.y + threadIdx.y;
    if (slow >= count || fast >= count) return;
    const int start = max(lengths[fast], lengths[slow]) - 1;
    const float* at = averages + (size_t)start * count;
    bool is_long = at[fast] > at[slow];
    double paid = closes[start], gross = 0.0;
    int closed = 0;
    #pragma unroll 16
    for (int bar = start + 1; bar < bars; ++bar) {
        at += count;
        if ((at[fast] > at[slow]) != is_long) {
            const double change = closes[bar] / paid - 1.0;
            gross += is_long ? change : -change;
            paid = closes[bar];
            is_long = !is_long;
            ++closed;
        }
    }
    trades[fast * count + slow] = closed;
    pnl[fast * count + slow] = 100.0 * gross - fee * closed;
}
"""


def search(cupy: Any, kernel: Any, prices: Any) -> tuple[Any, Any]:  # noqa: ANN401
    """From closes on the host to each pair's trades and PnL on the host."""
    closes, lengths, count = cupy.asarray(prices), cupy.asarray(LENGTHS, dtype=np.int32), len(LENGTHS)
    totals = cupy.pad(closes.cumsum(), (1, 0))
    after = cupy.arange(1, len(prices) + 1)[:, None]
    averages = ((totals[after] - totals[(after - lengths).clip(0, None)]) / lengths).astype(np.float32)
    trades, pnl = cupy.empty((count, count), np.int32), cupy.empty((count, count))
    blocks = tuple(-(-count // size) for size in BLOCK)
    sizes = np.int32(count), np.int32(len(prices)), np.float64(FEE)
    kernel(blocks, BLOCK, (averages, closes, lengths, *sizes, trades, pnl))
    return trades.get(), pnl.get()


def run(binary: Path) -> bool:
    if not find_spec("cupy"):
        print("unmeasured: the CuPy peer needs an NVIDIA card, and CuPy installed for its CUDA version")
        return True
    import cupy

    kernel, prices = cupy.RawKernel(SOURCE, "crossings"), synthetic()
    [(seconds, (trades, _))] = medians([lambda: search(cupy, kernel, prices)])
    cupy.get_default_memory_pool().free_all_blocks()
    table = roofline(binary, "backtest", "--long-when", RULE, "--engine", "gpu", "--format", "csv").splitlines()
    column = table[0].split(",").index("trades")
    exact = np.array([int(row.split(",")[column]) for row in table[1:]]).reshape(trades.shape)
    shift = np.abs(exact - trades).sum() / exact.sum()
    if shift > 0.05:
        raise SystemExit("roofline and the CUDA kernel did not run the same search")
    rungs = json.loads(roofline(binary, "ladder", "--long-when", RULE, "--format", "json"))["rungs"]
    ours = next(rung["per_second"] for rung in rungs if rung["name"] == "gpu-sums")
    print(f"roofline {ours:,.0f}/s; CuPy {trades.size / seconds:,.0f}/s, with trade counts off by {shift:.3%}")
    return target("the million grid over a hand-written CuPy kernel", ours * seconds / trades.size, 1)
