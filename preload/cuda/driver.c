#include "cuda/driver.h"

#include <gpuferry/cuda.h>

/* X(name, the suffix that fixes its ABI, parameters) */
#define FUNCTIONS(X)                                                                   \
    X(CtxGetCurrent, , (CUcontext *))                                                  \
    X(CtxGetDevice, , (CUdevice *))                                                    \
    X(CtxGetId, , (CUcontext, unsigned long long *))                                   \
    X(DeviceGetAttribute, , (int *, unsigned, CUdevice))                               \
    X(EventCreate, , (CUevent *, unsigned))                                            \
    X(EventDestroy, _v2, (CUevent))                                                    \
    X(EventQuery, , (CUevent))                                                         \
    X(EventRecord, , (CUevent, CUstream))                                              \
    X(PointerGetAttributes, , (unsigned, CUpointer_attribute *, void **, CUdeviceptr)) \
    X(StreamGetCtx, , (CUstream, CUcontext *))                                         \
    X(StreamIsCapturing, , (CUstream, CUstreamCaptureStatus *))                        \
    X(StreamSynchronize, , (CUstream))                                                 \
    X(ThreadExchangeStreamCaptureMode, , (CUstreamCaptureMode *))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define MEMBER(name, suffix, parameters) CUresult(*_Atomic name) parameters;
static struct {
    FUNCTIONS(MEMBER)
} cu;

static atomic_bool is_loaded;
static atomic_bool is_too_old;

static any_function find(void *driver, const char *name)
{
    any_function found = function_in(driver, name);
    if (!found)
        is_too_old = true;
    return found;
}

