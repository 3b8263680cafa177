#include "object/op.h"

#include "engine/engine.h"
#include "object/ticket_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void gf_op_retain(gf_op *op)
{
    op->references++;
}

void gf_op_release(gf_op *op)
{
    if (--op->references > 0)
        return;
    ferry_context *context = op->context;
    free(op->edges);
    free(op->cause);
    free(op);
    gf_context_release(context);
}

void gf_op_fail(gf_op *op, ferry_status status, const char *cause)
{
    if (op->failure != FERRY_OK)
        return;
    op->failure = status;
    size_t size = strlen(cause) + 1;
    op->cause = malloc(size);
    if (op->cause)
        memcpy(op->cause, cause, size);
}

const char *gf_op_cause(const gf_op *op)
{
    return op->cause ? op->cause : ferry_status_name(op->failure);
}

void gf_op_fail_running(gf_op *op, ferry_status status)
{
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(op->context);
    gf_op_fail(op, status,
               status == FERRY_ERROR_DEVICE_LOST ? op->context->lost_cause : ferry_last_error());
}

ferry_status gf_op_report(const gf_op *op)
{
    ferry_status status = op->status;
    if (status >= FERRY_OK)
        return status;
    gf_ticket_table_mark_reported(op->ticket);
    return gf_fail(status, "%s", gf_op_cause(op));
}

static const char DEPENDENCY[] = "the dependency";
static const char PREDECESSOR[] = "the earlier operation";

static void fail_because_of(gf_op *op, const char *relation, ferry_ticket ticket, ferry_ticket root,
                            ferry_status status, const char *cause)
{
    if (op->failure != FERRY_OK)
        return;
    char message[GF_MESSAGE_MAX];
    /* Down a chain, the message goes on naming the failure at its root. */
    bool alike = status == FERRY_ERROR_DEVICE_LOST ||
                 (status == FERRY_ERROR_CANCELLED && op->context->closing && !op->committed);
    if (status == FERRY_ERROR_DEPENDENCY || alike)
        snprintf(message, sizeof message, "%s", cause);
    else
        snprintf(message, sizeof message, "%s 0x%" PRIx64 " ended with %s: %s", relation, ticket,
                 ferry_status_name(status), cause);
    op->root = root;
    gf_op_fail(op, alike ? status : FERRY_ERROR_DEPENDENCY, message);
}

static bool is_unreported(gf_failure *failure)
{
    if (failure->status != FERRY_OK && failure->root && gf_ticket_table_was_reported(failure->root))
        failure->status = FERRY_OK;
    return failure->status != FERRY_OK;
}

static void inherit_queue_failure(gf_op *op)
{
    gf_failure *failure = &op->queue->failure;
    if (!is_unreported(failure))
        return;
    op->behind_failure = op->failure == FERRY_OK || op->behind_failure;
    fail_because_of(op, PREDECESSOR, failure->ticket, failure->root, failure->status,
                    failure->cause);
}

void gf_op_check_queue(gf_op *op)
{
    gf_lock(&op->context->lock);
    inherit_queue_failure(op);
    gf_unlock(&op->context->lock);
}

ferry_status gf_context_take_unseen(ferry_context *context)
{
    gf_failure *failure = &context->unseen;
    ferry_status status = FERRY_OK;
    gf_lock(&context->lock);
    if (is_unreported(failure))
        status = gf_fail(failure->status, "an operation without a ticket or a callback failed: %s",
                         failure->cause);
    failure->status = FERRY_OK;
    gf_unlock(&context->lock);
    return status;
}

/* ---- Creation ---- */

static ferry_status find_dependency(gf_op *op, ferry_ticket ticket)
{
    gf_op *dependency = NULL;
    ferry_status status = gf_ticket_table_find(ticket, &dependency);
    if (dependency)
        op->edges[op->edge_count++] = (gf_edge){.dependant = op, .dependency = dependency};
    if (!gf_ticket_table_issued(ticket) || status == FERRY_ERROR_EXPIRED)
        return gf_fail(status, "in ferry_copy_options.after: %s", ferry_last_error());
    if (gf_ticket_table_context_id(ticket) != op->context->id)
        return gf_fail(FERRY_ERROR_INVALID,
                       "in ferry_copy_options.after: the ticket 0x%" PRIx64
                       " belongs to another context",
                       ticket);
    if (status < 0)
        fail_because_of(op, DEPENDENCY, ticket, 0, status, ferry_last_error());
    return FERRY_OK;
}

