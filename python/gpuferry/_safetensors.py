"""Loading safetensors files straight to a device."""

import contextlib
import json
import math
import mmap
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np

from . import _devices, _dtypes, _moves
from ._batch import Batch, Order
from ._future import Future
from ._torch import uncompiled
from ._view import View, row_major_strides

# One window's tensors are allocated, and another's pages dropped, while a third is moving.
_WINDOW = 128 << 20
_IN_FLIGHT = 3

_DTYPES = {
    "BOOL": "bool",
    "BF16": "bfloat16",
    "C64": "complex64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def _dtype(code: str, name: str, framework: str) -> _dtypes.DType:
    if code not in _DTYPES:
        raise TypeError(f"{name} has the dtype {code}, which gpuferry cannot load")
    if framework == "numpy":
        return _dtypes.from_numpy(_dtypes.DType(_DTYPES[code], 0).to_numpy())
    import torch

    return _dtypes.from_torch(getattr(torch, _DTYPES[code]))


def _files(path: Path) -> dict[Path, set[str] | None]:
    """With the names that an index wants from each."""
    if path.is_dir():
        found = sorted(path.glob("*.safetensors.index.json")) or sorted(path.glob("*.safetensors"))
        if not found:
            raise FileNotFoundError(f"{path} has no .safetensors file, and no index of any")
        if found[0].suffix != ".json":
            return dict.fromkeys(found)
        if len(found) > 1:
            raise ValueError(f"{path} has {len(found)} indexes; name one, such as {found[0].name}")
        path = found[0]
    if path.suffix != ".json":
        return {path: None}
    index = json.loads(path.read_bytes())
    if not isinstance(index, dict) or not isinstance(index.get("weight_map"), dict):
        raise ValueError(f"{path} has no weight_map, so it is not an index of safetensors files")
    wanted: dict[Path, set[str]] = {}
    for name, file in index["weight_map"].items():
        wanted.setdefault(path.parent / file, set()).add(name)
    return dict(sorted(wanted.items()))


def _entries(path: Path, descriptor: int) -> list[tuple[str, tuple[int, ...], str]]:
    """Each tensor's name, shape and dtype, in the file's order."""
    from safetensors import SafetensorError, safe_open

    try:
        # By its descriptor, so that the header is of the file that gets mapped.
        with safe_open(f"/proc/self/fd/{descriptor}", "numpy") as parsed:
            slices = {name: parsed.get_slice(name) for name in parsed.offset_keys()}
            return [(name, tuple(s.get_shape()), s.get_dtype()) for name, s in slices.items()]
    except SafetensorError as error:
        raise ValueError(f"{path} is not a valid safetensors file: {error}") from error


def _map(path: Path, wanted: set[str] | None, framework: str) -> dict[str, View]:
    """Each view's owner is the whole file's bytes, and its mapping."""
    with path.open("rb") as file:
        entries = _entries(path, file.fileno())
        pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    with contextlib.suppress(OSError):  # it makes a cold file's faults read 2 MiB at a time
        pages.madvise(mmap.MADV_HUGEPAGE)
    whole = np.frombuffer(pages, np.uint8)
    # The library has checked that the tensors leave no gap, and end where the file does.
    address = whole.ctypes.data + whole.size
    views = {}
    for name, shape, code in reversed(entries):
        dtype = _dtype(code, name, framework)
        address -= math.prod(shape) * dtype.itemsize
        strides = row_major_strides(shape, dtype.itemsize)
        views[name] = View((whole, pages), address, shape, strides, dtype, read_only=True)
    if missing := (wanted or set()) - views.keys():
        raise ValueError(f"the index puts {min(missing)} in {path}, which lacks it")
    return {name: views[name] for name in reversed(views) if wanted is None or name in wanted}


def _windows(views: dict[str, View]) -> Iterator[dict[str, View]]:
    window: dict[str, View] = {}
    size = 0
    for name, view in views.items():
        window[name] = view
        size += view.nbytes
        if size >= _WINDOW:
            yield window
            window, size = {}, 0
    if window:
        yield window


def _land(upload: Future[Any], views: list[View]) -> None:
    """Dropping pages as it goes leaves nothing for the final unmapping to do."""
    upload.result()
    whole, pages = views[0].owner
    start = (views[0].address - whole.ctypes.data) // mmap.PAGESIZE * mmap.PAGESIZE
    end = views[-1].address + views[-1].nbytes - whole.ctypes.data
    if end > start:
        with contextlib.suppress(OSError):  # refused where the process locks its memory
            pages.madvise(mmap.MADV_DONTNEED, start, end - start)


@uncompiled
def load_safetensors(
    path: str | os.PathLike[str], device: object = None, *, framework: Literal["pt", "numpy"] = "pt"
) -> dict[str, Any]:
    """Loads a file, the files of an index, or a folder with either, as `to_device` would.

    With "pt" the results are as for PyTorch's tensors, and with "numpy" as for NumPy's arrays.
    """
    if framework not in ("pt", "numpy"):
        raise ValueError(f"the framework is {framework!r}, and must be 'pt' or 'numpy'")
    files = [_map(file, wanted, framework) for file, wanted in _files(Path(path)).items()]
    names: set[str] = set()
    for views in files:
        if twice := names & views.keys():
            raise ValueError(f"more than one file in {path} has {min(twice)}")
        names |= views.keys()

    target = _devices.named(device)
    loaded: dict[str, Any] = {}
    moving: deque[tuple[Future[Any], list[View]]] = deque()
    for window in (window for views in files for window in _windows(views)):
        batch, sources = Batch(), list(window.values())
        loaded.update(zip(window, _moves.move_views(batch, sources, target), strict=True))
        moving.append((Future(batch.submit(Order.AWAITED), None), sources))
        if len(moving) == _IN_FLIGHT:
            _land(*moving.popleft())
    while moving:
        _land(*moving.popleft())
    return loaded
