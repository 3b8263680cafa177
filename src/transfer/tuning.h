/* The tuning: how a transfer is cut into chunks for the device and portions for the workers. */
#ifndef GF_TUNING_H
#define GF_TUNING_H

#include "object/op.h"

/* Up to here the stepper copies a flat transfer itself, even inside a submit or a poll. */
#define GF_SMALL_TRANSFER (64 * GF_KIB)

/* Up to here the stepper is done with a transfer before workers that have slept long could help. */
#define GF_LONE_TRANSFER (256 * GF_KIB)

/* Pieces up to here are short enough for the stepper to copy between steps. */
#define GF_SHORT_PORTION (128 * GF_KIB)

/* With fewer workers than this the CPU is the limit, and the stepper copies whatever it can. */
#define GF_ENOUGH_WORKERS 6

/* Between two copies the engine idles for about 2 us, which is 0.3% of one this long. Longer ones
 * would keep other queues waiting, because copy engines do not preempt. */
#define GF_DIRECT_CHUNK (32 * GF_MIB)

/* Whether a gap in the work leaves the workers slow to wake, and the caches cold. */
static inline bool gf_is_rest(uint64_t from, uint64_t to)
{
    return to > from + 10 * GF_MS;
}

static inline bool gf_transfer_is_small(const gf_transfer *transfer)
{
    return transfer->host.size <= GF_SMALL_TRANSFER && transfer->host.count <= 1 &&
           (transfer->host.count == 0 || gf_spans_flat(&transfer->host));
}

/* Gives a new context the choices that its long transfers start from. */
void gf_tuning_begin(ferry_context *context);

/* Fills in `op->plan`, for staging in blocks of `block_size` if it has no staging of its own. */
void gf_tuning_plan(gf_op *op, size_t block_size);

/* Finds out, the first time, whether a download's pages are untouched, and plans for that. */
void gf_tuning_look_at_pages(gf_op *op, size_t block_size);

/* Lengthens chunks that were shortened for the caches' sake, while there are more than `most`. */
void gf_tuning_limit_chunks(gf_op *op, size_t block_size, size_t most);

/* The bytes that the next chunk should have. */
size_t gf_tuning_next_chunk(const gf_op *op);

/* Fills in the job for a packed range of host spans, whose staging is at `packed`. */
void gf_tuning_describe_job(const gf_op *op, gf_span_job *work, size_t start, size_t size,
                            unsigned char *packed);

/* Hands a job to the workers, and wakes those that the transfer needs. */
void gf_tuning_post(gf_op *op, gf_span_job *work);

/* For a thread that must soon step again: copies a portion that is short, or that nobody else will.
 */
bool gf_tuning_help_copy(gf_pool *pool);

#endif
