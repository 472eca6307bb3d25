"""Calls a user's own strategy, on the prices in the form in which they were given."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from roofline import _matrices, _native, _tables
from roofline._errors import InputError, KeywordError, UsageError

if TYPE_CHECKING:
    from roofline._native import _Columns

Prices = pd.DataFrame | pd.Series | NDArray[np.float64]

COLUMNS = ["open", "high", "low", "close", "volume"]
_MOST_SETS = 100_000
# Compiled code is seldom safe on two threads, and a function may return the same buffer each time.
_ONE_AT_A_TIME = threading.Lock()


class Form:
    """How some data held its prices."""

    def __init__(self, data: object, zone: object = None) -> None:
        self._zone = _tables.zone_of(data, zone)
        data = next(iter(data.values()), None) if isinstance(data, Mapping) else data
        self._zone = None if _tables.zone_of(data, zone) is None else self._zone
        names = [name for name in getattr(data, "columns", []) if isinstance(name, str)]
        self._names = {name.lower(): name for name in names}
        self._is_series = isinstance(data, pd.Series)
        self._is_array = isinstance(data, np.ndarray) and data.ndim == 1 and not data.dtype.names

    def of(self, columns: _Columns) -> Prices:
        """From the library's table of a series."""
        table = _tables.frame(columns, self._zone).set_index("time")
        if self._is_series or self._is_array:
            return table["close"] if self._is_series else table["close"].to_numpy(copy=True)
        return table[[name for name in COLUMNS if name in table]].rename(columns=self._names)


def parameter_sets(params: object) -> tuple[pd.MultiIndex | None, dict[str, NDArray[Any]]]:
    """Every combination, as labels and as each keyword's values. The first parameter is the slowest."""
    if not params:
        return None, {}
    if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
        raise KeywordError("params is a dict from the function's keywords to their values")
    lists = []
    for name, values in params.items():
        if isinstance(values, str):
            raise UsageError(f"params[{name!r}] is text; give a list or a range of its values")
        listed = list(values) if isinstance(values, Iterable) else [values]
        kind: Any = object if any(value is None for value in listed) else None
        lists.append(pd.Index(listed, dtype=kind, tupleize_cols=False).unique())
        if lists[-1].empty:
            raise UsageError(f"params[{name!r}] is empty; give it at least one value")
    if (count := np.prod([float(len(values)) for values in lists])) > _MOST_SETS:
        raise UsageError(f"params has {count:.0f} combinations, past the limit of {_MOST_SETS}")
    places = np.unravel_index(np.arange(int(count)), [len(values) for values in lists])
    arrays = {name: np.asarray(values)[at] for name, values, at in zip(params, lists, places, strict=True)}
    labels = [values.map(lambda value: "None" if value is None else value) for values in lists]
    return pd.MultiIndex.from_product(labels, names=list(params)), arrays


class Strategy:
    """What the library calls for each symbol and shuffle."""

    def __init__(self, function: Callable[..., object], values: Mapping[str, NDArray[Any]], form: Form) -> None:
        if not callable(function):
            raise KeywordError(f"signals is a function, not {type(function).__name__}; give ready ones as positions")
        self._function, self._values, self._form = function, values, form

    def __call__(self, columns: _Columns, members: list[int], go_on: Callable[[float], bool]) -> _native.Signals:
        prices = self._form.of(columns)
        signals, step = _native.Signals(len(prices)), max(1, _matrices.BLOCK_VALUES // len(prices))
        for start in range(0, len(members), step):
            batch = members[start : start + step]
            with _ONE_AT_A_TIME:
                if not go_on(start / len(members)):
                    break
                found = self._function(prices.copy(), **{name: values[batch] for name, values in self._values.items()})
                values = _matrices.matrix("what signals returned", found, prices).values
                if values.shape != (len(prices), len(batch)):
                    raise InputError(
                        f"signals returned shape {values.shape} for {len(prices)} bars and {len(batch)} parameter "
                        "sets; each keyword is an array with a value for each set, and each set needs a column"
                    )
                _matrices.add_signals(signals, "what signals returned", values)
        return signals
