#include "inline/inline.h"
#include "transfer/route.h"

#include <stdlib.h>

#define MOST_SNAPSHOTS 1024
#define MOST_IDLE_BYTES (256 * GF_MIB)
#define SMALLEST (64 * GF_KIB)
#define ALIGNMENT 256

/* It holds a reference to each, so a buffer that has no other is free. */
typedef struct pool {
    gf_part part;
    ferry_buffer *buffers[MOST_SNAPSHOTS];
    size_t count;
    size_t bytes;
} pool;

static void evict(pool *all, size_t index)
{
    all->bytes -= all->buffers[index]->size;
    gf_buffer_release(all->buffers[index]);
    all->buffers[index] = all->buffers[--all->count];
}

static void close_pool(gf_part *part)
{
    while (((pool *)part)->count > 0)
        evict((pool *)part, 0);
}

static const gf_part_type pool_type = {
    .size = sizeof(pool), .rank = GF_LOCK_PART, .close = close_pool};

/* Finds a free buffer, or else reserves room for a new one. */
static ferry_status reserve(pool *all, size_t size, ferry_buffer **found)
{
    const ferry_device_info *info = &all->part.context->device->info;
    size_t budget = (size_t)GF_MIN(info->memory_bytes / 8, info->max_buffer_bytes);
    for (size_t i = 0; i < all->count; i++) {
        ferry_buffer *buffer = all->buffers[i];
        if (buffer->resource.references == 1 && size <= buffer->size && buffer->size / 2 <= size) {
            gf_resource_retain(&buffer->resource);
            *found = buffer;
            return FERRY_OK;
        }
    }
    size_t wanted = GF_MIN(budget, MOST_IDLE_BYTES);
    for (size_t i = all->count; i-- > 0;) {
        bool crowded = all->bytes + size > wanted || all->count == MOST_SNAPSHOTS;
        if (crowded && all->buffers[i]->resource.references == 1)
            evict(all, i);
    }
    if (all->bytes + size > budget || all->count == MOST_SNAPSHOTS)
        return gf_fail(FERRY_ERROR_BUSY, "snapshots would pass their budget of %zu bytes", budget);
    all->bytes += size;
    return FERRY_OK;
}

static ferry_status take_buffer(gf_call *call, size_t size, ferry_buffer **snapshot)
{
    GF_TRY(gf_part_open(call->context, &pool_type));
    pool *all = gf_part_find(call->context, &pool_type);
    size = gf_round_up(size, SMALLEST);
    gf_lock(&all->part.lock);
    ferry_status status = reserve(all, size, snapshot);
    gf_unlock(&all->part.lock);
    if (status != FERRY_OK || *snapshot)
        return status;

    gf_memory *memory = NULL;
    status = call->device->backend->memory_create(call->device, size, &memory);
    if (status == FERRY_OK)
        status = gf_buffer_adopt(call, memory, size, true, snapshot);
    gf_lock(&all->part.lock);
    if (status == FERRY_OK && all->count < MOST_SNAPSHOTS) {
        gf_resource_retain(&(*snapshot)->resource);
        all->buffers[all->count++] = *snapshot;
    } else {
        all->bytes -= size;
    }
    gf_unlock(&all->part.lock);
    return status;
}

static void give_back(ferry_buffer *snapshot)
{
    pool *all = gf_part_find(snapshot->resource.context, &pool_type);
    gf_lock(&all->part.lock);
    bool surplus = all->bytes > MOST_IDLE_BYTES && snapshot->resource.references == 2;
    for (size_t i = all->count; surplus && i-- > 0;) {
        if (all->buffers[i] == snapshot)
            evict(all, i);
    }
    gf_buffer_release(snapshot);
    gf_unlock(&all->part.lock);
}

/* Consecutive spans of one buffer. They are copied as one range with its gaps, which device memory
 * does far faster than it takes many commands. */
typedef struct group {
    size_t first;
    size_t end;
    size_t offset; /* in the buffer */
    size_t size;
    size_t place; /* in the snapshot */
} group;

static bool next_group(const gf_transfer *transfer, group *at)
{
    const gf_spans *spans = &transfer->device;
    size_t first = at->end;
    size_t low = SIZE_MAX;
    size_t high = 0;
    for (; at->end < spans->count && transfer->buffers[at->end] == transfer->buffers[first];
         at->end++) {
        gf_bounds bounds = gf_span_bounds(spans, at->end);
        low = GF_MIN(low, bounds.low);
        high = GF_MAX(high, bounds.high);
    }
    *at = (group){first, at->end, low, high - low, gf_round_up(at->place + at->size, ALIGNMENT)};
    return first < spans->count;
}

