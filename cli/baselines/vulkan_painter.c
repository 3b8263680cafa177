/* Draws frames with a compute shader. On a card with few raster units a clear takes as long as a
 * frame's copy, and would be what is measured. */
#include "baselines/frames.h"

#ifdef WITH_VULKAN
#include "baselines/vulkan.h"

#define GROUP_SIDE 16 /* as in the shader */

static const uint32_t code[] = {
#include "baselines/kernels/paint.inc"
};

static VkDescriptorSetLayout set_layout;
static VkPipelineLayout layout;
static VkPipeline pipeline;
static int canvases;

static void open_painter(void)
{
    VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1,
                                            VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           NULL, 0, 1, &binding};
    VK(CreateDescriptorSetLayout, &set, NULL, &set_layout);
    VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)};
    VkPipelineLayoutCreateInfo info = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &set_layout, 1, &constants};
    VK(CreatePipelineLayout, &info, NULL, &layout);
    pipeline = vulkan_pipeline_create(layout, code, sizeof code);
}

canvas canvas_create(VkImage image, VkExtent3D extent)
{
    if (canvases++ == 0)
        open_painter();
    canvas made = {.extent = extent};
    VkImageViewCreateInfo view = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = image,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = VK_FORMAT_R8G8B8A8_UNORM,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VK(CreateImageView, &view, NULL, &made.view);
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1};
    VkDescriptorPoolCreateInfo pool = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, 1, 1, &size};
    VK(CreateDescriptorPool, &pool, NULL, &made.pool);
    VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                       made.pool, 1, &set_layout};
    VK(AllocateDescriptorSets, &set, &made.set);
    VkDescriptorImageInfo target = {.imageView = made.view, .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = made.set,
                                  .descriptorCount = 1,
                                  .descriptorType = size.type,
                                  .pImageInfo = &target};
    vk.UpdateDescriptorSets(vulkan.device, 1, &write, 0, NULL);
    return made;
}

void canvas_destroy(const canvas *doomed)
{
    vk.DestroyDescriptorPool(vulkan.device, doomed->pool, NULL);
    vk.DestroyImageView(vulkan.device, doomed->view, NULL);
    if (--canvases > 0)
        return;
    vk.DestroyPipeline(vulkan.device, pipeline, NULL);
    vk.DestroyPipelineLayout(vulkan.device, layout, NULL);
    vk.DestroyDescriptorSetLayout(vulkan.device, set_layout, NULL);
}

void canvas_paint(VkCommandBuffer commands, const canvas *target, uint32_t colour)
{
    vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vk.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &target->set,
                             0, NULL);
    vk.CmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof colour, &colour);
    vk.CmdDispatch(commands, (target->extent.width - 1) / GROUP_SIDE + 1,
                   (target->extent.height - 1) / GROUP_SIDE + 1, 1);
}
#endif
