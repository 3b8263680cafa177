/* Buffers in device and host memory, and copies between them. Buffers need no barriers: a copy
 * promotes them from COMMON, and they decay to it when its list has run. */
#include "backends/d3d12/device.h"

#include <stdlib.h>

D3D12_RESOURCE_DESC gf_d3d12_buffer_shape(size_t size)
{
    return (D3D12_RESOURCE_DESC){.Dimension = D3D12_RESOURCE_DIMENSION_BUFFER,
                                 .Width = size,
                                 .Height = 1,
                                 .DepthOrArraySize = 1,
                                 .MipLevels = 1,
                                 .SampleDesc.Count = 1,
                                 .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR};
}

static ferry_status commit(gf_d3d12_device *device, const D3D12_HEAP_PROPERTIES *heap,
                           const D3D12_RESOURCE_DESC *shape, D3D12_RESOURCE_STATES state,
                           ID3D12Resource **resource)
{
    return GF_D3D(CreateCommittedResource, device->native, heap, D3D12_HEAP_FLAG_NONE, shape, state,
                  NULL, &IID_ID3D12Resource, (void **)resource);
}

ferry_status gf_d3d12_allocate(gf_d3d12_device *device, const D3D12_RESOURCE_DESC *shape,
                               ID3D12Resource **resource)
{
    D3D12_HEAP_PROPERTIES heap = {.Type = D3D12_HEAP_TYPE_DEFAULT};
    return commit(device, &heap, shape, D3D12_RESOURCE_STATE_COMMON, resource);
}

ferry_status gf_d3d12_memory_create(gf_device *device, size_t size, gf_memory **memory)
{
    D3D12_RESOURCE_DESC shape = gf_d3d12_buffer_shape(size);
    shape.Flags = D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS;
    return gf_d3d12_allocate(gf_d3d12(device), &shape, (ID3D12Resource **)memory);
}

void gf_d3d12_memory_destroy(gf_device *device, gf_memory *memory)
{
    (void)device;
    gf_d3d_release(memory);
}

/* ---- Host memory ---- */

static ferry_status map(gf_pinned *pinned)
{
    const gf_d3d12_block *block = pinned->handle;
    D3D12_RANGE read = {0, pinned->use == GF_PINNED_UPLOAD_STAGING ? 0 : pinned->size};
    return GF_D3D(Map, block->buffer, 0, &read, (void **)&pinned->host);
}

static ferry_status allocate_on_host(gf_d3d12_device *device, gf_pinned *pinned)
{
    /* Only a custom heap can be copied both ways. */
    static const struct {
        D3D12_HEAP_PROPERTIES heap;
        D3D12_RESOURCE_STATES state;
    } kinds[] = {
        [GF_PINNED_UPLOAD_STAGING] = {{.Type = D3D12_HEAP_TYPE_UPLOAD},
                                      D3D12_RESOURCE_STATE_GENERIC_READ},
        [GF_PINNED_DOWNLOAD_STAGING] = {{.Type = D3D12_HEAP_TYPE_READBACK},
                                        D3D12_RESOURCE_STATE_COPY_DEST},
        [GF_PINNED_ALLOCATION] = {{.Type = D3D12_HEAP_TYPE_CUSTOM,
                                   .CPUPageProperty = D3D12_CPU_PAGE_PROPERTY_WRITE_BACK,
                                   .MemoryPoolPreference = D3D12_MEMORY_POOL_L0},
                                  D3D12_RESOURCE_STATE_COMMON},
    };
    if (pinned->size > device->base.info.max_buffer_bytes)
        return gf_fail(FERRY_ERROR_NO_MEMORY, "no buffer can have %zu bytes", pinned->size);
    gf_d3d12_block *block = pinned->handle;
    D3D12_RESOURCE_DESC shape = gf_d3d12_buffer_shape(pinned->size);
    GF_TRY(
        commit(device, &kinds[pinned->use].heap, &shape, kinds[pinned->use].state, &block->buffer));
    return pinned->use == GF_PINNED_DOWNLOAD_STAGING ? FERRY_OK : map(pinned);
}

ferry_status gf_d3d12_pinned_create(gf_device *device, gf_pinned *pinned)
{
    if (gf_pinned_is_in_place(pinned))
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "Direct3D 12 cannot pin the caller's memory; see ferry_host_alloc()");
    pinned->handle = calloc(1, sizeof(gf_d3d12_block));
    if (!pinned->handle)
        return gf_out_of_memory("pinned memory");
    ferry_status status = allocate_on_host(gf_d3d12(device), pinned);
    if (status != FERRY_OK)
        gf_d3d12_pinned_destroy(device, pinned);
    return status;
}

void gf_d3d12_pinned_destroy(gf_device *device, gf_pinned *pinned)
{
    (void)device;
    gf_d3d12_block *block = pinned->handle;
    gf_d3d12_bounce_empty(&block->bounce);
    gf_d3d_release(block->buffer);
    free(block);
}

/* A readback heap is promised to be fresh only after a Map(), which never waits. */
ferry_status gf_d3d12_begin_access(gf_device *device, gf_pinned *staging)
{
    (void)device;
    return staging->use == GF_PINNED_DOWNLOAD_STAGING ? map(staging) : FERRY_OK;
}

void gf_d3d12_end_access(gf_device *device, gf_pinned *staging)
{
    (void)device;
    if (staging->use != GF_PINNED_DOWNLOAD_STAGING)
        return;
    D3D12_RANGE nothing_written = {0};
    GF_COM(Unmap, ((gf_d3d12_block *)staging->handle)->buffer, 0, &nothing_written);
    staging->host = NULL;
}

/* ---- Copies ---- */

void gf_d3d12_copy_rows(gf_fence *job, gf_d3d12_rows to, gf_d3d12_rows from, size_t width,
                        size_t rows)
{
    size_t step = to.pitch == width && from.pitch == width ? rows : 1;
    for (size_t row = 0; row < rows; row += step)
        GF_COM(CopyBufferRegion, job->commands, to.buffer, to.offset + row * to.pitch, from.buffer,
               from.offset + row * from.pitch, step * width);
}

ferry_status gf_d3d12_copy(gf_device *base, const gf_copy *copy, gf_fence **fence)
{
    gf_d3d12_device *device = gf_d3d12(base);
    bool upload = copy->direction == GF_UPLOAD;
    gf_fence *job = NULL;
    GF_TRY(gf_d3d12_job_begin(device, device->copies[copy->direction], &job));
    gf_d3d12_rows host = {((gf_d3d12_block *)copy->pinned->handle)->buffer, copy->pinned_offset, 0};
    for (const gf_device_run *run = copy->runs; run < copy->runs + copy->run_count; run++) {
        gf_d3d12_rows own = {(ID3D12Resource *)run->memory, run->offset, run->pitch};
        host.pitch = copy->host_pitch ? copy->host_pitch : run->width;
        gf_d3d12_copy_rows(job, upload ? own : host, upload ? host : own, run->width, run->rows);
        host.offset += gf_run_bytes(run);
    }
    return gf_d3d12_job_submit(device, job, fence);
}
