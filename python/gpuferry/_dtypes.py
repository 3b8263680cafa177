"""Element types, by the names that NumPy, ml_dtypes and PyTorch share."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_DLPACK_FLOAT8S = [
    "e3m4",
    "e4m3",
    "e4m3b11fnuz",
    "e4m3fn",
    "e4m3fnuz",
    "e5m2",
    "e5m2fnuz",
    "e8m0fnu",
]
_DLPACK_NAMES = {
    **{
        (code, bits): f"{kind}{bits}"
        for code, kind in _DLPACK_KINDS.items()
        for bits in (8, 16, 32, 64, 128)
    },
    (6, 8): "bool",
    **{(code, 8): f"float8_{name}" for code, name in enumerate(_DLPACK_FLOAT8S, start=7)},
}
_DLPACK_CODES = {name: code for code, name in _DLPACK_NAMES.items()}


@dataclass(frozen=True, slots=True)
class DType:
    name: str
    itemsize: int
    numpy: np.dtype[Any] | None = field(default=None, compare=False)
    torch: Any = field(default=None, compare=False)

    def to_numpy(self) -> np.dtype[Any]:
        if self.numpy is not None:
            return self.numpy
        if self.name.startswith(("bfloat", "float8")):
            with contextlib.suppress(ImportError):
                import ml_dtypes  # noqa: F401 (it teaches NumPy these names)
        try:
            return np.dtype(self.name)
        except TypeError:
            raise TypeError(f"NumPy has no {self.name}; install ml_dtypes for it") from None

    def to_dlpack(self) -> tuple[int, int]:
        if self.name not in _DLPACK_CODES:
            raise BufferError(f"DLPack has no type for {self.name}")
        return _DLPACK_CODES[self.name]


BYTE = DType("uint8", 1)


def _field_runs(dtype: np.dtype[Any], start: int) -> Iterator[tuple[int, int]]:
    if dtype.fields is not None:
        for member, offset, *_ in dtype.fields.values():
            yield from _field_runs(member, start + offset)
    elif dtype.base.fields is not None and dtype.itemsize:
        for offset in range(0, dtype.itemsize, dtype.base.itemsize):
            yield from _field_runs(dtype.base, start + offset)
    elif dtype.itemsize:
        yield start, start + dtype.itemsize


def filled_parts(dtype: DType) -> list[tuple[int, DType]] | None:
    """The offsets and sizes of a record's fields, if there are gaps, which may hold other data."""
    if dtype.numpy is None or dtype.numpy.fields is None:
        return None
    runs: list[list[int]] = []
    for start, end in sorted(_field_runs(dtype.numpy, 0)):
        if runs and start <= runs[-1][1]:
            runs[-1][1] = max(runs[-1][1], end)
        else:
            runs.append([start, end])
    if runs == [[0, dtype.itemsize]]:
        return None
    return [(start, DType("bytes", end - start)) for start, end in runs]


@functools.cache
def from_numpy(dtype: np.dtype[Any]) -> DType:
    if dtype.hasobject:
        raise TypeError(f"an array of Python objects (dtype {dtype}) cannot go to or from a device")
    return DType(str(dtype), dtype.itemsize, numpy=dtype)


@functools.cache
def from_torch(dtype: Any) -> DType:
    return DType(str(dtype).removeprefix("torch."), dtype.itemsize, torch=dtype)


def from_dlpack(code: int, bits: int, lanes: int) -> DType:
    if lanes != 1 or (code, bits) not in _DLPACK_NAMES:
        raise TypeError(
            f"DLPack's type {code}, of {lanes} x {bits} bits, is not one that gpuferry knows"
        )
    return DType(_DLPACK_NAMES[code, bits], bits // 8)
