#include "engine/submit_inline.h"

#include "engine/engine.h"
#include "engine/exit.h"
#include "inline/feeder.h"
#include "object/ticket_table.h"
#include "transfer/route.h"
#include "transfer/runs.h"

#include <inttypes.h>

typedef struct submission {
    gf_op *op;
    gf_device *device;
    const gf_stream_table *streams;
    gf_stream *stream;
    const ferry_extension *event_request;
    bool fed;              /* through the feeder's rings */
    bool has_ring;         /* its stream has one to itself */
    bool begun;            /* a command that moves bytes is on the stream */
    size_t forwarded_from; /* for an upload that has a snapshot: where its bytes are in that */
} submission;

/* Below this, the driver's own copy in the queue is as quick as staging in the call. */
#define LEAST_STAGED_IN_CALL (256 * GF_KIB)
#define HEAD_BYTES (4 * GF_KIB)

static const char CANNOT_WAIT[] = "the stream cannot wait for the copy workers";

ferry_status gf_inline_prepare(gf_call *call)
{
    const gf_stream_table *streams = call->device->backend->streams;
    if (!streams)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "%s has no inline queues", call->device->info.api);
    ferry_status status = streams->pump ? gf_feeder_prepare(call) : FERRY_OK;
    if (status == FERRY_OK || status == FERRY_ERROR_DEVICE_LOST)
        return status;
    gf_log(GF_LOG_INFO, "inline transfers will be the driver's own: %s", ferry_last_error());
    return FERRY_OK;
}

static bool is_on_own_stream(const gf_op *op)
{
    return op->queue->is_inline || (op->queue->is_attached && !op->hidden);
}

bool gf_inline_is_wanted(const gf_op *op)
{
    const gf_stream_table *streams = op->context->backend->streams;
    return is_on_own_stream(op) ||
           (streams && op->extensions && op->extensions->type == streams->event_request);
}

/* ---- What it waits for ---- */

/* A transfer that only wants an event goes on a stream of the queue's own, which nothing else waits
 * for. */
static ferry_status find_side_stream(submission *work)
{
    ferry_context *context = work->op->context;
    ferry_queue *queue = work->op->queue;
    gf_lock(&context->setup_lock);
    gf_stream *side = queue->side_stream;
    ferry_status status = side ? FERRY_OK : work->streams->create(work->device, &side);
    gf_lock(&context->lock);
    if (status == FERRY_OK)
        gf_queue_keep_side_stream(queue, side);
    size_t earlier = queue->unenqueued;
    gf_unlock(&context->lock);
    gf_unlock(&context->setup_lock);
    GF_TRY(status);
    if (earlier > 0)
        return gf_fail(FERRY_ERROR_BUSY,
                       "the device cannot wait for the %zu earlier operations on this queue, which "
                       "have no native event; wait for them, or use another queue",
                       earlier);
    work->stream = side;
    gf_fence *gate = NULL;
    if (queue->stream)
        GF_TRY(context->backend->follow(work->device, queue->stream, &gate));
    if (!gate)
        return FERRY_OK;
    status = work->streams->wait(work->device, side, gate);
    context->backend->fence_release(work->device, gate);
    return status;
}

/* Borrows the fence that the stream must wait for, if the dependency has not ended. Its end is put
 * off meanwhile, since after that the application may destroy its event. */
static ferry_status borrow_fence(const gf_op *op, gf_op *dependency, gf_fence **fence)
{
    gf_lock(&op->context->lock);
    ferry_status status = dependency->status;
    bool in_order = dependency->queue == op->queue && op->queue->is_attached && !op->hidden;
    bool awaited = status == FERRY_PENDING && !in_order;
    *fence = awaited && dependency->ends_with_fence ? dependency->start_fence : NULL;
    dependency->fence_borrowers += *fence != NULL;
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
        for (size_t i = 0; i < op->edge_count && status == FERRY_OK; i++) {
            gf_fence *fence = NULL;
            gf_op *dependency = op->edges[i].dependency;
            status = borrow_fence(op, dependency, &fence);
            if (fence && enqueuing)
                status = device->backend->streams->wait(device, stream, fence);
            dependency->fence_borrowers -= fence != NULL;
        }
    }
    return status;
}

