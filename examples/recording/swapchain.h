/* An ordinary Vulkan program's window, which knows nothing of recording. A failed call dies. */
#ifndef EXAMPLE_SWAPCHAIN_H
#define EXAMPLE_SWAPCHAIN_H

#include "window.h"

#define VK_USE_PLATFORM_XLIB_KHR
#include <vulkan/vulkan.h>

#define MOST_IMAGES 16
#define SWAPCHAIN_FORMAT VK_FORMAT_B8G8R8A8_UNORM
#define SWAPCHAIN_USAGE (VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT)
#define DRAWN_LAYOUT VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL

typedef struct renderer {
    VkInstance instance;
    VkSurfaceKHR surface;
    VkPhysicalDevice physical_device;
    VkDevice device;
    uint32_t family, transfer_family; /* the same, and so are the queues, if there is only one */
    VkQueue queue, transfer_queue;
    VkRenderPass pass;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence drawn;
    VkSemaphore acquired;
} renderer;

typedef struct swapchain {
    VkSwapchainKHR handle;
    VkExtent2D size;
    uint32_t count;
    VkImage images[MOST_IMAGES];
    VkImageView views[MOST_IMAGES];
    VkFramebuffer framebuffers[MOST_IMAGES];
    VkSemaphore presentable[MOST_IMAGES];
} swapchain;

renderer renderer_create(const window *shown);
void renderer_destroy(const renderer *gpu);
swapchain swapchain_create(const renderer *gpu, const window *shown);
void swapchain_destroy(const renderer *gpu, const swapchain *chain); /* with the queue idle */

/* Acquires an image and records a frame for it, or gives false if the swapchain is out of date. */
bool renderer_record(const renderer *gpu, const swapchain *chain, uint32_t frame, uint32_t *index);

/* Only these two touch the queue. The second waits for the image's `presentable`. */
void renderer_submit(const renderer *gpu);
void renderer_present(const renderer *gpu, const swapchain *chain, uint32_t index);

#endif
