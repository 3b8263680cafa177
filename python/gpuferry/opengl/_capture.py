"""A renderer's frames, in order, for another thread."""

import contextlib
import dataclasses
import queue
import threading
from collections import deque
from collections.abc import Iterator
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from .. import _native, _pending, _results
from .._arguments import unsigned
from .._finalizers import finalizer
from .._view import foreign_bytes
from ._context import Context, Link
from ._image import Image
from ._pixels import Options, Plane, planes_of, result_of

_CONVERTERS = (None, "device", "workers")
_PROGRESS_SECONDS = 0.0005


@dataclasses.dataclass(frozen=True, slots=True, eq=False)
class Frame:
    pixels: Any  # as from Image.read()
    format: str
    sequence: int  # from 0, dropped frames included
    tag: int
    time_ns: int  # of its submit, as from time.monotonic_ns()
    converter: str | None  # "device" or "workers"


class _Loan:
    """Keeps a frame's memory valid. Its end lets the renderer submit another."""

    def __init__(self, frame: object, context: Context | None, room: queue.SimpleQueue[None]):
        self._frame, self._context, self._room = frame, context, room

    @finalizer
    def __del__(self) -> None:
        if self._frame is not None:
            self._frame = None
            self._room.put(None)


def _borrowed(loan: _Loan, plane: Plane, address: int) -> NDArray[Any]:
    reach = (plane.shape[0] - 1) * plane.strides[0]
    below = max(-reach, 0)
    memory = foreign_bytes(loan, address - below, abs(reach) + plane.row_bytes, read_only=True)
    return plane.over(memory, below)


def _copied(pixels: NDArray[Any]) -> NDArray[Any]:
    copy: NDArray[Any] = np.ndarray(
        pixels.shape, pixels.dtype, _results.take(pixels.nbytes, False)[0]
    )
    np.copyto(copy, pixels)
    return copy


class Capture:
    """From `Reader.capture`. The reader's thread submits and finishes, and any thread iterates."""

    def __init__(
        self, link: Link, frames: int, timeout: float | None, drop: bool, borrow: bool
    ) -> None:
        self._link = link
        self._handle = _native.create_capture(link.get().pointer, frames)
        self._frames, self._timeout, self._drop, self._borrow = frames, timeout, drop, borrow
        self._in_use = 0
        self._room: queue.SimpleQueue[None] = queue.SimpleQueue()  # an item for each that came back
        self._finished = False
        self._taking = threading.Lock()
        self._signed: deque[bool] = deque()  # for each frame that is waiting
        self._left: deque[Frame | Exception] = deque()  # copied when the reader was closed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.finish()

    @property
    def dropped(self) -> int:
        return _native.capture_stats(self._handle)[1]

    def _wait_for_room(self) -> None:
        while not self._room.empty():
            self._room.get()
            self._in_use -= 1
        if self._drop or self._in_use < self._frames:
            return
        failure = f"the consumer has freed none of the capture's {self._frames} frames"
        for seconds in _pending.slices(self._timeout, failure):
            _native.progress(self._link.get().pointer)  # the consumer's frames land only in here
            with contextlib.suppress(queue.Empty):
                self._room.get(timeout=min(seconds, _PROGRESS_SECONDS))
                self._in_use -= 1
                return

    def submit(self, image: Image, tag: int = 0, **options: Unpack[Options]) -> bool:
        """Starts to read a frame, with the options of `Image.read`. False if it was dropped."""
        self._link.get()
        if self._finished:
            raise ValueError("the capture is finished")
        if not isinstance(image, Image):
            raise TypeError(f"a {type(image).__name__} is not an Image; Reader.wrap() makes one")
        if image._layered and options.get("layer") is None:
            raise ValueError("a captured frame is one layer, so it needs the option layer")
        region, tag = image._region(options), unsigned("tag", tag, bits=64)
        self._wait_for_room()
        self._signed.append(image._signed)  # before the consumer can look for it
        try:
            taken = _native.submit_frame(self._handle, image._handle, region, tag, self._drop)
        except Exception:
            self._signed.pop()
            raise
        if not taken:
            self._signed.pop()
        self._in_use += taken
        return taken

    def finish(self) -> None:
        """Waits for the frames in flight. Iteration ends after the last of them."""
        if not self._finished:
            self._link.get()
            _native.finish_capture(self._handle)
            self._finished = True

    def _take(self, seconds: float, borrow: bool) -> Frame | None:
        try:
            found = _native.next_frame(self._handle, seconds)
        except (_native.Error, MemoryError, ValueError):  # in place of a frame
            if self._signed:
                self._signed.popleft()
                self._room.put(None)
            raise
        if found is None:
            return None
        loan = _Loan(found[0], self._link.context, self._room)
        name, size, addresses, pitches, stamps, converter = found[1:]
        del found  # so that the frame has gone back when the loan says so
        planes = planes_of(name, size, pitches, self._signed.popleft())
        arrays = [_borrowed(loan, *plane) for plane in zip(planes, addresses, strict=False)]
        lends = borrow and pitches[0] > 0  # a negative stride through DLPack aborts PyTorch
        pixels = result_of(arrays if lends else [_copied(array) for array in arrays])
        return Frame(pixels, name, *stamps, _CONVERTERS[converter])

    def _detach(self) -> None:
        """Moves the waiting frames out of the OpenGL context's memory."""
        self.finish()
        with self._taking:
            for _ in range(len(self._signed)):
                try:
                    if frame := self._take(0, borrow=False):
                        self._left.append(frame)
                except (_native.Error, MemoryError, ValueError) as error:
                    self._left.append(error.with_traceback(None))

    def next(self, timeout: float | None = None) -> Frame:
        """The oldest frame. Raises EOFError after the last, TimeoutError, or a frame's failure."""
        if timeout is None and self._link.is_on_owner() and not (self._signed or self._finished):
            raise RuntimeError("no frame is on its way, and only this thread can submit one")
        waits = _pending.slices(timeout, "no frame has come")
        while True:
            seconds = next(waits)
            with self._taking:
                if self._left:
                    left = self._left.popleft()
                    if isinstance(left, Exception):
                        raise left
                    return left
                if frame := self._take(seconds, self._borrow):
                    return frame

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._next_or_none, None)  # a generator would end at a frame's failure

    def _next_or_none(self) -> Frame | None:
        try:
            return self.next()
        except EOFError:
            return None
