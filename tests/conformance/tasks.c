/* Unordered queues, launches and pipelines. */
#include "support/fixture.h"

#include <gpuferry/tasks.h>

#include <string.h>

#define WORDS (256 * KIB)
#define BYTES (4 * WORDS)

typedef struct node {
    ferry_buffer *out;
    ferry_buffer *in;
    int code;
    atomic_int calls;
} node;

static int launch_node(void *stream, void *data)
{
    node *work = data;
    work->calls++;
    int code = app->increment(stream, app->handle_of(work->out), app->handle_of(work->in), WORDS);
    return code ? code : work->code;
}

static ferry_ticket launch_after(node *work, ferry_ticket after, ferry_queue *queue)
{
    ferry_ticket ticket = 0;
    assert_ok(ferry_launch(context, launch_node, work,
                           OPTIONS(.queue = queue, .after = &after, .after_count = 1), &ticket));
    return ticket;
}

static void assert_incremented(const void *found, const void *source, size_t words, uint32_t by)
{
    for (size_t i = 0; i < words; i++) {
        if (((const uint32_t *)found)[i] != ((const uint32_t *)source)[i] + by)
            fail_msg("word %zu of %zu is wrong", i, words);
    }
}

TEST(each_branch_of_a_graph_runs_when_its_own_inputs_are_ready)
{
    NEEDS(increment);
    ferry_queue *graph = new_unordered_queue();
    const unsigned char *source = new_random_host(BYTES, 1);
    unsigned char *results[] = {new_host(BYTES), new_host(BYTES)};
    node nodes[2][2];
    ferry_ticket ends[2];
    for (size_t branch = 0; branch < 2; branch++) {
        ferry_buffer *buffers[] = {new_buffer(BYTES), new_buffer(BYTES)};
        nodes[branch][0] = (node){.out = buffers[1], .in = buffers[0]};
        nodes[branch][1] = (node){.out = buffers[0], .in = buffers[1]};
    }
    assert_lands(launch_after(&nodes[1][0], 0, NULL)); /* a first launch may wait for the device */

    ferry_ticket starts[] = {held_ticket(), 0};
    for (size_t branch = 0; branch < 2; branch++) {
        ferry_buffer *buffer = nodes[branch][0].in;
        ferry_ticket last =
            upload(buffer, 0, source, BYTES,
                   OPTIONS(.queue = graph, .after = &starts[branch], .after_count = 1));
        last = launch_after(&nodes[branch][1], launch_after(&nodes[branch][0], last, NULL), graph);
        ends[branch] = download(results[branch], buffer, 0, BYTES,
                                OPTIONS(.queue = graph, .after = &last, .after_count = 1));
    }
    assert_lands(ends[1]);
    assert_status(ferry_poll(ends[0]), FERRY_PENDING);
    assert_int_equal(nodes[0][0].calls, 0);
    app->release(0);
    assert_lands(ends[0]);
    assert_incremented(results[0], source, WORDS, 2);
    assert_incremented(results[1], source, WORDS, 2);
}

TEST(a_launch_on_a_queue_keeps_its_place)
{
    NEEDS(increment);
    ferry_queue *queue = new_tied_queue(1, 0);
    unsigned char *host = new_random_host(BYTES, 1);
    unsigned char *source = memcpy(new_pageable(BYTES), host, BYTES);
    node work = {.out = new_buffer(BYTES), .in = new_buffer(BYTES)};
    for (int round = 0; round < 10; round++) {
        upload(work.in, 0, host, BYTES, OPTIONS(.queue = queue));
        launch_after(&work, 0, queue);
        download(host, work.out, 0, BYTES, OPTIONS(.queue = queue));
    }
    assert_lands(join(OPTIONS(.queue = queue)));
    assert_incremented(host, source, WORDS, 10);
}

static const ferry_image_info tile = {.format = FERRY_FORMAT_RGBA8, .width = 16, .height = 16};

