"""The tests run on the default device: PoCL, the stand-in CUDA driver, or a GPU."""

import contextlib
import ctypes

import numpy as np
import pytest

import gpuferry


@pytest.fixture(scope="session")
def on_cuda():
    return gpuferry.to_device(np.zeros(1)).device.startswith("cuda")


@pytest.fixture(scope="session")
def _gpu(on_cuda):
    if not on_cuda:
        pytest.skip("it needs a GPU, or the stand-in CUDA driver")
    from gpus import MockGpu, RealGpu, torch

    if torch.cuda.is_available():
        return RealGpu()
    if not hasattr(ctypes.CDLL("libcuda.so.1"), "cuda_standin"):
        pytest.skip("this PyTorch is built without CUDA")
    return MockGpu()


@pytest.fixture
def gpu(_gpu, monkeypatch):
    is_mock = hasattr(_gpu, "patch")
    if is_mock:
        _gpu.patch(monkeypatch)
    yield _gpu
    _gpu.call("cuCtxSynchronize")
    if is_mock:
        _gpu.empty_cache()


@pytest.fixture
def queue():
    cl = pytest.importorskip("pyopencl")
    return cl.CommandQueue(gpuferry.to_device(np.zeros(1), "opencl").to_pyopencl().context)


@pytest.fixture
def held(on_cuda):
    """Gives a device array of 1 MiB of sevens, and a function that lets its stream go on."""
    array = gpuferry.to_device(np.full(1 << 20, 7, np.uint8))
    # What is set up once may wait.
    gpuferry.to_host_async(array, device_fence=True).result()
    gpuferry.copy_async(np.empty(2 << 20, np.uint8)[::-2], array).result()
    with hold_cuda() if on_cuda else hold_opencl(array) as release:
        yield array, release


@contextlib.contextmanager
def hold_opencl(array):
    import pyopencl as cl

    queue = array.to_pyopencl().queue
    gate = cl.UserEvent(queue.context)
    cl.enqueue_barrier(queue, wait_for=[gate])

    def release():
        if gate.command_execution_status != cl.command_execution_status.COMPLETE:
            gate.set_status(cl.command_execution_status.COMPLETE)

    yield release
    release()


@contextlib.contextmanager
def hold_cuda():
    driver = ctypes.CDLL("libcuda.so.1")
    context, flag = ctypes.c_void_p(), ctypes.POINTER(ctypes.c_uint32)()
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    assert driver.cuMemHostAlloc(ctypes.byref(flag), ctypes.c_size_t(4), 0) == 0
    flag[0] = 0
    assert driver.cuStreamWaitValue32_v2(ctypes.c_void_p(1), flag, 1, 0) == 0

    def release():
        flag[0] = 1

    yield release
    release()
    assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0
