"""New arrays on the other side, which share memory wherever their sources did."""

import array as arrays_module
import copy
import functools
import itertools
import sys
from typing import Any

import numpy as np

from . import _aliases, _layouts, _native, _pending, _results, _torch
from ._array import DeviceArray
from ._batch import Batch
from ._devices import Device
from ._dtypes import BYTE
from ._layouts import Layouts
from ._sources import view_of
from ._torch import HOST
from ._view import Sizes, View

# Up to this size and number, the framework's own copies are done before a batch would have begun.
FRAMEWORK_BYTES = 1 << 20
FRAMEWORK_COUNT = 8

_SLAB = 2 << 20
_LARGEST_IN_SLAB = 128 << 10
_ALIGNMENT = 256


def _padded(size: int) -> int:
    return -(-max(size, 1) // _ALIGNMENT) * _ALIGNMENT


def device_bytes(device: Device, size: int) -> View:
    buffer, handle = _native.create_buffer(device.context, size)
    if device.driver:
        return View(
            buffer, handle, (size,), (1,), BYTE, False, device, device.driver.default_stream
        )
    return View(buffer, 0, (size,), (1,), BYTE, False, device, 0, handle)


class _Allocator:
    """Blocks of bytes on a device or the host, and arrays in them."""

    def __init__(self, device: Device | None, views: list[View]) -> None:
        self._device = device
        self._views = views
        self._slab: View | None = None
        self._used = 0  # of the slab
        self._has_tensors = device is None or device.has_tensors()

    @functools.cached_property
    def _slab_size(self) -> int:
        sizes = (view.nbytes for view in self._views)
        return min(sum(_padded(size) for size in sizes if size <= _LARGEST_IN_SLAB), _SLAB)

    def block(self, size: int, like: View) -> View:
        device = self._device
        for_torch = like.dtype.torch is not None
        if device is None:
            return View(*_results.take(size, for_torch), (size,), (1,), BYTE)
        if for_torch and self._has_tensors:
            tensor, stream = _torch.empty(size, device.ordinal), _torch.stream(device.ordinal)
            return View(tensor, tensor.data_ptr(), (size,), (1,), BYTE, False, device, stream)
        # PyOpenCL's kernels refuse an array with an offset.
        if size > _LARGEST_IN_SLAB or not device.driver:
            return device_bytes(device, size)
        size = _padded(size)
        if self._slab is None or self._used + size > self._slab.nbytes:
            self._slab, self._used = device_bytes(device, max(size, self._slab_size)), 0
        self._used += size
        return self._slab.as_bytes(self._used - size, size)

    def array(self, block: View, offset: int, like: View, strides: Sizes) -> Any:
        dtype = like.dtype
        if dtype.torch is not None and self._has_tensors:
            storage = block.owner if self._device is None else block.owner.untyped_storage()
            empty = sys.modules["torch"].empty(0, dtype=dtype.torch, device=storage.device)
            steps = [stride // dtype.itemsize for stride in strides]
            return empty.set_(storage, offset // dtype.itemsize, like.shape, steps)
        if self._device is None:
            return np.ndarray(like.shape, dtype.to_numpy(), block.owner, offset, strides)
        return DeviceArray(block.part(offset, like.shape, strides, dtype))


def _move_same(batch: Batch, allocator: _Allocator, views: list[View]) -> list[Any]:
    """Views of the same elements, which lose their gaps."""
    view = views[0]
    size = view.nbytes
    keeps = size and view.is_dense() and (1 not in view.shape or _has_whole_strides(view))
    strides = view.strides if keeps else view.packed_strides()
    block = allocator.block(size, view)
    batch.add(block.part(0, view.shape, strides, view.dtype), view)
    return [allocator.array(block, 0, view, strides) for _ in views]


def _has_whole_strides(view: View) -> bool:
    return all(stride >= 0 and stride % view.dtype.itemsize == 0 for stride in view.strides)


def _move_range(batch: Batch, allocator: _Allocator, views: list[View]) -> list[Any]:
    """Views that overlap, with all that lies between their elements."""
    lows, highs = zip(*(view.bounds() for view in views), strict=True)
    start, size = min(lows), max(highs) - min(lows)
    # Each array stays as well aligned as it was.
    widest = max(views, key=lambda view: view.dtype.itemsize)
    lead = (start - widest.address) % widest.dtype.itemsize
    block = allocator.block(lead + size, widest)
    batch.add(block.as_bytes(lead, size), widest.as_bytes(start - widest.address, size))
    return [allocator.array(block, lead + v.address - start, v, v.strides) for v in views]


def move_views(batch: Batch, views: list[View], device: Device | None) -> list[Any]:
    """Gives new arrays on `device` or the host, which the batch fills."""
    results: list[Any] = [None] * len(views)
    allocator = _Allocator(device, views)
    batch.kept.append(views)
    for members in _aliases.sharing(views):
        shared = [views[index] for index in members]
        same = len(shared) == 1 or len({view.key for view in shared}) == 1
        moved = (_move_same if same else _move_range)(batch, allocator, shared)
        for index, result in zip(members, moved, strict=True):
            results[index] = result
    return results


def duplicate(view: View) -> View:
    """A copy without gaps, in a buffer of its own on the same device."""
    batch = Batch()
    bytes_only = view.part(0, view.shape, view.strides, type(view.dtype)("", view.dtype.itemsize))
    copied = move_views(batch, [bytes_only], view.device)[0]._view
    batch.run()
    result: View = copied.part(0, copied.shape, copied.strides, view.dtype)
    return result


def _host_tensors_like(tensors: list[Any], sizes: list[int]) -> list[Any]:
    torch = sys.modules["torch"]
    cpu, empty_like = torch.device("cpu"), torch.empty_like

    def pooled(like: Any, size: int) -> Any:
        empty = torch.empty(0, dtype=like.dtype, device=cpu)
        return empty.set_(_results.take(size, True)[0], 0, like.shape, like.stride())

    return [
        empty_like(tensor, device=cpu) if size < _results.SMALLEST else pooled(tensor, size)
        for tensor, size in zip(tensors, sizes, strict=True)
    ]


def _move_plain(batch: Batch, found: Layouts, device: Device | None) -> list[Any]:
    """Plain tensors from one place that share nothing, with no object of ours for each."""
    tensors, old, sizes = found.tensors, found.addresses, found.sizes
    if device is None:
        results = _host_tensors_like(tensors, sizes)
    else:
        results = list(map(_torch.allocator_like(device.ordinal), tensors))
    batch.kept += results, found.owners()
    new, no_memory = map(sys.modules["torch"].Tensor.data_ptr, results), itertools.repeat(0)
    if device is None and found.places[0] != HOST:
        downloads = batch.transfers(view_of(tensors[0]), upload=False)
        downloads.pieces += zip(no_memory, old, new, sizes, strict=False)
    elif device is not None:
        uploads = batch.transfers(view_of(results[0]), upload=True)
        uploads.pieces += zip(no_memory, new, old, sizes, strict=False)
    else:
        _pending.settle_host((low, low + size) for low, size in zip(old, sizes, strict=True))
        for result, tensor in zip(results, tensors, strict=True):
            result.copy_(tensor.detach())
    return results


def _by_framework(array: Any, device: Device | None) -> Any:
    """Copies what is more than strided elements, if its own library can. Otherwise None."""
    if _torch.is_tensor(array):
        if _torch.is_strided(array):
            return None
        if device is None:
            return array.detach().clone() if _torch.place(array) == HOST else _torch.fetch(array)
        return _torch.send(array, device.ordinal) if device.has_tensors() else None
    if device is None and isinstance(array, np.ndarray | arrays_module.array):
        if type(array) is np.ndarray and not array.dtype.hasobject:
            return None
        _pending.settle_host([(0, sys.maxsize)])
        return copy.deepcopy(array)
    return None


def move(batch: Batch, arrays: list[Any], device: Device | None, awaited: bool) -> list[Any]:
    """Gives a new array on `device` or the host for each, which the batch fills."""
    results: list[Any] = [None] * len(arrays)
    layouts = _layouts.NONE
    if (device is None or device.has_tensors()) and _layouts.has_tensors(arrays):
        layouts = _layouts.of_tensors(arrays)
    plain = [*itertools.compress(itertools.count(), layouts.sizes)]
    views: dict[int, View] = {}
    for index in _layouts.others(plain, len(arrays)):
        results[index] = _by_framework(arrays[index], device)
        if results[index] is None:
            views[index] = view_of(arrays[index])

    found = layouts.only(plain)
    if plain and len(arrays) > 1:
        rest = [view for view in views.values() if view.tensor is not None and view.nbytes]
        starts, sizes = _aliases.spans(rest)
        clusters = _aliases.clusters(found.addresses + starts, found.sizes + sizes)
        if shared := [plain[i] for cluster in clusters for i in cluster if i < len(plain)]:
            views.update((index, view_of(arrays[index])) for index in shared)
            plain = [index for index in plain if index not in views]
            found = layouts.only(plain)

    for place, members in _layouts.grouped(found.places):
        group = found.only(members)
        tensors = group.tensors
        few = awaited and len(tensors) <= FRAMEWORK_COUNT and not _pending.host_writes
        small = few and sum(group.sizes) < FRAMEWORK_BYTES
        if device is not None and (small or place != HOST):
            moved = [_torch.send(tensor, device.ordinal) for tensor in tensors]
            if place != HOST:
                batch.transfers(view_of(moved[0]), upload=True).needs_marker = True
        elif small and place != HOST:
            moved = [_torch.fetch(tensor) for tensor in tensors]
        else:
            moved = _move_plain(batch, group, device)
        if len(moved) == len(arrays):
            return [*moved]
        for member, result in zip(members, moved, strict=True):
            results[plain[member]] = result
    if views:
        for index, result in zip(views, move_views(batch, [*views.values()], device), strict=True):
            results[index] = result
    return results
