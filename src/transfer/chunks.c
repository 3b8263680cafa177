#include "transfer/chunks.h"

#include "transfer/tuning.h"

#include <stdlib.h>

#define CHUNKS_PER_QUEUE 32
#define RUNNING_PER_QUEUE 64

/* Enough on the device to cover a late step, and no more, since other queues wait behind it. */
#define STAGED_BYTES_AHEAD (16 * GF_MIB)
#define DIRECT_BYTES_AHEAD (64 * GF_MIB)
/* The same for the workers, where no shortage of staging sees to it. */
#define JOBS_AHEAD 8

ferry_status gf_chunks_create(ferry_context *context)
{
    gf_chunk_pool *pool = context->stepper.chunks = calloc(1, sizeof *pool);
    if (!pool)
        return gf_out_of_memory("a context");
    gf_list_init(&pool->free);
    for (size_t i = 0; i < GF_COUNT(pool->chunks); i++)
        gf_list_append(&pool->free, &pool->chunks[i].link);
    return FERRY_OK;
}

void gf_chunks_destroy(ferry_context *context)
{
    free(context->stepper.chunks);
}

static bool wholly_issued(const gf_op *op)
{
    return gf_op_failed(op) || op->plan.issued == op->transfer.host.size;
}

/* The device moves the whole transfer with one command, so its other chunks are only CPU copies. */
static bool only_copying_is_left(const gf_op *op)
{
    return op->plan.issued > 0 && op->transfer.device_side->moves_all_at_once;
}

/* The device keeps copies in one direction in order, but workers do not, and the driver route goes
 * its own way. */
static bool conflict(const gf_op *earlier_op, const gf_op *later_op)
{
    const gf_transfer *earlier = &earlier_op->transfer;
    const gf_transfer *later = &later_op->transfer;
    if (earlier_op->traits.exclusive || later_op->traits.exclusive)
        return true;
    if (earlier->host.size == 0 || later->host.size == 0)
        return false;
    if (earlier->direction != later->direction || earlier->path == GF_PATH_BLOCKING ||
        later->path == GF_PATH_BLOCKING)
        return true;
    return later->direction == GF_DOWNLOAD && gf_transfers_overlap(earlier, later);
}

bool gf_chunks_admits(ferry_queue *queue, const gf_op *op)
{
    if (queue->running_count >= RUNNING_PER_QUEUE)
        return false;
    GF_EACH (link, &queue->running) {
        const gf_op *earlier = GF_OWNER(link, gf_op, link);
        /* A failure reaches those behind it only at its end, and they must not have begun. */
        if (gf_op_failed(earlier) || !(wholly_issued(earlier) || only_copying_is_left(earlier)) ||
            conflict(earlier, op))
            return false;
    }
    return true;
}

void gf_chunks_add(ferry_queue *queue, gf_op *op)
{
    GF_ASSERT_LOCKED(&op->context->stepper.lock);
    gf_list_append(&queue->running, &op->link);
    queue->running_count++;
    if (op->transfer.path == GF_PATH_STREAM || op->transfer.host.size == 0) {
        op->plan.issued = op->transfer.host.size;
        return;
    }
    gf_tuning_plan(op, op->context->staging.block_size);
    if (op->transfer.path == GF_PATH_STAGED && !op->transfer.device_side->moves_all_at_once)
        gf_pool_wake(op->context->pool,
                     op->plan.style.workers); /* for a download, while its first chunk travels */
}

/* What a queue has in flight. */
typedef struct load {
    size_t chunks;
    size_t staged;
    size_t bytes_ahead; /* on the device */
} load;

static load load_of(ferry_queue *queue)
{
    load sum = {0};
    GF_EACH (link, &queue->chunks) {
        const gf_chunk *chunk = GF_OWNER(link, gf_chunk, link);
        bool on_device = chunk->state == GF_CHUNK_SENT || chunk->state == GF_CHUNK_OFFLOADED;
        sum.chunks++;
        sum.staged += chunk->staging != NULL;
        sum.bytes_ahead += on_device ? chunk->size : 0;
    }
    return sum;
}

static bool may_issue(gf_op *op, const load *now, gf_step *step)
{
    if (wholly_issued(op) || now->chunks >= CHUNKS_PER_QUEUE ||
        gf_list_empty(&op->context->stepper.chunks->free))
        return false;
    bool staged = op->transfer.path == GF_PATH_STAGED;
    if (op->plan.most_staged && now->staged >= op->plan.most_staged)
        return false;
    if (!only_copying_is_left(op))
        return step->may_call_driver &&
               now->bytes_ahead < (staged ? STAGED_BYTES_AHEAD : DIRECT_BYTES_AHEAD);
    /* The first chunk gets the staging filled and opened. */
    if (op->plan.issued == op->transfer.row_bytes && op->plan.chunks > 0)
        return false;
    step->pace = GF_PACE_BUSY;
    if (!step->brief)
        gf_tuning_look_at_pages(op, 0);
    return !step->brief && op->plan.chunks < JOBS_AHEAD;
}

static void issue_chunks(ferry_queue *queue, gf_op *op, gf_step *step)
{
    gf_plan *plan = &op->plan;
    const gf_device_side *side = op->transfer.device_side;
    if (step->may_call_driver && op->transfer.path == GF_PATH_STAGED && !op->transfer.row_bytes)
        op->context->staging.pools[op->transfer.direction].users_seen++;
    for (load now = load_of(queue); may_issue(op, &now, step); now.chunks++) {
        gf_chunk *chunk = GF_OWNER(op->context->stepper.chunks->free.previous, gf_chunk, link);
        chunk->op = op;
        chunk->start = plan->issued;
        chunk->size = side->fit(op, chunk->start, gf_tuning_next_chunk(op));
        chunk->staging = NULL;
        chunk->starts_again = false;
        if (side->take && !side->take(chunk, now.staged++))
            break;
        bool host_is_first =
            chunk->staging && (op->transfer.direction == GF_UPLOAD || only_copying_is_left(op));
        chunk->state = host_is_first ? GF_CHUNK_NEW : GF_CHUNK_READY;
        now.bytes_ahead += host_is_first ? 0 : chunk->size;
        gf_list_remove(&chunk->link);
        gf_list_append(&queue->chunks, &chunk->link);
        plan->issued += chunk->size;
        plan->chunks++;
        step->moved = true;
    }
}

