/* A renderer, and the ways in which Vulkan programs read its frames by hand. */
#include "baselines/frames.h"

#ifdef WITH_VULKAN
#include "baselines/vulkan.h"
#include "support/failure.h"

#include <string.h>

#define DRAWN VK_IMAGE_LAYOUT_GENERAL
#define READABLE VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL
#define USAGE                                                       \
    (VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_STORAGE_BIT | \
     VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT)

static const VkImageSubresourceRange all_texels = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

typedef struct target {
    VkImage image;
    VkDeviceMemory memory;
    canvas canvas;
} target;

static VkExtent3D extent;
static target screen;
static batch draws[FRAMES_IN_FLIGHT + 1];
static size_t draw_count;

static target target_create(sharing shared)
{
    target made;
    VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .imageType = VK_IMAGE_TYPE_2D,
                              .format = VK_FORMAT_R8G8B8A8_UNORM,
                              .extent = extent,
                              .mipLevels = 1,
                              .arrayLayers = 1,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .usage = USAGE,
                              .sharingMode = shared.mode,
                              .queueFamilyIndexCount = shared.count,
                              .pQueueFamilyIndices = shared.families};
    VK(CreateImage, &info, NULL, &made.image);
    VkMemoryRequirements needs;
    vk.GetImageMemoryRequirements(vulkan.device, made.image, &needs);
    made.memory = vulkan_allocate(needs, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    VK(BindImageMemory, made.image, made.memory, 0);
    made.canvas = canvas_create(made.image, extent);
    return made;
}

static void target_destroy(target doomed)
{
    canvas_destroy(&doomed.canvas);
    vk.DestroyImage(vulkan.device, doomed.image, NULL);
    vk.FreeMemory(vulkan.device, doomed.memory, NULL);
}

static void change_layout(VkCommandBuffer commands, VkImage image, VkImageLayout from,
                          VkImageLayout to)
{
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                    .dstAccessMask = to == DRAWN ? VK_ACCESS_SHADER_WRITE_BIT
                                                                 : VK_ACCESS_TRANSFER_READ_BIT,
                                    .oldLayout = from,
                                    .newLayout = to,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = image,
                                    .subresourceRange = all_texels};
    VkPipelineStageFlags stages =
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    vk.CmdPipelineBarrier(commands, stages, stages, 0, 0, NULL, 0, NULL, 1, &barrier);
}

static void record_draw(VkCommandBuffer commands, const target *drawn, uint32_t colour)
{
    change_layout(commands, drawn->image, VK_IMAGE_LAYOUT_UNDEFINED, DRAWN);
    canvas_paint(commands, &drawn->canvas, colour);
    change_layout(commands, drawn->image, DRAWN, READABLE);
}

/* ---- The renderer ---- */

static ferry_image *open_renderer(ferry_context *context, uint32_t width, uint32_t height)
{
    VkPhysicalDeviceProperties properties;
    vk.GetPhysicalDeviceProperties(vulkan.physical_device, &properties);
    if (MAX(width, height) > properties.limits.maxImageDimension2D)
        refuse("--resolution: this device's images have sides of at most %u",
               properties.limits.maxImageDimension2D);
    extent = (VkExtent3D){width, height, 1};
    screen = target_create((sharing){0});
    for (size_t i = 0; i < COUNT(draws); i++)
        draws[i] = batch_create(vulkan.queue);
    ferry_vulkan_image native = {.struct_size = sizeof native,
                                 .handle = screen.image,
                                 .format = VK_FORMAT_R8G8B8A8_UNORM,
                                 .usage = USAGE,
                                 .layout = READABLE,
                                 .width = width,
                                 .height = height};
    ferry_image *image = NULL;
    must(ferry_vulkan_image_wrap(context, &native, &image));
    return image;
}

static void close_renderer(void)
{
    for (size_t i = 0; i < COUNT(draws); i++)
        batch_destroy(&draws[i]);
    target_destroy(screen);
}

