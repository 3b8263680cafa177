#include "backends/cuda/device.h"

#include <stdio.h>
#include <stdlib.h>

static ferry_status describe(size_t index, ferry_device_info *info)
{
    GF_TRY(gf_cuda_load());
    int count = 0;
    GF_TRY(GF_CU_WITH(&gf_nvidia, DeviceGetCount, &count));
    if (count == 0)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "NVIDIA's driver lists no device");
    if (index >= (size_t)count)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the last CUDA device is cuda:%d", count - 1);

    CUdevice ordinal = 0;
    size_t memory = 0;
    GF_TRY(GF_CU_WITH(&gf_nvidia, DeviceGet, &ordinal, (int)index));
    GF_TRY(GF_CU_WITH(&gf_nvidia, DeviceGetName, info->name, sizeof info->name, ordinal));
    GF_TRY(GF_CU_WITH(&gf_nvidia, DeviceTotalMem, &memory, ordinal));
    GF_TRY(GF_CU_WITH(&gf_nvidia, DeviceGetPCIBusId, info->pci_address, sizeof info->pci_address,
                      ordinal));
    for (char *digit = info->pci_address; *digit; digit++)
        *digit |= 'a' - 'A'; /* which leaves digits, ':' and '.' as they are */
    info->kind = FERRY_DEVICE_GPU;
    info->capabilities = FERRY_CAPABILITY_DETECTS_PINNED;
    info->memory_bytes = info->max_buffer_bytes = memory;
    return FERRY_OK;
}

bool gf_cuda_is_alive(const gf_cuda_device *device)
{
    unsigned long long id = 0;
    CUresult result = gf_cu(device)->CtxGetId(device->context, &id);
    if (result == CUDA_SUCCESS)
        return id == device->context_id;
    return result != CUDA_ERROR_CONTEXT_IS_DESTROYED && result != CUDA_ERROR_INVALID_CONTEXT &&
           result != CUDA_ERROR_DEINITIALIZED;
}

static ferry_status enter(gf_device *base, gf_scope *scope)
{
    gf_cuda_device *device = gf_cuda(base);
    if (!gf_cuda_is_alive(device))
        return gf_fail(FERRY_ERROR_DEVICE_LOST, "its CUDA context has been reset or destroyed");
    CUcontext current = NULL;
    GF_TRY(GF_CU(device, CtxGetCurrent, &current));
    scope->pointer = current == device->context ? NULL : device->context;
    if (scope->pointer)
        GF_TRY(GF_CU(device, CtxPushCurrent, device->context));
    /* Otherwise our calls would spoil a graph that any other thread is capturing. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    gf_cu(device)->ThreadExchangeStreamCaptureMode(&mode);
    scope->number = (int)mode;
    return FERRY_OK;
}

static void leave(gf_device *device, const gf_scope *scope)
{
    CUstreamCaptureMode mode = (CUstreamCaptureMode)scope->number;
    gf_cu(device)->ThreadExchangeStreamCaptureMode(&mode);
    CUcontext popped = NULL;
    if (scope->pointer)
        gf_cu(device)->CtxPopCurrent(&popped);
}

static void close_device(gf_device *base)
{
    gf_cuda_device *device = gf_cuda(base);
    CUstream streams[] = {device->lanes[0].stream, device->lanes[1].stream, device->blocking_lane};
    for (size_t i = 0; i < GF_COUNT(streams); i++) {
        if (streams[i] && gf_cuda_is_alive(device))
            gf_cu(device)->StreamDestroy(streams[i]);
    }
    gf_cuda_fences_destroy(device);
    gf_scope scope;
    bool entered = enter(base, &scope) == FERRY_OK;
    if (gf_cuda_is_alive(device))
        gf_cuda_kernels_unload(device);
    if (device->marks.host)
        gf_cuda_pinned_destroy(base, &device->marks);
    if (entered)
        leave(base, &scope);
    if (device->retains_primary)
        gf_cu(device)->DevicePrimaryCtxRelease(device->ordinal);
    gf_mutex_destroy(&device->fence_lock);
    gf_mutex_destroy(&device->kernels.loading);
    free(device);
}

static ferry_status set_up_entered(gf_cuda_device *device)
{
    GF_TRY(GF_CU(device, CtxGetDevice, &device->ordinal));
    GF_TRY(gf_device_identify(&device->base, (size_t)device->ordinal));
    GF_TRY(GF_CU(device, StreamCreate, &device->lanes[GF_UPLOAD].stream, CU_STREAM_NON_BLOCKING));
    GF_TRY(GF_CU(device, StreamCreate, &device->lanes[GF_DOWNLOAD].stream, CU_STREAM_NON_BLOCKING));
    GF_TRY(GF_CU(device, StreamCreate, &device->blocking_lane, CU_STREAM_NON_BLOCKING));
    device->marks =
        (gf_pinned){.use = GF_PINNED_ALLOCATION, .size = GF_CUDA_MARKS * sizeof(uint32_t)};
    if (gf_cuda_pinned_create(&device->base, &device->marks) != FERRY_OK)
        device->marks.host = NULL;
    return FERRY_OK;
}

static ferry_status set_up(gf_cuda_device *device)
{
    gf_scope scope;
    GF_TRY(GF_CU(device, CtxGetId, device->context, &device->context_id));
    GF_TRY(enter(&device->base, &scope));
    ferry_status status = set_up_entered(device);
    leave(&device->base, &scope);
    return status;
}

ferry_status gf_cuda_device_attach(const gf_cuda_driver *driver, CUcontext context,
                                   gf_device **device)
{
    gf_cuda_device *created = calloc(1, sizeof *created);
    if (!created)
        return gf_out_of_memory("a device");
    created->base.backend = &gf_cuda_backend;
    /* The driver puts up to 64 KiB into the command itself. Above half that, staging is quicker. */
    created->base.small_upload = 32 * GF_KIB;
    created->base.takes_mixed_stores = true;
    created->base.frees_stall = true;
    created->base.numa_node = -1;
    created->driver = driver;
    created->context = context;
    gf_mutex_init(&created->fence_lock, GF_LOCK_BACKEND_JOBS);
    gf_mutex_init(&created->kernels.loading, GF_LOCK_BACKEND_SETUP);
    ferry_status status = set_up(created);
    if (status == FERRY_OK)
        *device = &created->base;
    else
        close_device(&created->base);
    return status;
}

