"""Finding the arrays in a value, and building the same value around new ones."""

import copy
import functools
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, ItemsView, Iterable, Iterator, ValuesView
from typing import Any

from . import _leaves
from ._imported import imported_class
from ._kinds import Kind, arrays_in, attributes, kind_of, slots_of, tensors_of
from ._torch import is_tensor

_BUILT_IN = (OrderedDict, dict, list, deque, tuple)
_ATOM, _ARRAY = Kind.ATOM, Kind.ARRAY
_BARE = (dict, list, tuple)  # which have nothing but their items
_CONTAINERS = (Kind.MAPPING, Kind.SEQUENCE, Kind.RECORD)


def _is_packed_sequence(value: object) -> bool:
    return isinstance(value, imported_class("torch.nn.utils.rnn", "PackedSequence"))


@functools.lru_cache(1024)
def _built_in_base(cls: type) -> Any:
    return next((base for base in _BUILT_IN if issubclass(cls, base)), object)


def _like_tensor(old: Any, new: Any) -> Any:
    """Gives the new tensor the old one's class and attributes."""
    torch = sys.modules["torch"]
    if type(old) is torch.Tensor or not is_tensor(new):
        return new
    if isinstance(old, torch.nn.Parameter):
        new = torch.Tensor._make_subclass(type(old), new, old.requires_grad)
    else:
        new = new.as_subclass(type(old))
    vars(new).update(vars(old))
    return new


