/* A frame's bounce buffer: device memory that takes the pixels on the application's queue, so that
 * the renderer does not wait for the link. A renderer asks for the same thing frame after frame,
 * and recording is much of what that costs its thread, so the commands are kept and submitted
 * again. */
#include "backends/vulkan/pack.h"

#include <stdlib.h>
#include <string.h>

/* Less than this crosses the link in the time that a second submission takes. */
#define LEAST_BOUNCED GF_MIB

#define RECORDINGS 4 /* as many as a swapchain has images */

/* All that the commands depend on. It is compared as bytes, and has no padding. */
typedef struct request {
    uint64_t texture; /* its serial, or 0 if the commands cannot serve again */
    gf_box box;
    uint32_t family;
    VkImageLayout layout, final_layout;
    uint32_t acquire_from, release_to;
} request;
_Static_assert(sizeof(request) == sizeof(uint64_t) + 12 * sizeof(uint32_t), "it has padding");

typedef struct recording {
    request serves;
    gf_recipe recipe; /* if it converts. A frame has scratch, and converts, always or never. */
    gf_vulkan_commands commands;
    gf_vulkan_arguments arguments;
    gf_vulkan_arguments conversion;
} recording;

typedef struct gf_vulkan_bounce {
    gf_vulkan_buffer buffer;
    recording recordings[RECORDINGS];
    size_t recorded;
} gf_vulkan_bounce;

void gf_vulkan_bounce_destroy(gf_vulkan_device *device, gf_vulkan_bounce *bounce)
{
    if (!bounce)
        return;
    for (size_t i = 0; i < RECORDINGS; i++) {
        gf_vulkan_commands_destroy(device, &bounce->recordings[i].commands);
        gf_vulkan_arguments_destroy(device, &bounce->recordings[i].arguments);
        gf_vulkan_arguments_destroy(device, &bounce->recordings[i].conversion);
    }
    gf_vulkan_buffer_destroy(device, &bounce->buffer);
    free(bounce);
}

bool gf_vulkan_bounce_ready(gf_vulkan_device *device, const gf_image_access *access,
                            const gf_vulkan_plan *plan, size_t size, gf_vulkan_block *block)
{
    const ferry_vulkan_queue *transfer = device->native.transfer_queues;
    if (access->direction == GF_UPLOAD || size < LEAST_BOUNCED ||
        plan->queue.handle == transfer[0].handle || plan->queue.handle == transfer[1].handle ||
        transfer[GF_DOWNLOAD].handle == device->native.queue.handle)
        return false;
    if (block->bounce)
        return true;
    gf_vulkan_bounce *bounce = calloc(1, sizeof *bounce);
    if (bounce && gf_vulkan_buffer_create(device, block->size, GF_VULKAN_ON_DEVICE,
                                          &bounce->buffer) == FERRY_OK)
        block->bounce = bounce;
    else
        free(bounce);
    return block->bounce != NULL;
}

static ferry_status record(gf_vulkan_device *device, const gf_image_access *access,
                           const gf_vulkan_plan *plan, const gf_vulkan_conversion *conversion,
                           gf_vulkan_block *block, recording *fresh)
{
    VkBuffer buffer = block->bounce->buffer.handle;
    gf_vulkan_rows rows = {.buffer = conversion->recipe ? conversion->source : buffer,
                           .resolved = &block->resolved};
    if (gf_vulkan_pack_suits(device, access, plan) &&
        gf_vulkan_pack_bind(device, access, rows.buffer, &fresh->arguments) == FERRY_OK)
        rows.pack_set = fresh->arguments.set;
    GF_TRY(gf_vulkan_commands_begin(device, plan->queue.family, 0, &fresh->commands));
    GF_TRY(gf_vulkan_record_access(device, access, plan, &rows, fresh->commands.handle));
    if (conversion->recipe) {
        fresh->recipe = *conversion->recipe;
        GF_TRY(gf_vulkan_record_conversion(device, conversion, buffer, &fresh->conversion,
                                           fresh->commands.handle));
    }
    return gf_vulkan_check(device->vk.EndCommandBuffer(fresh->commands.handle),
                           "vkEndCommandBuffer");
}

static ferry_status find_commands(gf_vulkan_device *device, const gf_image_access *access,
                                  const gf_vulkan_plan *plan,
                                  const gf_vulkan_conversion *conversion, gf_vulkan_block *block,
                                  VkCommandBuffer *commands)
{
    gf_vulkan_bounce *bounce = block->bounce;
    /* The target of a resolve may be replaced at any time. */
    request wanted = {access->info.samples > 1 ? 0 : ((gf_vulkan_texture *)access->texture)->serial,
                      access->box,
                      plan->queue.family,
                      plan->layout,
                      plan->final_layout,
                      plan->acquire_from,
                      plan->release_to};
    for (size_t i = 0; i < RECORDINGS && wanted.texture; i++) {
        const recording *kept = &bounce->recordings[i];
        *commands = kept->commands.handle;
        if (memcmp(&kept->serves, &wanted, sizeof wanted) == 0 &&
            (!conversion->recipe || gf_recipes_are_equal(&kept->recipe, conversion->recipe)))
            return FERRY_OK;
    }
    recording *oldest = &bounce->recordings[bounce->recorded++ % RECORDINGS];
    oldest->serves.texture = 0;
    GF_TRY(record(device, access, plan, conversion, block, oldest));
    oldest->serves = wanted;
    *commands = oldest->commands.handle;
    return FERRY_OK;
}

/* A semaphore would start it sooner, but park the transfer queue behind the renderer. */
static ferry_status fetch_bounced(gf_vulkan_device *device, gf_vulkan_job *job)
{
    gf_vulkan_block *block = job->subject;
    return gf_vulkan_fetch(device, block->bounce->buffer.handle, 0, job->bytes, block,
                           &job->partner);
}

ferry_status gf_vulkan_bounce_begin(gf_vulkan_device *device, const gf_image_access *access,
                                    const gf_vulkan_plan *plan,
                                    const gf_vulkan_conversion *conversion, gf_vulkan_block *block,
                                    gf_vulkan_job **job)
{
    VkCommandBuffer commands = NULL;
    GF_TRY(find_commands(device, access, plan, conversion, block, &commands));
    GF_TRY(gf_vulkan_job_begin(device, GF_VULKAN_NO_COMMANDS, job));
    (*job)->borrowed = commands;
    (*job)->sequel = fetch_bounced;
    (*job)->subject = block;
    (*job)->bytes = gf_vulkan_landing_size(access, conversion);
    return FERRY_OK;
}
