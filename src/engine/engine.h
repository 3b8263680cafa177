/* All that a feature sees of the core. It makes operations with gf_op_create(), gives them hooks or
 * sides of its own, and submits them here. It keeps its state in a gf_part, and takes none of the
 * core's locks. A function that takes an operation does so even when it fails. */
#ifndef GF_ENGINE_H
#define GF_ENGINE_H

#include "backend/aperture_table.h"
#include "backend/image_table.h"
#include "backend/share_table.h"
#include "inline/inline.h"
#include "transfer/route.h"

#include <gpuferry/tasks.h>

/* ---- submit.c. Inside a call. ---- */

/* Takes the operation, which follows its queue's stream. */
ferry_status gf_submit(gf_op *op, ferry_ticket *ticket);

/* The first takes and commits it, and holds it back until the second, on any thread. That gives it
 * a start fence, or else a failure which counts as reported. Both give `status` or their own. */
ferry_status gf_submit_held(gf_op *op);
ferry_status gf_finish_held(gf_op *op, ferry_status status, gf_fence *fence, ferry_ticket *ticket);

/* An operation that moves nothing. With a fence, which it takes, it ends when that passes. */
ferry_status gf_submit_join(gf_call *call, const ferry_copy_options *options, gf_fence *fence,
                            ferry_ticket *ticket);

/* Whether a new operation has nothing to wait for but its queue's transfers and stream. */
bool gf_op_is_unhindered(const gf_op *op);

/* ---- submit_transfer.c. Inside a call. ---- */

/* Chooses the route of a transfer whose spans and bounds are filled in, and takes it. */
ferry_status gf_submit_transfer(gf_call *call, gf_op *op, ferry_ticket *ticket);

/* A transfer of one span on each side. */
typedef struct gf_span_request {
    gf_direction direction;
    ferry_buffer *buffer;
    gf_span host;
    gf_span device;
    size_t size;
    size_t series_bytes;
    size_t stands_for; /* if it moves nothing: host bytes whose earlier downloads it comes after */
} gf_span_request;

static inline gf_span_request gf_flat_request(gf_direction direction, ferry_buffer *buffer,
                                              size_t offset, const void *host, size_t size)
{
    return (gf_span_request){.direction = direction,
                             .buffer = buffer,
                             .host = gf_span_flat((uintptr_t)host, 0, size),
                             .device = gf_span_flat(offset, 0, size),
                             .size = size};
}

/* Its ranges have been checked. */
ferry_status gf_submit_span(gf_call *call, gf_span_request request,
                            const ferry_copy_options *options, ferry_ticket *ticket);

/* ---- submit_inline.c ---- */

/* Waits for every download that gf_inline_find_download() would give. */
void gf_await_downloads(const gf_op *op, bool read_now);

/* Takes the operation, and if it is accepted returns when it has ended. */
ferry_status gf_submit_and_wait(gf_op *op, ferry_ticket *ticket);

/* ---- launch.c: the application's code enqueues a kernel when the operation is ready ---- */

typedef struct gf_launch_stream {
    gf_stream *stream;
    atomic_size_t launches; /* in flight */
    gf_track track;
} gf_launch_stream;

typedef struct gf_launch {
    ferry_launch_function function;
    void *data;
    gf_launch_stream *stream; /* or NULL for the least busy of the context's */
    gf_resource *keeps;       /* alive until it ends; or NULL */
} gf_launch;

/* Starts the context's launching thread the first time, or refuses. */
ferry_status gf_launch_prepare(ferry_context *context);

/* The `data_size` bytes at `launch->data` are copied, if there are any. */
ferry_status gf_submit_launch(gf_call *call, const gf_launch *launch, size_t data_size,
                              const ferry_copy_options *options, ferry_ticket *ticket);

/* ---- progress.c ---- */

/* One step, and a wake of the progress thread if that got anywhere. Never waits. */
void gf_engine_poll(ferry_context *context);

/* The work of ferry_wait(). */
ferry_status gf_wait(ferry_ticket ticket, uint64_t timeout_ns);

#endif
