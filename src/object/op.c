#include "object/ticket_table.h"

#include <inttypes.h>
#include <stdlib.h>

void gf_op_retain(gf_op *op)
{
    op->references++;
}

void gf_op_release(gf_op *op)
{
    if (--op->references > 0)
        return;
    ferry_context *context = op->context;
    free(op->waits.edges);
    free(op->transfer.packed);
    free(op->failure.cause);
    free(op);
    gf_context_release(context);
}

/* ---- Creation ---- */

static ferry_status find_dependency(gf_op *op, ferry_ticket ticket)
{
    gf_op *dependency = NULL;
    ferry_status status = gf_ticket_table_find(ticket, &dependency);
    if (dependency)
        op->waits.edges[op->waits.edge_count++] =
            (gf_edge){.dependant = op, .dependency = dependency};
    if (!gf_ticket_table_issued(ticket) || status == FERRY_ERROR_EXPIRED)
        return gf_fail(status, "in ferry_copy_options.after: %s", ferry_last_error());
    if (gf_ticket_table_context_id(ticket) != op->context->id)
        return gf_fail(FERRY_ERROR_INVALID,
                       "in ferry_copy_options.after: the ticket 0x%" PRIx64
                       " belongs to another context",
                       ticket);
    if (status < 0)
        gf_op_fail_after(op, ticket, gf_ticket_table_unreported_root(ticket), status,
                         ferry_last_error());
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
    op->waits.edges = malloc(count * sizeof *op->waits.edges);
    if (!op->waits.edges)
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
        .traits.watched = given.callback,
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
    gf_list_init(&created->cancellable_link);
    gf_list_init(&created->order_link);
    gf_list_init(&created->in_stream.download_link);

    ferry_status status = find_dependencies(created, given.after, given.after_count);
    if (status != FERRY_OK) {
        gf_op_discard(created);
        return status;
    }
    *op = created;
    return FERRY_OK;
}

static void release_pins(const gf_op *op)
{
    if (op->transfer.pin)
        gf_resource_release(&op->transfer.pin->resource);
    gf_pins_release_held(op->transfer.other_pins);
}

void gf_op_discard(gf_op *op)
{
    for (size_t i = 0; i < op->waits.edge_count; i++)
        gf_op_release(op->waits.edges[i].dependency);
    if (op->hooks && op->hooks->end) {
        gf_lock(&op->context->lock);
        op->failure.status = FERRY_ERROR_CANCELLED;
        op->hooks->end(op);
        gf_unlock(&op->context->lock);
    }
    release_pins(op);
    if (op->waits.fence)
        op->context->backend->fence_release(op->context->device, op->waits.fence);
    gf_op_release(op);
}

/* ---- Waiting ---- */

static void set_state(gf_op *op, gf_op_state state)
{
    GF_ASSERT_LOCKED(&op->context->lock);
    GF_ASSERT(state > op->state);
    op->state = state;
    if (state == GF_OP_WAITING)
        gf_list_append(&op->context->schedule.cancellable, &op->cancellable_link);
    else
        gf_list_remove(&op->cancellable_link);
}

static void each_buffer(gf_op *op, void (*act)(gf_resource *))
{
    for (size_t i = 0; i < op->transfer.device.count; i++)
        act(&op->transfer.buffers[i]->resource);
}

static void link_dependencies(gf_op *op)
{
    for (size_t i = 0; i < op->waits.edge_count; i++) {
        gf_edge *edge = &op->waits.edges[i];
        gf_op *dependency = edge->dependency;
        if (dependency->state != GF_OP_ENDED) {
            edge->next = dependency->waits.dependants;
            dependency->waits.dependants = edge;
            op->waits.unmet++;
            gf_op_retain(op);
        } else if (gf_op_failed(dependency)) {
            gf_op_fail_after(op, dependency->ticket,
                             gf_ticket_table_unreported_root(dependency->ticket),
                             dependency->status, gf_op_cause(dependency));
        }
        gf_op_release(dependency);
    }
}

