"""Reading and capturing OpenGL's images, on whatever driver EGL has."""

import asyncio
import contextlib
import ctypes
import gc
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from manual import blocks_of
from numpy.testing import assert_allclose, assert_array_equal
from test_interruptions import at_each_point, drop_with_signal_waiting

import gpuferry
from gpuferry.opengl import Reader

moderngl = pytest.importorskip("moderngl")

ROOT = Path(__file__).parents[2]
WIDTH, HEIGHT = SIZE = 37, 22
# Named, since moderngl would look for libGL, and only among the system's libraries.
EGL = {"backend": "egl", "libegl": "libEGL.so.1", "libgl": "libEGL.so.1"}
CONVERTERS = pytest.mark.parametrize("converter", ["workers", "device"])


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(1).integers(-100, 100, shape).astype(dtype)


def run(*arguments, prefix=(), **environment):
    command = [*prefix, sys.executable, "-B", *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | environment, timeout=120, capture_output=True, text=True
    )


def on_another_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.fixture(scope="module")
def gl():
    context = moderngl.create_standalone_context(**EGL)
    yield context
    gc.collect()
    context.release()


@pytest.fixture
def reader(gl):
    with Reader() as reader:
        yield reader
    assert gl.error == "GL_NO_ERROR"


@pytest.fixture
def pixels():
    return noise(HEIGHT, WIDTH, 4)


@pytest.fixture
def fbo(gl, pixels):
    return gl.framebuffer(gl.texture(SIZE, 4, pixels), gl.depth_renderbuffer(SIZE))


@pytest.fixture
def image(reader, fbo):
    return reader.wrap(fbo)


# ---- Reading ----


@pytest.mark.parametrize("channels", [1, 2, 4])
@pytest.mark.parametrize("code", ["f1", "f2", "f4", "u1", "u2", "u4", "i1", "i2", "i4", "nu2"])
def test_a_texture_keeps_its_values_and_type(gl, reader, code, channels):
    expected = noise(HEIGHT, WIDTH, channels, dtype="u1" if code == "f1" else code[-2:])
    texture = gl.texture(SIZE, channels, expected, dtype=code)
    assert_array_equal(reader.wrap(texture).read(), expected.squeeze(), strict=True)


def test_names_do_as_well_as_objects(gl, reader, fbo, pixels):
    texture = fbo.color_attachments[0]
    for image in reader.texture(texture.glo), reader.texture(texture.glo, 0x0DE1):
        assert_array_equal(image.read(), pixels, strict=True)
    image = reader.framebuffer(fbo.glo, SIZE)
    assert (image.size, image.format) == (SIZE, "RGBA8")
    assert_array_equal(image.read(), pixels, strict=True)
    signed = gl.texture(SIZE, 4, pixels, dtype="i1")
    assert_array_equal(reader.texture(signed.glo, signed=True).read(), pixels.view(np.int8))
    second = reader.wrap(gl.framebuffer([texture, signed]), 1)
    assert_array_equal(second.read(), pixels.view(np.int8), strict=True)


@pytest.mark.parametrize("kind", ["texture_array", "texture3d", "texture_cube"])
def test_layers_come_stacked_or_alone(gl, reader, kind):
    expected = noise(6, 8, 8, 3)
    size = (8, 8) if kind == "texture_cube" else (8, 8, 6)
    image = reader.wrap(getattr(gl, kind)(size, 3, expected))
    assert_array_equal(image.read(), expected, strict=True)
    assert_array_equal(image.read(flip=True, out=np.zeros_like(expected)), expected[:, ::-1])
    assert_array_equal(image.read(layer=4), expected[4], strict=True)
    assert_array_equal(image.read(layer=5, format="BGRA8")[..., 2::-1], expected[5])
    with pytest.raises(ValueError, match="layer"):
        image.read(format="RGB8")
    with pytest.raises(ValueError, match="layer"):
        reader.capture().submit(image)


