#include "engine/engine.h"

#include "engine/exit.h"
#include "inline/feeder.h"
#include "transfer/chunks.h"

/* A bound on one step, so that no kind of work crowds out the rest. */
#define STARTS_PER_QUEUE 8

/* Under the lock, which it drops. */
static ferry_status poll_gate(gf_op *op)
{
    ferry_context *context = op->context;
    gf_fence *gate = op->start_fence;
    if (!gate && !context->lost)
        return FERRY_OK;
    gf_unlock(&context->lock);
    ferry_status status = context->lost ? FERRY_ERROR_DEVICE_LOST
                                        : context->backend->fence_poll(context->device, gate);
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(context);
    gf_lock(&context->lock);
    if (status != FERRY_ERROR_DEVICE_LOST)
        return status;
    /* The stream may have finished the operation before the device was lost. */
    bool finished = gate && op->ends_with_fence && context->backend->fence_had_passed &&
                    context->backend->fence_had_passed(context->device, gate);
    return finished ? FERRY_OK : gf_fail(status, "%s", context->lost_cause);
}

/* Under the lock, which it drops. */
static void send_on(gf_op *op)
{
    ferry_context *context = op->context;
    gf_fence *passed =
        op->ends_with_fence ? NULL : op->start_fence; /* streams may yet wait for its end */
    if (passed)
        op->start_fence = NULL;
    gf_op_send_on(op);
    gf_unlock(&context->lock);
    if (passed)
        context->backend->fence_release(context->device, passed);
    gf_lock(&context->lock);
}

/* Notes a failed gate. False if it should be asked once more: committed work may still be using the
 * user's memory, and it may have been only the poll that failed. */
static bool note_failure(gf_op *op, ferry_status status)
{
    bool first = op->failure == FERRY_OK;
    if (status != FERRY_ERROR_DEVICE_LOST)
        gf_set_error("the work that it waited for failed: %s", ferry_last_error());
    gf_op_fail(op, status,
               status == FERRY_ERROR_DEVICE_LOST ? op->context->lost_cause : ferry_last_error());
    return !first || !op->committed || status == FERRY_ERROR_DEVICE_LOST;
}

/* Polls the gate of an unstarted operation and, unless that is pending, starts the operation; one
 * that cannot go on is ended. Called under the lock, which it drops around the driver's calls. */
static ferry_status pass_gate(gf_op *op, bool *started)
{
    *started = false;
    gf_op_retain(op);
    ferry_status status = poll_gate(op);
    if (op->started) { /* cancelled meanwhile */
        status = FERRY_ERROR_CANCELLED;
    } else if (status == FERRY_PENDING || op->fence_borrowers > 0 ||
               (status != FERRY_OK && !note_failure(op, status))) {
        status = FERRY_PENDING;
    } else if ((status == FERRY_OK || op->committed) && gf_op_needs_sending_on(op)) {
        send_on(op);
    } else if ((status == FERRY_OK || op->committed) && op->queue) {
        *started = true;
        gf_op_start(op);
    } else {
        gf_op_end(op);
    }
    gf_op_release(op);
    return status;
}

/* Starts the queue's first waiting operation if its time has come. */
static bool start_next(ferry_queue *queue)
{
    if (!queue->has_waiting)
        return false;
    ferry_context *context = queue->resource.context;
    bool moved = false;
    bool started = false;
    gf_lock(&context->lock);
    gf_op *op = GF_OWNER(queue->waiting.next, gf_op, link);
    if (!gf_list_empty(&queue->waiting) && op->unmet == 0 && gf_chunks_admits(queue, op))
        moved = pass_gate(op, &started) != FERRY_PENDING;
    gf_unlock(&context->lock);
    if (started)
        gf_chunks_add(queue, op);
    return moved;
}

/* A queue that only dependencies can wake leaves the schedule, and costs nothing until then. */
static void unschedule_if_idle(ferry_queue *queue)
{
    if (queue->running_count > 0)
        return;
    ferry_context *context = queue->resource.context;
    gf_lock(&context->lock);
    if (gf_list_empty(&queue->waiting) || GF_OWNER(queue->waiting.next, gf_op, link)->unmet > 0) {
        queue->scheduled = false;
        gf_list_remove(&queue->schedule_link);
        gf_resource_drop(&queue->resource);
    }
    gf_unlock(&context->lock);
}

static void step_queue(ferry_queue *queue, gf_step *step)
{
    gf_step own = {step->may_call_driver, step->may_call_driver && start_next(queue), step->pace};
    for (int starts = 1;; starts++) {
        gf_chunks_advance(queue, &own);
        if (!own.may_call_driver || !own.moved || starts == STARTS_PER_QUEUE || !start_next(queue))
            break;
    }
    unschedule_if_idle(queue);
    step->moved |= own.moved;
    step->pace = own.pace;
}

