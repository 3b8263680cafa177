"""Times copier.py under `gpuferry run` and alone, by turns, on hosts of several kinds.

Usage: launched.py [--largest BYTES] [cuda] [opencl] [pyopencl], with gpuferry on the PATH.
The targets are for a PCIe 5 card and 16 cores. A line that misses one ends in SHORT.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
CPUS = sorted(os.sched_getaffinity(0))
LEAST = 0.95
IDLE_TARGETS = {("opencl", 32 * MIB): 3.0, ("pyopencl", GIB): 4.0}  # for downloads
OPENMP_TARGET = 3.0  # at 1 GiB


class Condition(NamedTuple):
    name: str
    prefix: tuple[str, ...] = ()
    rest: float = 0
    neighbours: int = 0


def on_cores(count: int) -> Condition:
    return Condition(f"{count} cores", ("taskset", "-c", ",".join(map(str, CPUS[:count]))))


CONDITIONS = [
    Condition("idle"),
    Condition("rested", rest=0.02),
    *(on_cores(count) for count in (4, 2, 1) if count < len(CPUS)),
    Condition("OpenMP", ("env", "OMP_PROC_BIND=true")),
    Condition("crowded", neighbours=len(CPUS)),
]


@contextmanager
def running(*words: str) -> Iterator[Any]:
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


def speedup(pair: list[Any], direction: str, size: int, rest: float) -> float:
    count = 1 if size >= 256 * MIB or rest else 5 if size > MIB else 50
    seconds: list[list[float]] = [[], []]
    for turn in range(4 if size >= 256 * MIB else 8):
        for process, times in zip(pair, seconds, strict=True):
            print(direction, size, count, rest, file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            times += answer if turn else []
    alone, launched = map(statistics.median, seconds)
    return alone / launched


def target(api: str, condition: Condition, direction: str, size: int) -> float:
    if condition.name == "idle" and direction == "download":
        return IDLE_TARGETS.get((api, size), LEAST)
    return OPENMP_TARGET if condition.name == "OpenMP" and size == GIB else LEAST


def measure(api: str, condition: Condition, largest: int) -> None:
    program = sys.executable, str(Path(__file__).with_name("copier.py")), api, str(largest)
    launcher = "gpuferry", "run", "--report", os.devnull, "--"
    sizes = [size for size in (4 * KIB, 256 * KIB, 4 * MIB, 32 * MIB) if size < largest]
    directions = ["download"] if api == "pyopencl" else ["download", "upload"]
    with ExitStack() as stack:
        pair = [
            stack.enter_context(running(*condition.prefix, *start, *program))
            for start in ((), launcher)
        ]
        for _ in range(condition.neighbours):
            stack.enter_context(running("sh", "-c", "while :; do :; done"))
        for size in sizes if condition.rest else [*sizes, largest]:
            found = {way: speedup(pair, way, size, condition.rest) for way in directions}
            met = all(found[way] >= target(api, condition, way, size) for way in found)
            figures = "  ".join(f"{way} {ratio:5.2f}" for way, ratio in found.items())
            print(
                f"{api:8} {condition.name:8} {size >> 10:8} KiB  {figures}",
                "ok" if met else "SHORT",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--largest", type=int, default=GIB, help="a power of two, from 1 MiB")
    parser.add_argument("apis", nargs="*", default=["cuda", "opencl"])
    arguments = parser.parse_args()
    print("The speed of a launched program's copies, against its speed alone")
    for api in arguments.apis:
        for condition in CONDITIONS if api == "cuda" else CONDITIONS[:1]:
            measure(api, condition, arguments.largest)


main()
