#include "swapchain.h"

#include "recorder.h"

#define VK(name, ...) check_vk(vk##name(__VA_ARGS__), "vk" #name)
#define INFO(name, type, ...) (&(Vk##name){.sType = VK_STRUCTURE_TYPE_##type, __VA_ARGS__})

static void check_vk(VkResult result, const char *function)
{
    char code[32];
    snprintf(code, sizeof code, "failed with %d", result);
    if (result < 0)
        die(function, code);
}

static bool find_queues(renderer *gpu)
{
    VkQueueFamilyProperties families[16];
    uint32_t count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical_device, &count, families);
    gpu->family = gpu->transfer_family = count;
    for (uint32_t i = count; i-- > 0;) {
        VkBool32 presents = VK_FALSE;
        VK(GetPhysicalDeviceSurfaceSupportKHR, gpu->physical_device, i, gpu->surface, &presents);
        VkQueueFlags can = families[i].queueFlags;
        if (presents && (can & VK_QUEUE_GRAPHICS_BIT))
            gpu->family = i;
        if ((can & VK_QUEUE_TRANSFER_BIT) &&
            !(can & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)))
            gpu->transfer_family = i;
    }
    gpu->transfer_family = gpu->transfer_family < count ? gpu->transfer_family : gpu->family;
    return gpu->family < count;
}

static void create_device(renderer *gpu)
{
    VkPhysicalDevice devices[16];
    uint32_t count = 16;
    VK(EnumeratePhysicalDevices, gpu->instance, &count, devices);
    bool found = false;
    for (uint32_t i = 0; i < count && !found; i++) {
        gpu->physical_device = devices[i];
        found = find_queues(gpu);
    }
    if (!found)
        die("Vulkan", "no device can draw in the window");
    const float priority = 1;
    VkDeviceQueueCreateInfo queues[2];
    for (size_t i = 0; i < 2; i++)
        queues[i] = *INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
                          .queueFamilyIndex = i ? gpu->transfer_family : gpu->family,
                          .queueCount = 1, .pQueuePriorities = &priority);
    VK(CreateDevice, gpu->physical_device,
       INFO(DeviceCreateInfo, DEVICE_CREATE_INFO,
            .queueCreateInfoCount = gpu->transfer_family == gpu->family ? 1 : 2,
            .pQueueCreateInfos = queues, .enabledExtensionCount = 1,
            .ppEnabledExtensionNames = (const char *[]){VK_KHR_SWAPCHAIN_EXTENSION_NAME}),
       NULL, &gpu->device);
    vkGetDeviceQueue(gpu->device, gpu->family, 0, &gpu->queue);
    vkGetDeviceQueue(gpu->device, gpu->transfer_family, 0, &gpu->transfer_queue);
}

static void create_pass(renderer *gpu)
{
    VkAttachmentDescription target = {.format = SWAPCHAIN_FORMAT,
                                      .samples = VK_SAMPLE_COUNT_1_BIT,
                                      .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                      .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                      .finalLayout = DRAWN_LAYOUT};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1,
                                    .pColorAttachments = &(VkAttachmentReference){0, DRAWN_LAYOUT}};
    VkSubpassDependency after_acquiring = {
        .srcSubpass = VK_SUBPASS_EXTERNAL,
        .srcStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
        .dstStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
        .dstAccessMask = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT};
    VK(CreateRenderPass, gpu->device,
       INFO(RenderPassCreateInfo, RENDER_PASS_CREATE_INFO, .attachmentCount = 1,
            .pAttachments = &target, .subpassCount = 1, .pSubpasses = &subpass,
            .dependencyCount = 1, .pDependencies = &after_acquiring),
       NULL, &gpu->pass);
}

static VkSemaphore new_semaphore(const renderer *gpu)
{
    VkSemaphore semaphore = VK_NULL_HANDLE;
    VK(CreateSemaphore, gpu->device, INFO(SemaphoreCreateInfo, SEMAPHORE_CREATE_INFO, .flags = 0),
       NULL, &semaphore);
    return semaphore;
}

