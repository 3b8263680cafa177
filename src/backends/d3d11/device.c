#include "backends/d3d11/device.h"

#include <stdlib.h>

static void add_limits(ferry_device_info *info)
{
    info->capabilities |= FERRY_CAPABILITY_OWNS_THREAD;
    /* What Direct3D 11 promises of a resource. */
    info->max_buffer_bytes = GF_MIN(GF_MAX(info->memory_bytes / 4, 128 * GF_MIB), 2048 * GF_MIB);
}

static void close_device(gf_device *base)
{
    gf_d3d11_device *device = gf_d3d11(base);
    gf_d3d_release_queries(base);
    for (size_t i = 0; i < GF_COUNT(device->scratch); i++)
        gf_d3d_release(device->scratch[i].texture);
    gf_d3d_release(device->linear);
    gf_d3d_release(device->commands);
    gf_d3d_release(device->native);
    free(device);
}

static ferry_status describe_adapter_of(IUnknown *native, ferry_device_info *info)
{
    IDXGIDevice *device = NULL;
    IDXGIAdapter *adapter = NULL;
    GF_TRY(gf_d3d_cast(native, &IID_IDXGIDevice, "IDXGIDevice", (void **)&device));
    ferry_status status = GF_D3D(GetAdapter, device, &adapter);
    if (status == FERRY_OK)
        gf_dxgi_describe_adapter(adapter, info);
    gf_d3d_release(adapter);
    gf_d3d_release(device);
    return status;
}

static ferry_status set_up(gf_d3d11_device *device, void *object)
{
    GF_TRY(device->calls->connect(device, object));
    GF_TRY(gf_d3d_check_present(device->calls->removed_reason(device)));
    if (device->level < D3D_FEATURE_LEVEL_10_0)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the device has feature level %d_%d, and 10_0 is needed",
                       device->level >> 12, device->level >> 8 & 15);
    gf_device *base = &device->serial.base;
    GF_TRY(describe_adapter_of(device->native, &base->info));
    add_limits(&base->info);
    gf_device_name_unlisted(base);
    return FERRY_OK;
}

ferry_status gf_d3d11_device_create(const gf_d3d11_calls *calls, void *object, gf_device **device)
{
    gf_d3d11_device *made = calloc(1, sizeof *made);
    if (!made)
        return gf_out_of_memory("a device");
    made->serial.base.backend = calls->backend;
    made->serial.owner = gf_thread_self();
    made->calls = calls;
    ferry_status status = set_up(made, object);
    if (status == FERRY_OK)
        *device = &made->serial.base;
    else
        close_device(&made->serial.base);
    return status;
}

static ferry_status describe(const gf_d3d11_calls *calls, size_t index, ferry_device_info *info)
{
    GF_TRY(gf_dxgi_describe(calls->adapters, index, info));
    add_limits(info);
    return FERRY_OK;
}

static ferry_status open_device(const gf_d3d11_calls *calls, size_t index, gf_device **device)
{
    void *native = NULL;
    GF_TRY(gf_dxgi_create_device(calls->adapters, index, &native));
    ferry_status status = gf_d3d11_device_create(calls, native, device);
    gf_d3d_release(native);
    return status == FERRY_OK ? gf_device_identify(*device, index) : status;
}

static ferry_status drain(gf_device *device)
{
    gf_fence *end = NULL;
    GF_TRY(gf_d3d11_follow(device, (gf_stream *)device, &end));
    return gf_d3d_await(device, end);
}

#define BACKEND(api)                                                          \
    static ferry_status describe_##api(size_t index, ferry_device_info *info) \
    {                                                                         \
        return describe(&gf_##api##_version, index, info);                    \
    }                                                                         \
    static ferry_status open_##api(size_t index, gf_device **device)          \
    {                                                                         \
        return open_device(&gf_##api##_version, index, device);               \
    }                                                                         \
    const gf_backend gf_##api##_backend = {                                   \
        .name = #api,                                                         \
        .describe = describe_##api,                                           \
        .open = open_##api,                                                   \
        .close = close_device,                                                \
        .enter = gf_d3d_enter,                                                \
        .leave = gf_d3d_leave,                                                \
        .memory_create = gf_d3d11_memory_create,                              \
        .memory_destroy = gf_d3d11_memory_destroy,                            \
        .pinned_create = gf_d3d11_pinned_create,                              \
        .pinned_destroy = gf_d3d11_pinned_destroy,                            \
        .begin_access = gf_d3d11_begin_access,                                \
        .end_access = gf_d3d11_end_access,                                    \
        .classify = gf_d3d_classify,                                          \
        .copy = gf_d3d11_copy,                                                \
        .copy_blocking = gf_d3d_copy_blocking,                                \
        .drain = drain,                                                       \
        .fence_poll = gf_d3d11_fence_poll,                                    \
        .fence_release = gf_d3d11_fence_release,                              \
        .follow = gf_d3d11_follow,                                            \
        .images = &gf_d3d11_images,                                           \
    }

BACKEND(d3d10);
BACKEND(d3d11);
