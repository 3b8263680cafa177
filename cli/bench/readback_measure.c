/* Methods take turns in bursts. Every frame has a colour of its own, and is sampled as it arrives.
 * Whole frames are checked off the clock: all of a first burst, and what later ones leave behind.
 */
#include "baselines/frames.h"
#include "bench/readback.h"
#include "support/failure.h"
#include "support/progress.h"
#include "support/system.h"
#include "support/text.h"
#include "support/timing.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_BURST 64
#define MOST_ADDRESSES 32
#define ROTATION ((size_t)1 << 30) /* more than any cache */
#define SAMPLES 32
#define RENDER_PERIOD (1.0 / 60)
#define POLLS_PER_FRAME 2

typedef struct method {
    const char *name;
    const frame_reader *reader; /* NULL for gpuferry's two */
    bool borrows;
} method;

typedef struct flight {
    uint32_t colour;
    size_t address;
    ferry_ticket ticket;
    ferry_frame *frame;
} flight;

typedef struct bench {
    const readback_plan *plan;
    const native_frames *renderer;
    ferry_image *image;
    size_t burst;
    size_t address_count;
    uint32_t *addresses[MOST_ADDRESSES];
    uint32_t unchecked[MOST_ADDRESSES]; /* the colour that was delivered there, or 0 */
    uint32_t frames_drawn;
    flight slots[FRAMES_IN_FLIGHT];
    double call_seconds; /* in the method's calls, since it was last zeroed */
} bench;

static void check_texels(const bench *state, const method *way, const uint32_t *texels,
                         uint32_t colour, bool whole)
{
    size_t last = frame_size(state->plan) / 4 - 1;
    bool right = !whole || memcmp(texels, texels + 1, last * 4) == 0;
    for (size_t i = 0; i <= SAMPLES; i++)
        right &= texels[last * i / SAMPLES] == colour;
    if (!right)
        die("wrong pixels in a frame read by the method \"%s\"", way->name);
}

static void check_addresses(bench *state, const method *way)
{
    for (size_t i = 0; i < state->address_count; i++) {
        if (state->unchecked[i])
            check_texels(state, way, state->addresses[i], state->unchecked[i], true);
        state->unchecked[i] = 0;
    }
}

static void start_frame(bench *state, const method *way, size_t number)
{
    int slot = (int)(number % FRAMES_IN_FLIGHT);
    flight *frame = &state->slots[slot];
    state->frames_drawn++;
    *frame = (flight){.colour = state->frames_drawn * UINT32_C(0x9E3779B1),
                      .address = state->frames_drawn % state->address_count};
    void *dst = state->addresses[frame->address];
    ferry_copy_options options = {.struct_size = sizeof options};
    if (!way->reader)
        options.next = state->renderer->draw(frame->colour);

    double start = wall_clock();
    if (way->reader)
        way->reader->start(slot, frame->colour, dst);
    else if (way->borrows)
        must(ferry_image_borrow(state->image, NULL, &options, &frame->frame, &frame->ticket));
    else
        must(ferry_image_download(dst, frame_size(state->plan), state->image, NULL, &options,
                                  &frame->ticket));
    state->call_seconds += wall_clock() - start;
}

/* NULL if gpuferry's frame is still on its way after `timeout_ns`. */
static const void *pixels_in(const bench *state, const method *way, int slot, uint64_t timeout_ns)
{
    if (way->reader)
        return way->reader->finish(slot);
    const flight *frame = &state->slots[slot];
    ferry_status status = ferry_wait(frame->ticket, timeout_ns);
    if (status == FERRY_PENDING)
        return NULL;
    must(status);
    if (!way->borrows)
        return state->addresses[frame->address];
    ferry_frame_info info = {.struct_size = sizeof info};
    must(ferry_frame_describe(frame->frame, &info));
    if (info.row_pitch != (ptrdiff_t)state->plan->width * 4)
        die("borrowed frames of this width have gaps here; try a multiple of 64");
    return info.pixels;
}

static bool finish_frame(bench *state, const method *way, size_t number, uint64_t timeout_ns,
                         bool check_whole)
{
    int slot = (int)(number % FRAMES_IN_FLIGHT);
    const flight *frame = &state->slots[slot];
    double start = wall_clock();
    const void *pixels = pixels_in(state, way, slot, timeout_ns);
    state->call_seconds += wall_clock() - start;
    if (!pixels)
        return false;
    check_texels(state, way, pixels, frame->colour, check_whole);
    if (!check_whole && pixels == state->addresses[frame->address])
        state->unchecked[frame->address] = frame->colour;
    start = wall_clock();
    ferry_frame_release(frame->frame);
    state->call_seconds += wall_clock() - start;
    return true;
}

/* Frames a second, from the first draw to the last arrival. */
static double run_burst(bench *state, const method *way, size_t length, bool check_whole)
{
    double start = wall_clock();
    for (size_t i = 0; i < length + FRAMES_IN_FLIGHT; i++) {
        if (i >= FRAMES_IN_FLIGHT)
            finish_frame(state, way, i - FRAMES_IN_FLIGHT, FERRY_FOREVER, check_whole);
        if (i < length)
            start_frame(state, way, i);
    }
    double seconds = wall_clock() - start;
    check_addresses(state, way);
    return (double)length / seconds;
}

