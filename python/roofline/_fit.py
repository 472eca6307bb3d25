"""When a GPU pays off for your own functions."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from roofline import _native
from roofline._devices import on_host, wait_for
from roofline._errors import KeywordError, UsageError
from roofline._keywords import checked, keywords, text
from roofline._measure import Fit
from roofline._running import Progress, running
from roofline._types import Path

Function = Callable[[int], object]

_NAMES = ("cpu", "gpu", "naive")


def _waiting(function: Function) -> Function:
    def call(batch: int) -> object:
        returned = function(batch)
        wait_for(returned)
        return returned

    return call


class Trials:
    """The functions, and what each returned on its first run at each batch size."""

    def __init__(self, functions: list[Function], tolerance: float) -> None:
        self.functions, self._tolerance = [_waiting(function) for function in functions], tolerance
        self._reference: object = None
        self._first: str | None = None

    def note(self, function: int, batch: int, returned: object) -> None:
        """The CPU's function comes first at each size."""
        if function == 0:
            # The functions may write to one buffer.
            self._reference = copy.deepcopy(returned)
        elif self._first is None:
            how = next(_differences(self._reference, returned, self._tolerance), None)
            self._first = how and f"cpu and {_NAMES[function]} disagree at a batch size of {batch}: {how}."

    def disagreement(self) -> str | None:
        """The first that was found."""
        return self._first


def _differences(ours: object, theirs: object, tolerance: float) -> Iterator[str]:
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping) and ours.keys() == theirs.keys():
        ours, theirs = tuple(ours.values()), tuple(theirs[key] for key in ours)
    if isinstance(ours, tuple | list) and isinstance(theirs, tuple | list) and len(ours) == len(theirs):
        for pair in zip(ours, theirs, strict=True):
            yield from _differences(*pair, tolerance)
        return
    try:
        first, second = np.asarray(on_host(ours)), np.asarray(on_host(theirs))
    except (TypeError, ValueError, RuntimeError) as error:
        yield f"what they return cannot be compared ({error}); return arrays or numbers"
        return
    if first.shape != second.shape:
        yield f"they return shapes {first.shape} and {second.shape}"
        return
    kinds = first.dtype.kind + second.dtype.kind
    if set(kinds) <= set("biufc") and set(kinds) & set("fc"):
        unlike = ~np.isclose(second, first, rtol=tolerance, atol=tolerance, equal_nan=True)
    else:
        unlike = np.asarray(first != second)
    if unlike.any():
        place = np.flatnonzero(unlike)[0]
        example = f"{first.flat[place]} and {second.flat[place]}"
        yield f"{unlike.sum()} of {unlike.size} values differ, the first being {example}"


@checked
def fit(
    cpu: Function,
    gpu: Function,
    batches: str | Iterable[int] = "1..64",
    *,
    naive: Function | None = None,
    seconds: float = 10.0,
    combos: int | None = None,
    tolerance: float = 1e-5,
    progress: Progress = None,
    out: Path = None,
) -> Fit:
    """Times your own functions as `sweep` times the engines, and fits `S(B) = aB / (O + bB)`.

    Each function runs once at each batch size, untimed. What those runs return is compared, and a difference is a
    `DataWarning`. They are then timed in shuffled rounds.

    Args:
        cpu: Takes a batch size, runs that many combos, and returns their results.
        gpu: The same on the device. The clock stops once what it returns is ready, in JAX, MLX, CuPy and PyTorch.
        batches: Three sizes or more. As text, a bare range doubles.
        naive: The obvious loop, for the split of the speedup into algorithm and hardware.
        seconds: About how long the rounds may take.
        combos: Also forecasts a search of this many.
        tolerance: By how much two floats may differ, both relatively and absolutely. Integers must be equal.
        progress: Whether to show it, or a function to tell what is being done and the share that is finished.
        out: A folder to save the result in.
    """
    functions = [cpu, gpu] if naive is None else [cpu, gpu, naive]
    for name, function in zip(_NAMES, functions, strict=False):
        if not callable(function):
            raise KeywordError(f"{name} is a function of the batch size, not {type(function).__name__}")
    if combos is not None and combos < 1:
        raise UsageError(f"combos must be 1 or more, not {combos}")
    trials, settings = Trials(functions, tolerance), keywords({"seconds": seconds, "combos": combos})
    with running(None, progress) as runner:
        result = Fit(_native.fit(runner, settings, trials, text("batches", batches)))
    result.disagreement = trials.disagreement()
    return result._finish(out)
