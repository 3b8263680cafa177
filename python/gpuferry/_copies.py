"""Copies into arrays that exist."""

from collections import defaultdict
from typing import Any

from . import _aliases, _dtypes, _torch
from ._batch import Batch
from ._pairs import Pairs, Path, where
from ._sources import view_of
from ._torch import HOST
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


def _add_plain(batch: Batch, pairs: Pairs, plain: list[int], layouts: tuple[Any, Any]) -> None:
    """Tensors that lie alike on the two sides, with no object of ours for each."""
    dsts, srcs = layouts
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index in plain:
        groups[dsts[index][0], srcs[index][0]].append(index)
    for (_, of), indices in groups.items():
        upload = of == HOST
        on_device, on_host = (dsts, srcs) if upload else (srcs, dsts)
        sample = view_of((pairs.dsts if upload else pairs.srcs)[indices[0]])
        pieces = [(0, on_device[i][1], on_host[i][1], on_host[i][2]) for i in indices]
        batch.transfers(sample, upload).pieces += pieces
    # The storages too, since `tensor.data = ...` would part a tensor from its own.
    for side in pairs.dsts, pairs.srcs:
        batch.kept.append([side[index].untyped_storage() for index in plain])


def plan(dst: Any, src: Any) -> Batch:
    pairs = Pairs(dst, src)
    layouts: Any = _torch.plain_layouts(pairs.dsts), _torch.plain_layouts(pairs.srcs)
    plain = [
        index
        for index, (a, b, to, of) in enumerate(zip(pairs.dsts, pairs.srcs, *layouts, strict=True))
        if to and of and (to[0] == HOST) != (of[0] == HOST)
        if a.dtype is b.dtype and a.shape == b.shape and a.stride() == b.stride()
    ]
    others = sorted(set(range(len(pairs.dsts))).difference(plain))
    views = {index: _views(pairs, index) for index in others}

    # Where destinations overlap, they are written in order, and tied ones only once.
    overlapping: set[int] = set()
    if len(pairs.dsts) > 1:
        filled = [index for index, (to, _) in views.items() if to.nbytes]
        bounds = [(low, low + size) for _, low, size in map(layouts[0].__getitem__, plain)]
        for index in filled:
            space, (low, high) = views[index][0].memory << 64, views[index][0].bounds()
            bounds.append((space + low, space + high))
        indices = [*plain, *filled]
        overlapping = {indices[i] for cluster in _aliases.clusters(bounds) for i in cluster}
    if overlapping:
        views |= {index: _views(pairs, index) for index in plain if index in overlapping}
        plain = [index for index in plain if index not in overlapping]

    batch = Batch()
    _add_plain(batch, pairs, plain, layouts)
    last = {views[index][0].key: index for index in sorted(overlapping)}
    for index, (to_view, of_view) in sorted(views.items()):
        if index not in overlapping or last[to_view.key] == index:
            add(batch, to_view, of_view, alone=index in overlapping)
    written = [pairs.dsts[index] for index in plain]
    written += [view.tensor for view, _ in views.values() if view.tensor is not None]
    batch.first_steps += [lambda: _torch.mark_changed(written), *pairs.assignments]
    batch.last_steps += pairs.loads
    return batch
