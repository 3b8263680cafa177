#include "inline/feeder.h"

#include "transfer/chunks.h"
#include "transfer/tuning.h"

#include <stdlib.h>

/* One slot set is for an uploading stream, and one for a downloading one. The rest are shared, and
 * with two of those the link stays busy while one changes hands. */
#define OWN_SETS 2
#define SHARED_SETS 2
#define SETS (OWN_SETS + SHARED_SETS)
#define LARGEST_BUDGET (64 * GF_MIB)
#define LARGEST_SLOT (4 * GF_MIB)
#define MOST_SLOTS 16
#define COUNTER_SPACING ((size_t)64)

/* A stream's queue holds about 1,020 commands, and a chunk takes two. */
#define MOST_QUEUED_CHUNKS 320

#define TURN (500 * GF_US)
#define SPIN_WHILE_RUNNING (300 * GF_US)
#define SPIN_WHILE_WAITING (100 * GF_US)

/* A submitter leaves the rest to the thread when nothing has moved for this long. */
#define SUBMITTERS_PATIENCE (200 * GF_US)

typedef struct slot_job {
    gf_span_job work;
    struct gf_feeder *feeder;
} slot_job;

typedef struct slot_set {
    size_t at;
    size_t size;
    size_t largest_slot;
    const void *owner; /* a channel, or for a shared slot set a segment */
    slot_job jobs[MOST_SLOTS];
    gf_track track;
} slot_set;

/* A packed range on its way through a slot set. */
typedef struct segment {
    gf_link link;
    gf_op *op;
    size_t start;
    size_t size;
    slot_set *through;
    gf_handshake handshake;
    uint32_t chunks;
    bool pumped;
    bool abandoned; /* the stream will never finish its side */
    bool begun;
    uint32_t seen; /* chunks that the stream has copied */
    uint32_t posted;
    uint32_t copied;   /* by the workers */
    uint64_t ready_at; /* for the trace */
} segment;

struct gf_channel {
    gf_link link;
    uint32_t index;
    uint64_t stream_id;
    size_t users; /* operations */
    gf_mutex enqueuing;
    slot_set *own_set;
    uint32_t next_base;
    size_t queued_chunks;
    gf_link segments;
};

typedef struct gf_feeder {
    gf_part part;
    gf_pinned memory;
    size_t counters_at;
    gf_thread thread;
    gf_signal signal;
    atomic_bool stopping; /* set before a wake of `signal` */
    /* The thread sets this and then looks for segments; a submitter adds one and then reads this.
     */
    atomic_bool parked;
    atomic_uint helpers; /* submitters that are stepping in its place */

    /* Under the part's lock. */
    slot_set sets[SETS];
    size_t shared_turn;
    gf_link busy; /* channels */
    gf_link idle;
    size_t channel_count;
    gf_channel channels[GF_MAX_CHANNELS];
} gf_feeder;

static const gf_part_type feeder_type;

static gf_feeder *feeder_of(const gf_op *op)
{
    return gf_part_find(op->context, &feeder_type);
}

static _Atomic uint32_t *counter(const gf_feeder *feeder, size_t at)
{
    return (_Atomic uint32_t *)(feeder->memory.host + at);
}

/* ---- The thread ---- */

static void copy_slot(gf_job *job, size_t offset, size_t size);

static void post_chunk(gf_feeder *feeder, segment *range)
{
    gf_op *op = range->op;
    const gf_handshake *handshake = &range->handshake;
    size_t offset = range->posted * handshake->slot_size;
    uint32_t slot = range->posted++ % handshake->slots;
    gf_span_job *work = &range->through->jobs[slot].work;
    /* At exit the memory may be gone, and the stream must still get to its end. */
    if (gf_process_exiting())
        return;
    gf_tuning_describe_job(op, work, range->start + offset,
                           GF_MIN(handshake->slot_size, range->size - offset),
                           feeder->memory.host + handshake->slots_at + slot * handshake->slot_size);
    work->job.copy = copy_slot;
    range->through->jobs[slot].feeder = feeder;
    /* A small one wakes nobody. This thread copies it, once it has dropped the lock. */
    gf_tuning_post(op, work);
}

static void trace_device(segment *range, uint32_t seen)
{
    bool upload = range->op->transfer.direction == GF_UPLOAD;
    size_t slot_size = range->handshake.slot_size;
    if (seen > range->seen) {
        size_t bytes = GF_MIN(seen * slot_size, range->size) - range->seen * slot_size;
        gf_trace_span span = {upload ? "DMA up" : "DMA down", range->ready_at, range->op->ticket,
                              bytes};
        gf_trace_record_on(&range->through->track, "inline DMA", span);
        range->ready_at = 0;
    }
    if (!range->ready_at && seen < range->copied + (upload ? 0 : range->handshake.slots))
        range->ready_at = gf_trace_clock();
}

