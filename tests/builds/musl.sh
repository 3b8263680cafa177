#!/bin/bash
# Builds with musl, and copies on a stand-in driver that is built with it too.
set -euo pipefail
shopt -s extglob
source_dir=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Debian's musl-gcc sees none of the system's headers, so the kernel's and Khronos' are linked here.
mkdir -p root/include/GL
for header in linux asm-generic "$(gcc -print-multiarch)/asm" CL EGL KHR vulkan vk_video; do
    ln -s "/usr/include/$header" root/include
done
ln -s /usr/include/GL/glcorearb.h root/include/GL
{
    CC=musl-gcc cmake -S "$source_dir" -B build -G Ninja -DGPUFERRY_WERROR=ON -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_C_FLAGS="-idirafter $work/root/include" -DGPUFERRY_{OPENCL,VULKAN,OPENGL}=ON \
        -DCMAKE_FIND_ROOT_PATH="$work/root" -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY}=ONLY \
        -DCMAKE_INCLUDE_PATH=/include && cmake --build build
} &>log || { cat log && exit 1; }
musl-gcc -D_GNU_SOURCE -shared -fPIC -I"$source_dir"/{include,drivers,src} -Wl,-Bsymbolic-functions \
    "$source_dir"/tests/standin/cuda/!(*_windows).c -o libcuda.so.1
musl-gcc -I"$source_dir/include" "$source_dir/examples/round_trip.c" -Lbuild -lgpuferry -o round_trip

export LD_LIBRARY_PATH=$work:$work/build GPUFERRY_DEVICE=cuda
./round_trip
build/gpuferry stream --size 32M
if build/gpuferry run true 2>log || ! grep "needs glibc" log; then
    echo "The launcher should say why it is left out."
    exit 1
fi
