"""The few things that Python asks of CUDA's driver or HIP's runtime itself.

A `context` is CUDA's context, or HIP's device ordinal. A stream of 0 or 1 is the default stream.
"""

import abc
import contextlib
import ctypes
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import ClassVar, NoReturn

from . import _native
from ._native import DeviceError, Error

_LEGACY_STREAM = 1
_EVENT_DISABLE_TIMING = 2
_MEMORY_TYPE, _BUFFER_ID, _DEVICE_ORDINAL = 2, 7, 9  # attributes of a pointer


class _Forked:
    """In place of a driver's library in a forked child, where its locks may be held for good."""

    def __getattr__(self, name: str) -> NoReturn:
        raise Error(
            "this process was forked after gpuferry loaded a driver, and drivers do not survive a "
            "fork; fork earlier, or start the child with exec or spawn"
        )


class Driver(abc.ABC):
    api: ClassVar[str]
    default_stream: ClassVar[int]  # as DLPack numbers it
    dlpack_devices: ClassVar[tuple[int, ...]]  # the first is ordinary device memory
    _spellings: ClassVar[dict[str, str]]

    @abc.abstractmethod
    def _call(self, name: str, *arguments: object) -> None: ...

    @abc.abstractmethod
    def _inside(self, context: int) -> contextlib.AbstractContextManager[None]: ...

    @abc.abstractmethod
    def _enqueue_copy(self, dst: int, src: int, size: int, stream: c_void_p) -> None: ...

    @abc.abstractmethod
    def _buffer_id(self, address: int) -> int:
        """Unique to an allocation, and 0 once it has gone."""

    @abc.abstractmethod
    def ordinal_of(self, address: int) -> int: ...

    @abc.abstractmethod
    def knows(self, address: int) -> bool:
        """Whether it is pinned, or the device's."""

    @abc.abstractmethod
    def current_ordinal(self) -> int:
        """What the thread's last "set device" chose, in any library. Otherwise 0."""

    def refuse_calls(self) -> None:
        vars(self)["_library"] = _Forked()

    def stream(self, handle: int | None) -> int:
        return handle if handle and handle != _LEGACY_STREAM else self.default_stream

    def reset_detector(self, context: int, ferry_context: int) -> Callable[[], bool]:
        """Gives a function that tells whether the device has been reset, which frees all memory."""
        buffer, address = _native.create_buffer(ferry_context, 1)
        return functools.partial(self._has_gone, buffer, address, self._buffer_id(address))

    def _has_gone(self, kept: object, address: int, buffer_id: int) -> bool:
        return self._buffer_id(address) != buffer_id

    def free_bytes(self, context: int) -> int:
        free = c_size_t()
        with self._inside(context):
            self._call(self._spellings["memory info"], byref(free), byref(c_size_t()))
        return free.value

    def synchronize(self, context: int) -> None:
        with self._inside(context):
            self._call(self._spellings["synchronize"])

    def create_event(self, context: int) -> int:
        event = c_void_p()
        with self._inside(context):
            self._call(self._spellings["create event"], byref(event), _EVENT_DISABLE_TIMING)
        return event.value or 0

    def order(self, context: int, first: int, then: int) -> None:
        """Has the stream `then` wait for the work that is on `first` now."""
        first, then = self.stream(first), self.stream(then)
        if first == then:
            return
        event = c_void_p(self.create_event(context))
        with self._inside(context):
            try:
                self._call(self._spellings["record event"], event, c_void_p(first))
                self._call(self._spellings["wait for event"], c_void_p(then), event, 0)
            finally:
                self._call(self._spellings["destroy event"], event)

    def copy(self, context: int, stream: int, copies: Iterable[tuple[int, int, int]]) -> None:
        """Enqueues copies in device memory, each a destination, a source and a size."""
        handle = c_void_p(self.stream(stream))
        with self._inside(context):
            for dst, src, size in copies:
                self._enqueue_copy(dst, src, size, handle)


class _Cuda(Driver):
    api = "cuda"
    default_stream = _LEGACY_STREAM
    dlpack_devices = 2, 13
    _spellings: ClassVar = {
        "memory info": "cuMemGetInfo_v2",
        "synchronize": "cuCtxSynchronize",
        "create event": "cuEventCreate",
        "record event": "cuEventRecord",
        "wait for event": "cuStreamWaitEvent",
        "destroy event": "cuEventDestroy_v2",
    }

    @functools.cached_property
    def _library(self) -> ctypes.CDLL:
        try:
            return ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise DeviceError(f"NVIDIA's driver is not installed ({error})") from None

    def is_installed(self) -> bool:
        with contextlib.suppress(DeviceError):
            return bool(self._library)
        return False

    def _call(self, name: str, *arguments: object) -> None:
        if code := getattr(self._library, name)(*arguments):
            raise Error(f"{name} failed with the code {code}")

    @contextlib.contextmanager
    def _inside(self, context: int) -> Iterator[None]:
        self._call("cuCtxPushCurrent_v2", c_void_p(context))
        try:
            yield
        finally:
            self._call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def _enqueue_copy(self, dst: int, src: int, size: int, stream: c_void_p) -> None:
        self._call("cuMemcpyAsync", c_uint64(dst), c_uint64(src), c_size_t(size), stream)

    def _attribute(self, attribute: int, address: int, value: c_int | c_uint64) -> int:
        names, values = byref(c_int(attribute)), byref(c_void_p(ctypes.addressof(value)))
        self._call("cuPointerGetAttributes", 1, names, values, c_uint64(address))
        return value.value

    def _buffer_id(self, address: int) -> int:
        return self._attribute(_BUFFER_ID, address, c_uint64())

    def ordinal_of(self, address: int) -> int:
        return max(self._attribute(_DEVICE_ORDINAL, address, c_int()), 0)

    def knows(self, address: int) -> bool:
        return self._attribute(_MEMORY_TYPE, address, c_int()) != 0

    def current_ordinal(self) -> int:
        ordinal = c_int()
        return 0 if self._library.cuCtxGetDevice(byref(ordinal)) else ordinal.value

    def _context_id(self, context: int) -> int | None:
        found = c_uint64()
        return None if self._library.cuCtxGetId(c_void_p(context), byref(found)) else found.value

    def reset_detector(self, context: int, ferry_context: int) -> Callable[[], bool]:
        if not hasattr(self._library, "cuCtxGetId"):  # before driver 525
            return super().reset_detector(context, ferry_context)
        before = self._context_id(context)
        return lambda: self._context_id(context) != before


