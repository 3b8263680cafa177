/* Copies between images and frames.
 *
 * An image is touched only on the application's queue, in order with its drawing. A large download
 * goes no further there than device memory, and crosses the link on the transfer queue, so that the
 * renderer does not wait for the link. */
#include "backends/vulkan/images.h"

#include <stdlib.h>

/* Gives a job that is still recording. */
static ferry_status begin_access(gf_vulkan_device *device, const gf_image_access *access,
                                 const gf_vulkan_plan *plan, gf_vulkan_rows rows,
                                 gf_vulkan_job **job)
{
    GF_TRY(gf_vulkan_job_begin(device, plan->queue.family, job));
    ferry_status status =
        gf_vulkan_record_access(device, access, plan, &rows, (*job)->commands.handle);
    if (status != FERRY_OK)
        gf_vulkan_job_release(device, *job);
    return status;
}

static ferry_status submit_access(gf_vulkan_device *device, gf_vulkan_job *job,
                                  const gf_vulkan_plan *plan, gf_fence **fence)
{
    GF_TRY(gf_vulkan_job_submit(device, job, plan->queue.handle, &plan->waits, &plan->signals));
    *fence = (gf_fence *)job;
    return FERRY_OK;
}

/* ---- Into the frame ---- */

ferry_status gf_vulkan_fetch(gf_vulkan_device *device, VkBuffer source, size_t offset, size_t size,
                             gf_vulkan_block *block, gf_vulkan_job **submitted)
{
    ferry_vulkan_queue queue = device->native.transfer_queues[GF_DOWNLOAD];
    gf_vulkan_job *job = NULL;
    GF_TRY(gf_vulkan_job_begin(device, queue.family, &job));
    device->vk.CmdCopyBuffer(job->commands.handle, source, block->buffer.handle, 1,
                             &(VkBufferCopy){.srcOffset = offset, .size = size});
    gf_vulkan_record_landing(device, job);
    GF_TRY(gf_vulkan_job_submit(device, job, queue.handle, NULL, NULL));
    *submitted = job;
    return FERRY_OK;
}

static ferry_status fetch_band(gf_vulkan_device *device, const gf_image_access *access,
                               gf_vulkan_block *block, gf_fence **fence)
{
    const ferry_image_info *info = &access->info;
    size_t row = access->box.z * ferry_format_rows(info->format, info->height) +
                 ferry_format_rows(info->format, access->box.y);
    gf_vulkan_job *job = NULL;
    GF_TRY(gf_vulkan_fetch(device, ((gf_vulkan_texture *)access->texture)->rows.handle,
                           row * ferry_format_row_bytes(info->format, info->width),
                           gf_vulkan_packed_size(access), block, &job));
    *fence = (gf_fence *)job;
    return FERRY_OK;
}

static ferry_status begin_unbounced(gf_vulkan_device *device, const gf_image_access *access,
                                    const gf_vulkan_plan *plan,
                                    const gf_vulkan_conversion *conversion, gf_vulkan_block *block,
                                    gf_vulkan_job **job)
{
    gf_vulkan_rows rows = {.buffer = conversion->recipe ? conversion->source : block->buffer.handle,
                           .resolved = &block->resolved};
    GF_TRY(begin_access(device, access, plan, rows, job));
    ferry_status status =
        conversion->recipe
            ? gf_vulkan_record_conversion(device, conversion, block->buffer.handle,
                                          &block->conversion, (*job)->commands.handle)
            : FERRY_OK;
    if (status != FERRY_OK)
        gf_vulkan_job_release(device, *job);
    else if (access->direction == GF_DOWNLOAD)
        gf_vulkan_record_landing(device, *job);
    return status;
}

static ferry_status start(gf_vulkan_device *device, const gf_image_access *access,
                          const gf_vulkan_conversion *conversion, gf_frame *frame, gf_fence **fence)
{
    gf_vulkan_block *block = frame->pinned.handle;
    size_t size = gf_vulkan_landing_size(access, conversion);
    GF_TRY(gf_vulkan_hand_over(device, block, access->direction, 0, size));
    if (((gf_vulkan_texture *)access->texture)->rows.handle)
        return fetch_band(device, access, block, fence);

    gf_vulkan_plan plan;
    GF_TRY(gf_vulkan_access_plan(device, access, &plan));
    gf_vulkan_job *job = NULL;
    GF_TRY(gf_vulkan_bounce_ready(device, access, &plan, size, block)
               ? gf_vulkan_bounce_begin(device, access, &plan, conversion, block, &job)
               : begin_unbounced(device, access, &plan, conversion, block, &job));
    return submit_access(device, job, &plan, fence);
}

ferry_status gf_vulkan_image_copy(gf_device *device, const gf_image_access *access, gf_frame *frame,
                                  gf_fence **fence)
{
    return start(gf_vulkan(device), access, &(gf_vulkan_conversion){0}, frame, fence);
}

ferry_status gf_vulkan_image_convert(gf_device *device, gf_converter *converter,
                                     const gf_image_access *access, const gf_recipe *recipe,
                                     gf_frame *frame, gf_fence **fence)
{
    (void)converter;
    gf_vulkan_conversion conversion = {recipe, ((gf_vulkan_buffer *)frame->scratch)->handle};
    return start(gf_vulkan(device), access, &conversion, frame, fence);
}

/* ---- Snapshots ---- */

static ferry_status take_snapshot(gf_vulkan_device *device, const gf_image_access *access,
                                  gf_vulkan_texture *snapshot, gf_fence **fence)
{
    gf_vulkan_plan plan;
    gf_vulkan_job *job = NULL;
    GF_TRY(gf_vulkan_access_plan(device, access, &plan));
    GF_TRY(gf_vulkan_buffer_create(device, gf_vulkan_packed_size(access), GF_VULKAN_ON_DEVICE,
                                   &snapshot->rows));
    gf_vulkan_rows rows = {.buffer = snapshot->rows.handle, .resolved = &snapshot->resolved};
    GF_TRY(begin_access(device, access, &plan, rows, &job));
    return submit_access(device, job, &plan, fence);
}

ferry_status gf_vulkan_snapshot(gf_device *device, const gf_image_access *access, gf_texture **copy,
                                gf_fence **fence)
{
    gf_vulkan_texture *snapshot = calloc(1, sizeof *snapshot);
    if (!snapshot)
        return gf_out_of_memory("a snapshot");
    ferry_status status = take_snapshot(gf_vulkan(device), access, snapshot, fence);
    if (status == FERRY_OK) {
        *copy = (gf_texture *)snapshot;
        return FERRY_OK;
    }
    gf_vulkan_texture_destroy(device, (gf_texture *)snapshot);
    return gf_fail(status, "cannot snapshot %zu bytes: %s", gf_vulkan_packed_size(access),
                   ferry_last_error());
}