static int write_tile(void *stream, void *image)
{
    (void)stream;
    unsigned char texels[KIB];
    app->write_image(image, 0, memset(texels, 0x77, sizeof texels));
    return 0;
}

TEST(an_image_download_keeps_its_place_behind_a_launch)
{
    NEEDS(increment);
    ferry_image *image = new_image(tile);
    unsigned char *host = new_host(KIB);
    app->write_image(image, 0, host);
    ferry_queue *queue = new_queue();
    ferry_ticket ticket = held_ticket();
    assert_ok(ferry_launch(context, write_tile, image,
                           OPTIONS(.queue = queue, .after = &ticket, .after_count = 1), NULL));
    assert_ok(ferry_image_download(host, KIB, image, NULL, OPTIONS(.queue = queue), &ticket));
    app->release(0);
    assert_lands(ticket);
    assert_all(host, 0x77, KIB);
}

TEST(unordered_image_downloads_behind_a_kernel_hold_up_no_other_transfer)
{
    NEEDS(hold);
    ferry_image *image = new_image(tile);
    const unsigned char *source = new_random_host(KIB, 1);
    app->write_image(image, 0, source);
    ferry_buffer *buffer = new_buffer_holding(source, KIB);
    ferry_queue *following = new_tied_queue(1, FERRY_QUEUE_UNORDERED);
    ferry_queue *untied = new_unordered_queue();
    unsigned char *host = new_host(KIB);
    ferry_ticket tickets[8];
    /* The first round allocates the frames, which may wait for the device. */
    for (int held = 0; held < 2; held++) {
        ferry_frame *frames[COUNT(tickets)];
        if (held)
            app->hold(1);
        for (size_t i = 0; i < COUNT(tickets); i++)
            assert_ok(ferry_image_borrow(image, NULL, OPTIONS(.queue = following), &frames[i],
                                         &tickets[i]));
        assert_lands(download(host, buffer, 0, KIB, OPTIONS(.queue = untied)));
        app->release(1);
        assert_lands(join(OPTIONS(.after = tickets, .after_count = COUNT(tickets))));
        for (size_t i = 0; i < COUNT(tickets); i++)
            ferry_frame_release(frames[i]);
    }
    assert_same(host, source, KIB);
}

TEST(a_failed_launch_or_dependency_fails_what_follows_and_leaves_nothing_in_flight)
{
    NEEDS(increment);
    unsigned char *host = new_host(BYTES);
    node failing = {.out = new_buffer(BYTES), .in = new_buffer(BYTES), .code = 42};
    node next = {.out = failing.in, .in = failing.out};
    ferry_ticket first = launch_after(&failing, 0, NULL);
    ferry_ticket second = launch_after(&next, first, NULL);
    ferry_ticket last =
        download(host, next.out, 0, BYTES, OPTIONS(.after = &second, .after_count = 1));
    assert_fails(ferry_wait(last, FERRY_FOREVER), FERRY_ERROR_DEPENDENCY, "returned 42");
    assert_fails(ferry_poll(first), FERRY_ERROR_CALLBACK, "returned 42");
    assert_int_equal(current_stats().in_flight, 0);

    assert_ok(ferry_cancel(launch_after(&next, held_ticket(), NULL)));
    assert_int_equal(next.calls, 0);
    assert_all(host, 0, BYTES);
}

TEST(an_api_without_streams_refuses_launches)
{
    if (has_capability(FERRY_CAPABILITY_STREAMS))
        skip_because("this API has streams");
    assert_fails(ferry_launch(context, launch_node, NULL, NULL, NULL), FERRY_ERROR_UNSUPPORTED,
                 "no kernels");
}

/* Elements are three words. */
typedef struct stage {
    ferry_buffer *spare; /* for the side that the pipeline lacks */
    size_t next;
    size_t fail_at;
    size_t disorders;
} stage;

