/* Copies of a download's source in device memory. Where a stream cannot wait for the copy workers,
 * it makes such a copy and goes on, and the download reads that. */
#ifndef GF_SNAPSHOTS_H
#define GF_SNAPSHOTS_H

#include "backend/backend.h"

#define GF_MAX_SNAPSHOTS 1024

/* Under the context's lock. Each holds a reference, so a buffer that has no other is free. */
typedef struct gf_snapshots {
    ferry_buffer *buffers[GF_MAX_SNAPSHOTS];
    size_t count;
    size_t bytes;
} gf_snapshots;

struct gf_op;

/* Gives a buffer of at least `size` bytes, or FERRY_ERROR_BUSY past the budget. May allocate. */
ferry_status gf_snapshots_take(gf_call *call, size_t size, ferry_buffer **snapshot);

/* Under the lock. */
void gf_snapshots_give_back(ferry_buffer *snapshot);

/* Has `stream` copy a download's source, and points the operation at the copy, with a fence behind
 * it. After a failure the operation is as it was. */
ferry_status gf_snapshot_source(gf_call *call, struct gf_op *op, gf_stream *stream,
                                gf_fence **fence);

/* For ferry_close(). */
void gf_snapshots_release_all(ferry_context *context);

#endif
