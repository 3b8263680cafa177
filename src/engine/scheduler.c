/* One step: starts the operations whose time has come, and advances those that are running. */
#include "engine/scheduler.h"

/* A bound on one step, so that no kind of work crowds out the rest. */
#define STARTS_PER_QUEUE 8

/* Drops the lock around the driver's calls, as do all below that say "under the lock". */
static ferry_status poll_start_fence(gf_op *op)
{
    ferry_context *context = op->context;
    const gf_backend *backend = context->backend;
    gf_fence *fence = op->waits.fence;
    if (!fence && !context->lost)
        return FERRY_OK;
    gf_unlock(&context->lock);
    ferry_status status =
        context->lost ? FERRY_ERROR_DEVICE_LOST : backend->fence_poll(context->device, fence);
    if (status == FERRY_ERROR_DEVICE_LOST) {
        gf_context_lose(context);
        /* The stream may have finished the operation before the device was lost. */
        bool finished = fence && op->traits.ends_with_fence && backend->streams &&
                        backend->fence_poll(context->device, fence) == FERRY_OK;
        status = finished ? FERRY_OK : gf_fail(status, "%s", context->lost_cause);
    }
    gf_lock(&context->lock);
    return status;
}

/* False if the fence should be asked once more: committed work may still be using the user's
 * memory, and it may have been only the poll that failed. */
static bool note_failed_fence(gf_op *op, ferry_status status)
{
    bool first = !gf_op_failed(op);
    if (status != FERRY_ERROR_DEVICE_LOST)
        gf_set_error("the work that it waited for failed: %s", ferry_last_error());
    gf_op_fail(op, status, ferry_last_error());
    return !first || op->state != GF_OP_COMMITTED || status == FERRY_ERROR_DEVICE_LOST;
}

/* Under the lock. True if it is now running on its queue. */
static bool go_on(gf_op *op)
{
    ferry_context *context = op->context;
    /* Streams may yet be told to wait for a fence that ends it. */
    gf_fence *passed = op->traits.ends_with_fence ? NULL : op->waits.fence;
    if (passed)
        op->waits.fence = NULL;
    bool starts = !gf_op_hand_on(op);
    bool runs = starts && op->queue;
    if (runs)
        gf_op_start(op);
    else if (starts)
        gf_op_end(op);
    if (passed) {
        gf_unlock(&context->lock);
        context->backend->fence_release(context->device, passed);
        gf_lock(&context->lock);
    }
    return runs;
}

/* Under the lock. Polls the start fence of an operation that waits for nothing else. True if it is
 * now running. */
static bool try_start(gf_op *op, gf_step *step)
{
    bool runs = false;
    gf_op_retain(op);
    ferry_status status = poll_start_fence(op);
    bool committed = op->state == GF_OP_COMMITTED;
    bool cancelled = op->state >= GF_OP_RUNNING; /* meanwhile */
    bool waits = !cancelled && (status == FERRY_PENDING || op->waits.fence_borrowers > 0 ||
                                (status != FERRY_OK && !note_failed_fence(op, status)));
    if (!waits && !cancelled && (status == FERRY_OK || committed))
        runs = go_on(op);
    else if (!waits && !cancelled && gf_op_has_given_up(op))
        gf_op_end_in_turn(op);
    else if (!waits && !cancelled)
        gf_op_end(op);
    step->moved |= !waits;
    if (waits && committed && op->transfer.host.size > 0 &&
        !op->traits.ends_with_fence) /* a copy of ours is running */
        step->pace = GF_MAX(step->pace, GF_PACE_DEVICE);
    gf_op_release(op);
    return runs;
}

/* The queue's first waiting operation, unless other operations, a hold or its failure keep that
 * back. */
static gf_op *next_on(ferry_queue *queue)
{
    gf_op *op = gf_list_empty(&queue->waiting) ? NULL : GF_OWNER(queue->waiting.next, gf_op, link);
    return op && op->waits.unmet == 0 && op->waits.holds == 0 && !gf_op_has_given_up(op) ? op
                                                                                         : NULL;
}

static void start_next(ferry_queue *queue, gf_step *step)
{
    if (!queue->has_waiting || !step->may_call_driver)
        return;
    ferry_context *context = queue->resource.context;
    gf_lock(&context->lock);
    gf_op *op = next_on(queue);
    bool runs = op && gf_chunks_admits(queue, op) && try_start(op, step);
    gf_unlock(&context->lock);
    if (runs)
        gf_chunks_add(queue, op);
}

/* A queue that only dependencies can wake leaves the schedule, and costs nothing until then. */
static void unschedule_if_idle(ferry_queue *queue)
{
    if (queue->running_count > 0)
        return;
    ferry_context *context = queue->resource.context;
    gf_lock(&context->lock);
    if (!next_on(queue)) {
        queue->scheduled = false;
        gf_list_remove(&queue->schedule_link);
        gf_resource_release(&queue->resource);
    }
    gf_unlock(&context->lock);
}

static void step_queue(ferry_queue *queue, gf_step *step)
{
    bool moved = step->moved;
    for (int starts = 0; starts < STARTS_PER_QUEUE; starts++) {
        step->moved = false;
        start_next(queue, step);
        if (starts == 0 || step->moved)
            gf_chunks_advance(queue, step);
        if (!step->moved)
            break;
        moved = true;
    }
    unschedule_if_idle(queue);
    step->moved = moved;
}

