/* Device memory that the host maps and writes across the bus. */
#include "backend/aperture_table.h"
#include "backends/vulkan/jobs.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAPPABLE                                                                 \
    (VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | \
     VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)

static uint64_t aperture_size(const gf_vulkan_device *device)
{
    const VkPhysicalDeviceMemoryProperties *memory = &device->traits.memory;
    uint64_t largest = 0;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        const VkMemoryType *type = &memory->memoryTypes[i];
        if ((type->propertyFlags & MAPPABLE) == MAPPABLE)
            largest = GF_MAX(largest, memory->memoryHeaps[type->heapIndex].size);
    }
    return largest;
}

static ferry_status map_new(gf_vulkan_device *device, gf_aperture *slot, gf_vulkan_buffer *buffer)
{
    GF_TRY(gf_vulkan_buffer_create(device, slot->size, &(gf_vulkan_placement){.needed = MAPPABLE},
                                   buffer));
    void *mapped = NULL;
    GF_TRY(GF_VK(device, MapMemory, buffer->memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    slot->host = mapped;
    slot->memory = (gf_memory *)buffer;
    return FERRY_OK;
}

static ferry_status create(gf_device *base, gf_aperture *slot)
{
    gf_vulkan_device *device = gf_vulkan(base);
    uint64_t room = aperture_size(device);
    if (room == 0)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "the device has no aperture: none of its own "
                                                "memory is visible to the host");
    gf_vulkan_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return gf_out_of_memory("a slot");
    ferry_status status = map_new(device, slot, buffer);
    if (status == FERRY_OK)
        return FERRY_OK;
    gf_vulkan_memory_destroy(base, (gf_memory *)buffer);
    return gf_fail(status,
                   "cannot take %zu bytes of the aperture, which has %" PRIu64 " in all: %s",
                   slot->size, room, ferry_last_error());
}

static void destroy(gf_device *device, gf_aperture *slot)
{
    gf_vulkan_memory_destroy(device, slot->memory);
}

static ferry_status copy(gf_device *base, gf_memory *dst, size_t dst_offset, gf_memory *src,
                         size_t src_offset, size_t size, gf_fence **fence)
{
    gf_vulkan_device *device = gf_vulkan(base);
    const gf_vulkan_buffer *to = (gf_vulkan_buffer *)dst;
    ferry_vulkan_queue queue =
        to->exclusive ? device->native.queue : device->native.transfer_queues[GF_UPLOAD];
    gf_vulkan_job *job = NULL;
    GF_TRY(gf_vulkan_job_begin(device, queue.family, &job));
    gf_vulkan_before_copies(device, job);
    if (size > 0)
        device->vk.CmdCopyBuffer(job->commands.handle, ((gf_vulkan_buffer *)src)->handle,
                                 to->handle, 1, &(VkBufferCopy){src_offset, dst_offset, size});
    gf_vulkan_record_landing(device, job);
    GF_TRY(gf_vulkan_job_submit(device, job, queue.handle, NULL, NULL));
    *fence = (gf_fence *)job;
    return FERRY_OK;
}

const gf_aperture_table gf_vulkan_aperture = {
    .kind = FERRY_WINDOW_APERTURE, .create = create, .destroy = destroy, .copy = copy};
