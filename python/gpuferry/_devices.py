"""gpuferry's contexts. Each is closed when nothing refers to its `Device` any more."""

import functools
import os
import re
import sys
import threading
from typing import Any, Literal

from . import _drivers, _native, _torch
from ._drivers import CUDA, HIP, Driver
from ._finalizers import WeakSet, finalize
from ._imported import imported_class
from ._native import DeviceError

_CACHED_QUEUES = 64
_OTHER_TORCH_DEVICES = ("cpu", "meta", "mps", "xla", "xpu")  # never taken for part of a name

# A queue keeps its transfers in order, so those that somebody is waiting for have their own, apart
# from those in the background. Transfers with events need a queue that has no others.
Purpose = Literal["awaited", "background", "snapshots", "inline", "events", "attached"]


class Device:
    def __init__(self, context: int, name: str, handle: int) -> None:
        finalize(self, _native.close, context)
        self.context = context
        self.name = name
        self.handle = handle
        self.api, _, ordinal = name.partition(":")
        self.ordinal = int(ordinal or 0)
        self.driver = _drivers.BY_API.get(self.api)  # None on OpenCL
        self.was_reset = self.driver.reset_detector(handle, context) if self.driver else bool
        self.cl_device = 0  # these two for a context of the application's
        self.attached_stream = 0
        self.snapshots: WeakSet[Any] = WeakSet()
        self._queues: dict[tuple[int, Purpose], object] = {}
        _all.add(self)

    def has_tensors(self) -> bool:
        """Whether the program's PyTorch works on it."""
        return self.api == _torch.api() and _torch.has_cuda()

    def queue(self, stream: int, purpose: Purpose) -> object:
        if purpose == "attached":
            return None
        if not (stream or self.driver):  # with no stream, one queue is all the order there is
            purpose = "awaited"
        queue = self._queues.get((stream, purpose))
        if queue is None:
            for old in list(self._queues)[:-_CACHED_QUEUES]:
                if old[0]:
                    self._queues.pop(old, None)
            queue = _native.create_queue(self.context, stream, purpose == "inline")
            queue = self._queues.setdefault((stream, purpose), queue)
        return queue

    # ---- CUDA and HIP ----

    @functools.cached_property
    def fencing(self) -> tuple[int, object]:
        """An event and a buffer that calls must name, though nothing reads either."""
        assert self.driver
        return self.driver.create_event(self.handle), _native.create_buffer(self.context, 0)[0]

    def hold(self, stream: int, ticket: int) -> None:
        _native.hold_stream(self.queue(stream, "inline"), self.fencing[1], ticket)

    def order(self, first: int, then: int) -> None:
        assert self.driver
        self.driver.order(self.handle, first, then)

    def copy(self, stream: int, copies: list[tuple[int, int, int]]) -> None:
        assert self.driver
        self.driver.copy(self.handle, stream, copies)

    def free_bytes(self) -> int:
        assert self.driver
        return self.driver.free_bytes(self.handle)


_opening = threading.RLock()
_all: WeakSet[Device] = WeakSet()
_opened: dict[str, Device] = {}


def _after_fork() -> None:
    global _opening
    _opening = threading.RLock()
    for device in _opened.values():
        if device.driver:
            device.driver.refuse_calls()


os.register_at_fork(after_in_child=_after_fork)


def _open(name: str) -> Device:
    with _opening:
        if name not in _opened:
            device = Device(*_native.open(name))
            _opened[name] = _opened.setdefault(device.name, device)
        return _opened[name]


def numbered(driver: Driver, ordinal: int) -> Device:
    name = f"{driver.api}:{ordinal}"
    device = _opened.get(name)
    if device is not None and not device.was_reset():
        return device
    with _opening:
        if device is not None and _opened.get(name) is device:
            del _opened[name]
        return _open(name)


def of_tensors(ordinal: int) -> Device:
    if _torch.api() == CUDA.api:
        return numbered(CUDA, ordinal)
    HIP.check_framework("torch")
    return numbered(HIP, ordinal)


def current(driver: Driver) -> Device:
    torch = sys.modules.get("torch")
    if torch and driver.api == _torch.api() and torch.cuda.is_initialized():
        return of_tensors(torch.cuda.current_device())  # it may put off telling the driver
    return numbered(driver, driver.current_ordinal())


