"""PyTorch on a GPU gives the same losses under `gpuferry run`."""

import sys
from pathlib import Path

from launcher import LauncherTest, execute, main, skip_or_fail


class Torch(LauncherTest):
    def check(self, way):
        words = sys.executable, Path(__file__).with_name("training.py"), way, "cuda"
        alone = execute(*words)
        self.assertEqual(alone.returncode, 0, alone.stderr)
        report, launched = self.report("--always", *words)
        self.assertEqual(launched.stdout, alone.stdout)
        self.assertGreater(report["uploads"]["copies"], 40, report)

    def test_forked_loader_workers(self):
        self.check("eager")

    def test_cuda_graphs(self):
        self.check("graph")

    def test_compiled(self):
        self.check("compiled")


if execute(sys.executable, "-c", "import torch; assert torch.cuda.is_available()").returncode:
    skip_or_fail("there is no PyTorch with a GPU")
main()
