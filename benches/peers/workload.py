"""The series and the grid, as roofline defines them."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Prices = NDArray[np.float64]
Result = tuple[int, float]
"""A combo's trades, and its PnL in percentage points."""

FEE = 0.09
TIE_BAND = 1e-12


class Windows(NamedTuple):
    """The WMA lengths inside hma(n) and hma3(n)."""

    full: int
    half: int
    quarter: int
    sixth: int
    root: int

    @classmethod
    def of(cls, length: int) -> "Windows":
        parts = (length / 2, length / 4, length / 6, math.sqrt(length))
        return cls(length, *(max(1, round(part)) for part in parts))

    @property
    def first_bar(self) -> int:
        return max(self.full + self.root, 2 * self.half) - 2


@dataclass(frozen=True)
class Workload:
    closes: Prices
    lengths: list[int]

    @cached_property
    def centred(self) -> Prices:
        """The gap ignores a constant, and running sums drift less without it."""
        return self.closes - float(self.closes.mean())

    @property
    def windows(self) -> list[Windows]:
        return [Windows.of(length) for length in self.lengths]


def synthetic(bars: int = 150_000, seed: int = 42) -> Prices:
    closes: Prices = 30_000 * np.exp(0.0008 * np.cumsum(np.random.default_rng(seed).standard_normal(bars)))
    return closes


def single_grid(data: Path | None) -> Workload:
    """`data` is a CSV with a `close` column, oldest first."""
    closes = synthetic() if data is None else pd.read_csv(data, float_precision="round_trip")["close"].to_numpy()
    return Workload(np.array(closes, dtype=np.float64), [round(length) for length in np.linspace(6, 200, 80)])
