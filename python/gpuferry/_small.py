"""A lone small copy, which the array's own library has finished before ours would have begun."""

import sys
from typing import Any

from . import _devices, _pending, _torch
from ._moves import FRAMEWORK_BYTES
from ._sources import is_cupy, is_pyopencl
from ._torch import HOST


def _is_small_tensor(x: Any) -> bool:
    torch = sys.modules.get("torch")
    if torch is None or type(x) is not torch.Tensor or x.layout is not torch.strided:
        return False
    return not (x.is_nested or x.is_conj() or x.is_neg()) and x.nbytes < FRAMEWORK_BYTES


def to_host(x: Any) -> Any:
    """These give None for any other copy."""
    if _is_small_tensor(x):
        return None if _torch.place(x) == HOST else _torch.fetch(x)
    has_get = is_cupy(x) or (is_pyopencl(x) and x.queue is not None)
    return x.get() if has_get and x.flags.c_contiguous and x.nbytes < FRAMEWORK_BYTES else None


def to_device(x: Any, device: object) -> Any:
    # The driver reads pageable memory at once, even if the stream has yet to write it.
    if not _is_small_tensor(x) or _torch.place(x) != HOST or _pending.host_writes:
        return None
    api, ordinal = _devices.api_and_ordinal(device)
    return _torch.send(x, ordinal) if api == "cuda" and _torch.has_cuda() else None


def copy(dst: Any, src: Any) -> bool:
    if not (_is_small_tensor(dst) and _is_small_tensor(src)) or _pending.host_writes:
        return False
    crosses = (_torch.place(dst) == HOST) != (_torch.place(src) == HOST)
    if not (crosses and dst.dtype is src.dtype and dst.shape == src.shape and dst.is_contiguous()):
        return False
    _torch.assign(dst, src)
    return True
