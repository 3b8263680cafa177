/* What became of each slot, and those who ask. */
#include "ring/consumer.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct awaited {
    gf_link link;
    uint64_t sequence;
    gf_op *op;
} awaited;

static gf_slot_result *result_of(const ferry_ring *ring, uint64_t sequence)
{
    return &ring->results[sequence % FERRY_RING_HISTORY];
}

void gf_ring_fail(ferry_ring *ring, ferry_status status)
{
    if (ring->failure != FERRY_OK)
        return;
    ring->failure = status;
    ring->header->closed = 1;
    snprintf(ring->cause, sizeof ring->cause, "%s", ferry_last_error());
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(ring->context);
}

gf_slot *gf_ring_take(ferry_ring *ring, size_t size)
{
    gf_slot *slot = gf_ring_slot(ring, ring->next);
    slot->sequence = ring->next++;
    slot->size = size;
    *result_of(ring, slot->sequence) = (gf_slot_result){
        slot->sequence, ring->position, slot->seen_at, (uint32_t)size, FERRY_PENDING};
    gf_list_append(&ring->taken, &slot->link);
    ring->taken_count++;
    return slot;
}

/* The others need no entry, since theirs names an earlier sequence. */
void gf_ring_lose_until(ferry_ring *ring, uint64_t sequence)
{
    *result_of(ring, ring->next) =
        (gf_slot_result){.sequence = ring->next, .status = FERRY_ERROR_OVERRUN};
    ring->stats.lost_slots += sequence - ring->next;
    ring->next = sequence;
}

void gf_ring_lend(ferry_ring *ring, const gf_slot *slot)
{
    result_of(ring, slot->sequence)->status = FERRY_OK;
}

static ferry_status overrun(uint64_t sequence)
{
    return gf_fail(FERRY_ERROR_OVERRUN, "the producer overwrote slot %" PRIu64, sequence);
}

static ferry_status check_intact(ferry_ring *ring, const gf_slot *slot)
{
    gf_record record;
    GF_TRY(gf_ring_read_record(ring, slot->sequence, &record));
    if (record.begun == gf_ring_marker(&ring->layout, slot->sequence))
        return FERRY_OK;
    if (ring->layout.flags & GF_RING_LOSSY)
        return overrun(slot->sequence);
    return gf_fail(FERRY_ERROR_PRODUCER,
                   "the producer wrote over slot %" PRIu64 " before its credit", slot->sequence);
}

ferry_status gf_ring_settle(ferry_ring *ring, gf_slot *slot, ferry_status status)
{
    status = status == FERRY_OK ? check_intact(ring, slot) : status;
    gf_list_remove(&slot->link);
    ring->taken_count--;
    gf_slot_result *result = result_of(ring, slot->sequence);
    if (result->sequence == slot->sequence)
        result->status = status;
    ferry_ring_stats *stats = &ring->stats;
    if (status == FERRY_OK) {
        stats->good_slots++;
        stats->good_bytes += slot->size;
        stats->bytes_per_second =
            (double)stats->good_bytes * 1e9 / (double)(gf_now() - ring->first_marker_at + 1);
    } else if (status == FERRY_ERROR_OVERRUN) {
        stats->lost_slots++;
    } else {
        gf_ring_fail(ring, status);
    }
    return status;
}

static ferry_status outcome(const ferry_ring *ring, uint64_t sequence)
{
    const gf_slot_result *result = result_of(ring, sequence);
    if (sequence >= ring->next && ring->stream_ended)
        return gf_fail(FERRY_ERROR_END_OF_STREAM, "the stream ended after %" PRIu64 " slots",
                       ring->next);
    if (sequence < ring->next) {
        if (ring->next - sequence > FERRY_RING_HISTORY)
            return gf_fail(FERRY_ERROR_EXPIRED, "slot %" PRIu64 " is more than %d slots old",
                           sequence, FERRY_RING_HISTORY);
        if (result->sequence != sequence || result->status == FERRY_ERROR_OVERRUN)
            return overrun(sequence);
        if (result->status >= FERRY_OK)
            return result->status;
    }
    return ring->end ? FERRY_PENDING : gf_fail(ring->failure, "%s", ring->cause);
}

