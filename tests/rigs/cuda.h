/* The CUDA rig, on whichever libcuda.so.1 the loader finds: NVIDIA's, or the stand-in. The HIP rig
 * is the same application, with other functions in `cu` and `native`. */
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

/* The calls that <gpuferry/cuda.h> and <gpuferry/hip.h> both have. */
extern struct native_calls {
    __typeof__(ferry_cuda_memcpy) *copy;
    __typeof__(ferry_cuda_memcpy_async) *copy_async;
    __typeof__(ferry_cuda_attach) *attach;
    __typeof__(ferry_cuda_queue_create) *queue_create;
    __typeof__(ferry_cuda_buffer_wrap) *buffer_wrap;
    __typeof__(ferry_cuda_ticket_from_event) *ticket_from_event;
    __typeof__(ferry_cuda_buffer_handle) *buffer_handle;
    const void *workloads; /* the command's kernels, as a module's code */
} native;

/* For the HIP rig: fills in a copy of the CUDA one, and starts it once both tables are set. */
void cuda_rig_copy(rig *table);
const char *cuda_rig_start(void);

extern CUcontext cuda_context;
extern CUstream cuda_streams[RIG_STREAMS];
extern const cuda_standin_control *cuda_standin_controls; /* NULL on any real driver */

bool cuda_is_hip(void);
#define CUDA_ONLY(reason) \
    if (cuda_is_hip())    \
    skip_because(reason)

/* Device memory that stop() frees. */
void *cuda_alloc(size_t size);

/* Loads a new copy of the kernel that adds one to each word, after `turns` steps of other work. */
CUfunction cuda_load_kernel(void);
int cuda_increment(CUfunction kernel, CUstream stream, void *out, void *in, size_t words,
                   unsigned turns);

/* Holds any stream, until the rig's release(slot). */
void cuda_hold(CUstream stream, int slot);

#endif
