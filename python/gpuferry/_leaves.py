"""Copies of what is neither an array nor a container that gpuferry can build."""

import copy
import types
from typing import Any

from ._kinds import Kind, holds_arrays, kind_of_type, parts_of

# A bare object is a marker, and a method's copy would take all of its object along.
_SHARED = (object, types.MethodType, types.ModuleType)


def _is_resource(value: Any) -> bool:
    """Such as a lock or a file, which cannot be copied, or whose copy would close it as it went."""
    cls = type(value)
    if cls in _SHARED or hasattr(cls, "__del__"):
        return True
    if hasattr(cls, "__deepcopy__") or kind_of_type(cls) is not Kind.OBJECT:  # type: ignore[arg-type]
        return False
    try:
        value.__reduce_ex__(4)
    except Exception:
        return True
    return False


def copied(value: Any, made: dict[int, Any]) -> Any:
    """A deep copy, but for resources. `made` has the copies so far, by their originals' ids."""
    if kind_of_type(type(value)) is Kind.ATOM:  # type: ignore[arg-type]
        return value
    parts = {id(part): part for part in parts_of(value, lambda part: id(part) in made)}
    for key, part in parts.items():
        is_own_method = type(part) is types.MethodType and id(part.__self__) in parts
        if _is_resource(part) and not (is_own_method or holds_arrays(part)):
            made[key] = part
    count = len(made)
    try:
        return copy.deepcopy(value, made)
    except Exception as error:
        if isinstance(error, MemoryError):
            raise
        if holds_arrays(value):
            raise TypeError(
                f"a {type(value).__name__} holds arrays, and cannot be copied ({error}); "
                "pass the arrays in a list or a dict, or its state_dict() if it has one"
            ) from error
        while len(made) > count:  # the halves of copies
            made.popitem()
        return value
