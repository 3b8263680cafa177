"""Copies into arrays that exist."""

from typing import Any

from . import _aliases, _dtypes, _torch
from ._batch import Batch
from ._pairs import Pairs, Path, where
from ._sources import view_of
from ._torch import HOST
from ._transfers import Transfers
from ._view import View


def check(dst: View, src: View, path: Path, first_dimension: int = 0) -> None:
    if dst.shape[first_dimension:] != src.shape[first_dimension:]:
        raise ValueError(f"dst has the shape {dst.shape} and src {src.shape}{where(path)}")
    if dst.dtype != src.dtype:
        raise TypeError(f"dst has the dtype {dst.dtype.name} and src {src.dtype.name}{where(path)}")
    if dst.read_only:
        raise ValueError(f"the destination is read-only{where(path)}")
    if dst.may_overlap_itself():
        raise ValueError(f"the destination's elements may overlap each other{where(path)}")


def add(batch: Batch, dst: View, src: View, alone: bool = False) -> None:
    parts = _dtypes.filled_parts(dst.dtype)
    if parts is None:
        batch.add(dst, src, alone)
    for offset, dtype in parts or ():
        to, of = (side.part(offset, side.shape, side.strides, dtype) for side in (dst, src))
        batch.add(to, of, alone)


def _views(pairs: Pairs, index: int) -> tuple[View, View]:
    dst, src = view_of(pairs.dsts[index], for_writing=True), view_of(pairs.srcs[index])
    check(dst, src, pairs.paths[index])
    return dst, src


def _add_plain(batch: Batch, pairs: Pairs, plain: dict[int, tuple[Any, Any]]) -> None:
    """Tensors that lie alike on the two sides, with no object of ours for each."""
    groups: dict[tuple[int, int], Transfers] = {}
    for index, ((to, dst, size), (of, src, _)) in plain.items():
        if (to, of) not in groups:
            sample = (pairs.dsts if of == HOST else pairs.srcs)[index]
            groups[to, of] = batch.transfers(view_of(sample), upload=of == HOST)
        groups[to, of].pieces.append((0, dst, src, size) if of == HOST else (0, src, dst, size))
    # The storages too, since `tensor.data = ...` would part a tensor from its own.
    for side in pairs.dsts, pairs.srcs:
        batch.kept.append([side[index].untyped_storage() for index in plain])


def plan(dst: Any, src: Any) -> Batch:
    pairs = Pairs(dst, src)
    plain: dict[int, tuple[Any, Any]] = {}
    views: dict[int, tuple[View, View]] = {}
    layouts = _torch.plain_layouts(pairs.dsts), _torch.plain_layouts(pairs.srcs)
    for index, (a, b, to, of) in enumerate(zip(pairs.dsts, pairs.srcs, *layouts, strict=True)):
        crosses = to and of and (to[0] == HOST) != (of[0] == HOST)
        if crosses and a.dtype is b.dtype and a.shape == b.shape and a.stride() == b.stride():
            plain[index] = to, of
        else:
            views[index] = _views(pairs, index)

    # Where destinations overlap, they are written in order, and tied ones only once.
    overlapping: set[int] = set()
    if len(pairs.dsts) > 1:
        filled = [index for index, (to, _) in views.items() if to.nbytes]
        bounds = [(address, address + size) for (_, address, size), _ in plain.values()]
        for index in filled:
            space, (low, high) = views[index][0].memory << 64, views[index][0].bounds()
            bounds.append((space + low, space + high))
        indices = [*plain, *filled]
        overlapping = {indices[i] for cluster in _aliases.clusters(bounds) for i in cluster}
        for index in overlapping & plain.keys():
            del plain[index]
            views[index] = _views(pairs, index)

    batch = Batch()
    _add_plain(batch, pairs, plain)
    last = {views[index][0].key: index for index in sorted(overlapping)}
    for index, (to_view, of_view) in sorted(views.items()):
        if index not in overlapping or last[to_view.key] == index:
            add(batch, to_view, of_view, alone=index in overlapping)
    written = [pairs.dsts[index] for index in plain]
    written += [view.tensor for view, _ in views.values() if view.tensor is not None]
    batch.first_steps += [lambda: _torch.mark_changed(written), *pairs.assignments]
    batch.last_steps += pairs.loads
    return batch
