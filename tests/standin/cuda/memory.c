/* Allocations and registrations. A device address is the host address of its bytes. */
#include "host.h"
#include "state.h"

#include <stdlib.h>

#define DEVICE_BYTES ((size_t)8 << 30)

static gf_link ranges = GF_LIST_INIT(ranges);

static range *overlapping(const void *address, size_t size)
{
    GF_EACH (link, &ranges) {
        range *known = GF_OWNER(link, range, link);
        if ((uintptr_t)known->start < (uintptr_t)address + size &&
            (uintptr_t)address < (uintptr_t)known->start + known->size)
            return known;
    }
    return NULL;
}

const range *range_at(const void *address)
{
    return overlapping(address, 1);
}

static void add(range model)
{
    range *added = malloc(sizeof *added);
    static unsigned long long last_id;
    *added = model;
    added->id = ++last_id;
    gf_list_append(&ranges, &added->link);
    standin.live_objects++;
    standin.pinned_bytes += model.type == CU_MEMORYTYPE_HOST ? model.size : 0;
}

static void forget(range *known)
{
    gf_list_remove(&known->link);
    standin.live_objects--;
    standin.pinned_bytes -= known->type == CU_MEMORYTYPE_HOST ? known->size : 0;
    if (known->allocated)
        free_aligned(known->start);
    free(known);
}

void free_all_memory(void)
{
    GF_EACH (link, &ranges)
        forget(GF_OWNER(link, range, link));
}

static CUresult allocate(void **memory, size_t size, CUmemorytype type, bool managed)
{
    BEGIN(CALL_IN_CONTEXT);
    check_no_capture_is_spoilt();
    if (size == 0)
        return end_call(CUDA_ERROR_INVALID_VALUE);
    *memory = size < DEVICE_BYTES ? allocate_aligned(size) : NULL;
    if (!*memory)
        return end_call(CUDA_ERROR_OUT_OF_MEMORY);
    add((range){
        .start = *memory, .size = size, .type = type, .allocated = true, .managed = managed});
    return end_call(CUDA_SUCCESS);
}

static CUresult release(const void *start, CUmemorytype type, bool allocated)
{
    BEGIN(CALL_CLEANUP);
    check_no_capture_is_spoilt();
    wait_for_device();
    range *known = overlapping(start, 1);
    if (!known || known->start != start || known->type != type || known->allocated != allocated)
        misuse("memory was freed or unregistered that the driver does not hold");
    forget(known);
    return end_call(CUDA_SUCCESS);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    void *memory = NULL;
    CUresult result = allocate(&memory, size, CU_MEMORYTYPE_DEVICE, false);
    *address = (uintptr_t)memory;
    return result;
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    (void)flags;
    void *memory = NULL;
    CUresult result = allocate(&memory, size, CU_MEMORYTYPE_DEVICE, true);
    *address = (uintptr_t)memory;
    return result;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    return release((void *)(uintptr_t)address, CU_MEMORYTYPE_DEVICE, true);
}

/* Only the Python package asks, so the library's declarations lack it. */
CUresult cuMemGetInfo_v2(size_t *available, size_t *total);

CUresult cuMemGetInfo_v2(size_t *available, size_t *total)
{
    BEGIN(CALL_IN_CONTEXT);
    size_t used = 0;
    GF_EACH (link, &ranges) {
        const range *known = GF_OWNER(link, range, link);
        used += known->type == CU_MEMORYTYPE_DEVICE ? known->size : 0;
    }
    *available = used < DEVICE_BYTES ? DEVICE_BYTES - used : 0;
    *total = DEVICE_BYTES;
    return end_call(CUDA_SUCCESS);
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags)
{
    (void)flags;
    return allocate(memory, size, CU_MEMORYTYPE_HOST, false);
}

CUresult cuMemFreeHost(void *memory)
{
    return release(memory, CU_MEMORYTYPE_HOST, true);
}

CUresult cuMemHostRegister_v2(void *start, size_t size, unsigned flags)
{
    BEGIN(CALL_IN_CONTEXT);
    check_no_capture_is_spoilt();
    bool read_only = flags & CU_MEMHOSTREGISTER_READ_ONLY;
    if (profile()->cannot_register)
        return end_call(CUDA_ERROR_NOT_SUPPORTED);
    if (standin.refuses_pinning)
        return end_call(CUDA_ERROR_OUT_OF_MEMORY);
    if (size == 0 || !is_mapped((uintptr_t)start, size, !read_only))
        return end_call(CUDA_ERROR_INVALID_VALUE);
    if (overlapping(start, size))
        return end_call(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    add((range){.start = start, .size = size, .type = CU_MEMORYTYPE_HOST, .read_only = read_only});
    return end_call(CUDA_SUCCESS);
}

CUresult cuMemHostUnregister(void *start)
{
    return release(start, CU_MEMORYTYPE_HOST, false);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    BEGIN(CALL_ANYWHERE);
    const range *found = range_at((void *)(uintptr_t)address);
    range known = found ? *found : (range){0};
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(CUmemorytype *)values[i] = known.type;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_CONTEXT)
            *(CUcontext *)values[i] = found ? primary_context : NULL;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(CUdeviceptr *)values[i] = (uintptr_t)known.start;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)values[i] = known.size;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_BUFFER_ID)
            *(unsigned long long *)values[i] = known.id;
        else
            *(int *)values[i] = attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED && known.managed;
    }
    return end_call(CUDA_SUCCESS);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *host, unsigned flags)
{
    BEGIN(CALL_IN_CONTEXT);
    *address = (uintptr_t)host;
    return end_call(range_at(host) && !flags ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}
