"""A call's prices, lines and signals, as the library takes them."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from roofline import _native, _tables
from roofline._errors import InputError, KeywordError, UsageError
from roofline._keywords import Keywords, keywords
from roofline._matrices import Axes, add_signals, line, matrix
from roofline._strategy import Form, Strategy, parameter_sets

POSITION = "position"
_STOPS = ("stop_loss", "take_profit", "trailing_stop", "max_hold")


class Outline(NamedTuple):
    """All that a grid needs of them, which a worker is sent."""

    families: list[tuple[str, list[float]]]
    levels: list[tuple[str, str, list[float], list[str]]]
    # Where there are signals, whether they are entries and exits.
    are_entries: bool | None
    strategy: Strategy | None


@dataclass
class Given:
    """What no keyword can carry."""

    data: _native.Data
    outline: Outline
    labels: dict[str, pd.Series[Any]]


def prepare(arguments: Mapping[str, Any]) -> tuple[Keywords, Given]:
    """A call's keywords and its data, from the arguments of a function that runs a grid."""
    named = [name for name in ("positions", "entries", "signals") if arguments[name] is not None]
    if len(named) > 1 or (named and (arguments["long_when"], arguments["short_when"]) != (None, None)):
        rivals = named[1] if len(named) > 1 else "long_when and short_when"
        raise UsageError(f"{named[0]} take the place of {rivals}; give the one or the other")
    if arguments["exits"] is not None and named != ["entries"]:
        raise UsageError("exits need entries")
    if arguments["params"] is not None and named != ["signals"]:
        raise UsageError("params are the keywords of a function; give it as signals")
    if named == ["entries"] and arguments["resample"] is not None:
        raise UsageError("resample would drop the entries and exits within each bar; resample the data first")
    settings = keywords(arguments, arguments["data"])
    if named == ["entries"] and any(name in settings for name in _STOPS):
        settings.setdefault("after_stop", "reenter")
    return settings, given(arguments)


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


def _lines(lines: object) -> Mapping[str, object]:
    if not isinstance(lines := lines or {}, Mapping):
        raise KeywordError("lines is a dict from names to arrays")
    for name in lines:
        if not (isinstance(name, str) and name.isidentifier()) or name.lower() in ("close", "n"):
            raise UsageError(f"a rule could not name the line {name!r}; use letters, digits and _, and not close or n")
    return lines


def _signals(
    arguments: Mapping[str, Any], symbol: str | None, prices: object, order: slice
) -> tuple[_native.Signals, pd.Index[Any] | None]:
    name = "entries" if arguments["positions"] is None else "positions"
    values, labels = matrix(name, _of_symbol(name, arguments[name], symbol), prices)
    exits = None
    if name == "entries":
        exits, own = np.zeros((len(values), 1), bool), None
        if arguments["exits"] is not None:
            exits, own = matrix("exits", _of_symbol("exits", arguments["exits"], symbol), prices)
        if len(exits) != len(values) or (min(values.shape[1], exits.shape[1]) > 1 and exits.shape != values.shape):
            raise InputError(f"entries has shape {values.shape}, and exits {exits.shape}; give them the same")
        is_named = [it is not None and len(it) > 1 and not isinstance(it, pd.RangeIndex) for it in (labels, own)]
        if all(is_named) and set(labels) == set(own) and own.is_unique and not own.equals(labels):  # type: ignore[arg-type, union-attr]
            raise InputError("entries and exits have their columns in different orders; give exits[entries.columns]")
        labels = own if exits.shape[1] > values.shape[1] else labels
        values, exits = np.broadcast_arrays(values, exits[order])
    signals = _native.Signals(len(values))
    add_signals(signals, name, values[order], exits)
    return signals, labels


def given(arguments: Mapping[str, Any]) -> Given:
    """`data` may be None, for the synthetic series."""
    data, lines = arguments["data"], _lines(arguments.get("lines"))
    has_signals = arguments.get("positions") is not None or arguments.get("entries") is not None
    labels: dict[str, pd.Index[Any] | None] = {}

    def note(name: str, called: str, columns: pd.Index[Any] | None) -> None:
        first = labels.setdefault(name, columns)
        if first is not columns and (first is None or columns is None or not first.equals(columns)):
            raise InputError(f"{called} must have the same columns for every symbol")

    inputs = []
    for symbol, prices in _inputs(data):
        own, signals, order = [], None, slice(None, None, -1 if has_signals and _is_newest_first(prices) else 1)
        for name, each in lines.items():
            called = f"lines[{name!r}]"
            array, columns = matrix(called, _of_symbol(called, each, symbol), prices)
            note(name, called, columns)
            own.append(line(name, array[order]))
        if has_signals:
            signals, columns = _signals(arguments, symbol, prices, order)
            note(POSITION, "the signals", columns)
        inputs.append((symbol, prices.iloc[order] if order.step < 0 else prices, own, signals))  # type: ignore[attr-defined]

    strategy = None
    if arguments.get("signals") is not None:
        labels[POSITION], values = parameter_sets(arguments["params"])
        strategy = Strategy(arguments["signals"], values, Form(data, arguments["zone"]))
    axes = Axes(labels)
    are_entries = arguments.get("entries") is not None if has_signals or strategy else None
    outline = Outline(axes.families, axes.levels, are_entries, strategy)
    native = _native.Data(*outline)
    for symbol, prices, own, signals in inputs:
        if data is not None:
            _add(native, symbol, prices)
        native.attach(own, signals)
    return Given(native, outline, axes.labels)


def _is_newest_first(prices: object) -> bool:
    """Positions are checked in the order in which they come, and may lack values only at their start."""
    index = prices.index if isinstance(prices, pd.DataFrame | pd.Series) else None
    return isinstance(index, pd.DatetimeIndex) and index.is_monotonic_decreasing and index.is_unique


def _add(native: _native.Data, symbol: str | None, prices: object) -> None:
    name = "data" if symbol is None else symbol
    if isinstance(prices, str | os.PathLike):
        native.add_file(symbol, os.path.expanduser(prices))
    elif isinstance(prices, pd.DataFrame | pd.Series):
        native.add_columns(name, _tables.of_pandas(prices))
    elif hasattr(prices, "collect"):
        _add(native, symbol, prices.collect())
    elif hasattr(prices, "__arrow_c_stream__") and hasattr(prices, "schema"):
        native.add_stream(name, _in_arrow_types(prices).__arrow_c_stream__())
    else:
        native.add_columns(name, _tables.of_array(prices))


def _in_arrow_types(table: Any) -> Any:  # noqa: ANN401
    """Polars exports some types in forms of its own, which other readers of Arrow refuse."""
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(table, polars.DataFrame):
        return table
    numbers = [name for name, kind in table.schema.items() if str(kind) in ("Null", "Int128", "UInt128")]
    others = [name for name, kind in table.schema.items() if kind.is_nested() or kind == polars.Object]
    blank = polars.lit(None, polars.Float64)
    return table.cast(dict.fromkeys(numbers, polars.Float64)).with_columns(blank.alias(name) for name in others)
