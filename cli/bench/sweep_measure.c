/* Methods take turns in bursts, so that whatever else the host does hits them all alike. Bytes are
 * checked and wiped after each burst, and have left the caches when their address comes up again.
 */
#include "bench/sweep.h"
#include "support/failure.h"
#include "support/pattern.h"
#include "support/progress.h"
#include "support/system.h"
#include "support/text.h"
#include "support/timing.h"

#include <stdlib.h>
#include <string.h>

#define PAGE ((size_t)4096)
#define LONGEST_BURST 64
#define LEAST_UNTOUCHED ((size_t)256 << 10) /* a program's smaller blocks are mostly recycled */
#define MALLOC_HEADER 16                    /* so that blocks are aligned as malloc()'s are */
#define SCRATCH ((size_t)128 << 20)

const char *const method_names[METHOD_COUNT] = {"pinned", "driver", "register", "gpuferry",
                                                "direct"};

typedef struct bench {
    const session *open;
    const sweep_plan *plan;
    scenario scenario;
    size_t span; /* of the buffer and the arenas, whose offsets correspond */
    size_t cursor;
    ferry_buffer *buffer;
    unsigned char *pageable;
    unsigned char *pinned;
    unsigned char *direct;  /* the same, unless gpuferry cannot adopt it */
    unsigned char *scratch; /* pinned, and all zeros between uses */
    size_t scratch_size;
} bench;

typedef struct samples {
    double *seconds;
    double *call_seconds;
    double cpu_seconds;
} samples;

static void copy_natively(const bench *state, direction way, size_t offset, size_t size)
{
    state->open->native->start(&(native_copy){way, state->buffer, offset, state->scratch, size});
    state->open->native->finish();
}

/* Puts the pattern on the source's side, and zeros on the other. */
static void prepare(bench *state, scenario next)
{
    bool upload = next == SCENARIO_UPLOAD;
    state->scenario = next;
    for (size_t offset = 0; offset < state->span; offset += state->scratch_size) {
        size_t size = MIN(state->scratch_size, state->span - offset);
        if (!upload)
            pattern_fill(state->scratch, size, offset);
        copy_natively(state, UPLOAD, offset, size);
    }
    memset(state->scratch, 0, state->scratch_size);
    unsigned char *arenas[] = {state->pageable, state->pinned,
                               state->direct != state->pinned ? state->direct : NULL};
    for (size_t i = 0; i < COUNT(arenas) && next != SCENARIO_UNTOUCHED; i++) {
        if (arenas[i])
            pattern_fill(arenas[i], state->span, 0);
        if (arenas[i] && !upload)
            pattern_consume(arenas[i], state->span, 0);
    }
}

static bool check_and_wipe(const bench *state, const native_copy *copy)
{
    if (copy->direction == DOWNLOAD)
        return pattern_consume(copy->host, copy->size, copy->offset);
    bool right = true;
    for (size_t done = 0; done < copy->size; done += state->scratch_size) {
        size_t size = MIN(state->scratch_size, copy->size - done);
        copy_natively(state, DOWNLOAD, copy->offset + done, size);
        right &= pattern_consume(state->scratch, size, copy->offset + done);
        copy_natively(state, UPLOAD, copy->offset + done, size);
    }
    return right;
}

static bool uses_pinned_memory(method way)
{
    return way == METHOD_PINNED || way == METHOD_DIRECT;
}

static size_t stride_of(size_t size)
{
    return (size + PAGE - 1) / PAGE * PAGE;
}

static void *allocate_untouched(size_t size)
{
    unsigned char *pages = map_fresh_pages(MALLOC_HEADER + size);
    if (!pages)
        die("out of host memory for %s", size_text(size).text);
    return pages + MALLOC_HEADER;
}

static void free_untouched(void *memory, size_t size)
{
    unmap_pages((unsigned char *)memory - MALLOC_HEADER, MALLOC_HEADER + size);
}

