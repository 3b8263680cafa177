"""The producer's end of a ring."""

import os
import threading
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native, _pending
from ._arguments import unsigned
from ._finalizers import finalize
from ._sources import is_on_host, view_of
from ._view import foreign_bytes

# The header's field `producer`, and its value for "left". See docs/ring-protocol.md.
_STATE_OFFSET, _LEFT = 128, (3).to_bytes(4, "little")


class Producer:
    """Fills the ring at `path`, from any process and with no GPU. A ring takes one in its life.

    A `with` block finishes the stream at its end, or fails it if an exception ends the block.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._handle: object = _native.open_producer(os.fspath(path))
        self._slot: NDArray[np.uint8] | None = None
        self._lock = threading.RLock()  # C takes one thread at a time
        self._process = os.getpid()  # that used it last; a fork leaves a copy in the child
        self._file = os.open(path, os.O_WRONLY)
        self._close_file = finalize(self, os.close, self._file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *failure: object) -> None:
        try:
            if kind is None and self._handle is not None:
                self.finish()
        finally:
            self.close()

    def _open(self) -> object:
        if self._handle is None:
            raise ValueError("the producer is closed")
        return self._handle

    def acquire(self, timeout: float | None = None) -> NDArray[np.uint8]:
        """Waits for a free slot, and gives its bytes to fill. They are yours until `publish`."""
        waits = _pending.slices(timeout, "no slot is free")
        with self._lock:
            handle, found = self._open(), None
            self._process = os.getpid()
            while not found:
                found = _native.acquire_slot(self._open(), next(waits))
            # Ctrl-C in `publish` can leave the last slot here.
            if self._slot is None or self._slot.ctypes.data != found[0]:
                self._slot = foreign_bytes(handle, *found)
            return self._slot

    def publish(self, size: int) -> None:
        """Sends the first `size` bytes of the acquired slot."""
        with self._lock:
            _native.publish_slot(self._open(), unsigned("size", size, bits=63))
            if self._slot is not None:
                self._slot.flags.writeable = False
            self._slot = None

    def write(self, data: Any) -> None:
        """Sends bytes, or a host array in row-major order, in as many slots as it takes."""
        if not is_on_host(data):
            raise TypeError("a producer writes host memory, and this array is on a device")
        view = view_of(data)
        if view.nbytes == 0:
            return
        _pending.settle_host([view.bounds()])
        left = np.ascontiguousarray(view.as_numpy()).reshape(-1).view(np.uint8)
        with self._lock:
            while left.size:
                slot = self.acquire()
                size = min(slot.size, left.size)
                slot[:size] = left[:size]
                self.publish(size)
                left = left[size:]

    def finish(self) -> None:
        """Ends the stream after the slots published so far, and closes the producer."""
        with self._lock:
            _native.finish_producer(self._open())
            self.close()

    def close(self) -> None:
        """Before `finish` this fails the ring. It ends another thread's wait for a slot."""
        self._handle = None  # first, since a thread that waits has the lock
        with self._lock:
            self._slot = None
            # The library says this only as it unmaps the slots, which arrays may still refer to.
            if self._close_file.alive and self._process == os.getpid():
                os.pwrite(self._file, _LEFT, _STATE_OFFSET)
            self._close_file()
