/* Methods take turns in bursts. Every frame has a colour of its own, and is sampled as it arrives.
 * Whole frames are checked off the clock: all of a first burst, and what later ones leave behind.
 */
#include "baselines/swscale.h"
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
#define RENDER_PERIOD (1.0 / 60)
#define POLLS_PER_FRAME 2
#define PACED_TURN 8 /* frames that a method has timed before the next method's */
#define MOST_PACED 32

typedef struct method {
    const char *name;
    const frame_reader *reader; /* NULL for gpuferry's */
    bool borrows;
    bool converts;
    bool by_swscale; /* after the reader, which is another method's */
    uint32_t conversion_flags;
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
    ferry_image_layout plain, converted;
    uint32_t flags;            /* of a converted region */
    ferry_converter converter; /* of the last borrowed frame */
    size_t burst;
    size_t address_count;
    uint32_t *addresses[MOST_ADDRESSES];
    uint32_t unchecked[MOST_ADDRESSES]; /* the colour that was delivered there, or 0 */
    uint32_t frames_drawn;
    flight slots[FRAMES_IN_FLIGHT];
    double call_seconds; /* in the method's calls, since it was last zeroed */
} bench;

static const ferry_image_layout *layout_of(const bench *state, const method *way)
{
    return way->converts ? &state->converted : &state->plain;
}

static void check_texels(const bench *state, const method *way, const void *pixels, uint32_t colour,
                         bool whole)
{
    /* Other converters round coarsely, and not the same in every row. */
    bool rough = way->reader && way->converts;
    if (!readback_pixels_are(layout_of(state, way), pixels, colour, whole && !rough,
                             rough ? 2.5 : 1))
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
    ferry_copy_options options = {.struct_size = sizeof options,
                                  .queue =
                                      state->renderer->queue ? state->renderer->queue() : NULL};
    ferry_conversion conversion = {.struct_size = sizeof conversion,
                                   .format = state->plan->conversion,
                                   .flags = way->conversion_flags};
    ferry_image_region converted = {
        .struct_size = sizeof converted, .flags = state->flags, .conversion = &conversion};
    const ferry_image_region *region = way->converts ? &converted : NULL;
    if (!way->reader)
        options.next = state->renderer->draw(frame->colour);

    double start = wall_clock();
    if (way->reader)
        way->reader->start(slot, frame->colour, dst);
    else if (way->borrows)
        must(ferry_image_borrow(state->image, region, &options, &frame->frame, &frame->ticket));
    else
        must(ferry_image_download(dst, layout_of(state, way)->size, state->image, region, &options,
                                  &frame->ticket));
    state->call_seconds += wall_clock() - start;
}

/* NULL if gpuferry's frame is still on its way after `timeout_ns`. */
static const void *pixels_in(bench *state, const method *way, int slot, uint64_t timeout_ns)
{
    const flight *frame = &state->slots[slot];
    if (way->by_swscale) {
        swscale_convert(state->addresses[frame->address], way->reader->finish(slot));
        return state->addresses[frame->address];
    }
    if (way->reader)
        return way->reader->finish(slot);
    ferry_status status = ferry_wait(frame->ticket, timeout_ns);
    if (status == FERRY_PENDING)
        return NULL;
    must(status);
    if (!way->borrows)
        return state->addresses[frame->address];
    ferry_frame_info info = {.struct_size = sizeof info};
    must(ferry_frame_describe(frame->frame, &info));
    state->converter = info.converter;
    if (info.row_pitch != (ptrdiff_t)layout_of(state, way)->row_bytes[0])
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
static void time_render_thread(bench *state, const method *way, double frames_per_second,
                               bool sleeps, double seconds[PACED_TURN])
{
    double period = MAX(RENDER_PERIOD, 2 / frames_per_second);
    size_t length = FRAMES_IN_FLIGHT + PACED_TURN;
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
        if (i >= FRAMES_IN_FLIGHT)
            seconds[i - FRAMES_IN_FLIGHT] = state->call_seconds;
        wait_until(due, sleeps);
    }
    while (oldest < length)
        finish_frame(state, way, oldest++, FERRY_FOREVER, false);
    check_addresses(state, way);
}

