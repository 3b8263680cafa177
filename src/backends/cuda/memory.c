#include "backends/cuda/device.h"

ferry_status gf_cuda_memory_create(gf_device *device, size_t size, gf_memory **memory)
{
    CUdeviceptr address = 0;
    ferry_status status = GF_CU(device, MemAlloc, &address, size);
    if (status != FERRY_OK)
        return gf_fail(status, "cannot allocate %zu bytes on the device: %s", size,
                       ferry_last_error());
    *memory = (gf_memory *)(uintptr_t)address;
    return FERRY_OK;
}

void gf_cuda_memory_destroy(gf_device *device, gf_memory *memory)
{
    if (gf_cuda_is_alive(gf_cuda(device)))
        gf_cu(device)->MemFree(gf_cuda_address(memory));
}

/* Registering huge pages of our own is several times quicker than cuMemHostAlloc(), puts them on
 * the device's NUMA node, and leaves them mapped when the application resets the context. */
ferry_status gf_cuda_pinned_create(gf_device *device, gf_pinned *pinned)
{
    if (!gf_pinned_is_in_place(pinned)) {
        pinned->host = gf_pages_alloc(pinned->size, device->numa_node);
        if (!pinned->host)
            return gf_fail(FERRY_ERROR_NO_MEMORY, "cannot allocate %zu bytes to pin", pinned->size);
    }
    unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    if (pinned->use == GF_PINNED_IN_PLACE_READ_ONLY)
        flags |= CU_MEMHOSTREGISTER_READ_ONLY;
    ferry_status status = GF_CU(device, MemHostRegister, pinned->host, pinned->size, flags);
    CUdeviceptr mapped = 0;
    if (status == FERRY_OK &&
        (status = GF_CU(device, MemHostGetDevicePointer, &mapped, pinned->host, 0)) != FERRY_OK)
        gf_cu(device)->MemHostUnregister(pinned->host);
    pinned->handle = (void *)(uintptr_t)mapped;
    if (status == FERRY_OK)
        return FERRY_OK;
    if (!gf_pinned_is_in_place(pinned))
        gf_pages_free(pinned->host, pinned->size);
    return gf_fail(status, "cannot pin %zu bytes at %p: %s", pinned->size, (void *)pinned->host,
                   ferry_last_error());
}

void gf_cuda_pinned_destroy(gf_device *device, gf_pinned *pinned)
{
    if (gf_cuda_is_alive(gf_cuda(device)))
        gf_cu(device)->MemHostUnregister(pinned->host);
    if (!gf_pinned_is_in_place(pinned))
        gf_pages_free(pinned->host, pinned->size);
}

ferry_status gf_cuda_classify(gf_device *device, const void *host, size_t size, gf_host_kind *kind)
{
    gf_cuda_range range;
    GF_TRY(gf_cuda_find_range(gf_cu(device), host, &range));
    if (range.managed)
        *kind = GF_HOST_MANAGED;
    else if (range.type == CU_MEMORYTYPE_DEVICE)
        return gf_fail(FERRY_ERROR_INVALID, "the host address %p is device memory", host);
    else if (range.type == CU_MEMORYTYPE_HOST)
        *kind = size <= gf_cuda_range_left(&range, host) ? GF_HOST_PINNED : GF_HOST_PARTLY_PINNED;
    else
        *kind = GF_HOST_PAGEABLE;
    return FERRY_OK;
}
