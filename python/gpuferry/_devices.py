"""gpuferry's contexts. Each is closed when nothing refers to its `Device` any more."""

import functools
import os
import re
import sys
import threading
import weakref
from typing import Any, Literal

from . import _cuda, _native
from ._native import DeviceError

_CACHED_QUEUES = 64

# A queue keeps its transfers in order, so those that somebody is waiting for have their own, apart
# from those in the background. Transfers with events need a queue that has no others.
Purpose = Literal["awaited", "background", "snapshots", "inline", "events", "attached"]


class Device:
    def __init__(self, context: int, name: str, handle: int) -> None:
        self.context = context
        self.name = name
        self.handle = handle
        self.is_cuda = name.startswith("cuda")
        self.ordinal = int(name.partition(":")[2] or 0)
        self.cuda_id = _cuda.context_id(handle) if self.is_cuda else None
        self.cl_device = 0  # these two for a context of the application's
        self.attached_stream = 0
        self.snapshots: weakref.WeakSet[Any] = weakref.WeakSet()
        self._queues: dict[tuple[int, Purpose], object] = {}
        weakref.finalize(self, _native.close, context).atexit = False  # type: ignore[misc]
        _all.add(self)

    def queue(self, stream: int, purpose: Purpose) -> object:
        if purpose == "attached":
            return None
        if not (stream or self.is_cuda):  # with no stream, one queue is all the order there is
            purpose = "awaited"
        queue = self._queues.get((stream, purpose))
        if queue is None:
            for old in list(self._queues)[:-_CACHED_QUEUES]:
                if old[0]:
                    self._queues.pop(old, None)
            queue = _native.create_queue(self.context, stream, purpose == "inline")
            queue = self._queues.setdefault((stream, purpose), queue)
        return queue

    @functools.cached_property
    def fencing(self) -> tuple[int, object]:
        """An event and a buffer that calls must name, though nothing reads either."""
        return _cuda.create_event(self.handle), _native.create_buffer(self.context, 0)[0]

    def hold(self, stream: int, ticket: int) -> None:
        _native.hold_stream(self.queue(stream, "inline"), self.fencing[1], ticket)


_opening = threading.RLock()
_all: weakref.WeakSet[Device] = weakref.WeakSet()
_opened: dict[str, Device] = {}
_attached: weakref.WeakValueDictionary[tuple[int, int], Device] = weakref.WeakValueDictionary()


def _open(name: str) -> Device:
    with _opening:
        if name not in _opened:
            device = Device(*_native.open(name))
            _opened[name] = _opened.setdefault(device.name, device)
        return _opened[name]


def cuda(ordinal: int) -> Device:
    name = f"cuda:{ordinal}"
    device = _opened.get(name)
    if device is not None and _cuda.context_id(device.handle) == device.cuda_id:
        return device
    with _opening:
        if device is not None and _opened.get(name) is device:  # the application has reset it
            del _opened[name]
        return _open(name)


def of_opencl_queue(queue: Any) -> Device:
    """The queue keeps the device open, so that it goes when the application's context does."""
    device: Device | None = getattr(queue, "_gpuferry_device", None)
    if device is None:
        key = queue.context.int_ptr, queue.device.int_ptr
        with _opening:
            ours = (opened for opened in _opened.values() if opened.handle == key[0])
            device = next(ours, None) or _attached.get(key)
            if device is None:
                device = _attached[key] = Device(*_native.attach_opencl(queue.int_ptr))
                device.cl_device, device.attached_stream = key[1], queue.int_ptr
        queue._gpuferry_device = device
    return device


def _current_cuda() -> Device:
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():  # it may put off telling the driver
        return cuda(torch.cuda.current_device())
    return cuda(_cuda.current_ordinal())


@functools.cache
def _default_api() -> str:
    try:
        _current_cuda()
    except DeviceError as no_cuda:
        try:
            _open("opencl")
        except DeviceError as no_opencl:
            raise DeviceError(f"there is no device: {no_cuda}; {no_opencl}") from None
        return "opencl"
    return "cuda"


@functools.lru_cache(64)
def _parse(name: str) -> tuple[str, int | None]:
    found = re.fullmatch(r"(cuda|opencl)(?::(\d+))?", name.replace(" ", "").lower())
    if not found:
        raise DeviceError(f"{name!r} is not a supported device, such as 'cuda:0' or 'opencl'")
    return found[1], None if found[2] is None else int(found[2])


def is_queue(device: object) -> bool:
    module = sys.modules.get("pyopencl")
    return module is not None and isinstance(device, module.CommandQueue)


def api_and_ordinal(device: object) -> tuple[str, int | None]:
    """From None, a CUDA ordinal, a name, a torch.device or a PyOpenCL queue."""
    if device is None:
        device = os.environ.get("GPUFERRY_DEVICE", "").strip() or _default_api()
    elif is_queue(device):
        return "opencl", None
    return _parse(f"cuda:{device}" if isinstance(device, int) else str(device))


def named(device: object) -> Device:
    if is_queue(device):
        return of_opencl_queue(device)
    api, ordinal = api_and_ordinal(device)
    if api == "cuda":
        return _current_cuda() if ordinal is None else cuda(ordinal)
    return _open(api if ordinal is None else f"{api}:{ordinal}")


def pinned_bytes() -> int:
    """The host memory that gpuferry has pinned in this process."""
    with _opening:
        return sum(_native.pinned_bytes(device.context) for device in list(_all))
