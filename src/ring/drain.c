/* Copying slots to the end of the destination. */
#include "ring/consumer.h"

#include <stdlib.h>

typedef struct extent {
    gf_link link;
    ferry_buffer *buffer;
    size_t used;
} extent;

/* The bytes of one slot that go to one buffer: an upload, or a copy inside the device. */
typedef struct slot_copy {
    gf_link link;
    gf_slot *slot;
    ferry_ticket ticket;
} slot_copy;

/* What follows the operation of a copy inside the device. */
typedef struct aperture_copy {
    gf_span span;
    ferry_buffer *to;
    gf_memory *from;
    size_t from_offset;
} aperture_copy;

static ferry_status extend(ferry_ring *ring, ferry_buffer *buffer)
{
    if (ring->options.flags & FERRY_RING_LEND)
        return gf_fail(FERRY_ERROR_INVALID, "a ring that lends its slots has no destination");
    if (buffer->resource.context != ring->context)
        return gf_fail(FERRY_ERROR_INVALID, "the buffer belongs to another context");
    if (buffer->size == 0)
        return FERRY_OK;
    extent *added = calloc(1, sizeof *added);
    if (!added)
        return gf_out_of_memory("a ring's destination");
    added->buffer = buffer;
    gf_resource_retain(&buffer->resource);
    gf_lock(&ring->lock);
    gf_list_append(&ring->destination, &added->link);
    ring->room += buffer->size;
    gf_unlock(&ring->lock);
    gf_signal_wake(&ring->signal, 1);
    return FERRY_OK;
}

ferry_status ferry_ring_extend(ferry_ring *ring, ferry_buffer *buffer)
{
    GF_REQUIRE(ring);
    GF_REQUIRE(buffer);
    gf_call call;
    GF_TRY(gf_call_begin(&call, ring->context, NULL));
    return gf_call_end(&call, extend(ring, buffer));
}

static void drop(extent *spent)
{
    gf_list_remove(&spent->link);
    gf_buffer_release(spent->buffer);
    free(spent);
}

void gf_ring_drop_destination(ferry_ring *ring)
{
    GF_EACH (link, &ring->destination)
        drop(GF_OWNER(link, extent, link));
}

static ferry_status start_chunk(gf_chunk *chunk)
{
    const aperture_copy *copy = (aperture_copy *)(chunk->op + 1);
    gf_device *device = chunk->op->context->device;
    return device->backend->aperture->copy(device, copy->to->memory, copy->span.base + chunk->start,
                                           copy->from, copy->from_offset + chunk->start,
                                           chunk->size, &chunk->fence);
}

static ferry_status submit_copy(gf_call *call, ferry_ring *ring, slot_copy *copy, size_t done,
                                const extent *to, size_t size)
{
    static const gf_device_side aperture = {.fit = gf_fit_any, .start = start_chunk};
    const gf_slot *slot = copy->slot;
    ferry_copy_options options = {.struct_size = sizeof options, .queue = ring->queue};
    if (!slot->aperture)
        return gf_submit_span(
            call, gf_flat_request(GF_UPLOAD, to->buffer, to->used, slot->host + done, size),
            &options, &copy->ticket);
    gf_op *op = NULL;
    GF_TRY(gf_op_create(call, &options, NULL, sizeof(aperture_copy), &op));
    aperture_copy *own = (aperture_copy *)(op + 1);
    *own = (aperture_copy){gf_span_flat(to->used, 0, size), to->buffer, slot->buffer->memory, done};
    op->transfer = (gf_transfer){.host.size = size,
                                 .device = {.items = &own->span, .count = 1, .size = size},
                                 .buffers = &own->to,
                                 .route = FERRY_ROUTE_DIRECT,
                                 .route_reason = "the slot is in device memory",
                                 .device_side = &aperture};
    return gf_submit(op, &copy->ticket);
}

static ferry_status start_copy(ferry_ring *ring, gf_slot *slot, size_t done, const extent *to,
                               size_t size)
{
    slot_copy *copy = malloc(sizeof *copy);
    if (!copy)
        return gf_out_of_memory("a slot's copy");
    *copy = (slot_copy){.slot = slot};
    gf_call call = {.context = ring->context, .device = ring->context->device};
    ferry_status status = submit_copy(&call, ring, copy, done, to, size);
    if (status != FERRY_OK) {
        free(copy);
        return status;
    }
    gf_list_append(&ring->copies, &copy->link);
    slot->copies++;
    return FERRY_OK;
}

void gf_ring_drain(ferry_ring *ring, gf_slot *slot)
{
    ring->position += slot->size;
    ring->room -= slot->size;
    slot->status = FERRY_OK;
    for (size_t done = 0, size = 0; done < slot->size && slot->status == FERRY_OK; done += size) {
        extent *to = GF_OWNER(ring->destination.next, extent, link);
        size = GF_MIN(slot->size - done, to->buffer->size - to->used);
        slot->status = start_copy(ring, slot, done, to, size);
        if (slot->status != FERRY_OK)
            gf_ring_fail(ring, slot->status);
        to->used += size;
        if (to->used == to->buffer->size)
            drop(to);
    }
}

bool gf_ring_collect(ferry_ring *ring)
{
    bool moved = false;
    GF_EACH (link, &ring->copies) {
        slot_copy *copy = GF_OWNER(link, slot_copy, link);
        ferry_status status = gf_wait(copy->ticket, 0);
        if (status == FERRY_PENDING)
            break;
        if (status != FERRY_OK) {
            copy->slot->status = status;
            gf_ring_fail(ring, status);
        }
        copy->slot->copies--;
        gf_list_remove(link);

        free(copy);
        moved = true;
    }
    /* The good bytes come first in the destination, so nothing after a failure counts. */
    GF_EACH (link, &ring->taken) {
        gf_slot *slot = GF_OWNER(link, gf_slot, link);
        if (slot->copies > 0)
            break;
        ferry_status status =
            gf_ring_settle(ring, slot, ring->broken ? ring->failure : slot->status);
        ring->broken |= status != FERRY_OK && status != FERRY_ERROR_OVERRUN;
        moved = true;
    }
    return moved;
}
