"""Async calls take their place on the current stream."""

import gc
import threading

import numpy as np
import pytest
import torch
from runtime import runtime

import gpuferry
from gpuferry import _devices, _native
from gpuferry.checkpoint import Stager

MIB = 1 << 20


def full(size, value):
    return torch.full((size,), value, dtype=torch.uint8)


@pytest.fixture(params=[None, 0, 10 * MIB], ids=["room", "no room", "some room"])
def free(request, monkeypatch):
    if request.param is not None:
        monkeypatch.setattr(_devices.Device, "free_bytes", lambda device: request.param)
    return request.param


def training_state(gpu):
    return {
        "weights": [gpu.put(full(2 * MIB, 1)) for _ in range(2)],
        "buffer": gpu.put(full(100, 1)),
        "step": torch.ones(()),
        "history": [np.ones(3)],
    }


def train(gpu, state):
    for tensor in *state["weights"], state["buffer"]:
        gpu.fill(tensor, 9)
    state["step"] += 1
    state["history"][0] += 1
    state["history"].append(None)


def assert_all_ones(saved):
    for array in *saved["weights"], saved["buffer"], saved["step"], *saved["history"]:
        assert (array == 1).all()


@pytest.mark.parametrize("how", ["to_host_async", "Stager"])
def test_the_result_is_the_state_at_the_call(gpu, free, how):
    state = training_state(gpu)
    with gpu.held():
        if how == "Stager":
            staged = Stager().stage(state)
        else:
            future = gpuferry.to_host_async(state)
        train(gpu, state)
    assert_all_ones(dict(staged) if how == "Stager" else future.result())


def test_a_fence_on_another_stream_holds_that_one(gpu, free):
    state = training_state(gpu)
    with gpu.other_stream():
        other = gpuferry._torch.stream(0)
    with gpu.held(), pytest.MonkeyPatch.context() as patch:
        future = gpuferry.to_host_async(state, device_fence=True)
        gpu.fill(state["buffer"], 9)  # as a forward pass does, before the fence
        patch.setattr(gpuferry._torch, "stream", lambda ordinal: other)
        future.fence()
        train(gpu, state)
    assert_all_ones(future.result())


def test_snapshots_take_a_quarter_of_what_is_free_and_then_go(gpu, monkeypatch):
    snapshots = _devices.named(None).snapshots

    def taken():
        return sum(snapshot.size for snapshot in list(snapshots))

    monkeypatch.setattr(_devices.Device, "free_bytes", lambda device: 24 * MIB - taken())
    tensor = gpu.put(full(4 * MIB, 1))
    gpuferry.to_host_async(tensor).result()
    with gpu.held(20):
        futures = [gpuferry.to_host_async(tensor)]
        assert taken() == 4 * MIB
        futures += [gpuferry.to_host_async(tensor) for _ in range(2)]
        assert taken() == 6 * MIB and not any(future.done() for future in futures)
    assert all((future.result() == 1).all() for future in futures)
    assert taken() == 0


@pytest.mark.parametrize("size", [100, 2 * MIB])
def test_later_work_sees_an_async_copy(gpu, size):
    target, later, back = gpu.put(full(size, 0)), gpu.put(full(size, 0)), full(size, 0)
    with gpu.held():
        gpuferry.copy_async(target, full(size, 5))
        gpu.enqueue_copy(later, target)
        gpuferry.copy_async(back, later)
        gpu.fill(later, 6)
    gpu.synchronize()
    assert (back == 5).all() and (gpuferry.to_host(later) == 6).all()


@pytest.mark.parametrize("reader", ["strided", "small", "few", "host copy", "host result"])
def test_host_memory_is_read_after_the_stream_has_written_it(gpu, reader):
    host, source, target = full(1000, 0), gpu.put(full(1000, 3)), gpu.put(full(500, 0))
    with gpu.held(0.05):
        gpuferry.copy_async(host, source)
        found = {
            "strided": lambda: gpuferry.copy_async(target, host.numpy()[::-2]).result(),
            "small": lambda: gpuferry.to_device(host),
            "few": lambda: gpuferry.to_device([host])[0],
            "host copy": lambda: gpuferry.copy(full(1000, 0), host),
            "host result": lambda: gpuferry.to_host_async(host).result(),
        }[reader]()
    assert (gpuferry.to_host(found) == 3).all()


