"""Which arrays share memory."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ._view import View

_MOST_COMPARED = 128  # more interleaved views than this are taken to share
_MOST_WORK: Any = 1000  # for NumPy to decide it, whose annotations allow only two values


def clusters(bounds: list[tuple[int, int]]) -> Iterator[list[int]]:
    """The indices of each set of two or more ranges that overlap, in order of address."""
    found: list[int] = []
    end = 0
    for index in sorted(range(len(bounds)), key=[low for low, _ in bounds].__getitem__):
        low, high = bounds[index]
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
            for cluster in clusters([views[i].bounds() for i in members]):
                found += _split(views, [members[i] for i in cluster])
    taken = {index for members in found for index in members}
    return found + [[index] for index in range(len(views)) if index not in taken]
