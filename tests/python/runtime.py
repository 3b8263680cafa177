"""The calls that the tests themselves make, to CUDA's driver or to HIP's runtime."""

import contextlib
import ctypes
import functools
import re
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

import gpuferry

_HIP_NAMES = {
    "cuCtxSynchronize": "hipDeviceSynchronize",
    "cuDevicePrimaryCtxReset_v2": "hipDeviceReset",
    "cuMemAlloc_v2": "hipMalloc",
    "cuMemFree_v2": "hipFree",
    "cuMemHostAlloc": "hipHostMalloc",
    "cuStreamCreate": "hipStreamCreateWithFlags",
}


class Runtime:
    """Takes CUDA's names, and is of the default device's API."""

    def __init__(self):
        self.api = gpuferry.to_device(b"opens it").device.partition(":")[0]
        maps = Path("/proc/self/maps").read_text()
        if self.api == "hip":
            self.library = ctypes.CDLL(re.search(r"/.*libamdhip64\S*", maps)[0])
            self.is_standin = "/tests/hsa/libhsa-runtime64" in maps
        else:
            self.library = ctypes.CDLL("libcuda.so.1")
            self.is_standin = hasattr(self.library, "cuda_standin")
            self._context = c_void_p()
            self.call("cuDevicePrimaryCtxRetain", byref(self._context), 0)
        self.flag = ctypes.POINTER(c_uint32)()
        with self.current():
            self.call("cuMemHostAlloc", byref(self.flag), c_size_t(4), 0)

    def attempt(self, name, *arguments):
        if self.api == "hip":
            name = _HIP_NAMES.get(name, "hip" + name.removeprefix("cu"))
        return getattr(self.library, name)(*arguments)

    def call(self, name, *arguments):
        assert self.attempt(name, *arguments) == 0, name

    def make_current(self):
        if self.api == "cuda":
            self.call("cuCtxPushCurrent_v2", self._context)

    @contextlib.contextmanager
    def current(self):
        self.make_current()
        yield
        if self.api == "cuda":
            self.call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def fill(self, address, byte, size, stream):
        self.call("cuMemsetD8Async", c_uint64(address), byte, c_size_t(size), c_void_p(stream))

    def copy(self, dst, src, size, stream):
        any_direction = [4] if self.api == "hip" else []
        sides = c_uint64(dst), c_uint64(src)
        self.call("cuMemcpyAsync", *sides, c_size_t(size), *any_direction, c_void_p(stream))

    def hold(self, stream):
        """Until `release`."""
        self.flag[0] = 0
        if self.api == "hip":
            self.call("cuStreamWaitValue32", c_void_p(stream), self.flag, 1, 0, c_uint32(-1))
        else:
            self.call("cuStreamWaitValue32_v2", c_void_p(stream), self.flag, 1, 0)

    def release(self):
        self.flag[0] = 1


runtime = functools.cache(Runtime)
