"""Saves the frames of the MuJoCo example as mjr_readPixels() gives them."""

import runpy
import sys
from pathlib import Path

import mujoco
import numpy as np

example = runpy.run_path(Path(__file__).parents[2] / "examples/python/mujoco_frames.py")
width, height = example["WIDTH"], example["HEIGHT"]
model = mujoco.MjModel.from_xml_string(example["SCENE"])
opengl = mujoco.GLContext(width, height)
opengl.make_current()
context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR

frames = int(sys.argv[2])
colour = np.empty((frames, height, width, 3), np.uint8)
depth = np.empty((frames, height, width), np.float32)
for i, _ in enumerate(example["draw"](model, context, frames)):
    mujoco.mjr_readPixels(colour[i], depth[i], mujoco.MjrRect(0, 0, width, height), context)
np.savez(sys.argv[1], colour=colour[:, ::-1], depth=example["metres"](model, depth[:, ::-1]))
context.free()
opengl.free()
