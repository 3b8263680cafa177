"""The transfers of one call that share a device, a stream and a direction."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import itemgetter

from . import _native
from ._devices import Device, Purpose
from ._view import View

_LARGE = 1 << 20
_MOST_PIECES = 1 << 22  # FERRY_MAX_PIECES
_MOST_ALONE_ON_A_STREAM = 64  # whose queue has room for about 1,000 commands

size_of = itemgetter(3)


@dataclass(slots=True)
class Shaped:
    """A transfer that is not one range on each side."""

    submit: Callable[[_native.Lane], None]
    size: int
    host: View


def strided(device: View, host: View) -> Shaped:
    place = device.memory, device.address, host.address
    steps = zip(device.shape, host.strides, device.strides, strict=True)
    dimensions = [step for step in steps if step[0] > 1]
    return Shaped(
        lambda lane: _native.submit_view(lane, place, device.dtype.itemsize, dimensions),
        device.nbytes,
        host,
    )


@dataclass(slots=True)
class Transfers:
    device: Device
    stream: int
    upload: bool
    sample: View  # one of the device's arrays, by which to know their library
    pieces: list[_native.Piece] = field(default_factory=list)
    shaped: list[Shaped] = field(default_factory=list)
    needs_marker: bool = False  # the framework has enqueued a copy

    def with_only(self, pieces: list[_native.Piece], shaped: list[Shaped]) -> Transfers:
        return Transfers(self.device, self.stream, self.upload, self.sample, pieces, shaped)

    def take_from(self, size: int) -> Transfers:
        """Takes out those of that size or more."""
        large = self.with_only(
            [piece for piece in self.pieces if piece[3] >= size],
            [transfer for transfer in self.shaped if transfer.size >= size],
        )
        self.pieces = [piece for piece in self.pieces if piece[3] < size]
        self.shaped = [transfer for transfer in self.shaped if transfer.size < size]
        return large

    def host_ranges(self) -> list[tuple[int, int]]:
        flat = [(host, host + size) for _, _, host, size in self.pieces]
        return flat + [transfer.host.bounds() for transfer in self.shaped]

    def _goes_alone(self, piece: _native.Piece) -> bool:
        """The library spots pinned memory and untouched pages only in a transfer of one range."""
        _, _, host, size = piece
        if not self.upload and size >= 4 * _LARGE and not _native.is_resident(host + size // 2):
            return True
        return self.device.driver is not None and self.device.driver.knows(host)

    def _batches(self, on_stream: bool) -> list[list[_native.Piece]]:
        pieces = self.pieces
        if len(pieces) < 2 or max(map(size_of, pieces)) < _LARGE:
            return [pieces]
        small = [piece for piece in pieces if piece[3] < _LARGE]
        large = [piece for piece in pieces if piece[3] >= _LARGE]
        if on_stream:  # where only a single range gets the copy engine
            few = len(large) <= _MOST_ALONE_ON_A_STREAM
            return [small, *([piece] for piece in large)] if few else [pieces]
        together: list[_native.Piece] = []
        batches = [small, together]
        for piece in large:
            if self._goes_alone(piece):
                batches.append([piece])
            else:
                together.append(piece)
        return batches

    def submit(self, purpose: Purpose, tickets: list[int]) -> None:
        device = self.device
        if self.pieces or self.shaped:
            event = device.fencing[0] if purpose == "events" else 0
            lane = device.context, device.queue(self.stream, purpose), self.upload, event, tickets
            on_stream = device.driver is not None and purpose in ("inline", "events")
            for batch in self._batches(on_stream):
                for start in range(0, len(batch), _MOST_PIECES):
                    _native.submit_pieces(lane, batch[start : start + _MOST_PIECES])
            for transfer in self.shaped:
                transfer.submit(lane)
        if self.needs_marker:
            queue = device.queue(self.stream, "awaited")
            _native.submit_marker((device.context, queue, False, 0, tickets))
