import os
import pty
import subprocess
import tempfile
import unittest
import xml.etree.ElementTree as ET
from pathlib import Path

from command import PROGRAM, run, run_json

BRIEF = ("bench", "--quick", "--rounds", "1")


class Bench(unittest.TestCase):
    def test_json_and_plot_cover_every_method_and_case(self):
        with tempfile.TemporaryDirectory() as folder:
            plot = Path(folder, "a plot.svg")
            report = run_json(*BRIEF, "--sizes", "0.5 MiB, 4kB,4000", "--plot", plot)
            texts = [element.text for element in ET.parse(plot).iter()]
        self.assertIn('Stand-in <GPU> & "number" 0 (cuda:0)', texts)
        found = {
            (r["direction"], r["pages"], r["bytes"], r["method"]): r for r in report["results"]
        }
        self.assertEqual(len(found), 2 * 2 * 5 + 3)
        self.assertEqual(found["upload", "warm", 524288, "gpuferry"]["route"], "staged")
        self.assertEqual(found["download", "warm", 4000, "direct"]["route"], "direct")
        for result in found.values():
            self.assertLessEqual(result["call_seconds"], result["seconds"])
            speed = result["bytes"] / result["seconds"] / 1e9
            self.assertAlmostEqual(result["gb_per_second"] / speed, 1, places=3)

    def test_a_plot_spans_only_what_was_measured(self):
        with tempfile.TemporaryDirectory() as folder:
            plot = Path(folder, "plot.svg")
            chosen = "--size=4K,1M", "--directions=untouched,upload", "--methods=driver,direct"
            run_json(*BRIEF, *chosen, "--plot", plot)
            root = ET.parse(plot).getroot()
        texts = [element.text for element in root]
        self.assertEqual([texts.count(size) for size in ("4 KiB", "1 MiB")], [1, 2])
        self.assertIn("gpuferry, pinned memory", texts)
        self.assertNotIn("gpuferry, pageable memory", texts)
        points = [(float(e.get("cx")), float(e.get("cy"))) for e in root if e.get("cx")]
        self.assertGreater(max(x for x, _ in points), 0.95 * float(root.get("width")))
        highest = [min(y for x, y in points if (x > 500) == right) for right in (False, True)]
        self.assertAlmostEqual(*highest, delta=0.2)  # each panel's fastest point is at its top

    def test_a_cpu_is_called_a_cpu_and_a_terminal_gets_a_progress_bar(self):
        cpu = next(d["id"] for d in run_json("devices")["devices"] if d.get("kind") == "cpu")
        ours, theirs = pty.openpty()
        arguments = [PROGRAM, *BRIEF, "--device", cpu, "--sizes", "64K", "--cases", "Upload"]
        table = subprocess.check_output(arguments, stderr=theirs, text=True)
        self.assertIn("This device is a CPU", table)
        self.assertRegex(table, r"64 KiB( +[0-9.]+){5} \|")
        self.assertIn(b"% Upload, 64 KiB", os.read(ours, 4096))
        os.close(ours)
        os.close(theirs)

    def test_bad_input_names_its_cause(self):
        for arguments, words in [
            (("--sizes", "big"), '"big" is not a size'),
            (("--sizes", "0"), "less than one byte"),
            (("--sizes", "900T"), "too large"),
            (("--sizes",), "needs a value"),
            (("--rounds", "0"), "from 1 to"),
            (("--methods", "magic"), "expected one of pinned"),
            (("--device", "cuda:7"), "the last CUDA device"),
            (("--plot", "/nonexistent/plot.svg"), "cannot write"),
        ]:
            result = run("bench", *arguments)
            self.assertNotEqual(result.returncode, 0, arguments)
            self.assertIn(words, result.stderr)
            self.assertEqual(result.stdout, "")
        self.assertIn("GPUFERRY_THREADS", run("bench", GPUFERRY_THREADS="many").stderr)
