#!/usr/bin/env python3
"""Checks that the library's includes and calls point down its layers.

Usage: scripts/check_layers.py BUILD, where BUILD has the library's object files.
"""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
FEATURES = {"image", "pipeline", "share", "ring"}
# Lowest first. A folder may use itself and those before it.
LAYERS = [
    *("os", "base", "trace", "copy", "backend", "backends", "object", "transfer", "inline"),
    *("engine", "image", "pipeline", "share", "ring", "api"),
]
CORE = {"backend", "backends", "object", "transfer", "inline", "engine"}
LARGEST_CYCLE = 5
LARGEST_FOLDER = 14

Graph = dict[Path, set[Path]]


def may_use(user: Path, used: Path) -> bool:
    above, below = user.parts[0], used.parts[0]
    if below == "backends":
        return above in ("backends", "api")
    return LAYERS.index(below) <= LAYERS.index(above)


def check_sources() -> Iterator[str]:
    files = sorted(path.relative_to(SOURCE) for path in SOURCE.rglob("*.[ch]"))
    for file in files:
        text = (SOURCE / file).read_text()
        is_feature = file.parts[0] in FEATURES
        for name in re.findall(r'^#include "(\w+/.*)"', text, re.MULTILINE):
            header = Path(name)
            if not may_use(file, header):
                yield f"{file} includes {header}, which is above it"
            if is_feature and header.parts[0] in CORE and name != "engine/engine.h":
                yield f"{file} includes {header}; a feature has engine/engine.h"
        if is_feature and re.search(r"context->(setup_|stepper\.|resources\.)?lock\b", text):
            yield f"{file} takes a lock of the core's"
    sizes = Counter(file.parent for file in files if file.suffix == ".c")
    for folder, size in sizes.items():
        if size > LARGEST_FOLDER and folder.parts[0] != "backends":
            yield f"{folder} has {size} C files; the most is {LARGEST_FOLDER}"


def read_calls(build: Path) -> Graph:
    objects = build / "src/CMakeFiles/gpuferry_objects.dir"
    homes: dict[str, Path] = {}
    needs: dict[Path, list[str]] = {}
    for path in objects.rglob("*.c.o"):
        file = path.relative_to(objects).with_suffix("")
        if not (SOURCE / file).exists():
            continue
        listing = subprocess.check_output(["nm", "--portability", "-g", path], text=True)
        symbols = [line.split()[:2] for line in listing.splitlines()]
        homes.update({name: file for name, kind in symbols if kind == "T"})
        needs[file] = [name for name, kind in symbols if kind == "U"]
    return {file: {homes[name] for name in names if name in homes} for file, names in needs.items()}


def reached_from(start: Path, calls: Graph) -> set[Path]:
    found, left = {start}, [start]
    while left:
        new = calls[left.pop()] - found
        found |= new
        left += new
    return found


def check_calls(calls: Graph) -> Iterator[str]:
    if not calls:
        yield "the build has no object files"
    for file, callees in sorted(calls.items()):
        for callee in sorted(callees):
            if not may_use(file, callee):
                yield f"{file} calls {callee}, which is above it"
    reach = {file: reached_from(file, calls) for file in calls}
    cycles = {frozenset(other for other in reach[file] if file in reach[other]) for file in calls}
    for cycle in cycles:
        if len(cycle) > LARGEST_CYCLE:
            yield f"these files call each other in a cycle: {' '.join(sorted(map(str, cycle)))}"


if __name__ == "__main__":
    faults = [*check_sources(), *check_calls(read_calls(Path(sys.argv[1])))]
    sys.exit("\n".join(faults) or 0)
