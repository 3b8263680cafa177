"""Ctrl-C is never lost in gpuferry's finalizers."""

import collections
import ctypes
import operator
import signal
import weakref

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
