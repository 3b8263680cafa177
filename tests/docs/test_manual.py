"""The manual against the build, whose folder is BUILD. Python's snippets run with pytest."""

import itertools
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from snippets import LANGUAGES, PAGES, ROOT, blocks, compile_fragments

BUILD = Path(os.environ["BUILD"])
FIGURES = ROOT / "docs/performance.md"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


class Manual(unittest.TestCase):
    def test_fragments_compile_as_c_and_cpp(self):
        pages = [page for page in PAGES if page.name != "windows.md"]
        for language in LANGUAGES.values():
            compile_fragments(["cc", *language], pages)

    def test_whole_programs_run(self):
        programs = [block for block in blocks("c") if "int main" in block]
        self.assertTrue(programs)
        with tempfile.TemporaryDirectory() as folder:
            options = ["-Wall", "-Werror", f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}"]
            for program, language in itertools.product(programs, LANGUAGES.values()):
                command = ["c++", *options, *language, "-", "-lgpuferry", "-o", f"{folder}/program"]
                subprocess.run(command, input=program, text=True, check=True)
                subprocess.run([f"{folder}/program"], check=True)

    def test_commands_run(self):
        """Those that build, install or need ffmpeg are what the other tests do."""
        lines = [
            line for block in blocks("sh", set(PAGES) - {FIGURES}) for line in block.splitlines()
        ]
        elsewhere = re.compile(r"scripts/|cmake |pip |sudo |cc |clang-cl |.*build/examples/")
        environment = {
            **os.environ,
            "PATH": f"{BUILD}:{os.environ['PATH']}",
            "GPUFERRY_DEVICE": "opencl",
        }
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "train.py").touch()
            Path(folder, "capture.bin").write_bytes(bytes(3_000_000))
            Path(folder, "build").symlink_to(BUILD)
            for line in lines:
                if not elsewhere.match(line):
                    result = subprocess.run(
                        line, shell=True, cwd=folder, env=environment, capture_output=True
                    )
                    self.assertEqual(result.returncode, 0, (line, result.stderr))

    def test_the_benchmarks_options_exist(self):
        commands = re.findall(r"`(?:taskset \S+ \S+ )?gpuferry ([^`]+)`", FIGURES.read_text())
        self.assertGreater(len(commands), 10)
        for command in commands:
            output_of(BUILD / "gpuferry", *shlex.split(command), "--help")

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), (page, path))
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                    anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                    self.assertIn(anchor, anchors, page)

    def test_the_reference_has_every_function(self):
        words = set(re.findall(r"`(\w+)`", (ROOT / "docs/reference.md").read_text()))
        symbols = re.findall(r" T ferry_(\w+)", output_of("nm", "-D", BUILD / "libgpuferry.so"))
        names = {
            re.sub(r"^(cuda|hip|opencl|opengl|vulkan|d3d\d+)_", "", symbol) for symbol in symbols
        }
        self.assertIn("upload", names)
        self.assertEqual(names - words, set())

    def test_the_man_page_has_every_command_and_option(self):
        page = ROOT / "docs/gpuferry.1"
        result = subprocess.run(["groff", "-man", "-ww", "-z", page], capture_output=True)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        text = page.read_text().replace("\\-", "-")
        commands = re.findall(r"^  (\w+) ", output_of(BUILD / "gpuferry", "--help"), re.MULTILINE)
        self.assertIn("bench", commands)
        for command in commands:
            self.assertRegex(text, rf'\.SS "?{command}')
            for option in re.findall(
                r"--[a-z-]+", output_of(BUILD / "gpuferry", command, "--help")
            ):
                self.assertIn(option, text)


if __name__ == "__main__":
    unittest.main()