static const ferry_extension *draw(uint32_t colour)
{
    batch *next = &draws[draw_count++ % COUNT(draws)];
    record_draw(batch_begin(next), &screen, colour);
    batch_submit(next, VK_NULL_HANDLE, VK_NULL_HANDLE);
    return NULL;
}

/* ---- The readers, which take turns with the same slots ---- */

static struct slot {
    target own;
    VkSemaphore drawn;
    batch render;
    batch transfer;
    host_buffer pixels;
    void *dst;
} slots[FRAMES_IN_FLIGHT];
static int open_readers;

static bool open_slots(uint32_t width, uint32_t height)
{
    for (struct slot *slot = slots; slot < slots + COUNT(slots) && open_readers == 0; slot++) {
        slot->own = target_create(vulkan_sharing());
        VK(CreateSemaphore,
           &(VkSemaphoreCreateInfo){.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO}, NULL,
           &slot->drawn);
        slot->render = batch_create(vulkan.queue);
        slot->transfer = batch_create(vulkan.transfer_queues[1]);
        slot->pixels = host_buffer_create((size_t)width * height * 4);
    }
    open_readers++;
    return true;
}

static void close_slots(void)
{
    open_readers--;
    for (struct slot *slot = slots; slot < slots + COUNT(slots) && open_readers == 0; slot++) {
        batch_destroy(&slot->render);
        batch_destroy(&slot->transfer);
        vk.DestroySemaphore(vulkan.device, slot->drawn, NULL);
        host_buffer_destroy(&slot->pixels);
        target_destroy(slot->own);
    }
}

static void record_read(const batch *work, VkImage image, const struct slot *slot)
{
    VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = extent};
    vk.CmdCopyImageToBuffer(work->commands, image, READABLE, slot->pixels.buffer, 1, &region);
    batch_before_host_reads(work);
}

/* The limit: each slot has a target of its own, so the transfer queue never waits for a draw. */
static void start_on_transfer_queue(int index, uint32_t colour, void *dst)
{
    (void)dst;
    struct slot *slot = &slots[index];
    record_draw(batch_begin(&slot->render), &slot->own, colour);
    batch_submit(&slot->render, VK_NULL_HANDLE, slot->drawn);
    batch_begin(&slot->transfer);
    record_read(&slot->transfer, slot->own.image, slot);
    batch_submit(&slot->transfer, slot->drawn, VK_NULL_HANDLE);
}

static void start_on_render_queue(int index, uint32_t colour, void *dst)
{
    struct slot *slot = &slots[index];
    slot->dst = dst;
    record_draw(batch_begin(&slot->render), &screen, colour);
    record_read(&slot->render, screen.image, slot);
    batch_submit(&slot->render, VK_NULL_HANDLE, VK_NULL_HANDLE);
}

static const void *finish_in_place(int index)
{
    batch_wait(&slots[index].render);
    batch_wait(&slots[index].transfer);
    return slots[index].pixels.host;
}

static const void *finish_with_memcpy(int index)
{
    return memcpy(slots[index].dst, finish_in_place(index), slots[index].pixels.size);
}

static const frame_reader by_hand[] = {
    {"pinned", open_slots, close_slots, start_on_transfer_queue, finish_in_place},
    {"one-queue", open_slots, close_slots, start_on_render_queue, finish_in_place},
    {"memcpy", open_slots, close_slots, start_on_render_queue, finish_with_memcpy},
};

const native_frames vulkan_frames = {
    .open = open_renderer,
    .close = close_renderer,
    .draw = draw,
    .readers = {&by_hand[0], &by_hand[1], &by_hand[2],
#ifdef WITH_PLACEBO
                &placebo_reader
#endif
    },
#ifdef WITH_PLACEBO
    .nv12_reader = &placebo_nv12_reader,
#endif
};
#endif
