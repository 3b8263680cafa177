/* The functions of <gpuferry/vulkan.h>, which pass handles in and out. */
#include "api/api.h"
#include "backends/vulkan/images.h"

#include <stdlib.h>

ferry_status ferry_vulkan_attach(const ferry_vulkan_device *device,
                                 const ferry_open_options *options, ferry_context **context)
{
    GF_REQUIRE(context);
    *context = NULL;
    GF_REQUIRE(device);
    ferry_vulkan_device given;
    GF_TRY(GF_READ_STRUCT(ferry_vulkan_device, &given, device));
    GF_REQUIRE(given.instance);
    GF_REQUIRE(given.physical_device);
    GF_REQUIRE(given.device);
    GF_TRY(gf_check_flags(given.features,
                          FERRY_VULKAN_TIMELINE_SEMAPHORES | FERRY_VULKAN_HOST_IMPORT,
                          "ferry_vulkan_device.features"));
    GF_TRY(gf_process_check());
    gf_device *attached = NULL;
    gf_stream *stream = NULL;
    GF_TRY(gf_vulkan_device_attach(&given, &attached));
    ferry_status status = gf_vulkan_stream_create(gf_vulkan(attached), given.queue, &stream);
    if (status == FERRY_OK)
        return gf_context_create(attached, stream, options, context);
    gf_vulkan_backend.close(attached);
    return status;
}

ferry_status ferry_vulkan_device_describe(ferry_context *context, ferry_vulkan_device *device)
{
    GF_REQUIRE(device);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_vulkan_backend));
    return gf_call_end(
        &call, GF_WRITE_STRUCT(ferry_vulkan_device, device, &gf_vulkan(call.device)->native));
}

ferry_status ferry_vulkan_queue_create(ferry_context *context, ferry_vulkan_queue followed,
                                       const ferry_queue_options *options, ferry_queue **queue)
{
    GF_REQUIRE(queue);
    *queue = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_vulkan_backend));
    gf_stream *stream = NULL;
    ferry_status status = gf_vulkan_stream_create(gf_vulkan(call.device), followed, &stream);
    if (status == FERRY_OK)
        status = gf_queue_create(&call, stream, options, queue);
    return gf_call_end(&call, status);
}

static ferry_status wrap_buffer(gf_call *call, const ferry_vulkan_buffer *native,
                                ferry_buffer **buffer)
{
    ferry_vulkan_buffer given;
    GF_TRY(GF_READ_STRUCT(ferry_vulkan_buffer, &given, native));
    GF_TRY(gf_check_flags(given.flags, 0, "ferry_vulkan_buffer.flags"));
    if (!given.handle || given.size == 0)
        return gf_fail(FERRY_ERROR_INVALID, "a ferry_vulkan_buffer needs a handle and a size");
    gf_vulkan_buffer *wrapper = malloc(sizeof *wrapper);
    if (!wrapper)
        return gf_out_of_memory("a buffer");
    const ferry_vulkan_device *device = &gf_vulkan(call->device)->native;
    bool one_family = device->transfer_queues[0].family == device->queue.family &&
                      device->transfer_queues[1].family == device->queue.family;
    *wrapper =
        (gf_vulkan_buffer){.handle = given.handle, .exclusive = !given.concurrent && !one_family};
    return gf_buffer_adopt(call, (gf_memory *)wrapper, given.size, true, buffer);
}

ferry_status ferry_vulkan_buffer_wrap(ferry_context *context, const ferry_vulkan_buffer *native,
                                      ferry_buffer **buffer)
{
    GF_REQUIRE(buffer);
    *buffer = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_vulkan_backend));
    return gf_call_end(&call, wrap_buffer(&call, native, buffer));
}

