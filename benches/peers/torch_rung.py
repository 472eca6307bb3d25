"""The batched PyTorch peer: both averages of every combo in one fp32 `conv1d`, and the ledger on the device."""

import numpy as np
import torch

from rungs import Rung, ramp
from workload import FEE, TIE_BAND, Prices, Result, Windows, Workload


def accelerator() -> str | None:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else None


def weights(windows: Windows, size: int) -> list[Prices]:
    """hma's and hma3's, oldest first, padded in front to `size`."""

    def padded(values: Prices, size: int) -> Prices:
        return np.pad(values, (size - len(values), 0))

    def inner(length: int, *terms: tuple[int, int]) -> Prices:
        total: Prices = np.sum([scale * padded(ramp(part), length) for scale, part in terms], axis=0)
        return total

    hma = np.convolve(ramp(windows.root), inner(windows.full, (2, windows.half), (-1, windows.full)))
    terms = (3, windows.sixth), (-1, windows.quarter), (-1, windows.half)
    return [padded(hma, size), padded(np.convolve(ramp(windows.half), inner(windows.half, *terms)), size)]


def rung(workload: Workload, device: str) -> Rung:
    # TF32 would keep only ten bits of each price.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    size = max(windows.first_bar for windows in workload.windows) + 1
    # MPS has no fp64.
    exact = torch.tensor(workload.closes, dtype=torch.float32 if device == "mps" else torch.float64, device=device)
    closes = exact.float()
    padded = torch.nn.functional.pad(closes, (size - 1, 0))[None, None]
    bars = torch.arange(len(closes), device=device)

    def run() -> list[Result]:
        kernels = np.array([weights(windows, size) for windows in workload.windows], dtype=np.float32)
        first_bars = torch.tensor([windows.first_bar for windows in workload.windows], device=device)
        averages = torch.nn.functional.conv1d(padded, torch.from_numpy(kernels).to(device).reshape(-1, 1, size))[0]
        long = averages[0::2] - averages[1::2] < -TIE_BAND * closes
        turns = (long != long.roll(1, 1)) & (bars > first_bars[:, None]) | (bars == first_bars[:, None])
        combo, bar = turns.nonzero(as_tuple=True)
        closed = combo[1:] == combo[:-1]
        gains = (exact[bar[1:]] / exact[bar[:-1]] - 1) * 100 * (2 * long[combo[:-1], bar[:-1]] - 1) * closed
        sums = torch.zeros(len(first_bars), dtype=exact.dtype, device=device).index_add_(0, combo[:-1], gains)
        trades = (turns.sum(1) - 1).tolist()
        return [(count, gross - FEE * count) for count, gross in zip(trades, sums.tolist(), strict=True)]

    return Rung(f"PyTorch conv1d, {device}", 1, run, fp32=True)
