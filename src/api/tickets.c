/* What a user can do with a ticket. */
#include "engine/engine.h"
#include "engine/submit_inline.h"
#include "object/ticket_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

ferry_status ferry_poll(ferry_ticket ticket)
{
    return ferry_wait(ticket, 0);
}

ferry_status ferry_wait(ferry_ticket ticket, uint64_t timeout_ns)
{
    gf_op *op = NULL;
    GF_TRY(gf_process_check());
    ferry_status status = gf_ticket_table_find(ticket, &op);
    if (status < 0 && gf_ticket_table_issued(ticket))
        gf_ticket_table_mark_reported(ticket);
    if (!op)
        return status;
    if (timeout_ns == 0) {
        gf_engine_poll_once(op->context);
    } else {
        gf_trace_span span = {"wait", gf_trace_clock(), ticket, op->transfer.host.size};
        gf_nvtx_push("gpuferry wait");
        gf_engine_wait(op, timeout_ns);
        gf_nvtx_pop();
        gf_trace_end(span);
    }
    status = gf_op_report(op);
    gf_op_release(op);
    if (status == FERRY_PENDING)
        GF_TRY(gf_process_check());
    return status;
}

ferry_status ferry_cancel(ferry_ticket ticket)
{
    gf_op *op = NULL;
    GF_TRY(gf_process_check());
    ferry_status status = gf_ticket_table_find(ticket, &op);
    if (!gf_ticket_table_issued(ticket))
        return status;
    bool cancelled = false;
    if (op) {
        gf_lock(&op->context->lock);
        cancelled = gf_op_cancel(op);
        gf_unlock(&op->context->lock);
        gf_progress_wake(op->context); /* what queued behind it may be free to go */
        gf_op_release(op);
    }
    if (!cancelled)
        return gf_fail(FERRY_ERROR_BUSY, "cannot cancel 0x%" PRIx64 ": it has already %s", ticket,
                       status == FERRY_PENDING ? "started" : "ended");
    return FERRY_OK;
}

/* True if the operation took the watcher. */
static bool attach(gf_op *op, gf_watcher *watcher)
{
    gf_lock(&op->context->lock);
    bool pending = op->status == FERRY_PENDING;
    if (pending) {
        watcher->next = op->watchers;
        op->watchers = watcher;
    }
    gf_unlock(&op->context->lock);
    gf_progress_wake(op->context);
    return pending;
}

static ferry_status watch(gf_op *op, ferry_waitable *waitable)
{
    gf_watcher *watcher = malloc(sizeof *watcher);
    if (!watcher)
        return gf_out_of_memory("a waitable");
    int error = gf_waitable_create(&watcher->waitable, waitable);
    if (!error && op && attach(op, watcher))
        return FERRY_OK;
    if (!error)
        gf_waitable_raise_and_close(watcher->waitable);
    free(watcher);
    if (error)
        return gf_fail(FERRY_ERROR_SYSTEM, "cannot make a waitable: %s", strerror(error));
    return FERRY_OK;
}

ferry_status ferry_ticket_waitable(ferry_ticket ticket, ferry_waitable *waitable)
{
    GF_REQUIRE(waitable);
    GF_TRY(gf_process_check());
    gf_op *op = NULL;
    ferry_status status = gf_ticket_table_find(ticket, &op);
    if (gf_ticket_table_issued(ticket))
        status = watch(op, waitable);
    if (op)
        gf_op_release(op);
    return status;
}

ferry_status ferry_ticket_describe(ferry_ticket ticket, ferry_ticket_info *info)
{
    GF_REQUIRE(info);
    GF_TRY(gf_process_check());
    ferry_ticket_info found;
    GF_TRY(gf_ticket_table_describe(ticket, &found));
    if (found.status < 0)
        gf_ticket_table_mark_reported(ticket);
    return GF_WRITE_STRUCT(ferry_ticket_info, info, &found);
}

static ferry_status join(gf_call *call, const ferry_copy_options *options, gf_fence *gate,
                         ferry_ticket *ticket)
{
    gf_op *op = NULL;
    ferry_status status = gf_op_create(call, options, NULL, 0, &op);
    if (status != FERRY_OK) {
        if (gate)
            call->device->backend->fence_release(call->device, gate);
        return status;
    }
    op->transfer.route = FERRY_ROUTE_AUTO;
    op->waits_for_all = true;
    op->start_fence = gate;
    op->ends_with_fence = gate != NULL;
    status = gf_inline_order(op);
    if (status == FERRY_OK)
        return gf_op_submit(call, op, ticket);
    gf_op_discard(op);
    return status;
}

ferry_status ferry_join(ferry_context *context, const ferry_copy_options *options,
                        ferry_ticket *ticket)
{
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, join(&call, options, NULL, ticket));
}

ferry_status gf_ticket_adopt(gf_call *call, gf_fence *fence, ferry_ticket *ticket)
{
    return join(call, NULL, fence, ticket);
}