static void retire(gf_chunk *chunk)
{
    gf_op *op = chunk->op;
    if (op->transfer.device_side->give_back)
        op->transfer.device_side->give_back(chunk);
    op->plan.chunks--;
    gf_list_remove(&chunk->link);
    gf_list_append(&op->context->stepper.chunks->free, &chunk->link);
}

static gf_pace pace_of(gf_chunk *chunk, const gf_step *step)
{
    if (chunk->state == GF_CHUNK_OFFLOADED)
        return GF_PACE_BLOCKED;
    bool cpu_is_next = chunk->staging && step->may_call_driver &&
                       !chunk->op->transfer.device_side->moves_all_at_once;
    return cpu_is_next || chunk->state == GF_CHUNK_COPYING ? GF_PACE_BUSY : GF_PACE_DEVICE;
}

static void advance_chunks(ferry_queue *queue, gf_step *step)
{
    bool may_send = step->may_call_driver;
    bool may_land = step->may_call_driver; /* none lands before an earlier one, so why ask */
    GF_EACH (link, &queue->chunks) {
        gf_chunk *chunk = GF_OWNER(link, gf_chunk, link);
        gf_chunk_state before = chunk->state;
        gf_chunk_advance(chunk, step, may_send, may_land);
        if (chunk->state == GF_CHUNK_SENT && !chunk->fence)
            gf_chunk_advance(chunk, step, may_send, may_land);
        bool packing = chunk->op->transfer.direction == GF_UPLOAD &&
                       (chunk->state == GF_CHUNK_NEW || chunk->state == GF_CHUNK_COPYING);
        may_send &= !packing && chunk->state != GF_CHUNK_READY && !chunk->starts_again;
        may_land &= chunk->state != GF_CHUNK_SENT;
        step->moved |= chunk->state != before;
        if (chunk->state == GF_CHUNK_DONE)
            retire(chunk);
        else
            step->pace = GF_MAX(step->pace, pace_of(chunk, step));
    }
}

static void end_finished(ferry_queue *queue, gf_step *step)
{
    ferry_context *context = queue->resource.context;
    GF_EACH (link, &queue->running) {
        gf_op *op = GF_OWNER(link, gf_op, link);
        /* A stream has passed it, and the feeder is about to see that. */
        bool feeding = op->in_stream.segments > 0;
        if (feeding)
            step->pace = GF_MAX(step->pace, GF_PACE_DEVICE);
        if (feeding || !wholly_issued(op) || op->plan.chunks > 0)
            return;
        if (op->in_stream.skipped)
            gf_op_fail(op, FERRY_ERROR_DEVICE_LOST, context->lost_cause);
        gf_list_remove(link);
        queue->running_count--;
        gf_lock(&context->lock);
        gf_op_end(op);
        gf_unlock(&context->lock);
        step->moved = true;
    }
}

void gf_chunks_advance(ferry_queue *queue, gf_step *step)
{
    ferry_context *context = queue->resource.context;
    GF_ASSERT_LOCKED(&context->stepper.lock);
    GF_EACH (link, &queue->running) {
        gf_op *op = GF_OWNER(link, gf_op, link);
        /* One that ends with a fence is only here once its stream has finished it. */
        if (context->lost && !op->traits.ends_with_fence)
            gf_op_fail(op, FERRY_ERROR_DEVICE_LOST, context->lost_cause);
        if (!wholly_issued(op))
            issue_chunks(queue, op, step);
    }
    advance_chunks(queue, step);
    GF_EACH (link, &queue->running) { /* a first chunk may just have opened the way for the rest */
        gf_op *op = GF_OWNER(link, gf_op, link);
        if (!wholly_issued(op) && only_copying_is_left(op) && op->plan.chunks == 0) {
            issue_chunks(queue, op, step);
            advance_chunks(queue, step);
        }
    }
    end_finished(queue, step);
}

bool gf_chunks_has_jobs(ferry_queue *queue)
{
    GF_EACH (link, &queue->chunks) {
        if (!gf_job_done(&GF_OWNER(link, gf_chunk, link)->work.job))
            return true;
    }
    return false;
}

void gf_chunks_pack_now(gf_op *op, gf_pinned *staging)
{
    gf_chunk chunks[JOBS_AHEAD / 2] = {0};
    gf_plan *plan = &op->plan;
    gf_tuning_plan(op, 0);
    uint64_t moved_at = gf_now();
    for (size_t turn = 0, idle = 0; idle < GF_COUNT(chunks); turn++) {
        gf_chunk *chunk = &chunks[turn % GF_COUNT(chunks)];
        while (!gf_job_done(&chunk->work.job)) {
            if (!gf_tuning_help_copy(op->context->pool))
                gf_spin(gf_now() - moved_at);
        }
        *chunk = (gf_chunk){.op = op, .start = plan->issued, .staging = staging};
        chunk->size = op->transfer.device_side->fit(op, chunk->start, gf_tuning_next_chunk(op));
        plan->issued += chunk->size;
        if (chunk->size > 0)
            gf_chunk_start_job(chunk);
        idle += chunk->size == 0;
    }
}
