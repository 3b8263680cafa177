/* Eight threads mix every operation, in one context after another. SOAK_SECONDS sets the length and
 * SOAK_SEED the choices, though not how the threads interleave. */
#include "soak/census.h"
#include "soak/scenario.h"

#include <gpuferry/trace.h>

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CLIENTS 8
#define SCENARIOS_AT_ONCE 4
#define LEAST_SCENARIOS 12 /* for each client and context, however slow the machine */
#define CONTEXTS 8
#define HEAP_SLACK (16 * MIB) /* for what drivers keep */

static uint64_t setting(const char *name, uint64_t preset)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : preset;
}

__attribute__((constructor)) static void allow_for_the_length(void)
{
    char seconds[32];
    snprintf(seconds, sizeof seconds, "%" PRIu64, setting("SOAK_SECONDS", 0) + 300);
    setenv("TEST_TIME_LIMIT", seconds, 0);
}

void give_up(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\nThe thread's last error: %s\n", file, line, condition,
            ferry_last_error());
    abort();
}

/* All but the first come with scenarios in flight. */
typedef enum ending {
    ENDING_IDLE,
    ENDING_CLOSE,
    ENDING_LOSS,
    ENDING_EXIT
} ending;

static struct {
    ending how;
    ferry_open_options options;
    client clients[CLIENTS];
    pthread_t threads[CLIENTS];
    scenario scenarios[CLIENTS][SCENARIOS_AT_ONCE];
    atomic_bool stopping;
    atomic_int idle;
    atomic_int ready_for_the_end;
    atomic_size_t whole;
    atomic_size_t broken;
} period;

static void finish(scenario *job, ferry_status cut_by)
{
    if (job->owner)
        ++*(finish_scenario(job, cut_by) ? &period.whole : &period.broken);
    job->owner = NULL;
}

static void *play(void *argument)
{
    client *self = argument;
    scenario *jobs = period.scenarios[self - period.clients];
    for (size_t count = 0; count < LEAST_SCENARIOS || !period.stopping; count++) {
        scenario *job = &jobs[roll(self, SCENARIOS_AT_ONCE)];
        finish(job, FERRY_OK);
        ferry_span_begin("scenario");
        start_scenario(job, self);
        ferry_span_end();
    }
    for (size_t i = 0; i < SCENARIOS_AT_ONCE; i++)
        finish(&jobs[i], FERRY_OK);

    period.idle++;
    await(period.idle == CLIENTS);
    self->pins_nothing = true; /* pins go with the context */
    for (size_t i = 0; i < SCENARIOS_AT_ONCE && period.how != ENDING_IDLE; i++)
        start_scenario(&jobs[i], self);
    period.ready_for_the_end++;
    if (period.how == ENDING_EXIT)
        return NULL;
    await(period.ready_for_the_end == CLIENTS);
    for (size_t i = 0; i < QUEUE_KINDS; i++)
        ferry_queue_release(self->queues[i]);
    for (size_t i = 0; i < SCENARIOS_AT_ONCE; i++)
        finish(&jobs[i],
               period.how == ENDING_LOSS ? FERRY_ERROR_DEVICE_LOST : FERRY_ERROR_CANCELLED);
    return NULL;
}

static void make_queues(client *self, int index)
{
    ferry_queue_options options = {.struct_size = sizeof options};
    assert_ok(ferry_queue_create(context, &options, &self->queues[QUEUE_OWN]));
    /* Two clients share each stream. */
    int stream = 1 + index / 2;
    if (app->queue_create)
        assert_ok(app->queue_create(context, stream, &options, &self->queues[QUEUE_FOLLOWING]));
    options.flags = FERRY_QUEUE_INLINE;
    if (app->queue_create && has_capability(FERRY_CAPABILITY_STREAMS))
        assert_ok(app->queue_create(context, stream, &options, &self->queues[QUEUE_INLINE]));
    options.flags = FERRY_QUEUE_UNORDERED;
    assert_ok(ferry_queue_create(context, &options, &self->queues[QUEUE_UNORDERED]));
}

/* Frees and the ends of threads take a moment to show. */
static void assert_settles(size_t (*count)(void), size_t most, const char *what)
{
    for (int tries = 0; tries < 2000 && count() > most; tries++)
        sleep_ms(10);
    if (count() > most)
        fail_msg("%s grew to %zu, past %zu", what, count(), most);
}

