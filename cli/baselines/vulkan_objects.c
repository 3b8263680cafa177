/* Vulkan's functions, memory and command buffers, on the device that gpuferry opened. */
#include "support/failure.h"

#ifdef WITH_VULKAN
#include "baselines/vulkan.h"

struct vulkan_functions vk;
ferry_vulkan_device vulkan;

void vulkan_load(ferry_context *context)
{
    vulkan.struct_size = sizeof vulkan;
    must(ferry_vulkan_device_describe(context, &vulkan));
#define LOAD(name) \
    vk.name = (PFN_vk##name)vulkan.get_instance_proc_addr(vulkan.instance, "vk" #name);
    VULKAN_FUNCTIONS(LOAD)
}

void vulkan_check(VkResult result, const char *function)
{
    if (result != VK_SUCCESS)
        die("%s failed with VkResult %d", function, result);
}

sharing vulkan_sharing(void)
{
    uint32_t first = vulkan.queue.family;
    uint32_t second = vulkan.transfer_queues[0].family;
    return (sharing){first == second ? VK_SHARING_MODE_EXCLUSIVE : VK_SHARING_MODE_CONCURRENT,
                     2,
                     {first, second}};
}

VkDeviceMemory vulkan_allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags needed,
                               VkMemoryPropertyFlags wanted)
{
    VkPhysicalDeviceMemoryProperties offered;
    vk.GetPhysicalDeviceMemoryProperties(vulkan.physical_device, &offered);
    const VkMemoryPropertyFlags choices[] = {needed | wanted, needed};
    for (size_t i = 0; i < COUNT(choices); i++) {
        for (uint32_t type = 0; type < offered.memoryTypeCount; type++) {
            if (!(needs.memoryTypeBits >> type & 1) ||
                (choices[i] & ~offered.memoryTypes[type].propertyFlags))
                continue;
            VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                         .allocationSize = needs.size,
                                         .memoryTypeIndex = type};
            VkDeviceMemory memory = VK_NULL_HANDLE;
            VK(AllocateMemory, &info, NULL, &memory);
            return memory;
        }
    }
    die("the device has no memory with the properties 0x%x", needed);
}

host_buffer host_buffer_create(size_t size)
{
    host_buffer made = {.size = size};
    sharing shared = vulkan_sharing();
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = size,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                               .sharingMode = shared.mode,
                               .queueFamilyIndexCount = shared.count,
                               .pQueueFamilyIndices = shared.families};
    VK(CreateBuffer, &info, NULL, &made.buffer);
    VkMemoryRequirements needs;
    vk.GetBufferMemoryRequirements(vulkan.device, made.buffer, &needs);
    made.memory = vulkan_allocate(needs, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                                  VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    VK(BindBufferMemory, made.buffer, made.memory, 0);
    void *host = NULL;
    VK(MapMemory, made.memory, 0, VK_WHOLE_SIZE, 0, &host);
    made.host = host;
    return made;
}

void host_buffer_destroy(host_buffer *buffer)
{
    vk.DestroyBuffer(vulkan.device, buffer->buffer, NULL);
    vk.FreeMemory(vulkan.device, buffer->memory, NULL);
    *buffer = (host_buffer){0};
}

batch batch_create(ferry_vulkan_queue queue)
{
    batch made = {.queue = queue};
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = queue.family};
    VK(CreateCommandPool, &pool, NULL, &made.pool);
    VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = made.pool,
                                            .commandBufferCount = 1};
    VK(AllocateCommandBuffers, &commands, &made.commands);
    VK(CreateFence, &(VkFenceCreateInfo){.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL,
       &made.fence);
    return made;
}

void batch_destroy(batch *work)
{
    batch_wait(work);
    vk.DestroyFence(vulkan.device, work->fence, NULL);
    vk.DestroyCommandPool(vulkan.device, work->pool, NULL);
}

VkCommandBuffer batch_begin(batch *work)
{
    batch_wait(work);
    VK(ResetCommandPool, work->pool, 0);
    VkCommandBufferBeginInfo once = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                     VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, NULL};
    vulkan_check(vk.BeginCommandBuffer(work->commands, &once), "vkBeginCommandBuffer");
    return work->commands;
}

void batch_before_host_reads(const batch *work)
{
    VkMemoryBarrier landed = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                              VK_ACCESS_HOST_READ_BIT};
    vk.CmdPipelineBarrier(work->commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                          VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &landed, 0, NULL, 0, NULL);
}

void vulkan_submit(ferry_vulkan_queue queue, const VkSubmitInfo *info, VkFence fence)
{
    vulkan.lock_queue(vulkan.user_data, queue.handle);
    VkResult result = vk.QueueSubmit(queue.handle, 1, info, fence);
    vulkan.unlock_queue(vulkan.user_data, queue.handle);
    vulkan_check(result, "vkQueueSubmit");
}

void batch_submit(batch *work, VkSemaphore wait, VkSemaphore signal)
{
    vulkan_check(vk.EndCommandBuffer(work->commands), "vkEndCommandBuffer");
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .waitSemaphoreCount = wait != VK_NULL_HANDLE,
                         .pWaitSemaphores = &wait,
                         .pWaitDstStageMask = &stage,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &work->commands,
                         .signalSemaphoreCount = signal != VK_NULL_HANDLE,
                         .pSignalSemaphores = &signal};
    vulkan_submit(work->queue, &info, work->fence);
    work->running = true;
}

void batch_wait(batch *work)
{
    if (!work->running)
        return;
    VK(WaitForFences, 1, &work->fence, VK_TRUE, UINT64_MAX);
    VK(ResetFences, 1, &work->fence);
    work->running = false;
}
#endif
