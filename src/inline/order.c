/* What a transfer on a stream waits for. */
#include "inline/inline.h"
#include "object/ticket_table.h"

#include <inttypes.h>

/* A transfer that only wants an event goes on a stream of the queue's own, which nothing else waits
 * for. */
static ferry_status find_side_stream(gf_enqueuing *work)
{
    const gf_backend *backend = work->device->backend;
    ferry_queue *queue = work->op->queue;
    GF_TRY(gf_queue_open_side_stream(queue));
    size_t earlier = queue->off_stream;
    if (earlier > 0)
        return gf_fail(FERRY_ERROR_BUSY,
                       "the device cannot wait for the %zu earlier operations on this queue, which "
                       "have no native event; wait for them, or use another queue",
                       earlier);
    work->stream = queue->side_stream;
    gf_fence *fence = NULL;
    if (queue->stream)
        GF_TRY(backend->follow(work->device, queue->stream, &fence));
    if (!fence)
        return FERRY_OK;
    ferry_status status = work->streams->wait(work->device, work->stream, fence);
    backend->fence_release(work->device, fence);
    return status;
}

static void inherit_failure(gf_op *op)
{
    gf_lock(&op->context->lock);
    gf_op_inherit_failure(op);
    gf_unlock(&op->context->lock);
}

/* Borrows the fence that the stream must wait for, if the dependency has not ended. Its end is put
 * off meanwhile, since after that the application may destroy its event. */
static ferry_status borrow_fence(const gf_op *op, gf_op *dependency, gf_fence **fence)
{
    gf_lock(&op->context->lock);
    ferry_status status = dependency->status;
    bool in_order = dependency->queue == op->queue && op->queue->kind == GF_QUEUE_ATTACHED &&
                    !op->traits.hidden;
    bool awaited = status == FERRY_PENDING && !in_order;
    *fence = awaited && dependency->traits.ends_with_fence ? dependency->waits.fence : NULL;
    dependency->waits.fence_borrowers += *fence != NULL;
    gf_unlock(&op->context->lock);
    if (status < 0)
        return gf_fail(FERRY_ERROR_DEPENDENCY, "the dependency 0x%" PRIx64 " failed: %s",
                       dependency->ticket, gf_op_cause(dependency));
    if (awaited && !*fence)
        return gf_fail(FERRY_ERROR_INVALID,
                       "an inline transfer cannot depend on 0x%" PRIx64
                       ", which is not on a stream; "
                       "wait for it first, or make it inline too",
                       dependency->ticket);
    return FERRY_OK;
}

static ferry_status wait_for_dependencies(const gf_op *op, gf_stream *stream)
{
    gf_device *device = op->context->device;
    ferry_status status = FERRY_OK;
    for (int enqueuing = 0; enqueuing < 2; enqueuing++) { /* a refusal comes before any wait */
        for (size_t i = 0; i < op->waits.edge_count && status == FERRY_OK; i++) {
            gf_fence *fence = NULL;
            gf_op *dependency = op->waits.edges[i].dependency;
            status = borrow_fence(op, dependency, &fence);
            if (fence && enqueuing)
                status = device->backend->streams->wait(device, stream, fence);
            dependency->waits.fence_borrowers -= fence != NULL;
        }
    }
    return status;
}

ferry_status gf_inline_order(gf_op *op)
{
    ferry_queue *queue = op->queue;
    gf_device *device = op->context->device;
    if (!queue || queue->kind != GF_QUEUE_ATTACHED)
        return FERRY_OK;
    inherit_failure(op);
    op->traits.hidden = queue->hidden > 0 || gf_op_failed(op);
    if (op->traits.hidden || op->waits.edge_count == 0)
        return FERRY_OK;
    uint64_t id = 0;
    GF_TRY(device->backend->streams->identify(device, queue->stream, &id));
    ferry_status status = wait_for_dependencies(op, queue->stream);
    op->traits.hidden = status == FERRY_ERROR_INVALID || status == FERRY_ERROR_DEPENDENCY;
    return op->traits.hidden ? FERRY_OK : status;
}

ferry_status gf_inline_find_stream(gf_enqueuing *work, uint64_t *stream_id)
{
    gf_op *op = work->op;
    if (op->extensions && op->extensions->type == work->streams->event_request) {
        work->event_request = op->extensions;
        op->extensions = op->extensions->next;
        GF_TRY(work->streams->give_event(work->device, NULL, NULL, work->event_request));
    }
    GF_TRY(gf_check_no_extension(op->extensions, "ferry_copy_options"));
    bool ordered =
        op->queue->kind == GF_QUEUE_ATTACHED && !op->traits.hidden; /* by gf_inline_order() */
    if (!ordered)
        inherit_failure(op);
    /* Nothing goes on the stream, so its later work must not trust it. */
    if (gf_op_failed(op)) {
        gf_ticket_table_mark_reported(op->failure.root);
        return gf_fail(op->failure.status, "%s", gf_op_cause(op));
    }
    if (!gf_op_is_in_stream(op))
        GF_TRY(find_side_stream(work));
    GF_TRY(work->streams->identify(work->device, work->stream, stream_id));
    return ordered ? FERRY_OK : wait_for_dependencies(op, work->stream);
}

void gf_inline_note_download(gf_op *op)
{
    if (op->transfer.direction != GF_DOWNLOAD)
        return;
    gf_lock(&op->context->lock);
    gf_list_append(&op->context->schedule.stream_downloads[op->traits.lands_late],
                   &op->in_stream.download_link);
    gf_unlock(&op->context->lock);
}

gf_op *gf_inline_find_download(const gf_op *op, bool read_now)
{
    gf_op *found = NULL;
    gf_lock(&op->context->lock);
    for (int late = 1; late >= !read_now; late--) {
        const gf_link *list = &op->context->schedule.stream_downloads[late];
        for (gf_link *link = list->previous; link != list && !found; link = link->previous) {
            gf_op *download = GF_OWNER(link, gf_op, in_stream.download_link);
            if (gf_transfers_overlap(&download->transfer, &op->transfer) &&
                (!late || download->queue == op->queue || op->waits.edge_count > 0))
                found = download;
        }
    }
    if (found)
        gf_op_retain(found);
    gf_unlock(&op->context->lock);
    return found;
}
