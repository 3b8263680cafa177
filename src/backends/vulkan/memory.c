#include "backends/vulkan/memory.h"

#include <stdlib.h>

#define HOST_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

/* Types with any other property need a feature, or hold nothing. */
#define ORDINARY_PROPERTIES                                                      \
    (VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | \
     VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)

static ferry_status choose_type(const gf_vulkan_device *device, const VkMemoryRequirements *needs,
                                const gf_vulkan_placement *placement, uint32_t *chosen)
{
    const VkPhysicalDeviceMemoryProperties *memory = &device->traits.memory;
    int best = -1;
    bool exists = false;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        VkMemoryPropertyFlags has = memory->memoryTypes[i].propertyFlags;
        if (!(needs->memoryTypeBits >> i & 1) || (placement->needed & ~has) ||
            (has & ~(VkMemoryPropertyFlags)ORDINARY_PROPERTIES))
            continue;
        exists = true;
        int merit = 2 * !(placement->wanted & ~has) + !(placement->unwanted & has);
        if (merit > best &&
            needs->size <= memory->memoryHeaps[memory->memoryTypes[i].heapIndex].size) {
            best = merit;
            *chosen = i;
        }
    }
    if (!exists)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "no memory type among 0x%x has the properties 0x%x",
                       needs->memoryTypeBits, placement->needed);
    return best >= 0 ? FERRY_OK : gf_fail(FERRY_ERROR_NO_MEMORY, "no heap is that large");
}

ferry_status gf_vulkan_allocate(gf_vulkan_device *device, VkMemoryRequirements needs,
                                const gf_vulkan_placement *placement, VkDeviceMemory *memory,
                                VkMemoryPropertyFlags *properties)
{
    VkImportMemoryHostPointerInfoEXT import = {
        .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
        .handleType = HOST_HANDLE,
        .pHostPointer = placement->imported};
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = placement->imported ? &import : NULL,
                                 .allocationSize = needs.size};
    if (placement->imported) {
        VkMemoryHostPointerPropertiesEXT host = {
            .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
        GF_TRY(GF_VK(device, GetMemoryHostPointerPropertiesEXT, HOST_HANDLE, placement->imported,
                     &host));
        needs.memoryTypeBits &= host.memoryTypeBits;
    }
    GF_TRY(choose_type(device, &needs, placement, &info.memoryTypeIndex));
    VkDeviceMemory allocated = VK_NULL_HANDLE;
    /* A driver need not survive more. */
    ferry_status status =
        ++device->allocations <= device->traits.most_allocations
            ? GF_VK(device, AllocateMemory, &info, NULL, &allocated)
            : gf_fail(FERRY_ERROR_NO_MEMORY,
                      "the device allows %u allocations, and each buffer, image and pin takes one",
                      device->traits.most_allocations);
    device->allocations -= status != FERRY_OK;
    GF_TRY(status);
    *memory = allocated;
    *properties = device->traits.memory.memoryTypes[info.memoryTypeIndex].propertyFlags;
    return FERRY_OK;
}

void gf_vulkan_free(gf_vulkan_device *device, VkDeviceMemory memory)
{
    device->vk.FreeMemory(device->native.device, memory, NULL);
    device->allocations -= memory != VK_NULL_HANDLE;
}

static ferry_status fit_import(const gf_vulkan_placement *placement, VkMemoryRequirements *needs)
{
    if (placement->offset % needs->alignment != 0)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the device binds buffers only at multiples of %zu bytes; align the address "
                       "to that",
                       (size_t)needs->alignment);
    if (placement->offset + needs->size > placement->imported_size)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "the driver pads an imported buffer to %zu bytes",
                       (size_t)needs->size);
    needs->size = placement->imported_size;
    return FERRY_OK;
}

static ferry_status bind_memory(gf_vulkan_device *device, const gf_vulkan_placement *placement,
                                gf_vulkan_buffer *buffer)
{
    VkMemoryRequirements needs;
    device->vk.GetBufferMemoryRequirements(device->native.device, buffer->handle, &needs);
    buffer->imported = placement->imported != NULL;
    if (buffer->imported)
        GF_TRY(fit_import(placement, &needs));
    GF_TRY(gf_vulkan_allocate(device, needs, placement, &buffer->memory, &buffer->properties));
    return GF_VK(device, BindBufferMemory, buffer->handle, buffer->memory, placement->offset);
}

ferry_status gf_vulkan_buffer_create(gf_vulkan_device *device, size_t size,
                                     const gf_vulkan_placement *placement, gf_vulkan_buffer *buffer)
{
    *buffer = (gf_vulkan_buffer){0};
    if (size > device->base.info.max_buffer_bytes)
        return gf_fail(FERRY_ERROR_NO_MEMORY, "the device's largest buffer has %zu bytes",
                       (size_t)device->base.info.max_buffer_bytes);
    VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = HOST_HANDLE};
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = placement->imported ? &external : NULL,
        .size = GF_MAX(size, 1),
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                 VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT,
        .sharingMode =
            device->sharer_count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = device->sharer_count,
        .pQueueFamilyIndices = device->sharers,
    };
    VkBuffer handle = VK_NULL_HANDLE;
    GF_TRY(GF_VK(device, CreateBuffer, &info, NULL, &handle));
    buffer->handle = handle;
    ferry_status status = bind_memory(device, placement, buffer);
    if (status != FERRY_OK)
        gf_vulkan_buffer_destroy(device, buffer);
    return status;
}

void gf_vulkan_buffer_destroy(gf_vulkan_device *device, gf_vulkan_buffer *buffer)
{
    device->vk.DestroyBuffer(device->native.device, buffer->handle, NULL);
    gf_vulkan_free(device, buffer->memory);
    *buffer = (gf_vulkan_buffer){0};
}

ferry_status gf_vulkan_memory_create(gf_device *device, size_t size, gf_memory **memory)
{
    gf_vulkan_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return gf_out_of_memory("a buffer");
    ferry_status status =
        gf_vulkan_buffer_create(gf_vulkan(device), size, GF_VULKAN_ON_DEVICE, buffer);
    if (status == FERRY_OK) {
        *memory = (gf_memory *)buffer;
        return FERRY_OK;
    }
    free(buffer);
    return gf_fail(status, "cannot allocate %zu bytes on the device: %s", size, ferry_last_error());
}

void gf_vulkan_memory_destroy(gf_device *device, gf_memory *memory)
{
    gf_vulkan_buffer *buffer = (gf_vulkan_buffer *)memory;
    if (buffer->memory)
        gf_vulkan_buffer_destroy(gf_vulkan(device), buffer);
    free(buffer);
}
