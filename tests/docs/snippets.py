"""Finds the manual's code. As a program, it compiles the C of the pages that it is given,
as C and as C++ for Windows.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
# C++ has designated initialisers since C++20.
LANGUAGES = {"c": ["-xc", "-std=c11"], "c++": ["-xc++", "-std=c++20"]}


def blocks(language, pages=PAGES):
    pattern = re.compile(rf"^```{language}\n(.*?)^```$", re.MULTILINE | re.DOTALL)
    return [block for page in pages for block in pattern.findall(page.read_text())]


def compile_fragments(compiler, pages):
    """`compiler` is a command that ends in one of LANGUAGES."""
    fragments = [block for block in blocks("c", pages) if "int main" not in block]
    assert fragments
    source = "".join(f"void fragment{i}(void) {{\n{block}}}\n" for i, block in enumerate(fragments))
    options = ["-fsyntax-only", "-Wall", "-Wpedantic", "-Werror", f"-I{ROOT}/include"]
    prelude = ["-include", Path(__file__).with_name("snippets.h")]
    subprocess.run([*compiler, *options, *prelude, "-"], input=source, text=True, check=True)


if __name__ == "__main__":
    given = [Path(page) for page in sys.argv[2:]]
    compile_fragments([sys.argv[1], *LANGUAGES["c"]], given)
    # mingw-w64's C++ compiler is a large package, and Clang reads the same headers.
    compile_fragments(
        ["clang", "--target=x86_64-w64-mingw32", "-nostdinc++", *LANGUAGES["c++"]], given
    )
