import asyncio
import os
import threading
from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

from . import _native
from ._arguments import seconds
from ._finalizers import finalizer
from ._pending import Pending
from ._torch import uncompiled

T = TypeVar("T")
Steps = list[Callable[[], object]]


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

    def __init__(
        self,
        pending: Pending,
        value: T,
        last_steps: Steps | None = None,
        hold_streams: Callable[[], object] | None = None,
    ) -> None:
        self._pending = pending
        self._value = value
        self._last_steps = last_steps or []
        self._hold_streams = hold_streams
        self._lock = threading.Lock()

    @finalizer
    def __del__(self) -> None:
        if hasattr(self, "_pending"):  # Ctrl-C may have come before `__init__`
            self._pending.drop()

    @uncompiled
    def done(self) -> bool:
        """Whether it has ended, well or badly."""
        return self._pending.wait(0)

    @uncompiled
    def result(self, timeout: float | None = None) -> T:
        """Waits up to `timeout` seconds, and raises TimeoutError or the transfer's failure."""
        if not self._pending.wait(seconds("timeout", timeout)):
            raise TimeoutError(f"the transfer has not ended after {timeout} s")
        self._hold_streams = None
        self._pending.check()
        with self._lock:
            while self._last_steps:
                self._last_steps[-1]()
                self._last_steps.pop()
        return self._value

    @uncompiled
    def fence(self) -> None:
        """After this, the thread and its current stream may touch either side.

        After `to_host_async(x, device_fence=True)` on CUDA or HIP, only the stream waits.
        Otherwise this thread does.
        """
        hold_streams = self._hold_streams
        if hold_streams and not self.done():
            hold_streams()
        else:
            self._pending.wait()
            self._pending.check()

    async def _awaited(self) -> T:
        while not self.done():
            for ticket in self._pending.tickets[-1:]:
                await _until_ended(ticket)
        return self.result()

    def __await__(self) -> Generator[Any, None, T]:
        return self._awaited().__await__()
