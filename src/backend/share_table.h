/* The table of a back end whose kernels can use host memory. The rules of backend.h hold, but every
 * slot may block. The core decides by experiment what such memory really does. */
#ifndef GF_BACKEND_SHARES_H
#define GF_BACKEND_SHARES_H

#include "backend/backend.h"

typedef struct gf_shared {
    unsigned char *host;
    size_t size;
    bool read_only;
    gf_memory *memory; /* whose first byte is the one at `host` */
    void *allocation;  /* the back end's, from allocate() */
} gf_shared;

typedef struct gf_share_table {
    bool needs_pin; /* the core pins the memory around attach() and detach() */
    /* Whether copy_blocking() between the memory and its own buffer brings either side up to date.
     * Without this the API promises coherence, or nothing. */
    bool hands_over_by_copy;

    /* Sets `memory`, and writes nothing to the host's. A refusal names its remedy, if it has one.
     */
    ferry_status (*attach)(gf_device *device, gf_shared *shared);
    /* Optional. Sets `host` too, to memory that suits the device better than ordinary pages do.
     * FERRY_ERROR_UNSUPPORTED if this device has none. */
    ferry_status (*allocate)(gf_device *device, gf_shared *shared);
    /* Undoes either. The driver has let go of the host's memory when it returns. */
    void (*detach)(gf_device *device, gf_shared *shared);

    /* Copies a range to the same place in `dst` with an ordinary kernel, and waits for it. It does
     * what a program must do for coherent memory, and nothing that maps or flushes. `offset` and
     * `size` are multiples of 4. One caller at a time. After a failure the core calls drain(). */
    ferry_status (*probe)(gf_device *device, gf_memory *dst, gf_memory *src, size_t offset,
                          size_t size);
} gf_share_table;

#endif