static ferry_status find_dependencies(gf_op *op, const ferry_ticket *after, size_t count)
{
    if (count == 0)
        return FERRY_OK;
    if (!after)
        return gf_fail(FERRY_ERROR_INVALID,
                       "ferry_copy_options.after is NULL, but after_count is %zu", count);
    if (count > FERRY_MAX_DEPENDENCIES)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_copy_options.after_count is %zu; the most is %d",
                       count, FERRY_MAX_DEPENDENCIES);
    op->edges = malloc(count * sizeof *op->edges);
    if (!op->edges)
        return gf_out_of_memory("dependencies");
    for (size_t i = 0; i < count; i++) {
        if (after[i] != 0)
            GF_TRY(find_dependency(op, after[i]));
    }
    return FERRY_OK;
}

ferry_status gf_op_create(gf_call *call, const ferry_copy_options *options,
                          ferry_queue *default_queue, size_t extra, gf_op **op)
{
    ferry_copy_options given;
    GF_TRY(GF_READ_STRUCT(ferry_copy_options, &given, options));
    GF_TRY(gf_check_flags(given.flags, 0, "ferry_copy_options.flags"));
    GF_TRY(gf_check_route(given.route, "ferry_copy_options.route"));
    if (given.queue && given.queue->resource.context != call->context)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_copy_options.queue belongs to another context");

    gf_op *created = malloc(sizeof *created + extra);
    if (!created)
        return gf_out_of_memory("an operation");
    *created = (gf_op){
        .context = call->context,
        .callback = given.callback,
        .user_data = given.user_data,
        .watched = given.callback,
        .transfer.route = given.route,
        .transfer.route_reason = "it moves nothing",
        .extensions = given.next,
        .submitted_at = gf_trace_clock(),
        .references = 1,
        .status = FERRY_PENDING,
        .queue = given.queue ? given.queue : default_queue,
    };
    gf_context_retain(call->context);
    gf_list_init(&created->link);
    gf_list_init(&created->unstarted_link);
    gf_list_init(&created->order_link);
    gf_list_init(&created->download_link);

    ferry_status status = find_dependencies(created, given.after, given.after_count);
    if (status != FERRY_OK) {
        gf_op_discard(created);
        return status;
    }
    *op = created;
    return FERRY_OK;
}

void gf_op_discard(gf_op *op)
{
    for (size_t i = 0; i < op->edge_count; i++)
        gf_op_release(op->edges[i].dependency);
    if (op->hooks && op->hooks->end) {
        gf_lock(&op->context->lock);
        op->failure = op->failure == FERRY_OK ? FERRY_ERROR_CANCELLED : op->failure;
        op->hooks->end(op);
        gf_unlock(&op->context->lock);
    }
    if (op->snapshot) {
        gf_lock(&op->context->lock);
        gf_snapshots_give_back(op->snapshot);
        gf_unlock(&op->context->lock);
    }
    if (op->transfer.pin)
        gf_resource_release(&op->transfer.pin->resource);
    if (op->start_fence)
        op->context->backend->fence_release(op->context->device, op->start_fence);
    gf_op_release(op);
}

/* ---- Acceptance ---- */

static void each_buffer(gf_op *op, void (*act)(gf_resource *))
{
    for (size_t i = 0; i < op->transfer.device.count; i++)
        act(&op->transfer.buffers[i]->resource);
}

static void link_dependencies(gf_op *op)
{
    for (size_t i = 0; i < op->edge_count; i++) {
        gf_edge *edge = &op->edges[i];
        gf_op *dependency = edge->dependency;
        if (dependency->status == FERRY_PENDING) {
            edge->next = dependency->dependants;
            dependency->dependants = edge;
            op->unmet++;
            gf_op_retain(op);
        } else if (dependency->status != FERRY_OK) {
            fail_because_of(op, DEPENDENCY, dependency->ticket, 0, dependency->status,
                            gf_op_cause(dependency));
        }
        gf_op_release(dependency);
    }
}

