/* The functions that take the place of the OpenCL loader's. */
#include "opencl/driver.h"

#include <string.h>

#define NEXT(name) ((__typeof__(name) *)next.function)

static void *map_buffer(callee next, const opencl_arguments *given, cl_map_flags flags,
                        size_t offset, size_t size, cl_int *result)
{
    if (!next.function && result)
        *result = CL_INVALID_COMMAND_QUEUE;
    void *mapped =
        next.function
            ? NEXT(clEnqueueMapBuffer)(given->queue, given->buffer, given->blocking, flags, offset,
                                       size, given->wait_count, given->waits, given->event, result)
            : NULL;
    opencl_note_driver_memory(mapped, size);
    return mapped;
}

static cl_int unmap(callee next, const opencl_arguments *given)
{
    if (!next.function)
        return CL_INVALID_COMMAND_QUEUE;
    opencl_forget_driver_memory(given->host);
    return NEXT(clEnqueueUnmapMemObject)(given->queue, given->buffer, given->host,
                                         given->wait_count, given->waits, given->event);
}

static void *allocate_shared(callee next, cl_context context, cl_svm_mem_flags flags, size_t size,
                             cl_uint alignment)
{
    void *memory = next.function ? NEXT(clSVMAlloc)(context, flags, size, alignment) : NULL;
    opencl_note_driver_memory(memory, size);
    return memory;
}

static void free_shared(callee next, cl_context context, void *memory)
{
    opencl_forget_driver_memory(memory);
    if (next.function)
        NEXT(clSVMFree)(context, memory);
}

static cl_int retain(callee next, void *object, cl_int refusal)
{
    cl_int result = next.function ? ((cl_int(*)(void *))next.function)(object) : refusal;
    if (result == CL_SUCCESS && next.driver)
        opencl_note_retain(object);
    return result;
}

static cl_int release_context(callee next, cl_context context)
{
    if (next.driver && context)
        opencl_note_context_release(context);
    return next.function ? NEXT(clReleaseContext)(context) : CL_INVALID_CONTEXT;
}

static cl_int release_queue(callee next, cl_command_queue queue)
{
    if (next.driver && queue)
        opencl_note_queue_release(queue);
    return next.function ? NEXT(clReleaseCommandQueue)(queue) : CL_INVALID_COMMAND_QUEUE;
}

static cl_int read_profile(callee next, cl_event event, cl_profiling_info name, size_t room,
                           void *value, size_t *size)
{
    if (!next.function)
        return CL_INVALID_EVENT;
    cl_int result = NEXT(clGetEventProfilingInfo)(event, name, room, value, size);
    cl_ulong end = 0;
    if (result != CL_SUCCESS || !value || !next.driver ||
        (name != CL_PROFILING_COMMAND_END && name != CL_PROFILING_COMMAND_COMPLETE) ||
        NEXT(clGetEventProfilingInfo)(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL) !=
            CL_SUCCESS)
        return result;
    cl_ulong time = 0;
    memcpy(&time, value, sizeof time);
    time += opencl_event_end(event, end) - end;
    memcpy(value, &time, sizeof time);
    return result;
}

#define COMMAND cl_command_queue queue, cl_mem buffer
#define EVENTS cl_uint wait_count, const cl_event *waits, cl_event *event
#define ARGUMENTS(blocking, host) \
    ((opencl_arguments){queue, buffer, blocking, (void *)(host), wait_count, waits, event})

/* NOLINTBEGIN(bugprone-macro-parentheses): a type */
#define COPIES(X, name, is_upload, pointer)                                                        \
    X(cl_int, name, (COMMAND, cl_bool blocking, size_t offset, size_t size, pointer host, EVENTS), \
      opencl_copy_flat(next, is_upload, ARGUMENTS(blocking, host), offset, size))                  \
    X(cl_int, name##Rect,                                                                          \
      (COMMAND, cl_bool blocking, const size_t *origin, const size_t *host_origin,                 \
       const size_t *region, size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,          \
       size_t host_slice_pitch, pointer host, EVENTS),                                             \
      opencl_copy_rectangle(next, is_upload, ARGUMENTS(blocking, host),                            \
                            (opencl_rectangle){origin, host_origin, region, row_pitch,             \
                                               slice_pitch, host_row_pitch, host_slice_pitch}))
/* NOLINTEND(bugprone-macro-parentheses) */

/* X(result, name, parameters, body) */
#define HOOKS(X)                                                                                \
    COPIES(X, clEnqueueReadBuffer, false, void *)                                               \
    COPIES(X, clEnqueueWriteBuffer, true, const void *)                                         \
    X(void *, clEnqueueMapBuffer,                                                               \
      (COMMAND, cl_bool blocking, cl_map_flags flags, size_t offset, size_t size, EVENTS,       \
       cl_int * result),                                                                        \
      map_buffer(next, &ARGUMENTS(blocking, NULL), flags, offset, size, result))                \
    X(cl_int, clEnqueueUnmapMemObject, (COMMAND, void *host, EVENTS),                           \
      unmap(next, &ARGUMENTS(CL_FALSE, host)))                                                  \
    X(void *, clSVMAlloc,                                                                       \
      (cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment),             \
      allocate_shared(next, context, flags, size, alignment))                                   \
    X(void, clSVMFree, (cl_context context, void *memory), free_shared(next, context, memory))  \
    X(cl_int, clRetainContext, (cl_context context), retain(next, context, CL_INVALID_CONTEXT)) \
    X(cl_int, clReleaseContext, (cl_context context), release_context(next, context))           \
    X(cl_int, clRetainCommandQueue, (cl_command_queue queue),                                   \
      retain(next, queue, CL_INVALID_COMMAND_QUEUE))                                            \
    X(cl_int, clReleaseCommandQueue, (cl_command_queue queue), release_queue(next, queue))      \
    X(cl_int, clGetEventProfilingInfo,                                                          \
      (cl_event event, cl_profiling_info name, size_t room, void *value, size_t *size),         \
      read_profile(next, event, name, room, value, size))

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic" /* clSVMFree() returns a void expression */
HOOKS(DEFINE_HOOK) /* NOLINT(readability-redundant-declaration): which exports them */
#pragma GCC diagnostic pop

#define ADDRESS(type, name, ...) &hook_##name,
hook *const opencl_hooks[] = {HOOKS(ADDRESS) NULL};
