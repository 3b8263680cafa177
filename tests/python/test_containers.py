"""Everything moves and keeps its type, or the call says why not."""

import argparse
import collections
import dataclasses
import functools
import threading
import types
from collections.abc import Mapping, Sequence

import numpy as np
import pytest

import gpuferry
from gpuferry import DeviceArray, _results


class Encoding(collections.UserDict):
    def __getattr__(self, name):
        try:
            return self.__dict__["data"][name]
        except KeyError:
            raise AttributeError(name) from None


class AttributeDict(dict):
    def __init__(self, *, ids):
        self.__dict__ = self
        self.ids = ids


class Frozen(Mapping):
    __slots__ = ("_inner",)

    def __init__(self, key, value):
        self._inner = {key: value}

    def __getitem__(self, key):
        return self._inner[key]

    def __iter__(self):
        return iter(self._inner)

    def __len__(self):
        return len(self._inner)


class Repeated(Sequence):
    def __init__(self, item, count):
        self.item, self.times = item, count

    def __getitem__(self, index):
        return ([self.item] * self.times)[index]

    def __len__(self):
        return self.times


@dataclasses.dataclass(frozen=True, slots=True)
class Sample:
    ids: object
    name: str = "sample"


@dataclasses.dataclass
class Node:
    ids: object
    parent: object = None


class Opaque:
    def __init__(self, inside):
        self.inside = [inside]


CONTAINERS = {
    "UserDict": (lambda a: Encoding(ids=a), lambda c: c.ids),
    "attribute dict": (lambda a: AttributeDict(ids=a), lambda c: c.ids),
    "defaultdict": (lambda a: collections.defaultdict(list, ids=a), lambda c: c["no"] or c["ids"]),
    "ChainMap": (lambda a: collections.ChainMap({}, {"ids": a}), lambda c: c["ids"]),
    "proxy": (lambda a: types.MappingProxyType({"ids": a}), lambda c: c["ids"]),
    "Mapping": (lambda a: Frozen("ids", a), lambda c: c["ids"]),
    "Sequence": (lambda a: Repeated(a, 3), lambda c: c[2]),
    "UserList": (lambda a: collections.UserList([a]), lambda c: c[0]),
    "deque": (lambda a: collections.deque([a], 1), lambda c: c[c.maxlen - 1]),
    "dataclass": (Sample, lambda c: c.ids),
    "namespace": (lambda a: types.SimpleNamespace(ids=a), lambda c: c.ids),
}


@pytest.mark.parametrize(("make", "read"), CONTAINERS.values(), ids=CONTAINERS)
def test_a_container_keeps_its_type_and_is_left_as_it_was(make, read):
    ids = np.arange(6)
    original = make(ids)
    on_device = gpuferry.to_device(original)
    assert type(on_device) is type(original) and isinstance(read(on_device), DeviceArray)
    for back in gpuferry.to_host(on_device), gpuferry.to_host_async(original).result():
        assert type(back) is type(original) and read(back) is not ids
        assert read(back).tolist() == ids.tolist()
    assert read(original) is ids
    assert read(gpuferry.copy(make(np.zeros_like(ids)), make(read(on_device)))).tolist() == [*ids]


def test_cycles_and_mappings_that_read_on_demand_move(tmp_path):
    root = Node(np.arange(3))
    root.parent = [Node(np.arange(2), root)]
    back = gpuferry.to_host(gpuferry.to_device(root))
    assert back.parent[0].parent is back is not root and back.parent[0].ids.tolist() == [0, 1]
    np.savez(tmp_path / "arrays.npz", ids=np.arange(3))
    with np.load(tmp_path / "arrays.npz") as file:
        assert gpuferry.to_host(gpuferry.to_device(file))["ids"].tolist() == [0, 1, 2]


def test_leaves_that_need_no_moving_are_passed_over():
    leaves = [np.array(["a"], object), np.ma.array([1]), Opaque(np.ones(2)), Opaque(5)]
    back = gpuferry.to_host([gpuferry.to_device(np.ones(2)), *leaves])
    assert all(found is leaf for found, leaf in zip(back[1:], leaves, strict=True))
    copied = gpuferry.to_host_async(leaves).result()
    leaves[0][0], leaves[1][0], leaves[2].inside[0][0] = "b", 2, 2
    assert (copied[0][0], copied[1][0], copied[2].inside[0][0]) == ("a", 1, 1)
    assert gpuferry.to_device([np.random.default_rng(), Opaque(5)])[1].inside == [5]


def test_an_object_with_arrays_inside_is_never_passed_over():
    with pytest.raises(TypeError, match="Opaque holds arrays"):
        gpuferry.to_device({"batch": Opaque(np.ones(2))})
    with pytest.raises(TypeError, match=r"Opaque into a Opaque at \['batch'\]"):
        gpuferry.copy({"batch": Opaque(np.zeros(2))}, {"batch": Opaque(np.ones(2))})
    with pytest.raises(TypeError, match="list into a NoneType"):
        gpuferry.copy([None], [[np.ones(2)]])


