/* The interface between the core and one GPU API.
 *
 * The core validates, chunks, orders and accounts; a back end only talks to its driver. A slot that
 * fails sets the cause with gf_fail(), and gives FERRY_ERROR_DEVICE_LOST when the device cannot
 * recover. Slots are called between enter() and leave(), from several threads at once unless the
 * device has FERRY_CAPABILITY_OWNS_THREAD. Only slots that say so may block. */
#ifndef GF_BACKEND_H
#define GF_BACKEND_H

#include "base/options.h"
#include "copy/spans.h"

#include <stdbool.h>

/* Each back end gives these its own meaning. NULL is none. */
typedef struct gf_memory gf_memory; /* device memory */
typedef struct gf_fence gf_fence;   /* a point that the device will reach */
typedef struct gf_stream gf_stream; /* an in-order stream or queue */

typedef enum gf_direction {
    GF_UPLOAD,
    GF_DOWNLOAD
} gf_direction;

/* The first member of a back end's own device struct. */
typedef struct gf_device {
    const struct gf_backend *backend;
    ferry_device_info info;
    int numa_node; /* set by the core before any pinned_create() */
    /* copy() takes uploads up to this size from pageable memory, and still does not block. */
    size_t small_upload;
    bool frees_stall; /* a free waits for running kernels, and holds up other threads' calls */
    atomic_bool has_kernels;   /* publishes what load_kernels() made */
    bool costly_copies;        /* each copy() takes tens of microseconds, and not a few */
    bool managed_needs_driver; /* the CPU must not touch managed memory while any kernel runs */
    atomic_bool only_pumps;    /* its streams cannot signal(), so inline transfers need the pump */
    bool reads_pinned_in_turn; /* on a stream with no pump, unless the upload is small */
    bool takes_mixed_stores;   /* uploads are known to gain from GF_STORES_MIXED */
} gf_device;

/* Whether the API's own copy of pageable memory returns at once, and reads its source in its turn.
 * A GPU with unified memory need not do either. */
static inline bool gf_copies_pageable_in_turn(const gf_device *device)
{
    return (device->info.capabilities & FERRY_CAPABILITY_UNIFIED_MEMORY) &&
           device->info.kind != FERRY_DEVICE_GPU;
}

typedef enum gf_pinned_use {
    GF_PINNED_UPLOAD_STAGING = GF_UPLOAD,
    GF_PINNED_DOWNLOAD_STAGING = GF_DOWNLOAD,
    GF_PINNED_ALLOCATION, /* for ferry_host_alloc() */
    GF_PINNED_IN_PLACE,   /* the caller's memory, at `host` */
    GF_PINNED_IN_PLACE_READ_ONLY
} gf_pinned_use;

/* Host memory that the device can reach. */
typedef struct gf_pinned {
    gf_pinned_use use;
    size_t size;
    unsigned char *host; /* staging may have none outside begin_access() and end_access() */
    void *handle;        /* the back end's */
    bool is_open;        /* the core's: between begin_access() and end_access() */
} gf_pinned;

static inline bool gf_pinned_is_in_place(const gf_pinned *pinned)
{
    return pinned->use >= GF_PINNED_IN_PLACE;
}

/* Equal rows of device memory. */
typedef struct gf_device_run {
    gf_memory *memory;
    size_t offset;
    size_t width;
    size_t rows;
    size_t pitch;
} gf_device_run;

static inline size_t gf_run_bytes(const gf_device_run *run)
{
    return run->width * run->rows;
}

#define GF_MAX_RUNS 1000
#define GF_MAX_KERNEL_AXES 38
#define GF_NARROW_ROW 2048

/* One copy. On the host its runs lie end to end from `host`. Only staging has more than one. */
typedef struct gf_copy {
    gf_direction direction;
    const gf_device_run *runs;
    size_t run_count;
    unsigned char *host;
    const gf_pinned *pinned; /* what holds `host`, if gpuferry pinned it */
    size_t pinned_offset;
    size_t host_pitch; /* instead of end to end, for a single run outside staging; or 0 */
    /* Only for staging, on a device that `has_kernels`. The copy is this view's packed bytes from
     * `view_start` on, and its one run gives only their memory and their number. */
    const gf_spans *view;
    size_t view_start;
} gf_copy;

static inline size_t gf_copy_bytes_in(const gf_copy *copy)
{
    size_t size = 0;
    for (size_t i = 0; i < copy->run_count; i++)
        size += gf_run_bytes(&copy->runs[i]);
    return size;
}

/* Whether a kernel would beat the copy engine, which takes microseconds for each run and is slow on
 * narrow rows. Only staging is offered to kernels. */
static inline bool gf_copy_wants_gathering(const gf_copy *copy)
{
    if (copy->view)
        return true;
    if (!copy->pinned || copy->pinned->use > GF_PINNED_DOWNLOAD_STAGING)
        return false;
    size_t rows = 0;
    for (size_t i = 0; i < copy->run_count; i++)
        rows += copy->runs[i].rows;
    size_t size = gf_copy_bytes_in(copy);
    return rows > 4 && (size / rows < GF_NARROW_ROW || size / copy->run_count < 131072);
}