def of_opencl_queue(queue: Any) -> Device:
    """The queue keeps the device open, so that it goes when the application's context does."""
    device: Device | None = getattr(queue, "_gpuferry_device", None)
    if device is None:
        context, cl_device = queue.context.int_ptr, queue.device.int_ptr
        with _opening:
            ours = (opened for opened in _opened.values() if opened.handle == context)
            attached = (d for d in _all if (d.handle, d.cl_device) == (context, cl_device))
            device = next(ours, None) or next(attached, None)
            if device is None:
                device = Device(*_native.attach_opencl(queue.int_ptr))
                device.cl_device, device.attached_stream = cl_device, queue.int_ptr
        queue._gpuferry_device = device
    return device


def _has_rocm_framework() -> bool:
    cupy = sys.modules.get("cupy.cuda.runtime")
    return _torch.api() == HIP.api or getattr(cupy, "is_hip", False)


@functools.cache
def _first_with_a_device(*apis: str) -> str:
    causes = []
    for api in apis:
        try:
            _ = _open(api) if api == "opencl" else current(_drivers.BY_API[api])
        except DeviceError as cause:
            causes.append(str(cause))
        else:
            return api
    raise DeviceError(f"there is no device: {'; '.join(causes)}")


@functools.cache
def _default_api(for_rocm: bool) -> str:
    if for_rocm:
        return _first_with_a_device("hip", "cuda", "opencl")
    # In a program with no use for HIP, only PyOpenCL could take an array on an AMD GPU.
    return _first_with_a_device(
        "cuda", *(["hip", "opencl"] if HIP.is_loaded() else ["opencl", "hip"])
    )


def default_driver() -> Driver:
    """For an ordinal or an address that comes with no API."""
    if _has_rocm_framework() or os.environ.get("GPUFERRY_DEVICE", "").startswith(HIP.api):
        return HIP
    return CUDA if CUDA.is_installed() else _drivers.BY_API[_first_with_a_device("cuda", "hip")]


def _resolve(name: str) -> str:
    """The C library knows the other ways to name a device."""
    if name.lower().partition(":")[0] not in _OTHER_TORCH_DEVICES:
        try:
            context, found, _ = _native.open(name)
        except ValueError as error:
            raise DeviceError(str(error)) from None
        _native.close(context)
        if found.partition(":")[0] in ("cuda", "hip", "opencl"):
            return found
    raise DeviceError(f"{name!r} is not a device of CUDA, HIP or OpenCL, such as 'cuda:0'")


@functools.lru_cache(64)
def _parse(name: str) -> tuple[str, int | None]:
    found = re.fullmatch(r"(auto|cuda|hip|opencl)(?::(\d+))?", name.replace(" ", "").lower())
    if not found:
        return _parse(_resolve(name.strip()))
    return found[1], None if found[2] is None else int(found[2])


def is_queue(device: object) -> bool:
    return isinstance(device, imported_class("pyopencl", "CommandQueue"))


def api_and_ordinal(device: object) -> tuple[str, int | None]:
    """From None, a GPU's ordinal, a name, a torch.device or a PyOpenCL queue."""
    if device is None:
        device = os.environ.get("GPUFERRY_DEVICE", "").strip() or "auto"
    elif isinstance(device, int):
        device = f"{_torch.api() if _torch.has_cuda() else default_driver().api}:{device}"
    elif is_queue(device):
        return "opencl", None
    elif type(device).__module__.startswith("pyopencl"):
        raise DeviceError(f"name the device by a CommandQueue, not a {type(device).__name__}")
    api, ordinal = _parse(str(device))
    if api == "cuda":
        return _torch.api(), ordinal  # PyTorch for ROCm calls its devices so
    return _default_api(_has_rocm_framework()) if api == "auto" else api, ordinal


def named(device: object) -> Device:
    if is_queue(device):
        return of_opencl_queue(device)
    api, ordinal = api_and_ordinal(device)
    if driver := _drivers.BY_API.get(api):
        return current(driver) if ordinal is None else numbered(driver, ordinal)
    return _open(api if ordinal is None else f"{api}:{ordinal}")


def pinned_bytes() -> int:
    """The host memory that gpuferry has pinned in this process."""
    with _opening:
        return sum(_native.pinned_bytes(device.context) for device in _all)