def test_an_upload_with_a_device_fence_is_there_after_the_fence(gpu):
    host = full(2 * MIB, 4)
    with gpu.held(0.05):
        future = gpuferry.to_device_async(host, device_fence=True)
        future.fence()
        host.zero_()
    assert (gpu.get(future.result()) == 4).all()


def test_after_a_fence_the_host_side_may_be_touched(gpu):
    host, back, target = full(2 * MIB, 4), full(2 * MIB, 0), gpu.put(full(2 * MIB, 0))
    with gpu.held(0.05):
        gpuferry.copy_async(target, host, device_fence=True).fence()
        host.zero_()
    with gpu.held(0.05):
        gpuferry.copy_async(back, target, device_fence=True).fence()
        assert (back == 4).all()


def test_copies_within_the_device_stay_there_and_in_order(gpu, monkeypatch):
    first, second = (gpuferry.to_device(np.full(1000, value, "u1")) for value in (1, 2))
    tensors = gpu.put(full(1000, 3)), gpu.put(full(1000, 4))
    with monkeypatch.context() as patch:
        patch.delattr(_native, "submit_pieces")
        with gpu.held():
            future = gpuferry.copy_async(second, first)
            assert not future.done()
        gpuferry.copy(*tensors)
    assert (gpuferry.to_host(second) == 1).all() and (gpu.get(tensors[0]) == 4).all()


def test_an_array_that_is_lent_comes_after_a_copy_into_it(gpu):
    array, later = gpuferry.to_device(np.zeros(1000, "u1")), gpu.put(full(1000, 0))
    with gpu.other_stream():
        other = gpuferry._torch.stream(0)
    address = array.__cuda_array_interface__["data"][0]
    with gpu.held():
        gpuferry.copy_async(array, np.full(1000, 8, "u1"))
        array.__dlpack__(stream=other)
        runtime().copy(later.data_ptr(), address, 1000, other)
    gpu.call("cuCtxSynchronize")
    assert (gpu.get(later) == 8).all()
    with gpu.held(2 if runtime().api == "cuda" else 0.05):
        future = gpuferry.copy_async(array, np.full(1000, 9, "u1"))
        stream = array.__cuda_array_interface__["stream"]
        assert stream == 1 if runtime().api == "cuda" else stream is None and future.done()


class OnlyDLPack:
    """Its library's stream is not known, so nothing can be ordered behind a copy of it."""

    def __init__(self, array):
        self.__dlpack_device__ = array.__dlpack_device__
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def test_an_array_with_a_hidden_stream_is_read_and_let_go_in_time(gpu):
    array = OnlyDLPack(gpuferry.to_device(np.ones(1000)))
    with gpu.held(0.05):
        assert gpuferry.to_host_async(array).done()
    with gpu.held(0.05):
        future = gpuferry.to_host_async(array, device_fence=True)
        future.fence()
        assert future.done()
    capsules = [o for o in gc.get_objects() if type(o) is tuple and o and o[0] is array]
    assert not capsules and (future.result() == 1).all()


def test_the_failure_of_a_dropped_future_is_raised_by_the_next_call(gpu, monkeypatch):
    tensor, wait, seen = gpu.put(full(2 * MIB, 1)), _native.wait, threading.Event()

    def fail(ticket, seconds):
        if wait(ticket, seconds):
            raise gpuferry.Error("the link fell over")
        return False

    class Failures(list):
        def append(self, error):
            super().append(error)
            seen.set()

    monkeypatch.setattr(gpuferry._pending, "_failures", Failures())
    for pending in gpuferry._pending.using(_devices.named(None)):
        pending.wait()
    with monkeypatch.context() as patch:
        patch.setattr(_native, "wait", fail)
        gpuferry.copy_async(full(2 * MIB, 0), tensor)
        assert seen.wait(30)
    with pytest.raises(gpuferry.Error, match="dropped failed: the link fell over"):
        gpuferry.to_host(tensor)
    assert (gpuferry.to_host(tensor) == 1).all()
