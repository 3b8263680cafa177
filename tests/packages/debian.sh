#!/bin/bash
# Installs the Debian package $1 under a root of its own, uses it as the manual says, and removes it.
# shellcheck source=tests/packages/common.sh
source "$(dirname "$0")/common.sh"
package=$(realpath "$1")
cd "$work"

apt-get install --simulate --no-install-recommends -qq "$package" >/dev/null
dpkg-deb --field "$package" Depends | grep 'libc6 .*libjansson4' >/dev/null
mkdir -p root/var/lib/dpkg
dpkg=(dpkg --root="$work/root" --log=/dev/null --force-not-root --force-depends --force-bad-path)
"${dpkg[@]}" --install "$package" &>log || { cat log && exit 1; }

usr=$work/root/usr
libdir=$usr/lib/$(gcc -print-multiarch)
has_backends "$usr/bin/gpuferry"
"$usr/bin/gpuferry" run true
has_notices "$usr/share/doc/gpuferry/licenses"
gzip -t "$usr/share/man/man1/gpuferry.1.gz"
cmp "$usr/share/doc/gpuferry/copyright" "$source_dir/LICENSE"

cp "$source_dir/examples/round_trip.c" .
read -ra flags < <(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --cflags --libs gpuferry)
cc round_trip.c "${flags[@]}" -o round_trip
LD_LIBRARY_PATH=$libdir ./round_trip
cmake -S "$source_dir/tests/packages/client" -B build -G Ninja -DCMAKE_PREFIX_PATH="$usr" \
    -DSOURCE="$work/round_trip.c" >/dev/null
cmake --build build >/dev/null
build/client

"${dpkg[@]}" --purge gpuferry &>log || { cat log && exit 1; }
[[ ! -e $usr ]]