def test_levels_crops_and_flips(gl, reader, image, pixels):
    assert_array_equal(image.read(crop=(3, 2, 10, 7), flip=True), pixels[2:9, 3:13][::-1])
    texture = gl.texture((16, 8), 4, noise(8, 16, 4))
    texture.build_mipmaps()
    expected = np.frombuffer(texture.read(level=2), np.uint8).reshape(2, 4, 4)
    assert_array_equal(reader.wrap(texture).read(level=2), expected)


@CONVERTERS
def test_a_level_past_the_textures_last_is_still_read(gl, reader, converter):
    texture = gl.texture((8, 8), 4, noise(8, 8, 4))
    texture.build_mipmaps()
    expected = np.frombuffer(texture.read(level=1), np.uint8).reshape(4, 4, 4)[..., :3]
    image = reader.wrap(texture)
    texture.use(0)
    find = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
    find.restype = ctypes.c_void_p
    set_parameter = ctypes.CFUNCTYPE(None, *[ctypes.c_int] * 3)(find(b"glTexParameteri"))
    set_parameter(0x0DE1, 0x813C, 1)  # GL_TEXTURE_BASE_LEVEL
    set_parameter(0x0DE1, 0x813D, 0)  # GL_TEXTURE_MAX_LEVEL
    assert_array_equal(image.read(level=1, format="RGB8", converter=converter), expected)


def test_compressed_blocks_and_packed_texels(gl, reader):
    for internal, name, expected in [
        (0x8DBB, "BC4", ((6, 10, 8), np.uint8)),
        (0x8059, "RGB10A2", ((HEIGHT, WIDTH), np.uint32)),
    ]:
        white = np.full((HEIGHT, WIDTH, 4), 255, np.uint8)
        image = reader.wrap(gl.texture(SIZE, 4, white, internal_format=internal))
        found = image.read()
        assert (image.format, found.shape, found.dtype) == (name, *expected)
    assert (found == 0xFFFFFFFF).all()


def test_samples_are_resolved(gl, reader):
    texture = gl.texture(SIZE, 4, samples=4)
    gl.framebuffer(texture).clear(1, 0, 1, 1)
    assert (reader.wrap(texture).read() == (255, 0, 255, 255)).all()


@CONVERTERS
def test_depth_becomes_float(gl, reader, converter):
    expected = np.random.default_rng(2).random((HEIGHT, WIDTH), np.float32)
    texture = gl.depth_texture(SIZE, expected)
    for image in reader.wrap(texture), reader.wrap(gl.framebuffer([], texture), "depth"):
        found = image.read(format="D32F", flip=True, converter=converter)
        assert found.dtype == np.float32
        assert_allclose(found, expected[::-1], atol=2**-22)
        assert_allclose(image.read() / (2**24 - 1), expected, atol=2**-22)


@CONVERTERS
def test_rgb_is_cropped_and_scaled(gl, reader, image, pixels, converter):
    found = image.read(format="RGB8", crop=(1, 2, 9, 5), converter=converter)
    assert_array_equal(found, pixels[2:7, 1:10, :3], strict=True)
    ramp = np.tile(np.arange(0, 256, 4, dtype=np.uint8)[:, None], (8, 1, 4))
    small = reader.wrap(gl.texture((64, 8), 4, ramp))
    small = small.read(format="RGB8", size=(32, 3), converter=converter)
    assert small.shape == (3, 32, 3)
    assert_allclose(small[1, 1:-1, 0], np.arange(10, 250, 8), atol=1)


@CONVERTERS
@pytest.mark.parametrize("name", ["NV12", "I420", "P010"])
@pytest.mark.parametrize(
    ("options", "red"),
    [
        ({}, (62.6, 102.3, 240)),
        ({"matrix": "bt601"}, (81.5, 90.2, 240)),
        ({"matrix": "bt2020", "range": "full"}, (67, 92.4, 255.5)),
    ],
)
def test_video_comes_as_planes(fbo, image, name, options, red, converter):
    fbo.clear(1, 0, 0, 1)
    planes = image.read(format=name, alignment=64, converter=converter, **options)
    assert all(plane.strides[0] % 64 == 0 for plane in planes)
    luma, *chroma = planes if name == "I420" else (planes[0], *np.moveaxis(planes[1], 2, 0))
    assert [plane.shape for plane in (luma, *chroma)] == [(22, 37), (11, 19), (11, 19)]
    for plane, expected in zip((luma, *chroma), red, strict=True):
        assert_allclose(plane / (256 if name == "P010" else 1), expected, atol=1)


