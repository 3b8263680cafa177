/* Converting packed rows of texels with a kernel. */
#ifndef GF_CUDA_CONVERT_H
#define GF_CUDA_CONVERT_H

#include "backends/cuda/device.h"

/* The image table's slots. The first waits for running kernels. */
ferry_status gf_cuda_converter_create(gf_device *device, gf_converter **converter);
void gf_cuda_converter_destroy(gf_device *device, gf_converter *converter);
size_t gf_cuda_converter_needs(gf_device *device, gf_converter *converter,
                               const gf_image_access *access, const gf_recipe *recipe);

/* Where the source's rows go in the frame's scratch, which begins with the result. */
CUdeviceptr gf_cuda_rows_to_convert(const gf_recipe *recipe, const gf_frame *frame);

/* Enqueues the conversion of those. */
ferry_status gf_cuda_convert_rows(gf_device *device, gf_converter *converter,
                                  const gf_recipe *recipe, gf_frame *frame, CUstream stream);

#endif
