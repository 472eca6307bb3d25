"""Arrays and data frames as typed columns, and back."""

from __future__ import annotations

import datetime
import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Final, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray

from roofline._errors import InputError, KeywordError

if TYPE_CHECKING:
    from roofline._native import _Column, _Columns

# None shows times without a zone.
Zone = datetime.tzinfo | Literal["as read"] | None
AS_READ: Final = "as read"

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_WRITTEN_TIMES = {"time", "scored_from", "first_time"}
_FEW_ROWS = 16
_TAKES_BLOCKS = int(pd.__version__.split(".")[0]) >= 3


def of_pandas(data: pd.DataFrame | pd.Series[Any]) -> list[tuple[str, _Column]]:
    """Its index comes first, as in a file that it wrote."""
    index = data.index
    levels = [] if isinstance(index, pd.RangeIndex) else [index.get_level_values(n) for n in range(index.nlevels)]
    columns = [("" if level.name is None else str(level.name), _column(level)) for level in levels]
    if isinstance(data, pd.Series):
        return [*columns, ("close", _column(data))]
    names = data.columns
    if isinstance(names, pd.MultiIndex):
        # yfinance repeats a lone ticker above every column.
        varying = [n for n in range(names.nlevels) if names.get_level_values(n).nunique() > 1]
        names = names.get_level_values(varying[0]) if len(varying) == 1 and _has_close(names, varying[0]) else names
    texts = ["" if isinstance(names, pd.RangeIndex) else _name(name) for name in names]
    return columns + [(text, _column(values)) for text, (_, values) in zip(texts, data.items(), strict=True)]


def _has_close(names: pd.MultiIndex, level: int) -> bool:
    return any(str(name).lower() == "close" for name in names.get_level_values(level))


def _name(name: object) -> str:
    return " ".join(str(part) for part in name if part != "") if isinstance(name, tuple) else str(name)


def of_array(data: object) -> list[tuple[str, _Column]]:
    """Closes alone, a table with no header, or a record array."""
    array = np.ma.filled(data.astype(float), np.nan) if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    if array.ndim == 0:
        raise KeywordError(f"data is a path, an array, a table or a dict of them, not {type(data).__name__}")
    if array.dtype.names and array.ndim == 1:
        return [(name, _column(array[name])) for name in array.dtype.names]
    if array.ndim == 1:
        return [("close", _column(array))]
    if array.ndim > 2 or array.shape[1] > array.shape[0] or array.size == 0:
        raise InputError(f"data has shape {array.shape}; give it a row for each bar")
    return [("", _column(column)) for column in array.T]


def _column(values: pd.Index[Any] | pd.Series[Any] | NDArray[Any]) -> _Column:
    dtype = values.dtype
    if isinstance(dtype, pd.PeriodDtype):
        return _column(pd.PeriodIndex(values).to_timestamp())
    if dtype.kind == "M":
        return _times(values if isinstance(values, pd.DatetimeIndex) else pd.DatetimeIndex(values))
    if dtype.kind == "c":
        raise InputError("data holds complex numbers; take their real part")
    if isinstance(dtype, np.dtype) and dtype.kind in "iu":
        return np.require(np.asarray(values), np.int64, "A")
    if isinstance(dtype, np.dtype) and dtype.kind in "fb":
        return np.require(np.asarray(values), np.float64, "A")
    if dtype.kind in "iufb":
        return pd.Series(values).to_numpy(np.float64, na_value=np.nan)
    try:
        places, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError):
        # Lists or dicts, which are neither times, prices nor symbols.
        return [], np.full(len(values), -1, np.int64)
    return [str(value) for value in distinct], places.astype(np.int64, copy=False)


