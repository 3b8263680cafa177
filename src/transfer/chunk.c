/* The states of one chunk. */
#include "transfer/chunks.h"
#include "transfer/runs.h"
#include "transfer/tuning.h"

static ferry_status copy_blocking(const gf_chunk *chunk)
{
    gf_device *device = chunk->op->context->device;
    gf_trace_span span = {"driver copy", gf_trace_clock(), chunk->op->ticket, chunk->size};
    gf_device_run run;
    for (size_t done = 0; done < chunk->size; done += gf_run_bytes(&run)) {
        gf_copy copy =
            gf_runs_in_place(&chunk->op->transfer, chunk->start + done, chunk->size - done, &run);
        GF_TRY(device->backend->copy_blocking(device, &copy));
    }
    gf_trace_end(span);
    return FERRY_OK;
}

static void run_offloaded(gf_task *task)
{
    gf_chunk *chunk = GF_OWNER(task, gf_chunk, task);
    ferry_context *context = chunk->op->context;
    gf_scope scope;
    ferry_status status =
        context->lost && !chunk->draining ? FERRY_ERROR_DEVICE_LOST : gf_enter(context, &scope);
    if (status == FERRY_OK) {
        status = chunk->draining ? context->backend->drain(context->device) : copy_blocking(chunk);
        gf_leave(context, &scope);
    }
    if (status != FERRY_OK)
        snprintf(chunk->cause, sizeof chunk->cause, "%s", ferry_last_error());
    chunk->result = chunk->draining && status != FERRY_OK ? FERRY_ERROR_DEVICE_LOST : status;
    gf_signal_wake(&context->progress.signal, 1);
}

static void offload(gf_chunk *chunk, bool draining)
{
    chunk->state = GF_CHUNK_OFFLOADED;
    chunk->draining = draining;
    chunk->result = FERRY_PENDING;
    gf_executor_post(&chunk->op->context->executors.blocking, &chunk->task, run_offloaded);
}

/* After a failed driver call the device may still be using the chunk's memory. Neither the user nor
 * another chunk may have it before a drain says otherwise. */
static void abandon(gf_chunk *chunk, ferry_status status)
{
    gf_op_fail_running(chunk->op, status);
    offload(chunk, true);
}

static void collect_offloaded(gf_chunk *chunk)
{
    if (chunk->result != FERRY_OK) {
        gf_set_error("%s", chunk->cause);
        gf_op_fail_running(chunk->op, chunk->result);
    }
    if (chunk->result != FERRY_OK && !chunk->draining)
        offload(chunk, true);
    else
        chunk->state = GF_CHUNK_DONE;
}

void gf_chunk_start_job(gf_chunk *chunk)
{
    gf_op *op = chunk->op;
    const gf_transfer *transfer = &op->transfer;
    chunk->state = GF_CHUNK_COPYING;
    if (!transfer->host_side->copy)
        return;
    gf_tuning_describe_job(op, &chunk->work, chunk->start, chunk->size,
                           chunk->staging->host + chunk->staging_offset);
    chunk->work.job.copy = transfer->host_side->copy;
    if (gf_transfer_is_small(transfer) ||
        (transfer->device_side->moves_all_at_once && chunk->start == 0))
        gf_job_run(&chunk->work.job);
    else
        gf_tuning_post(op, &chunk->work);
}

static void send(gf_chunk *chunk)
{
    gf_op *op = chunk->op;
    if (!op->transfer.device_side->start) {
        offload(chunk, false);
        return;
    }
    if (chunk->staging)
        gf_staging_close(op->context->device, chunk->staging);
    chunk->state = GF_CHUNK_SENT;
    chunk->sent_at = gf_trace_clock();
    chunk->fence = NULL;
    ferry_status status = op->transfer.device_side->start(chunk);
    chunk->starts_again = status == FERRY_PENDING;
    if (status < 0)
        abandon(chunk, status);
    /* Looking at pages takes up to 20 us, so it waits until the device is busy. */
    else if (chunk->staging && !op->transfer.device_side->moves_all_at_once)
        gf_tuning_look_at_pages(op, op->context->staging.block_size);
}

static void check_landed(gf_chunk *chunk)
{
    gf_op *op = chunk->op;
    gf_device *device = op->context->device;
    gf_direction direction = op->transfer.direction;
    ferry_status status = op->context->lost ? FERRY_ERROR_DEVICE_LOST
                          : chunk->fence    ? device->backend->fence_poll(device, chunk->fence)
                                            : FERRY_OK;
    if (status == FERRY_PENDING)
        return;
    if (chunk->fence) {
        device->backend->fence_release(device, chunk->fence);
        const char *name = direction == GF_UPLOAD ? "DMA up" : "DMA down";
        gf_trace_record_on(&op->context->stepper.chunks->lanes[direction], name,
                           (gf_trace_span){name, chunk->sent_at, op->ticket, chunk->size});
    }
    if (status != FERRY_OK)
        abandon(chunk, status);
    else if (chunk->starts_again)
        chunk->state = GF_CHUNK_READY;
    else
        chunk->state = chunk->staging && direction == GF_DOWNLOAD ? GF_CHUNK_LANDED : GF_CHUNK_DONE;
}

static void open_and_copy(gf_chunk *chunk)
{
    ferry_status status = gf_staging_open(chunk->op->context->device, chunk->staging);
    if (status == FERRY_OK)
        gf_chunk_start_job(chunk);
    else if (status != FERRY_PENDING)
        gf_op_fail_running(chunk->op, status);
}

static bool is_for_device(const gf_chunk *chunk)
{
    const gf_transfer *transfer = &chunk->op->transfer;
    return transfer->direction == GF_UPLOAD && (!transfer->device_side->moves_all_at_once ||
                                                chunk->start + chunk->size == transfer->host.size);
}

void gf_chunk_advance(gf_chunk *chunk, const gf_step *step, bool may_send, bool may_land)
{
    if (chunk->state == GF_CHUNK_SENT && may_land)
        check_landed(chunk);
    bool needs_opening = chunk->state == GF_CHUNK_NEW || chunk->state == GF_CHUNK_LANDED;
    if (needs_opening && !gf_op_failed(chunk->op) &&
        (step->may_call_driver || chunk->staging->is_open))
        open_and_copy(chunk);
    if (chunk->state == GF_CHUNK_COPYING && gf_job_done(&chunk->work.job))
        chunk->state = is_for_device(chunk) ? GF_CHUNK_READY : GF_CHUNK_DONE;

    bool at_rest = chunk->state == GF_CHUNK_NEW || chunk->state == GF_CHUNK_READY ||
                   chunk->state == GF_CHUNK_LANDED;
    if (at_rest && gf_op_failed(chunk->op))
        chunk->state = GF_CHUNK_DONE;
    else if (chunk->state == GF_CHUNK_READY && may_send)
        send(chunk);
    else if (chunk->state == GF_CHUNK_OFFLOADED && chunk->result != FERRY_PENDING)
        collect_offloaded(chunk);
}
