/* Who steps the engine, and when they spin, nap or sleep. */
#include "engine/scheduler.h"
#include "object/ticket_table.h"
#include "transfer/tuning.h"

/* How long a stepper spins without getting anywhere, while copies are running and while all waits
 * on the application's work. */
#define SPIN_WHILE_RUNNING (2 * GF_MS)
#define SPIN_WHILE_BLOCKED (100 * GF_US)

/* A second waiter polls for this long before it sleeps. */
#define SPIN_BESIDE_STEPPER (20 * GF_US)

static uint64_t idle_time(ferry_context *context)
{
    uint64_t moved_at = context->stepper.moved_at;
    return gf_now() - moved_at;
}

static bool run_owners_tasks(ferry_context *context)
{
    gf_scope scope;
    if ((gf_executor_is_idle(&context->executors.blocking) &&
         gf_executor_is_idle(&context->executors.frees)) ||
        !gf_visit_begin(context, &scope))
        return false;
    bool ran = gf_executor_run(&context->executors.blocking);
    ran |= gf_executor_run(&context->executors.frees);
    gf_visit_end(context, &scope);
    return ran;
}

/* On an API that owns this thread, also runs the work that was left for it. */
static bool poll_once(ferry_context *context)
{
    bool moved = gf_engine_step(context);
    if (context->owns_thread && run_owners_tasks(context))
        moved |= gf_engine_step(context);
    return moved;
}

void gf_engine_poll(ferry_context *context)
{
    if (poll_once(context) && context->in_flight > 0)
        gf_progress_wake(context);
}

bool gf_engine_drive(ferry_context *context)
{
    if (poll_once(context))
        return true;
    if (context->stepper.pace != GF_PACE_BUSY || !gf_tuning_help_copy(context->pool))
        return false;
    context->stepper.moved_at = gf_now();
    return true;
}

static void rest(ferry_context *context, unsigned epoch)
{
    gf_progress_thread *progress = &context->progress;
    uint64_t idle = idle_time(context);
    if (context->in_flight > 0) {
        gf_back_off(idle, context->stepper.pace == GF_PACE_BUSY ? SPIN_WHILE_RUNNING : 0,
                    &progress->signal, epoch);
    } else if (gf_tick_length(idle) != GF_NEVER) {
        gf_signal_wait(&progress->signal, epoch, gf_tick_length(idle));
    } else {
        progress->parked = true;
        if (context->in_flight == 0)
            gf_signal_wait(&progress->signal, epoch, GF_NEVER);
        progress->parked = false;
    }
}

/* A thread's first call to ROCm 6 waits for the dynamic linker, whose lock may be held by a
 * constructor that waits for a transfer. So that call is made without the step lock, and only once
 * there is work, since a close waits for this thread. */
static bool meet_driver(ferry_context *context)
{
    if (context->in_flight == 0 && !context->schedule.has_pending_work)
        return false;
    gf_scope scope;
    context->busy_threads++;
    if (!gf_process_exiting() && gf_enter(context, &scope) == FERRY_OK)
        gf_leave(context, &scope);
    context->busy_threads--;
    return true;
}

static void *run(void *argument)
{
    ferry_context *context = argument;
    gf_progress_thread *progress = &context->progress;
    gf_thread_never_preempt(); /* or on a busy host a submit would last as long as its transfer */
    for (bool has_met_driver = context->owns_thread;;) {
        unsigned epoch = gf_signal_epoch(&progress->signal);
        if (progress->stopping)
            return NULL;
        if (gf_process_exiting())
            gf_signal_wait(&progress->signal, epoch, GF_NEVER);
        else if (progress->caller_is_stepping)
            gf_signal_wait(&progress->signal, epoch, gf_tick_length(0));
        else {
            has_met_driver = has_met_driver || meet_driver(context);
            if (!has_met_driver || !gf_engine_drive(context))
                rest(context, epoch);
        }
    }
}

ferry_status gf_progress_start(ferry_context *context)
{
    GF_TRY(gf_start_thread(&context->progress.thread, "ferry-progress", run, context));
    context->progress.started = true;
    return FERRY_OK;
}

void gf_progress_stop(ferry_context *context)
{
    if (!context->progress.started)
        return;
    context->progress.stopping = true;
    gf_progress_wake(context);
    gf_thread_join(context->progress.thread);
}

