"""A call's prices, lines and positions, as the library takes them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from roofline import _native, _tables
from roofline._errors import InputError, KeywordError, UsageError
from roofline._keywords import Keywords, keywords

POSITION = "position"


@dataclass
class Given:
    """What no keyword can carry."""

    data: _native.Data
    # Every line, with its labels if it is a family.
    families: list[tuple[str, list[float]]]
    # The column labels of each family that was a DataFrame or a matrix, by their values on its axis.
    labels: dict[str, pd.Series[Any]]
    # The rules that book given positions.
    rules: dict[str, str] = field(default_factory=dict)


def matrix(name: str, values: object, like: object = None) -> tuple[NDArray[np.float64], pd.Index[Any] | None]:
    """A row for each bar, and if it is a family its columns' labels. pandas' values go by the index of `like`."""
    labels = None
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            if isinstance(like, pd.Series | pd.DataFrame) and not values.index.equals(like.index):
                values = _aligned(name, values, like.index)
            elif isinstance(values.index, pd.DatetimeIndex) and _has_own_times(like):
                raise InputError(f"{name} has times, which only pandas data is aligned with; give its .to_numpy()")
            labels = values.columns if isinstance(values, pd.DataFrame) else None
            values = values.to_numpy(np.float64, na_value=np.nan)
        elif isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        elif hasattr(values, "schema"):
            labels = pd.Index(getattr(values, "column_names", None) or getattr(values, "columns", []))
        array = np.asarray(values)
        if array.dtype.kind in "cMmSU":
            raise TypeError(f"it holds {array.dtype}")
        array = np.require(array, np.float64, "A")
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
    if array.ndim == 1:
        return array[:, np.newaxis], None
    if array.ndim != 2 or array.shape[1] == 0:
        raise InputError(f"{name} has shape {array.shape}; give it a row for each bar, and a column for each combo")
    return array, pd.RangeIndex(array.shape[1]) if labels is None else labels


def _has_own_times(data: object) -> bool:
    return isinstance(data, str | os.PathLike) or (hasattr(data, "schema") and not isinstance(data, pd.DataFrame))


def _aligned(name: str, values: pd.Series[Any] | pd.DataFrame, index: pd.Index[Any]) -> pd.Series[Any] | pd.DataFrame:
    if isinstance(values.index, pd.RangeIndex) and not isinstance(index, pd.RangeIndex) and len(values) == len(index):
        return values
    if not values.index.is_unique or not values.index.isin(index).any():
        raise InputError(f"the index of {name} does not match that of data; align the two, or give its .to_numpy()")
    return values.reindex(index)


def _axis(labels: pd.Index[Any], numbers: dict[object, int]) -> list[float]:
    """The labels, if they are numbers. Others are numbered, alike in every family, so that `where` can pair them."""
    if not labels.is_unique:
        return [float(place) for place in range(len(labels))]
    if labels.dtype.kind in "iuf" and np.isfinite(labels.to_numpy(float)).all():
        return [float(label) for label in labels]
    return [float(numbers.setdefault(label, len(numbers))) for label in labels]


def relabel(table: pd.DataFrame, labels: Mapping[str, pd.Series[Any]]) -> pd.DataFrame:
    """Puts each family's own labels in its column."""
    for name in labels:
        if name in table:
            table[name] = labels[name].reindex(pd.Index(table[name], dtype=float)).set_axis(table.index)
    return table


def prepare(arguments: Mapping[str, Any]) -> tuple[Keywords, Given]:
    """A call's keywords and its data, from the arguments of a function that runs a grid."""
    data = arguments["data"]
    found = given(data, arguments["lines"], arguments["positions"])
    if any(arguments[name] is not None for name in found.rules):
        raise UsageError("positions take the place of long_when and short_when; give the one or the other")
    return keywords({**arguments, **found.rules}, data), found


