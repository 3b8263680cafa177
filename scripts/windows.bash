# Cross-building for Windows with mingw-w64, and running the result under Wine.

windows_libraries=$PWD/build-windows/libraries
windows_toolchain=(--toolchain "$PWD/cmake/mingw-w64.cmake"
    -DCMAKE_FIND_ROOT_PATH="$windows_libraries")

# `fetch_sources FOLDER PACKAGE...` downloads the upstream tarballs of the system's source packages,
# with lists of its own, so that the system's need no deb-src lines.
fetch_sources() (
    mkdir -p "$1/apt/lists/partial"
    cd "$1" || exit
    shopt -s nullglob
    for list in /etc/apt/sources.lis[t] /etc/apt/sources.list.d/{debian,ubuntu}*.{list,sources}; do
        sed -E '/^(deb-src|Types: deb-src$)/d; s/^deb /deb-src /; s/^Types:.*/Types: deb-src/' \
            "$list" >"apt/${list##*/}"
    done
    local apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$PWD/apt"
        -o Dir::State::Lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt"
        -o APT::Sandbox::User="$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" source --download-only --tar-only "${@:2}" >/dev/null
)

# `cross_build FOLDER PACKAGE OPTION...`
cross_build() {
    local source=$1/$2
    mkdir -p "$source"
    tar -xf "$1/$2"_*.orig.tar.?z -C "$source" --strip-components=1
    {
        cmake -S "$source" -B "$source/build" -G Ninja "${windows_toolchain[@]}" \
            -DCMAKE_INSTALL_PREFIX="$windows_libraries" -DCMAKE_C_FLAGS=-O1 "${@:3}" &&
            cmake --build "$source/build" --target install
    } >"$source.log" 2>&1 || { cat "$source.log" >&2 && return 1; }
}

# Debian has cmocka, Jansson and libpng for Windows only as source. Khronos' headers are the same
# on every system.
need_windows_libraries() {
    need gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev xz-utils libvulkan-dev libgl-dev
    [[ ! -e $windows_libraries/jansson.txt ]] || return 0
    echo "Building cmocka, Jansson and libpng for Windows" >&2
    local work=$windows_libraries/sources header
    rm -rf "$windows_libraries"
    mkdir -p "$windows_libraries/include/GL"
    for header in CL EGL KHR GL/glcorearb.h vulkan vk_video; do
        ln -s "/usr/include/$header" "$windows_libraries/include/$header"
    done
    fetch_sources "$work" cmocka jansson libpng1.6
    cross_build "$work" cmocka -DWITH_STATIC_LIB=ON -DBUILD_SHARED_LIBS=OFF -DWITH_EXAMPLES=OFF \
        -DPICKY_DEVELOPER=OFF &
    local cmocka=$!
    cross_build "$work" jansson -DJANSSON_BUILD_DOCS=OFF -DJANSSON_WITHOUT_TESTS=ON \
        -DJANSSON_EXAMPLES=OFF
    cross_build "$work" libpng1.6 -DPNG_SHARED=OFF -DPNG_TESTS=OFF -DPNG_EXECUTABLES=OFF
    wait $cmocka
    [[ ! -e $windows_libraries/lib/libcmocka-static.a ]] || # its name up to cmocka 1.1.5
        mv "$windows_libraries"/lib/libcmocka{-static,}.a
    cp "$work/jansson/LICENSE" "$windows_libraries/jansson.txt" # last, as it marks the folder complete
    rm -rf "$work"
}

# `configure_windows FOLDER OPTION...`
configure_windows() {
    need_windows_libraries
    configure "$1" "${windows_toolchain[@]}" -DGPUFERRY_TESTS=ON \
        -DCMAKE_CROSSCOMPILING_EMULATOR=wine "${@:2}"
}

# `under_wine COMMAND...` gives the command a display, and a Wine of its own on software drivers.
# An idle program keeps Wine's desktop up, which would otherwise hold on to some test's output.
under_wine() {
    need wine wine64 xvfb xauth mesa-vulkan-drivers libgl1 libglx-mesa0
    # shellcheck disable=SC2016 # the inner shell expands them
    WINEPREFIX=$PWD/build-windows/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe=" \
        VK_ICD_FILENAMES=$(echo /usr/share/vulkan/icd.d/lvp_icd.{"$(uname -m)".,}json | tr " " :) LIBGL_ALWAYS_SOFTWARE=1 \
        scripts/with-display bash -c 'mkdir -p "$WINEPREFIX" && wineserver -p && trap "wineserver -k" EXIT &&
            wine wineboot &>"$WINEPREFIX.log" && { wine notepad &>/dev/null & "$@"; }' bash "$@"
}

# `unpack_from RELEASE FOLDER PACKAGE...` puts another Debian release's packages in FOLDER/unpacked.
unpack_from() (
    mkdir -p "$2/apt/lists/partial"
    cd "$2" || exit
    # shellcheck disable=SC2016 # apt's own syntax
    echo "deb $(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1) $1 main" >apt/sources.list
    local apt=(apt-get -qq -o Dir::Etc::SourceList="$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o Dir::State::Lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt" -o APT::Sandbox::User="$(id -un)") package
    "${apt[@]}" update
    "${apt[@]}" download "${@:3}"
    for package in "${@:3}"; do
        dpkg-deb -x "$package"_*.deb unpacked
    done
)

# Debian 12 has no DXVK. Debian 13's is DLLs for Windows, and so needs nothing else of that release.
need_dxvk() {
    local folder=build-windows/dxvk name
    [[ ! -e $folder/d3d11.dll ]] || return 0
    unpack_from trixie $folder dxvk-wine64
    for name in d3d9 d3d10core dxgi d3d11; do
        cp $folder/unpacked/usr/lib/dxvk/wine64/$name.dll.so $folder/$name.dll
    done
}

# Direct3D 9 to 11 on a second implementation. A program takes the DLLs that are beside it.
stage_dxvk() {
    configure_windows build-windows -DGPUFERRY_WERROR=ON -DCMAKE_C_FLAGS=-D_X86INTRIN_H_INCLUDED
    cmake --build build-windows -j "$(nproc)"
    need_dxvk
    local folder status=0
    for folder in build-windows{,/tests/standin}; do
        cp build-windows/dxvk/*.dll "$folder"
    done
    under_wine env WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe=;d3d9,d3d10core,d3d11,dxgi=n" \
        ON_DXVK=1 DXVK_LOG_LEVEL=none ctest --test-dir build-windows -j "$(nproc)" --output-on-failure \
        --no-tests=error -R '^(conformance|conversion|d3d)\.d3d(9|10|11)|^d3d(9|11)\.' || status=$?
    rm build-windows{,/tests/standin}/{d3d9,d3d10core,d3d11,dxgi}.dll
    return $status
}
