/* The context, and the buffers and queues that live in it.
 *
 * "The lock" is the context's, and guards what submitters share with the stepper. "The step lock"
 * is held by whichever thread is stepping, across driver calls. os/mutex.h has their order.
 *
 * Atomics are sequentially consistent unless they say otherwise. Those with no comment are counters
 * or hints that publish nothing. */
#ifndef GF_CONTEXT_H
#define GF_CONTEXT_H

#include "base/process.h"
#include "copy/pool.h"
#include "copy/search.h"
#include "object/pins.h"
#include "object/staging.h"

#define GF_UNORDERED_QUEUES 4 /* for each direction */
#define GF_WATCHED_PER_STEP 16

/* How long ferry_close() and exit wait for work that is not moving. */
#define GF_GRACE (250 * GF_MS)

struct ferry_buffer {
    gf_resource resource;
    gf_memory *memory;
    size_t size;
    atomic_bool exposed; /* the application has had its handle, so a kernel may outlast it */
};

/* A failure that the user may not have been given yet. */
typedef struct gf_unreported {
    ferry_status status; /* FERRY_OK for none */
    ferry_ticket ticket;
    ferry_ticket root; /* reporting any operation with this root clears it; 0 for none */
    bool hidden;       /* the operation was one that its stream cannot see */
    char cause[GF_MESSAGE_MAX];
} gf_unreported;

typedef enum gf_queue_kind {
    GF_QUEUE_ORDERED, /* it follows its stream, if it has one */
    GF_QUEUE_UNORDERED,
    GF_QUEUE_INLINE,
    GF_QUEUE_ATTACHED /* inline for all that its stream can wait for, and following for the rest */
} gf_queue_kind;

struct ferry_queue {
    gf_resource resource;
    gf_queue_kind kind;
    gf_stream *stream;      /* the application's */
    gf_stream *side_stream; /* for transfers that want a native event; under the set-up lock */
    bool passes_failures;   /* to the operations that follow; false for gpuferry's own queues */

    /* Changed under the lock. */
    gf_link ops;     /* all that have not ended, in order */
    gf_link waiting; /* those that have not started */
    atomic_bool has_waiting;
    atomic_size_t off_stream; /* its operations that do not end with a fence */
    atomic_size_t hidden;
    atomic_size_t launches;
    gf_unreported failure;
    bool scheduled; /* on the `woken` or `active` list, which holds a reference */
    gf_link schedule_link;

    /* Under the step lock. */
    gf_link running;
    size_t running_count;
    gf_link chunks; /* in order of issue */
};

typedef struct gf_settings {
    size_t staging_bytes;
    size_t frame_bytes;
    unsigned threads;
    bool one_cpu; /* and no workers were asked for, so whoever steps also copies */
    ferry_route route;
    bool huge_pages;
} gf_settings;

/* Operations on no queue, whose start fences are polled in turn. */
typedef struct gf_watch {
    gf_link ops;
    size_t count;
} gf_watch;

/* What submitters leave for the stepper. Under the lock. */
typedef struct gf_schedule {
    atomic_bool has_pending_work; /* false if the next four are empty, so the lock can be skipped */
    gf_link woken;                /* queues that the stepper has not seen yet */
    gf_watch fresh; /* the latest, which a crowd of older ones must not keep waiting */
    gf_watch stale;
    gf_link fences_to_release;   /* ended operations that still hold their start fence */
    gf_link cancellable;         /* those in GF_OP_WAITING, oldest first */
    gf_link stream_downloads[2]; /* on streams, by whether they land late; oldest first */
} gf_schedule;

typedef enum gf_pace {
    GF_PACE_BLOCKED, /* nothing to do, or all of it waits on the application's work */
    GF_PACE_DEVICE,  /* copies are running that need nothing from the CPU */
    GF_PACE_BUSY     /* staged chunks are moving, and every microsecond counts */
} gf_pace;

typedef struct gf_stepper {
    gf_mutex lock;
    bool halted;    /* by ferry_close() */
    gf_link active; /* queues with work */
    struct gf_chunk_pool *chunks;
    _Atomic gf_pace pace;
    atomic_uint_least64_t moved_at; /* the last submit, or step that got somewhere */
} gf_stepper;

/* The library thread that steps the context when no caller does. */
typedef struct gf_progress_thread {
    gf_thread thread;
    bool started;
    atomic_bool stopping; /* set before a wake of `signal` */
    /* Asleep with no timer. It sets this and then reads `in_flight`; a submitter raises that and
     * then reads this. So one of them sees the other. */
    atomic_bool parked;
    atomic_bool caller_is_stepping; /* in its place, while it waits */
    gf_signal signal;
} gf_progress_thread;

/* What long transfers of one kind have found out. The stepper and the feeder both post jobs. */
typedef struct gf_findings {
    gf_mutex lock;
    gf_search search;
} gf_findings;

/* Threads for work that may block. */
typedef struct gf_executors {
    gf_executor callbacks;
    gf_executor frees;    /* also loads kernels */
    gf_executor blocking; /* driver-route copies and drains */
    atomic_bool kernels_requested;
    gf_task kernels_task;
} gf_executors;

/* State that a layer above keeps in the context. It is the first member of that layer's struct. */
typedef struct gf_part {
    const struct gf_part_type *type;
    ferry_context *context;
    struct gf_part *next;
    gf_mutex lock; /* for the part's own use */
} gf_part;

