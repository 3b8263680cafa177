/* What all kinds of transfer share on their way in: validation, and the choice of route. */
#ifndef GF_TRANSFER_H
#define GF_TRANSFER_H

#include "object/op.h"

/* An operation with room for `count` spans on each side, which gf_transfer_spans() gives. */
ferry_status gf_transfer_create(gf_call *call, const ferry_copy_options *options,
                                gf_direction direction, size_t count, gf_op **op);

typedef struct gf_transfer_room {
    gf_span *host;
    gf_span *device;
    ferry_buffer **buffers;
} gf_transfer_room;

gf_transfer_room gf_transfer_spans(gf_op *op);

/* Chooses the route for a transfer whose spans and bounds are filled in, and submits it. Takes the
 * operation, as gf_op_submit() does. */
ferry_status gf_transfer_submit(gf_call *call, gf_op *op, ferry_ticket *ticket);

/* Has a library thread load the back end's kernels, the first time. */
void gf_request_kernels(ferry_context *context);

typedef struct gf_flat_request {
    gf_direction direction;
    ferry_buffer *buffer;
    size_t offset;
    const void *host;
    size_t size;
    size_t series_bytes;
} gf_flat_request;

ferry_status gf_submit_flat(const gf_flat_request *flat, const ferry_copy_options *options,
                            ferry_ticket *ticket);

ferry_status gf_check_buffer_range(const ferry_buffer *buffer, size_t offset, size_t size);

#endif
