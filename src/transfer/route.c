#include "transfer/route.h"

#include "backend/stream_table.h"

#define LEAST_COPY (256 * GF_KIB)
#define LEAST_ROW 512

ferry_status gf_transfer_create(gf_call *call, const ferry_copy_options *options,
                                gf_direction direction, size_t count, size_t axes, gf_op **op)
{
    size_t room =
        count * (2 * sizeof(gf_span) + sizeof(ferry_buffer *)) + 2 * axes * sizeof(gf_axis);
    GF_TRY(gf_op_create(call, options, call->context->default_queue, room, op));
    gf_transfer *transfer = &(*op)->transfer;
    gf_span *spans = (gf_span *)(*op + 1);
    transfer->direction = direction;
    transfer->host.items = spans;
    transfer->device.items = spans + count;
    transfer->buffers = (ferry_buffer **)(spans + 2 * count);
    if (axes > 0) {
        transfer->host.axes = (gf_axis *)(transfer->buffers + count);
        transfer->device.axes = transfer->host.axes + axes;
    }
    return FERRY_OK;
}

gf_transfer_room gf_transfer_spans(gf_op *op)
{
    return (gf_transfer_room){(gf_span *)op->transfer.host.items,
                              (gf_span *)op->transfer.device.items, op->transfer.buffers};
}

ferry_status gf_route_classify(gf_op *op, gf_host_kind *kind)
{
    ferry_context *context = op->context;
    gf_transfer *transfer = &op->transfer;
    const void *host = (const void *)transfer->host_low;
    size_t size = transfer->host_high - transfer->host_low;
    const gf_pin *pin = transfer->pin = gf_pins_acquire(context, host, size);
    *kind = pin ? GF_HOST_PINNED : GF_HOST_PAGEABLE;
    if (pin && pin->pinned.use == GF_PINNED_IN_PLACE_READ_ONLY &&
        transfer->direction == GF_DOWNLOAD)
        return gf_fail(FERRY_ERROR_INVALID, "cannot download to %p, which is pinned read-only",
                       host);
    if (pin || !context->backend->classify)
        return FERRY_OK;
    GF_TRY(context->backend->classify(context->device, host, size, kind));
    size_t count = context->device->managed_needs_driver ? transfer->host.count : 0;
    for (size_t i = 0; count > 1 && i < count && *kind != GF_HOST_MANAGED; i++) {
        const gf_span *piece = &transfer->host.items[i];
        gf_host_kind found = GF_HOST_PAGEABLE;
        GF_TRY(
            context->backend->classify(context->device, (void *)piece->base, piece->width, &found));
        *kind = found == GF_HOST_MANAGED ? found : *kind;
    }
    return FERRY_OK;
}

bool gf_spans_are_fragmented(const gf_spans *spans)
{
    const gf_span *first = spans->items;
    if (gf_spans_flat(spans))
        return false;
    if (spans->count > 1)
        return spans->size / spans->count < LEAST_COPY;
    size_t slice = first->width * (first->row_pitch < (ptrdiff_t)first->width ? 1 : first->rows);
    return first->width < LEAST_ROW || (slice < spans->size && slice < LEAST_COPY);
}

static ferry_route asked_route(const gf_op *op)
{
    return op->transfer.route ? op->transfer.route : op->context->settings.route;
}

bool gf_route_may_stage(const gf_op *op)
{
    return (asked_route(op) == FERRY_ROUTE_AUTO || asked_route(op) == FERRY_ROUTE_STAGED) &&
           op->context->staging.pools[op->transfer.direction].count > 0;
}

static void set_route(gf_transfer *transfer, ferry_route route, const char *reason)
{
    gf_transfer_set_path(transfer, route == FERRY_ROUTE_DIRECT   ? GF_PATH_IN_PLACE
                                   : route == FERRY_ROUTE_STAGED ? GF_PATH_STAGED
                                                                 : GF_PATH_BLOCKING);
    transfer->route = route;
    transfer->route_reason = reason;
}

