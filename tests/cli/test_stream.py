import json
import os
import random
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from command import PROGRAM, run, run_json

SMALL = ["--window", "1 MiB", "--slots", "3"]


def start(*arguments):
    return subprocess.Popen(
        [PROGRAM, "stream", *SMALL, *arguments, "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def await_producer(process):
    """Gives the ID of the producer's process, which starts once the input is open."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    while not children.read_text() and process.poll() is None:
        time.sleep(0.01)
    return int(children.read_text())


def slots_and_bytes(report):
    result = report["unloaded"]
    return result["good_slots"] + result["lost_slots"], result["good_bytes"]


class Stream(unittest.TestCase):
    def test_the_generator_arrives_whole_on_each_api_and_window(self):
        for choice in ["cuda"], ["opencl"], ["vulkan"], ["vulkan", "--aperture"]:
            report = run_json("stream", *SMALL, "--size", "20000001", "--device", *choice)
            self.assertEqual(report["unloaded"]["good_bytes"], 20000001)
            self.assertEqual(report["unloaded"]["lost_slots"], 0)
            self.assertGreater(report["producer_gb_per_second"], 0)
            self.assertIsNone(report["loaded"])

    def test_under_load_every_slot_is_good_or_counted(self):
        arguments = ["--window=1M", "--size=8M", "--rate", "1.6 Gb/s", "--load-device", "opencl"]
        loaded = run_json("stream", *arguments)["loaded"]
        self.assertEqual(loaded["good_slots"] + loaded["lost_slots"], 32)
        self.assertEqual(loaded["pace_gb_per_second"], 0.2)
        self.assertGreater(loaded["kernel_slowdown"], -1)

    def test_files_and_standard_input_arrive_whole(self):
        for size in 0, 1, 5_000_003:
            data = random.Random(size).randbytes(size)
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "a file; of data")
                path.write_bytes(data)
                self.assertEqual(run_json("stream", *SMALL, path)["unloaded"]["good_bytes"], size)
            output, errors = start("--json").communicate(data, timeout=60)
            self.assertEqual(json.loads(output)["unloaded"]["good_bytes"], size, errors)

    def test_a_stalled_or_killed_producer_is_an_error_that_counts_the_good_bytes(self):
        with start("--timeout", "500") as stalled:
            stalled.wait(timeout=60)
            self.assertIn(
                b"0 bytes are good, and then the producer has stalled", stalled.stderr.read()
            )
        with start() as killed:
            killed.stdin.write(bytes(2_000_000))
            killed.stdin.flush()
            time.sleep(0.1)
            os.kill(await_producer(killed), signal.SIGKILL)
            self.assertEqual(killed.wait(timeout=60), 1)
            self.assertRegex(killed.stderr.read(), rb"[1-9]\d+ bytes are good.*has gone")

    def test_what_came_before_a_pause_arrives(self):
        for options in [], ["--slot-size", "5000"]:
            with start("--timeout", "0.3s", "--first-timeout", "forever", *options) as process:
                process.stdin.write(bytes(5000))
                process.stdin.flush()
                process.wait(timeout=60)
                self.assertRegex(process.stderr.read(), rb"5000 bytes are good.*stalled.* 0.3 s")

    def test_the_first_slot_has_a_timeout_of_its_own(self):
        with start("--timeout", "forever", "--first-timeout", "50 ms") as process:
            process.wait(timeout=60)
            self.assertIn(b"slot 0 has not come in 0.05 s", process.stderr.read())

    def test_each_slot_holds_one_record(self):
        generator = "stream", "--slot-size", "5001", "--size", "50010"
        self.assertEqual(slots_and_bytes(run_json(*generator)), (10, 50010))
        lossy = run_json(*generator, "--lossy")
        self.assertEqual(slots_and_bytes(lossy), (10, 5001 * lossy["unloaded"]["good_slots"]))
        with start("--slot-size", "5001", "--timeout", "forever", "--json") as process:
            for size in 100_000, 1, 20:
                process.stdin.write(random.Random(size).randbytes(size))
                process.stdin.flush()
                time.sleep(0.15)
            report = json.loads(process.communicate(timeout=60)[0])
        self.assertEqual(slots_and_bytes(report), (21, 100_021))

    def test_a_rate_holds_for_less_than_a_slot_and_is_no_stall(self):
        for options in [], ["--slot-size", "600kB"]:
            began = time.monotonic()
            report = run_json("stream", "--rate=1 MB/s", "--size=600kB", "--timeout=500", *options)
            self.assertGreaterEqual(time.monotonic() - began, 0.6)
            self.assertEqual(report["unloaded"]["good_bytes"], 600_000)
            self.assertLess(report["unloaded"]["gb_per_second"], 0.002)

    def test_bits_are_read_as_bits(self):
        for rate in "80Kb/s", "80 kbit/s", "0.08mbps":
            report = run_json("stream", *SMALL, "--size=500", "--rate", rate)
            self.assertLessEqual(report["unloaded"]["gb_per_second"], 10_000 / 1e9, rate)

    def test_room_that_cannot_come_is_not_awaited_for_ever(self):
        with tempfile.NamedTemporaryFile() as file:
            file.truncate(1 << 20)
            words = PROGRAM, "stream", *SMALL, "--timeout=forever", "--rate=1M", file.name
            with subprocess.Popen(words, stderr=subprocess.PIPE) as process:
                await_producer(process)
                file.truncate(2 << 20)
                try:
                    self.assertIn(b"the file has grown", process.communicate(timeout=60)[1])
                finally:
                    process.kill()

    def test_bad_input_names_its_cause(self):
        for arguments, words in [
            (["no such file"], "No such file"),
            (["/"], "is a folder"),
            (["--lossy", "-"], "--lossy is for the generator"),
            (["--slots", "1"], "from 2 to 1024"),
            (["--window", "4K"], "each must get from 4096"),
            (["--size", "9T"], "does not fit"),
            (["--aperture"], "is for vulkan"),
            (["--rate", "fast"], "--rate"),
            (["--rate", "1gb/s"], "bits or bytes"),
            (["--timeout", "0"], "from 1ms"),
            (["--timeout", "nan"], "from 1ms"),
            (["--first-timeout", "5 days"], "or forever"),
            (["--device", "--json"], "--device needs a value"),
        ]:
            result = run("stream", *arguments)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(words, result.stderr)
