#include "copy/pool.h"

#include "copy/turns.h"
#include "trace/trace.h"

#include <stdalign.h>
#include <string.h>

/* Pieces are claimed without the lock, which a dozen workers would each wait a microsecond for. The
 * offer is a serial number above a count of portions left, so a claim that succeeds shows that the
 * job was the same all along. */
#define PORTIONS_LEFT(offer) ((size_t)(uint32_t)(offer))
#define NEXT_SERIAL (UINT64_C(1) << 32)

#define JOBS_TO_BE_ALONE 4

/* A step between portions costs as much as copying 30 KiB. So while no worker takes any, as on a
 * crowded host, a helper takes ever more of them at once. */
#define LONGEST_CLAIM GF_MIB

struct gf_pool {
    alignas(GF_CACHE_LINE) atomic_uint_least64_t offer;
    gf_job *_Atomic offered; /* these two change only while no portion is left */
    atomic_size_t offered_portion;

    alignas(GF_CACHE_LINE) gf_mutex lock; /* never held while copying */
    gf_link waiting;                      /* jobs not yet offered, oldest first */
    size_t waiting_bytes;
    uint64_t last_ticket;
    size_t jobs_of_last_ticket;
    atomic_bool has_jobs; /* offered or waiting */

    alignas(GF_CACHE_LINE) atomic_bool stopping;
    atomic_uint most_workers; /* of the latest offer */

    alignas(GF_CACHE_LINE) gf_signal signal;
    atomic_uint_least64_t woken_at; /* each worker lingers from here too */
    atomic_uint wanted;             /* workers that the latest wake asked for */
    atomic_uint size;

    /* Under `membership`. */
    unsigned users;
    bool is_set_up;  /* its lock and its list */
    gf_cpu_set cpus; /* none for all of the job's */
    gf_thread threads[GF_POOL_MAX_WORKERS];
};

static gf_mutex membership = GF_MUTEX_INIT(GF_LOCK_PROCESS);
static gf_pool pools[17]; /* the first is for all of the job's CPUs */

static void copy_portion(gf_job *job, size_t offset, size_t size)
{
    gf_trace_span span = {"CPU copy", gf_trace_clock(), job->ticket, size};
    job->copy(job, offset, size);
    gf_trace_end(span);
    /* Pairs with the acquire in gf_job_done(). */
    atomic_fetch_sub_explicit(&job->remaining, size, memory_order_release);
}

void gf_job_run(gf_job *job)
{
    job->remaining = job->size;
    copy_portion(job, 0, job->size);
}

static size_t portions_of(const gf_job *job)
{
    return (job->size + job->portion - 1) / job->portion;
}

static void renew_offer(gf_pool *pool)
{
    GF_ASSERT_LOCKED(&pool->lock);
    uint64_t offer = pool->offer;
    if (PORTIONS_LEFT(offer) > 0)
        return;
    gf_link *link = gf_list_take(&pool->waiting);
    pool->has_jobs = link != NULL;
    if (!link)
        return;
    gf_job *job = GF_OWNER(link, gf_job, link);
    pool->waiting_bytes -= job->size;
    if (pool->most_workers != job->most_workers) /* every worker reads it, so stores are dear */
        pool->most_workers = job->most_workers;
    /* The store to `offer` publishes these two, and the job, to whoever claims a portion. */
    atomic_store_explicit(&pool->offered, job, memory_order_release);
    atomic_store_explicit(&pool->offered_portion, job->portion, memory_order_release);
    pool->offer = offer + NEXT_SERIAL + portions_of(job);
}

void gf_pool_post(gf_pool *pool, gf_job *job)
{
    job->remaining = job->size;
    gf_lock(&pool->lock);
    pool->jobs_of_last_ticket =
        job->ticket == pool->last_ticket ? pool->jobs_of_last_ticket + 1 : 1;
    pool->last_ticket = job->ticket;
    pool->waiting_bytes += job->size;
    gf_list_append(&pool->waiting, &job->link);
    renew_offer(pool);
    gf_unlock(&pool->lock);
}

