#include "backend/stream_table.h"
#include "engine/submit_inline.h"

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

void gf_queue_keep_side_stream(ferry_queue *queue, gf_stream *stream)
{
    queue->side_stream = stream;
    queue->resource.dispose = dispose;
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
    return gf_inline_prepare(call);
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
    created->is_inline = flags & FERRY_QUEUE_INLINE;
    created->is_unordered = flags & FERRY_QUEUE_UNORDERED;
    created->passes_failures = !created->is_unordered;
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

ferry_status ferry_queue_create(ferry_context *context, const ferry_queue_options *options,
                                ferry_queue **queue)
{
    GF_REQUIRE(queue);
    *queue = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, create(&call, NULL, options, queue));
}

void ferry_queue_release(ferry_queue *queue)
{
    if (!queue)
        return;
    queue->resource.context->queue_count--;
    gf_resource_release(&queue->resource);
}

ferry_status gf_own_queue_create(gf_call *call, ferry_queue **queue)
{
    GF_TRY(create(call, NULL, NULL, queue));
    (*queue)->passes_failures = false;
    return FERRY_OK;
}

ferry_status gf_own_queues_create(gf_call *call, gf_stream *stream)
{
    ferry_context *context = call->context;
    GF_TRY(gf_queue_adopt(call, stream, NULL, &context->default_queue));
    context->default_queue->is_attached =
        stream && context->backend->streams && !call->device->only_follows;
    /* It serves many threads, which each wait for their own copy. */
    context->default_queue->passes_failures = !call->device->only_follows;
    for (size_t i = 0; i < OWN_QUEUES - 1; i++)
        GF_TRY(gf_own_queue_create(call, &context->unordered[i % 2][i / 2]));
    return FERRY_OK;
}

void gf_own_queues_release(ferry_context *context)
{
    ferry_queue_release(context->default_queue);
    for (size_t i = 0; i < OWN_QUEUES - 1; i++)
        ferry_queue_release(context->unordered[i % 2][i / 2]);
}

void gf_queue_schedule(ferry_queue *queue)
{
    queue->has_waiting = !gf_list_empty(&queue->waiting);
    if (queue->scheduled || !queue->has_waiting)
        return;
    ferry_context *context = queue->resource.context;
    queue->scheduled = true;
    gf_resource_retain(&queue->resource);
    gf_list_append(&context->woken, &queue->schedule_link);
    context->has_pending_work = true;
}
