import unittest

from command import run, run_json

BRIEF = ("bench", "--quick", "--rounds", "1")
FRAMES = (*BRIEF, "--frames", "--device", "opengl")


class Frames(unittest.TestCase):
    def test_json_has_every_method_and_its_figures_agree(self):
        report = run_json(*FRAMES, "--resolution", " 161 X 90 ")
        self.assertEqual((report["width"], report["height"], report["format"]), (161, 90, "RGBA8"))
        (device,) = report["devices"]
        self.assertEqual(device["device"]["api"], "opengl")
        results = {result["method"]: result for result in device["results"]}
        self.assertEqual(
            list(results),
            ["pinned", "blocking", "map+memcpy", "libplacebo", "gpuferry", "borrowed"],
        )
        for result in results.values():
            rate = result["frames_per_second"]
            self.assertGreater(result["render_thread_seconds"], 0)
            self.assertGreater(result["warm_render_thread_seconds"], 0)
            for key, expected in [
                ("gb_per_second", rate * 161 * 90 * 4 / 1e9),
                ("ratio_to_pinned", rate / results["pinned"]["frames_per_second"]),
                ("ratio_to_glreadpixels", rate / results["blocking"]["frames_per_second"]),
                ("ratio_to_libplacebo", rate / results["libplacebo"]["frames_per_second"]),
            ]:
                self.assertAlmostEqual(result[key] / expected, 1, places=3, msg=key)

    def test_the_table_covers_the_apis_that_render(self):
        result = run(*BRIEF, "--frames", "--resolution", "128\N{MULTIPLICATION SIGN}64")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("Frames of 128x64 RGBA8 (32 KiB)", result.stdout)
        self.assertIn("opengl:0", result.stdout)
        self.assertNotIn("cuda:0", result.stdout)
        self.assertRegex(result.stdout, r"\nborrowed( +[0-9.]+){5}( +[0-9.]+ \S?s){2}\n")

    def test_conversions_are_measured_beside_their_peers(self):
        report = run_json(*BRIEF, "--frames", "--resolution", "162x90", "--convert", " NV12 ")
        devices = {device["device"]["api"]: device for device in report["devices"]}
        self.assertEqual(sorted(devices), ["cuda", "opengl", "vulkan"])
        for api in ("opengl", "vulkan"):
            is_gpu = devices[api]["device"]["kind"].lower() == "gpu"
            self.assertEqual(devices[api]["converter"], "device" if is_gpu else "workers")
            results = {result["method"]: result for result in devices[api]["results"]}
            converted = ["libswscale", "libplacebo", "workers", "gpuferry", "borrowed"]
            self.assertEqual(
                {method: result["format"] for method, result in results.items()},
                dict.fromkeys(["pinned", "plain", "unconverted"], "RGBA8")
                | dict.fromkeys(converted, "NV12"),
            )
            rate = results["borrowed"]["frames_per_second"]
            for key, expected in [
                ("gb_per_second", rate * 162 * 90 * 1.5 / 1e9),
                ("ratio_to_libswscale", rate / results["libswscale"]["frames_per_second"]),
            ]:
                self.assertAlmostEqual(results["borrowed"][key] / expected, 1, places=3, msg=key)

    def test_bad_input_names_its_cause(self):
        sides = "with sides from 1 to 16384"
        for arguments, words in [
            (("--frames", "--resolution", "big"), '--resolution is "big"'),
            (("--frames", "--resolution", "0x10"), sides),
            (("--frames", "--resolution", "16385x1"), sides),
            (("--frames", "--resolution", "4294967297x1"), sides),
            (("--frames", "--resolution", "10x10x10"), sides),
            (("--frames", "--sizes", "4K"), "--size does not go with --frames"),
            (("--resolution", "4K"), "--resolution needs --frames"),
            (("--convert", "nv12"), "--convert needs --frames"),
            (("--frames", "--convert", "nv12 x"), "expected one of nv12, i420"),
            (("--frames", "--device", "cuda"), "needs an API that renders"),
            (("--frames", "--device", "opengl:99"), "the last OpenGL device"),
        ]:
            result = run("bench", *arguments)
            self.assertNotEqual(result.returncode, 0, arguments)
            self.assertIn(words, result.stderr)
            self.assertEqual(result.stdout, "")

    def test_a_missing_driver_is_named(self):
        result = run(*FRAMES, __EGL_VENDOR_LIBRARY_FILENAMES="/nonexistent.json")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("EGL", result.stderr)


class Buffers(unittest.TestCase):
    def test_the_sweep_runs_on_opengl(self):
        report = run_json(*BRIEF, "--device", "opengl", "--sizes", "1M")
        self.assertEqual(report["device"]["api"], "opengl")
        found = {(r["direction"], r["pages"], r["method"]): r for r in report["results"]}
        for direction in ("upload", "download"):
            self.assertEqual(found[direction, "warm", "gpuferry"]["route"], "staged")
            self.assertEqual(found[direction, "warm", "direct"]["route"], "direct")
            for method in ("pinned", "driver"):
                self.assertGreater(found[direction, "warm", method]["gb_per_second"], 0)
