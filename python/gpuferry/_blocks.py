"""Copying rows of arrays by index, such as the blocks of a KV cache."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _copies, _native, _pending, _torch
from ._api import to_host
from ._batch import Batch, Order
from ._dtypes import filled_parts
from ._future import Future
from ._pairs import Pairs, Path, where
from ._sources import is_on_host, view_of
from ._torch import uncompiled
from ._transfers import Shaped
from ._view import View

T = TypeVar("T")
Indices = NDArray[np.int64]

_MOST_MARKED = 64  # blocks for each index, up to which marking them is quicker than sorting


def _read_indices(given: Any, name: str) -> Indices:
    is_ready = isinstance(given, list | tuple | range) or is_on_host(given)
    indices = np.asarray(given if is_ready else to_host(given))
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a list of integers, not {indices.ndim}-D {indices.dtype}")
    return indices.astype(np.int64)  # a copy, since the caller's may change


def _highest(indices: Indices) -> int:
    """Of them as unsigned, so that a negative one is too high for any array."""
    return int(indices.view(np.uint64).max()) if indices.size else -1


def _check_indices(indices: Indices, highest: int, view: View, name: str, path: Path) -> None:
    count = view.shape[0]
    if highest >= count:
        index = indices.max() if 0 <= indices.min() < count else indices.min()
        raise IndexError(f"{name} has {count} blocks, and none numbered {index}{where(path)}")


def _check_distinct(indices: Indices, highest: int) -> None:
    if highest < _MOST_MARKED * indices.size:
        marks = np.zeros(highest + 1, bool)
        marks[indices] = True
        if np.count_nonzero(marks) == indices.size:
            return
    ordered = np.sort(indices)
    if (twice := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        raise ValueError(f"dst_indices has {twice[0]} more than once")


def _block(view: View) -> View:
    return view.part(0, view.shape[1:], view.strides[1:], view.dtype)


def _crossing(device: View, host: View, on_device: Indices, on_host: Indices, size: int) -> Shaped:
    def side(view: View, indices: Indices) -> tuple[int, int, int]:
        pitch = view.strides[0] if view.shape[0] > 1 else size
        return _native.address_of(indices), pitch, view.shape[0]

    def submit(lane: _native.Lane) -> None:
        place = device.memory, device.address, host.address
        sides = side(host, on_host), side(device, on_device)
        _native.submit_blocks(lane, place, size, len(on_host), *sides)

    return Shaped(submit, size * len(on_host), host)


def _assign_on_host(dst: View, src: View, to: Indices, of: Indices) -> None:
    _pending.settle_host((dst.bounds(), src.bounds()))
    dst.as_numpy()[to] = src.as_numpy()[of]


def _add(batch: Batch, dst: View, src: View, to: Indices, of: Indices, path: Path) -> None:
    block = _block(dst)
    size = block.nbytes
    if not (to.size and size):
        return
    if filled_parts(dst.dtype) is not None:
        raise TypeError(f"blocks of records must have no gaps between their fields{where(path)}")
    batch.kept += dst, src
    if not (dst.device or src.device):
        batch.first_steps.append(functools.partial(_assign_on_host, dst, src, to, of))
    elif dst.device and src.device:
        if dst.tensor is None or src.tensor is None or dst.device is not src.device:
            raise TypeError(f"blocks go within a device only between tensors{where(path)}")
        batch.first_steps.append(functools.partial(_torch.assign, dst.tensor, src.tensor, (to, of)))
        batch.transfers(dst, upload=True).needs_marker = True
    else:
        apart = all(view.shape[0] == 1 or view.strides[0] >= size for view in (dst, src))
        if not (apart and block.is_dense() and block.lies_like(_block(src))):
            raise ValueError(f"each block must be one range, alike on both sides{where(path)}")
        if dst.device:
            batch.transfers(dst, upload=True).shaped.append(_crossing(dst, src, to, of, size))
        else:
            batch.transfers(src, upload=False).shaped.append(_crossing(src, dst, of, to, size))


def _plan(dst: Any, src: Any, dst_indices: Any, src_indices: Any) -> Batch:
    to, of = _read_indices(dst_indices, "dst_indices"), _read_indices(src_indices, "src_indices")
    if len(to) != len(of):
        raise ValueError(f"there are {len(to)} dst_indices and {len(of)} src_indices")
    highest_to, highest_of = _highest(to), _highest(of)
    _check_distinct(to, highest_to)
    pairs = Pairs(dst, src)
    batch = Batch()
    batch.last_steps = pairs.loads
    views = {
        index: (view_of(target, for_writing=True), view_of(source))
        for index, (target, source) in enumerate(zip(pairs.dsts, pairs.srcs, strict=True))
    }
    in_turn = len(views) > 1 and any(readers for _, readers in _copies.meetings(views))
    for (into, out_of), path in zip(views.values(), pairs.paths, strict=True):
        if not (into.shape and out_of.shape):
            raise ValueError(f"an array of no dimensions has no blocks{where(path)}")
        _copies.check(into, out_of, path, first_dimension=1)
        _check_indices(to, highest_to, into, "dst", path)
        _check_indices(of, highest_of, out_of, "src", path)
        _add(batch.ahead() if in_turn else batch, into, out_of, to, of, path)
    written = [*filter(_torch.is_tensor, pairs.dsts)]
    batch.first_steps.append(lambda: _torch.mark_changed(written))
    return batch


@uncompiled
def copy_blocks(dst: T, src: Any, dst_indices: Any, src_indices: Any) -> T:
    """Does `dst[dst_indices] = src[src_indices]` for each pair of arrays in the two values."""
    _plan(dst, src, dst_indices, src_indices).run()
    return dst


@uncompiled
def copy_blocks_async(
    dst: T, src: Any, dst_indices: Any, src_indices: Any, *, device_fence: bool = False
) -> Future[T]:
    """Starts `copy_blocks`, by the rules of `copy_async`. The indices are read in the call."""
    order = Order.BESIDE if device_fence else Order.INLINE
    return Future(_plan(dst, src, dst_indices, src_indices).submit(order), dst)