ferry_status gf_inline_order(gf_op *op)
{
    ferry_queue *queue = op->queue;
    gf_device *device = op->context->device;
    if (!queue || !queue->is_attached)
        return FERRY_OK;
    gf_op_check_queue(op);
    op->hidden = queue->hidden > 0 || op->failure != FERRY_OK;
    if (op->hidden || op->edge_count == 0)
        return FERRY_OK;
    uint64_t id = 0;
    GF_TRY(device->backend->streams->identify(device, queue->stream, &id));
    ferry_status status = wait_for_dependencies(op, queue->stream);
    op->hidden = status == FERRY_ERROR_INVALID || status == FERRY_ERROR_DEPENDENCY;
    return op->hidden ? FERRY_OK : status;
}

/* ---- Downloads that write its host memory ---- */

void gf_inline_note_download(gf_op *op)
{
    if (op->transfer.direction != GF_DOWNLOAD)
        return;
    gf_lock(&op->context->lock);
    gf_list_append(&op->context->stream_downloads[op->lands_late], &op->download_link);
    gf_unlock(&op->context->lock);
}

/* The latest on a list whose host memory overlaps the operation's. Under the lock. */
static gf_op *find_download(const gf_op *op, bool late)
{
    const gf_link *list = &op->context->stream_downloads[late];
    for (gf_link *link = list->previous; link != list; link = link->previous) {
        gf_op *download = GF_OWNER(link, gf_op, download_link);
        if (download->transfer.host_low < op->transfer.host_high &&
            op->transfer.host_low < download->transfer.host_high &&
            (!late || download->queue == op->queue))
            return download;
    }
    return NULL;
}

void gf_inline_await_downloads(const gf_op *op, bool read_now)
{
    while (!gf_process_exiting()) {
        gf_lock(&op->context->lock);
        gf_op *download = find_download(op, true);
        download = download || !read_now ? download : find_download(op, false);
        if (download)
            gf_op_retain(download);
        gf_unlock(&op->context->lock);
        if (!download)
            return;
        gf_engine_wait(download, FERRY_FOREVER);
        gf_op_release(download);
    }
}

static bool is_flat(const gf_transfer *transfer)
{
    return gf_spans_flat(&transfer->host) && gf_spans_flat(&transfer->device);
}

/* An upload of bytes that a download has yet to bring can take them from that one's snapshot. */
static bool forward_from_snapshot(submission *work)
{
    gf_op *op = work->op;
    const gf_transfer *upload = &op->transfer;
    if (upload->direction != GF_UPLOAD || !is_flat(upload))
        return false;
    gf_lock(&op->context->lock);
    const gf_op *download = find_download(op, true);
    if (download && download->snapshot && is_flat(&download->transfer) &&
        download->transfer.host_low <= upload->host_low &&
        upload->host_high <= download->transfer.host_high && !find_download(op, false)) {
        op->snapshot = download->snapshot;
        gf_resource_retain(&op->snapshot->resource);
        work->forwarded_from = upload->host_low - download->transfer.host_low;
    }
    gf_unlock(&op->context->lock);
    return op->snapshot;
}

/* ---- Its own commands ---- */

static ferry_status enqueue_in_place(submission *work)
{
    const gf_transfer *transfer = &work->op->transfer;
    gf_device_run run;
    for (size_t done = 0; done < transfer->host.size; done += gf_run_bytes(&run)) {
        gf_copy copy = gf_runs_in_place(transfer, done, SIZE_MAX, &run);
        GF_TRY(work->streams->copy(work->device, work->stream, &copy));
        work->begun = true;
    }
    return FERRY_OK;
}

static ferry_status enqueue_from_snapshot(submission *work)
{
    const gf_transfer *transfer = &work->op->transfer;
    GF_TRY(work->streams->copy_on_device(work->device, work->stream, transfer->buffers[0]->memory,
                                         transfer->device.items->base, work->op->snapshot->memory,
                                         work->forwarded_from, transfer->host.size));
    work->begun = true;
    return FERRY_OK;
}

