"""OpenGL's textures and framebuffers as NumPy arrays, converted on the way if you wish."""

from ._capture import Capture, Frame
from ._image import Image
from ._reader import Reader

__all__ = ["Capture", "Frame", "Image", "Reader"]
