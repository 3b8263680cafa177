/* The context, and the objects that live in it.
 *
 * Two locks guard it. The *step lock* is held by whichever thread is stepping the engine, across
 * driver calls, and nobody waits for it: a thread that finds it taken knows that the work is being
 * done. The *lock* guards what submitters share with the stepper, and is never held across a driver
 * call or a copy. Order: step lock, lock, the ticket table's lock, an executor's lock. */
#ifndef GF_CONTEXT_H
#define GF_CONTEXT_H

#include "backend/backend.h"
#include "base/executor.h"
#include "base/options.h"
#include "image/frame_pool.h"
#include "inline/snapshots.h"
#include "object/pins.h"
#include "object/resource.h"
#include "object/staging.h"
#include "trace/trace.h"

#include <gpuferry/tasks.h>

#define GF_UNORDERED_QUEUES 4 /* for each direction */

struct ferry_buffer {
    gf_resource resource;
    gf_memory *memory;
    size_t size;
    atomic_bool exposed; /* the application has had its handle, so a kernel may outlast it */
};

/* A failure that the user may not have been given yet. */
typedef struct gf_failure {
    ferry_status status; /* FERRY_OK for none */
    ferry_ticket ticket;
    ferry_ticket root;
    char cause[GF_MESSAGE_MAX];
} gf_failure;

struct ferry_queue {
    gf_resource resource;
    gf_stream *stream; /* the application's, which it follows */
    bool is_inline;
    bool is_attached; /* inline for all that its stream can wait for, and following for the rest */
    bool is_unordered;
    bool passes_failures; /* to the operations that follow; false for gpuferry's own queues */

    /* Under the lock. */
    gf_link ops; /* all that have not ended, in order */
    gf_failure failure;
    atomic_size_t hidden; /* operations that wait for something that its stream cannot see */
    gf_link waiting;      /* operations that have not started */
    atomic_bool has_waiting;
    size_t unenqueued;      /* its operations that no stream can wait for */
    size_t launches;        /* among its operations */
    gf_stream *side_stream; /* for transfers that want a native event */
    bool scheduled;         /* on the context's `woken` or `active` list, which holds a reference */
    gf_link schedule_link;

    /* Under the step lock. */
    gf_link running; /* operations that have started; only the last has chunks left to issue */
    size_t running_count;
    gf_link chunks; /* in order of issue */
};

typedef enum gf_pace {
    GF_PACE_BLOCKED, /* nothing to do, or all of it waits on the application's work */
    GF_PACE_DEVICE,  /* copies are running that need nothing from the CPU */
    GF_PACE_BUSY     /* staged chunks are moving, and every microsecond counts */
} gf_pace;

/* One pass over the work: what it may do, and what came of it. */
typedef struct gf_step {
    bool may_call_driver; /* without this it only collects the workers' results */
    bool moved;
    gf_pace pace; /* the most that any work needs */
} gf_step;

/* The library thread that steps the engine when no caller does. */
typedef struct gf_progress_thread {
    gf_thread thread;
    bool started;
    atomic_bool stopping;
    atomic_bool parked;             /* asleep with no timer */
    atomic_bool caller_is_stepping; /* a waiting caller is stepping in its place */
    gf_signal signal;
} gf_progress_thread;

#define GF_WATCHED_PER_STEP 16

/* Operations on no queue, whose gates are polled in turn. */
typedef struct gf_watch {
    gf_link ops;
    size_t count;
} gf_watch;

typedef struct gf_launch_stream {
    gf_stream *stream; /* made by the launching thread */
    size_t launches;   /* in flight; under the lock */
    gf_track track;
} gf_launch_stream;

struct ferry_context {
    /* Constant while it is open. */
    const gf_backend *backend;
    gf_device *device;
    gf_settings settings;
    unsigned id;
    bool owns_thread;
    bool holds_pool;
    ferry_queue *default_queue;
    ferry_queue
        *unordered[2][GF_UNORDERED_QUEUES]; /* take unordered transfers as they become ready */

