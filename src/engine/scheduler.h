/* The engine's side for the rest of the engine, and for api/. */
#ifndef GF_SCHEDULER_H
#define GF_SCHEDULER_H

#include "engine/engine.h"

/* ---- scheduler.c ---- */

/* One pass over all work, unless another thread is making one. Never waits. True if it got
 * anywhere. */
bool gf_engine_step(ferry_context *context);

/* For ferry_close(): cancels the operations that wait for a stream or an event of the
 * application's, and with them all that waits for those. */
void gf_engine_cancel_blocked(ferry_context *context);

/* Ends stepping for good. Nothing is in flight. */
void gf_engine_halt(ferry_context *context);

/* During exit: whether all other threads have left the driver and the staging memory. */
bool gf_engine_is_quiet(ferry_context *context);

/* ---- progress.c ---- */

ferry_status gf_progress_start(ferry_context *context);
void gf_progress_stop(ferry_context *context);
void gf_progress_wake(ferry_context *context);

/* Gets a newly accepted operation under way. */
void gf_engine_submitted(const gf_op *op);

/* One poll, or else a portion of copying, for a thread that has time to spend. */
bool gf_engine_drive(ferry_context *context);

/* Returns when the operation has ended, the time is up or the process is exiting. */
void gf_engine_wait(gf_op *op, uint64_t timeout_ns);

/* ---- submit.c and submit_inline.c ---- */

/* Has a library thread load the back end's kernels, the first time. */
void gf_request_kernels(ferry_context *context);

/* Takes a transfer whose route has been chosen, and puts it into a stream's order. */
ferry_status gf_submit_inline(gf_call *call, gf_op *op, ferry_ticket *ticket);

/* ---- exit.c ---- */

/* The first gives the context its id, and has exit look after it until the second. */
ferry_status gf_exit_register(ferry_context *context);
void gf_exit_unregister(ferry_context *context);

#endif
