#include "application.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

extern const char workloads_ptx[];

struct cuda_functions cu;
static CUfunction kernel;

void must(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "%s failed\n", what);
        exit(EXIT_FAILURE);
    }
}

void start_cuda(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    must(library, "Loading NVIDIA's driver");
#define LOAD(name, suffix, parameters) \
    cu.name = (__typeof__(cu.name))(uintptr_t)dlsym(library, "cu" #name #suffix);
    GF_CUDA_FUNCTIONS(LOAD)
    CUcontext primary = NULL;
    CUmodule module = NULL;
    CU(Init, 0);
    CU(DevicePrimaryCtxRetain, &primary, 0);
    CU(CtxPushCurrent, primary);
    CU(ModuleLoadData, &module, workloads_ptx);
    CU(ModuleGetFunction, &kernel, module, "compute");
}

void launch_on_word(CUstream stream, CUdeviceptr word, unsigned turns)
{
    size_t count = 1;
    void *arguments[] = {&word, &word, &count, &turns};
    CU(LaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}