def _inputs(data: object) -> list[tuple[str | None, object]]:
    if isinstance(data, Mapping):
        if not data:
            raise InputError("data is empty; give it a symbol")
        return [(str(symbol), prices) for symbol, prices in data.items()]
    if isinstance(data, list | tuple) and data and all(isinstance(path, str | os.PathLike) for path in data):
        return [(None, path) for path in data]
    return [(None, data)]


def _of_symbol(name: str, values: object, symbol: str | None) -> object:
    if not isinstance(values, Mapping):
        return values
    by_symbol = {str(key): value for key, value in values.items()}
    if symbol not in by_symbol:
        raise InputError(f"{name} is a dict, so data must be one too, and each of its symbols must be in {name}")
    return by_symbol[symbol]


def given(data: object, lines: Mapping[str, object] | None = None, positions: object = None) -> Given:
    """`data` may be None, for the synthetic series."""
    if not isinstance(lines or {}, Mapping):
        raise KeywordError("lines is a dict from names to arrays")
    named = dict(lines or {})
    for name in named:
        if not (isinstance(name, str) and name.isidentifier()) or name.lower() in ("close", "n"):
            raise UsageError(f"a rule could not name the line {name!r}; use letters, digits and _, and not close or n")
    if positions is not None:
        named[POSITION] = positions
    labels: dict[str, pd.Index[Any] | None] = {}
    rules: dict[str, str] = {}
    inputs = []
    for symbol, prices in _inputs(data):
        own, order = [], slice(None, None, -1 if named and _is_newest_first(prices) else 1)
        for name, values in named.items():
            is_positions = name == POSITION and positions is not None
            called = "positions" if is_positions else f"lines[{name!r}]"
            array, columns = matrix(called, _of_symbol(called, values, symbol), prices)
            if not _are_alike(labels.setdefault(name, columns), columns):
                raise InputError(f"{called} must have the same columns for every symbol")
            own.append(_native.Line(name, array[order]))
            if is_positions:
                own[-1].check_positions()
                own.append(_native.Line("flat", np.zeros((len(array), 1))))
                rules = {"long_when": f"{POSITION} > flat", "short_when": f"{POSITION} < flat"}
        inputs.append(
            (symbol, prices.iloc[order] if isinstance(prices, pd.DataFrame | pd.Series) and own else prices, own)
        )
    families = {name: columns for name, columns in labels.items() if columns is not None}
    numbers: dict[object, int] = {}
    axes = [(name, _axis(columns, numbers)) for name, columns in families.items()]
    every_line = axes + [(name, []) for name in labels if name not in families]
    native = _native.Data(every_line)
    for symbol, prices, own in inputs:
        if data is None:
            native.add_lines(own)
        else:
            _add(native, symbol, prices, own)
    by_value = {name: pd.Series(families[name].to_flat_index(), values) for name, values in axes}
    return Given(native, every_line, by_value, rules)


def _is_newest_first(prices: object) -> bool:
    """Positions are checked in the order in which they come, and may lack values only at their start."""
    index = prices.index if isinstance(prices, pd.DataFrame | pd.Series) else None
    return isinstance(index, pd.DatetimeIndex) and index.is_monotonic_decreasing and index.is_unique


def _are_alike(first: pd.Index[Any] | None, other: pd.Index[Any] | None) -> bool:
    return first is other or (first is not None and other is not None and first.equals(other))


def _add(native: _native.Data, symbol: str | None, prices: object, lines: list[_native.Line]) -> None:
    name = "data" if symbol is None else symbol
    if isinstance(prices, str | os.PathLike):
        native.add_file(symbol, os.path.expanduser(prices), lines)
    elif isinstance(prices, pd.DataFrame | pd.Series):
        native.add_columns(name, _tables.of_pandas(prices), lines)
    elif hasattr(prices, "collect"):
        _add(native, symbol, prices.collect(), lines)
    elif hasattr(prices, "__arrow_c_stream__") and hasattr(prices, "schema"):
        native.add_stream(name, prices.__arrow_c_stream__(), lines)
    else:
        native.add_columns(name, _tables.of_array(prices), lines)
