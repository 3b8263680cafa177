#include "rigs/vulkan.h"

#include <string.h>

static const char *start_on_cpu(void)
{
    return vulkan_device_create(false, false, true);
}

static const char *start_disguised(void)
{
    return vulkan_device_create(false, true, false);
}

static const char *start_importing(void)
{
    return vulkan_device_create(false, true, true);
}

static const char *start_as_radv(void)
{
    rig_imports_only_heap = true;
    return start_importing();
}

static const char *start_on_gpu(void)
{
    return vulkan_device_create(true, false, true);
}

static ferry_status attach(const ferry_open_options *options, ferry_context **context)
{
    return ferry_vulkan_attach(&vulkan, options, context);
}

static void write_buffer(ferry_buffer *buffer, size_t offset, const void *src, size_t size)
{
    vulkan_work *work = vulkan_begin(VULKAN_SIDE_QUEUE);
    memcpy(vulkan_give_buffer(work, size, true), src, size);
    vk.CmdCopyBuffer(work->commands, work->buffer, ferry_vulkan_buffer_handle(buffer), 1,
                     &(VkBufferCopy){0, offset, size});
    vulkan_submit_and_wait(work);
}

static void read_buffer(void *dst, ferry_buffer *buffer, size_t offset, size_t size)
{
    vulkan_work *work = vulkan_begin(VULKAN_SIDE_QUEUE);
    const void *landed = vulkan_give_buffer(work, size, true);
    vk.CmdCopyBuffer(work->commands, ferry_vulkan_buffer_handle(buffer), work->buffer, 1,
                     &(VkBufferCopy){offset, 0, size});
    vulkan_submit_and_wait(work);
    memcpy(dst, landed, size);
}

static void fill(int stream, ferry_buffer *buffer, size_t offset, size_t size, unsigned char value)
{
    vulkan_work *work = vulkan_begin(stream);
    vk.CmdFillBuffer(work->commands, ferry_vulkan_buffer_handle(buffer), offset, size,
                     value * 0x01010101U);
    vulkan_submit(work);
}

static void finish(int stream)
{
    vulkan_submit_and_wait(vulkan_begin(stream));
}

static ferry_status wrap_new(ferry_context *context, size_t size, ferry_buffer **buffer)
{
    ferry_vulkan_buffer native = {
        .struct_size = sizeof native, .handle = vulkan_new_buffer(size), .size = size};
    return ferry_vulkan_buffer_wrap(context, &native, buffer);
}

static ferry_status queue_create(ferry_context *context, int stream,
                                 const ferry_queue_options *options, ferry_queue **queue)
{
    return ferry_vulkan_queue_create(context, vulkan_queue(stream), options, queue);
}

static ferry_status ticket_after(ferry_context *context, int stream, ferry_ticket *ticket)
{
    vulkan_work *work = vulkan_begin(stream);
    work->kept = true;
    vulkan_submit(work);
    return ferry_vulkan_ticket_from_fence(context, work->fence, ticket);
}

static ferry_image_info shape_of(ferry_image *image)
{
    ferry_image_info info = {.struct_size = sizeof info};
    assert_ok(ferry_image_describe(image, &info));
    return info;
}

static uint32_t halve(uint32_t side, uint32_t times)
{
    return side >> times ? side >> times : 1;
}

static void write_image(ferry_image *image, uint32_t level, const void *texels)
{
    ferry_image_info info = shape_of(image);
    bool is_depth = info.format >= FERRY_FORMAT_D16 && info.format <= FERRY_FORMAT_D32F;
    VkExtent3D extent = {halve(info.width, level), halve(info.height, level),
                         halve(info.depth, level)};
    VkImageAspectFlags aspect = is_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
    VkBufferImageCopy region = {.imageSubresource = {aspect, level, 0, info.layers},
                                .imageExtent = extent};
    size_t size = ferry_format_row_bytes(info.format, extent.width) *
                  ferry_format_rows(info.format, extent.height) * extent.depth * info.layers;
    vulkan_work *work = vulkan_begin(VULKAN_SIDE_QUEUE);
    memcpy(vulkan_give_buffer(work, size, true), texels, size);
    VkImage handle = ferry_vulkan_image_handle(image);
    VkImageLayout written = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    vulkan_barrier(work, handle, aspect, (vulkan_change){VK_IMAGE_LAYOUT_GENERAL, written, 0, 0});
    vk.CmdCopyBufferToImage(work->commands, work->buffer, handle, written, 1, &region);
    vulkan_barrier(work, handle, aspect, (vulkan_change){written, VK_IMAGE_LAYOUT_GENERAL, 0, 0});
    vulkan_submit_and_wait(work);
}

