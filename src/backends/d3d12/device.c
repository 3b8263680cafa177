#include "backends/d3d12/device.h"

#include <stdlib.h>

static ferry_status create_native(IDXGIAdapter *adapter, void **device)
{
    gf_function make = NULL;
    GF_TRY(gf_d3d_find("d3d12.dll", "D3D12CreateDevice", &make));
    return gf_d3d_check(((PFN_D3D12_CREATE_DEVICE)make)((IUnknown *)adapter, D3D_FEATURE_LEVEL_11_0,
                                                        &IID_ID3D12Device, device),
                        "D3D12CreateDevice");
}

static gf_dxgi_adapters adapters = {.create_device = create_native,
                                    .lock = GF_MUTEX_INIT(GF_LOCK_BACKEND_SETUP)};

static void add_limits(ferry_device_info *info)
{
    info->max_buffer_bytes = GF_MAX(info->memory_bytes, 2048 * GF_MIB);
}

static ferry_status describe(size_t index, ferry_device_info *info)
{
    GF_TRY(gf_dxgi_describe(&adapters, index, info));
    add_limits(info);
    return FERRY_OK;
}

ferry_status gf_d3d12_accept(gf_d3d12_device *device, void *object, const IID *id, const char *type,
                             void **accepted)
{
    GF_TRY(gf_d3d_cast(object, id, type, accepted));
    void *owner = NULL;
    GF_COM(GetDevice, (ID3D12DeviceChild *)*accepted, &IID_ID3D12Device, &owner);
    ferry_status status = gf_d3d_check_same_device(device->native, owner);
    if (status != FERRY_OK)
        gf_d3d_release(*accepted);
    return status;
}

static void close_device(gf_device *base)
{
    gf_d3d12_device *device = gf_d3d12(base);
    gf_d3d12_jobs_destroy(device);
    gf_d3d_release(device->native);
    gf_mutex_destroy(&device->lock);
    free(device);
}

static ferry_status create_queue(ID3D12Device *native, D3D12_COMMAND_LIST_TYPE type, void **queue)
{
    D3D12_COMMAND_QUEUE_DESC description = {.Type = type};
    return GF_D3D(CreateCommandQueue, native, &description, &IID_ID3D12CommandQueue, queue);
}

static ferry_status set_up(gf_d3d12_device *device, void *object)
{
    void *queue = NULL;
    GF_TRY(gf_d3d_cast(object, &IID_ID3D12CommandQueue, "ID3D12CommandQueue", &queue));
    ferry_status status =
        GF_D3D(GetDevice, (ID3D12CommandQueue *)queue, &IID_ID3D12Device, (void **)&device->native);
    gf_d3d_release(queue);
    GF_TRY(status);
    GF_TRY(gf_d3d_check_present(GF_COM(GetDeviceRemovedReason, device->native)));
    GF_TRY(gf_d3d12_stream_of(device, object, &device->main));
    for (size_t i = 0; i < GF_COUNT(device->copies); i++) {
        GF_TRY(create_queue(device->native, D3D12_COMMAND_LIST_TYPE_COPY, &queue));
        status = gf_d3d12_stream_of(device, queue, &device->copies[i]);
        gf_d3d_release(queue);
        GF_TRY(status);
    }
    LUID adapter;
    gf_dxgi_describe_by_id(*GF_COM(GetAdapterLuid, device->native, &adapter), &device->base.info);
    add_limits(&device->base.info);
    gf_device_name_unlisted(&device->base);
    return FERRY_OK;
}

ferry_status gf_d3d12_device_create(void *queue, gf_device **device)
{
    gf_d3d12_device *made = calloc(1, sizeof *made);
    if (!made)
        return gf_out_of_memory("a device");
    made->base.backend = &gf_d3d12_backend;
    gf_mutex_init(&made->lock, GF_LOCK_BACKEND_JOBS);
    gf_list_init(&made->streams);
    gf_list_init(&made->abandoned_jobs);
    for (size_t i = 0; i < GF_COUNT(made->idle_jobs); i++)
        gf_list_init(&made->idle_jobs[i]);
    *device = &made->base;
    ferry_status status = set_up(made, queue);
    if (status != FERRY_OK)
        close_device(*device);
    return status;
}

static ferry_status open_device(size_t index, gf_device **device)
{
    void *native = NULL;
    void *queue = NULL;
    GF_TRY(gf_dxgi_create_device(&adapters, index, &native));
    ferry_status status = create_queue(native, D3D12_COMMAND_LIST_TYPE_DIRECT, &queue);
    if (status == FERRY_OK)
        status = gf_d3d12_device_create(queue, device);
    gf_d3d_release(queue);
    gf_d3d_release(native);
    return status == FERRY_OK ? gf_device_identify(*device, index) : status;
}

const gf_backend gf_d3d12_backend = {
    .name = "d3d12",
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .memory_create = gf_d3d12_memory_create,
    .memory_destroy = gf_d3d12_memory_destroy,
    .pinned_create = gf_d3d12_pinned_create,
    .pinned_destroy = gf_d3d12_pinned_destroy,
    .begin_access = gf_d3d12_begin_access,
    .end_access = gf_d3d12_end_access,
    .classify = gf_d3d_classify,
    .copy = gf_d3d12_copy,
    .copy_blocking = gf_d3d_copy_blocking,
    .drain = gf_d3d12_drain,
    .fence_poll = gf_d3d12_fence_poll,
    .fence_release = gf_d3d12_fence_release,
    .follow = gf_d3d12_follow,
    .images = &gf_d3d12_images,
};
