/* Buffers with their memory, on the device and on the host. */
#ifndef GF_VULKAN_MEMORY_H
#define GF_VULKAN_MEMORY_H

#include "backends/vulkan/device.h"

typedef struct gf_vulkan_buffer {
    VkBuffer handle;
    VkDeviceMemory memory; /* none if the buffer is the application's */
    VkMemoryPropertyFlags properties;
    bool imported;
    bool exclusive; /* to the family of the application's queue */
} gf_vulkan_buffer;

/* Of the types with all that is needed, the first that comes closest to the other two is taken. */
typedef struct gf_vulkan_placement {
    VkMemoryPropertyFlags needed;
    VkMemoryPropertyFlags wanted;
    VkMemoryPropertyFlags unwanted;
    void *imported; /* host memory to use, whose address and size are aligned for import */
    size_t imported_size;
    size_t offset; /* of the buffer in it */
} gf_vulkan_placement;

#define GF_VULKAN_ON_DEVICE                                                \
    (&(gf_vulkan_placement){.wanted = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, \
                            .unwanted = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT})

/* ---- memory.c. A failure leaves nothing behind, and a zeroed buffer can be destroyed. ---- */

ferry_status gf_vulkan_allocate(gf_vulkan_device *device, VkMemoryRequirements needs,
                                const gf_vulkan_placement *placement, VkDeviceMemory *memory,
                                VkMemoryPropertyFlags *properties);
void gf_vulkan_free(gf_vulkan_device *device, VkDeviceMemory memory);
ferry_status gf_vulkan_buffer_create(gf_vulkan_device *device, size_t size,
                                     const gf_vulkan_placement *placement,
                                     gf_vulkan_buffer *buffer);
void gf_vulkan_buffer_destroy(gf_vulkan_device *device, gf_vulkan_buffer *buffer);

ferry_status gf_vulkan_memory_create(gf_device *device, size_t size, gf_memory **memory);
void gf_vulkan_memory_destroy(gf_device *device, gf_memory *memory);

/* ---- import.c ---- */

/* The buffer's first byte is the one at `host`. */
ferry_status gf_vulkan_import(gf_vulkan_device *device, void *host, size_t size,
                              gf_vulkan_buffer *buffer);

/* ---- pinned.c ---- */

typedef struct gf_vulkan_block {
    gf_vulkan_buffer buffer;
    size_t start;                        /* of the gf_pinned's memory in the buffer */
    size_t size;                         /* of the buffer */
    void *pages;                         /* from gf_pages_alloc(), if it imports them */
    size_t landing_offset, landing_size; /* of what the device was last asked to write */

    /* What a frame needs besides. */
    struct gf_vulkan_bounce *bounce;
    struct gf_vulkan_texture *resolved;
    gf_vulkan_arguments conversion; /* for one that is not bounced */
} gf_vulkan_block;

ferry_status gf_vulkan_pinned_create(gf_device *device, gf_pinned *pinned);
void gf_vulkan_pinned_destroy(gf_device *device, gf_pinned *pinned);
ferry_status gf_vulkan_begin_access(gf_device *device, gf_pinned *staging);
void gf_vulkan_end_access(gf_device *device, gf_pinned *staging);

/* Before the device reads or writes a range of the block's buffer. */
ferry_status gf_vulkan_hand_over(gf_vulkan_device *device, gf_vulkan_block *block,
                                 gf_direction direction, size_t offset, size_t size);

#endif