bool gf_pool_serves_only(gf_pool *pool, uint64_t ticket, size_t *backlog)
{
    gf_lock(&pool->lock);
    bool only = pool->last_ticket == ticket && pool->jobs_of_last_ticket >= JOBS_TO_BE_ALONE;
    *backlog = pool->waiting_bytes + PORTIONS_LEFT(pool->offer) * pool->offered_portion;
    gf_unlock(&pool->lock);
    return only;
}

/* Claims one portion, or as many as `wanted` bytes hold. Gives the value of `offer` just after
 * that, or 0 if there was no portion to claim. */
static uint64_t claim_and_copy(gf_pool *pool, size_t largest, size_t wanted)
{
    gf_job *job = NULL;
    size_t count = 0;
    uint64_t offer = pool->offer;
    do {
        size_t portion = pool->offered_portion;
        if (PORTIONS_LEFT(offer) == 0 || portion > largest)
            return 0;
        job = pool->offered;
        count = wanted > portion ? GF_MIN(wanted / portion, PORTIONS_LEFT(offer)) : 1;
    } while (!atomic_compare_exchange_weak(&pool->offer, &offer, offer - count));

    uint64_t left = offer - count;
    if (PORTIONS_LEFT(left) == 0) {
        gf_lock(&pool->lock);
        renew_offer(pool);
        left = pool->offer;
        gf_unlock(&pool->lock);
    }
    size_t offset = (portions_of(job) - PORTIONS_LEFT(offer)) * job->portion;
    copy_portion(job, offset, GF_MIN(count * job->portion, job->size - offset));
    return left ? left : NEXT_SERIAL;
}

/* In nanoseconds. Portions of a huge page, or of the rows that fit in one, are for untouched
 * memory, whose faults take longer. */
static uint64_t time_to_copy(size_t portion)
{
    return portion > GF_HUGE_PAGE / 2 ? 2 * portion : portion / 4;
}

bool gf_pool_help(gf_pool *pool, size_t largest)
{
    static _Thread_local uint64_t seen;
    static _Thread_local uint64_t seen_at;
    static _Thread_local size_t wanted;
    uint64_t offer = pool->offer;
    if (PORTIONS_LEFT(offer) == 0)
        return false;
    size_t portion = pool->offered_portion;
    if (portion > largest && offer != seen) {
        seen = offer;
        seen_at = gf_now();
        return false;
    }
    if (portion > largest && gf_now() - seen_at <= time_to_copy(portion))
        return false;
    seen = claim_and_copy(pool, GF_MAX(largest, portion), wanted);
    if (PORTIONS_LEFT(seen) > 0)
        wanted = pool->offer == seen ? GF_MIN(2 * GF_MAX(wanted, portion), LONGEST_CLAIM) : 0;
    return seen != 0;
}

unsigned gf_pool_awake(const gf_pool *pool)
{
    unsigned size = pool->size;
    unsigned asleep = pool->signal.sleepers;
    return size > asleep ? size - asleep : 0;
}

bool gf_pool_is_working(const gf_pool *pool)
{
    return pool->has_jobs || gf_pool_awake(pool) > 0;
}

/* Each wake costs the waker microseconds, so every worker that wakes passes on a few more. */
static void wake_more(gf_pool *pool)
{
    unsigned awake = gf_pool_awake(pool);
    unsigned wanted = GF_MIN(pool->wanted, pool->size);
    if (awake < wanted)
        gf_signal_wake(&pool->signal, (int)GF_MIN(wanted - awake, 3));
}

void gf_pool_wake(gf_pool *pool, unsigned workers)
{
    if (workers == 0)
        return;
    if (pool->most_workers != 0 && workers > pool->most_workers)
        pool->most_workers = 0;
    pool->wanted = workers;
    pool->woken_at = gf_now();
    wake_more(pool);
}

/* Counts this worker as asleep if there are too many awake. The rest see to the portions. */
static bool leave_if_surplus(gf_pool *pool)
{
    unsigned most = pool->most_workers;
    if (most == 0)
        return false;
    unsigned wanted = pool->wanted; /* below that, those that left would wake each other */
    most = GF_MAX(most, wanted);
    unsigned asleep = pool->signal.sleepers;
    return asleep + most < pool->size &&
           atomic_compare_exchange_strong(&pool->signal.sleepers, &asleep, asleep + 1);
}