class Tree:
    """`arrays` are those of the value for which `moves` is true.

    The new value has all else in common with the old, unless it is to be a snapshot.
    """

    def __init__(self, value: Any, moves: Callable[[Any], bool], is_snapshot: bool) -> None:
        self.arrays: list[Any] = []
        self.modules: list[Any] = []
        self.runs_other_code = False  # in `build`, and that may read the new arrays
        self._value = value
        self._moves = moves
        self._is_snapshot = is_snapshot
        self._seen: dict[int, Any] = {}
        self._unchanged: set[int] = set()  # what holds nothing that moves
        self._items: dict[int, Any] = {}  # of containers that make their items on demand
        self._new: dict[int, Any] = {}
        if isinstance(value, Iterator | ValuesView | ItemsView):
            raise TypeError(f"a {type(value).__name__} cannot be moved; pass a list of its items")
        self._find(value)

    # ---- Finding ----

    def _find_all(self, values: Iterable[Any]) -> bool:
        return True in [self._find(value) for value in values]

    def _find(self, value: Any) -> bool:
        """Whether anything in it moves."""
        kind = kind_of(value)
        if kind is _ATOM:
            return False
        key = id(value)
        if key in self._seen:
            return key not in self._unchanged
        self._seen[key] = value
        if kind is _ARRAY:
            if self._moves(value):
                self.arrays.append(value)
                return True
        elif self._find_inside(value, kind):
            return True
        self._unchanged.add(key)
        return False

    def _find_inside(self, value: Any, kind: Kind) -> bool:
        if type(value) in _BARE:
            return self._find_all(value.values() if type(value) is dict else value)
        if kind is Kind.MAPPING or kind is Kind.SEQUENCE:
            return self._find_in_container(value, kind)
        if kind is Kind.RECORD:
            return self._find_all(attributes(value).values())
        # A snapshot leaves a module alone, or it would undo the training since the call.
        if kind is Kind.MODULE and not self._is_snapshot:
            gradients = [parameter.grad for parameter in value.parameters()]
            found = self._find_all((*tensors_of(value, kind).values(), *gradients))
            self.modules += [value] if found else []
            return found
        is_tensors = kind is Kind.WRAPPER or kind is Kind.SHARDED
        found = self._find_all(tensors_of(value, kind).values() if is_tensors else arrays_in(value))
        if found and kind is not Kind.WRAPPER and not self._is_snapshot:
            raise TypeError(
                f"a {type(value).__name__} holds arrays, and gpuferry cannot build another around "
                "new ones; pass the arrays in a list or a dict, or its state_dict() if it has one"
            )
        self.runs_other_code |= found and not is_tensors
        return found

    def _find_in_container(self, value: Any, kind: Kind) -> bool:
        own = attributes(value)
        own.pop("_metadata", None)  # a state dict's: a version for each module
        found = self._find_all(own.values())
        if isinstance(value, _BUILT_IN):
            items = value.values() if isinstance(value, dict) else value
            if not self._is_snapshot and _is_packed_sequence(value):
                items = [item for i, item in enumerate(value) if i != 1]  # batch_sizes stays
            return self._find_all(items) or found
        listed = dict(value.items()) if kind is Kind.MAPPING else list(value)
        items = listed.values() if isinstance(listed, dict) else listed
        if own and all(id(item) in self._seen or kind_of(item) is _ATOM for item in items):
            return found
        self._items[id(value)] = listed
        found = self._find(listed)
        self.runs_other_code |= found
        return found

    # ---- Building ----

    def build(self, results: list[Any]) -> Any:
        """From the new array for each of `arrays`."""
        plain = imported_class("torch", "Tensor")
        for old, new in zip(self.arrays, results, strict=True):
            special = type(old) is not plain and isinstance(old, plain)
            self._new[id(old)] = _like_tensor(old, new) if special else new
        return self._build(self._value)

    def _build(self, old: Any) -> Any:
        key = id(old)
        if key in self._new:
            return self._new[key]
        kind = kind_of(old)
        if kind is _ATOM or kind is _ARRAY:
            return old
        unchanged = key in self._unchanged
        if unchanged and not self._is_snapshot and not isinstance(old, dict | list):
            return old
        if kind in _CONTAINERS:
            new = self._build_container(old, kind)
        elif kind is Kind.WRAPPER:
            new = self._build_wrapper(old)
        elif kind is Kind.SHARDED:
            new = self._build_sharded(old)
        elif self._is_snapshot:
            for array in arrays_in(old):
                self._build(array)
            new = _leaves.copied(old, self._new)
        else:
            new = old
        self._new[key] = new
        return new

    def _build_container(self, old: Any, kind: Kind) -> Any:
        cls: Any = type(old)
        if id(old) in self._items:
            items = self._build(self._items[id(old)])
            try:
                return cls(items)
            except (TypeError, ValueError, AttributeError):  # a view of a file, such as an NpzFile
                return items
        if isinstance(old, tuple):
            items = [self._build(item) for item in old]
            try:
                new = tuple.__new__(cls, items)
            except TypeError:  # a struct sequence, or torch.Size
                return cls(items)
        else:
            # No constructor runs, since its arguments are not known.
            base = _built_in_base(cls)
            try:
                new = base.__new__(cls)
            except TypeError:  # written in C
                new = cls.__new__(cls)
            self._new[id(old)] = new
            self._fill(new, old, base)
        if cls not in _BARE:
            self._copy_attributes(new, old)
        return new

    def _fill(self, new: Any, old: Any, base: Any) -> None:
        if isinstance(old, dict):
            put = base.__setitem__
            for name, item in old.items():
                put(new, name, self._build(item))
            if isinstance(old, defaultdict):
                new.default_factory = old.default_factory
        elif base is deque:
            deque.__init__(new, [self._build(item) for item in old], old.maxlen)
        elif base is list:
            list.extend(new, [self._build(item) for item in old])

    def _copy_attributes(self, new: Any, old: Any) -> None:
        own = attributes(old)
        if own and getattr(old, "__dict__", None) is old:  # its items are its attributes
            object.__setattr__(new, "__dict__", new)
            return
        slots = slots_of(type(old))  # type: ignore[arg-type]
        for name, item in own.items():
            built = (
                item if name == "_metadata" and id(item) not in self._seen else self._build(item)
            )
            if name in slots:
                slots[name].__set__(new, built)
            else:
                vars(new)[name] = built

    def _build_wrapper(self, old: Any) -> Any:
        names, details = old.__tensor_flatten__()
        parts = {name: getattr(old, name) for name in names}
        parts |= {name: self._build(part) for name, part in parts.items() if is_tensor(part)}
        new = type(old).__tensor_unflatten__(parts, details, old.size(), old.stride())
        parameter = sys.modules["torch"].nn.Parameter
        return parameter(new.detach(), old.requires_grad) if isinstance(old, parameter) else new

    def _build_sharded(self, old: Any) -> Any:
        layout = old.metadata()
        dtype = layout.tensor_properties.dtype
        new = sys.modules["torch"].Tensor._make_wrapper_subclass(
            type(old), layout.size, dtype=dtype
        )
        # Its constructors are collectives, and refuse shards that have left their device.
        vars(new).update(vars(old), _local_shards=[copy.copy(s) for s in old.local_shards()])
        for shard in new.local_shards():
            shard.tensor = self._build(shard.tensor)
        return new

    # ---- Modules, which move in place ----

    def module_steps(self, move_now: Callable[[Any], Any]) -> list[Callable[[], object]]:
        """For after the new tensors are filled. `move_now` gets any that only `_apply` knows of."""
        changed: set[int] = set()

        def replace(leaves: set[int], tensor: Any) -> Any:
            if id(tensor) in changed:  # a tied parameter, which has its new data already
                return tensor
            if id(tensor) in leaves:
                changed.add(id(tensor))
            return self._build(tensor) if id(tensor) in self._seen else move_now(tensor)

        def apply(module: Any) -> None:
            leaves = {
                id(t) for parameter in module.parameters() for t in (parameter, parameter.grad)
            }
            module._apply(functools.partial(replace, leaves))

        for module in self.modules:
            for name, tensor in tensors_of(module, Kind.MODULE).items():
                if not is_tensor(self._build(tensor)):
                    raise TypeError(
                        f"a module's {name!r} must stay a tensor, and this PyTorch has none on "
                        "that device; move the module's state_dict() instead"
                    )
        return [functools.partial(apply, module) for module in self.modules]
