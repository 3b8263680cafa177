"""`gpuferry run` on whichever CUDA driver the loader finds."""

import ctypes
import json
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from launcher import (
    BUILT,
    COMMAND,
    MIB,
    ON_GPU,
    LauncherTest,
    copies,
    execute,
    main,
    run,
    skip_or_fail,
)

PROGRAM = BUILT / "cuda_program"
SIZE = 9 * MIB + 5
FLAT = {"downloads": 3, "uploads": 2, "pinned": 2, "small": 1}

on_the_standin = unittest.skipIf(ON_GPU, "it needs the stand-in driver")
on_several_cpus = unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "it needs two CPUs")


def scenario(*words):
    return PROGRAM, "linked", *words


class TakingOver(LauncherTest):
    def test_random_programs_give_the_same_bytes_and_codes(self):
        self.check_random_programs(PROGRAM)

    def test_copies_are_taken_over_however_the_program_finds_them(self):
        for way in "linked", "looked-up":
            words = "--always", "--", PROGRAM, way, "flat"
            report, result = self.report(*words, env={"GPUFERRY_LOG": "debug"})
            self.assertEqual(copies(report), FLAT)  # and none of gpuferry's own
            self.assertEqual(report["downloads"]["bytes"], 3 * SIZE)
            self.assertEqual(report["other"]["copies"], 2)
            self.assertEqual(result.stderr.count("load of"), 5)
        found = self.copies("--always", *scenario("downloads-by-symbol", 1, SIZE))
        self.assertEqual(found, {"downloads": 1})

    @on_several_cpus
    def test_report_only_counts_the_same_and_changes_nothing(self):
        words = "--report-only", *scenario("flat")
        report, result = self.report(*words, env={"GPUFERRY_LOG": "debug"})
        self.assertEqual(copies(report), FLAT)
        self.assertEqual((report["taken_over"], report["saved_seconds"]), (False, 0))
        self.assertEqual(result.stderr, "")

    def test_when_gpuferry_cannot_start_the_driver_copies_and_the_report_says_why(self):
        report, _ = self.report("--always", *scenario("flat"), env={"GPUFERRY_THREADS": "many"})
        self.assertEqual(copies(report), {"failed": 5, "pinned": 2, "small": 1})
        self.assertIn('GPUFERRY_THREADS is "many"', report["reasons"]["failed"]["advice"])

    def test_every_process_under_it_is_counted_with_the_least_size_given(self):
        script = "sh", "-c", '"$@" && "$@"', "sh"
        self.assertEqual(
            self.copies("--min-size", "10 MB", *script, *scenario("flat")), {"small": 16}
        )

    def test_the_least_size_has_no_floor(self):
        found = self.copies("--always", "--min-size=1", *scenario("round-trips", 1, 1))
        self.assertEqual(found, {"downloads": 1, "uploads": 1})

    def test_a_context_that_ends_leaves_no_threads(self):
        for way in "linked", "looked-up":
            found = self.copies("--always", PROGRAM, way, "contexts")
            self.assertEqual(found, {"downloads": 3, "uploads": 3})

    def test_forked_children(self):
        self.assertEqual(
            self.copies("--always", *scenario("forks")), {"downloads": 3, "uploads": 3}
        )

    @on_the_standin
    def test_a_copy_that_exit_interrupts_does_not_land_on_a_later_one(self):
        words = "--always", *scenario("exit-while-copying")
        found = self.copies(*words, env={"STANDIN_HABIT": "slow-pinned"})
        self.assertEqual(found, {"small": 1, "uploads": 1})

    def test_an_upload_that_the_driver_would_not_block_in_does_not_hang(self):
        size = 4096 if ON_GPU else SIZE
        words = "--always", "--min-size=1", *scenario("gated", 3, size)
        found = self.copies(*words, env={"STANDIN_HABIT": "buffers-uploads"})
        self.assertEqual(found, {"downloads": 3, "driver_asynchronous": 3})

    @on_the_standin
    def test_no_shape_makes_gpuferry_wait_for_the_device(self):
        found = self.copies("--always", "--min-size=1", *scenario("shapes", 150))
        self.assertEqual(set(found), {"downloads", "small_pieces"})

    @on_the_standin
    def test_batches_of_boxes_are_counted(self):
        report, _ = self.report("--always", PROGRAM, "looked-up", "boxes")
        self.assertEqual(report["reasons"]["unusual"]["bytes"], 5 * MIB)

    def test_a_program_that_uses_gpuferry_itself_is_left_alone(self):
        bench = "bench", "--device=cuda", "--sizes=8M", "--rounds=1", "--quick"
        bench += "--methods=gpuferry", "--cases=download"
        report, _ = self.report("--always", COMMAND, *bench, env={"GPUFERRY_ROUTE": "driver"})
        self.assertEqual(report["downloads"]["copies"], 0)

    def test_another_interposer_sees_what_it_sees_alone(self):
        other = BUILT / "libcuda_interposer.so"
        behind = "sh", "-c", 'LD_PRELOAD="$LD_PRELOAD $0" exec "$@"', other
        for name in "downloads", "downloads-by-symbol":
            words = scenario(name, 1, SIZE)
            report, result = self.report("--always", *behind, *words)
            self.assertEqual((result.stdout, copies(report)), (f"saw {SIZE}\n", {"intercepted": 1}))
            report, result = self.report("--always", *words, env={"LD_PRELOAD": str(other)})
            self.assertEqual(result.stdout, f"saw {SIZE}\n")
            if name == "downloads":
                self.assertEqual(copies(report), {"downloads": 1})

    def test_the_file_is_kept_up_to_date_while_the_program_runs(self):
        with tempfile.NamedTemporaryFile() as file:
            script = "sh", "-c", '"$@"; echo; read line', "sh", *scenario("flat")
            words = COMMAND, "run", "--always", "--report", file.name, *script
            with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
                process.stdout.readline()
                deadline = time.monotonic() + 30
                while '"pinned"' not in Path(file.name).read_text():
                    self.assertLess(time.monotonic(), deadline)
                    time.sleep(0.1)
                self.assertIn('"final": false', Path(file.name).read_text())
                process.communicate(b"\n")
            report = json.load(file)
            self.assertEqual((report["final"], copies(report)), (True, FLAT))


