/* Buffers, the staging that they pass through, and fences. */
#include "backends/d3d11/device.h"

#define LINEAR_BYTES (4U << 20)
#define LARGEST_STRUCTURE 2048U

ferry_status gf_d3d11_memory_create(gf_device *base, size_t size, gf_memory **memory)
{
    gf_d3d11_device *device = gf_d3d11(base);
    gf_d3d11_shape shape = {
        .dimension = D3D11_RESOURCE_DIMENSION_BUFFER,
        .width = (UINT)gf_round_up(size, 16),
        .bind = D3D11_BIND_VERTEX_BUFFER | D3D11_BIND_INDEX_BUFFER | D3D11_BIND_SHADER_RESOURCE,
    };
    if (device->level >= D3D_FEATURE_LEVEL_11_0) {
        shape.bind |= D3D11_BIND_UNORDERED_ACCESS;
        shape.misc = D3D11_RESOURCE_MISC_BUFFER_ALLOW_RAW_VIEWS;
    }
    return device->calls->create(device, &shape, (void **)memory);
}

void gf_d3d11_memory_destroy(gf_device *device, gf_memory *memory)
{
    (void)device;
    gf_d3d_release(memory);
}

/* ---- Staging ---- */

ferry_status gf_d3d11_pinned_create(gf_device *base, gf_pinned *pinned)
{
    gf_d3d11_device *device = gf_d3d11(base);
    if (pinned->use > GF_PINNED_DOWNLOAD_STAGING)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "%s cannot pin memory for the caller: it copies nothing that is mapped",
                       base->backend->name);
    gf_d3d11_shape shape = {.dimension = D3D11_RESOURCE_DIMENSION_BUFFER,
                            .width = (UINT)pinned->size,
                            .usage = D3D11_USAGE_STAGING,
                            .cpu_access = gf_d3d11_cpu_access(pinned)};
    return device->calls->create(device, &shape, &pinned->handle);
}

void gf_d3d11_pinned_destroy(gf_device *device, gf_pinned *pinned)
{
    (void)device;
    gf_d3d_release(pinned->handle);
}

ferry_status gf_d3d11_begin_access(gf_device *base, gf_pinned *staging)
{
    gf_d3d11_device *device = gf_d3d11(base);
    D3D11_MAPPED_SUBRESOURCE mapped = {0};
    D3D11_MAP access = staging->use == GF_PINNED_UPLOAD_STAGING ? D3D11_MAP_WRITE : D3D11_MAP_READ;
    HRESULT result = device->calls->map(device, staging->handle, access, &mapped);
    /* Afterwards, since a removed device may go on handing out memory. */
    ferry_status present = gf_d3d_check_present(device->calls->removed_reason(device));
    if (present != FERRY_OK && SUCCEEDED(result))
        device->calls->unmap(device, staging->handle);
    GF_TRY(present);
    if (result == DXGI_ERROR_WAS_STILL_DRAWING)
        return FERRY_PENDING;
    GF_TRY(gf_d3d_check(result, "Map"));
    staging->host = mapped.pData;

    D3D11_RESOURCE_DIMENSION dimension = device->calls->inspect(staging->handle).dimension;
    if (dimension == D3D11_RESOURCE_DIMENSION_BUFFER)
        return FERRY_OK;
    gf_frame *frame = (gf_frame *)staging;
    frame->row_pitch = mapped.RowPitch;
    frame->slice_pitch = dimension == D3D11_RESOURCE_DIMENSION_TEXTURE3D
                             ? mapped.DepthPitch
                             : mapped.RowPitch * ferry_format_rows(frame->format, frame->height);
    return FERRY_OK;
}

void gf_d3d11_end_access(gf_device *base, gf_pinned *staging)
{
    gf_d3d11(base)->calls->unmap(gf_d3d11(base), staging->handle);
    staging->host = NULL;
}

/* ---- Copies and fences ---- */

ferry_status gf_d3d11_begin(gf_device *base, gf_d3d11_batch *batch)
{
    gf_d3d11_device *device = gf_d3d11(base);
    GF_TRY(gf_d3d_check_present(device->calls->removed_reason(device)));
    *batch = (gf_d3d11_batch){.device = device, .query = gf_d3d_take_query(base)};
    if (!batch->query)
        GF_TRY(device->calls->create_query(device, &batch->query));
    batch->predication = device->calls->swap_predication(device, (gf_d3d11_predication){0});
    return FERRY_OK;
}

