"""Copies between views, gathered and then submitted together in their streams' order."""

from __future__ import annotations

import enum
import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _pending, _snapshots, _torch
from ._devices import Device, Purpose
from ._drivers import HIP
from ._pending import Pending
from ._sources import array_of, current_stream, is_cupy, is_jax, is_pyopencl, view_of
from ._transfers import Transfers, strided
from ._view import View, host_scratch


class Order(enum.Enum):
    """Every transfer starts after its stream's work so far. They differ in what follows them."""

    AWAITED = enum.auto()  # the caller waits for it
    BESIDE = enum.auto()  # the stream goes on beside it
    INLINE = enum.auto()  # the stream waits for it
    # Only a future gives the destination of these two, so the stream need only wait for the read.
    READ_INLINE = enum.auto()
    READ_BY_FENCE = enum.auto()  # for what is large and finds no room, not until `hold_streams`


_FEW_RUNS = 256
_LONG_RUN = 1 << 20

_READS = (Order.READ_INLINE, Order.READ_BY_FENCE)

# Downloads, and the ticket of those among them that their stream is not yet waiting for.
_Fence = tuple[Transfers, int | None]


def _copy_on_host(dst: View, src: View) -> None:
    _pending.settle_host((dst.bounds(), src.bounds()))
    if dst.tensor is not None and src.tensor is not None and not dst.may_meet(src):
        _torch.assign(dst.tensor, src.tensor)
    else:
        np.copyto(dst.as_numpy(), src.as_numpy())


def _copy_range_by_driver(dst: View, src: View) -> None:
    assert dst.device is not None
    dst.device.order(src.stream, dst.stream)
    dst.device.copy(dst.stream, [(dst.address, src.address, dst.nbytes)])
    dst.device.order(dst.stream, src.stream)


def _copy_range_on_opencl(dst: View, src: View) -> None:
    import pyopencl

    queue = pyopencl.CommandQueue.from_int_ptr(dst.stream)
    to, of = (pyopencl.Buffer.from_int_ptr(side.memory) for side in (dst, src))
    offsets = {"dst_offset": dst.address, "src_offset": src.address}
    pyopencl.enqueue_copy(queue, to, of, byte_count=dst.nbytes, **offsets)


def _copier_on_device(dst: View, src: View) -> Callable[[], object] | None:
    """None if only a trip through the host can do it."""
    assert dst.device is not None
    if dst.may_meet(src):
        return None
    if dst.tensor is not None and src.tensor is not None:
        return functools.partial(_torch.assign, dst.tensor, src.tensor)
    if dst.device is not src.device or dst.hides_stream or src.hides_stream:
        return None
    if dst.is_dense() and dst.lies_like(src):
        if dst.device.driver:
            return functools.partial(_copy_range_by_driver, dst, src)
        if dst.stream and dst.stream == src.stream:
            return functools.partial(_copy_range_on_opencl, dst, src)
    if is_cupy(dst.owner) and is_cupy(src.owner) and dst.dtype.numpy is not None:
        return functools.partial(sys.modules["cupy"].copyto, dst.owner, src.owner)
    return None


