"""Arrays of other libraries, and ours in theirs."""

import gc
import os
import subprocess
import sys
import types
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import gpuferry


def test_pyopencl_arrays_go_both_ways_with_no_copy_between(queue):
    import pyopencl.array as cla

    source = np.arange(60, dtype="i4").reshape(6, 10)
    ours = gpuferry.to_device(source, "opencl")
    theirs = ours.to_pyopencl()
    theirs += 1
    assert np.array_equal(gpuferry.to_host(ours), source + 1)
    assert np.array_equal(gpuferry.to_host(theirs[1::2, 8:2:-3]), source[1::2, 8:2:-3] + 1)
    target = cla.zeros(queue, (6, 10), "i4")
    gpuferry.copy(target[2:], source[:4])
    assert np.array_equal(target.get(), np.vstack([np.zeros((2, 10), "i4"), source[:4]]))
    assert gpuferry.to_host(cla.empty(queue, (0, 3), "f4")).shape == (0, 3)


def test_pyopencl_objects_that_have_no_queue_are_refused(queue):
    buffer = gpuferry.to_device(np.zeros(4), queue).to_pyopencl().base_data
    with pytest.raises(TypeError, match="has no queue"):
        gpuferry.to_host({"weights": buffer})
    with pytest.raises(gpuferry.DeviceError, match="CommandQueue, not a Context"):
        gpuferry.to_device(np.zeros(4), queue.context)


def test_a_pyopencl_context_of_the_applications_is_attached_to(queue):
    import pyopencl as cl
    import pyopencl.array as cla

    own = cl.CommandQueue(cl.Context([queue.device]))
    doubled = cla.arange(own, 1000, dtype="f4") * 2
    assert np.array_equal(gpuferry.to_host(doubled.with_queue(None)), np.arange(0, 2000, 2, "f4"))
    assert gpuferry.to_device(np.ones(3), own).to_pyopencl().context == own.context


def test_a_pyopencl_context_is_let_go_with_the_applications_queue(queue):
    import pyopencl as cl
    import pyopencl.array as cla

    def job():
        own = cl.CommandQueue(cl.Context([queue.device]))
        array = cla.to_device(own, np.arange(5))
        assert gpuferry.to_host([array, array.with_queue(None)])[1].tolist() == [0, 1, 2, 3, 4]
        return gpuferry.pinned_bytes()

    gc.collect()
    before = gpuferry.pinned_bytes()
    assert job() > before
    gc.collect()
    assert gpuferry.pinned_bytes() == before


def test_pyopencl_work_comes_after_an_async_copy(queue):
    import pyopencl as cl
    import pyopencl.array as cla

    own = cl.CommandQueue(cl.Context([queue.device]))
    first, second = (cla.to_device(own, np.zeros(1 << 19, "i4")) for _ in "12")
    for value in range(1, 4):
        gpuferry.copy_async(first, np.full(first.shape, value, "i4"))
        gpuferry.copy_async(second, first)
        saving = gpuferry.to_host_async(second)
        cl.enqueue_fill_buffer(own, second.data, np.int32(0), 0, second.nbytes)
        assert (saving.result() == value).all() and not gpuferry.to_host(second).any()


def run_script(script, **environment):
    start = f"import sys, numpy as np, gpuferry; sys.path.append({str(Path(__file__).parent)!r})"
    command = [sys.executable, "-c", f"{start}\n{script}"]
    result = subprocess.run(command, env=os.environ | environment, timeout=120)
    if result.returncode == 77:
        pytest.skip("no OpenCL platform has two devices")
    assert result.returncode == 0


def test_two_devices_of_one_pyopencl_context_are_told_apart(queue):
    script = """
import pyopencl as cl
platforms = [p.get_devices() for p in cl.get_platforms() if len(p.get_devices()) > 1] or exit(77)
context = cl.Context(platforms[0][:2])
first, second = (cl.CommandQueue(context, device) for device in context.devices)
here = gpuferry.to_device(np.arange(5), first)
there = gpuferry.to_device(here, second)
assert there is not here is gpuferry.to_device(here, first)
assert there.to_pyopencl().queue.device == second.device != first.device
assert there.to_pyopencl().get().tolist() == [0, 1, 2, 3, 4]
"""
    run_script(script, POCL_DEVICES="pthread pthread")


def test_a_device_works_again_after_a_reset(has_streams):
    if not has_streams:
        pytest.skip("the default device is OpenCL's")
    script = """
from runtime import runtime
gpuferry.to_host(gpuferry.to_device(np.ones(5)))
pinned = gpuferry.pinned_bytes()
runtime().call("cuDevicePrimaryCtxReset_v2", 0)
assert gpuferry.to_host(gpuferry.to_device(np.ones(5))).all()
assert gpuferry.pinned_bytes() == pinned
"""
    run_script(script)


def test_the_default_gpu_is_the_threads_current_one(has_streams, api, monkeypatch):
    if not has_streams:
        pytest.skip("the default device is OpenCL's")
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.setattr(gpuferry._drivers.BY_API[api], "current_ordinal", lambda: 63)
    with pytest.raises(gpuferry.DeviceError, match="63"):
        gpuferry.to_device(np.ones(1), api)


