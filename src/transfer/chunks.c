#include "transfer/chunks.h"

#include "transfer/runs.h"
#include "transfer/tuning.h"

#include <stdio.h>
#include <stdlib.h>

#define CHUNKS 128
#define CHUNKS_PER_QUEUE 32
#define RUNNING_PER_QUEUE 64

/* Enough on the device to cover a late step, and no more, since other queues wait behind it. */
#define STAGED_BYTES_AHEAD (16 * GF_MIB)
#define DIRECT_BYTES_AHEAD (64 * GF_MIB)

/* Uploads go READY, SENT; downloads READY, SENT, LANDED, UNPACKING. */
typedef enum chunk_state {
    CHUNK_READY, /* to be sent, once its job has packed it */
    CHUNK_SENT,
    CHUNK_LANDED, /* in staging that is not open yet */
    CHUNK_UNPACKING,
    CHUNK_OFFLOADED, /* with the `blocking` executor */
    CHUNK_DONE
} chunk_state;

typedef struct gf_chunk {
    gf_link link;
    gf_op *op;
    chunk_state state;
    size_t start; /* in the transfer's packed bytes */
    size_t size;
    gf_block *block; /* for the staged route */
    size_t block_offset;
    gf_fence *fence;
    uint64_t sent_at; /* for the trace */
    gf_span_job work;

    gf_task task;
    bool draining;               /* the task is a drain, not a copy */
    _Atomic ferry_status result; /* of the task */
    char cause[GF_MESSAGE_MAX];
} gf_chunk;

ferry_status gf_chunks_create(ferry_context *context)
{
    gf_list_init(&context->free_chunks);
    context->chunks = calloc(CHUNKS, sizeof(gf_chunk));
    if (!context->chunks)
        return gf_out_of_memory("a context");
    for (size_t i = 0; i < CHUNKS; i++)
        gf_list_append(&context->free_chunks, &context->chunks[i].link);
    return FERRY_OK;
}

void gf_chunks_destroy(ferry_context *context)
{
    free(context->chunks);
}

static bool wholly_issued(const gf_op *op)
{
    return op->failure != FERRY_OK || op->plan.issued == op->transfer.host.size;
}

/* The device keeps copies in one direction in order, but workers do not, and the driver route goes
 * its own way. */
static bool conflict(const gf_op *earlier_op, const gf_op *later_op)
{
    const gf_transfer *earlier = &earlier_op->transfer;
    const gf_transfer *later = &later_op->transfer;
    if (earlier_op->exclusive || later_op->exclusive)
        return true;
    if (earlier->host.size == 0 || later->host.size == 0)
        return false;
    if (earlier->direction != later->direction || earlier->path == GF_PATH_BLOCKING ||
        later->path == GF_PATH_BLOCKING)
        return true;
    return later->direction == GF_DOWNLOAD && earlier->host_low < later->host_high &&
           later->host_low < earlier->host_high;
}

bool gf_chunks_admits(ferry_queue *queue, const gf_op *op)
{
    if (queue->running_count == 0)
        return true;
    if (queue->running_count >= RUNNING_PER_QUEUE ||
        !wholly_issued(GF_OWNER(queue->running.previous, gf_op, link)))
        return false;
    GF_EACH (link, &queue->running) {
        if (conflict(GF_OWNER(link, gf_op, link), op))
            return false;
    }
    return true;
}

void gf_chunks_add(ferry_queue *queue, gf_op *op)
{
    gf_list_append(&queue->running, &op->link);
    queue->running_count++;
    gf_tuning_plan(op);
    if (op->transfer.path == GF_PATH_STAGED)
        gf_pool_wake(op->plan.style.workers); /* for a download, while its first chunk travels */
}

/* ---- Blocking work ---- */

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
    chunk->state = CHUNK_OFFLOADED;
    chunk->draining = draining;
    chunk->result = FERRY_PENDING;
    gf_executor_post(&chunk->op->context->blocking, &chunk->task, run_offloaded);
}

/* After a failed driver call the device may still be using the chunk's memory. Neither the user nor
 * another chunk may have it before a drain says otherwise. */
static void abandon(gf_chunk *chunk, ferry_status status)
{
    gf_op_fail_running(chunk->op, status);
    offload(chunk, true);
}

/* ---- A chunk's steps ---- */

static void start_job(gf_chunk *chunk)
{
    gf_op *op = chunk->op;
    gf_job *job = &chunk->work.job;
    chunk->work.spans = &op->transfer.host;
    chunk->work.start = chunk->start;
    chunk->work.packed = chunk->block->pinned.host + chunk->block_offset;
    chunk->work.packing = op->transfer.direction == GF_UPLOAD ? GF_PACK : GF_UNPACK;
    chunk->work.style = op->plan.style;
    gf_span_job_init(&chunk->work, chunk->size, op->ticket);
    if (gf_transfer_is_small(&op->transfer)) {
        gf_job_run(job);
        return;
    }
    gf_tuning_post(op, job);
}