static ferry_status enqueue_chunks(submission *work, const gf_handshake *handshake, size_t first,
                                   size_t end)
{
    const gf_transfer *transfer = &work->op->transfer;
    uint32_t lead = transfer->direction == GF_UPLOAD ? 0 : handshake->slots;
    uint32_t chunk = 0;
    for (size_t start = first; start < end; start += handshake->slot_size, chunk++) {
        uint32_t credit = handshake->base + 1 + chunk + 1 - lead;
        GF_TRY(work->streams->signal(work->device, work->stream, handshake,
                                     handshake->base + 1 + chunk, chunk >= lead ? &credit : NULL));
        size_t slot_at = handshake->ring_at + chunk % handshake->slots * handshake->slot_size;
        size_t size = GF_MIN(handshake->slot_size, end - start);
        gf_device_run run;
        for (size_t done = 0; done < size; done += gf_run_bytes(&run)) {
            gf_copy copy = gf_runs_staged(transfer, start + done,
                                          gf_runs_fit(transfer, start + done, size - done, 1), &run,
                                          handshake->memory, slot_at + done);
            GF_TRY(work->streams->copy(work->device, work->stream, &copy));
            work->begun = true;
        }
    }
    uint32_t last = handshake->base + 1 + chunk;
    return work->streams->signal(work->device, work->stream, handshake, last, lead ? &last : NULL);
}

static ferry_status enqueue_fed(submission *work)
{
    const gf_transfer *transfer = &work->op->transfer;
    for (size_t start = 0, size = 0; start < transfer->host.size; start += size) {
        bool pumped = !gf_spans_flat(&transfer->device);
        gf_handshake handshake;
        size = gf_runs_fit(transfer, start, SIZE_MAX, GF_MAX_PUMP_RUNS);
        GF_TRY(gf_feeder_expect(work->op, start, &size, &pumped, &handshake));
        gf_device_run runs[GF_MAX_PUMP_RUNS];
        gf_copy copy =
            gf_runs_staged(transfer, start, size, runs, handshake.memory, handshake.ring_at);
        GF_TRY(pumped ? work->streams->pump(work->device, work->stream, &handshake, &copy)
                      : enqueue_chunks(work, &handshake, start, start + size));
        work->begun = true;
    }
    return FERRY_OK;
}

/* Gives `status` once the stream has finished with the transfer's memory, or is lost. */
static ferry_status drain(const submission *work, ferry_status status)
{
    char cause[GF_MESSAGE_MAX];
    snprintf(cause, sizeof cause, "%s", ferry_last_error());
    for (int tries = 0; tries < 2 && status != FERRY_ERROR_DEVICE_LOST; tries++) {
        if (work->streams->synchronize(work->device, work->stream) == FERRY_OK)
            return gf_fail(status, "%s", cause);
    }
    gf_context_lose(work->op->context);
    return FERRY_ERROR_DEVICE_LOST;
}

/* What is on the stream cannot be taken back, and the application's next command is about to rely
 * on the bytes. So after a failure the driver is given the whole transfer. */
static ferry_status enqueue_fed_or_by_driver(submission *work)
{
    ferry_status status = work->has_ring || work->device->has_kernels
                              ? enqueue_fed(work)
                              : gf_fail(FERRY_ERROR_BUSY, "the pump is not loaded yet");
    if (status == FERRY_OK)
        return FERRY_OK;
    status = drain(work, status);
    gf_feeder_abandon(work->op);
    if (status == FERRY_ERROR_DEVICE_LOST)
        return status;
    gf_log(GF_LOG_INFO, "an inline transfer goes to the driver: %s", ferry_last_error());
    gf_ticket_table_reroute(work->op, FERRY_ROUTE_DRIVER,
                            "staged copies could not be enqueued for it");
    return enqueue_in_place(work);
}

static ferry_status enqueue(submission *work, gf_fence **end)
{
    ferry_status status = work->fed            ? enqueue_fed_or_by_driver(work)
                          : work->op->snapshot ? enqueue_from_snapshot(work)
                                               : enqueue_in_place(work);
    bool whole = status == FERRY_OK;
    if (status == FERRY_OK)
        status = work->streams->record(work->device, work->stream, end);
    if (status == FERRY_OK && work->event_request)
        status = work->streams->give_event(work->device, work->stream, *end, work->event_request);
    if (status == FERRY_OK || !work->begun)
        return status;
    status = drain(work, status);
    /* It has only lost its fence, and needs none now. */
    return whole && !work->event_request && status != FERRY_ERROR_DEVICE_LOST ? FERRY_OK : status;
}

