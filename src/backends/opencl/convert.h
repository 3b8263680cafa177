/* Converting packed rows of texels with a kernel. */
#ifndef GF_OPENCL_CONVERT_H
#define GF_OPENCL_CONVERT_H

#include "backends/opencl/device.h"

/* The image table's slots. */
ferry_status gf_opencl_converter_create(gf_device *device, gf_converter **converter);
void gf_opencl_converter_destroy(gf_device *device, gf_converter *converter);
size_t gf_opencl_converter_needs(gf_device *device, gf_converter *converter,
                                 const gf_image_access *access, const gf_recipe *recipe);

/* Enqueues the conversion of the rows at the start of the frame's scratch, and the copy of the
 * result to the frame. Each waits for all before it. */
ferry_status gf_opencl_convert_rows(gf_converter *converter, const gf_recipe *recipe,
                                    gf_frame *frame, cl_command_queue queue);

#endif
