#!/bin/bash
# Checks the manylinux wheel and the sdist whose paths begin with $1, with the tools in $2. $3 holds
# glibc 2.28. The Python tests use the same wheel.
# shellcheck source=tests/packages/common.sh
source "$(dirname "$0")/common.sh"
shopt -s extglob
wheel=$(realpath "$1"-cp311-abi3-manylinux_2_28_*.whl) sdist=$(realpath "$1.tar.gz")
tools=$2 sysroot=$3
cd "$work"

"$tools/bin/twine" check --strict "$wheel" "$sdist"
"$tools/bin/auditwheel" show "$wheel" >audit
tr '\n' ' ' <audit | grep -E 'following +platform +tag: +"manylinux_2_(1.|2[0-8])_' >/dev/null
if tar -tzf "$sdist" | grep -E '^[^/]*/(build[^/]*|dist)/'; then
    echo "The sdist has build output."
    exit 1
fi

"$tools/bin/pip" install -q --root-user-action=ignore --no-compile --target site "$wheel"
export PYTHONPATH=$work/site
"$tools/bin/python" -B "$source_dir/tests/packages/round_trip.py"
has_backends site/bin/gpuferry
has_notices site/gpuferry-*.dist-info/licenses jansson
cmp site/gpuferry-*.dist-info/licenses/LICENSE "$source_dir/LICENSE"
if grep -q NVTX_INJECTION site/gpuferry/lib/libgpuferry.so.0; then
    has_notices site/gpuferry-*.dist-info/licenses nvtx
fi

# The description has no link that is dead on an index, and the pages that it names are there.
if grep -P '\]\((?!https?:)' site/gpuferry-*.dist-info/METADATA; then
    echo "The description has relative links."
    exit 1
fi
# shellcheck disable=SC2016 # Markdown's quotes
grep -oP '\(`\K[\w/.-]+\.md(?=`\))' site/gpuferry-*.dist-info/METADATA >pages
(cd site/gpuferry/manual && xargs ls <"$work/pages" >/dev/null)

# On glibc 2.28 itself, with every symbol bound at once. The system's drivers need a newer one.
gcc --sysroot="$sysroot" -B"$sysroot/usr/lib64" -L"$sysroot/usr/lib64" -D_GNU_SOURCE -shared -fPIC -pthread \
    -I"$source_dir"/{include,drivers,src} -Wl,-Bsymbolic-functions -o libcuda.so.1 \
    "$source_dir"/tests/standin/cuda/!(*_windows).c -lm
loader=("$sysroot"/lib64/ld-linux-*.so.? --library-path "$sysroot/lib64:$work")
lib=$work/site/gpuferry/lib
LD_BIND_NOW=1 "${loader[@]}" "$lib/gpuferry" stream --device cuda --size 32M
gcc --sysroot="$sysroot" -B"$sysroot/usr/lib64" -L"$sysroot/usr/lib64" -I"$source_dir/include" \
    "$source_dir/examples/round_trip.c" "$lib/libgpuferry.so.0" \
    "-Wl,-rpath,$lib,-rpath-link,$sysroot/lib64" -o round_trip
GPUFERRY_DEVICE=cuda LD_BIND_NOW=1 LD_PRELOAD=$lib/libgpuferry-preload.so "${loader[@]}" ./round_trip
