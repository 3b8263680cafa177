/* An operation, from its submit to its end. Its state changes under the lock:
 *
 *   NEW --accept--> WAITING --------------------+--start--> RUNNING --end--> ENDED
 *                      |  \                     |
 *                      |   --commit--> COMMITTED
 *                      +--cancel, a failure ahead of it, or a lost device: start and end at once
 *
 * It starts when its dependencies have ended, its holds have been released, its start fence has
 * passed and its turn has come on its queue. */
#ifndef GF_OP_H
#define GF_OP_H

#include "copy/span_job.h"
#include "object/context.h"
#include "trace/trace.h"

typedef struct gf_op gf_op;

typedef enum gf_op_state {
    GF_OP_NEW,
    GF_OP_WAITING,   /* it can be cancelled */
    GF_OP_COMMITTED, /* it cannot: the device or a feature has begun on it, and must wind down */
    GF_OP_RUNNING,
    GF_OP_ENDED
} gf_op_state;

/* What kind of operation it is. Set before it is accepted, or by the submit call that holds it. */
typedef struct gf_op_traits {
    bool exclusive;       /* nothing else on its queue runs beside it */
    bool waits_for_all;   /* a failed dependency ends it only when the others have ended too */
    bool unordered;       /* it is given a queue when it is ready */
    bool ends_with_fence; /* it is done when its start fence passes, so a stream can wait for it */
    bool lands_late;      /* a download that writes host memory after its stream has gone on */
    bool hidden;  /* on an attached queue, it waits for something that the stream cannot see */
    bool watched; /* the user has a ticket, callback or handle that gives its outcome */
} gf_op_traits;

/* One entry of `after`. It sits in its dependant, and on its dependency's list until that ends. */
typedef struct gf_edge {
    struct gf_edge *next;
    gf_op *dependant;
    gf_op *dependency; /* only until the dependant is accepted */
} gf_edge;

typedef struct gf_watcher {
    struct gf_watcher *next;
    gf_waitable waitable;
} gf_watcher;

/* What it waits for, and what waits for it. Under the lock. */
typedef struct gf_op_waits {
    gf_edge *edges;
    size_t edge_count;
    size_t unmet;    /* dependencies that have not ended */
    unsigned holds;  /* by a submit call or a feature that is still working on it */
    gf_fence *fence; /* its start fence; only the stepper releases it */
    /* Submits that are passing the fence to a stream. Each raises this under the lock, and lowers
     * it after its last use of the fence. */
    atomic_uint fence_borrowers;
    gf_watch *watch; /* where its fence is polled, if it is on no queue */
    gf_edge *dependants;
    gf_watcher *watchers;
} gf_op_waits;

/* Its first failure, while parts of it may still be in flight. */
typedef struct gf_op_failure {
    ferry_status status;
    char *cause;       /* NULL if there was no memory for it */
    ferry_ticket root; /* the operation whose failure spread to this one, or its own ticket */
    bool from_queue;   /* its queue has passed a failure to it, and to all that are behind it */
    bool withdrawn;    /* refused or cancelled by the user's own call, which has said so */
} gf_op_failure;

/* The mechanism behind a route. */
typedef enum gf_path {
    GF_PATH_IN_PLACE, /* the back end's copy() on the user's own memory */
    GF_PATH_STAGED,
    GF_PATH_BLOCKING, /* its copy_blocking(), on a thread that can wait */
    GF_PATH_STREAM    /* it is wholly on a stream, and has no chunks */
} gf_path;

/* What a transfer moves. Both lists have the same packed size, which may be 0. */
typedef struct gf_transfer {
    gf_direction direction;
    gf_spans host;
    gf_spans device;
    ferry_buffer **buffers; /* one for each device span */
    uintptr_t host_low;     /* bounds of all host spans */
    uintptr_t host_high;
    gf_pin *pin;           /* holds the host memory, or NULL */
    gf_pin **other_pins;   /* without that, any that ferry_host_free() could take from under it */
    size_t series_bytes;   /* of a pipeline's run that this is part of, or 0 */
    bool after_rest;       /* see gf_is_rest() */
    bool permuted;         /* staged chunks go to a kernel as ranges of a view, and not as runs */
    bool packs_for_driver; /* an upload that a stream hands to the driver is packed in the call */
    void *packed;          /* for that; freed with the operation */
    gf_path path;
    ferry_route route;
    const char *route_reason;
    /* See transfer/chunks.h. A feature that brings its own side has no spans on that side. */
    size_t row_bytes; /* with a feature's host side: chunks and portions are whole rows */
    const struct gf_host_side *host_side;
    const struct gf_device_side *device_side;
} gf_transfer;

/* How a running transfer is cut up, and how far it has got. Under the step lock. */
typedef struct gf_plan {
    size_t chunk_size;
    size_t first_chunk_size;
    gf_copy_style style;
    bool knows_pages;      /* whether the destination is untouched has been looked at */
    gf_findings *findings; /* that it takes its style from, if it is long; or NULL */
    bool half_staging;
    size_t most_staged; /* chunks in staging, which it then reuses at once; or 0 */
    size_t issued;      /* packed bytes */
    size_t chunks;      /* in flight */
} gf_plan;

