#!/bin/bash
# Runs the CPU copy's checks on 64-bit Arm, under emulation unless this is one.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
aarch64-linux-gnu-gcc -std=c11 -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -Isrc -Iinclude -static \
    -pthread tests/unit/copy/check.c src/copy/*.c src/trace/records.c src/os/posix/{cpus,library,pages,thread,topology}.c \
    src/os/signal.c -o "$work/check"
qemu-aarch64 "$work/check" | tee "$work/log"
grep -q "NEON: right" "$work/log"
