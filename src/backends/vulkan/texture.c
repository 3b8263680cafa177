/* Creating images, and changing their layouts and owners. */
#include "backends/vulkan/images.h"

#include <stdlib.h>

static VkImageUsageFlags usage_for(gf_vulkan_device *device, VkFormat format, uint32_t samples)
{
    VkFormatProperties properties;
    device->vk.GetPhysicalDeviceFormatProperties(device->native.physical_device, format,
                                                 &properties);
    VkFormatFeatureFlags has = properties.optimalTilingFeatures;
    if (!(has & VK_FORMAT_FEATURE_TRANSFER_SRC_BIT) || !(has & VK_FORMAT_FEATURE_TRANSFER_DST_BIT))
        return 0;
    VkImageUsageFlags usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    if (has & VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT)
        usage |= VK_IMAGE_USAGE_SAMPLED_BIT;
    if ((has & VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT) && samples == 1)
        usage |= VK_IMAGE_USAGE_STORAGE_BIT;
    if (has & VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT)
        usage |= VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    if (has & VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT)
        usage |= VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    return usage;
}

static ferry_status check_support(gf_vulkan_device *device, const VkImageCreateInfo *info)
{
    VkImageFormatProperties most;
    VkResult result = !info->usage ? VK_ERROR_FORMAT_NOT_SUPPORTED
                                   : device->vk.GetPhysicalDeviceImageFormatProperties(
                                         device->native.physical_device, info->format,
                                         info->imageType, info->tiling, info->usage, 0, &most);
    if (result == VK_ERROR_FORMAT_NOT_SUPPORTED)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "the device has no such images of that format");
    GF_TRY(gf_vulkan_check(result, "vkGetPhysicalDeviceImageFormatProperties"));
    if (info->extent.width > most.maxExtent.width || info->extent.height > most.maxExtent.height ||
        info->extent.depth > most.maxExtent.depth || info->arrayLayers > most.maxArrayLayers ||
        info->mipLevels > most.maxMipLevels)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the device's largest is %ux%ux%u, with %u layers and %u levels",
                       most.maxExtent.width, most.maxExtent.height, most.maxExtent.depth,
                       most.maxArrayLayers, most.maxMipLevels);
    uint32_t samples = info->samples;
    if ((samples & (samples - 1)) || !(samples & most.sampleCounts))
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "the device cannot give it %u samples", samples);
    return FERRY_OK;
}

static ferry_status create_image(gf_vulkan_device *device, gf_vulkan_texture *texture)
{
    const ferry_image_info *shape = &texture->info;
    VkImageCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = shape->depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
        .format = texture->format,
        .extent = {shape->width, shape->height, shape->depth},
        .mipLevels = shape->levels,
        .arrayLayers = shape->layers,
        .samples = (VkSampleCountFlagBits)shape->samples,
        .tiling = VK_IMAGE_TILING_OPTIMAL,
        .usage = texture->usage,
        .sharingMode =
            device->sharer_count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = device->sharer_count,
        .pQueueFamilyIndices = device->sharers,
    };
    GF_TRY(check_support(device, &info));
    VkImage handle = VK_NULL_HANDLE;
    GF_TRY(GF_VK(device, CreateImage, &info, NULL, &handle));

    VkMemoryRequirements needs;
    VkMemoryPropertyFlags properties = 0;
    device->vk.GetImageMemoryRequirements(device->native.device, handle, &needs);
    ferry_status status =
        gf_vulkan_allocate(device, needs, GF_VULKAN_ON_DEVICE, &texture->memory, &properties);
    if (status != FERRY_OK) {
        device->vk.DestroyImage(device->native.device, handle, NULL);
        return status;
    }
    texture->handle = handle;
    return GF_VK(device, BindImageMemory, handle, texture->memory, 0);
}

