#!/bin/bash
# Unpacks the Windows archive $1, and runs its command and clients from Clang's MSVC mode and from
# mingw-w64. It needs scripts/windows.bash's under_wine.
# shellcheck source=tests/packages/common.sh
source "$(dirname "$0")/common.sh"
python3 -m zipfile -e "$1" "$work"
cd "$work"
mv gpuferry-*-windows-x86_64 package
cp package/bin/libgpuferry.dll "$source_dir/tests/packages/client_windows.c" .
export GPUFERRY_DEVICE=d3d12

has_backends wine package/bin/gpuferry.exe
has_notices package/share/doc/gpuferry/licenses jansson mingw-w64 gcc-runtime

kernel32=/usr/x86_64-w64-mingw32/lib/libkernel32.a
bare=(/entry:start /subsystem:console /nodefaultlib /manifest:no)
for language in /TC /TP; do
    clang --driver-mode=cl --target=x86_64-pc-windows-msvc -fuse-ld=lld /W4 /WX /GS- /clang:-ffreestanding \
        /I package/include $language client_windows.c /Feclient.exe \
        /link package/lib/gpuferry.lib $kernel32 "${bare[@]}"
    wine client.exe
done

# find_package() gives MSVC its own import library.
ln -s "$(realpath "$(command -v clang)")" clang-cl
cmake -S "$source_dir/tests/packages/client" -B build -G Ninja -DCMAKE_PREFIX_PATH="$work/package" \
    -DSOURCE="$work/client_windows.c" -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_BUILD_TYPE=RelWithDebInfo \
    -DCMAKE_C_COMPILER="$work/clang-cl" -DCMAKE_C_COMPILER_TARGET=x86_64-pc-windows-msvc \
    -DCMAKE_LINKER=lld-link -DCMAKE_C_COMPILER_FORCED=ON -DCMAKE_C_FLAGS="/GS- /clang:-ffreestanding" \
    -DCMAKE_EXE_LINKER_FLAGS="${bare[*]}" -DCMAKE_C_STANDARD_LIBRARIES=$kernel32 &>log ||
    { cat log && exit 1; }
cmake --build build --verbose &>log || { cat log && exit 1; }
grep -q 'gpuferry\.lib' log
cp build/client.exe .
wine client.exe

x86_64-w64-mingw32-gcc-win32 "$source_dir/examples/round_trip.c" -Ipackage/include -Lpackage/lib -lgpuferry \
    -o round_trip.exe
wine round_trip.exe
