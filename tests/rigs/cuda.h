/* The CUDA rig, on whichever libcuda.so.1 the loader finds: NVIDIA's, or the stand-in. */
#ifndef TEST_RIG_CUDA_H
#define TEST_RIG_CUDA_H

#include "cuda_api.h"
#include "rigs/rig.h"
#include "standin/cuda/control.h"

#include <gpuferry/cuda.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define CUDA_MEMBER(name, suffix, parameters) CUresult(*name) parameters;
extern struct cuda_functions {
    GF_CUDA_FUNCTIONS(CUDA_MEMBER)
    GF_CUDA_CLIENT_FUNCTIONS(CUDA_MEMBER)
} cu;
#define CU(name, ...) assert_int_equal(cu.name(__VA_ARGS__), CUDA_SUCCESS)

extern CUcontext cuda_context;
extern CUstream cuda_streams[RIG_STREAMS];
extern const cuda_standin_control *cuda_standin_controls; /* NULL on NVIDIA's driver */

/* Device memory that stop() frees. */
void *cuda_alloc(size_t size);

/* Loads a new copy of the kernel that adds one to each word, after `turns` steps of other work. */
CUfunction cuda_load_kernel(void);
int cuda_increment(CUfunction kernel, CUstream stream, void *out, void *in, size_t words,
                   unsigned turns);

/* Holds any stream, until the rig's release(slot). */
void cuda_hold(CUstream stream, int slot);

#endif
