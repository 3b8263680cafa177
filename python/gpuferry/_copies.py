"""Copies into arrays that exist."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from . import _aliases, _dtypes, _layouts, _torch
from ._batch import Batch
from ._layouts import NONE, Layouts
from ._pairs import Pairs, Path, where
from ._sources import view_of
from ._torch import HOST
from ._view import View

Views = dict[int, tuple[View, View]]  # the destination and source of each pair

_MOST_VIEWED = 2  # pairs whose views are made sooner than their layouts


def check(dst: View, src: View, path: Path, first_dimension: int = 0) -> None:
    if dst.shape[first_dimension:] != src.shape[first_dimension:]:
        raise ValueError(f"dst has the shape {dst.shape} and src {src.shape}{where(path)}")
    if dst.dtype is not src.dtype and dst.dtype != src.dtype:
        raise TypeError(f"dst has the dtype {dst.dtype.name} and src {src.dtype.name}{where(path)}")
    if dst.read_only:
        raise ValueError(f"the destination is read-only{where(path)}")
    if dst.geometry.may_overlap_itself:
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


def _plain_pairs(dsts: Layouts, srcs: Layouts) -> list[int]:
    """Those that go between the host and a device, and lie alike on the two."""
    sides = dsts.arrays, srcs.arrays, dsts.places, srcs.places
    alike = map(operator.eq, dsts.forms, srcs.forms)
    rows = zip(range(len(dsts.arrays)), *sides, dsts.sizes, srcs.sizes, alike, strict=True)
    return [
        index
        for index, dst, src, to, of, room, size, is_alike in rows
        if room and size and is_alike and (to == HOST) != (of == HOST) and dst.shape == src.shape
    ]


def meetings(
    views: Views, plain: Sequence[int] = (), dsts: Layouts = NONE, srcs: Layouts = NONE
) -> Iterator[tuple[set[int], set[int]]]:
    """For each range that one pair writes and another touches, those that write and that read it.

    `dsts` and `srcs` are those of the `plain` pairs, which have no views.
    """
    by_memory: dict[int, dict[int, View]] = {0: {}}  # a source goes by its index's complement
    for index, (to, of) in views.items():
        if to.nbytes and of.nbytes:
            by_memory.setdefault(to.memory, {})[index] = to
            by_memory.setdefault(of.memory, {})[~index] = of
    for memory, sides in by_memory.items():
        labels, (starts, sizes) = [*sides], _aliases.spans([*sides.values()])
        if not memory:
            labels += [*plain, *map(operator.invert, plain)]
            starts += dsts.addresses + srcs.addresses
            sizes += dsts.sizes + srcs.sizes
        for cluster in _aliases.clusters(starts, sizes):
            writers = {labels[i] for i in cluster if labels[i] >= 0}
            readers = {~labels[i] for i in cluster if labels[i] < 0}
            if writers and len(writers | readers) > 1:
                yield writers, readers


def _keep_order(pairs: list[tuple[View, View]]) -> bool:
    """Whether one batch writes these destinations in order. It keeps only the last of tied ones."""
    ways = {(to.device, to.stream, of.device, of.stream) for to, of in pairs}
    to, of = pairs[0]
    are_tied = all(other.key == to.key for other, _ in pairs)
    return are_tied or (len(ways) == 1 and not (to.device and of.device))


def _add_plain(batch: Batch, dsts: Layouts, srcs: Layouts) -> None:
    # One side is always the host, so the difference tells both the device and the direction.
    for way, indices in _layouts.grouped([*map(operator.sub, dsts.places, srcs.places)]):
        upload = way > 0
        device, host = (side.only(indices) for side in ((dsts, srcs) if upload else (srcs, dsts)))
        batch.kept += device.owners(), host.owners()
        pieces = zip(itertools.repeat(0), device.addresses, host.addresses, host.sizes)
        batch.transfers(view_of(device.arrays[0]), upload).pieces += pieces


def plan(dst: Any, src: Any) -> Batch:
    pairs = Pairs(dst, src)
    dsts = srcs = NONE
    plain: list[int] = []
    if len(pairs.dsts) > _MOST_VIEWED and _layouts.has_tensors(pairs.dsts + pairs.srcs):
        dsts, srcs = map(_layouts.of_tensors_and_numpy, (pairs.dsts, pairs.srcs))
        plain = _plain_pairs(dsts, srcs)
        dsts, srcs = dsts.only(plain), srcs.only(plain)
    views = {index: _views(pairs, index) for index in _layouts.others(plain, len(pairs.dsts))}

    found = []
    if len(pairs.dsts) > 1:
        changing = {index: pair for index, pair in views.items() if pair[0].key != pair[1].key}
        found = [*meetings(changing, plain, dsts, srcs)]
    overlapping = {index for writers, readers in found for index in writers | readers}
    if overlapping:
        views |= {index: _views(pairs, index) for index in plain if index in overlapping}
        apart = [at for at, index in enumerate(plain) if index not in overlapping]
        dsts, srcs = dsts.only(apart), srcs.only(apart)
    in_turn = any(
        readers or not _keep_order([views[index] for index in writers])
        for writers, readers in found
    )

    batch = Batch()
    if dsts.arrays:
        _add_plain(batch, dsts, srcs)
    last = {views[index][0].key: index for index in sorted(overlapping)}
    for index, (to_view, of_view) in sorted(views.items()):
        if index not in overlapping:
            add(batch, to_view, of_view)
        elif in_turn:
            add(batch.ahead(), to_view, of_view)
        elif last[to_view.key] == index:
            add(batch, to_view, of_view, alone=True)
    written = dsts.tensors + [view.tensor for view, _ in views.values() if view.tensor is not None]
    batch.first_steps += [lambda: _torch.mark_changed(written), *pairs.assignments]
    batch.last_steps += pairs.loads
    return batch
