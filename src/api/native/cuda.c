/* The functions of <gpuferry/cuda.h> that pass handles in and out. */
#include "api/native/cuda_calls.h"

#include <gpuferry/cuda.h>

ferry_status gf_cuda_attach(const gf_cuda_driver *driver, CUcontext cuda_context, CUstream stream,
                            const ferry_open_options *options, ferry_context **context)
{
    gf_device *device = NULL;
    GF_TRY(gf_cuda_device_attach(driver, cuda_context, &device));
    return gf_context_create(device, gf_cuda_stream(stream), options, context);
}

ferry_status ferry_cuda_attach(CUcontext cuda_context, CUstream stream,
                               const ferry_open_options *options, ferry_context **context)
{
    GF_REQUIRE(context);
    *context = NULL;
    GF_TRY(gf_process_check());
    GF_TRY(gf_nvidia.load());
    if (!cuda_context)
        GF_TRY(GF_CU_WITH(&gf_nvidia, CtxGetCurrent, &cuda_context));
    if (!cuda_context)
        return gf_fail(FERRY_ERROR_INVALID,
                       "this thread has no current CUDA context; call cudaSetDevice() first");
    return gf_cuda_attach(&gf_nvidia, cuda_context, stream, options, context);
}

ferry_status gf_cuda_queue_create(const gf_cuda_driver *driver, ferry_context *context,
                                  CUstream stream, const ferry_queue_options *options,
                                  ferry_queue **queue)
{
    GF_REQUIRE(queue);
    *queue = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, driver->backend));
    ferry_status status = gf_queue_create(&call, gf_cuda_stream(stream), options, queue);
    /* Two streams can have the copy engine, and a third needs the pump. */
    if (status == FERRY_OK && options && (options->flags & FERRY_QUEUE_INLINE) &&
        ++gf_cuda(call.device)->inline_queues == (call.device->only_pumps ? 1 : 3) &&
        driver->backend->load_kernels)
        gf_cuda_prepare_kernels(call.device);
    return gf_call_end(&call, status);
}

ferry_status ferry_cuda_queue_create(ferry_context *context, CUstream stream,
                                     const ferry_queue_options *options, ferry_queue **queue)
{
    return gf_cuda_queue_create(&gf_nvidia, context, stream, options, queue);
}

static ferry_status wrap(gf_call *call, void *pointer, size_t size, ferry_buffer **buffer)
{
    gf_cuda_range range;
    GF_TRY(gf_cuda_find_range(gf_cu(call->device), pointer, &range));
    if (size > 0 && range.type != CU_MEMORYTYPE_DEVICE && !range.managed)
        return gf_fail(FERRY_ERROR_INVALID, "%p is not device memory", pointer);
    if (size > gf_cuda_range_left(&range, pointer))
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "%zu bytes at %p pass the end of its allocation, which is %zu bytes on",
                       size, pointer, gf_cuda_range_left(&range, pointer));
    return gf_buffer_adopt(call, pointer, size, false, buffer);
}

ferry_status gf_cuda_buffer_wrap(const gf_cuda_driver *driver, ferry_context *context,
                                 void *device_pointer, size_t size, ferry_buffer **buffer)
{
    GF_REQUIRE(buffer);
    *buffer = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, driver->backend));
    return gf_call_end(&call, wrap(&call, device_pointer, size, buffer));
}

ferry_status ferry_cuda_buffer_wrap(ferry_context *context, void *device_pointer, size_t size,
                                    ferry_buffer **buffer)
{
    return gf_cuda_buffer_wrap(&gf_nvidia, context, device_pointer, size, buffer);
}

ferry_status gf_cuda_ticket_from_event(const gf_cuda_driver *driver, ferry_context *context,
                                       CUevent event, ferry_ticket *ticket)
{
    GF_REQUIRE(ticket);
    GF_REQUIRE(event);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, driver->backend));
    gf_fence *fence = NULL;
    ferry_status status = gf_cuda_fence_borrow(event, &fence);
    return gf_call_end(&call, status == FERRY_OK ? gf_ticket_adopt(&call, fence, ticket) : status);
}

ferry_status ferry_cuda_ticket_from_event(ferry_context *context, CUevent event,
                                          ferry_ticket *ticket)
{
    return gf_cuda_ticket_from_event(&gf_nvidia, context, event, ticket);
}

CUcontext ferry_cuda_context_handle(ferry_context *context)
{
    gf_device *device = gf_context_device(context, &gf_cuda_backend);
    return device ? gf_cuda(device)->context : NULL;
}

void *ferry_cuda_buffer_handle(ferry_buffer *buffer)
{
    return gf_buffer_memory(buffer, &gf_cuda_backend);
}

ferry_status ferry_cuda_image_wrap(ferry_context *context, CUarray array, ferry_image **image)
{
    GF_REQUIRE(image);
    *image = NULL;
    GF_REQUIRE(array);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_cuda_backend));
    gf_texture *texture = NULL;
    ferry_image_info info;
    ferry_status status = gf_cuda_texture_wrap(call.device, array, &texture, &info);
    return gf_call_end(&call,
                       status == FERRY_OK ? gf_image_adopt(&call, texture, &info, image) : status);
}

CUarray ferry_cuda_image_handle(ferry_image *image, uint32_t level)
{
    return gf_cuda_texture_level(gf_image_texture(image, &gf_cuda_backend), level);
}
