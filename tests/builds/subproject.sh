#!/bin/bash
# Builds a parent project around the checkout, static and then shared. $1 is a build with the stand-in.
set -euo pipefail
source_dir=$(realpath "$(dirname "$0")/../..")
export LD_LIBRARY_PATH=$1/tests/standin
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "$0:$LINENO: failed: $BASH_COMMAND" >&2' ERR
set -E
cd "$work"

# `configure FOLDER OPTION...`
configure() {
    cmake -S "$source_dir/tests/builds/parent" -B "$@" -G Ninja -DSOURCE="$source_dir" -DGPUFERRY_WERROR=ON
}

# `build FOLDER OPTION...` lists the installed files in FOLDER.files, headers apart.
build() {
    { configure "$@" && cmake --build "$1" && cmake --install "$1" --prefix "$1.prefix"; } &>log ||
        { cat log && exit 1; }
    diff "$1/before" "$1/after"
    [[ ! -e $1/compile_commands.json && -e $1.prefix/include/gpuferry/gpuferry.h ]]
    if grep -E 'gpuferry_(cli|preload)' "$1/build.ninja"; then
        exit 1
    fi
    (cd "$1.prefix" && find . ! -type d ! -path './include/*' ! -path './lib/cmake/*' ! -name '*.so.*' |
        LC_ALL=C sort | xargs) >"$1.files"
}

# `refuses MESSAGE COMMAND...`
refuses() {
    if "${@:2}" &>log || ! grep -q "$1" log; then
        cat log && echo "Expected to fail with: $1"
        exit 1
    fi
}

build static -DGPUFERRY_{OPENCL,VULKAN,OPENGL}=OFF -DGPUFERRY_CUDA=ON
diff static.files - <<<"./bin/parent ./lib/libgpuferry.a ./lib/pkgconfig/gpuferry.pc"
grep -A8 'kernels.c.o:' static/build.ninja | grep 'FLAGS = .*-O2' >/dev/null
GPUFERRY_DEVICE=cuda static/parent
readelf -d static/libplugin.so | grep NODELETE >/dev/null
for api in HIP OpenCL Vulkan OpenGL; do
    GPUFERRY_DEVICE=${api,,} refuses "built without $api" static/parent
done
read -ra flags < <(PKG_CONFIG_PATH=static.prefix/lib/pkgconfig pkg-config --cflags --libs gpuferry)
cc "$source_dir/examples/round_trip.c" "${flags[@]}" -o round_trip
GPUFERRY_DEVICE=cuda ./round_trip

build shared -DFETCH=ON -DBUILD_SHARED_LIBS=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG= \
    -DGPUFERRY_{CUDA,VULKAN,OPENGL}=OFF -DGPUFERRY_OPENCL=ON
diff shared.files - <<<"./bin/parent ./lib/libgpuferry.so ./lib/pkgconfig/gpuferry.pc"
[[ -z $(find shared -name '*.a') ]]
GPUFERRY_DEVICE=opencl shared/parent
GPUFERRY_DEVICE=cuda refuses "built without CUDA" shared/parent

refuses "GPUFERRY_VULKAN requires" configure shared -DGPUFERRY_VULKAN=ON \
    -DCMAKE_FIND_ROOT_PATH="$work/nothing" -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY
refuses "GPUFERRY_DIRECT3D requires" configure shared -DGPUFERRY_VULKAN=OFF -DGPUFERRY_DIRECT3D=ON
refuses "must be AUTO, ON or OFF" configure shared -DGPUFERRY_CUDA=please