def test_siting_moves_chroma(gl, reader):
    blue = np.zeros((16, 16, 4), np.uint8)
    blue[..., 2] = np.add.outer(np.arange(16), np.arange(16)) * 8
    image = reader.wrap(gl.texture((16, 16), 4, blue))
    sitings = "top-left", "left", "centre"
    found = [image.read(format="I420", range="full", siting=s)[1][3, 3] for s in sitings]
    assert found == [176, 178, 180]


def test_out_is_filled_but_for_its_gaps(image, pixels):
    for channels, options in (4, {}), (3, {"format": "RGB8"}):
        whole = np.full((HEIGHT, WIDTH + 5, channels), 9, np.uint8)
        out = whole[:, 2:-3]
        assert image.read(out=out, **options) is out
        assert_array_equal(out, pixels[..., :channels])
        assert (whole[:, :2] == 9).all() and (whole[:, -3:] == 9).all()
    out = np.zeros((30, 20), np.uint8)
    options = {"format": "NV12", "size": (20, 20)}
    luma, _ = image.read(out=out, **options)
    assert np.shares_memory(luma, out)
    assert out.tobytes() == b"".join(plane.tobytes() for plane in image.read(**options))


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"format": "D32F"}, gpuferry.Error, "D32F"),
        ({"format": "JPEG"}, ValueError, "format"),
        ({"format": "RGBA8", "size": (0, 0)}, ValueError, "width"),
        ({"format": "RGBA8", "size": (2**32 + WIDTH, HEIGHT)}, ValueError, "width"),
        ({"format": "RGBA8", "alignment": 3}, ValueError, "alignment"),
        ({"format": "NV12", "size": (64, 64)}, ValueError, "6144 bytes"),
        ({"format": "P010"}, TypeError, "dtype"),
        ({"format": "RGB8"}, ValueError, "shape"),
        ({"size": SIZE}, ValueError, "needs a format"),
        ({"crop": (0, 0, 0, 0)}, ValueError, "width"),
        ({"crop": (1, 0, *SIZE)}, ValueError, "37"),
        ({"level": -1}, ValueError, "level"),
        ({"flipped": True}, TypeError, "flipped"),
    ],
)
def test_a_refused_read_writes_nothing(image, options, error, cause):
    out = np.full((HEIGHT, WIDTH, 4), 9, np.uint8)
    with pytest.raises(error, match=cause):
        image.read(out=out, **options)
    image.read()
    assert (out == 9).all()


def test_bad_destinations_are_refused(image, pixels):
    for out in pixels[::-1], pixels[:, ::-1], np.broadcast_to(pixels, pixels.shape):
        with pytest.raises(ValueError, match="out"):
            image.read(out=out)
    with pytest.raises(TypeError, match="NumPy"):
        image.read(out=bytearray(pixels.nbytes))


def test_bad_sources_are_refused(gl, reader, fbo, image):
    with pytest.raises(gpuferry.Error, match="NV12"):
        reader.wrap(fbo, "depth").read(format="NV12")
    with pytest.raises(ValueError, match="names no texture"):
        reader.texture(99999)
    with pytest.raises(ValueError, match="attachment"):
        reader.wrap(fbo, 1)
    with pytest.raises(TypeError, match="through its framebuffer"):
        reader.wrap(fbo.depth_attachment)
    with pytest.raises(TypeError, match="take names"):
        reader.wrap(fbo.glo)
    fbo.release()
    for call in image.read, lambda: reader.wrap(fbo):
        with pytest.raises(ValueError, match="released"):
            call()


