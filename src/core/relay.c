#include "core/relay.h"

#include "core/course.h"
#include "core/engine.h"
#include "core/process.h"

#include <stdlib.h>

#define SHARED_RING 2 /* after one for an uploading stream, and one for a downloading one */
#define RINGS 3
#define LARGEST_BUDGET (64 * GF_MIB)
#define LARGEST_SLOT (4 * GF_MIB)
#define MOST_SLOTS 16
#define COUNTER_SPACING ((size_t)64)

/* A stream's queue holds about 1,020 commands, and a chunk takes two. */
#define MOST_QUEUED_CHUNKS 320

#define SPIN_WHILE_RUNNING (2 * GF_MS)
#define SPIN_WHILE_WAITING (100 * GF_US)
#define LONGEST_NAP (200 * GF_US)

typedef struct ring {
    size_t at;
    size_t size;
    size_t largest_slot;
    const void *owner; /* a channel, or for the shared ring a leg */
    gf_span_job jobs[MOST_SLOTS];
    gf_track track;
} ring;

/* A packed range on its way through a ring. */
typedef struct leg {
    gf_link link;
    gf_op *op;
    size_t start;
    size_t size;
    ring *through;
    gf_handshake handshake;
    uint32_t chunks;
    bool pumped;
    bool abandoned; /* the stream will never finish its side */
    bool begun;
    uint32_t seen; /* chunks that the stream has copied */
    uint32_t posted;
    uint32_t copied;   /* by the workers */
    uint64_t ready_at; /* for the trace */
} leg;

struct gf_channel {
    gf_link link;
    uint32_t index;
    uint64_t stream_id;
    size_t users; /* operations */
    gf_mutex enqueuing;
    ring *own_ring;
    uint32_t next_base;
    size_t queued_chunks;
    gf_link legs;
};

typedef struct gf_relay {
    ferry_context *context;
    gf_pinned memory;
    size_t counters_at;
    gf_thread thread;
    gf_signal signal;
    atomic_bool stopping;

    gf_mutex lock;
    ring rings[RINGS];
    gf_link busy; /* channels */
    gf_link idle;
    size_t channel_count;
    gf_channel channels[];
} gf_relay;

static _Atomic uint32_t *counter(const gf_relay *relay, size_t at)
{
    return (_Atomic uint32_t *)(relay->memory.host + at);
}

/* ---- The thread ---- */

static void post_chunk(gf_relay *relay, leg *part)
{
    gf_op *op = part->op;
    const gf_handshake *handshake = &part->handshake;
    size_t offset = part->posted * handshake->slot_size;
    uint32_t slot = part->posted++ % handshake->slots;
    gf_span_job *work = &part->through->jobs[slot];
    /* At exit the memory may be gone, and the stream must still get to its end. */
    if (gf_process_exiting())
        return;
    work->spans = &op->transfer.host;
    work->start = part->start + offset;
    work->packed = relay->memory.host + handshake->ring_at + slot * handshake->slot_size;
    work->packing = op->transfer.direction == GF_UPLOAD ? GF_PACK : GF_UNPACK;
    work->style = op->course.style;
    gf_span_job_init(work, GF_MIN(handshake->slot_size, part->size - offset), op->ticket);
    /* A small one wakes nobody. This thread copies it, once it has dropped the lock. */
    gf_course_post(op, &work->job);
}

static void trace_device(leg *part, uint32_t seen)
{
    bool upload = part->op->transfer.direction == GF_UPLOAD;
    size_t slot_size = part->handshake.slot_size;
    if (seen > part->seen) {
        size_t bytes = GF_MIN(seen * slot_size, part->size) - part->seen * slot_size;
        gf_trace_span span = {upload ? "DMA up" : "DMA down", part->ready_at, part->op->ticket,
                              bytes};
        gf_trace_record_on(&part->through->track, "inline DMA", span);
        part->ready_at = 0;
    }
    if (!part->ready_at && seen < part->copied + (upload ? 0 : part->handshake.slots))
        part->ready_at = gf_trace_clock();
}

static void collect(leg *part)
{
    while (part->copied < part->posted &&
           gf_job_done(&part->through->jobs[part->copied % part->handshake.slots].job))
        part->copied++;
}

