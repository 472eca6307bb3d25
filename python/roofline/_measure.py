"""The commands that measure."""

import datetime
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from roofline import _data, _native, _tables
from roofline._keywords import checked, keywords
from roofline._result import Result
from roofline._running import Progress, running
from roofline._types import (
    AfterStop,
    Backend,
    Column,
    Duration,
    Durations,
    Fill,
    Mode,
    Names,
    Numbers,
    Path,
    Side,
    Stops,
    Time,
)


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval. A break-even that never comes is infinite."""

    value: float
    low: float
    high: float


class Measurement(Result):
    """What a command measured."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """Its main table, with the CSV's columns."""
        return self._table()

    def to_dict(self) -> dict[str, Any]:
        """All of it, as its JSON file has it."""
        with running(self._threads) as runner:
            return dict(json.loads(self._report.json(runner)))


class Fit(Measurement):
    """The model `S(B) = aB / (O + bB)`, in seconds. A figure of a GPU that was not measured is None."""

    disagreement: str | None = None
    """How what your functions return differs. None if it agrees."""

    @cached_property
    def _figures(self) -> dict[str, list[float] | None]:
        return self._report.fit() or {}

    def _figure(self, name: str) -> Interval | None:
        found = self._figures[name]
        return None if found is None else Interval(*found)

    @property
    def O(self) -> Interval | None:  # noqa: E743
        """The GPU's cost per call."""
        return self._figure("O")

    @property
    def a(self) -> Interval | None:
        """The CPU's cost per combo."""
        return self._figure("a")

    @property
    def b(self) -> Interval | None:
        """The GPU's cost per combo."""
        return self._figure("b")

    @property
    def ceiling(self) -> Interval | None:
        """The speedup as the batch grows, a/b."""
        return self._figure("ceiling")

    @property
    def ridge(self) -> Interval | None:
        """The batch size at half that speedup, O/b."""
        return self._figure("ridge")

    @property
    def break_even(self) -> Interval | None:
        """The batch size at which the two fitted lines cross."""
        return self._figure("break_even")

    @property
    def decomposition(self) -> dict[str, Any] | None:
        """`total`, `algorithm` and `hardware` at one `batch`. None without a naive function."""
        found = self._report.decomposition()
        return None if found is None else {"batch": found[0], **found[1]}


@checked
def sweep(
    data: object = None,
    *,
    long_when: str | None = None,
    short_when: str | None = None,
    where: str | None = None,
    lengths: Numbers = None,
    timeframes: Durations = None,
    side: Side = "both",
    from_: Time = None,
    to: Time = None,
    lines: Mapping[str, object] | None = None,
    positions: object = None,
    entries: object = None,
    exits: object = None,
    signals: Callable[..., object] | None = None,
    params: Mapping[str, object] | None = None,
    fee: Numbers = 0.09,
    size: Numbers = 1,
    fill: Fill = "close",
    delay: Numbers = 0,
    stop_loss: Numbers = None,
    take_profit: Numbers = None,
    trailing_stop: Numbers = None,
    stops: Stops = "close",
    max_hold: Numbers = None,
    after_stop: AfterStop | None = None,
    batch: Numbers = None,
    seconds: float = 20.0,
    predict: Names = None,
    host_cores: int | None = None,
    price: Names | Mapping[str, float] = None,
    combos: int | None = None,
    null: int | None = None,
    fp32: Mode = "certified",
    include_setup: bool = False,
    full_per_bar: bool = False,
    max_moved_bp: float | None = None,
    max_count_shift: int | None = None,
    max_pnl_bp: float | None = None,
    columns: Names = None,
    sheet: Column = None,
    join: bool = False,
    symbol: Names = None,
    symbol_column: Column = None,
    time_column: Column = None,
    price_column: Column = None,
    time_format: str | None = None,
    resample: Duration = None,
    encoding: str | None = None,
    zone: str | datetime.tzinfo | None = None,
    day_start: str | datetime.time | None = None,
    interval: Duration = None,
    bars: int | None = None,
    seed: int | None = None,
    adapter: str | int | None = None,
    backend: Backend | None = None,
    threads: int | None = None,
    progress: Progress = None,
    out: Path = None,
) -> Fit:
    """Finds whether a GPU pays off for a search, as `roofline sweep` does. The data and the grid are as in `backtest`.

    Args:
        batch: The batch sizes. As text, a bare range doubles.
        seconds: About how long it may take after start-up.
        predict: Cards to estimate the search on, such as `["rtx-4090", "h100"]`.
        host_cores: Estimates for a machine with this many cores, with each card and without.
        price: Dollars an hour, such as `{"h100": 2.5, "cpu": 0.4}`, for the cost of the job on each.
        combos: Forecasts a search of this many, in place of the grid's.
    """
    settings, given = _data.prepare(locals())
    with running(threads, progress) as runner:
        report = _native.sweep(runner, settings, given.data)
    return Fit(report, threads)._finish(out)


