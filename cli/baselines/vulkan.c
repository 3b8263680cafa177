/* Vulkan has no copy for pageable memory, so "the driver's" is what programs write by hand:
 * memcpy() through one staging buffer. */
#include "baselines/native.h"

#ifdef WITH_VULKAN
#include "baselines/vulkan.h"
#include "support/failure.h"

#include <string.h>

#define STAGING_BYTES ((size_t)64 << 20)

static batch copier;
static host_buffer staging;
static host_buffer allocations[8];

static void attach(ferry_context *context)
{
    vulkan_load(context);
    copier = batch_create(vulkan.transfer_queues[0]);
}

static void detach(void)
{
    vulkan_kernels_unload();
    batch_destroy(&copier);
    host_buffer_destroy(&staging);
}

static host_buffer *allocation_holding(const void *host)
{
    for (host_buffer *next = allocations; next < allocations + COUNT(allocations); next++) {
        if ((uintptr_t)host - (uintptr_t)next->host < next->size)
            return next;
    }
    return NULL;
}

static void *pinned_alloc(size_t size)
{
    for (size_t i = 0; i < COUNT(allocations); i++) {
        if (!allocations[i].host)
            return (allocations[i] = host_buffer_create(size)).host;
    }
    die("too many pinned allocations");
}

static void pinned_free(void *memory)
{
    host_buffer_destroy(allocation_holding(memory));
}

static void finish(void)
{
    batch_wait(&copier);
}

static void start_pinned(const native_copy *copy, const host_buffer *pinned)
{
    VkCommandBuffer commands = batch_begin(&copier);
    VkBuffer on_device = ferry_vulkan_buffer_handle(copy->buffer);
    size_t at = (size_t)((unsigned char *)copy->host - pinned->host);
    if (copy->direction == UPLOAD) {
        vk.CmdCopyBuffer(commands, pinned->buffer, on_device, 1,
                         &(VkBufferCopy){at, copy->offset, copy->size});
    } else {
        vk.CmdCopyBuffer(commands, on_device, pinned->buffer, 1,
                         &(VkBufferCopy){copy->offset, at, copy->size});
        batch_before_host_reads(&copier);
    }
    batch_submit(&copier, VK_NULL_HANDLE, VK_NULL_HANDLE);
}

static void copy_through_staging(const native_copy *copy)
{
    if (!staging.host)
        staging = host_buffer_create(STAGING_BYTES);
    for (size_t done = 0; done < copy->size; done += STAGING_BYTES) {
        unsigned char *host = (unsigned char *)copy->host + done;
        native_copy part = {copy->direction, copy->buffer, copy->offset + done, staging.host,
                            MIN(copy->size - done, STAGING_BYTES)};
        if (copy->direction == UPLOAD)
            memcpy(staging.host, host, part.size);
        start_pinned(&part, &staging);
        finish();
        if (copy->direction == DOWNLOAD)
            memcpy(host, staging.host, part.size);
    }
}

static void start(const native_copy *copy)
{
    const host_buffer *pinned = allocation_holding(copy->host);
    if (pinned)
        start_pinned(copy, pinned);
    else
        copy_through_staging(copy);
}

const native_api native_vulkan = {
    .name = "vulkan",
    .attach = attach,
    .detach = detach,
    .pinned_alloc = pinned_alloc,
    .pinned_free = pinned_free,
    .pins_are_private = true,
    .start = start,
    .finish = finish,
    .frames = &vulkan_frames,
    .kernels = &vulkan_kernels,
};
#endif