/* True when the leg is over. */
static bool step_leg(gf_relay *relay, leg *part, gf_step *step)
{
    const gf_handshake *handshake = &part->handshake;
    _Atomic uint32_t *credit = counter(relay, handshake->credit_at);
    uint32_t before = part->begun + part->seen + part->posted + part->copied;
    if (part->abandoned || relay->context->lost) {
        collect(part);
        step->pace = GF_PACE_BUSY;
        if (part->copied == part->posted)
            *credit = handshake->base + 1 + part->chunks;
        return part->copied == part->posted;
    }

    int32_t progress = (int32_t)(*counter(relay, handshake->progress_at) - handshake->base);
    bool shares = part->through == &relay->rings[SHARED_RING];
    if (progress < 1 || (!part->begun && shares && part->through->owner))
        return false;
    if (!part->begun)
        gf_pool_rouse(part->op->course.style.workers);
    if (shares)
        part->through->owner = part;
    part->begun = true;

    uint32_t seen = GF_MIN((uint32_t)progress - 1, part->chunks);
    uint32_t ready = seen + (part->op->transfer.direction == GF_UPLOAD ? handshake->slots : 0);
    while (part->posted < GF_MIN(ready, part->chunks))
        post_chunk(relay, part);
    collect(part);
    trace_device(part, seen);
    part->seen = seen;
    step->pace = GF_PACE_BUSY;
    if (before != part->begun + part->seen + part->posted + part->copied) {
        *credit = handshake->base + 1 + part->copied;
        step->moved = true;
    }
    return part->copied == part->chunks && seen == part->chunks;
}

static void step_channel(gf_relay *relay, gf_channel *channel, gf_step *step)
{
    if (gf_list_empty(&channel->legs))
        return;
    step->pace = GF_MAX(step->pace, GF_PACE_DEVICE);
    leg *part = GF_OWNER(channel->legs.next, leg, link);
    if (!step_leg(relay, part, step))
        return;
    if (part->through->owner == part)
        part->through->owner = NULL;
    if (!part->pumped)
        channel->queued_chunks -= part->chunks;
    gf_list_remove(&part->link);
    part->op->relayed.legs--;
    free(part);
    step->moved = true;
    /* To the back, so that one stream's many legs do not keep the shared ring from the others. */
    gf_list_remove(&channel->link);
    gf_list_append(&relay->busy, &channel->link);
}

static void *run_relay(void *argument)
{
    gf_relay *relay = argument;
    for (uint64_t moved_at = 0;;) {
        unsigned epoch = gf_signal_epoch(&relay->signal);
        if (relay->stopping)
            return NULL;
        gf_step step = {0};
        gf_lock(&relay->lock);
        GF_EACH (link, &relay->busy)
            step_channel(relay, GF_OWNER(link, gf_channel, link), &step);
        gf_unlock(&relay->lock);

        bool running = step.pace == GF_PACE_BUSY;
        if (step.moved || (running && gf_engine_help_copy())) {
            relay->context->moved_at = moved_at = gf_now();
            continue;
        }
        uint64_t idle = gf_now() - moved_at;
        if (idle < (running ? SPIN_WHILE_RUNNING : SPIN_WHILE_WAITING))
            gf_spin(idle);
        else
            gf_signal_wait(&relay->signal, epoch,
                           step.pace == GF_PACE_BLOCKED ? GF_NEVER : GF_MIN(idle / 8, LONGEST_NAP));
        if (gf_signal_epoch(&relay->signal) != epoch)
            moved_at = gf_now();
    }
}

/* ---- Its life ---- */

/* Downloads get the most, since DMA is slow into lines that the workers' caches still hold. */
static void lay_out(gf_relay *relay, size_t budget)
{
    size_t counters = gf_round_up(relay->channel_count * 2 * COUNTER_SPACING, 4 * GF_KIB);
    const size_t shares[RINGS] = {[GF_UPLOAD] = budget / 16 * 5,
                                  [GF_DOWNLOAD] = budget / 16 * 9,
                                  [SHARED_RING] = budget / 16 * 2 - counters};
    for (size_t i = 0; i < RINGS; i++) {
        ring *laid = &relay->rings[i];
        for (laid->largest_slot = LARGEST_SLOT; laid->largest_slot > shares[i] / 4;)
            laid->largest_slot /= 2;
        laid->size = shares[i] - shares[i] % laid->largest_slot;
        laid->at = relay->counters_at;
        relay->counters_at += laid->size;
    }
    relay->memory = (gf_pinned){.use = GF_PINNED_ALLOCATION, .size = relay->counters_at + counters};
    gf_list_init(&relay->busy);
    gf_list_init(&relay->idle);
    for (uint32_t i = 0; i < relay->channel_count; i++) {
        relay->channels[i].index = i;
        gf_mutex_init(&relay->channels[i].enqueuing);
        gf_list_init(&relay->channels[i].legs);
        gf_list_append(&relay->idle, &relay->channels[i].link);
    }
}

