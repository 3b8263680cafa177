/* An operation, from its submit to its end. */
#ifndef GF_OP_H
#define GF_OP_H

#include "copy/span_job.h"
#include "object/context.h"

/* One entry of `after`. It sits in its dependant, and on its dependency's list until that ends. */
typedef struct gf_edge {
    struct gf_edge *next;
    struct gf_op *dependant;
    struct gf_op *dependency; /* only until the dependant is accepted */
} gf_edge;

typedef struct gf_watcher {
    struct gf_watcher *next;
    gf_waitable waitable;
} gf_watcher;

/* The mechanism behind a route. */
typedef enum gf_path {
    GF_PATH_IN_PLACE, /* the back end's copy() on the user's own memory */
    GF_PATH_STAGED,
    GF_PATH_BLOCKING, /* its copy_blocking(), on a thread that can wait */
    GF_PATH_HOOKS     /* the operation's agent does it all */
} gf_path;

/* What a transfer moves. Both lists have the same packed size, which may be 0. */
typedef struct gf_transfer {
    gf_direction direction;
    gf_spans host;
    gf_spans device;
    ferry_buffer **buffers; /* one for each device span */
    uintptr_t host_low;     /* bounds of all host spans */
    uintptr_t host_high;
    gf_pin *pin;         /* holds the host memory, or NULL */
    size_t series_bytes; /* of a run of transfers that this is one of, or 0 */
    bool after_rest;     /* the context had gone to sleep */
    gf_path path;
    ferry_route route;
    const char *route_reason;
} gf_transfer;

/* How a started transfer is cut up, and how far it has got. Under the step lock. */
typedef struct gf_plan {
    size_t chunk_size;
    size_t first_chunk_size;
    gf_copy_style style;
    unsigned jobs_kept_up; /* in a row, that found none ahead of them */
    bool workers_fitted;
    size_t issued; /* packed bytes */
    size_t chunks; /* in flight; an agent's work counts as one */
} gf_plan;

/* How a feature takes part in an operation's life. Every slot is optional. */
typedef struct gf_op_hooks {
    /* Takes the place of starting, the first time that the operation could start. It is then held,
     * as by gf_op_submit_held(). Under the lock. */
    void (*ready)(struct gf_op *op);
    /* For GF_PATH_HOOKS, under the step lock: does what can be done without waiting, and gives true
     * when nothing is in flight any more. It must wind down once `failure` is set. */
    bool (*advance)(struct gf_op *op, gf_step *step);
    bool (*has_jobs)(struct gf_op *op); /* whether workers are copying for it */
    /* Under the lock, once, whether the operation ended or was discarded. */
    void (*end)(struct gf_op *op);
} gf_op_hooks;

typedef struct gf_op {
    /* Constant once accepted. */
    ferry_context *context;
    ferry_ticket ticket;
    ferry_callback callback;
    void *user_data;
    gf_transfer transfer;
    const gf_op_hooks *hooks;
    bool ends_with_fence;  /* it has ended when its gate passes, so a stream can wait for it */
    uint64_t submitted_at; /* for the trace */
    bool exclusive;        /* nothing else on its queue runs beside it */
    bool waits_for_all;    /* a failed dependency ends it only when the others have ended too */
    bool watched;          /* the user has a ticket, callback or handle that gives its outcome */
    bool lands_late; /* a download that writes the host's memory after its stream has gone on */
    const ferry_extension *extensions; /* of its options; whoever reads them clears this */

    atomic_size_t references;
    _Atomic ferry_status status; /* leaves FERRY_PENDING once, under the lock */
    gf_signal ended;
    ferry_status failure; /* the first, while parts may still be in flight */
    char *cause;          /* its message, if there was memory for it */
    ferry_ticket root;    /* of the operation whose failure spread to this one, or its own */

    /* Under the lock. */
    ferry_queue *queue;
    gf_link link; /* on its queue, or its watch; when it has ended, on `spent` */
    gf_link unstarted_link;
    gf_link order_link;    /* on its queue's `ops` */
    gf_link download_link; /* on `stream_downloads` */
    bool hidden;           /* counted in its queue's `hidden` */
    bool behind_failure;   /* its queue has passed a failure to it, and to all that followed */
    bool withdrawn;        /* refused or cancelled by the user's own call, which has said so */
    bool started;
    bool committed; /* it cannot be cancelled, and its agent hears of any failure */
    bool readied;   /* its agent's ready() has run */
    bool unplaced;  /* it is unordered, and needs a queue when it is ready */
    gf_watch *watch;
    gf_fence *start_fence;       /* it starts after this; only the stepper releases it */
    atomic_uint fence_borrowers; /* submits that are passing it to a stream; they leave unlocked */
    size_t unmet;                /* dependencies that have not ended */
    gf_edge *dependants;
    gf_watcher *watchers;

    gf_edge *edges;
    size_t edge_count;
    gf_plan plan;
    ferry_buffer *snapshot; /* retained */
    struct {
        struct gf_channel *channel;
        atomic_size_t segments; /* that the feeder has not finished */
    } fed;
    gf_task task;
    struct gf_op *table_next;
} gf_op;

