#include "inline/snapshots.h"

#include "backend/stream_table.h"
#include "transfer/route.h"

#define MOST_IDLE_BYTES (256 * GF_MIB)
#define SMALLEST (64 * GF_KIB)
#define ALIGNMENT 256

static size_t budget_of(const gf_device *device)
{
    return (size_t)GF_MIN(device->info.memory_bytes / 8, device->info.max_buffer_bytes);
}

static void evict(gf_snapshots *pool, size_t index)
{
    pool->bytes -= pool->buffers[index]->size;
    gf_resource_drop(&pool->buffers[index]->resource);
    pool->buffers[index] = pool->buffers[--pool->count];
}

/* Finds a free buffer, or else reserves room for a new one. Under the lock. */
static ferry_status reserve(ferry_context *context, size_t size, ferry_buffer **found)
{
    gf_snapshots *pool = &context->snapshots;
    size_t budget = budget_of(context->device);
    for (size_t i = 0; i < pool->count; i++) {
        ferry_buffer *buffer = pool->buffers[i];
        if (buffer->resource.references == 1 && size <= buffer->size && buffer->size / 2 <= size) {
            gf_resource_retain(&buffer->resource);
            *found = buffer;
            return FERRY_OK;
        }
    }
    size_t wanted = GF_MIN(budget, MOST_IDLE_BYTES);
    for (size_t i = pool->count; i-- > 0;) {
        bool crowded = pool->bytes + size > wanted || pool->count == GF_MAX_SNAPSHOTS;
        if (crowded && pool->buffers[i]->resource.references == 1)
            evict(pool, i);
    }
    if (pool->bytes + size > budget || pool->count == GF_MAX_SNAPSHOTS)
        return gf_fail(FERRY_ERROR_BUSY, "snapshots would pass their budget of %zu bytes", budget);
    pool->bytes += size;
    return FERRY_OK;
}

ferry_status gf_snapshots_take(gf_call *call, size_t size, ferry_buffer **snapshot)
{
    ferry_context *context = call->context;
    gf_snapshots *pool = &context->snapshots;
    size = gf_round_up(size, SMALLEST);
    *snapshot = NULL;
    gf_lock(&context->lock);
    ferry_status status = reserve(context, size, snapshot);
    gf_unlock(&context->lock);
    if (status != FERRY_OK || *snapshot)
        return status;

    gf_memory *memory = NULL;
    status = context->backend->memory_create(call->device, size, &memory);
    if (status == FERRY_OK)
        status = gf_buffer_adopt(call, memory, size, true, snapshot);
    gf_lock(&context->lock);
    if (status == FERRY_OK && pool->count < GF_MAX_SNAPSHOTS) {
        gf_resource_retain(&(*snapshot)->resource);
        pool->buffers[pool->count++] = *snapshot;
    } else {
        pool->bytes -= size;
    }
    gf_unlock(&context->lock);
    return status;
}

void gf_snapshots_give_back(ferry_buffer *snapshot)
{
    gf_snapshots *pool = &snapshot->resource.context->snapshots;
    bool surplus = pool->bytes > MOST_IDLE_BYTES && snapshot->resource.references == 2;
    for (size_t i = pool->count; surplus && i-- > 0;) {
        if (pool->buffers[i] == snapshot)
            evict(pool, i);
    }
    gf_resource_drop(&snapshot->resource);
}

void gf_snapshots_release_all(ferry_context *context)
{
    gf_lock(&context->lock);
    while (context->snapshots.count > 0)
        evict(&context->snapshots, 0);
    gf_unlock(&context->lock);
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
        low = GF_MIN(low, spans->items[at->end].base);
        high = GF_MAX(high, spans->items[at->end].base + gf_span_extent(spans, at->end));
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

ferry_status gf_snapshot_source(gf_call *call, gf_op *op, gf_stream *stream, gf_fence **fence)
{
    const gf_transfer *transfer = &op->transfer;
    group at = {0};
    while (next_group(transfer, &at))
        continue;
    ferry_buffer *snapshot = NULL;
    GF_TRY(gf_snapshots_take(call, at.place, &snapshot));
    ferry_status status = copy_groups(call->device, transfer, stream, snapshot, fence);
    if (status != FERRY_OK) {
        gf_resource_release(&snapshot->resource);
        return status;
    }
    op->snapshot = snapshot;
    gf_transfer_room room = gf_transfer_spans(op);
    for (at = (group){0}; next_group(transfer, &at);) {
        for (size_t i = at.first; i < at.end; i++) {
            room.device[i].base += at.place - at.offset;
            room.buffers[i] = op->snapshot;
        }
    }
    return FERRY_OK;
}
