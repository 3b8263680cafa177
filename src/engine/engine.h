/* The state machine that moves a context's operations, and the threads that step it: submitters,
 * pollers, waiters, and the progress thread when none of them is there. */
#ifndef GF_ENGINE_H
#define GF_ENGINE_H

#include "object/op.h"

/* ---- engine.c ---- */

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

/* A step for a poll. On an API that owns this thread, also runs the work that was left for it. */
bool gf_engine_poll_once(ferry_context *context);

/* Copies a piece that is short enough for a thread that must soon step again. */
bool gf_engine_help_copy(void);

/* One poll, or else a piece of copying, for a thread that has time to spend. */
bool gf_engine_drive(ferry_context *context);

/* Returns when the operation has ended, the time is up or the process is exiting. */
void gf_engine_wait(gf_op *op, uint64_t timeout_ns);

#endif