static void collect(segment *range)
{
    while (range->copied < range->posted &&
           gf_job_done(&range->through->jobs[range->copied % range->handshake.slots].work.job))
        range->copied++;
}

/* True when the segment is over. */
static bool step_segment(gf_feeder *feeder, segment *range, gf_step *step)
{
    const gf_handshake *handshake = &range->handshake;
    _Atomic uint32_t *credit = counter(feeder, handshake->credit_at);
    uint32_t before = range->begun + range->seen + range->posted + range->copied;
    if (range->abandoned || feeder->part.context->lost) {
        collect(range);
        if (!range->abandoned && range->posted < range->chunks)
            range->op->in_stream.skipped = true;
        step->pace = GF_PACE_BUSY;
        if (range->copied == range->posted)
            *credit = handshake->base + 1 + range->chunks;
        return range->copied == range->posted;
    }

    int32_t progress = (int32_t)(*counter(feeder, handshake->progress_at) - handshake->base);
    bool shares = handshake->shared;
    if (progress < 1 || (!range->begun && shares && range->through->owner))
        return false;
    if (!range->begun) {
        gf_pool_wake(feeder->part.context->pool, range->op->plan.style.workers);
        range->op->in_stream.begun = true;
    }
    if (shares)
        range->through->owner = range;
    range->begun = true;

    uint32_t seen = GF_MIN((uint32_t)progress - 1, range->chunks);
    uint32_t ready = seen + (range->op->transfer.direction == GF_UPLOAD ? handshake->slots : 0);
    while (range->posted < GF_MIN(ready, range->chunks))
        post_chunk(feeder, range);
    collect(range);
    trace_device(range, seen);
    range->seen = seen;
    step->pace = GF_PACE_BUSY;
    if (before != range->begun + range->seen + range->posted + range->copied) {
        *credit = handshake->base + 1 + range->copied;
        step->moved = true;
    }
    return range->copied == range->chunks && seen == range->chunks;
}

static void step_channel(gf_feeder *feeder, gf_channel *channel, gf_step *step)
{
    if (gf_list_empty(&channel->segments))
        return;
    step->pace = GF_MAX(step->pace, GF_PACE_DEVICE);
    segment *range = GF_OWNER(channel->segments.next, segment, link);
    if (!step_segment(feeder, range, step))
        return;
    if (range->through->owner == range)
        range->through->owner = NULL;
    if (!range->pumped)
        channel->queued_chunks -= range->chunks;
    gf_list_remove(&range->link);
    range->op->in_stream.begun = false;
    range->op->in_stream.segments--;
    free(range);
    step->moved = true;
    /* To the back, so that one stream's many segments do not keep a shared slot set from the
     * others. */
    gf_list_remove(&channel->link);
    gf_list_append(&feeder->busy, &channel->link);
}

static void step_channels(gf_feeder *feeder, gf_step *step)
{
    GF_EACH (link, &feeder->busy)
        step_channel(feeder, GF_OWNER(link, gf_channel, link), step);
}

/* The thread may have lost its core, often to the application's, which spins until the stream has
 * finished. So whoever begins a chunk makes a step too. The unfinished job keeps the feeder open. */
static void copy_slot(gf_job *job, size_t offset, size_t size)
{
    gf_feeder *feeder = ((slot_job *)job)->feeder;
    gf_span_job_copy(job, offset, size);
    if (offset == 0 && size < job->size && gf_try_lock(&feeder->part.lock)) {
        step_channels(feeder, &(gf_step){0});
        gf_unlock(&feeder->part.lock);
    }
}

/* One step, or else a portion of copying. True if that got anywhere. */
static bool drive(gf_feeder *feeder, gf_pace *pace)
{
    ferry_context *context = feeder->part.context;
    gf_step step = {0};
    gf_lock(&feeder->part.lock);
    step_channels(feeder, &step);
    gf_unlock(&feeder->part.lock);
    *pace = step.pace;
    bool moved = step.moved || (step.pace == GF_PACE_BUSY && gf_tuning_help_copy(context->pool));
    if (moved)
        context->stepper.moved_at = gf_now();
    return moved;
}

/* It naps where others would yield: the thread that took its core may be the application's, which
 * spins until the stream has finished. */