/* ---- Submitting ---- */

static ferry_status prepare(submission *work, uint64_t *stream_id)
{
    gf_op *op = work->op;
    if (op->extensions && op->extensions->type == work->streams->event_request) {
        work->event_request = op->extensions;
        op->extensions = op->extensions->next;
        GF_TRY(work->streams->give_event(work->device, NULL, NULL, work->event_request));
    }
    GF_TRY(gf_check_no_extension(op->extensions, "ferry_copy_options"));
    bool ordered = op->queue->is_attached && !op->hidden; /* by gf_inline_order() */
    if (!ordered)
        gf_op_check_queue(op);
    /* Nothing goes on the stream, so its later work must not trust it. */
    if (op->failure != FERRY_OK) {
        gf_ticket_table_mark_reported(op->root);
        return gf_fail(op->failure, "%s", gf_op_cause(op));
    }
    if (!is_on_own_stream(op))
        GF_TRY(find_side_stream(work));
    GF_TRY(work->streams->identify(work->device, work->stream, stream_id));
    return ordered ? FERRY_OK : wait_for_dependencies(op, work->stream);
}

static ferry_status finish_enqueued(const submission *work, ferry_status status, gf_fence *end,
                                    ferry_ticket *ticket)
{
    gf_op *op = work->op;
    if (status != FERRY_OK && work->begun) { /* too late to refuse it */
        gf_lock(&op->context->lock);
        gf_op_fail(op, status, ferry_last_error());
        gf_unlock(&op->context->lock);
        status = FERRY_OK;
    }
    return gf_op_let_go(op, status, end, ticket);
}

/* The whole transfer goes on the stream. */
static ferry_status submit_enqueued(submission *work, uint64_t stream_id, ferry_ticket *ticket)
{
    gf_op *op = work->op;
    gf_transfer *transfer = &op->transfer;
    bool unified = work->device->info.capabilities & FERRY_CAPABILITY_UNIFIED_MEMORY;
    /* NVIDIA's drivers read a small upload's source in the call, whatever is ahead of it. */
    bool read_now = transfer->direction == GF_UPLOAD && !work->fed && !unified &&
                    !(work->streams->pump && transfer->route == FERRY_ROUTE_DIRECT);
    if (!op->snapshot)
        gf_inline_await_downloads(op, read_now);
    transfer->path = GF_PATH_HOOKS;
    op->hooks = &gf_feeder_hooks;
    op->ends_with_fence = true;
    bool has_room = true;
    ferry_status status =
        work->fed ? gf_feeder_lock(op, stream_id, &work->has_ring, &has_room) : FERRY_OK;
    if (status != FERRY_OK) {
        gf_op_discard(op);
        return status;
    }
    gf_op_retain(op);
    gf_fence *end = NULL;
    bool accepted = (status = gf_op_submit_held(op)) == FERRY_OK;
    if (accepted) {
        gf_inline_note_download(op);
        status = enqueue(work, &end);
    }
    if (work->fed)
        gf_feeder_unlock(op);
    if (work->fed && !(work->has_ring && has_room))
        gf_request_kernels(op->context);
    gf_op_release(op);
    return accepted ? finish_enqueued(work, status, end, ticket) : status;
}

/* The stream has made a snapshot behind `taken`, and the host drives the rest. */
static ferry_status submit_from_snapshot(gf_op *op, gf_fence *taken, ferry_ticket *ticket)
{
    op->start_fence = taken; /* which a refusal releases */
    op->lands_late = true;
    op->transfer.route_reason = "the stream copied its source in device memory, and went on";
    GF_TRY(gf_op_submit_held(op));
    gf_inline_note_download(op);
    return gf_op_let_go(op, FERRY_OK, taken, ticket);
}