gf_fence *gf_d3d11_end(const gf_d3d11_batch *batch)
{
    gf_d3d11_device *device = batch->device;
    device->calls->end_and_flush(device, batch->query);
    if (batch->predication.predicate)
        device->calls->swap_predication(device, batch->predication);
    gf_d3d_release(batch->predication.predicate);
    return batch->query;
}

/* The device drops a copy to a buffer of another usage, or one that splits a structure, and says
 * nothing. */
static ferry_status prepare_buffers(gf_d3d11_device *device, const gf_copy *copy)
{
    const gf_d3d11_shape linear = {.dimension = D3D11_RESOURCE_DIMENSION_BUFFER,
                                   .width = LINEAR_BYTES + 2 * LARGEST_STRUCTURE};
    for (size_t i = 0; i < copy->run_count; i++) {
        gf_d3d11_shape shape = device->calls->inspect(copy->runs[i].memory);
        if (copy->direction == GF_UPLOAD && shape.usage != D3D11_USAGE_DEFAULT)
            return gf_fail(FERRY_ERROR_UNSUPPORTED,
                           "only a buffer with the default usage can be uploaded to");
        if (shape.stride && !device->linear)
            GF_TRY(device->calls->create(device, &linear, &device->linear));
    }
    return FERRY_OK;
}

static void copy_bytes(gf_d3d11_device *device, gf_d3d11_place to, gf_d3d11_place from, UINT size)
{
    device->calls->copy(device, to, from, (const UINT[]){size, 1, 1});
}

/* Whole structures pass through a plain buffer, where any of their bytes can be reached. */
static void copy_structures(gf_d3d11_device *device, bool upload, gf_d3d11_place own,
                            gf_d3d11_place staged, UINT size, UINT stride)
{
    for (UINT part = 0; size > 0; size -= part, own.x += part, staged.x += part) {
        part = GF_MIN(size, LINEAR_BYTES);
        gf_d3d11_place linear = {.resource = device->linear};
        gf_d3d11_place wanted = {device->linear, .x = own.x % stride};
        gf_d3d11_place first = {own.resource, .x = own.x - wanted.x};
        UINT whole = (UINT)gf_round_up(wanted.x + part, stride);
        if (!upload || whole != part)
            copy_bytes(device, linear, first, whole);
        copy_bytes(device, upload ? wanted : staged, upload ? staged : wanted, part);
        if (upload)
            copy_bytes(device, first, linear, whole);
    }
}

ferry_status gf_d3d11_copy(gf_device *base, const gf_copy *copy, gf_fence **fence)
{
    gf_d3d11_device *device = gf_d3d11(base);
    bool upload = copy->direction == GF_UPLOAD;
    GF_TRY(prepare_buffers(device, copy));
    gf_d3d11_batch batch;
    GF_TRY(gf_d3d11_begin(base, &batch));
    gf_d3d11_place staged = {.resource = copy->pinned->handle, .x = (UINT)copy->pinned_offset};
    for (const gf_device_run *run = copy->runs; run < copy->runs + copy->run_count; run++) {
        size_t step = run->pitch == run->width ? run->rows : 1;
        UINT size = (UINT)(step * run->width);
        UINT stride = device->calls->inspect(run->memory).stride;
        for (size_t row = 0; row < run->rows; row += step, staged.x += size) {
            gf_d3d11_place own = {run->memory, .x = (UINT)(run->offset + row * run->pitch)};
            if (stride)
                copy_structures(device, upload, own, staged, size, stride);
            else
                copy_bytes(device, upload ? own : staged, upload ? staged : own, size);
        }
    }
    *fence = gf_d3d11_end(&batch);
    return FERRY_OK;
}

ferry_status gf_d3d11_follow(gf_device *device, gf_stream *stream, gf_fence **fence)
{
    (void)stream;
    gf_d3d11_batch batch;
    GF_TRY(gf_d3d11_begin(device, &batch));
    *fence = gf_d3d11_end(&batch);
    return FERRY_OK;
}

ferry_status gf_d3d11_fence_poll(gf_device *base, gf_fence *fence)
{
    gf_d3d11_device *device = gf_d3d11(base);
    HRESULT result = device->calls->query_data(device, fence);
    /* Afterwards, since a removal ends every query. */
    GF_TRY(gf_d3d_check_present(device->calls->removed_reason(device)));
    return result == S_FALSE ? FERRY_PENDING : gf_d3d_check(result, "GetData");
}

void gf_d3d11_fence_release(gf_device *device, gf_fence *fence)
{
    gf_d3d_keep_query(device, fence);
}