static int run_chunk(const ferry_chunk *chunk, void *user_data)
{
    stage *state = user_data;
    state->disorders += chunk->first != state->next && chunk->first != 0;
    state->next = chunk->first + chunk->count;
    if (chunk->first <= state->fail_at && state->fail_at < state->next)
        return -7;
    void *spare = state->spare ? app->handle_of(state->spare) : NULL;
    return app->increment(chunk->stream, chunk->output ? chunk->output : spare,
                          chunk->input ? chunk->input : spare, 3 * chunk->count);
}

static ferry_pipeline *new_pipeline(stage *state, size_t in, size_t out, size_t elements,
                                    uint32_t chunks)
{
    NEEDS(increment);
    ferry_pipeline_options options = {sizeof options, NULL,   run_chunk, state, in, out,
                                      elements,       chunks, 0};
    ferry_pipeline *pipeline = NULL;
    assert_ok(ferry_pipeline_create(context, &options, &pipeline));
    return pipeline;
}

TEST(a_pipeline_passes_every_element_through_in_order)
{
    const size_t shapes[][3] = {{0, 1000, 2},      {1, 1000, 3},       {1000, 1000, 2},
                                {200003, 7001, 2}, {700001, 50000, 0}, {90, 1, 64}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        size_t count = shapes[i][0];
        stage state = {.fail_at = SIZE_MAX};
        ferry_pipeline *pipeline =
            new_pipeline(&state, 12, 12, shapes[i][1], (uint32_t)shapes[i][2]);
        const unsigned char *input = new_random_host(12 * count, i);
        unsigned char *output = new_host(12 * count);
        ferry_ticket ticket = 0;
        assert_ok(ferry_pipeline_run(pipeline, output, input, count, NULL, NULL));
        assert_ok(ferry_pipeline_run(pipeline, output, output, count, NULL, &ticket));
        ferry_pipeline_release(pipeline);
        assert_lands(ticket);
        assert_incremented(output, input, 3 * count, 2);
        assert_int_equal(state.disorders, 0);
        assert_int_equal(state.next, count);
    }
}

/* With many workers the stepper leaves long pieces to them, so somebody has to wake them. */
TEST(a_long_pipeline_of_short_chunks_starts_while_all_workers_sleep)
{
    NEEDS(increment);
    reopen((ferry_open_options){.threads = 8, .staging_bytes = 128 * MIB});
    const size_t count = 1400000;
    stage state = {.fail_at = SIZE_MAX};
    const unsigned char *input = new_random_host(12 * count, 1);
    unsigned char *output = new_host(12 * count);
    ferry_pipeline *pipeline = new_pipeline(&state, 12, 12, 20000, 2);
    for (int round = 0; round < 3; round++) {
        sleep_ms(50);
        ferry_ticket ticket = 0;
        assert_ok(ferry_pipeline_run(pipeline, output, input, count, NULL, &ticket));
        assert_lands(ticket);
    }
    ferry_pipeline_release(pipeline);
    assert_incremented(output, input, 3 * count, 1);
}

TEST(a_pipeline_may_lack_its_input_or_its_output)
{
    NEEDS(increment);
    unsigned char *host = new_random_host(12 * 5000, 1);
    stage state = {.spare = new_buffer(12 * 100), .fail_at = SIZE_MAX};
    ferry_pipeline *sink = new_pipeline(&state, 12, 0, 100, 3);
    ferry_pipeline *source = new_pipeline(&state, 0, 12, 100, 3);
    unsigned char *output = new_host(12 * 5000);
    ferry_ticket ticket = 0;
    assert_ok(ferry_pipeline_run(sink, NULL, host, 5000, NULL, &ticket));
    assert_ok(ferry_pipeline_run(source, output, NULL, 5000,
                                 OPTIONS(.after = &ticket, .after_count = 1), &ticket));
    assert_lands(ticket);
    for (size_t chunk = 0; chunk < 50; chunk++)
        assert_incremented(output + 1200 * chunk, host + 12 * 4900, 300, 2);
    assert_int_equal(state.disorders, 0);
    ferry_pipeline_release(sink);
    ferry_pipeline_release(source);
}