def _times(times: pd.DatetimeIndex) -> _Column:
    counts: NDArray[np.int64] = times.asi8
    scale, known = _NANOSECONDS[times.unit], counts[np.asarray(times.notna())] if times.hasnans else counts
    if len(known) and max(-int(known.min()), int(known.max())) * scale >= 2**63:
        raise InputError("data has a time outside the years 1678 to 2261; correct or remove the row")
    zone = None if times.tz is None else zone_name(times.tz)
    if times.tz is not None and zone is None:
        # Each row then gives its own offset.
        return [time.isoformat() for time in times], np.arange(len(times), dtype=np.int64)
    return np.where(times.isna(), counts, counts * scale) if times.hasnans else counts * scale, zone


def zone_name(zone: datetime.tzinfo) -> str | None:
    """Its IANA name or its one offset, if it has either."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if isinstance(name, str):
        return name
    offset = zone.utcoffset(None)
    return None if offset is None else datetime.timezone(offset).tzname(None)


def zone_of(data: object, asked: object) -> Zone:
    """Results keep the zone of a DatetimeIndex, or its lack of one, so that they can be joined to it."""
    if isinstance(data, Mapping) and data:
        first, *others = (zone_of(own, asked) for own in data.values())
        return first if first is not None and all(zone == first for zone in others) else AS_READ
    is_pandas = isinstance(data, pd.DataFrame | pd.Series)
    index = data.index if is_pandas else None  # type: ignore[attr-defined]
    return index.tz if isinstance(index, pd.DatetimeIndex) and asked is None else AS_READ


@functools.lru_cache(maxsize=32)
def _index(texts: tuple[str, ...]) -> pd.Index[Any]:
    """pandas takes longer to choose a type for a few words than a small search takes to run."""
    return pd.Index(texts)


@functools.lru_cache(maxsize=32)
def _few_texts(texts: tuple[str, ...], places: tuple[int, ...]) -> ExtensionArray:
    """A loop of small searches has the same timeframes and notes each time."""
    array: ExtensionArray = _index(texts).array.take(places, allow_fill=True)
    return array


def _written_times(texts: list[str], zone: Zone) -> pd.Index[Any]:
    """A series without dates has its bars' numbers instead."""
    if any(text.startswith("bar ") for text in texts):
        return pd.Index([int(text[4:]) if text.startswith("bar ") else text for text in texts])
    times = pd.to_datetime(texts, utc=True, format="ISO8601")
    if zone != AS_READ:
        return times.tz_convert(zone)
    offsets = {pd.Timestamp(text).tzinfo for text in texts}
    return times.tz_convert(offsets.pop()) if len(offsets) == 1 else times


def frame(columns: _Columns, zone: Zone = AS_READ) -> pd.DataFrame:
    """From the library's columns."""
    built: dict[str, Any] = {}
    for name, values, are_times, texts in columns:
        if are_times:
            times = pd.DatetimeIndex(values.view("datetime64[ns]"), tz="UTC")
            built[name] = times.tz_convert((texts or ["UTC"])[0] if zone == AS_READ else zone).array
        elif texts is not None and name in _WRITTEN_TIMES:
            built[name] = _written_times(texts, zone).array.take(values, allow_fill=True)
        elif texts is not None and len(values) <= _FEW_ROWS:
            built[name] = _few_texts(tuple(texts), tuple(values.tolist())).copy()
        elif texts is not None:
            built[name] = _index(tuple(texts)).array.take(values, allow_fill=True)
        else:
            built[name] = values
    has_times = built.keys() & _WRITTEN_TIMES or any(array.dtype.kind == "M" for array in built.values())
    if not columns or not _TAKES_BLOCKS or has_times:
        return pd.DataFrame(built, copy=False)
    from pandas.api.internals import create_dataframe_from_blocks  # type: ignore[import-not-found]

    # This spares pandas its checks, which are a quarter of a small search's time.
    arrays = [array[np.newaxis] if array.dtype.kind in "iufb" else array for array in built.values()]
    blocks = [(array, np.array([place])) for place, array in enumerate(arrays)]
    table: pd.DataFrame = create_dataframe_from_blocks(
        blocks, pd.RangeIndex(len(columns[0][1])), _index(tuple(built)).copy()
    )
    return table
