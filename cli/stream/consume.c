#include "stream/stream.h"
#include "support/failure.h"
#include "support/pattern.h"
#include "support/progress.h"
#include "support/text.h"
#include "support/timing.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define BUFFER_BYTES ((size_t)256 << 20)
#define FAILURE_BYTES 320
#define TURN 200e-6 /* seconds between looks at the ring and the load */
#define TURNS_PER_PROGRESS 200
#define LONGEST_FILL 0.1 /* seconds; a slow input or rate makes short slots */
#define BATCH 25e-3      /* of the load's kernels */

typedef struct arrival {
    uint64_t sequence;
    uint64_t position;
    size_t size;
} arrival;

typedef struct consumer {
    const stream_plan *plan;
    ferry_ring *ring;
    ferry_ring_info info;
    feed_order order;
    feed_sink sink; /* of a thread, where no process can reach the window */
    pthread_t thread;
    feed_report report;

    ferry_buffer **buffers;
    size_t buffer_count;
    size_t buffer_bytes;
    bool device_is_full;

    arrival *arrivals;
    size_t arrival_count;
    uint64_t next;
} consumer;

/* Times batches of the load, one after another. */
typedef struct load_meter {
    const kernel_load *busy;
    size_t launches;
    double started_at; /* 0 between batches */
    double seconds;
    size_t batches;
} load_meter;

static load_meter meter_for(const kernel_load *busy)
{
    return (load_meter){busy, busy ? load_launches_in(busy, BATCH) : 0, 0, 0, 0};
}

static void take_turn(load_meter *meter, bool goes_on)
{
    if (meter->started_at > 0 && meter->busy->kernels->reached(KERNEL_STREAM)) {
        bool counts = goes_on || meter->batches == 0; /* the last has outlived the stream */
        meter->seconds += counts * (wall_clock() - meter->started_at);
        meter->batches += counts;
        meter->started_at = 0;
    }
    if (meter->busy && meter->started_at == 0 && goes_on) {
        meter->started_at = wall_clock();
        load_start(meter->busy, meter->launches);
    }
    pause_for(TURN);
}

static double finish_metering(load_meter *meter)
{
    while (meter->started_at > 0)
        take_turn(meter, false);
    return meter->batches > 0 ? meter->seconds / (double)(meter->batches * meter->launches) : 0;
}

double time_load_alone(const kernel_load *busy)
{
    load_meter meter = meter_for(busy);
    while (meter.batches < 8)
        take_turn(&meter, true);
    return finish_metering(&meter);
}

static void *feed_here(void *argument)
{
    consumer *state = argument;
    state->report = feed(&state->order, state->sink);
    return NULL;
}

static uint64_t lengthened(uint64_t timeout_ns, double seconds)
{
    return timeout_ns == FERRY_FOREVER ? timeout_ns : timeout_ns + (uint64_t)(seconds * 1e9);
}

/* Also settles how the producer fills its slots, so that it never seems stalled by its own pace. */
static void open_ring(consumer *state)
{
    ferry_ring_options options = state->plan->ring;
    feed_order *order = &state->order;
    *order = state->plan->order;
    order->whole_pieces = options.slot_bytes > 0;
    order->longest_fill =
        MIN(LONGEST_FILL, (double)MIN(options.timeout_ns, options.first_timeout_ns) / 4e9);
    double least_pause = order->rate > 0 ? (double)MAX(options.slot_bytes, 1) / order->rate : 0;
    if (least_pause > order->longest_fill) {
        options.timeout_ns = lengthened(options.timeout_ns, least_pause);
        options.first_timeout_ns = lengthened(options.first_timeout_ns, least_pause);
    }
    state->info.struct_size = sizeof state->info;
    must(ferry_ring_create(state->plan->open->context, &options, &state->ring));
    must(ferry_ring_describe(state->ring, &state->info));
    order->piece = order->whole_pieces ? options.slot_bytes : state->info.slot_bytes;
    if (order->rate > 0 && !order->whole_pieces)
        order->piece = (size_t)MIN((double)order->piece, MAX(order->rate * order->longest_fill, 1));
}

static size_t window_bytes(const consumer *state)
{
    return state->info.slots * state->info.slot_bytes;
}

