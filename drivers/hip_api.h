/* The part of AMD's HIP runtime that gpuferry uses, as it is from ROCm 5 to 7.
 * tests/hip/headers/declarations.c holds it against the real headers. */
#ifndef GF_HIP_API_H
#define GF_HIP_API_H

#include <stddef.h>
#include <stdint.h>

/* Newest first. */
#ifdef _WIN32
#define GF_HIP_LIBRARIES "amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"
#define GF_HIPRTC_LIBRARY(name, major, minor) \
    snprintf(name, sizeof(name), "hiprtc%02d%02d.dll", major, minor)
#else
#define GF_HIP_LIBRARIES                                                          \
    "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so", \
        "/opt/rocm/lib/libamdhip64.so"
#define GF_HIPRTC_LIBRARY(name, major, minor) snprintf(name, sizeof(name), "libhiprtc.so.%d", major)
#endif

#define GF_HIP_MAJOR(version) ((version) / 10000000)
#define GF_HIP_VERSION(major, minor) (10000000 * (major) + 100000 * (minor))
#define GF_HIP_MINOR(version) ((version) / 100000 % 100)

#define GF_HIP_CONSTANTS(X)                                         \
    X(hipSuccess, 0)                                                \
    X(hipErrorInvalidValue, 1)                                      \
    X(hipErrorNotReady, 600)                                        \
    X(hipDeviceAttributeConcurrentManagedAccess, 9)                 \
    X(hipDeviceAttributeIntegrated, 16)                             \
    X(hipDeviceAttributePageableMemoryAccessUsesHostPageTables, 66) \
    X(hipEventDisableTiming, 2)                                     \
    X(hipHostMallocCoherent, 0x40000000)                            \
    X(hipHostRegisterPortable, 1)                                   \
    X(hipHostRegisterMapped, 2)                                     \
    X(hipMemcpyHostToDevice, 1)                                     \
    X(hipMemcpyDeviceToHost, 2)                                     \
    X(hipMemcpyDefault, 4)                                          \
    X(hipStreamNonBlocking, 1)                                      \
    X(hipStreamWaitValueGte, 0)                                     \
    X(hipStreamWaitValueEq, 1)                                      \
    X(HIP_POINTER_ATTRIBUTE_BUFFER_ID, 7)                           \
    X(HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)

/* ROCm 6 renumbered the kinds of memory, so that 1 is the device's before it and the host's since.
 */
#define GF_HIP_MEMORY_HOST(major) ((major) < 6 ? 0U : 1U)
#define GF_HIP_MEMORY_DEVICE(major) ((major) < 6 ? 1U : 2U)

#ifndef HIP_VERSION /* the real header's */

#define GF_HIP_ENUMERATOR(name, value) name = (value),
enum {
    GF_HIP_CONSTANTS(GF_HIP_ENUMERATOR)
};

typedef unsigned hipError_t;
typedef unsigned hiprtcResult;
typedef unsigned hipDeviceAttribute_t;
typedef unsigned hipMemcpyKind;
typedef unsigned hipPointer_attribute;
typedef unsigned hipStreamCaptureMode;
typedef unsigned hipStreamCaptureStatus;
typedef struct ihipEvent_t *hipEvent_t;
typedef struct ihipGraph *hipGraph_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;
typedef struct ihipStream_t *hipStream_t;
typedef struct gf_hiprtc_program *hiprtcProgram;

#define GF_HIP_STRUCT(name) name
#else
#define GF_HIP_STRUCT(name) gf_declared_##name
#endif

typedef struct {
    unsigned type;
    int device;
    void *devicePointer;
    void *hostPointer;
    int isManaged;
    unsigned allocationFlags;
} GF_HIP_STRUCT(hipPointerAttribute_t);