static void send(gf_chunk *chunk)
{
    gf_op *op = chunk->op;
    gf_device *device = op->context->device;
    if (op->failure != FERRY_OK) {
        chunk->state = CHUNK_DONE;
        return;
    }
    if (op->transfer.path == GF_PATH_BLOCKING) {
        offload(chunk, false);
        return;
    }
    gf_device_run *runs = op->context->runs;
    gf_block *block = chunk->block;
    if (block)
        gf_staging_close(device, &block->pinned, &block->open);
    gf_copy copy = block ? gf_runs_staged(&op->transfer, chunk->start, chunk->size, runs,
                                          &block->pinned, chunk->block_offset)
                         : gf_runs_in_place(&op->transfer, chunk->start, chunk->size, runs);
    chunk->state = CHUNK_SENT;
    chunk->sent_at = gf_trace_clock();
    ferry_status status = device->backend->copy(device, &copy, &chunk->fence);
    if (status != FERRY_OK)
        abandon(chunk, status);
    else if (block && chunk->start == 0)
        gf_tuning_under_way(op);
}

static void check_landed(gf_chunk *chunk)
{
    gf_op *op = chunk->op;
    gf_device *device = op->context->device;
    ferry_status status = op->context->lost ? FERRY_ERROR_DEVICE_LOST
                                            : device->backend->fence_poll(device, chunk->fence);
    if (status == FERRY_PENDING)
        return;
    device->backend->fence_release(device, chunk->fence);
    const char *name = op->transfer.direction == GF_UPLOAD ? "DMA up" : "DMA down";
    gf_trace_record_on(&op->context->lanes[op->transfer.direction], name,
                       (gf_trace_span){name, chunk->sent_at, op->ticket, chunk->size});
    if (status != FERRY_OK)
        abandon(chunk, status);
    else
        chunk->state =
            chunk->block && op->transfer.direction == GF_DOWNLOAD ? CHUNK_LANDED : CHUNK_DONE;
}

static void unpack(gf_chunk *chunk)
{
    gf_op *op = chunk->op;
    ferry_status status =
        op->failure != FERRY_OK
            ? op->failure
            : gf_staging_open(op->context->device, &chunk->block->pinned, &chunk->block->open);
    if (status == FERRY_OK) {
        chunk->state = CHUNK_UNPACKING;
        start_job(chunk);
    } else if (status != FERRY_PENDING) {
        gf_op_fail_running(op, status);
        chunk->state = CHUNK_DONE;
    }
}

static void collect(gf_chunk *chunk)
{
    if (chunk->state == CHUNK_UNPACKING && gf_job_done(&chunk->work.job))
        chunk->state = CHUNK_DONE;
    if (chunk->state != CHUNK_OFFLOADED || chunk->result == FERRY_PENDING)
        return;
    if (chunk->result != FERRY_OK) {
        gf_set_error("%s", chunk->cause);
        gf_op_fail_running(chunk->op, chunk->result);
    }
    if (chunk->result != FERRY_OK && !chunk->draining)
        offload(chunk, true);
    else
        chunk->state = CHUNK_DONE;
}

static void retire(ferry_context *context, gf_chunk *chunk)
{
    if (chunk->block)
        gf_staging_give_back(&context->staging, chunk->block);
    chunk->op->plan.chunks--;
    gf_list_remove(&chunk->link);
    gf_list_append(&context->free_chunks, &chunk->link);
}

static bool advance_chunks(ferry_queue *queue, bool may_call_driver, gf_pace *pace)
{
    bool moved = false;
    bool may_send = may_call_driver; /* in order */
    bool may_land = may_call_driver; /* none lands before an earlier one, so why ask */
    GF_EACH (link, &queue->chunks) {
        gf_chunk *chunk = GF_OWNER(link, gf_chunk, link);
        chunk_state before = chunk->state;
        if (before == CHUNK_SENT && may_land)
            check_landed(chunk);
        else if (before == CHUNK_READY && may_send && gf_job_done(&chunk->work.job))
            send(chunk);
        if (chunk->state == CHUNK_LANDED && may_call_driver)
            unpack(chunk);
        collect(chunk);

        may_send &= chunk->state != CHUNK_READY;
        may_land &= chunk->state != CHUNK_SENT;
        moved |= chunk->state != before;
        bool needs_cpu = chunk->block && (may_call_driver || !gf_job_done(&chunk->work.job));
        if (chunk->state == CHUNK_DONE)
            retire(queue->resource.context, chunk);
        else if (chunk->state != CHUNK_OFFLOADED)
            *pace = GF_MAX(*pace, needs_cpu ? GF_PACE_BUSY : GF_PACE_DEVICE);
    }
    return moved;
}

