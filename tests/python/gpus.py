"""PyTorch on a GPU, or a mock of that on the stand-in CUDA driver, behind one interface.

The stand-in's device addresses are host addresses. So the mock's device tensors are CPU tensors in
its memory, and only gpuferry's few CUDA calls into PyTorch are replaced.
"""

import contextlib
import ctypes
import threading
import weakref
from ctypes import byref, c_size_t, c_uint64, c_void_p

import torch

from gpuferry import _cuda, _torch


class Gpu:
    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        context = c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxPushCurrent_v2", context)
        self._flag = ctypes.POINTER(ctypes.c_uint32)()
        self.call("cuMemHostAlloc", byref(self._flag), c_size_t(4), 0)

    def call(self, name, *arguments):
        assert getattr(self.driver, name)(*arguments) == 0, name

    def has(self, tensor):
        return _torch.place(tensor) == 0

    def synchronize(self):
        self.call("cuStreamSynchronize", c_void_p(_torch.stream(0)))

    def is_idle(self):
        return self.driver.cuStreamQuery(c_void_p(_torch.stream(0))) == 0

    def fill(self, tensor, byte):
        """Enqueues that on the current stream, as a kernel would be."""
        start, size = c_uint64(tensor.data_ptr()), c_size_t(tensor.nbytes)
        self.call("cuMemsetD8Async", start, byte, size, c_void_p(_torch.stream(0)))

    def enqueue_copy(self, dst, src):
        sides = c_uint64(dst.data_ptr()), c_uint64(src.data_ptr())
        self.call("cuMemcpyAsync", *sides, c_size_t(src.nbytes), c_void_p(_torch.stream(0)))

    @contextlib.contextmanager
    def held(self, seconds=2):
        """The current stream is busy meanwhile. A call that waits for it gets on after a while."""
        stream = c_void_p(_torch.stream(0))
        self.call("cuCtxSynchronize")
        self._flag[0] = 0
        self.call("cuStreamWaitValue32_v2", stream, self._flag, 1, 0)
        timer = threading.Timer(seconds, self._flag.__setitem__, (0, 1))
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            self._flag[0] = 1


class RealGpu(Gpu):
    def put(self, tensor):
        return tensor.cuda()

    def get(self, tensor):
        return tensor.cpu()

    def other_stream(self):
        self.call("cuCtxSynchronize")
        return torch.cuda.stream(torch.cuda.Stream())


class MockGpu(Gpu):
    def __init__(self):
        super().__init__()
        self._stream = 0
        self._freed = []
        self._others = [c_void_p(), c_void_p()]
        for stream in self._others:
            self.call("cuStreamCreate", byref(stream), 1)

    def patch(self, monkeypatch):
        assign, place = _torch.assign, _torch.place

        def place_in_mock(tensor):
            on_device = _torch.is_strided(tensor) and _cuda.is_pinned(
                tensor.untyped_storage().data_ptr()
            )
            return 0 if on_device else place(tensor)

        def assign_in_order(dst, src, indices=None):
            if self.has(dst) or self.has(src):
                self.synchronize()
            assign(dst, src, indices)

        for name, mock in {
            "has_cuda": lambda ordinal=None: not ordinal,
            "place": place_in_mock,
            "stream": lambda ordinal: self._stream,
            "empty": lambda size, ordinal: self._empty(size),
            "allocator_like": lambda ordinal: self._empty_like,
            "resolved": lambda t: self.put(self.get(t)) if self.has(t) else t.clone(),
            "fetch": self.get,
            "send": lambda tensor, ordinal: self.put(tensor),
            "assign": assign_in_order,
        }.items():
            monkeypatch.setattr(_torch, name, mock)

    def empty_cache(self):
        while self._freed:
            self.call("cuMemFree_v2", self._freed.pop())

    def _empty(self, size):
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(max(size, 1)))
        memory = (ctypes.c_char * max(size, 1)).from_address(address.value)
        weakref.finalize(memory, self._freed.append, address)
        return torch.frombuffer(memory, dtype=torch.uint8)

    def _empty_like(self, like):
        strides = torch.empty_like(like).stride()
        storage = self._empty(like.nbytes).untyped_storage()
        return torch.empty(0, dtype=like.dtype).set_(storage, 0, like.shape, strides)

    def put(self, tensor):
        return self._empty_like(tensor).copy_(tensor.detach())

    def get(self, tensor):
        self.synchronize()
        return tensor.detach().clone()

    @contextlib.contextmanager
    def other_stream(self):
        self.call("cuCtxSynchronize")
        before = self._stream
        self._stream = next(other.value for other in self._others if other.value != before)
        try:
            yield
        finally:
            self._stream = before
