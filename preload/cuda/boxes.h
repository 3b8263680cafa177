/* A flat, 2D or 3D copy of CUDA's or HIP's, as a box. */
#ifndef PRELOAD_CUDA_BOXES_H
#define PRELOAD_CUDA_BOXES_H

#include "cuda/driver.h"

/* As CUDA_MEMCPY3D has it. */
typedef struct cuda_side {
    CUmemorytype type;
    CUdeviceptr address;
    size_t origin[3];
    size_t pitch;
    size_t rows;
} cuda_side;

typedef struct box_copy {
    cuda_copy cuda;
    /* Makes the program's call for the start of the box; or as it was made, if `part` is NULL. */
    CUresult (*call_driver)(const struct box_copy *call, const ferry_strides *part);
    const void *given; /* the program's struct, or whatever else `call_driver` needs */
    /* Optional. Finishes the sides once the driver is known; false leaves the copy to it. */
    bool (*interpret)(struct box_copy *call);
    bool has_pitches;
    cuda_way declared;
    cuda_side to;
    cuda_side from;
    ferry_strides box;

    CUdeviceptr device; /* these three come from examine() */
    size_t device_bytes;
    void *host;
} box_copy;

/* `call` is filled in down to its sides. */
CUresult cuda_copy_box(box_copy *call, size_t width, size_t height, size_t depth);

/* The `call_driver` of a call that takes a CUDA_MEMCPY2D. */
CUresult cuda_call_2d(const box_copy *call, const ferry_strides *part);

/* For a call that takes a pointer to a struct, and perhaps a stream. */
CUresult cuda_call_with_struct(const cuda_copy *call, const void *description);

#endif
