"""Timing, and running roofline beside it."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")
SLOW_SECONDS = 20.0
"""Work that takes this long is timed once: its warm-up is lost in it."""


def timed(work: Callable[[], Value]) -> tuple[float, Value]:
    start = time.perf_counter()
    value = work()
    return time.perf_counter() - start, value


def medians(works: Sequence[Callable[[], Value]], rounds: int = 5) -> list[tuple[float, Value]]:
    """Each work's median seconds and its result, over interleaved rounds that follow a warm-up."""
    firsts = [timed(work) for work in works]
    repeated = {index: list[float]() for index, (seconds, _) in enumerate(firsts) if seconds < SLOW_SECONDS}
    for _ in range(rounds):
        for index, samples in repeated.items():
            samples.append(timed(works[index])[0])
    return [(statistics.median(repeated.get(index, [first])), value) for index, (first, value) in enumerate(firsts)]


def roofline(binary: Path, *arguments: str | Path, **environment: str) -> str:
    done = subprocess.run(
        [binary, *arguments], capture_output=True, text=True, check=False, env=os.environ | environment
    )
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout


def target(name: str, ratio: float, least: float) -> bool:
    print(f"{'met   ' if ratio >= least else 'MISSED'} {name}: {ratio:.2f}x (target {least:g}x)")
    return ratio >= least
