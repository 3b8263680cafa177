#include "image/frame_pool.h"

#include "object/context.h"

#include <stdlib.h>

#define MOST_IDLE 32
#define LEAST_BYTES (64 * GF_KIB)

static void dispose(gf_resource *resource)
{
    gf_pooled_frame *pooled = (gf_pooled_frame *)resource;
    gf_device *device = resource->context->device;
    gf_staging_close(device, &pooled->frame.pinned, &pooled->open);
    device->backend->pinned_destroy(device, &pooled->frame.pinned);
}

static gf_pooled_frame *unlist(gf_frames *frames, gf_link *link)
{
    gf_pooled_frame *pooled = GF_OWNER(link, gf_pooled_frame, idle_link);
    gf_list_remove(link);
    frames->idle_count--;
    frames->idle_bytes -= pooled->frame.pinned.size;
    return pooled;
}

static void evict_oldest(gf_frames *frames)
{
    gf_pooled_frame *pooled = unlist(frames, frames->idle.next);
    frames->bytes -= pooled->frame.pinned.size;
    gf_resource_drop(&pooled->resource);
}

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

/* Finds an idle frame, or reserves `size` bytes for a new one. Under the lock. */
static ferry_status reserve(ferry_context *context, const gf_frame *wanted, size_t size,
                            size_t limit, gf_pooled_frame **found)
{
    gf_frames *frames = &context->frames;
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
    ferry_context *context = call->context;
    size_t size = gf_round_up(wanted->pinned.size, 4 * GF_KIB);
    *frame = NULL;
    gf_lock(&context->lock);
    ferry_status status = reserve(context, wanted, size, limit, frame);
    gf_unlock(&context->lock);
    GF_TRY(status);
    if (*frame) {
        gf_pinned pinned = (*frame)->frame.pinned;
        (*frame)->frame = *wanted;
        (*frame)->frame.pinned = pinned;
        gf_staging_close(call->device, &(*frame)->frame.pinned, &(*frame)->open);
        return FERRY_OK;
    }
    status = create(call, wanted, size, frame);
    gf_lock(&context->lock);
    context->frames.bytes -= status == FERRY_OK ? 0 : size;
    context->stats.frames_created += status == FERRY_OK;
    gf_unlock(&context->lock);
    return status;
}

void gf_frames_give_back(gf_pooled_frame *frame)
{
    ferry_context *context = frame->resource.context;
    gf_frames *frames = &context->frames;
    gf_list_append(&frames->idle, &frame->idle_link);
    frames->idle_count++;
    frames->idle_bytes += frame->frame.pinned.size;
    if (frames->idle_count > MOST_IDLE || context->closing)
        evict_oldest(frames);
}

void gf_frames_release(gf_pooled_frame *frame)
{
    ferry_context *context = frame->resource.context;
    gf_lock(&context->lock);
    bool pooled = !context->closing;
    if (pooled)
        gf_frames_give_back(frame);
    gf_unlock(&context->lock);
    if (!pooled)
        gf_resource_release(&frame->resource);
}

void gf_frames_release_all(ferry_context *context)
{
    gf_lock(&context->lock);
    while (context->frames.idle_count > 0)
        evict_oldest(&context->frames);
    gf_unlock(&context->lock);
}
