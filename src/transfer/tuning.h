/* The tuning: how a transfer is cut into chunks for the device and pieces for the workers. */
#ifndef GF_TUNING_H
#define GF_TUNING_H

#include "object/op.h"

/* Up to here the stepper copies a flat transfer itself, even inside a submit or a poll. */
#define GF_SMALL_TRANSFER (64 * GF_KIB)

/* Pieces up to here are short enough for the stepper to copy between steps. */
#define GF_SHORT_PIECE (128 * GF_KIB)

/* With fewer workers than this the CPU is the limit, and the stepper copies whatever it can. */
#define GF_ENOUGH_WORKERS 6

/* Between two copies the engine idles for about 2 us, which is 0.3% of one this long. Longer ones
 * would keep other queues waiting, because copy engines do not preempt. */
#define GF_DIRECT_CHUNK (32 * GF_MIB)

static inline bool gf_transfer_is_small(const gf_transfer *transfer)
{
    return transfer->host.size <= GF_SMALL_TRANSFER && transfer->host.count <= 1 &&
           (transfer->host.count == 0 || gf_spans_flat(&transfer->host));
}

/* These two fill in `op->plan` and ready a download's pages: one as the transfer starts, and one
 * when the first of its staged chunks has been sent. */
void gf_tuning_plan(gf_op *op);
void gf_tuning_under_way(gf_op *op);

/* The same all at once, for blocks that are not the context's. */
void gf_tuning_plan_staged(gf_op *op, size_t block_size);

/* Hands a chunk's job to the workers, and wakes those that the transfer needs. */
void gf_tuning_post(gf_op *op, gf_job *job);

/* The workers that a copy of this size can keep busy. */
unsigned gf_tuning_workers(size_t size);

/* Whether a download's destination is untouched pages. If so, it has asked for huge ones. */
bool gf_tuning_ready_pages(const gf_op *op, void *host, size_t size);

/* The bytes in the next chunk. */
size_t gf_tuning_next_chunk(const gf_op *op);

#endif
