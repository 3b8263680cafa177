"""The reader, which wraps images and makes captures."""

import atexit
import functools
import weakref
from typing import Any, Self

from .. import _native
from .._arguments import choice, unsigned, width_and_height
from .._finalizers import finalize
from . import _moderngl
from ._capture import Capture
from ._context import Link
from ._image import Image

_FLAT_TARGETS = {"2d": 0x0DE1, "rectangle": 0x84F5, "2d-multisample": 0x9100}
_TARGETS = _FLAT_TARGETS | {
    "2d-array": 0x8C1A,
    "2d-multisample-array": 0x9102,
    "3d": 0x806F,
    "cube": 0x8513,
    "cube-array": 0x9009,
}
_ATTACHMENTS = {index: 0x8CE0 + index for index in range(32)} | {"depth": 0x8D00}
_WINDOW_ATTACHMENTS = {0: 0x0405, "back": 0x0405, "front": 0x0404, "depth": 0x1801}


def _close_at_exit(link: weakref.ref[Link]) -> None:
    if (found := link()) and found.is_on_owner():
        found.close()


class Reader:
    """Reads from the OpenGL context that is current, and belongs to this thread.

    Making one is slow, so keep it. Close it before the OpenGL context is destroyed.
    """

    def __init__(self) -> None:
        self._link = Link()
        # Registered now, it runs before the exit handlers of whatever made the OpenGL context.
        at_exit = functools.partial(_close_at_exit, weakref.ref(self._link))
        atexit.register(at_exit)
        finalize(self._link, atexit.unregister, at_exit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        """Finishes its reads and captures. Their results can still be taken afterwards."""
        self._link.close()

    def progress(self) -> None:
        """Advances reads and captures, for other threads that wait while this one starts none."""
        context = self._link.get()
        _native.progress(context.pointer)
        context.forget_ended_reads()

    def texture(self, name: int, target: int | str = "2d", *, signed: bool = False) -> Image:
        """Wraps a texture. `target` is OpenGL's enumerator, or a word such as "cube"."""
        code = choice("target", target, _TARGETS) if isinstance(target, str) else target
        numbers = unsigned("the name", name), unsigned("target", code, 1)
        wrapped = _native.wrap_texture(self._link.get().pointer, *numbers)
        return Image(self._link, wrapped, signed, layered=code not in _FLAT_TARGETS.values())

    def framebuffer(
        self, name: int, size: tuple[int, int], attachment: int | str = 0, *, signed: bool = False
    ) -> Image:
        """Wraps a colour attachment by its index, or "depth". The name 0 is the window."""
        name = unsigned("the name", name)
        choices = _ATTACHMENTS if name else _WINDOW_ATTACHMENTS
        code = choice("attachment", attachment, choices)
        pointer = self._link.get().pointer
        wrapped = _native.wrap_framebuffer(pointer, name, code, width_and_height(size))
        return Image(self._link, wrapped, signed)

    def wrap(self, source: Any, attachment: int | str = 0) -> Image:
        """Wraps a moderngl texture, or an attachment of a moderngl framebuffer."""
        target = _moderngl.target_of(source)
        signed = _moderngl.is_signed(source, attachment)
        if target is None:
            image = self.framebuffer(source.glo, source.size, attachment, signed=signed)
        elif attachment != 0:
            raise ValueError("a texture has no attachments")
        else:
            image = self.texture(source.glo, target, signed=signed)
        image._source = source
        return image

    def capture(
        self,
        frames: int = 3,
        *,
        timeout: float | None = 10,
        drop: bool = False,
        borrow: bool = False,
    ) -> Capture:
        """Hands frames from this thread to another, in order, with `frames` on their way at most.

        When all are in use, a submit waits `timeout` seconds for one, or with `drop` skips its own.
        With `borrow` frames are not copied, and stay in the OpenGL context's memory.
        """
        capture = Capture(self._link, unsigned("frames", frames, 1), timeout, drop, borrow)
        self._link.captures.add(capture)
        return capture
