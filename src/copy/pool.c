#include "copy/pool.h"

#include "trace/trace.h"

#include <stdalign.h>

/* Waking a sleeper takes 30 to 120 us, so workers stay up across the gaps between chunks and
 * between transfers that follow each other. */
#define LINGER (200 * GF_US)

/* Pieces are claimed without the lock, which a dozen workers would each wait a microsecond for. The
 * offer is a serial number above a count of pieces left, so a claim that succeeds shows that the
 * job was the same all along. */
#define PIECES_LEFT(offer) ((size_t)(uint32_t)(offer))
#define NEXT_SERIAL (UINT64_C(1) << 32)

static struct {
    alignas(GF_CACHE_LINE) atomic_uint_least64_t offer;
    gf_job *_Atomic offered; /* these two change only while no piece is left */
    atomic_size_t offered_piece;

    alignas(GF_CACHE_LINE) gf_mutex lock; /* never held while copying */
    gf_link waiting;                      /* jobs not yet offered, oldest first */
    atomic_bool has_jobs;                 /* offered or waiting */

    alignas(GF_CACHE_LINE) atomic_bool stopping;
    atomic_bool one_too_many;

    alignas(GF_CACHE_LINE) gf_signal signal;
    atomic_uint_least64_t woken_at; /* each worker lingers from here too */
    atomic_uint wanted;             /* workers that the latest wake asked for */
    atomic_uint size;

    gf_mutex membership; /* the rest */
    unsigned users;
    gf_cpu_set near;
    gf_thread threads[GF_POOL_MAX_WORKERS];
} pool = {.lock = GF_MUTEX_INIT(GF_LOCK_LEAF),
          .waiting = GF_LIST_INIT(pool.waiting),
          .membership = GF_MUTEX_INIT(GF_LOCK_PROCESS)};

static void copy_piece(gf_job *job, size_t offset, size_t size)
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
    copy_piece(job, 0, job->size);
}

static size_t pieces_of(const gf_job *job)
{
    return (job->size + job->piece - 1) / job->piece;
}

static void renew_offer(void)
{
    GF_ASSERT_LOCKED(&pool.lock);
    uint64_t offer = pool.offer;
    if (PIECES_LEFT(offer) > 0)
        return;
    gf_link *link = gf_list_take(&pool.waiting);
    pool.has_jobs = link != NULL;
    if (!link)
        return;
    gf_job *job = GF_OWNER(link, gf_job, link);
    /* The store to `offer` publishes these two, and the job, to whoever claims a piece. */
    atomic_store_explicit(&pool.offered, job, memory_order_release);
    atomic_store_explicit(&pool.offered_piece, job->piece, memory_order_release);
    pool.offer = offer + NEXT_SERIAL + pieces_of(job);
}

void gf_pool_post(gf_job *job)
{
    job->remaining = job->size;
    gf_lock(&pool.lock);
    gf_list_append(&pool.waiting, &job->link);
    renew_offer();
    gf_unlock(&pool.lock);
}

bool gf_pool_help(size_t largest)
{
    gf_job *job = NULL;
    uint64_t offer = pool.offer;
    do {
        if (PIECES_LEFT(offer) == 0 || pool.offered_piece > largest)
            return false;
        job = pool.offered;
    } while (!atomic_compare_exchange_weak(&pool.offer, &offer, offer - 1));

    if (PIECES_LEFT(offer) == 1) {
        gf_lock(&pool.lock);
        renew_offer();
        gf_unlock(&pool.lock);
    }
    size_t offset = (pieces_of(job) - PIECES_LEFT(offer)) * job->piece;
    copy_piece(job, offset, GF_MIN(job->piece, job->size - offset));
    return true;
}

bool gf_pool_is_behind(void)
{
    return pool.has_jobs;
}

unsigned gf_pool_awake(void)
{
    unsigned size = pool.size;
    unsigned asleep = pool.signal.sleepers;
    return size > asleep ? size - asleep : 0;
}

/* Each wake costs the waker microseconds, so every worker that wakes passes on a few more. */
static void wake_more(void)
{
    unsigned awake = gf_pool_awake();
    unsigned wanted = GF_MIN(pool.wanted, pool.size);
    if (awake < wanted)
        gf_signal_wake(&pool.signal, (int)GF_MIN(wanted - awake, 3));
}

void gf_pool_wake(unsigned workers)
{
    if (workers == 0)
        return;
    pool.wanted = workers;
    pool.woken_at = gf_now();
    wake_more();
}

void gf_pool_dismiss_one(void)
{
    pool.one_too_many = true;
}

static bool is_dismissed(void)
{
    return pool.one_too_many && !pool.has_jobs && atomic_exchange(&pool.one_too_many, false);
}

static void *work(void *unused)
{
    (void)unused;
    uint64_t idle_since = 0;
    while (!pool.stopping) {
        if (gf_pool_help(SIZE_MAX)) {
            idle_since = gf_now();
            continue;
        }
        uint64_t idle = gf_now() - idle_since;
        if (idle >= LINGER && pool.woken_at > idle_since) {
            idle_since = pool.woken_at;
            continue;
        }
        if (idle < LINGER && !is_dismissed()) {
            gf_spin(idle);
            continue;
        }
        /* Counted as asleep before the last look, so that a poster who missed us is seen here. */
        unsigned epoch = gf_signal_epoch(&pool.signal);
        pool.signal.sleepers++;
        if (!pool.has_jobs && !pool.stopping)
            gf_signal_sleep(&pool.signal, epoch, GF_NEVER);
        pool.signal.sleepers--;
        wake_more();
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
    gf_signal_wake_all(&pool.signal);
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
