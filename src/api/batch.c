/* Transfers of many flat pieces. */
#include "api/api.h"

static ferry_status check_piece(const ferry_context *context, const ferry_piece *piece)
{
    if (!piece->buffer)
        return gf_fail(FERRY_ERROR_INVALID, "the buffer is NULL");
    if (piece->buffer->resource.context != context)
        return gf_fail(FERRY_ERROR_INVALID, "the buffer belongs to another context");
    GF_TRY(gf_buffer_check_range(piece->buffer, piece->offset, piece->size));
    return gf_check_host_range(piece->host, piece->size);
}

static ferry_status check_batch(gf_call *call, gf_direction direction, const ferry_piece *pieces,
                                size_t count)
{
    if (!pieces && count > 0)
        return gf_fail(FERRY_ERROR_INVALID, "the pieces are NULL, but their count is %zu", count);
    if (count > FERRY_MAX_PIECES)
        return gf_fail(FERRY_ERROR_INVALID, "the batch has %zu pieces; the most is %d", count,
                       FERRY_MAX_PIECES);
    for (size_t i = 0; i < count; i++) {
        ferry_status status = check_piece(call->context, &pieces[i]);
        if (status != FERRY_OK)
            return gf_fail(status, "piece %zu: %s", i, ferry_last_error());
    }
    return gf_check_disjoint(call->device, direction, pieces, count);
}

/* Lengthens the last span if the new bytes come straight after it. */
static void add_span(gf_spans *spans, gf_span *items, bool may_merge, uintptr_t base, size_t size)
{
    size_t last = spans->count - 1;
    if (spans->count > 0 && may_merge && items[last].base + items[last].width == base)
        items[last].width += size;
    else
        items[spans->count++] = gf_span_flat(base, spans->size, size);
    spans->size += size;
}

static void add_piece(gf_transfer *transfer, const gf_transfer_room *room, const ferry_piece *piece)
{
    uintptr_t host = (uintptr_t)piece->host;
    bool first = transfer->host.size == 0;
    transfer->host_low = first ? host : GF_MIN(transfer->host_low, host);
    transfer->host_high = GF_MAX(transfer->host_high, host + piece->size);
    add_span(&transfer->host, room->host, true, host, piece->size);
    bool same_buffer = !first && room->buffers[transfer->device.count - 1] == piece->buffer;
    add_span(&transfer->device, room->device, same_buffer, piece->offset, piece->size);
    room->buffers[transfer->device.count - 1] = piece->buffer;
}

static ferry_status submit(gf_call *call, gf_direction direction, const ferry_piece *pieces,
                           size_t count, const ferry_copy_options *options, ferry_ticket *ticket)
{
    GF_TRY(check_batch(call, direction, pieces, count));
    gf_op *op = NULL;
    GF_TRY(gf_transfer_create(call, options, direction, count, &op));
    gf_transfer_room room = gf_transfer_spans(op);
    for (size_t i = 0; i < count; i++) {
        if (pieces[i].size > 0)
            add_piece(&op->transfer, &room, &pieces[i]);
    }
    return gf_submit_transfer(call, op, ticket);
}

static ferry_status submit_batch(ferry_context *context, gf_direction direction,
                                 const ferry_piece *pieces, size_t count,
                                 const ferry_copy_options *options, ferry_ticket *ticket)
{
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, submit(&call, direction, pieces, count, options, ticket));
}

ferry_status ferry_upload_batch(ferry_context *context, const ferry_piece *pieces, size_t count,
                                const ferry_copy_options *options, ferry_ticket *ticket)
{
    return submit_batch(context, GF_UPLOAD, pieces, count, options, ticket);
}

ferry_status ferry_download_batch(ferry_context *context, const ferry_piece *pieces, size_t count,
                                  const ferry_copy_options *options, ferry_ticket *ticket)
{
    return submit_batch(context, GF_DOWNLOAD, pieces, count, options, ticket);
}
