/* Handing operations to the engine. */
#include "engine/scheduler.h"

/* Drops the submitter's reference. */
static void leave_to_engine(gf_op *op)
{
    gf_engine_submitted(op);
    gf_trace_end((gf_trace_span){"submit", op->submitted_at, op->ticket, op->transfer.host.size});
    gf_op_release(op);
}

/* Under the lock, so that the ticket is there before a callback can look for it. */
static void release_hold(gf_op *op, ferry_ticket *ticket)
{
    if (ticket)
        *ticket = op->ticket;
    op->traits.watched |= ticket != NULL;
    gf_op_release_hold(op);
}

ferry_status gf_submit(gf_op *op, ferry_ticket *ticket)
{
    ferry_context *context = op->context;
    ferry_status status = gf_check_no_extension(op->extensions, "ferry_copy_options");
    if (status == FERRY_OK && op->queue && op->queue->stream)
        status = context->backend->follow(context->device, op->queue->stream, &op->waits.fence);
    if (status == FERRY_OK) {
        gf_lock(&context->lock);
        status = gf_op_accept(op);
        if (status == FERRY_OK)
            release_hold(op, ticket);
        gf_unlock(&context->lock);
    }
    if (status == FERRY_OK)
        leave_to_engine(op);
    else
        gf_op_discard(op);
    return status;
}

ferry_status gf_submit_held(gf_op *op)
{
    gf_lock(&op->context->lock);
    ferry_status status = gf_op_accept(op);
    if (status == FERRY_OK)
        gf_op_commit(op);
    gf_unlock(&op->context->lock);
    if (status != FERRY_OK)
        gf_op_discard(op);
    return status;
}

ferry_status gf_finish_held(gf_op *op, ferry_status status, gf_fence *fence, ferry_ticket *ticket)
{
    char cause[GF_MESSAGE_MAX];
    gf_lock(&op->context->lock);
    if (status != FERRY_OK) {
        snprintf(cause, sizeof cause, "%s", ferry_last_error());
        gf_op_fail(op, status, cause);
        op->callback = NULL;
        op->failure.withdrawn = true;
    }
    op->waits.fence = fence;
    release_hold(op, status == FERRY_OK ? ticket : NULL);
    gf_unlock(&op->context->lock);
    leave_to_engine(op);
    return status == FERRY_OK ? FERRY_OK : gf_fail(status, "%s", cause);
}

ferry_status gf_submit_join(gf_call *call, const ferry_copy_options *options, gf_fence *fence,
                            ferry_ticket *ticket)
{
    gf_op *op = NULL;
    ferry_status status = gf_op_create(call, options, NULL, 0, &op);
    if (status != FERRY_OK) {
        if (fence)
            call->device->backend->fence_release(call->device, fence);
        return status;
    }
    op->transfer.route = FERRY_ROUTE_AUTO;
    op->traits.waits_for_all = true;
    op->waits.fence = fence;
    op->traits.ends_with_fence = fence != NULL;
    status = gf_inline_order(op);
    if (status == FERRY_OK)
        return gf_submit(op, ticket);
    gf_op_discard(op);
    return status;
}

bool gf_op_is_unhindered(const gf_op *op)
{
    bool unhindered = op->queue->launches == 0 && !gf_op_failed(op);
    for (size_t i = 0; i < op->waits.edge_count; i++)
        unhindered &= op->waits.edges[i].dependency->status == FERRY_OK;
    return unhindered;
}

static void load_kernels(gf_task *task)
{
    ferry_context *context = GF_OWNER(task, ferry_context, executors.kernels_task);
    gf_scope scope;
    if (context->closing || gf_enter(context, &scope) != FERRY_OK)
        return;
    context->backend->load_kernels(context->device);
    gf_leave(context, &scope);
}

void gf_request_kernels(ferry_context *context)
{
    gf_executors *executors = &context->executors;
    if (context->backend->load_kernels && !atomic_exchange(&executors->kernels_requested, true))
        gf_executor_post(&executors->frees, &executors->kernels_task, load_kernels);
}