static void start_producer(consumer *state)
{
    if (state->plan->has_process) {
        feed_order order = state->order;
        snprintf(order.ring_path, sizeof order.ring_path, "%s", state->info.path);
        producer_process_order(&order);
        return;
    }
    const ferry_ring_options *options = &state->plan->ring;
    if (options->flags & FERRY_RING_MARKER_ONLY)
        must(ferry_ring_end_after(state->ring, state->plan->order.size / options->slot_bytes));
    if (options->window == FERRY_WINDOW_DIRECTGMA) {
        state->sink = card_sink(state->ring, options);
    } else {
        ferry_producer *producer = NULL;
        must(ferry_ring_producer(state->ring, &producer));
        state->sink = producer_sink(producer);
    }
    if (pthread_create(&state->thread, NULL, feed_here, state) != 0)
        die("cannot start the producer's thread");
}

static void await_producer(consumer *state)
{
    if (state->plan->has_process)
        state->report = producer_process_report();
    else
        pthread_join(state->thread, NULL);
    if (*state->report.failure)
        die("%s", state->report.failure);
}

/* A lossy ring with no destination: the producer writes the same slots, and nothing reads them. */
double time_producer_alone(const stream_plan *plan)
{
    stream_plan brief = *plan;
    brief.ring.flags = FERRY_RING_LOSSY;
    brief.ring.timeout_ns = brief.ring.first_timeout_ns = FERRY_FOREVER;
    consumer state = {.plan = &brief};
    open_ring(&state);
    state.order.size = MIN(plan->order.size, (uint64_t)32 * state.info.slots * state.order.piece);
    start_producer(&state);
    await_producer(&state);
    ferry_ring_destroy(state.ring);
    return (double)state.report.bytes / state.report.seconds;
}

/* An array's room doubles whenever its count reaches a power of two. */
static void *with_room(void *items, size_t count, size_t size)
{
    items = count & (count - 1) ? items : realloc(items, MAX(2 * count, 1) * size);
    if (!items)
        die("out of host memory");
    return items;
}

/* A device that is full ends the stream with the ring's own error. */
static void extend_to(consumer *state, uint64_t bytes)
{
    while (!state->device_is_full && state->buffer_count * state->buffer_bytes < bytes) {
        ferry_buffer *buffer = NULL;
        ferry_status status =
            ferry_buffer_create(state->plan->open->context, state->buffer_bytes, &buffer);
        state->device_is_full = status == FERRY_ERROR_NO_MEMORY;
        if (state->device_is_full)
            return;
        must(status);
        must(ferry_ring_extend(state->ring, buffer));
        state->buffers = with_room(state->buffers, state->buffer_count, sizeof(ferry_buffer *));
        state->buffers[state->buffer_count++] = buffer;
    }
}

static void note_arrivals(consumer *state)
{
    for (;; state->next++) {
        ferry_slot_info slot = {.struct_size = sizeof slot};
        ferry_status status = ferry_ring_slot_describe(state->ring, state->next, &slot);
        if (status == FERRY_ERROR_OVERRUN)
            continue;
        if (status == FERRY_ERROR_EXPIRED)
            die("the slots are too small to keep track of; use a larger --window or fewer --slots");
        if (status != FERRY_OK)
            return;
        state->arrivals = with_room(state->arrivals, state->arrival_count, sizeof(arrival));
        state->arrivals[state->arrival_count++] = (arrival){state->next, slot.position, slot.size};
    }
}

static void fetch(const consumer *state, const arrival *slot, unsigned char *bytes)
{
    for (size_t done = 0, size = 0; done < slot->size; done += size) {
        uint64_t position = slot->position + done;
        size_t offset = position % state->buffer_bytes;
        ferry_ticket ticket = 0;
        size = MIN(slot->size - done, state->buffer_bytes - offset);
        must(ferry_download(bytes + done, state->buffers[position / state->buffer_bytes], offset,
                            size, NULL, &ticket));
        must(ferry_wait(ticket, FERRY_FOREVER));
    }
}

