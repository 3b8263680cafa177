"""One odd array among many plain tensors, which are examined together."""

import gc
import random
import weakref

import numpy as np
import pytest
import torch

import gpuferry
from gpuferry import _aliases, _native, _torch

COUNT = 100


def rows(first=0):
    return [torch.full((2, 3), float(first + i)) for i in range(COUNT)]


def among(plain, odd):
    return [*plain[:50], odd, *plain[50:]]


def freed():
    tensor = torch.ones(2, 3)
    tensor.untyped_storage().resize_(0)
    return tensor


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("make", "dtype", "error", "text"),
    [
        (lambda: torch.ones(3, 2), torch.float32, ValueError, r"shape.*\['x'\]\[50\]"),
        (lambda: torch.ones(2, 3), torch.int32, TypeError, r"dtype.*\['x'\]\[50\]"),
        (lambda: torch.ones(3).expand(2, 3), torch.float32, ValueError, "overlap"),
        (lambda: torch.ones(2, 3)._neg_view(), torch.float32, ValueError, "negated"),
        (lambda: (torch.ones(2, 3) * 1j).conj(), torch.complex64, ValueError, "conjugated"),
        (lambda: torch.ones(2, 3).to_sparse(), torch.float32, TypeError, "sparse"),
        (lambda: torch.nested.nested_tensor([[1.0] * 3] * 2), torch.float32, TypeError, "nested"),
        (lambda: torch.ones(2, 3, device="meta"), torch.float32, gpuferry.DeviceError, "meta"),
        (freed, torch.float32, TypeError, "no memory"),
        (lambda: np.ones((3, 2), "f4"), torch.float32, ValueError, "shape"),
        (lambda: np.ones((2, 3), "i4"), torch.float32, TypeError, "dtype"),
        (lambda: np.ones((2, 3), ">f4"), torch.float32, TypeError, "dtype"),
        (lambda: np.ma.ones((2, 3), "f4"), torch.float32, TypeError, "masked"),
        (lambda: np.frombuffer(bytes(24), "f4").reshape(2, 3), torch.float32, ValueError, "read-"),
    ],
)
def test_a_bad_destination_is_refused_and_nothing_is_written(gpu, make, dtype, error, text):
    targets = rows(1000)
    sources = [*map(gpu.put, among(rows(), torch.ones(2, 3, dtype=dtype)))]
    with pytest.raises(error, match=text):
        gpuferry.copy({"x": among(targets, make())}, {"x": sources})
    assert torch.equal(torch.stack(targets), torch.stack(rows(1000)))


def test_odd_sources_arrive_with_their_values(gpu):
    image = torch.arange(120.0).view(2, 3, 4, 5)
    last = image.contiguous(memory_format=torch.channels_last)
    odd = [(image * 1j).conj(), image._neg_view(), image.mT, last, image[:0], image[0, 0, 0, 1]]
    sources = rows() + odd
    for layout in torch.contiguous_format, torch.preserve_format:
        targets = [gpu.put(torch.zeros_like(t, memory_format=layout)) for t in sources]
        gpuferry.copy(targets, sources)
        assert all(map(torch.equal, map(gpu.get, targets), sources))
    assert all(map(torch.equal, gpuferry.to_host(gpuferry.to_device(sources)), sources))


def test_numpy_arrays_and_tensors_go_both_ways_in_one_call(gpu):
    values = [np.arange(6).reshape(2, 3).astype(code) for code in "?bBhilefdFD"]
    values += [np.asfortranarray(values[-1]), values[-2][::-1], np.array(5.0)]
    there = [gpu.put(torch.from_numpy(value.copy())) for value in values]
    up, down = [gpu.put(torch.zeros_like(t)) for t in there], [*map(np.zeros_like, values)]
    gpuferry.copy([*zip(up, down, strict=True)], [*zip(values, there, strict=True)])
    for value, tensor, array in zip(values, up, down, strict=True):
        assert np.array_equal(gpu.get(tensor), value) and np.array_equal(array, value)


@pytest.mark.parametrize("kind", [torch.Tensor.detach, torch.Tensor.numpy])
def test_destinations_that_meet_in_one_element_are_written_in_order(gpu, kind):
    whole, expected = torch.zeros(2, 8 * COUNT)
    starts = [*random.Random(0).sample(range(0, 8 * COUNT, 8), COUNT), 11]
    sources = [torch.full((4,), i + 1.0) for i in range(len(starts))]
    for start, source in zip(starts, sources, strict=True):
        expected[start : start + 4] = source
    targets = [whole[start : start + 4] for start in starts]
    gpuferry.copy([*targets[:-1], kind(targets[-1])], [*map(gpu.put, sources)])
    assert torch.equal(whole, expected)


