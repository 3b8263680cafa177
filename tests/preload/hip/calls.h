/* The runtime's functions that the launcher's tests call. */
#ifndef PRELOAD_TEST_HIP_CALLS_H
#define PRELOAD_TEST_HIP_CALLS_H

#include "hip/declarations.h"
#include "program.h"

#define FLAT void *, const void *, size_t
#define ROWS void *, size_t, const void *, size_t, size_t, size_t, hipMemcpyKind

/* X(name, parameters, nothing) */
#define CALLS(X)                                                                    \
    GF_HIP_FUNCTIONS(X)                                                             \
    X(DeviceReset, (void), )                                                        \
    X(DeviceSynchronize, (void), )                                                  \
    X(GetLastError, (void), )                                                       \
    X(GraphDestroy, (hipGraph_t), )                                                 \
    X(Memcpy, (FLAT, hipMemcpyKind), )                                              \
    X(Memcpy_spt, (FLAT, hipMemcpyKind), )                                          \
    X(MemcpyAsync_spt, (FLAT, hipMemcpyKind, hipStream_t), )                        \
    X(MemcpyWithStream, (FLAT, hipMemcpyKind, hipStream_t), )                       \
    X(MemcpyHtoD, (FLAT), )                                                         \
    X(MemcpyDtoH, (FLAT), )                                                         \
    X(MemcpyHtoDAsync, (FLAT, hipStream_t), )                                       \
    X(MemcpyDtoHAsync, (FLAT, hipStream_t), )                                       \
    X(Memcpy2D, (ROWS), )                                                           \
    X(Memcpy2D_spt, (ROWS), )                                                       \
    X(MemcpyParam2D, (const CUDA_MEMCPY2D *), )                                     \
    X(MemcpyParam2DAsync, (const CUDA_MEMCPY2D *, hipStream_t), )                   \
    X(Memcpy3D, (const void *), )                                                   \
    X(MemcpyPeerAsync, (void *, int, const void *, int, size_t, hipStream_t), )     \
    X(StreamAddCallback,                                                            \
      (hipStream_t, void (*)(hipStream_t, hipError_t, void *), void *, unsigned), ) \
    X(StreamBeginCapture, (hipStream_t, hipStreamCaptureMode), )                    \
    X(StreamEndCapture, (hipStream_t, hipGraph_t *), )

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define POINTER(name, parameters, arguments) hipError_t(*name) parameters;
extern struct hip_calls {
    CALLS(POINTER)
} hip;

#define HIP(name, ...) EXPECT(hip.name(__VA_ARGS__) == hipSuccess)
#define PER_THREAD ((hipStream_t)2)

/* Fills `hip` in, unless that is done, and gives ROCm's major version. */
int start_runtime(void);

hipStream_t new_stream(void);
void run_random_program(size_t seed, size_t room);

#endif
