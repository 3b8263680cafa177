"""gpuferry's context on the application's OpenGL context, which one thread owns."""

import concurrent.futures.thread  # noqa: F401 - see the last lines
import contextlib
import ctypes
import math
import os
import threading
from typing import TYPE_CHECKING

from .. import _native, _pending
from .._finalizers import WeakSet, finalize
from .._pending import Pending

if TYPE_CHECKING:
    from ._capture import Capture

_WINDOW_SYSTEMS = (
    ("libEGL.so.1", "eglGetCurrentContext", "eglGetProcAddress"),
    ("libGL.so.1", "glXGetCurrentContext", "glXGetProcAddressARB"),
)

# Those that were let go of on a thread that may not close them, with their unfinished reads.
_abandoned: dict[int, tuple[threading.Thread, list[Pending]]] = {}

_links: WeakSet["Link"] = WeakSet()
_local = threading.local()
_ending: dict[int, threading.Thread] = {}  # by their identifiers, since `threading` forgets them


def _this_thread() -> threading.Thread:
    return _ending.get(threading.get_ident()) or threading.current_thread()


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
    if _this_thread() is not owner:
        _abandoned[pointer] = owner, reads
        return
    _abandoned.pop(pointer, None)
    _native.close(pointer)
    for read in reads:
        _pending.has_ended(read, 0)


def _close_abandoned() -> None:
    for pointer, (owner, reads) in list(_abandoned.items()):
        if owner is _this_thread():
            _close(pointer, owner, reads)


def _end_thread(thread: threading.Thread, identifier: int) -> None:
    """No other thread could finish its reads, or free its readers."""
    if threading.get_ident() != identifier:  # after a fork, or at exit
        return
    _ending[identifier] = thread
    try:
        for link in _links:
            if link.is_on_owner():
                link.close()
        _close_abandoned()
    finally:
        del _ending[identifier]


class _ThreadEnd:
    """Kept in a thread's local data, which goes as the last thing that the thread does."""

    def __init__(self) -> None:
        thread = threading.current_thread()
        # A thread that Python did not start loses that data after each callback.
        if thread is not threading.main_thread() and type(thread).__name__ != "_DummyThread":
            finalize(self, _end_thread, thread, threading.get_ident())


class Context:
    """Closed when nothing refers to it, which borrowed frames do."""

    def __init__(self) -> None:
        _close_abandoned()
        if not hasattr(_local, "end"):
            _local.end = _ThreadEnd()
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
        self.captures: WeakSet[Capture] = WeakSet()
        self._process = os.getpid()
        _links.add(self)

    def is_on_owner(self) -> bool:
        return _this_thread() is self.owner

    def get(self) -> Context:
        if self.context is None:
            raise ValueError("the reader is closed")
        if not self.is_on_owner():
            raise _native.Error(f"the reader belongs to the thread that made it, {self.owner.name}")
        return self.context

    def finish(self) -> None:
        """Ends what other threads may be waiting for. In a forked child, that is the parent's."""
        if self.context is not None and self._process == os.getpid():
            self.get().finish_reads()
            for capture in self.captures:
                capture.finish()

    def close(self) -> None:
        self.finish()
        if self._process == os.getpid():
            for capture in self.captures:
                capture._detach()
        self.context = None


def _finish_before_joins() -> None:
    for link in _links:
        if link.is_on_owner():
            link.finish()


# Python joins its threads before it runs `atexit`, and one may be waiting for frames. The last hook
# runs first, so this comes after the import of the thread pools, whose own hook joins them.
with contextlib.suppress(RuntimeError):  # at exit
    threading._register_atexit(_finish_before_joins)  # type: ignore[attr-defined]
