/* Choosing how a transfer takes its place in a stream's order before the call returns. */
#include "engine/scheduler.h"
#include "object/ticket_table.h"
#include "transfer/runs.h"
#include "transfer/tuning.h"

#include <stdlib.h>

/* Below this, the driver's own copy in the queue is as quick as staging in the call. */
#define LEAST_STAGED_IN_CALL (256 * GF_KIB)
/* Up to here, handing a transfer to the feeder takes as long as feeding it. */
#define MOST_FED_IN_CALL (512 * GF_KIB)
#define HEAD_BYTES (4 * GF_KIB)

static const char CANNOT_WAIT[] = "the stream cannot wait for the copy workers";

static void end(gf_op *op)
{
    gf_feeder_leave(op);
    gf_snapshot_end(op);
}

static const gf_op_hooks hooks = {.end = end};

void gf_await_downloads(const gf_op *op, bool read_now)
{
    for (gf_op *download = NULL;
         !gf_process_exiting() && (download = gf_inline_find_download(op, read_now));) {
        gf_engine_wait(download, FERRY_FOREVER);
        gf_op_release(download);
    }
}

ferry_status gf_submit_and_wait(gf_op *op, ferry_ticket *ticket)
{
    gf_op_retain(op);
    ferry_status status = gf_submit(op, ticket);
    if (status == FERRY_OK)
        gf_engine_wait(op, FERRY_FOREVER);
    gf_op_release(op);
    return status;
}

static ferry_status finish_enqueued(const gf_enqueuing *work, ferry_status status, gf_fence *fence,
                                    ferry_ticket *ticket)
{
    gf_op *op = work->op;
    if (status != FERRY_OK && work->begun) { /* too late to refuse it */
        gf_lock(&op->context->lock);
        gf_op_fail(op, status, ferry_last_error());
        gf_unlock(&op->context->lock);
        status = FERRY_OK;
    }
    return gf_finish_held(op, status, fence, ticket);
}

/* NVIDIA's and Intel's drivers read an upload's source in the call, whatever is ahead of it. */
static bool driver_reads_in_call(const gf_enqueuing *work)
{
    const gf_transfer *transfer = &work->op->transfer;
    if (transfer->direction != GF_UPLOAD || transfer->host.size == 0 || work->fed ||
        gf_copies_pageable_in_turn(work->device))
        return false;
    if (transfer->route != FERRY_ROUTE_DIRECT)
        return true;
    /* CUDA and HIP read all pinned memory in its turn, and OpenCL at best a large, flat range. */
    if (work->streams->pump)
        return false;
    return !work->device->reads_pinned_in_turn || transfer->host.size <= GF_SMALL_TRANSFER ||
           !gf_spans_flat(&transfer->host) || !gf_spans_flat(&transfer->device);
}

/* The whole transfer goes on the stream. */
static ferry_status submit_enqueued(gf_enqueuing *work, uint64_t stream_id, ferry_ticket *ticket)
{
    gf_op *op = work->op;
    gf_transfer *transfer = &op->transfer;
    if (!work->forwards)
        gf_await_downloads(op, driver_reads_in_call(work));
    transfer->path = GF_PATH_STREAM;
    op->hooks = &hooks;
    op->traits.ends_with_fence = true;
    op->in_stream.fed_by_submitter =
        work->fed && (transfer->host.size <= MOST_FED_IN_CALL || op->context->settings.one_cpu) &&
        work->streams->query(work->device, work->stream) == FERRY_OK;
    bool has_room = true;
    ferry_status status =
        work->fed ? gf_feeder_lock(op, stream_id, &work->has_own_set, &has_room) : FERRY_OK;
    if (status != FERRY_OK) {
        gf_op_discard(op);
        return status;
    }
    if (work->fed && !(work->has_own_set && has_room))
        op->request_kernels = gf_request_kernels;
    gf_op_retain(op);
    gf_fence *fence = NULL;
    bool accepted = (status = gf_submit_held(op)) == FERRY_OK;
    if (accepted) {
        gf_inline_note_download(op);
        status = gf_inline_enqueue(work, &fence);
    }
    if (work->fed)
        gf_feeder_unlock(op);

    if (accepted && status == FERRY_OK && op->in_stream.fed_by_submitter &&
        op->in_stream.segments > 0)
        gf_feeder_help(op);
    gf_op_release(op);
    return accepted ? finish_enqueued(work, status, fence, ticket) : status;
}

/* The stream has made a snapshot behind `taken`, and the host drives the rest. */
static ferry_status submit_from_snapshot(gf_op *op, gf_fence *taken, ferry_ticket *ticket)
{
    op->waits.fence = taken; /* which a refusal releases */
    op->hooks = &hooks;
    op->traits.lands_late = true;
    op->transfer.route_reason = "the stream copied its source in device memory, and went on";
    GF_TRY(gf_submit_held(op));
    gf_inline_note_download(op);
    return gf_finish_held(op, FERRY_OK, taken, ticket);
}

