"""Waits for the arrays of frameworks that compute lazily or on another stream, and brings them to the host."""

import dataclasses
import sys
from collections.abc import Iterator, Mapping
from typing import Any


def _framework(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _leaves(value: object) -> Iterator[Any]:
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    else:
        yield value


def wait_for(returned: object) -> None:
    """Returns once all that a function returned has been computed."""
    if not any(name in sys.modules for name in ("jax", "mlx", "cupy", "torch")):
        return
    leaves = list(_leaves(returned))
    if lazy := [leaf for leaf in leaves if _framework(leaf) == "mlx"]:
        sys.modules["mlx.core"].eval(*lazy)
    for leaf in leaves:
        if hasattr(leaf, "block_until_ready"):
            leaf.block_until_ready()
        elif _framework(leaf) == "cupy":
            leaf.device.synchronize()
        elif _framework(leaf) == "torch" and hasattr(leaf, "device") and leaf.device.type != "cpu":
            backend = getattr(sys.modules["torch"], leaf.device.type)
            # Apple's backend has one device, and takes no argument.
            backend.synchronize(*([] if leaf.device.type == "mps" else [leaf.device]))


def on_host(value: Any) -> object:  # noqa: ANN401
    """CuPy and PyTorch refuse to give numpy an array that is on a device."""
    if _framework(value) == "cupy":
        return value.get()
    return value.detach().cpu() if _framework(value) == "torch" and hasattr(value, "detach") else value
