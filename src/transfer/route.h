/* Transfers between host spans and buffers: making one, and choosing its route. */
#ifndef GF_ROUTE_H
#define GF_ROUTE_H

#include "transfer/chunks.h"

/* An operation with room on each side for `count` spans, which gf_transfer_spans() gives, and for
 * so many `axes`. */
ferry_status gf_transfer_create(gf_call *call, const ferry_copy_options *options,
                                gf_direction direction, size_t count, size_t axes, gf_op **op);

typedef struct gf_transfer_room {
    gf_span *host;
    gf_span *device;
    ferry_buffer **buffers;
} gf_transfer_room;

gf_transfer_room gf_transfer_spans(gf_op *op);

/* Tells what the memory between the transfer's host bounds is, and holds its pin if it has one. */
ferry_status gf_route_classify(gf_op *op, gf_host_kind *kind);

/* The second is for a stream that can wait for the feeder. `is_next` if nothing but the stream's
 * own work is ahead of the transfer. */
void gf_route_choose(gf_op *op, gf_host_kind kind);
void gf_route_choose_fed(gf_op *op, gf_host_kind kind, bool has_feeder, bool is_next);

/* Whether a fragmented transfer will be staged, as far as its options and its context go. */
bool gf_route_may_stage(const gf_op *op);

/* Whether the device would be slower on this side's runs one by one than the CPU is at packing. */
bool gf_spans_are_fragmented(const gf_spans *spans);

/* sides.c. The first takes any path but GF_PATH_STREAM. The second is a fit() with no limit. */
void gf_transfer_set_path(gf_transfer *transfer, gf_path path);
size_t gf_fit_any(gf_op *op, size_t start, size_t wanted);

#endif
