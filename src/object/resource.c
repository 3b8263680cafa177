#include "object/resource.h"

#include "object/context.h"

#include <stdlib.h>

#define LEAST_WEIGHT (64 * GF_KIB) /* which bounds the number that are kept */

void gf_resource_init(gf_resource *resource, ferry_context *context, void (*dispose)(gf_resource *))
{
    *resource = (gf_resource){.context = context, .dispose = dispose, .references = 1};
    gf_context_retain(context);
    gf_lock(&context->lock);
    gf_list_append(&context->resources, &resource->link);
    gf_unlock(&context->lock);
}

void gf_resource_retain(gf_resource *resource)
{
    resource->references++;
}

static void forget(gf_resource *resource)
{
    ferry_context *context = resource->context;
    free(resource);
    gf_context_release(context);
}

static void dispose_and_forget(gf_task *task)
{
    gf_resource *resource = GF_OWNER(task, gf_resource, task);
    gf_scope scope;
    /* Where the driver cannot be entered, the host's share must still be freed. */
    bool entered = gf_enter(resource->context, &scope) == FERRY_OK;
    resource->dispose(resource);
    if (entered)
        gf_leave(resource->context, &scope);
    forget(resource);
}

/* Under the lock. */
static gf_resource *take_kept(gf_link *link)
{
    gf_resource *resource = GF_OWNER(link, gf_resource, link);
    gf_list_remove(link);
    resource->context->kept_bytes -= gf_round_up(resource->bytes, LEAST_WEIGHT);
    return resource;
}

static void free_kept(ferry_context *context, size_t down_to)
{
    while (context->kept_bytes > down_to)
        gf_executor_post(&context->frees, &take_kept(context->kept.next)->task, dispose_and_forget);
}

void gf_resource_drop(gf_resource *resource)
{
    ferry_context *context = resource->context;
    if (--resource->references > 0)
        return;
    gf_list_remove(&resource->link);
    if (!resource->dispose) {
        forget(resource);
    } else if (resource->bytes && context->device->frees_stall) {
        gf_list_append(&context->kept, &resource->link);
        context->kept_bytes += gf_round_up(resource->bytes, LEAST_WEIGHT);
        /* The first free does the waiting, so the rest may as well go with it. */
        if (context->kept_bytes > GF_MOST_KEPT_BYTES)
            free_kept(context, 0);
    } else {
        gf_executor_post(&context->frees, &resource->task, dispose_and_forget);
    }
}

gf_resource *gf_resource_reuse(ferry_context *context,
                               bool (*suits)(const gf_resource *kept, size_t size), size_t size)
{
    gf_resource *found = NULL;
    gf_lock(&context->lock);
    for (gf_link *link = context->kept.previous; link != &context->kept && !found;
         link = link->previous) {
        if (suits(GF_OWNER(link, gf_resource, link), size))
            found = take_kept(link);
    }
    if (found) {
        found->references = 1;
        gf_list_append(&context->resources, &found->link);
    }
    gf_unlock(&context->lock);
    return found;
}

void gf_resources_reclaim(ferry_context *context)
{
    gf_lock(&context->lock);
    free_kept(context, 0);
    gf_unlock(&context->lock);
    gf_executor_flush(&context->frees);
}

void gf_resource_release(gf_resource *resource)
{
    if (gf_process_forked())
        return;
    ferry_context *context = resource->context;
    gf_lock(&context->lock);
    bool last = context->torn_down && --resource->references == 0;
    if (!context->torn_down)
        gf_resource_drop(resource);
    gf_unlock(&context->lock);
    if (last)
        forget(resource);
}

void gf_resources_tear_down(ferry_context *context)
{
    gf_lock(&context->lock);
    free_kept(context, 0);
    context->torn_down = true;
    GF_EACH (link, &context->resources)
        gf_resource_retain(GF_OWNER(link, gf_resource, link));
    gf_unlock(&context->lock);

    gf_executor_stop(&context->frees);
    for (gf_link *link = NULL; (link = gf_list_take(&context->resources));) {
        gf_resource *resource = GF_OWNER(link, gf_resource, link);
        if (resource->dispose)
            resource->dispose(resource);
        gf_resource_release(resource);
    }
}