static void wait_until(double due, bool sleeps)
{
    for (double left = 0; (left = due - wall_clock()) > 0;) {
        if (sleeps)
            pause_for(left);
    }
}

/* As a renderer does: it polls for earlier frames, submits one, and waits until the next is due.
 * Should it need a slot that is still in use, the wait counts. Readers have no poll, so theirs is
 * always that case. */
static double time_render_thread(bench *state, const method *way, double frames_per_second,
                                 bool sleeps)
{
    double period = MAX(RENDER_PERIOD, 2 / frames_per_second);
    double seconds[LONGEST_BURST];
    size_t length = MAX(state->burst / 2, 3 * FRAMES_IN_FLIGHT);
    size_t oldest = 0;
    for (size_t i = 0; i < length; i++) {
        double due = wall_clock() + period;
        state->call_seconds = 0;
        for (int polls = 0; !way->reader && polls < POLLS_PER_FRAME && oldest < i; polls++) {
            if (!finish_frame(state, way, oldest, 0, false))
                break;
            oldest++;
        }
        if (i - oldest == FRAMES_IN_FLIGHT)
            finish_frame(state, way, oldest++, FERRY_FOREVER, false);
        start_frame(state, way, i);
        seconds[i] = state->call_seconds;
        wait_until(due, sleeps);
    }
    while (oldest < length)
        finish_frame(state, way, oldest++, FERRY_FOREVER, false);
    check_addresses(state, way);
    return median(seconds + FRAMES_IN_FLIGHT, length - FRAMES_IN_FLIGHT);
}

static void set_up(bench *state, const session *open)
{
    size_t size = frame_size(state->plan);
    bool small = state->plan->quick || open->info.kind == FERRY_DEVICE_CPU;
    state->burst = small ? 2 * FRAMES_IN_FLIGHT : LONGEST_BURST;
    state->address_count = MAX(MIN(ROTATION / size, state->burst / 2), FRAMES_IN_FLIGHT + 1);

    /* Going past the host's memory would wake the out-of-memory killer, not fail a call. */
    size_t needed = size * (state->address_count + MOST_READBACK_METHODS * FRAMES_IN_FLIGHT);
    if (needed > host_memory_bytes())
        refuse("--resolution: %ux%u needs %s, which this host does not have", state->plan->width,
               state->plan->height, size_text(needed).text);
    for (size_t i = 0; i < state->address_count; i++)
        state->addresses[i] = memset(allocate(1, size), 0xFF, size);
    state->image = state->renderer->open(open->context, state->plan->width, state->plan->height);
}

static size_t open_methods(const bench *state, method methods[MOST_READBACK_METHODS])
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT(state->renderer->readers) && state->renderer->readers[i]; i++) {
        const frame_reader *reader = state->renderer->readers[i];
        if (reader->open(state->plan->width, state->plan->height))
            methods[count++] = (method){.name = reader->name, .reader = reader};
    }
    methods[count++] = (method){.name = "gpuferry"};
    methods[count++] = (method){.name = "borrowed", .borrows = true};
    return count;
}

static void tear_down(bench *state, const method *methods, size_t count)
{
    for (size_t i = 0; i < count && methods[i].reader; i++)
        methods[i].reader->close();
    ferry_image_release(state->image);
    state->renderer->close();
    for (size_t i = 0; i < state->address_count; i++)
        free(state->addresses[i]);
}

void readback_measure(const readback_plan *plan, const session *open, readback_device *measured)
{
    bench state = {.plan = plan, .renderer = open->native->frames};
    method methods[MOST_READBACK_METHODS];
    progress_show(0, "%s, allocating", open->info.id);
    set_up(&state, open);
    size_t count = open_methods(&state, methods);
    for (size_t i = 0; i < count; i++)
        run_burst(&state, &methods[i], 2 * FRAMES_IN_FLIGHT, true);

    double steps = (double)(count * (plan->rounds + 1));
    double *rates = allocate(count * plan->rounds, sizeof *rates);
    for (size_t round = 0; round < plan->rounds; round++) {
        for (size_t i = 0; i < count; i++) {
            progress_show((double)(round * count + i) / steps, "%s, %s", open->info.id,
                          methods[i].name);
            rates[i * plan->rounds + round] = run_burst(&state, &methods[i], state.burst, false);
        }
    }
    *measured = (readback_device){.info = open->info, .result_count = count};
    for (size_t i = 0; i < count; i++) {
        progress_show((double)(plan->rounds * count + i) / steps, "%s, %s, paced", open->info.id,
                      methods[i].name);
        double rate = median(rates + i * plan->rounds, plan->rounds);
        double sleeping = time_render_thread(&state, &methods[i], rate, true);
        double spinning = time_render_thread(&state, &methods[i], rate, false);
        measured->results[i] = (readback_figures){methods[i].name, rate, sleeping, spinning};
    }
    free(rates);
    tear_down(&state, methods, count);
    progress_end();
}
