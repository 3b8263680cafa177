#!/bin/bash
# Builds for Windows without Direct3D, and without a DLL. The arguments name the toolchain. It needs
# scripts/windows.bash's under_wine.
set -euo pipefail
source_dir=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
{
    cmake -S "$source_dir" -B build -G Ninja "$@" -DGPUFERRY_WERROR=ON -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_C_FLAGS=-D_X86INTRIN_H_INCLUDED -DGPUFERRY_DIRECT3D=OFF -DBUILD_SHARED_LIBS=OFF &&
        cmake --build build && cmake --install build --prefix prefix
} &>log || { cat log && exit 1; }

[[ -z $(find build prefix -name '*.dll') ]]
diff <(cat "$source_dir"/include/gpuferry/d3d*.h | grep -oP '^\w.*\b\Kferry_\w+(?=\()' | sort -u) \
    <(x86_64-w64-mingw32-nm --defined-only prefix/lib/libgpuferry.a | grep -oP ' T \Kferry_d3d\w+' | sort)
wine prefix/bin/gpuferry.exe devices >listed
grep "built without Direct3D" listed
wine prefix/bin/gpuferry.exe stream --device opencl --size 8M
