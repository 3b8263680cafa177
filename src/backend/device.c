/* Describing a back end's devices. */
#include "backend/stream_table.h"

static void add_capabilities(const gf_backend *backend, ferry_device_info *info)
{
    if (backend->streams)
        info->capabilities |= FERRY_CAPABILITY_STREAMS;
    if (backend->streams && backend->streams->pump)
        info->capabilities |= FERRY_CAPABILITY_STAGES_INLINE;
}

ferry_status gf_backend_describe(const gf_backend *backend, size_t index, ferry_device_info *info)
{
    *info = (ferry_device_info){.struct_size = sizeof *info};
    info->status = backend->describe(index, info);
    snprintf(info->api, sizeof info->api, "%s", backend->name);
    if (info->status == FERRY_OK) {
        add_capabilities(backend, info);
        snprintf(info->id, sizeof info->id, "%s:%zu", backend->name, index);
    } else {
        snprintf(info->id, sizeof info->id, "%s", backend->name);
        snprintf(info->reason, sizeof info->reason, "%s", ferry_last_error());
    }
    return info->status;
}

ferry_status gf_device_identify(gf_device *device, size_t index)
{
    return gf_backend_describe(device->backend, index, &device->info);
}

void gf_device_name_unlisted(gf_device *device)
{
    add_capabilities(device->backend, &device->info);
    snprintf(device->info.api, sizeof device->info.api, "%s", device->backend->name);
    snprintf(device->info.id, sizeof device->info.id, "%s", device->backend->name);
}
