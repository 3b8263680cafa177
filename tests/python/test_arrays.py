import array
import collections
import random
import subprocess
import sys
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import gpuferry

DTYPES = [
    bool,
    "i1",
    "u2",
    "f2",
    "f4",
    ">f8",
    "c16",
    "S3",
    "U2",
    "M8[ns]",
    [("a", "u1"), ("b", "f4")],
]
DTYPES += [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]


def noise(shape, dtype="u1", seed=0):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(bytearray(random.Random(seed).randbytes(size)), dtype).reshape(shape)


def assert_same(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (5, 7)], ids=str)
def test_any_dtype_and_shape_comes_back_the_same(dtype, shape):
    source = noise(shape, dtype)
    on_device = gpuferry.to_device(source)
    assert (on_device.shape, on_device.dtype) == (shape, source.dtype)
    assert_same(gpuferry.to_host(on_device), source)


def test_a_large_array_keeps_its_order():
    source = np.asfortranarray(noise((3001, 1001), "u4"))
    back = gpuferry.to_host(gpuferry.to_device(source))
    assert back.flags.f_contiguous and back.flags.writeable
    assert_same(back, source)


def random_view(rng, base, shape):
    """Of a flat array: any order, steps and signs."""
    order = rng.sample(range(len(shape)), len(shape))
    steps = [rng.choice([1, 1, 1, 2, 3, -1, -2]) for _ in shape]
    outer = [shape[i] * abs(steps[i]) + rng.choice([0, 0, 1]) for i in order]
    whole = base[: int(np.prod(outer))].reshape(outer).transpose(np.argsort(order))
    return whole[(*(slice(None, None, step) for step in steps), ...)][(*map(slice, shape), ...)]


def same_view_of(on_device, base, view):
    offset = view.ctypes.data - base.ctypes.data
    whole = on_device._view
    return gpuferry.DeviceArray(
        replace(whole, address=whole.address + offset, shape=view.shape, strides=view.strides)
    )


@pytest.mark.parametrize("seed", range(60))
def test_any_strides_on_either_side_match_numpy(seed):
    rng = random.Random(seed)
    shape = [rng.randint(1, 4) for _ in range(rng.randint(0, 4))]
    dtype = rng.choice(["u1", "u4", "c16"])
    model, host = noise(13**4, dtype, 1), noise(13**4, dtype, 2)
    on_device = gpuferry.to_device(model)
    in_model = random_view(rng, model, shape)
    in_device = same_view_of(on_device, model, in_model)
    assert_same(gpuferry.to_host(in_device), in_model)

    expected = host.copy()
    state = rng.getstate()
    random_view(rng, expected, shape)[...] = in_model
    rng.setstate(state)
    gpuferry.copy(random_view(rng, host, shape), in_device)
    assert_same(host, expected)

    source = random_view(rng, host, shape)
    in_model[...] = source
    gpuferry.copy(in_device, source)
    assert_same(gpuferry.to_host(on_device), model)
    assert_same(gpuferry.to_host(gpuferry.to_device(source)), source)


def test_broadcast_and_overlapping_views_can_be_read_but_not_written():
    base = noise(50, "u2")
    on_device = gpuferry.to_device(base)
    for view in (
        np.broadcast_to(base[:, None], (3, 50, 4)),
        np.lib.stride_tricks.sliding_window_view(base, 5),
    ):
        assert_same(gpuferry.to_host(same_view_of(on_device, base, view)), view)
        assert_same(gpuferry.to_host(gpuferry.to_device(view)), view)
        with pytest.raises(ValueError, match="overlap"):
            gpuferry.copy(same_view_of(on_device, base, view), view)


def test_containers_keep_their_types_and_other_leaves():
    pair = collections.namedtuple("Pair", "left right")
    one, marker = noise(4), object()
    state = collections.OrderedDict(
        a=[one, (noise(3, "f4"), "text", b"raw")], b=pair(one, marker), c=np.float32(2)
    )
    state._metadata = {"version": 1}
    back = gpuferry.to_host(gpuferry.to_device(state))
    assert type(back) is collections.OrderedDict and back._metadata == {"version": 1}
    assert (
        back["a"][1][1:] == ("text", b"raw")
        and back["b"].right is marker
        and back["c"] is state["c"]
    )
    assert back["b"].left is back["a"][0] is not one
    assert_same(back["a"][1][0], state["a"][1][0])
    assert gpuferry.to_host(one) is one


