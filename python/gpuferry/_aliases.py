"""Which arrays share memory."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ._view import View

_MOST_COMPARED = 128  # more interleaved views than this are taken to share
_MOST_WALKED = 64  # for more ranges, NumPy is quicker to find that none overlap
_MOST_WORK: Any = 1000  # for NumPy to decide it, whose annotations allow only two values


def _are_apart(starts: list[int], sizes: list[int]) -> bool:
    lows = np.fromiter(starts, np.uint64, len(starts))
    highs = lows + np.fromiter(sizes, np.uint64, len(sizes))
    return bool((np.sort(lows)[1:] >= np.sort(highs)[:-1]).all())


def spans(views: list[View]) -> tuple[list[int], list[int]]:
    """Their bounds, as `clusters` takes them."""
    starts = [view.address - view.geometry.below for view in views]
    return starts, [view.geometry.span for view in views]


def clusters(starts: list[int], sizes: list[int]) -> Iterator[list[int]]:
    """The indices of each set of two or more ranges that overlap, in order of address."""
    if len(starts) > _MOST_WALKED and _are_apart(starts, sizes):
        return
    found: list[int] = []
    end = 0
    for index in sorted(range(len(starts)), key=starts.__getitem__):
        low, high = starts[index], starts[index] + sizes[index]
        if low >= end:
            if len(found) > 1:
                yield found
            found = [index]
            end = high
        else:
            found.append(index)
            end = max(end, high)
    if len(found) > 1:
        yield found


def _split(views: list[View], cluster: list[int]) -> list[list[int]]:
    """Columns of one matrix have bounds that overlap, and yet may have no element in common."""
    if len(cluster) > _MOST_COMPARED or all(views[i].is_dense() for i in cluster):
        return [cluster]
    # NumPy only looks at the addresses, but takes none that is zero.
    arrays = {i: replace(views[i], address=views[i].address + 4096).as_numpy() for i in cluster}
    sets = {i: [i] for i in cluster}
    for a, b in itertools.combinations(cluster, 2):
        if sets[a] is not sets[b] and np.may_share_memory(arrays[a], arrays[b], _MOST_WORK):
            joined = sets[a] + sets[b]
            sets.update(dict.fromkeys(joined, joined))
    return list({id(members): members for members in sets.values()}.values())


def sharing(views: list[View]) -> list[list[int]]:
    """Parts the views' indices into sets whose copies must share memory too."""
    spaces: dict[tuple[object, ...], list[int]] = {}
    for index, view in enumerate(views):
        if view.nbytes:
            # torch.save refuses a storage that has tensors of two dtypes.
            kind = view.dtype.torch and (view.dtype.torch, view.address % view.dtype.itemsize)
            spaces.setdefault((view.device, view.memory, view.stream, kind), []).append(index)
    found = []
    for members in spaces.values():
        if len(members) > 1:
            for cluster in clusters(*spans([views[i] for i in members])):
                found += _split(views, [members[i] for i in cluster])
    taken = {index for members in found for index in members}
    return found + [[index] for index in range(len(views)) if index not in taken]
