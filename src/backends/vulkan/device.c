#include "backends/vulkan/images.h"
#include "backends/vulkan/program.h"

#include <stdlib.h>

#define CAN_COPY (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT)

static gf_mutex *lock_of(gf_vulkan_device *device, VkQueue queue)
{
    const ferry_vulkan_device *native = &device->native;
    return &device->queue_locks[queue == native->queue.handle                ? 0
                                : queue == native->transfer_queues[0].handle ? 1
                                : queue == native->transfer_queues[1].handle ? 2
                                                                             : 3];
}

static void lock_queue(void *device, VkQueue queue)
{
    gf_lock(lock_of(device, queue));
}

static void unlock_queue(void *device, VkQueue queue)
{
    gf_unlock(lock_of(device, queue));
}

ferry_status gf_vulkan_check_queue(const gf_vulkan_device *device, ferry_vulkan_queue queue)
{
    if (!queue.handle)
        return gf_fail(FERRY_ERROR_INVALID, "the VkQueue is NULL");
    if (queue.family >= device->traits.family_count ||
        !(device->traits.families[queue.family].queueFlags & CAN_COPY))
        return gf_fail(FERRY_ERROR_INVALID, "the device has no queue family %u that can copy",
                       queue.family);
    return FERRY_OK;
}

static ferry_status fill_in_defaults(gf_vulkan_device *device)
{
    ferry_vulkan_device *native = &device->native;
    if (!native->lock_queue != !native->unlock_queue)
        return gf_fail(FERRY_ERROR_INVALID, "give both lock_queue and unlock_queue, or neither");
    if (!native->lock_queue) {
        native->lock_queue = lock_queue;
        native->unlock_queue = unlock_queue;
        native->user_data = device;
    }
    if (!native->transfer_queues[0].handle)
        native->transfer_queues[0] = native->queue;
    if (!native->transfer_queues[1].handle)
        native->transfer_queues[1] = native->transfer_queues[0];
    return native->get_instance_proc_addr ? FERRY_OK
                                          : gf_vulkan_loader(&native->get_instance_proc_addr);
}

static ferry_status set_up(gf_vulkan_device *device)
{
    const ferry_vulkan_device *native = &device->native;
    GF_TRY(fill_in_defaults(device));
    GF_TRY(gf_vulkan_load_instance(&device->vk, native->get_instance_proc_addr, native->instance));
    GF_TRY(gf_vulkan_identify(device));
    GF_TRY(gf_vulkan_load_device(&device->vk, native->device, native->features));
    GF_TRY(gf_vulkan_check_queue(device, native->queue));
    GF_TRY(gf_vulkan_check_queue(device, native->transfer_queues[0]));
    GF_TRY(gf_vulkan_check_queue(device, native->transfer_queues[1]));
    for (uint32_t i = 0; i < device->traits.family_count; i++) {
        if (device->traits.families[i].queueFlags & CAN_COPY)
            device->sharers[device->sharer_count++] = i;
    }
    return FERRY_OK;
}

static void close_device(gf_device *base)
{
    gf_vulkan_device *device = gf_vulkan(base);
    gf_vulkan_jobs_destroy(device);
    gf_vulkan_programs_destroy(device);
    if (device->bounce.handle)
        gf_vulkan_pinned_destroy(base, &device->bounce);
    if (device->owned) {
        device->vk.DeviceWaitIdle(device->native.device);
        device->vk.DestroyDevice(device->native.device, NULL);
    }
    for (size_t i = 0; i < GF_COUNT(device->queue_locks); i++)
        gf_mutex_destroy(&device->queue_locks[i]);
    gf_mutex_destroy(&device->programs_lock);
    gf_mutex_destroy(&device->bounce_lock);
    free(device);
}

ferry_status gf_vulkan_device_attach(const ferry_vulkan_device *native, gf_device **device)
{
    gf_vulkan_device *created = calloc(1, sizeof *created);
    if (!created)
        return gf_out_of_memory("a device");
    created->base.backend = &gf_vulkan_backend;
    created->base.costly_copies = true;
    created->native = *native;
    for (size_t i = 0; i < GF_COUNT(created->queue_locks); i++)
        gf_mutex_init(&created->queue_locks[i], GF_LOCK_BACKEND_QUEUE);
    gf_mutex_init(&created->programs_lock, GF_LOCK_BACKEND_SETUP);
    gf_mutex_init(&created->bounce_lock, GF_LOCK_BACKEND_SETUP);
    gf_vulkan_jobs_init(created);
    ferry_status status = set_up(created);
    if (status == FERRY_OK)
        *device = &created->base;
    else
        close_device(&created->base);
    return status;
}

ferry_status gf_vulkan_stream_create(gf_vulkan_device *device, ferry_vulkan_queue queue,
                                     gf_stream **stream)
{
    GF_TRY(gf_vulkan_check_queue(device, queue));
    ferry_vulkan_queue *created = malloc(sizeof *created);
    if (!created)
        return gf_out_of_memory("a queue");
    *created = queue;
    *stream = (gf_stream *)created;
    return FERRY_OK;
}

static void release_stream(gf_device *device, gf_stream *stream)
{
    (void)device;
    free(stream);
}

/* Copies name a VkBuffer and not an address, so no pin but ours is of any use. */
static ferry_status classify(gf_device *device, const void *host, size_t size, gf_host_kind *kind)
{
    (void)device, (void)host, (void)size;
    *kind = GF_HOST_PAGEABLE;
    return FERRY_OK;
}

static uint64_t identify(const gf_texture *texture, uint32_t level)
{
    (void)level;
    return (uint64_t)((const gf_vulkan_texture *)texture)->handle;
}

static const gf_image_table images = {
    .create = gf_vulkan_texture_create,
    .destroy = gf_vulkan_texture_destroy,
    .identify = identify,
    .prepare = gf_vulkan_access_prepare,
    .copy = gf_vulkan_image_copy,
    .snapshot = gf_vulkan_snapshot,
    .is_signed = gf_vulkan_is_signed,
    .converter_create = gf_vulkan_converter_create,
    .converter_destroy = gf_vulkan_converter_destroy,
    .converter_needs = gf_vulkan_converter_needs,
    .convert = gf_vulkan_image_convert,
};

const gf_backend gf_vulkan_backend = {
    .name = "vulkan",
    .describe = gf_vulkan_describe,
    .open = gf_vulkan_open,
    .close = close_device,
    .memory_create = gf_vulkan_memory_create,
    .memory_destroy = gf_vulkan_memory_destroy,
    .pinned_create = gf_vulkan_pinned_create,
    .pinned_destroy = gf_vulkan_pinned_destroy,
    .begin_access = gf_vulkan_begin_access,
    .end_access = gf_vulkan_end_access,
    .classify = classify,
    .copy = gf_vulkan_copy,
    .copy_blocking = gf_vulkan_copy_blocking,
    .drain = gf_vulkan_drain,
    .fence_poll = gf_vulkan_fence_poll,
    .fence_release = gf_vulkan_fence_release,
    .follow = gf_vulkan_follow,
    .stream_release = release_stream,
    .images = &images,
    .shares = &gf_vulkan_shares,
    .aperture = &gf_vulkan_aperture,
};
