/* Compiles only if the launcher's declarations agree with NVIDIA's header. */
#include <cuda.h>

#include "cuda/declarations.h"

#define SAME_VALUE(name, nvidias, value) _Static_assert((int)(nvidias) == (value), #nvidias);
RUN_CUDA_CONSTANTS(SAME_VALUE)

#if CUDA_VERSION >= 12080
_Static_assert(sizeof(batched_box) == sizeof(CUDA_MEMCPY3D_BATCH_OP), "the size of a box");
_Static_assert(offsetof(batched_box, width) == offsetof(CUDA_MEMCPY3D_BATCH_OP, extent), "extent");
#endif
