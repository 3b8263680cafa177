/* The driver calls that the launcher makes for itself, and the steps that all CUDA copies share.
 * HIP's copies share them too, with a `cuda_vendor` of their own. */
#ifndef PRELOAD_CUDA_DRIVER_H
#define PRELOAD_CUDA_DRIVER_H

#include "cuda/declarations.h"
#include "takeover.h"

typedef enum cuda_way {
    WAY_ANY,
    WAY_UP,
    WAY_DOWN,
    WAY_NEITHER
} cuda_way;

typedef struct cuda_vendor cuda_vendor;

typedef struct cuda_copy {
    copy base;
    const cuda_vendor *vendor;
    bool per_thread; /* the null stream is the thread's own */
    CUstream stream;
    CUevent part_end;
    bool may_leave_error; /* of ours, where the program had none */
} cuda_copy;

/* What the driver knows of an address. */
typedef struct cuda_place {
    CUmemorytype type; /* 0 for pageable memory */
    unsigned managed;
    CUcontext context;
    int ordinal;
    CUdeviceptr start;
    size_t size;
} cuda_place;

/* The calls that CUDA and HIP have alike. X(name, CUDA's suffix, HIP's suffix, parameters) */
#define COMMON_FUNCTIONS(X)                                       \
    X(EventCreate, , WithFlags, (CUevent *, unsigned))            \
    X(EventDestroy, _v2, , (CUevent))                             \
    X(EventQuery, , , (CUevent))                                  \
    X(EventRecord, , , (CUevent, CUstream))                       \
    X(StreamIsCapturing, , , (CUstream, CUstreamCaptureStatus *)) \
    X(StreamSynchronize, , , (CUstream))                          \
    X(ThreadExchangeStreamCaptureMode, , , (CUstreamCaptureMode *))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define COMMON_MEMBER(name, cudas, hips, parameters) CUresult(*_Atomic name) parameters;

struct cuda_vendor {
    /* The first step of examining a copy, which checks the driver, the context and the stream, and
     * sets the key. It gives OUTCOME_DOWNLOAD if all is well. */
    outcome (*examine_stream)(cuda_copy *call);
    bool (*locate)(CUdeviceptr address, cuda_place *found);
    bool (*is_current)(const cuda_copy *call, const cuda_place *device);
    bool (*is_unified)(void); /* the current device */
    ferry_status (*attach)(const context_key *key, ferry_context **context);
    ferry_status (*wrap)(ferry_context *context, void *address, size_t size, ferry_buffer **buffer);
    /* Optional: for a driver that keeps each thread's last error. */
    void (*clear_error)(void);
    CUstream legacy_stream;
    bool blocking_calls_finish; /* and do not just take the source */

    COMMON_FUNCTIONS(COMMON_MEMBER) /* once examine_stream() has succeeded */
};

/* ---- driver.c: for any vendor ---- */

/* Runs handle_copy(), and cleans up after the steps. */
CUresult cuda_handle(cuda_copy *call);

CUstream cuda_meant_stream(const cuda_copy *call);
bool cuda_is_captured(const cuda_copy *call);

/* Finds the direction of a copy between two addresses, and the allocation on its device side. */
outcome cuda_examine_ends(const cuda_copy *call, cuda_way declared, CUdeviceptr dst,
                          CUdeviceptr src, cuda_place *device);

bool cuda_place_holds(const cuda_place *place, CUdeviceptr address, size_t size);

/* Call it when the driver has been given a part. It passes `result` through. */
int cuda_mark_part(cuda_copy *call, CUresult result);

bool cuda_is_unified(copy *call);
ferry_status cuda_attach(copy *call, ferry_context **context);
progress cuda_poll_part(copy *call);
progress cuda_wait_for_part(copy *call);

/* ---- nvidia.c ---- */

extern cuda_vendor nvidia;

/* Lets go of what was kept for a device's primary context, if a release or a reset has ended it. */
void cuda_note_primary_end(CUdevice device, bool is_reset);

/* ---- boxes.c and batches.c: one call each. `call` has its callee and stream. ---- */

CUresult cuda_copy_flat(cuda_copy call, cuda_way declared, CUdeviceptr dst, CUdeviceptr src,
                        size_t size);
CUresult cuda_copy_2d(cuda_copy call, const CUDA_MEMCPY2D *given);
CUresult cuda_copy_3d(cuda_copy call, const CUDA_MEMCPY3D *given);

typedef struct cuda_batch {
    CUdeviceptr *dsts;
    CUdeviceptr *srcs;
    size_t *sizes;
    size_t count;
    CUmemcpyAttributes *attributes;
    size_t *attribute_starts;
    size_t attribute_count;
    bool has_failed_index; /* as CUDA 12 does */
    size_t *failed_index;
} cuda_batch;

CUresult cuda_copy_batch(cuda_copy call, const cuda_batch *given);

typedef struct cuda_box_batch {
    size_t count;
    batched_box *boxes;
    unsigned long long flags;
    bool has_failed_index;
    size_t *failed_index;
} cuda_box_batch;

/* These are only counted. */
CUresult cuda_copy_box_batch(cuda_copy call, const cuda_box_batch *given);

#endif
