#include "backends/cuda/device.h"

#define LARGEST_PITCH ((size_t)INT32_MAX)

static ferry_status copy_flat(gf_device *device, gf_direction direction, CUdeviceptr address,
                              unsigned char *host, size_t size, CUstream stream)
{
    return direction == GF_UPLOAD ? GF_CU(device, MemcpyHtoDAsync, address, host, size, stream)
                                  : GF_CU(device, MemcpyDtoHAsync, host, address, size, stream);
}

static CUdeviceptr address_of(const gf_device_run *run)
{
    return gf_cuda_address(run->memory) + run->offset;
}

static ferry_status copy_rows(gf_device *device, gf_direction direction, const gf_device_run *run,
                              unsigned char *host, size_t host_pitch, CUstream stream)
{
    if (run->rows == 1 || GF_MAX(run->pitch, host_pitch) > LARGEST_PITCH) {
        for (size_t row = 0; row < run->rows; row++)
            GF_TRY(copy_flat(device, direction, address_of(run) + row * run->pitch,
                             host + row * host_pitch, run->width, stream));
        return FERRY_OK;
    }
    bool upload = direction == GF_UPLOAD;
    CUDA_MEMCPY2D rows = {
        .srcMemoryType = upload ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = host,
        .srcDevice = address_of(run),
        .srcPitch = upload ? host_pitch : run->pitch,
        .dstMemoryType = upload ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
        .dstHost = host,
        .dstDevice = address_of(run),
        .dstPitch = upload ? run->pitch : host_pitch,
        .WidthInBytes = run->width,
        .Height = run->rows,
    };
    return GF_CU(device, Memcpy2DAsync, &rows, stream);
}

ferry_status gf_cuda_copy_runs(gf_device *device, const gf_copy *copy, CUstream stream)
{
    unsigned char *host = copy->host;
    for (const gf_device_run *run = copy->runs; run < copy->runs + copy->run_count; run++) {
        GF_TRY(copy_rows(device, copy->direction, run, host,
                         copy->host_pitch ? copy->host_pitch : run->width, stream));
        host += gf_run_bytes(run);
    }
    return FERRY_OK;
}

ferry_status gf_cuda_copy(gf_device *device, const gf_copy *copy, gf_fence **fence)
{
    gf_cuda_lane *lane = &gf_cuda(device)->lanes[copy->direction];
    GF_TRY(gf_cuda_lane_begin(device, lane));
    bool gathers = device->has_kernels && gf_copy_wants_gathering(copy);
    GF_TRY(gathers ? gf_cuda_gather(gf_cuda(device), copy, lane->stream)
                   : gf_cuda_copy_runs(device, copy, lane->stream));
    return gf_cuda_lane_end(device, lane, fence);
}

/* The driver refuses a copy that starts in a pinned range and runs past its end. */
ferry_status gf_cuda_copy_any(gf_device *device, const gf_copy *copy, CUstream stream)
{
    const gf_device_run *run = copy->runs;
    size_t pitch = copy->host_pitch ? copy->host_pitch : run->width;
    for (size_t row = 0, column = 0; row < run->rows && run->width > 0;) {
        unsigned char *host = copy->host + row * pitch + column;
        gf_cuda_range range;
        GF_TRY(gf_cuda_find_range(gf_cu(device), host, &range));
        size_t room = range.type ? gf_cuda_range_left(&range, host) : SIZE_MAX;
        gf_device_run part = {run->memory, run->offset + row * run->pitch + column,
                              GF_MIN(run->width - column, room), 1, run->pitch};
        if (part.width == run->width)
            part.rows = GF_MIN(run->rows - row, (room - run->width) / pitch + 1);
        GF_TRY(copy_rows(device, copy->direction, &part, host, pitch, stream));
        column = (column + part.width) % run->width;
        row += column == 0 ? part.rows : 0;
    }
    return FERRY_OK;
}

ferry_status gf_cuda_copy_blocking(gf_device *device, const gf_copy *copy)
{
    CUstream lane = gf_cuda(device)->blocking_lane;
    GF_TRY(gf_cuda_copy_any(device, copy, lane));
    return GF_CU(device, StreamSynchronize, lane);
}

ferry_status gf_cuda_drain(gf_device *base)
{
    gf_cuda_device *device = gf_cuda(base);
    GF_TRY(GF_CU(device, StreamSynchronize, device->lanes[GF_UPLOAD].stream));
    GF_TRY(GF_CU(device, StreamSynchronize, device->lanes[GF_DOWNLOAD].stream));
    return GF_CU(device, StreamSynchronize, device->blocking_lane);
}
