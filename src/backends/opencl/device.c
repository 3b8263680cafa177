#include "backends/opencl/device.h"

#include <stdlib.h>
#include <string.h>

#define AMD_GPU_VENDOR 0x1002
#define NVIDIA_VENDOR 0x10DE

extern const char gf_opencl_source[];

static void close_device(gf_device *base)
{
    gf_opencl_device *device = gf_opencl(base);
    cl_command_queue queues[] = {device->lanes[0], device->lanes[1], device->blocking_lane};
    for (size_t i = 0; i < GF_COUNT(queues); i++) {
        if (queues[i])
            gf_cl.ReleaseCommandQueue(queues[i]);
    }
    gf_opencl_gatherer_destroy(&device->gatherer);
    if (device->probe)
        gf_cl.ReleaseKernel(device->probe);
    if (device->context)
        gf_cl.ReleaseContext(device->context);
    free(device);
}

ferry_status gf_opencl_queue_create(gf_opencl_device *device, cl_command_queue *queue)
{
    cl_int result = CL_SUCCESS;
    *queue = gf_cl.CreateCommandQueue(device->context, device->id, 0, &result);
    return gf_opencl_check(result, "clCreateCommandQueue");
}

ferry_status gf_opencl_kernel_create(gf_opencl_device *device, const char *name, cl_kernel *kernel)
{
    cl_int result = CL_SUCCESS;
    const char *source = gf_opencl_source;
    cl_program program = gf_cl.CreateProgramWithSource(device->context, 1, &source, NULL, &result);
    GF_TRY(gf_opencl_check(result, "clCreateProgramWithSource"));
    ferry_status status = GF_CL(BuildProgram, program, 1, &device->id, "", NULL, NULL);
    if (status == FERRY_OK) {
        *kernel = gf_cl.CreateKernel(program, name, &result);
        status = gf_opencl_check(result, "clCreateKernel");
    }
    gf_cl.ReleaseProgram(program); /* the kernel keeps it */
    return status;
}

gf_function gf_opencl_extension(const gf_opencl_device *device, const char *extension,
                                const char *function)
{
    char listed[16384] = "";
    cl_platform_id platform = NULL;
    gf_cl.GetDeviceInfo(device->id, CL_DEVICE_EXTENSIONS, sizeof listed - 1, listed, NULL);
    if (!strstr(listed, extension) ||
        GF_CL_INFO(Device, device->id, CL_DEVICE_PLATFORM, &platform) != FERRY_OK)
        return NULL;
    return (gf_function)(uintptr_t)gf_cl.GetExtensionFunctionAddressForPlatform(platform, function);
}

static ferry_status set_up(gf_opencl_device *device, cl_context context)
{
    GF_TRY(gf_opencl_identify(device));
    GF_TRY(GF_CL(RetainContext, context));
    device->context = context;
    GF_TRY(gf_opencl_queue_create(device, &device->lanes[GF_UPLOAD]));
    GF_TRY(gf_opencl_queue_create(device, &device->lanes[GF_DOWNLOAD]));
    GF_TRY(gf_opencl_queue_create(device, &device->blocking_lane));
    cl_uint vendor = 0;
    GF_TRY(GF_CL_INFO(Device, device->id, CL_DEVICE_VENDOR_ID, &vendor));
    device->base.reads_pinned_in_turn = vendor == NVIDIA_VENDOR;
    device->is_amds = vendor == AMD_GPU_VENDOR;
    if (device->is_amds) /* whose copy engine moves odd rows a byte at a time */
        gf_opencl_load_kernels(&device->base);
    return FERRY_OK;
}

ferry_status gf_opencl_device_attach(cl_context context, cl_device_id id, gf_device **device)
{
    gf_opencl_device *created = calloc(1, sizeof *created);
    if (!created)
        return gf_out_of_memory("a device");
    created->base.backend = &gf_opencl_backend;
    created->id = id;
    ferry_status status = set_up(created, context);
    if (status == FERRY_OK)
        *device = &created->base;
    else
        close_device(&created->base);
    return status;
}

static ferry_status open_device(size_t index, gf_device **device)
{
    cl_device_id id = NULL;
    cl_platform_id platform = NULL;
    GF_TRY(gf_opencl_find(index, &id));
    GF_TRY(GF_CL_INFO(Device, id, CL_DEVICE_PLATFORM, &platform));
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int result = CL_SUCCESS;
    cl_context context = gf_cl.CreateContext(properties, 1, &id, NULL, NULL, &result);
    GF_TRY(gf_opencl_check(result, "clCreateContext"));
    ferry_status status = gf_opencl_device_attach(context, id, device);
    gf_cl.ReleaseContext(context);
    return status;
}

const gf_backend gf_opencl_backend = {
    .name = "opencl",
    .describe = gf_opencl_describe,
    .open = open_device,
    .close = close_device,
    .memory_create = gf_opencl_memory_create,
    .memory_destroy = gf_opencl_memory_destroy,
    .pinned_create = gf_opencl_pinned_create,
    .pinned_destroy = gf_opencl_pinned_destroy,
    .copy = gf_opencl_copy,
    .copy_blocking = gf_opencl_copy_blocking,
    .drain = gf_opencl_drain,
    .fence_poll = gf_opencl_fence_poll,
    .fence_release = gf_opencl_fence_release,
    .follow = gf_opencl_follow,
    .stream_release = gf_opencl_stream_release,
    .load_kernels = gf_opencl_load_kernels,
    .kernels_may_copy = gf_opencl_kernels_may_copy,
    .streams = &gf_opencl_streams,
    .images = &gf_opencl_images,
    .shares = &gf_opencl_shares,
    .aperture = &gf_opencl_directgma,
};