/* Every function is optional. */
typedef struct gf_part_type {
    size_t size;
    gf_lock_rank rank;
    ferry_status (*open)(gf_part *part); /* on zeroed memory; may block */
    void (*close)(gf_part *part);        /* in ferry_close(), with nothing in flight */
    bool (*is_quiet)(gf_part *part); /* during exit: its threads touch no driver or user memory */
    void (*add_stats)(gf_part *part, ferry_context_stats *stats);
} gf_part_type;

struct ferry_context {
    /* Constant while it is open. */
    const gf_backend *backend;
    gf_device *device;
    gf_settings settings;
    unsigned id;
    bool owns_thread;
    gf_pool *pool;
    ferry_queue *default_queue;
    ferry_queue *unordered[2][GF_UNORDERED_QUEUES]; /* take such transfers as they become ready */

    atomic_size_t references; /* the open handle, resources and operations keep the struct */
    /* A call raises `calls` and then reads `closing`; ferry_close() sets that and then reads
     * `calls` and `in_flight`. So it tears nothing down under a call. */
    atomic_uint calls;
    atomic_bool closing;
    atomic_bool closed;      /* it has finished its work too */
    atomic_size_t in_flight; /* changed under the lock */
    atomic_bool lost;        /* set under the lock, and publishes `lost_cause` */
    char lost_cause[GF_MESSAGE_MAX];
    atomic_size_t queue_count;
    atomic_uint
        busy_threads; /* a feature's, in a driver or the user's code: see gf_process_exiting() */

    gf_mutex lock;
    gf_schedule schedule;
    ferry_context_stats stats;
    gf_unreported unseen; /* of an operation that has no ticket or callback to report it */
    gf_pins pins;

    gf_stepper stepper;
    gf_staging staging;
    gf_findings findings[2];    /* of flat transfers, by gf_direction */
    gf_findings batch_findings; /* of uploads of long pieces */
    gf_progress_thread progress;
    gf_executors executors;
    gf_resources resources;

    gf_mutex setup_lock;
    gf_part *_Atomic parts; /* added under that lock; the store publishes the part */
};

/* ---- context.c ---- */

/* Set while a thread that the context waits for runs a function of the application's. */
extern _Thread_local ferry_context *gf_running_user_code_of;

void gf_context_retain(ferry_context *context);
void gf_context_release(ferry_context *context);

/* The back end's enter() and leave(). Nested in themselves they cost nothing. The first is for
 * finishing work; gf_call_begin() is for starting it. */
ferry_status gf_enter(ferry_context *context, gf_scope *scope);
ferry_status gf_enter_to_start(ferry_context *context, gf_scope *scope);
void gf_leave(ferry_context *context, const gf_scope *scope);

/* NULL if the context is NULL, closed or another API's. */
static inline gf_device *gf_context_device(ferry_context *context, const gf_backend *backend)
{
    return context && context->backend == backend && !context->closed ? context->device : NULL;
}

/* Refuses a context that is closing or lost. */
ferry_status gf_context_check(ferry_context *context);

/* The context's part of that type, which lasts as long as its struct. The first gives NULL if there
 * is none yet, and the second makes it. */
void *gf_part_find(ferry_context *context, const gf_part_type *type);
ferry_status gf_part_open(ferry_context *context, const gf_part_type *type);

/* ---- call.c ---- */

/* Brackets a public call that uses the device: holds off ferry_close() and calls enter(). Refuses a
 * context that is closed, lost or, if `backend` is given, another API's. */
ferry_status gf_call_begin(gf_call *call, ferry_context *context, const gf_backend *backend);
/* Returns `status`, and notes a lost device. */
ferry_status gf_call_end(gf_call *call, ferry_status status);

/* The same for a thread that has only a ticket, so that the context may be closing or closed. */
bool gf_visit_begin(ferry_context *context, gf_scope *scope);
void gf_visit_end(ferry_context *context, const gf_scope *scope);

/* ---- buffer.c and queue.c. Those that adopt a handle take it over, even when they fail. ---- */

ferry_status gf_buffer_create(gf_call *call, size_t size, ferry_buffer **buffer);
/* The memory goes to memory_destroy() only if it is `owned`. */
ferry_status gf_buffer_adopt(gf_call *call, gf_memory *memory, size_t size, bool owned,
                             ferry_buffer **buffer);
void gf_buffer_release(ferry_buffer *buffer); /* NULL does nothing */
ferry_status gf_buffer_check_range(const ferry_buffer *buffer, size_t offset, size_t size);

/* The second makes a queue for gpuferry's own use, on which a failure does not spread. */
ferry_status gf_queue_adopt(gf_call *call, gf_stream *stream, const ferry_queue_options *options,
                            ferry_queue **queue);
ferry_status gf_own_queue_adopt(gf_call *call, gf_stream *stream, ferry_queue **queue);
void gf_queue_release(ferry_queue *queue); /* NULL does nothing */

/* Makes the queue's side stream, the first time. */
ferry_status gf_queue_open_side_stream(ferry_queue *queue);

/* Has the stepper look at the queue. Under the lock. */
void gf_queue_schedule(ferry_queue *queue);

#endif
