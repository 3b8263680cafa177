"""Transfers in flight, and keeping their memory alive until they end."""

import atexit
import contextlib
import math
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import seconds
from ._devices import Device

_SLICE = 0.05  # seconds in the library between looks at Ctrl-C
_LINGER = 1.0  # seconds for which the watching thread waits for more


def slices(timeout: float | None, failure: str) -> Iterator[float]:
    """Seconds for waits short enough to answer Ctrl-C. Raises TimeoutError after the last."""
    deadline = time.monotonic() + seconds("timeout", timeout)
    while (left := deadline - time.monotonic()) > _SLICE:
        yield _SLICE
    yield left if left > 0 else 0
    raise TimeoutError(f"{failure} after {timeout} s")


class Pending:
    __slots__ = ("_lock", "devices", "dropped", "error", "kept", "reported", "tickets")

    def __init__(self, kept: list[object], devices: list[Device]) -> None:
        if _failures:
            raise _native.Error(f"a transfer whose future was dropped failed: {_failures.pop()}")
        self.tickets: list[int] = []
        self.kept = kept
        self.devices = devices
        self.error: Exception | None = None
        self.reported = self.dropped = False
        self._lock = threading.RLock()  # a signal handler may wait for it too

    def begin(self) -> None:
        """Once it has all its tickets, since from here on any thread may wait for it."""
        _unfinished.add(self)

    def wait(self, timeout: float = math.inf) -> bool:
        """True once all of it has ended, whether or not it failed."""
        deadline = time.monotonic() + timeout
        while last := self.tickets[-1:]:
            left = deadline - time.monotonic()
            try:
                if not _native.wait(last[0], min(left, _SLICE)):
                    if left <= _SLICE:
                        return False
                    continue
            except (_native.Error, MemoryError, ValueError) as error:
                self.error = error
            with self._lock:
                if self.tickets[-1:] == last:
                    self.tickets.pop()
        _unfinished.discard(self)
        host_writes.pop(self, None)
        self.kept = []
        self.devices = []
        return True

    def check(self) -> None:
        if self.error:
            self.reported = True
            raise self.error

    def finish(self) -> None:
        try:
            self.wait()
            self.check()
        finally:
            self.drop()

    def drop(self) -> None:
        """Nobody will wait for it. A finalizer may call this."""
        self.dropped = True
        if self in _unfinished or (self.error and not self.reported):
            self.watch()

    def watch(self) -> None:
        """Has a thread wait for it, so that its memory goes as soon as it can."""
        _to_watch.put(self)
        if not _watching.locked():  # the thread takes it, since Ctrl-C could leave it held here
            with contextlib.suppress(RuntimeError):  # at exit, which has waited already
                threading.Thread(target=_watch, name="gpuferry", daemon=True).start()


_unfinished: set[Pending] = set()
_failures: list[Exception] = []
_to_watch: queue.SimpleQueue[Pending] = queue.SimpleQueue()
_watching = threading.Lock()

# The starts and ends of the caller's host memory that each transfer has yet to write.
host_writes: dict[Pending, NDArray[np.uint64]] = {}


def has_ended(pending: Pending, timeout: float) -> bool:
    """Waits, and keeps the failure of a dropped transfer for the next call."""
    if not pending.wait(timeout):
        return False
    if pending.dropped and pending.error and not pending.reported:
        pending.reported = True
        _failures.append(pending.error)
    return True


def _watch() -> None:
    if not _watching.acquire(blocking=False):
        return
    watched: deque[Pending] = deque()
    while True:
        try:
            while not (watched and _to_watch.empty()):
                watched.append(_to_watch.get(timeout=_LINGER))
        except queue.Empty:
            _watching.release()
            if _to_watch.empty() or not _watching.acquire(blocking=False):
                return
            continue
        if has_ended(watched[0], _SLICE):
            watched.popleft()
        else:
            watched = deque(pending for pending in watched if not has_ended(pending, 0))


def using(device: Device) -> list[Pending]:
    return [pending for pending in list(_unfinished) if device in pending.devices]


def settle(device: Device) -> None:
    for pending in using(device):
        pending.wait()


def settle_host(ranges: Iterable[tuple[int, int]]) -> None:
    """Before the CPU touches host memory, which no stream orders: waits for what writes there."""
    for low, high in ranges if host_writes else ():
        for pending, (starts, ends) in list(host_writes.items()):
            if ((starts < high) & (ends > low)).any():
                pending.wait()


def _forget_all() -> None:
    global _to_watch, _watching
    _unfinished.clear()
    _failures.clear()
    host_writes.clear()
    _to_watch, _watching = queue.SimpleQueue(), threading.Lock()


os.register_at_fork(after_in_child=_forget_all)


@atexit.register
def _land_all() -> None:
    for pending in list(_unfinished):
        has_ended(pending, math.inf)
    if _failures:
        raise _native.Error(f"a transfer whose future was dropped failed: {_failures.pop()}")