def test_arrays_behind_an_iterator_or_a_view_are_never_passed_over():
    arrays = {"a": np.ones(2)}
    for hide in (
        arrays.values,
        arrays.items,
        lambda: iter([*arrays.values()]),
        lambda: (array for array in arrays.values()),
        lambda: functools.partial(print, arrays),
    ):
        with pytest.raises(TypeError, match="holds arrays"):
            gpuferry.to_device([hide()])
        with pytest.raises(TypeError, match="cannot copy the arrays"):
            gpuferry.copy([hide()], [hide()])
    with pytest.raises(TypeError, match="generator holds arrays"):
        gpuferry.to_host_async([(array for array in arrays.values())])


class Handle:
    def __init__(self, closed):
        self.close = closed.append

    def __del__(self):
        self.close(1)


@pytest.mark.parametrize(
    "take",
    [lambda x: gpuferry.to_host_async(x).result(), gpuferry.checkpoint.Stager().stage],
    ids=["to_host_async", "Stager"],
)
def test_a_snapshot_has_leaves_as_they_were_and_shares_only_resources(take):
    closed, table = [], np.zeros(1, [("a", "i4")])
    resources = [threading.Lock(), Handle(closed), object(), Opaque(1).__init__, np]
    options = argparse.Namespace(lr=1, seen=[1], resources=resources)
    state = {"set": {1}, "bytes": bytearray(b"a"), "row": table[0], "options": options}
    state |= {"again": (options,), "lock": resources[0]}
    saved = take(state)
    state["set"].add(2)
    state["bytes"][0] = table["a"] = options.lr = options.seen[0] = 2
    assert (saved["set"], saved["bytes"], saved["row"]["a"]) == ({1}, b"a", 0)
    assert saved["options"] == argparse.Namespace(lr=1, seen=[1], resources=resources)
    assert saved["again"][0] is saved["options"] and saved["lock"] is resources[0]
    del saved
    assert not closed


def test_copy_gives_dst_leaves_of_its_own():
    source = {"seen": {1}, "pair": (np.ones(1), Opaque(1))}
    saved = gpuferry.to_host_async(source).result()
    source["seen"].add(2)
    gpuferry.copy(saved, source)
    source["seen"].add(3)
    assert saved["seen"] == {1, 2}


def test_copy_makes_other_leaves_equal_or_says_that_it_cannot():
    def state(value):
        groups = [{"lr": value, "betas": (value, 0.9), "params": [0]}]
        return {"groups": groups, "node": Node(np.full(2, value), parent=value)}

    copied = gpuferry.copy(state(1.0), gpuferry.to_device(state(2.0)))
    assert copied["groups"] == state(2.0)["groups"] and copied["node"].parent == 2
    target = Sample(np.zeros(2), "old")
    with pytest.raises(ValueError, match=r"'old' and src 'new' at \['name'\]"):
        gpuferry.copy(target, Sample(np.ones(2), "new"))
    assert not target.ids.any()


def test_destinations_that_overlap_are_written_in_order():
    target = np.zeros(6, "u1")
    sources = gpuferry.to_device([np.full(4, value, "u1") for value in (1, 2, 3)])
    gpuferry.copy([target[:4], target[2:], target[:4]], sources)
    assert target.tolist() == [3, 3, 3, 3, 2, 2]


def test_copying_some_fields_leaves_the_others():
    kind = np.dtype([("x", "f4"), ("y", "f4"), ("z", [("a", "u1"), ("b", "u2")], 2)])
    fresh, table = np.ones(4, kind), np.zeros(4, kind)
    expected = table.copy()
    expected[["x", "z"]] = fresh[["x", "z"]]
    gpuferry.copy(table[["x", "z"]], gpuferry.to_device(fresh[["x", "z"]]))
    assert table.tobytes() == expected.tobytes() and not table["y"].any()


def test_overlapping_columns_still_share_memory():
    base = np.arange(24).reshape(4, 6)
    left, right = gpuferry.to_host(gpuferry.to_device([base[:, :3], base[::-1, 2:]]))
    assert (left == base[:, :3]).all() and (right == base[::-1, 2:]).all()
    left[0, 2] = -1
    assert right[-1, 0] == -1


def test_result_memory_is_reused_within_its_budget_and_goes_when_idle(monkeypatch):
    size = 1 << 18
    monkeypatch.setattr(_results, "pool", pool := _results._Pool())
    monkeypatch.setattr(_results, "_budget", lambda: 3 * size)
    monkeypatch.setattr(_results, "_SWEEP_SECONDS", 3600)
    sources = gpuferry.to_device([np.full(size, value, "u1") for value in range(5)])
    results = gpuferry.to_host(sources)
    assert pool.size == 3 * size
    kept, freed = results[0][1:], {result.ctypes.data for result in results[1:3]}
    del results
    assert {result.ctypes.data for result in gpuferry.to_host(sources[3:])} == freed
    assert not kept.any()
    pool.sweep()
    assert pool.size == 3 * size
    pool.sweep()
    assert pool.size == size