static native_copy next_copy(bench *state, method way, size_t size)
{
    if (state->cursor + size > state->span)
        state->cursor = 0;
    size_t offset = state->cursor;
    state->cursor += stride_of(size);
    void *host = state->scenario == SCENARIO_UNTOUCHED ? allocate_untouched(size)
                 : way == METHOD_PINNED                ? state->pinned + offset
                 : way == METHOD_DIRECT                ? state->direct + offset
                                                       : state->pageable + offset;
    return (native_copy){state->scenario == SCENARIO_UPLOAD ? UPLOAD : DOWNLOAD, state->buffer,
                         offset, host, size};
}

/* Returns the ticket, if there is one. */
static ferry_ticket time_copy(const bench *state, method way, const native_copy *copy,
                              double *seconds, double *call_seconds)
{
    const native_api *native = state->open->native;
    ferry_ticket ticket = 0;
    double start = wall_clock();
    if (way == METHOD_REGISTER)
        native->copy_registered(copy);
    else if (way == METHOD_PINNED || way == METHOD_DRIVER)
        native->start(copy);
    else if (copy->direction == UPLOAD)
        must(ferry_upload(copy->buffer, copy->offset, copy->host, copy->size, NULL, &ticket));
    else
        must(ferry_download(copy->host, copy->buffer, copy->offset, copy->size, NULL, &ticket));
    *call_seconds = wall_clock() - start;
    if (ticket)
        must(ferry_wait(ticket, FERRY_FOREVER));
    else if (way != METHOD_REGISTER)
        native->finish();
    *seconds = wall_clock() - start;
    return ticket;
}

static void run_burst(bench *state, method way, size_t size, size_t length, samples *taken,
                      figures *result)
{
    native_copy copies[LONGEST_BURST];
    for (size_t i = 0; i < length; i++)
        copies[i] = next_copy(state, way, size);

    ferry_ticket ticket = 0;
    double cpu_before = cpu_clock();
    for (size_t i = 0; i < length; i++, result->copies++) {
        if (state->plan->idle_seconds > 0)
            pause_for(state->plan->idle_seconds);
        ticket = time_copy(state, way, &copies[i], &taken->seconds[result->copies],
                           &taken->call_seconds[result->copies]);
    }
    pause_for(1e-3); /* the workers' last spinning is part of the cost */
    taken->cpu_seconds += cpu_clock() - cpu_before;

    ferry_ticket_info info = {.struct_size = sizeof info};
    if (ticket)
        must(ferry_ticket_describe(ticket, &info));
    result->route = info.route;
    for (size_t i = 0; i < length; i++) {
        if (!check_and_wipe(state, &copies[i]))
            die("wrong bytes after a %s of %zu bytes by the method \"%s\"",
                copies[i].direction == UPLOAD ? "upload" : "download", size, method_names[way]);
        if (state->scenario == SCENARIO_UNTOUCHED)
            free_untouched(copies[i].host, size);
    }
}

/* Why this cannot be measured, or NULL. */
static const char *obstacle(const session *open, scenario which, method way, size_t size)
{
    if (way == METHOD_REGISTER && !open->native->copy_registered)
        return "this API cannot pin memory in place, as the method register does";
    if (which == SCENARIO_UNTOUCHED && size < LEAST_UNTOUCHED)
        return "untouched needs a --size of 256K or more";
    if (which == SCENARIO_UNTOUCHED && uses_pinned_memory(way))
        return "pinned memory is never untouched";
    return NULL;
}

static bool applies(const bench *state, method way, size_t size)
{
    return state->plan->methods[way] && !obstacle(state->open, state->scenario, way, size);
}

static void refuse_empty_plan(const sweep_plan *plan, const session *open)
{
    const char *cause = "";
    for (scenario which = 0; which < SCENARIO_COUNT; which++) {
        for (method way = 0; way < METHOD_COUNT && cause; way++) {
            if (plan->scenarios[which] && plan->methods[way])
                cause = obstacle(open, which, way, plan->sizes[plan->size_count - 1]);
        }
    }
    if (cause)
        refuse("there is nothing to measure: %s", cause);
}

