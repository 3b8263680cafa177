/* The three kinds of window, behind one set of slots and records. */
#include "ring/consumer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static ferry_status copy_record(const ferry_ring *ring, const gf_slot *slot, gf_direction direction,
                                gf_record *record)
{
    gf_device *device = ring->context->device;
    gf_device_run run = {slot->aperture->memory.memory, ring->layout.slot_bytes, sizeof *record, 1,
                         sizeof *record};
    gf_copy copy = {
        .direction = direction, .runs = &run, .run_count = 1, .host = (unsigned char *)record};
    return gf_drain_if_failed(device, device->backend->copy_blocking(device, &copy));
}

ferry_status gf_ring_read_record(ferry_ring *ring, uint64_t sequence, gf_record *record)
{
    if (ring->options.window != FERRY_WINDOW_DIRECTGMA) {
        gf_ring_record *shared = &ring->header->records[sequence % ring->layout.slots];
        record->ended = shared->ended;
        record->marker = shared->marker;
        record->size = shared->size;
        record->begun = shared->begun;
        return FERRY_OK;
    }
    /* A copy reads in any order. The marker and the size go together whenever `begun`, read after
     * both, still matches. */
    const gf_slot *slot = gf_ring_slot(ring, sequence);
    gf_record reads[4];
    for (size_t i = 0; i < GF_COUNT(reads); i++) {
        GF_TRY(copy_record(ring, slot, GF_DOWNLOAD, &reads[i]));
        *record = reads[i];
        if (i == 0 && !record->ended && record->marker != gf_ring_marker(&ring->layout, sequence))
            return FERRY_OK;
    }
    *record = (gf_record){reads[3].begun, reads[2].size, reads[1].marker, reads[0].ended};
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
                         ring->options.window_bytes, (size_t)(slot - ring->slots) * size,
                         ferry_last_error());
    }
    gf_resource_init(&aperture->resource, call->context, dispose);
    slot->aperture = aperture;
    slot->host = aperture->memory.host;
    return gf_buffer_adopt(call, aperture->memory.memory, ring->layout.slot_bytes, false,
                           &slot->buffer);
}

static ferry_status create_apertures(gf_call *call, ferry_ring *ring, size_t stride)
{
    const gf_aperture_table *table = call->device->backend->aperture;
    if (!table || table->kind != ring->options.window)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "%s is for %s, and this context is on %s",
                       ring->options.window == FERRY_WINDOW_APERTURE ? "the aperture window"
                                                                     : "DirectGMA",
                       ring->options.window == FERRY_WINDOW_APERTURE ? "vulkan" : "opencl",
                       call->device->info.api);
    gf_executor_flush(
        &call->context->executors.frees); /* an earlier ring may still be in the aperture */
    for (uint32_t i = 0; i < ring->layout.slots; i++)
        GF_TRY(create_aperture(call, ring, &ring->slots[i], stride));
    return FERRY_OK;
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

/* As if a lap had been written before the first. */
static ferry_status write_header(ferry_ring *ring)
{
    const gf_ring_layout *layout = &ring->layout;
    ring->header->credit = layout->first_marker;
    ring->header->consumer_locks = ring->memory.sign_of_life != 0;
    for (uint32_t i = 0; i < layout->slots; i++) {
        uint32_t marker = gf_ring_marker(layout, i) - layout->slots;
        ring->header->records[i].begun = ring->header->records[i].marker = marker;
        if (ring->options.window == FERRY_WINDOW_DIRECTGMA)
            GF_TRY(
                copy_record(ring, &ring->slots[i], GF_UPLOAD, &(gf_record){marker, 0, marker, 0}));
    }
    ring->header->layout = *layout;
    return FERRY_OK;
}

ferry_status gf_ring_window_create(gf_call *call, ferry_ring *ring)
{
    const ferry_ring_options *options = &ring->options;
    bool on_host = options->window == FERRY_WINDOW_SHARED_MEMORY;
    size_t stride = options->window_bytes / options->slots / GF_RING_PAGE * GF_RING_PAGE;
    size_t record_page = options->window == FERRY_WINDOW_DIRECTGMA ? GF_RING_PAGE : 0;
    if (stride <= record_page || stride > GF_LARGEST_SLOT)
        return gf_fail(FERRY_ERROR_INVALID,
                       "a window of %zu bytes in %u slots: each must get from %zu to %zu bytes",
                       options->window_bytes, options->slots, GF_RING_PAGE + record_page,
                       GF_LARGEST_SLOT);
    size_t control = gf_ring_control_bytes(options->slots);
    ring->layout = (gf_ring_layout){.version = GF_RING_VERSION,
                                    .flags = options->flags & FERRY_RING_LOSSY ? GF_RING_LOSSY : 0,
                                    .slots = options->slots,
                                    .first_marker = options->first_marker,
                                    .slot_bytes = stride - record_page,
                                    .data_offset = on_host ? control : 0};
    memcpy(ring->layout.magic, GF_RING_MAGIC, sizeof ring->layout.magic);

    size_t size = control + (on_host ? options->slots * stride : 0);
    int error = gf_shared_memory_create(options->path, size, &ring->memory);
    if (error == EEXIST && options->path && gf_ring_remove_abandoned(options->path))
        error = gf_shared_memory_create(options->path, size, &ring->memory);
    if (error)
        return gf_fail(
            error == ENOMEM || error == ENOSPC ? FERRY_ERROR_NO_MEMORY : FERRY_ERROR_SYSTEM,
            "cannot make %zu bytes of shared memory%s%s: %s", size, options->path ? " at " : "",
            options->path ? options->path : "", strerror(error));
    ring->header = (gf_ring_header *)ring->memory.pages;
    GF_TRY(on_host ? use_shared_memory(call, ring) : create_apertures(call, ring, stride));
    return write_header(ring);
}

void gf_ring_window_destroy(ferry_ring *ring)
{
    for (gf_slot *slot = ring->slots; slot < ring->slots + ring->options.slots; slot++) {
        if (!slot->aperture)
            continue;
        gf_buffer_release(slot->buffer);
        gf_resource_release(&slot->aperture->resource);
    }
    /* The application's own transfers from a lent slot may still be running. */
    while (ferry_share_destroy(ring->share) == FERRY_ERROR_BUSY)
        gf_sleep(GF_MS);
    gf_call call;
    if (ring->pinned && gf_call_begin(&call, ring->context, NULL) == FERRY_OK)
        gf_call_end(&call, gf_pins_remove(&call, ring->slots[0].host));
    gf_shared_memory_close(&ring->memory);
}
