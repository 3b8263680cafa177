/* The driver's functions that the launcher's tests call, or add to the stand-in. */
#ifndef PRELOAD_TEST_CALLS_H
#define PRELOAD_TEST_CALLS_H

#include "cuda/declarations.h"

#define PIECES \
    CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *, size_t *, size_t

/* Those that have hooks: X(name, suffix, the version to ask for, per-thread, parameters) */
#define HOOKED_CALLS(X)                                                                         \
    X(Memcpy, , 12000, 0, (CUdeviceptr, CUdeviceptr, size_t))                                   \
    X(MemcpyHtoD, _v2, 12000, 0, (CUdeviceptr, const void *, size_t))                           \
    X(MemcpyDtoH, _v2, 12000, 0, (void *, CUdeviceptr, size_t))                                 \
    X(MemcpyAsync, , 12000, 0, (CUdeviceptr, CUdeviceptr, size_t, CUstream))                    \
    X(MemcpyAsync, _ptsz, 12000, 1, (CUdeviceptr, CUdeviceptr, size_t, CUstream))               \
    X(MemcpyHtoDAsync, _v2, 12000, 0, (CUdeviceptr, const void *, size_t, CUstream))            \
    X(MemcpyDtoHAsync, _v2, 12000, 0, (void *, CUdeviceptr, size_t, CUstream))                  \
    X(Memcpy2D, _v2, 12000, 0, (const CUDA_MEMCPY2D *))                                         \
    X(Memcpy2DAsync, _v2, 12000, 0, (const CUDA_MEMCPY2D *, CUstream))                          \
    X(Memcpy3D, _v2, 12000, 0, (const CUDA_MEMCPY3D *))                                         \
    X(Memcpy3DAsync, _v2, 12000, 0, (const CUDA_MEMCPY3D *, CUstream))                          \
    X(MemcpyBatchAsync, , 12080, 0, (PIECES, size_t *, CUstream))                               \
    X(MemcpyBatchAsync, _v2, 13000, 0, (PIECES, CUstream))                                      \
    X(Memcpy3DBatchAsync, _v2, 13000, 0, (size_t, batched_box *, unsigned long long, CUstream)) \
    X(CtxDestroy, _v2, 12000, 0, (CUcontext))                                                   \
    X(DevicePrimaryCtxRelease, _v2, 12000, 0, (CUdevice))                                       \
    X(DevicePrimaryCtxReset, _v2, 12000, 0, (CUdevice))

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-redundant-declaration): lists that overlap */
#define DECLARE(name, suffix, parameters) CUresult cu##name##suffix parameters;
#define DECLARE_HOOKED(name, suffix, version, per_thread, parameters) \
    DECLARE(name, suffix, parameters)
GF_CUDA_FUNCTIONS(DECLARE)
GF_CUDA_CLIENT_FUNCTIONS(DECLARE)
HOOKED_CALLS(DECLARE_HOOKED)
DECLARE(CtxCreate, _v2, (CUcontext *, unsigned, CUdevice))
DECLARE(DeviceGetAttribute, , (int *, unsigned, CUdevice))
DECLARE(GetProcAddress, _v2, (const char *, void **, int, uint64_t, int *))

/* The program calls through this. Batches are NULL where the driver is too old for them. */
#define POINTER(name, suffix, version, per_thread, parameters) CUresult(*name##suffix) parameters;
extern struct hooked_calls {
    HOOKED_CALLS(POINTER)
} cu;
/* NOLINTEND(bugprone-macro-parentheses,readability-redundant-declaration) */

#define CU(call) EXPECT((call) == CUDA_SUCCESS)

void run_random_program(size_t seed, size_t room);

#endif
