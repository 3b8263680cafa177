/* Putting a transfer into a stream's order. engine/submit_inline.c chooses among these ways. */
#ifndef GF_INLINE_H
#define GF_INLINE_H

#include "inline/feeder.h"

/* A transfer on its way onto a stream. */
typedef struct gf_enqueuing {
    gf_op *op;
    gf_device *device;
    const gf_stream_table *streams;
    gf_stream *stream;
    const ferry_extension *event_request;
    bool fed;         /* through the feeder's slot sets */
    bool has_own_set; /* its stream has one to itself */
    bool begun;       /* a command that moves bytes is on the stream */
    struct gf_forwards *forwards;
    gf_handshake last; /* of the final range, once a fed transfer is whole on the stream */
    size_t last_size;
} gf_enqueuing;

/* ---- order.c ---- */

/* Whether the operation takes its place on its queue's own stream. */
static inline bool gf_op_is_in_stream(const gf_op *op)
{
    return op->queue->kind == GF_QUEUE_INLINE ||
           (op->queue->kind == GF_QUEUE_ATTACHED && !op->traits.hidden);
}

/* For a new operation on an attached queue: has the stream wait for its dependencies, or else marks
 * it as `hidden`. Does nothing on other queues. */
ferry_status gf_inline_order(gf_op *op);

/* After that: finds the transfer's stream, and has it wait for all that it must. */
ferry_status gf_inline_find_stream(gf_enqueuing *work, uint64_t *stream_id);

/* Lists a download that has been accepted onto a stream. */
void gf_inline_note_download(gf_op *op);

/* A reference to a listed download that writes the operation's host memory and that the stream's
 * order does not cover: one that lands late, on its queue or perhaps ahead of its dependencies, or
 * any if the memory is `read_now`. Or NULL. */
gf_op *gf_inline_find_download(const gf_op *op, bool read_now);

/* ---- commands.c ---- */

/* Enqueues all of it, and a fence. After a failure nothing of it is still on the stream. */
ferry_status gf_inline_enqueue(gf_enqueuing *work, gf_fence **end);

/* ---- snapshots.c: where a stream cannot wait for the copy workers, it copies a download's source
 * in device memory and goes on. The download reads that copy, and so `lands_late`. ---- */

/* Points the operation at such a copy, with a fence behind it. A failure leaves it as it was. */
ferry_status gf_snapshot_take(gf_call *call, gf_op *op, gf_stream *stream, gf_fence **fence);
/* At the operation's end: gives up its snapshot, if it has one. */
void gf_snapshot_end(gf_op *op);

/* The bytes of an upload that late downloads have yet to bring, in the order of those. */
typedef struct gf_forwards {
    size_t count;
    size_t covered; /* bytes from the upload's start that need no host memory */
    struct gf_forward {
        ferry_buffer *snapshot;
        size_t from, to, size;
    } items[64];
} gf_forwards;

/* False if there are none, or if they cannot all be had from snapshots. Otherwise it holds those
 * until the second function. */
bool gf_forwards_find(const gf_op *upload, gf_forwards *forwards);
void gf_forwards_release(const gf_forwards *forwards);

#endif