static void rest(gf_feeder *feeder, gf_pace pace, uint64_t idle, unsigned epoch)
{
    const ferry_context *context = feeder->part.context;
    uint64_t spin = pace == GF_PACE_BUSY        ? SPIN_WHILE_RUNNING
                    : context->settings.one_cpu ? 0
                                                : SPIN_WHILE_WAITING;

    if (idle < spin)
        gf_relax();
    else if (pace != GF_PACE_BLOCKED)
        gf_signal_wait(&feeder->signal, epoch, gf_nap_length(idle));
    else if (feeder->parked)
        gf_signal_wait(&feeder->signal, epoch, GF_NEVER);
    else if (gf_tick_length(idle) != GF_NEVER)
        gf_signal_wait(&feeder->signal, epoch, gf_tick_length(idle));
    else
        feeder->parked = true;
}

static void *run_feeder(void *argument)
{
    gf_feeder *feeder = argument;
    gf_thread_preempt_briefly(TURN);
    for (uint64_t moved_at = 0;;) {
        unsigned epoch = gf_signal_epoch(&feeder->signal);
        if (feeder->stopping)
            return NULL;
        gf_pace pace = GF_PACE_BLOCKED;
        bool moved = false;
        if (feeder->helpers > 0)
            gf_signal_wait(&feeder->signal, epoch, gf_tick_length(0));
        else if (!(moved = drive(feeder, &pace)))
            rest(feeder, pace, gf_now() - moved_at, epoch);
        if (moved || gf_signal_epoch(&feeder->signal) != epoch) {
            moved_at = gf_now();
            feeder->parked = false;
        }
    }
}

void gf_feeder_help(gf_op *op)
{
    gf_feeder *feeder = feeder_of(op);
    gf_pace pace = GF_PACE_BLOCKED;
    feeder->helpers++;
    for (uint64_t moved_at = gf_now();;) {
        bool is_over = op->in_stream.segments == 0; /* one more step tells what others are left */
        /* Only with one CPU is the transfer long, and what moves may be another stream's. */
        if (drive(feeder, &pace) && op->context->settings.one_cpu && op->in_stream.begun)
            moved_at = gf_now();
        if (is_over || gf_now() - moved_at > SUBMITTERS_PATIENCE)
            break;
    }
    feeder->helpers--;
    if (pace != GF_PACE_BLOCKED)
        gf_signal_wake(&feeder->signal, 1);
}

/* ---- Its life ---- */

/* Downloads get the most, since DMA is slow into lines that the workers' caches still hold. */
static void lay_out(gf_feeder *feeder, size_t budget)
{
    size_t counters = gf_round_up(feeder->channel_count * 2 * COUNTER_SPACING, 4 * GF_KIB);
    size_t shared = (budget / 4 - counters) / SHARED_SETS;
    const size_t shares[SETS] = {
        [GF_UPLOAD] = budget / 4, [GF_DOWNLOAD] = budget / 2, shared, shared};
    for (size_t i = 0; i < SETS; i++) {
        slot_set *laid = &feeder->sets[i];
        for (laid->largest_slot = LARGEST_SLOT; laid->largest_slot > shares[i] / 4;)
            laid->largest_slot /= 2;
        laid->size = shares[i] - shares[i] % laid->largest_slot;
        laid->at = feeder->counters_at;
        feeder->counters_at += laid->size;
    }
    feeder->memory =
        (gf_pinned){.use = GF_PINNED_ALLOCATION, .size = feeder->counters_at + counters};
    gf_list_init(&feeder->busy);
    gf_list_init(&feeder->idle);
    for (uint32_t i = 0; i < feeder->channel_count; i++) {
        feeder->channels[i].index = i;
        gf_mutex_init(&feeder->channels[i].enqueuing, GF_LOCK_CHANNEL);
        gf_list_init(&feeder->channels[i].segments);
        gf_list_append(&feeder->idle, &feeder->channels[i].link);
    }
}

static ferry_status open_feeder(gf_part *part)
{
    gf_feeder *feeder = (gf_feeder *)part;
    ferry_context *context = part->context;
    size_t budget = GF_MIN(context->settings.staging_bytes / 2, LARGEST_BUDGET);
    feeder->channel_count = GF_MIN(budget / 16 / (2 * COUNTER_SPACING), GF_MAX_CHANNELS);
    lay_out(feeder, budget);
    GF_TRY(context->backend->pinned_create(context->device, &feeder->memory));
    ferry_status status = gf_start_thread(&feeder->thread, "ferry-feeder", run_feeder, feeder);
    if (status == FERRY_OK)
        context->staging.bytes += feeder->memory.size;
    else
        context->backend->pinned_destroy(context->device, &feeder->memory);
    return status;
}

static void close_feeder(gf_part *part)
{
    gf_feeder *feeder = (gf_feeder *)part;
    feeder->stopping = true;
    gf_signal_wake_all(&feeder->signal);
    gf_thread_join(feeder->thread);
    part->context->backend->pinned_destroy(part->context->device, &feeder->memory);
    for (size_t i = 0; i < feeder->channel_count; i++)
        gf_mutex_destroy(&feeder->channels[i].enqueuing);
}

