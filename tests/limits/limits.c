/* The largest loads that the headers allow work, and one more is refused. */
#include "object/context.h"
#include "support/fixture.h"

#include <gpuferry/pieces.h>
#include <gpuferry/tasks.h>

#define TRANSFERS 100000
#define PIECES 1000000

static void download_byte_by_byte(ferry_queue *queue)
{
    const unsigned char *source = new_random_host(TRANSFERS, 1);
    ferry_buffer *buffer = new_buffer_holding(source, TRANSFERS);
    unsigned char *host = new_host(TRANSFERS);
    ferry_ticket *tickets = (ferry_ticket *)new_pageable(TRANSFERS * sizeof *tickets);
    ferry_ticket held = held_ticket();
    for (size_t i = 0; i < TRANSFERS; i++)
        tickets[i] = download(host + i, buffer, i, 1,
                              OPTIONS(.queue = queue, .after = &held, .after_count = 1));
    assert_int_equal(current_stats().in_flight, TRANSFERS + 1);
    ferry_ticket all = join(OPTIONS(.after = tickets, .after_count = TRANSFERS));
    app->release(0);
    assert_lands(all);
    assert_same(host, source, TRANSFERS);
}

TEST(a_hundred_thousand_transfers_wait_on_one_queue)
{
    download_byte_by_byte(new_queue());
}

TEST(a_hundred_thousand_transfers_wait_in_no_order)
{
    download_byte_by_byte(new_unordered_queue());
}

static int count_launch(void *stream, void *count)
{
    (void)stream;
    ++*(size_t *)count;
    return 0;
}

TEST(a_chain_of_launches_passes_a_crowd_that_waits_for_a_stream)
{
    NEEDS(increment);
    NEEDS(hold);
    ferry_queue *following = new_tied_queue(1, FERRY_QUEUE_UNORDERED);
    size_t launches = 0;
    ferry_ticket last = 0;
    assert_ok(ferry_launch(context, count_launch, &launches, NULL, &last));
    assert_lands(last); /* making its stream may wait for the device */
    app->hold(1);
    for (int i = 0; i < 500; i++) /* each takes a place in the stream's queue */
        join(OPTIONS(.queue = following));
    for (int i = 0; i < 1000; i++)
        assert_ok(ferry_launch(context, count_launch, &launches,
                               OPTIONS(.after = &last, .after_count = 1), &last));
    assert_lands(last);
    assert_int_equal(launches, 1001);
}

TEST(a_batch_of_a_million_pieces_goes_both_ways)
{
    const unsigned char *source = new_random_host(2 * PIECES, 1);
    unsigned char *back = new_host(2 * PIECES);
    unsigned char *expected = new_pageable(2 * PIECES);
    ferry_buffer *buffer = new_buffer(PIECES);
    ferry_piece *pieces = (ferry_piece *)new_pageable(PIECES * sizeof *pieces);
    for (size_t i = 0; i < PIECES; i++) {
        pieces[i] = (ferry_piece){buffer, PIECES - 1 - i, (void *)&source[2 * i], 1};
        expected[2 * i] = source[2 * i];
    }
    /* Until the kernels have loaded each piece is a command, and a GPU takes minutes for so many.
     */
    ferry_ticket ticket = 0;
    assert_ok(ferry_upload_batch(context, pieces, 100, NULL, &ticket));
    assert_lands(ticket);
    reclaim_kept_memory(); /* which waits for the thread that loads them */

    assert_ok(ferry_upload_batch(context, pieces, PIECES, NULL, NULL));
    for (size_t i = 0; i < PIECES; i++)
        pieces[i].host = &back[2 * i];
    assert_ok(ferry_download_batch(context, pieces, PIECES, NULL, &ticket));
    assert_lands(ticket);
    assert_same(back, expected, 2 * PIECES);
    assert_int_equal(contents_of(buffer)[0], source[2 * (PIECES - 1)]);
}

/* The device can be the limit of such a batch, and then fewer workers would seem to be enough. */
TEST(a_long_batch_leaves_the_tuning_of_flat_uploads_alone)
{
    const size_t size = 128 * MIB;
    const size_t length = 32 * KIB;
    const size_t count = size / length;
    const unsigned char *source = new_random_host(size, 1);
    ferry_buffer *buffer = new_buffer(size);
    ferry_piece *pieces = (ferry_piece *)new_pageable(count * sizeof *pieces);
    for (size_t i = 0; i < count; i++)
        pieces[i] = (ferry_piece){buffer, (i ^ 1) * length, (void *)&source[i * length], length};
    ferry_ticket ticket = 0;
    assert_ok(
        ferry_upload_batch(context, pieces, count, OPTIONS(.route = FERRY_ROUTE_STAGED), &ticket));
    assert_lands(ticket);
    assert_true(context->batch_findings.search.best_rate > 0);
    assert_true(context->findings[GF_UPLOAD].search.best_rate == 0);
    const unsigned char *contents = contents_of(buffer);
    for (size_t i = 0; i < count; i++)
        assert_same(contents + pieces[i].offset, pieces[i].host, length);
}