static void time_render_threads(bench *state, const method *methods, readback_device *measured)
{
    double sleeping[MOST_READBACK_METHODS][MOST_PACED];
    double spinning[MOST_READBACK_METHODS][MOST_PACED];
    size_t length = state->burst == LONGEST_BURST ? MOST_PACED : PACED_TURN;
    for (size_t done = 0; done < length; done += PACED_TURN) {
        for (size_t i = 0; i < measured->result_count; i++) {
            double rate = measured->results[i].frames_per_second;
            time_render_thread(state, &methods[i], rate, true, sleeping[i] + done);
            time_render_thread(state, &methods[i], rate, false, spinning[i] + done);
        }
    }
    for (size_t i = 0; i < measured->result_count; i++) {
        measured->results[i].render_thread_seconds = median(sleeping[i], length);
        measured->results[i].warm_render_thread_seconds = median(spinning[i], length);
    }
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
    state->image = state->renderer->open(open->context, state->plan->width, state->plan->height);
    ferry_conversion conversion = {.struct_size = sizeof conversion,
                                   .format = state->plan->conversion};
    ferry_image_region region = {.struct_size = sizeof region, .conversion = &conversion};
    state->plain.struct_size = state->converted.struct_size = sizeof(ferry_image_layout);
    must(ferry_image_measure(state->image, NULL, &state->plain));
    /* A colour is four bytes, of which the first counts as red on every API. */
    state->flags = state->plain.format == FERRY_FORMAT_BGRA8 ? FERRY_IMAGE_SWAP_RED_BLUE : 0;
    state->plain.format = FERRY_FORMAT_RGBA8;
    if (conversion.format)
        must(ferry_image_measure(state->image, &region, &state->converted));
    size = MAX(size, state->converted.size + 64); /* libswscale writes past a plane's end */
    for (size_t i = 0; i < state->address_count; i++)
        state->addresses[i] = memset(allocate(1, size), 0xFF, size);
}

/* Beside the API's limit and gpuferry's frames, which are both unconverted. */
static size_t open_converting_methods(const bench *state, method methods[MOST_READBACK_METHODS])
{
    const readback_plan *plan = state->plan;
    const frame_reader *pinned = state->renderer->readers[0];
    const frame_reader *peer = state->renderer->nv12_reader;
    size_t count = 0;
    if (pinned->open(plan->width, plan->height))
        methods[count++] = (method){.name = pinned->name, .reader = pinned};
    if (count > 0 && swscale_open(&state->converted))
        methods[count++] =
            (method){.name = "libswscale", .reader = pinned, .converts = true, .by_swscale = true};
    if (peer && plan->conversion == FERRY_FORMAT_NV12 && peer->open(plan->width, plan->height))
        methods[count++] = (method){.name = peer->name, .reader = peer, .converts = true};
    methods[count++] = (method){.name = "plain"};
    methods[count++] = (method){.name = "unconverted", .borrows = true};
    methods[count++] = (method){.name = "workers",
                                .borrows = true,
                                .converts = true,
                                .conversion_flags = FERRY_CONVERT_ON_WORKERS};
    methods[count++] = (method){.name = "gpuferry", .converts = true};
    methods[count++] = (method){.name = "borrowed", .borrows = true, .converts = true};
    return count;
}

/* Or else the workers would convert the first frames on some APIs. */
static void load_kernel(bench *state)
{
    const method on_device = {.name = "borrowed",
                              .borrows = true,
                              .converts = true,
                              .conversion_flags = FERRY_CONVERT_ON_DEVICE};
    run_burst(state, &on_device, FRAMES_IN_FLIGHT, true);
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
        (methods[i].by_swscale ? swscale_close : methods[i].reader->close)();
    ferry_image_release(state->image);
    state->renderer->close();
    for (size_t i = 0; i < state->address_count; i++)
        free(state->addresses[i]);
}

void readback_measure(const readback_plan *plan, const session *open, const native_frames *renderer,
                      readback_device *measured)
{
    bench state = {.plan = plan, .renderer = renderer};
    method methods[MOST_READBACK_METHODS];
    progress_show(0, "%s, allocating", open->info.id);
    set_up(&state, open);
    size_t count = (plan->conversion ? open_converting_methods : open_methods)(&state, methods);
    if (plan->conversion && open->info.kind != FERRY_DEVICE_CPU)
        load_kernel(&state);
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
        const ferry_image_layout *layout = layout_of(&state, &methods[i]);
        measured->results[i] =
            (readback_figures){.method = methods[i].name,
                               .frames_per_second = median(rates + i * plan->rounds, plan->rounds),
                               .format = layout->format,
                               .frame_bytes = layout->size};
    }
    progress_show((double)(plan->rounds * count) / steps, "%s, paced", open->info.id);
    time_render_threads(&state, methods, measured);
    measured->converter = state.converter;
    free(rates);
    tear_down(&state, methods, count);
    progress_end();
}