TEST(a_failing_kernel_stops_its_run_and_the_pipeline_works_again)
{
    size_t count = 100000;
    stage state = {.fail_at = 20500};
    ferry_pipeline *pipeline = new_pipeline(&state, 12, 12, 1000, 4);
    const unsigned char *input = new_random_host(12 * count, 1);
    unsigned char *output = new_host(12 * count);
    ferry_ticket ticket = 0;
    assert_ok(ferry_pipeline_run(pipeline, output, input, count, NULL, &ticket));
    assert_fails(ferry_wait(ticket, FERRY_FOREVER), FERRY_ERROR_DEPENDENCY, "returned -7");
    assert_int_equal(current_stats().in_flight, 0);
    assert_int_equal(state.next, 21000);
    assert_all(output + 12 * 40000, 0, 12 * 60000);

    state.fail_at = SIZE_MAX;
    assert_fails(ferry_pipeline_run(pipeline, output + 12, output, 10, NULL, NULL),
                 FERRY_ERROR_INVALID, "overwrite input");
    assert_fails(ferry_pipeline_run(pipeline, output, input, SIZE_MAX / 2, NULL, NULL),
                 FERRY_ERROR_OUT_OF_RANGE, "overflow");
    assert_ok(ferry_pipeline_run(pipeline, output, input, count, NULL, &ticket));
    assert_lands(ticket);
    assert_incremented(output, input, 3 * count, 1);

    assert_ok(ferry_pipeline_run(pipeline, output, input, count, NULL, &ticket));
    close_context();
    assert_int_not_equal(ferry_poll(ticket), FERRY_PENDING);
    ferry_pipeline_release(pipeline);
}

TEST(a_run_that_reports_a_failed_dependency_clears_its_queue)
{
    stage state = {.fail_at = SIZE_MAX};
    ferry_pipeline *pipeline = new_pipeline(&state, 12, 12, 1000, 2);
    const unsigned char *input = new_random_host(12000, 1);
    unsigned char *output = new_host(12000);
    ferry_ticket held = held_ticket();
    ferry_ticket failed = join(OPTIONS(.after = &held, .after_count = 1));
    assert_ok(ferry_cancel(failed));
    app->release(0);
    assert_lands(held);
    ferry_ticket ticket = 0;
    assert_ok(ferry_pipeline_run(pipeline, output, input, 1000,
                                 OPTIONS(.after = &failed, .after_count = 1), &ticket));
    assert_fails(ferry_wait(ticket, FERRY_FOREVER), FERRY_ERROR_DEPENDENCY, "ferry_cancel");
    assert_ok(ferry_pipeline_run(pipeline, output, input, 1000, NULL, &ticket));
    assert_lands(ticket);
    assert_incremented(output, input, 3000, 1);
    ferry_pipeline_release(pipeline);
}

static void release_pipeline(ferry_ticket ticket, ferry_status status, void *pipeline)
{
    (void)ticket, (void)status;
    ferry_pipeline_release(pipeline);
}

/* The sanitizers see whether the call still uses it. */
TEST(a_runs_callback_may_release_the_pipeline_before_the_call_has_returned)
{
    stage state = {.fail_at = SIZE_MAX};
    for (int round = 0; round < 300; round++) {
        ferry_pipeline *pipeline = new_pipeline(&state, 12, 12, 1, 2);
        ferry_ticket ticket = 0;
        assert_ok(ferry_pipeline_run(pipeline, NULL, NULL, 0,
                                     OPTIONS(.callback = release_pipeline, .user_data = pipeline),
                                     &ticket));
        assert_lands(ticket);
    }
}
