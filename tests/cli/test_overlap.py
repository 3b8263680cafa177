import os
import tempfile
import unittest
from xml.etree import ElementTree

from command import run, run_json

DEVICES = ["cuda", "opencl"]
SMALL = ["--rounds", "1", "--size", "3MiB", "--kernels", "compute, Memory"]


class Overlap(unittest.TestCase):
    def test_each_case_has_a_verdict_that_follows_from_its_times(self):
        for device in DEVICES:
            report = run_json("overlap", "--device", device, *SMALL)
            cases = [(row["kernel"], row["direction"]) for row in report["results"]]
            directions = ["download", "upload", "both"]
            self.assertEqual(cases, [(k, d) for k in ["compute", "memory"] for d in directions])
            self.assertGreater(report["cpu_loop"]["gb_per_second"], 0)
            for row in report["results"]:
                alone = row["kernel_seconds"], row["copy_seconds"]
                for outcome in row["together"], row["control"]:
                    share = min(max((sum(alone) - outcome["seconds"]) / min(alone), 0), 1)
                    self.assertAlmostEqual(outcome["overlap"], share, places=3)
                    self.assertEqual(outcome["verdict"] == "no overlap", share <= 0.3)
                    self.assertEqual(outcome["verdict"] == "overlap", share >= 0.7)

    def test_inline_copies_are_tabled_and_drawn(self):
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "overlap.svg")
            result = run("overlap", *SMALL, "--inline", "--directions", "upload", "--plot", path)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertIn("on inline queues", result.stdout)
            rows = [line for line in result.stdout.splitlines() if " upload " in line]
            is_noisy = not all(row.endswith("no overlap") for row in rows)
            self.assertEqual("too noisy" in result.stdout, is_noisy)
            words = "".join(ElementTree.parse(path).getroot().itertext())
            self.assertIn('Stand-in <GPU> & "number"', words)
            self.assertIn("memory kernels, upload", words)

    def test_bad_options_name_their_cause(self):
        for arguments, words in [
            (["--size", "9T"], "too large"),
            (["--kernels", "fft"], "expected one of compute"),
            (["--device", "opencl", "--kernels", "gemm", "--size", "1M"], "needs CUDA and cuBLAS"),
        ]:
            result = run("overlap", *arguments)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(words, result.stderr)


class Comparisons(unittest.TestCase):
    def test_each_is_measured_with_gpuferry_first(self):
        for device in DEVICES:
            with tempfile.TemporaryDirectory() as folder:
                trace = os.path.join(folder, "trace.json")
                chosen = ["--inline", "--pipeline", "--sharing", "--tracing", trace]
                chosen += ["--pieces"] if device == "opencl" else []
                report = run_json("bench", "--device", device, "--sizes=5M", "--rounds=1", *chosen)
                self.assertGreater(os.path.getsize(trace), 100)
            names = {table["name"] for table in report["comparisons"]}
            self.assertLessEqual(
                {"inline", "pipeline", "tracing", "in_place_read", "share", "mirror"}, names
            )
            self.assertEqual({"scattered", "rows"} <= names, device == "opencl")
            for table in report["comparisons"]:
                ours, *others = table["results"]
                self.assertIn("gpuferry", ours["method"])
                for other in others:
                    ratio = ours["gb_per_second"] / other["gb_per_second"]
                    self.assertAlmostEqual(other["gpuferry_ratio"] / ratio, 1, places=3)

    def test_options_of_another_kind_of_run_are_refused(self):
        result = run("bench", "--pieces", "--idle", "3")
        self.assertEqual(result.returncode, 2)
        self.assertIn("--idle does not go with --pieces", result.stderr)
