#!/bin/bash
# Installs the build in $1, and builds an example against it outside the checkout, in four ways.
set -euo pipefail
source_dir=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work/first" >/dev/null
mv "$work/first" "$work/prefix"
cp "$source_dir/examples/round_trip.c" "$work"
cd "$work"

prefix/bin/gpuferry --version
test -f prefix/share/doc/gpuferry/include/gpuferry/vulkan.h # which the manual links to
libdir=$(dirname "$(find "$work/prefix" -name libgpuferry.a)")
if nm -D --defined-only "$libdir/libgpuferry.so" | grep -v -e ' ferry_' -e ' GPUFERRY_'; then
    echo "The library exports symbols without its prefix."
    exit 1
fi

export PKG_CONFIG_PATH=$libdir/pkgconfig
read -ra flags < <(pkg-config --cflags --libs gpuferry)
cc round_trip.c "${flags[@]}" -o shared
LD_LIBRARY_PATH=$libdir ./shared
read -ra flags < <(pkg-config --static --cflags --libs gpuferry)
cc round_trip.c "${flags[@]/-lgpuferry/-l:libgpuferry.a}" -o static
./static
cc round_trip.c -static "${flags[@]}" -o unable 2>/dev/null # the linker warns of dlopen()
{ ./unable 2>&1 || true; } | grep -- "linked with -static" >/dev/null

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(consumer C)
find_package(gpuferry 0.1 REQUIRED)
foreach(library gpuferry gpuferry_static)
  add_executable(with_${library} round_trip.c)
  target_link_libraries(with_${library} gpuferry::${library})
endforeach()
END
cmake -S . -B build -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build build >/dev/null
build/with_gpuferry
build/with_gpuferry_static

sed -i 's/0.1 REQUIRED/REQUIRED COMPONENTS vulkan/' CMakeLists.txt
if cmake -S . -B build >log 2>&1 || ! grep -q 'has no components' log; then
    echo "find_package() passes over a component."
    exit 1
fi
