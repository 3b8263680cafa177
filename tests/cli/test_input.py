"""Options as people type them, and the help and the man page that describe them."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from command import PROGRAM, run, run_json

MAN_PAGE = Path(__file__).parents[2] / "docs/gpuferry.1"
BENCH = ["bench", "--quick", "--rounds=1", "--size=4K"]
OVERLAP = ["overlap", "--rounds=1", "--kernels=mem", "--device=cl"]
STREAM = ["stream", "--window=64K", "--size=100"]


class Input(unittest.TestCase):
    def assert_refused(self, arguments, words):
        result = run(*arguments)
        self.assertNotEqual(result.returncode, 0, arguments)
        self.assertIn(words, result.stderr)
        self.assertEqual(result.stdout, "")

    def test_devices(self):
        for typed, api in ("VK", "vulkan"), ("0", "cuda"), ("stand-in", "cuda"), ("cl 0", "opencl"):
            self.assertEqual(run_json(*STREAM, "--device", typed)["device"]["api"], api)
        self.assertEqual(run_json(*STREAM, GPUFERRY_DEVICE="vk ")["device"]["api"], "vulkan")

    def test_times(self):
        brief = [*BENCH, "--methods=driver", "--directions=h2d"]
        self.assertAlmostEqual(run_json(*brief, "--idle", " .01 Sec\r")["idle_seconds"], 0.01)
        for typed in "2", "2 MS", "0.002s", "2000us":
            words = [PROGRAM, "stream", "--window=64K", "--timeout", typed, "-"]
            with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as silent:
                silent.wait(timeout=60)
                self.assertIn(b"has not come in 0.002 s", silent.stderr.read())

    def test_both_commands_take_the_same_names(self):
        chosen = ["--size", "64 KiB", "--directions", "Up"]
        bench = run_json("bench", "--quick", "--rounds=1", "--methods=all", *chosen)["results"]
        self.assertEqual([(r["direction"], r["bytes"]) for r in bench], [("upload", 65536)] * 5)
        both = run_json(*BENCH, "--methods=driver", "--directions=both")["results"]
        self.assertEqual([row["direction"] for row in both], ["download", "upload"])
        for words in chosen, ["--sizes=64k", "--cases=upload"]:
            overlap = run_json(*OVERLAP, *words)
            self.assertEqual([row["direction"] for row in overlap["results"]], ["upload"])
            self.assertEqual(overlap["bytes"], 65536)

    def test_what_is_ambiguous_gets_its_choices(self):
        for arguments, words in [
            ([*BENCH, "--device", "directx"], "one of d3d12, d3d11, d3d10, d3d9"),
            ([*BENCH, "--methods", "d"], "one of driver, direct"),
            ([*BENCH, "--d", "x"], "one of --device, --directions"),
            ([*BENCH, "--idle", "1m"], "1ms or 1min"),
            ([*BENCH, "--size", "4,096"], "commas separate sizes"),
            ([*STREAM, "--rate", "10GBPS"], "1Gbit/s or 1GB/s"),
            ([*STREAM, "--load-device", "0"], "for that one, use --load"),
            ([*BENCH, "--idle", "2 min"], "up to 60s"),
            ([*BENCH, "--idle", "ms"], "up to 60s"),
            ([*BENCH, "--json=yes"], "--json takes no value"),
        ]:
            self.assert_refused(arguments, words)

    def test_what_cannot_be_done_names_its_cause(self):
        untouched = [*BENCH, "--directions=untouched"]
        for arguments, words in [
            (untouched, "a --size of 256K or more"),
            ([*untouched, "--size=1M", "--methods=pinned,direct"], "never untouched"),
            ([*BENCH, "--device=gl", "--methods=register"], "cannot pin memory in place"),
            ([*BENCH, "--device=opnecl"], "no API or device has that name"),
            ([*BENCH, "--device=vk:x9x"], "no device of vulkan has that name"),
            ([*BENCH, "--plot=plot.PNG"], "only SVG"),
            ([*OVERLAP, "--plot=-"], "needs a file"),
            ([*STREAM, "--aperture", "--directgma=card.so"], "does not go with"),
            ([*STREAM, "--directgma=/no/card.so"], "No such file"),
            ([*STREAM, "--directgma=libm.so.6"], "undefined symbol"),
        ]:
            self.assert_refused(arguments, words)

    def test_a_mistyped_word_is_named_with_what_was_meant(self):
        for typed, words in [
            ("docter", "did you mean `gpuferry doctor`?"),
            ("Benchmark", "did you mean `gpuferry bench`?"),
            ("help steram", "did you mean `gpuferry stream`?"),
            ("-v", "did you mean `gpuferry version`?"),
            ("frobnicate", "see `gpuferry --help`"),
            ("--device gl doctor", "options go after the command"),
            ("bench --quik", "did you mean --quick?"),
            ("bench --devise=gl", "did you mean --device?"),
            ("bench --size 1M -device gl", '"-device" is not an option; did you mean --device?'),
            ("stream file -json", '"-json" is not an option; did you mean --json?'),
            ("stream --slot_size 1M", "did you mean --slot-size?"),
            ("run --allways true", "did you mean --always?"),
            ("devices --hlep", "did you mean --help?"),
            ("overlap --inline -xyz", '"-xyz" is not an option; see `gpuferry overlap --help`'),
        ]:
            result = run(*typed.split())
            self.assertEqual(result.returncode, 2, typed)
            self.assertIn(words, result.stderr)
        self.assertEqual(
            {run(word).stdout for word in ("-V", "version")}, {run("--version").stdout}
        )

    def test_a_closed_standard_stream_stays_closed(self):
        for rest, words in [("--size=100 >&-", "standard output"), ("- <&-", "Bad file")]:
            line = ["sh", "-c", f'"$0" stream --window=64K {rest}', PROGRAM]
            result = subprocess.run(line, capture_output=True, text=True, timeout=60)
            self.assertEqual(result.returncode, 1, rest)
            self.assertIn(words, result.stderr)


class Manuals(unittest.TestCase):
    def test_help_is_in_sentences_that_fit_a_terminal(self):
        for command in "doctor", "devices", "bench", "overlap", "stream", "run":
            text = run("help", command).stdout
            self.assertLessEqual(max(map(len, text.splitlines())), 80)
            entries = re.findall(r"^  --.{20}(.*(?:\n {24}.*)*)", text, re.MULTILINE)
            self.assertTrue(entries, command)
            for entry in entries:
                self.assertRegex(entry, r"(?s)^[A-Z].*\.\Z")

    def test_the_man_pages_examples_run(self):
        examples = re.findall(r"^\.EX\n(.*?)^\.EE", MAN_PAGE.read_text(), re.MULTILINE | re.DOTALL)
        self.assertGreater(len(examples), 5)
        path = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "GPUFERRY_DEVICE": "opencl"}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "train.py").touch()
            Path(folder, "capture.bin").write_bytes(bytes(1_000_000))
            for example in examples:
                line = example.replace("\\-", "-").replace("\\e", "\\")
                result = subprocess.run(
                    line, shell=True, cwd=folder, env=environment, capture_output=True, timeout=300
                )
                self.assertEqual(result.returncode, 0, (line, result.stderr))
