/* Converting packed rows of texels with a kernel. */
#ifndef GF_CUDA_CONVERT_H
#define GF_CUDA_CONVERT_H

#include "backends/cuda/device.h"

/* The image table's slots. The first waits for running kernels. */
ferry_status gf_cuda_converter_create(gf_device *device, gf_converter **converter);
void gf_cuda_converter_destroy(gf_device *device, gf_converter *converter);
size_t gf_cuda_converter_needs(gf_device *device, gf_converter *converter,
                               const gf_image_access *access, const gf_recipe *recipe);

/* Enqueues the conversion of the rows in the frame's scratch. The kernel writes to the frame
 * itself, so that its arithmetic overlaps the link. */
ferry_status gf_cuda_convert_rows(gf_device *device, gf_converter *converter,
                                  const gf_recipe *recipe, gf_frame *frame, CUstream stream);

#endif