/* Under the lock. */
static void release_fences(ferry_context *context)
{
    while (!gf_list_empty(&context->schedule.fences_to_release)) {
        gf_op *op = GF_OWNER(context->schedule.fences_to_release.next, gf_op, link);
        if (op->waits.fence_borrowers > 0)
            return;
        gf_list_remove(&op->link);
        gf_unlock(&context->lock);
        context->backend->fence_release(context->device, op->waits.fence);
        gf_op_release(op);
        gf_lock(&context->lock);
    }
}

/* Under the lock. */
static void poll_in_turn(gf_watch *watch, gf_step *step)
{
    size_t turns = GF_MIN(watch->count, GF_WATCHED_PER_STEP);
    for (gf_link *link = NULL; turns-- > 0 && (link = gf_list_take(&watch->ops));) {
        gf_list_append(&watch->ops, link);
        try_start(GF_OWNER(link, gf_op, link), step);
    }
}

static void take_pending_work(ferry_context *context, gf_step *step)
{
    gf_schedule *schedule = &context->schedule;
    gf_lock(&context->lock);
    if (step->may_call_driver) {
        poll_in_turn(&schedule->stale, step);
        poll_in_turn(&schedule->fresh, step);
        release_fences(context);
    }
    gf_list_splice(&context->stepper.active, &schedule->woken);
    schedule->has_pending_work = schedule->fresh.count + schedule->stale.count > 0 ||
                                 !gf_list_empty(&schedule->fences_to_release);
    gf_unlock(&context->lock);
}

static bool step_all(ferry_context *context, bool may_call_driver)
{
    gf_step step = {.may_call_driver = may_call_driver,
                    .brief = context->owns_thread && may_call_driver &&
                             !context->progress.caller_is_stepping};
    if (context->schedule.has_pending_work)
        take_pending_work(context, &step);
    GF_EACH (link, &context->stepper.active)
        step_queue(GF_OWNER(link, ferry_queue, schedule_link), &step);
    context->stepper.pace = step.pace;

    /* Queues take turns to be first in line for staging. */
    gf_link *first = step.moved ? gf_list_take(&context->stepper.active) : NULL;
    if (first)
        gf_list_append(&context->stepper.active, first);
    for (size_t i = 0; i < GF_COUNT(context->staging.pools) && may_call_driver; i++) {
        gf_block_pool *pool = &context->staging.pools[i];
        pool->users = pool->users_seen;
        pool->users_seen = 0;
    }
    return step.moved;
}

bool gf_engine_step(ferry_context *context)
{
    if (!gf_try_lock(&context->stepper.lock))
        return false;
    bool moved = false;
    if (!context->stepper.halted && !gf_process_exiting() &&
        (context->schedule.has_pending_work || !gf_list_empty(&context->stepper.active))) {
        gf_scope scope;
        ferry_status status = gf_enter(context, &scope);
        bool wrong_thread = status == FERRY_ERROR_WRONG_THREAD || status == FERRY_PENDING;
        if (status != FERRY_OK && !wrong_thread)
            gf_context_lose(context);
        moved = step_all(context, !wrong_thread);
        if (status == FERRY_OK)
            gf_leave(context, &scope);
    }
    gf_unlock(&context->stepper.lock);
    if (moved)
        context->stepper.moved_at = gf_now();
    return moved;
}

/* Under the lock. */
static void cancel_if_blocked(gf_op *op)
{
    if (!op->waits.fence || poll_start_fence(op) != FERRY_PENDING || op->state != GF_OP_WAITING)
        return;
    gf_op_fail(op, FERRY_ERROR_CANCELLED,
               "cancelled by ferry_close, since it waited for the application's work");
    gf_op_end(op);
}

void gf_engine_cancel_blocked(ferry_context *context)
{
    gf_scope scope;
    if (gf_enter(context, &scope) != FERRY_OK)
        return;
    gf_link seen;
    gf_list_init(&seen);
    gf_lock(&context->stepper.lock);
    gf_lock(&context->lock);
    for (gf_link *link = NULL; (link = gf_list_take(&context->schedule.cancellable));) {
        gf_op *op = GF_OWNER(link, gf_op, cancellable_link);
        gf_list_append(&seen, link);
        gf_op_retain(op);
        cancel_if_blocked(op);
        gf_op_release(op);
    }
    gf_list_splice(&context->schedule.cancellable, &seen);
    gf_unlock(&context->lock);
    gf_unlock(&context->stepper.lock);
    gf_leave(context, &scope);
}

void gf_engine_halt(ferry_context *context)
{
    gf_lock(&context->stepper.lock);
    step_all(context, true); /* releases queues and fences */
    context->stepper.halted = true;
    gf_unlock(&context->stepper.lock);
}

bool gf_engine_is_quiet(ferry_context *context)
{
    if (!gf_try_lock(&context->stepper.lock))
        return false;
    bool quiet = context->busy_threads == 0;
    GF_EACH (link, &context->stepper.active)
        quiet &= !gf_chunks_has_jobs(GF_OWNER(link, ferry_queue, schedule_link));
    gf_unlock(&context->stepper.lock);
    for (gf_part *part = context->parts; part; part = part->next)
        quiet &= !part->type->is_quiet || part->type->is_quiet(part);
    if (!quiet)
        gf_pool_wake(context->pool, 1);
    return quiet && gf_executor_is_quiet(&context->executors.callbacks) &&
           gf_executor_is_quiet(&context->executors.frees) &&
           gf_executor_is_quiet(&context->executors.blocking);
}
