#include "backend/stream_table.h"
#include "object/context.h"

#include <stdlib.h>

#define OWN_QUEUES (1 + 2 * GF_UNORDERED_QUEUES)

static void release_stream(gf_device *device, gf_stream *stream)
{
    if (stream && device->backend->stream_release)
        device->backend->stream_release(device, stream);
}

static void dispose(gf_resource *resource)
{
    const ferry_queue *queue = (ferry_queue *)resource;
    gf_device *device = resource->context->device;
    release_stream(device, queue->stream);
    if (queue->side_stream)
        device->backend->streams->destroy(device, queue->side_stream);
}

ferry_status gf_queue_open_side_stream(ferry_queue *queue)
{
    ferry_context *context = queue->resource.context;
    gf_lock(&context->setup_lock);
    gf_stream *side = queue->side_stream;
    ferry_status status =
        side ? FERRY_OK : context->backend->streams->create(context->device, &side);
    if (status == FERRY_OK && !queue->side_stream) {
        queue->side_stream = side;
        queue->resource.dispose = dispose;
    }
    gf_unlock(&context->setup_lock);
    return status;
}

static ferry_status read_flags(gf_call *call, const gf_stream *stream,
                               const ferry_queue_options *options, uint64_t *flags)
{
    ferry_queue_options given;
    GF_TRY(GF_READ_STRUCT(ferry_queue_options, &given, options));
    GF_TRY(gf_check_no_extension(given.next, "ferry_queue_options"));
    GF_TRY(gf_check_flags(given.flags, FERRY_QUEUE_INLINE | FERRY_QUEUE_UNORDERED,
                          "ferry_queue_options.flags"));
    *flags = given.flags;
    if (!(given.flags & FERRY_QUEUE_INLINE))
        return FERRY_OK;
    if (!stream || (given.flags & FERRY_QUEUE_UNORDERED))
        return gf_fail(FERRY_ERROR_INVALID,
                       "an inline queue has the order of a stream; see the API's own header");
    if (!call->device->backend->streams)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "%s has no inline queues", call->device->info.api);
    return FERRY_OK;
}

static ferry_status create(gf_call *call, gf_stream *stream, const ferry_queue_options *options,
                           ferry_queue **queue)
{
    ferry_context *context = call->context;
    uint64_t flags = 0;
    GF_TRY(read_flags(call, stream, options, &flags));
    ferry_queue *created = calloc(1, sizeof *created);
    if (!created)
        return gf_out_of_memory("a queue");
    if (atomic_fetch_add(&context->queue_count, 1) >= FERRY_MAX_QUEUES + OWN_QUEUES) {
        context->queue_count--;
        free(created);
        return gf_fail(FERRY_ERROR_BUSY, "the context has %d queues, which is the limit",
                       FERRY_MAX_QUEUES);
    }
    created->stream = stream;
    created->kind = flags & FERRY_QUEUE_INLINE      ? GF_QUEUE_INLINE
                    : flags & FERRY_QUEUE_UNORDERED ? GF_QUEUE_UNORDERED
                                                    : GF_QUEUE_ORDERED;
    created->passes_failures = created->kind != GF_QUEUE_UNORDERED;
    gf_list_init(&created->ops);
    gf_list_init(&created->waiting);
    gf_list_init(&created->running);
    gf_list_init(&created->chunks);
    gf_resource_init(&created->resource, context,
                     stream && context->backend->stream_release ? dispose : NULL);
    *queue = created;
    return FERRY_OK;
}

ferry_status gf_queue_adopt(gf_call *call, gf_stream *stream, const ferry_queue_options *options,
                            ferry_queue **queue)
{
    ferry_status status = create(call, stream, options, queue);
    if (status != FERRY_OK)
        release_stream(call->device, stream);
    return status;
}

ferry_status gf_own_queue_adopt(gf_call *call, gf_stream *stream, ferry_queue **queue)
{
    GF_TRY(gf_queue_adopt(call, stream, NULL, queue));
    (*queue)->passes_failures = false;
    return FERRY_OK;
}

void gf_queue_release(ferry_queue *queue)
{
    if (!queue)
        return;
    queue->resource.context->queue_count--;
    gf_resource_release(&queue->resource);
}

void gf_queue_schedule(ferry_queue *queue)
{
    GF_ASSERT_LOCKED(&queue->resource.context->lock);
    queue->has_waiting = !gf_list_empty(&queue->waiting);
    if (queue->scheduled || !queue->has_waiting)
        return;
    ferry_context *context = queue->resource.context;
    queue->scheduled = true;
    gf_resource_retain(&queue->resource);
    gf_list_append(&context->schedule.woken, &queue->schedule_link);
    context->schedule.has_pending_work = true;
}
