import os
import unittest

from command import run, run_json


class Conditions(unittest.TestCase):
    def test_every_condition_that_this_host_allows_is_measured_both_ways(self):
        cpus = len(os.sched_getaffinity(0))
        expected = ["idle", "rested"]
        expected += [name for name, count in (("4_cores", 4), ("2_cores", 2)) if count < cpus]
        expected += ["1_core", "openmp", "crowded"] if cpus > 1 else ["crowded"]
        for device in ("cuda", "opencl"):
            report = run_json(
                "bench", "--conditions", "--device", device, "--sizes=1M", "--rounds=1"
            )
            tables = report["comparisons"]
            self.assertEqual([table["name"] for table in tables[::2]], expected)
            self.assertEqual({table["direction"] for table in tables[1::2]}, {"upload"})
            for table in tables:
                methods = [result["method"] for result in table["results"]]
                self.assertEqual(methods, ["gpuferry", "driver", "gpuferry, inline"])

    def test_the_table_has_a_line_for_each_condition_and_size(self):
        result = run("bench", "--conditions", "--device=cuda", "--sizes=4K,64K", "--rounds=1")
        self.assertRegex(result.stdout, r"Every core busy +64 KiB( +[0-9.]+ / [0-9.]+){2}\n")

    def test_a_quick_look_leaves_out_the_large_sizes(self):
        report = run_json("bench", "--conditions", "--quick", "--device=opencl", "--rounds=1")
        sizes = {table["results"][0]["bytes"] for table in report["comparisons"]}
        self.assertEqual(sizes, {4 << 10, 256 << 10, 4 << 20})

    def test_views_are_checked_beside_a_flat_copy(self):
        report = run_json("bench", "--views", "--device=opencl", "--rounds=2")
        self.assertEqual([len(table["results"]) for table in report["comparisons"]], [3, 3])
