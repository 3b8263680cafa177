#include "overlap/cpu_loop.h"

#include "support/failure.h"
#include "support/pattern.h"
#include "support/timing.h"

#include <stdlib.h>

#define LOOP_BYTES ((size_t)512 << 20) /* more than any cache holds */
#define STEP_WORDS ((size_t)1 << 17)
#define SECONDS 0.08
#define ROUNDS 3

typedef struct loop {
    uint64_t *words;
    size_t cursor;
} loop;

static void step(loop *state)
{
    uint64_t *words = state->words + state->cursor;
    for (size_t i = 0; i < STEP_WORDS; i++)
        words[i]++;
    state->cursor = (state->cursor + STEP_WORDS) % (LOOP_BYTES / sizeof *words);
}

static ferry_ticket submit(const test_data *load, ferry_route route)
{
    ferry_copy_options options = {.struct_size = sizeof options, .route = route};
    ferry_ticket ticket = 0;
    must(ferry_download(load->host, load->buffer, 0, load->shape.size, &options, &ticket));
    return ticket;
}

/* Two downloads stay queued, so that the link never rests. */
static double speed_beside(loop *state, const test_data *load, ferry_route route)
{
    ferry_ticket tickets[2] = {0};
    size_t steps = 0;
    double start = wall_clock();
    double seconds = 0;
    for (; seconds < SECONDS; steps++) {
        for (size_t i = 0; i < COUNT(tickets) && load; i++) {
            if (!tickets[i] || ferry_poll(tickets[i]) == FERRY_OK)
                tickets[i] = submit(load, route);
        }
        step(state);
        seconds = wall_clock() - start;
    }
    for (size_t i = 0; i < COUNT(tickets) && load; i++)
        must(ferry_wait(tickets[i], FERRY_FOREVER));
    return (double)(steps * STEP_WORDS * sizeof *state->words) / seconds / 1e9;
}

void cpu_loop_measure(const test_data *pinned, const test_data *pageable,
                      double speeds[CPU_COMPANY_COUNT])
{
    loop state = {allocate(LOOP_BYTES, 1), 0};
    pattern_fill(state.words, LOOP_BYTES, 0);
    double found[CPU_COMPANY_COUNT][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        found[CPU_ALONE][round] = speed_beside(&state, NULL, FERRY_ROUTE_AUTO);
        found[CPU_BESIDE_DIRECT][round] = speed_beside(&state, pinned, FERRY_ROUTE_DIRECT);
        found[CPU_BESIDE_STAGED][round] = speed_beside(&state, pageable, FERRY_ROUTE_STAGED);
    }
    test_data_check(pinned, "direct");
    test_data_check(pageable, "staged");
    for (cpu_company company = 0; company < CPU_COMPANY_COUNT; company++)
        speeds[company] = median(found[company], ROUNDS);
    free(state.words);
}
