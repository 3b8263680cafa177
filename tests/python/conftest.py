"""The tests run on the default device: PoCL, a stand-in under CUDA or HIP, or a GPU."""

import contextlib
import threading

import numpy as np
import pytest
from runtime import runtime

import gpuferry

# PyTorch imports Triton when it first compiles, which crashes once Mesa has loaded its own LLVM.
with contextlib.suppress(ImportError):
    import triton  # noqa: F401


@pytest.fixture(scope="session")
def api():
    return gpuferry.to_device(np.zeros(1)).device.partition(":")[0]


@pytest.fixture(scope="session")
def has_streams(api):
    return api != "opencl"


@pytest.fixture(scope="session")
def _gpu(has_streams):
    if not has_streams:
        pytest.skip("it needs a GPU, or a stand-in under CUDA or HIP")
    from gpus import MockGpu, RealGpu, torch

    if torch.cuda.is_available():
        return RealGpu()
    if not runtime().is_standin:
        pytest.skip("this PyTorch is built for no GPU")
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
def held(has_streams):
    """Gives a device array of 1 MiB of sevens, and a function that lets its stream go on."""
    array = gpuferry.to_device(np.full(1 << 20, 7, np.uint8))
    # What is set up once may wait.
    gpuferry.to_host_async(array, device_fence=True).result()
    gpuferry.copy_async(np.empty(2 << 20, np.uint8)[::-2], array).result()
    with hold_default_stream() if has_streams else hold_opencl(array) as release:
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
def hold_default_stream():
    with runtime().current():
        runtime().hold(0)
        watchdog = threading.Timer(20, runtime().release)  # a call that blocks fails only its test
        watchdog.start()
        try:
            yield runtime().release
        finally:
            watchdog.cancel()
            runtime().release()
        runtime().call("cuCtxSynchronize")  # or the next hold could keep this one waiting
