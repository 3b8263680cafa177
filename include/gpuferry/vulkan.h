/* gpuferry on Vulkan 1.1 and later. Needs no Vulkan header: `struct VkDevice_T *` is VkDevice, and
 * so on, and Vulkan's enumerations and flags are uint32_t.
 *
 * Ownership. Vulkan counts no references, so what gpuferry is given stays the application's, who
 *            keeps it alive: a device or queue until ferry_close() returns, and anything else until
 *            the tickets that use it have ended. A download that had no ticket or upload to wait
 *            for is done with its image once its queue has been idle.
 * Threads.   gpuferry submits to every queue that it is given, from any thread. Hold the queue's
 *            lock around your own submits, presents and idle waits, and call no gpuferry function
 *            while you hold it. Otherwise as in gpuferry.h.
 * Errors.    As in gpuferry.h. VK_ERROR_DEVICE_LOST is FERRY_ERROR_DEVICE_LOST. Vulkan cannot be
 *            asked about a handle, so a description that is untrue of one goes unnoticed.
 */
#ifndef GPUFERRY_VULKAN_H
#define GPUFERRY_VULKAN_H

#include <gpuferry/image.h>

#ifdef __cplusplus
extern "C" {
#endif

struct VkDevice_T;
struct VkInstance_T;
struct VkPhysicalDevice_T;
struct VkQueue_T;

#if UINTPTR_MAX > UINT32_MAX
typedef struct VkBuffer_T *ferry_vk_buffer;
typedef struct VkFence_T *ferry_vk_fence;
typedef struct VkImage_T *ferry_vk_image;
typedef struct VkSemaphore_T *ferry_vk_semaphore;
#else
typedef uint64_t ferry_vk_buffer, ferry_vk_fence, ferry_vk_image, ferry_vk_semaphore;
#endif
typedef void (*ferry_vk_function)(void);

/* ---- Devices and queues ---- */

typedef struct ferry_vulkan_queue {
    struct VkQueue_T *handle;
    uint32_t family;
} ferry_vulkan_queue;

/* What the device was created with. */
enum {
    FERRY_VULKAN_TIMELINE_SEMAPHORES = 1 << 0, /* the timelineSemaphore feature */
    FERRY_VULKAN_HOST_IMPORT = 1 << 1 /* VK_EXT_external_memory_host, which ferry_pin() needs */
};

typedef struct ferry_vulkan_device {
    size_t struct_size;
    struct VkInstance_T *instance; /* for Vulkan 1.1 or later */
    struct VkPhysicalDevice_T *physical_device;
    struct VkDevice_T *device;
    /* vkGetInstanceProcAddr. Default: that of the system's loader. */
    ferry_vk_function (*get_instance_proc_addr)(struct VkInstance_T *instance, const char *name);
    ferry_vulkan_queue queue; /* where the application renders or computes */
    /* Where bytes cross the link: uploads on the first and downloads on the second. The second
     * defaults to the first, and the first to `queue`, whose work then delays every transfer. */
    ferry_vulkan_queue transfer_queues[2];
    uint32_t features; /* FERRY_VULKAN_ bits */
    /* Both or neither. Default: the context's own locks, from ferry_vulkan_device_describe(). */
    void (*lock_queue)(void *user_data, struct VkQueue_T *queue);
    void (*unlock_queue)(void *user_data, struct VkQueue_T *queue);
    void *user_data;
} ferry_vulkan_device;

/* Attaches to the application's device. The default queue follows `device->queue`: each transfer
 * starts after the work submitted there so far. `options->device` is ignored. */
ferry_status ferry_vulkan_attach(const ferry_vulkan_device *device,
                                 const ferry_open_options *options, ferry_context **context);

/* Gives the context's handles and locks, with every default filled in. A device from ferry_open()
 * has every feature above that it can have, and a `queue` for compute and, where possible, for
 * graphics. Destroy what you make on it before ferry_close(). */
ferry_status ferry_vulkan_device_describe(ferry_context *context, ferry_vulkan_device *device);

/* Makes a queue that follows a queue of the same device. Its images are read and written there. */
ferry_status ferry_vulkan_queue_create(ferry_context *context, ferry_vulkan_queue followed,
                                       const ferry_queue_options *options, ferry_queue **queue);

/* ---- Buffers and images ---- */

typedef struct ferry_vulkan_buffer {
    size_t struct_size;
    ferry_vk_buffer handle; /* with VK_BUFFER_USAGE_TRANSFER_SRC_BIT and _DST_BIT, as it is used */
    size_t size;
    /* Nonzero if it is shared with the transfer queues by VK_SHARING_MODE_CONCURRENT. Otherwise the
     * family of ferry_vulkan_device.queue must own it, and it may be copied on that queue. */
    uint32_t concurrent;
    uint32_t flags; /* none yet */
} ferry_vulkan_buffer;

ferry_status ferry_vulkan_buffer_wrap(ferry_context *context, const ferry_vulkan_buffer *native,
                                      ferry_buffer **buffer);

/* An image as it was created, or as a swapchain's were. One whose depth is 1 is taken to be 2D if
 * `usage` has VK_IMAGE_USAGE_SAMPLED_BIT, which lets a faster shader read RGBA8 and BGRA8 UNORM. */
typedef struct ferry_vulkan_image {
    size_t struct_size;
    ferry_vk_image handle;
    uint32_t format; /* VkFormat */
    uint32_t usage;  /* VkImageUsageFlags: downloads need TRANSFER_SRC, and uploads TRANSFER_DST */
    uint32_t layout; /* the VkImageLayout that transfers find it in, unless they name another */
    uint32_t width;
    uint32_t height; /* from here on, 0 is read as 1 */
    uint32_t depth;
    uint32_t layers;
    uint32_t levels;
    uint32_t samples;
    uint32_t flags; /* none yet */
} ferry_vulkan_image;

/* Makes no Vulkan object, so a back buffer can be wrapped for one frame and released at once. A
 * wrapper that is kept reads faster, but stands for that one image: wrap a new image anew, even if
 * it has the old one's handle. */
ferry_status ferry_vulkan_image_wrap(ferry_context *context, const ferry_vulkan_image *native,
                                     ferry_image **image);

/* Native handles, valid as long as the gpuferry object, or null if it is not Vulkan's. What
 * gpuferry creates is shared by all queue families. Its buffers can be storage, uniform, vertex and
 * index buffers. Its images are in VK_IMAGE_LAYOUT_GENERAL, and can be sampled, storage and
 * attachment images as far as their format allows. */
ferry_vk_buffer ferry_vulkan_buffer_handle(ferry_buffer *buffer);
ferry_vk_image ferry_vulkan_image_handle(ferry_image *image);

/* ---- Synchronisation ---- */

typedef struct ferry_vulkan_semaphore {
    ferry_vk_semaphore handle;
    uint64_t value; /* 0 for a binary semaphore */
} ferry_vulkan_semaphore;

#define FERRY_VULKAN_IMAGE_SYNC 0x400
#define FERRY_VULKAN_MAX_SEMAPHORES 4 /* to wait for, and as many to signal */

enum {
    FERRY_VULKAN_ACQUIRE = 1 << 0, /* from `acquire_from`, which has released it */
    FERRY_VULKAN_RELEASE = 1 << 1, /* to `release_to`, which must then acquire it */
    FERRY_VULKAN_DISCARD = 1 << 2  /* an upload finds it in VK_IMAGE_LAYOUT_UNDEFINED */
};

/* For ferry_copy_options.next of an image transfer. Layouts and ownership are those of the level
 * and layers that the region touches. Ownership passes in barriers that keep the layout and count
 * that level and those layers, and the application's matching barriers must do the same.
 *
 * A download is submitted to Vulkan during the call, so that a present can wait for its signal at
 * once. An upload, or a download that has to wait (see ferry_image_download()), is submitted later:
 * submit no wait for its binary signals until its ticket has succeeded. A transfer that is refused,
 * is cancelled or fails may neither wait nor signal. */
typedef struct ferry_vulkan_image_sync {
    ferry_extension head;  /* its type is FERRY_VULKAN_IMAGE_SYNC */
    uint32_t layout;       /* that the image is in. Default: the one that it was wrapped with */
    uint32_t final_layout; /* to leave it in. Default: `layout` */
    uint32_t flags;        /* FERRY_VULKAN_ACQUIRE and its like */
    uint32_t acquire_from; /* queue families */
    uint32_t release_to;
    uint32_t wait_count;
    uint32_t signal_count;
    const ferry_vulkan_semaphore *waits;   /* before the image is touched */
    const ferry_vulkan_semaphore *signals; /* once it is free again, maybe before the ticket ends */
} ferry_vulkan_image_sync;

/* Make a ticket that ends when a fence is signalled, or a timeline semaphore reaches its value. As
 * one of ferry_copy_options.after, it orders any transfer after work on any queue. Do not reset the
 * fence until the ticket has ended. */
ferry_status ferry_vulkan_ticket_from_fence(ferry_context *context, ferry_vk_fence fence,
                                            ferry_ticket *ticket);
ferry_status ferry_vulkan_ticket_from_semaphore(ferry_context *context,
                                                ferry_vulkan_semaphore semaphore,
                                                ferry_ticket *ticket);

#ifdef __cplusplus
}
#endif
#endif
