"""A caller's lines and signals as matrices, with a row for each bar, and their columns' labels as axes."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from roofline import _native
from roofline._errors import DataWarning, InputError

# As many values as are converted, or asked of a function, at a time.
BLOCK_VALUES = 1 << 23


class Matrix(NamedTuple):
    """In the caller's own type and memory, where numpy has that type."""

    values: NDArray[Any]
    # None for one line.
    labels: pd.Index[Any] | None


def matrix(name: str, values: object, like: object = None) -> Matrix:
    """pandas' values go by the index of `like`."""
    labels = None
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            if isinstance(like, pd.Series | pd.DataFrame) and not values.index.equals(like.index):
                values = _aligned(name, values, like.index)
            elif isinstance(values.index, pd.DatetimeIndex) and _has_own_times(like):
                raise InputError(
                    f"{name} has times, which only pandas data is aligned with; give its .sort_index().to_numpy()"
                )
            labels = values.columns if isinstance(values, pd.DataFrame) else None
            types = set(values.dtypes) if isinstance(values, pd.DataFrame) else {values.dtype}
            is_plain = len(types) == 1 and all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in types)
            values = values.to_numpy() if is_plain else values.to_numpy(np.float64, na_value=np.nan)
        elif isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        elif hasattr(values, "schema"):
            labels = pd.Index(getattr(values, "column_names", None) or getattr(values, "columns", []))
        array = np.asarray(values)
        if array.dtype.kind in "cMmSU":
            raise TypeError(f"it holds {array.dtype}")
        array = array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
    if array.ndim == 1:
        return Matrix(array[:, np.newaxis], None)
    if array.ndim != 2 or array.shape[1] == 0:
        raise InputError(f"{name} has shape {array.shape}; give it a row for each bar, and a column for each combo")
    return Matrix(array, pd.RangeIndex(array.shape[1]) if labels is None else labels)


def _has_own_times(data: object) -> bool:
    return isinstance(data, str | os.PathLike) or (hasattr(data, "schema") and not isinstance(data, pd.DataFrame))


def _aligned(name: str, values: pd.Series[Any] | pd.DataFrame, index: pd.Index[Any]) -> pd.Series[Any] | pd.DataFrame:
    if isinstance(values.index, pd.RangeIndex) and not isinstance(index, pd.RangeIndex) and len(values) == len(index):
        return values
    if not values.index.is_unique or not values.index.isin(index).any():
        raise InputError(f"the index of {name} does not match that of data; align the two, or give its .to_numpy()")
    if 2 * (matched := int(index.isin(values.index).sum())) < len(index):
        remedy = "to carry each value forward, give its .reindex(data.index, method='ffill')"
        warnings.warn(
            f"{name} has a value for only {matched} of {len(index)} rows; {remedy}", DataWarning, stacklevel=2
        )
    return values.reindex(index)


def line(name: str, values: NDArray[Any]) -> _native.Line:
    """fp64 values are read where they are."""
    values = np.require(values, np.float64, "A")
    return _native.Line(name, values if min(values.strides) >= 0 else np.asfortranarray(values))


def add_signals(signals: _native.Signals, name: str, values: NDArray[Any], exits: NDArray[Any] | None = None) -> None:
    """With `exits`, the values are entries. A bar that has both has neither, as in vectorbt."""
    step = max(1, BLOCK_VALUES // max(1, len(values)))
    for start in range(0, values.shape[1], step):
        block = values[:, start : start + step]
        if exits is not None:
            block = _flags("entries", block) - _flags("exits", exits[:, start : start + step])
        signals.push(
            name, np.require(block.T, np.int8 if block.dtype in (np.int8, np.bool_) else np.float64, ["C", "A"])
        )


def _flags(name: str, values: NDArray[Any]) -> NDArray[np.int8]:
    """Shifting booleans leaves NaN, which is no signal."""
    if values.dtype != np.bool_ and not ((values == 0) | (values == 1) | np.isnan(values)).all():
        raise InputError(f"{name} must be True or False; for -1, 0 and 1, give positions")
    flags: NDArray[np.bool_] = values == 1
    return flags.view(np.int8)


class Axes:
    """The axes of a call's families. Text labels are numbered, alike in all, so that `where` can pair them."""

    def __init__(self, families: Mapping[str, pd.Index[Any] | None]) -> None:
        # Every line, with a number for each member if it is a family.
        self.families: list[tuple[str, list[float]]] = []
        # Each with its family, its name, a value for each member, and any texts that those stand for.
        self.levels: list[tuple[str, str, list[float], list[str]]] = []
        # For each column of results, the caller's own labels by what the library has for them.
        self.labels: dict[str, pd.Series[Any]] = {}
        numbers: dict[str, int] = {}
        names = [name for labels in families.values() if isinstance(labels, pd.MultiIndex) for name in labels.names]
        for family, labels in families.items():
            if isinstance(labels, pd.MultiIndex):
                paired = len(families) > 1 and labels.is_unique
                members = _numbered(labels.to_flat_index(), numbers) if paired else np.arange(len(labels))
                for place, name in enumerate(labels.names):
                    own = f"{family}_{place + 1}" if name is None else f"{family}_{name}"
                    is_clear = name is not None and names.count(name) == 1
                    self._add(family, str(name) if is_clear else own, labels.get_level_values(place), numbers)
            elif labels is not None and labels.is_unique:
                members = self._add(family, family, labels, numbers)
            else:
                members = np.arange(0 if labels is None else len(labels))
                self.labels.update({} if labels is None else {family: pd.Series(labels, members.astype(float))})
            self.families.append((family, members.astype(float).tolist()))

    def _add(self, family: str, name: str, labels: pd.Index[Any], numbers: dict[str, int]) -> NDArray[Any]:
        is_number = labels.dtype.kind in "iuf" and bool(np.isfinite(labels.to_numpy(float)).all())
        values = labels.to_numpy(float) if is_number else _numbered(labels, numbers)
        if not is_number or name != family:
            self.levels.append((family, name, values.astype(float).tolist(), [] if is_number else list(numbers)))
        own = pd.Series(labels, values if is_number else [_text(label) for label in labels])
        self.labels[name] = own[~own.index.duplicated()]
        return values


def _text(label: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(label)) or " "


def _numbered(labels: pd.Index[Any], numbers: dict[str, int]) -> NDArray[Any]:
    return np.array([numbers.setdefault(_text(label), len(numbers)) for label in labels])


def relabel(table: pd.DataFrame, labels: Mapping[str, pd.Series[Any]]) -> pd.DataFrame:
    """Puts the caller's own labels, with their types, in each column that has some."""
    for name, own in labels.items():
        if name in table:
            table[name] = own.reindex(pd.Index(table[name], dtype=own.index.dtype)).set_axis(table.index)
    return table