renderer renderer_create(const window *shown)
{
    renderer gpu = {0};
    const char *extensions[] = {VK_KHR_SURFACE_EXTENSION_NAME, VK_KHR_XLIB_SURFACE_EXTENSION_NAME};
    VK(CreateInstance,
       INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO,
            .pApplicationInfo =
                INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1),
            .enabledExtensionCount = 2, .ppEnabledExtensionNames = extensions),
       NULL, &gpu.instance);
    VK(CreateXlibSurfaceKHR, gpu.instance,
       INFO(XlibSurfaceCreateInfoKHR, XLIB_SURFACE_CREATE_INFO_KHR, .dpy = shown->display,
            .window = shown->handle),
       NULL, &gpu.surface);
    create_device(&gpu);
    create_pass(&gpu);
    VK(CreateCommandPool, gpu.device,
       INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = gpu.family), NULL,
       &gpu.pool);
    VK(AllocateCommandBuffers, gpu.device,
       INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = gpu.pool,
            .commandBufferCount = 1),
       &gpu.commands);
    VK(CreateFence, gpu.device,
       INFO(FenceCreateInfo, FENCE_CREATE_INFO, .flags = VK_FENCE_CREATE_SIGNALED_BIT), NULL,
       &gpu.drawn);
    gpu.acquired = new_semaphore(&gpu);
    return gpu;
}

void renderer_destroy(const renderer *gpu)
{
    vkDestroySemaphore(gpu->device, gpu->acquired, NULL);
    vkDestroyFence(gpu->device, gpu->drawn, NULL);
    vkDestroyCommandPool(gpu->device, gpu->pool, NULL);
    vkDestroyRenderPass(gpu->device, gpu->pass, NULL);
    vkDestroyDevice(gpu->device, NULL);
    vkDestroySurfaceKHR(gpu->instance, gpu->surface, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}

swapchain swapchain_create(const renderer *gpu, const window *shown)
{
    VkSurfaceCapabilitiesKHR surface;
    VK(GetPhysicalDeviceSurfaceCapabilitiesKHR, gpu->physical_device, gpu->surface, &surface);
    if ((surface.supportedUsageFlags & SWAPCHAIN_USAGE) != SWAPCHAIN_USAGE)
        die("Vulkan", "this window's images cannot be copied from");
    swapchain chain = {.size = surface.currentExtent, .count = MOST_IMAGES};
    if (chain.size.width == UINT32_MAX) /* the swapchain decides */
        chain.size = (VkExtent2D){shown->width, shown->height};
    /* Clipping would leave what other windows hide undefined. */
    VK(CreateSwapchainKHR, gpu->device,
       INFO(SwapchainCreateInfoKHR, SWAPCHAIN_CREATE_INFO_KHR, .surface = gpu->surface,
            .minImageCount = surface.minImageCount, .imageFormat = SWAPCHAIN_FORMAT,
            .imageExtent = chain.size, .imageArrayLayers = 1, .imageUsage = SWAPCHAIN_USAGE,
            .preTransform = surface.currentTransform,
            .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
            .presentMode = VK_PRESENT_MODE_FIFO_KHR, .clipped = VK_FALSE),
       NULL, &chain.handle);
    VK(GetSwapchainImagesKHR, gpu->device, chain.handle, &chain.count, NULL);
    if (chain.count > MOST_IMAGES)
        die("Vulkan", "the swapchain has too many images");
    VK(GetSwapchainImagesKHR, gpu->device, chain.handle, &chain.count, chain.images);
    for (uint32_t i = 0; i < chain.count; i++) {
        VK(CreateImageView, gpu->device,
           INFO(ImageViewCreateInfo, IMAGE_VIEW_CREATE_INFO, .image = chain.images[i],
                .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = SWAPCHAIN_FORMAT,
                .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}),
           NULL, &chain.views[i]);
        VK(CreateFramebuffer, gpu->device,
           INFO(FramebufferCreateInfo, FRAMEBUFFER_CREATE_INFO, .renderPass = gpu->pass,
                .attachmentCount = 1, .pAttachments = &chain.views[i], .width = chain.size.width,
                .height = chain.size.height, .layers = 1),
           NULL, &chain.framebuffers[i]);
        chain.presentable[i] = new_semaphore(gpu);
    }
    return chain;
}