@on_the_standin
class Driver470(LauncherTest):
    """It has no IDs for contexts, and no operations on memory in a stream."""

    def report(self, *arguments, env=None):
        return super().report(*arguments, env={"LD_LIBRARY_PATH": str(BUILT / "preload/470")})

    def test_random_programs_give_the_same_bytes_and_codes(self):
        self.check_random_programs(PROGRAM, count=1)

    def test_a_context_that_ends_leaves_no_threads_and_its_successor_is_served(self):
        found = self.copies("--always", *scenario("contexts"))
        self.assertEqual(found, {"downloads": 3, "uploads": 3})

    def test_no_shape_makes_gpuferry_wait_for_the_device(self):
        found = self.copies("--always", "--min-size=1", *scenario("shapes", 30))
        self.assertEqual(set(found), {"downloads", "small_pieces"})


class SteppingAside(LauncherTest):
    """The stand-in is made a hundred times slower one way or the other, so no timing is close."""

    @on_several_cpus
    def test_a_program_that_copies_little_starts_nothing(self):
        report, result = self.report(*scenario("round-trips", 3, SIZE))
        self.assertEqual((copies(report), result.stdout), ({"before_start": 6}, "0 threads\n"))

    def test_one_cpu(self):
        one = "taskset", "-c", min(os.sched_getaffinity(0))
        result = execute(*one, COMMAND, "run", *scenario("round-trips", 5, SIZE))
        self.assertEqual(result.stdout, "0 threads\n")
        self.assertRegex(
            result.stderr, r"on one CPU +10 +90 MiB .* by the driver\n +gpuferry gains"
        )

    @on_the_standin
    def test_unified_memory(self):
        found = self.copies(*scenario("round-trips", 5, SIZE), env={"STANDIN_HABIT": "integrated"})
        self.assertEqual(found, {"unified_memory": 10})

    @on_the_standin
    def test_an_old_driver_is_counted_and_named(self):
        env = {"LD_LIBRARY_PATH": str(BUILT / "preload/old")}
        report, _ = self.report(*scenario("flat"), env=env)
        self.assertEqual(copies(report), {"old_driver": 7, "small": 1})
        self.assertIn("470", report["reasons"]["old_driver"]["advice"])

    @on_the_standin
    @on_several_cpus
    def test_where_gpuferry_loses_it_is_tried_once(self):
        words = scenario("downloads", 20, SIZE)
        report, _ = self.report(*words, env={"STANDIN_HABIT": "slow-pinned"})
        self.assertEqual(copies(report), {"before_start": 7, "downloads": 1, "driver_as_fast": 12})
        self.assertLess(report["saved_seconds"], 0)

    @on_the_standin
    def test_the_report_gives_the_time_that_was_saved(self):
        words = "--always", *scenario("downloads", 4, SIZE)
        result = run(*words, env={"STANDIN_HABIT": "slow-pageable"})
        self.assertRegex(result.stderr, r"large pageable downloads +4 +36 MiB .* by gpuferry")
        self.assertRegex(result.stderr, r"taking over saved about \d")


try:
    if ctypes.CDLL("libcuda.so.1").cuInit(0):
        raise OSError("CUDA has no device")
except OSError as error:
    skip_or_fail(error)
main()
