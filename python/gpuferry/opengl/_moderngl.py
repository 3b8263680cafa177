"""What OpenGL needs to know of moderngl's objects."""

from typing import Any

from .._sources import moderngl_class

_TARGETS = {"Texture": "2d", "TextureArray": "2d-array", "TextureCube": "cube", "Texture3D": "3d"}


def check_alive(source: Any) -> None:
    """A released object's name may be another's by now."""
    if type(source.mglo).__name__ == "InvalidObject":
        raise ValueError(f"the moderngl {type(source).__name__} has been released")


def target_of(source: Any) -> str | None:
    """None for a framebuffer."""
    name = moderngl_class(type(source))
    if name == "Renderbuffer":
        raise TypeError("OpenGL reads a renderbuffer through its framebuffer; wrap that")
    if name not in _TARGETS and name != "Framebuffer":
        raise TypeError(
            f"a {type(source).__name__} is not a moderngl texture or framebuffer; "
            "Reader.texture() and Reader.framebuffer() take names"
        )
    check_alive(source)
    if name == "Texture" and source.samples:
        return "2d-multisample"
    return _TARGETS.get(name)


def is_signed(source: Any, attachment: int | str) -> bool:
    colours = getattr(source, "color_attachments", None) or ()
    if isinstance(attachment, int) and 0 <= attachment < len(colours):
        source = colours[attachment]
    return getattr(source, "dtype", "").startswith("i")  # it stores "ni1" and "ni2" unsigned
