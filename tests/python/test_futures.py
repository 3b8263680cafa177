import asyncio
import gc
import os
import signal
import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import pytest

import gpuferry


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_a_future_follows_the_stream_and_can_be_polled_and_timed_out(held):
    array, release = held
    future = gpuferry.to_host_async(array)
    assert not future.done()
    with pytest.raises(TimeoutError):
        future.result(0.01)
    with pytest.raises(ValueError, match="timeout is nan"):
        future.result(float("nan"))
    release()
    eventually(future.done)
    assert (future.result() == 7).all()


def test_waiting_lets_other_threads_run(held):
    array, release = held
    threading.Timer(0.05, release).start()
    assert (gpuferry.to_host(array) == 7).all()


def test_awaiting_lets_the_event_loop_run(held):
    array, release = held

    async def main():
        asyncio.get_running_loop().call_later(0.05, release)
        return await asyncio.gather(gpuferry.to_host_async(array), gpuferry.to_host_async([array]))

    first, (second,) = asyncio.run(main())
    assert (first == 7).all() and (second == 7).all()


def test_a_dropped_future_keeps_its_arrays_until_the_end_and_no_longer(held):
    array, release = held
    backwards, unseen = np.zeros(array.shape, np.uint8), np.zeros(array.shape, np.uint8)
    watcher = weakref.ref(unseen)
    gpuferry.copy_async([backwards[::-1], unseen], [array, array])
    del unseen
    gc.collect()
    assert watcher() is not None and not backwards.any()
    release()
    eventually(lambda: watcher() is None)
    assert (backwards == 7).all()


def test_ctrl_c_ends_a_wait(held):
    array, _ = held
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        gpuferry.to_host(array)


def test_after_a_fence_the_source_may_change(held):
    array, release = held
    future = gpuferry.to_host_async(array)
    threading.Timer(0.05, release).start()
    future.fence()
    assert future.done()


def test_a_device_fence_holds_the_stream_and_not_the_thread(held, has_streams):
    if not has_streams:
        pytest.skip("only a stream of CUDA or HIP can wait for a transfer")
    array, release = held
    future = gpuferry.to_host_async(array, device_fence=True)
    future.fence()
    overwrite = gpuferry.copy_async(array, np.zeros(array.shape, np.uint8))
    assert not future.done()
    release()
    overwrite.result()
    assert (future.result() == 7).all()


def test_a_process_can_end_with_transfers_in_flight():
    script = """
import numpy, gpuferry
array = gpuferry.to_device(numpy.ones(1 << 23))
kept = [gpuferry.to_host_async(array) for _ in range(3)]
gpuferry.to_host_async(array)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_child_that_is_forked_during_a_transfer_is_refused():
    program = """
import os, signal, numpy as np, pytest, gpuferry
host = np.ones(1 << 22)
array = gpuferry.to_device(host)
calls = [
    lambda: gpuferry.to_device(host),
    lambda: gpuferry.to_device(host, array.device),
    lambda: gpuferry.to_host_async(array),
    lambda: gpuferry.copy(array, host),
]
for call in calls * 5:
    copying = gpuferry.copy_async(array, host)
    if os.fork() == 0:
        signal.alarm(10)
        pytest.raises(gpuferry.Error, call).match("forked")
        os._exit(0)
    assert os.wait()[1] == 0
    copying.result()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