static size_t burst_length(const bench *state, method way, size_t size)
{
    if (state->plan->idle_seconds > 0)
        return 1;
    /* Slow methods need fewer copies for a steady median. */
    bool slow = way == METHOD_REGISTER || state->scenario == SCENARIO_UNTOUCHED;
    size_t bytes = state->plan->rotation / (slow ? 16 : 4);
    return MAX(MIN(bytes / stride_of(size), slow ? 8 : LONGEST_BURST), 1);
}

static void measure_size(bench *state, size_t size, figures results[METHOD_COUNT])
{
    size_t most = state->plan->rounds * LONGEST_BURST;
    samples taken[METHOD_COUNT];
    for (method way = 0; way < METHOD_COUNT; way++)
        taken[way] = (samples){allocate(most, sizeof(double)), allocate(most, sizeof(double)), 0};
    for (size_t round = 0; round < state->plan->rounds; round++) {
        for (method way = 0; way < METHOD_COUNT; way++) {
            if (applies(state, way, size))
                run_burst(state, way, size, burst_length(state, way, size), &taken[way],
                          &results[way]);
        }
    }
    for (method way = 0; way < METHOD_COUNT; way++) {
        figures *result = &results[way];
        if (result->copies > 0) {
            result->seconds = median(taken[way].seconds, result->copies);
            result->call_seconds = median(taken[way].call_seconds, result->copies);
            result->cpu_seconds_per_gib =
                taken[way].cpu_seconds / ((double)(result->copies * size) / (1 << 30));
        }
        free(taken[way].seconds);
        free(taken[way].call_seconds);
    }
}

static bench set_up(const sweep_plan *plan, const session *open)
{
    bench state = {.open = open, .plan = plan};
    state.span = MAX(plan->sizes[plan->size_count - 1], plan->rotation);
    state.scratch_size = MIN(SCRATCH, state.span);
    must(ferry_buffer_create(open->context, state.span, &state.buffer));
    state.pageable = allocate_untouched(state.span);
    state.scratch = open->native->pinned_alloc(state.scratch_size);
    memset(state.scratch, 0, state.scratch_size);
    if (plan->methods[METHOD_PINNED] || plan->methods[METHOD_DIRECT]) {
        state.pinned = open->native->pinned_alloc(state.span);
        void *direct = state.pinned;
        must(open->native->pins_are_private
                 ? ferry_host_alloc(open->context, state.span, &direct)
                 : ferry_pin(open->context, direct, state.span, FERRY_PIN_ADOPT));
        state.direct = direct;
    }
    return state;
}

static void tear_down(bench *state)
{
    if (state->pinned) {
        must(state->direct == state->pinned ? ferry_unpin(state->open->context, state->pinned)
                                            : ferry_host_free(state->open->context, state->direct));
        state->open->native->pinned_free(state->pinned);
    }
    state->open->native->pinned_free(state->scratch);
    free_untouched(state->pageable, state->span);
    ferry_buffer_release(state->buffer);
}

void sweep_measure(sweep *run, const session *open)
{
    const sweep_plan *plan = &run->plan;
    refuse_empty_plan(plan, open);
    size_t steps = 0;
    size_t step = 0;
    for (scenario next = 0; next < SCENARIO_COUNT; next++)
        steps += plan->scenarios[next] * plan->size_count;

    progress_show(0, "allocating");
    bench state = set_up(plan, open);
    for (scenario next = 0; next < SCENARIO_COUNT; next++) {
        if (!plan->scenarios[next])
            continue;
        prepare(&state, next);
        for (size_t i = 0; i < plan->size_count; i++) {
            progress_show((double)step++ / (double)steps, "%s, %s", scenario_title(next),
                          size_text(plan->sizes[i]).text);
            measure_size(&state, plan->sizes[i], run->results[next][i]);
        }
    }
    tear_down(&state);
    progress_end();
    run->device = open->info;
    run->stats.struct_size = sizeof run->stats;
    must(ferry_context_read_stats(open->context, &run->stats));
}
