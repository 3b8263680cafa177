"""Colour and depth at 1080p into NumPy, beside glReadPixels. Needs a GPU, EGL and moderngl.

Usage: frames.py [FRAMES]     (in each of 5 rounds; default: 100)

Every method draws a frame and gets RGB bytes and float depth from RGBA8 and 24-bit depth. The
target is for `read`, which like glReadPixels has each frame before it draws the next. Wrong pixels
end the run.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import moderngl
import numpy as np
from numpy.typing import NDArray

import gpuferry

WIDTH, HEIGHT = SIZE = 1920, 1080
ROUNDS = 5
TARGET = 3.0

Pair = tuple[NDArray[Any], NDArray[Any]]
Method = Callable[[int], Pair]  # draws and reads that many frames, and gives the last

VERTICES = """#version 330
void main() { gl_Position = vec4(gl_VertexID / 2 * 4 - 1, gl_VertexID % 2 * 4 - 1, 0, 1); }
"""
FRAGMENTS = """#version 330
uniform int frame;
out vec4 colour;
void main() {
    ivec2 at = ivec2(gl_FragCoord.xy) + frame;
    colour = vec4(ivec4(at, at.x ^ at.y, 255) & 255) / 255.0;
    gl_FragDepth = float((at.x + 3 * at.y) & 4095) / 4096.0;
}
"""


class Methods:
    def __init__(self, context: Any, reader: gpuferry.opengl.Reader) -> None:
        attachments = context.renderbuffer(SIZE), context.depth_renderbuffer(SIZE)
        self.target = context.framebuffer(*attachments)
        self.target.use()
        context.enable(moderngl.DEPTH_TEST)
        self.program = context.program(vertex_shader=VERTICES, fragment_shader=FRAGMENTS)
        self.triangle = context.vertex_array(self.program, [])
        self.reader = reader
        self.colour, self.depth = reader.wrap(self.target), reader.wrap(self.target, "depth")
        self.rgb = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        self.rgba = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
        self.floats = np.zeros((HEIGHT, WIDTH), np.float32)

    def draw(self, frames: int) -> Iterator[None]:
        for frame in range(frames):
            self.target.clear()
            self.program["frame"] = frame
            self.triangle.render(vertices=3)
            yield

    def read_pixels(self, frames: int, colour: NDArray[Any]) -> Pair:
        """Each read_into() is one glReadPixels. The arrays are reused, which suits it best."""
        for _ in self.draw(frames):
            self.target.read_into(colour, components=colour.shape[2])
            self.target.read_into(self.floats, components=1, attachment=-1, dtype="f4")
        return colour[..., :3], self.floats

    def start(self) -> tuple[gpuferry.Future[Any], gpuferry.Future[Any]]:
        return self.colour.read_async(format="RGB8"), self.depth.read_async(format="D32F")

    def read(self, frames: int) -> Pair:
        for _ in self.draw(frames):
            colour, depth = (future.result() for future in self.start())
        return colour, depth

    def read_behind(self, frames: int) -> Pair:
        earlier: tuple[gpuferry.Future[Any], ...] = ()
        for _ in self.draw(frames):
            latest = self.start()
            for future in earlier:
                future.result()
            earlier = latest
        return earlier[0].result(), earlier[1].result()

    def borrow(self, frames: int) -> Pair:
        def consume() -> Pair:
            colour, depth = (f.pixels.copy() for f in capture if f.sequence >= 2 * frames - 2)
            return colour, depth

        with ThreadPoolExecutor(1) as pool, self.reader.capture(6, borrow=True) as capture:
            last = pool.submit(consume)
            for _ in self.draw(frames):
                capture.submit(self.colour, format="RGB8")
                capture.submit(self.depth, format="D32F")
        return last.result()


def measure(methods: dict[str, Method], frames: int) -> dict[str, float]:
    """The median seconds for a frame. The methods take turns, after a round to warm up."""
    times: dict[str, list[float]] = {name: [] for name in methods}
    for _ in range(1 + ROUNDS):
        expected = None
        for name, method in methods.items():
            start = time.perf_counter()
            colour, depth = method(frames)
            times[name].append((time.perf_counter() - start) / frames)
            expected = expected or (colour.copy(), depth.copy())
            if (colour != expected[0]).any() or np.abs(depth - expected[1]).max() > 2**-23:
                sys.exit(f"wrong pixels from: {name}")
    return {name: statistics.median(found[1:]) for name, found in times.items()}


def main(frames: int) -> None:
    egl = "libEGL.so.1"  # moderngl would look for libGL, which a headless machine may lack
    context = moderngl.create_standalone_context(backend="egl", libegl=egl, libgl=egl)
    print(f"{context.info['GL_RENDERER']}, {WIDTH}x{HEIGHT}, colour and depth")
    with gpuferry.opengl.Reader() as reader:
        ways = Methods(context, reader)
        methods: dict[str, Method] = {
            "glReadPixels": lambda frames: ways.read_pixels(frames, ways.rgb),
            "glReadPixels, as RGBA": lambda frames: ways.read_pixels(frames, ways.rgba),
            "read": ways.read,
            "read, a frame behind": ways.read_behind,
            "capture, borrowed": ways.borrow,
        }
        times = measure(methods, frames)
        start = time.perf_counter()
        list(ways.draw(frames))
        context.finish()
        drawing = (time.perf_counter() - start) / frames
    for name, seconds in times.items():
        print(f"{name:24}{seconds * 1e3:8.3f} ms{times['glReadPixels'] / seconds:7.2f}x")
    print(f"Each includes {drawing * 1e3:.3f} ms of drawing.")
    if times["glReadPixels"] < TARGET * times["read"]:
        print(f"read falls short of {TARGET}x")


if __name__ == "__main__":
    main(max(int(sys.argv[1]), 1) if len(sys.argv) > 1 else 100)
