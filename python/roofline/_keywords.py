"""Python's values as the command line would have them."""

import contextlib
import datetime
import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from roofline._errors import KeywordError, UsageError

Keywords = list[tuple[str, bool | str]]


def keywords(flags: Mapping[str, object]) -> Keywords:
    """None leaves a flag at its default."""
    return [(name, _flag(name, value)) for name, value in flags.items()]


def in_zone(flags: Mapping[str, object], zone: datetime.tzinfo | None) -> dict[str, object]:
    """Takes a period that names no zone to be in that of the data, as pandas' own slices do."""
    local = dict(flags)
    for name in flags.keys() & {"from_", "to"} if zone not in (None, datetime.timezone.utc) else ():
        written = "" if flags[name] is None else text(name, flags[name])
        if re.fullmatch(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?", written):
            with contextlib.suppress(ValueError):  # The library says what is wrong with it.
                time = pd.Period(written).end_time if name == "to" and len(written) == 10 else pd.Timestamp(written)
                local[name] = time.tz_localize(zone, ambiguous=name != "to", nonexistent="shift_forward")
    return local


def _flag(name: str, value: object) -> bool | str:
    if value is None or isinstance(value, bool | np.bool_):
        return bool(value)
    return text(name, value)


def text(name: str, value: object) -> str:
    """A value, or a list of them."""
    if isinstance(value, range) and value.step > 0 and value:
        # A bare range of batch sizes would double.
        is_bare = value.step == 1 and not name.startswith("batch")
        return f"{value[0]}..{value[-1]}" + ("" if is_bare else f":{value.step}")
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return _scalar(name, value)
    items = [_scalar(name, item) for item in value]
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
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return _duration(pd.Timedelta(value).value)
    if isinstance(value, numbers.Real | np.datetime64):
        return str(value).removesuffix(".0")
    raise KeywordError(f"{name} takes text, a number or a list of them, not {type(value).__name__}")


def _duration(nanoseconds: int) -> str:
    units = {"d": 86_400 * 10**9, "h": 3_600 * 10**9, "m": 60 * 10**9, "s": 10**9, "ns": 1}
    return next(f"{nanoseconds // size}{unit}" for unit, size in units.items() if nanoseconds % size == 0)
