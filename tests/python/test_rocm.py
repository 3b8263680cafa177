"""What is particular to frameworks for ROCm. The other tests run on HIP too."""

import contextlib
import ctypes
import mmap
import sys
import types

import numpy as np
import pytest
import torch
from runtime import runtime
from test_exchange import run_script

import gpuferry

ROCM = 10
SIZE = 2 << 20


@pytest.fixture(autouse=True)
def _hip(api):
    if api != "hip":
        pytest.skip("the default device is not HIP's")


class OldRocmArray:
    """As CuPy's for ROCm was: it has only DLPack, which there has no streams 1 and 2."""

    stream = 0  # the current one

    def __init__(self, values):
        self.inner = gpuferry.to_device(values, "hip")
        self.dtype, self.nbytes = values.dtype, values.nbytes
        self.address = self.inner.__cuda_array_interface__["data"][0]
        self.flags = types.SimpleNamespace(c_contiguous=True)

    def __dlpack_device__(self):
        return ROCM, 0

    def __dlpack__(self, *, stream=None, max_version=None):
        if stream in (1, 2):
            raise ValueError(f"{stream} is not a stream on ROCm")
        return self.inner.__dlpack__(stream=stream, max_version=max_version)

    @property
    def __cuda_array_interface__(self):
        raise AttributeError("not on ROCm")


class RocmArray(OldRocmArray):
    """As CuPy's is now, whose interface calls the default stream 1 on ROCm too."""

    @property
    def __cuda_array_interface__(self):
        shape = {"shape": self.inner.shape, "typestr": self.dtype.str, "strides": None}
        return {"version": 3, "data": (self.address, False), "stream": self.stream or 1, **shape}


def import_framework(monkeypatch, ndarray):
    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(ndarray=ndarray))
    monkeypatch.setitem(sys.modules, "cupy.cuda.runtime", types.SimpleNamespace(is_hip=True))


@pytest.mark.parametrize("cls", [OldRocmArray, RocmArray])
def test_arrays_for_rocm_go_both_ways(monkeypatch, cls):
    import_framework(monkeypatch, cls)
    monkeypatch.delenv("GPUFERRY_DEVICE", raising=False)
    values = np.arange(SIZE // 4, dtype="i4")
    array = cls(np.zeros_like(values))
    gpuferry.copy_async(array, values)
    assert (gpuferry.to_host_async(array).result() == values).all()
    assert gpuferry.to_device(values).device == gpuferry.to_device(values, 0).device == "hip:0"
    assert gpuferry.to_device(array, "hip") is array


@pytest.mark.parametrize("device_fence", [False, True])
@pytest.mark.parametrize("on_default", [False, True])
def test_an_array_for_rocm_is_read_in_its_streams_order(gpu, monkeypatch, on_default, device_fence):
    import_framework(monkeypatch, RocmArray)
    array = RocmArray(np.zeros(SIZE, "u1"))
    with gpu.other_stream():
        array.stream = 0 if on_default else gpuferry._torch.stream(0)
        gpuferry.to_host_async(array, device_fence=device_fence).result()
    monkeypatch.setattr(gpuferry._torch, "stream", lambda ordinal: array.stream)
    with gpu.held():
        runtime().fill(array.address, 1, SIZE, array.stream)
        future = gpuferry.to_host_async(array, device_fence=device_fence)
        if device_fence:
            future.fence()
        runtime().fill(array.address, 2, SIZE, array.stream)
    assert (future.result() == 1).all()


def test_with_tensors_for_rocm_cuda_means_hip(gpu, monkeypatch):
    monkeypatch.delenv("GPUFERRY_DEVICE", raising=False)
    for device in None, 0, "cuda", "cuda:0", torch.device("cuda", 0), "hip":
        for size in 1, SIZE:
            tensor = gpuferry.to_device(torch.ones(size, dtype=torch.uint8), device)
            assert gpu.has(tensor) and gpuferry.to_device(tensor, device) is tensor
        assert gpuferry.to_device(np.ones(1), device).device == "hip:0"


def test_the_framework_packs_a_view_with_many_gaps(gpu, monkeypatch):
    whole = torch.arange(40_000).byte().view(100, 100, 4)
    tensor = gpu.put(whole)
    monkeypatch.delattr(gpuferry._native, "submit_view")
    assert torch.equal(gpuferry.to_host([tensor[..., :3]])[0], whole[..., :3])
    assert torch.equal(gpuferry.to_host_async(tensor[..., :3]).result(), whole[..., :3])
    whole[..., 1:] = 7
    gpuferry.copy_async(tensor[..., 1:], whole[..., 1:].contiguous())
    assert torch.equal(gpu.get(tensor), whole)


class RocmView:
    """Of the stand-in's device memory, which NumPy can reach."""

    device = contextlib.nullcontext()

    def __init__(self, elements):
        self.elements, self.dtype = elements, elements.dtype
        self.flags, self.nbytes = elements.flags, elements.nbytes

    @property
    def __cuda_array_interface__(self):
        return self.elements.__array_interface__


def test_a_framework_without_tensors_packs_its_views_too(gpu, monkeypatch):
    if not runtime().is_standin:
        pytest.skip("only a stand-in's device memory can be read in place")

    def on_device(shape):
        return gpu.put(torch.zeros(shape, dtype=torch.uint8)).numpy()

    import_framework(monkeypatch, RocmView)
    sys.modules["cupy"].empty_like = lambda like: RocmView(on_device(like.elements.shape))
    sys.modules["cupy"].copyto = lambda dst, src: np.copyto(dst.elements, src.elements)
    monkeypatch.delattr(gpuferry._native, "submit_view")
    whole, values = on_device((1000, 4)), np.arange(3000).astype("u1").reshape(1000, 3)
    gpuferry.copy(RocmView(whole[:, 1:]), values)
    assert (gpuferry.to_host(RocmView(whole[:, 1:])) == values).all() and not whole[:, 0].any()


def test_tensors_for_another_api_are_not_made_on_hip(gpu, monkeypatch):
    monkeypatch.setattr(torch.version, "hip", None)
    assert isinstance(gpuferry.to_device(torch.ones(3), "hip"), gpuferry.DeviceArray)


def test_an_array_is_lent_as_rocms():
    array = gpuferry.to_device(np.ones(3))
    assert array.__dlpack_device__() == (ROCM, 0)
    assert gpuferry._native.dlpack_import(array.__dlpack__(stream=0))[2] == (ROCM, 0)


def test_no_error_is_left_for_the_framework_to_find():
    assert not gpuferry._drivers.HIP.knows(np.ones(100).ctypes.data)
    assert runtime().library.hipGetLastError() == 0
    assert gpuferry._drivers.HIP.knows(ctypes.addressof(runtime().flag.contents))


def test_a_second_runtime_is_refused(tmp_path):
    class Late(OldRocmArray):
        __module__ = "late"

    array = Late(np.ones(3))
    (tmp_path / "libamdhip64.so").write_bytes(b"of a framework")
    with (
        open(tmp_path / "libamdhip64.so", "r+b") as file,
        mmap.mmap(file.fileno(), 0),
        pytest.raises(gpuferry.DeviceError, match="two HIP runtimes"),
    ):
        gpuferry.to_host(array)


def test_hip_is_the_default_where_nothing_else_has_a_device(tmp_path):
    script = "assert gpuferry.to_device(np.ones(1)).device == 'hip:0'"

    run_script(script, GPUFERRY_DEVICE="", OCL_ICD_VENDORS=str(tmp_path))
