/* The list of open contexts, and what exit does to them. */
#include "engine/scheduler.h"

#define MOST_CONTEXTS 1023
#define NAP GF_MS
#define LONGEST_EXIT (2000 * GF_MS)

static gf_mutex lock = GF_MUTEX_INIT(GF_LOCK_PROCESS);
static ferry_context *contexts[MOST_CONTEXTS + 1]; /* by id; 0 is none */
static unsigned last_id;
static const gf_backend *guarded[16];

/* Keeps our threads out of drivers that are about to be torn down. It does not wait for the device,
 * which may be held for ever. */
static void halt_at_exit(void)
{
    if (gf_process_forked() || gf_process_begin_exit())
        return;
    uint64_t deadline = gf_now() + LONGEST_EXIT;
    gf_lock(&lock);
    for (unsigned id = 1; id <= MOST_CONTEXTS; id++) {
        while (contexts[id] && !gf_engine_is_quiet(contexts[id]) && gf_now() < deadline)
            gf_sleep(100 * GF_US);
    }
    gf_unlock(&lock);
}

/* Destructors may free the memory of transfers in flight, or read it, before our handler gets its
 * turn. So those that can finish do, as soon as exit begins. Only other threads that go on
 * submitting could make that last for ever. */
static void finish_before_exit(void)
{
    uint64_t start = gf_now();
    uint64_t submitted_before = 0;
    /* Naps are counted, and not the time, which also passes while the whole process is stopped. */
    for (uint64_t still = 0, looked_at = start; still < GF_GRACE && !gf_process_forked();
         still += NAP) {
        uint64_t submitted = 0;
        bool in_flight = false;
        uint64_t now = gf_now();
        gf_lock(&lock);
        for (unsigned id = 1; id <= MOST_CONTEXTS; id++) {
            ferry_context *context = contexts[id];
            if (!context || context->owns_thread || context->in_flight == 0)
                continue;
            in_flight = true;
            if (context->stepper.moved_at >= looked_at || gf_pool_is_working(context->pool))
                still = 0;
            gf_lock(&context->lock);
            submitted += context->stats.submitted;
            gf_unlock(&context->lock);
        }
        gf_unlock(&lock);
        if (!in_flight || (submitted > submitted_before && now - start >= LONGEST_EXIT))
            return;
        submitted_before = submitted;
        looked_at = now;
        gf_sleep(NAP);
    }
}

__attribute__((constructor)) static void watch_exit(void)
{
    gf_process_before_exit(finish_before_exit);
}

/* Handlers run last to first, so ours is registered again after each new driver's. */
static void guard_exit(const gf_backend *backend)
{
    for (size_t i = 0; i < GF_COUNT(guarded) && guarded[i] != backend; i++) {
        if (!guarded[i]) {
            guarded[i] = backend;
            gf_process_at_exit(halt_at_exit);
            return;
        }
    }
}

ferry_status gf_exit_register(ferry_context *context)
{
    gf_lock(&lock);
    guard_exit(context->backend);
    /* In rotation, so that a closed context's tickets stay foreign for as long as possible. */
    for (unsigned tries = 0; tries < MOST_CONTEXTS && !context->id; tries++) {
        last_id = last_id % MOST_CONTEXTS + 1;
        if (!contexts[last_id]) {
            contexts[last_id] = context;
            context->id = last_id;
        }
    }
    gf_unlock(&lock);
    if (!context->id)
        return gf_fail(FERRY_ERROR_BUSY, "%d contexts are open, which is the limit", MOST_CONTEXTS);
    return FERRY_OK;
}

void gf_exit_unregister(ferry_context *context)
{
    gf_lock(&lock);
    contexts[context->id] = NULL;
    gf_unlock(&lock);
}
