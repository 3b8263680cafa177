/* Kernels reach any pinned memory, so a share is a pin and the device's address for it. */
#include "backends/cuda/device.h"

ferry_status gf_cuda_share_attach(gf_device *device, gf_shared *shared)
{
    CUdeviceptr address = 0;
    GF_TRY(GF_CU(device, MemHostGetDevicePointer, &address, shared->host, 0));
    shared->memory = (gf_memory *)(uintptr_t)address;
    return FERRY_OK;
}

void gf_cuda_share_detach(gf_device *device, gf_shared *shared)
{
    (void)device, (void)shared;
}

ferry_status gf_cuda_run_probe(gf_device *base, gf_memory *dst, gf_memory *src, size_t offset,
                               size_t size)
{
    gf_cuda_device *device = gf_cuda(base);
    CUdeviceptr to = gf_cuda_address(dst) + offset;
    CUdeviceptr from = gf_cuda_address(src) + offset;
    void *arguments[] = {&to, &from, &size};
    GF_TRY(GF_CU(device, LaunchKernel, device->kernels.probe, 1, 1, 1, 64, 1, 1, 0,
                 device->blocking_lane, arguments, NULL));
    return GF_CU(device, StreamSynchronize, device->blocking_lane);
}

static ferry_status probe(gf_device *device, gf_memory *dst, gf_memory *src, size_t offset,
                          size_t size)
{
    GF_TRY(gf_cuda_kernels_load(gf_cuda(device)));
    return gf_cuda_run_probe(device, dst, src, offset, size);
}

const gf_share_table gf_cuda_shares = {
    .needs_pin = true,
    .attach = gf_cuda_share_attach,
    .detach = gf_cuda_share_detach,
    .probe = probe,
};
