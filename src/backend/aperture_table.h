/* The table of a back end with device memory that others can write across the bus. The rules of
 * backend.h hold. */
#ifndef GF_BACKEND_APERTURE_H
#define GF_BACKEND_APERTURE_H

#include "backend/backend.h"

#include <gpuferry/ring.h>

/* One slot of a ring. */
typedef struct gf_aperture {
    size_t size;
    gf_memory *memory;    /* which kernels and copies can read */
    unsigned char *host;  /* FERRY_WINDOW_APERTURE: where the CPU writes it, with no flush */
    uint64_t bus_address; /* FERRY_WINDOW_DIRECTGMA: where a card writes it, and its marker */
    uint64_t marker_bus_address;
    void *handle; /* the back end's */
} gf_aperture;

typedef struct gf_aperture_table {
    ferry_window_kind kind;

    /* These two may block. create() has `size`. It gives FERRY_ERROR_UNSUPPORTED if the device has
     * no aperture, and FERRY_ERROR_NO_MEMORY, with the aperture's size if that is known, if it is
     * full. */
    ferry_status (*create)(gf_device *device, gf_aperture *slot);
    void (*destroy)(gf_device *device, gf_aperture *slot);

    /* Starts a copy inside the device, which sees all that was written to `src` across the bus
     * before the call. It may be called beside the base table's copy(), its fence goes to
     * fence_poll() on another thread, and drain() waits for it. `dst` is any buffer of the
     * device's.
     */
    ferry_status (*copy)(gf_device *device, gf_memory *dst, size_t dst_offset, gf_memory *src,
                         size_t src_offset, size_t size, gf_fence **fence);

    /* Only where a slot has a marker: a fence that passes when the marker has reached `value`, and
     * the device has seen what came before it. drain() does not wait for it. */
    ferry_status (*await_marker)(gf_device *device, const gf_aperture *slot, uint32_t value,
                                 gf_fence **fence);
} gf_aperture_table;

#endif
