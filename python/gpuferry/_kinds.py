"""What kind of thing a value is, and what is inside it."""

import array
import collections
import contextlib
import dataclasses
import enum
import functools
import gc
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Sequence
from typing import Any

import numpy as np

from ._imported import imported_class
from ._sources import has_buffer, is_opencl_memory, moderngl_class
from ._torch import is_tensor


class Kind(enum.Enum):
    ATOM = enum.auto()  # it holds no array
    ARRAY = enum.auto()
    WRAPPER = enum.auto()  # such as a DTensor, whose memory is that of the tensors inside it
    SHARDED = enum.auto()  # a ShardedTensor
    MODULE = enum.auto()
    MAPPING = enum.auto()
    SEQUENCE = enum.auto()
    RECORD = enum.auto()  # it is its attributes, as a dataclass is
    OBJECT = enum.auto()  # anything else


_ATOMS = (
    *(types.NoneType, int, float, complex, str, bytes, range, collections.UserString, enum.Enum),
    *(type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType),
    *(np.generic, np.dtype),
)
_ARRAYS = (Kind.ARRAY, Kind.WRAPPER, Kind.SHARDED)
_MAY_BE_ARRAYS = (Kind.OBJECT, Kind.RECORD)


def _derives(cls: type, module: str, name: str) -> bool:
    return issubclass(cls, imported_class(module, name))


@functools.lru_cache(1024)
def kind_of_type(cls: type) -> Kind:
    if issubclass(cls, np.void):  # the one scalar that can change, with the array that it is of
        return Kind.OBJECT
    if issubclass(cls, _ATOMS):
        return Kind.ATOM
    if _derives(cls, "torch.distributed._shard.sharded_tensor.api", "ShardedTensorBase"):
        return Kind.SHARDED
    if _derives(cls, "torch", "Tensor"):
        return Kind.WRAPPER if hasattr(cls, "__tensor_flatten__") else Kind.ARRAY
    if _derives(cls, "torch.nn", "Module"):
        return Kind.MODULE
    if issubclass(cls, Mapping):
        return Kind.MAPPING
    if (
        issubclass(cls, memoryview | array.array)
        or hasattr(cls, "__dlpack__")
        or hasattr(cls, "__cuda_array_interface__")
        or _derives(cls, "pyopencl.array", "Array")
        or moderngl_class(cls)  # so that these two are refused, and not taken for host objects
        or is_opencl_memory(cls)
    ):
        return Kind.ARRAY
    if issubclass(cls, Sequence) and not issubclass(cls, bytearray):
        return Kind.SEQUENCE
    is_record = dataclasses.is_dataclass(cls) or hasattr(cls, "__attrs_attrs__")
    return Kind.RECORD if is_record or issubclass(cls, types.SimpleNamespace) else Kind.OBJECT


def kind_of(value: Any) -> Kind:
    """Inside containers, strings of bytes and NumPy's scalars are not arrays."""
    kind = kind_of_type(type(value))  # type: ignore[arg-type]
    if kind in _MAY_BE_ARRAYS and not isinstance(value, bytearray | np.void):
        own = getattr(value, "__dict__", ())
        if "__cuda_array_interface__" in own or has_buffer(value):
            return Kind.ARRAY
    return kind


@functools.lru_cache(1024)
def slots_of(cls: type) -> dict[str, Any]:
    return {
        name: member
        for base in reversed(cls.__mro__)
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    }


def attributes(value: Any) -> dict[str, Any]:
    """As they are stored, without running any of the object's own code."""
    found = {}
    with contextlib.suppress(AttributeError):
        found.update(object.__getattribute__(value, "__dict__"))
    for name, slot in slots_of(type(value)).items():  # type: ignore[arg-type]
        with contextlib.suppress(AttributeError):
            found[name] = slot.__get__(value)
    return found


def tensors_of(value: Any, kind: Kind) -> dict[str, Any]:
    """Those of a wrapper, a ShardedTensor or a module, by name."""
    if kind is Kind.SHARDED:
        return {f"shard {i}": shard.tensor for i, shard in enumerate(value.local_shards())}
    if kind is Kind.MODULE:
        parameters = value.named_parameters(remove_duplicate=False)
        return dict((*parameters, *value.named_buffers(remove_duplicate=False)))
    parts = {name: getattr(value, name) for name in value.__tensor_flatten__()[0]}
    return {name: part for name, part in parts.items() if is_tensor(part)}


def _children(item: Any) -> Iterable[Any]:
    inside: Iterable[Any] = ()
    if isinstance(item, dict | types.MappingProxyType):
        inside = item.values()
    elif isinstance(item, list | tuple | set | frozenset | collections.deque):
        inside = item
    elif issubclass(type(item), Iterator | MappingView | functools.partial):
        inside = gc.get_referents(item)  # which does not advance it
    return *inside, *attributes(item).values()


def parts_of(value: Any, is_done: Callable[[Any], bool] = lambda part: False) -> Iterator[Any]:
    """It, and all that its attributes and containers lead to, short of what is done."""
    seen = {id(value): value}
    left = [value]
    while left:
        item = left.pop()
        kind = kind_of_type(type(item))  # type: ignore[arg-type]
        if is_done(item):
            continue
        yield item
        for child in () if kind is Kind.ATOM or kind in _ARRAYS else _children(item):
            if id(child) not in seen:
                seen[id(child)] = child
                left.append(child)


def arrays_in(value: Any) -> Iterator[Any]:
    return (part for part in parts_of(value) if kind_of_type(type(part)) in _ARRAYS)  # type: ignore[arg-type]


def holds_arrays(value: Any) -> bool:
    return any(True for _ in arrays_in(value))
