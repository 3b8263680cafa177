/* Moves one queue's running transfers, chunk by chunk. Under the step lock.
 *
 * A transfer has two sides, and each is a table. The device's side starts a chunk's copy, and says
 * which staging it passes through, if any. The host's side copies between that staging and the
 * user's memory, on the workers. Buffers, images and a ring's slots differ only in these. */
#ifndef GF_CHUNKS_H
#define GF_CHUNKS_H

#include "object/op.h"

/* A staged upload goes NEW, COPYING, READY, SENT, DONE, and a staged download READY, SENT, LANDED,
 * COPYING, DONE. Without staging both go READY, SENT, DONE. */
typedef enum gf_chunk_state {
    GF_CHUNK_NEW,
    GF_CHUNK_READY,
    GF_CHUNK_SENT,
    GF_CHUNK_LANDED, /* in staging that is not open yet */
    GF_CHUNK_COPYING,
    GF_CHUNK_OFFLOADED, /* with the `blocking` executor */
    GF_CHUNK_DONE
} gf_chunk_state;

typedef struct gf_chunk {
    gf_span_job work; /* first, so that a host side's copy() can reach the rest */
    gf_op *op;
    size_t start; /* in the transfer's packed bytes */
    size_t size;
    gf_pinned *staging; /* or NULL */
    size_t staging_offset;
    gf_fence *fence;

    gf_link link;
    gf_chunk_state state;
    bool starts_again; /* when its fence has passed */
    uint64_t sent_at;  /* for the trace */
    gf_task task;
    bool draining;               /* the task is a drain, not a copy */
    _Atomic ferry_status result; /* of the task; publishes `cause` */
    char cause[GF_MESSAGE_MAX];
} gf_chunk;

typedef struct gf_host_side {
    /* Copies part of the chunk that `job` begins. NULL if the user reads the staging itself. */
    void (*copy)(gf_job *job, size_t offset, size_t size);
} gf_host_side;

typedef struct gf_device_side {
    /* The size of a chunk from `start`, which should be about `wanted`. */
    size_t (*fit)(gf_op *op, size_t start, size_t wanted);
    /* Optional. Sets the chunk's staging, or gives false to be asked again. Its queue has `held`.
     */
    bool (*take)(gf_chunk *chunk, size_t held);
    void (*give_back)(gf_chunk *chunk); /* optional */
    /* Starts the device's copy and sets the fence, unless there is nothing to wait for. With
     * FERRY_PENDING it is called again when that has passed. NULL for the driver route. */
    ferry_status (*start)(gf_chunk *chunk);
    /* The staging holds the whole transfer, so start() gets only a download's first chunk or an
     * upload's last. The rest need no driver, and so no particular thread. */
    bool moves_all_at_once;
} gf_device_side;

/* One pass over a context's work. */
typedef struct gf_step {
    bool may_call_driver;
    bool brief; /* a render thread is making it, which has no time for system calls */
    bool moved;
    gf_pace pace;
} gf_step;

ferry_status gf_chunks_create(ferry_context *context);
void gf_chunks_destroy(ferry_context *context);

/* Whether `op` may overlap what is running on its queue without changing the result. */
bool gf_chunks_admits(ferry_queue *queue, const gf_op *op);
void gf_chunks_add(ferry_queue *queue, gf_op *op);

/* Does what can be done without waiting. */
void gf_chunks_advance(ferry_queue *queue, gf_step *step);

/* Whether workers are copying for the queue. */
bool gf_chunks_has_jobs(ferry_queue *queue);

/* For a submit call, without the step lock: packs a whole upload into open staging, and waits. */
void gf_chunks_pack_now(gf_op *op, gf_pinned *staging);

/* ---- chunk.c: one chunk's steps ---- */

typedef struct gf_chunk_pool {
    gf_link free;
    gf_track lanes[2]; /* of the trace, by gf_direction */
    gf_device_run runs[GF_MAX_RUNS];
    gf_chunk chunks[128];
} gf_chunk_pool;

void gf_chunk_start_job(gf_chunk *chunk);

/* Takes it as far as it can go. Chunks are sent, and land, in order. */
void gf_chunk_advance(gf_chunk *chunk, const gf_step *step, bool may_send, bool may_land);

#endif
