"""Host arrays that kernels use in place."""

import gc
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import hold_default_stream, hold_opencl
from manual import blocks_of
from numpy.testing import assert_array_equal

import gpuferry
from gpuferry import Share

POLICIES = pytest.mark.parametrize("require", [None, "mirrored"])


def double(array):
    gpuferry.copy(array, gpuferry.to_host(array) * 2)


@POLICIES
@pytest.mark.parametrize("allocate", [False, True])
def test_each_side_sees_the_other_after_a_hand_over(require, allocate):
    if allocate:
        share = Share.allocate((300, 70), np.float32, require=require)
    else:
        share = Share(np.zeros((70, 300), np.float32).T, require=require)
    assert share.verdict in ([require] if require else ["coherent", "in-place", "mirrored"])
    assert share.reason
    assert_array_equal(gpuferry.to_host(share.array), np.zeros((300, 70), np.float32), strict=True)
    expected = np.arange(21000, dtype=np.float32).reshape(300, 70)
    share.host[:] = expected
    share.to_device()
    double(share.array)
    share.to_host()
    assert_array_equal(share.host, expected * 2)


class Part:
    """Another library's view of some of a device array."""

    def __init__(self, array, start, count, step=1):
        address = array.__cuda_array_interface__["data"][0] + 4 * start
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | {
            "data": (address, False),
            "shape": (count,),
            "strides": (4 * step,),
        }


def test_views_of_a_share_can_be_transferred(has_streams):
    if not has_streams:
        pytest.skip("the default device is OpenCL's")
    host = np.arange(2 << 20, dtype=np.int32)
    alive, first, second = weakref.ref(host), Share(host), Share(host)
    starts = [0, 100, 1 << 20, (1 << 20) + 100, (2 << 20) - 50]
    parts = [Part(first.array, start, 50) for start in starts]
    assert_array_equal(gpuferry.to_host(parts), np.add.outer(starts, np.arange(50)))
    assert list(gpuferry.to_host(Part(first.array, 1000, 3, -7))) == [1000, 993, 986]
    future = gpuferry.to_host_async(first.array)
    del second
    assert_array_equal(future.result(), host)
    del host, first, future
    gc.collect()
    assert alive() is None


def test_only_the_part_is_handed_over():
    host = np.zeros(100, np.int32)
    share = Share(host, require="mirrored")
    host[:] = 1
    share.to_device(host[10:20])
    assert list(np.flatnonzero(gpuferry.to_host(share.array))) == list(range(10, 20))
    share.to_host(host[15:30])
    assert list(np.flatnonzero(host == 0)) == list(range(20, 30))
    for part in host[::2], host.copy(), share.array:
        with pytest.raises(ValueError, match="slice"):
            share.to_device(part)


@POLICIES
def test_to_host_waits_for_kernels(has_streams, require):
    share = Share(np.zeros(100), require=require)
    with (
        ThreadPoolExecutor(1) as pool,
        hold_default_stream() if has_streams else hold_opencl(share.array) as go,
    ):
        handing = pool.submit(share.to_host)
        try:
            pytest.raises(TimeoutError, handing.result, 0.1)
        finally:
            go()
        handing.result()


def test_a_read_only_file_is_shared(tmp_path):
    np.arange(5000).tofile(tmp_path / "table")
    share = Share(np.memmap(tmp_path / "table", np.int64, "r"))
    assert_array_equal(gpuferry.to_host(share.array), np.arange(5000))
    with pytest.raises(ValueError, match="read-only"):
        double(share.array)


def test_memory_lasts_as_long_as_its_arrays():
    host = np.arange(100_000)
    alive = weakref.ref(host)
    array = Share(host).array
    del host
    assert_array_equal(gpuferry.to_host(array), np.arange(100_000))
    assert alive() is not None
    del array
    assert alive() is None
    host = Share.allocate(1 << 20).host
    gc.collect()
    assert not host.any()


@POLICIES
def test_a_pyopencl_kernel_uses_the_array(queue, require):
    host = np.arange(1000, dtype=np.int32)
    share = Share(host, queue, require=require)
    array = share.array.to_pyopencl()
    array += 5
    share.to_host()
    assert_array_equal(host, np.arange(1000) + 5)
    alive = weakref.ref(host)
    del host, share
    assert alive() is not None
    del array
    gc.collect()
    assert alive() is None


def test_memory_lasts_through_exit_for_kernels_that_still_run():
    program = """
import functools, os, numpy, gpuferry
class Host(numpy.ndarray):
    __del__ = functools.partial(os.write, 1, b"freed")
share = gpuferry.Share(Host(100))
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=60) == b""


@pytest.mark.parametrize("move", [lambda t: t.share_memory_(), lambda t: t.resize_(1 << 20)])
def test_a_torch_tensor_that_has_moved_is_refused(move):
    tensor = pytest.importorskip("torch").zeros(1000)
    share = Share(tensor, require="mirrored")
    share.to_host()
    move(tensor)
    for call in share.to_host, share.to_device:
        with pytest.raises(ValueError, match="moved"):
            call()


def test_bad_arguments_are_refused():
    host = np.zeros(8)
    for array, cause in (host[::2], "gaps"), (host[::-1], "backwards"), (host[:0], "empty"):
        with pytest.raises(ValueError, match=cause):
            Share(array)
    with pytest.raises(ValueError, match="require"):
        Share(host, require="fast")
    pytest.raises(TypeError, Share, gpuferry.to_device(host))
    pytest.raises(TypeError, Share.allocate, 4, object)
    pytest.raises(ValueError, Share.allocate, -1)


def test_the_manual_runs():
    names = {"gpuferry": gpuferry, "numpy": np, "run_kernel": double}
    exec(blocks_of("python-rings.md")[2], names)
    assert names["table"].sum() == 200
