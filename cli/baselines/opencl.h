/* What the command's OpenCL files share. */
#ifndef CLI_NATIVE_OPENCL_H
#define CLI_NATIVE_OPENCL_H

#include "baselines/kernels.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <gpuferry/opencl.h>

#define OPENCL_FUNCTIONS(X)      \
    X(BuildProgram)              \
    X(CreateBuffer)              \
    X(CreateCommandQueue)        \
    X(CreateKernel)              \
    X(CreateProgramWithSource)   \
    X(EnqueueMapBuffer)          \
    X(EnqueueMarkerWithWaitList) \
    X(EnqueueNDRangeKernel)      \
    X(EnqueueReadBuffer)         \
    X(EnqueueReadBufferRect)     \
    X(EnqueueUnmapMemObject)     \
    X(EnqueueWriteBuffer)        \
    X(EnqueueWriteBufferRect)    \
    X(Finish)                    \
    X(Flush)                     \
    X(GetEventInfo)              \
    X(ReleaseCommandQueue)       \
    X(ReleaseEvent)              \
    X(ReleaseKernel)             \
    X(ReleaseMemObject)          \
    X(ReleaseProgram)            \
    X(SetKernelArg)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define OPENCL_MEMBER(name) __typeof__(cl##name) *name;
extern struct opencl_functions {
    OPENCL_FUNCTIONS(OPENCL_MEMBER)
} cl;

extern cl_context opencl_context;
extern cl_device_id opencl_device;

void opencl_check(cl_int result, const char *function);
#define CL(name, ...) opencl_check(cl.name(__VA_ARGS__), "cl" #name)

cl_command_queue opencl_new_queue(void);

extern const native_kernels opencl_kernels;
void opencl_kernels_unload(void);

#endif
