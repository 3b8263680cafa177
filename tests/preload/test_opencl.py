"""`gpuferry run` on OpenCL: a GPU, or with REQUIRE_RIG the software driver."""

import json
import os
import sys
import unittest

from launcher import BUILT, COMMAND, ON_GPU, LauncherTest, copies, execute, main, skip_or_fail

PROGRAM = BUILT / "opencl_program"
FLAT = {"downloads": 1, "uploads": 1, "pinned": 2, "small": 2}
STAGED = {"GPUFERRY_ROUTE": "staged"}  # which a CPU would not get by itself
CARD = {"OPENCL_LAYERS": str(BUILT / "libopencl_card_layer.so")}

on_software = unittest.skipIf(ON_GPU, "it needs the software driver")
on_several_cpus = unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "it needs two CPUs")


def scenario(*words):
    return PROGRAM, "linked", *words


class OpenCL(LauncherTest):
    def test_random_programs_give_the_same_bytes_and_codes(self):
        self.check_random_programs(PROGRAM, env=STAGED)

    def test_copies_are_taken_over_however_the_program_finds_the_loader(self):
        for way in "linked", "looked-up":
            words = "--always", PROGRAM, way, "flat"
            report, result = self.report(*words, env={**STAGED, "GPUFERRY_LOG": "debug"})
            self.assertEqual(copies(report), FLAT)
            self.assertEqual(result.stderr.count("load of"), 2)

    def test_a_plug_in_whose_loader_is_local_to_it(self):
        script = """if True:
            import ctypes, sys
            words = b"", b"linked", b"flat"
            sys.exit(ctypes.CDLL(sys.argv[1]).main(3, (ctypes.c_char_p * 3)(*words)))"""
        words = sys.executable, "-c", script, BUILT / "libopencl_plugin.so"
        self.assertEqual(self.copies("--always", *words), FLAT)

    def test_an_event_covers_the_whole_copy(self):
        report, result = self.report("--always", *scenario("profile", 20))
        self.assertEqual(copies(report), {"downloads": 21, "uploads": 1})
        self.assertTrue(0.6 < float(result.stdout) < 1.05, result.stdout)

    @on_software
    def test_calls_behind_a_user_event_do_not_block(self):
        for out_of_order in 0, 1:
            found = self.copies("--always", *scenario("gated", out_of_order))
            self.assertEqual(found, {"driver_asynchronous": 2})

    @on_software
    def test_a_wait_list_that_fails_fails_the_read(self):
        for out_of_order in 0, 1:
            words = scenario("cancelled", out_of_order)
            _, launched = self.report("--always", *words)
            self.assertEqual(launched.stdout, execute(*words).stdout)
            self.assertIn("failed 1, untouched 1", launched.stdout)

    @on_software
    def test_a_call_does_not_block_behind_what_another_thread_adds_meanwhile(self):
        env = {**CARD, "LAYER_DEFERS": "1", "LAYER_INTRUDES": "1"}
        found = self.copies("--always", *scenario("reads", 1, 0), env=env)
        self.assertEqual(found, {"uploads": 7, "driver_asynchronous": 1})

    def test_rows_whose_last_pitch_passes_the_end_get_the_drivers_code(self):
        env = {} if ON_GPU else CARD
        report, launched = self.report("--always", *scenario("corners"), env=env)
        self.assertEqual(launched.stdout, execute(*scenario("corners"), env=env).stdout)
        self.assertEqual(copies(report)["downloads"], 1)

    def test_a_context_that_is_released_leaves_no_threads(self):
        found = self.copies("--always", *scenario("contexts"))
        self.assertEqual(found, {"downloads": 3, "uploads": 3})

    def test_contexts_that_are_kept_without_a_queue_do_not_pile_up(self):
        report, result = self.report("--always", *scenario("kept-contexts", 4))
        self.assertEqual(copies(report), {"downloads": 4, "uploads": 4})
        threads = [int(word) for word in result.stdout.split()]
        self.assertLessEqual(min(threads[2:]), threads[0])

    @on_software
    def test_unified_memory_is_left_to_the_driver(self):
        self.assertEqual(self.copies(*scenario("reads", 3, 1)), {"unified_memory": 10})

    @on_software
    @on_several_cpus
    def test_by_default_reads_that_block_in_a_slow_driver_are_taken_over(self):
        found = self.copies(*scenario("reads", 3, 0), env=CARD)
        self.assertEqual(found, {"before_start": 7, "downloads": 3})

    @on_software
    @on_several_cpus
    def test_reads_that_do_not_block_in_the_driver_are_left_to_it(self):
        found = self.copies(*scenario("reads", 1, 0), env={**CARD, "LAYER_DEFERS": "1"})
        self.assertEqual(found, {"before_start": 7, "driver_asynchronous": 1})


if ON_GPU:
    listed = json.loads(execute(COMMAND, "devices", "--json").stdout)["devices"]
    if not any(entry["api"] == "opencl" and entry.get("kind") == "gpu" for entry in listed):
        skip_or_fail("OpenCL has no GPU")
main()
