/* A driver with the calls of CUDA's, loaded at run time: NVIDIA's own, or HIP behind an adapter. */
#ifndef GF_CUDA_DRIVER_H
#define GF_CUDA_DRIVER_H

#include "base/error.h"
#include "cuda_api.h"

#include <stdbool.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define GF_CUDA_MEMBER(name, suffix, parameters) CUresult(*name) parameters;
typedef struct gf_cuda_driver {
    const struct gf_backend *backend;
    const char *title; /* "CUDA" */
    ferry_status (*load)(void);
    bool registers_twice;  /* where CUDA refuses, and one unregistration then undoes both */
    bool allocates_pinned; /* as a rule, and not only where it cannot register */
    /* Where cuStreamQuery() can wait or be wrong while another thread synchronizes that stream, or
     * fails while any stream is capturing, as on ROCm 5.7. */
    bool avoids_queries;
    size_t small_upload; /* as in gf_device, like the next */
    bool takes_mixed_stores;
    /* Optional. A stream that none of the application's holds up, and the name of the call that
     * last failed on this thread. */
    CUresult (*lane_create)(CUstream *stream);
    const char *(*failed_call)(void);

    /* Usable once load() has succeeded. The later functions may be NULL. */
    GF_CUDA_FUNCTIONS(GF_CUDA_MEMBER)
} gf_cuda_driver;

/* Code that has a device uses that one's table. */
extern gf_cuda_driver gf_nvidia;

/* Turns a result into a status, and a failure into ferry_last_error(). */
ferry_status gf_cuda_check(const gf_cuda_driver *driver, CUresult result, const char *function);
#define GF_CU_WITH(driver, name, ...) gf_cuda_check(driver, (driver)->name(__VA_ARGS__), "cu" #name)

static inline CUdeviceptr gf_cuda_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

/* What the driver knows of an address. All is zero for memory that it does not know. */
typedef struct gf_cuda_range {
    CUmemorytype type;
    unsigned managed;
    int ordinal;
    CUcontext context; /* NULL for pools and virtual memory, which belong to none */
    CUdeviceptr start; /* of the allocation or registration */
    size_t size;
} gf_cuda_range;

ferry_status gf_cuda_find_range(const gf_cuda_driver *driver, const void *pointer,
                                gf_cuda_range *range);

/* The bytes from `pointer` to the end of its range. */
static inline size_t gf_cuda_range_left(const gf_cuda_range *range, const void *pointer)
{
    size_t offset = gf_cuda_address(pointer) - range->start;
    return offset < range->size ? range->size - offset : 0;
}

#endif
