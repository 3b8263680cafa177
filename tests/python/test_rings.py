"""Both ends of a ring."""

import math
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from manual import blocks_of
from numpy.testing import assert_array_equal

import gpuferry
from gpuferry import Producer, Ring

SLOT = 4096


def noise(size):
    return np.random.default_rng(3).integers(0, 256, size, np.uint8)


def produce(path, *items):
    with Producer(path) as producer:
        for item in items:
            producer.write(item)


@pytest.fixture
def ring():
    with Ring(slot_bytes=SLOT, slots=2) as ring:
        yield ring


def test_a_stream_from_another_process_lands_across_arrays(ring):
    program = """
import sys, gpuferry
with gpuferry.Producer(sys.argv[1]) as producer:
    producer.write(sys.stdin.buffer.read())
"""
    data = noise(100_000)
    arrays = [ring.extend(30_001), ring.extend(gpuferry.to_device(np.zeros(69_999, np.uint8)))]
    start = time.monotonic_ns()
    command = [sys.executable, "-c", program, ring.path]
    subprocess.run(command, input=data.tobytes(), check=True, timeout=60)
    slots = list(ring)
    assert [slot[:3] for slot in slots] == [
        (i, at, min(SLOT, data.size - at)) for i, at in enumerate(range(0, data.size, SLOT))
    ]
    assert start < slots[0].time_ns <= slots[-1].time_ns < time.monotonic_ns()
    assert (ring.wait(), ring.stats().good_slots) == (data.size, len(slots))
    assert_array_equal(np.concatenate(gpuferry.to_host(arrays)), data)
    with pytest.raises(EOFError):
        ring.slot(len(slots))


