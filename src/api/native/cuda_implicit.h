/* The contexts behind the calls that take none: one for each CUDA context or HIP device, opened on
 * first use. */
#ifndef GF_CUDA_IMPLICIT_H
#define GF_CUDA_IMPLICIT_H

#include "api/api.h"
#include "backends/cuda/device.h"
#include "base/history.h"

typedef struct gf_implicit {
    ferry_context *context;
    const gf_cuda_device *device;
    /* It follows that stream for many threads, which each wait for their own copy. */
    ferry_queue *legacy;
    gf_mutex histories_lock;
    gf_lazy_history histories[2][6]; /* of blocking copies, by direction and size */
    atomic_uint_least64_t last_copy; /* when the latest of those that it could take over began */
    CUcontext cuda_context;
    bool gone; /* so that the handle may mean another context now */
    CUdevice ordinal;
    size_t users;
    struct gf_implicit *next;
} gf_implicit;

/* The context of `stream`, or that of the memory in `range` on a thread that has no current one. It
 * is held until it is released. */
ferry_status gf_implicit_acquire(const gf_cuda_driver *driver, CUstream stream,
                                 const gf_cuda_range *range, gf_implicit **implicit);
void gf_implicit_release(gf_implicit *implicit);

#endif
