"""Cleaning up after an object, without losing a Ctrl-C.

Python drops whatever is raised in a finalizer, and runs signal handlers in any Python code. So each
finalizer here is entered through C, which raises the interruption again once it is over.
"""

import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Generic, TypeVar

from . import _native

T = TypeVar("T")


def finalizer(method: Callable[..., object]) -> Any:
    """Decorates a `__del__`. It must be safe to run again, which it is if it was interrupted."""
    return property(partial(partial, _native.finalize, method))  # binds it with no Python code


class finalize(weakref.finalize):  # type: ignore[type-arg]
    """As `weakref.finalize`, but it runs at exit only if `atexit` is set."""

    __slots__ = ()
    __call__ = finalizer(weakref.finalize.__call__)

    def __init__(self, owner: object, function: Callable[..., object], *arguments: object) -> None:
        super().__init__(owner, function, *arguments)
        self.atexit = False  # type: ignore[misc]


class WeakSet(Generic[T]):
    """The standard one runs Python code as a member goes."""

    def __init__(self) -> None:
        self._references: set[weakref.ref[T]] = set()

    def add(self, member: T) -> None:
        self._references.add(weakref.ref(member, self._references.discard))

    def __iter__(self) -> Iterator[T]:
        members = (reference() for reference in list(self._references))
        return (member for member in members if member is not None)
