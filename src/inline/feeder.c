/* The feeder's thread, and the steps that it and its helpers make. */
#include "inline/feeder_state.h"
#include "transfer/chunks.h"
#include "transfer/tuning.h"

#include <stdlib.h>

#define LARGEST_BUDGET (64 * GF_MIB)
#define LARGEST_SLOT (4 * GF_MIB)

#define TURN (500 * GF_US)
#define SPIN_WHILE_RUNNING (300 * GF_US)
#define SPIN_WHILE_WAITING (100 * GF_US)

/* A submitter leaves the rest to the thread when nothing has moved for this long. On one CPU that
 * halves the speed, if the submitter goes on to spin on its stream. */
#define SUBMITTERS_PATIENCE (200 * GF_US)
#define PATIENCE_ON_ONE_CPU (5 * GF_MS)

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
 * finished. So whoever begins a chunk makes a step too. The unfinished job keeps the feeder open.
 */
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
        bool is_long = op->context->settings.one_cpu && op->in_stream.begun;
        bool moved = drive(feeder, &pace);
        moved_at = moved && is_long ? gf_now() : moved_at;
        uint64_t idle = gf_now() - moved_at;
        if (is_over || idle > (is_long ? PATIENCE_ON_ONE_CPU : SUBMITTERS_PATIENCE))
            break;
        if (!moved && idle > SUBMITTERS_PATIENCE) /* another thread holds a portion */
            gf_yield();
    }
    feeder->helpers--;
    if (pace != GF_PACE_BLOCKED)
        gf_signal_wake(&feeder->signal, 1);
}

bool gf_feeder_finish(gf_op *op, const gf_handshake *handshake, uint32_t progress)
{
    *counter(feeder_of(op), handshake->progress_at) = progress;
    gf_feeder_help(op);
    bool finished = op->in_stream.segments == 0;
    op->in_stream.fed_by_submitter = finished; /* the submitter gives up only once */
    return finished;
}

/* ---- Its life ---- */

/* Downloads get the most, since DMA is slow into lines that the workers' caches still hold. */
static void lay_out(gf_feeder *feeder, size_t budget)
{
    size_t counters = gf_round_up(feeder->channel_count * 2 * COUNTER_SPACING, 4 * GF_KIB);
    size_t shared = (budget / 4 - counters) / SHARED_SETS;
    const size_t shares[FIRST_SMALL_SET] = {
        [GF_UPLOAD] = budget / 4, [GF_DOWNLOAD] = budget / 2, shared, shared};
    for (size_t i = 0; i < FIRST_SMALL_SET; i++) {
        slot_set *laid = &feeder->sets[i];
        for (laid->largest_slot = LARGEST_SLOT; laid->largest_slot > shares[i] / 4;)
            laid->largest_slot /= 2;
        laid->size = shares[i] - shares[i] % laid->largest_slot;
        laid->at = feeder->counters_at;
        feeder->counters_at += laid->size;
    }
    for (size_t i = FIRST_SMALL_SET;
         i < SETS && feeder->counters_at + GF_SMALL_TRANSFER + counters <= budget; i++) {
        feeder->sets[i].at = feeder->counters_at;
        feeder->sets[i].size = feeder->sets[i].largest_slot = GF_SMALL_TRANSFER;
        feeder->counters_at += GF_SMALL_TRANSFER;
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

const gf_part_type gf_feeder_type = {sizeof(gf_feeder), GF_LOCK_PART, open_feeder,
                                     close_feeder,      is_quiet,     NULL};

bool gf_feeder_prepare(ferry_context *context)
{
    if (!context->backend->streams->pump)
        return false;
    ferry_status status = gf_part_open(context, &gf_feeder_type);
    if (status != FERRY_OK)
        gf_log(GF_LOG_INFO, "inline transfers will be the driver's own: %s", ferry_last_error());
    return status == FERRY_OK;
}

bool gf_feeder_exists(ferry_context *context)
{
    return gf_part_find(context, &gf_feeder_type);
}
