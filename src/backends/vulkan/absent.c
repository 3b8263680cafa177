#include "backend/absent.h"

#include <gpuferry/vulkan.h>

/* NOLINTBEGIN(misc-unused-parameters) */
GF_ABSENT_BACKEND(vulkan, "Vulkan")
GF_REFUSES(ferry_vulkan_attach, const ferry_vulkan_device *device,
           const ferry_open_options *options, ferry_context **context)
GF_REFUSES(ferry_vulkan_device_describe, ferry_context *context, ferry_vulkan_device *device)
GF_REFUSES(ferry_vulkan_queue_create, ferry_context *context, ferry_vulkan_queue followed,
           const ferry_queue_options *options, ferry_queue **queue)
GF_REFUSES(ferry_vulkan_buffer_wrap, ferry_context *context, const ferry_vulkan_buffer *native,
           ferry_buffer **buffer)
GF_REFUSES(ferry_vulkan_image_wrap, ferry_context *context, const ferry_vulkan_image *native,
           ferry_image **image)
GF_GIVES_NONE(ferry_vk_buffer, ferry_vulkan_buffer_handle, ferry_buffer *buffer)
GF_GIVES_NONE(ferry_vk_image, ferry_vulkan_image_handle, ferry_image *image)
GF_REFUSES(ferry_vulkan_ticket_from_fence, ferry_context *context, ferry_vk_fence fence,
           ferry_ticket *ticket)
GF_REFUSES(ferry_vulkan_ticket_from_semaphore, ferry_context *context,
           ferry_vulkan_semaphore semaphore, ferry_ticket *ticket)
/* NOLINTEND(misc-unused-parameters) */