/* Takes it off the watch that it is on, and puts it on another unless that is NULL. */
static void set_watch(gf_op *op, gf_watch *watch)
{
    if (op->waits.watch) {
        gf_list_remove(&op->link);
        op->waits.watch->count--;
    }
    op->waits.watch = watch;
    if (watch) {
        gf_list_append(&watch->ops, &op->link);
        watch->count++;
    }
}

static void start_watching(gf_op *op)
{
    gf_schedule *schedule = &op->context->schedule;
    if (schedule->fresh.count == GF_WATCHED_PER_STEP)
        set_watch(GF_OWNER(schedule->fresh.ops.next, gf_op, link), &schedule->stale);
    set_watch(op, &schedule->fresh);
    schedule->has_pending_work = true;
}

static bool has_ready_hook(const gf_op *op)
{
    return op->hooks && op->hooks->ready;
}

/* `change` is 1 or -1. Most operations change few counts, and each is an atomic. */
static void count_on_queue(const gf_op *op, int change)
{
    if (op->traits.hidden)
        op->queue->hidden += (size_t)change;
    if (!op->traits.ends_with_fence)
        op->queue->off_stream += (size_t)change;
    if (has_ready_hook(op))
        op->queue->launches += (size_t)change;
}

/* It found its attached queue free of hidden operations, and the stream will do its work. Any that
 * are ahead of it now came from another thread meanwhile, and their failures are not its own. */
static bool keeps_stream_order(const gf_op *op)
{
    return op->queue->kind == GF_QUEUE_ATTACHED && !op->traits.hidden;
}

static void put_on_queue(gf_op *op)
{
    gf_resource_retain(&op->queue->resource);
    gf_list_append(&op->queue->waiting, &op->link);
    gf_list_append(&op->queue->ops, &op->order_link);
    if (!keeps_stream_order(op) || !op->queue->failure.hidden)
        gf_op_inherit_failure(op);
    count_on_queue(op, 1);
}

void gf_op_commit(gf_op *op)
{
    set_state(op, GF_OP_COMMITTED);
}

bool gf_op_hand_on(gf_op *op)
{
    if (has_ready_hook(op) && op->state == GF_OP_WAITING) {
        set_watch(op, NULL);
        op->waits.holds++;
        gf_op_commit(op);
        op->hooks->ready(op);
        return true;
    }
    if (!op->traits.unordered || op->queue)
        return false;
    ferry_queue **queues = op->context->unordered[op->transfer.direction];
    op->queue = queues[0];
    for (size_t i = 1; i < GF_UNORDERED_QUEUES; i++)
        op->queue = queues[i]->off_stream < op->queue->off_stream ? queues[i] : op->queue;
    set_watch(op, NULL);
    put_on_queue(op);
    gf_queue_schedule(op->queue);
    return true;
}

/* A queue's last ticket says that those before it have ended, even when it fails. */
static bool has_turn(const gf_op *op)
{
    return !op->queue || !op->queue->passes_failures || op->queue->ops.next == &op->order_link;
}

bool gf_op_has_given_up(const gf_op *op)
{
    return gf_op_failed(op) && op->state == GF_OP_WAITING && !op->traits.waits_for_all;
}

/* Acts on a change in what the operation waits for. True if it should end now. */
static bool reconsider(gf_op *op)
{
    if (op->waits.holds > 0)
        return false;
    if (gf_op_has_given_up(op))
        return has_turn(op);
    if (op->waits.unmet > 0)
        return false;
    if (op->queue)
        gf_queue_schedule(op->queue);
    else if (op->waits.fence)
        start_watching(op);
    else
        return !gf_op_hand_on(op);
    return false;
}

