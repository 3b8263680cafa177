"""Classes of libraries that gpuferry works with, and never imports itself."""

import sys


def imported_class(module: str, name: str) -> type | tuple[()]:
    """For isinstance and issubclass. It matches nothing until the program imports the module."""
    return getattr(sys.modules.get(module), name, ())