/* The stream is idle, so a held transfer that ends within the call is in its order. */
static ferry_status run_in_call(submission *work, ferry_ticket *ticket)
{
    gf_op *op = work->op;
    gf_fence *end = NULL;
    ferry_status status =
        work->event_request ? work->streams->record(work->device, work->stream, &end) : FERRY_OK;
    if (end)
        status = work->streams->give_event(work->device, work->stream, end, work->event_request);
    gf_op_retain(op);
    status = finish_enqueued(work, status, end, ticket);
    if (status == FERRY_OK)
        gf_engine_wait(op, FERRY_FOREVER);
    gf_op_release(op);
    return status;
}

/* NVIDIA's driver ends a read of pageable memory within the call, whatever is ahead of it. If it
 * does that for the first bytes, we may for the rest, and have waited no longer than it would. */
static ferry_status download_behind_head(submission *work, ferry_ticket *ticket)
{
    gf_op *op = work->op;
    GF_TRY(gf_op_submit_held(op));
    gf_device_run run;
    gf_copy head = gf_runs_in_place(&op->transfer, 0, HEAD_BYTES, &run);
    work->begun = work->streams->copy(work->device, work->stream, &head) == FERRY_OK;
    if (work->begun && work->streams->query(work->device, work->stream) == FERRY_OK)
        return run_in_call(work, ticket);

    gf_lock(&op->context->lock);
    op->queue->unenqueued--;
    op->ends_with_fence = true;
    op->transfer.path = GF_PATH_HOOKS;
    op->hooks = &gf_feeder_hooks;
    gf_unlock(&op->context->lock);
    gf_ticket_table_reroute(op, FERRY_ROUTE_DRIVER, CANNOT_WAIT);
    gf_inline_note_download(op);
    gf_fence *end = NULL;
    ferry_status status = enqueue(work, &end);
    return finish_enqueued(work, status, end, ticket);
}

/* For a stream that cannot wait for the copy workers. Gives FERRY_PENDING, and keeps the operation,
 * if there is no way around that. */
static ferry_status submit_staged(gf_call *call, submission *work, ferry_ticket *ticket)
{
    gf_op *op = work->op;
    gf_transfer *transfer = &op->transfer;
    gf_fence *taken = NULL;
    if (!is_on_own_stream(op))
        return FERRY_PENDING;
    if (transfer->direction == GF_DOWNLOAD && op->queue->is_attached && !work->event_request &&
        gf_snapshot_source(call, op, work->stream, &taken) == FERRY_OK)
        return submit_from_snapshot(op, taken, ticket);
    if (transfer->host.size < LEAST_STAGED_IN_CALL)
        return FERRY_PENDING;
    transfer->route_reason = "the stream was idle, so it was staged within the call";
    if (transfer->direction == GF_DOWNLOAD) {
        gf_inline_await_downloads(op, false);
        return download_behind_head(work, ticket);
    }
    if (work->streams->query(work->device, work->stream) != FERRY_OK)
        return FERRY_PENDING;
    GF_TRY(gf_op_submit_held(op));
    return run_in_call(work, ticket);
}

ferry_status gf_inline_submit(gf_call *call, gf_op *op, ferry_ticket *ticket)
{
    const gf_stream_table *streams = call->device->backend->streams;
    gf_transfer *transfer = &op->transfer;
    bool staged = transfer->path == GF_PATH_STAGED;
    submission work = {.op = op,
                       .device = call->device,
                       .streams = streams,
                       .stream = op->queue->stream,
                       .fed = staged && streams->pump};
    uint64_t stream_id = 0;
    ferry_status status = prepare(&work, &stream_id);
    if (status != FERRY_OK) {
        gf_op_discard(op);
        return status;
    }
    if (forward_from_snapshot(&work)) {
        transfer->route = FERRY_ROUTE_DIRECT;
        transfer->route_reason = "an earlier download's snapshot holds its bytes";
    } else if (staged && !work.fed) {
        status = submit_staged(call, &work, ticket);
        if (status != FERRY_PENDING)
            return status;
        transfer->route = FERRY_ROUTE_DRIVER;
        transfer->route_reason = CANNOT_WAIT;
    }
    return submit_enqueued(&work, stream_id, ticket);
}
