# The Python package on AMD's own HIP runtimes, over the stand-in for the library beneath them.

# `python_on_amd PYTHON` needs the package and pytest installed there. It runs what depends on the
# API: stream order, shares, rings and ROCm's frameworks. The other tests pass on HIP too.
python_on_amd() {
    need libamdhip64-5 libamdhip64-dev libamd-comgr2 libhsa-runtime-dev
    configure build -DGPUFERRY_TESTS=ON -DGPUFERRY_WERROR=ON -DGPUFERRY_AMD_TESTS=ON
    cmake --build build --target hsa_standin
    configure build -DGPUFERRY_AMD_TESTS=OFF
    local standin=$PWD/build/tests/hsa/libhsa-runtime64.so.1 runtime=${HIP_6:-$PWD/build-amd/lib/libamdhip64.so.6}
    # The two sizes make a stream quick to create.
    local pytest=(GPUFERRY_DEVICE=hip ROC_AQL_QUEUE_SIZE=4096 HSA_KERNARG_POOL_SIZE=262144
        "$1" -B -m pytest -q -rs -p no:cacheprovider -k "not pyopencl and not process and not forked")
    env LD_PRELOAD="$standin" "${pytest[@]}" tests/python/test_{rocm,futures}.py
    if [[ -e $runtime ]]; then
        env LD_PRELOAD="$standin:$runtime" "${pytest[@]}" tests/python/test_{streams,shares,rings,jobs}.py
    else
        echo "Skipping Python on ROCm 6: run scripts/test amd first, or set HIP_6 to a libamdhip64.so.6." >&2
    fi
}
