"""Runs a job's bundles as Ray tasks. The library cuts the bundles, and puts the replies together."""

from __future__ import annotations

import threading
from typing import Any

from roofline import _native
from roofline._errors import Error, UsageError
from roofline._keywords import Keywords

Families = list[tuple[str, list[float]]]

_POLL_SECONDS = 0.1


class Workers:
    """One worker for each GPU of the cluster or, if it has none, for each node."""

    def __init__(self, settings: Keywords, families: Families, threads: int | None) -> None:
        try:
            import ray
        except ImportError as error:
            raise UsageError("ray=True needs Ray: pip install 'roofline[ray]'") from error
        if not ray.is_initialized():
            raise UsageError("ray=True needs a cluster; join one first, with ray.init()")
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
        if not nodes:
            raise UsageError("the Ray cluster has no node with a CPU")
        self.count, needs = placement(nodes)
        # Ray would otherwise end a GPU's worker after each task, and the device with it.
        self._task = ray.remote(max_calls=0, **needs)(_work)
        self._arguments = settings, families, threads or (needs["num_cpus"] if "num_gpus" in needs else 0)
        self._stopped = threading.Event()

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def run(self, bundles: list[bytes]) -> list[bytes]:
        """Ray itself runs a task again if its worker dies."""
        import ray

        tasks = [self._task.remote(*self._arguments, bundle) for bundle in bundles]
        waiting = tasks
        try:
            while waiting and not self._stopped.is_set():
                done, waiting = ray.wait(waiting, timeout=_POLL_SECONDS)
                ray.get(done)
        except ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, Error) else error from None
        finally:
            for task in waiting:
                ray.cancel(task)
        if waiting:
            raise Error("the job was cancelled")
        replies: list[bytes] = ray.get(tasks)
        return replies


def placement(nodes: list[dict[str, float]]) -> tuple[int, dict[str, Any]]:
    """How many workers nodes with these resources hold, and what each must ask for so that no more are started."""
    with_gpus = [node for node in nodes if node.get("GPU", 0) >= 1]
    if not with_gpus:
        cores = int(min(node["CPU"] for node in nodes))
        return sum(int(node["CPU"]) // cores for node in nodes), {"num_cpus": cores}
    cores = int(min(node["CPU"] / node["GPU"] for node in with_gpus))
    return sum(int(node["GPU"]) for node in with_gpus), {"num_cpus": cores, "num_gpus": 1}


def _work(settings: Keywords, families: Families, threads: int, bundle: bytes) -> bytes:
    import ray

    runner, gpus = _native.Runner(threads, None), ray.get_gpu_ids()
    if gpus and str(gpus[0]).isdigit() and "adapter" not in settings:
        # Ray hides the other cards from CUDA alone. Hardware comes first among the adapters.
        _, kinds, _, names = next(column for column in _native.devices(runner, {}) if column[0] == "kind")
        if names and int(gpus[0]) < sum(names[kind] == "hardware" for kind in kinds):
            settings = {**settings, "adapter": str(gpus[0])}
    return _native.work(runner, settings, _native.Data(families), bundle)
