"""What to read, and the arrays that the result makes."""

from __future__ import annotations

from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._arguments import choice, positive_or_default, unsigned, width_and_height

_FORMATS = {name.lower(): value for name, value in _native.formats().items()}
_RESULTS = {
    name: _FORMATS[name] for name in ("nv12", "i420", "p010", "rgb8", "rgba8", "bgra8", "d32f")
}
_MATRICES = {"bt709": 0, "bt601": 1, "bt2020": 2}
_RANGES = {"limited": 0, "full": 1}
_SITINGS = {"left": 0, "centre": 1, "center": 1, "top-left": 2}
_CONVERTERS = {None: 0, "workers": 1, "device": 2}
_FLIP = 1


class Options(TypedDict, total=False):
    """Of a read or a captured frame. docs/python-frames.md describes them."""

    format: str | None
    size: tuple[int, int] | None
    crop: tuple[int, int, int, int] | None
    flip: bool
    level: int
    layer: int | None
    matrix: str
    range: str
    siting: str
    alignment: int | None
    converter: str | None


_OF_CONVERSION = ("size", "matrix", "range", "siting", "alignment", "converter")


def region_of(options: Options) -> _native.Region:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"there is no option {unknown.pop()!r}")
    result, size, crop, layer = (
        options.get("format"),
        options.get("size"),
        options.get("crop"),
        options.get("layer"),
    )
    if result is None:
        for name in _OF_CONVERSION:
            if options.get(name) is not None:
                raise ValueError(f"{name} is an option of a conversion, so it needs a format")
    box = 0, 0, 0, 0
    if crop is not None:
        x, y, width, height = crop
        box = unsigned("x", x), unsigned("y", y), *width_and_height((width, height))
    return (
        unsigned("level", options.get("level", 0)),
        box,
        (0, 0) if layer is None else (unsigned("layer", layer), 1),
        _FLIP if options.get("flip") else 0,
        0 if result is None else choice("format", result, _RESULTS),
        (0, 0) if size is None else width_and_height(size),
        choice("matrix", options.get("matrix", "bt709"), _MATRICES),
        choice("range", options.get("range", "limited"), _RANGES),
        choice("siting", options.get("siting", "left"), _SITINGS),
        choice("converter", options.get("converter"), _CONVERTERS),
        positive_or_default("alignment", options.get("alignment")),
        0,
    )


def with_pitch(region: _native.Region, pitch: int) -> _native.Region:
    return (*region[:-1], pitch)


# For each plane: its dtype, its elements in a texel or block, and the side of that in pixels.
_PLANES: dict[str, list[tuple[str, int, int]]] = {
    **{
        f"{channels}{bits}": [(dtype, len(channels), 1)]
        for channels in ("R", "RG", "RGB", "RGBA", "BGRA", "D")
        for bits, dtype in {"8": "u1", "16": "u2", "32": "u4", "16F": "f2", "32F": "f4"}.items()
    },
    **{name: [("u4", 1, 1)] for name in ("RGB10A2", "BGR10A2", "RG11B10F", "D24")},
    "RGB565": [("u2", 1, 1)],
    **{name: [("u1", 8, 4)] for name in ("BC1", "BC4")},
    **{name: [("u1", 16, 4)] for name in ("BC2", "BC3", "BC5", "BC6H", "BC7")},
    "NV12": [("u1", 1, 1), ("u1", 2, 2)],
    "I420": [("u1", 1, 1), ("u1", 1, 2), ("u1", 1, 2)],
    "P010": [("u2", 1, 1), ("u2", 2, 2)],
}


class Plane(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    strides: tuple[int, ...]
    row_bytes: int

    def over(self, memory: NDArray[Any], offset: int) -> NDArray[Any]:
        return np.ndarray(self.shape, self.dtype, memory, offset, self.strides)

    def stacked(self, size: int) -> Plane:
        """As many layers as fill `size` bytes."""
        step = self.shape[0] * self.strides[0]
        return self._replace(shape=(size // step, *self.shape), strides=(step, *self.strides))


def planes_of(name: str, size: _native.Size, pitches: _native.Planes, signed: bool) -> list[Plane]:
    planes = []
    for (code, count, side), pitch in zip(_PLANES[name], pitches, strict=False):
        dtype = np.dtype(code.replace("u", "i") if signed else code)
        rows, columns, texel = -(-size[1] // side), -(-size[0] // side), count * dtype.itemsize
        shape, strides = (rows, columns, count), (pitch, texel, dtype.itemsize)
        kept = 2 if count == 1 else 3
        planes.append(Plane(shape[:kept], dtype, strides[:kept], columns * texel))
    return planes


def result_of(arrays: list[NDArray[Any]]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)
