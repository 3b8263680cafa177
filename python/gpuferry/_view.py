"""Where an array's elements are, whichever library it is from."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._devices import Device
from ._dtypes import BYTE, DType

Sizes = tuple[int, ...]


def dense_strides(shape: Sizes, itemsize: int, innermost_first: Iterable[int]) -> Sizes:
    strides = [0] * len(shape)
    for dimension in innermost_first:
        strides[dimension] = itemsize
        itemsize *= max(shape[dimension], 1)
    return tuple(strides)


def row_major_strides(shape: Sizes, itemsize: int) -> Sizes:
    return dense_strides(shape, itemsize, reversed(range(len(shape))))


@dataclass(frozen=True, slots=True)
class Geometry:
    nbytes: int
    below: int  # how far under the first element its lowest address is
    span: int  # from there to the end of its highest element
    is_dense: bool
    may_overlap_itself: bool


@functools.lru_cache(4096)  # the many arrays of a batch have few shapes
def _geometry(shape: Sizes, strides: Sizes, itemsize: int) -> Geometry:
    nbytes = math.prod(shape) * itemsize
    below, span, is_dense, overlaps = 0, itemsize, True, False
    for step, count, stride in sorted(zip(map(abs, strides), shape, strides, strict=True)):
        if count != 1:
            is_dense &= stride == span
            overlaps |= step < span
            below += (count - 1) * max(-stride, 0)
            span += (count - 1) * step
    # A shape may have NumPy's integers, and the cache takes those for equal to Python's.
    return Geometry(int(nbytes), int(below), int(span), is_dense, overlaps and nbytes > 0)


@dataclass(slots=True)
class View:
    owner: Any  # keeps the memory alive
    address: int  # of the first element; on OpenCL, its offset in `memory`
    shape: Sizes
    strides: Sizes  # in bytes
    dtype: DType
    read_only: bool = False
    device: Device | None = None
    stream: int = 0  # on which its library works
    memory: int = 0
    hides_stream: bool = False  # `stream` only follows the library's own, which DLPack never names
    tensor: Any = None  # the PyTorch tensor of exactly these elements
    geometry: Geometry = field(init=False)
    nbytes: int = field(init=False)

    def __post_init__(self) -> None:
        self.geometry = _geometry(self.shape, self.strides, self.dtype.itemsize)
        self.nbytes = self.geometry.nbytes

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for views of the same elements."""
        return self.device, self.memory, self.address, self.shape, self.strides, self.dtype

    def bounds(self) -> tuple[int, int]:
        """Its lowest address, and the one after its highest. It must have elements."""
        low = self.address - self.geometry.below
        return low, low + self.geometry.span

    def is_dense(self) -> bool:
        """Whether its elements fill one range upwards, in any order of the dimensions."""
        return self.geometry.is_dense

    def run_bytes(self) -> int:
        """The length of its ranges without gaps."""
        run = self.dtype.itemsize
        for stride, count in sorted(zip(self.strides, self.shape, strict=True)):
            run *= count if stride == run else 1
        return run

    def lies_like(self, other: "View") -> bool:
        """For views of one shape."""
        if self.strides == other.strides:
            return True
        steps = zip(self.shape, self.strides, other.strides, strict=True)
        return all(n == 1 or a == b for n, a, b in steps)

    def may_meet(self, other: "View") -> bool:
        (low, high), (start, end) = self.bounds(), other.bounds()
        return self.memory == other.memory and low < end and start < high

    def packed_strides(self) -> Sizes:
        """For a copy without gaps. It keeps the order of the dimensions, as PyTorch does."""
        if 0 in self.strides or 0 in self.shape:
            return row_major_strides(self.shape, self.dtype.itemsize)
        order = sorted(reversed(range(len(self.shape))), key=lambda i: abs(self.strides[i]))
        return dense_strides(self.shape, self.dtype.itemsize, order)

    def part(self, offset: int, shape: Sizes, strides: Sizes, dtype: DType) -> "View":
        """Other elements in the same memory."""
        return View(
            self.owner,
            self.address + offset,
            shape,
            strides,
            dtype,
            self.read_only,
            self.device,
            self.stream,
            self.memory,
            self.hides_stream,
        )

    def as_bytes(self, offset: int, size: int) -> "View":
        return self.part(offset, (size,), (1,), BYTE)

    def as_numpy(self) -> NDArray[Any]:
        """A host view's elements, as opaque ones of the same size."""
        size = self.dtype.itemsize
        interface = {
            "version": 3,
            "data": (self.address, False),
            "shape": self.shape,
            "strides": self.strides,
            "typestr": f"u{size}" if size in (1, 2, 4, 8) else f"V{size}",
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self.owner))


def foreign_bytes(owner: object, address: int, size: int, read_only: bool = False) -> NDArray[Any]:
    """An array over memory that lasts as long as `owner`, which it keeps alive."""
    interface = {"version": 3, "data": (address, read_only), "shape": (size,), "typestr": "u1"}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))


def host_scratch(like: View) -> View:
    block = np.empty(like.nbytes, np.uint8)
    return View(block, _native.address_of(block), like.shape, like.packed_strides(), like.dtype)
