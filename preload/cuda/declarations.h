/* The part of CUDA's driver API that the launcher needs beyond cuda_api.h.
 * tests/cuda/toolkit/launcher.c holds it against NVIDIA's header. */
#ifndef PRELOAD_CUDA_DECLARATIONS_H
#define PRELOAD_CUDA_DECLARATIONS_H

#include "cuda_api.h"

/* X(our name, NVIDIA's, value) */
#define RUN_CUDA_CONSTANTS(X)                                                                      \
    X(RUN_ERROR_NOT_FOUND, CUDA_ERROR_NOT_FOUND, 500)                                              \
    X(RUN_MEMORY_UNIFIED, CU_MEMORYTYPE_UNIFIED, 4)                                                \
    X(RUN_INTEGRATED, CU_DEVICE_ATTRIBUTE_INTEGRATED, 18)                                          \
    X(RUN_HOST_PAGE_TABLES, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 100) \
    X(RUN_PER_THREAD_STREAM, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, 2)

#define RUN_CUDA_ENUMERATOR(name, nvidias, value) name = (value),
enum {
    RUN_CUDA_CONSTANTS(RUN_CUDA_ENUMERATOR)
};

/* CUDA_MEMCPY3D_BATCH_OP */
typedef struct batched_box {
    uint64_t operands[10];
    size_t width, height, depth;
    unsigned order, flags;
} batched_box;

#endif
