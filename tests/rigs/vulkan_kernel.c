/* The application's own compute shader, which shares no code with the back end's. */
#include "rigs/vulkan.h"

#define GROUP 256 /* as in the shader */
#define GROUPS_ACROSS 4096

static const uint32_t code[] = {
#include "../../cli/baselines/kernels/compute.inc"
};

typedef struct kernel {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkDescriptorPool pool;
    VkDescriptorSet set;
} kernel;

static void create_pipeline(kernel *made)
{
    const VkDescriptorSetLayoutBinding bindings[] = {
        {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
        {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           NULL, 0, COUNT(bindings), bindings};
    VK(CreateDescriptorSetLayout, vulkan.device, &set, NULL, &made->set_layout);
    VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, 2 * sizeof(uint32_t)};
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         NULL,
                                         0,
                                         1,
                                         &made->set_layout,
                                         1,
                                         &constants};
    VK(CreatePipelineLayout, vulkan.device, &layout, NULL, &made->layout);
    VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0,
                                       sizeof code, code};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = made->layout};
    VK(CreateShaderModule, vulkan.device, &module, NULL, &info.stage.module);
    VK(CreateComputePipelines, vulkan.device, VK_NULL_HANDLE, 1, &info, NULL, &made->pipeline);
    vk.DestroyShaderModule(vulkan.device, info.stage.module, NULL);
}

static void bind_buffers(kernel *made, ferry_buffer *out, ferry_buffer *in, size_t size)
{
    VkDescriptorPoolSize room = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 2};
    VkDescriptorPoolCreateInfo pool = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, 1, 1, &room};
    VK(CreateDescriptorPool, vulkan.device, &pool, NULL, &made->pool);
    VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                       made->pool, 1, &made->set_layout};
    VK(AllocateDescriptorSets, vulkan.device, &set, &made->set);
    const VkDescriptorBufferInfo buffers[] = {{ferry_vulkan_buffer_handle(out), 0, size},
                                              {ferry_vulkan_buffer_handle(in), 0, size}};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = made->set,
                                  .descriptorCount = COUNT(buffers),
                                  .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  .pBufferInfo = buffers};
    vk.UpdateDescriptorSets(vulkan.device, 1, &write, 0, NULL);
}

void vulkan_increment_now(ferry_buffer *out, ferry_buffer *in, size_t words)
{
    kernel made;
    create_pipeline(&made);
    bind_buffers(&made, out, in, words * sizeof(uint32_t));
    const uint32_t constants[] = {(uint32_t)words, 0};
    uint32_t groups = (constants[0] + GROUP - 1) / GROUP;
    vulkan_work *work = vulkan_begin(0);
    vk.CmdBindPipeline(work->commands, VK_PIPELINE_BIND_POINT_COMPUTE, made.pipeline);
    vk.CmdBindDescriptorSets(work->commands, VK_PIPELINE_BIND_POINT_COMPUTE, made.layout, 0, 1,
                             &made.set, 0, NULL);
    vk.CmdPushConstants(work->commands, made.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                        sizeof constants, constants);
    vk.CmdDispatch(work->commands, groups < GROUPS_ACROSS ? groups : GROUPS_ACROSS,
                   (groups + GROUPS_ACROSS - 1) / GROUPS_ACROSS, 1);
    vulkan_submit_and_wait(work);
    vk.DestroyDescriptorPool(vulkan.device, made.pool, NULL);
    vk.DestroyPipeline(vulkan.device, made.pipeline, NULL);
    vk.DestroyPipelineLayout(vulkan.device, made.layout, NULL);
    vk.DestroyDescriptorSetLayout(vulkan.device, made.set_layout, NULL);
}
