import ctypes.util
import json
import tempfile
import unittest
from pathlib import Path

from command import run, run_json
from validation import own_output, validated

FRAMES = ("bench", "--frames", "--device", "vulkan", "--quick", "--rounds", "1")


def run_validated(*arguments, **variables):
    with validated() as layers:
        result = run(*arguments, "--json", **layers, **variables)
    assert result.returncode == 0, result.stderr
    return json.loads(own_output(result.stdout.encode()))


class Vulkan(unittest.TestCase):
    def test_frames_are_read_by_every_method_and_compared(self):
        report = run_json(*FRAMES, "--resolution", "322x201")
        (device,) = report["devices"]
        self.assertEqual(device["device"]["api"], "vulkan")
        results = {result["method"]: result for result in device["results"]}
        methods = ["pinned", "one-queue", "memcpy", "libplacebo", "gpuferry", "borrowed"]
        self.assertEqual(list(results), methods)
        for result in results.values():
            rate = result["frames_per_second"]
            self.assertAlmostEqual(result["gb_per_second"] * 1e9 / rate / (322 * 201), 4, places=2)
            for baseline in "pinned", "libplacebo":
                ratio = rate / results[baseline]["frames_per_second"]
                self.assertAlmostEqual(result[f"ratio_to_{baseline}"] / ratio, 1, places=3)
            self.assertIsNone(result["ratio_to_glreadpixels"])
            self.assertGreater(result["render_thread_seconds"], 0)

    def test_without_libplacebo_the_other_methods_run_and_are_valid(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, ctypes.util.find_library("placebo")).write_text("no library")
            report = run_validated(*FRAMES, "--resolution", "64x48", LD_LIBRARY_PATH=folder)
        results = report["devices"][0]["results"]
        self.assertEqual([result["ratio_to_libplacebo"] for result in results], [None] * 5)

    def test_buffers_move_both_ways_on_each_route(self):
        report = run_validated(
            "bench", "--device", "vulkan", "--quick", "--rounds", "1", "--sizes", "4001,3M"
        )
        found = {
            (r["direction"], r["pages"], r["bytes"], r["method"]): r for r in report["results"]
        }
        for direction in "upload", "download":
            for size in 4001, 3 << 20:
                self.assertEqual(found[direction, "warm", size, "gpuferry"]["route"], "staged")
                self.assertEqual(found[direction, "warm", size, "direct"]["route"], "direct")
                for baseline in "pinned", "driver":
                    self.assertGreater(found[direction, "warm", size, baseline]["seconds"], 0)

    def test_overlap_runs_both_shaders(self):
        small = ("--rounds", "1", "--size", "1M", "--directions", "download")
        report = run_validated("overlap", "--device", "vulkan", *small)
        self.assertEqual([row["kernel"] for row in report["results"]], ["compute", "memory"])
        for row in report["results"]:
            self.assertGreater(row["kernel_seconds"], 0)

    def test_both_windows_stream_beside_a_kernel_with_no_word_from_the_layers(self):
        small = ("--size", "8M", "--window", "2M", "--load")
        for window in (), ("--aperture",):
            with validated() as layers:
                result = run("stream", "--device", "vulkan", *small, *window, **layers)
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_a_missing_driver_is_a_reason_in_the_list_and_an_error_in_the_benchmark(self):
        nowhere = {"VK_DRIVER_FILES": "/nonexistent", "VK_ICD_FILENAMES": "/nonexistent"}
        (entry,) = [d for d in run_json("devices", **nowhere)["devices"] if d["api"] == "vulkan"]
        self.assertIn("no driver", entry["reason"])
        result = run(*FRAMES, **nowhere)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("no driver", result.stderr)

    def test_bad_input_names_its_cause(self):
        for arguments, words in [
            (("bench", "--frames", "--device", "vulkan:63"), "the last Vulkan device"),
            ((*FRAMES, "--resolution", "0x9"), "--resolution"),
            (("overlap", "--device", "vulkan", "--inline", "--size", "1M"), "inline"),
        ]:
            result = run(*arguments)
            self.assertNotEqual(result.returncode, 0, arguments)
            self.assertIn(words, result.stderr)
