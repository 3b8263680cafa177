/* Stands in for the back end in a build without Vulkan's headers, and exports the same symbols. */
#include "backend/backend.h"

#include <gpuferry/vulkan.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define ABSENT gf_fail(FERRY_ERROR_UNSUPPORTED, "this gpuferry was built without Vulkan's headers")

static ferry_status describe(size_t index, ferry_device_info *info)
{
    return ABSENT;
}

const gf_backend gf_vulkan_backend = {.name = "vulkan", .describe = describe};

ferry_status ferry_vulkan_attach(const ferry_vulkan_device *device,
                                 const ferry_open_options *options, ferry_context **context)
{
    return ABSENT;
}

ferry_status ferry_vulkan_device_describe(ferry_context *context, ferry_vulkan_device *device)
{
    return ABSENT;
}

ferry_status ferry_vulkan_queue_create(ferry_context *context, ferry_vulkan_queue followed,
                                       const ferry_queue_options *options, ferry_queue **queue)
{
    return ABSENT;
}

ferry_status ferry_vulkan_buffer_wrap(ferry_context *context, const ferry_vulkan_buffer *native,
                                      ferry_buffer **buffer)
{
    return ABSENT;
}

ferry_status ferry_vulkan_image_wrap(ferry_context *context, const ferry_vulkan_image *native,
                                     ferry_image **image)
{
    return ABSENT;
}

ferry_vk_buffer ferry_vulkan_buffer_handle(ferry_buffer *buffer)
{
    return 0;
}

ferry_vk_image ferry_vulkan_image_handle(ferry_image *image)
{
    return 0;
}

ferry_status ferry_vulkan_ticket_from_fence(ferry_context *context, ferry_vk_fence fence,
                                            ferry_ticket *ticket)
{
    return ABSENT;
}

ferry_status ferry_vulkan_ticket_from_semaphore(ferry_context *context,
                                                ferry_vulkan_semaphore semaphore,
                                                ferry_ticket *ticket)
{
    return ABSENT;
}

/* NOLINTEND(misc-unused-parameters) */
