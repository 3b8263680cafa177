"""PyTorch on a GPU, or a mock of that on a stand-in under CUDA or HIP, behind one interface.

A stand-in's device addresses are host addresses. So the mock's device tensors are CPU tensors in
its memory, and only gpuferry's few GPU calls into PyTorch are replaced. As in PyTorch, only
`torch.version.hip` tells ROCm from CUDA, and the default stream is 0 on both.
"""

import contextlib
import ctypes
import threading
import weakref
from ctypes import byref, c_size_t, c_uint64, c_void_p

import torch
from runtime import runtime

from gpuferry import _drivers, _torch


class Gpu:
    def __init__(self):
        runtime().make_current()
        self.call = runtime().call

    def has(self, tensor):
        return _torch.place(tensor) == 0

    def synchronize(self):
        self.call("cuStreamSynchronize", c_void_p(_torch.stream(0)))

    def is_idle(self):
        return runtime().attempt("cuStreamQuery", c_void_p(_torch.stream(0))) == 0

    def fill(self, tensor, byte):
        """Enqueues that on the current stream, as a kernel would be."""
        runtime().fill(tensor.data_ptr(), byte, tensor.nbytes, _torch.stream(0))

    def enqueue_copy(self, dst, src):
        runtime().copy(dst.data_ptr(), src.data_ptr(), src.nbytes, _torch.stream(0))

    @contextlib.contextmanager
    def held(self, seconds=2):
        """The current stream is busy meanwhile. A call that waits for it gets on after a while."""
        self.call("cuCtxSynchronize")
        runtime().hold(_torch.stream(0))
        timer = threading.Timer(seconds, runtime().release)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            runtime().release()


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
            on_device = _torch.is_strided(tensor) and _drivers.BY_API[runtime().api].knows(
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
            "places": lambda tensors: [*map(place_in_mock, tensors)],
            "stream": lambda ordinal: self._stream,
            "synchronize": lambda ordinal: self.synchronize(),
            "empty": lambda size, ordinal: self._empty(size),
            "allocator_like": lambda ordinal: self._empty_like,
            "resolved": lambda t: self.put(self.get(t)) if self.has(t) else t.clone(),
            "fetch": self.get,
            "send": lambda tensor, ordinal: self.put(tensor),
            "assign": assign_in_order,
        }.items():
            monkeypatch.setattr(_torch, name, mock)
        if runtime().api == "hip":
            monkeypatch.setattr(torch.version, "hip", "6.3.0")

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