static void stop_watching(gf_op *op)
{
    if (!op->watch)
        return;
    gf_list_remove(&op->link);
    op->watch->count--;
    op->watch = NULL;
}

static void move_to_watch(gf_op *op, gf_watch *watch)
{
    stop_watching(op);
    op->watch = watch;
    watch->count++;
    gf_list_append(&watch->ops, &op->link);
}

static void start_watching(gf_op *op)
{
    ferry_context *context = op->context;
    if (context->fresh.count == GF_WATCHED_PER_STEP)
        move_to_watch(GF_OWNER(context->fresh.ops.next, gf_op, link), &context->stale);
    move_to_watch(op, &context->fresh);
    context->has_pending_work = true;
}

static bool is_launch(const gf_op *op)
{
    return op->hooks && op->hooks->ready;
}

static void put_on_queue(gf_op *op)
{
    gf_resource_retain(&op->queue->resource);
    gf_list_append(&op->queue->waiting, &op->link);
    gf_list_append(&op->queue->ops, &op->order_link);
    inherit_queue_failure(op);
    op->queue->hidden += op->hidden;
    op->queue->unenqueued += !op->ends_with_fence;
    op->queue->launches += is_launch(op);
}

void gf_op_send_on(gf_op *op)
{
    stop_watching(op);
    if (!op->unplaced) {
        op->readied = true;
        op->unmet++;
        gf_op_commit(op);
        op->hooks->ready(op);
        return;
    }
    ferry_queue **unordered = op->context->unordered[op->transfer.direction];
    op->queue = unordered[0];
    for (size_t i = 1; i < GF_UNORDERED_QUEUES; i++)
        op->queue = unordered[i]->unenqueued < op->queue->unenqueued ? unordered[i] : op->queue;
    op->unplaced = false;
    put_on_queue(op);
    gf_queue_schedule(op->queue);
}

/* Acts on a change in what an unstarted operation waits for. True if it should end now. */
static bool reconsider(gf_op *op)
{
    if (op->failure != FERRY_OK && !op->committed && !op->waits_for_all)
        return true;
    if (op->unmet > 0)
        return false;
    if (op->queue) {
        gf_queue_schedule(op->queue);
        return false;
    }
    if (!op->start_fence && !gf_op_needs_sending_on(op))
        return true;
    if (!op->start_fence) {
        gf_op_send_on(op);
        return false;
    }
    start_watching(op);
    return false;
}

static ferry_status accept(gf_op *op)
{
    ferry_context *context = op->context;
    GF_TRY(gf_context_check(context));
    if (context->in_flight >= FERRY_MAX_IN_FLIGHT)
        return gf_fail(FERRY_ERROR_BUSY, "%d operations are in flight, which is the limit",
                       FERRY_MAX_IN_FLIGHT);
    GF_TRY(gf_ticket_table_admit(op));
    context->in_flight++;
    context->stats.submitted++;
    gf_op_retain(op); /* until it ends */
    each_buffer(op, gf_resource_retain);
    gf_list_append(&context->unstarted, &op->unstarted_link);
    if (op->queue && op->queue->is_unordered) {
        op->queue = NULL;
        op->unplaced = op->transfer.host.size > 0 || op->transfer.path == GF_PATH_HOOKS;
    }
    if (op->queue)
        put_on_queue(op);
    link_dependencies(op);
    return FERRY_OK;
}

static void leave_to_engine(gf_op *op)
{
    gf_engine_submitted(op);
    gf_trace_end((gf_trace_span){"submit", op->submitted_at, op->ticket, op->transfer.host.size});
    gf_op_release(op);
}

ferry_status gf_op_submit(gf_call *call, gf_op *op, ferry_ticket *ticket)
{
    ferry_context *context = call->context;
    op->watched |= ticket != NULL;
    ferry_status status = gf_check_no_extension(op->extensions, "ferry_copy_options");
    if (status == FERRY_OK && op->queue && op->queue->stream)
        status = context->backend->follow(call->device, op->queue->stream, &op->start_fence);
    if (status == FERRY_OK) {
        gf_lock(&context->lock);
        status = accept(op);
        if (status == FERRY_OK) {
            if (ticket)
                *ticket = op->ticket; /* before a callback can look for it */
            if (reconsider(op))
                gf_op_end(op);
        }
        gf_unlock(&context->lock);
    }
    if (status != FERRY_OK) {
        gf_op_discard(op);
        return status;
    }
    leave_to_engine(op);
    return FERRY_OK;
}