static void check_idle_context(size_t most_heap, const ferry_open_options *options)
{
    ferry_context_stats stats = current_stats();
    assert_int_equal(stats.in_flight, 0);
    assert_int_equal(stats.pinned_bytes, 0);
    assert_int_equal(stats.submitted, stats.succeeded + stats.failed + stats.cancelled);
    assert_true(stats.staging_bytes <= options->staging_bytes);
    assert_true(stats.frame_bytes <= options->frame_bytes);
    reclaim_kept_memory(); /* which a stand-in has on the heap */
    assert_settles(heap_bytes, most_heap + options->staging_bytes + options->frame_bytes,
                   "the heap of an open context");
}

static void need_free_threads(void)
{
    if (has_capability(FERRY_CAPABILITY_OWNS_THREAD))
        skip_because("this API takes submits from one thread only");
}

static void begin_period(uint64_t *seed, ending how)
{
    size_t largest = scaled(16 * MIB);
    period.options = (ferry_open_options){.staging_bytes = 256 * KIB << random_below(seed, 3) * 4,
                                          .frame_bytes = 2 * largest << random_below(seed, 3),
                                          .threads = 1 + (uint32_t)random_below(seed, 12)};
    reopen(period.options);
    forget_scenarios();
    period.how = how;
    period.stopping = false;
    period.idle = period.ready_for_the_end = 0;
    for (int i = 0; i < CLIENTS; i++) {
        period.clients[i] = (client){.seed = next_random(seed), .largest = largest};
        make_queues(&period.clients[i], i);
    }
    for (int i = 0; i < CLIENTS; i++)
        REQUIRE(pthread_create(&period.threads[i], NULL, play, &period.clients[i]) == 0);
}

static void end_period(void)
{
    period.stopping = true;
    await(period.ready_for_the_end == CLIENTS);
    if (period.how == ENDING_CLOSE)
        close_context();
    if (period.how == ENDING_LOSS)
        app->lose_device();
    for (int i = 0; i < CLIENTS; i++)
        pthread_join(period.threads[i], NULL);
}

static void play_in_new_context(uint64_t *seed, ending how, size_t most_heap)
{
    begin_period(seed, how);
    unsigned half = (unsigned)(setting("SOAK_SECONDS", 4) * 1000 / CONTEXTS / 2);
    sleep_ms(half);
    REQUIRE_OK(ferry_trace_start("/dev/null"));
    sleep_ms(half);
    REQUIRE_OK(ferry_trace_stop());
    end_period();
    if (how == ENDING_IDLE)
        check_idle_context(most_heap, &period.options);
    close_context();
}

static uint64_t first_seed(void)
{
    uint64_t seed = setting("SOAK_SEED", 1);
    print_message("SOAK_SEED=%" PRIu64 "\n", seed);
    return seed;
}

static bool never(void)
{
    return false;
}

TEST(every_operation_from_eight_threads_moves_the_right_bytes_and_leaks_nothing)
{
    need_free_threads();
    uint64_t seed = first_seed();
    close_context();
    if (app->set_fault_source)
        app->set_fault_source(never); /* which has the rig count the driver's objects */

    /* Drivers start threads and compile kernels on first use. */
    play_in_new_context(&seed, ENDING_IDLE, SIZE_MAX / 2);
    size_t heap = heap_bytes() + HEAP_SLACK;
    size_t threads = thread_count();
    size_t descriptors = descriptor_count();
    size_t objects = app->live_objects ? app->live_objects() : 0;
    for (int i = 1; i < CONTEXTS; i++) {
        play_in_new_context(&seed, i % 2 ? ENDING_CLOSE : ENDING_IDLE, heap);
        assert_settles(heap_bytes, heap, "the heap");
        assert_settles(thread_count, threads, "the count of threads");
        assert_settles(descriptor_count, descriptors, "the count of descriptors");
        if (app->live_objects)
            assert_int_equal(app->live_objects(), objects);
    }
    if (app->set_fault_source)
        app->set_fault_source(NULL);
    print_message("%zu scenarios came back whole, and %zu were cut short\n", (size_t)period.whole,
                  (size_t)period.broken);
    assert_true(period.whole > period.broken);
}

TEST(a_device_lost_under_every_operation_ends_them_all_and_none_lies)
{
    NEEDS(lose_device);
    need_free_threads();
    uint64_t seed = first_seed();
    begin_period(&seed, ENDING_LOSS);
    end_period();
    assert_int_equal(current_stats().in_flight, 0);
    restart();
}

CHILD(exit_under_every_operation)
{
    uint64_t seed = first_seed();
    begin_period(&seed, ENDING_EXIT);
    end_period();
}

TEST(a_process_can_exit_under_every_operation)
{
    need_free_threads();
    assert_int_equal(run_in_child("exit_under_every_operation"), 0);
}