ferry_status gf_op_accept(gf_op *op)
{
    ferry_context *context = op->context;
    GF_TRY(gf_context_check(context));
    if (context->in_flight >= FERRY_MAX_IN_FLIGHT)
        return gf_fail(FERRY_ERROR_BUSY, "%d operations are in flight, which is the limit",
                       FERRY_MAX_IN_FLIGHT);
    gf_transfer *transfer = &op->transfer;
    if (!transfer->pin)
        GF_TRY(gf_pins_hold_between(context, transfer->host_low, transfer->host_high,
                                    &transfer->other_pins));
    GF_TRY(gf_ticket_table_admit(op));
    set_state(op, GF_OP_WAITING);
    op->waits.holds = 1;
    context->in_flight++;
    context->stats.submitted++;
    gf_op_retain(op); /* until it ends */
    each_buffer(op, gf_resource_retain);
    if (op->queue && op->queue->kind == GF_QUEUE_UNORDERED) {
        op->queue = NULL;
        op->traits.unordered = op->transfer.host.size > 0 || op->transfer.path == GF_PATH_STREAM;
    }
    if (op->queue)
        put_on_queue(op);
    link_dependencies(op);
    return FERRY_OK;
}

void gf_op_release_hold(gf_op *op)
{
    GF_ASSERT_LOCKED(&op->context->lock);
    op->waits.holds--;
    if (reconsider(op))
        gf_op_end(op);
}

/* ---- Starting and ending ---- */

void gf_op_start(gf_op *op)
{
    set_state(op, GF_OP_RUNNING);
    set_watch(op, NULL);
    gf_list_remove(&op->link);
    if (op->queue)
        gf_queue_schedule(op->queue);
}

