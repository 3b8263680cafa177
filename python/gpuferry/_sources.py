"""Views of each library's arrays."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from . import _devices, _drivers, _dtypes, _native, _pending, _torch
from ._array import DeviceArray
from ._imported import imported_class
from ._native import DeviceError
from ._torch import is_tensor
from ._view import View, row_major_strides

_DLPACK_HOSTS = (1, 3, 11)  # ordinary, and pinned by CUDA or ROCm
_MODERNGL_CLASSES = (
    *("Texture", "TextureArray", "TextureCube", "Texture3D"),
    *("Framebuffer", "Renderbuffer", "Buffer"),
)


def is_pyopencl(value: object) -> bool:
    return isinstance(value, imported_class("pyopencl.array", "Array"))


def is_opencl_memory(cls: type) -> bool:
    """A bare buffer or image of PyOpenCL's, which has no queue."""
    return issubclass(cls, imported_class("pyopencl", "MemoryObjectHolder"))


def is_cupy(value: object) -> bool:
    return isinstance(value, imported_class("cupy", "ndarray"))


def is_jax(value: object) -> bool:
    return type(value).__module__.startswith("jax")


def moderngl_class(cls: type) -> str | None:
    """Which of moderngl's classes with device memory it derives from."""
    names = _MODERNGL_CLASSES if "moderngl" in sys.modules else ()
    return next((name for name in names if issubclass(cls, imported_class("moderngl", name))), None)


def is_on_host(array: Any) -> bool:
    """Without looking at its elements, which may be of a kind that cannot move."""
    if is_tensor(array):
        return _torch.place(array) == _torch.HOST
    if isinstance(array, np.ndarray):
        return True
    if hasattr(array, "__dlpack_device__"):
        return array.__dlpack_device__()[0] in _DLPACK_HOSTS
    if is_pyopencl(array) or is_opencl_memory(type(array)) or moderngl_class(type(array)):
        return False
    return not hasattr(array, "__cuda_array_interface__")


def has_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True


def _of_tensor(tensor: Any, for_writing: bool) -> View:
    if not _torch.is_strided(tensor):
        raise TypeError(
            "gpuferry copies dense tensors, and this one is sparse, quantized or nested"
        )
    place = _torch.place(tensor)
    if tensor.is_conj() or tensor.is_neg():
        if for_writing:
            raise ValueError("the destination is a conjugated or negated view; resolve it first")
        if place == _torch.HOST:
            start = tensor.untyped_storage().data_ptr()
            _pending.settle_host([(start, start + tensor.untyped_storage().nbytes())])
        tensor = _torch.resolved(tensor)
    dtype = _dtypes.from_torch(tensor.dtype)
    strides = tuple([stride * dtype.itemsize for stride in tensor.stride()])
    # The storage too, since `tensor.data = ...` would part the tensor from it.
    owner = tensor, tensor.untyped_storage()
    view = View(owner, tensor.data_ptr(), tuple(tensor.shape), strides, dtype, tensor=tensor)
    if view.address == 0 and view.nbytes > 0:
        raise TypeError(f"a {type(tensor).__name__} has no memory of its own to copy")
    if place != _torch.HOST:
        view.device, view.stream = _devices.of_tensors(place), _torch.stream(place)
    return view


def _of_numpy(array: Any) -> View:
    dtype = _dtypes.from_numpy(array.dtype)
    address = _native.address_of(array)
    return View(array, address, array.shape, array.strides, dtype, not array.flags.writeable)


def _of_pyopencl(array: Any) -> View:
    import pyopencl

    if isinstance(array.base_data, pyopencl.SVMPointer):
        raise TypeError("gpuferry moves PyOpenCL arrays in buffers, and this one is in SVM")
    queue = array.queue or getattr(array.context, "_gpuferry_queue", None)
    if queue is None:
        queue = array.context._gpuferry_queue = pyopencl.CommandQueue(array.context)
    if array.events:
        pyopencl.enqueue_marker(queue, wait_for=array.events)
    return View(
        (array, queue),
        array.offset,
        array.shape,
        array.strides,
        _dtypes.from_numpy(array.dtype),
        device=_devices.of_opencl_queue(queue),
        stream=queue.int_ptr,
        memory=array.base_data.int_ptr if array.size else 0,
    )


