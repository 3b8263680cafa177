/* An OpenCL layer that makes a CPU look like a card behind a link. Reads into memory that it has
 * not mapped are slow. They block in the call, as NVIDIA's do, unless LAYER_DEFERS is set.
 *
 * With LAYER_INTRUDES, the second of them finds work before it that waits for clFinish(), as if
 * another thread had just enqueued that. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SLOW_BYTES_PER_MICROSECOND 20
#define MOST_MAPS 256

static const cl_icd_dispatch *next;
static cl_icd_dispatch ours;
static struct {
    atomic_uintptr_t start;
    atomic_size_t size;
} maps[MOST_MAPS];
static atomic_size_t map_count;
static cl_event intruder;

static cl_int describe(cl_device_id device, cl_device_info name, size_t room, void *value,
                       size_t *size)
{
    cl_int result = next->clGetDeviceInfo(device, name, room, value, size);
    if (result == CL_SUCCESS && value && name == CL_DEVICE_HOST_UNIFIED_MEMORY)
        *(cl_bool *)value = CL_FALSE;
    if (result == CL_SUCCESS && value && name == CL_DEVICE_TYPE)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    return result;
}

static void *map(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                 size_t offset, size_t size, cl_uint count, const cl_event *waits, cl_event *event,
                 cl_int *result)
{
    void *mapped = next->clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, count,
                                            waits, event, result);
    size_t index = map_count++ % MOST_MAPS;
    maps[index].start = (uintptr_t)mapped;
    maps[index].size = size;
    return mapped;
}

typedef struct delay {
    cl_event end;
    size_t size;
} delay;

static void *end_delay(void *argument)
{
    delay *given = argument;
    usleep((useconds_t)(given->size / SLOW_BYTES_PER_MICROSECOND));
    next->clSetUserEventStatus(given->end, CL_COMPLETE);
    next->clReleaseEvent(given->end);
    free(given);
    return NULL;
}

static cl_event enqueue_gate(cl_command_queue queue)
{
    cl_context context = NULL;
    next->clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    cl_event gate = next->clCreateUserEvent(context, NULL);
    next->clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
    return gate;
}

static cl_int finish(cl_command_queue queue)
{
    if (intruder)
        next->clSetUserEventStatus(intruder, CL_COMPLETE);
    intruder = NULL;
    return next->clFinish(queue);
}

static void hold_up(cl_command_queue queue, size_t size)
{
    static atomic_int count;
    if (getenv("LAYER_INTRUDES")) {
        if (++count == 2)
            intruder = enqueue_gate(queue);
        return;
    }
    pthread_t thread;
    delay *held = malloc(sizeof *held);
    *held = (delay){enqueue_gate(queue), size};
    pthread_create(&thread, NULL, end_delay, held);
    pthread_detach(thread);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, cl_uint count, const cl_event *waits,
                          cl_event *event)
{
    bool is_pageable = true;
    for (size_t i = 0; i < MOST_MAPS; i++)
        is_pageable &= (uintptr_t)host - maps[i].start >= maps[i].size;
    if (is_pageable)
        hold_up(queue, size);
    return next->clEnqueueReadBuffer(queue, buffer,
                                     blocking || (is_pageable && !getenv("LAYER_DEFERS")), offset,
                                     size, host, count, waits, event);
}

/* NVIDIA's driver refuses rows whose last pitch would pass the buffer's end. */
static cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                             const size_t *origin, const size_t *host_origin, const size_t *region,
                             size_t pitch, size_t slice_pitch, size_t host_pitch,
                             size_t host_slice_pitch, void *host, cl_uint count,
                             const cl_event *waits, cl_event *event)
{
    size_t size = 0;
    next->clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    if (origin[0] + (origin[1] + region[1]) * pitch > size)
        return CL_INVALID_VALUE;
    return next->clEnqueueReadBufferRect(queue, buffer, blocking, origin, host_origin, region,
                                         pitch, slice_pitch, host_pitch, host_slice_pitch, host,
                                         count, waits, event);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name != CL_LAYER_API_VERSION || (value && room < sizeof version))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (size)
        *size = sizeof version;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *our_count,
                   const cl_icd_dispatch **dispatch)
{
    next = target;
    ours.clGetDeviceInfo = describe;
    ours.clEnqueueMapBuffer = map;
    ours.clEnqueueReadBuffer = read_buffer;
    ours.clEnqueueReadBufferRect = read_rectangle;
    ours.clFinish = finish;
    *our_count = count < sizeof ours / sizeof(void *) ? count : sizeof ours / sizeof(void *);
    *dispatch = &ours;
    return CL_SUCCESS;
}
