"""Ctrl-C is never lost in gpuferry's finalizers, and leaves nothing locked or out of step."""

import collections
import contextlib
import ctypes
import inspect
import itertools
import operator
import signal
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from test_futures import eventually

import gpuferry


def drop_with_signal_waiting(held):
    """No Python code runs between the signal and the finalizers, as when it comes in a munmap."""
    steps = ctypes.pythonapi.PyErr_SetInterrupt, held.clear
    collections.deque(map(operator.call, steps), 0)
    for _ in range(3):  # where Python looks for signals
        pass


def interrupt():
    raise KeyboardInterrupt


def at_each_point(work, handler=interrupt):
    """Runs `work` again and again, with `handler` at each place in turn where a signal's could run.

    Yields after each run, with its KeyboardInterrupt still alive, as a `with` block's exit sees it.
    """
    for point in itertools.count():
        left = point

        def profile(frame, event, argument):
            nonlocal left
            # Closing a generator shows as a call, and looks for no signals.
            is_call = event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR
            if is_call or event == "c_return":
                left -= 1
                if left == -1:
                    handler()

        try:
            sys.setprofile(profile)
            work()
            sys.setprofile(None)
        except KeyboardInterrupt:
            sys.setprofile(None)
            yield
        else:
            if left >= 0:
                return
            yield
        finally:
            sys.setprofile(None)


@pytest.fixture(params=[KeyboardInterrupt, SystemExit])
def interruption(request):
    def handler(number, frame):
        raise request.param

    before = signal.signal(signal.SIGINT, handler)
    yield request.param
    signal.signal(signal.SIGINT, before)


def test_a_dropped_future_passes_it_on_and_still_lets_go(held, interruption):
    array, release = held
    target = np.zeros(array.shape, np.uint8)
    alive, futures = weakref.ref(target), [gpuferry.copy_async(target, array, device_fence=True)]
    del target
    with pytest.raises(interruption):
        drop_with_signal_waiting(futures)
    release()
    eventually(lambda: alive() is None)


def test_other_objects_pass_it_on_and_still_end(interruption, tmp_path):
    host = np.zeros(100)
    alive = weakref.ref(host)
    epochs = [iter(gpuferry.prefetch([np.ones(1)] * 3))]
    next(epochs[0])
    objects = [gpuferry.Share(host)], [gpuferry.Ring(slot_bytes=4096, path=tmp_path / "r")], epochs
    del host
    for held in objects:
        with pytest.raises(interruption):
            drop_with_signal_waiting(held)
    assert alive() is None and not (tmp_path / "r").exists()


def test_a_ring_is_not_left_locked():
    ring = gpuferry.Ring(slot_bytes=4096, timeout=None)
    with ThreadPoolExecutor(1) as pool:
        for _ in at_each_point(ring.stats):
            pool.submit(ring.stats).result(10)
    ring.close()


def test_a_signal_handler_closes_a_ring(tmp_path):
    def work():
        with contextlib.suppress(ValueError):
            ring.stats()

    def close():
        ring.close()

    ring = gpuferry.Ring(slot_bytes=4096, path=tmp_path / "r")
    for _ in at_each_point(work, close):
        assert not (tmp_path / "r").exists()
        ring = gpuferry.Ring(slot_bytes=4096, path=tmp_path / "r")
    ring.close()


def test_a_producer_never_writes_to_a_published_slot():
    with gpuferry.Ring(slot_bytes=4096, slots=256, timeout=None) as ring:
        with gpuferry.Producer(ring.path) as producer:

            def work():
                producer.acquire()[0] = 1
                producer.publish(1)

            for _ in at_each_point(work):
                producer.write(b"\2\2")
        array = ring.extend(1000)
        slots = list(ring)
    found = gpuferry.to_host(array)
    assert [found[slot.position] for slot in slots] == [slot.size for slot in slots]