def test_transfers_refuse_moderngl_objects(gl, fbo):
    class Holder:
        def __init__(self, item):
            self.item = item

    for source in fbo, fbo.color_attachments[0], fbo.depth_attachment, gl.buffer(b"1234"):
        for value in source, {"a": [source]}, types.SimpleNamespace(a=source), Holder(source):
            for call in gpuferry.to_host, gpuferry.to_host_async:
                with pytest.raises(TypeError, match=r"moderngl|holds arrays"):
                    call(value)
        with pytest.raises(TypeError, match="moderngl"):
            gpuferry.copy(np.zeros(4, np.uint8), source)
        assert gpuferry.to_device([source]) == [source]


# ---- Futures, threads and lifetimes ----


def test_each_read_has_the_frame_of_its_call(reader, fbo, image):
    futures = []
    for number in range(20):
        fbo.clear(number / 255)
        futures.append(image.read_async(format="RGB8"))
    reader.close()
    assert [future.result(0)[5, 5, 0] for future in futures] == list(range(20))
    with pytest.raises(ValueError, match="closed"):
        image.read()


def test_a_read_can_be_awaited(image, pixels):
    async def read():
        return await asyncio.wait_for(image.read_async(), 10)

    assert_array_equal(asyncio.run(read()), pixels)


def test_a_dropped_read_keeps_its_memory_only_until_it_ends(image, pixels):
    out = np.zeros_like(pixels)
    alive = weakref.ref(out)
    image.read_async(out=out)
    del out
    assert alive() is not None
    image.read()
    image.read()
    assert alive() is None


def test_other_threads_wait_but_do_not_submit(reader, image, pixels):
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(image.read_async().result, 10)
        while not waiting.done():
            reader.progress()
    assert_array_equal(waiting.result(), pixels)
    for call in image.read, reader.close:
        with pytest.raises(gpuferry.Error, match="belongs to the thread"):
            on_another_thread(call)
    with pytest.raises(gpuferry.DeviceError, match="current"):
        on_another_thread(Reader)


def test_a_reader_dropped_on_another_thread_is_closed_by_its_own(gl, fbo, pixels):
    out = np.zeros_like(pixels)
    futures = [Reader().wrap(fbo).read_async(out=out)]
    on_another_thread(futures.clear)
    Reader().close()
    assert_array_equal(out, pixels)


@pytest.mark.parametrize("ending", ["", "reader.close(); gl.release(); del frame"])
def test_exit_with_work_in_flight(ending):
    program = f"""
import moderngl, gpuferry
gl = moderngl.create_standalone_context(**{EGL})
reader = gpuferry.opengl.Reader()
image = reader.wrap(gl.texture((1024, 1024), 4))
capture = reader.capture(borrow=True)
capture.submit(image)
frame = capture.next()
capture.submit(image)
futures = [image.read_async(format="NV12") for _ in range(4)]
"""
    ended = run("-c", program + ending)
    assert (ended.returncode, ended.stderr) == (0, "")


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="it needs Xvfb")
def test_a_glx_context():
    program = """
import moderngl, gpuferry
gl = moderngl.create_standalone_context()
with gpuferry.opengl.Reader() as reader:
    future = reader.wrap(gl.texture((2, 1), 2, b"abcd")).read_async()
gl.release()
print(future.result().tobytes())
"""
    ended = run("-c", program, prefix=["xvfb-run", "-a", "-s", "-screen 0 640x480x24 -noreset"])
    assert ended.stdout == "b'abcd'\n", ended.stderr


# ---- Capture ----


