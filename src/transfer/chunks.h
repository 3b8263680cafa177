/* Moves one queue's started transfers, chunk by chunk. Under the step lock. */
#ifndef GF_CHUNKS_H
#define GF_CHUNKS_H

#include "copy/pool.h"
#include "object/op.h"

ferry_status gf_chunks_create(ferry_context *context);
void gf_chunks_destroy(ferry_context *context);

/* Whether `op` may overlap what is running on its queue without changing the result. */
bool gf_chunks_admits(ferry_queue *queue, const gf_op *op);
void gf_chunks_add(ferry_queue *queue, gf_op *op);

/* Does what can be done without waiting. */
void gf_chunks_advance(ferry_queue *queue, gf_step *step);

/* Whether workers are copying for the queue. */
bool gf_chunks_has_jobs(ferry_queue *queue);

#endif