/* Threads may do this side by side. A lock could deadlock with the dynamic linker's. */
static bool load(void *driver)
{
    if (is_loaded || is_too_old)
        return is_loaded;
#define LOAD(name, suffix, parameters) \
    cu.name = (__typeof__(&*cu.name))find(driver, "cu" #name #suffix);
    FUNCTIONS(LOAD)
    is_loaded = !is_too_old;
    return is_loaded;
}

/* Otherwise our waits and queries would spoil a graph that another thread is capturing. */
static CUstreamCaptureMode relax(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cu.ThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

static CUresult restore(CUstreamCaptureMode mode, CUresult result)
{
    cu.ThreadExchangeStreamCaptureMode(&mode);
    return result;
}

static CUstream meant_stream(const cuda_copy *call)
{
    return call->stream ? call->stream : call->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

CUresult cuda_handle(cuda_copy *call)
{
    if (!call->base.next.function)
        return RUN_ERROR_NOT_FOUND;
    CUresult result = (CUresult)handle_copy(&call->base);
    if (call->part_end) {
        CUstreamCaptureMode mode = relax();
        restore(mode, cu.EventDestroy(call->part_end));
    }
    return result;
}

outcome cuda_examine_stream(cuda_copy *call)
{
    if (!load(call->base.next.driver))
        return OUTCOME_OLD_DRIVER;
    CUstream stream = meant_stream(call);
    CUcontext current = NULL;
    unsigned long long id = 0;
    if (cu.CtxGetCurrent(&current) != CUDA_SUCCESS || !current ||
        cu.CtxGetId(current, &id) != CUDA_SUCCESS)
        return OUTCOME_UNUSUAL;
    call->base.key = (context_key){API_CUDA, current, id};
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    if (cu.StreamIsCapturing(stream, &capture) != CUDA_SUCCESS ||
        capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return OUTCOME_CAPTURED;
    CUcontext owner = current;
    if (stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD &&
        cu.StreamGetCtx(stream, &owner) != CUDA_SUCCESS)
        return OUTCOME_UNUSUAL;
    return owner == current ? OUTCOME_DOWNLOAD : OUTCOME_UNUSUAL;
}

static bool locate(CUdeviceptr address, cuda_place *found)
{
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&found->type,    &found->managed, &found->context,
                      &found->ordinal, &found->start,   &found->size};
    *found = (cuda_place){0};
    return address &&
           cu.PointerGetAttributes(COUNT(values), attributes, values, address) == CUDA_SUCCESS;
}

/* Memory from pools and from cuMemMap() belongs to a device, and to no context. */
static bool is_current(const cuda_copy *call, const cuda_place *device)
{
    CUdevice ordinal = -1;
    return device->context
               ? device->context == call->base.key.handle
               : cu.CtxGetDevice(&ordinal) == CUDA_SUCCESS && device->ordinal == ordinal;
}

outcome cuda_examine_ends(const cuda_copy *call, cuda_way declared, CUdeviceptr dst,
                          CUdeviceptr src, cuda_place *device)
{
    cuda_place to;
    cuda_place from;
    if (!locate(dst, &to) || !locate(src, &from))
        return OUTCOME_UNUSUAL;
    bool is_upload = to.type == CU_MEMORYTYPE_DEVICE;
    if (to.managed || from.managed || is_upload == (from.type == CU_MEMORYTYPE_DEVICE))
        return OUTCOME_NOT_PAGEABLE;
    if ((is_upload ? from : to).type != 0)
        return OUTCOME_PINNED;
    *device = is_upload ? to : from;
    if (declared == (is_upload ? WAY_DOWN : WAY_UP) || !is_current(call, device))
        return OUTCOME_UNUSUAL;
    return is_upload ? OUTCOME_UPLOAD : OUTCOME_DOWNLOAD;
}

bool cuda_place_holds(const cuda_place *place, CUdeviceptr address, size_t size)
{
    return address - place->start <= place->size && size <= place->size - (address - place->start);
}

bool cuda_is_unified(copy *call)
{
    (void)call;
    CUdevice device = 0;
    int integrated = 0;
    int shares_page_tables = 0;
    if (cu.CtxGetDevice(&device) == CUDA_SUCCESS) {
        cu.DeviceGetAttribute(&integrated, RUN_INTEGRATED, device);
        cu.DeviceGetAttribute(&shares_page_tables, RUN_HOST_PAGE_TABLES, device);
    }
    return integrated || shares_page_tables;
}

static bool is_dead(const context_key *key, void *unused)
{
    (void)unused;
    unsigned long long id = 0;
    return cu.CtxGetId(key->handle, &id) != CUDA_SUCCESS || id != key->detail;
}

void cuda_drop_dead_contexts(void)
{
    if (is_loaded)
        attachments_drop(API_CUDA, is_dead, NULL);
}

ferry_status cuda_attach(copy *call, ferry_context **context)
{
    cuda_drop_dead_contexts(); /* in case one has gone by a way that has no hook */
    return ferry_cuda_attach(call->key.handle, NULL, NULL, context);
}

int cuda_mark_part(cuda_copy *call, CUresult result)
{
    if (result != CUDA_SUCCESS || !call->base.is_asynchronous || call->part_end)
        return (int)result;
    CUstreamCaptureMode mode = relax();
    CUevent event = NULL;
    if (cu.EventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return (int)restore(mode, result);
    if (cu.EventRecord(event, meant_stream(call)) == CUDA_SUCCESS)
        call->part_end = event;
    else
        cu.EventDestroy(event);
    return (int)restore(mode, result);
}

progress cuda_poll_part(copy *call)
{
    CUevent event = ((cuda_copy *)call)->part_end;
    if (!event)
        return PROGRESS_FAILED;
    CUstreamCaptureMode mode = relax();
    CUresult result = restore(mode, cu.EventQuery(event));
    return result == CUDA_SUCCESS           ? PROGRESS_LANDED
           : result == CUDA_ERROR_NOT_READY ? PROGRESS_PENDING
                                            : PROGRESS_FAILED;
}

progress cuda_wait_for_part(copy *call)
{
    CUstreamCaptureMode mode = relax();
    CUresult result = restore(mode, cu.StreamSynchronize(meant_stream((cuda_copy *)call)));
    return result == CUDA_SUCCESS ? PROGRESS_LANDED : PROGRESS_FAILED;
}
