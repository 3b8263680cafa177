#include "backends/amd.h"
#include "backends/opencl/device.h"

static ferry_status enqueue_rows(cl_command_queue queue, gf_direction direction,
                                 const gf_device_run *run, unsigned char *host, size_t host_pitch,
                                 cl_event *event)
{
    cl_mem buffer = (cl_mem)run->memory;
    if (run->rows == 1 && direction == GF_UPLOAD)
        return GF_CL(EnqueueWriteBuffer, queue, buffer, CL_FALSE, run->offset, run->width, host, 0,
                     NULL, event);
    if (run->rows == 1)
        return GF_CL(EnqueueReadBuffer, queue, buffer, CL_FALSE, run->offset, run->width, host, 0,
                     NULL, event);
    const size_t origin[3] = {run->offset % run->pitch, run->offset / run->pitch, 0};
    const size_t zero[3] = {0};
    const size_t region[3] = {run->width, run->rows, 1};
    if (direction == GF_UPLOAD)
        return GF_CL(EnqueueWriteBufferRect, queue, buffer, CL_FALSE, origin, zero, region,
                     run->pitch, 0, host_pitch, 0, host, 0, NULL, event);
    return GF_CL(EnqueueReadBufferRect, queue, buffer, CL_FALSE, origin, zero, region, run->pitch,
                 0, host_pitch, 0, host, 0, NULL, event);
}

/* NVIDIA's driver refuses rows whose last pitch would pass the buffer's end, so the last row then
 * goes by itself. */
static ferry_status enqueue_run(cl_command_queue queue, gf_direction direction,
                                const gf_device_run *run, unsigned char *host, size_t host_pitch,
                                cl_event *event)
{
    size_t size = SIZE_MAX;
    if (run->rows > 1)
        GF_TRY(GF_CL_INFO(MemObject, (cl_mem)run->memory, CL_MEM_SIZE, &size));
    if (run->rows == 1 || run->offset + run->rows * run->pitch <= size)
        return enqueue_rows(queue, direction, run, host, host_pitch, event);
    gf_device_run part = *run;
    part.rows--;
    GF_TRY(enqueue_rows(queue, direction, &part, host, host_pitch, NULL));
    part.offset += part.rows * part.pitch;
    host += part.rows * host_pitch;
    part.rows = 1;
    ferry_status status = enqueue_rows(queue, direction, &part, host, host_pitch, event);
    if (status != FERRY_OK) /* the earlier rows must be done with the memory */
        gf_cl.Finish(queue);
    return status;
}

static ferry_status enqueue_interleaved(cl_command_queue queue, gf_direction direction,
                                        const gf_device_run *run, unsigned char *host,
                                        size_t host_pitch, cl_event *event)
{
    size_t step = gf_amd_row_step(run->rows, run->pitch, host_pitch);
    for (size_t first = 0; first < step; first++) {
        gf_device_run part = {run->memory, run->offset + first * run->pitch, run->width,
                              (run->rows - first + step - 1) / step, step * run->pitch};
        ferry_status status = enqueue_run(queue, direction, &part, host + first * host_pitch,
                                          step * host_pitch, first + 1 == step ? event : NULL);
        if (status != FERRY_OK && first > 0)
            gf_cl.Finish(queue);
        GF_TRY(status);
    }
    return FERRY_OK;
}

/* The event is that of the last run, which an in-order queue reaches last. */
ferry_status gf_opencl_enqueue(gf_device *device, cl_command_queue queue, const gf_copy *copy,
                               cl_event *event)
{
    unsigned char *host = copy->host;
    for (size_t i = 0; i < copy->run_count; i++) {
        const gf_device_run *run = &copy->runs[i];
        GF_TRY((gf_opencl(device)->is_amds ? enqueue_interleaved : enqueue_run)(
            queue, copy->direction, run, host, copy->host_pitch ? copy->host_pitch : run->width,
            i + 1 == copy->run_count ? event : NULL));
        host += gf_run_bytes(run);
    }
    return FERRY_OK;
}

ferry_status gf_opencl_flush_for(cl_command_queue queue, cl_event event, gf_fence **fence)
{
    ferry_status status = GF_CL(Flush, queue);
    if (status == FERRY_OK)
        *fence = (gf_fence *)event;
    else
        gf_cl.ReleaseEvent(event);
    return status;
}

ferry_status gf_opencl_copy(gf_device *device, const gf_copy *copy, gf_fence **fence)
{
    cl_command_queue lane = gf_opencl(device)->lanes[copy->direction];
    cl_event event = NULL;
    GF_TRY(gf_opencl_can_gather(gf_opencl(device), copy)
               ? gf_opencl_gather(gf_opencl(device), copy, &event)
               : gf_opencl_enqueue(device, lane, copy, &event));
    return gf_opencl_flush_for(lane, event, fence);
}

ferry_status gf_opencl_copy_blocking(gf_device *device, const gf_copy *copy)
{
    /* A blocking write may return before it lands, and clFinish() need not report a failure. */
    cl_command_queue lane = gf_opencl(device)->blocking_lane;
    cl_event event = NULL;
    GF_TRY(gf_opencl_enqueue(device, lane, copy, &event));
    ferry_status status = GF_CL(WaitForEvents, 1, &event);
    gf_cl.ReleaseEvent(event);
    return status;
}

ferry_status gf_opencl_drain(gf_device *base)
{
    gf_opencl_device *device = gf_opencl(base);
    GF_TRY(GF_CL(Finish, device->lanes[GF_UPLOAD]));
    GF_TRY(GF_CL(Finish, device->lanes[GF_DOWNLOAD]));
    return GF_CL(Finish, device->blocking_lane);
}

ferry_status gf_opencl_fence_poll(gf_device *device, gf_fence *fence)
{
    (void)device;
    cl_int state = CL_QUEUED;
    GF_TRY(GF_CL_INFO(Event, (cl_event)fence, CL_EVENT_COMMAND_EXECUTION_STATUS, &state));
    return state > CL_COMPLETE ? FERRY_PENDING : gf_opencl_check(state, "an OpenCL command");
}

void gf_opencl_fence_release(gf_device *device, gf_fence *fence)
{
    (void)device;
    gf_cl.ReleaseEvent((cl_event)fence);
}

ferry_status gf_opencl_follow(gf_device *device, gf_stream *stream, gf_fence **fence)
{
    (void)device;
    cl_event marker = NULL;
    GF_TRY(GF_CL(EnqueueMarkerWithWaitList, (cl_command_queue)stream, 0, NULL, &marker));
    return gf_opencl_flush_for((cl_command_queue)stream, marker, fence);
}
