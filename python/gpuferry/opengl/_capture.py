"""A renderer's frames, in order, for another thread."""

from __future__ import annotations

import dataclasses
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from .. import _native, _pending, _results
from .._arguments import seconds, unsigned
from .._view import foreign_bytes
from ._context import Link
from ._image import Image
from ._pixels import Options, Plane, planes_of, result_of

_CONVERTERS = (None, "device", "workers")
_ATTEMPT_SECONDS = 0.01  # for which the library waits for room, between looks at Ctrl-C
_PAUSE_SECONDS = 0.0001


@dataclasses.dataclass(frozen=True, slots=True, eq=False)
class Frame:
    pixels: Any  # as from Image.read()
    format: str
    sequence: int  # from 0, dropped frames included
    tag: int
    time_ns: int  # of its submit, as from time.monotonic_ns()
    converter: str | None  # "device" or "workers"


def _borrowed(loan: object, plane: Plane, address: int) -> NDArray[Any]:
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
    """From `Reader.capture`. The reader's thread submits and finishes, and any thread iterates.

    Only the library counts frames, since Ctrl-C could put a count here out of step.
    """

    def __init__(
        self, link: Link, frames: int, timeout: float | None, drop: bool, borrow: bool
    ) -> None:
        self._link = link
        self._timeout = max(seconds("timeout", timeout), 0)
        attempt = 0 if drop else min(self._timeout, _ATTEMPT_SECONDS)
        self._handle = _native.create_capture(link.get().pointer, frames, attempt)
        self._frames, self._drop, self._borrow = frames, drop, borrow
        self._finished = False
        self._taking = threading.RLock()  # a signal handler may close the reader
        # The sequence number of each waiting frame, and whether it is signed, by the library's
        # number, which also counts the attempts that found no room.
        self._notes: dict[int, tuple[int, bool]] = {}
        self._left: deque[Frame | Exception] = deque()  # copied when the reader was closed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.finish()

    @property
    def dropped(self) -> int:
        return _native.capture_stats(self._handle)[2] if self._drop else 0

    def _waiting(self) -> int:
        return _native.capture_stats(self._handle)[1]

    def _attempt(self, image: Image, region: _native.Region, tag: int) -> bool:
        number, _, refused = _native.capture_stats(self._handle)
        self._notes[number] = number if self._drop else number - refused, image._signed
        taken = _native.submit_frame(self._handle, image._handle, region, tag)
        if not taken:
            del self._notes[number]
        return taken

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
        deadline = time.monotonic() + self._timeout
        while not self._attempt(image, region, tag):
            if self._drop:
                return False
            if time.monotonic() >= deadline:
                raise TimeoutError(
                    f"the consumer has freed no frame after {self._timeout} s, and the capture's "
                    f"{self._frames} frames, or all the memory for frames, are in use"
                )
            time.sleep(_PAUSE_SECONDS)  # the library does not wait for other captures' frames
        return True

    def finish(self) -> None:
        """Waits for the frames in flight. Iteration ends after the last of them."""
        if not self._finished:
            self._link.get()
            _native.finish_capture(self._handle)
            self._finished = True

    def _take(self, duration: float, borrow: bool) -> Frame | None:
        context = self._link.context
        found = _native.next_frame(self._handle, duration)
        if found is None:
            return None
        frame, name, size, addresses, pitches, (number, tag, time_ns), converter = found
        sequence, signed = self._notes.pop(number)
        loan = context, frame  # keeps the memory valid, and its end makes room for another frame
        planes = planes_of(name, size, pitches, signed)
        arrays = [_borrowed(loan, *plane) for plane in zip(planes, addresses, strict=False)]
        lends = borrow and pitches[0] > 0  # a negative stride through DLPack aborts PyTorch
        pixels = result_of(arrays if lends else [_copied(array) for array in arrays])
        return Frame(pixels, name, sequence, tag, time_ns, _CONVERTERS[converter])

    def _detach(self) -> None:
        """Once it is finished, moves the waiting frames out of the OpenGL context's memory."""
        with self._taking:
            for _ in range(self._waiting()):
                try:
                    if frame := self._take(0, borrow=False):
                        self._left.append(frame)
                except (_native.Error, MemoryError, ValueError) as error:
                    self._left.append(error.with_traceback(None))

    def next(self, timeout: float | None = None) -> Frame:
        """The oldest frame. Raises EOFError after the last, TimeoutError, or a frame's failure."""
        is_stuck = self._link.is_on_owner() and not (self._finished or self._waiting())
        if timeout is None and is_stuck:
            raise RuntimeError("no frame is on its way, and only this thread can submit one")
        waits = _pending.slices(timeout, "no frame has come")
        while True:
            duration = next(waits)
            with self._taking:
                if self._left:
                    left = self._left.popleft()
                    if isinstance(left, Exception):
                        raise left
                    return left
                if frame := self._take(duration, self._borrow):
                    return frame

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._next_or_none, None)  # a generator would end at a frame's failure

    def _next_or_none(self) -> Frame | None:
        try:
            return self.next()
        except EOFError:
            return None