void gf_op_commit(gf_op *op)
{
    op->committed = true;
    gf_list_remove(&op->unstarted_link);
}

void gf_op_resume(gf_op *op)
{
    op->unmet--;
    if (reconsider(op))
        gf_op_end(op);
}

ferry_status gf_op_submit_held(gf_op *op)
{
    gf_lock(&op->context->lock);
    ferry_status status = accept(op);
    if (status == FERRY_OK) {
        op->unmet++;
        gf_op_commit(op);
    }
    gf_unlock(&op->context->lock);
    if (status != FERRY_OK)
        gf_op_discard(op);
    return status;
}

ferry_status gf_op_let_go(gf_op *op, ferry_status status, gf_fence *gate, ferry_ticket *ticket)
{
    char cause[GF_MESSAGE_MAX];
    gf_lock(&op->context->lock);
    if (status != FERRY_OK) {
        snprintf(cause, sizeof cause, "%s", ferry_last_error());
        gf_op_fail(op, status, cause);
        op->callback = NULL;
        op->withdrawn = true;
    } else if (ticket) {
        *ticket = op->ticket;
        op->watched = true;
    }
    op->start_fence = gate;
    gf_op_resume(op);
    gf_unlock(&op->context->lock);
    leave_to_engine(op);
    return status == FERRY_OK ? FERRY_OK : gf_fail(status, "%s", cause);
}

/* ---- The end ---- */

void gf_op_start(gf_op *op)
{
    op->started = true;
    gf_list_remove(&op->unstarted_link);
    stop_watching(op);
    gf_list_remove(&op->link);
    if (op->queue)
        gf_queue_schedule(op->queue);
}

static void count(ferry_context_stats *stats, const gf_op *op)
{
    const gf_transfer *transfer = &op->transfer;
    if (op->failure != FERRY_OK) {
        ++*(op->failure == FERRY_ERROR_CANCELLED ? &stats->cancelled : &stats->failed);
        return;
    }
    stats->succeeded++;
    *(transfer->direction == GF_UPLOAD ? &stats->uploaded_bytes : &stats->downloaded_bytes) +=
        transfer->host.size;
    *(transfer->route == FERRY_ROUTE_DIRECT   ? &stats->direct_bytes
      : transfer->route == FERRY_ROUTE_STAGED ? &stats->staged_bytes
                                              : &stats->driver_bytes) += transfer->host.size;
}

static void run_callback(gf_task *task)
{
    gf_op *op = GF_OWNER(task, gf_op, task);
    op->callback(op->ticket, gf_op_report(op), op->user_data);
    gf_op_release(op);
}

static void announce(gf_op *op)
{
    gf_signal_wake_all(&op->ended);
    while (op->watchers) {
        gf_watcher *watcher = op->watchers;
        op->watchers = watcher->next;
        gf_waitable_raise_and_close(watcher->waitable);
        free(watcher);
    }
    if (op->callback) {
        gf_op_retain(op);
        gf_executor_post(&op->context->callbacks, &op->task, run_callback);
    }
}

static void tell_dependants(gf_op *op, gf_link *ending)
{
    gf_edge *oldest = NULL; /* they hear in the order in which they were submitted */
    while (op->dependants) {
        gf_edge *edge = op->dependants;
        op->dependants = edge->next;
        edge->next = oldest;
        oldest = edge;
    }
    while (oldest) {
        gf_op *dependant = oldest->dependant;
        oldest = oldest->next;
        if (!dependant->started) {
            dependant->unmet--;
            if (op->failure != FERRY_OK)
                fail_because_of(dependant, DEPENDENCY, op->ticket, op->root, op->failure,
                                gf_op_cause(op));
            if (reconsider(dependant)) {
                gf_op_start(dependant);
                gf_list_append(ending, &dependant->link);
            }
        }
        gf_op_release(dependant);
    }
}

static void keep_failure(gf_failure *failure, const gf_op *op)
{
    failure->status = op->failure;
    failure->ticket = op->ticket;
    failure->root = op->root;
    snprintf(failure->cause, sizeof failure->cause, "%s", gf_op_cause(op));
}

