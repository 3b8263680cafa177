/* The CUDA back end, whose code serves HIP too. Device memory is its address, and a stream is a
 * CUstream other than NULL. */
#ifndef GF_CUDA_DEVICE_H
#define GF_CUDA_DEVICE_H

#include "backend/image_table.h"
#include "backend/share_table.h"
#include "backend/stream_table.h"
#include "backends/cuda/driver.h"
#include "os/os.h"

struct gf_fence {
    CUevent event;
    bool borrowed;                /* the application's */
    struct gf_cuda_lane *last_of; /* while it is unrecorded */
    /* NULL, or a word that outlives a reset. It becomes `mark` just before the event, and if it
     * `counts` goes on rising. */
    const _Atomic uint32_t *word;
    uint32_t mark;
    bool counts;
    gf_fence *next;
};

#define GF_CUDA_MARKS 16384

/* Asking whether a stream is idle is 1 us quicker than an event. So the fence of a lane's last copy
 * is recorded only when another copy follows it. */
typedef struct gf_cuda_lane {
    CUstream stream;
    gf_fence *last;
} gf_cuda_lane;

typedef struct gf_cuda_kernels {
    gf_mutex loading;
    CUmodule module;
    CUfunction gather;
    CUfunction pump;
    CUfunction probe;
    CUdeviceptr pump_states; /* one for each channel */
} gf_cuda_kernels;

typedef struct gf_cuda_device {
    gf_device base;
    const gf_cuda_driver *driver;
    CUdevice ordinal;
    CUcontext context;
    /* A reset keeps the handle and changes this. Where contexts have no id, it is that of a small
     * allocation, which a reset frees. */
    unsigned long long context_id;
    CUdeviceptr sentinel;
    bool cannot_register;
    bool retains_primary;

    /* All are made at open, since making a stream can block behind a held one. */
    gf_cuda_lane lanes[2]; /* by gf_direction */
    CUstream blocking_lane;

    gf_cuda_kernels kernels;

    gf_mutex fence_lock;
    gf_fence *spare_fences;
    size_t spare_fence_count;
    atomic_uint inline_queues; /* that the application has made */
    gf_pinned marks; /* words that outlive a reset of the context; no `host` if pinning failed */
    _Atomic uint32_t last_mark;
} gf_cuda_device;

extern const gf_backend gf_cuda_backend;
extern const gf_stream_table gf_cuda_streams;
extern const gf_image_table gf_cuda_images;
extern const gf_share_table gf_cuda_shares;

static inline gf_cuda_device *gf_cuda(gf_device *device)
{
    return (gf_cuda_device *)device;
}

/* The functions of a gf_device or a gf_cuda_device, and a checked call of one. */
static inline const gf_cuda_driver *gf_cu(const void *device)
{
    return ((const gf_cuda_device *)device)->driver;
}
#define GF_CU(device, ...) GF_CU_WITH(gf_cu(device), __VA_ARGS__)

static inline gf_stream *gf_cuda_stream(CUstream stream)
{
    return (gf_stream *)(stream ? stream : CU_STREAM_LEGACY);
}

/* The device's address for pinned memory. */
static inline CUdeviceptr gf_cuda_mapped(const gf_pinned *pinned, size_t offset)
{
    return gf_cuda_address(pinned->handle) + offset;
}

/* The slots of gf_backend that CUDA and HIP have in common. */
#define GF_CUDA_COMMON_SLOTS                                                                      \
    .memory_is_address = true, .close = gf_cuda_close, .enter = gf_cuda_enter,                    \
    .leave = gf_cuda_leave, .memory_create = gf_cuda_memory_create,                               \
    .memory_destroy = gf_cuda_memory_destroy, .pinned_create = gf_cuda_pinned_create,             \
    .pinned_destroy = gf_cuda_pinned_destroy, .classify = gf_cuda_classify, .copy = gf_cuda_copy, \
    .copy_blocking = gf_cuda_copy_blocking, .drain = gf_cuda_drain,                               \
    .fence_poll = gf_cuda_fence_poll, .fence_release = gf_cuda_fence_release,                     \
    .follow = gf_cuda_follow, .streams = &gf_cuda_streams

/* ---- device.c ---- */