def _packed_twin(view: View) -> View | None:
    """An array without gaps from the view's own library, if the transfer should go through one.

    On HIP gpuferry has no kernel to gather with, so each of the view's runs would be a copy.
    """
    assert view.device is not None
    if view.device.driver is not HIP or view.hides_stream:
        return None
    if not view.run_bytes() < min(view.nbytes // _FEW_RUNS, _LONG_RUN):
        return None
    if view.tensor is not None:
        return view_of(_torch.allocator_like(view.device.ordinal)(view.tensor))
    if is_cupy(view.owner) and view.dtype.numpy is not None:
        with view.owner.device:
            return view_of(sys.modules["cupy"].empty_like(view.owner))
    return None


def _copy_now(dst: View, src: View) -> None:
    batch = Batch()
    batch.add(dst, src)
    batch.run()


def _purpose(group: Transfers, order: Order) -> Purpose:
    if order is Order.AWAITED:
        return "awaited"
    if order in _READS and group.stream and group.stream == group.device.attached_stream:
        return "attached"  # on OpenCL, where that queue takes snapshots itself
    beside = order is Order.BESIDE or order is Order.READ_BY_FENCE
    return "background" if beside or group.sample.hides_stream else "inline"


def _hold_streams(fences: list[_Fence]) -> None:
    for downloads, ticket in fences:
        stream = current_stream(downloads.sample)
        downloads.device.order(downloads.stream, stream)
        if ticket is not None:
            downloads.device.hold(stream, ticket)


class Batch:
    """Nothing is written before `submit`, so a bad argument found on the way does no harm."""

    def __init__(self) -> None:
        self.kept: list[object] = []
        self.first_steps: list[Callable[[], object]] = []  # what the frameworks copy themselves
        self.last_steps: list[Callable[[], object]] = []  # which read the destinations, in the call
        self.hold_streams: Callable[[], object] | None = None
        self._groups: dict[tuple[Device, int, bool, bool], Transfers] = {}
        self._opencl_arrays: list[tuple[Any, Any]] = []
        self._must_end_in_call = False

    def transfers(self, view: View, upload: bool) -> Transfers:
        """Those of which the view is the device's side."""
        assert view.device is not None
        array = array_of(view)
        if view.memory and is_pyopencl(array):
            self._opencl_arrays.append(view.owner)
        # A stream that is not known cannot be held. JAX never writes to an array, and needs none.
        self._must_end_in_call |= view.hides_stream and not is_jax(array)
        key = view.device, view.stream, upload, view.hides_stream
        if key not in self._groups:
            self._groups[key] = Transfers(view.device, view.stream, upload, view)
        return self._groups[key]

    def add(self, dst: View, src: View, alone: bool = False) -> None:
        """Copies that go `alone` take effect in order, so their destinations may overlap."""
        size = dst.nbytes
        if size == 0:
            return
        self.kept += dst, src
        if dst.device and src.device:
            self._add_between_devices(dst, src, alone)
        elif dst.device or src.device:
            device, host = (dst, src) if dst.device else (src, dst)
            if not alone and (twin := _packed_twin(device)):
                self.add(twin, src)
                if device is src:
                    self.add(dst, twin)
                else:
                    self.last_steps.append(functools.partial(_copy_now, dst, twin))
                return
            group = self.transfers(device, device is dst)
            if not alone and dst.is_dense() and dst.lies_like(src):
                group.pieces.append((device.memory, device.address, host.address, size))
            else:
                group.shaped.append(strided(device, host))
        else:
            self.first_steps.append(functools.partial(_copy_on_host, dst, src))

    def ahead(self) -> Batch:
        """A new batch that runs to its end, after any earlier one, before this one's transfers."""
        batch = Batch()
        self.first_steps.append(batch.run)
        return batch

    def _add_between_devices(self, dst: View, src: View, alone: bool) -> None:
        if dst.key == src.key:
            return
        if copier := _copier_on_device(dst, src):
            self.first_steps.append(copier)
            self.transfers(dst, True).needs_marker = True
            self.transfers(src, False)
            return
        between = host_scratch(src)
        self.first_steps.append(functools.partial(_copy_now, between, src))
        self.add(dst, between, alone)

    def _submit_reads(self, group: Transfers, pending: Pending, by_fence: bool) -> _Fence:
        """On CUDA or HIP. Snapshots come last, so what holds the stream has the link first."""
        taken = _snapshots.take(group)
        if taken:
            self.kept.append(taken[0])
        large = group.take_from(_snapshots.LEAST_BYTES) if by_fence else None
        group.submit("inline", pending.tickets)
        ticket = None
        if large and (large.pieces or large.shaped):
            large.submit("events", pending.tickets)
            ticket = pending.tickets[-1]
        if taken:
            taken[1].submit("snapshots", pending.tickets)
        return group, ticket

    def _submit_all(self, pending: Pending, order: Order) -> None:
        fences = []
        for group in self._groups.values():
            if order in _READS and group.device.driver and not group.sample.hides_stream:
                fences.append(self._submit_reads(group, pending, order is Order.READ_BY_FENCE))
            else:
                group.submit(_purpose(group, order), pending.tickets)
        if order is Order.READ_BY_FENCE and len(fences) == len(self._groups):
            self.hold_streams = functools.partial(_hold_streams, fences)

    def _note_effects(self, pending: Pending, order: Order) -> None:
        """For what cannot learn of them from a stream."""
        if order is Order.INLINE:
            downloads = [group for group in self._groups.values() if not group.upload]
            if ranges := [found for group in downloads for found in group.host_ranges()]:
                _pending.host_writes[pending] = np.array(ranges, np.uint64).T
        if order in (Order.INLINE, Order.READ_INLINE):
            for array, queue in self._opencl_arrays:
                array.add_event(sys.modules["pyopencl"].enqueue_marker(queue))

    def submit(self, order: Order) -> Pending:
        pending = Pending(self.kept, [key[0] for key in self._groups])
        for step in self.first_steps:
            step()
        try:
            try:
                self._submit_all(pending, order)
                self._note_effects(pending, order)
            finally:
                pending.begin()
            if self._must_end_in_call and order in (Order.INLINE, Order.READ_INLINE):
                pending.wait()
            for step in self.last_steps:
                pending.wait()
                pending.check()
                step()
        except BaseException:
            pending.drop()
            raise
        if order in _READS:
            pending.watch()  # which frees the snapshots, however late the future is asked
        return pending

    def run(self) -> None:
        self.submit(Order.AWAITED).finish()
