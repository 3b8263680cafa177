#include "backends/opencl/directgma.h"

#include "backends/opencl/device.h"

#include <stdlib.h>

/* A wait for a marker has no timeout, so each slot's go on a queue that nothing else needs. */
typedef struct signalling {
    cl_mem buffer;
    cl_command_queue queue;
    gf_wait_signal wait;
    cl_event last_wait;
    struct signalling *next;
} signalling;

/* Destroyed slots. Releasing a queue waits for its commands, so each stays until its wait is over.
 */
static _Atomic(signalling *) retired;

static void retire(signalling *own)
{
    own->next = retired;
    while (!atomic_compare_exchange_weak(&retired, &own->next, own))
        continue;
}

static bool is_waiting(const signalling *own)
{
    cl_int state = CL_COMPLETE;
    if (own->last_wait)
        gf_cl.GetEventInfo(own->last_wait, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                           NULL);
    return state > CL_COMPLETE;
}

/* Gives the number that have to stay. */
static size_t release_retired(void)
{
    size_t waiting = 0;
    for (signalling *own = atomic_exchange(&retired, NULL), *next = NULL; own; own = next) {
        next = own->next;
        if (is_waiting(own)) {
            retire(own);
            waiting++;
            continue;
        }
        if (own->last_wait)
            gf_cl.ReleaseEvent(own->last_wait);
        if (own->queue)
            gf_cl.ReleaseCommandQueue(own->queue);
        if (own->buffer)
            gf_cl.ReleaseMemObject(own->buffer);
        free(own);
    }
    return waiting;
}

static void destroy(gf_device *device, gf_aperture *slot)
{
    (void)device;
    retire(slot->handle);
    release_retired();
}

static ferry_status set_up(gf_opencl_device *device, gf_aperture *slot)
{
    signalling *own = slot->handle;
    gf_make_resident make_resident = (gf_make_resident)gf_opencl_extension(
        device, GF_DIRECTGMA, "clEnqueueMakeBuffersResidentAMD");
    own->wait = (gf_wait_signal)gf_opencl_extension(device, GF_DIRECTGMA, "clEnqueueWaitSignalAMD");
    if (!make_resident || !own->wait)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "%s has no DirectGMA (%s)", device->base.info.name,
                       GF_DIRECTGMA);
    GF_TRY(gf_opencl_queue_create(device, &own->queue));
    cl_int result = CL_SUCCESS;
    own->buffer =
        gf_cl.CreateBuffer(device->context, GF_MEM_BUS_ADDRESSABLE, slot->size, NULL, &result);
    slot->memory = (gf_memory *)own->buffer;
    GF_TRY(gf_opencl_check(result, "clCreateBuffer"));
    gf_bus_address address = {0};
    result = make_resident(own->queue, 1, &own->buffer, CL_TRUE, &address, 0, NULL, NULL);
    slot->bus_address = address.surface;
    slot->marker_bus_address = address.marker;
    ferry_status status = gf_opencl_check(result, "clEnqueueMakeBuffersResidentAMD");
    return result == CL_OUT_OF_RESOURCES ? FERRY_ERROR_NO_MEMORY : status;
}

static ferry_status create(gf_device *device, gf_aperture *slot)
{
    slot->handle = calloc(1, sizeof(signalling));
    if (!slot->handle)
        return gf_out_of_memory("a slot");
    size_t waiting = release_retired();
    ferry_status status = set_up(gf_opencl(device), slot);
    if (status != FERRY_OK)
        destroy(device, slot);
    if (status == FERRY_ERROR_NO_MEMORY && waiting > 0)
        return gf_fail(status, "%s, and %zu slots of earlier rings still wait for their markers",
                       ferry_last_error(), waiting);
    return status;
}

static ferry_status copy(gf_device *device, gf_memory *dst, size_t dst_offset, gf_memory *src,
                         size_t src_offset, size_t size, gf_fence **fence)
{
    cl_command_queue lane = gf_opencl(device)->lanes[GF_UPLOAD];
    cl_event event = NULL;
    GF_TRY(GF_CL(EnqueueCopyBuffer, lane, (cl_mem)src, (cl_mem)dst, src_offset, dst_offset, size, 0,
                 NULL, &event));
    return gf_opencl_flush_for(lane, event, fence);
}

static ferry_status await_marker(gf_device *device, const gf_aperture *slot, uint32_t value,
                                 gf_fence **fence)
{
    (void)device;
    signalling *own = slot->handle;
    cl_event event = NULL;
    GF_TRY(gf_opencl_check(own->wait(own->queue, (cl_mem)slot->memory, value, 0, NULL, &event),
                           "clEnqueueWaitSignalAMD"));
    if (own->last_wait)
        gf_cl.ReleaseEvent(own->last_wait);
    own->last_wait = event;
    GF_TRY(GF_CL(RetainEvent, event));
    return gf_opencl_flush_for(own->queue, event, fence);
}

const gf_aperture_table gf_opencl_directgma = {
    .kind = FERRY_WINDOW_DIRECTGMA,
    .create = create,
    .destroy = destroy,
    .copy = copy,
    .await_marker = await_marker,
};
