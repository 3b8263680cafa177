/* The three kinds of window, behind one set of slots. */
#include "ring/consumer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_WINDOW (128 * GF_MIB)
#define DEFAULT_SLOTS 4

/* On DirectGMA a slot's record has a page after its data. */
static size_t record_bytes(const ferry_ring_options *options)
{
    bool in_slot = options->window == FERRY_WINDOW_DIRECTGMA && gf_ring_has_records(options);
    return in_slot ? GF_RING_PAGE : 0;
}

/* The largest slots that stay within the window, or 0. */
static size_t slot_bytes_within(const ferry_ring_options *options)
{
    size_t window = options->window_bytes ? options->window_bytes : DEFAULT_WINDOW;
    size_t stride = window / options->slots / GF_RING_PAGE * GF_RING_PAGE;
    return stride - GF_MIN(stride, record_bytes(options));
}

static size_t slot_bytes_wanted(const ferry_ring_options *options)
{
    if (!options->slot_bytes && !options->window_bytes)
        return slot_bytes_within(options);
    return gf_round_up(options->slot_bytes ? options->slot_bytes
                                           : (options->window_bytes - 1) / options->slots + 1,
                       GF_RING_PAGE);
}

ferry_status gf_ring_fit_slots(ferry_ring_options *options)
{
    if (options->slot_bytes > GF_LARGEST_SLOT)
        return gf_fail(FERRY_ERROR_INVALID, "a slot holds at most %zu bytes, not %zu",
                       GF_LARGEST_SLOT, options->slot_bytes);
    if (options->slot_bytes && options->window_bytes) {
        size_t stride = slot_bytes_wanted(options) + record_bytes(options);
        size_t fit = GF_MIN(options->window_bytes / stride, FERRY_MAX_RING_SLOTS);
        options->slots = options->slots ? options->slots : (uint32_t)GF_MAX(fit, 2);
        if (options->slots > fit)
            return gf_fail(
                FERRY_ERROR_INVALID,
                "%u slots of %zu bytes take %zu, in whole pages%s, and the window has %zu",
                options->slots, options->slot_bytes, options->slots * stride,
                record_bytes(options) ? " and with their records" : "", options->window_bytes);
    }
    options->slots = options->slots ? options->slots : DEFAULT_SLOTS;
    size_t within = slot_bytes_within(options);
    if (!options->slot_bytes &&
        (within == 0 || within > GF_LARGEST_SLOT || slot_bytes_wanted(options) > GF_LARGEST_SLOT))
        return gf_fail(FERRY_ERROR_INVALID,
                       "a window of %zu bytes in %u slots: each must get from %zu to %zu bytes",
                       options->window_bytes, options->slots, GF_RING_PAGE + record_bytes(options),
                       GF_LARGEST_SLOT);
    return FERRY_OK;
}

static void dispose(gf_resource *resource)
{
    ferry_context *context = resource->context;
    context->backend->aperture->destroy(context->device, &((gf_slot_aperture *)resource)->memory);
}

static ferry_status create_aperture(gf_call *call, const ferry_ring *ring, gf_slot *slot,
                                    size_t size)
{
    gf_slot_aperture *aperture = calloc(1, sizeof *aperture);
    if (!aperture)
        return gf_out_of_memory("a slot");
    aperture->memory.size = size;
    ferry_status status = call->device->backend->aperture->create(call->device, &aperture->memory);
    if (status != FERRY_OK) {
        free(aperture);
        return status != FERRY_ERROR_NO_MEMORY
                   ? status
                   : gf_fail(
                         status,
                         "a window of %zu bytes is larger than the aperture, which took %zu: %s",
                         ring->layout.slots * size, (size_t)(slot - ring->slots) * size,
                         ferry_last_error());
    }
    gf_resource_init(&aperture->resource, call->context, dispose);
    slot->aperture = aperture;
    slot->host = aperture->memory.host;
    return gf_buffer_adopt(call, aperture->memory.memory, ring->layout.slot_bytes, false,
                           &slot->buffer);
}

static void release_apertures(ferry_ring *ring)
{
    for (gf_slot *slot = ring->slots; slot < ring->slots + ring->options.slots; slot++) {
        if (!slot->aperture)
            continue;
        gf_buffer_release(slot->buffer);
        gf_resource_release(&slot->aperture->resource);
        slot->buffer = NULL;
        slot->aperture = NULL;
    }
}

static ferry_status create_apertures(gf_call *call, ferry_ring *ring)
{
    /* An earlier ring may still be in the aperture. */
    gf_executor_flush(&call->context->executors.frees);
    for (uint32_t i = 0; i < ring->layout.slots; i++)
        GF_TRY(create_aperture(call, ring, &ring->slots[i],
                               ring->layout.slot_bytes + record_bytes(&ring->options)));
    return FERRY_OK;
}

