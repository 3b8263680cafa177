/* Another library that intercepts a copy, both ways. It prints the sizes that it sees. */
#include "cuda/calls.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef void *finder(void *library, const char *name);
typedef __typeof__(cuMemcpyDtoH_v2) download;

static download *found_by_program;

static finder *genuine_dlsym(void)
{
    return (finder *)(uintptr_t)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
}

static CUresult see(download *next, void *dst, CUdeviceptr src, size_t size)
{
    printf("saw %zu\n", size);
    return next(dst, src, size);
}

CUresult cuMemcpyDtoH_v2(void *dst, CUdeviceptr src, size_t size)
{
    return see((download *)(uintptr_t)genuine_dlsym()(RTLD_NEXT, "cuMemcpyDtoH_v2"), dst, src,
               size);
}

static CUresult looked_up(void *dst, CUdeviceptr src, size_t size)
{
    return see(found_by_program, dst, src, size);
}

void *dlsym(void *library, const char *name)
{
    void *found = genuine_dlsym()(library, name);
    if (!found || strcmp(name, "cuMemcpyDtoH_v2") != 0)
        return found;
    found_by_program = (download *)(uintptr_t)found;
    return (void *)(uintptr_t)looked_up;
}
