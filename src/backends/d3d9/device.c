#include "backends/d3d9/device.h"

#include <stdlib.h>

ferry_status gf_d3d9_check_present(const gf_d3d9_device *device)
{
    ferry_status status = device->extended ? GF_D3D(CheckDeviceState, device->extended, NULL)
                                           : GF_D3D(TestCooperativeLevel, device->native);
    /* They also fail for other reasons, such as the thread that asks. */
    return status == FERRY_ERROR_DEVICE_LOST ? status : FERRY_OK;
}

static void close_device(gf_device *base)
{
    gf_d3d9_device *device = gf_d3d9(base);
    gf_d3d_release_queries(base);
    gf_d3d_release(device->extended);
    gf_d3d_release(device->native);
    gf_d3d_release(device->system);
    free(device);
}

static ferry_status set_up(gf_d3d9_device *device, void *object)
{
    GF_TRY(
        gf_d3d_cast(object, &IID_IDirect3DDevice9, "IDirect3DDevice9", (void **)&device->native));
    GF_COM(QueryInterface, device->native, &IID_IDirect3DDevice9Ex, (void **)&device->extended);
    GF_TRY(gf_d3d9_check_present(device));
    GF_TRY(GF_D3D(GetDirect3D, device->native, &device->system));
    GF_TRY(GF_D3D(GetDeviceCaps, device->native, &device->caps));
    D3DADAPTER_IDENTIFIER9 adapter;
    GF_TRY(GF_D3D(GetAdapterIdentifier, device->system, device->caps.AdapterOrdinal, 0, &adapter));

    gf_device *base = &device->serial.base;
    gf_d3d_name_adapter(&base->info, adapter.Description, adapter.VendorId);
    base->info.capabilities = FERRY_CAPABILITY_OWNS_THREAD;
    base->info.memory_bytes = GF_COM(GetAvailableTextureMem, device->native);
    base->info.max_buffer_bytes = INT32_MAX;
    gf_device_name_unlisted(base);
    return gf_d3d9_measure_fetch(base);
}

ferry_status gf_d3d9_device_create(void *object, gf_device **device)
{
    gf_d3d9_device *made = calloc(1, sizeof *made);
    if (!made)
        return gf_out_of_memory("a device");
    made->serial =
        (gf_d3d_serial_device){.base.backend = &gf_d3d9_backend, .owner = gf_thread_self()};
    *device = &made->serial.base;
    ferry_status status = set_up(made, object);
    if (status != FERRY_OK)
        close_device(*device);
    return status;
}

const gf_backend gf_d3d9_backend = {
    .name = "d3d9",
    .describe = gf_d3d9_describe,
    .open = gf_d3d9_open,
    .close = close_device,
    .enter = gf_d3d_enter,
    .leave = gf_d3d_leave,
    .memory_create = gf_d3d9_memory_create,
    .memory_destroy = gf_d3d9_memory_destroy,
    .pinned_create = gf_d3d9_pinned_create,
    .pinned_destroy = gf_d3d9_pinned_destroy,
    .begin_access = gf_d3d9_begin_access,
    .end_access = gf_d3d9_end_access,
    .classify = gf_d3d_classify,
    .copy = gf_d3d9_copy,
    .copy_blocking = gf_d3d9_copy_blocking,
    .drain = gf_d3d9_drain,
    .fence_poll = gf_d3d9_fence_poll,
    .fence_release = gf_d3d9_fence_release,
    .follow = gf_d3d9_follow,
    .images = &gf_d3d9_images,
};
