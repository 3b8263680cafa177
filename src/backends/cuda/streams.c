#include "backends/cuda/device.h"

#include <gpuferry/cuda.h>

static ferry_status create(gf_device *device, gf_stream **stream)
{
    CUstream created = NULL;
    GF_TRY(GF_CU(device, StreamCreate, &created, CU_STREAM_NON_BLOCKING));
    *stream = (gf_stream *)created;
    return FERRY_OK;
}

static void destroy(gf_device *device, gf_stream *stream)
{
    if (gf_cuda_is_alive(gf_cuda(device)))
        gf_cu(device)->StreamDestroy((CUstream)stream);
}

/* For a driver that gives no ids. A handle is not used again while its stream has work, but one
 * means a stream for each thread. Those get odd numbers, which no address is. */
static uint64_t id_from_handle(CUstream stream)
{
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t own;
    if (stream == CU_STREAM_PER_THREAD && !own)
        own = 2 * ++threads + 1;
    return stream == CU_STREAM_PER_THREAD ? own : (uintptr_t)stream;
}

static ferry_status identify(gf_device *device, gf_stream *stream, uint64_t *id)
{
    unsigned long long found = 0;
    GF_TRY(gf_cuda_refuse_capture(device, (CUstream)stream));
    if (gf_cu(device)->StreamGetId)
        GF_TRY(GF_CU(device, StreamGetId, (CUstream)stream, &found));
    else
        found = id_from_handle((CUstream)stream);
    *id = found;
    return FERRY_OK;
}

static ferry_status wait_for(gf_device *device, gf_stream *stream, gf_fence *fence)
{
    return GF_CU(device, StreamWaitEvent, (CUstream)stream, fence->event, 0);
}

static ferry_status copy(gf_device *device, gf_stream *stream, const gf_copy *run)
{
    return run->pinned ? gf_cuda_copy_runs(device, run, (CUstream)stream)
                       : gf_cuda_copy_any(device, run, (CUstream)stream);
}

static ferry_status record(gf_device *device, gf_stream *stream, gf_fence **fence)
{
    return gf_cuda_fence_record_durably(device, (CUstream)stream, fence);
}

static ferry_status query(gf_device *device, gf_stream *stream)
{
    return GF_CU(device, StreamQuery, (CUstream)stream);
}

static ferry_status synchronize(gf_device *device, gf_stream *stream)
{
    return GF_CU(device, StreamSynchronize, (CUstream)stream);
}

static ferry_status give_event(gf_device *device, gf_stream *stream, gf_fence *fence,
                               const ferry_extension *request)
{
    CUevent event = ((const ferry_cuda_event_request *)request)->event;
    if (!event)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_%s_event_request.event is NULL",
                       device->info.api);
    return fence ? GF_CU(device, EventRecord, event, (CUstream)stream) : FERRY_OK;
}

/* Where the driver cannot register host memory, as with confidential computing, nothing promises
 * that a running stream sees the CPU's writes to it. */
static ferry_status check_can_wait(gf_device *device)
{
    return gf_cuda(device)->cannot_register
               ? gf_fail(FERRY_ERROR_UNSUPPORTED, "this device cannot wait on host memory")
               : FERRY_OK;
}

static ferry_status pump(gf_device *device, gf_stream *stream, const gf_handshake *handshake,
                         const gf_copy *runs)
{
    GF_TRY(check_can_wait(device));
    return gf_cuda_pump(device, stream, handshake, runs);
}

/* As one batch the two take one place in the stream's queue. */
static ferry_status signal_and_wait(gf_device *device, gf_stream *stream,
                                    const gf_handshake *handshake, uint32_t progress,
                                    const uint32_t *credit)
{
    GF_TRY(check_can_wait(device));
    CUstreamBatchMemOpParams steps[2] = {0};
    steps[0].writeValue.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
    steps[0].writeValue.address = gf_cuda_mapped(handshake->memory, handshake->progress_at);
    steps[0].writeValue.value = progress;
    steps[1].waitValue.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
    steps[1].waitValue.address = gf_cuda_mapped(handshake->memory, handshake->credit_at);
    steps[1].waitValue.value = credit ? *credit : 0;
    steps[1].waitValue.flags = CU_STREAM_WAIT_VALUE_GEQ;
    CUresult result = gf_cu(device)->StreamBatchMemOp((CUstream)stream, credit ? 2 : 1, steps, 0);
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        device->only_pumps = true;
    return gf_cuda_check(gf_cu(device), result, "cuStreamBatchMemOp");
}

const gf_stream_table gf_cuda_streams = {
    .create = create,
    .destroy = destroy,
    .identify = identify,
    .wait = wait_for,
    .copy = copy,
    .record = record,
    .query = query,
    .synchronize = synchronize,
    .event_request = FERRY_CUDA_EVENT_REQUEST,
    .give_event = give_event,
    .signal = signal_and_wait,
    .pump = pump,
    .record_after = gf_cuda_fence_record_after,
};