static void count(ferry_context_stats *stats, const gf_op *op)
{
    const gf_transfer *transfer = &op->transfer;
    if (gf_op_failed(op)) {
        ++*(op->failure.status == FERRY_ERROR_CANCELLED ? &stats->cancelled : &stats->failed);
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
    gf_running_user_code_of = op->context;
    op->callback(op->ticket, gf_op_report(op), op->user_data);
    gf_running_user_code_of = NULL;
    gf_op_release(op);
}

static void announce(gf_op *op)
{
    gf_signal_wake_all(&op->ended);
    while (op->waits.watchers) {
        gf_watcher *watcher = op->waits.watchers;
        op->waits.watchers = watcher->next;
        gf_waitable_raise_and_close(watcher->waitable);
        free(watcher);
    }
    if (op->callback) {
        gf_op_retain(op);
        gf_executor_post(&op->context->executors.callbacks, &op->task, run_callback);
    }
}

/* `ending` collects the operations that end next. */
static void end_if_due(gf_op *op, gf_link *ending)
{
    if (!reconsider(op))
        return;
    gf_op_start(op);
    gf_list_append(ending, &op->link);
}

static void pass_failure(const gf_op *from, gf_op *to)
{
    gf_op_fail_after(to, from->ticket, from->failure.root, from->failure.status, gf_op_cause(from));
}

static void fail_followers(const gf_op *op, gf_link *ending)
{
    for (gf_link *link = op->order_link.next; link != &op->queue->ops; link = link->next) {
        gf_op *follower = GF_OWNER(link, gf_op, order_link);
        if (op->traits.hidden && keeps_stream_order(follower))
            continue;
        follower->failure.from_queue = true;
        pass_failure(op, follower);
        if (follower->state == GF_OP_WAITING)
            end_if_due(follower, ending);
    }
}

static void tell_dependants(gf_op *op, gf_link *ending)
{
    gf_edge *oldest = NULL; /* they hear in the order in which they were submitted */
    while (op->waits.dependants) {
        gf_edge *edge = op->waits.dependants;
        op->waits.dependants = edge->next;
        edge->next = oldest;
        oldest = edge;
    }
    while (oldest) {
        gf_op *dependant = oldest->dependant;
        oldest = oldest->next;
        if (dependant->state < GF_OP_RUNNING) {
            dependant->waits.unmet--;
            if (gf_op_failed(op))
                pass_failure(op, dependant);
            end_if_due(dependant, ending);
        }
        gf_op_release(dependant);
    }
}

static void leave_queue(gf_op *op, gf_link *ending)
{
    ferry_queue *queue = op->queue;
    gf_list_remove(&op->order_link);
    count_on_queue(op, -1);
    gf_op *first = gf_list_empty(&queue->ops) ? NULL : GF_OWNER(queue->ops.next, gf_op, order_link);
    if (first && gf_op_has_given_up(first))
        end_if_due(first, ending);
    gf_resource_release(&queue->resource);
}

static void end_one(gf_op *op, gf_link *ending)
{
    ferry_context *context = op->context;
    set_state(op, GF_OP_ENDED);
    if (gf_op_failed(op) && gf_op_note_failure(op))
        fail_followers(op, ending);
    count(&context->stats, op);
    gf_list_remove(&op->in_stream.download_link);
    each_buffer(op, gf_resource_release);
    if (op->hooks && op->hooks->end)
        op->hooks->end(op);
    if (op->request_kernels)
        op->request_kernels(context);
    if (op->queue)
        leave_queue(op, ending);
    release_pins(op);
    if (op->waits.fence) {
        gf_op_retain(op);
        gf_list_append(&context->schedule.fences_to_release, &op->link);
        context->schedule.has_pending_work = true;
    }
    context->in_flight--;
    gf_ticket_table_settle(op, gf_op_cause(op));
    announce(op);
    tell_dependants(op, ending);
    gf_op_release(op);
}

void gf_op_end(gf_op *op)
{
    if (op->state < GF_OP_RUNNING)
        gf_op_start(op);
    /* A list in place of recursion: a chain of dependants can be a million long. */
    gf_link ending;
    gf_list_init(&ending);
    end_one(op, &ending);
    for (gf_link *link = NULL; (link = gf_list_take(&ending));)
        end_one(GF_OWNER(link, gf_op, link), &ending);
}

void gf_op_end_in_turn(gf_op *op)
{
    if (has_turn(op))
        gf_op_end(op);
}

bool gf_op_cancel(gf_op *op)
{
    if (op->state != GF_OP_WAITING || op->traits.ends_with_fence)
        return false;
    free(op->failure.cause); /* one that waits for all may have a dependency's failure by now */
    op->failure = (gf_op_failure){.withdrawn = true};
    gf_op_fail(op, FERRY_ERROR_CANCELLED, "cancelled by ferry_cancel");
    gf_op_end(op);
    return true;
}

void gf_context_lose(ferry_context *context)
{
    gf_link failed;
    gf_list_init(&failed);
    gf_lock(&context->lock);
    if (!context->lost) {
        snprintf(context->lost_cause, sizeof context->lost_cause, "the device is lost: %s",
                 ferry_last_error());
        context->lost = true;
    }
    /* All fail before any ends, so that none of them is blamed on another. */
    GF_EACH (link, &context->schedule.cancellable) {
        gf_op *op = GF_OWNER(link, gf_op, cancellable_link);
        if (op->traits.ends_with_fence) /* its stream may have finished it */
            continue;
        gf_op_fail(op, FERRY_ERROR_DEVICE_LOST, context->lost_cause);
        gf_list_remove(link);
        gf_list_append(&failed, link);
    }
    for (gf_link *link = NULL; (link = gf_list_take(&failed));) {
        gf_op *op = GF_OWNER(link, gf_op, cancellable_link);
        gf_list_append(&context->schedule.cancellable, link);
        if (!op->traits.waits_for_all || op->waits.unmet == 0)
            gf_op_end_in_turn(op);
    }
    gf_unlock(&context->lock);
}

void gf_op_fail_running(gf_op *op, ferry_status status)
{
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(op->context);
    gf_op_fail(op, status,
               status == FERRY_ERROR_DEVICE_LOST ? op->context->lost_cause : ferry_last_error());
}
