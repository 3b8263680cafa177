/* Signals, their handlers, and the threads that wait for them. */
#include "state.h"

#include <hsa/amd_hsa_signal.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)

/* Never freed, since whoever completes one still rings its bell afterwards. */
typedef struct signal_state {
    amd_signal_t visible;
    bell changed;
    atomic_bool watched;
    struct signal_state *next_spare;
} signal_state;

typedef struct handler_task {
    task base;
    hsa_signal_t signal;
    hsa_signal_condition_t condition;
    int64_t wanted;
    hsa_amd_signal_handler function;
    void *argument;
} handler_task;

worker copy_engine;
static worker handlers;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static signal_state *spares;

void bell_ring(bell *self)
{
    self->rings++;
    if (self->sleepers > 0)
        syscall(SYS_futex, &self->rings, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void bell_sleep(bell *self, unsigned rings, uint64_t timeout_ns)
{
    struct timespec limit = {(time_t)(timeout_ns / SECOND), (long)(timeout_ns % SECOND)};
    self->sleepers++;
    syscall(SYS_futex, &self->rings, FUTEX_WAIT_PRIVATE, rings, &limit);
    self->sleepers--;
}

static void *run_worker(void *argument)
{
    worker *self = argument;
    for (task *waiting = NULL;;) {
        unsigned rings = self->wake.rings;
        task **link = &waiting;
        while (*link)
            link = &(*link)->next;
        for (task *added = atomic_exchange(&self->arrivals, NULL), *next = NULL; added;
             added = next) {
            next = added->next;
            added->next = *link;
            *link = added;
        }
        for (link = &waiting; *link;) {
            task *work = *link;
            if (work->step(work)) {
                *link = work->next;
                free(work);
            } else {
                link = &work->next;
            }
        }
        bell_sleep(&self->wake, rings, UINT64_MAX);
    }
    return NULL;
}

void worker_post(worker *self, task *work)
{
    work->next = self->arrivals;
    while (!atomic_compare_exchange_weak(&self->arrivals, &work->next, work))
        continue;
    if (!atomic_exchange(&self->started, true))
        start_thread(run_worker, self);
    bell_ring(&self->wake);
}

static signal_state *state_of(hsa_signal_t signal)
{
    return (signal_state *)(uintptr_t)signal.handle;
}

static _Atomic int64_t *value_of(hsa_signal_t signal)
{
    return (_Atomic int64_t *)&state_of(signal)->visible.value;
}

int64_t signal_value(hsa_signal_t signal)
{
    return *value_of(signal);
}

bell *signal_bell(hsa_signal_t signal)
{
    return &state_of(signal)->changed;
}

void signal_watch(hsa_signal_t signal)
{
    state_of(signal)->watched = true;
}

static void announce(hsa_signal_t signal)
{
    bell_ring(signal_bell(signal));
    if (state_of(signal)->watched) {
        bell_ring(&handlers.wake);
        bell_ring(&copy_engine.wake);
    }
}

bool condition_holds(unsigned condition, int64_t found, int64_t wanted)
{
    return condition == HSA_SIGNAL_CONDITION_EQ   ? found == wanted
           : condition == HSA_SIGNAL_CONDITION_NE ? found != wanted
           : condition == HSA_SIGNAL_CONDITION_LT ? found < wanted
                                                  : found >= wanted;
}

hsa_status_t hsa_signal_create(hsa_signal_value_t initial_value, uint32_t num_consumers,
                               const hsa_agent_t *consumers, hsa_signal_t *signal)
{
    pthread_mutex_lock(&lock);
    signal_state *state = spares;
    spares = state ? state->next_spare : NULL;
    pthread_mutex_unlock(&lock);
    if (!state)
        state = memset(aligned_alloc(_Alignof(signal_state), sizeof *state), 0, sizeof *state);
    signal->handle = (uintptr_t)state;
    state->watched = false;
    *value_of(*signal) = initial_value;
    return OK;
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t initial_value, uint32_t num_consumers,
                                   const hsa_agent_t *consumers, uint64_t attributes,
                                   hsa_signal_t *signal)
{
    return hsa_signal_create(initial_value, num_consumers, consumers, signal);
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal)
{
    if (!signal.handle)
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    pthread_mutex_lock(&lock);
    state_of(signal)->next_spare = spares;
    spares = state_of(signal);
    pthread_mutex_unlock(&lock);
    return OK;
}

hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t signal)
{
    return signal_value(signal);
}

void hsa_signal_silent_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    *value_of(signal) = value;
}

void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    *value_of(signal) = value;
    announce(signal);
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value)
{
    hsa_signal_store_relaxed(signal, value);
}

void hsa_signal_add_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    *value_of(signal) += value;
    announce(signal);
}

void hsa_signal_subtract_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    hsa_signal_add_relaxed(signal, -value);
}

void signal_complete(hsa_signal_t signal)
{
    if (!signal.handle)
        return;
    state_of(signal)->visible.end_ts = nanoseconds();
    hsa_signal_add_relaxed(signal, -1);
}

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t condition,
                                             hsa_signal_value_t compare_value,
                                             uint64_t timeout_hint,
                                             hsa_wait_state_t wait_state_hint)
{
    for (uint64_t start = nanoseconds();;) {
        unsigned rings = signal_bell(signal)->rings;
        int64_t found = signal_value(signal);
        uint64_t waited = nanoseconds() - start;
        if (condition_holds(condition, found, compare_value) || waited >= timeout_hint)
            return found;
        bell_sleep(signal_bell(signal), rings, timeout_hint - waited);
    }
}

/* A handler that gives true stays. */
static bool call_handler(task *work)
{
    const handler_task *self = (handler_task *)work;
    int64_t found = signal_value(self->signal);
    return condition_holds(self->condition, found, self->wanted) &&
           !self->function(found, self->argument);
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t cond,
                                          hsa_signal_value_t value, hsa_amd_signal_handler handler,
                                          void *arg)
{
    handler_task *work = malloc(sizeof *work);
    *work = (handler_task){{.step = call_handler}, signal, cond, value, handler, arg};
    signal_watch(signal);
    worker_post(&handlers, &work->base);
    return OK;
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t *time)
{
    time->start = time->end = state_of(signal)->visible.end_ts;
    return OK;
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal,
                                                   hsa_amd_profiling_async_copy_time_t *time)
{
    time->start = time->end = state_of(signal)->visible.end_ts;
    return OK;
}