static ferry_status wrap_image(gf_call *call, const ferry_vulkan_image *native, ferry_image **image)
{
    ferry_vulkan_image given;
    GF_TRY(GF_READ_STRUCT(ferry_vulkan_image, &given, native));
    if (!given.handle)
        return gf_fail(FERRY_ERROR_INVALID, "a ferry_vulkan_image needs a handle");
    GF_TRY(gf_check_flags(given.flags, 0, "ferry_vulkan_image.flags"));
    ferry_image_info info = {.struct_size = sizeof info,
                             .format = gf_vulkan_format_layout((VkFormat)given.format),
                             .width = given.width,
                             .height = given.height,
                             .depth = given.depth,
                             .layers = given.layers,
                             .levels = given.levels,
                             .samples = given.samples};
    if (info.format == FERRY_FORMAT_NONE)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "the VkFormat %u is none of gpuferry's formats",
                       given.format);
    gf_vulkan_texture *texture = malloc(sizeof *texture);
    if (!texture)
        return gf_out_of_memory("an image");
    *texture = (gf_vulkan_texture){.serial = ++gf_vulkan(call->device)->textures_made,
                                   .handle = given.handle,
                                   .format = (VkFormat)given.format,
                                   .usage = given.usage,
                                   .layout = (VkImageLayout)given.layout};
    return gf_image_adopt(call, (gf_texture *)texture, &info, image);
}

ferry_status ferry_vulkan_image_wrap(ferry_context *context, const ferry_vulkan_image *native,
                                     ferry_image **image)
{
    GF_REQUIRE(image);
    *image = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_vulkan_backend));
    return gf_call_end(&call, wrap_image(&call, native, image));
}

ferry_vk_buffer ferry_vulkan_buffer_handle(ferry_buffer *buffer)
{
    gf_vulkan_buffer *ours = (gf_vulkan_buffer *)gf_buffer_memory(buffer, &gf_vulkan_backend);
    return ours ? ours->handle : VK_NULL_HANDLE;
}

ferry_vk_image ferry_vulkan_image_handle(ferry_image *image)
{
    gf_vulkan_texture *ours = (gf_vulkan_texture *)gf_image_texture(image, &gf_vulkan_backend);
    return ours ? ours->handle : VK_NULL_HANDLE;
}

static ferry_status watch(gf_call *call, VkFence fence, ferry_vulkan_semaphore semaphore,
                          ferry_ticket *ticket)
{
    gf_vulkan_device *device = gf_vulkan(call->device);
    if (!fence && !semaphore.handle)
        return gf_fail(FERRY_ERROR_INVALID, "the fence or semaphore is NULL");
    if (semaphore.handle && !(device->native.features & FERRY_VULKAN_TIMELINE_SEMAPHORES))
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the device lacks FERRY_VULKAN_TIMELINE_SEMAPHORES");
    if (semaphore.handle && semaphore.value == 0)
        return gf_fail(FERRY_ERROR_INVALID, "the host cannot watch a binary semaphore");
    gf_vulkan_job *job = NULL;
    GF_TRY(gf_vulkan_job_begin(device, GF_VULKAN_NO_COMMANDS, &job));
    job->watched_fence = fence;
    job->watched_semaphore = semaphore;
    return gf_ticket_adopt(call, (gf_fence *)job, ticket);
}

static ferry_status make_ticket(ferry_context *context, VkFence fence,
                                ferry_vulkan_semaphore semaphore, ferry_ticket *ticket)
{
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_vulkan_backend));
    return gf_call_end(&call, watch(&call, fence, semaphore, ticket));
}

ferry_status ferry_vulkan_ticket_from_fence(ferry_context *context, VkFence fence,
                                            ferry_ticket *ticket)
{
    GF_REQUIRE(ticket);
    return make_ticket(context, fence, (ferry_vulkan_semaphore){0}, ticket);
}

ferry_status ferry_vulkan_ticket_from_semaphore(ferry_context *context,
                                                ferry_vulkan_semaphore semaphore,
                                                ferry_ticket *ticket)
{
    GF_REQUIRE(ticket);
    return make_ticket(context, VK_NULL_HANDLE, semaphore, ticket);
}
