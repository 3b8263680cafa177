import sys
from typing import Any

import numpy as np

from . import _native, _pending
from ._view import View

_DLPACK_OPENCL = 4
_DLPACK_NO_STREAM = -1
_JAX_ALIGNMENT = 256


class DeviceArray:
    """An array in gpuferry's device memory, which other libraries take without a copy.

    On CUDA and HIP, pass it to `from_dlpack` of PyTorch, CuPy or JAX. On OpenCL, call
    `to_pyopencl`. gpuferry's copies of it go on the default stream, or on that array's queue.
    """

    def __init__(self, view: View) -> None:
        assert view.device is not None
        self._view = view
        self._device = view.device
        self._queue: Any = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._view.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
        return self._view.strides

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._view.dtype.to_numpy()

    @property
    def nbytes(self) -> int:
        return self._view.nbytes

    @property
    def device(self) -> str:
        return self._device.name

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self._view.dtype.name}, on {self.device})"

    def __array__(self, *arguments: object, **options: object) -> Any:
        raise TypeError(f"this array is on {self.device}; gpuferry.to_host() fetches it")

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        driver = self._device.driver
        if not driver:
            raise AttributeError(f"an array on {self.device} has no __cuda_array_interface__")
        stream = driver.default_stream if _pending.using(self._device) else None
        if stream == 0:  # which this protocol forbids, and HIP has no other name for it
            _pending.settle(self._device)
        # The usual code for an ml_dtypes type is that of raw bytes, which CuPy takes at its word.
        by_name = self.dtype.isbuiltin == 2 and "cupy" in sys.modules
        return {
            "version": 3,
            "data": (self._view.address if self.nbytes else 0, False),
            "shape": self.shape,
            "strides": self.strides,
            "typestr": self.dtype.name if by_name else self.dtype.str,
            "descr": self.dtype.descr,
            "stream": stream or None,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        driver = self._device.driver
        return driver.dlpack_devices[0] if driver else _DLPACK_OPENCL, self._device.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(
                "a DeviceArray is only lent where it is; gpuferry.to_host() copies it"
            )
        view = self._view
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller.startswith("torch.") and not self._device.driver:  # it would free this twice
            raise BufferError(f"PyTorch cannot take an array on {self.device}; use to_host()")
        # JAX refuses these, and says nothing by which to know it. It never writes, so a copy does.
        for_jax = caller.startswith("jax.")
        if copy or (for_jax and (view.address % _JAX_ALIGNMENT or not view.is_dense())):
            from ._moves import duplicate

            view = duplicate(view)
        elif view.nbytes and any(stride % view.dtype.itemsize for stride in view.strides):
            raise BufferError("DLPack has no strides that are not whole elements; pass copy=True")
        if not self._device.driver:
            _pending.settle(self._device)
        elif stream != _DLPACK_NO_STREAM and _pending.using(self._device):
            self._device.order(view.stream, stream or 0)
        data, offset = (view.memory, view.address) if view.memory else (view.address, 0)
        sizes = view.shape + tuple(stride // view.dtype.itemsize for stride in view.strides)
        versioned = max_version is not None and max_version[0] >= 1
        dtype = view.dtype.to_dlpack()
        return _native.dlpack_export(
            view, data, offset, self.__dlpack_device__(), dtype, sizes, versioned
        )

    def to_pyopencl(self) -> Any:
        """A `pyopencl.array.Array` over the same memory, with a queue in its context."""
        if self._device.driver:
            raise _native.DeviceError(f"PyOpenCL cannot take an array on {self.device}")
        import pyopencl
        import pyopencl.array

        if self._queue is None:
            _pending.settle(self._device)  # a new queue would not know of them
            context = pyopencl.Context.from_int_ptr(self._device.handle)
            own = self._device.cl_device
            device = pyopencl.Device.from_int_ptr(own) if own else None
            self._queue = pyopencl.CommandQueue(context, device)
            self._queue._gpuferry_device = self._device
            self._view.owner = self._view.owner, self._queue
            self._view.stream = self._queue.int_ptr
        memory = pyopencl.Buffer.from_int_ptr(self._view.memory)
        return pyopencl.array.Array(
            self._queue,
            self.shape,
            self.dtype,
            data=memory,
            offset=self._view.address,
            strides=self.strides,
        )
