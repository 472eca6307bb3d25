"""The commands that measure."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from roofline import _data, _native, _tables
from roofline._backtest import with_rules
from roofline._keywords import keywords
from roofline._result import Result
from roofline._running import Progress, running

Folder = str | os.PathLike[str] | None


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
        return self._json


class Fit(Measurement):
    """The model `S(B) = aB / (O + bB)`, in seconds. A figure of a GPU that was not measured is None."""

    def _figure(self, name: str) -> Interval | None:
        found = self._json["fit"][name]
        return found and Interval(*(math.inf if found[end] is None else found[end] for end in ("value", "low", "high")))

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
        found: dict[str, Any] | None = self._json["decomposition"]
        return found

    @property
    def disagreement(self) -> str | None:
        """How what your functions return differs. None if it agrees."""
        return self._json.get("disagreement")


def _run(command: str, data: object, threads: int | None, progress: Progress, flags: dict[str, Any]) -> _native.Outcome:
    lines: Mapping[str, object] | None = flags.pop("lines", None)
    given = _data.given(data, lines, flags.pop("positions", None))
    with running(threads, progress) as runner:
        return _native.run(runner, command, with_rules(given, flags, data), given.data)


def sweep(
    data: object = None, *, threads: int | None = None, progress: Progress = None, out: Folder = None, **flags: object
) -> Fit:
    """Finds whether a GPU pays off for a search, as `roofline sweep` does.

    It takes the data, lines and rules of `backtest`, and flags such as `batch`, `seconds`, `combos` and `predict`.
    """
    result = Fit(_run("sweep", data, threads, progress, flags), threads)
    result._finish(out)
    return result


def ladder(
    data: object = None, *, threads: int | None = None, progress: Progress = None, out: Folder = None, **flags: object
) -> Measurement:
    """Times one search on every engine, as `roofline ladder` does. It takes the data, lines and rules of `backtest`."""
    result = Measurement(_run("ladder", data, threads, progress, flags), threads)
    result._finish(out)
    return result


def roofs(
    data: object = None, *, threads: int | None = None, progress: Progress = None, out: Folder = None, **flags: object
) -> Measurement:
    """Measures this machine's ceilings and how near them each kernel runs, as `roofline roofs` does."""
    result = Measurement(_run("roofs", data, threads, progress, flags), threads)
    result._finish(out)
    return result


def devices(**flags: object) -> pd.DataFrame:
    """The GPU adapters, and which is chosen, as `roofline devices` lists them. It takes `adapter` and `backend`."""
    with running() as runner:
        return _tables.frame(_native.devices(runner, keywords(flags)))