def _numpy_dtype_of(array: object) -> _dtypes.DType | None:
    dtype = getattr(array, "dtype", None)
    return _dtypes.from_numpy(dtype) if isinstance(dtype, np.dtype) else None


def _driver_of(array: Any, dlpack_device: int) -> _drivers.Driver:
    driver = _drivers.BY_DLPACK_DEVICE.get(dlpack_device)
    if driver is None:
        raise DeviceError(f"gpuferry cannot reach an array on the DLPack device {dlpack_device!r}")
    if driver is _drivers.HIP:
        _drivers.HIP.check_framework(type(array).__module__)
    return driver


def _of_cuda_interface(array: Any, interface: dict[str, Any]) -> View:
    """Libraries for ROCm have it too, and it does not say which API it is of."""
    if hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] not in _DLPACK_HOSTS:
        driver = _driver_of(array, array.__dlpack_device__()[0])
    else:
        driver = _devices.default_driver()
    if interface.get("mask") is not None:
        raise TypeError("gpuferry does not move masked arrays")
    dtype = _numpy_dtype_of(array) or _dtypes.from_numpy(np.dtype(interface["typestr"]))
    address, read_only = interface["data"]
    shape = tuple(interface["shape"])
    strides = tuple(interface.get("strides") or row_major_strides(shape, dtype.itemsize))
    device = (
        _devices.numbered(driver, driver.ordinal_of(address))
        if address
        else _devices.current(driver)
    )
    stream = driver.stream(interface.get("stream"))
    return View(array, address, shape, strides, dtype, read_only, device, stream)


def _of_dlpack(array: Any) -> View:
    kind, ordinal = array.__dlpack_device__()
    driver = None if kind in _DLPACK_HOSTS else _driver_of(array, kind)
    stream = driver.default_stream if driver else None
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        capsule = array.__dlpack__(stream=stream)
    data, offset, _, element, shape, steps, read_only = _native.dlpack_import(capsule)
    dtype = _dtypes.from_dlpack(*element)
    strides = tuple(dtype.itemsize * step for step in steps or row_major_strides(shape, 1))
    device = _devices.numbered(driver, ordinal) if driver else None
    return View(
        (array, capsule),
        data + offset,
        shape,
        strides,
        dtype,
        read_only or is_jax(array),  # which does not say so itself
        device,
        stream or 0,
        hides_stream=driver is not None,
    )


def view_of(array: Any, for_writing: bool = False) -> View:
    if isinstance(array, DeviceArray):
        return array._view
    if isinstance(array, np.ndarray):
        if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
            raise TypeError("gpuferry does not move masked arrays")
        return _of_numpy(array)
    if is_tensor(array):
        return _of_tensor(array, for_writing)
    if isinstance(array, np.generic):
        return replace(_of_numpy(np.asarray(array)), read_only=True)
    if is_pyopencl(array):
        return _of_pyopencl(array)
    # CuPy's interface names its current stream, and has types that DLPack lacks.
    has_dlpack = hasattr(array, "__dlpack__")
    if is_cupy(array) or not has_dlpack:
        interface = getattr(array, "__cuda_array_interface__", None)
        if interface is not None:
            return _of_cuda_interface(array, interface)
    if has_dlpack:
        return _of_dlpack(array)
    if has_buffer(array):
        return _of_numpy(np.asarray(memoryview(array)))
    if name := moderngl_class(type(array)):
        way = "its own read()" if name == "Buffer" else "a gpuferry.opengl.Reader"
        raise TypeError(f"a moderngl {name} belongs to its OpenGL context; read it with {way}")
    if is_opencl_memory(type(array)):
        raise TypeError(
            f"a PyOpenCL {type(array).__name__} has no queue; pass a pyopencl.array.Array"
        )
    raise TypeError(f"a {type(array).__name__} is not an array")


def array_of(view: View) -> Any:
    """The library's own array, of which the view may be a part."""
    return view.owner[0] if isinstance(view.owner, tuple) else view.owner


def current_stream(view: View) -> int:
    """The CUDA or HIP stream on which the view's library would launch work now."""
    if is_tensor(array_of(view)):
        return _torch.stream(_torch.place(array_of(view)))
    interface = getattr(view.owner, "__cuda_array_interface__", {})
    assert view.device and view.device.driver
    return view.device.driver.stream(interface.get("stream") or view.stream)
