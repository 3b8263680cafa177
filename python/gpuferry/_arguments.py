"""Checks of arguments that C would truncate, or take for a default."""

import math
import operator
from collections.abc import Mapping
from typing import Any, SupportsIndex


def unsigned(name: str, value: SupportsIndex, least: int = 0, bits: int = 32) -> int:
    number = operator.index(value)
    if not least <= number < 1 << bits:
        raise ValueError(f"{name} is {number}, and must be from {least} to 2**{bits} - 1")
    return number


def positive_or_default(name: str, value: SupportsIndex | None, bits: int = 32) -> int:
    return 0 if value is None else unsigned(name, value, 1, bits)


def seconds(name: str, value: float | None) -> float:
    """None is for ever."""
    if value is not None and math.isnan(value):
        raise ValueError(f"{name} is {value}, and must be a number of seconds or None")
    return math.inf if value is None else value


def width_and_height(size: tuple[int, int]) -> tuple[int, int]:
    width, height = size
    return unsigned("the width", width, 1), unsigned("the height", height, 1)


def choice(name: str, value: object, choices: Mapping[Any, int]) -> int:
    key = value.lower() if isinstance(value, str) else value
    if key not in choices:
        raise ValueError(f"{name} is {value!r}, and must be one of {', '.join(map(repr, choices))}")
    return choices[key]
