"""Host arrays that kernels use in place."""

import ctypes
import math
import os
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from . import _devices, _dtypes, _native, _pending
from ._arguments import choice, unsigned
from ._array import DeviceArray
from ._devices import Device
from ._finalizers import finalize
from ._pending import Pending
from ._sources import is_on_host, view_of
from ._view import View, foreign_bytes, row_major_strides

_POLICIES = {None: 0, "in-place": 1, "coherent": 2, "mirrored": 3}

# Host memory that kernels may be using. The extra reference keeps it through Python's exit.
_in_use: dict[object, object] = {}
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_in_use))


def _wait_for_kernels(device: Device, queues: list[Any]) -> None:
    if device.driver:  # a library that has taken the array may use any stream
        device.driver.synchronize(device.handle)
    for queue in queues:
        queue.finish()


def _destroy(share: int, device: Device, queues: list[Any], key: object, pid: int) -> None:
    if os.getpid() != pid:  # a forked child, where a driver could hang
        return
    _wait_for_kernels(device, queues)
    _native.destroy_share(share)
    del _in_use[key]


class _Mapping:
    """The library's share, which ends when no array refers to it."""

    def __init__(self, device: object, host: View, require: str | None) -> None:
        policy = choice("require", require, _POLICIES)
        if host.nbytes == 0:
            raise ValueError("an empty array cannot be shared")
        self.device = _devices.named(device)
        self.queues = [device] if _devices.is_queue(device) else []
        self.share, self.address, self.handle, self.verdict, self.reason = _native.create_share(
            self.device.context, host.address, host.nbytes, policy, host.read_only
        )
        key = object()
        _in_use[key] = host.owner
        finalize(self, _destroy, self.share, self.device, self.queues, key, os.getpid())
        self._storage = None if host.tensor is None else host.tensor.untyped_storage()
        self._storage_address = self._storage_now()

    def _storage_now(self) -> object:
        return None if self._storage is None else self._storage.data_ptr()

    def check_unmoved(self) -> None:
        """PyTorch frees a storage's memory to move it, whoever refers to it."""
        if self._storage_now() != self._storage_address:
            raise ValueError(
                "the tensor's memory has moved since it was shared, as by resize_(), "
                "share_memory_() or sending it to another process; share it again"
            )


class _SharedArray(DeviceArray):
    def __init__(self, mapping: _Mapping, host: View) -> None:
        device = mapping.device
        view = View(mapping, 0, host.shape, host.strides, host.dtype, host.read_only, device)
        if device.driver:
            view.address, view.stream = mapping.handle, device.driver.default_stream
        else:
            view.memory = mapping.handle
        super().__init__(view)
        self._mapping = mapping

    def to_pyopencl(self) -> Any:
        array = super().to_pyopencl()
        array.base_data._gpuferry_share = self._mapping  # a cl_mem does not keep host memory alive
        if array.queue not in self._mapping.queues:
            self._mapping.queues.append(array.queue)
        return array


class Share:
    """A dense host array, `host`, as the `DeviceArray` `array`, in place if the device can do that.

    `verdict` is "coherent", "in-place", "mirrored" or "unproven", and `reason` says why. `require`
    insists on one of the first three. Under any verdict, call `to_device` after the host has
    written and `to_host` after a kernel has. It lasts as long as anything refers to `array`.
    """

    def __init__(self, host: Any, device: object = None, *, require: str | None = None) -> None:
        if not is_on_host(host):
            raise TypeError("only host memory can be shared, and this array is on a device")
        view = view_of(host, for_writing=True)
        if view.nbytes and not view.is_dense():
            raise ValueError("an array with gaps, or that runs backwards, cannot be shared")
        _pending.settle_host([(view.address, view.address + view.nbytes)])
        self._adopt(_Mapping(device, view, require), view)
        self.host = host

    @classmethod
    def allocate(
        cls,
        shape: int | tuple[int, ...],
        dtype: DTypeLike = np.uint8,
        device: object = None,
        *,
        require: str | None = None,
    ) -> Self:
        """Shares a new NumPy array of zeros, in the kind of memory that the device shares best."""
        element = np.dtype(dtype)
        sides = np.broadcast_shapes(shape) + element.shape
        unsigned("the size", math.prod(sides) * element.base.itemsize, bits=63)
        strides = row_major_strides(sides, element.base.itemsize)
        like = View(None, 0, sides, strides, _dtypes.from_numpy(element.base))
        mapping = _Mapping(device, like, require)
        share = cls.__new__(cls)
        share._adopt(mapping, like)
        memory = foreign_bytes(mapping, mapping.address, like.nbytes)
        share.host = np.ndarray(sides, element.base, memory)
        return share

    def _adopt(self, mapping: _Mapping, host: View) -> None:
        self._mapping = mapping
        self.verdict, self.reason = mapping.verdict, mapping.reason
        self.array: DeviceArray = _SharedArray(mapping, host)

    def __repr__(self) -> str:
        return f"Share({self.array!r}, {self.verdict})"

    def _hand_over(self, to_device: bool, part: Any) -> None:
        mapping, device = self._mapping, self._mapping.device
        mapping.check_unmoved()
        offset, size = 0, self.array.nbytes
        if part is not None:
            view = view_of(part)
            if view.nbytes == 0:
                return
            offset, size = view.address - mapping.address, view.nbytes
            if view.device or not view.is_dense() or not 0 <= offset <= self.array.nbytes - size:
                raise ValueError("part must be a slice of the share's host array, without gaps")
        _pending.settle(device)
        _wait_for_kernels(device, mapping.queues)
        pending = Pending([mapping], [device])
        queue = device.queue(0, "awaited")
        try:
            _native.hand_over(mapping.share, to_device, offset, size, queue, pending.tickets)
        finally:
            pending.begin()
            pending.finish()

    def to_device(self, part: Any = None) -> None:
        """Shows kernels what the host has written, to all of `host` or to a slice of it."""
        self._hand_over(True, part)

    def to_host(self, part: Any = None) -> None:
        """Waits for kernels, and shows the host what they have written."""
        self._hand_over(False, part)
