"""The `gpuferry` command, which is the C program in this package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the programs under `gpuferry run` would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    # The environment as it came, since Python adds a locale to it under LANG=C.
    entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    given = dict(entry.split(b"=", 1) for entry in entries if b"=" in entry[1:])
    os.execve(Path(__file__).with_name("lib") / "gpuferry", ["gpuferry", *sys.argv[1:]], given)
