/* Vulkan's side of image transfers. */
#ifndef GF_VULKAN_IMAGES_H
#define GF_VULKAN_IMAGES_H

#include "backend/image_table.h"
#include "backends/vulkan/jobs.h"
#include "backends/vulkan/memory.h"

typedef struct gf_vulkan_texture {
    uint64_t serial; /* unique on its device, which handles and addresses are not; 0 for none */
    VkImage handle;
    VkImageView view;      /* for the pack shader, made under `programs_lock` when first needed */
    VkDeviceMemory memory; /* none if the image is the application's */
    VkFormat format;
    VkImageUsageFlags usage;
    VkImageLayout layout; /* between transfers */
    ferry_image_info info;

    /* A snapshot is no image but packed rows, which any queue can copy in any bands. */
    gf_vulkan_buffer rows;
    struct gf_vulkan_texture *resolved;
} gf_vulkan_texture;

static inline size_t gf_vulkan_packed_size(const gf_image_access *access)
{
    ferry_format format = access->info.format;
    return ferry_format_row_bytes(format, access->box.width) *
           ferry_format_rows(format, access->box.height) * access->box.depth;
}

/* ---- formats.c ---- */

ferry_format gf_vulkan_format_layout(VkFormat format); /* FERRY_FORMAT_NONE if it has none */
/* The formats with that layout, best first, and then VK_FORMAT_UNDEFINED. */
VkFormat gf_vulkan_format_candidate(ferry_format format, size_t index);
VkImageAspectFlags gf_vulkan_format_aspects(VkFormat format);
ferry_status gf_vulkan_is_signed(gf_device *device, gf_texture *texture, bool *found);

/* ---- texture.c ---- */

/* The image is in VK_IMAGE_LAYOUT_UNDEFINED. */
ferry_status gf_vulkan_texture_allocate(gf_vulkan_device *device, const ferry_image_info *info,
                                        VkFormat format, gf_vulkan_texture **texture);
ferry_status gf_vulkan_texture_create(gf_device *device, const ferry_image_info *info,
                                      gf_texture **texture);
void gf_vulkan_texture_destroy(gf_device *device, gf_texture *texture); /* NULL does nothing */

/* A barrier between all that comes before and after, for `range` or else the whole image. */
typedef struct gf_vulkan_transition {
    const VkImageSubresourceRange *range;
    VkImageLayout from, to;
    uint32_t from_family, to_family; /* equal unless ownership passes */
} gf_vulkan_transition;

void gf_vulkan_texture_barrier(gf_vulkan_device *device, VkCommandBuffer commands,
                               const gf_vulkan_texture *texture, gf_vulkan_transition transition);

/* ---- access.c ---- */

/* What one transfer's options say, with no defaults left. It is kept in gf_image_access.own. */
typedef struct gf_vulkan_plan {
    ferry_vulkan_queue queue;
    uint32_t first_layer, layer_count; /* of the whole transfer, whatever its bands */
    VkImageLayout layout, final_layout;
    uint32_t acquire_from, release_to; /* the queue's own family for none */
    gf_vulkan_semaphores waits, signals;
} gf_vulkan_plan;

ferry_status gf_vulkan_access_prepare(gf_device *device, gf_image_access *access,
                                      const ferry_extension *next);
/* The part of the plan that falls to this band. Refuses a band that its queue cannot copy. */
ferry_status gf_vulkan_access_plan(const gf_vulkan_device *device, const gf_image_access *access,
                                   gf_vulkan_plan *plan);

/* ---- image_commands.c ---- */

/* The other side of a copy. */
typedef struct gf_vulkan_rows {
    VkBuffer buffer;
    gf_vulkan_texture **resolved; /* keeps the target of a resolve; replaced if it does not fit */
    VkDescriptorSet pack_set;     /* if the pack shader is to read the image */
} gf_vulkan_rows;

ferry_status gf_vulkan_record_access(gf_vulkan_device *device, const gf_image_access *access,
                                     const gf_vulkan_plan *plan, const gf_vulkan_rows *rows,
                                     VkCommandBuffer commands);

/* ---- convert.c ---- */

/* What becomes of a download's rows on their way to the frame. Without a recipe, nothing does. */
typedef struct gf_vulkan_conversion {
    const gf_recipe *recipe;
    VkBuffer source; /* takes the rows */
} gf_vulkan_conversion;

static inline size_t gf_vulkan_landing_size(const gf_image_access *access,
                                            const gf_vulkan_conversion *conversion)
{
    return conversion->recipe ? gf_recipe_result_bytes(conversion->recipe)
                              : gf_vulkan_packed_size(access);
}

ferry_status gf_vulkan_converter_create(gf_device *device, gf_converter **converter);
void gf_vulkan_converter_destroy(gf_device *device, gf_converter *converter);
size_t gf_vulkan_converter_needs(gf_device *device, gf_converter *converter,
                                 const gf_image_access *access, const gf_recipe *recipe);

/* Follows the commands that fill the source. No running commands may be using the arguments. */
ferry_status gf_vulkan_record_conversion(gf_vulkan_device *device,
                                         const gf_vulkan_conversion *conversion, VkBuffer result,
                                         gf_vulkan_arguments *arguments, VkCommandBuffer commands);

/* ---- bounce.c ---- */

/* Whether the copy is better bounced, and there is device memory to spare for that. */
bool gf_vulkan_bounce_ready(gf_vulkan_device *device, const gf_image_access *access,
                            const gf_vulkan_plan *plan, size_t size, gf_vulkan_block *block);
/* Gives a job for the plan's queue, whose sequel fills the block. */
ferry_status gf_vulkan_bounce_begin(gf_vulkan_device *device, const gf_image_access *access,
                                    const gf_vulkan_plan *plan,
                                    const gf_vulkan_conversion *conversion, gf_vulkan_block *block,
                                    gf_vulkan_job **job);
void gf_vulkan_bounce_destroy(gf_vulkan_device *device, struct gf_vulkan_bounce *bounce);

/* ---- image_copy.c ---- */

/* Starts to copy device memory to the start of a block, on the transfer queue. */
ferry_status gf_vulkan_fetch(gf_vulkan_device *device, VkBuffer source, size_t offset, size_t size,
                             gf_vulkan_block *block, gf_vulkan_job **submitted);
ferry_status gf_vulkan_image_copy(gf_device *device, const gf_image_access *access, gf_frame *frame,
                                  gf_fence **fence);
ferry_status gf_vulkan_image_convert(gf_device *device, gf_converter *converter,
                                     const gf_image_access *access, const gf_recipe *recipe,
                                     gf_frame *frame, gf_fence **fence);
ferry_status gf_vulkan_snapshot(gf_device *device, const gf_image_access *access, gf_texture **copy,
                                gf_fence **fence);

#endif