class _HipPointer(ctypes.Structure):
    _fields_ = (
        ("type", c_uint),
        ("device", c_int),
        ("device_pointer", c_void_p),
        ("host_pointer", c_void_p),
        ("is_managed", c_int),
        ("allocation_flags", c_uint),
    )


class _Hip(Driver):
    api = "hip"
    default_stream = 0  # ROCm 5 takes 1 for an address
    dlpack_devices = (10,)
    _spellings: ClassVar = {
        "memory info": "hipMemGetInfo",
        "synchronize": "hipDeviceSynchronize",
        "create event": "hipEventCreateWithFlags",
        "record event": "hipEventRecord",
        "wait for event": "hipStreamWaitEvent",
        "destroy event": "hipEventDestroy",
    }
    _ANY_DIRECTION = 4

    @functools.cached_property
    def _library(self) -> ctypes.CDLL:
        """The one that a framework or the C library has loaded."""
        path = self._only_runtime()
        if path is None:
            raise DeviceError("the array is not HIP's, since no HIP runtime is loaded")
        return ctypes.CDLL(path, os.RTLD_NOLOAD)

    @staticmethod
    def _only_runtime() -> str | None:
        maps = Path("/proc/self/maps").read_text(errors="surrogateescape")
        found = sorted(set(re.findall(r" (/.*/libamdhip64[^/ \n]*)", maps)))
        if len(found) > 1:
            raise DeviceError(
                f"two HIP runtimes are loaded, {found[0]} and {found[1]}, and neither knows the "
                "other's streams; import the framework before gpuferry first uses HIP"
            )
        return found[0] if found else None

    def is_loaded(self) -> bool:
        return "_library" in vars(self) or self._only_runtime() is not None

    @functools.cache  # noqa: B019 (there is one instance, for good)
    def check_framework(self, name: str) -> None:
        """A framework that is imported late may bring a runtime of its own."""
        self._only_runtime()

    def reset_detector(self, context: int, ferry_context: int) -> Callable[[], bool]:
        self._only_runtime()  # the C library has loaded its own by now
        return super().reset_detector(context, ferry_context)

    def _try(self, name: str, *arguments: object) -> int:
        code: int = getattr(self._library, name)(*arguments)
        if code:  # or PyTorch would take it for the failure of its next kernel
            self._library.hipGetLastError()
        return code

    def _call(self, name: str, *arguments: object) -> None:
        if code := self._try(name, *arguments):
            raise Error(f"{name} failed with the code {code}")

    @contextlib.contextmanager
    def _inside(self, context: int) -> Iterator[None]:
        before = self.current_ordinal()
        try:
            self._call("hipSetDevice", context)
            yield
        finally:
            self._call("hipSetDevice", before)

    def _enqueue_copy(self, dst: int, src: int, size: int, stream: c_void_p) -> None:
        sides = c_void_p(dst), c_void_p(src)
        self._call("hipMemcpyAsync", *sides, c_size_t(size), self._ANY_DIRECTION, stream)

    def _pointer(self, address: int) -> _HipPointer | None:
        """For ordinary memory ROCm 5 fails, and later ones give no address on the device."""
        found = _HipPointer()
        failed = self._try("hipPointerGetAttributes", byref(found), c_void_p(address))
        return None if failed or not found.device_pointer else found

    def _buffer_id(self, address: int) -> int:
        found = c_uint64()
        if not self.knows(address):  # on which the next call may crash
            return 0
        self._call("hipPointerGetAttribute", byref(found), _BUFFER_ID, c_void_p(address))
        return found.value + 1

    def ordinal_of(self, address: int) -> int:
        found = self._pointer(address)
        return max(int(found.device), 0) if found else 0

    def knows(self, address: int) -> bool:
        return self._pointer(address) is not None

    def current_ordinal(self) -> int:
        if not self.is_loaded():
            return 0
        ordinal = c_int()
        self._call("hipGetDevice", byref(ordinal))
        return ordinal.value


CUDA, HIP = _Cuda(), _Hip()
BY_API: dict[str, Driver] = {driver.api: driver for driver in (CUDA, HIP)}
BY_DLPACK_DEVICE = {kind: driver for driver in BY_API.values() for kind in driver.dlpack_devices}
