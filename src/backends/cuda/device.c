#include "backends/cuda/device.h"

#include <stdio.h>
#include <stdlib.h>

static ferry_status read_flag(const gf_cuda_driver *driver, CUdevice ordinal,
                              CUdevice_attribute attribute, bool *flag)
{
    int value = 0;
    GF_TRY(GF_CU_WITH(driver, DeviceGetAttribute, &value, attribute, ordinal));
    *flag = value != 0;
    return FERRY_OK;
}

ferry_status gf_cuda_describe(const gf_cuda_driver *driver, size_t index, ferry_device_info *info)
{
    GF_TRY(driver->load());
    int count = 0;
    GF_TRY(GF_CU_WITH(driver, DeviceGetCount, &count));
    if (count == 0)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "%s's driver lists no device", driver->title);
    if (index >= (size_t)count)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the last %s device is %s:%d", driver->title,
                       driver->backend->name, count - 1);

    CUdevice ordinal = 0;
    size_t memory = 0;
    GF_TRY(GF_CU_WITH(driver, DeviceGet, &ordinal, (int)index));
    GF_TRY(GF_CU_WITH(driver, DeviceGetName, info->name, sizeof info->name, ordinal));
    GF_TRY(GF_CU_WITH(driver, DeviceTotalMem, &memory, ordinal));
    GF_TRY(GF_CU_WITH(driver, DeviceGetPCIBusId, info->pci_address, sizeof info->pci_address,
                      ordinal));
    for (char *digit = info->pci_address; *digit; digit++)
        *digit |= 'a' - 'A'; /* which leaves digits, ':' and '.' as they are */
    info->kind = FERRY_DEVICE_GPU;
    bool integrated = false;
    bool coherent = false; /* and not only able to fault pages across PCIe, as with HMM */
    GF_TRY(read_flag(driver, ordinal, CU_DEVICE_ATTRIBUTE_INTEGRATED, &integrated));
    GF_TRY(read_flag(driver, ordinal,
                     CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, &coherent));
    info->capabilities = FERRY_CAPABILITY_DETECTS_PINNED |
                         (integrated ? FERRY_CAPABILITY_INTEGRATED : 0) |
                         (coherent ? FERRY_CAPABILITY_UNIFIED_MEMORY : 0);
    info->memory_bytes = info->max_buffer_bytes = memory;
    return FERRY_OK;
}

static CUresult read_id(const gf_cuda_device *device, unsigned long long *id)
{
    if (gf_cu(device)->CtxGetId)
        return gf_cu(device)->CtxGetId(device->context, id);
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    void *value = id;
    *id = 0;
    return device->sentinel
               ? gf_cu(device)->PointerGetAttributes(1, &attribute, &value, device->sentinel)
               : CUDA_SUCCESS;
}

bool gf_cuda_is_alive(const gf_cuda_device *device)
{
    unsigned long long id = 0;
    CUresult result = read_id(device, &id);
    if (result == CUDA_SUCCESS)
        return id == device->context_id;
    return result != CUDA_ERROR_CONTEXT_IS_DESTROYED && result != CUDA_ERROR_INVALID_CONTEXT &&
           result != CUDA_ERROR_DEINITIALIZED;
}

ferry_status gf_cuda_check_alive(const gf_cuda_device *device)
{
    return gf_cuda_is_alive(device)
               ? FERRY_OK
               : gf_fail(FERRY_ERROR_DEVICE_LOST, "its %s context has been reset or destroyed",
                         gf_cu(device)->title);
}

