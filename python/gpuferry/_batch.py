"""Copies between views, gathered and then submitted together."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from . import _native
from ._boxes import boxes, in_device_order, is_nested
from ._devices import Device
from ._future import Pending, begin
from ._view import View, host_scratch


def _copy_on_host(dst: View, src: View) -> None:
    np.copyto(dst.as_numpy(), src.as_numpy())


class Batch:
    """Nothing is written before `submit`, so a bad argument found on the way does no harm."""

    def __init__(self) -> None:
        self._groups: dict[tuple[Device, int, bool], tuple[View, list[tuple[int, ...]]]] = {}
        self._kept: list[object] = []
        self._before: list[Callable[[], object]] = []
        self._after: list[Callable[[], object]] = []

    def keep(self, owner: object) -> None:
        self._kept.append(owner)

    def add(self, dst: View, src: View) -> None:
        if dst.nbytes == 0:
            return
        self._kept += dst, src
        if dst.device and src.device:
            between = host_scratch(src.shape, src.dtype)
            first_leg = Batch()
            first_leg.add(between, src)
            self._before.append(first_leg.run)
            self.add(dst, between)
        elif dst.device:
            self._add_upload(*in_device_order(dst, src))
        elif src.device:
            self._add_download(*in_device_order(src, dst))
        else:
            self._before.append(functools.partial(_copy_on_host, dst, src))

    def _add_upload(self, device: View, host: View) -> None:
        if not is_nested(host):
            packed = host_scratch(host.shape, host.dtype)
            self._before.append(functools.partial(_copy_on_host, packed, host))
            host = packed
        self._add_boxes(device, host, upload=True)

    def _add_download(self, device: View, host: View) -> None:
        # What is broadcast crosses the link once. Those dimensions come last.
        distinct = sum(stride > 0 for stride in device.strides)
        if distinct < len(device.shape) or not is_nested(host):
            device = replace(
                device, shape=device.shape[:distinct], strides=device.strides[:distinct]
            )
            packed = host_scratch(device.shape, device.dtype)
            strides = packed.strides + (0,) * (len(host.shape) - distinct)
            self._after.append(
                functools.partial(
                    _copy_on_host, host, replace(packed, shape=host.shape, strides=strides)
                )
            )
            host = packed
        self._add_boxes(device, host, upload=False)

    def _add_boxes(self, device: View, host: View, upload: bool) -> None:
        assert device.device is not None
        self._kept.append(host)
        _, found = self._groups.setdefault((device.device, device.stream, upload), (device, []))
        found += boxes(device, host)

    def submit(self, device_fence: bool = False) -> Pending:
        for step in self._before:
            step()
        device_fence = device_fence and all(device.is_cuda for device, _, _ in self._groups)
        pending = begin()
        pending.kept = self._kept
        try:
            for (device, stream, upload), (view, found) in self._groups.items():
                queue = device.queue(stream, "events" if device_fence else "following")
                event = device.fencing[0] if device_fence else 0
                _native.submit(device.context, queue, upload, found, pending.tickets, event)
                if device_fence:
                    pending.fences.append((view, pending.tickets[-1]))
        except BaseException:
            pending.abandon()
            raise
        pending.on_end = self._after
        return pending

    def run(self) -> None:
        pending = self.submit()
        try:
            pending.wait()
        finally:
            pending.abandon()
        if pending.error:
            raise pending.error
