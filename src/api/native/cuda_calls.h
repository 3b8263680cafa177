/* The calls of <gpuferry/cuda.h> that <gpuferry/hip.h> has too, for either driver. */
#ifndef GF_CUDA_CALLS_H
#define GF_CUDA_CALLS_H

#include "api/api.h"
#include "backends/cuda/device.h"

/* ---- cuda.c. The first needs a loaded driver. ---- */

ferry_status gf_cuda_attach(const gf_cuda_driver *driver, CUcontext cuda_context, CUstream stream,
                            const ferry_open_options *options, ferry_context **context);
ferry_status gf_cuda_queue_create(const gf_cuda_driver *driver, ferry_context *context,
                                  CUstream stream, const ferry_queue_options *options,
                                  ferry_queue **queue);
ferry_status gf_cuda_buffer_wrap(const gf_cuda_driver *driver, ferry_context *context,
                                 void *device_pointer, size_t size, ferry_buffer **buffer);
ferry_status gf_cuda_ticket_from_event(const gf_cuda_driver *driver, ferry_context *context,
                                       CUevent event, ferry_ticket *ticket);

/* ---- cuda_memcpy.c ---- */

ferry_status gf_cuda_memcpy(const gf_cuda_driver *driver, void *dst, const void *src, size_t size);
ferry_status gf_cuda_memcpy_async(const gf_cuda_driver *driver, void *dst, const void *src,
                                  size_t size, CUstream stream, ferry_ticket *ticket);

#endif
