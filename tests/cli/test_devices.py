import unittest

from command import run, run_json


class Devices(unittest.TestCase):
    def test_json_keeps_an_awkward_name_as_text(self):
        devices = {device["id"]: device for device in run_json("devices")["devices"]}
        self.assertEqual(devices["cuda:0"]["name"], 'Stand-in <GPU> & "number" 0')
        self.assertEqual(devices["cuda:0"]["pci_address"], "ffff:ab:00.0")
        self.assertTrue(devices["opencl:0"]["available"])

    def test_an_absent_api_has_a_reason(self):
        result = run("devices", OCL_ICD_VENDORS="/nonexistent", OCL_ICD_FILENAMES="")
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stdout, r"opencl +absent: .*finds no driver")

    def test_unknown_memory_is_not_shown_as_none(self):
        rows = {row.split()[0]: row for row in run("devices").stdout.splitlines()}
        for device in run_json("devices")["devices"]:
            if device["available"]:
                self.assertEqual("memory unknown" in rows[device["id"]], not device["memory_bytes"])

    def test_help_and_mistakes(self):
        self.assertIn("bench", run("--help").stdout)
        self.assertIn("--sizes", run("bench", "--help").stdout)
        self.assertIn("--sizes", run("bench", "-h").stdout)
        for arguments in [
            (),
            ("benhc",),
            ("devices", "--jsno"),
            ("devices", "-x"),
            ("devices", "x"),
        ]:
            result = run(*arguments)
            self.assertEqual(result.returncode, 2, arguments)
            self.assertIn(arguments[-1] if arguments else "Usage", result.stderr)
