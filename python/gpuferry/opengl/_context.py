"""gpuferry's context on the application's OpenGL context, which one thread owns."""

import contextlib
import ctypes
import math
import threading

from .. import _native, _pending
from .._finalizers import finalize
from .._pending import Pending

_WINDOW_SYSTEMS = (
    ("libEGL.so.1", "eglGetCurrentContext", "eglGetProcAddress"),
    ("libGL.so.1", "glXGetCurrentContext", "glXGetProcAddressARB"),
)

# Those that were let go of on a thread that may not close them, with their unfinished reads.
_abandoned: dict[int, tuple[threading.Thread, list[Pending]]] = {}


def _find_loader() -> int:
    for name, current, loader in _WINDOW_SYSTEMS:
        with contextlib.suppress(OSError):
            library = ctypes.CDLL(name)
            library_current = getattr(library, current)
            library_current.restype = ctypes.c_void_p
            if library_current():
                return ctypes.cast(getattr(library, loader), ctypes.c_void_p).value or 0
    raise _native.DeviceError("no OpenGL context of EGL or GLX is current on this thread")


def _close(pointer: int, owner: threading.Thread, reads: list[Pending]) -> None:
    if threading.current_thread() is not owner:
        _abandoned[pointer] = owner, reads
        return
    _abandoned.pop(pointer, None)
    _native.close(pointer)
    for read in reads:
        _pending.has_ended(read, 0)


class Context:
    """Closed when nothing refers to it, which borrowed frames do."""

    def __init__(self) -> None:
        for pointer, (owner, reads) in list(_abandoned.items()):
            if owner is threading.current_thread():
                _close(pointer, owner, reads)
        self.owner = threading.current_thread()
        # No thread can finish these in the background, so they keep their memory alive from here.
        self.reads: list[Pending] = []
        self.pointer = _native.attach_opengl(_find_loader())
        finalize(self, _close, self.pointer, self.owner, self.reads)

    def forget_ended_reads(self) -> None:
        while self.reads and _pending.has_ended(self.reads[0], 0):
            del self.reads[0]

    def finish_reads(self) -> None:
        while self.reads:
            _pending.has_ended(self.reads[0], math.inf)
            del self.reads[0]


class Link:
    """How a reader's images and captures reach its context, until it is closed."""

    def __init__(self) -> None:
        self.context: Context | None = Context()
        self.owner = self.context.owner

    def is_on_owner(self) -> bool:
        return threading.current_thread() is self.owner

    def get(self) -> Context:
        if self.context is None:
            raise ValueError("the reader is closed")
        if not self.is_on_owner():
            raise _native.Error(f"the reader belongs to the thread that made it, {self.owner.name}")
        return self.context
