#include "image/transfer.h"

#include <stdlib.h>

#define MOST_IDLE 32
#define LEAST_BYTES (64 * GF_KIB)

typedef struct pool {
    gf_part part;
    gf_link idle; /* longest unused first; each holds its frame's one reference */
    size_t idle_count;
    size_t idle_bytes;
    size_t bytes; /* idle ones included */
    size_t snapshot_bytes;
    uint64_t created;
    bool closed;
} pool;

static void dispose(gf_resource *resource)
{
    gf_pooled_frame *pooled = (gf_pooled_frame *)resource;
    gf_device *device = resource->context->device;
    gf_staging_close(device, &pooled->frame.pinned);
    device->backend->pinned_destroy(device, &pooled->frame.pinned);
}

static gf_pooled_frame *unlist(pool *frames, gf_link *link)
{
    gf_pooled_frame *pooled = GF_OWNER(link, gf_pooled_frame, idle_link);
    gf_list_remove(link);
    frames->idle_count--;
    frames->idle_bytes -= pooled->frame.pinned.size;
    return pooled;
}

static void evict_oldest(pool *frames)
{
    gf_pooled_frame *pooled = unlist(frames, frames->idle.next);
    frames->bytes -= pooled->frame.pinned.size;
    gf_resource_release(&pooled->resource);
}

static ferry_status open_pool(gf_part *part)
{
    gf_list_init(&((pool *)part)->idle);
    return FERRY_OK;
}

static void close_pool(gf_part *part)
{
    pool *frames = (pool *)part;
    gf_lock(&part->lock);
    frames->closed = true;
    while (frames->idle_count > 0)
        evict_oldest(frames);
    gf_unlock(&part->lock);
}

static void add_stats(gf_part *part, ferry_context_stats *stats)
{
    gf_lock(&part->lock);
    stats->frame_bytes = ((pool *)part)->bytes;
    stats->frames_created = ((pool *)part)->created;
    gf_unlock(&part->lock);
}

static const gf_part_type pool_type = {sizeof(pool), GF_LOCK_PART, open_pool,
                                       close_pool,   NULL,         add_stats};

static bool suits(const gf_frame *frame, const gf_frame *wanted, bool is_texture)
{
    size_t size = frame->pinned.size;
    if (frame->pinned.use != wanted->pinned.use)
        return false;
    if (is_texture)
        return frame->format == wanted->format && frame->kind == wanted->kind &&
               frame->width == wanted->width && frame->height == wanted->height &&
               frame->depth == wanted->depth;
    return wanted->pinned.size <= size && size <= GF_MAX(2 * wanted->pinned.size, LEAST_BYTES);
}

/* Finds an idle frame, or reserves `size` bytes for a new one. */
static ferry_status reserve(pool *frames, const gf_frame *wanted, size_t size, size_t limit,
                            gf_pooled_frame **found)
{
    const ferry_context *context = frames->part.context;
    size_t in_use = frames->bytes - frames->idle_bytes;
    if (size > limit || in_use > limit - size)
        return gf_fail(
            FERRY_ERROR_BUSY,
            "frames of %zu bytes are in use, and %zu more would pass their limit of %zu; "
            "see ferry_open_options.frame_bytes",
            in_use, size, limit);
    GF_EACH (link, &frames->idle) {
        const gf_frame *idle = &GF_OWNER(link, gf_pooled_frame, idle_link)->frame;
        if (suits(idle, wanted, context->backend->images->frame_create)) {
            *found = unlist(frames, link);
            return FERRY_OK;
        }
    }
    while (frames->idle_count > 0 && frames->bytes + size > context->settings.frame_bytes)
        evict_oldest(frames);
    frames->bytes += size;
    return FERRY_OK;
}

static ferry_status create(gf_call *call, const gf_frame *wanted, size_t size,
                           gf_pooled_frame **frame)
{
    const gf_backend *backend = call->device->backend;
    gf_pooled_frame *created = malloc(sizeof *created);
    if (!created)
        return gf_out_of_memory("a frame");
    *created = (gf_pooled_frame){.frame = *wanted};
    created->frame.pinned.size = size;
    ferry_status status = backend->images->frame_create
                              ? backend->images->frame_create(call->device, &created->frame)
                              : backend->pinned_create(call->device, &created->frame.pinned);
    if (status != FERRY_OK) {
        free(created);
        return status;
    }
    gf_resource_init(&created->resource, call->context, dispose);
    created->resource.bytes = size;
    *frame = created;
    return FERRY_OK;
}

ferry_status gf_frames_take(gf_call *call, const gf_frame *wanted, size_t limit,
                            gf_pooled_frame **frame)
{
    GF_TRY(gf_part_open(call->context, &pool_type));
    pool *frames = gf_part_find(call->context, &pool_type);
    size_t size = gf_round_up(wanted->pinned.size, 4 * GF_KIB);
    *frame = NULL;
    gf_lock(&frames->part.lock);
    ferry_status status = reserve(frames, wanted, size, limit, frame);
    gf_unlock(&frames->part.lock);
    GF_TRY(status);
    if (*frame) {
        gf_pinned pinned = (*frame)->frame.pinned;
        (*frame)->frame = *wanted;
        (*frame)->frame.pinned = pinned;
        gf_staging_close(call->device, &(*frame)->frame.pinned);
        return FERRY_OK;
    }
    status = create(call, wanted, size, frame);
    gf_lock(&frames->part.lock);
    frames->bytes -= status == FERRY_OK ? 0 : size;
    frames->created += status == FERRY_OK;
    gf_unlock(&frames->part.lock);
    return status;
}

/* One snapshot of any size is allowed, and more up to a quarter of the device's memory, or up to
 * 2 GiB where the API does not tell how much there is. */
ferry_status gf_frames_reserve_snapshot(gf_image_transfer *transfer, size_t bytes)
{
    pool *frames = gf_part_find(transfer->op->context, &pool_type);
    uint64_t memory = transfer->op->context->device->info.memory_bytes;
    uint64_t limit = memory ? GF_MAX(memory / 4, 1024 * GF_MIB) : 2048 * GF_MIB;
    gf_lock(&frames->part.lock);
    size_t held = frames->snapshot_bytes;
    bool fits = held == 0 || held + bytes <= limit;
    if (fits)
        frames->snapshot_bytes += transfer->snapshot_bytes = bytes;
    gf_unlock(&frames->part.lock);
    if (!fits)
        return gf_fail(FERRY_ERROR_BUSY,
                       "snapshots of %zu bytes are in flight, and %zu more would pass their limit",
                       held, bytes);
    return FERRY_OK;
}

void gf_frames_give_back(gf_image_transfer *transfer)
{
    if (!transfer->frames[0])
        return;
    pool *frames = gf_part_find(transfer->op->context, &pool_type);
    gf_lock(&frames->part.lock);
    frames->snapshot_bytes -= transfer->snapshot_bytes;
    for (size_t i = 0; i < GF_COUNT(transfer->frames) && transfer->frames[i]; i++) {
        gf_list_append(&frames->idle, &transfer->frames[i]->idle_link);
        frames->idle_count++;
        frames->idle_bytes += transfer->frames[i]->frame.pinned.size;
        if (frames->idle_count > MOST_IDLE || frames->closed)
            evict_oldest(frames);
    }
    gf_unlock(&frames->part.lock);
}
