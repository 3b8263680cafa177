/* Records a Vulkan swapchain as H.264, across a resize:
 *
 *     vulkan_record out.h264 && ffplay out.h264
 *
 * Each image is read between its drawing and its present, scaled to the video's size and made NV12.
 */
#include "recorder.h"
#include "swapchain.h"

#include <gpuferry/vulkan.h>

static renderer gpu;
static swapchain chain;
static ferry_context *context;
static ferry_vulkan_device device;
static ferry_image *images[MOST_IMAGES];

static void attach(void)
{
    device = (ferry_vulkan_device){
        .struct_size = sizeof device,
        .instance = gpu.instance,
        .physical_device = gpu.physical_device,
        .device = gpu.device,
        .queue = {gpu.queue, gpu.family},
        .transfer_queues = {{gpu.transfer_queue, gpu.transfer_family}},
    };
    check(ferry_vulkan_attach(&device, NULL, &context));
    check(ferry_vulkan_device_describe(context, &device)); /* for the queue's lock */
}

static void open_swapchain(const window *shown)
{
    chain = swapchain_create(&gpu, shown);
    for (uint32_t i = 0; i < chain.count; i++) {
        ferry_vulkan_image native = {.struct_size = sizeof native,
                                     .handle = chain.images[i],
                                     .format = SWAPCHAIN_FORMAT,
                                     .usage = SWAPCHAIN_USAGE,
                                     .layout = DRAWN_LAYOUT,
                                     .width = chain.size.width,
                                     .height = chain.size.height};
        check(ferry_vulkan_image_wrap(context, &native, &images[i]));
    }
}

/* Once the queue is idle, frames that are still in flight have left their images. */
static void close_swapchain(void)
{
    device.lock_queue(device.user_data, gpu.queue);
    vkQueueWaitIdle(gpu.queue);
    device.unlock_queue(device.user_data, gpu.queue);
    for (uint32_t i = 0; i < chain.count; i++)
        ferry_image_release(images[i]);
    swapchain_destroy(&gpu, &chain);
}

static void show_and_record(recorder *film, uint32_t index)
{
    device.lock_queue(device.user_data, gpu.queue);
    renderer_submit(&gpu);
    device.unlock_queue(device.user_data, gpu.queue);

    /* gpuferry follows the queue, so it needs no semaphore to wait for. The present does. */
    ferry_vulkan_image_sync sync = {
        .head.type = FERRY_VULKAN_IMAGE_SYNC,
        .final_layout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR,
        .signal_count = 1,
        .signals = &(ferry_vulkan_semaphore){.handle = chain.presentable[index]}};
    ferry_copy_options options = {.struct_size = sizeof options, .next = &sync.head};
    recorder_add(film, images[index], 0, &options);

    device.lock_queue(device.user_data, gpu.queue);
    renderer_present(&gpu, &chain, index);
    device.unlock_queue(device.user_data, gpu.queue);
}

int main(int argc, char **argv)
{
    const char *path = read_arguments(argc, argv);
    Display *display = open_display();
    int screen = DefaultScreen(display);
    window shown =
        window_open(display, DefaultVisual(display, screen), DefaultDepth(display, screen));
    gpu = renderer_create(&shown);
    attach();
    open_swapchain(&shown);
    recorder *film = recorder_start(context, path, shown.width, shown.height);

    for (uint32_t frame = 0, index = 0; frame < FRAMES; frame++) {
        for (bool resized = window_update(&shown, frame);
             resized || !renderer_record(&gpu, &chain, frame, &index); resized = false) {
            close_swapchain();
            open_swapchain(&shown);
        }
        show_and_record(film, index);
    }

    recorder_finish(film);
    close_swapchain();
    check(ferry_close(context));
    renderer_destroy(&gpu);
    XCloseDisplay(display);
    return EXIT_SUCCESS;
}
