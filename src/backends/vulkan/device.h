/* The Vulkan back end. Device memory is a gf_vulkan_buffer, pinned memory's handle a
 * gf_vulkan_block, a fence a gf_vulkan_job and a stream a ferry_vulkan_queue. */
#ifndef GF_VULKAN_DEVICE_H
#define GF_VULKAN_DEVICE_H

#include "backend/backend.h"
#include "backends/vulkan/driver.h"
#include "os/list.h"
#include "os/os.h"

#include <gpuferry/vulkan.h>

#include <stdatomic.h>

#define GF_VULKAN_MAX_FAMILIES 16

/* What a physical device is and can do. */
typedef struct gf_vulkan_traits {
    uint32_t features; /* FERRY_VULKAN_ bits that it offers */
    size_t import_alignment;
    uint32_t most_allocations;
    size_t atom; /* of non-coherent memory */
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t family_count;
    VkQueueFamilyProperties families[GF_VULKAN_MAX_FAMILIES];
} gf_vulkan_traits;

typedef enum gf_vulkan_program_id {
    GF_VULKAN_PACK,
    GF_VULKAN_PROBE,
    GF_VULKAN_CONVERT,
    GF_VULKAN_PROGRAM_COUNT
} gf_vulkan_program_id;

typedef struct gf_vulkan_program {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
} gf_vulkan_program;

/* What one shader is given. Zeroed at first. */
typedef struct gf_vulkan_arguments {
    VkDescriptorPool pool;
    VkDescriptorSet set;
} gf_vulkan_arguments;

typedef struct gf_vulkan_device {
    gf_device base;
    gf_vulkan_driver vk;
    ferry_vulkan_device native; /* with no defaults left */
    bool owned;
    gf_vulkan_traits traits;
    uint32_t sharers[GF_VULKAN_MAX_FAMILIES]; /* the families that can copy */
    uint32_t sharer_count;
    gf_mutex queue_locks[4]; /* for the three queues of `native`, and for all others */

    gf_mutex jobs_lock;
    gf_link idle_jobs[GF_VULKAN_MAX_FAMILIES + 1]; /* by family, and then those with no commands */
    size_t idle_count;                             /* of those with no commands */
    gf_link abandoned_jobs;                        /* released while they were running */
    struct gf_vulkan_receipt_page *receipts;

    /* Since the upload queue's last barrier, copy() has written only this buffer, below this. */
    VkBuffer uploading_to;
    size_t uploaded_until;

    _Atomic uint64_t allocations;
    _Atomic uint64_t textures_made;
    gf_mutex programs_lock;
    gf_vulkan_program programs[GF_VULKAN_PROGRAM_COUNT]; /* made when first needed */

    gf_mutex bounce_lock;
    gf_pinned bounce; /* for the driver route, made when first needed */
} gf_vulkan_device;

extern const gf_backend gf_vulkan_backend;
extern const struct gf_share_table gf_vulkan_shares;
extern const struct gf_aperture_table gf_vulkan_aperture;

static inline gf_vulkan_device *gf_vulkan(gf_device *device)
{
    return (gf_vulkan_device *)device;
}

/* Calls a function whose first argument is the VkDevice, and checks its result. */
#define GF_VK(owner, name, ...) \
    gf_vulkan_check((owner)->vk.name((owner)->native.device, __VA_ARGS__), "vk" #name)

/* ---- discovery.c ---- */

/* The process's own instance, and its device number `index`. */
ferry_status gf_vulkan_find(size_t index, gf_vulkan_driver *vk, ferry_vulkan_device *native);
ferry_status gf_vulkan_inspect(const gf_vulkan_driver *vk, VkPhysicalDevice physical,
                               gf_vulkan_traits *traits, ferry_device_info *info);
ferry_status gf_vulkan_describe(size_t index, ferry_device_info *info);
ferry_status gf_vulkan_identify(gf_vulkan_device *device);

/* ---- open.c ---- */

ferry_status gf_vulkan_open(size_t index, gf_device **device);

/* ---- device.c ---- */

ferry_status gf_vulkan_device_attach(const ferry_vulkan_device *native, gf_device **device);
ferry_status gf_vulkan_check_queue(const gf_vulkan_device *device, ferry_vulkan_queue queue);
ferry_status gf_vulkan_stream_create(gf_vulkan_device *device, ferry_vulkan_queue queue,
                                     gf_stream **stream);

/* ---- copy.c ---- */

ferry_status gf_vulkan_copy(gf_device *device, const gf_copy *copy, gf_fence **fence);
ferry_status gf_vulkan_copy_blocking(gf_device *device, const gf_copy *copy);

#endif
