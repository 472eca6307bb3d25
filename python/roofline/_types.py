"""What keywords take."""

import datetime
import os
from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

# One value, a list as text on the command line, a range, or any sequence or array. Among stops, None means none.
Numbers: TypeAlias = str | float | np.number | Iterable[float | np.number | None] | None
Names: TypeAlias = str | Iterable[str] | None
Duration: TypeAlias = str | datetime.timedelta | np.timedelta64 | None
Durations: TypeAlias = Duration | Iterable[Duration]
Time: TypeAlias = str | int | datetime.date | np.datetime64 | None
# Its name, or its number from 1.
Column: TypeAlias = str | int | None
Path: TypeAlias = str | os.PathLike[str] | None

Side = Literal["both", "long", "short"]
Fill = Literal["close", "next-open"]
Stops = Literal["close", "intrabar"]
AfterStop = Literal["flat", "reenter"]
Backend = Literal["vulkan", "metal", "dx12"]
Mode = Literal["level", "delta", "certified"]
Engine = Literal["auto", "cpu-per-bar", "cpu-direct", "cpu-collapsed", "cpu-fp32", "cpu-sliding", "gpu"]
Figure = Literal[
    "return_pct",
    "cagr_pct",
    "log_return",
    "pnl_pct",
    "gross_pct",
    "trades",
    "win_rate",
    "profit_factor",
    "max_drawdown_pct",
    "sharpe",
    "open_pct",
    "exposure",
    "equity_drawdown_pct",
    "annual_sharpe",
    "sortino",
    "calmar",
]
