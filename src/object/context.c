/* What every layer needs of a context. api/open.c builds one, and takes it down. */
#include "object/context.h"

#include <stdlib.h>

_Thread_local ferry_context *gf_running_user_code_of;
static _Thread_local ferry_context *entered;

void gf_context_retain(ferry_context *context)
{
    context->references++;
}

void gf_context_release(ferry_context *context)
{
    if (--context->references > 0)
        return;
    for (gf_part *part = NULL; (part = context->parts); free(part)) {
        context->parts = part->next;
        gf_mutex_destroy(&part->lock);
    }
    gf_executor_destroy(&context->executors.callbacks);
    gf_executor_destroy(&context->executors.frees);
    gf_executor_destroy(&context->executors.blocking);
    gf_mutex *locks[] = {&context->lock, &context->setup_lock, &context->stepper.lock,
                         &context->pins.changing, &context->resources.lock};
    for (size_t i = 0; i < GF_COUNT(locks); i++)
        gf_mutex_destroy(locks[i]);
    free(context);
}

static ferry_status enter(ferry_context *context, gf_scope *scope, bool starts_work)
{
    scope->starts_work = starts_work;
    if (entered != context && context->backend->enter)
        GF_TRY(context->backend->enter(context->device, scope));
    scope->outer = entered;
    entered = context;
    return FERRY_OK;
}

ferry_status gf_enter(ferry_context *context, gf_scope *scope)
{
    return enter(context, scope, false);
}

ferry_status gf_enter_to_start(ferry_context *context, gf_scope *scope)
{
    return enter(context, scope, true);
}

void gf_leave(ferry_context *context, const gf_scope *scope)
{
    entered = scope->outer;
    if (entered != context && context->backend->leave)
        context->backend->leave(context->device, scope);
}

ferry_status gf_context_check(ferry_context *context)
{
    if (context->closing)
        return gf_fail(FERRY_ERROR_CLOSED, "the context has been closed");
    if (context->lost)
        return gf_fail(FERRY_ERROR_DEVICE_LOST, "%s", context->lost_cause);
    return FERRY_OK;
}

void *gf_part_find(ferry_context *context, const gf_part_type *type)
{
    gf_part *part = context->parts;
    while (part && part->type != type)
        part = part->next;
    return part;
}

static ferry_status add_part(ferry_context *context, const gf_part_type *type)
{
    gf_part *part = calloc(1, type->size);
    if (!part)
        return gf_out_of_memory("a context");
    *part = (gf_part){.type = type, .context = context, .next = context->parts};
    gf_mutex_init(&part->lock, type->rank);
    ferry_status status = type->open ? type->open(part) : FERRY_OK;
    if (status == FERRY_OK)
        context->parts = part;
    else
        free(part);
    return status;
}

ferry_status gf_part_open(ferry_context *context, const gf_part_type *type)
{
    if (gf_part_find(context, type))
        return FERRY_OK;
    gf_lock(&context->setup_lock);
    ferry_status status = gf_part_find(context, type) ? FERRY_OK : add_part(context, type);
    gf_unlock(&context->setup_lock);
    return status;
}