def test_only_tensors_that_shared_memory_still_do(gpu):
    tensors = rows()
    moved = gpuferry.to_host(gpuferry.to_device([np.ones(3), *tensors, tensors[7][1]]))
    moved[-1][0] = tensors[7][1, 0] = -1
    assert all(map(torch.equal, moved[1:-1], tensors))


def test_autograd_learns_of_every_destination(gpu):
    targets = rows()
    with torch.inference_mode():
        for_inference = torch.zeros(2, 3)
    gpuferry.copy(among(targets, for_inference), [*map(gpu.put, among(rows(), torch.ones(2, 3)))])
    assert all(target._version for target in targets) and for_inference.all()


def test_a_copy_in_flight_keeps_its_arrays_and_storages(gpu):
    targets, sources = among(rows(), np.ones((2, 3), "f4")), [*map(gpu.put, [*rows(), rows()[0]])]
    gpuferry.copy_async(targets, sources, device_fence=True).result()
    kept = weakref.ref(targets[0].untyped_storage()), weakref.ref(targets[50])
    with gpu.held():
        future = gpuferry.copy_async(targets, sources, device_fence=True)
        targets[0].data = torch.ones(1)
        targets.clear()
        gc.collect()
        assert all(reference() is not None for reference in kept)
    future.result()


def test_dicts_pair_by_key_and_errors_name_the_place(gpu):
    sources = {row: gpu.put(row) for row in rows()}  # as an optimizer's state has tensors for keys
    targets = {key: torch.zeros(2, 3) for key in reversed(sources)}
    gpuferry.copy(targets, sources)
    assert all(map(torch.equal, targets, targets.values()))
    one = torch.ones(1)
    with pytest.raises(ValueError, match=r"shape.*\[2\]\['b'\]"):
        gpuferry.copy([targets, one, {"a": one, "b": one}], [sources, one, {"a": one, "b": one[0]}])


@pytest.mark.parametrize("dtype", ["M8[s]", "U3", ">i2", [("a", "m8[s]"), ("b", "u1", 3)]], ids=str)
def test_an_address_is_numpys_own_for_any_dtype_and_strides(dtype):
    whole = np.zeros((4, 5), dtype)
    for array in whole, whole[::-1, 1::2], whole[2:2], np.broadcast_to(whole[1], (3, 5)):
        assert _native.address_of(array) == array.ctypes.data


def test_the_places_of_many_tensors_are_those_of_each():
    tensors = rows() + ([torch.ones(1).cuda()] if torch.cuda.is_available() else [])
    for some in tensors, tensors[:1], tensors[-1:]:
        assert _torch.places(some) == [*map(_torch.place, some)]
    with pytest.raises(gpuferry.DeviceError, match="meta"):
        _torch.places([*tensors, torch.ones(1, device="meta")])


@pytest.mark.parametrize("count", [3, COUNT])
def test_ranges_that_only_touch_do_not_overlap(count):
    starts, sizes = [(1 << 63) + 4 * i for i in reversed(range(count))], [4] * count
    assert not [*_aliases.clusters(starts, sizes)]
    sizes[1] += 1
    assert [*_aliases.clusters(starts, sizes)] == [[1, 0]]


@pytest.mark.parametrize("seed", range(20))
def test_pairs_that_share_memory_get_what_a_loop_would(gpu, seed):
    rng = random.Random(seed)
    expected = [torch.arange(24.0) + 100 * i for i in range(4)]
    arrays = [gpu.put(t.clone()) if i % 2 else t.clone() for i, t in enumerate(expected)]
    places = [(i, at) for i in range(4) for at in (0, 4, 8, 16)]
    pairs = [(rng.choice(places), rng.choice(places)) for _ in range(rng.choice([2, 3, 8]))]
    for (to, at), (of, start) in pairs:
        expected[to][at : at + 8] = expected[of][start : start + 8].clone()
    parts = [[arrays[i][at : at + 8] for i, at in side] for side in zip(*pairs, strict=True)]
    gpuferry.copy_async(*parts).result()
    for i, array in enumerate(arrays):
        assert torch.equal(gpu.get(array) if i % 2 else array, expected[i])


def test_a_source_is_read_before_a_later_pair_refills_it():
    staging, on_device = np.ones((4, 2)), gpuferry.to_device(np.zeros((4, 2)))
    gpuferry.copy([on_device, staging], [staging, np.full((4, 2), 2.0)])
    assert (gpuferry.to_host(on_device) == 1).all() and (staging == 2).all()
    gpuferry.copy_blocks([on_device, staging], [staging, np.full((4, 2), 3.0)], [1], [1])
    assert gpuferry.to_host(on_device)[:, 0].tolist() == [1, 2, 1, 1] and staging[1, 0] == 3
