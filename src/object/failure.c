/* An operation's failure, and keeping track of it until the user has been given it. */
#include "object/ticket_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void gf_op_fail(gf_op *op, ferry_status status, const char *cause)
{
    if (gf_op_failed(op))
        return;
    size_t size = strlen(cause) + 1;
    op->failure.status = status;
    op->failure.cause = malloc(size);
    if (op->failure.cause)
        memcpy(op->failure.cause, cause, size);
}

const char *gf_op_cause(const gf_op *op)
{
    return op->failure.cause ? op->failure.cause : ferry_status_name(op->failure.status);
}

void gf_op_fail_after(gf_op *op, ferry_ticket ticket, ferry_ticket root, ferry_status status,
                      const char *cause)
{
    if (gf_op_failed(op))
        return;
    /* A loss or a close ends them all alike. */
    bool alike =
        status == FERRY_ERROR_DEVICE_LOST ||
        (status == FERRY_ERROR_CANCELLED && op->context->closing && op->state != GF_OP_COMMITTED);
    char message[GF_MESSAGE_MAX];
    snprintf(message, sizeof message, "it waited for 0x%" PRIx64 ", which ended with %s: %s",
             ticket, ferry_status_name(status), cause);
    op->failure.root = root;
    /* Down a chain, the message goes on naming the failure at its root. */
    gf_op_fail(op, alike ? status : FERRY_ERROR_DEPENDENCY,
               alike || status == FERRY_ERROR_DEPENDENCY ? cause : message);
}

static bool is_unreported(gf_unreported *failure)
{
    if (failure->status != FERRY_OK && failure->root && gf_ticket_table_was_reported(failure->root))
        failure->status = FERRY_OK;
    return failure->status != FERRY_OK;
}

void gf_op_inherit_failure(gf_op *op)
{
    GF_ASSERT_LOCKED(&op->context->lock);
    gf_unreported *failure = &op->queue->failure;
    if (gf_op_failed(op) || !is_unreported(failure))
        return;
    op->failure.from_queue = true;
    gf_op_fail_after(op, failure->ticket, failure->root, failure->status, failure->cause);
}

static void keep(gf_unreported *failure, const gf_op *op)
{
    failure->status = op->failure.status;
    failure->ticket = op->ticket;
    failure->root = op->failure.root;
    failure->hidden = op->traits.hidden;
    snprintf(failure->cause, sizeof failure->cause, "%s", gf_op_cause(op));
}

static void keep_unseen(gf_unreported *unseen, const gf_op *op)
{
    if (unseen->status != FERRY_OK && unseen->root == op->failure.root)
        return;
    bool several = is_unreported(unseen);
    if (!several)
        keep(unseen, op);
    if (several || op->failure.status == FERRY_ERROR_CANCELLED)
        unseen->root = 0; /* no other operation's report covers it */
}

bool gf_op_note_failure(gf_op *op)
{
    GF_ASSERT_LOCKED(&op->context->lock);
    gf_op_failure *failure = &op->failure;
    failure->root = failure->root ? failure->root : op->ticket;
    if (failure->status != FERRY_ERROR_CANCELLED)
        gf_log(GF_LOG_ERROR, "0x%" PRIx64 " failed: %s", op->ticket, gf_op_cause(op));
    if (failure->withdrawn)
        return false;
    if (!op->traits.watched)
        keep_unseen(&op->context->unseen, op);
    bool spreads = op->queue && op->queue->passes_failures && !failure->from_queue;
    if (spreads)
        keep(&op->queue->failure, op);
    return spreads;
}

ferry_status gf_op_report(const gf_op *op)
{
    ferry_status status = op->status;
    if (status >= FERRY_OK)
        return status;
    gf_ticket_table_mark_reported(op->ticket);
    return gf_fail(status, "%s", gf_op_cause(op));
}

ferry_status gf_context_take_unseen(ferry_context *context)
{
    gf_unreported *failure = &context->unseen;
    ferry_status status = FERRY_OK;
    gf_lock(&context->lock);
    if (is_unreported(failure))
        status = gf_fail(failure->status, "an operation without a ticket or a callback failed: %s",
                         failure->cause);
    failure->status = FERRY_OK;
    gf_unlock(&context->lock);
    return status;
}
