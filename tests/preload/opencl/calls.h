#ifndef PRELOAD_TEST_OPENCL_CALLS_H
#define PRELOAD_TEST_OPENCL_CALLS_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "program.h"

/* Those that have hooks. The program calls them through `cl`. */
#define HOOKED_CALLS(X)       \
    X(EnqueueReadBuffer)      \
    X(EnqueueWriteBuffer)     \
    X(EnqueueReadBufferRect)  \
    X(EnqueueWriteBufferRect) \
    X(EnqueueMapBuffer)       \
    X(EnqueueUnmapMemObject)  \
    X(GetEventProfilingInfo)  \
    X(RetainContext)          \
    X(ReleaseContext)         \
    X(RetainCommandQueue)     \
    X(ReleaseCommandQueue)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define POINTER(name) __typeof__(cl##name) *name;
extern struct hooked_calls {
    HOOKED_CALLS(POINTER)
} cl;

#define CL(call) EXPECT((call) == CL_SUCCESS)

/* A GPU if there is one. */
cl_device_id choose_device(void);

/* With profiling. */
cl_command_queue create_queue(cl_context context, bool out_of_order);

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size);
cl_ulong time_of(cl_event event, cl_profiling_info name);

void run_random_program(size_t seed, size_t room);

#endif
