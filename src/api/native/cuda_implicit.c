#include "api/native/cuda_implicit.h"

#include <stdlib.h>

static gf_mutex lock = GF_MUTEX_INIT(GF_LOCK_LEAF); /* the list and its entries */
static gf_mutex opening = GF_MUTEX_INIT(GF_LOCK_IMPLICIT_OPEN);
static gf_implicit *all;

static gf_implicit *find(CUcontext cuda_context, unsigned long long id)
{
    gf_lock(&lock);
    gf_implicit *found = all;
    while (found && (found->cuda_context != cuda_context || found->cuda_id != id))
        found = found->next;
    if (found)
        found->users++;
    gf_unlock(&lock);
    return found;
}

/* Takes from the list one unused context whose CUDA context has gone, and its staging with it. */
static gf_implicit *take_stale(void)
{
    gf_lock(&lock);
    gf_implicit **link = &all;
    while (*link &&
           ((*link)->users > 0 ||
            gf_cuda_is_alive(gf_cuda(gf_context_device((*link)->context, &gf_cuda_backend)))))
        link = &(*link)->next;
    gf_implicit *stale = *link;
    if (stale)
        *link = stale->next;
    gf_unlock(&lock);
    return stale;
}

static ferry_status open_new(CUcontext cuda_context, unsigned long long id, gf_implicit **implicit)
{
    for (gf_implicit *stale = NULL; (stale = take_stale()); free(stale)) {
        gf_queue_release(stale->legacy);
        ferry_close(stale->context);
    }

    gf_implicit *created = malloc(sizeof *created);
    if (!created)
        return gf_out_of_memory("a context");
    *created = (gf_implicit){.cuda_context = cuda_context, .cuda_id = id, .users = 1};
    gf_device *device = NULL;
    ferry_status status = gf_cuda_device_attach(&gf_nvidia, cuda_context, &device);
    if (status == FERRY_OK) {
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
    gf_lock(&lock);
    created->next = all;
    all = *implicit = created;
    gf_unlock(&lock);
    return FERRY_OK;
}

static ferry_status context_for(CUstream stream, const gf_cuda_range *range, CUcontext *context)
{
    if (stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
        return GF_CU_WITH(&gf_nvidia, StreamGetCtx, stream, context);
    GF_TRY(GF_CU_WITH(&gf_nvidia, CtxGetCurrent, context));
    *context = *context ? *context : range->context;
    /* Never released, like the CUDA runtime's own reference. */
    return *context
               ? FERRY_OK
               : GF_CU_WITH(&gf_nvidia, DevicePrimaryCtxRetain, context, GF_MAX(range->ordinal, 0));
}

ferry_status gf_implicit_acquire(CUstream stream, const gf_cuda_range *range,
                                 gf_implicit **implicit)
{
    CUcontext context = NULL;
    unsigned long long id = 0;
    GF_TRY(context_for(stream, range, &context));
    GF_TRY(GF_CU_WITH(&gf_nvidia, CtxGetId, context, &id));
    *implicit = find(context, id);
    if (*implicit)
        return FERRY_OK;
    gf_lock(&opening);
    *implicit = find(context, id);
    ferry_status status = *implicit ? FERRY_OK : open_new(context, id, implicit);
    gf_unlock(&opening);
    return status;
}

void gf_implicit_release(gf_implicit *implicit)
{
    gf_lock(&lock);
    implicit->users--;
    gf_unlock(&lock);
}
