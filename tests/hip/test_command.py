"""The command on AMD's runtime. The stand-in below it gives no speed that means anything."""

import unittest

from command import run, run_json


class Command(unittest.TestCase):
    def test_the_device_is_listed_with_its_address(self):
        devices = {device["id"]: device for device in run_json("devices")["devices"]}
        self.assertEqual(devices["hip:0"]["pci_address"], "0000:ab:00.0")
        self.assertTrue(devices["hip:0"]["integrated"])

    def test_the_doctor_runs_its_kernels_and_speaks_of_sharing(self):
        result = run("doctor", "--device", "hip")
        self.assertEqual(result.returncode, 0, result.stderr)
        text = " ".join(result.stdout.split())
        self.assertIn("memory is part of the host's", text)
        self.assertIn("Kernels use 7 of 8 kinds", text)
        self.assertNotIn("PCIe", text)

    def test_a_stream_arrives_whole(self):
        report = run_json("stream", "--device", "hip", "--window", "1M", "--size", "5000001")
        self.assertEqual(report["unloaded"]["good_bytes"], 5000001)


if __name__ == "__main__":
    unittest.main()
