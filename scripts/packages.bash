# Building the packages. Each `package_KIND FOLDER [CMAKE_OPTION]...` puts one in the folder.
source scripts/windows.bash

version=$(sed -n 's/^#define FERRY_VERSION_[A-Z]* \([0-9]*\).*/\1/p' include/gpuferry/gpuferry.h | paste -sd .)
tools=$PWD/build-package/tools
sysroot=$tools/$(uname -m)-conda-linux-gnu/sysroot
portable=$PWD/build-package/portable

# No package loses a back end silently, or keeps a benchmark for one version of another library.
complete=(-DGPUFERRY_{CUDA,HIP,OPENCL,VULKAN,OPENGL,JSON}"=ON"
    -DGPUFERRY_{PLACEBO,PLACEBO_OPENGL,SWSCALE}"_HEADERS=OFF")

# Python's packaging tools, and with micromamba the oldest Python and glibc that the wheel supports.
need_package_tools() {
    [[ ! -x $tools/bin/twine ]] || return 0
    rm -rf "$tools"
    if command -v micromamba >/dev/null; then
        micromamba create -q -y -p "$tools" -c conda-forge python=3.11 pip \
            "sysroot_linux-$(uname -m | sed s/x86_//)=2.28"
    else
        need python3-dev python3-venv
        python3 -m venv "$tools"
    fi
    "$tools/bin/pip" install -q --no-compile --root-user-action=ignore \
        build scikit-build-core hatch-fancy-pypi-readme auditwheel patchelf twine
}

# Fills $portable with what the wheel may use beyond glibc 2.28: Khronos' headers, and a Jansson
# of its own, since the system's may call newer functions.
need_portable_libraries() {
    [[ ! -e $portable/jansson.txt ]] || return 0
    need xz-utils libgl-dev
    local work=$portable/sources header
    rm -rf "$portable"
    mkdir -p "$portable/include/GL" "$work/jansson"
    for header in CL EGL KHR GL/glcorearb.h vulkan vk_video; do
        ln -s "/usr/include/$header" "$portable/include/$header"
    done
    fetch_sources "$work" jansson
    tar -xf "$work"/jansson_*.orig.tar.?z -C "$work/jansson" --strip-components=1
    {
        cmake -S "$work/jansson" -B "$work/build" -G Ninja --toolchain "$PWD/cmake/sysroot.cmake" \
            -DCMAKE_SYSROOT="$sysroot" -DCMAKE_INSTALL_PREFIX="$portable" -DCMAKE_BUILD_TYPE=MinSizeRel \
            -DJANSSON_BUILD_DOCS=OFF -DJANSSON_WITHOUT_TESTS=ON -DJANSSON_EXAMPLES=OFF &&
            cmake --build "$work/build" --target install
    } >"$work/log" 2>&1 || { cat "$work/log" >&2 && return 1; }
    cp "$work/jansson/LICENSE" "$portable/jansson.txt" # last, as it marks the folder complete
    rm -rf "$work"
}

# `gather_notices FOLDER` starts a folder with the licences of the headers that are compiled in.
gather_notices() {
    rm -rf "$1"
    mkdir -p "$1"
    cp /usr/share/doc/opencl-c-headers/copyright "$1/opencl-headers.txt"
    cp /usr/share/doc/libvulkan-dev/copyright "$1/vulkan-headers.txt"
    cp /usr/share/doc/libegl-dev/copyright "$1/opengl-headers.txt"
}

# `prepare_notices FOLDER` does that for Linux, and sets `notices` to the options for CMake. NVTX
# goes in where a CUDA toolkit has it under the Apache licence, as old ones do not.
prepare_notices() {
    local headers=/usr/local/cuda/include
    gather_notices "$1"
    notices=(-DGPUFERRY_NOTICES="$1" -DGPUFERRY_NVTX=OFF)
    if grep -qs "SPDX-License-Identifier: Apache-2.0" $headers/nvtx3/nvToolsExt.h; then
        sed '\,\*/,q' $headers/nvtx3/nvToolsExt.h >"$1/nvtx.txt"
        notices=(-DGPUFERRY_NOTICES="$1" -DGPUFERRY_NVTX=ON -DGPUFERRY_NVTX_HEADERS="$headers")
    fi
}

package_sdist() {
    need_package_tools
    "$tools/bin/python" -m build --sdist --no-isolation --skip-dependency-check -o "$1" . >/dev/null
}

