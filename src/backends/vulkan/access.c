/* Reading an image transfer's options, and refusing what Vulkan cannot do. */
#include "backends/vulkan/images.h"

#include "base/options.h"

#include <string.h>

_Static_assert(sizeof(gf_vulkan_plan) <= sizeof((gf_image_access *)0)->own, "the plan must fit");

static ferry_status read_semaphores(const gf_vulkan_device *device,
                                    const ferry_vulkan_semaphore *given, uint32_t count,
                                    const char *name, gf_vulkan_semaphores *read)
{
    if (count > FERRY_VULKAN_MAX_SEMAPHORES)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_vulkan_image_sync has %u %s; the most is %d",
                       count, name, FERRY_VULKAN_MAX_SEMAPHORES);
    for (uint32_t i = 0; i < count; i++) {
        if (!given || !given[i].handle)
            return gf_fail(FERRY_ERROR_INVALID, "ferry_vulkan_image_sync.%s[%u] is NULL", name, i);
        if (given[i].value && !(device->native.features & FERRY_VULKAN_TIMELINE_SEMAPHORES))
            return gf_fail(FERRY_ERROR_UNSUPPORTED,
                           "ferry_vulkan_image_sync.%s[%u] has a value, but the device lacks "
                           "FERRY_VULKAN_TIMELINE_SEMAPHORES",
                           name, i);
        read->handles[i] = given[i].handle;
        read->values[i] = given[i].value;
    }
    read->count = count;
    return FERRY_OK;
}

static ferry_status check_family(const gf_vulkan_device *device, uint32_t family)
{
    if (family < device->traits.family_count || family == VK_QUEUE_FAMILY_EXTERNAL ||
        family == VK_QUEUE_FAMILY_FOREIGN_EXT)
        return FERRY_OK;
    return gf_fail(FERRY_ERROR_INVALID, "the device has no queue family %u to share an image with",
                   family);
}

static ferry_status read_layouts(const gf_image_access *access, const ferry_vulkan_image_sync *sync,
                                 gf_vulkan_plan *plan)
{
    const gf_vulkan_texture *texture = (gf_vulkan_texture *)access->texture;
    plan->layout = sync->layout ? (VkImageLayout)sync->layout : texture->layout;
    plan->final_layout = sync->final_layout ? (VkImageLayout)sync->final_layout : plan->layout;
    if (sync->flags & FERRY_VULKAN_DISCARD) {
        if (access->direction == GF_DOWNLOAD || (sync->flags & FERRY_VULKAN_ACQUIRE))
            return gf_fail(FERRY_ERROR_INVALID,
                           "FERRY_VULKAN_DISCARD is for uploads that acquire nothing");
        plan->layout = VK_IMAGE_LAYOUT_UNDEFINED;
    } else if (plan->layout == VK_IMAGE_LAYOUT_UNDEFINED) {
        return gf_fail(FERRY_ERROR_INVALID, "the image's layout is unknown: give it when wrapping, "
                                            "or in a ferry_vulkan_image_sync");
    }
    if (plan->final_layout == VK_IMAGE_LAYOUT_UNDEFINED ||
        plan->final_layout == VK_IMAGE_LAYOUT_PREINITIALIZED)
        return gf_fail(FERRY_ERROR_INVALID,
                       "no image can be left in the layout %d: set "
                       "ferry_vulkan_image_sync.final_layout",
                       plan->final_layout);
    return FERRY_OK;
}

static ferry_status read_options(const gf_vulkan_device *device, const gf_image_access *access,
                                 const ferry_extension *next, gf_vulkan_plan *plan)
{
    ferry_vulkan_image_sync sync = {0};
    if (next && next->type == FERRY_VULKAN_IMAGE_SYNC) {
        sync = *(const ferry_vulkan_image_sync *)next;
        next = next->next;
    }
    GF_TRY(gf_check_no_extension(next, "ferry_copy_options"));
    GF_TRY(gf_check_flags(sync.flags,
                          FERRY_VULKAN_ACQUIRE | FERRY_VULKAN_RELEASE | FERRY_VULKAN_DISCARD,
                          "ferry_vulkan_image_sync.flags"));
    GF_TRY(read_layouts(access, &sync, plan));
    plan->acquire_from = sync.flags & FERRY_VULKAN_ACQUIRE ? sync.acquire_from : plan->queue.family;
    plan->release_to = sync.flags & FERRY_VULKAN_RELEASE ? sync.release_to : plan->queue.family;
    if ((sync.flags & (FERRY_VULKAN_ACQUIRE | FERRY_VULKAN_RELEASE)) &&
        ((gf_vulkan_texture *)access->texture)->memory)
        return gf_fail(FERRY_ERROR_INVALID, "all queue families share an image from "
                                            "ferry_image_create(), so none can own it");
    GF_TRY(check_family(device, plan->acquire_from));
    GF_TRY(check_family(device, plan->release_to));
    GF_TRY(read_semaphores(device, sync.waits, sync.wait_count, "waits", &plan->waits));
    return read_semaphores(device, sync.signals, sync.signal_count, "signals", &plan->signals);
}

