/* What a user can do with a ticket, and the operations that move nothing. */
#include "api/api.h"
#include "object/ticket_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

ferry_status ferry_poll(ferry_ticket ticket)
{
    return gf_wait(ticket, 0);
}

ferry_status ferry_wait(ferry_ticket ticket, uint64_t timeout_ns)
{
    return gf_wait(ticket, timeout_ns);
}

ferry_status ferry_progress(ferry_context *context)
{
    GF_REQUIRE(context);
    GF_TRY(gf_process_check());
    gf_engine_poll(context);
    GF_TRY(gf_context_check(context));
    return context->in_flight > 0 ? FERRY_PENDING : FERRY_OK;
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
        watcher->next = op->waits.watchers;
        op->waits.watchers = watcher;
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

ferry_status ferry_join(ferry_context *context, const ferry_copy_options *options,
                        ferry_ticket *ticket)
{
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, gf_submit_join(&call, options, NULL, ticket));
}

ferry_status ferry_launch(ferry_context *context, ferry_launch_function launch, void *data,
                          const ferry_copy_options *options, ferry_ticket *ticket)
{
    GF_REQUIRE(launch);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    gf_launch asked = {.function = launch, .data = data};
    return gf_call_end(&call, gf_submit_launch(&call, &asked, 0, options, ticket));
}