/* ---- Issuing ---- */

static bool take_block(gf_chunk *chunk, size_t held)
{
    gf_op *op = chunk->op;
    ferry_context *context = op->context;
    chunk->block = gf_staging_take(&context->staging, op->transfer.direction, held);
    if (!chunk->block)
        return false;
    chunk->block_offset = gf_block_place(chunk->block, chunk->size);
    if (op->transfer.direction == GF_DOWNLOAD)
        return true;

    ferry_status status =
        gf_staging_open(context->device, &chunk->block->pinned, &chunk->block->open);
    if (status == FERRY_OK) {
        start_job(chunk);
        return true;
    }
    gf_staging_give_back(&context->staging, chunk->block);
    if (status != FERRY_PENDING)
        gf_op_fail_running(op, status);
    return false;
}

static bool issue_chunks(ferry_queue *queue, gf_op *op)
{
    ferry_context *context = op->context;
    gf_plan *plan = &op->plan;
    bool staged = op->transfer.path == GF_PATH_STAGED;
    size_t count = 0;
    size_t held = 0;
    size_t ahead = 0;
    GF_EACH (link, &queue->chunks) {
        const gf_chunk *chunk = GF_OWNER(link, gf_chunk, link);
        count++;
        held += chunk->block != NULL;
        bool on_device = chunk->state == CHUNK_SENT || chunk->state == CHUNK_OFFLOADED;
        ahead += on_device ? chunk->size : 0;
    }

    size_t issued_before = plan->issued;
    while (!wholly_issued(op) && count++ < CHUNKS_PER_QUEUE &&
           ahead < (staged ? STAGED_BYTES_AHEAD : DIRECT_BYTES_AHEAD) &&
           !gf_list_empty(&context->free_chunks)) {
        gf_chunk *chunk = GF_OWNER(context->free_chunks.previous, gf_chunk, link);
        chunk->op = op;
        chunk->state = CHUNK_READY;
        chunk->start = plan->issued;
        chunk->size = gf_tuning_next_chunk(op);
        chunk->block = NULL;
        if (staged && !take_block(chunk, held++))
            break;
        gf_list_remove(&chunk->link);
        gf_list_append(&queue->chunks, &chunk->link);
        plan->issued += chunk->size;
        plan->chunks++;
        if (!staged || op->transfer.direction == GF_DOWNLOAD)
            ahead += chunk->size;
    }
    return plan->issued != issued_before;
}

static bool end_finished(ferry_queue *queue)
{
    ferry_context *context = queue->resource.context;
    bool moved = false;
    GF_EACH (link, &queue->running) {
        gf_op *op = GF_OWNER(link, gf_op, link);
        if (!wholly_issued(op) || op->plan.chunks > 0)
            break;
        gf_list_remove(link);
        queue->running_count--;
        gf_lock(&context->lock);
        gf_op_end(op);
        gf_unlock(&context->lock);
        moved = true;
    }
    return moved;
}

static void advance_agents(ferry_queue *queue, gf_step *step)
{
    GF_EACH (link, &queue->running) {
        gf_op *op = GF_OWNER(link, gf_op, link);
        if (op->transfer.path == GF_PATH_HOOKS && op->plan.chunks > 0)
            op->plan.chunks = !op->hooks->advance(op, step);
    }
}

void gf_chunks_advance(ferry_queue *queue, gf_step *step)
{
    if (queue->running_count == 0)
        return;
    ferry_context *context = queue->resource.context;
    if (context->lost) {
        GF_EACH (link, &queue->running) {
            gf_op *op = GF_OWNER(link, gf_op, link);
            if (!op->ends_with_fence) /* or else the stream has finished it */
                gf_op_fail(op, FERRY_ERROR_DEVICE_LOST, context->lost_cause);
        }
    }
    gf_op *last = GF_OWNER(queue->running.previous, gf_op, link);
    if (step->may_call_driver && !wholly_issued(last)) {
        if (last->transfer.path == GF_PATH_STAGED)
            context->staging.rings[last->transfer.direction].users_seen++;
        step->moved |= issue_chunks(queue, last);
    }
    step->moved |= advance_chunks(queue, step->may_call_driver, &step->pace);
    advance_agents(queue, step);
    step->moved |= end_finished(queue);
}

bool gf_chunks_has_jobs(ferry_queue *queue)
{
    GF_EACH (link, &queue->running) {
        gf_op *op = GF_OWNER(link, gf_op, link);
        if (op->hooks && op->hooks->has_jobs && op->hooks->has_jobs(op))
            return true;
    }
    GF_EACH (link, &queue->chunks) {
        if (!gf_job_done(&GF_OWNER(link, gf_chunk, link)->work.job))
            return true;
    }
    return false;
}
