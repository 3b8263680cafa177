/* The host's side of inline transfers: a thread that watches the streams' counters and sets the
 * workers going. It never calls a driver, so nothing that the application does can stop it.
 *
 * No stream ever waits for another to be scheduled. Those that have a slot set to themselves use
 * the copy engine. All others share the remaining slot sets, and are given one when their pump
 * kernel is already running. */
#ifndef GF_FEEDER_H
#define GF_FEEDER_H

#include "backend/stream_table.h"
#include "object/op.h"

/* A stream that has inline transfers in flight. */
typedef struct gf_channel gf_channel;

/* Pins the slot sets and starts the thread, unless it `exists`. May block. False if the API or the
 * system does not allow it. */
bool gf_feeder_prepare(ferry_context *context);
bool gf_feeder_exists(ferry_context *context);

/* Plans a staged transfer, and gives it the channel of a stream to itself until gf_feeder_unlock().
 * Without a slot set of its own it needs the pump. Without room, in that set and in the stream's
 * queue, it would gain from that. */
ferry_status gf_feeder_lock(gf_op *op, uint64_t stream_id, bool *has_own_set, bool *has_room);
void gf_feeder_unlock(gf_op *op);

/* Has the workers expect a packed range, which the caller then enqueues with this handshake: by
 * pump if `*pumped` is or becomes true, and otherwise chunk by chunk. Shortens the range to what
 * the stream's queue has room for. */
ferry_status gf_feeder_expect(gf_op *op, size_t start, size_t *size, bool *pumped,
                              gf_handshake *handshake);

/* For a transfer that is `fed_by_submitter`, once it is enqueued: does the thread's work until the
 * transfer is over or stops moving. */
void gf_feeder_help(gf_op *op);

/* For a download of one range, which the stream has finished without a signal: sets its `progress`,
 * and helps. True if the bytes are then in the user's memory, so that the stream need not wait. */
bool gf_feeder_finish(gf_op *op, const gf_handshake *handshake, uint32_t progress);

/* After a failure to enqueue, once the stream has drained: forgets the transfer's ranges, and
 * returns when the workers will touch the user's memory no more. */
void gf_feeder_abandon(gf_op *op);

/* At the operation's end: gives up its channel, if it has one. */
void gf_feeder_leave(gf_op *op);

#endif
