#include "object/context.h"

#include <stdlib.h>

#define MOST_KEPT_BYTES (1024 * GF_MIB)
#define LEAST_WEIGHT (64 * GF_KIB) /* which bounds the number that are kept */

void gf_resource_init(gf_resource *resource, ferry_context *context, void (*dispose)(gf_resource *))
{
    *resource = (gf_resource){.context = context, .dispose = dispose, .references = 1};
    gf_context_retain(context);
    gf_lock(&context->resources.lock);
    gf_list_append(&context->resources.live, &resource->link);
    gf_unlock(&context->resources.lock);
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

static gf_resource *take_kept(gf_resources *all, gf_link *link)
{
    GF_ASSERT_LOCKED(&all->lock);
    gf_resource *resource = GF_OWNER(link, gf_resource, link);
    gf_list_remove(link);
    all->kept_bytes -= gf_round_up(resource->bytes, LEAST_WEIGHT);
    return resource;
}

static void free_kept(ferry_context *context)
{
    gf_resources *all = &context->resources;
    while (!gf_list_empty(&all->kept))
        gf_executor_post(&context->executors.frees, &take_kept(all, all->kept.next)->task,
                         dispose_and_forget);
}

static void retire(gf_resource *resource)
{
    ferry_context *context = resource->context;
    gf_resources *all = &context->resources;
    if (!resource->bytes || !context->device->frees_stall) {
        gf_executor_post(&context->executors.frees, &resource->task, dispose_and_forget);
        return;
    }
    gf_list_append(&all->kept, &resource->link);
    all->kept_bytes += gf_round_up(resource->bytes, LEAST_WEIGHT);
    /* The first free does the waiting, so the rest may as well go with it. */
    if (all->kept_bytes > MOST_KEPT_BYTES)
        free_kept(context);
}

void gf_resource_release(gf_resource *resource)
{
    if (gf_process_forked())
        return;
    for (size_t count = resource->references; count > 1;) {
        if (atomic_compare_exchange_weak(&resource->references, &count, count - 1))
            return;
    }
    ferry_context *context = resource->context;
    gf_context_retain(
        context); /* once it is retired, the resource's reference may go at any time */
    gf_lock(&context->resources.lock);
    bool last = --resource->references == 0;
    bool disposes = last && resource->dispose && !context->resources.torn_down;
    if (last)
        gf_list_remove(&resource->link);
    if (disposes)
        retire(resource);
    gf_unlock(&context->resources.lock);
    if (last && !disposes)
        forget(resource);
    gf_context_release(context);
}

gf_resource *gf_resource_reuse(ferry_context *context, bool (*suits)(const gf_resource *kept),
                               size_t size)
{
    gf_resources *all = &context->resources;
    gf_resource *found = NULL;
    gf_lock(&all->lock);
    for (gf_link *link = all->kept.previous; link != &all->kept && !found; link = link->previous) {
        const gf_resource *kept = GF_OWNER(link, gf_resource, link);
        if (size <= kept->bytes && kept->bytes / 2 <= size && suits(kept))
            found = take_kept(all, link);
    }
    if (found) {
        found->references = 1;
        gf_list_append(&all->live, &found->link);
    }
    gf_unlock(&all->lock);
    return found;
}

void gf_resources_reclaim(ferry_context *context)
{
    gf_lock(&context->resources.lock);
    free_kept(context);
    gf_unlock(&context->resources.lock);
    gf_executor_flush(&context->executors.frees);
}

void gf_resources_tear_down(ferry_context *context)
{
    gf_resources *all = &context->resources;
    gf_lock(&all->lock);
    free_kept(context);
    all->torn_down = true;
    GF_EACH (link, &all->live)
        gf_resource_retain(GF_OWNER(link, gf_resource, link));
    gf_unlock(&all->lock);

    gf_executor_stop(&context->executors.frees);
    for (gf_link *link = NULL; (link = gf_list_take(&all->live));) {
        gf_resource *resource = GF_OWNER(link, gf_resource, link);
        if (resource->dispose)
            resource->dispose(resource);
        gf_resource_release(resource);
    }
}
