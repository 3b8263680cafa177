"""Transfers in flight, and keeping their memory alive until they end."""

import asyncio
import atexit
import contextlib
import math
import os
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from . import _native
from ._sources import current_stream
from ._view import View

T = TypeVar("T")

_SLICE = 0.05  # seconds in the library between looks at Ctrl-C


@dataclass(eq=False)
class Pending:
    tickets: list[int] = field(default_factory=list)
    kept: list[object] = field(default_factory=list)
    on_end: list[Callable[[], object]] = field(default_factory=list)  # host work for afterwards
    fences: list[tuple[View, int]] = field(default_factory=list)  # tickets that a stream can await
    error: Exception | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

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
        with self._lock:
            while self.on_end and not self.error:
                self.on_end[-1]()
                self.on_end.pop()
            self.on_end, self.kept, self.fences = [], [], []
            _unfinished.discard(self)
        return True

    def abandon(self) -> None:
        """Nobody will wait for it, so a thread does."""
        if self in _unfinished:
            with contextlib.suppress(RuntimeError):  # at exit, which has waited already
                threading.Thread(target=self.wait, name="gpuferry", daemon=True).start()


_unfinished: set[Pending] = set()
os.register_at_fork(after_in_child=_unfinished.clear)


def begin() -> Pending:
    pending = Pending()
    _unfinished.add(pending)
    return pending


@atexit.register
def _land_all() -> None:
    for pending in list(_unfinished):
        pending.wait()


async def _until_ended(ticket: int) -> None:
    loop = asyncio.get_running_loop()
    ended = asyncio.Event()
    try:
        descriptor = _native.waitable(ticket)
    except (_native.Error, ValueError):
        await asyncio.sleep(0.001)  # the wait that follows tells what is wrong
        return
    try:
        loop.add_reader(descriptor, ended.set)
        await ended.wait()
    finally:
        loop.remove_reader(descriptor)
        os.close(descriptor)


class Future(Generic[T]):
    """A transfer in flight. Poll it, wait for it or await it, from any thread.

    It keeps its arrays alive, and the transfer goes on if it is dropped.
    """

    def __init__(self, pending: Pending, value: T) -> None:
        self._pending = pending
        self._value = value

    def __del__(self) -> None:
        self._pending.abandon()

    def done(self) -> bool:
        """Whether it has ended, well or badly."""
        return self._pending.wait(0)

    def result(self, timeout: float | None = None) -> T:
        """Waits up to `timeout` seconds, and raises TimeoutError or the transfer's failure."""
        if not self._pending.wait(math.inf if timeout is None else timeout):
            raise TimeoutError(f"the transfer has not ended after {timeout} s")
        if self._pending.error:
            raise self._pending.error
        return self._value

    def fence(self) -> None:
        """Keeps the current stream's later work behind the transfer, so a source may change.

        With `device_fence=True` on CUDA, only the stream waits. Otherwise this thread does.
        """
        fences = self._pending.fences
        if not fences:
            self.result()
        for view, ticket in fences:
            assert view.device is not None
            view.device.hold(current_stream(view), ticket)

    async def _awaited(self) -> T:
        while not self.done():
            for ticket in self._pending.tickets[-1:]:
                await _until_ended(ticket)
        return self.result()

    def __await__(self) -> Generator[Any, None, T]:
        return self._awaited().__await__()