    atomic_size_t references; /* the open handle, resources and operations keep the struct */
    atomic_uint calls;        /* between gf_call_begin() and gf_call_end() */
    atomic_uint ring_steps;   /* rings' threads that may be in the driver */
    atomic_bool closing;      /* it takes no more work */
    atomic_bool closed;       /* and has finished what it had */
    atomic_bool lost;         /* set under the lock, after `lost_cause` */
    char lost_cause[GF_MESSAGE_MAX];
    atomic_size_t in_flight; /* changed under the lock */
    atomic_size_t queue_count;
    _Atomic gf_pace pace;
    atomic_uint_least64_t moved_at; /* the last submit, or step that got somewhere */

    gf_mutex setup_lock; /* held while something is set up on first use; before the lock */
    struct gf_feeder *_Atomic feeder;

    gf_mutex proving; /* held across a proof; before all others */
    struct gf_proof *proofs;
    size_t proof_count;

    gf_mutex lock;
    atomic_bool has_pending_work; /* `woken`, a watch or `spent` may not be empty */
    gf_link woken;                /* queues that the stepper has not seen yet */
    gf_watch fresh; /* the latest, which a crowd of older ones must not keep waiting */
    gf_watch stale;
    gf_link fences_to_release;   /* ended operations whose gates the stepper must release */
    gf_link unstarted;           /* all that can still be cancelled, oldest first */
    gf_link stream_downloads[2]; /* in flight on applications' streams, by `lands_late` */
    gf_failure unseen;           /* of an operation that has no ticket or callback to report it */
    gf_snapshots snapshots;
    gf_link resources;
    gf_link kept; /* released resources that have not been freed, oldest first */
    atomic_size_t kept_bytes;
    bool torn_down; /* resources hold nothing of the driver's any more */
    gf_pins pins;
    gf_frames frames;
    gf_launch_stream launch_streams[FERRY_MAX_CONCURRENT_LAUNCHES];
    bool gather_prepared;
    gf_task gather_task;
    ferry_context_stats stats;

    gf_mutex step_lock;
    bool halted;    /* by ferry_close() */
    gf_link active; /* queues with work */
    gf_staging staging;
    struct gf_chunk *chunks;
    gf_link free_chunks;
    gf_track lanes[2];               /* by gf_direction */
    gf_device_run runs[GF_MAX_RUNS]; /* of the chunk being sent */

    gf_progress_thread progress;
    gf_executor callbacks;
    gf_executor frees;
    gf_executor blocking; /* driver-route copies and drains */
    gf_executor launcher;
};

/* How long ferry_close() and exit wait for work that is not moving. */
#define GF_PATIENCE (250 * GF_MS)

/* Set while a thread that the context waits for runs a function of the application's. */
extern _Thread_local ferry_context *gf_running_user_code_of;

void gf_context_retain(ferry_context *context);
void gf_context_release(ferry_context *context);

/* The back end's enter() and leave(). Nested in themselves they cost nothing. */
ferry_status gf_enter(ferry_context *context, gf_scope *scope);
void gf_leave(ferry_context *context, const gf_scope *scope);

/* The same for a thread that has only a ticket, so that the context may be closing or closed. */
bool gf_visit_begin(ferry_context *context, gf_scope *scope);
void gf_visit_end(ferry_context *context, const gf_scope *scope);

/* Marks the device as lost, for the cause in ferry_last_error(), and fails what has not started.
 * Takes the lock. */
void gf_context_lose(ferry_context *context);

/* Refuses a context that is closing or lost. */
ferry_status gf_context_check(ferry_context *context);

/* A queue for gpuferry's own use, on which a failure does not spread. */
ferry_status gf_own_queue_create(gf_call *call, ferry_queue **queue);

/* The queues that a context has from the start. The first takes over `stream`, even when it fails.
 */
ferry_status gf_own_queues_create(gf_call *call, gf_stream *stream);
void gf_own_queues_release(ferry_context *context);

/* Under the lock. The first has the stepper look at `queue`. */
void gf_queue_schedule(ferry_queue *queue);
void gf_queue_keep_side_stream(ferry_queue *queue, gf_stream *stream);

#endif
