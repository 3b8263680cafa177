/* Entering a context from outside, which may be closing or lost. */
#include "object/op.h"

ferry_status gf_call_begin(gf_call *call, ferry_context *context, const gf_backend *backend)
{
    if (!context)
        return gf_fail(FERRY_ERROR_INVALID, "the context is NULL");
    GF_TRY(gf_process_check());
    if (backend && backend != context->backend)
        return gf_fail(FERRY_ERROR_INVALID, "this is a call for %s, but the context is on %s",
                       backend->name, context->backend->name);
    context->calls++;
    *call = (gf_call){.context = context, .device = context->device};
    ferry_status status = gf_context_check(context);
    if (status == FERRY_OK)
        status = gf_enter_to_start(context, &call->scope);
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(context);
    if (status != FERRY_OK)
        context->calls--;
    return status;
}

ferry_status gf_call_end(gf_call *call, ferry_status status)
{
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(call->context);
    gf_leave(call->context, &call->scope);
    call->context->calls--;
    return status;
}

bool gf_visit_begin(ferry_context *context, gf_scope *scope)
{
    context->calls++;
    /* ferry_close() tears nothing down before the last operation has ended. */
    ferry_status status =
        !context->closing || context->in_flight > 0 ? gf_enter(context, scope) : FERRY_ERROR_CLOSED;
    if (status == FERRY_OK)
        return true;
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(context);
    context->calls--;
    return false;
}

void gf_visit_end(ferry_context *context, const gf_scope *scope)
{
    gf_leave(context, scope);
    context->calls--;
}
