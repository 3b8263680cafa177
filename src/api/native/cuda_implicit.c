#include "api/native/cuda_implicit.h"

#include <stdlib.h>

static gf_mutex lock = GF_MUTEX_INIT(GF_LOCK_LEAF); /* the list and its entries */
static gf_mutex opening = GF_MUTEX_INIT(GF_LOCK_IMPLICIT_OPEN);
static gf_implicit *all;

static gf_implicit *find(const gf_cuda_driver *driver, CUcontext cuda_context)
{
    gf_lock(&lock);
    gf_implicit *found = all;
    while (found &&
           (found->gone || found->cuda_context != cuda_context || gf_cu(found->device) != driver))
        found = found->next;
    if (found)
        found->users++;
    gf_unlock(&lock);
    if (!found || gf_cuda_is_alive(found->device))
        return found;
    gf_lock(&lock);
    found->gone = true;
    found->users--;
    gf_unlock(&lock);
    return NULL;
}

/* Takes from the list one unused context whose CUDA context has gone, and its staging with it. */
static gf_implicit *take_stale(void)
{
    gf_lock(&lock);
    gf_implicit **link = &all;
    while (*link && ((*link)->users > 0 || gf_cuda_is_alive((*link)->device)))
        link = &(*link)->next;
    gf_implicit *stale = *link;
    if (stale)
        *link = stale->next;
    gf_unlock(&lock);
    return stale;
}

static ferry_status open_new(const gf_cuda_driver *driver, CUcontext cuda_context,
                             gf_implicit **implicit)
{
    for (gf_implicit *stale = NULL; (stale = take_stale()); free(stale)) {
        gf_queue_release(stale->legacy);
        ferry_close(stale->context);
        gf_mutex_destroy(&stale->histories_lock);
    }

    gf_implicit *created = malloc(sizeof *created);
    if (!created)
        return gf_out_of_memory("a context");
    *created = (gf_implicit){.cuda_context = cuda_context, .users = 1};
    gf_device *device = NULL;
    ferry_status status = gf_cuda_device_attach(driver, cuda_context, &device);
    if (status == FERRY_OK) {
        created->device = gf_cuda(device);
        created->ordinal = gf_cuda(device)->ordinal;
        status = gf_context_create(device, NULL, NULL, &created->context);
    }
    gf_call call;
    if (status == FERRY_OK && (status = gf_call_begin(&call, created->context, NULL)) == FERRY_OK)
        status =
            gf_call_end(&call, gf_own_queue_adopt(&call, gf_cuda_stream(NULL), &created->legacy));
    if (status != FERRY_OK) {
        ferry_close(created->context);
        free(created);
        return status;
    }
    gf_mutex_init(&created->histories_lock, GF_LOCK_LEAF);
    gf_lock(&lock);
    created->next = all;
    all = *implicit = created;
    gf_unlock(&lock);
    return FERRY_OK;
}

static ferry_status context_for(const gf_cuda_driver *driver, CUstream stream,
                                const gf_cuda_range *range, CUcontext *context)
{
    if (stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
        return GF_CU_WITH(driver, StreamGetCtx, stream, context);
    GF_TRY(GF_CU_WITH(driver, CtxGetCurrent, context));
    *context = *context ? *context : range->context;
    /* Never released, like the CUDA runtime's own reference. */
    return *context
               ? FERRY_OK
               : GF_CU_WITH(driver, DevicePrimaryCtxRetain, context, GF_MAX(range->ordinal, 0));
}

ferry_status gf_implicit_acquire(const gf_cuda_driver *driver, CUstream stream,
                                 const gf_cuda_range *range, gf_implicit **implicit)
{
    CUcontext context = NULL;
    GF_TRY(context_for(driver, stream, range, &context));
    *implicit = find(driver, context);
    if (*implicit)
        return FERRY_OK;
    gf_lock(&opening);
    *implicit = find(driver, context);
    ferry_status status = *implicit ? FERRY_OK : open_new(driver, context, implicit);
    gf_unlock(&opening);
    return status;
}

void gf_implicit_release(gf_implicit *implicit)
{
    gf_lock(&lock);
    implicit->users--;
    gf_unlock(&lock);
}
