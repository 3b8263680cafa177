"""Runs the recording examples, which EXAMPLES holds, and has FFmpeg decode what they wrote."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from validation import validated

FRAMES, WIDTH, HEIGHT = 40, 320, 180
BARS = ["RGB", "RG", "GB", "G", "RB", "R", "B", ""]


def run(name, *arguments, **variables):
    command = [Path(os.environ["EXAMPLES"], name), *arguments]
    return subprocess.run(
        command, capture_output=True, timeout=120, check=False, env=os.environ | variables
    )


class Examples(unittest.TestCase):
    def check_video(self, name, **variables):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "out.h264")
            result = run(name, path, **variables)
            self.assertEqual(result.returncode, 0, result.stderr)
            video = subprocess.check_output([os.environ["DECODE"]], input=path.read_bytes())
        self.assertEqual(len(video), FRAMES * HEIGHT * WIDTH * 3)
        for number in range(FRAMES):
            top, bottom = (3 * WIDTH * (number * HEIGHT + y) for y in (60, HEIGHT - 10))
            for index, lit in enumerate(BARS):
                at = top + 3 * (index * WIDTH // 8 + WIDTH // 16)
                # The wrong matrix or range would be out by 10 to 30.
                for channel, value in zip("RGB", video[at : at + 3], strict=True):
                    expected = 191 * (channel in lit)
                    self.assertAlmostEqual(value, expected, delta=4, msg=(number, lit, channel))
            white = sum(green > 128 for green in video[bottom + 1 : bottom + 3 * WIDTH : 3])
            self.assertAlmostEqual(white, WIDTH * (number + 1) / FRAMES, delta=2, msg=number)

    def test_a_glx_window_keeps_its_colours_and_every_frame_across_a_resize(self):
        self.check_video("glx_record")

    def test_a_swapchain_keeps_its_colours_and_every_frame_across_a_resize(self):
        with validated() as variables:
            self.check_video("vulkan_record", **variables)

    def test_bad_input_names_its_cause(self):
        for arguments, variables, words in [
            ((), {}, b"Usage"),
            (("/nonexistent/out.h264",), {}, b"/nonexistent/out.h264: "),
            (("out.h264",), {"DISPLAY": ""}, b"cannot open the display"),
        ]:
            result = run("glx_record", *arguments, **variables)
            self.assertEqual(result.returncode, 1, result.stderr)
            self.assertIn(words, result.stderr)


if __name__ == "__main__":
    unittest.main()
