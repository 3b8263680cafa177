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

size_t gf_frame_cost(const gf_frame *wanted, gf_frame_extras extras)
{
    return gf_round_up(wanted->pinned.size, 4 * GF_KIB) + extras.scratch_bytes +
           extras.result_bytes;
}

static size_t cost_of(const gf_pooled_frame *pooled)
{
    return gf_frame_cost(&pooled->frame, pooled->extras);
}

static void free_extras(gf_device *device, gf_pooled_frame *pooled)
{
    const gf_backend *backend = device->backend;
    if (pooled->frame.scratch && backend->images->scratch_destroy)
        backend->images->scratch_destroy(device, pooled->frame.scratch);
    else if (pooled->frame.scratch)
        backend->memory_destroy(device, pooled->frame.scratch);
    if (pooled->result)
        gf_pages_free(pooled->result, pooled->extras.result_bytes);
}

static void dispose(gf_resource *resource)
{
    gf_pooled_frame *pooled = (gf_pooled_frame *)resource;
    gf_device *device = resource->context->device;
    gf_staging_close(device, &pooled->frame.pinned);
    device->backend->pinned_destroy(device, &pooled->frame.pinned);
    free_extras(device, pooled);
}

static gf_pooled_frame *unlist(pool *frames, gf_link *link)
{
    gf_pooled_frame *pooled = GF_OWNER(link, gf_pooled_frame, idle_link);
    gf_list_remove(link);
    frames->idle_count--;
    frames->idle_bytes -= cost_of(pooled);
    return pooled;
}

static void evict_oldest(pool *frames)
{
    gf_pooled_frame *pooled = unlist(frames, frames->idle.next);
    frames->bytes -= cost_of(pooled);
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

static bool fits(size_t size, size_t wanted)
{
    return wanted <= size && size <= (wanted ? GF_MAX(2 * wanted, LEAST_BYTES) : 0);
}

static bool suits(const gf_pooled_frame *pooled, const gf_frame *wanted, gf_frame_extras extras,
                  bool has_textures)
{
    const gf_frame *frame = &pooled->frame;
    if (frame->pinned.use != wanted->pinned.use ||
        !fits(pooled->extras.scratch_bytes, extras.scratch_bytes) ||
        !fits(pooled->extras.result_bytes, extras.result_bytes))
        return false;
    bool has_shape = frame->format == wanted->format && frame->kind == wanted->kind &&
                     frame->width == wanted->width && frame->height == wanted->height &&
                     frame->depth == wanted->depth;
    bool has_room = fits(frame->pinned.size, wanted->pinned.size);
    if (!has_textures)
        return has_room;
    return has_shape && (has_room || !extras.scratch_bytes); /* a result is in a buffer */
}

/* Finds an idle frame, or reserves the cost of a new one. */
static ferry_status reserve(pool *frames, const gf_frame *wanted, gf_frame_extras extras,
                            size_t limit, gf_pooled_frame **found)
{
    size_t size = gf_frame_cost(wanted, extras);
    const ferry_context *context = frames->part.context;
    size_t in_use = frames->bytes - frames->idle_bytes;
    if (size > limit || in_use > limit - size)
        return gf_fail(
            FERRY_ERROR_BUSY,
            "frames of %zu bytes are in use, and %zu more would pass their limit of %zu; "
            "see ferry_open_options.frame_bytes",
            in_use, size, limit);
    GF_EACH (link, &frames->idle) {
        const gf_pooled_frame *idle = GF_OWNER(link, gf_pooled_frame, idle_link);
        if (suits(idle, wanted, extras, context->backend->images->frame_create)) {
            *found = unlist(frames, link);
            return FERRY_OK;
        }
    }
    while (frames->idle_count > 0 && frames->bytes + size > context->settings.frame_bytes)
        evict_oldest(frames);
    frames->bytes += size;
    return FERRY_OK;
}

static ferry_status allocate(gf_device *device, gf_pooled_frame *pooled)
{
    const gf_backend *backend = device->backend;
    gf_frame_extras extras = pooled->extras;
    gf_memory *scratch = NULL;
    if (extras.scratch_bytes && backend->images->scratch_create)
        GF_TRY(backend->images->scratch_create(device, &pooled->frame, &scratch));
    else if (extras.scratch_bytes)
        GF_TRY(backend->memory_create(device, extras.scratch_bytes, &scratch));
    pooled->frame.scratch = scratch;
    if (extras.result_bytes)
        pooled->result = gf_pages_alloc(extras.result_bytes, device->numa_node);
    if (extras.result_bytes && !pooled->result)
        return gf_out_of_memory("a frame");
    if (backend->images->frame_create && !scratch)
        return backend->images->frame_create(device, &pooled->frame);
    return backend->pinned_create(device, &pooled->frame.pinned);
}

static ferry_status create(gf_call *call, const gf_frame *wanted, gf_frame_extras extras,
                           gf_pooled_frame **frame)
{
    gf_pooled_frame *created = malloc(sizeof *created);
    if (!created)
        return gf_out_of_memory("a frame");
    *created = (gf_pooled_frame){.frame = *wanted, .extras = extras};
    created->frame.pinned.size = gf_round_up(wanted->pinned.size, 4 * GF_KIB);
    ferry_status status = allocate(call->device, created);
    if (status != FERRY_OK) {
        free_extras(call->device, created);
        free(created);
        return status;
    }
    gf_resource_init(&created->resource, call->context, dispose);
    created->resource.bytes = cost_of(created);
    *frame = created;
    return FERRY_OK;
}

ferry_status gf_frames_take(gf_call *call, const gf_frame *wanted, gf_frame_extras extras,
                            size_t limit, gf_pooled_frame **frame)
{
    GF_TRY(gf_part_open(call->context, &pool_type));
    pool *frames = gf_part_find(call->context, &pool_type);
    *frame = NULL;
    gf_lock(&frames->part.lock);
    ferry_status status = reserve(frames, wanted, extras, limit, frame);
    gf_unlock(&frames->part.lock);
    GF_TRY(status);
    if (*frame) {
        gf_frame kept = (*frame)->frame;
        (*frame)->frame = *wanted;
        (*frame)->frame.pinned = kept.pinned;
        (*frame)->frame.scratch = kept.scratch;
        gf_staging_close(call->device, &(*frame)->frame.pinned);
        return FERRY_OK;
    }
    status = create(call, wanted, extras, frame);
    gf_lock(&frames->part.lock);
    frames->bytes -= status == FERRY_OK ? 0 : gf_frame_cost(wanted, extras);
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
    bool has_room = held == 0 || held + bytes <= limit;
    if (has_room)
        frames->snapshot_bytes += transfer->snapshot_bytes = bytes;
    gf_unlock(&frames->part.lock);
    if (!has_room)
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
        frames->idle_bytes += cost_of(transfer->frames[i]);
        if (frames->idle_count > MOST_IDLE || frames->closed)
            evict_oldest(frames);
    }
    gf_unlock(&frames->part.lock);
}
