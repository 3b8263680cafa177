"""What the launcher's tests share. Their arguments are the command, and one of the programs."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

COMMAND = sys.argv[1]
BUILT = Path(sys.argv[2]).parent
MIB = 1 << 20
ON_GPU = "REQUIRE_RIG" not in os.environ


def execute(*words, env=None, **options):
    return subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        text=True,
        timeout=180,
        env={**os.environ, **(env or {})},
        **options,
    )


def run(*arguments, **options):
    return execute(COMMAND, "run", *arguments, **options)


def copies(report):
    """The number of copies by what became of them."""
    rows = {key: report[key] for key in ("downloads", "uploads", "small")} | report["reasons"]
    return {key: row["copies"] for key, row in rows.items() if row["copies"]}


class LauncherTest(unittest.TestCase):
    def report(self, *arguments, **options):
        with tempfile.NamedTemporaryFile() as file:
            result = run("--report", file.name, *arguments, **options)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
            return json.load(file), result

    def copies(self, *arguments, **options):
        return copies(self.report(*arguments, **options)[0])

    def check_random_programs(self, program, env=None, count=2):
        """SEEDS sets how many. On a GPU they are large enough for the default settings too."""
        room = (48 if ON_GPU else 2) * MIB
        ways = [["--always"], []] if ON_GPU else [["--always", "--min-size=200K"]]
        for seed in range(int(os.environ.get("SEEDS", count))):
            words = program, ("linked", "looked-up")[seed % 2], "random", seed, room
            alone = execute(*words, env=env)
            self.assertEqual(alone.returncode, 0, alone.stderr)
            self.assertRegex(alone.stdout, r"code -?[1-9]")
            for options in ways:
                report, launched = self.report(*options, *words, env=env)
                self.assertEqual(launched.stdout.splitlines(), alone.stdout.splitlines(), seed)
                self.assertNotIn("failed", report["reasons"])
                if "--always" in options:
                    self.assertGreater(report["downloads"]["copies"], 10, report)
                    self.assertGreater(report["uploads"]["copies"], 10, report)


def skip_or_fail(reason):
    print(reason)
    sys.exit(77 if ON_GPU else 1)


def main():
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
