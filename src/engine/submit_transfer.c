/* Submitting a transfer between host spans and buffers. */
#include "engine/scheduler.h"
#include "transfer/tuning.h"

#define LARGEST_PREFETCH (8 * GF_KIB)

static void prefetch(uintptr_t host, size_t size)
{
    for (size_t at = 0; at < size; at += 64)
        __builtin_prefetch((const void *)(host + at), 0, 2);
}

/* A tiny copy's cache misses are a tenth of its time, unless they overlap the bookkeeping on the
 * way up, and the DMA on the way down. */
static ferry_status submit_prefetching(gf_op *op, ferry_ticket *ticket)
{
    uintptr_t host = op->transfer.host_low;
    size_t size = op->transfer.host_high - host;
    bool upload = op->transfer.direction == GF_UPLOAD;
    if (size > LARGEST_PREFETCH || op->transfer.route == FERRY_ROUTE_DIRECT)
        size = 0;
    prefetch(host, upload ? size : 0);
    ferry_status status = gf_submit(op, ticket);
    prefetch(host, upload ? 0 : size);
    return status;
}

static ferry_status submit(gf_call *call, gf_op *op, ferry_ticket *ticket)
{
    ferry_context *context = call->context;
    const gf_stream_table *streams = context->backend->streams;
    gf_transfer *transfer = &op->transfer;
    transfer->after_rest = gf_is_rest(context->stepper.moved_at, gf_now());
    gf_host_kind kind = GF_HOST_PAGEABLE;
    ferry_status status = transfer->host.size > 0 ? gf_route_classify(op, &kind) : FERRY_OK;
    if (status == FERRY_OK)
        status = gf_inline_order(op);
    if (status != FERRY_OK) {
        gf_op_discard(op);
        return status;
    }
    bool wants_event = streams && op->extensions && op->extensions->type == streams->event_request;
    bool is_inline = wants_event || gf_op_is_in_stream(op);
    if (transfer->host.size == 0)
        transfer->route = FERRY_ROUTE_AUTO;
    else if (is_inline && streams && streams->pump)
        gf_route_choose_fed(op, kind,
                            wants_event ? gf_feeder_prepare(context) : gf_feeder_exists(context),
                            op->waits.edge_count == 0 && gf_op_is_in_stream(op));
    else
        gf_route_choose(op, kind);
    gf_log(GF_LOG_DEBUG, "%s of %zu bytes at %p is %s: %s",
           transfer->direction == GF_UPLOAD ? "upload" : "download", transfer->host.size,
           (void *)transfer->host_low, ferry_route_name(transfer->route), transfer->route_reason);
    const gf_spans *spans = &transfer->device;
    bool wants_kernels = transfer->path == GF_PATH_STAGED && !gf_spans_flat(spans) &&
                         (gf_spans_are_fragmented(spans) ||
                          (spans->count == 1 && spans->items->width < GF_NARROW_ROW));
    if (wants_kernels)
        op->request_kernels = gf_request_kernels;
    return is_inline ? gf_submit_inline(call, op, ticket) : submit_prefetching(op, ticket);
}

ferry_status gf_submit_transfer(gf_call *call, gf_op *op, ferry_ticket *ticket)
{
    gf_nvtx_push(op->transfer.direction == GF_UPLOAD ? "gpuferry upload" : "gpuferry download");
    ferry_status status = submit(call, op, ticket);
    gf_nvtx_pop();
    return status;
}

ferry_status gf_submit_span(gf_call *call, gf_span_request request,
                            const ferry_copy_options *options, ferry_ticket *ticket)
{
    gf_op *op = NULL;
    GF_TRY(gf_transfer_create(call, options, request.direction, 1, 0, &op));
    gf_transfer_room room = gf_transfer_spans(op);
    *room.host = request.host;
    *room.device = request.device;
    *room.buffers = request.buffer;
    gf_transfer *transfer = &op->transfer;
    transfer->host.count = transfer->device.count = request.size > 0;
    transfer->host.size = transfer->device.size = request.size;
    transfer->series_bytes = request.series_bytes;
    transfer->host_low = request.host.base;
    transfer->host_high = request.size > 0 ? gf_span_bounds(&transfer->host, 0).high
                                           : request.host.base + request.stands_for;
    return gf_submit_transfer(call, op, ticket);
}
