"""What is at the same places in two values."""

import contextlib
import dataclasses
import functools
import operator
import pickle
from collections.abc import Callable, Iterable, MutableMapping, MutableSequence
from typing import Any

from . import _leaves, _states
from ._kinds import Kind, attributes, holds_arrays, kind_of, kind_of_type, tensors_of

# The path of its container, and its key there. It becomes text only for an error.
Path = tuple[Any, Any] | None

_ARRAY, _MAPPING, _SEQUENCE, _RECORD = Kind.ARRAY, Kind.MAPPING, Kind.SEQUENCE, Kind.RECORD
_LEAVES = (Kind.ATOM, Kind.OBJECT)
_STATEFUL = (Kind.OBJECT, Kind.MODULE)


def where(path: Path) -> str:
    text = ""
    while path is not None:
        path, key = path
        text = f"[{key!r}]{text}"
    return f" at {text}" if text else ""


def _are_arrays(values: Iterable[Any]) -> bool:
    """False if there are none."""
    kinds = [*map(kind_of_type, {*map(type, values)})]
    return 0 < len(kinds) == kinds.count(_ARRAY)


def _same(dst: Any, src: Any) -> bool:
    if dst is src or type(dst) is not type(src):
        return dst is src
    equal = dst == src or (isinstance(dst, float) and dst != dst and src != src)
    return bool(equal)


def _is_copy_of(dst: Any, src: Any) -> bool:
    """For a class whose instances are equal only to themselves."""
    with contextlib.suppress(Exception):
        return pickle.dumps(dst) == pickle.dumps(src)
    return False


def _setter(container: Any, kind: Kind) -> Callable[[Any, Any], object] | None:
    if isinstance(container, MutableMapping | MutableSequence):
        return functools.partial(operator.setitem, container)
    frozen = dataclasses.is_dataclass(container) and container.__dataclass_params__.frozen  # type: ignore[union-attr]
    return functools.partial(setattr, container) if kind is Kind.RECORD and not frozen else None


class Pairs:
    """The arrays of `dst` and `src`, and the steps that make their other leaves equal."""

    def __init__(self, dst: Any, src: Any) -> None:
        self.dsts: list[Any] = []
        self.srcs: list[Any] = []
        self.assignments: list[Callable[[], object]] = []
        self.loads: list[Callable[[], object]] = []  # for after the arrays have been copied
        self._keys: list[tuple[Path, Iterable[Any]]] = []  # of the arrays, by container
        self._seen: dict[tuple[int, int], object] = {}
        self._copied: dict[int, Any] = {}
        self._loaded: set[int] = set()
        dst, src = self._states(dst, src)
        kind = kind_of(dst)
        if kind is kind_of(src) and kind is not _ARRAY and kind not in _LEAVES:
            self._visit(dst, src, kind, None)
        else:
            self.dsts, self.srcs, self.paths = [dst], [src], [None]

    @functools.cached_property
    def paths(self) -> list[Path]:
        return [(path, key) for path, keys in self._keys for key in keys]

    def _states(self, dst: Any, src: Any) -> tuple[Any, Any]:
        """An object with a state dict stands for that, opposite a mapping or another such."""
        kinds = kind_of(dst), kind_of(src)
        if kinds == (Kind.MODULE, Kind.MODULE) or dst is src:
            return dst, src
        stateful = [
            kind in _STATEFUL and _states.has_state(side)
            for side, kind in zip((dst, src), kinds, strict=True)
        ]
        if not all(has or kind is Kind.MAPPING for has, kind in zip(stateful, kinds, strict=True)):
            return dst, src
        if stateful[0]:
            dst, load = dst.state_dict(), dst.load_state_dict
            self._loaded.add(id(dst))
            self.loads.append(functools.partial(load, dst))
        return dst, src.state_dict() if stateful[1] else src

    def _entries(
        self, dst: Any, src: Any, kind: Kind, path: Path
    ) -> tuple[Iterable[Any], list[Any], list[Any]]:
        """The keys, and what each side has at them."""
        if kind is _SEQUENCE:
            dst, src = [*dst], [*src]
            if len(dst) != len(src):
                raise ValueError(f"dst has {len(dst)} items and src has {len(src)}{where(path)}")
            return range(len(dst)), dst, src
        if kind is _RECORD:
            dst, src = attributes(dst), attributes(src)
        elif kind is not _MAPPING:
            layouts: list[Any]
            if kind is Kind.SHARDED:
                layouts = [[s.metadata.shard_offsets for s in x.local_shards()] for x in (dst, src)]
            else:
                layouts = [getattr(side, "placements", None) for side in (dst, src)]
            if kind is not Kind.MODULE and (layouts[0] != layouts[1] or type(dst) is not type(src)):
                raise ValueError(f"the two are sharded or wrapped differently{where(path)}")
            dst, src = tensors_of(dst, kind), tensors_of(src, kind)
        keys = [*dst]
        if odd := {*keys} ^ {*src}:
            raise ValueError(f"only one of dst and src has the key {odd.pop()!r}{where(path)}")
        return keys, [dst[key] for key in keys], [src[key] for key in keys]

    def _visit(self, dst: Any, src: Any, kind: Kind, path: Path) -> None:
        ids = id(dst), id(src)
        if ids in self._seen:
            return
        self._seen[ids] = dst, src
        keys, dsts, srcs = self._entries(dst, src, kind, path)
        if _are_arrays(dsts + srcs):
            self.dsts += dsts
            self.srcs += srcs
            self._keys.append((path, keys))
            return
        assigned = len(self.assignments)
        for key, to, item in zip(keys, dsts, srcs, strict=True):
            inner, other = kind_of(to), kind_of(item)
            if inner in _STATEFUL or other in _STATEFUL:
                to, item = self._states(to, item)
                inner, other = kind_of(to), kind_of(item)
            if inner is _ARRAY or other is _ARRAY:
                self.dsts.append(to)
                self.srcs.append(item)
                self._keys.append((path, (key,)))
            elif inner is other and inner not in _LEAVES and self._is_filled_in_place(to, inner):
                self._visit(to, item, inner, (path, key))
            elif to is not item:
                self._assign(_setter(dst, kind), to, item, (path, key))
        changes = len(self.assignments) > assigned and id(dst) not in self._loaded
        if changes and (step := _states.options_step(dst)):
            self.assignments.append(step)

    @staticmethod
    def _is_filled_in_place(value: Any, kind: Kind) -> bool:
        """Otherwise it is replaced whole, as Adam's betas are."""
        if type(value) in (dict, list) or kind not in (_MAPPING, _SEQUENCE, _RECORD):
            return True
        if type(value) is tuple and _are_arrays(value):
            return True
        return _setter(value, kind) is not None or holds_arrays(value)

    def _assign(
        self, setter: Callable[[Any, Any], object] | None, to: Any, item: Any, path: tuple[Any, Any]
    ) -> None:
        if holds_arrays(to) or holds_arrays(item):
            names = f"a {type(item).__name__} into a {type(to).__name__}"
            raise TypeError(f"gpuferry cannot copy the arrays of {names}{where(path)}")
        if _same(to, item) or (setter is None and _is_copy_of(to, item)):
            return
        if setter is None:
            raise ValueError(f"dst has {to!r} and src {item!r}{where(path)}, which cannot be set")
        new = _leaves.copied(item, self._copied)  # or a later change to one side would be to both
        self.assignments.append(functools.partial(setter, path[1], new))
