import os
import unittest

from command import run, run_json


class Doctor(unittest.TestCase):
    def test_each_topic_is_covered_with_advice(self):
        report = run_json("doctor", "--device", "cuda", GPUFERRY_DEVICE="abacus")
        self.assertLessEqual(report["host"]["usable_cpus"], len(os.sched_getaffinity(0)))
        (device,) = report["devices"]
        findings = report["host"]["findings"] + device["findings"]
        topics = [
            "cpus",
            "memlock",
            "huge_pages",
            "link",
            "numa",
            "pageable",
            "async",
            "overlap",
            "sharing",
        ]
        self.assertEqual([finding["topic"] for finding in findings], topics)
        self.assertTrue(all(finding["advice"] for finding in findings))
        kinds = {row["kind"] for row in device["sharing"]}
        self.assertLessEqual({"heap", "posix-shared", "system-v", "shareable"}, kinds)
        for row in device["sharing"]:
            self.assertEqual(row["verdict"], "coherent", row["reason"])
            self.assertGreater(row["read_gb_per_second"], 0)

    def test_without_a_gpu_it_examines_the_cpus_and_says_so(self):
        result = run("doctor", LD_LIBRARY_PATH="", GPUFERRY_DEVICE=" Auto")
        self.assertEqual(result.returncode, 0, result.stderr)
        if any(d.get("kind") == "gpu" for d in run_json("devices", LD_LIBRARY_PATH="")["devices"]):
            self.skipTest("this machine has a GPU")
        self.assertIn("This device is a CPU", result.stdout)
        self.assertRegex(result.stdout, r"System V shared +coherent")
        self.assertIn("No GPU was found", result.stdout)
        for unfitting in "d3d", "gpuferry run", "ulimit", "more CPUs":
            self.assertNotIn(unfitting, " ".join(result.stdout.split()))

    def test_an_unknown_device_is_named(self):
        for result in run("doctor", "--device", "abacus"), run("doctor", GPUFERRY_DEVICE="abacus"):
            self.assertEqual(result.returncode, 1)
            self.assertIn("abacus", result.stderr)
