"""All of the public names that need pandas."""

from roofline._backtest import Backtest, Luck, backtest
from roofline._fit import fit
from roofline._measure import Fit, Interval, Measurement, devices, ladder, roofs, sweep
from roofline._precision import Precision, precision
from roofline._result import Result

__all__ = [
    "Backtest",
    "Fit",
    "Interval",
    "Luck",
    "Measurement",
    "Precision",
    "Result",
    "backtest",
    "devices",
    "fit",
    "ladder",
    "precision",
    "roofs",
    "sweep",
]
