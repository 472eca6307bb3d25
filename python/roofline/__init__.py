"""When does a GPU pay off for a backtest sweep, and what does fp32 do to the fills?

>>> import roofline
>>> result = roofline.backtest(long_when="hma(n) < hma3(n)", lengths=[6, 9, 14])
>>> int(result.combos.trades[0])
57029

Every flag of the `roofline` command is a keyword: its name with underscores.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING

from roofline._errors import (
    DataWarning,
    DeviceError,
    Error,
    GateError,
    InputError,
    InternalError,
    KeywordError,
    UsageError,
)
from roofline._native import VERSION

if TYPE_CHECKING:
    from roofline._api import (
        Backtest,
        Fit,
        Interval,
        Luck,
        Measurement,
        Precision,
        Result,
        backtest,
        devices,
        fit,
        ladder,
        precision,
        roofs,
        sweep,
    )
else:

    def __getattr__(name: str) -> object:
        # The command needs no pandas, and should not wait for it.
        if name in __all__:
            return getattr(importlib.import_module("roofline._api"), name)
        raise AttributeError(f"module 'roofline' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__version__ = VERSION
__all__ = [
    "Backtest",
    "DataWarning",
    "DeviceError",
    "Error",
    "Fit",
    "GateError",
    "InputError",
    "InternalError",
    "Interval",
    "KeywordError",
    "Luck",
    "Measurement",
    "Precision",
    "Result",
    "UsageError",
    "backtest",
    "devices",
    "fit",
    "ladder",
    "precision",
    "roofs",
    "sweep",
]

# Without a display, this Mesa layer prints an error that has nothing to do with compute.
if sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ:
    os.environ.setdefault("NODEVICE_SELECT", "1")
