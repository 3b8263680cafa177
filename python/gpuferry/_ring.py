"""The consumer's end of a ring."""

import contextlib
import itertools
import math
import numbers
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from types import EllipsisType
from typing import Any, NamedTuple, Self, TypeVar

from . import _devices, _native, _pending
from ._arguments import positive_or_default, seconds, unsigned
from ._array import DeviceArray
from ._batch import Batch
from ._finalizers import finalize
from ._moves import device_bytes
from ._sources import view_of
from ._view import View, row_major_strides

T = TypeVar("T")

_FOREVER = (1 << 64) - 1
_KEPT_TICKETS = 1024


class Slot(NamedTuple):
    sequence: int
    position: int  # among the destination's bytes
    size: int
    time_ns: int  # of its arrival, as from time.monotonic_ns()


class RingStats(NamedTuple):
    good_slots: int
    good_bytes: int
    lost_slots: int
    producer_stalls: int
    destination_stalls: int
    occupancy: int
    peak_occupancy: int
    bytes_per_second: float


def _nanoseconds(name: str, timeout: float | None) -> int:
    nanoseconds = seconds(name, timeout) * 1e9
    if nanoseconds <= 0:
        raise ValueError(f"{name} is {timeout}, and must be above 0")
    return math.ceil(nanoseconds) if nanoseconds < _FOREVER else _FOREVER


def _destroy(ring: int, device: _devices.Device, destination: deque[tuple[int, View]]) -> None:
    """The device and the arrays have to last until the ring has stopped."""
    _native.destroy_ring(ring)
    destination.clear()


def _wait(ticket: int, timeout: float | None, failure: str) -> None:
    for duration in _pending.slices(timeout, failure):
        if _native.wait(ticket, duration):
            return


class Ring:
    """A stream from a producer, through a few slots of shared memory, into arrays on a device.

    A `Producer` opens it by `path`. It has `slots` slots, which hold `slot_bytes` each. It fails
    after waiting `timeout` seconds for a slot or for room, or `first_timeout` for the first slot,
    which is the same by default. None waits for ever.
    """

    def __init__(
        self,
        device: object = None,
        *,
        slot_bytes: int | None = None,
        slots: int | None = None,
        window_bytes: int | None = None,
        timeout: float | None = 10,
        first_timeout: float | EllipsisType | None = ...,
        lossy: bool = False,
        path: str | os.PathLike[str] | None = None,
    ) -> None:
        options = (
            positive_or_default("slot_bytes", slot_bytes, 63),
            positive_or_default("slots", slots),
            positive_or_default("window_bytes", window_bytes, 63),
            _nanoseconds("timeout", timeout),
            0 if first_timeout is ... else _nanoseconds("first_timeout", first_timeout),
            lossy,
            None if path is None else os.fspath(path),
        )
        self._device = _devices.named(device)
        created = _native.create_ring(self._device.context, *options)
        self._ring, self.path, self.slot_bytes, self.slots, self._end = created
        self._lock = threading.RLock()  # keeps `close` out of other threads' calls
        self._in_call = self._closed = False
        self._tickets: dict[int, int] = {}  # by sequence, for slots whose wait ran out
        self._capacity = 0
        self._destination: deque[tuple[int, View]] = deque()  # each after the position of its end
        self._destroy = finalize(self, _destroy, self._ring, self._device, self._destination)
        self._destroy.atexit = True  # type: ignore[misc]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the ring at once. To get the whole stream, call `wait` first."""
        with self._lock:
            self._closed = True
            if not self._in_call:  # or this is a signal handler, and that call will do it
                self._destroy()

    def _call(self, function: Callable[..., T], *arguments: object) -> T:
        """Passes the ring first. Ctrl-C could leave a context manager of ours with the lock."""
        with self._lock:
            was_in_call = self._in_call
            try:
                self._in_call = True
                if self._closed or not self._destroy.alive:
                    raise ValueError("the ring is closed")
                return function(self._ring, *arguments)
            finally:
                self._in_call = was_in_call
                if self._closed:
                    self.close()

    def _check_destination(self, view: View) -> None:
        if view.device is not self._device:
            place = view.device.name if view.device else "the host"
            raise ValueError(
                f"the array is on {place}, outside the ring's context on {self._device.name}"
            )
        if view.read_only:
            raise ValueError("the array is read-only")
        packed = view.part(
            0, view.shape, row_major_strides(view.shape, view.dtype.itemsize), view.dtype
        )
        if view.nbytes == 0 or not view.lies_like(packed):
            raise ValueError("a ring fills arrays that are contiguous and not empty")

    def extend(self, array: Any) -> Any:
        """Adds a device array to the destination, or a new one of that many bytes, and returns it.

        Slots land end to end, across the arrays. This first waits for the array's stream.
        """
        if isinstance(array, numbers.Integral):
            array = DeviceArray(device_bytes(self._device, unsigned("the size", array, 1, 63)))
        view = view_of(array, for_writing=True)
        self._check_destination(view)
        earlier = Batch()
        earlier.transfers(view, upload=True).needs_marker = True
        earlier.run()
        self._call(self._append, view)
        return array

    def _append(self, ring: int, view: View) -> None:
        landed = _native.ring_stats(ring)[1]
        while self._destination and self._destination[0][0] <= landed:
            self._destination.popleft()
        # Kept first, since Ctrl-C may come as soon as the ring has it.
        self._capacity += view.nbytes
        self._destination.append((self._capacity, view))
        try:
            _native.extend_ring(ring, self._device.context, view.memory, view.address, view.nbytes)
        except (_native.Error, MemoryError, ValueError):
            self._capacity -= self._destination.pop()[1].nbytes
            raise

    def _ticket(self, ring: int, sequence: int) -> int:
        """Each takes memory until its slot lands, so a program that polls gets the same again."""
        if sequence not in self._tickets:
            if len(self._tickets) >= _KEPT_TICKETS:
                self._tickets.clear()
            self._tickets[sequence] = _native.slot_ticket(ring, sequence)
        return self._tickets[sequence]

    def slot(self, sequence: int, timeout: float | None = None) -> Slot | None:
        """Waits until a slot has landed. None if it was lost, and EOFError if it never comes."""
        sequence = unsigned("sequence", sequence, bits=63)
        duration = seconds("timeout", timeout)
        ticket = self._call(self._ticket, sequence)
        with contextlib.suppress(_native.Error, ValueError):  # the description tells the cause
            _wait(ticket, duration, f"slot {sequence} has not landed")
        with self._lock:
            self._tickets.pop(sequence, None)
        found = self._call(_native.describe_slot, sequence)
        return None if found is None else Slot(sequence, *found)

    def __iter__(self) -> Iterator[Slot]:
        """Each slot from the first, once it has landed, but for those that were lost."""
        with contextlib.suppress(EOFError):
            for sequence in itertools.count():
                if slot := self.slot(sequence):
                    yield slot

    def wait(self, timeout: float | None = None) -> int:
        """Waits for the end of the stream, and gives its good bytes or raises its failure."""
        _wait(self._end, timeout, "the stream has not ended")
        return self.stats().good_bytes

    def stats(self) -> RingStats:
        return RingStats(*self._call(_native.ring_stats))