/* Checks the options that all operations share, and makes an operation with `extra` bytes after it.
 * Its queue is the one in the options, or `default_queue`. Either accept or discard it. */
ferry_status gf_op_create(gf_call *call, const ferry_copy_options *options,
                          ferry_queue *default_queue, size_t extra, gf_op **op);
void gf_op_discard(gf_op *op);

/* Follows the queue's stream, gives the operation a ticket and sets it going. Discards it on
 * failure. Either way the caller's reference is gone. */
ferry_status gf_op_submit(gf_call *call, gf_op *op, ferry_ticket *ticket);

/* For work that goes to the device in the submit call. The first accepts the operation, committed
 * and following nothing, but keeps it from starting; it discards it on failure. The second lets it
 * start, behind `gate` if there is one, and takes the caller's reference. With a failure for
 * `status` the operation winds down unseen, and that failure is returned. */
ferry_status gf_op_submit_held(gf_op *op);
ferry_status gf_op_let_go(gf_op *op, ferry_status status, gf_fence *gate, ferry_ticket *ticket);

void gf_op_retain(gf_op *op);
void gf_op_release(gf_op *op);

/* Keeps the first failure, with `cause` as its message. For the stepper, or whoever ends it. */
void gf_op_fail(gf_op *op, ferry_status status, const char *cause);
const char *gf_op_cause(const gf_op *op);

/* Its status, for the user. A failure sets ferry_last_error(), and counts as reported. */
ferry_status gf_op_report(const gf_op *op);

/* Fails a new operation if its queue has a failure that has not been reported. Takes the lock. */
void gf_op_check_queue(gf_op *op);

/* The same for a started one, with the cause in ferry_last_error(). Notes a lost device. */
void gf_op_fail_running(gf_op *op, ferry_status status);

/* The rest run under the lock. */

/* From now on it cannot be cancelled. */
void gf_op_commit(gf_op *op);

/* Counts off one thing that a held operation waits for, and acts on that. */
void gf_op_resume(gf_op *op);

/* For an operation whose gate has passed. Hands it to its agent, or to a queue. */
static inline bool gf_op_needs_sending_on(const gf_op *op)
{
    return op->unplaced || (op->hooks && op->hooks->ready && !op->readied);
}
void gf_op_send_on(gf_op *op);

/* From now on it cannot be cancelled, and is on no list. */
void gf_op_start(gf_op *op);

/* Ends it, with its failure if it has one, and sets off whatever waits for that. */
void gf_op_end(gf_op *op);

/* Ends it as cancelled, unless it has started or stands for work that is on a stream. */
bool gf_op_cancel(gf_op *op);

/* Fails all that has not started, but for work that a stream may already have done. */
void gf_op_end_unstarted(ferry_context *context, ferry_status status, const char *cause);

#endif
