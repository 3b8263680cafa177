"""`gpuferry run` on AMD's HIP runtime, over a GPU or over the stand-in for HSA."""

import os
import sys
import unittest

from launcher import BUILT, ON_GPU, LauncherTest, copies, execute, main, skip_or_fail

MAJOR = os.environ.get("HIP_MAJOR")
LOADING = BUILT / "hip_program"
LINKED = LOADING if ON_GPU else BUILT / f"hip_program_{MAJOR}"

on_the_standin = unittest.skipIf(ON_GPU, "it needs the builds of `scripts/test amd`")
on_rocm_6 = unittest.skipIf(MAJOR != "6", "it needs ROCm 6 on the stand-in")


class Hip(LauncherTest):
    def test_random_programs_give_the_same_bytes_and_codes(self):
        self.check_random_programs(LINKED)

    def test_what_is_taken_over_and_why_the_rest_is_not(self):
        env = {} if ON_GPU else {"WAITING_LIBRARY": str(BUILT / "libwaiting_library.so")}
        found = self.copies("--always", LOADING, "linked", "tour", int(not ON_GPU), env=env)
        self.assertIn(found.pop("unusual"), (1, 2))  # with a call of the runtime's to itself
        self.assertEqual(found.pop("pinned"), 1 + len(env))
        left = {"small": 1, "captured": 1, "pending_error": 1, "high_priority": 2}
        self.assertEqual(found, {"downloads": 3, "uploads": 3, **left})

    @on_the_standin
    def test_a_python_extension_whose_runtime_is_local_to_it(self):
        script = """if True:
            import ctypes, sys
            assert not hasattr(ctypes.CDLL(None), "hipMemcpy")
            words = (ctypes.c_char_p * 4)(b"", b"linked", b"round-trips", b"2")
            sys.exit(ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL).main(4, words))"""
        plugin = BUILT / f"libhip_plugin_{MAJOR}.so"
        found = self.copies("--always", sys.executable, "-c", script, plugin)
        self.assertEqual(found, {"downloads": 2, "uploads": 2})

    @on_rocm_6
    def test_a_constructor_that_copies(self):
        script = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
        env = {"COPYING_PLUGIN": str(BUILT / "libhip_plugin_6.so")}
        library = BUILT / "libcopying_library.so"
        found = self.copies("--always", sys.executable, "-c", script, library, env=env)
        self.assertEqual(found, {"downloads": 12, "uploads": 12})

    @on_rocm_6
    def test_each_extension_keeps_its_own_runtime(self):
        script = """if True:
            import ctypes, sys
            words = (ctypes.c_char_p * 3)(b"", b"linked", b"own-runtime")
            six, five = (ctypes.CDLL(path, ctypes.RTLD_LOCAL) for path in sys.argv[1:])
            ctypes.CDLL("libamdhip64.so.5", ctypes.RTLD_GLOBAL)  # too late for the first
            sys.exit(six.main(3, words) or five.main(3, words))"""
        plugins = BUILT / "libhip_plugin_6.so", BUILT / "libhip_plugin_5.so"
        found = self.copies("--always", sys.executable, "-c", script, *plugins)
        self.assertEqual(found, {"downloads": 1, "uploads": 1, "unusual": 2})

    @on_rocm_6
    def test_an_apu_is_left_alone(self):
        report, result = self.report(LINKED, "linked", "round-trips", 5, env={"HSA_STANDIN": "apu"})
        self.assertEqual((copies(report), result.stdout), ({"unified_memory": 10}, "0 threads\n"))


if ON_GPU and execute(LOADING, "linked", "round-trips").returncode:
    skip_or_fail("there is no AMD GPU, or no HIP runtime")
main()
