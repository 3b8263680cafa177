"""Host memory for results, which is used again so that it takes no page faults.

Each block comes from its library's own allocator, so its arrays are like any others. The pool keeps
a reference to it, and knows that it is free when that is the only one.
"""

import contextlib
import functools
import os
import sys
import threading
import time
import weakref
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import _native

SMALLEST = 128 << 10  # malloc itself reuses what is smaller
_HUGE = 4 << 20
_MOST_TRIES = 8
_SWEEP_SECONDS = 5.0
_MOST_SWEEPS = 24  # after which a block that is still in use is left to its owner


@functools.cache
def _budget() -> int:
    if text := os.environ.get("GPUFERRY_RESULTS", "").strip():
        try:
            return _native.parse_size(text)
        except ValueError as error:
            raise ValueError(f"GPUFERRY_RESULTS: {error}") from None
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    root = Path("/sys/fs/cgroup")
    limits = [root / "memory/memory.limit_in_bytes"]
    with contextlib.suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::")[2].strip())
        limits += [
            root / str(level).lstrip("/") / "memory.max" for level in (group, *group.parents)
        ]
    for limit in limits:
        with contextlib.suppress(OSError, ValueError):
            memory = min(memory, int(limit.read_text()))
    ranks = os.environ.get("LOCAL_WORLD_SIZE", "")
    return memory // 8 // (max(int(ranks), 1) if ranks.isdigit() else 1)


@dataclass(eq=False, slots=True)
class _Block:
    memory: Any  # a NumPy array of bytes, or a PyTorch storage
    address: int
    size: int
    for_torch: bool
    sweeps: int = 0
    was_free: bool = False

    def is_free(self) -> bool:
        # Twice, since another thread may trade a tensor for its storage in between.
        return not (self._has_tensors() or self._has_references() or self._has_tensors())

    def _has_references(self) -> bool:
        others = sys.getrefcount(self.memory) - _OWN_REFERENCES
        return others + weakref.getweakrefcount(self.memory) > 0

    def _has_tensors(self) -> bool:
        if not self.for_torch:
            return False
        return bool(sys.modules["torch"]._C._storage_Use_Count(self.memory._cdata) > 1)

    def is_unchanged(self) -> bool:
        """Its last owner may have resized it, shared it or lent it to NumPy."""
        memory = self.memory
        if not self.for_torch:
            return bool(memory.flags.writeable and memory.nbytes == self.size)
        same = (memory.data_ptr(), memory.nbytes()) == (self.address, self.size)
        return bool(same and memory.resizable())


def _count_own_references() -> int:
    block = _Block(object(), 0, 0, False)
    return sys.getrefcount(block.memory)


_OWN_REFERENCES = _count_own_references()


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._by_kind: dict[tuple[int, bool], deque[_Block]] = {}
        self._by_age: dict[_Block, None] = {}
        self._sweeping = False
        self.size = 0

    def _remove(self, block: _Block) -> None:
        kind = block.size, block.for_torch
        self._by_kind[kind].remove(block)
        if not self._by_kind[kind]:
            del self._by_kind[kind]
        del self._by_age[block]
        self.size -= block.size

    def _reuse(self, size: int, for_torch: bool) -> _Block | None:
        alike = self._by_kind.get((size, for_torch), deque())
        for _ in range(min(len(alike), _MOST_TRIES)):
            block = alike[0]
            if not block.is_free():
                alike.rotate(-1)
                continue
            self._remove(block)
            if block.is_unchanged():
                return block
        return None

    def _keep(self, block: _Block) -> None:
        while self.size + block.size > _budget():
            oldest = next(iter(self._by_age), None)
            # One that was handed out just now is of the same batch, and as good as this one.
            if oldest is None or block.size > _budget() or not (oldest.sweeps or oldest.is_free()):
                return
            self._remove(oldest)
        self._by_kind.setdefault((block.size, block.for_torch), deque()).append(block)
        self._by_age[block] = None
        self.size += block.size
        if not self._sweeping:
            with contextlib.suppress(RuntimeError):  # at exit
                threading.Thread(target=self._run, name="gpuferry-results", daemon=True).start()
                self._sweeping = True

    def take(self, size: int, for_torch: bool) -> tuple[Any, int]:
        with self._lock:
            try:
                block = self._reuse(size, for_torch)
                block = block or _Block(*_allocate(size, for_torch), size, for_torch)
                block.sweeps, block.was_free = 0, False
                if not for_torch or hasattr(sys.modules["torch"]._C, "_storage_Use_Count"):
                    self._keep(block)
            except BaseException:  # Ctrl-C can leave these at odds, and they are only a cache
                self._by_kind, self._by_age, self.size = {}, {}, 0
                raise
            return block.memory, block.address

    def sweep(self) -> None:
        """Lets go of what has been free since the last time."""
        with self._lock:
            gone = []
            for block in list(self._by_age):
                is_free = block.is_free()
                block.sweeps += 1
                if (is_free and block.was_free) or block.sweeps > _MOST_SWEEPS:
                    self._remove(block)
                    gone.append(block)  # unmapping is slow, so it comes after the lock
                block.was_free = is_free

    def _run(self) -> None:
        while True:
            time.sleep(_SWEEP_SECONDS)
            self.sweep()
            with self._lock:
                if not self._by_age:
                    self._sweeping = False
                    return


def _allocate(size: int, for_torch: bool) -> tuple[Any, int]:
    if not for_torch:
        array = np.empty(size, np.uint8)  # NumPy asks for huge pages itself
        return array, _native.address_of(array)
    try:
        storage = sys.modules["torch"].UntypedStorage(size, device="cpu")
    except RuntimeError as error:
        raise MemoryError(f"cannot allocate {size} bytes for a tensor") from error
    if size >= _HUGE:
        _native.advise_huge_pages(storage.data_ptr(), size)
    return storage, storage.data_ptr()


pool = _Pool()
os.register_at_fork(after_in_child=pool.reset)


def take(size: int, for_torch: bool) -> tuple[Any, int]:
    """A NumPy array of bytes or a PyTorch storage, and its address."""
    if size >= SMALLEST:
        return pool.take(size, for_torch)
    return _allocate(size, for_torch)
