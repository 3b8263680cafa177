/* Kernels reach any pinned memory, so a share is a pin and the device's address for it. */
#include "backends/cuda/device.h"

static ferry_status attach(gf_device *device, gf_shared *shared)
{
    CUdeviceptr address = 0;
    GF_TRY(GF_CU(device, MemHostGetDevicePointer, &address, shared->host, 0));
    shared->memory = (gf_memory *)(uintptr_t)address;
    return FERRY_OK;
}

static void detach(gf_device *device, gf_shared *shared)
{
    (void)device, (void)shared;
}

static ferry_status probe(gf_device *base, gf_memory *dst, gf_memory *src, size_t offset,
                          size_t size)
{
    gf_cuda_device *device = gf_cuda(base);
    GF_TRY(gf_cuda_kernels_load(device));
    CUdeviceptr to = gf_cuda_address(dst) + offset;
    CUdeviceptr from = gf_cuda_address(src) + offset;
    void *arguments[] = {&to, &from, &size};
    GF_TRY(GF_CU(device, LaunchKernel, device->kernels.probe, 1, 1, 1, 64, 1, 1, 0,
                 device->blocking_lane, arguments, NULL));
    return GF_CU(device, StreamSynchronize, device->blocking_lane);
}

const gf_share_table gf_cuda_shares = {
    .needs_pin = true,
    .attach = attach,
    .detach = detach,
    .probe = probe,
};