/* For a transfer in a stream's order. */
typedef struct gf_op_inline {
    struct gf_channel *channel;
    atomic_size_t
        segments;        /* that the feeder has not finished; it lowers this after their copies */
    atomic_bool skipped; /* by the feeder, on a lost device; set before it lowers `segments` */
    bool fed_by_submitter;
    atomic_bool begun; /* the stream is in one of its segments */
    ferry_buffer *snapshot;
    /* Those that it copied, and NULL. They are held, since a share knows its transfers by its
     * buffer. */
    ferry_buffer **snapshot_sources;
    gf_link download_link; /* under the lock */
} gf_op_inline;

/* How a layer above takes part in an operation's life. Both are optional, and run under the lock.
 */
typedef struct gf_op_hooks {
    /* Runs when the operation could first start. It is then committed, and has one hold. */
    void (*ready)(gf_op *op);
    /* Runs once, whether it ended or was discarded. */
    void (*end)(gf_op *op);
} gf_op_hooks;

struct gf_op {
    /* Constant once it is accepted. */
    ferry_context *context;
    ferry_ticket ticket;
    ferry_callback callback;
    void *user_data;
    const gf_op_hooks *hooks;
    /* Optional; runs under the lock at its end. Loading code waits for running kernels, and holds
     * up other threads' driver calls meanwhile, so it is put off until those ahead of this have
     * finished. */
    void (*request_kernels)(ferry_context *context);
    gf_op_traits traits;
    uint64_t submitted_at;             /* for the trace */
    const ferry_extension *extensions; /* of its options; whoever reads them clears this */

    atomic_size_t references;
    /* Leaves FERRY_PENDING once, under the lock. That store publishes the bytes and the failure. */
    _Atomic ferry_status status;
    gf_signal ended;

    /* Under the lock. */
    gf_op_state state;
    ferry_queue *queue;
    gf_link link;       /* on its queue's `waiting` or `running`, a watch, or `fences_to_release` */
    gf_link order_link; /* on its queue's `ops` */
    gf_link cancellable_link;

    gf_op_waits waits;
    gf_op_failure failure;
    gf_transfer transfer;
    gf_plan plan;
    gf_op_inline in_stream;
    gf_task task;
    gf_op *table_next;
};

static inline bool gf_op_failed(const gf_op *op)
{
    return op->failure.status != FERRY_OK;
}

static inline bool gf_transfers_overlap(const gf_transfer *a, const gf_transfer *b)
{
    return a->host_low < b->host_high && b->host_low < a->host_high;
}

/* ---- op.c ---- */

/* Checks the options that all operations share, and makes an operation with `extra` bytes after it.
 * Its queue is the one in the options, or `default_queue`. Either accept or discard it. */
ferry_status gf_op_create(gf_call *call, const ferry_copy_options *options,
                          ferry_queue *default_queue, size_t extra, gf_op **op);
void gf_op_discard(gf_op *op);

void gf_op_retain(gf_op *op);
void gf_op_release(gf_op *op);

/* Marks the device as lost, for the cause in ferry_last_error(), and fails all that is waiting.
 * Takes the lock. */
void gf_context_lose(ferry_context *context);

/* gf_op_fail() for the stepper, with the cause in ferry_last_error(). Notes a lost device. */
void gf_op_fail_running(gf_op *op, ferry_status status);

/* The functions from here to failure.c's need the context's lock. */

/* Gives it a ticket and one hold. */
ferry_status gf_op_accept(gf_op *op);
void gf_op_commit(gf_op *op);

/* Releases one hold. The last release schedules the operation. */
void gf_op_release_hold(gf_op *op);

/* For one that has nothing left to wait for. If it needs its ready() hook or a queue first, this
 * sees to that and gives true. */
bool gf_op_hand_on(gf_op *op);

void gf_op_start(gf_op *op);

/* Ends it, with its failure if it has one, and then whatever fails or is done because of that. */
void gf_op_end(gf_op *op);

/* The same for one that has failed before its start. If its queue has earlier operations, it ends
 * when they have. */
void gf_op_end_in_turn(gf_op *op);

/* Whether it has failed, and waits only for that turn. */
bool gf_op_has_given_up(const gf_op *op);

/* Ends it as cancelled, if it is waiting and does not stand for work that is on a stream. */
bool gf_op_cancel(gf_op *op);

/* ---- failure.c ---- */

/* Keeps the first failure. For the stepper while it runs, and otherwise under the lock. */
void gf_op_fail(gf_op *op, ferry_status status, const char *cause);
const char *gf_op_cause(const gf_op *op);

/* The same because another operation failed. With no `root`, it has to be reported by itself. */
void gf_op_fail_after(gf_op *op, ferry_ticket ticket, ferry_ticket root, ferry_status status,
                      const char *cause);

/* Fails a new operation if its queue has a failure that has not been reported. Under the lock. */
void gf_op_inherit_failure(gf_op *op);

/* Notes a failed operation on its queue and its context, until it is reported. True if those behind
 * it on the queue must fail too. Under the lock. */
bool gf_op_note_failure(gf_op *op);

/* Its status, for the user. A failure sets ferry_last_error(), and counts as reported. */
ferry_status gf_op_report(const gf_op *op);

/* Gives, once, a failure that no ticket or callback could report. Takes the lock. */
ferry_status gf_context_take_unseen(ferry_context *context);

#endif