typedef enum gf_host_kind {
    GF_HOST_PAGEABLE,
    GF_HOST_PINNED,        /* all of it, as one range */
    GF_HOST_PARTLY_PINNED, /* it starts in a pinned range, and runs past its end */
    GF_HOST_MANAGED,       /* the driver migrates it, and copies it best */
} gf_host_kind;

/* What enter() saves for leave(). */
typedef struct gf_scope {
    bool starts_work; /* set by the core: false for a poll, a wait, a release or a close */
    void *pointer;
    int number;
    ferry_context *outer; /* the core's */
} gf_scope;

typedef struct gf_backend {
    const char *name;
    bool memory_is_address; /* a gf_memory is an address, so that two of them can overlap */

    /* Optional together; called outside enter(). describe() gives FERRY_ERROR_OUT_OF_RANGE past the
     * last device, and any other error when there are none. May block. */
    ferry_status (*describe)(size_t index, ferry_device_info *info);
    ferry_status (*open)(size_t index, gf_device **device);
    /* Called outside enter(), when all else has been destroyed. May block. */
    void (*close)(gf_device *device);

    /* Optional together. Makes the driver callable on this thread and leaves the application's
     * state as it was, or gives FERRY_ERROR_WRONG_THREAD. May nest. Unless it `starts_work`, it may
     * give FERRY_PENDING for a second or so, to be asked again. */
    ferry_status (*enter)(gf_device *device, gf_scope *scope);
    void (*leave)(gf_device *device, const gf_scope *scope);

    /* These four may block. pinned_create() has `use` and `size`, and `host` for a pin in place. */
    ferry_status (*memory_create)(gf_device *device, size_t size, gf_memory **memory);
    void (*memory_destroy)(gf_device *device, gf_memory *memory);
    ferry_status (*pinned_create)(gf_device *device, gf_pinned *pinned);
    void (*pinned_destroy)(gf_device *device, gf_pinned *pinned);

    /* Optional together. The CPU touches staging only between them, and the device only outside.
     * begin_access() sets `host`, or gives FERRY_PENDING to be asked again. */
    ferry_status (*begin_access)(gf_device *device, gf_pinned *staging);
    void (*end_access)(gf_device *device, gf_pinned *staging);

    /* Optional. Refuses an address that is not the host's. */
    ferry_status (*classify)(gf_device *device, const void *host, size_t size, gf_host_kind *kind);

    /* Starts a copy with memory that the device can reach, waiting on nothing but earlier copies.
     * Copies in one direction take effect in order. One caller at a time, who also polls and
     * releases the fence. After a failure part of it may be running, and the core calls drain(). */
    ferry_status (*copy)(gf_device *device, const gf_copy *copy, gf_fence **fence);
    /* The API's own copy of one run, with any host memory. Blocks until it has landed. After a
     * failure the core calls drain(). */
    ferry_status (*copy_blocking)(gf_device *device, const gf_copy *copy);
    /* Blocks until all that these two started has stopped. A failure means the device is lost,
     * so it must not allocate. */
    ferry_status (*drain)(gf_device *device);

    /* FERRY_OK, FERRY_PENDING or a failure. It must notice a lost device. A back end that has a
     * stream table is also asked on a lost one, outside enter(), and may know that it had passed.
     */
    ferry_status (*fence_poll)(gf_device *device, gf_fence *fence);
    /* Also called for a fence that is pending, and outside enter() on a lost device. */
    void (*fence_release)(gf_device *device, gf_fence *fence);

    /* Optional. A fence after the work now on `stream`, or NULL if there is none. */
    ferry_status (*follow)(gf_device *device, gf_stream *stream, gf_fence **fence);
    /* Optional. Lets go of an application's stream that was given to the core. May block. */
    void (*stream_release)(gf_device *device, gf_stream *stream);

    /* Optional. Loads the kernels that take many small runs and that pump, and sets `has_kernels`.
     * It may wait for running kernels, so no submit calls it. */
    void (*load_kernels)(gf_device *device);
    /* Optional, where memory can be closed to kernels that would copy in that direction. */
    bool (*kernels_may_copy)(gf_memory *memory, gf_direction direction);

    /* Optional tables, each with a header beside this one. */
    const struct gf_stream_table *streams;
    const struct gf_image_table *images;
    const struct gf_share_table *shares;
    const struct gf_aperture_table *aperture;
} gf_backend;

/* For a slot that was called outside the chunk engine: gives its status, but after a failure only
 * once the device has stopped or is found to be lost. */
static inline ferry_status gf_drain_if_failed(gf_device *device, ferry_status status)
{
    return status >= FERRY_OK || device->backend->drain(device) == FERRY_OK
               ? status
               : FERRY_ERROR_DEVICE_LOST;
}

/* The back ends that ferry_open() chooses from, best first. */
extern const gf_backend *const gf_backends[];
extern const size_t gf_backend_count;

/* Entry `index` of a back end's list, with the fields that follow from its tables. */
ferry_status gf_backend_describe(const gf_backend *backend, size_t index, ferry_device_info *info);

/* Fills in `device->info` from that entry. A device that is on no list gets its names from the
 * second function, and the rest from its back end. */
ferry_status gf_device_identify(gf_device *device, size_t index);
void gf_device_name_unlisted(gf_device *device);

#endif
