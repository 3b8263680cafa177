/* The launcher's part for OpenCL. */
#ifndef PRELOAD_OPENCL_DRIVER_H
#define PRELOAD_OPENCL_DRIVER_H

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "takeover.h"

/* ---- copies.c ---- */

/* The arguments of a read or a write. */
typedef struct opencl_arguments {
    cl_command_queue queue;
    cl_mem buffer;
    cl_bool blocking;
    void *host;
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *event;
} opencl_arguments;

typedef struct opencl_rectangle {
    const size_t *buffer_origin;
    const size_t *host_origin;
    const size_t *region;
    size_t buffer_row_pitch;
    size_t buffer_slice_pitch;
    size_t host_row_pitch;
    size_t host_slice_pitch;
} opencl_rectangle;

cl_int opencl_copy_flat(callee next, bool is_upload, opencl_arguments given, size_t offset,
                        size_t size);
cl_int opencl_copy_rectangle(callee next, bool is_upload, opencl_arguments given,
                             opencl_rectangle rectangle);

/* ---- objects.c: what OpenCL cannot be asked ---- */

/* The program's own references. gpuferry holds a context and its staging until the program has
 * released that context, and every queue that made a large copy there. Note a release before the
 * driver gets it. */
void opencl_note_retain(void *context_or_queue);
void opencl_note_context_release(cl_context context);
void opencl_note_queue_release(cl_command_queue queue);
void opencl_note_queue_use(cl_command_queue queue, cl_context context);

/* Lets go of contexts that have no such queue left. Caches of kernels keep them for good. */
void opencl_drop_idle_contexts(void);

/* Host memory that the driver has handed out, which is how OpenCL pins. */
void opencl_note_driver_memory(const void *start, size_t size);
void opencl_forget_driver_memory(const void *start);
bool opencl_is_driver_memory(const void *address);

/* The program gets the event of a copy's first part, whose end comes too early by `longer`. */
void opencl_note_event_end(cl_event event, cl_ulong drivers, cl_ulong longer);
cl_ulong opencl_event_end(cl_event event, cl_ulong drivers);

#endif