/* Under the lock, which it drops. */
static void release_fences(ferry_context *context)
{
    while (!gf_list_empty(&context->fences_to_release)) {
        gf_op *op = GF_OWNER(context->fences_to_release.next, gf_op, link);
        if (op->fence_borrowers > 0)
            return;
        gf_list_remove(&op->link);
        gf_unlock(&context->lock);
        context->backend->fence_release(context->device, op->start_fence);
        gf_op_release(op);
        gf_lock(&context->lock);
    }
}

/* Under the lock, which it drops. */
static bool poll_in_turn(gf_watch *watch)
{
    bool moved = false;
    size_t turns = GF_MIN(watch->count, GF_WATCHED_PER_STEP);
    for (gf_link *link = NULL; turns-- > 0 && (link = gf_list_take(&watch->ops));) {
        gf_list_append(&watch->ops, link);
        bool started = false;
        moved |= pass_gate(GF_OWNER(link, gf_op, link), &started) != FERRY_PENDING;
    }
    return moved;
}

static bool take_pending_work(ferry_context *context, bool may_call_driver)
{
    bool moved = false;
    gf_lock(&context->lock);
    if (may_call_driver) {
        moved = poll_in_turn(&context->stale);
        moved |= poll_in_turn(&context->fresh);
        release_fences(context);
    }
    gf_list_splice(&context->active, &context->woken);
    context->has_pending_work = context->fresh.count + context->stale.count > 0 ||
                                !gf_list_empty(&context->fences_to_release);
    gf_unlock(&context->lock);
    return moved;
}

static bool step_all(ferry_context *context, bool may_call_driver)
{
    gf_step step = {may_call_driver,
                    context->has_pending_work && take_pending_work(context, may_call_driver),
                    GF_PACE_BLOCKED};
    GF_EACH (link, &context->active)
        step_queue(GF_OWNER(link, ferry_queue, schedule_link), &step);
    context->pace = step.pace;

    /* Queues take turns to be first in line for staging. */
    gf_link *first = step.moved ? gf_list_take(&context->active) : NULL;
    if (first)
        gf_list_append(&context->active, first);
    for (size_t i = 0; i < GF_COUNT(context->staging.rings) && may_call_driver; i++) {
        gf_ring *ring = &context->staging.rings[i];
        ring->users = ring->users_seen;
        ring->users_seen = 0;
    }
    return step.moved;
}

bool gf_engine_step(ferry_context *context)
{
    if (!gf_try_lock(&context->step_lock))
        return false;
    bool moved = false;
    if (!context->halted && !gf_process_exiting() &&
        (context->has_pending_work || !gf_list_empty(&context->active))) {
        gf_scope scope;
        ferry_status status = gf_enter(context, &scope);
        bool wrong_thread = status == FERRY_ERROR_WRONG_THREAD || status == FERRY_PENDING;
        if (status != FERRY_OK && !wrong_thread)
            gf_context_lose(context);
        moved = step_all(context, !wrong_thread);
        if (status == FERRY_OK)
            gf_leave(context, &scope);
    }
    gf_unlock(&context->step_lock);
    if (moved)
        context->moved_at = gf_now();
    return moved;
}

/* Under the lock, which it drops. */
static void cancel_if_blocked(gf_op *op)
{
    if (op->started || op->committed || !op->start_fence || poll_gate(op) != FERRY_PENDING ||
        op->started)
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
    gf_lock(&context->step_lock);
    gf_lock(&context->lock);
    for (gf_link *link = NULL; (link = gf_list_take(&context->unstarted));) {
        gf_op *op = GF_OWNER(link, gf_op, unstarted_link);
        gf_list_append(&seen, link);
        gf_op_retain(op);
        cancel_if_blocked(op);
        gf_op_release(op);
    }
    gf_list_splice(&context->unstarted, &seen);
    gf_unlock(&context->lock);
    gf_unlock(&context->step_lock);
    gf_leave(context, &scope);
}

void gf_engine_halt(ferry_context *context)
{
    gf_lock(&context->step_lock);
    step_all(context, true); /* lets go of queues and gates */
    context->halted = true;
    gf_unlock(&context->step_lock);
}

static bool is_quiet(gf_executor *executor)
{
    return !executor->running || gf_executor_is_current(executor);
}

bool gf_engine_is_quiet(ferry_context *context)
{
    if (!gf_try_lock(&context->step_lock))
        return false;
    bool quiet = gf_feeder_is_quiet(context) && context->ring_steps == 0;
    GF_EACH (link, &context->active)
        quiet &= !gf_chunks_has_jobs(GF_OWNER(link, ferry_queue, schedule_link));
    gf_unlock(&context->step_lock);
    if (!quiet)
        gf_pool_wake(1);
    return quiet && is_quiet(&context->callbacks) && is_quiet(&context->frees) &&
           is_quiet(&context->blocking) && is_quiet(&context->launcher);
}