/* Fails what is behind the operation on its queue, and what is submitted there until the failure
 * has been reported. */
static void fail_followers(gf_op *op, gf_link *ending)
{
    ferry_queue *queue = op->queue;
    if (queue->failure.root != op->root)
        keep_failure(&queue->failure, op);
    for (gf_link *link = op->order_link.next; link != &queue->ops; link = link->next) {
        gf_op *follower = GF_OWNER(link, gf_op, order_link);
        follower->behind_failure = true;
        fail_because_of(follower, PREDECESSOR, op->ticket, op->root, op->failure, gf_op_cause(op));
        if (!follower->started && !follower->committed && reconsider(follower)) {
            gf_op_start(follower);
            gf_list_append(ending, &follower->link);
        }
    }
}

static void spread_failure(gf_op *op, gf_link *ending)
{
    gf_failure *unseen = &op->context->unseen;
    op->root = op->root ? op->root : op->ticket;
    if (op->failure != FERRY_ERROR_CANCELLED)
        gf_log(GF_LOG_ERROR, "0x%" PRIx64 " failed: %s", op->ticket, gf_op_cause(op));
    if (op->withdrawn)
        return;
    if (op->queue && op->queue->passes_failures && !op->behind_failure)
        fail_followers(op, ending);
    if (op->watched || (unseen->status != FERRY_OK && unseen->root == op->root))
        return;
    bool several = is_unreported(unseen);
    if (!several)
        keep_failure(unseen, op);
    if (several || op->failure == FERRY_ERROR_CANCELLED)
        unseen->root = 0; /* no other operation's report covers it */
}

static void end_one(gf_op *op, gf_link *ending)
{
    ferry_context *context = op->context;
    if (op->failure != FERRY_OK)
        spread_failure(op, ending);
    count(&context->stats, op);
    gf_list_remove(&op->download_link);
    if (op->hooks && op->hooks->end)
        op->hooks->end(op);
    each_buffer(op, gf_resource_drop);
    if (op->snapshot)
        gf_snapshots_give_back(op->snapshot);
    if (op->queue) {
        gf_list_remove(&op->order_link);
        op->queue->hidden -= op->hidden;
        op->queue->unenqueued -= !op->ends_with_fence;
        op->queue->launches -= is_launch(op);
        gf_resource_drop(&op->queue->resource);
    }
    if (op->transfer.pin)
        gf_resource_drop(&op->transfer.pin->resource);
    if (op->start_fence) {
        gf_op_retain(op);
        gf_list_append(&context->fences_to_release, &op->link);
        context->has_pending_work = true;
    }
    context->in_flight--;
    gf_ticket_table_settle(op);
    announce(op);
    tell_dependants(op, ending);
    gf_op_release(op);
}

void gf_op_end(gf_op *op)
{
    if (!op->started)
        gf_op_start(op);
    /* A list in place of recursion: a chain of dependants can be a million long. */
    gf_link ending;
    gf_list_init(&ending);
    end_one(op, &ending);
    for (gf_link *link = NULL; (link = gf_list_take(&ending));)
        end_one(GF_OWNER(link, gf_op, link), &ending);
}

bool gf_op_cancel(gf_op *op)
{
    if (op->started || op->committed || op->ends_with_fence)
        return false;
    /* A patient one may already have a dependency's failure. */
    free(op->cause);
    op->failure = FERRY_OK;
    op->root = 0;
    op->withdrawn = true;
    gf_op_fail(op, FERRY_ERROR_CANCELLED, "cancelled by ferry_cancel");
    gf_op_end(op);
    return true;
}

void gf_op_end_unstarted(ferry_context *context, ferry_status status, const char *cause)
{
    /* All fail before any ends, so that none of them is blamed on another. */
    gf_link failed;
    gf_list_init(&failed);
    GF_EACH (link, &context->unstarted) {
        gf_op *op = GF_OWNER(link, gf_op, unstarted_link);
        if (op->ends_with_fence)
            continue;
        gf_op_fail(op, status, cause);
        gf_list_remove(link);
        gf_list_append(&failed, link);
    }
    while (!gf_list_empty(&failed))
        gf_op_end(GF_OWNER(failed.next, gf_op, unstarted_link));
}