void gf_ring_tell_awaited(ferry_ring *ring)
{
    GF_EACH (link, &ring->awaited) {
        awaited *first = GF_OWNER(link, awaited, link);
        ferry_status status = outcome(ring, first->sequence);
        if (status == FERRY_PENDING)
            break;
        gf_list_remove(link);
        gf_finish_held(first->op, status, NULL, NULL);
    }
}

static ferry_status await_slot(gf_call *call, ferry_ring *ring, uint64_t sequence,
                               ferry_ticket *ticket)
{
    gf_op *op = NULL;
    GF_TRY(gf_op_create(call, NULL, NULL, sizeof(awaited), &op));
    op->traits.watched = true;
    GF_TRY(gf_submit_held(op));
    *ticket = op->ticket;
    awaited *entry = (awaited *)(op + 1);
    *entry = (awaited){.sequence = sequence, .op = op};
    gf_lock(&ring->lock);
    gf_link *later = &ring->awaited;
    while (later->previous != &ring->awaited &&
           GF_OWNER(later->previous, awaited, link)->sequence > sequence)
        later = later->previous;
    gf_list_append(later, &entry->link);
    gf_ring_tell_awaited(ring);
    gf_unlock(&ring->lock);
    return FERRY_OK;
}

ferry_status ferry_ring_slot_ticket(ferry_ring *ring, uint64_t sequence, ferry_ticket *ticket)
{
    GF_REQUIRE(ring);
    GF_REQUIRE(ticket);
    gf_call call;
    GF_TRY(gf_call_begin(&call, ring->context, NULL));
    return gf_call_end(&call, await_slot(&call, ring, sequence, ticket));
}

static bool is_lent(const ferry_ring *ring, const gf_slot *slot, uint64_t sequence)
{
    return (ring->options.flags & FERRY_RING_LEND) && !gf_list_empty(&slot->link) &&
           slot->sequence == sequence;
}

ferry_status ferry_ring_slot_describe(ferry_ring *ring, uint64_t sequence, ferry_slot_info *info)
{
    GF_REQUIRE(ring);
    GF_REQUIRE(info);
    GF_TRY(gf_process_check());
    gf_lock(&ring->lock);
    ferry_status status = outcome(ring, sequence);
    const gf_slot *slot = gf_ring_slot(ring, sequence);
    ferry_slot_info ours = {.size = result_of(ring, sequence)->size,
                            .position = result_of(ring, sequence)->position,
                            .time_ns = result_of(ring, sequence)->seen_at};
    if (is_lent(ring, slot, sequence)) {
        ours.buffer = slot->buffer;
        ours.offset = slot->offset;
    }
    gf_unlock(&ring->lock);
    GF_TRY(status);
    return gf_write_struct(info, &ours, sizeof ours, offsetof(ferry_slot_info, time_ns),
                           "ferry_slot_info");
}

ferry_status ferry_ring_give_back(ferry_ring *ring, uint64_t sequence)
{
    GF_REQUIRE(ring);
    gf_call call;
    GF_TRY(gf_call_begin(&call, ring->context, NULL));
    gf_lock(&ring->lock);
    gf_slot *slot = gf_ring_slot(ring, sequence);
    ferry_status status =
        is_lent(ring, slot, sequence)
            ? gf_ring_settle(ring, slot, FERRY_OK)
            : gf_fail(FERRY_ERROR_INVALID, "slot %" PRIu64 " is not on loan", sequence);
    gf_unlock(&ring->lock);
    gf_signal_wake(&ring->signal, 1);
    return gf_call_end(&call, status);
}
