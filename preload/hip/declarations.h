/* The part of HIP's API that the launcher needs beyond hip_api.h. hip_Memcpy2D is laid out as
 * CUDA_MEMCPY2D is. tests/hip/headers/declarations.c holds both against AMD's headers. */
#ifndef PRELOAD_HIP_DECLARATIONS_H
#define PRELOAD_HIP_DECLARATIONS_H

#include "../cuda/declarations.h"
#include "hip_api.h"

/* Where hipMemcpy3DParms has its width, height and depth. */
#define RUN_HIP_EXTENT_AT 128

#endif