static bool is_aligned(uint32_t start, uint32_t length, uint32_t side, uint32_t level,
                       uint32_t unit)
{
    bool reaches_edge = start + length == GF_MAX(side >> level, 1);
    if (unit == 0) /* whole levels only */
        return start == 0 && reaches_edge;
    return start % unit == 0 && (reaches_edge || length % unit == 0);
}

static ferry_status check_granularity(const gf_vulkan_device *device, const gf_image_access *access,
                                      uint32_t family)
{
    VkExtent3D unit = device->traits.families[family].minImageTransferGranularity;
    const ferry_image_info *info = &access->info;
    const gf_box *box = &access->box;
    uint32_t side = gf_format_block_side(info->format);
    if (is_aligned(box->x, box->width, info->width, box->level, unit.width * side) &&
        is_aligned(box->y, box->height, info->height, box->level, unit.height * side) &&
        (info->depth == 1 || is_aligned(box->z, box->depth, info->depth, box->level, unit.depth)))
        return FERRY_OK;
    return gf_fail(FERRY_ERROR_UNSUPPORTED,
                   "queue family %u copies only whole levels, or multiples of %ux%ux%u", family,
                   unit.width, unit.height, unit.depth);
}

static ferry_status check_image(const gf_vulkan_device *device, const gf_image_access *access,
                                uint32_t family)
{
    const gf_vulkan_texture *texture = (gf_vulkan_texture *)access->texture;
    bool upload = access->direction == GF_UPLOAD;
    bool is_depth = gf_format_is_depth(access->info.format);
    bool multisampled = access->info.samples > 1;
    if (!(texture->usage &
          (upload ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : VK_IMAGE_USAGE_TRANSFER_SRC_BIT)))
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the image was made without VK_IMAGE_USAGE_TRANSFER_%s_BIT",
                       upload ? "DST" : "SRC");
    if (is_depth && multisampled)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "Vulkan resolves depth only in a render pass");
    if ((is_depth || multisampled) &&
        !(device->traits.families[family].queueFlags & VK_QUEUE_GRAPHICS_BIT))
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "depth and multisampled images need a graphics queue, and family %u is none",
                       family);
    return check_granularity(device, access, family);
}

ferry_status gf_vulkan_access_prepare(gf_device *base, gf_image_access *access,
                                      const ferry_extension *next)
{
    gf_vulkan_device *device = gf_vulkan(base);
    /* Work that starts later stays on this queue too, since its family owns the image. */
    gf_vulkan_plan plan = {.queue = access->stream ? *(ferry_vulkan_queue *)access->stream
                                                   : device->native.queue};
    bool volume = access->info.depth > 1;
    plan.first_layer = volume ? 0 : access->box.z;
    plan.layer_count = volume ? 1 : access->box.depth;
    GF_TRY(check_image(device, access, plan.queue.family));
    GF_TRY(read_options(device, access, next, &plan));
    memcpy(access->own, &plan, sizeof plan);
    return FERRY_OK;
}

/* Each band leaves the image in the final layout, so that a failure between two leaves it known. */
ferry_status gf_vulkan_access_plan(const gf_vulkan_device *device, const gf_image_access *access,
                                   gf_vulkan_plan *plan)
{
    memcpy(plan, access->own, sizeof *plan);
    if (!access->first) {
        plan->layout = plan->final_layout;
        plan->acquire_from = plan->queue.family;
        plan->waits.count = 0;
    }
    if (!access->last) {
        plan->release_to = plan->queue.family;
        plan->signals.count = 0;
    }
    return check_granularity(device, access, plan->queue.family);
}
