"""Which of many arrays are simply the bytes of one range. A batch spends most of its time here.

It goes by columns, since an object for each array costs about as much as asking PyTorch does.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from . import _native, _torch
from ._torch import HOST


class Layouts(NamedTuple):
    """An array that is anything more has the size 0, and the rest of its row means nothing."""

    arrays: list[Any]
    tensors: list[Any]  # an empty one stands in for any other array
    places: list[int]
    addresses: list[int]
    sizes: list[int]
    forms: list[object]  # equal for arrays of one shape if their dtypes and element orders are

    def only(self, indices: list[int]) -> Layouts:
        """The indices must ascend."""
        if len(indices) == len(self.arrays):
            return self
        columns: list[Any] = [[column[index] for index in indices] for column in self]
        return Layouts(*columns)

    def owners(self) -> object:
        """The storages too, since `tensor.data = ...` would part a tensor from its own."""
        return self.arrays, [*map(sys.modules["torch"].Tensor.untyped_storage, self.tensors)]


NONE = Layouts([], [], [], [], [], [])


def has_tensors(arrays: list[Any]) -> bool:
    """The functions below are only for calls that have some."""
    torch = sys.modules.get("torch")
    return bool(torch and not {torch.Tensor, torch.nn.Parameter}.isdisjoint(map(type, arrays)))


def _failing(column: list[Any]) -> list[int]:
    return [] if all(column) else [index for index, value in enumerate(column) if not value]


def of_tensors(arrays: list[Any]) -> Layouts:
    torch = sys.modules["torch"]
    plain, parameter, strided = torch.Tensor, torch.nn.Parameter, torch.strided
    is_neg = plain.is_neg
    tensors = [
        t
        for t in arrays
        if (type(t) is plain or type(t) is parameter)
        and t.layout is strided
        and not (t.is_nested or t.is_quantized or is_neg(t))
    ]
    if len(tensors) < len(arrays):
        passed, blank = {*map(id, tensors)}, torch.empty(0, device="cpu")
        tensors = [array if id(array) in passed else blank for array in arrays]
    places, sizes = _torch.places(tensors), [t.nbytes for t in tensors]
    forms = [t.dtype for t in tensors]
    if any(dtype.is_complex for dtype in {*forms}):
        sizes = [0 if t.is_conj() else size for t, size in zip(tensors, sizes, strict=True)]
    for index in _failing([*map(plain.is_contiguous, tensors)]):
        if tensors[index].is_contiguous(memory_format=torch.channels_last):
            forms[index] = forms[index], tensors[index].stride()
        else:
            sizes[index] = 0
    addresses = [*map(plain.data_ptr, tensors)]
    for index in _failing(addresses):  # as after a storage is freed
        sizes[index] = 0
    return Layouts(arrays, tensors, places, addresses, sizes, forms)


@functools.cache
def _torch_dtype(dtype: np.dtype[Any]) -> object:
    """None if PyTorch has none that is the same."""
    if dtype.kind not in "biufc" or not dtype.isnative:
        return None
    return getattr(sys.modules["torch"], dtype.name, None)


def of_tensors_and_numpy(arrays: list[Any]) -> Layouts:
    """For copies, where a NumPy array may be opposite a tensor."""
    found = of_tensors(arrays)
    for index in _failing(found.sizes):
        array = arrays[index]
        if type(array) is np.ndarray and (form := _torch_dtype(array.dtype)):
            flags = array.flags
            if flags.c_contiguous and flags.writeable:
                found.places[index], found.addresses[index] = HOST, _native.address_of(array)
                found.sizes[index], found.forms[index] = array.nbytes, form
    return found


def others(indices: list[int], count: int) -> list[int]:
    """Those below `count` that are not among them."""
    return [] if len(indices) == count else sorted(set(range(count)).difference(indices))


def grouped(keys: list[int]) -> Iterator[tuple[int, list[int]]]:
    """Each of the few different keys, and its indices."""
    for key in dict.fromkeys(keys):
        yield key, [index for index, other in enumerate(keys) if other == key]