@checked
def ladder(
    data: object = None,
    *,
    long_when: str | None = None,
    short_when: str | None = None,
    where: str | None = None,
    lengths: Numbers = None,
    timeframes: Durations = None,
    side: Side = "both",
    from_: Time = None,
    to: Time = None,
    lines: Mapping[str, object] | None = None,
    positions: object = None,
    entries: object = None,
    exits: object = None,
    signals: Callable[..., object] | None = None,
    params: Mapping[str, object] | None = None,
    fee: Numbers = 0.09,
    size: Numbers = 1,
    fill: Fill = "close",
    delay: Numbers = 0,
    stop_loss: Numbers = None,
    take_profit: Numbers = None,
    trailing_stop: Numbers = None,
    stops: Stops = "close",
    max_hold: Numbers = None,
    after_stop: AfterStop | None = None,
    batch: int | None = None,
    seconds: float = 10.0,
    with_: Path = None,
    fp32: Mode = "certified",
    max_moved_bp: float | None = None,
    max_count_shift: int | None = None,
    max_pnl_bp: float | None = None,
    columns: Names = None,
    sheet: Column = None,
    join: bool = False,
    symbol: Names = None,
    symbol_column: Column = None,
    time_column: Column = None,
    price_column: Column = None,
    time_format: str | None = None,
    resample: Duration = None,
    encoding: str | None = None,
    zone: str | datetime.tzinfo | None = None,
    day_start: str | datetime.time | None = None,
    interval: Duration = None,
    bars: int | None = None,
    seed: int | None = None,
    adapter: str | int | None = None,
    backend: Backend | None = None,
    threads: int | None = None,
    progress: Progress = None,
    out: Path = None,
) -> Measurement:
    """Times one search on every engine, as `roofline ladder` does. The data and the grid are as in `backtest`."""
    settings, given = _data.prepare(locals())
    with running(threads, progress) as runner:
        report = _native.ladder(runner, {**settings, "batch": batch}, given.data)
    return Measurement(report, threads)._finish(out)


@checked
def roofs(
    data: object = None,
    *,
    long_when: str | None = None,
    short_when: str | None = None,
    where: str | None = None,
    lengths: Numbers = None,
    timeframes: Durations = None,
    side: Side = "both",
    from_: Time = None,
    to: Time = None,
    lines: Mapping[str, object] | None = None,
    positions: object = None,
    entries: object = None,
    exits: object = None,
    signals: Callable[..., object] | None = None,
    params: Mapping[str, object] | None = None,
    fee: Numbers = 0.09,
    size: Numbers = 1,
    fill: Fill = "close",
    delay: Numbers = 0,
    stop_loss: Numbers = None,
    take_profit: Numbers = None,
    trailing_stop: Numbers = None,
    stops: Stops = "close",
    max_hold: Numbers = None,
    after_stop: AfterStop | None = None,
    batch: int | None = None,
    seconds: float = 6.0,
    columns: Names = None,
    sheet: Column = None,
    join: bool = False,
    symbol: Names = None,
    symbol_column: Column = None,
    time_column: Column = None,
    price_column: Column = None,
    time_format: str | None = None,
    resample: Duration = None,
    encoding: str | None = None,
    zone: str | datetime.tzinfo | None = None,
    day_start: str | datetime.time | None = None,
    interval: Duration = None,
    bars: int | None = None,
    seed: int | None = None,
    adapter: str | int | None = None,
    backend: Backend | None = None,
    threads: int | None = None,
    progress: Progress = None,
    out: Path = None,
) -> Measurement:
    """Measures this machine's ceilings and how near them each kernel runs, as `roofline roofs` does."""
    settings, given = _data.prepare(locals())
    with running(threads, progress) as runner:
        report = _native.roofs(runner, {**settings, "batch": batch}, given.data)
    return Measurement(report, threads)._finish(out)


@checked
def devices(*, adapter: str | int | None = None, backend: Backend | None = None) -> pd.DataFrame:
    """The GPU adapters, and which is chosen, as `roofline devices` lists them."""
    settings = keywords(locals())
    with running() as runner:
        return _tables.frame(_native.devices(runner, settings))