static void check_arrivals(const consumer *state, bool complete)
{
    const feed_order *order = &state->order;
    unsigned char *bytes = allocate(state->info.slot_bytes, 1);
    uint64_t digest = 0;
    for (size_t i = 0; i < state->arrival_count; i++) {
        const arrival *slot = &state->arrivals[i];
        progress_show((double)i / (double)state->arrival_count, "checking");
        fetch(state, slot, bytes);
        if (order->input >= 0)
            digest = digest_slot(digest, bytes, slot->size);
        else if (!pattern_matches(bytes, slot->size, order->origin + slot->sequence * order->piece))
            die("wrong bytes in slot %llu", (unsigned long long)slot->sequence);
    }
    progress_end();
    free(bytes);
    if (complete && digest != state->report.digest)
        die("wrong bytes: the device does not hold what the producer read");
}

/* Without a timeout, the ring would wait for ever for room that cannot come. */
static bool is_out_of_room(const consumer *state, const ferry_ring_stats *stats)
{
    if (state->plan->ring.timeout_ns != FERRY_FOREVER || stats->destination_stalls == 0)
        return false;
    uint64_t room = state->buffer_count * state->buffer_bytes - stats->good_bytes;
    return state->plan->size_is_known || (state->device_is_full && room < state->order.piece);
}

static void watch(consumer *state, stream_result *result, char failure[FAILURE_BYTES])
{
    const stream_plan *plan = state->plan;
    load_meter meter = meter_for(plan->busy);
    size_t resident = 0;
    ferry_status status = FERRY_PENDING;
    for (size_t turn = 0; status == FERRY_PENDING; turn++) {
        take_turn(&meter, true);
        status = ferry_poll(state->info.end);
        snprintf(failure, FAILURE_BYTES, "%s", status < 0 ? ferry_last_error() : "");
        note_arrivals(state);
        must(ferry_ring_read_stats(state->ring, &result->stats));
        uint64_t bytes = result->stats.good_bytes;
        if (resident == 0 && (state->next >= state->info.slots || status != FERRY_PENDING))
            resident = resident_bytes(); /* once the window has been touched */
        if (status == FERRY_PENDING && !plan->size_is_known)
            extend_to(state, bytes + 2 * window_bytes(state));
        if (status == FERRY_PENDING && is_out_of_room(state, &result->stats)) {
            snprintf(failure, FAILURE_BYTES, "%llu bytes are good, and then %s",
                     (unsigned long long)bytes,
                     state->device_is_full ? "the device is full" : "the file has grown");
            break;
        }
        if (turn % TURNS_PER_PROGRESS == 0)
            progress_show(plan->size_is_known ? (double)bytes / (double)MAX(plan->order.size, 1)
                                              : -1,
                          "%s, %s GB/s", size_text(bytes).text,
                          figure_text(result->stats.bytes_per_second / 1e9).text);
    }
    result->resident_growth = (long long)resident_bytes() - (long long)resident;
    result->launch_seconds = finish_metering(&meter);
}

/* The ring's clock starts at the first slot, and so misses the time in which that was paced. */
static double paced_rate(const consumer *state, const ferry_ring_stats *stats)
{
    if (state->order.rate == 0 || state->arrival_count == 0 || stats->bytes_per_second == 0)
        return stats->bytes_per_second;
    double bytes = (double)stats->good_bytes;
    return bytes /
           (bytes / stats->bytes_per_second + (double)state->arrivals[0].size / state->order.rate);
}

stream_result stream_and_check(const stream_plan *plan)
{
    consumer state = {.plan = plan,
                      .buffer_bytes = MIN(BUFFER_BYTES, plan->open->info.max_buffer_bytes)};
    open_ring(&state);
    uint64_t expected = plan->size_is_known ? plan->order.size : 2 * window_bytes(&state);
    state.buffer_bytes = MIN(state.buffer_bytes, MAX(expected, (size_t)1 << 20));
    extend_to(&state, expected);
    start_producer(&state);
    stream_result result = {.stats.struct_size = sizeof result.stats,
                            .slot_bytes = state.info.slot_bytes,
                            .slots = state.info.slots};
    char failure[FAILURE_BYTES];
    watch(&state, &result, failure);
    bool complete = !*failure;
    if (complete) /* a stalled producer would never report */
        await_producer(&state);
    check_arrivals(&state, complete);
    if (!complete)
        die("%s", failure);
    result.stats.bytes_per_second = paced_rate(&state, &result.stats);
    ferry_ring_destroy(state.ring);
    for (size_t i = 0; i < state.buffer_count; i++)
        ferry_buffer_release(state.buffers[i]);
    free(state.buffers);
    free(state.arrivals);
    return result;
}
