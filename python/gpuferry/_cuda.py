"""The few things that Python asks of the CUDA driver itself."""

import contextlib
import ctypes
import functools
from collections.abc import Iterable, Iterator
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

from ._native import DeviceError, Error

LEGACY_STREAM = 1

_POINTER_ATTRIBUTE_MEMORY_TYPE = 2
_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9
_EVENT_DISABLE_TIMING = 2


@functools.cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise DeviceError(f"NVIDIA's driver is not installed ({error})") from None


def _call(name: str, *arguments: object) -> None:
    if code := getattr(_driver(), name)(*arguments):
        raise Error(f"{name} failed with the code {code}")


@contextlib.contextmanager
def _inside(context: int) -> Iterator[None]:
    _call("cuCtxPushCurrent_v2", c_void_p(context))
    try:
        yield
    finally:
        _call("cuCtxPopCurrent_v2", byref(c_void_p()))


def _pointer_attribute(attribute: int, address: int) -> int:
    value = c_int()
    values = c_void_p(ctypes.addressof(value))
    _call("cuPointerGetAttributes", 1, byref(c_int(attribute)), byref(values), c_uint64(address))
    return value.value


def ordinal_of(address: int) -> int:
    return max(_pointer_attribute(_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address), 0)


def is_pinned(address: int) -> bool:
    return _pointer_attribute(_POINTER_ATTRIBUTE_MEMORY_TYPE, address) != 0


def current_ordinal() -> int:
    """Of the thread's current context, which every runtime's "set device" sets. Otherwise 0."""
    ordinal = c_int()
    return 0 if _driver().cuCtxGetDevice(byref(ordinal)) else ordinal.value


def context_id(context: int) -> int | None:
    """A reset changes it, though the handle stays the same."""
    found = c_uint64()
    return None if _driver().cuCtxGetId(c_void_p(context), byref(found)) else found.value


def free_bytes(context: int) -> int:
    free = c_size_t()
    with _inside(context):
        _call("cuMemGetInfo_v2", byref(free), byref(c_size_t()))
    return free.value


def synchronize(context: int) -> None:
    with _inside(context):
        _call("cuCtxSynchronize")


def create_event(context: int) -> int:
    event = c_void_p()
    with _inside(context):
        _call("cuEventCreate", byref(event), _EVENT_DISABLE_TIMING)
    return event.value or 0


def order(context: int, first: int, then: int) -> None:
    """Has the stream `then` wait for the work that is on `first` now."""
    if (first or LEGACY_STREAM) == (then or LEGACY_STREAM):
        return
    event = c_void_p(create_event(context))
    with _inside(context):
        try:
            _call("cuEventRecord", event, c_void_p(first))
            _call("cuStreamWaitEvent", c_void_p(then), event, 0)
        finally:
            _call("cuEventDestroy_v2", event)


def copy(context: int, stream: int, copies: Iterable[tuple[int, int, int]]) -> None:
    """Enqueues copies in device memory, each a destination, a source and a size."""
    handle = c_void_p(stream)
    with _inside(context):
        for dst, src, size in copies:
            _call("cuMemcpyAsync", c_uint64(dst), c_uint64(src), c_size_t(size), handle)
