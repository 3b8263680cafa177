/* The OpenCL loader, loaded at run time. */
#ifndef GF_OPENCL_DRIVER_H
#define GF_OPENCL_DRIVER_H

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "base/error.h"

/* All are in OpenCL 1.2. */
#define GF_OPENCL_FUNCTIONS(X)                \
    X(GetPlatformIDs)                         \
    X(GetExtensionFunctionAddressForPlatform) \
    X(GetDeviceIDs)                           \
    X(GetDeviceInfo)                          \
    X(CreateContext)                          \
    X(RetainContext)                          \
    X(ReleaseContext)                         \
    X(CreateCommandQueue)                     \
    X(GetCommandQueueInfo)                    \
    X(RetainCommandQueue)                     \
    X(ReleaseCommandQueue)                    \
    X(Flush)                                  \
    X(Finish)                                 \
    X(CreateBuffer)                           \
    X(GetMemObjectInfo)                       \
    X(RetainMemObject)                        \
    X(ReleaseMemObject)                       \
    X(EnqueueReadBuffer)                      \
    X(EnqueueWriteBuffer)                     \
    X(EnqueueReadBufferRect)                  \
    X(EnqueueWriteBufferRect)                 \
    X(EnqueueCopyBuffer)                      \
    X(EnqueueMapBuffer)                       \
    X(EnqueueUnmapMemObject)                  \
    X(EnqueueMigrateMemObjects)               \
    X(EnqueueMarkerWithWaitList)              \
    X(WaitForEvents)                          \
    X(EnqueueBarrierWithWaitList)             \
    X(CreateImage)                            \
    X(GetImageInfo)                           \
    X(EnqueueReadImage)                       \
    X(EnqueueWriteImage)                      \
    X(EnqueueCopyImage)                       \
    X(EnqueueCopyImageToBuffer)               \
    X(CreateProgramWithSource)                \
    X(BuildProgram)                           \
    X(ReleaseProgram)                         \
    X(CreateKernel)                           \
    X(SetKernelArg)                           \
    X(EnqueueNDRangeKernel)                   \
    X(ReleaseKernel)                          \
    X(GetEventInfo)                           \
    X(RetainEvent)                            \
    X(ReleaseEvent)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define GF_OPENCL_MEMBER(name) __typeof__(cl##name) *name;
typedef struct gf_opencl_driver {
    GF_OPENCL_FUNCTIONS(GF_OPENCL_MEMBER)
    GF_OPENCL_MEMBER(SVMAlloc) /* these two are NULL before OpenCL 2.0 */
    GF_OPENCL_MEMBER(SVMFree)
} gf_opencl_driver;

/* Usable once gf_opencl_load() has succeeded. */
extern gf_opencl_driver gf_cl;

ferry_status gf_opencl_load(void);

/* Turns a result into a status, and a failure into ferry_last_error(). */
ferry_status gf_opencl_check(cl_int result, const char *function);
#define GF_CL(name, ...) gf_opencl_check(gf_cl.name(__VA_ARGS__), "cl" #name)

/* Reads a value of fixed size with one of the clGet...Info() functions. */
#define GF_CL_INFO(kind, object, name, value) \
    GF_CL(Get##kind##Info, object, name, sizeof(__typeof__(*(value))), value, NULL)

#endif
