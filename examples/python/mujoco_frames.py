"""Simulates a scene in MuJoCo, and saves its camera's colour and depth as NumPy arrays.

Usage: MUJOCO_GL=egl python mujoco_frames.py OUT.npz [FRAMES]

Each frame is read while the next is simulated and drawn.
"""

import sys
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

import gpuferry

WIDTH, HEIGHT = 640, 480
STEPS_PER_FRAME = 16
SCENE = f"""
<mujoco>
  <visual>
    <global offwidth="{WIDTH}" offheight="{HEIGHT}"/>
    <quality shadowsize="1024"/>
  </visual>
  <worldbody>
    <light pos="1 -1 4"/>
    <camera name="above" pos="0 0 3"/>
    <geom type="plane" size="3 3 .1" rgba=".3 .4 .5 1"/>
    <body pos=".2 .4 1.5">
      <freejoint/>
      <geom type="sphere" size=".2" rgba="1 .1 .1 1"/>
    </body>
  </worldbody>
</mujoco>
"""

Array = NDArray[Any]


def metres(model: Any, depth: Array) -> Array:
    """From a perspective camera's depth buffer, which MuJoCo fills from 1, near, to 0, far."""
    near: float = model.vis.map.znear * model.stat.extent
    far: float = model.vis.map.zfar * model.stat.extent
    return near * far / (near + depth * (far - near))


def draw(model: Any, context: Any, frames: int) -> Iterator[None]:
    """Yields each time that the offscreen framebuffer has a new frame."""
    data, scene = mujoco.MjData(model), mujoco.MjvScene(model, maxgeom=100)
    camera, options = mujoco.MjvCamera(), mujoco.MjvOption()
    camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera("above").id
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
    for _ in range(frames):
        mujoco.mj_step(model, data, STEPS_PER_FRAME)
        mujoco.mjv_updateScene(
            model, data, options, None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene
        )
        mujoco.mjr_render(mujoco.MjrRect(0, 0, WIDTH, HEIGHT), scene, context)
        yield


def observe(model: Any, context: Any, frames: int) -> Iterator[tuple[Array, Array]]:
    """Yields each frame's RGB and depth buffer, with the top row first."""
    with gpuferry.opengl.Reader() as reader:
        colour = reader.framebuffer(context.offFBO, (WIDTH, HEIGHT))
        depth = reader.framebuffer(context.offFBO, (WIDTH, HEIGHT), "depth")
        earlier = None
        for _ in draw(model, context, frames):
            latest = (
                colour.read_async(format="RGB8", flip=True),
                depth.read_async(format="D32F", flip=True),
            )
            if earlier:
                yield earlier[0].result(), earlier[1].result()
            earlier = latest
        if earlier:
            yield earlier[0].result(), earlier[1].result()


def main(path: str, frames: int) -> None:
    model = mujoco.MjModel.from_xml_string(SCENE)
    opengl = mujoco.GLContext(WIDTH, HEIGHT)
    opengl.make_current()
    context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
    colours, depths = zip(*observe(model, context, frames), strict=True)
    np.savez(path, colour=np.stack(colours), depth=metres(model, np.stack(depths)))
    context.free()
    opengl.free()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) == 3 else 30)