static void sleep_until_woken(gf_pool *pool, bool is_surplus)
{
    /* Counted as asleep before the last look, so that a poster who missed us is seen here. */
    unsigned epoch = gf_signal_epoch(&pool->signal);
    pool->signal.sleepers += !is_surplus;
    if ((is_surplus || !pool->has_jobs) && !pool->stopping)
        gf_signal_sleep(&pool->signal, epoch, GF_NEVER);
    pool->signal.sleepers--;
    wake_more(pool);
}

static void *work(void *argument)
{
    gf_pool *pool = argument;
    gf_turns turns = gf_turns_start();
    uint64_t idle_since = 0;
    while (!pool->stopping) {
        bool is_surplus = leave_if_surplus(pool);
        bool copied = !is_surplus && claim_and_copy(pool, SIZE_MAX, 0) != 0;
        uint64_t now = gf_now();
        uint64_t linger = gf_turns_linger(&turns, now);
        idle_since = copied ? now : idle_since;
        if (now - idle_since >= linger)
            idle_since = GF_MAX(idle_since, GF_MIN(pool->woken_at, now));
        if (is_surplus || now - idle_since >= linger) {
            sleep_until_woken(pool, is_surplus);
            turns.began = idle_since = gf_now();
        } else {
            gf_turns_pause(&turns, now, now - idle_since);
        }
    }
    return NULL;
}

/* Ranks that have been bound to parts of their launcher's CPUs share those with fewer others. */
unsigned gf_pool_share_of_cpus(unsigned ranks, unsigned cpus, unsigned launcher_cpus,
                               unsigned quota)
{
    unsigned share = GF_MIN(cpus, GF_MAX(cpus, launcher_cpus) / ranks);
    return GF_MAX(quota ? GF_MIN(share, quota / ranks) : share, 1);
}

unsigned gf_pool_default_workers(unsigned cpus)
{
    /* One core copies 5 to 8 GB/s, so 12 fill a PCIe 5 link. The thread that steps the transfer
     * needs a core too, and on small machines it copies as well. */
    unsigned spare = cpus > 8 ? 2 : 1;
    return cpus > spare ? GF_MIN(cpus - spare, 12) : 1;
}

static void drop_user(gf_pool *pool)
{
    if (--pool->users > 0)
        return;
    pool->stopping = true;
    gf_signal_wake_all(&pool->signal);
    while (pool->size > 0)
        gf_thread_join(pool->threads[--pool->size]);
    pool->stopping = false;
    pool->wanted = pool->most_workers = 0;
}

static gf_pool *pool_near(gf_cpu_set cpus, unsigned workers)
{
    gf_cpu_set job;
    gf_job_cpus(&job);
    unsigned count = gf_cpus_intersect(&cpus, &job);
    gf_pool *unused = NULL;
    for (size_t i = 1; i < GF_COUNT(pools) && count >= workers && count < gf_cpu_count(&job); i++) {
        if (pools[i].users == 0)
            unused = &pools[i];
        else if (memcmp(&pools[i].cpus, &cpus, sizeof cpus) == 0)
            return &pools[i];
    }
    if (!unused)
        return pools;
    unused->cpus = cpus;
    return unused;
}

int gf_pool_acquire(unsigned workers, const gf_cpu_set *near, gf_pool **acquired)
{
    int error = 0;
    gf_lock(&membership);
    gf_pool *pool = pool_near(*near, workers);
    if (!pool->is_set_up) {
        pool->is_set_up = true;
        gf_mutex_init(&pool->lock, GF_LOCK_LEAF);
        gf_list_init(&pool->waiting);
    }
    pool->users++;
    while (pool->size < workers && !error) {
        error = gf_thread_start(&pool->threads[pool->size], "ferry-copy", work, pool);
        if (!error && pool != pools)
            gf_thread_place(pool->threads[pool->size], &pool->cpus);
        pool->size += !error;
    }
    if (error)
        drop_user(pool);
    gf_unlock(&membership);
    *acquired = error ? NULL : pool;
    return error;
}

void gf_pool_release(gf_pool *pool)
{
    gf_lock(&membership);
    drop_user(pool);
    gf_unlock(&membership);
}

unsigned gf_pool_workers(const gf_pool *pool)
{
    return pool->size;
}
