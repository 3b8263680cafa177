"""Copying a download's sources in device memory, so that their stream can go on at once."""

from __future__ import annotations

import sys
import threading

from . import _native, _torch
from ._transfers import Transfers, size_of

# Less than this holds the stream no longer than a snapshot takes to arrange.
LEAST_BYTES = 1 << 20
_ALIGNMENT = 256
# Each piece takes one of the stream's 1,000 commands. Past this many, small ones are not worth it.
_MOST_PIECES = 900
_SMALL = 64 << 10

_reserving = threading.Lock()


class Snapshot:
    """Device memory that counts against the budget for as long as it is referred to."""

    def __init__(self, downloads: Transfers, size: int) -> None:
        device = downloads.device
        self.size = size
        self.owner: object
        # From PyTorch's cache, since freeing it in the driver would stall the job.
        if downloads.sample.dtype.torch is not None and device.has_tensors():
            try:
                self.owner = tensor = _torch.empty(size, device.ordinal)
            except sys.modules["torch"].cuda.OutOfMemoryError as error:
                raise MemoryError from error
            self.address = tensor.data_ptr()
            # The cache may have given memory that the current stream is still using.
            device.order(_torch.stream(device.ordinal), downloads.stream)
        else:
            self.owner, self.address = _native.create_buffer(device.context, size)
        device.snapshots.add(self)


def _room(downloads: Transfers) -> int:
    """A quarter of what would be free without any snapshot, less what those have taken."""
    taken: int = sum(snapshot.size for snapshot in downloads.device.snapshots)
    return (downloads.device.free_bytes() + taken) // 4 - taken


def _padded(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def take(downloads: Transfers) -> tuple[Snapshot, Transfers] | None:
    """Takes the pieces that fit out of `downloads`, and gives the downloads of their copies."""
    if sum(map(size_of, downloads.pieces)) < LEAST_BYTES:
        return None
    least = _SMALL if len(downloads.pieces) > _MOST_PIECES else 0
    chosen: list[_native.Piece] = []
    rest: list[_native.Piece] = []
    size = 0
    with _reserving:
        room = _room(downloads) // _ALIGNMENT * _ALIGNMENT
        for piece in sorted(downloads.pieces, key=size_of):
            _, address, host, length = piece
            fits = min(length, room - size) if length >= least else 0
            if fits < min(length, LEAST_BYTES):
                rest.append(piece)
                continue
            chosen.append((0, address, host, fits))
            size += _padded(fits)
            if fits < length:
                rest.append((0, address + fits, host + fits, length - fits))
        try:
            snapshot = Snapshot(downloads, size) if chosen else None
        except MemoryError:
            return None
    if snapshot is None:
        return None
    copies, pieces, at = [], [], snapshot.address
    for _, address, host, length in chosen:
        copies.append((at, address, length))
        pieces.append((0, at, host, length))
        at += _padded(length)
    downloads.device.copy(downloads.stream, copies)
    downloads.pieces = rest
    return snapshot, downloads.with_only(pieces, [])
