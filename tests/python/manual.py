import runpy
from pathlib import Path

_SNIPPETS = runpy.run_path(Path(__file__).parents[1] / "docs/snippets.py")


def python_blocks():
    """The manual's Python, each block after the name of its page."""
    pages = _SNIPPETS["PAGES"]
    return [(page.name, block) for page in pages for block in _SNIPPETS["blocks"]("python", [page])]


def blocks_of(name):
    return [block for page, block in python_blocks() if page == name]
