"""Python's values as the command line would have them."""

import datetime
import math
import numbers
import os
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from roofline._errors import KeywordError, UsageError
from roofline._tables import zone_name

Keywords = list[tuple[str, bool | str]]

# A shorter list may well be as long as the data by chance.
_LEAST_BARS = 30


def keywords(flags: Mapping[str, object], data: object = None) -> Keywords:
    """None leaves a flag at its default."""
    shape = getattr(data, "shape", ())
    bars = shape[0] if shape and shape[0] >= _LEAST_BARS else None
    return [(name, _flag(name, value, bars)) for name, value in flags.items()]


def _flag(name: str, value: object, bars: int | None) -> bool | str:
    if value is None or isinstance(value, bool | np.bool_):
        return bool(value)
    return text(name, value, bars)


def text(name: str, value: object, bars: int | None = None) -> str:
    """A value, or a list of them. One as long as the data, which has this many `bars`, is a mistake."""
    if isinstance(value, range) and value.step > 0 and value:
        # A bare range of batch sizes would double.
        is_bare = value.step == 1 and not name.startswith("batch")
        return f"{value[0]}..{value[-1]}" + ("" if is_bare else f":{value.step}")
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return _scalar(name, value)
    if isinstance(value, pd.Series) and isinstance(value.index, pd.DatetimeIndex) or len(items := list(value)) == bars:
        raise UsageError(
            f"{name} has a value for each bar, but takes the few values to try, each for a whole backtest; "
            "give one number, or a short list"
        )
    items = [_scalar(name, item) for item in items]
    if not items:
        raise UsageError(f"{name} is empty; give it at least one value")
    return ",".join(items)


def _scalar(name: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if value is None or (isinstance(value, float) and math.isnan(value) and name.endswith(("stop", "loss", "profit"))):
        return "none"
    if isinstance(value, datetime.tzinfo):
        return zone_name(value) or str(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return _duration(pd.Timedelta(value).value)
    if isinstance(value, numbers.Real | np.datetime64):
        return str(value).removesuffix(".0")
    raise KeywordError(f"{name} takes text, a number or a list of them, not {type(value).__name__}")


def _duration(nanoseconds: int) -> str:
    units = {"d": 86_400 * 10**9, "h": 3_600 * 10**9, "m": 60 * 10**9, "s": 10**9, "ns": 1}
    return next(f"{nanoseconds // size}{unit}" for unit, size in units.items() if nanoseconds % size == 0)
