"""Which workers a Ray cluster's nodes get, and which card each of them uses."""

import ctypes
import sys
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from roofline._errors import DeviceError

# Each runtime's library, and the prefix of its functions. Both see only the card that Ray has reserved.
_RUNTIMES = [("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1", "cu"), ("libamdhip64.so", "hip")]


class Seat(NamedTuple):
    """A worker's node, its number there, and what it reserves."""

    node: str
    number: int
    cpus: int
    gpus: int


def placement(nodes: Iterable[Mapping[str, Any]], engine: str) -> list[Seat]:
    """For `ray.nodes()`: a worker for each GPU, with a share of its node's cores, or else one for the node."""
    live = {node["NodeID"]: node["Resources"] for node in nodes if node["Alive"]}
    seats = []
    for node, resources in live.items():
        cpus, gpus = int(resources.get("CPU", 0)), 0 if engine.startswith("cpu") else int(resources.get("GPU", 0))
        seats += [Seat(node, number, (cpus + number) // gpus, 1) for number in range(gpus)]
        seats += [Seat(node, 0, cpus, 0)] if cpus and not gpus else []
    with_gpus = [seat for seat in seats if seat.gpus]
    return with_gpus if engine == "gpu" and with_gpus else seats


def reserved_address() -> str | None:
    """The PCI address of the first card that this process may use, if its vendor's runtime tells."""
    for library, prefix in _RUNTIMES:
        try:
            runtime = ctypes.CDLL(library)
        except OSError:
            continue
        start, get, locate = (getattr(runtime, prefix + name) for name in ("Init", "DeviceGet", "DeviceGetPCIBusId"))
        card, address = ctypes.c_int(), ctypes.create_string_buffer(32)
        if not (start(0) or get(ctypes.byref(card), 0) or locate(address, len(address), card)):
            return address.value.decode()
    return None


def adapter_at(address: str | None, adapters: Iterable[Mapping[Any, Any]], node_gpus: int) -> int:
    """Among the rows of `devices()`. CUDA and Vulkan may number cards differently, so a number proves nothing."""

    def parts(text: str) -> list[int]:
        return [int(part, 16) for part in text.replace(".", ":").split(":")]

    cards = [adapter for adapter in adapters if adapter["kind"] == "hardware"]
    known = [card for card in cards if isinstance(card["pci"], str)]
    if address is not None and known:
        cards = [card for card in known if parts(card["pci"]) == parts(address)]
    elif cards and (node_gpus > 1 or len({card["name"] for card in cards}) > 1):
        raise DeviceError(
            "the GPU that Ray reserved cannot be told from the node's others, since it has no PCI address"
        )
    if not cards:
        raise DeviceError(
            f"the GPU that Ray reserved{f' at {address}' if address else ''} has no Vulkan driver; `roofline devices` "
            "on that node says what is missing. A CPU engine reserves no GPU"
        )
    return int(cards[0]["adapter"])