ferry_status gf_cuda_describe(const gf_cuda_driver *driver, size_t index, ferry_device_info *info);
ferry_status gf_cuda_open(const gf_cuda_driver *driver, size_t index, gf_device **device);
void gf_cuda_close(gf_device *device);
ferry_status gf_cuda_enter(gf_device *device, gf_scope *scope);
void gf_cuda_leave(gf_device *device, const gf_scope *scope);

ferry_status gf_cuda_device_attach(const gf_cuda_driver *driver, CUcontext context,
                                   gf_device **device);

/* False once the application has destroyed or reset the context, and with it all our handles. */
bool gf_cuda_is_alive(const gf_cuda_device *device);
ferry_status gf_cuda_check_alive(const gf_cuda_device *device);

/* ---- memory.c ---- */

/* Makes `marks` if it can, and so finds out whether the driver registers memory. */
void gf_cuda_marks_create(gf_cuda_device *device);

ferry_status gf_cuda_memory_create(gf_device *device, size_t size, gf_memory **memory);
void gf_cuda_memory_destroy(gf_device *device, gf_memory *memory);
ferry_status gf_cuda_pinned_create(gf_device *device, gf_pinned *pinned);
void gf_cuda_pinned_destroy(gf_device *device, gf_pinned *pinned);
ferry_status gf_cuda_classify(gf_device *device, const void *host, size_t size, gf_host_kind *kind);

/* ---- fence.c ---- */

ferry_status gf_cuda_fence_record(gf_device *device, CUstream stream, gf_fence **fence);
/* The same, for a fence that can still tell after a reset whether it had passed. */
ferry_status gf_cuda_fence_record_durably(gf_device *device, CUstream stream, gf_fence **fence);
ferry_status gf_cuda_fence_record_after(gf_device *device, gf_stream *stream,
                                        const gf_handshake *handshake, size_t size,
                                        gf_fence **fence);
/* These two go before and after a copy. */
ferry_status gf_cuda_lane_begin(gf_device *device, gf_cuda_lane *lane);
ferry_status gf_cuda_lane_end(gf_device *device, gf_cuda_lane *lane, gf_fence **fence);
ferry_status gf_cuda_fence_borrow(CUevent event, gf_fence **fence);
ferry_status gf_cuda_fence_poll(gf_device *device, gf_fence *fence);
void gf_cuda_fence_release(gf_device *device, gf_fence *fence);
void gf_cuda_fences_destroy(gf_cuda_device *device);
ferry_status gf_cuda_refuse_capture(gf_device *device, CUstream stream);
ferry_status gf_cuda_follow(gf_device *device, gf_stream *stream, gf_fence **fence);

/* ---- kernels.c ---- */

/* Both wait for running kernels, unless ours are loaded already. The second only logs a failure. */
ferry_status gf_cuda_kernels_load(gf_cuda_device *device);
void gf_cuda_prepare_kernels(gf_device *device);
void gf_cuda_kernels_unload(gf_cuda_device *device);
ferry_status gf_cuda_gather(gf_cuda_device *device, const gf_copy *copy, CUstream stream);
ferry_status gf_cuda_pump(gf_device *device, gf_stream *stream, const gf_handshake *handshake,
                          const gf_copy *copy);

/* ---- shares.c ---- */

ferry_status gf_cuda_share_attach(gf_device *device, gf_shared *shared);
void gf_cuda_share_detach(gf_device *device, gf_shared *shared);
/* With `kernels.probe`, which must be loaded. */
ferry_status gf_cuda_run_probe(gf_device *device, gf_memory *dst, gf_memory *src, size_t offset,
                               size_t size);

/* ---- images.c ---- */

ferry_status gf_cuda_texture_wrap(gf_device *device, CUarray array, gf_texture **texture,
                                  ferry_image_info *shape);
CUarray gf_cuda_texture_level(const gf_texture *texture, uint32_t level); /* or NULL */

/* ---- copy.c ---- */

/* By the copy engine, a run at a time. */
ferry_status gf_cuda_copy_runs(gf_device *device, const gf_copy *copy, CUstream stream);
/* One run, with host memory of any kind. */
ferry_status gf_cuda_copy_any(gf_device *device, const gf_copy *copy, CUstream stream);
ferry_status gf_cuda_copy(gf_device *device, const gf_copy *copy, gf_fence **fence);
ferry_status gf_cuda_copy_blocking(gf_device *device, const gf_copy *copy);
ferry_status gf_cuda_drain(gf_device *device);

#endif
