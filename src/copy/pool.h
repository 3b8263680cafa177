/* The copy workers. They touch memory and nothing else: no driver, no user code. Devices that are
 * near the same CPUs share a pool of them. */
#ifndef GF_POOL_H
#define GF_POOL_H

#include "os/list.h"
#include "os/os.h"

#define GF_POOL_MAX_WORKERS 256

/* Bytes to copy, which workers share out in portions. The poster fills in the first group, and
 * keeps the job and its memory alive until gf_job_done(). */
typedef struct gf_job {
    void (*copy)(struct gf_job *job, size_t offset, size_t size); /* touches memory alone */
    size_t size;
    size_t portion;
    uint64_t ticket;
    unsigned most_workers; /* any more sleep, even with portions waiting; 0 for no limit */

    gf_link link;
    /* Every worker writes the count and reads what lies around it. */
    char gap_before[GF_CACHE_LINE];
    atomic_size_t remaining;
    char gap_after[GF_CACHE_LINE];
} gf_job;

typedef struct gf_pool gf_pool;

/* The CPUs' worth of time that falls to one of `ranks` processes, which has `cpus` of their
 * launcher's, and a share of the `quota`. The last two may be 0 for none. */
unsigned gf_pool_share_of_cpus(unsigned ranks, unsigned cpus, unsigned launcher_cpus,
                               unsigned quota);
unsigned gf_pool_default_workers(unsigned cpus);

/* Each user holds a pool between these two, which grows to `workers`. It is one on the CPUs `near`
 * if the job has that many of them. Returns 0 or an errno. A pool's memory lasts for good. */
int gf_pool_acquire(unsigned workers, const gf_cpu_set *near, gf_pool **acquired);
void gf_pool_release(gf_pool *pool);
unsigned gf_pool_workers(const gf_pool *pool);
unsigned gf_pool_awake(const gf_pool *pool);
bool gf_pool_is_working(const gf_pool *pool); /* or has portions waiting */

/* Wakes sleepers until `workers` are awake, without waiting for them. */
void gf_pool_wake(gf_pool *pool, unsigned workers);

/* Offers a job, which is not empty, to the workers that are awake. Wakes nobody. */
void gf_pool_post(gf_pool *pool, gf_job *job);

/* Whether the last few jobs were all for this ticket. Gives the bytes that wait for a worker. */
bool gf_pool_serves_only(gf_pool *pool, uint64_t ticket, size_t *backlog);

/* Does the whole job on this thread instead. */
void gf_job_run(gf_job *job);

/* True once every byte is copied and visible to the caller. */
static inline bool gf_job_done(gf_job *job)
{
    return atomic_load_explicit(&job->remaining, memory_order_acquire) == 0;
}

/* Copies the next portion on this thread, or several while it finds that it is alone. It leaves one
 * above `largest` to the workers, unless none has taken any for as long as copying it takes. */
bool gf_pool_help(gf_pool *pool, size_t largest);

#endif
