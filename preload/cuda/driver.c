#include "cuda/driver.h"

/* Otherwise our waits and queries would spoil a graph that another thread is capturing. */
static CUstreamCaptureMode relax(const cuda_copy *call)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    call->vendor->ThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

static CUresult restore(const cuda_copy *call, CUstreamCaptureMode mode, CUresult result)
{
    call->vendor->ThreadExchangeStreamCaptureMode(&mode);
    return result;
}

CUstream cuda_meant_stream(const cuda_copy *call)
{
    if (!call->stream && call->per_thread)
        return CU_STREAM_PER_THREAD;
    return call->stream && call->stream != CU_STREAM_LEGACY ? call->stream
                                                            : call->vendor->legacy_stream;
}

bool cuda_is_captured(const cuda_copy *call)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    return call->vendor->StreamIsCapturing(cuda_meant_stream(call), &capture) != CUDA_SUCCESS ||
           capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUresult cuda_handle(cuda_copy *call)
{
    if (!call->base.next.function)
        return RUN_ERROR_NOT_FOUND;
    CUresult result = (CUresult)handle_copy(&call->base);
    /* Any call would overwrite the error. A copy seldom fails once its first part has an event. */
    if (result != CUDA_SUCCESS && call->may_leave_error)
        return result;
    if (call->part_end) {
        CUstreamCaptureMode mode = relax(call);
        restore(call, mode, call->vendor->EventDestroy(call->part_end));
    }
    if (call->may_leave_error)
        call->vendor->clear_error();
    return result;
}

outcome cuda_examine_ends(const cuda_copy *call, cuda_way declared, CUdeviceptr dst,
                          CUdeviceptr src, cuda_place *device)
{
    cuda_place to;
    cuda_place from;
    if (!call->vendor->locate(dst, &to) || !call->vendor->locate(src, &from))
        return OUTCOME_UNUSUAL;
    bool is_upload = to.type == CU_MEMORYTYPE_DEVICE;
    if (to.managed || from.managed || is_upload == (from.type == CU_MEMORYTYPE_DEVICE))
        return OUTCOME_NOT_PAGEABLE;
    if ((is_upload ? from : to).type != 0)
        return OUTCOME_PINNED;
    *device = is_upload ? to : from;
    if ((declared != WAY_ANY && declared != (is_upload ? WAY_UP : WAY_DOWN)) ||
        !call->vendor->is_current(call, device))
        return OUTCOME_UNUSUAL;
    return is_upload ? OUTCOME_UPLOAD : OUTCOME_DOWNLOAD;
}

bool cuda_place_holds(const cuda_place *place, CUdeviceptr address, size_t size)
{
    return address - place->start <= place->size && size <= place->size - (address - place->start);
}

bool cuda_is_unified(copy *call)
{
    return ((cuda_copy *)call)->vendor->is_unified();
}

ferry_status cuda_attach(copy *call, ferry_context **context)
{
    return ((cuda_copy *)call)->vendor->attach(&call->key, context);
}

int cuda_mark_part(cuda_copy *call, CUresult result)
{
    if (result != CUDA_SUCCESS || !call->base.is_asynchronous)
        return (int)result;
    CUstreamCaptureMode mode = relax(call);
    CUevent event = call->part_end;
    call->part_end = NULL;
    if (!event && call->vendor->EventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return (int)restore(call, mode, result);
    if (call->vendor->EventRecord(event, cuda_meant_stream(call)) == CUDA_SUCCESS)
        call->part_end = event;
    else
        call->vendor->EventDestroy(event);
    return (int)restore(call, mode, result);
}

progress cuda_poll_part(copy *base)
{
    const cuda_copy *call = (cuda_copy *)base;
    if (!call->part_end)
        return PROGRESS_FAILED;
    CUstreamCaptureMode mode = relax(call);
    CUresult result = restore(call, mode, call->vendor->EventQuery(call->part_end));
    return result == CUDA_SUCCESS           ? PROGRESS_LANDED
           : result == CUDA_ERROR_NOT_READY ? PROGRESS_PENDING
                                            : PROGRESS_FAILED;
}

progress cuda_wait_for_part(copy *base)
{
    const cuda_copy *call = (cuda_copy *)base;
    if (call->vendor->blocking_calls_finish)
        return PROGRESS_LANDED;
    CUstreamCaptureMode mode = relax(call);
    CUresult result = restore(call, mode, call->vendor->StreamSynchronize(cuda_meant_stream(call)));
    return result == CUDA_SUCCESS ? PROGRESS_LANDED : PROGRESS_FAILED;
}