/* The stream is idle, so a held transfer that ends within the call is in its order. */
static ferry_status run_in_call(gf_enqueuing *work, ferry_ticket *ticket)
{
    gf_op *op = work->op;
    gf_fence *fence = NULL;
    ferry_status status =
        work->event_request ? work->streams->record(work->device, work->stream, &fence) : FERRY_OK;
    if (fence)
        status = work->streams->give_event(work->device, work->stream, fence, work->event_request);
    gf_op_retain(op);
    status = finish_enqueued(work, status, fence, ticket);
    if (status == FERRY_OK)
        gf_engine_wait(op, FERRY_FOREVER);
    gf_op_release(op);
    return status;
}

/* NVIDIA's driver ends a read of pageable memory within the call, whatever is ahead of it. If it
 * does that for the first bytes, we may for the rest, and have waited no longer than it would. */
static ferry_status download_behind_head(gf_enqueuing *work, ferry_ticket *ticket)
{
    gf_op *op = work->op;
    GF_TRY(gf_submit_held(op));
    gf_device_run run;
    gf_copy head = gf_runs_in_place(&op->transfer, 0, HEAD_BYTES, &run);
    work->begun = work->streams->copy(work->device, work->stream, &head) == FERRY_OK;
    if (work->begun && work->streams->query(work->device, work->stream) == FERRY_OK)
        return run_in_call(work, ticket);

    gf_lock(&op->context->lock);
    op->queue->off_stream--;
    op->traits.ends_with_fence = true;
    op->transfer.path = GF_PATH_STREAM;
    gf_unlock(&op->context->lock);
    gf_ticket_table_reroute(op, FERRY_ROUTE_DRIVER, CANNOT_WAIT);
    gf_inline_note_download(op);
    gf_fence *fence = NULL;
    ferry_status status = gf_inline_enqueue(work, &fence);
    return finish_enqueued(work, status, fence, ticket);
}

/* For a stream that cannot wait for the copy workers. Gives FERRY_PENDING, and keeps the operation,
 * if there is no way around that. */
static ferry_status submit_staged(gf_call *call, gf_enqueuing *work, ferry_ticket *ticket)
{
    gf_op *op = work->op;
    gf_transfer *transfer = &op->transfer;
    gf_fence *taken = NULL;
    if (!gf_op_is_in_stream(op))
        return FERRY_PENDING;
    if (transfer->direction == GF_DOWNLOAD && op->queue->kind == GF_QUEUE_ATTACHED &&
        !work->event_request && gf_snapshot_take(call, op, work->stream, &taken) == FERRY_OK)
        return submit_from_snapshot(op, taken, ticket);
    if (transfer->host.size < LEAST_STAGED_IN_CALL)
        return FERRY_PENDING;
    transfer->route_reason = "the stream was idle, so it was staged within the call";
    if (transfer->direction == GF_DOWNLOAD) {
        gf_await_downloads(op, false);
        return download_behind_head(work, ticket);
    }
    if (work->streams->query(work->device, work->stream) != FERRY_OK)
        return FERRY_PENDING;
    GF_TRY(gf_submit_held(op));
    return run_in_call(work, ticket);
}

static void pack_for_driver(gf_op *op)
{
    gf_transfer *transfer = &op->transfer;
    transfer->packed = malloc(transfer->host.size);
    if (!transfer->packed) /* the driver can still copy it run by run */
        return;
    gf_await_downloads(op, true);
    gf_spans_copy(&transfer->host, 0, transfer->host.size, transfer->packed, GF_PACK,
                  GF_STORES_CACHED);
    *gf_transfer_spans(op).host = gf_span_flat((uintptr_t)transfer->packed, 0, transfer->host.size);
    transfer->host.axis_count = 0;
}

ferry_status gf_submit_inline(gf_call *call, gf_op *op, ferry_ticket *ticket)
{
    const gf_stream_table *streams = call->device->backend->streams;
    gf_transfer *transfer = &op->transfer;
    bool staged = transfer->path == GF_PATH_STAGED;
    gf_enqueuing work = {.op = op,
                         .device = call->device,
                         .streams = streams,
                         .stream = op->queue->stream,
                         .fed = staged && streams->pump};
    uint64_t stream_id = 0;
    ferry_status status = gf_inline_find_stream(&work, &stream_id);
    if (status != FERRY_OK) {
        gf_op_discard(op);
        return status;
    }
    gf_forwards forwards;
    if (gf_forwards_find(op, &forwards)) {
        work.forwards = &forwards;
        transfer->route = FERRY_ROUTE_DIRECT;
        transfer->route_reason = "an earlier download's snapshot holds its bytes";
        status = submit_enqueued(&work, stream_id, ticket);
        gf_forwards_release(&forwards);
        return status;
    }
    if (staged && !work.fed) {
        status = submit_staged(call, &work, ticket);
        if (status != FERRY_PENDING)
            return status;
        transfer->route = FERRY_ROUTE_DRIVER;
        transfer->route_reason = CANNOT_WAIT;
        if (transfer->packs_for_driver)
            pack_for_driver(op);
    }
    return submit_enqueued(&work, stream_id, ticket);
}