ferry_status gf_vulkan_texture_allocate(gf_vulkan_device *device, const ferry_image_info *info,
                                        VkFormat format, gf_vulkan_texture **texture)
{
    gf_vulkan_texture *created = malloc(sizeof *created);
    if (!created)
        return gf_out_of_memory("an image");
    *created = (gf_vulkan_texture){.serial = ++device->textures_made,
                                   .format = format,
                                   .usage = usage_for(device, format, info->samples),
                                   .layout = VK_IMAGE_LAYOUT_GENERAL,
                                   .info = *info};
    ferry_status status = create_image(device, created);
    if (status == FERRY_OK) {
        *texture = created;
        return FERRY_OK;
    }
    gf_vulkan_texture_destroy(&device->base, (gf_texture *)created);
    return gf_fail(status, "cannot create a %s image of %ux%ux%u: %s",
                   ferry_format_name(info->format), info->width, info->height, info->depth,
                   ferry_last_error());
}

/* On a transfer queue, so as not to wait for the application's work. */
static ferry_status enter_layout(gf_vulkan_device *device, const gf_vulkan_texture *texture)
{
    ferry_vulkan_queue queue = device->native.transfer_queues[GF_UPLOAD];
    gf_vulkan_job *job = NULL;
    GF_TRY(gf_vulkan_job_begin(device, queue.family, &job));
    gf_vulkan_texture_barrier(device, job->commands.handle, texture,
                              (gf_vulkan_transition){.to = texture->layout});
    GF_TRY(gf_vulkan_job_submit(device, job, queue.handle, NULL, NULL));
    return gf_vulkan_job_finish(device, job);
}

ferry_status gf_vulkan_texture_create(gf_device *base, const ferry_image_info *info,
                                      gf_texture **texture)
{
    gf_vulkan_device *device = gf_vulkan(base);
    VkFormat format = gf_vulkan_format_candidate(info->format, 0);
    /* A device may have a depth format only with stencil. Other variants mean other values. */
    if (gf_format_is_depth(info->format) && !usage_for(device, format, info->samples))
        format = gf_vulkan_format_candidate(info->format, 1);
    gf_vulkan_texture *created = NULL;
    GF_TRY(gf_vulkan_texture_allocate(device, info, format, &created));
    ferry_status status = enter_layout(device, created);
    if (status == FERRY_OK)
        *texture = (gf_texture *)created;
    else
        gf_vulkan_texture_destroy(base, (gf_texture *)created);
    return status;
}

void gf_vulkan_texture_destroy(gf_device *base, gf_texture *texture)
{
    gf_vulkan_device *device = gf_vulkan(base);
    for (gf_vulkan_texture *next = (gf_vulkan_texture *)texture; next;) {
        gf_vulkan_texture *doomed = next;
        next = doomed->resolved;
        device->vk.DestroyImageView(device->native.device, doomed->view, NULL);
        if (doomed->memory) {
            device->vk.DestroyImage(device->native.device, doomed->handle, NULL);
            gf_vulkan_free(device, doomed->memory);
        }
        gf_vulkan_buffer_destroy(device, &doomed->rows);
        free(doomed);
    }
}

void gf_vulkan_texture_barrier(gf_vulkan_device *device, VkCommandBuffer commands,
                               const gf_vulkan_texture *texture, gf_vulkan_transition transition)
{
    bool passes = transition.from_family != transition.to_family;
    VkImageMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        .oldLayout = transition.from,
        .newLayout = transition.to,
        .srcQueueFamilyIndex = passes ? transition.from_family : VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = passes ? transition.to_family : VK_QUEUE_FAMILY_IGNORED,
        .image = texture->handle,
        .subresourceRange = {gf_vulkan_format_aspects(texture->format), 0, VK_REMAINING_MIP_LEVELS,
                             0, VK_REMAINING_ARRAY_LAYERS},
    };
    if (transition.range)
        barrier.subresourceRange = *transition.range;
    device->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                  VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1,
                                  &barrier);
}