def test_views_of_one_array_stay_views_of_one():
    base = noise((6, 8), "u4")
    views = [base[2:], base.T, base[:3].view("u1")[0, 1:], base[::2, 3]]
    back = gpuferry.to_host(gpuferry.to_device(views))
    base += 1
    back[1] += 1
    for found, expected in zip(back, views, strict=True):
        assert_same(found, expected)


def test_thousands_of_small_arrays_go_as_one_batch():
    arrays = [noise(i % 97, "u2", i) for i in range(3000)]
    for found, expected in zip(gpuferry.to_host(gpuferry.to_device(arrays)), arrays, strict=True):
        assert_same(found, expected)


def test_the_buffer_protocol_works_both_ways():
    on_device = gpuferry.to_device(b"ferry")
    assert gpuferry.copy(bytearray(5), on_device) == b"ferry"
    assert gpuferry.to_host(gpuferry.to_device([array.array("d", [1.5])]))[0].tolist() == [1.5]


def test_copy_fills_trees_and_goes_between_any_two_places():
    source = {"w": noise((4, 4), "f4"), "more": [noise(3), 5]}
    first, second = (
        gpuferry.to_device({"w": np.zeros((4, 4), "f4"), "more": [np.zeros(3, "u1"), 0]})
        for _ in "12"
    )
    assert gpuferry.copy(second, gpuferry.copy(first, source)) is second
    assert_same(gpuferry.copy(np.empty((4, 4), "f4"), gpuferry.to_host(second["w"])), source["w"])


def test_bad_arguments_raise_what_python_users_expect_and_write_nothing():
    on_device = gpuferry.to_device(np.ones(4, "f4"))
    good = np.zeros(4, "f4")
    for dst, kind, words in [
        (np.zeros(5, "f4"), ValueError, r"shape \(5,\) and src \(4,\) at \['bad'\]"),
        (np.zeros(4, "i4"), TypeError, "dtype int32 and src float32"),
        (np.frombuffer(bytes(16), "f4"), ValueError, "read-only"),
        (np.zeros(4, object), TypeError, "Python objects"),
        ("text", TypeError, "a str is not an array"),
    ]:
        with pytest.raises(kind, match=words):
            gpuferry.copy({"good": good, "bad": dst}, {"good": on_device, "bad": on_device})
    assert not good.any()
    with pytest.raises(ValueError, match="the key 'other'"):
        gpuferry.copy({"other": good}, {})
    with pytest.raises(TypeError, match="Python objects"):
        gpuferry.to_device(np.array([None]))
    for device in "mps", "cuda:99", "cpu":
        with pytest.raises(gpuferry.DeviceError, match=r"mps|cuda|cpu"):
            gpuferry.to_device(good, device)
    with pytest.raises(MemoryError):
        gpuferry.to_device(np.broadcast_to(np.uint8(0), 1 << 45))
    with pytest.raises(TypeError, match="to_host"):
        np.asarray(on_device)


def test_the_variable_may_leave_the_choice_of_device_open(monkeypatch):
    monkeypatch.delenv("GPUFERRY_DEVICE", raising=False)
    default = gpuferry.to_device(b"1").device
    monkeypatch.setenv("GPUFERRY_DEVICE", " Auto")
    assert gpuferry.to_device(b"1").device == default


def test_a_device_has_the_names_that_it_has_in_c(api):
    name = gpuferry.to_device(b"1", api).device
    alias = name.replace("opencl", "CL").replace("hip", "rocm").replace(":", "")
    assert gpuferry.to_device(b"1", alias).device == name
    with pytest.raises(gpuferry.DeviceError, match="no such card"):
        gpuferry.to_device(b"1", f"{api}:no such card")


def test_it_needs_only_numpy():
    script = "import sys, gpuferry as g; g.to_host(g.to_device(b'abc')); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"torch", "pyopencl", "jax", "cupy", "ml_dtypes"} & set(modules)