def test_consumers_that_would_misread_an_array_get_one_that_they_can_read(has_streams, monkeypatch):
    if not has_streams:
        pytest.skip("the default device is OpenCL's")
    whole = np.arange(9, dtype=ml_dtypes.bfloat16)
    shifted = gpuferry.to_device([whole, whole[1:]])[1]
    addresses = {}
    for module in "jax._src.dlpack", "torch.utils.dlpack":
        capsule = eval("array.__dlpack__()", {"__name__": module, "array": shifted})
        address = addresses[module] = gpuferry._native.dlpack_import(capsule)[0]
        lent = {"data": (address, True), "shape": (8,), "typestr": "u2"}
        found = gpuferry.to_host(types.SimpleNamespace(__cuda_array_interface__=lent))
        assert found.tobytes() == whole[1:].tobytes()
    assert [address % 256 for address in addresses.values()] == [0, 2]
    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(ndarray=()))
    assert np.dtype(shifted.__cuda_array_interface__["typestr"]) == whole.dtype


class OldDLPack:
    def __init__(self, array):
        self.__dlpack_device__ = array.__dlpack_device__
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


class NewDLPack(OldDLPack):
    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


@pytest.mark.parametrize("disguise", [OldDLPack, NewDLPack])
def test_dlpack_is_read_and_written_in_both_versions(disguise, has_streams):
    source = np.arange(24, dtype="i2").reshape(4, 6).T
    on_device = gpuferry.to_device(disguise(source))
    lent = on_device._view
    references = sys.getrefcount(lent)
    if has_streams:
        assert np.array_equal(gpuferry.to_host(disguise(on_device)), source)
    else:
        with pytest.raises(gpuferry.DeviceError, match="DLPack device 4"):
            gpuferry.to_host(disguise(on_device))
    assert sys.getrefcount(lent) == references
    assert np.array_equal(gpuferry.to_host(on_device), source)


def test_the_cuda_array_interface_is_read_and_written(has_streams):
    if not has_streams:
        pytest.skip("the default device is OpenCL's")
    source = np.arange(24, dtype="f8").reshape(4, 6)
    on_device = gpuferry.to_device(source)
    interface = on_device.__cuda_array_interface__ | {"strides": None}
    assert np.array_equal(
        gpuferry.to_host(types.SimpleNamespace(__cuda_array_interface__=interface)), source
    )
    interface["data"] = interface["data"][0], True
    with pytest.raises(ValueError, match="read-only"):
        gpuferry.copy(types.SimpleNamespace(__cuda_array_interface__=interface), source)


def test_jax_arrays_are_sources_and_never_destinations():
    jnp = pytest.importorskip("jax.numpy")
    source = jnp.arange(12, dtype=jnp.bfloat16).reshape(3, 4) * 2
    back = gpuferry.to_host(gpuferry.to_device(source))
    assert isinstance(back, np.ndarray) and back.dtype == source.dtype
    assert back.tobytes() == np.asarray(source).tobytes()
    with pytest.raises(ValueError, match="read-only"):
        gpuferry.copy(source, back)
    if source.device.platform == "gpu":
        assert (jnp.from_dlpack(gpuferry.to_device(back)) == source).all()
        assert (jnp.from_dlpack(gpuferry.to_device([back, back[1:]])[1]) == source[1:]).all()


def test_jax_can_donate_an_array_after_a_fence():
    jax = pytest.importorskip("jax")
    source = jax.numpy.arange(1 << 19) + 1
    if source.device.platform == "gpu":
        future = gpuferry.to_host_async(source, device_fence=True)
    else:
        future = gpuferry.to_device_async(source)
    future.fence()
    jax.jit(lambda x: x * 0, donate_argnums=0)(source).block_until_ready()
    assert source.is_deleted() and gpuferry.to_host(future.result())[-1] == 1 << 19


def test_cupy_arrays_follow_its_current_stream_and_take_ours():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        values = cupy.zeros(1 << 26, "i4")
        for _ in range(200):
            values += 1
        assert (gpuferry.to_host(values[::-3]) == 200).all()
    ours = gpuferry.to_device(np.arange(5))
    cupy.asarray(ours)[0] = 9
    assert gpuferry.to_host(cupy.arange(3)).tolist() == [0, 1, 2]
    assert gpuferry.to_host(ours).tolist() == [9, 1, 2, 3, 4]


def test_our_dlpack_structs_are_those_of_the_real_header(tmp_path):
    torch = pytest.importorskip("torch")
    folders = [Path(torch.__file__).with_name("include"), Path(sys.base_prefix, "include")]
    includes = [f"-I{folder}" for folder in folders]
    subprocess.run(
        ["cc", "-fsyntax-only", *includes, Path(__file__).with_name("dlpack_layout.c")], check=True
    )


def test_the_wheel_has_the_command():
    result = subprocess.run(
        [Path(gpuferry.__file__).with_name("lib") / "gpuferry", "--version"],
        capture_output=True,
        text=True,
    )
    assert result.stdout == f"gpuferry {gpuferry.__version__}\n"
    launcher = "from gpuferry._command import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", launcher, "run", "sh", "-c", "exit 3"], capture_output=True
    )
    assert result.returncode == 3 and b"no CUDA copy" in result.stderr