static bool takes_small_upload(const ferry_context *context, const gf_transfer *transfer,
                               gf_host_kind kind)
{
    return kind == GF_HOST_PAGEABLE && transfer->direction == GF_UPLOAD &&
           gf_spans_flat(&transfer->host) && gf_spans_flat(&transfer->device) &&
           transfer->host.size <= context->device->small_upload;
}

static void set_small_upload(gf_transfer *transfer)
{
    set_route(transfer, FERRY_ROUTE_DRIVER, "the driver takes so few bytes without blocking");
    gf_transfer_set_path(transfer, GF_PATH_IN_PLACE);
}

void gf_route_choose(gf_op *op, gf_host_kind kind)
{
    const ferry_context *context = op->context;
    gf_transfer *transfer = &op->transfer;
    ferry_route asked = asked_route(op);
    bool unified = context->device->info.capabilities & FERRY_CAPABILITY_UNIFIED_MEMORY;
    bool has_staging = context->staging.pools[transfer->direction].count > 0;

    if (kind == GF_HOST_MANAGED && context->device->managed_needs_driver)
        set_route(transfer, FERRY_ROUTE_DRIVER, "only the driver may touch this managed memory");
    else if (asked == FERRY_ROUTE_DRIVER || (asked == FERRY_ROUTE_STAGED && has_staging))
        set_route(transfer, asked, "it was asked for");
    else if (asked == FERRY_ROUTE_AUTO && has_staging &&
             (gf_spans_are_fragmented(&transfer->host) ||
              gf_spans_are_fragmented(&transfer->device)))
        set_route(transfer, FERRY_ROUTE_STAGED, "small pieces are quicker when they are packed");
    else if (kind == GF_HOST_PINNED)
        set_route(transfer, FERRY_ROUTE_DIRECT, "the host memory is pinned");
    else if (unified)
        set_route(transfer,
                  gf_copies_pageable_in_turn(context->device) ? FERRY_ROUTE_DIRECT
                                                              : FERRY_ROUTE_DRIVER,
                  "the device works in host memory");
    else if (kind == GF_HOST_MANAGED && transfer->host.count == 1)
        set_route(transfer, FERRY_ROUTE_DRIVER, "the driver manages this memory");
    else if (takes_small_upload(context, transfer, kind))
        set_small_upload(transfer);
    else if (has_staging)
        set_route(transfer, FERRY_ROUTE_STAGED, "the host memory is not pinned as one range");
    else
        set_route(transfer, FERRY_ROUTE_DRIVER, "no staging memory could be pinned");
}

/* The driver's copy would read pageable memory at once, so where staging is possible it is a must,
 * unless the stream has nothing ahead of the transfer. */
void gf_route_choose_fed(gf_op *op, gf_host_kind kind, bool has_feeder, bool is_next)
{
    gf_transfer *transfer = &op->transfer;
    ferry_context *context = op->context;
    ferry_route asked = asked_route(op);

    bool wants_packing = asked == FERRY_ROUTE_STAGED || gf_spans_are_fragmented(&transfer->host) ||
                         gf_spans_are_fragmented(&transfer->device);
    uint64_t id = 0;
    const gf_stream_table *streams = context->backend->streams;
    if (asked == FERRY_ROUTE_DRIVER && op->queue->kind == GF_QUEUE_ATTACHED)
        set_route(transfer, asked, "it was asked for");
    else if (kind == GF_HOST_PINNED && !(wants_packing && has_feeder))
        set_route(transfer, FERRY_ROUTE_DIRECT, "the device reaches the host memory");
    else if (kind == GF_HOST_MANAGED && (!wants_packing || context->device->managed_needs_driver))
        set_route(transfer, FERRY_ROUTE_DRIVER, "the driver manages this memory");
    else if (!has_feeder)
        set_route(transfer, FERRY_ROUTE_DRIVER, "no staging memory could be pinned");
    else if (asked != FERRY_ROUTE_STAGED && is_next &&
             takes_small_upload(context, transfer, kind) &&
             streams->identify(context->device, op->queue->stream, &id) == FERRY_OK &&
             streams->query(context->device, op->queue->stream) == FERRY_OK)
        set_small_upload(transfer);
    else
        set_route(transfer, FERRY_ROUTE_STAGED,
                  "only staging keeps this memory in the stream's order");
}
