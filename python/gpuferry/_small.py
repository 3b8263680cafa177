"""A lone small copy, which the array's own library has finished before ours would have begun."""

import os
import sys
from typing import Any

from . import _devices, _pending, _torch
from ._moves import FRAMEWORK_BYTES, FRAMEWORK_COUNT
from ._sources import is_cupy, is_pyopencl
from ._torch import HOST


def _is_plain_tensor(x: Any) -> bool:
    torch = sys.modules.get("torch")
    if torch is None or type(x) is not torch.Tensor or x.layout is not torch.strided:
        return False
    return not (x.is_nested or x.is_conj() or x.is_neg())


def _are_few(x: Any, on_host: bool) -> bool:
    """Whether it is a small tensor on that side, or a list of a few that share nothing."""
    if type(x) is not list:
        return (
            _is_plain_tensor(x)
            and x.nbytes < FRAMEWORK_BYTES
            and (_torch.place(x) == HOST) is on_host
        )
    if not 0 < len(x) <= FRAMEWORK_COUNT:
        return False
    size = 0
    for item in x:
        if not _is_plain_tensor(item) or (_torch.place(item) == HOST) is not on_host:
            return False
        size += item.nbytes
    if size >= FRAMEWORK_BYTES:
        return False
    return len(x) == 1 or len({t.untyped_storage().data_ptr() for t in x}) == len(x)


def to_host(x: Any) -> Any:
    """This and `to_device` give None for any other copy."""
    if _are_few(x, on_host=False):
        return [*map(_torch.fetch, x)] if type(x) is list else _torch.fetch(x)
    has_get = is_cupy(x) or (is_pyopencl(x) and x.queue is not None)
    return x.get() if has_get and x.flags.c_contiguous and x.nbytes < FRAMEWORK_BYTES else None


def to_device(x: Any, device: object) -> Any:
    # The driver reads pageable memory at once, even if the stream has yet to write it.
    if _pending.host_writes or not _are_few(x, on_host=True):
        return None
    ordinal = None  # PyTorch's current GPU is the default, if it has one
    if device is not None or os.environ.get("GPUFERRY_DEVICE"):
        api, ordinal = _devices.api_and_ordinal(device)
        if api != _torch.api():
            return None
    if not _torch.has_cuda(ordinal):
        return None
    return [_torch.send(t, ordinal) for t in x] if type(x) is list else _torch.send(x, ordinal)


def _are_apart(dst: Any, src: Any) -> bool:
    return bool(src.is_contiguous() and abs(dst.data_ptr() - src.data_ptr()) >= dst.nbytes)


def copy(dst: Any, src: Any) -> bool:
    """This also takes a tensor of any size that stays on its device."""
    if not (_is_plain_tensor(dst) and _is_plain_tensor(src)) or _pending.host_writes:
        return False
    if not (dst.dtype is src.dtype and dst.shape == src.shape and dst.is_contiguous()):
        return False
    if dst.is_quantized or not (dst.data_ptr() and src.data_ptr()):  # as after a storage is freed
        return False
    to, of = _torch.place(dst), _torch.place(src)
    if (to == HOST) != (of == HOST) and dst.nbytes < FRAMEWORK_BYTES:
        _torch.assign(dst, src)
    elif to == of != HOST and _are_apart(dst, src):
        _torch.assign(dst, src)
        _torch.synchronize(to)
    else:
        return False
    return True
