"""Reading one texture or attachment."""

from __future__ import annotations

import asyncio
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from .. import _native, _pending, _results
from .._future import Future
from .._pending import Pending
from . import _moderngl
from ._context import Link
from ._pixels import Options, Plane, planes_of, region_of, result_of, with_pitch

_POLL_SECONDS = 0.0005


class _Read(Future[Any]):
    def __init__(self, pending: Pending, value: Any, link: Link) -> None:
        super().__init__(pending, value)
        self._link = link  # whose end would wait for the read

    async def _awaited(self) -> Any:
        while not self.done():  # a read advances only in its own thread's calls
            await asyncio.sleep(_POLL_SECONDS)
        return self.result()


def _check_out(out: object) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out is a {type(out).__name__}, and must be a NumPy array")
    if not out.flags.writeable:
        raise ValueError("out is read-only")


def _check_like(out: NDArray[Any], plane: Plane) -> None:
    if out.shape != plane.shape:
        raise ValueError(f"out has the shape {out.shape} and the result {plane.shape}")
    if out.dtype != plane.dtype:
        raise TypeError(f"out has the dtype {out.dtype} and the result {plane.dtype}")


def _row_pitch(out: NDArray[Any], plane: Plane) -> int:
    if out.flags.c_contiguous:
        return plane.row_bytes
    if not out[0].flags.c_contiguous or out.strides[0] < plane.row_bytes:
        raise ValueError("each row of out must be contiguous, and lie after the one before")
    return out.strides[0]


class Image:
    """A texture, or one attachment of a framebuffer, from a `Reader`. It stays the application's.

    `size` is its width and height, and `format` says how its texels are stored, such as "RGBA8".
    """

    def __init__(
        self,
        link: Link,
        wrapped: tuple[object, str, _native.Size],
        signed: bool,
        layered: bool = False,
    ) -> None:
        self._link = link
        self._handle, self.format, self.size = wrapped
        self._signed = signed
        self._layered = layered
        self._source: Any = None  # the moderngl object

    def __repr__(self) -> str:
        return f"Image({self.format}, {self.size[0]}x{self.size[1]})"

    def _region(self, options: Options) -> _native.Region:
        if self._source is not None:
            _moderngl.check_alive(self._source)
        return region_of(options)

    def read(self, *, out: NDArray[Any] | None = None, **options: Unpack[Options]) -> Any:
        """What the commands so far will leave, as an array, or as a tuple of planes for video."""
        return self.read_async(out=out, **options).result()

    def read_async(
        self, *, out: NDArray[Any] | None = None, **options: Unpack[Options]
    ) -> Future[Any]:
        """Starts `read`. Later drawing does not change the result. Leave `out` alone meanwhile."""
        context = self._link.get()
        region = self._region(options)
        size, name, extent, offsets, pitches = _native.measure(self._handle, region)
        planes = planes_of(name, extent, pitches, self._signed)
        is_stack = self._layered and options.get("layer") is None
        if is_stack and options.get("format") is not None:
            raise ValueError("a conversion reads one layer, so it needs the option layer")
        if is_stack:
            planes = [planes[0].stacked(size)]

        if out is None:
            memory, address = _results.take(size, False)
        else:
            _check_out(out)
            memory, address = out, _native.address_of(out)
            if len(planes) == 1:
                _check_like(out, planes[0])
            if len(planes) == 1 and not is_stack:
                region = with_pitch(region, _row_pitch(out, planes[0]))
                size = _native.measure(self._handle, region)[0]
            elif out.dtype != planes[0].dtype:
                raise TypeError(f"out has the dtype {out.dtype} and the result {planes[0].dtype}")
            elif not out.flags.c_contiguous or out.nbytes < size:
                raise ValueError(f"out must be contiguous, and hold {size} bytes")
            _pending.settle_host([(address, address + size)])
        if out is not None and len(planes) == 1:
            result = out
        else:
            result = result_of([p.over(memory, at) for p, at in zip(planes, offsets, strict=False)])

        context.forget_ended_reads()
        pending = Pending([memory, self._source], [])
        context.reads.append(pending)
        _native.download_image(self._handle, region, address, size, pending.tickets)
        return _Read(pending, result, self._link)
