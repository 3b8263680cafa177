# The suites on AMD's own HIP runtimes, over a stand-in for the library beneath them.

# ROCm 5 is Debian's, and ROCm 6 conda-forge's. HIP_6 may name another libamdhip64.so.6.
stage_amd() {
    need libamdhip64-5 libamdhip64-dev libamd-comgr2 libhsa-runtime-dev
    local runtime=${HIP_6:-} status=0
    if [[ -z $runtime ]] && command -v micromamba >/dev/null; then
        runtime=$PWD/build-amd/lib/libamdhip64.so.6
        [[ -e $runtime ]] || micromamba create -q -y -p "$PWD/build-amd" -c conda-forge hip-runtime-amd=6.3
    fi
    [[ -n $runtime ]] || echo "Skipping ROCm 6: install micromamba, or set HIP_6 to a libamdhip64.so.6." >&2
    configure build -DGPUFERRY_TESTS=ON -DGPUFERRY_WERROR=ON -DGPUFERRY_AMD_TESTS=ON -DGPUFERRY_HIP_6="$runtime"
    cmake --build build -j "$(nproc)" &&
        ctest --test-dir build -j "$(nproc)" --output-on-failure --no-tests=error -L amd || status=$?
    configure build -DGPUFERRY_AMD_TESTS=OFF # or the plain stage would run them too
    return $status
}