# Builds the sdist too, and the wheel from that.
package_wheel() {
    need_build_tools
    need_package_tools
    if [[ ! -d $sysroot ]]; then
        echo "The wheel is built against conda-forge's glibc 2.28. Install micromamba, and remove $tools." >&2
        return 1
    fi
    need_portable_libraries
    package_sdist "$1"
    local work=$PWD/build-package/wheel notices
    rm -rf "$work"
    prepare_notices "$work/notices"
    cp "$portable/jansson.txt" "$work/notices"
    local options=(-DCMAKE_TOOLCHAIN_FILE="$PWD/cmake/sysroot.cmake" -DCMAKE_SYSROOT="$sysroot"
        -DCMAKE_FIND_ROOT_PATH="$portable;$tools" -DCMAKE_PREFIX_PATH="$portable"
        "${complete[@]}" "${notices[@]}" "${@:2}")
    "$tools/bin/pip" wheel -q --no-deps --no-cache-dir -w "$work" "${options[@]/#-D/-Ccmake.define.}" \
        "$1/gpuferry-$version.tar.gz"
    PATH=$tools/bin:$PATH auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat -w "$1" \
        "$work"/*.whl 2>"$work/log" || { cat "$work/log" >&2 && return 1; }
}

# For the release that it is built on, and later ones. DEB_MAINTAINER may name who publishes it.
package_deb() {
    need_build_tools
    need dpkg-dev libgl-dev
    local work=$PWD/build-package/deb notices architecture needs
    local root=$work/debian/gpuferry
    local docs=$root/usr/share/doc/gpuferry
    rm -rf "$work/debian"
    prepare_notices "$work/notices"
    configure "$work/build" -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR="lib/$(gcc -print-multiarch)" \
        "${complete[@]}" "${notices[@]}" "${@:2}"
    cmake --build "$work/build" -j "$(nproc)" >"$work/log" || { cat "$work/log" >&2 && return 1; }
    DESTDIR=$root cmake --install "$work/build" --strip >/dev/null
    gzip -9n "$root/usr/share/man/man1/gpuferry.1"
    cp LICENSE "$docs/copyright"

    mkdir -p "$root/DEBIAN" "$1"
    echo "libgpuferry ${version%%.*} gpuferry (>= $version)" >"$root/DEBIAN/shlibs"
    echo "activate-noawait ldconfig" >"$root/DEBIAN/triggers"
    (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    printf 'Source: gpuferry\n\nPackage: gpuferry\nArchitecture: any\n' >"$work/debian/control"
    needs=$(cd "$work" && dpkg-shlibdeps -O -xgpuferry "$root"/usr/{bin/gpuferry,lib/*/*.so})
    architecture=$(dpkg --print-architecture)
    cat >"$root/DEBIAN/control" <<END
Package: gpuferry
Version: $version
Architecture: $architecture
Maintainer: ${DEB_MAINTAINER:-The gpuferry project}
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${needs#*=}
Suggests: ocl-icd-libopencl1, libvulkan1, libegl1
Section: libs
Priority: optional
Description: copies between ordinary host memory and a GPU at link speed
 The library, its headers, the gpuferry command and the manual. CUDA, HIP,
 OpenCL, Vulkan and OpenGL drivers are loaded at run time.
END
    chmod -R u+rwX,go=rX "$root"
    dpkg-deb --root-owner-group -Zxz --build "$root" "$1/gpuferry_${version}_$architecture.deb" >/dev/null
}

# `archive_windows_build BUILD FOLDER`
archive_windows_build() {
    need lld zip
    local name=gpuferry-$version-windows-x86_64
    local root=$1/staged/$name notices=$1/staged/$name/share/doc/gpuferry/licenses
    rm -rf "$1/staged"
    cmake --install "$1" --prefix "$root" --strip >/dev/null
    lld-link /machine:x64 /def:"$root/lib/libgpuferry.def" /out:"$root/lib/gpuferry.lib"
    gather_notices "$notices"
    cp "$windows_libraries/jansson.txt" "$notices"
    cp /usr/share/doc/mingw-w64-common/copyright "$notices/mingw-w64.txt"
    cp /usr/share/doc/gcc-mingw-w64-base/copyright "$notices/gcc-runtime.txt"
    (cd "$1/staged" && zip -qr "$name.zip" "$name")
    mkdir -p "$2"
    mv "$root.zip" "$2"
}

package_windows() {
    need_build_tools
    need_windows_libraries
    local build=build-package/windows
    configure $build "${windows_toolchain[@]}" "${complete[@]}" -DGPUFERRY_DIRECT3D=ON "${@:2}"
    cmake --build $build -j "$(nproc)" >$build/log || { cat $build/log >&2 && return 1; }
    archive_windows_build $build "$1"
}