static ferry_status copy_groups(gf_device *device, const gf_transfer *transfer, gf_stream *stream,
                                const ferry_buffer *snapshot, gf_fence **fence)
{
    const gf_stream_table *streams = device->backend->streams;
    for (group at = {0}; next_group(transfer, &at);)
        GF_TRY(streams->copy_on_device(device, stream, snapshot->memory, at.place,
                                       transfer->buffers[at.first]->memory, at.offset, at.size));
    return streams->record(device, stream, fence);
}

ferry_status gf_snapshot_take(gf_call *call, gf_op *op, gf_stream *stream, gf_fence **fence)
{
    const gf_transfer *transfer = &op->transfer;
    group at = {0};
    size_t groups = 0;
    while (next_group(transfer, &at))
        groups++;
    ferry_buffer *snapshot = NULL;
    GF_TRY(take_buffer(call, at.place, &snapshot));
    ferry_buffer **sources = (ferry_buffer **)calloc(groups + 1, sizeof(ferry_buffer *));
    ferry_status status = sources ? copy_groups(call->device, transfer, stream, snapshot, fence)
                                  : gf_out_of_memory("a snapshot");
    if (status != FERRY_OK || !sources) {
        gf_resource_release(&snapshot->resource);
        free((void *)sources);
        return status;
    }
    op->in_stream.snapshot = snapshot;
    op->in_stream.snapshot_sources = sources;
    gf_transfer_room room = gf_transfer_spans(op);
    for (at = (group){0}; next_group(transfer, &at);) {
        *sources = transfer->buffers[at.first];
        gf_resource_retain(&(*sources++)->resource);
        for (size_t i = at.first; i < at.end; i++) {
            room.device[i].base += at.place - at.offset;
            room.buffers[i] = snapshot;
        }
    }
    return FERRY_OK;
}

void gf_snapshot_end(gf_op *op)
{
    if (!op->in_stream.snapshot)
        return;
    give_back(op->in_stream.snapshot);
    for (ferry_buffer **source = op->in_stream.snapshot_sources; *source; source++)
        gf_buffer_release(*source);
    free((void *)op->in_stream.snapshot_sources);
}

static bool is_flat(const gf_transfer *transfer)
{
    return gf_spans_flat(&transfer->host) && gf_spans_flat(&transfer->device);
}

static bool add_forward(gf_forwards *forwards, const gf_op *download, const gf_transfer *upload)
{
    const gf_transfer *from = &download->transfer;
    if (!download->in_stream.snapshot || !is_flat(from) ||
        forwards->count == GF_COUNT(forwards->items))
        return false;
    uintptr_t low = GF_MAX(from->host_low, upload->host_low);
    struct gf_forward added = {download->in_stream.snapshot, low - from->host_low,
                               low - upload->host_low,
                               GF_MIN(from->host_high, upload->host_high) - low};
    if (added.to <= forwards->covered)
        forwards->covered = GF_MAX(forwards->covered, added.to + added.size);
    gf_resource_retain(&added.snapshot->resource);
    forwards->items[forwards->count++] = added;
    return true;
}

/* Only the stream writes snapshots, so its order keeps these whole after they have been released.
 */
bool gf_forwards_find(const gf_op *upload, gf_forwards *forwards)
{
    const gf_transfer *transfer = &upload->transfer;
    bool possible = transfer->direction == GF_UPLOAD && is_flat(transfer);
    forwards->count = forwards->covered = 0;
    gf_lock(&upload->context->lock);
    GF_EACH (link, &upload->context->schedule.stream_downloads[true]) {
        const gf_op *download = GF_OWNER(link, gf_op, in_stream.download_link);
        if (download->queue == upload->queue && gf_transfers_overlap(&download->transfer, transfer))
            possible = possible && add_forward(forwards, download, transfer);
    }
    /* The driver may read the rest in the call, before other downloads have brought it. */
    if (forwards->count > 0 && forwards->covered < transfer->host.size) {
        GF_EACH (link, &upload->context->schedule.stream_downloads[false])
            possible &= !gf_transfers_overlap(
                &GF_OWNER(link, gf_op, in_stream.download_link)->transfer, transfer);
    }
    gf_unlock(&upload->context->lock);
    if (!possible)
        gf_forwards_release(forwards);
    return possible && forwards->count > 0;
}

void gf_forwards_release(const gf_forwards *forwards)
{
    for (size_t i = 0; i < forwards->count; i++)
        give_back(forwards->items[i].snapshot);
}
