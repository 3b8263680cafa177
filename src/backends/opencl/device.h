/* The OpenCL back end. Device memory is a cl_mem, a fence a cl_event and a stream a
 * cl_command_queue, each with a reference of its own. */
#ifndef GF_OPENCL_DEVICE_H
#define GF_OPENCL_DEVICE_H

#include "backend/aperture_table.h"
#include "backend/image_table.h"
#include "backend/share_table.h"
#include "backend/stream_table.h"
#include "backends/opencl/driver.h"
#include "os/os.h"

typedef struct gf_opencl_gatherer {

    cl_kernel kernel;
    gf_memory *scratch[2]; /* by gf_direction */
} gf_opencl_gatherer;

typedef struct gf_opencl_device {
    gf_device base;
    cl_device_id id;
    cl_context context;
    cl_command_queue lanes[2];      /* by gf_direction */
    cl_command_queue blocking_lane; /* also maps and unmaps */
    gf_opencl_gatherer gatherer;
    cl_kernel probe;
    bool is_amds;
} gf_opencl_device;

extern const gf_backend gf_opencl_backend;
extern const gf_stream_table gf_opencl_streams;
extern const gf_image_table gf_opencl_images;
extern const gf_share_table gf_opencl_shares;
extern const gf_aperture_table gf_opencl_directgma;

static inline gf_opencl_device *gf_opencl(gf_device *device)
{
    return (gf_opencl_device *)device;
}

/* ---- discovery.c. Devices are numbered across all platforms. ---- */

ferry_status gf_opencl_find(size_t index, cl_device_id *id);
ferry_status gf_opencl_describe(size_t index, ferry_device_info *info);
ferry_status gf_opencl_identify(gf_opencl_device *device);

/* ---- device.c ---- */

/* Retains `context`. */
ferry_status gf_opencl_device_attach(cl_context context, cl_device_id id, gf_device **device);

ferry_status gf_opencl_queue_create(gf_opencl_device *device, cl_command_queue *queue);

/* Compiles one of the kernels in kernels.cl. May block. */
ferry_status gf_opencl_kernel_create(gf_opencl_device *device, const char *name, cl_kernel *kernel);

/* NULL unless the device lists the extension: some drivers export functions that do nothing. */
gf_function gf_opencl_extension(const gf_opencl_device *device, const char *extension,
                                const char *function);

/* ---- interop.c ---- */

/* Refuses an object of another context, or one that the host may not access. */
ferry_format gf_opencl_format(cl_image_format format); /* or 0 */

/* ---- streams.c ---- */

/* Has the next command wait for all before it, even on an out-of-order queue. */
ferry_status gf_opencl_order(cl_command_queue queue);
ferry_status gf_opencl_record(gf_device *device, gf_stream *stream, gf_fence **fence);
void gf_opencl_stream_release(gf_device *device, gf_stream *stream);

/* ---- gather.c ---- */

void gf_opencl_load_kernels(gf_device *device);
void gf_opencl_gatherer_destroy(gf_opencl_gatherer *gatherer);
bool gf_opencl_kernels_may_copy(gf_memory *memory, gf_direction direction);
bool gf_opencl_can_gather(gf_opencl_device *device, const gf_copy *copy);
ferry_status gf_opencl_gather(gf_opencl_device *device, const gf_copy *copy, cl_event *event);

/* ---- memory.c ---- */

ferry_status gf_opencl_memory_create(gf_device *device, size_t size, gf_memory **memory);
void gf_opencl_memory_destroy(gf_device *device, gf_memory *memory);
ferry_status gf_opencl_pinned_create(gf_device *device, gf_pinned *pinned);
void gf_opencl_pinned_destroy(gf_device *device, gf_pinned *pinned);

/* ---- copy.c ---- */

ferry_status gf_opencl_enqueue(gf_device *device, cl_command_queue queue, const gf_copy *copy,
                               cl_event *event);
/* Flushes, since a command may otherwise never start, and makes a fence of `event` or releases it.
 */
ferry_status gf_opencl_flush_for(cl_command_queue queue, cl_event event, gf_fence **fence);
ferry_status gf_opencl_copy(gf_device *device, const gf_copy *copy, gf_fence **fence);
ferry_status gf_opencl_copy_blocking(gf_device *device, const gf_copy *copy);
ferry_status gf_opencl_drain(gf_device *device);
ferry_status gf_opencl_fence_poll(gf_device *device, gf_fence *fence);
void gf_opencl_fence_release(gf_device *device, gf_fence *fence);
ferry_status gf_opencl_follow(gf_device *device, gf_stream *stream, gf_fence **fence);

#endif
