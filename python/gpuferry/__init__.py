"""Copies between ordinary host memory and a GPU at link speed, without blocking."""

from . import checkpoint, opengl
from ._api import copy, copy_async, to_device, to_device_async, to_host, to_host_async
from ._array import DeviceArray
from ._blocks import copy_blocks, copy_blocks_async
from ._devices import pinned_bytes
from ._future import Future
from ._native import DeviceError, Error
from ._native import version as __version__
from ._prefetch import prefetch
from ._producer import Producer
from ._ring import Ring, RingStats, Slot
from ._safetensors import load_safetensors
from ._share import Share

__all__ = [
    "DeviceArray",
    "DeviceError",
    "Error",
    "Future",
    "Producer",
    "Ring",
    "RingStats",
    "Share",
    "Slot",
    "__version__",
    "checkpoint",
    "copy",
    "copy_async",
    "copy_blocks",
    "copy_blocks_async",
    "load_safetensors",
    "opengl",
    "pinned_bytes",
    "prefetch",
    "to_device",
    "to_device_async",
    "to_host",
    "to_host_async",
]
