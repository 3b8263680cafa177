"""Runs the capture example, which EXAMPLE names, and looks at what it wrote."""

import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

from validation import own_output, validated

FRAMES, WIDTH, HEIGHT = 6, 241, 135
SHAPE = [str(number) for number in (FRAMES, WIDTH, HEIGHT)]
FRAME_BYTES = 4 * WIDTH * HEIGHT
HULL = bytes([217, 26, 26])


def run(*arguments, **variables):
    command = [os.environ["EXAMPLE"], *arguments]
    # It unloads the driver before it exits, and then the driver's leaks cannot be told from others.
    environment = {**os.environ, **variables, "LSAN_OPTIONS": "detect_leaks=0"}
    return subprocess.run(command, env=environment, capture_output=True, timeout=120, check=False)


def hull_columns(frame):
    def is_hull(at):
        return all(abs(frame[at + channel] - HULL[channel]) <= 2 for channel in range(3))

    return [at // 4 % WIDTH for at in range(0, len(frame), 4) if is_hull(at)]


class Example(unittest.TestCase):
    def test_raw_video_is_upright_and_each_frame_has_the_ferry_in_its_place(self):
        with validated() as layers:
            result = run("-", *SHAPE, **layers)
        self.assertEqual(result.returncode, 0, result.stderr)
        video = own_output(result.stdout)
        self.assertEqual(len(video), FRAMES * FRAME_BYTES)
        for number in range(FRAMES):
            frame = video[number * FRAME_BYTES : (number + 1) * FRAME_BYTES]
            sky, deep_sea = frame[:3], frame[-4:-1]
            self.assertGreater(sum(sky), 2 * sum(deep_sea))
            columns = hull_columns(frame)
            expected = (0.15 + 0.7 * number / FRAMES) * WIDTH
            self.assertAlmostEqual((min(columns) + max(columns)) / 2, expected, delta=2)

    def test_each_frame_becomes_a_png_of_its_own(self):
        with tempfile.TemporaryDirectory() as folder:
            result = run(folder, *SHAPE)
            files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(sorted(files), [f"frame-{number:04}.png" for number in range(FRAMES)])
        self.assertEqual(len(set(files.values())), FRAMES)
        for png in files.values():
            self.assertEqual(struct.unpack_from(">II", png, 16), (WIDTH, HEIGHT))

    def test_bad_input_names_its_cause(self):
        result = run("-", "0")
        self.assertEqual(result.returncode, 2)
        self.assertIn(b"FRAMES must be a number", result.stderr)


if __name__ == "__main__":
    unittest.main()