void gf_progress_wake(ferry_context *context)
{
    gf_signal_wake(&context->progress.signal, 1);
}

/* Steps if that is quick. True if all that is left is then to see that the device has finished. */
static bool start_in_call(const gf_op *op)
{
    ferry_context *context = op->context;
    const gf_transfer *transfer = &op->transfer;
    bool small = gf_transfer_is_small(transfer);
    bool direct = transfer->path == GF_PATH_IN_PLACE;
    if (transfer->path == GF_PATH_STREAM && op->traits.ends_with_fence &&
        (small || op->in_stream.fed_by_submitter)) {
        gf_engine_step(context);
        return true;
    }
    /* Starting a large staged transfer means waking workers, which is not the submitter's job. */
    bool moved = (small || direct || context->owns_thread) && gf_engine_step(context);
    return moved && (small || (direct && transfer->host.size <= GF_DIRECT_CHUNK));
}

void gf_engine_submitted(const gf_op *op)
{
    ferry_context *context = op->context;
    context->stepper.moved_at = gf_now();
    bool can_wait_a_tick = start_in_call(op) && !op->callback && context->in_flight <= 1;
    if (context->progress.parked || !(can_wait_a_tick || context->progress.caller_is_stepping))
        gf_progress_wake(context);
}

/* Steps in the progress thread's place for as long as things move, which spares a hop between
 * threads. */
static void step_as_caller(gf_op *op, uint64_t deadline)
{
    ferry_context *context = op->context;
    gf_scope scope;
    bool inside = gf_visit_begin(context, &scope); /* once, and not for every step */
    while (op->status == FERRY_PENDING && (deadline == GF_NEVER || gf_now() < deadline)) {
        if (gf_engine_drive(context))
            continue;
        uint64_t idle = idle_time(context);
        if (idle >
            (context->stepper.pace == GF_PACE_BLOCKED ? SPIN_WHILE_BLOCKED : SPIN_WHILE_RUNNING))
            break;
        gf_spin(context->stepper.pace == GF_PACE_BUSY ? idle : 0);
    }
    if (inside)
        gf_visit_end(context, &scope);
}

void gf_engine_wait(gf_op *op, uint64_t timeout_ns)
{
    ferry_context *context = op->context;
    uint64_t start = gf_now();
    uint64_t deadline = gf_deadline(timeout_ns);
    poll_once(context);
    while (op->status == FERRY_PENDING && !gf_process_exiting()) {
        if (!atomic_exchange(&context->progress.caller_is_stepping, true)) {
            step_as_caller(op, deadline);
            context->progress.caller_is_stepping = false;
            if (context->in_flight > 0)
                gf_progress_wake(context);
        } else if (poll_once(context) || gf_now() - start < SPIN_BESIDE_STEPPER) {
            if (gf_now() < deadline)
                continue;
        }
        unsigned epoch = gf_signal_epoch(&op->ended);
        uint64_t now = gf_now();
        if (op->status != FERRY_PENDING || now >= deadline)
            return;
        /* The progress thread cannot call a driver that this thread may own, so then we must come
         * back. */
        uint64_t nap = context->owns_thread ? gf_nap_length(idle_time(context)) : 100 * GF_MS;
        gf_signal_wait(&op->ended, epoch, GF_MIN(nap, deadline - now));
    }
}

ferry_status gf_wait(ferry_ticket ticket, uint64_t timeout_ns)
{
    gf_op *op = NULL;
    GF_TRY(gf_process_check());
    ferry_status status = gf_ticket_table_find(ticket, &op);
    if (status < 0 && gf_ticket_table_issued(ticket))
        gf_ticket_table_mark_reported(ticket);
    if (!op)
        return status;
    if (timeout_ns == 0) {
        /* Workers are not woken by a render thread's step. */
        if (poll_once(op->context) && op->context->owns_thread &&
            op->context->stepper.pace == GF_PACE_BUSY)
            gf_progress_wake(op->context);
    } else {
        gf_trace_span span = {"wait", gf_trace_clock(), ticket, op->transfer.host.size};
        gf_nvtx_push("gpuferry wait");
        gf_engine_wait(op, timeout_ns);
        gf_nvtx_pop();
        gf_trace_end(span);
    }
    status = gf_op_report(op);
    gf_op_release(op);
    if (status == FERRY_PENDING)
        GF_TRY(gf_process_check());
    return status;
}
