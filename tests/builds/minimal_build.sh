#!/bin/bash
# Builds as if only a compiler and CMake were installed. The same symbols are there as in the build
# in $1, and both configure and the command say what was left out.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake -S "$(dirname "$0")/../.." -B "$work" -G Ninja -DGPUFERRY_WERROR=ON -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_FIND_ROOT_PATH="$work/nothing" -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY \
    -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY >"$work/configure.log"
grep "Leaving out the OpenCL back end" "$work/configure.log"
cmake --build "$work" >"$work/build.log" || { cat "$work/build.log" && exit 1; }

symbols() { nm -D --defined-only --format=just-symbols "$1/libgpuferry.so"; }
diff <(symbols "$1") <(symbols "$work")
LD_LIBRARY_PATH=$1/tests/standin "$work/gpuferry" devices >"$work/devices"
grep "^cuda:0" "$work/devices"
grep "built without OpenCL" "$work/devices"
grep "no --json" "$work/devices"