ferry_status gf_cuda_enter(gf_device *base, gf_scope *scope)
{
    gf_cuda_device *device = gf_cuda(base);
    GF_TRY(gf_cuda_check_alive(device));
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

void gf_cuda_leave(gf_device *device, const gf_scope *scope)
{
    CUstreamCaptureMode mode = (CUstreamCaptureMode)scope->number;
    gf_cu(device)->ThreadExchangeStreamCaptureMode(&mode);
    CUcontext popped = NULL;
    if (scope->pointer)
        gf_cu(device)->CtxPopCurrent(&popped);
}

void gf_cuda_close(gf_device *base)
{
    gf_cuda_device *device = gf_cuda(base);
    CUstream streams[] = {device->lanes[0].stream, device->lanes[1].stream, device->blocking_lane};
    for (size_t i = 0; i < GF_COUNT(streams); i++) {
        if (streams[i] && gf_cuda_is_alive(device))
            gf_cu(device)->StreamDestroy(streams[i]);
    }
    gf_cuda_fences_destroy(device);
    gf_scope scope;
    bool entered = gf_cuda_enter(base, &scope) == FERRY_OK;
    if (gf_cuda_is_alive(device))
        gf_cuda_kernels_unload(device);
    if (device->marks.host)
        gf_cuda_pinned_destroy(base, &device->marks);
    if (device->sentinel && gf_cuda_is_alive(device))
        gf_cu(device)->MemFree(device->sentinel);
    if (entered)
        gf_cuda_leave(base, &scope);
    if (device->retains_primary)
        gf_cu(device)->DevicePrimaryCtxRelease(device->ordinal);
    gf_mutex_destroy(&device->fence_lock);
    gf_mutex_destroy(&device->kernels.loading);
    free(device);
}

static ferry_status create_sentinel(gf_cuda_device *device)
{
    GF_TRY(GF_CU(device, MemAlloc, &device->sentinel, 1));
    ferry_status status = gf_cuda_check(gf_cu(device), read_id(device, &device->context_id),
                                        "cuPointerGetAttributes");
    if (status != FERRY_OK) {
        gf_cu(device)->MemFree(device->sentinel);
        device->sentinel = 0;
    }
    return status;
}

static ferry_status create_lane(gf_cuda_device *device, CUstream *lane)
{
    const gf_cuda_driver *driver = gf_cu(device);
    return driver->lane_create ? GF_CU(device, lane_create, lane)
                               : GF_CU(device, StreamCreate, lane, CU_STREAM_NON_BLOCKING);
}

static ferry_status set_up_entered(gf_cuda_device *device)
{
    if (!gf_cu(device)->CtxGetId)
        GF_TRY(create_sentinel(device));
    GF_TRY(GF_CU(device, CtxGetDevice, &device->ordinal));
    GF_TRY(gf_device_identify(&device->base, (size_t)device->ordinal));
    bool concurrent = false;
    GF_TRY(read_flag(gf_cu(device), device->ordinal, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
                     &concurrent));
    device->base.managed_needs_driver = !concurrent;
    GF_TRY(create_lane(device, &device->lanes[GF_UPLOAD].stream));
    GF_TRY(create_lane(device, &device->lanes[GF_DOWNLOAD].stream));
    GF_TRY(create_lane(device, &device->blocking_lane));
    gf_cuda_marks_create(device);
    if (device->cannot_register)
        device->base.info.capabilities &= ~(uint64_t)FERRY_CAPABILITY_STAGES_INLINE;
    device->base.only_pumps = !gf_cu(device)->StreamBatchMemOp;
    return FERRY_OK;
}

static ferry_status set_up(gf_cuda_device *device)
{
    gf_scope scope;
    if (gf_cu(device)->CtxGetId)
        GF_TRY(GF_CU(device, CtxGetId, device->context, &device->context_id));
    GF_TRY(gf_cuda_enter(&device->base, &scope));
    ferry_status status = set_up_entered(device);
    gf_cuda_leave(&device->base, &scope);
    return status;
}

ferry_status gf_cuda_device_attach(const gf_cuda_driver *driver, CUcontext context,
                                   gf_device **device)
{
    gf_cuda_device *created = calloc(1, sizeof *created);
    if (!created)
        return gf_out_of_memory("a device");
    created->base.backend = driver->backend;
    created->base.small_upload = driver->small_upload;
    created->base.takes_mixed_stores = driver->takes_mixed_stores;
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
        gf_cuda_close(&created->base);
    return status;
}

ferry_status gf_cuda_open(const gf_cuda_driver *driver, size_t index, gf_device **device)
{
    CUdevice ordinal = 0;
    CUcontext context = NULL;
    GF_TRY(GF_CU_WITH(driver, DeviceGet, &ordinal, (int)index));
    unsigned flags = 0;
    int was_active = 0;
    GF_TRY(GF_CU_WITH(driver, DevicePrimaryCtxGetState, ordinal, &flags, &was_active));
    GF_TRY(GF_CU_WITH(driver, DevicePrimaryCtxRetain, &context, ordinal));
    ferry_status status = gf_cuda_device_attach(driver, context, device);
    if (status != FERRY_OK) {
        driver->DevicePrimaryCtxRelease(ordinal);
        return status;
    }
    gf_cuda(*device)->retains_primary = true;
    gf_scope scope;
    /* A context that is new has no kernel running, so loading ours waits for nothing. */
    if (!was_active && driver->backend->load_kernels &&
        gf_cuda_enter(*device, &scope) == FERRY_OK) {
        gf_cuda_prepare_kernels(*device);
        gf_cuda_leave(*device, &scope);
    }
    return FERRY_OK;
}

static ferry_status describe(size_t index, ferry_device_info *info)
{
    return gf_cuda_describe(&gf_nvidia, index, info);
}

static ferry_status open_device(size_t index, gf_device **device)
{
    return gf_cuda_open(&gf_nvidia, index, device);
}

const gf_backend gf_cuda_backend = {
    GF_CUDA_COMMON_SLOTS,
    .name = "cuda",
    .describe = describe,
    .open = open_device,
    .load_kernels = gf_cuda_prepare_kernels,
    .images = &gf_cuda_images,
    .shares = &gf_cuda_shares,
};