def test_a_forked_child_produces_and_leaves_the_ring_alone():
    program = """
import os, gpuferry
with gpuferry.Ring(slot_bytes=4096) as ring:
    array = ring.extend(3)
    if os.fork() == 0:
        with gpuferry.Producer(ring.path) as producer:
            producer.write(b"abc")
        ring.close()
        os._exit(0)
    assert os.wait()[1] == 0 and ring.wait() == 3
assert gpuferry.to_host(array).tobytes() == b"abc"
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_the_destination_grows_and_lets_go_of_full_arrays(ring):
    data = noise(20 * SLOT)
    with ThreadPoolExecutor(1) as pool:
        producing = pool.submit(produce, ring.path, data)
        for i, expected in enumerate(data.reshape(20, SLOT)):
            array = ring.extend(SLOT)
            ring.slot(i)
            assert_array_equal(gpuferry.to_host(array), expected)
    producing.result()
    assert len(ring._destination) <= 2


def test_any_host_array_is_written_in_row_major_order(ring):
    table = np.arange(12, dtype=np.int16).reshape(3, 4).T
    array = ring.extend(29)
    produce(ring.path, b"abc", b"", table, np.int16(7))
    ring.wait()
    assert gpuferry.to_host(array).tobytes() == b"abc" + table.tobytes() + b"\7\0"


def test_slots_are_filled_in_place_with_back_pressure(ring):
    with Producer(ring.path) as producer:
        for value in 1, 2:
            slot = producer.acquire()
            slot[:] = value
            with pytest.raises(ValueError, match=str(SLOT + 1)):
                producer.publish(SLOT + 1)
            producer.publish(3)
            assert not slot.flags.writeable
        with pytest.raises(TimeoutError):
            producer.acquire(0.01)
        for wait in ring.wait, lambda timeout: ring.slot(0, timeout):
            with pytest.raises(TimeoutError):
                wait(0.01)
        array = ring.extend(6)
    assert ring.wait() == 6
    assert list(gpuferry.to_host(array)) == [1, 1, 1, 2, 2, 2]
    ring.close()
    assert slot[0] == 2  # it is still mapped
    for call in producer.acquire, ring.stats, lambda: ring.extend(1):
        with pytest.raises(ValueError, match="closed"):
            call()


def test_a_lossy_ring_counts_what_it_skips():
    with Ring(slot_bytes=SLOT, slots=2, lossy=True) as ring:
        produce(ring.path, *(bytes([i]) for i in range(10)))
        array = ring.extend(10)
        slots = list(ring)
        found = gpuferry.to_host(array)
        assert [found[slot.position] for slot in slots] == [slot.sequence for slot in slots]
        assert (slots[-1].sequence, ring.slot(4)) == (9, None)
        assert ring.stats().lost_slots == 10 - len(slots)


def test_an_exception_in_the_producer_fails_the_ring(ring):
    ring.extend(10)
    with pytest.raises(KeyError), Producer(ring.path) as producer:
        producer.write(b"good")
        slot = producer.acquire()
        raise KeyError
    for call in ring.wait, lambda: list(ring):
        with pytest.raises(gpuferry.Error, match="producer has gone"):
            call()
    slot[:] = 0  # it is still mapped


def test_closing_a_producer_ends_its_wait(ring, monkeypatch):
    producer = Producer(ring.path)
    producer.write(noise(2 * SLOT))
    waiting, acquire = threading.Event(), gpuferry._native.acquire_slot
    monkeypatch.setattr(gpuferry._native, "acquire_slot", lambda *a: waiting.set() or acquire(*a))
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(producer.write, b"no room")
        assert waiting.wait(10)
        producer.close()
    with pytest.raises(ValueError, match="producer is closed"):
        writing.result()


def test_polling_for_a_slot_takes_one_ticket(ring, monkeypatch):
    asked, ticket = [], gpuferry._native.slot_ticket
    monkeypatch.setattr(gpuferry._native, "slot_ticket", lambda *a: asked.append(a) or ticket(*a))
    for _ in range(3):
        pytest.raises(TimeoutError, ring.slot, 0, 0)
    ring.extend(1)
    produce(ring.path, b"a")
    assert (ring.slot(0).size, len(asked)) == (1, 1)


def test_a_relative_path_outlasts_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Ring(slot_bytes=SLOT, path="ring") as ring:
        monkeypatch.chdir("/")
        produce(ring.path)
    assert not (tmp_path / "ring").exists()


def test_timeouts_fail_the_ring():
    with Ring(slot_bytes=SLOT, timeout=None, first_timeout=0.01) as ring:
        pytest.raises(gpuferry.Error, ring.wait)
    with Ring(slot_bytes=SLOT, timeout=0.5, first_timeout=None) as ring:
        produce(ring.path, b"no room")
        pytest.raises(ValueError, ring.wait)
        pytest.raises(ValueError, list, ring)


def test_closing_wakes_both_ends(tmp_path):
    ring = Ring(slot_bytes=SLOT, slots=2, path=tmp_path / "ring")
    producer = Producer(tmp_path / "ring")
    producer.write(noise(2 * SLOT))
    with ThreadPoolExecutor(2) as pool:
        waits = pool.submit(producer.acquire, 10), pool.submit(ring.slot, 0, 10)
        ring.close()
    assert [type(wait.exception()) for wait in waits] == [gpuferry.Error, ValueError]
    assert not (tmp_path / "ring").exists()


def test_extend_waits_for_the_arrays_stream(ring, held):
    array, release = held
    with ThreadPoolExecutor(1) as pool:
        extending = pool.submit(ring.extend, array)
        try:
            pytest.raises(TimeoutError, extending.result, 0.1)
        finally:
            release()
        assert extending.result() is array


def test_bad_arguments_are_refused(ring, tmp_path):
    for options in {"slots": 0}, {"slots": 2**32 + 2}, {"slot_bytes": -1}, {"timeout": math.nan}:
        with pytest.raises(ValueError, match=next(iter(options))):
            Ring(**options)
    transposed = gpuferry.to_device(np.zeros((3, 4)).T)
    for array, cause in (np.zeros(4), "host"), (transposed, "contiguous"), (0, "size"):
        with pytest.raises(ValueError, match=cause):
            ring.extend(array)
    with pytest.raises((gpuferry.Error, ValueError), match="missing"):
        Producer(tmp_path / "missing")
    with Producer(ring.path) as producer:
        pytest.raises(TypeError, producer.write, transposed)
        pytest.raises(TypeError, producer.write, "text")
        pytest.raises(ValueError, producer.publish, 1)
        pytest.raises(gpuferry.Error, Producer, ring.path)


def test_a_pyopencl_array_is_kept_and_filled_only_whole(queue):
    from pyopencl.array import zeros

    with Ring(queue, slot_bytes=SLOT) as ring:
        array = zeros(queue, 8, np.uint8)
        for part in array[:4], array[4:]:
            with pytest.raises(ValueError, match="whole"):
                ring.extend(part)
        alive = weakref.ref(ring.extend(array))
        del array, part
        produce(ring.path, b"12345678")
        ring.wait()
        assert alive().get().tobytes() == b"12345678"


def test_a_tensor_is_filled(gpu):
    import torch

    expected = torch.arange(5000.0)
    with Ring(slot_bytes=SLOT) as ring:
        tensor = ring.extend(gpu.put(torch.zeros(5000)))
        produce(ring.path, expected)
        ring.wait()
    assert torch.equal(gpu.get(tensor), expected)


def test_the_manual_runs():
    consumer, producer, _ = blocks_of("python-rings.md")
    found = []
    names = {
        "gpuferry": gpuferry,
        "start_producer": lambda path: exec(producer, {"gpuferry": gpuferry, "path": path}),
        "use": lambda array, at, size: found.append(bytes(gpuferry.to_host(array)[at : at + size])),
    }
    exec(consumer, names)
    assert found == [b"any bytes, or a host array", b"\1\2\3\4"]