/* X(name, parameters, arguments). All return hipError_t. */
#define GF_HIP_FUNCTIONS(X)                                                                       \
    X(Init, (unsigned flags), (flags))                                                            \
    X(RuntimeGetVersion, (int *version), (version))                                               \
    X(GetDeviceCount, (int *count), (count))                                                      \
    X(GetDevice, (int *device), (device))                                                         \
    X(SetDevice, (int device), (device))                                                          \
    X(DeviceGetAttribute, (int *value, hipDeviceAttribute_t name, int device),                    \
      (value, name, device))                                                                      \
    X(DeviceGetName, (char *text, int room, int device), (text, room, device))                    \
    X(DeviceGetPCIBusId, (char *text, int room, int device), (text, room, device))                \
    X(DeviceTotalMem, (size_t * bytes, int device), (bytes, device))                              \
    X(DeviceGetStreamPriorityRange, (int *least, int *greatest), (least, greatest))               \
    X(ThreadExchangeStreamCaptureMode, (hipStreamCaptureMode * mode), (mode))                     \
    X(Malloc, (void **memory, size_t size), (memory, size))                                       \
    X(Free, (void *memory), (memory))                                                             \
    X(HostMalloc, (void **memory, size_t size, unsigned flags), (memory, size, flags))            \
    X(HostFree, (void *memory), (memory))                                                         \
    X(HostRegister, (void *memory, size_t size, unsigned flags), (memory, size, flags))           \
    X(HostUnregister, (void *memory), (memory))                                                   \
    X(HostGetDevicePointer, (void **mapped, void *memory, unsigned flags),                        \
      (mapped, memory, flags))                                                                    \
    X(PointerGetAttributes, (hipPointerAttribute_t * found, const void *memory), (found, memory)) \
    X(PointerGetAttribute, (void *value, hipPointer_attribute name, void *memory),                \
      (value, name, memory))                                                                      \
    X(MemGetAddressRange, (void **start, size_t *size, void *memory), (start, size, memory))      \
    X(MemcpyAsync,                                                                                \
      (void *dst, const void *src, size_t size, hipMemcpyKind kind, hipStream_t stream),          \
      (dst, src, size, kind, stream))                                                             \
    X(Memcpy2DAsync,                                                                              \
      (void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t width, size_t rows, \
       hipMemcpyKind kind, hipStream_t stream),                                                   \
      (dst, dst_pitch, src, src_pitch, width, rows, kind, stream))                                \
    X(MemsetD8Async, (void *dst, unsigned char value, size_t size, hipStream_t stream),           \
      (dst, value, size, stream))                                                                 \
    X(ModuleLoadData, (hipModule_t * module, const void *code), (module, code))                   \
    X(ModuleGetFunction, (hipFunction_t * kernel, hipModule_t module, const char *name),          \
      (kernel, module, name))                                                                     \
    X(ModuleUnload, (hipModule_t module), (module))                                               \
    X(ModuleLaunchKernel,                                                                         \
      (hipFunction_t kernel, unsigned x, unsigned y, unsigned z, unsigned threads_x,              \
       unsigned threads_y, unsigned threads_z, unsigned shared, hipStream_t stream,               \
       void **arguments, void **extra),                                                           \
      (kernel, x, y, z, threads_x, threads_y, threads_z, shared, stream, arguments, extra))       \
    X(StreamCreateWithPriority, (hipStream_t * stream, unsigned flags, int priority),             \
      (stream, flags, priority))                                                                  \
    X(StreamDestroy, (hipStream_t stream), (stream))                                              \
    X(StreamIsCapturing, (hipStream_t stream, hipStreamCaptureStatus * status), (stream, status)) \
    X(StreamQuery, (hipStream_t stream), (stream))                                                \
    X(StreamSynchronize, (hipStream_t stream), (stream))                                          \
    X(StreamWaitEvent, (hipStream_t stream, hipEvent_t event, unsigned flags),                    \
      (stream, event, flags))                                                                     \
    X(StreamWaitValue32,                                                                          \
      (hipStream_t stream, void *word, uint32_t value, unsigned flags, uint32_t mask),            \
      (stream, word, value, flags, mask))                                                         \
    X(StreamWriteValue32, (hipStream_t stream, void *word, uint32_t value, unsigned flags),       \
      (stream, word, value, flags))                                                               \
    X(EventCreateWithFlags, (hipEvent_t * event, unsigned flags), (event, flags))                 \
    X(EventDestroy, (hipEvent_t event), (event))                                                  \
    X(EventQuery, (hipEvent_t event), (event))                                                    \
    X(EventSynchronize, (hipEvent_t event), (event))                                              \
    X(EventRecord, (hipEvent_t event, hipStream_t stream), (event, stream))

/* X(result, name, parameters): those that tell of no failure of their own. */
#define GF_HIP_QUESTIONS(X)                       \
    X(hipError_t, GetLastError, (void))           \
    X(hipError_t, PeekAtLastError, (void))        \
    X(const char *, GetErrorName, (hipError_t))   \
    X(const char *, GetErrorString, (hipError_t)) \
    X(int, GetStreamDeviceId, (hipStream_t))

/* X(name, parameters). The compiler, which ROCm 7 has only in a library of its own. */
#define GF_HIPRTC_FUNCTIONS(X)                                                          \
    X(CreateProgram,                                                                    \
      (hiprtcProgram *, const char *, const char *, int, const char **, const char **)) \
    X(CompileProgram, (hiprtcProgram, int, const char **))                              \
    X(GetCodeSize, (hiprtcProgram, size_t *))                                           \
    X(GetCode, (hiprtcProgram, char *))                                                 \
    X(DestroyProgram, (hiprtcProgram *))

#endif