@pytest.mark.parametrize("borrow", [False, True])
def test_a_capture_loses_nothing_across_a_resize(gl, reader, borrow):
    def consume():
        return [
            (f.sequence, f.tag, f.pixels.shape, f.pixels[1, 1, 0], f.converter) for f in capture
        ]

    with ThreadPoolExecutor(1) as pool, reader.capture(2, borrow=borrow) as capture:
        found = pool.submit(consume)
        for number in range(40):
            fbo = gl.simple_framebuffer((8 + number // 20, 4))
            fbo.clear(number / 255)
            assert capture.submit(reader.wrap(fbo), 2 * number, format="RGB8", converter="device")
    assert found.result() == [(n, 2 * n, (4, 8 + n // 20, 3), n, "device") for n in range(40)]


@pytest.mark.parametrize("borrow", [False, True])
@pytest.mark.parametrize("options", [{}, {"flip": True}, {"format": "I420", "alignment": 32}])
def test_a_frame_is_what_a_read_gives(reader, image, borrow, options):
    capture = reader.capture(borrow=borrow)
    capture.submit(image, **options)
    found, expected = capture.next().pixels, image.read(**options)
    reader.close()
    for plane, same in zip(found, expected, strict=True):
        assert_array_equal(plane, same, strict=True)
        assert plane.flags.writeable == (not borrow or "flip" in options)


def test_a_borrowed_frame_is_in_use_until_its_arrays_go(reader, image, pixels):
    capture = reader.capture(1, timeout=0.01, borrow=True)
    capture.submit(image)
    row = capture.next().pixels[3]
    with pytest.raises(TimeoutError, match="consumer"):
        capture.submit(image)
    assert_array_equal(row, pixels[3])
    rows = [row]
    del row
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    pytest.raises(KeyboardInterrupt, drop_with_signal_waiting, rows)
    assert capture.submit(image)
    assert capture.next().sequence == 1


def test_drops_are_counted(reader, image):
    with reader.capture(2, drop=True) as capture:
        assert [capture.submit(image) for _ in range(4)] == [True, True, False, False]
        assert capture.next().sequence == 0
        assert capture.submit(image)
    assert ([frame.sequence for frame in capture], capture.dropped) == ([1, 4], 2)
    pytest.raises(EOFError, capture.next)
    with pytest.raises(ValueError, match="finished"):
        capture.submit(image)


def test_frames_outlive_the_reader(reader, image, pixels):
    capture = reader.capture(borrow=True)
    with pytest.raises(gpuferry.Error):
        capture.submit(image, format="D32F")
    for _ in range(3):
        capture.submit(image)
    reader.close()
    assert_array_equal([frame.pixels for frame in capture], [pixels] * 3, strict=True)


def test_a_wait_for_no_frame_does_not_hang(reader):
    capture = reader.capture()
    with pytest.raises(RuntimeError, match="only this thread"):
        capture.next()
    with pytest.raises(TimeoutError):
        capture.next(0.01)


def test_closing_the_reader_ends_its_consumers(gl, fbo):
    reader = Reader()
    capture = reader.capture()
    capture.submit(reader.wrap(fbo))
    reader.close()
    assert len(on_another_thread(list, capture)) == 1


@pytest.mark.filterwarnings("error")
def test_ctrl_c_leaves_a_capture_in_step(gl, reader, image, pixels):
    signed = reader.wrap(gl.texture(SIZE, 4, pixels, dtype="i1"))
    capture = reader.capture(2, timeout=0)

    def work():
        capture.submit(signed)
        capture.next()

    for _ in at_each_point(work):
        with contextlib.suppress(RuntimeError):  # if no frame is left
            capture.next()
        assert capture.submit(image)
        assert_array_equal(capture.next().pixels, pixels, strict=True)
    assert capture.submit(image) and capture.submit(image)
    for _ in at_each_point(image.read_async):
        pass


def test_a_wait_for_room_skips_no_number(reader, image):
    capture = reader.capture(1, timeout=0)
    for number in range(3):
        capture.submit(image)
        pytest.raises(TimeoutError, capture.submit, image)
        assert (capture.next().sequence, capture.dropped) == (number, 0)
    with pytest.raises(ValueError, match="timeout"):
        reader.capture(timeout=float("nan"))


def test_a_submit_waits_when_the_memory_for_frames_is_full(gl, monkeypatch):
    monkeypatch.setenv("GPUFERRY_FRAMES", "8M")
    with Reader() as reader:
        image, capture = reader.wrap(gl.texture((512, 512), 4)), reader.capture(20, timeout=0.01)
        with pytest.raises(TimeoutError, match="memory"):
            for _ in range(20):
                capture.submit(image)
        capture.next()
        assert capture.submit(image)


def test_the_end_of_a_thread_closes_its_readers():
    def render():
        context = moderngl.create_standalone_context(**EGL)
        reader = Reader()
        image, capture = reader.wrap(context.texture((2, 1), 2, b"abcd")), reader.capture()
        capture.submit(image)
        return reader, capture, image.read_async()

    reader, capture, future = on_another_thread(render)
    assert future.result(0).tobytes() == capture.next(0).pixels.tobytes() == b"abcd"
    pytest.raises(EOFError, capture.next, 0)
    with pytest.raises(ValueError, match="closed"):
        reader.progress()


def test_the_end_of_the_program_ends_its_consumers():
    program = f"""
import threading, moderngl, gpuferry
from concurrent.futures import ThreadPoolExecutor
gl = moderngl.create_standalone_context(**{EGL})
reader = gpuferry.opengl.Reader()
first, second = reader.capture(), reader.capture()
pool = ThreadPoolExecutor(1)
counting = pool.submit(lambda: len(list(first)))
threading.Thread(target=lambda: print(len(list(second)), counting.result())).start()
for capture in first, second:
    capture.submit(reader.wrap(gl.texture((8, 8), 4)))
raise SystemExit(3)
"""
    ended = run("-c", program)
    assert (ended.returncode, ended.stdout, ended.stderr) == (3, "1 1\n", "")


def test_a_context_of_version_3_3_converts_with_its_extensions():
    program = f"""
import moderngl, gpuferry
gl = moderngl.create_standalone_context(**{EGL})
with gpuferry.opengl.Reader() as reader, reader.capture() as capture:
    capture.submit(reader.wrap(gl.texture((1, 1), 4, b"abcd")), format="RGB8", converter="device")
    frame = capture.next()
print(gl.version_code, frame.converter, frame.pixels.tobytes())
"""
    ended = run("-c", program, MESA_GL_VERSION_OVERRIDE="3.3")
    assert ended.stdout == "330 device b'abc'\n", ended.stderr


# ---- What people copy ----


def test_torch_takes_results_without_a_copy(reader, image, pixels):
    torch = pytest.importorskip("torch")
    capture = reader.capture(borrow=True)
    capture.submit(image)
    capture.submit(image, flip=True)
    arrays = image.read(), capture.next().pixels, capture.next().pixels
    for array, expected in zip(arrays, (pixels, pixels, pixels[::-1]), strict=True):
        tensor = torch.from_dlpack(array)
        assert tensor.data_ptr() == array.ctypes.data
        assert_array_equal(tensor.numpy(), expected)


def test_the_manual_runs_with_torch(fbo):
    encoded = []
    names = {
        "gpuferry": gpuferry,
        "threading": threading,
        "torch": pytest.importorskip("torch"),
        "fbo": fbo,
        "draw": fbo.clear,
        "encode": lambda *frame: encoded.append(frame),
    }
    for block in blocks_of("python-frames.md"):
        exec(block, names)
    assert names["tensor"].shape == (224, 224, 3)
    assert (names["floats"] == 1).all()
    assert len(encoded) == 10


def test_the_mujoco_example_gives_what_mujoco_reads(tmp_path):
    if not importlib.util.find_spec("mujoco"):
        pytest.skip("it needs MuJoCo")
    paths = tmp_path / "ours.npz", tmp_path / "theirs.npz"
    ended = run(ROOT / "examples/python/mujoco_frames.py", paths[0], 3, MUJOCO_GL="egl")
    assert (ended.returncode, ended.stderr) == (0, "")
    ended = run(Path(__file__).with_name("mujoco_reference.py"), paths[1], 3, MUJOCO_GL="egl")
    assert ended.returncode == 0, ended.stderr
    ours, theirs = map(np.load, paths)
    assert_array_equal(ours["colour"], theirs["colour"], strict=True)
    assert_allclose(ours["depth"], theirs["depth"], rtol=1e-4)
    assert ours["depth"].dtype == np.float32

    # The floor is 3 m from the camera, and the top of the ball falls from 1.3 m.
    assert_allclose(ours["depth"][:, -1, 0], 3, rtol=1e-3)
    nearest = ours["depth"].min(axis=(1, 2))
    assert 1.3 < nearest[0] < nearest[1] < nearest[2] < 1.4
