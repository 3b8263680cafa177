#include "copy/pool.h"

#include "trace/trace.h"

#include <stdalign.h>

/* Waking a sleeper takes 30 to 120 us, so workers stay up across the gaps between chunks and
 * between transfers that follow each other. */
#define LINGER (200 * GF_US)

static struct {
    gf_mutex lock; /* jobs; never held while copying */
    gf_link jobs;  /* those with unclaimed pieces, oldest first */
    alignas(64) atomic_bool has_jobs;
    atomic_bool stopping;
    atomic_uint rousings; /* a change restarts each worker's linger */
    alignas(64) gf_signal alarm;
    atomic_uint wanted; /* workers that the latest rousing asked for */
    atomic_uint size;

    gf_mutex membership; /* the rest */
    unsigned users;
    gf_cpu_set near;
    gf_thread threads[GF_POOL_MAX_WORKERS];
} pool = {.lock = GF_MUTEX_INIT, .jobs = GF_LIST_INIT(pool.jobs), .membership = GF_MUTEX_INIT};

static void copy_piece(gf_job *job, size_t offset, size_t size)
{
    gf_trace_span span = {"CPU copy", gf_trace_clock(), job->ticket, size};
    job->copy(job, offset, size);
    gf_trace_end(span);
    atomic_fetch_sub_explicit(&job->remaining, size, memory_order_release);
}

void gf_job_run(gf_job *job)
{
    job->remaining = job->size;
    copy_piece(job, 0, job->size);
}

void gf_pool_post(gf_job *job)
{
    job->claimed = 0;
    job->remaining = job->size;
    gf_lock(&pool.lock);
    gf_list_append(&pool.jobs, &job->link);
    pool.has_jobs = true;
    gf_unlock(&pool.lock);
}

bool gf_pool_help(size_t largest)
{
    if (!pool.has_jobs)
        return false;

    gf_job *job = NULL;
    size_t offset = 0;
    size_t size = 0;
    gf_lock(&pool.lock);
    GF_EACH (link, &pool.jobs) {
        gf_job *candidate = GF_OWNER(link, gf_job, link);
        if (candidate->piece > largest)
            continue;
        job = candidate;
        offset = job->claimed;
        size = GF_MIN(job->piece, job->size - offset);
        job->claimed += size;
        if (job->claimed == job->size) {
            gf_list_remove(link);
            pool.has_jobs = !gf_list_empty(&pool.jobs);
        }
        break;
    }
    gf_unlock(&pool.lock);

    if (job)
        copy_piece(job, offset, size);
    return job != NULL;
}

unsigned gf_pool_awake(void)
{
    unsigned size = pool.size;
    unsigned asleep = pool.alarm.sleepers;
    return size > asleep ? size - asleep : 0;
}

/* Each wake costs the waker microseconds, so every worker that wakes passes on a few more. */
static void spread_alarm(void)
{
    unsigned awake = gf_pool_awake();
    unsigned wanted = GF_MIN(pool.wanted, pool.size);
    if (awake < wanted)
        gf_signal_wake(&pool.alarm, (int)GF_MIN(wanted - awake, 3));
}

void gf_pool_rouse(unsigned workers)
{
    if (workers == 0)
        return;
    pool.wanted = workers;
    pool.rousings++;
    spread_alarm();
}

static void *work(void *unused)
{
    (void)unused;
    unsigned rousings = pool.rousings;
    uint64_t idle_since = 0;
    while (!pool.stopping) {
        if (gf_pool_help(SIZE_MAX) || rousings != pool.rousings) {
            rousings = pool.rousings;
            idle_since = gf_now();
            continue;
        }
        uint64_t idle = gf_now() - idle_since;
        if (idle < LINGER) {
            gf_spin(idle);
            continue;
        }
        /* Counted as asleep before the last look, so that a poster who missed us is seen here. */
        unsigned epoch = gf_signal_epoch(&pool.alarm);
        pool.alarm.sleepers++;
        if (!pool.has_jobs && !pool.stopping)
            gf_signal_sleep(&pool.alarm, epoch, GF_NEVER);
        pool.alarm.sleepers--;
        spread_alarm();
        idle_since = gf_now();
    }
    return NULL;
}

unsigned gf_pool_default_workers(unsigned processes)
{
    /* One core copies 5 to 8 GB/s, so 12 fill a PCIe 5 link. The thread that steps the transfer
     * needs a core too, and on small machines it copies as well. */
    unsigned cpus = gf_usable_cpus() / processes;
    unsigned spare = cpus > 8 ? 2 : 1;
    return cpus > spare ? GF_MIN(cpus - spare, 12) : 1;
}

static void drop_user(void)
{
    if (--pool.users > 0)
        return;
    pool.stopping = true;
    gf_signal_wake_all(&pool.alarm);
    while (pool.size > 0)
        gf_thread_join(pool.threads[--pool.size]);
    pool.stopping = false;
    pool.wanted = 0;
    pool.near = (gf_cpu_set){0};
}

int gf_pool_acquire(unsigned workers, const gf_cpu_set *near)
{
    int error = 0;
    gf_lock(&pool.membership);
    pool.users++;
    while (pool.size < workers && !error) {
        error = gf_thread_start(&pool.threads[pool.size], "ferry-copy", work, NULL);
        pool.size += !error;
    }
    for (size_t i = 0; i < GF_COUNT(near->words); i++)
        pool.near.words[i] |= near->words[i];
    for (unsigned i = 0; i < pool.size; i++)
        gf_thread_place(pool.threads[i], &pool.near, pool.size);
    if (error)
        drop_user();
    gf_unlock(&pool.membership);
    return error;
}

void gf_pool_release(void)
{
    gf_lock(&pool.membership);
    drop_user();
    gf_unlock(&pool.membership);
}

unsigned gf_pool_workers(void)
{
    return pool.size;
}
