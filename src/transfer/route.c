#include "transfer/route.h"

#include "backend/stream_table.h"
#include "engine/submit_inline.h"

#define LEAST_COPY (256 * GF_KIB)
#define LEAST_ROW 512
#define LARGEST_PREFETCH (8 * GF_KIB)

ferry_status gf_check_buffer_range(const ferry_buffer *buffer, size_t offset, size_t size)
{
    if (size > SIZE_MAX - offset)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "offset %zu plus size %zu overflows", offset,
                       size);
    if (offset + size > buffer->size)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "%zu bytes at offset %zu pass the end of a buffer of %zu bytes", size,
                       offset, buffer->size);
    return FERRY_OK;
}

ferry_status gf_transfer_create(gf_call *call, const ferry_copy_options *options,
                                gf_direction direction, size_t count, gf_op **op)
{
    size_t room = count * (2 * sizeof(gf_span) + sizeof(ferry_buffer *));
    GF_TRY(gf_op_create(call, options, call->context->default_queue, room, op));
    gf_transfer *transfer = &(*op)->transfer;
    gf_span *spans = (gf_span *)(*op + 1);
    transfer->direction = direction;
    transfer->host.items = spans;
    transfer->device.items = spans + count;
    transfer->buffers = (ferry_buffer **)(spans + 2 * count);
    return FERRY_OK;
}

gf_transfer_room gf_transfer_spans(gf_op *op)
{
    return (gf_transfer_room){(gf_span *)op->transfer.host.items,
                              (gf_span *)op->transfer.device.items, op->transfer.buffers};
}

static ferry_status classify(gf_call *call, gf_transfer *transfer, gf_host_kind *kind)
{
    ferry_context *context = call->context;
    const void *host = (const void *)transfer->host_low;
    size_t size = transfer->host_high - transfer->host_low;

    gf_lock(&context->lock);
    gf_pin *pin = transfer->pin = gf_pins_find(&context->pins, host, size);
    if (pin)
        gf_resource_retain(&pin->resource);
    gf_unlock(&context->lock);

    *kind = pin ? GF_HOST_PINNED : GF_HOST_PAGEABLE;
    if (pin && pin->pinned.use == GF_PINNED_IN_PLACE_READ_ONLY &&
        transfer->direction == GF_DOWNLOAD)
        return gf_fail(FERRY_ERROR_INVALID, "cannot download to %p, which is pinned read-only",
                       host);
    if (!pin && context->backend->classify)
        return context->backend->classify(call->device, host, size, kind);
    return FERRY_OK;
}

/* Whether the device would be slower on this side's runs one by one than the CPU is at packing. */
static bool is_fragmented(const gf_spans *spans)
{
    const gf_span *first = spans->items;
    if (gf_spans_flat(spans))
        return false;
    if (spans->count > 1)
        return spans->size / spans->count < LEAST_COPY;
    size_t slice = first->width * first->rows;
    return first->width < LEAST_ROW || (slice < spans->size && slice < LEAST_COPY);
}

static void prepare_gather(gf_task *task)
{
    ferry_context *context = GF_OWNER(task, ferry_context, gather_task);
    gf_scope scope;
    if (context->closing || gf_enter(context, &scope) != FERRY_OK)
        return;
    context->backend->prepare_gather(context->device);
    gf_leave(context, &scope);
}

void gf_request_kernels(ferry_context *context)
{
    gf_lock(&context->lock);
    if (context->backend->prepare_gather && !context->gather_prepared)
        gf_executor_post(&context->frees, &context->gather_task, prepare_gather);
    context->gather_prepared = true;
    gf_unlock(&context->lock);
}

static void set_route(gf_transfer *transfer, ferry_route route, const char *reason)
{
    transfer->path = route == FERRY_ROUTE_DIRECT   ? GF_PATH_IN_PLACE
                     : route == FERRY_ROUTE_STAGED ? GF_PATH_STAGED
                                                   : GF_PATH_BLOCKING;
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
    transfer->path = GF_PATH_IN_PLACE;
}