static ferry_status create(gf_call *call)
{
    ferry_context *context = call->context;
    size_t budget = GF_MIN(context->settings.staging_bytes / 2, LARGEST_BUDGET);
    size_t channels = GF_MIN(budget / 16 / (2 * COUNTER_SPACING), GF_MAX_CHANNELS);
    gf_relay *relay = calloc(1, sizeof *relay + channels * sizeof(gf_channel));
    if (!relay)
        return gf_out_of_memory("inline transfers");
    relay->context = context;
    relay->channel_count = channels;
    gf_mutex_init(&relay->lock);
    lay_out(relay, budget);
    ferry_status status = context->backend->pinned_create(call->device, &relay->memory);
    if (status == FERRY_OK) {
        status = gf_start_thread(&relay->thread, "ferry-relay", run_relay, relay);
        if (status != FERRY_OK)
            context->backend->pinned_destroy(call->device, &relay->memory);
    }
    if (status != FERRY_OK) {
        free(relay);
        return status;
    }
    context->staging.bytes += relay->memory.size;
    context->relay = relay;
    return FERRY_OK;
}

ferry_status gf_relay_prepare(gf_call *call)
{
    ferry_context *context = call->context;
    if (context->relay)
        return FERRY_OK;
    gf_lock(&context->growing);
    ferry_status status = context->relay ? FERRY_OK : create(call);
    gf_unlock(&context->growing);
    return status;
}

void gf_relay_destroy(ferry_context *context)
{
    gf_relay *relay = context->relay;
    if (!relay)
        return;
    relay->stopping = true;
    gf_signal_wake_all(&relay->signal);
    gf_thread_join(relay->thread);
    context->backend->pinned_destroy(context->device, &relay->memory);
    for (size_t i = 0; i < relay->channel_count; i++)
        gf_mutex_destroy(&relay->channels[i].enqueuing);
    gf_mutex_destroy(&relay->lock);
    free(relay);
}

/* ---- Submitters ---- */

static gf_channel *channel_for(gf_relay *relay, uint64_t stream_id)
{
    GF_EACH (link, &relay->busy) {
        if (GF_OWNER(link, gf_channel, link)->stream_id == stream_id)
            return GF_OWNER(link, gf_channel, link);
    }
    gf_link *link = gf_list_take(&relay->idle);
    if (!link)
        return NULL;
    gf_list_append(&relay->busy, link);
    GF_OWNER(link, gf_channel, link)->stream_id = stream_id;
    return GF_OWNER(link, gf_channel, link);
}

/* The channel's own ring if it has or can get one, and otherwise the shared one. */
static ring *ring_for(gf_relay *relay, gf_channel *channel, gf_direction direction)
{
    for (size_t i = 0; i < SHARED_RING && !channel->own_ring; i++) {
        ring *candidate = &relay->rings[(direction + i) % SHARED_RING];
        if (!candidate->owner) {
            channel->own_ring = candidate;
            candidate->owner = channel;
        }
    }
    return channel->own_ring ? channel->own_ring : &relay->rings[SHARED_RING];
}

ferry_status gf_relay_lock(gf_op *op, uint64_t stream_id, bool *has_ring, bool *has_room)
{
    gf_relay *relay = op->context->relay;
    gf_course_plan_staged(op, relay->rings[GF_DOWNLOAD].largest_slot);
    gf_lock(&relay->lock);
    gf_channel *channel = op->relayed.channel = channel_for(relay, stream_id);
    if (channel) {
        channel->users++;
        ring_for(relay, channel, op->transfer.direction);
        size_t chunks = channel->queued_chunks + op->transfer.host.size / op->course.chunk_size;
        *has_ring = channel->own_ring;
        *has_room = chunks < MOST_QUEUED_CHUNKS;
    }
    gf_unlock(&relay->lock);
    if (!channel)
        return gf_fail(FERRY_ERROR_BUSY,
                       "%zu streams have inline transfers in flight, which is the limit",
                       relay->channel_count);
    gf_lock(&channel->enqueuing);
    return FERRY_OK;
}

