/* The functions of <gpuferry/hip.h>. */
#include "api/native/cuda_calls.h"
#include "backends/hip/runtime.h"

#include <gpuferry/cuda.h>
#include <gpuferry/hip.h>

_Static_assert(FERRY_HIP_EVENT_REQUEST == FERRY_CUDA_EVENT_REQUEST &&
                   offsetof(ferry_hip_event_request, event) ==
                       offsetof(ferry_cuda_event_request, event),
               "one stream table serves both");

ferry_status ferry_hip_memcpy(void *dst, const void *src, size_t size)
{
    return gf_cuda_memcpy(&gf_amd, dst, src, size);
}

ferry_status ferry_hip_memcpy_async(void *dst, const void *src, size_t size, hipStream_t stream,
                                    ferry_ticket *ticket)
{
    return gf_cuda_memcpy_async(&gf_amd, dst, src, size, (CUstream)stream, ticket);
}

static ferry_status choose_device(int device, CUstream stream, CUcontext *chosen)
{
    ferry_device_info info;
    if (device != FERRY_HIP_CURRENT_DEVICE &&
        gf_backend_describe(&gf_hip_backend, (size_t)device, &info) != FERRY_OK)
        return info.status;
    *chosen = gf_hip_context(device);
    if (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD)
        return device == FERRY_HIP_CURRENT_DEVICE ? GF_CU_WITH(&gf_amd, CtxGetCurrent, chosen)
                                                  : FERRY_OK;
    GF_TRY(GF_CU_WITH(&gf_amd, StreamGetCtx, stream, chosen));
    if (device != FERRY_HIP_CURRENT_DEVICE && *chosen != gf_hip_context(device))
        return gf_fail(FERRY_ERROR_INVALID, "the stream is not on hip:%d", device);
    return FERRY_OK;
}

ferry_status ferry_hip_attach(int device, hipStream_t stream, const ferry_open_options *options,
                              ferry_context **context)
{
    GF_REQUIRE(context);
    *context = NULL;
    GF_TRY(gf_process_check());
    GF_TRY(gf_hip_load());
    CUcontext chosen = NULL;
    GF_TRY(choose_device(device, (CUstream)gf_cuda_stream((CUstream)stream), &chosen));
    return gf_cuda_attach(&gf_amd, chosen, (CUstream)stream, options, context);
}

ferry_status ferry_hip_queue_create(ferry_context *context, hipStream_t stream,
                                    const ferry_queue_options *options, ferry_queue **queue)
{
    return gf_cuda_queue_create(&gf_amd, context, (CUstream)stream, options, queue);
}

ferry_status ferry_hip_buffer_wrap(ferry_context *context, void *device_pointer, size_t size,
                                   ferry_buffer **buffer)
{
    return gf_cuda_buffer_wrap(&gf_amd, context, device_pointer, size, buffer);
}

ferry_status ferry_hip_ticket_from_event(ferry_context *context, hipEvent_t event,
                                         ferry_ticket *ticket)
{
    return gf_cuda_ticket_from_event(&gf_amd, context, (CUevent)event, ticket);
}

int ferry_hip_device_handle(ferry_context *context)
{
    gf_device *device = gf_context_device(context, &gf_hip_backend);
    return device ? gf_cuda(device)->ordinal : -1;
}

void *ferry_hip_buffer_handle(ferry_buffer *buffer)
{
    return gf_buffer_memory(buffer, &gf_hip_backend);
}
