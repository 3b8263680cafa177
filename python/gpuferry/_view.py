"""Where an array's elements are, whichever library it is from."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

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

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for views of the same elements."""
        return self.device, self.memory, self.address, self.shape, self.strides, self.dtype

    def bounds(self) -> tuple[int, int]:
        """Its lowest address, and the one after its highest. It must have elements."""
        low, high = self.address, self.address + self.dtype.itemsize
        for count, stride in zip(self.shape, self.strides, strict=True):
            if stride < 0:
                low += (count - 1) * stride
            else:
                high += (count - 1) * stride
        return low, high

    def is_dense(self) -> bool:
        """Whether its elements fill one range upwards, in any order of the dimensions."""
        expected = self.dtype.itemsize
        for stride, count in sorted(zip(self.strides, self.shape, strict=True)):
            if count != 1 and stride != expected:
                return False
            expected *= count
        return True

    def run_bytes(self) -> int:
        """The length of its ranges without gaps."""
        run = self.dtype.itemsize
        for stride, count in sorted(zip(self.strides, self.shape, strict=True)):
            run *= count if stride == run else 1
        return run

    def may_overlap_itself(self) -> bool:
        extent = self.dtype.itemsize
        for stride, count in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if count > 1 and stride < extent:
                return self.nbytes > 0
            extent += (count - 1) * stride
        return False

    def lies_like(self, other: "View") -> bool:
        """For views of one shape."""
        steps = zip(self.shape, self.strides, other.strides, strict=True)
        return self.strides == other.strides or all(n == 1 or a == b for n, a, b in steps)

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
    return View(block, block.ctypes.data, like.shape, like.packed_strides(), like.dtype)
