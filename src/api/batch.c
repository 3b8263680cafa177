/* Transfers of many flat pieces. */
#include "api/api.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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
    GF_TRY(gf_transfer_create(call, options, direction, count, 0, &op));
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

/* ---- Blocks by index ---- */

typedef struct block_side {
    const char *name;
    const char *limit; /* what `blocks` comes from */
    const int64_t *indices;
    size_t pitch;
    size_t blocks;
} block_side;

static ferry_status place_block(const block_side *side, size_t i, size_t *place)
{
    int64_t index = side->indices ? side->indices[i] : (int64_t)i;
    if (index < 0 || (uint64_t)index >= side->blocks)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "%s_indices[%zu] is %" PRId64 ", but %s %zu blocks", side->name, i, index,
                       side->limit, side->blocks);
    *place = (size_t)index * side->pitch;
    return FERRY_OK;
}

static ferry_status list_blocks(ferry_piece first, const ferry_blocks *blocks, ferry_piece *pieces)
{
    block_side host = {"host", "ferry_blocks.host_blocks allows for", blocks->host_indices,
                       blocks->host_pitch ? blocks->host_pitch : first.size,
                       blocks->host_blocks ? blocks->host_blocks : blocks->count};
    block_side device = {"buffer", "the buffer holds", blocks->buffer_indices,
                         blocks->buffer_pitch ? blocks->buffer_pitch : first.size, 0};
    if (GF_MIN(host.pitch, device.pitch) < first.size)
        return gf_fail(FERRY_ERROR_INVALID,
                       "ferry_blocks has a pitch of %zu, less than its block_size of %zu",
                       GF_MIN(host.pitch, device.pitch), first.size);
    size_t host_size = 0;
    if (__builtin_mul_overflow(host.pitch, host.blocks, &host_size) || host_size > PTRDIFF_MAX)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "%zu host blocks overflow with a pitch of %zu",
                       host.blocks, host.pitch);
    GF_TRY(gf_check_host_range(first.host, GF_MAX(host_size, first.size)));
    GF_TRY(gf_buffer_check_range(first.buffer, first.offset, first.size));
    device.blocks = (first.buffer->size - first.offset - first.size) / device.pitch + 1;
    for (size_t i = 0; i < blocks->count; i++) {
        size_t on_host = 0;
        size_t on_device = 0;
        GF_TRY(place_block(&host, i, &on_host));
        GF_TRY(place_block(&device, i, &on_device));
        pieces[i] = (ferry_piece){first.buffer, first.offset + on_device,
                                  (char *)first.host + on_host, first.size};
    }
    return FERRY_OK;
}

static ferry_status submit_blocks(gf_direction direction, ferry_piece first,
                                  const ferry_blocks *asked, const ferry_copy_options *options,
                                  ferry_ticket *ticket)
{
    if (!first.buffer || !asked)
        return gf_fail(FERRY_ERROR_INVALID, asked ? "the buffer is NULL" : "the blocks are NULL");
    ferry_blocks blocks;
    GF_TRY(GF_READ_STRUCT(ferry_blocks, &blocks, asked));
    if (blocks.count > FERRY_MAX_PIECES)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_blocks.count is %zu; the most is %d",
                       blocks.count, FERRY_MAX_PIECES);
    first.size = blocks.block_size;
    size_t count = first.size > 0 ? blocks.count : 0;
    ferry_piece *pieces = malloc((count + 1) * sizeof *pieces);
    if (!pieces)
        return gf_out_of_memory("a list of blocks");
    ferry_status status = count > 0 ? list_blocks(first, &blocks, pieces) : FERRY_OK;
    if (status == FERRY_OK)
        status =
            submit_batch(first.buffer->resource.context, direction, pieces, count, options, ticket);
    if (status == FERRY_ERROR_INVALID && strstr(ferry_last_error(), "overlap"))
        gf_set_error("%s_indices has an index twice: %s",
                     direction == GF_UPLOAD ? "buffer" : "host", ferry_last_error());
    free(pieces);
    return status;
}

ferry_status ferry_upload_blocks(ferry_buffer *dst, size_t offset, const void *src,
                                 const ferry_blocks *blocks, const ferry_copy_options *options,
                                 ferry_ticket *ticket)
{
    return submit_blocks(GF_UPLOAD, (ferry_piece){dst, offset, (void *)src, 0}, blocks, options,
                         ticket);
}

ferry_status ferry_download_blocks(void *dst, ferry_buffer *src, size_t offset,
                                   const ferry_blocks *blocks, const ferry_copy_options *options,
                                   ferry_ticket *ticket)
{
    return submit_blocks(GF_DOWNLOAD, (ferry_piece){src, offset, dst, 0}, blocks, options, ticket);
}
