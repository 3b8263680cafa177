/* What the command's Vulkan files share. A failed call dies. */
#ifndef CLI_NATIVE_VULKAN_H
#define CLI_NATIVE_VULKAN_H

#include "baselines/frames.h"
#include "baselines/kernels.h"

#define VK_NO_PROTOTYPES
#include <gpuferry/vulkan.h>
#include <vulkan/vulkan_core.h>

/* clang-format off */
#define VULKAN_FUNCTIONS(X) \
    X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceProperties) \
    X(AllocateMemory) X(FreeMemory) X(MapMemory) \
    X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(BindBufferMemory) \
    X(CreateImage) X(DestroyImage) X(GetImageMemoryRequirements) X(BindImageMemory) \
    X(CreateSemaphore) X(DestroySemaphore) \
    X(CreateFence) X(DestroyFence) X(WaitForFences) X(ResetFences) \
    X(CreateCommandPool) X(DestroyCommandPool) X(ResetCommandPool) X(AllocateCommandBuffers) \
    X(BeginCommandBuffer) X(EndCommandBuffer) X(QueueSubmit) \
    X(CmdPipelineBarrier) X(CmdCopyBuffer) X(CmdCopyImageToBuffer) X(CreateImageView) X(DestroyImageView) \
    X(GetFenceStatus) X(CreateShaderModule) X(DestroyShaderModule) \
    X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout) \
    X(CreatePipelineLayout) X(DestroyPipelineLayout) X(CreateComputePipelines) X(DestroyPipeline) \
    X(CreateDescriptorPool) X(DestroyDescriptorPool) X(ResetDescriptorPool) \
    X(AllocateDescriptorSets) X(UpdateDescriptorSets) \
    X(CmdBindPipeline) X(CmdBindDescriptorSets) X(CmdPushConstants) X(CmdDispatch)
/* clang-format on */

#define VULKAN_MEMBER(name) PFN_vk##name name;
extern struct vulkan_functions {
    VULKAN_FUNCTIONS(VULKAN_MEMBER)
} vk;

extern ferry_vulkan_device vulkan;

void vulkan_load(ferry_context *context);
void vulkan_check(VkResult result, const char *function);
/* Calls a function whose first argument is the VkDevice. */
#define VK(name, ...) vulkan_check(vk.name(vulkan.device, __VA_ARGS__), "vk" #name)

/* The families of the context's queues, for what they all use. */
typedef struct sharing {
    VkSharingMode mode;
    uint32_t count;
    uint32_t families[2];
} sharing;
sharing vulkan_sharing(void);

/* Memory of the first type that has all of `wanted`, or else all of `needed`. */
VkDeviceMemory vulkan_allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags needed,
                               VkMemoryPropertyFlags wanted);

/* The driver's own host memory: coherent, and cached where there is such. */
typedef struct host_buffer {
    VkBuffer buffer;
    VkDeviceMemory memory;
    unsigned char *host;
    size_t size;
} host_buffer;

host_buffer host_buffer_create(size_t size);
void host_buffer_destroy(host_buffer *buffer);

/* A command buffer that is recorded, submitted and waited for, again and again. */
typedef struct batch {
    ferry_vulkan_queue queue;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
    bool running;
} batch;

batch batch_create(ferry_vulkan_queue queue);
void batch_destroy(batch *work);
VkCommandBuffer batch_begin(batch *work); /* waits for its last run */
void batch_before_host_reads(const batch *work);
void batch_submit(batch *work, VkSemaphore wait, VkSemaphore signal); /* either may be null */
void batch_wait(batch *work);

/* Takes the queue's lock. */
void vulkan_submit(ferry_vulkan_queue queue, const VkSubmitInfo *info, VkFence fence);

/* An RGBA8 image that can be filled with a colour, while its layout is the general one. */
typedef struct canvas {
    VkImageView view;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    VkExtent3D extent;
} canvas;

canvas canvas_create(VkImage image, VkExtent3D extent);
void canvas_destroy(const canvas *doomed);
void canvas_paint(VkCommandBuffer commands, const canvas *target, uint32_t colour);

VkPipeline vulkan_pipeline_create(VkPipelineLayout shape, const uint32_t *code, size_t size);
extern const native_kernels vulkan_kernels;
void vulkan_kernels_unload(void);

extern const native_frames vulkan_frames;
extern const frame_reader placebo_reader, placebo_nv12_reader;

#endif