static void choose_route(const ferry_context *context, gf_transfer *transfer, gf_host_kind kind)
{
    ferry_route asked = transfer->route ? transfer->route : context->settings.route;
    bool unified = context->device->info.capabilities & FERRY_CAPABILITY_UNIFIED_MEMORY;
    bool has_staging = context->staging.rings[transfer->direction].count > 0;

    if (asked == FERRY_ROUTE_DRIVER || (asked == FERRY_ROUTE_STAGED && has_staging))
        set_route(transfer, asked, "it was asked for");
    else if (asked == FERRY_ROUTE_AUTO && has_staging &&
             (is_fragmented(&transfer->host) || is_fragmented(&transfer->device)))
        set_route(transfer, FERRY_ROUTE_STAGED, "small pieces are quicker when they are packed");
    else if (kind == GF_HOST_PINNED)
        set_route(transfer, FERRY_ROUTE_DIRECT, "the host memory is pinned");
    else if (unified)
        set_route(transfer, FERRY_ROUTE_DIRECT, "the device works in host memory");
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
static void choose_fed_route(const gf_op *op, gf_transfer *transfer, gf_host_kind kind)
{
    ferry_context *context = op->context;
    ferry_route asked = transfer->route ? transfer->route : context->settings.route;
    bool reachable = kind == GF_HOST_PINNED || kind == GF_HOST_MANAGED;
    bool wants_packing = asked == FERRY_ROUTE_STAGED || is_fragmented(&transfer->host) ||
                         is_fragmented(&transfer->device);
    bool is_next =
        op->edge_count == 0 && (op->queue->is_inline || (op->queue->is_attached && !op->hidden));
    uint64_t id = 0;
    const gf_stream_table *streams = context->backend->streams;
    if (asked == FERRY_ROUTE_DRIVER && op->queue->is_attached)
        set_route(transfer, asked, "it was asked for");
    else if (kind == GF_HOST_PINNED && !(wants_packing && context->feeder))
        set_route(transfer, FERRY_ROUTE_DIRECT, "the device reaches the host memory");
    else if (reachable && !wants_packing)
        set_route(transfer, FERRY_ROUTE_DRIVER, "the driver manages this memory");
    else if (!context->feeder)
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

static void prefetch(uintptr_t host, size_t size)
{
    for (size_t at = 0; at < size; at += 64)
        __builtin_prefetch((const void *)(host + at), 0, 2);
}

/* A tiny copy's cache misses are a tenth of its time, unless they overlap the bookkeeping on the
 * way up, and the DMA on the way down. */
static ferry_status submit_prefetching(gf_call *call, gf_op *op, ferry_ticket *ticket)
{
    uintptr_t host = op->transfer.host_low;
    size_t size = op->transfer.host_high - host;
    bool upload = op->transfer.direction == GF_UPLOAD;
    if (size > LARGEST_PREFETCH || op->transfer.route == FERRY_ROUTE_DIRECT)
        size = 0;
    prefetch(host, upload ? size : 0);
    ferry_status status = gf_op_submit(call, op, ticket);
    prefetch(host, upload ? 0 : size);
    return status;
}

static ferry_status submit(gf_call *call, gf_op *op, ferry_ticket *ticket)
{
    gf_transfer *transfer = &op->transfer;
    transfer->after_rest = call->context->progress.parked;
    gf_host_kind kind = GF_HOST_PAGEABLE;
    ferry_status status = transfer->host.size > 0 ? classify(call, transfer, &kind) : FERRY_OK;
    if (status == FERRY_OK)
        status = gf_inline_order(op);
    bool is_inline = gf_inline_is_wanted(op);
    if (status == FERRY_OK && is_inline && op->extensions) /* its queue may be of any kind */
        status = gf_inline_prepare(call);
    if (status != FERRY_OK) {
        gf_op_discard(op);
        return status;
    }
    if (transfer->host.size == 0)
        transfer->route = FERRY_ROUTE_AUTO;
    else if (is_inline && call->device->backend->streams->pump)
        choose_fed_route(op, transfer, kind);
    else
        choose_route(call->context, transfer, kind);
    gf_log(GF_LOG_DEBUG, "%s of %zu bytes at %p is %s: %s",
           transfer->direction == GF_UPLOAD ? "upload" : "download", transfer->host.size,
           (void *)transfer->host_low, ferry_route_name(transfer->route), transfer->route_reason);
    bool wants_kernels = transfer->path == GF_PATH_STAGED && is_fragmented(&transfer->device);
    status = is_inline ? gf_inline_submit(call, op, ticket) : submit_prefetching(call, op, ticket);
    if (wants_kernels)
        gf_request_kernels(call->context);
    return status;
}

ferry_status gf_transfer_submit(gf_call *call, gf_op *op, ferry_ticket *ticket)
{
    gf_nvtx_push(op->transfer.direction == GF_UPLOAD ? "gpuferry upload" : "gpuferry download");
    ferry_status status = submit(call, op, ticket);
    gf_nvtx_pop();
    return status;
}