void swapchain_destroy(const renderer *gpu, const swapchain *chain)
{
    for (uint32_t i = 0; i < chain->count; i++) {
        vkDestroySemaphore(gpu->device, chain->presentable[i], NULL);
        vkDestroyFramebuffer(gpu->device, chain->framebuffers[i], NULL);
        vkDestroyImageView(gpu->device, chain->views[i], NULL);
    }
    vkDestroySwapchainKHR(gpu->device, chain->handle, NULL);
}

static void draw(const renderer *gpu, VkExtent2D size, uint32_t frame)
{
    for (int i = 0; i < PATCHES; i++) {
        patch part = patch_of(size.width, size.height, frame, i);
        const float *rgba = part.colour;
        VkClearAttachment colour = {.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT,
                                    .clearValue.color = {{rgba[0], rgba[1], rgba[2], rgba[3]}}};
        VkClearRect area = {
            {{part.x, part.y}, {(uint32_t)part.width, (uint32_t)part.height}}, 0, 1};
        if (part.width > 0 && part.height > 0)
            vkCmdClearAttachments(gpu->commands, 1, &colour, 1, &area);
    }
}

bool renderer_record(const renderer *gpu, const swapchain *chain, uint32_t frame, uint32_t *index)
{
    VK(WaitForFences, gpu->device, 1, &gpu->drawn, VK_TRUE, UINT64_MAX);
    VkResult result = vkAcquireNextImageKHR(gpu->device, chain->handle, UINT64_MAX, gpu->acquired,
                                            VK_NULL_HANDLE, index);
    if (result == VK_ERROR_OUT_OF_DATE_KHR)
        return false;
    check_vk(result, "vkAcquireNextImageKHR");
    VK(ResetFences, gpu->device, 1, &gpu->drawn);
    VK(ResetCommandPool, gpu->device, gpu->pool, 0);
    VK(BeginCommandBuffer, gpu->commands,
       INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = 0));
    vkCmdBeginRenderPass(gpu->commands,
                         INFO(RenderPassBeginInfo, RENDER_PASS_BEGIN_INFO, .renderPass = gpu->pass,
                              .framebuffer = chain->framebuffers[*index],
                              .renderArea.extent = chain->size, .clearValueCount = 1,
                              .pClearValues = &(VkClearValue){.color = {{0, 0, 0, 1}}}),
                         VK_SUBPASS_CONTENTS_INLINE);
    draw(gpu, chain->size, frame);
    vkCmdEndRenderPass(gpu->commands);
    VK(EndCommandBuffer, gpu->commands);
    return true;
}

void renderer_submit(const renderer *gpu)
{
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
    VK(QueueSubmit, gpu->queue, 1,
       INFO(SubmitInfo, SUBMIT_INFO, .waitSemaphoreCount = 1, .pWaitSemaphores = &gpu->acquired,
            .pWaitDstStageMask = &stage, .commandBufferCount = 1,
            .pCommandBuffers = &gpu->commands),
       gpu->drawn);
}

void renderer_present(const renderer *gpu, const swapchain *chain, uint32_t index)
{
    VkResult result = vkQueuePresentKHR(
        gpu->queue, INFO(PresentInfoKHR, PRESENT_INFO_KHR, .waitSemaphoreCount = 1,
                         .pWaitSemaphores = &chain->presentable[index], .swapchainCount = 1,
                         .pSwapchains = &chain->handle, .pImageIndices = &index));
    if (result != VK_ERROR_OUT_OF_DATE_KHR) /* which the next frame finds out too */
        check_vk(result, "vkQueuePresentKHR");
}
