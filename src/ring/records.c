/* What a producer says of each slot: its record, and on DirectGMA AMD's marker. */
#include "ring/consumer.h"

#include <inttypes.h>

/* AMD's wait compares without wrapping, and has no timeout. So where records tell of a slot, it is
 * left out for markers that a producer which runs ahead could carry past zero. */
#define LAST_AWAITED_MARKER 0xC0000000U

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

ferry_status gf_ring_write_records(ferry_ring *ring)
{
    for (uint32_t i = 0; i < ring->layout.slots; i++) {
        uint32_t marker = gf_ring_marker(&ring->layout, i) - ring->layout.slots;
        ring->header->records[i].begun = ring->header->records[i].marker = marker;
        if (ring->options.window == FERRY_WINDOW_DIRECTGMA && gf_ring_has_records(&ring->options))
            GF_TRY(
                copy_record(ring, &ring->slots[i], GF_UPLOAD, &(gf_record){marker, 0, marker, 0}));
    }
    return FERRY_OK;
}

static void forget_marker(const ferry_ring *ring, gf_slot *slot)
{
    gf_device *device = ring->context->device;
    if (slot->marker_fence)
        device->backend->fence_release(device, slot->marker_fence);
    slot->marker_fence = NULL;
}

void gf_ring_forget_markers(ferry_ring *ring)
{
    for (uint32_t i = 0; i < ring->layout.slots; i++)
        forget_marker(ring, &ring->slots[i]);
}

ferry_status gf_ring_poll_marker(ferry_ring *ring, uint64_t sequence)
{
    if (ring->options.window != FERRY_WINDOW_DIRECTGMA)
        return FERRY_OK;
    gf_device *device = ring->context->device;
    gf_slot *slot = gf_ring_slot(ring, sequence);
    if (slot->awaited_until <= sequence) {
        uint32_t marker = gf_ring_marker(&ring->layout, sequence);
        if (gf_ring_has_records(&ring->options) && marker > LAST_AWAITED_MARKER)
            marker = 0;
        forget_marker(ring, slot);
        GF_TRY(device->backend->aperture->await_marker(device, &slot->aperture->memory, marker,
                                                       &slot->marker_fence));
        slot->awaited_until = sequence + 1;
    }
    if (slot->marker_fence)
        GF_TRY(device->backend->fence_poll(device, slot->marker_fence));
    forget_marker(ring, slot);
    return FERRY_OK;
}

static void read_from_header(const ferry_ring *ring, uint64_t sequence, gf_record *record)
{
    gf_ring_record *shared = &ring->header->records[sequence % ring->layout.slots];
    record->ended = shared->ended;
    record->marker = shared->marker;
    record->size = shared->size;
    record->begun = shared->begun;
}

/* A copy reads in any order. The marker and the size go together whenever `begun`, read after both,
 * still matches. */
static ferry_status read_from_device(ferry_ring *ring, uint64_t sequence, gf_record *record)
{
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

/* Only a wait can read AMD's marker. None is begun for a slot that the card may not write yet. */
static ferry_status infer_from_marker(ferry_ring *ring, uint64_t sequence, gf_record *record)
{
    const gf_slot *slot = gf_ring_slot(ring, sequence);
    bool can_come = gf_list_empty(&slot->link) || slot->sequence == sequence;
    bool wraps = sequence >= UINT32_MAX - ring->layout.first_marker;
    if (wraps && sequence == ring->next)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "the marker of slot %" PRIu64 " wraps to 0, which AMD's wait cannot follow",
                       sequence);
    ferry_status status = can_come && !wraps ? gf_ring_poll_marker(ring, sequence) : FERRY_PENDING;
    uint32_t marker =
        gf_ring_marker(&ring->layout, sequence) - (status == FERRY_OK ? 0 : ring->layout.slots);
    *record = (gf_record){marker, (uint32_t)ring->options.slot_bytes, marker, 0};
    return status == FERRY_PENDING ? FERRY_OK : status;
}

ferry_status gf_ring_read_record(ferry_ring *ring, uint64_t sequence, gf_record *record)
{
    if (ring->options.window != FERRY_WINDOW_DIRECTGMA)
        read_from_header(ring, sequence, record);
    else if (gf_ring_has_records(&ring->options))
        GF_TRY(read_from_device(ring, sequence, record));
    else
        GF_TRY(infer_from_marker(ring, sequence, record));
    gf_slot *slot = gf_ring_slot(ring, sequence);
    if (record->marker == gf_ring_marker(&ring->layout, sequence) && slot->seen_until <= sequence) {
        slot->seen_until = sequence + 1;
        slot->seen_at = gf_now();
    }
    return FERRY_OK;
}
