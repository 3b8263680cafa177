#include "backends/opencl/device.h"

#include <gpuferry/opencl.h>

#define MARKER_TIME (100 * GF_US)

static ferry_status create(gf_device *device, gf_stream **stream)
{
    return gf_opencl_queue_create(gf_opencl(device), (cl_command_queue *)stream);
}

void gf_opencl_stream_release(gf_device *device, gf_stream *stream)
{
    (void)device;
    gf_cl.ReleaseCommandQueue((cl_command_queue)stream);
}

ferry_status gf_opencl_order(cl_command_queue queue)
{
    cl_command_queue_properties properties = 0;
    GF_TRY(GF_CL_INFO(CommandQueue, queue, CL_QUEUE_PROPERTIES, &properties));
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        GF_TRY(GF_CL(EnqueueBarrierWithWaitList, queue, 0, NULL, NULL));
    return FERRY_OK;
}

static ferry_status identify(gf_device *device, gf_stream *stream, uint64_t *id)
{
    (void)device;
    *id = (uintptr_t)stream;
    return FERRY_OK;
}

static ferry_status wait_for(gf_device *device, gf_stream *stream, gf_fence *fence)
{
    (void)device;
    cl_event event = (cl_event)fence;
    cl_command_type type = 0;
    GF_TRY(GF_CL_INFO(Event, event, CL_EVENT_COMMAND_TYPE, &type));
    if (type == CL_COMMAND_USER)
        return gf_fail(
            FERRY_ERROR_INVALID,
            "an inline transfer cannot depend on a user event that is not set: releasing "
            "any OpenCL object would be undefined meanwhile");
    return GF_CL(EnqueueBarrierWithWaitList, (cl_command_queue)stream, 1, &event, NULL);
}

static ferry_status copy(gf_device *device, gf_stream *stream, const gf_copy *run)
{
    GF_TRY(gf_opencl_order((cl_command_queue)stream));
    return gf_opencl_enqueue(device, (cl_command_queue)stream, run, NULL);
}

/* A barrier, which holds later work even on an out-of-order queue. */
ferry_status gf_opencl_record(gf_device *device, gf_stream *stream, gf_fence **fence)
{
    (void)device;
    cl_event event = NULL;
    GF_TRY(GF_CL(EnqueueBarrierWithWaitList, (cl_command_queue)stream, 0, NULL, &event));
    return gf_opencl_flush_for((cl_command_queue)stream, event, fence);
}

static ferry_status copy_on_device(gf_device *device, gf_stream *stream, gf_memory *dst,
                                   size_t dst_offset, gf_memory *src, size_t src_offset,
                                   size_t size)
{
    (void)device;
    /* A download that lands late in such a buffer's own memory would undo later kernels' work. */
    cl_mem_flags flags = 0;
    GF_TRY(GF_CL_INFO(MemObject, (cl_mem)src, CL_MEM_FLAGS, &flags));
    if (flags & CL_MEM_USE_HOST_PTR)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "the buffer lives in the application's memory");
    GF_TRY(gf_opencl_order((cl_command_queue)stream));
    return GF_CL(EnqueueCopyBuffer, (cl_command_queue)stream, (cl_mem)src, (cl_mem)dst, src_offset,
                 dst_offset, size, 0, NULL, NULL);
}

/* OpenCL cannot ask a queue, so this gives a marker the time that it needs on an idle one. */
static ferry_status query(gf_device *device, gf_stream *stream)
{
    gf_fence *marker = NULL;
    GF_TRY(gf_opencl_follow(device, stream, &marker));
    uint64_t start = gf_now();
    ferry_status status = FERRY_PENDING;
    while ((status = gf_opencl_fence_poll(device, marker)) == FERRY_PENDING &&
           gf_now() - start < MARKER_TIME)
        gf_spin(gf_now() - start);
    gf_opencl_fence_release(device, marker);
    return status;
}

static ferry_status synchronize(gf_device *device, gf_stream *stream)
{
    (void)device;
    return GF_CL(Finish, (cl_command_queue)stream);
}

static ferry_status give_event(gf_device *device, gf_stream *stream, gf_fence *fence,
                               const ferry_extension *request)
{
    (void)device, (void)stream;
    cl_event *event = ((const ferry_opencl_event_request *)request)->event;
    if (!event)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_opencl_event_request.event is NULL");
    if (fence)
        GF_TRY(GF_CL(RetainEvent, (cl_event)fence));
    *event = (cl_event)fence;
    return FERRY_OK;
}

const gf_stream_table gf_opencl_streams = {
    .create = create,
    .destroy = gf_opencl_stream_release,
    .identify = identify,
    .wait = wait_for,
    .copy = copy,
    .record = gf_opencl_record,
    .query = query,
    .synchronize = synchronize,
    .copy_on_device = copy_on_device,
    .event_request = FERRY_OPENCL_EVENT_REQUEST,
    .give_event = give_event,
};