static bool is_quiet(gf_part *part)
{
    slot_set *sets = ((gf_feeder *)part)->sets;
    bool quiet = true;
    gf_lock(&part->lock);
    for (size_t i = 0; i < SETS * MOST_SLOTS; i++)
        quiet &= gf_job_done(&sets[i / MOST_SLOTS].jobs[i % MOST_SLOTS].work.job);
    gf_unlock(&part->lock);
    return quiet;
}

static const gf_part_type feeder_type = {sizeof(gf_feeder), GF_LOCK_PART, open_feeder,
                                         close_feeder,      is_quiet,     NULL};

bool gf_feeder_prepare(ferry_context *context)
{
    if (!context->backend->streams->pump)
        return false;
    ferry_status status = gf_part_open(context, &feeder_type);
    if (status != FERRY_OK)
        gf_log(GF_LOG_INFO, "inline transfers will be the driver's own: %s", ferry_last_error());
    return status == FERRY_OK;
}

bool gf_feeder_exists(ferry_context *context)
{
    return gf_part_find(context, &feeder_type);
}

/* ---- Submitters ---- */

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

static void claim_own_set(gf_feeder *feeder, gf_channel *channel, gf_direction direction)
{
    bool signals = !feeder->part.context->device->only_pumps;
    for (size_t i = 0; i < OWN_SETS && !channel->own_set && signals; i++) {
        slot_set *candidate = &feeder->sets[(direction + i) % OWN_SETS];
        if (!candidate->owner) {
            channel->own_set = candidate;
            candidate->owner = channel;
        }
    }
}

ferry_status gf_feeder_lock(gf_op *op, uint64_t stream_id, bool *has_own_set, bool *has_room)
{
    gf_feeder *feeder = feeder_of(op);
    gf_tuning_plan(op, feeder->sets[GF_DOWNLOAD].largest_slot);
    gf_tuning_look_at_pages(op, feeder->sets[GF_DOWNLOAD].largest_slot);
    gf_lock(&feeder->part.lock);
    gf_channel *channel = op->in_stream.channel = channel_for(feeder, stream_id);
    if (channel) {
        channel->users++;
        claim_own_set(feeder, channel, op->transfer.direction);
        size_t chunks = channel->queued_chunks + op->transfer.host.size / op->plan.chunk_size;
        *has_own_set = channel->own_set;
        *has_room = chunks < MOST_QUEUED_CHUNKS;
    }
    gf_unlock(&feeder->part.lock);
    if (!channel)
        return gf_fail(FERRY_ERROR_BUSY,
                       "%zu streams have inline transfers in flight, which is the limit",
                       feeder->channel_count);
    gf_lock(&channel->enqueuing);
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
    bool can_pump = op->context->device->has_kernels;
    segment *range = malloc(sizeof *range);
    if (!range)
        return gf_out_of_memory("an inline transfer");

    gf_lock(&feeder->part.lock);
    claim_own_set(feeder, channel, op->transfer.direction);
    slot_set *through = channel->own_set
                            ? channel->own_set
                            : &feeder->sets[OWN_SETS + feeder->shared_turn++ % SHARED_SETS];
    size_t slot_size = GF_MIN(op->plan.chunk_size, through->largest_slot);
    size_t room = MOST_QUEUED_CHUNKS - GF_MIN(channel->queued_chunks, MOST_QUEUED_CHUNKS);
    *pumped = can_pump && (*pumped || !channel->own_set || room == 0);
    *size = *pumped || !can_pump ? *size : GF_MIN(*size, room * slot_size);
    size_t chunks = gf_round_up(*size, slot_size) / slot_size;
    if (channel->next_base > UINT32_MAX - 1 - chunks) /* HIP's waits cannot straddle the wrap */
        channel->next_base = 0;
    channel->queued_chunks += *pumped ? 0 : chunks;
    size_t counters = feeder->counters_at + channel->index * 2 * COUNTER_SPACING;
    *handshake = (gf_handshake){
        .memory = &feeder->memory,
        .progress_at = counters,
        .credit_at = counters + COUNTER_SPACING,
        .slots_at = through->at,
        .slot_size = slot_size,
        .slots = (uint32_t)GF_MIN(through->size / slot_size, MOST_SLOTS),
        .base = channel->next_base,
        .channel = channel->index,
        .shared = !channel->own_set,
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
        channel->own_set = NULL;
        gf_list_remove(&channel->link);
        gf_list_append(&feeder->idle, &channel->link);
    }
    gf_unlock(&feeder->part.lock);
}