void gf_relay_unlock(gf_op *op)
{
    gf_unlock(&op->relayed.channel->enqueuing);
}

ferry_status gf_relay_expect(gf_op *op, size_t start, size_t *size, bool *pumped,
                             gf_handshake *handshake)
{
    gf_relay *relay = op->context->relay;
    gf_channel *channel = op->relayed.channel;
    bool can_pump = op->context->device->has_kernels;
    leg *part = malloc(sizeof *part);
    if (!part)
        return gf_out_of_memory("an inline transfer");

    gf_lock(&relay->lock);
    ring *through = ring_for(relay, channel, op->transfer.direction);
    size_t slot_size = GF_MIN(op->course.chunk_size, through->largest_slot);
    size_t room = MOST_QUEUED_CHUNKS - GF_MIN(channel->queued_chunks, MOST_QUEUED_CHUNKS);
    *pumped = can_pump && (*pumped || !channel->own_ring || room == 0);
    *size = *pumped || !can_pump ? *size : GF_MIN(*size, room * slot_size);
    size_t chunks = gf_round_up(*size, slot_size) / slot_size;
    channel->queued_chunks += *pumped ? 0 : chunks;
    size_t counters = relay->counters_at + channel->index * 2 * COUNTER_SPACING;
    *handshake = (gf_handshake){
        .memory = &relay->memory,
        .progress_at = counters,
        .credit_at = counters + COUNTER_SPACING,
        .ring_at = through->at,
        .slot_size = slot_size,
        .slots = (uint32_t)GF_MIN(through->size / slot_size, MOST_SLOTS),
        .base = channel->next_base,
        .channel = channel->index,
    };
    *part = (leg){.op = op,
                  .start = start,
                  .size = *size,
                  .pumped = *pumped,
                  .through = through,
                  .handshake = *handshake,
                  .chunks = (uint32_t)chunks};
    channel->next_base += part->chunks + 1;
    gf_list_append(&channel->legs, &part->link);
    op->relayed.legs++;
    gf_unlock(&relay->lock);
    gf_signal_wake(&relay->signal, 1);
    return FERRY_OK;
}

void gf_relay_abandon(gf_op *op)
{
    gf_relay *relay = op->context->relay;
    gf_lock(&relay->lock);
    GF_EACH (link, &op->relayed.channel->legs)
        GF_OWNER(link, leg, link)->abandoned |= GF_OWNER(link, leg, link)->op == op;
    gf_unlock(&relay->lock);
    while (op->relayed.legs > 0)
        gf_sleep(50 * GF_US);
}

bool gf_relay_is_quiet(ferry_context *context)
{
    gf_relay *relay = context->relay;
    bool quiet = true;
    if (!relay)
        return true;
    gf_lock(&relay->lock);
    for (size_t i = 0; i < RINGS * MOST_SLOTS; i++)
        quiet &= gf_job_done(&relay->rings[i / MOST_SLOTS].jobs[i % MOST_SLOTS].job);
    gf_unlock(&relay->lock);
    return quiet;
}

/* The stream has passed the transfer, or is lost. */
static bool advance(gf_op *op, gf_step *step)
{
    step->pace = GF_MAX(step->pace, GF_PACE_DEVICE);
    return op->relayed.legs == 0;
}

static void end(gf_op *op)
{
    gf_relay *relay = op->context->relay;
    gf_channel *channel = op->relayed.channel;
    if (!channel)
        return;
    gf_lock(&relay->lock);
    if (--channel->users == 0) {
        if (channel->own_ring)
            channel->own_ring->owner = NULL;
        channel->own_ring = NULL;
        gf_list_remove(&channel->link);
        gf_list_append(&relay->idle, &channel->link);
    }
    gf_unlock(&relay->lock);
}

const gf_agent gf_relay_agent = {.advance = advance, .end = end};
