#include "backends/vulkan/pack.h"

#define GROUP_WIDTH 32 /* in texels, as the shader has them */
#define GROUP_HEIGHT 16
#define LARGEST_ROWS (128 * GF_MIB) /* that every device can bind */

static const uint32_t code[] = {
#include "backends/vulkan/shaders/pack.inc"
};
static const gf_vulkan_shader shader = {GF_VULKAN_PACK, code, sizeof code,
                                        VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 4 * sizeof(uint32_t)};

/* A view has the image's own format, and only these two are sure to survive being sampled. */
bool gf_vulkan_pack_suits(const gf_vulkan_device *device, const gf_image_access *access,
                          const gf_vulkan_plan *plan)
{
    const gf_vulkan_texture *texture = (gf_vulkan_texture *)access->texture;
    const ferry_image_info *info = &access->info;
    return (texture->format == VK_FORMAT_R8G8B8A8_UNORM ||
            texture->format == VK_FORMAT_B8G8R8A8_UNORM) &&
           (texture->usage & VK_IMAGE_USAGE_SAMPLED_BIT) && info->samples == 1 &&
           info->depth == 1 && info->layers == 1 && access->box.level == 0 &&
           gf_vulkan_packed_size(access) <= LARGEST_ROWS &&
           plan->layout != VK_IMAGE_LAYOUT_SHARED_PRESENT_KHR &&
           (device->traits.families[plan->queue.family].queueFlags & VK_QUEUE_COMPUTE_BIT);
}

static ferry_status create_view(gf_vulkan_device *device, gf_vulkan_texture *texture)
{
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = texture->handle,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = texture->format,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    if (texture->format == VK_FORMAT_B8G8R8A8_UNORM) /* so that the bytes keep their order */
        info.components =
            (VkComponentMapping){.r = VK_COMPONENT_SWIZZLE_B, .b = VK_COMPONENT_SWIZZLE_R};
    VkImageView view = VK_NULL_HANDLE;
    GF_TRY(GF_VK(device, CreateImageView, &info, NULL, &view));
    texture->view = view;
    return FERRY_OK;
}

ferry_status gf_vulkan_pack_bind(gf_vulkan_device *device, const gf_image_access *access,
                                 VkBuffer rows, gf_vulkan_arguments *arguments)
{
    gf_vulkan_texture *texture = (gf_vulkan_texture *)access->texture;
    gf_lock(&device->programs_lock);
    ferry_status status = texture->view ? FERRY_OK : create_view(device, texture);
    gf_unlock(&device->programs_lock);
    GF_TRY(status);
    VkDescriptorImageInfo image = {.imageView = texture->view,
                                   .imageLayout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    VkDescriptorBufferInfo buffer = {.buffer = rows, .range = gf_vulkan_packed_size(access)};
    return gf_vulkan_arguments_set(device, &shader, &image, NULL, &buffer, arguments);
}

void gf_vulkan_pack_record(gf_vulkan_device *device, VkCommandBuffer commands, const gf_box *box,
                           VkDescriptorSet set)
{
    gf_vulkan_dispatch(device, commands, &shader, set,
                       (const uint32_t[4]){box->x, box->y, box->width, box->height},
                       (VkExtent2D){(box->width + GROUP_WIDTH - 1) / GROUP_WIDTH,
                                    (box->height + GROUP_HEIGHT - 1) / GROUP_HEIGHT});
}
