/* Vulkan's functions, found at run time for each instance and device. */
#ifndef GF_VULKAN_DRIVER_H
#define GF_VULKAN_DRIVER_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "base/error.h"

/* Both lists are in Vulkan 1.1. */
#define GF_VULKAN_INSTANCE_FUNCTIONS(X)       \
    X(EnumeratePhysicalDevices)               \
    X(EnumerateDeviceExtensionProperties)     \
    X(GetPhysicalDeviceProperties)            \
    X(GetPhysicalDeviceProperties2)           \
    X(GetPhysicalDeviceFeatures)              \
    X(GetPhysicalDeviceMemoryProperties)      \
    X(GetPhysicalDeviceQueueFamilyProperties) \
    X(GetPhysicalDeviceFormatProperties)      \
    X(GetPhysicalDeviceImageFormatProperties) \
    X(CreateDevice)                           \
    X(DestroyDevice)                          \
    X(GetDeviceQueue)                         \
    X(GetDeviceProcAddr)

#define GF_VULKAN_DEVICE_FUNCTIONS(X) \
    X(DeviceWaitIdle)                 \
    X(QueueSubmit)                    \
    X(AllocateMemory)                 \
    X(FreeMemory)                     \
    X(MapMemory)                      \
    X(FlushMappedMemoryRanges)        \
    X(InvalidateMappedMemoryRanges)   \
    X(CreateBuffer)                   \
    X(DestroyBuffer)                  \
    X(GetBufferMemoryRequirements)    \
    X(BindBufferMemory)               \
    X(CreateImage)                    \
    X(DestroyImage)                   \
    X(GetImageMemoryRequirements)     \
    X(BindImageMemory)                \
    X(CreateFence)                    \
    X(DestroyFence)                   \
    X(ResetFences)                    \
    X(GetFenceStatus)                 \
    X(WaitForFences)                  \
    X(CreateCommandPool)              \
    X(DestroyCommandPool)             \
    X(ResetCommandPool)               \
    X(AllocateCommandBuffers)         \
    X(BeginCommandBuffer)             \
    X(EndCommandBuffer)               \
    X(CmdPipelineBarrier)             \
    X(CmdCopyBuffer)                  \
    X(CmdFillBuffer)                  \
    X(CmdCopyBufferToImage)           \
    X(CmdCopyImageToBuffer)           \
    X(CmdResolveImage)                \
    X(CreateImageView)                \
    X(DestroyImageView)               \
    X(CreateShaderModule)             \
    X(DestroyShaderModule)            \
    X(CreateDescriptorSetLayout)      \
    X(DestroyDescriptorSetLayout)     \
    X(CreatePipelineLayout)           \
    X(DestroyPipelineLayout)          \
    X(CreateComputePipelines)         \
    X(DestroyPipeline)                \
    X(CreateDescriptorPool)           \
    X(DestroyDescriptorPool)          \
    X(AllocateDescriptorSets)         \
    X(UpdateDescriptorSets)           \
    X(CmdBindPipeline)                \
    X(CmdBindDescriptorSets)          \
    X(CmdPushConstants)               \
    X(CmdDispatch)

#define GF_VULKAN_MEMBER(name) PFN_vk##name name;
typedef struct gf_vulkan_driver {
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
    GF_VULKAN_INSTANCE_FUNCTIONS(GF_VULKAN_MEMBER)
    GF_VULKAN_DEVICE_FUNCTIONS(GF_VULKAN_MEMBER)
    /* NULL unless the device has the feature. */
    PFN_vkGetSemaphoreCounterValue GetSemaphoreCounterValue;
    PFN_vkGetMemoryHostPointerPropertiesEXT GetMemoryHostPointerPropertiesEXT;
} gf_vulkan_driver;

/* Loads the system's loader. */
ferry_status gf_vulkan_loader(PFN_vkGetInstanceProcAddr *find);

ferry_status gf_vulkan_load_instance(gf_vulkan_driver *vk, PFN_vkGetInstanceProcAddr find,
                                     VkInstance instance);
/* After the instance's. `features` has FERRY_VULKAN_ bits. */
ferry_status gf_vulkan_load_device(gf_vulkan_driver *vk, VkDevice device, uint32_t features);

/* Turns a result into a status, and a failure into ferry_last_error(). */
ferry_status gf_vulkan_check(VkResult result, const char *function);

#endif