TEST(an_operation_past_the_limit_is_refused_until_one_has_ended)
{
#ifdef __SANITIZE_THREAD__
    skip_because("a million operations take ThreadSanitizer over a minute");
#endif
    ferry_ticket held = held_ticket();
    const ferry_copy_options *waiting = OPTIONS(.after = &held, .after_count = 1);
    ferry_ticket last = 0;
    for (size_t i = 1; i < FERRY_MAX_IN_FLIGHT; i++)
        last = join(waiting);
    assert_fails(ferry_join(context, waiting, NULL), FERRY_ERROR_BUSY, "1048576 operations");
    assert_ok(ferry_cancel(last));
    last = join(waiting);
    app->release(0);
    assert_lands(last);
    assert_int_equal(current_stats().in_flight, 0);
}

TEST(the_most_dependencies_are_waited_for_and_one_more_is_refused)
{
    size_t count = FERRY_MAX_DEPENDENCIES;
    ferry_ticket *after = (ferry_ticket *)new_pageable((count + 1) * sizeof *after);
    ferry_ticket held = held_ticket();
    for (size_t i = 0; i <= count; i++)
        after[i] = held;
    assert_fails(ferry_join(context, OPTIONS(.after = after, .after_count = count + 1), NULL),
                 FERRY_ERROR_INVALID, "the most is 1048576");
    ferry_ticket all = join(OPTIONS(.after = after, .after_count = count));
    assert_status(ferry_poll(all), FERRY_PENDING);
    app->release(0);
    assert_lands(all);
}

TEST(too_many_pieces_are_refused)
{
    size_t count = FERRY_MAX_PIECES + 1;
    const ferry_piece *pieces = (ferry_piece *)new_pageable(count * sizeof *pieces);
    assert_fails(ferry_upload_batch(context, pieces, count, NULL, NULL), FERRY_ERROR_INVALID,
                 "the most is 4194304");
}

static int launch_nothing(const ferry_chunk *chunk, void *unused)
{
    (void)chunk, (void)unused;
    return 0;
}

TEST(too_many_chunks_are_refused)
{
    NEEDS(increment);
    ferry_pipeline *pipeline = NULL;
    ferry_pipeline_options options = {.struct_size = sizeof options,
                                      .kernel = launch_nothing,
                                      .input_element_bytes = 1,
                                      .chunk_elements = 1,
                                      .chunks = 65};
    assert_fails(ferry_pipeline_create(context, &options, &pipeline), FERRY_ERROR_INVALID,
                 "2 to 64");
    options.chunks = 64;
    assert_ok(ferry_pipeline_create(context, &options, &pipeline));
    size_t count = FERRY_MAX_IN_FLIGHT / 3;
    assert_fails(ferry_pipeline_run(pipeline, NULL, new_pageable(count), count, NULL, NULL),
                 FERRY_ERROR_INVALID, "make them larger");
    assert_int_equal(current_stats().submitted, 0);
    ferry_pipeline_release(pipeline);
}

TEST(too_large_an_image_or_capture_is_refused)
{
    NEEDS(write_image);
    ferry_image *image = NULL;
    ferry_image_info info = {
        .struct_size = sizeof info, .format = FERRY_FORMAT_R8, .width = FERRY_MAX_IMAGE_SIDE + 1};
    assert_fails(ferry_image_create(context, &info, &image), FERRY_ERROR_INVALID, "to 262144");
    ferry_capture *capture = NULL;
    ferry_capture_options options = {.struct_size = sizeof options,
                                     .frames = FERRY_MAX_CAPTURE_FRAMES + 1};
    assert_fails(ferry_capture_create(context, &options, &capture), FERRY_ERROR_INVALID,
                 "the most is 1024");
}

/* Only a transfer this long sends workers to sleep and wakes them again as it goes. */
TEST(a_long_transfer_survives_having_more_workers_than_it_needs)
{
    reopen((ferry_open_options){.threads = 8, .staging_bytes = 32 * MIB});
    const size_t size = 256 * MIB + 12345;
    const unsigned char *source = new_random_host(size, 1);
    unsigned char *back = new_random_host(size, 2); /* untouched pages keep every worker */
    ferry_buffer *buffer = new_buffer(size);
    upload(buffer, 0, source, size, OPTIONS(.route = FERRY_ROUTE_STAGED));
    assert_lands(download(back, buffer, 0, size, OPTIONS(.route = FERRY_ROUTE_STAGED)));
    assert_same(back, source, size);
}
