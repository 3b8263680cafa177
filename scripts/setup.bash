# What the other scripts share: installing packages, and configuring a build.

# `need PACKAGE...` installs those that are missing.
need() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu. If the build fails, install the likes of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_tools() {
    need gcc libc6-dev cmake ninja-build libjansson-dev ocl-icd-opencl-dev pocl-opencl-icd
    need libegl-dev libegl-mesa0 libgl1-mesa-dri libvulkan-dev mesa-vulkan-drivers
}

need_test_tools() {
    need_build_tools
    need libcmocka-dev g++ groff-base make pkg-config git python3 python3-dev python3-venv qemu-user
    need musl-tools
    need libopengl-dev libpng-dev libplacebo-dev vulkan-validationlayers glslang-tools
    need libgl-dev libx11-dev libglx-mesa0 xvfb xauth libavcodec-dev libswscale-dev
    [[ $(uname -m) != x86_64 ]] || need libamdhip64-dev libhsa-runtime-dev
    [[ $(uname -m) == aarch64 ]] || need gcc-aarch64-linux-gnu libc6-dev-arm64-cross
}

# `configure FOLDER OPTION...`. A folder that exists keeps its generator.
configure() {
    local generator=(-G Ninja)
    [[ ! -e $1/CMakeCache.txt ]] || generator=()
    cmake -S . -B "$@" "${generator[@]}" | { grep "Leaving out" || true; }
}