static void give_framebuffer(vulkan_work *work, ferry_image *image)
{
    ferry_image_info info = shape_of(image);
    VkImageViewCreateInfo view = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = ferry_vulkan_image_handle(image),
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = VK_FORMAT_R8G8B8A8_UNORM,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VK(CreateImageView, vulkan.device, &view, NULL, &work->view);
    VkAttachmentDescription target = {.format = view.format,
                                      .samples = (VkSampleCountFlagBits)info.samples,
                                      .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                      .initialLayout = VK_IMAGE_LAYOUT_GENERAL,
                                      .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    VkAttachmentReference colour = {0, VK_IMAGE_LAYOUT_GENERAL};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &colour};
    VkRenderPassCreateInfo pass = {
        VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, NULL, 0, 1, &target, 1, &subpass, 0, NULL};
    VK(CreateRenderPass, vulkan.device, &pass, NULL, &work->pass);
    VkFramebufferCreateInfo framebuffer = {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                           NULL,
                                           0,
                                           work->pass,
                                           1,
                                           &work->view,
                                           info.width,
                                           info.height,
                                           1};
    VK(CreateFramebuffer, vulkan.device, &framebuffer, NULL, &work->framebuffer);
}

static void paint(ferry_image *image, const ferry_image_region *rectangle, const uint8_t rgba[4])
{
    vulkan_work *work = vulkan_begin(0);
    give_framebuffer(work, image);
    VkClearValue colour;
    for (int i = 0; i < 4; i++)
        colour.color.float32[i] = (float)rgba[i] / 255;
    VkRect2D area = {{(int32_t)rectangle->x, (int32_t)rectangle->y},
                     {rectangle->width, rectangle->height}};
    VkRenderPassBeginInfo begin = {VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                   NULL,
                                   work->pass,
                                   work->framebuffer,
                                   area,
                                   1,
                                   &colour};
    vk.CmdBeginRenderPass(work->commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
    vk.CmdEndRenderPass(work->commands);
    vulkan_submit(work);
}

static void lose_device(void)
{
    vulkan_lose_device(VK_ERROR_DEVICE_LOST);
}

#define VULKAN_RIG(table, title, starter)                                  \
    static const rig table = {.name = (title),                             \
                              .start = (starter),                          \
                              .stop = vulkan_device_destroy,               \
                              .attach = attach,                            \
                              .write = write_buffer,                       \
                              .read = read_buffer,                         \
                              .fill = fill,                                \
                              .finish = finish,                            \
                              .wrap_new = wrap_new,                        \
                              .hold = vulkan_hold,                         \
                              .release = vulkan_release,                   \
                              .queue_create = queue_create,                \
                              .ticket_after = ticket_after,                \
                              .increment_now = vulkan_increment_now,       \
                              .write_image = write_image,                  \
                              .paint = paint,                              \
                              .set_fault_source = vulkan_set_fault_source, \
                              .live_objects = vulkan_live_objects,         \
                              .lose_device = lose_device};                 \
    RIG(table)

VULKAN_RIG(cpu_rig, "vulkan", start_on_cpu)
VULKAN_RIG(disguised_rig, "vulkan-discrete", start_disguised)
VULKAN_RIG(radv_rig, "vulkan-radv", start_as_radv)
VULKAN_RIG(importing_rig, "vulkan-importing", start_importing)
VULKAN_RIG(gpu_rig, "vulkan-gpu", start_on_gpu)
