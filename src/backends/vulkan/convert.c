/* Converting an image with a compute shader. The image is first read into the frame's scratch as
 * for any download, so the shader sees plain rows whatever the image's usage and format are. */
#include "backends/vulkan/images.h"
#include "backends/vulkan/program.h"

#include <stdlib.h>

_Static_assert(sizeof(gf_recipe) <= 128, "every device has that much room for push constants");

struct gf_converter {
    size_t largest_range; /* of a storage buffer */
};

static const uint32_t code[] = {
#include "backends/vulkan/shaders/convert.inc"
};
static const gf_vulkan_shader shader = {GF_VULKAN_CONVERT, code, sizeof code,
                                        VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sizeof(gf_recipe)};

ferry_status gf_vulkan_converter_create(gf_device *base, gf_converter **converter)
{
    gf_vulkan_device *device = gf_vulkan(base);
    GF_TRY(gf_vulkan_compile(device, &shader));
    VkPhysicalDeviceProperties properties;
    device->vk.GetPhysicalDeviceProperties(device->native.physical_device, &properties);
    *converter = malloc(sizeof **converter);
    if (!*converter)
        return gf_out_of_memory("a converter");
    (*converter)->largest_range = properties.limits.maxStorageBufferRange;
    return FERRY_OK;
}

void gf_vulkan_converter_destroy(gf_device *device, gf_converter *converter)
{
    (void)device;
    free(converter);
}

size_t gf_vulkan_converter_needs(gf_device *base, gf_converter *converter,
                                 const gf_image_access *access, const gf_recipe *recipe)
{
    const gf_vulkan_device *device = gf_vulkan(base);
    size_t source_bytes = gf_recipe_source_bytes(recipe);
    gf_vulkan_plan plan;
    bool can = gf_vulkan_access_plan(device, access, &plan) == FERRY_OK &&
               (device->traits.families[plan.queue.family].queueFlags & VK_QUEUE_COMPUTE_BIT) &&
               GF_MAX(source_bytes, gf_recipe_result_bytes(recipe)) <= converter->largest_range;
    return can ? source_bytes : 0;
}

static void after_writes(gf_vulkan_device *device, VkCommandBuffer commands,
                         VkPipelineStageFlags stages, VkAccessFlags access)
{
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask =
                                   VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_SHADER_WRITE_BIT,
                               .dstAccessMask = access};
    device->vk.CmdPipelineBarrier(
        commands, VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, stages, 0,
        1, &barrier, 0, NULL, 0, NULL);
}

ferry_status gf_vulkan_record_conversion(gf_vulkan_device *device,
                                         const gf_vulkan_conversion *conversion, VkBuffer result,
                                         gf_vulkan_arguments *arguments, VkCommandBuffer commands)
{
    const gf_recipe *recipe = conversion->recipe;
    VkDescriptorBufferInfo from = {conversion->source, 0, gf_recipe_source_bytes(recipe)};
    VkDescriptorBufferInfo to = {result, 0, gf_recipe_result_bytes(recipe)};
    GF_TRY(gf_vulkan_arguments_set(device, &shader, NULL, &from, &to, arguments));
    VkExtent2D groups;
    gf_recipe_groups(recipe, &groups.width, &groups.height);
    after_writes(device, commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT);
    gf_vulkan_dispatch(device, commands, &shader, arguments->set, recipe, groups);
    after_writes(device, commands, VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                 VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_HOST_READ_BIT);
    return FERRY_OK;
}
