/* The submitters' side of the feeder: channels, slot sets, and the ranges that it is to expect. */
#include "inline/feeder_state.h"
#include "transfer/tuning.h"

#include <stdlib.h>

/* A stream's queue holds about 1,020 commands, and a chunk takes two. */
#define MOST_QUEUED_CHUNKS 320
#define MOST_SHORTENED_CHUNKS 64

static gf_channel *channel_for(gf_feeder *feeder, uint64_t stream_id)
{
    GF_EACH (link, &feeder->busy) {
        if (GF_OWNER(link, gf_channel, link)->stream_id == stream_id)
            return GF_OWNER(link, gf_channel, link);
    }
    gf_link *link = gf_list_take(&feeder->idle);
    if (!link)
        return NULL;
    gf_list_append(&feeder->busy, link);
    GF_OWNER(link, gf_channel, link)->stream_id = stream_id;
    return GF_OWNER(link, gf_channel, link);
}

static bool claim(slot_set *candidate, gf_channel *channel, slot_set **held)
{
    if (!*held && !candidate->owner && candidate->size > 0) {
        *held = candidate;
        candidate->owner = channel;
    }
    return *held;
}

/* The slot set that the transfer's stream has to itself, or NULL. */
static slot_set *claim_set(gf_feeder *feeder, const gf_op *op)
{
    const gf_device *device = op->context->device;
    gf_channel *channel = op->in_stream.channel;
    if (device->only_pumps)
        return channel->own_set;
    for (size_t i = 0; i < OWN_SETS; i++) {
        if (claim(&feeder->sets[(op->transfer.direction + i) % OWN_SETS], channel,
                  &channel->own_set))
            return channel->own_set;
    }
    bool is_small = op->transfer.host.size <= GF_SMALL_TRANSFER;
    for (size_t i = FIRST_SMALL_SET; i < SETS && is_small && !device->has_kernels; i++) {
        if (claim(&feeder->sets[i], channel, &channel->small_set))
            return channel->small_set;
    }
    return NULL;
}

ferry_status gf_feeder_lock(gf_op *op, uint64_t stream_id, bool *has_own_set, bool *has_room)
{
    gf_feeder *feeder = feeder_of(op);
    size_t largest = feeder->sets[GF_DOWNLOAD].largest_slot;
    gf_tuning_plan(op, largest);
    gf_tuning_look_at_pages(op, largest);
    gf_lock(&feeder->part.lock);
    gf_channel *channel = op->in_stream.channel = channel_for(feeder, stream_id);
    if (channel)
        channel->users++;
    gf_unlock(&feeder->part.lock);
    if (!channel)
        return gf_fail(FERRY_ERROR_BUSY,
                       "%zu streams have inline transfers in flight, which is the limit",
                       feeder->channel_count);
    gf_lock(&channel->enqueuing);

    /* Only now can no other submitter add to the stream's queue. */
    gf_lock(&feeder->part.lock);
    size_t queued = channel->queued_chunks;
    gf_tuning_limit_chunks(op, largest,
                           MOST_SHORTENED_CHUNKS - GF_MIN(queued, MOST_SHORTENED_CHUNKS));
    *has_own_set = claim_set(feeder, op);
    *has_room = channel->own_set &&
                queued + op->transfer.host.size / op->plan.chunk_size < MOST_QUEUED_CHUNKS;
    gf_unlock(&feeder->part.lock);
    return FERRY_OK;
}

void gf_feeder_unlock(gf_op *op)
{
    gf_unlock(&op->in_stream.channel->enqueuing);
}

ferry_status gf_feeder_expect(gf_op *op, size_t start, size_t *size, bool *pumped,
                              gf_handshake *handshake)
{
    gf_feeder *feeder = feeder_of(op);
    gf_channel *channel = op->in_stream.channel;
    segment *range = malloc(sizeof *range);
    if (!range)
        return gf_out_of_memory("an inline transfer");

    gf_lock(&feeder->part.lock);
    slot_set *own_set = claim_set(feeder, op);
    bool can_pump = op->context->device->has_kernels; /* last, since it may become true meanwhile */
    slot_set *through =
        own_set ? own_set : &feeder->sets[OWN_SETS + feeder->shared_turn++ % SHARED_SETS];
    size_t slot_size = GF_MIN(op->plan.chunk_size, through->largest_slot);
    size_t room = MOST_QUEUED_CHUNKS - GF_MIN(channel->queued_chunks, MOST_QUEUED_CHUNKS);
    *pumped = can_pump && (*pumped || !own_set || room == 0);
    *size = *pumped || !can_pump ? *size : GF_MIN(*size, room * slot_size);
    size_t chunks = gf_round_up(*size, slot_size) / slot_size;
    if (channel->next_base > UINT32_MAX - 1 - chunks) /* HIP's waits cannot straddle the wrap */
        channel->next_base = 0;
    channel->queued_chunks += *pumped ? 0 : chunks;
    size_t most_slots = op->plan.most_staged && !*pumped ? op->plan.most_staged : MOST_SLOTS;
    size_t counters = feeder->counters_at + channel->index * 2 * COUNTER_SPACING;
    *handshake = (gf_handshake){
        .memory = &feeder->memory,
        .progress_at = counters,
        .credit_at = counters + COUNTER_SPACING,
        .slots_at = through->at,
        .slot_size = slot_size,
        .slots = (uint32_t)GF_MIN(through->size / slot_size, most_slots),
        .base = channel->next_base,
        .channel = channel->index,
        .shared = !own_set,
    };
    *range = (segment){.op = op,
                       .start = start,
                       .size = *size,
                       .pumped = *pumped,
                       .through = through,
                       .handshake = *handshake,
                       .chunks = (uint32_t)chunks};
    channel->next_base += range->chunks + 1;
    gf_list_append(&channel->segments, &range->link);
    op->in_stream.segments++;
    gf_unlock(&feeder->part.lock);
    if (feeder->parked || !op->in_stream.fed_by_submitter)
        gf_signal_wake(&feeder->signal, 1);
    return FERRY_OK;
}

void gf_feeder_abandon(gf_op *op)
{
    gf_feeder *feeder = feeder_of(op);
    gf_lock(&feeder->part.lock);
    GF_EACH (link, &op->in_stream.channel->segments)
        GF_OWNER(link, segment, link)->abandoned |= GF_OWNER(link, segment, link)->op == op;
    gf_unlock(&feeder->part.lock);
    while (op->in_stream.segments > 0)
        gf_sleep(50 * GF_US);
}

void gf_feeder_leave(gf_op *op)
{
    gf_channel *channel = op->in_stream.channel;
    if (!channel)
        return;
    gf_feeder *feeder = feeder_of(op);
    gf_lock(&feeder->part.lock);
    if (--channel->users == 0) {
        if (channel->own_set)
            channel->own_set->owner = NULL;
        if (channel->small_set)
            channel->small_set->owner = NULL;
        channel->own_set = channel->small_set = NULL;
        gf_list_remove(&channel->link);
        gf_list_append(&feeder->idle, &channel->link);
    }
    gf_unlock(&feeder->part.lock);
}
