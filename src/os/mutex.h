/* Mutexes, and the one order in which a thread may take them. Test builds assert that order, and
 * each GF_ASSERT_LOCKED(). */
#ifndef GF_MUTEX_H
#define GF_MUTEX_H

#include <stdbool.h>

#ifdef _WIN32
#include "os/windows/system.h"
#else
#include "os/posix/system.h"
#endif

/* Outermost first. A thread waits for a mutex only while all that it holds come earlier. */
typedef enum gf_lock_rank {
    /* These may be held across driver calls. */
    GF_LOCK_IMPLICIT_OPEN, /* opening the context behind ferry_cuda_memcpy() */
    GF_LOCK_FEATURE,       /* a ring, the proofs, or submits to a pipeline or capture */
    GF_LOCK_DISCOVERY,     /* listing an API's devices */
    GF_LOCK_ONCE,          /* loading a driver, or reading the environment */
    GF_LOCK_PROCESS,       /* the list of contexts, the trace's file, or the pool's threads */
    GF_LOCK_PINS,          /* pinning and unpinning */
    GF_LOCK_SETUP,         /* making something of a context's on first use */
    GF_LOCK_CHANNEL,       /* enqueuing an inline transfer on one stream */
    GF_LOCK_STEP,          /* stepping a context; but for a close, nobody waits for it */
    GF_LOCK_BACKEND_SETUP, /* a back end's kernels, adapters or bounce buffers */
    GF_LOCK_BACKEND_JOBS,  /* its fences and command buffers */
    GF_LOCK_BACKEND_QUEUE, /* one of its queues */
    /* These never are, nor across a copy. */
    GF_LOCK_CONTEXT,   /* a context's operations and queues */
    GF_LOCK_PART,      /* the feeder, the frames, the snapshots, or a capture's list */
    GF_LOCK_RESOURCES, /* a context's list of them */
    GF_LOCK_LEAF       /* nothing is taken under these: tickets, executors, jobs and the trace */
} gf_lock_rank;

typedef struct gf_mutex {
    gf_native_mutex native;
    gf_lock_rank rank;
} gf_mutex;

#define GF_MUTEX_INIT(rank)        \
    {                              \
        GF_NATIVE_MUTEX_INIT, rank \
    }

void gf_mutex_init(gf_mutex *mutex, gf_lock_rank rank);
void gf_mutex_destroy(gf_mutex *mutex);
void gf_lock(gf_mutex *mutex); /* spins briefly before it sleeps */
bool gf_try_lock(gf_mutex *mutex);
void gf_unlock(gf_mutex *mutex);

#ifdef GF_ASSERTIONS
void gf_assert(bool condition, const char *text, const char *file, int line);
void gf_note_locking(const gf_mutex *mutex, bool waits);
void gf_note_unlocking(const gf_mutex *mutex);
bool gf_holds(const gf_mutex *mutex);
#define GF_ASSERT(condition) gf_assert(condition, #condition, __FILE__, __LINE__)
#else
#define gf_note_locking(mutex, waits) ((void)0)
#define gf_note_unlocking(mutex) ((void)0)
#define GF_ASSERT(condition) ((void)0)
#endif
#define GF_ASSERT_LOCKED(mutex) GF_ASSERT(gf_holds(mutex))

#endif
