#include "backends/vulkan/program.h"

static ferry_status create_layouts(gf_vulkan_device *device, const gf_vulkan_shader *shader,
                                   gf_vulkan_program *program)
{
    const VkShaderStageFlags compute = VK_SHADER_STAGE_COMPUTE_BIT;
    const VkDescriptorSetLayoutBinding bindings[] = {
        {0, shader->first_binding, 1, compute, NULL},
        {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, compute, NULL}};
    VkDescriptorSetLayoutCreateInfo set_info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = GF_COUNT(bindings),
        .pBindings = bindings};
    VkDescriptorSetLayout set_layout = VK_NULL_HANDLE;
    GF_TRY(GF_VK(device, CreateDescriptorSetLayout, &set_info, NULL, &set_layout));
    program->set_layout = set_layout;

    VkPipelineLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1,
        .pSetLayouts = &set_layout,
        .pushConstantRangeCount = 1,
        .pPushConstantRanges = &(VkPushConstantRange){compute, 0, shader->constant_bytes}};
    VkPipelineLayout layout = VK_NULL_HANDLE;
    GF_TRY(GF_VK(device, CreatePipelineLayout, &info, NULL, &layout));
    program->layout = layout;
    return FERRY_OK;
}

static ferry_status create_program(gf_vulkan_device *device, const gf_vulkan_shader *shader,
                                   gf_vulkan_program *program)
{
    GF_TRY(create_layouts(device, shader, program));
    VkShaderModuleCreateInfo module = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = shader->code_size,
                                       .pCode = shader->code};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = program->layout};
    GF_TRY(GF_VK(device, CreateShaderModule, &module, NULL, &info.stage.module));
    ferry_status status =
        GF_VK(device, CreateComputePipelines, VK_NULL_HANDLE, 1, &info, NULL, &program->pipeline);
    device->vk.DestroyShaderModule(device->native.device, info.stage.module, NULL);
    return status;
}

static void destroy_program(gf_vulkan_device *device, gf_vulkan_program *program)
{
    if (!program->set_layout)
        return;
    device->vk.DestroyPipeline(device->native.device, program->pipeline, NULL);
    device->vk.DestroyPipelineLayout(device->native.device, program->layout, NULL);
    device->vk.DestroyDescriptorSetLayout(device->native.device, program->set_layout, NULL);
    *program = (gf_vulkan_program){0};
}

void gf_vulkan_programs_destroy(gf_vulkan_device *device)
{
    for (size_t i = 0; i < GF_COUNT(device->programs); i++)
        destroy_program(device, &device->programs[i]);
}

ferry_status gf_vulkan_compile(gf_vulkan_device *device, const gf_vulkan_shader *shader)
{
    gf_vulkan_program *program = &device->programs[shader->id];
    gf_lock(&device->programs_lock);
    ferry_status status = program->pipeline ? FERRY_OK : create_program(device, shader, program);
    if (status != FERRY_OK)
        destroy_program(device, program);
    gf_unlock(&device->programs_lock);
    return status;
}

static ferry_status create_arguments(gf_vulkan_device *device, const gf_vulkan_shader *shader,
                                     gf_vulkan_arguments *arguments)
{
    GF_TRY(gf_vulkan_compile(device, shader));
    const gf_vulkan_program *program = &device->programs[shader->id];
    const VkDescriptorPoolSize sizes[] = {{shader->first_binding, 1},
                                          {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1}};
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 1,
                                       .poolSizeCount = GF_COUNT(sizes),
                                       .pPoolSizes = sizes};
    VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                        .descriptorPool = arguments->pool,
                                        .descriptorSetCount = 1,
                                        .pSetLayouts = &program->set_layout};
    if (!arguments->pool)
        GF_TRY(GF_VK(device, CreateDescriptorPool, &pool, NULL, &info.descriptorPool));
    arguments->pool = info.descriptorPool;
    return GF_VK(device, AllocateDescriptorSets, &info, &arguments->set);
}

ferry_status gf_vulkan_arguments_set(gf_vulkan_device *device, const gf_vulkan_shader *shader,
                                     const VkDescriptorImageInfo *image,
                                     const VkDescriptorBufferInfo *first,
                                     const VkDescriptorBufferInfo *second,
                                     gf_vulkan_arguments *arguments)
{
    if (!arguments->set)
        GF_TRY(create_arguments(device, shader, arguments));
    const VkWriteDescriptorSet writes[] = {{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                            .dstSet = arguments->set,
                                            .dstBinding = 0,
                                            .descriptorCount = 1,
                                            .descriptorType = shader->first_binding,
                                            .pImageInfo = image,
                                            .pBufferInfo = first},
                                           {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                            .dstSet = arguments->set,
                                            .dstBinding = 1,
                                            .descriptorCount = 1,
                                            .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                            .pBufferInfo = second}};
    device->vk.UpdateDescriptorSets(device->native.device, GF_COUNT(writes), writes, 0, NULL);
    return FERRY_OK;
}

void gf_vulkan_arguments_destroy(gf_vulkan_device *device, gf_vulkan_arguments *arguments)
{
    device->vk.DestroyDescriptorPool(device->native.device, arguments->pool, NULL);
    *arguments = (gf_vulkan_arguments){0};
}

void gf_vulkan_dispatch(gf_vulkan_device *device, VkCommandBuffer commands,
                        const gf_vulkan_shader *shader, VkDescriptorSet set, const void *constants,
                        VkExtent2D groups)
{
    const gf_vulkan_program *program = &device->programs[shader->id];
    device->vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, program->pipeline);
    device->vk.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, program->layout, 0,
                                     1, &set, 0, NULL);
    device->vk.CmdPushConstants(commands, program->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                shader->constant_bytes, constants);
    device->vk.CmdDispatch(commands, groups.width, groups.height, 1);
}
