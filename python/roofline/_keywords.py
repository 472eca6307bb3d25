"""Checks a call's keywords, and writes its lists, times and durations in the library's notation."""

import datetime
import difflib
import functools
import inspect
import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from typing import ParamSpec, TypeVar, get_args

import numpy as np
import pandas as pd

from roofline import _types
from roofline._errors import KeywordError, UsageError
from roofline._tables import zone_name

Keywords = dict[str, object]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# A shorter list may well be as long as the data by chance.
_LEAST_BARS = 30
# These never reach the library as keywords.
_OWN = {"data", "lines", "positions", "threads", "progress", "out", "ray", "function", "arrays", "close"}
_OWN |= {"entries", "exits", "signals", "params"}
_SWITCHES = {"marked", "plateau", "anchored", "include_setup", "full_per_bar", "join"}
_NUMBERS = {"bars", "seed", "top", "min_trades", "folds", "null", "combos", "seconds", "host_cores"}
_LIMITS = {"max_moved_bp", "max_count_shift", "max_pnl_bp"}
_MAY_BE_NONE = ("stop", "loss", "profit", "hold")
_CHOICES = {
    "side": _types.Side,
    "fill": _types.Fill,
    "stops": _types.Stops,
    "after_stop": _types.AfterStop,
    "backend": _types.Backend,
    "fp32": _types.Mode,
    "engine": _types.Engine,
    "sort": _types.Figure,
}


def checked(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes an unknown keyword a `KeywordError` that names the nearest one."""
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        for name in named.keys() - known.keys():
            meant = "".join(f"; did you mean {near}?" for near in difflib.get_close_matches(name, known, 1))
            raise KeywordError(f"unexpected keyword {name}{meant}")
        return function(*arguments, **named)

    return call


def keywords(arguments: Mapping[str, object], data: object = None) -> Keywords:
    """None leaves a keyword at its default."""
    shape = getattr(data, "shape", ())
    bars = shape[0] if shape and shape[0] >= _LEAST_BARS else None
    given = {name: value for name, value in arguments.items() if value is not None and name not in _OWN}
    return {name: _value(name, value, bars) for name, value in given.items() if name != "engine" or value != "auto"}


def _value(name: str, value: object, bars: int | None) -> object:
    if isinstance(value, bool | np.bool_) != (name in _SWITCHES):
        raise KeywordError(f"{name} {'is True or False' if name in _SWITCHES else 'takes a value'}, not {value!r}")
    if name in _CHOICES and str(value) not in (choices := get_args(_CHOICES[name])):
        raise UsageError(f"{name} is one of {', '.join(choices)}, not {value!r}")
    if name == "price" and isinstance(value, Mapping):
        value = [f"{card}={dollars}" for card, dollars in value.items()]
    return value if name in _SWITCHES | _NUMBERS | _LIMITS else text(name, value, None if name == "columns" else bars)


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
    items = list(value)
    if len(items) == bars or (isinstance(value, pd.Series) and isinstance(value.index, pd.DatetimeIndex)):
        raise UsageError(
            f"{name} has a value for each bar, but takes the few values to try, each for a whole backtest; "
            "give one number, or a short list"
        )
    if not items:
        raise UsageError(f"{name} is empty; give it at least one value")
    return ",".join(_scalar(name, item) for item in items)


def _scalar(name: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if value is None or (isinstance(value, float) and math.isnan(value) and name.endswith(_MAY_BE_NONE)):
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
