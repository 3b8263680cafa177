/* The process's copy workers. They touch memory and nothing else: no driver, no user code. */
#ifndef GF_POOL_H
#define GF_POOL_H

#include "os/list.h"
#include "os/os.h"

#define GF_POOL_MAX_WORKERS 256

/* Bytes to copy, which workers share out in pieces. The poster fills in the first group, and keeps
 * the job and its memory alive until gf_job_done(). */
typedef struct gf_job {
    void (*copy)(struct gf_job *job, size_t offset, size_t size); /* touches memory alone */
    size_t size;
    size_t piece;
    uint64_t ticket; /* for the trace */

    gf_link link;
    /* Every worker writes the count and reads what lies around it. */
    char gap_before[GF_CACHE_LINE];
    atomic_size_t remaining;
    char gap_after[GF_CACHE_LINE];
} gf_job;

/* The workers that suit one of so many processes that share its CPUs. */
unsigned gf_pool_default_workers(unsigned processes);

/* Each user holds the pool between these two. It grows to `workers`, and prefers the CPUs that its
 * users name. Returns 0 or an errno. */
int gf_pool_acquire(unsigned workers, const gf_cpu_set *near);
void gf_pool_release(void);
unsigned gf_pool_workers(void);
unsigned gf_pool_awake(void);

/* Wakes sleepers until `workers` are awake, without waiting for them. */
void gf_pool_wake(unsigned workers);

/* Has the next worker that runs out of work sleep at once. */
void gf_pool_dismiss_one(void);

/* Offers a job, which is not empty, to the workers that are awake. Wakes nobody. */
void gf_pool_post(gf_job *job);

/* Whether any piece is waiting for a worker. */
bool gf_pool_is_behind(void);

/* Does the whole job on this thread instead. */
void gf_job_run(gf_job *job);

/* True once every byte is copied and visible to the caller. */
static inline bool gf_job_done(gf_job *job)
{
    return atomic_load_explicit(&job->remaining, memory_order_acquire) == 0;
}

/* Copies the next piece on this thread, if there is one and it is no larger than `largest`. */
bool gf_pool_help(size_t largest);

#endif
