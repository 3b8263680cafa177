/* Buffers over host memory that someone else allocated. */
#include "backends/vulkan/memory.h"
#include "os/mappings.h"

static ferry_status import(gf_vulkan_device *device, unsigned char *host, size_t size,
                           gf_vulkan_buffer *buffer)
{
    size_t alignment = device->traits.import_alignment;
    size_t start = (uintptr_t)host % alignment;
    size_t whole = gf_round_up(start + size, alignment);
    /* Only the rest of a page is sure to be mapped. */
    if (start >= gf_page_size() || whole - start - size >= gf_page_size())
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the device imports only multiples of %zu bytes; align the address and the "
                       "size to that",
                       alignment);
    /* A type that the host cannot see would destroy the contents. */
    gf_vulkan_placement placement = {.needed = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                               VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                                     .wanted = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
                                     .imported = host - start,
                                     .imported_size = whole,
                                     .offset = start};
    return gf_vulkan_buffer_create(device, size, &placement, buffer);
}

/* An import pins pages for writing. After it has refused one, NVIDIA's driver fails later
 * allocations, the application's too, so a GPU is not asked for what Linux would refuse it. */
static ferry_status check_importable(const gf_vulkan_device *device, const void *host, size_t size)
{
    gf_mapping mapping;
    const void *hole = NULL;
    const ferry_device_info *info = &device->base.info;
    if (info->kind == FERRY_DEVICE_CPU && (info->capabilities & FERRY_CAPABILITY_UNIFIED_MEMORY))
        return FERRY_OK;
    if (gf_mapping_describe(host, size, &mapping, &hole) != 0 || !mapping.writable)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "Vulkan imports only memory that is mapped for writing");
    if (mapping.kind == FERRY_MEMORY_SHARED_FILE)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "a GPU cannot import a shared mapping of a disk file");
    return FERRY_OK;
}

ferry_status gf_vulkan_import(gf_vulkan_device *device, void *host, size_t size,
                              gf_vulkan_buffer *buffer)
{
    *buffer = (gf_vulkan_buffer){0};
    if (!(device->native.features & FERRY_VULKAN_HOST_IMPORT))
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the device lacks VK_EXT_external_memory_host; enable it, and attach with "
                       "FERRY_VULKAN_HOST_IMPORT");
    GF_TRY(check_importable(device, host, size));
    return import(device, host, size, buffer);
}
