#include "backends/cuda/device.h"

#include <string.h>

#define PAGE (4 * GF_KIB)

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

/* Then pinned memory is the driver's own, and does not outlive a reset. */
static bool allocates_pinned(gf_device *device)
{
    return gf_cu(device)->allocates_pinned || gf_cuda(device)->cannot_register;
}

/* Asks about a byte in every page, and the last. */
static CUresult check_unregistered(const gf_device *device, const gf_pinned *pinned)
{
    for (size_t at = 0; at < pinned->size + PAGE; at += PAGE) {
        CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
        CUmemorytype type = 0;
        void *value = &type;
        CUresult result = gf_cu(device)->PointerGetAttributes(
            1, &attribute, &value, gf_cuda_address(pinned->host + GF_MIN(at, pinned->size - 1)));
        if (result != CUDA_SUCCESS || type)
            return type ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : result;
    }
    return CUDA_SUCCESS;
}

static ferry_status register_pages(gf_device *device, const gf_pinned *pinned, CUresult *result)
{
    *result = gf_cu(device)->registers_twice ? check_unregistered(device, pinned) : CUDA_SUCCESS;
    if (*result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED)
        return gf_fail(FERRY_ERROR_DRIVER, "part of it is registered already");
    unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    if (pinned->use == GF_PINNED_IN_PLACE_READ_ONLY)
        flags |= CU_MEMHOSTREGISTER_READ_ONLY;
    if (*result == CUDA_SUCCESS)
        *result = gf_cu(device)->MemHostRegister(pinned->host, pinned->size, flags);
    return gf_cuda_check(gf_cu(device), *result, "cuMemHostRegister");
}

/* Registering huge pages of our own is several times quicker than cuMemHostAlloc(), puts them on
 * the device's NUMA node, and leaves them mapped when the application resets the context. */
static ferry_status pin(gf_device *device, gf_pinned *pinned, CUresult *registering)
{
    if (gf_pinned_is_in_place(pinned) && gf_cuda(device)->cannot_register)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "this device pins only what ferry_host_alloc() gives");
    if (gf_pinned_is_in_place(pinned))
        return register_pages(device, pinned, registering);
    if (allocates_pinned(device)) {
        void *memory = NULL;
        GF_TRY(GF_CU(device, MemHostAlloc, &memory, pinned->size,
                     CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
        pinned->host = memory;
        if (pinned->use == GF_PINNED_ALLOCATION) /* as pages of our own would be */
            memset(memory, 0, pinned->size);
        return FERRY_OK;
    }
    pinned->host = gf_pages_alloc(pinned->size, device->numa_node);
    if (!pinned->host)
        return gf_fail(FERRY_ERROR_NO_MEMORY, "the system has no such memory to spare");
    ferry_status status = register_pages(device, pinned, registering);
    if (status != FERRY_OK)
        gf_pages_free(pinned->host, pinned->size);
    return status;
}

static ferry_status pin_and_map(gf_device *device, gf_pinned *pinned, CUresult *registering)
{
    CUdeviceptr mapped = 0;
    ferry_status status = pin(device, pinned, registering);
    if (status == FERRY_OK &&
        (status = GF_CU(device, MemHostGetDevicePointer, &mapped, pinned->host, 0)) != FERRY_OK)
        gf_cuda_pinned_destroy(device, pinned);
    pinned->handle = (void *)(uintptr_t)mapped;
    return status == FERRY_OK ? FERRY_OK
                              : gf_fail(status, "cannot pin %zu bytes at %p: %s", pinned->size,
                                        (void *)pinned->host, ferry_last_error());
}

ferry_status gf_cuda_pinned_create(gf_device *device, gf_pinned *pinned)
{
    return pin_and_map(device, pinned, &(CUresult){0});
}

void gf_cuda_marks_create(gf_cuda_device *device)
{
    if (allocates_pinned(&device->base))
        return;
    CUresult result = CUDA_SUCCESS;
    device->marks =
        (gf_pinned){.use = GF_PINNED_ALLOCATION, .size = GF_CUDA_MARKS * sizeof(uint32_t)};
    if (pin_and_map(&device->base, &device->marks, &result) != FERRY_OK)
        device->marks.host = NULL;
    device->cannot_register = result == CUDA_ERROR_NOT_SUPPORTED;
}

void gf_cuda_pinned_destroy(gf_device *device, gf_pinned *pinned)
{
    bool ours = !gf_pinned_is_in_place(pinned);
    bool allocated = ours && allocates_pinned(device);
    if (gf_cuda_is_alive(gf_cuda(device)))
        (allocated ? gf_cu(device)->MemFreeHost : gf_cu(device)->MemHostUnregister)(pinned->host);
    if (ours && !allocated)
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
