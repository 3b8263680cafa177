/* Transfers that take their place in a stream's order before the call returns. */
#ifndef GF_INLINE_H
#define GF_INLINE_H

#include "object/op.h"

/* Readies the context for an inline queue, or refuses. May block. */
ferry_status gf_inline_prepare(gf_call *call);

/* For a new operation on an attached queue: has the stream wait for its dependencies, or else marks
 * it as `hidden`. Does nothing on other queues. */
ferry_status gf_inline_order(gf_op *op);

/* After that: whether the operation's queue or options put it on a stream. */
bool gf_inline_is_wanted(const gf_op *op);

/* Takes the operation, as gf_op_submit() does, once its route is chosen. */
ferry_status gf_inline_submit(gf_call *call, gf_op *op, ferry_ticket *ticket);

/* Lists a download that has been accepted onto a stream, for the next function. */
void gf_inline_note_download(gf_op *op);

/* Waits for the listed downloads that write the operation's host memory and that the stream's order
 * does not cover: those that land late, or all if the memory is `read_now`. */
void gf_inline_await_downloads(const gf_op *op, bool read_now);

#endif
