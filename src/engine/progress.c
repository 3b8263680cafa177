/* Who steps the engine, and when they spin, nap or sleep. */
#include "copy/pool.h"
#include "engine/engine.h"
#include "engine/exit.h"
#include "transfer/tuning.h"

/* How long a stepper spins without getting anywhere, while copies are running and while all waits
 * on the application's work. */
#define SPIN_WHILE_RUNNING (2 * GF_MS)
#define SPIN_WHILE_BLOCKED (100 * GF_US)

#define SHORTEST_NAP (20 * GF_US)
#define LONGEST_NAP (500 * GF_US)

/* After the last work the progress thread ticks for a while before it parks. A small transfer can
 * count on the next tick, and spare its submitter the cost of a wake. */
#define TICK GF_MS
#define TICKING (10 * GF_MS)

static uint64_t idle_time(ferry_context *context)
{
    uint64_t moved_at = context->moved_at;
    return gf_now() - moved_at;
}

/* Naps grow with the wait, so they add at most an eighth to it. */
static uint64_t nap_length(uint64_t idle)
{
    return GF_MIN(GF_MAX(idle / 8, SHORTEST_NAP), LONGEST_NAP);
}

static bool run_owners_tasks(ferry_context *context)
{
    gf_scope scope;
    if ((gf_executor_is_idle(&context->blocking) && gf_executor_is_idle(&context->frees)) ||
        !gf_visit_begin(context, &scope))
        return false;
    bool ran = gf_executor_run(&context->blocking);
    ran |= gf_executor_run(&context->frees);
    gf_visit_end(context, &scope);
    return ran;
}

bool gf_engine_poll_once(ferry_context *context)
{
    bool moved = gf_engine_step(context);
    if (context->owns_thread && run_owners_tasks(context))
        moved |= gf_engine_step(context);
    return moved;
}

bool gf_engine_help_copy(void)
{
    bool needed = gf_pool_workers() < GF_ENOUGH_WORKERS || gf_pool_awake() == 0;
    return gf_pool_help(needed ? SIZE_MAX : GF_SHORT_PIECE);
}

bool gf_engine_drive(ferry_context *context)
{
    if (gf_engine_poll_once(context))
        return true;
    if (context->pace != GF_PACE_BUSY || !gf_engine_help_copy())
        return false;
    context->moved_at = gf_now();
    return true;
}

static void rest(ferry_context *context, unsigned epoch)
{
    gf_progress_thread *progress = &context->progress;
    uint64_t idle = idle_time(context);
    if (context->in_flight > 0) {
        if (context->pace == GF_PACE_BUSY && idle < SPIN_WHILE_RUNNING)
            gf_spin(idle);
        else
            gf_signal_wait(&progress->signal, epoch, nap_length(idle));
    } else if (idle < TICKING) {
        gf_signal_wait(&progress->signal, epoch, TICK);
    } else {
        progress->parked = true;
        if (context->in_flight == 0)
            gf_signal_wait(&progress->signal, epoch, GF_NEVER);
        progress->parked = false;
    }
}

static void *run(void *argument)
{
    ferry_context *context = argument;
    gf_progress_thread *progress = &context->progress;
    for (;;) {
        unsigned epoch = gf_signal_epoch(&progress->signal);
        if (progress->stopping)
            return NULL;
        if (gf_process_exiting())
            gf_signal_wait(&progress->signal, epoch, GF_NEVER);
        else if (progress->caller_is_stepping)
            gf_signal_wait(&progress->signal, epoch, TICK);
        else if (!gf_engine_drive(context))
            rest(context, epoch);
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

void gf_engine_submitted(const gf_op *op)
{
    ferry_context *context = op->context;
    const gf_transfer *transfer = &op->transfer;
    bool small = gf_transfer_is_small(transfer);
    bool direct = transfer->path == GF_PATH_IN_PLACE;
    context->moved_at = gf_now();
    /* Starting a large staged transfer means waking workers, which is not the submitter's job. */
    bool under_way = (small || direct || context->owns_thread) && gf_engine_step(context);
    bool one_chunk = small || (direct && transfer->host.size <= GF_DIRECT_CHUNK);
    bool can_wait_a_tick = under_way && one_chunk && !op->callback && context->in_flight <= 1;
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
        if (idle > (context->pace == GF_PACE_BLOCKED ? SPIN_WHILE_BLOCKED : SPIN_WHILE_RUNNING))
            break;
        gf_spin(context->pace == GF_PACE_BUSY ? idle : 0);
    }
    if (inside)
        gf_visit_end(context, &scope);
}

void gf_engine_wait(gf_op *op, uint64_t timeout_ns)
{
    ferry_context *context = op->context;
    uint64_t start = gf_now();
    uint64_t deadline = gf_deadline(timeout_ns);
    gf_engine_poll_once(context);
    while (op->status == FERRY_PENDING && !gf_process_exiting()) {
        if (!atomic_exchange(&context->progress.caller_is_stepping, true)) {
            step_as_caller(op, deadline);
            context->progress.caller_is_stepping = false;
            if (context->in_flight > 0)
                gf_progress_wake(context);
        } else if (gf_engine_poll_once(context) || gf_now() - start < SHORTEST_NAP) {
            if (gf_now() < deadline)
                continue;
        }
        unsigned epoch = gf_signal_epoch(&op->ended);
        uint64_t now = gf_now();
        if (op->status != FERRY_PENDING || now >= deadline)
            return;
        /* The progress thread cannot call a driver that this thread may own, so then we must come
         * back. */
        uint64_t nap = context->owns_thread ? nap_length(idle_time(context)) : 100 * GF_MS;
        gf_signal_wait(&op->ended, epoch, GF_MIN(nap, deadline - now));
    }
}

ferry_status ferry_progress(ferry_context *context)
{
    GF_REQUIRE(context);
    GF_TRY(gf_process_check());
    if (gf_engine_poll_once(context))
        gf_progress_wake(context);
    GF_TRY(gf_context_check(context));
    return context->in_flight > 0 ? FERRY_PENDING : FERRY_OK;
}
