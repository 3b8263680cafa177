"""`gpuferry stream` through DirectGMA, with one library as both the driver's layer and the card."""

import os
import random
import tempfile
import unittest
from pathlib import Path

from command import run, run_json

CARD = ["stream", "--device", "opencl", "--directgma", os.environ["OPENCL_LAYERS"]]
FRAME = 1920 * 1080 * 2


class Card(unittest.TestCase):
    def test_a_file_arrives_whole_with_records(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "capture")
            path.write_bytes(random.Random(1).randbytes(3_000_001))
            report = run_json(*CARD, "--window", "1M", str(path))
        self.assertEqual(report["window"], "directgma")
        self.assertEqual(report["unloaded"]["good_bytes"], 3_000_001)

    def test_whole_frames_arrive_by_the_marker_alone(self):
        sizes = ["--slot-size", str(FRAME), "--size", str(5 * FRAME + 1)]
        report = run_json(*CARD, "--marker-only", *sizes)
        self.assertEqual((report["slots"], report["slot_bytes"]), (4, FRAME))
        self.assertEqual(report["unloaded"]["good_bytes"], 6 * FRAME)

    def test_what_cannot_work_is_refused(self):
        for arguments, words in [
            ([*CARD, "--marker-only"], "needs --slot-size"),
            ([*CARD, "--marker-only", "--slot-size", "4K", __file__], "not go with a file"),
            ([*CARD, "--slot-size", "64M", "--slots", "2"], "larger than the aperture"),
            (["stream", "--marker-only", "--slot-size", "4K"], "needs --directgma"),
            (["stream", "--directgma", "/no/such/card.so"], "card_write"),
        ]:
            result = run(*arguments)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(words, result.stderr)


if __name__ == "__main__":
    unittest.main()