static ferry_status use_aperture(gf_call *call, ferry_ring *ring)
{
    const gf_aperture_table *table = call->device->backend->aperture;
    if (!table || table->kind != ring->options.window)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "%s is for %s, and this context is on %s",
                       ring->options.window == FERRY_WINDOW_APERTURE ? "the aperture window"
                                                                     : "DirectGMA",
                       ring->options.window == FERRY_WINDOW_APERTURE ? "vulkan" : "opencl",
                       call->device->info.api);
    ferry_status status = create_apertures(call, ring);
    size_t within = slot_bytes_within(&ring->options);
    if (status != FERRY_ERROR_NO_MEMORY || ring->options.slot_bytes ||
        within == ring->layout.slot_bytes)
        return status;
    /* The window was the aperture's own size. */
    gf_log(GF_LOG_INFO, "a ring's slots will hold only %zu bytes: %s", within, ferry_last_error());
    release_apertures(ring);
    ring->layout.slot_bytes = within;
    return create_apertures(call, ring);
}

static ferry_status use_shared_memory(gf_call *call, ferry_ring *ring)
{
    unsigned char *data = ring->memory.pages + ring->layout.data_offset;
    size_t size = ring->layout.slots * ring->layout.slot_bytes;
    ferry_share_info info = {.struct_size = sizeof info};
    if (ring->options.flags & FERRY_RING_LEND) {
        ferry_share_options options = {.struct_size = sizeof options,
                                       .policy = FERRY_SHARE_REQUIRE_COHERENT,
                                       .window_bytes =
                                           gf_round_up(size, FERRY_SHARE_WINDOW_ALIGNMENT)};
        ferry_status status = ferry_share_create(ring->context, data, size, &options, &ring->share);
        if (status != FERRY_OK)
            return gf_fail(status, "slots can only be drained here: shared memory is %s",
                           ferry_last_error());
        GF_TRY(ferry_share_describe(ring->share, &info));
    } else {
        ring->pinned = gf_pins_add(call, data, size, 0) == FERRY_OK;
        if (!ring->pinned)
            gf_log(GF_LOG_INFO, "a ring's slots will be staged: %s", ferry_last_error());
    }
    for (uint32_t i = 0; i < ring->layout.slots; i++) {
        ring->slots[i].offset = i * ring->layout.slot_bytes;
        ring->slots[i].host = data + ring->slots[i].offset;
        ring->slots[i].buffer = info.buffer;
    }
    return FERRY_OK;
}

static ferry_status write_header(ferry_ring *ring)
{
    ring->header->credit = ring->layout.first_marker;
    ring->header->consumer_locks = ring->memory.sign_of_life != 0;
    GF_TRY(gf_ring_write_records(ring));
    ring->header->layout = ring->layout;
    return FERRY_OK;
}

ferry_status gf_ring_window_create(gf_call *call, ferry_ring *ring)
{
    const ferry_ring_options *options = &ring->options;
    bool on_host = options->window == FERRY_WINDOW_SHARED_MEMORY;
    size_t control = gf_ring_control_bytes(options->slots);
    ring->layout = (gf_ring_layout){.version = GF_RING_VERSION,
                                    .flags = options->flags & FERRY_RING_LOSSY ? GF_RING_LOSSY : 0,
                                    .slots = options->slots,
                                    .first_marker = options->first_marker,
                                    .slot_bytes = slot_bytes_wanted(options),
                                    .data_offset = on_host ? control : 0};
    memcpy(ring->layout.magic, GF_RING_MAGIC, sizeof ring->layout.magic);

    size_t size = control + (on_host ? options->slots * ring->layout.slot_bytes : 0);
    int error = gf_shared_memory_create(options->path, size, &ring->memory);
    if (error == EEXIST && options->path && gf_ring_remove_abandoned(options->path))
        error = gf_shared_memory_create(options->path, size, &ring->memory);
    if (error)
        return gf_fail(
            error == ENOMEM || error == ENOSPC ? FERRY_ERROR_NO_MEMORY : FERRY_ERROR_SYSTEM,
            "cannot make %zu bytes of shared memory%s%s: %s", size, options->path ? " at " : "",
            options->path ? options->path : "", strerror(error));
    ring->header = (gf_ring_header *)ring->memory.pages;
    GF_TRY(on_host ? use_shared_memory(call, ring) : use_aperture(call, ring));
    return write_header(ring);
}

void gf_ring_window_destroy(ferry_ring *ring)
{
    release_apertures(ring);
    /* The application's own transfers from a lent slot may still be running. */
    while (ferry_share_destroy(ring->share) == FERRY_ERROR_BUSY)
        gf_sleep(GF_MS);
    gf_call call;
    if (ring->pinned && gf_call_begin(&call, ring->context, NULL) == FERRY_OK)
        gf_call_end(&call, gf_pins_remove(&call, ring->slots[0].host));
    gf_shared_memory_close(&ring->memory);
}
