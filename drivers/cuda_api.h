/* The part of CUDA's driver API that gpuferry uses. NVIDIA's header may not be redistributed, so it
 * is declared here, and tests/cuda/toolkit/declarations.c holds it against the real one. */
#ifndef GF_CUDA_API_H
#define GF_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

#define GF_CUDA_CONSTANTS(X)                                                 \
    X(CUDA_SUCCESS, 0)                                                       \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                           \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                           \
    X(CUDA_ERROR_DEINITIALIZED, 4)                                           \
    X(CUDA_ERROR_NO_DEVICE, 100)                                             \
    X(CUDA_ERROR_INVALID_CONTEXT, 201)                                       \
    X(CUDA_ERROR_ECC_UNCORRECTABLE, 214)                                     \
    X(CUDA_ERROR_NVLINK_UNCORRECTABLE, 220)                                  \
    X(CUDA_ERROR_CONTAINED, 226)                                             \
    X(CUDA_ERROR_INVALID_HANDLE, 400)                                        \
    X(CUDA_ERROR_NOT_READY, 600)                                             \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                       \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)                                        \
    X(CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)                                  \
    X(CUDA_ERROR_ASSERT, 710)                                                \
    X(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712)                        \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                                  \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)                                         \
    X(CUDA_ERROR_TENSOR_MEMORY_LEAK, 721)                                    \
    X(CUDA_ERROR_NOT_SUPPORTED, 801)                                         \
    X(CUDA_ERROR_MPS_CLIENT_TERMINATED, 810)                                 \
    X(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                               \
    X(CUDA_ERROR_EXTERNAL_DEVICE, 911)                                       \
    X(CUDA_ARRAY3D_LAYERED, 1)                                               \
    X(CUDA_ARRAY3D_SURFACE_LDST, 2)                                          \
    X(CUDA_ARRAY3D_CUBEMAP, 4)                                               \
    X(CU_AD_FORMAT_UNSIGNED_INT8, 1)                                         \
    X(CU_AD_FORMAT_UNSIGNED_INT16, 2)                                        \
    X(CU_AD_FORMAT_UNSIGNED_INT32, 3)                                        \
    X(CU_AD_FORMAT_SIGNED_INT8, 8)                                           \
    X(CU_AD_FORMAT_SIGNED_INT16, 9)                                          \
    X(CU_AD_FORMAT_SIGNED_INT32, 10)                                         \
    X(CU_AD_FORMAT_HALF, 16)                                                 \
    X(CU_AD_FORMAT_FLOAT, 32)                                                \
    X(CU_MEMORYTYPE_ARRAY, 3)                                                \
    X(CU_STREAM_MEM_OP_WAIT_VALUE_32, 1)                                     \
    X(CU_STREAM_MEM_OP_WRITE_VALUE_32, 2)                                    \
    X(CU_DEVICE_ATTRIBUTE_INTEGRATED, 18)                                    \
    X(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 89)                     \
    X(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 100) \
    X(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 9)                 \
    X(CU_MEMHOSTALLOC_PORTABLE, 1)                                           \
    X(CU_MEMHOSTALLOC_DEVICEMAP, 2)                                          \
    X(CU_EVENT_DISABLE_TIMING, 2)                                            \
    X(CU_MEMHOSTREGISTER_PORTABLE, 1)                                        \
    X(CU_MEMHOSTREGISTER_DEVICEMAP, 2)                                       \
    X(CU_MEMHOSTREGISTER_READ_ONLY, 8)                                       \
    X(CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, 1)                                  \
    X(CU_MEMORYTYPE_HOST, 1)                                                 \
    X(CU_MEMORYTYPE_DEVICE, 2)                                               \
    X(CU_POINTER_ATTRIBUTE_CONTEXT, 1)                                       \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                   \
    X(CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                                     \
    X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                                    \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                \
    X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                             \
    X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                                   \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                     \
    X(CU_STREAM_CAPTURE_STATUS_NONE, 0)                                      \
    X(CU_STREAM_NON_BLOCKING, 1)                                             \
    X(CU_STREAM_WAIT_VALUE_GEQ, 0)

#ifndef CUDA_VERSION /* the real header's */

#define GF_CUDA_ENUMERATOR(name, value) name = (value),
enum {
    GF_CUDA_CONSTANTS(GF_CUDA_ENUMERATOR)
};

typedef unsigned CUresult;
typedef unsigned CUarray_format;
typedef unsigned CUdevice_attribute;
typedef unsigned CUfunction_attribute;
typedef unsigned CUmemorytype;
typedef unsigned CUpointer_attribute;
typedef unsigned CUstreamCaptureMode;
typedef unsigned CUstreamCaptureStatus;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUarray_st *CUarray;
typedef struct CUctx_st *CUcontext;
typedef struct CUevent_st *CUevent;
typedef struct CUfunc_st *CUfunction;
typedef struct CUgraph_st *CUgraph;
typedef struct CUmipmappedArray_st *CUmipmappedArray;
typedef struct CUmod_st *CUmodule;
typedef struct CUstream_st *CUstream;

#define CU_STREAM_LEGACY ((CUstream)1)
#define CU_STREAM_PER_THREAD ((CUstream)2)

#define GF_CUDA_STRUCT(name) name
#else
#define GF_CUDA_STRUCT(name) gf_declared_##name
#endif

typedef struct {
    size_t srcXInBytes, srcY;
    CUmemorytype srcMemoryType;
    const void *srcHost;
    CUdeviceptr srcDevice;
    CUarray srcArray;
    size_t srcPitch;
    size_t dstXInBytes, dstY;
    CUmemorytype dstMemoryType;
    void *dstHost;
    CUdeviceptr dstDevice;
    CUarray dstArray;
    size_t dstPitch;
    size_t WidthInBytes, Height;
} GF_CUDA_STRUCT(CUDA_MEMCPY2D);

typedef struct {
    size_t srcXInBytes, srcY, srcZ, srcLOD;
    CUmemorytype srcMemoryType;
    const void *srcHost;
    CUdeviceptr srcDevice;
    CUarray srcArray;
    void *reserved0;
    size_t srcPitch, srcHeight;
    size_t dstXInBytes, dstY, dstZ, dstLOD;
    CUmemorytype dstMemoryType;
    void *dstHost;
    CUdeviceptr dstDevice;
    CUarray dstArray;
    void *reserved1;
    size_t dstPitch, dstHeight;
    size_t WidthInBytes, Height, Depth;
} GF_CUDA_STRUCT(CUDA_MEMCPY3D);

typedef struct {
    size_t Width, Height, Depth;
    CUarray_format Format;
    unsigned NumChannels, Flags;
} GF_CUDA_STRUCT(CUDA_ARRAY3D_DESCRIPTOR);

typedef struct {
    unsigned srcAccessOrder;
    int location_hints[4];
    unsigned flags;
} GF_CUDA_STRUCT(CUmemcpyAttributes);

typedef union {
    uint64_t pad[6];
    struct {
        unsigned operation;
        CUdeviceptr address;
        uint32_t value;
        uint32_t high_bits;
        unsigned flags;
    } waitValue, writeValue;
} GF_CUDA_STRUCT(CUstreamBatchMemOpParams);

/* X(name, the suffix that fixes its ABI, parameters). All return CUresult. */
#define GF_CUDA_FUNCTIONS(X) GF_CUDA_470_FUNCTIONS(X) GF_CUDA_LATER_FUNCTIONS(X)

/* Those of CUDA 11.4, whose driver is 470. */
#define GF_CUDA_470_FUNCTIONS(X)                                                                   \
    X(Init, , (unsigned))                                                                          \
    X(GetErrorName, , (CUresult, const char **))                                                   \
    X(GetErrorString, , (CUresult, const char **))                                                 \
    X(DeviceGetCount, , (int *))                                                                   \
    X(DeviceGet, , (CUdevice *, int))                                                              \
    X(DeviceGetAttribute, , (int *, CUdevice_attribute, CUdevice))                                 \
    X(DeviceGetName, , (char *, int, CUdevice))                                                    \
    X(DeviceGetPCIBusId, , (char *, int, CUdevice))                                                \
    X(DeviceTotalMem, _v2, (size_t *, CUdevice))                                                   \
    X(DevicePrimaryCtxGetState, , (CUdevice, unsigned *, int *))                                   \
    X(DevicePrimaryCtxRetain, , (CUcontext *, CUdevice))                                           \
    X(DevicePrimaryCtxRelease, _v2, (CUdevice))                                                    \
    X(CtxGetCurrent, , (CUcontext *))                                                              \
    X(CtxGetDevice, , (CUdevice *))                                                                \
    X(CtxPushCurrent, _v2, (CUcontext))                                                            \
    X(CtxPopCurrent, _v2, (CUcontext *))                                                           \
    X(ThreadExchangeStreamCaptureMode, , (CUstreamCaptureMode *))                                  \
    X(MemAlloc, _v2, (CUdeviceptr *, size_t))                                                      \
    X(MemFree, _v2, (CUdeviceptr))                                                                 \
    X(MemHostAlloc, , (void **, size_t, unsigned))                                                 \
    X(MemFreeHost, , (void *))                                                                     \
    X(MemHostRegister, _v2, (void *, size_t, unsigned))                                            \
    X(MemHostUnregister, , (void *))                                                               \
    X(PointerGetAttributes, , (unsigned, CUpointer_attribute *, void **, CUdeviceptr))             \
    X(MemcpyAsync, , (CUdeviceptr, CUdeviceptr, size_t, CUstream))                                 \
    X(MemcpyHtoDAsync, _v2, (CUdeviceptr, const void *, size_t, CUstream))                         \
    X(MemcpyDtoHAsync, _v2, (void *, CUdeviceptr, size_t, CUstream))                               \
    X(Memcpy2DAsync, _v2, (const CUDA_MEMCPY2D *, CUstream))                                       \
    X(Memcpy3DAsync, _v2, (const CUDA_MEMCPY3D *, CUstream))                                       \
    X(MemsetD8Async, , (CUdeviceptr, unsigned char, size_t, CUstream))                             \
    X(MemHostGetDevicePointer, _v2, (CUdeviceptr *, void *, unsigned))                             \
    X(Array3DCreate, _v2, (CUarray *, const CUDA_ARRAY3D_DESCRIPTOR *))                            \
    X(Array3DGetDescriptor, _v2, (CUDA_ARRAY3D_DESCRIPTOR *, CUarray))                             \
    X(ArrayDestroy, , (CUarray))                                                                   \
    X(MipmappedArrayCreate, , (CUmipmappedArray *, const CUDA_ARRAY3D_DESCRIPTOR *, unsigned))     \
    X(MipmappedArrayGetLevel, , (CUarray *, CUmipmappedArray, unsigned))                           \
    X(MipmappedArrayDestroy, , (CUmipmappedArray))                                                 \
    X(ModuleLoadData, , (CUmodule *, const void *))                                                \
    X(ModuleGetFunction, , (CUfunction *, CUmodule, const char *))                                 \
    X(FuncSetAttribute, , (CUfunction, CUfunction_attribute, int))                                 \
    X(ModuleUnload, , (CUmodule))                                                                  \
    X(LaunchKernel, ,                                                                              \
      (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, \
       void **, void **))                                                                          \
    X(StreamWaitEvent, , (CUstream, CUevent, unsigned))                                            \
    X(StreamGetCtx, , (CUstream, CUcontext *))                                                     \
    X(StreamCreate, , (CUstream *, unsigned))                                                      \
    X(StreamDestroy, _v2, (CUstream))                                                              \
    X(StreamIsCapturing, , (CUstream, CUstreamCaptureStatus *))                                    \
    X(StreamQuery, , (CUstream))                                                                   \
    X(StreamSynchronize, , (CUstream))                                                             \
    X(EventCreate, , (CUevent *, unsigned))                                                        \
    X(EventDestroy, _v2, (CUevent))                                                                \
    X(EventQuery, , (CUevent))                                                                     \
    X(EventRecord, , (CUevent, CUstream))

/* Those of CUDA 11.7 and 12.0, which gpuferry can do without. */
#define GF_CUDA_LATER_FUNCTIONS(X)                                                       \
    X(CtxGetId, , (CUcontext, unsigned long long *))                                     \
    X(StreamBatchMemOp, _v2, (CUstream, unsigned, CUstreamBatchMemOpParams *, unsigned)) \
    X(StreamGetId, , (CUstream, unsigned long long *))

/* Those that only the command and the tests call. */
#define GF_CUDA_CLIENT_FUNCTIONS(X)                                        \
    X(MemAllocManaged, , (CUdeviceptr *, size_t, unsigned))                \
    X(MemsetD32Async, , (CUdeviceptr, unsigned, size_t, CUstream))         \
    X(StreamWaitValue32, _v2, (CUstream, CUdeviceptr, uint32_t, unsigned)) \
    X(StreamBeginCapture, _v2, (CUstream, CUstreamCaptureMode))            \
    X(StreamEndCapture, , (CUstream, CUgraph *))                           \
    X(GraphDestroy, , (CUgraph))                                           \
    X(CtxSynchronize, , (void))                                            \
    X(DevicePrimaryCtxReset, _v2, (CUdevice))

#endif
