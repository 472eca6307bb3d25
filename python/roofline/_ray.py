"""Runs a job's bundles on Ray actors. The library cuts the bundles, and puts the replies together."""

from __future__ import annotations

import itertools
import math
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

from roofline import _native, _tables
from roofline._data import Outline
from roofline._errors import Error, UsageError
from roofline._keywords import Keywords
from roofline._placement import Seat, adapter_at, placement, reserved_address

_POLL_SECONDS = 0.02
_SURVEY_SECONDS = 1.0
# An autoscaler takes minutes to start a node.
_NODE_SECONDS = 900
_MOST_DEATHS = 3
# One runs while the next arrives.
_BUNDLES_AT_ONCE = 2


class _Worker:
    """An actor. It keeps its device, and its choice of engine, from bundle to bundle."""

    def __init__(self, settings: Keywords, outline: Outline, threads: int) -> None:
        self._settings, self._outline, self._runner = settings, outline, _native.Runner(threads, None)

    def start(self, node_gpus: int, common: bytes) -> None:
        settings = self._settings
        if node_gpus and "adapter" not in settings:
            adapters = _tables.frame(_native.devices(self._runner, {"backend": settings.get("backend")}))
            settings = {
                **settings,
                "adapter": str(adapter_at(reserved_address(), adapters.to_dict("records"), node_gpus)),
            }
        self._worker = _native.Worker(self._runner, settings, _native.Data(*self._outline), common)

    def run(self, bundle: bytes) -> bytes:
        return self._worker.run(self._runner, bundle)


@dataclass
class _Actor:
    handle: Any
    # Each call's ticket, or None for its start.
    calls: dict[Any, int | None] = field(default_factory=dict)
    # When it last finished a call, and how long its last bundle took.
    since: float = field(default_factory=time.monotonic)
    seconds: float = 0.0

    def room(self) -> int:
        return 0 if None in self.calls.values() else _BUNDLES_AT_ONCE - len(self.calls)


class Workers:
    """A thread of its own seats a worker on each node that joins, and hands the bundles to whichever has room."""

    def __init__(self, settings: Keywords, outline: Outline, threads: int | None) -> None:
        try:
            import ray
        except ImportError as error:
            raise UsageError("ray=True needs Ray: pip install 'roofline[ray]'") from error
        if not ray.is_initialized():
            raise UsageError("ray=True needs a cluster; join one first, with ray.init()")
        self._ray: Any = ray
        self._job, self._threads = (settings, outline), threads
        self._engine = str(settings.get("engine", "auto" if settings.get("fp32") in (None, "certified") else "gpu"))
        self._seats = placement(ray.nodes(), self._engine)
        self._actors: dict[Seat, _Actor] = {}
        self._deaths: Counter[Seat] = Counter()

        self._changed = threading.Condition()
        self._tickets, self._queue = itertools.count(), deque[int]()
        self._bundles: dict[int, bytes] = {}
        self._replies: dict[int, bytes] = {}
        self._ending: BaseException | None = None
        self._pump: threading.Thread | None = None

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *_: object) -> None:
        self._end(Error("the job was cancelled"))
        if self._pump:
            self._pump.join()

    def _end(self, cause: BaseException) -> None:
        with self._changed:
            self._ending = self._ending or cause
            self._changed.notify_all()

    def count(self) -> int:
        return len(self._seats)

    def share(self, common: bytes) -> None:
        self._pump = threading.Thread(target=self._serve, args=[self._ray.put(common)], daemon=True)
        self._pump.start()

    def send(self, bundle: bytes) -> int:
        with self._changed:
            self._queue.append(ticket := next(self._tickets))
            self._bundles[ticket] = bundle
        return ticket

    def receive(self, ticket: int) -> bytes:
        with self._changed:
            self._changed.wait_for(lambda: ticket in self._replies or self._ending)
            if self._ending:
                raise self._ending
            return self._replies.pop(ticket)

    def forget(self, ticket: int) -> None:
        with self._changed:
            self._bundles.pop(ticket, None)
            self._replies.pop(ticket, None)

    def _serve(self, common: object) -> None:
        demand, surveyed, seated = None, -math.inf, time.monotonic()
        try:
            while not self._ending:
                if time.monotonic() - surveyed > _SURVEY_SECONDS:
                    surveyed = time.monotonic()
                    self._seat(common)
                if self._seats:
                    demand, seated = None, surveyed
                elif surveyed - seated > _NODE_SECONDS:
                    raise UsageError(f"no node with a CPU has joined the Ray cluster in {_NODE_SECONDS // 60} minutes")
                elif demand is None:
                    # A task that waits is what has an autoscaler start a node.
                    demand = self._ray.remote(num_cpus=1)(lambda: None).remote()
                self._hand_out()
                self._collect()
        except BaseException as error:
            self._end(error)
        finally:
            for actor in self._actors.values():
                self._ray.kill(actor.handle)
            if demand is not None:
                self._ray.cancel(demand)

    def _seat(self, common: object) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        self._seats = placement(self._ray.nodes(), self._engine)
        for seat in self._seats:
            if seat not in self._actors:
                on_node = NodeAffinitySchedulingStrategy(seat.node, soft=False)
                kind = self._ray.remote(num_cpus=seat.cpus, num_gpus=seat.gpus, scheduling_strategy=on_node)(_Worker)
                handle = kind.remote(*self._job, self._threads or max(1, seat.cpus))
                node_gpus = sum(other.gpus for other in self._seats if other.node == seat.node)
                self._actors[seat] = _Actor(handle, {handle.start.remote(node_gpus, common): None})

    def _hand_out(self) -> None:
        while self._actors and (actor := max(self._actors.values(), key=_Actor.room)).room():
            with self._changed:
                ticket = self._queue.popleft() if self._queue else self._overdue(actor)
                if ticket is None:
                    return
                bundle = self._bundles.get(ticket)
            if bundle is not None:
                actor.since = actor.since if actor.calls else time.monotonic()
                actor.calls[actor.handle.run.remote(bundle)] = ticket

    def _overdue(self, idle: _Actor) -> int | None:
        """The bundle that the driver waits for, where a slow worker has held it longer than this one would need."""
        oldest = min(self._bundles, default=None)
        holders = [actor for actor in self._actors.values() if oldest in actor.calls.values()]
        is_late = len(holders) == 1 and time.monotonic() - holders[0].since > 2 * idle.seconds + _SURVEY_SECONDS
        return oldest if is_late and not idle.calls and oldest is not None else None

    def _collect(self) -> None:
        seats = {call: seat for seat, actor in self._actors.items() for call in actor.calls}
        if not seats:
            return time.sleep(_POLL_SECONDS)
        for call in self._ray.wait(list(seats), timeout=_POLL_SECONDS)[0]:
            actor, now = self._actors[seats[call]], time.monotonic()
            try:
                reply = self._ray.get(call)
            except self._ray.exceptions.RayTaskError as error:
                raise error.cause from None
            except self._ray.exceptions.RayError:
                self._deaths[seats[call]] += 1
                if self._deaths[seats[call]] > _MOST_DEATHS:
                    raise
                self._ray.kill(self._actors.pop(seats[call]).handle)
                with self._changed:
                    self._queue.extendleft(ticket for ticket in actor.calls.values() if ticket is not None)
                continue
            ticket = actor.calls.pop(call)
            actor.seconds, actor.since = 0.0 if ticket is None else now - actor.since, now
            with self._changed:
                if ticket is not None and self._bundles.pop(ticket, None) is not None:
                    self._replies[ticket] = reply
                    self._changed.notify_all()
        return None