static ferry_status open_device(size_t index, gf_device **device)
{
    CUdevice ordinal = 0;
    CUcontext context = NULL;
    GF_TRY(GF_CU_WITH(&gf_nvidia, DeviceGet, &ordinal, (int)index));
    unsigned flags = 0;
    int was_active = 0;
    GF_TRY(GF_CU_WITH(&gf_nvidia, DevicePrimaryCtxGetState, ordinal, &flags, &was_active));
    GF_TRY(GF_CU_WITH(&gf_nvidia, DevicePrimaryCtxRetain, &context, ordinal));
    ferry_status status = gf_cuda_device_attach(&gf_nvidia, context, device);
    if (status != FERRY_OK) {
        gf_nvidia.DevicePrimaryCtxRelease(ordinal);
        return status;
    }
    gf_cuda(*device)->retains_primary = true;
    gf_scope scope;
    /* A context that is new has no kernel running, so loading ours waits for nothing. */
    if (!was_active && enter(*device, &scope) == FERRY_OK) {
        gf_cuda_prepare_kernels(*device);
        leave(*device, &scope);
    }
    return FERRY_OK;
}

const gf_backend gf_cuda_backend = {
    .name = "cuda",
    .memory_is_address = true,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .memory_create = gf_cuda_memory_create,
    .memory_destroy = gf_cuda_memory_destroy,
    .pinned_create = gf_cuda_pinned_create,
    .pinned_destroy = gf_cuda_pinned_destroy,
    .classify = gf_cuda_classify,
    .copy = gf_cuda_copy,
    .copy_blocking = gf_cuda_copy_blocking,
    .drain = gf_cuda_drain,
    .fence_poll = gf_cuda_fence_poll,
    .fence_release = gf_cuda_fence_release,
    .follow = gf_cuda_follow,
    .load_kernels = gf_cuda_prepare_kernels,
    .streams = &gf_cuda_streams,
    .images = &gf_cuda_images,
    .shares = &gf_cuda_shares,
};
