/* Closing, exiting and losing the device. */
#include "support/fixture.h"
#include "support/process.h"

#include <pthread.h>
#include <string.h>

static void release_the_stream(ferry_ticket ticket, ferry_status status, void *user_data)
{
    record_callback(ticket, status, user_data);
    app->release(0);
}

TEST(close_cancels_what_waits_and_finishes_what_runs)
{
    size_t size = 16 * MIB;
    const unsigned char *contents = new_random_host(size, 1);
    unsigned char *expected = memcpy(new_pageable(size), contents, size);
    ferry_buffer *buffer = new_buffer_holding(contents, size);
    unsigned char *spared = new_pageable(size);
    unsigned char *filled = new_pageable(size);
    callback_record record = {0};
    held_ticket();
    ferry_ticket waiting = download(spared, buffer, 0, size,
                                    OPTIONS(.callback = release_the_stream, .user_data = &record));
    ferry_ticket running = download(filled, buffer, 0, size, OPTIONS(.queue = new_queue()));
    ferry_wait(running, MILLISECOND);
    close_context();

    assert_fails(ferry_poll(waiting), FERRY_ERROR_CANCELLED, "ferry_close");
    assert_int_equal(record.calls, 1);
    assert_all(spared, 0, size);
    assert_ok(ferry_poll(running));
    assert_same(filled, expected, size);
    assert_fails(ferry_upload(buffer, 0, spared, 1, NULL, NULL), FERRY_ERROR_CLOSED, "closed");
}

static void *poll_to_the_end(void *ticket)
{
    while (ferry_poll(*(ferry_ticket *)ticket) == FERRY_PENDING)
        continue;
    return NULL;
}

TEST(close_waits_for_the_callback_of_what_another_thread_is_ending)
{
    NEEDS(hold);
    for (int round = 0; round < 6; round++) {
        reopen((ferry_open_options){.staging_bytes = MIB});
        static callback_record last;
        static callback_record cancelled;
        last.calls = 0;
        ferry_queue *queue = new_inline_queue(0);
        ferry_buffer *buffer = new_buffer(1);
        ferry_ticket held = held_ticket();
        join(OPTIONS(.after = &held, .after_count = 1, .callback = release_the_stream,
                     .user_data = &cancelled));
        ferry_ticket ticket =
            upload(buffer, 0, NULL, 0,
                   OPTIONS(.queue = queue, .callback = record_callback, .user_data = &last));
        for (int i = 0; i < 500; i++) { /* which make its end take a while */
            ferry_waitable waitable = 0;
            assert_ok(ferry_ticket_waitable(ticket, &waitable));
            close_waitable(waitable);
        }
        pthread_t poller;
        assert_int_equal(pthread_create(&poller, NULL, poll_to_the_end, &ticket), 0);
        close_context();
        pthread_join(poller, NULL);
        assert_int_equal(last.calls, 1);
    }
}

static void try_to_close(ferry_ticket ticket, ferry_status status, void *user_data)
{
    (void)status;
    record_callback(ticket, ferry_close(context), user_data);
}

TEST(a_callback_cannot_close_its_context)
{
    callback_record record = {0};
    join(OPTIONS(.callback = try_to_close, .user_data = &record));
    await(record.calls == 1);
    assert_int_equal(record.status, FERRY_ERROR_WRONG_THREAD);
}

CHILD(exit_with_work_in_flight)
{
    size_t size = 8 * MIB;
    ferry_buffer *buffer = new_buffer(size);
    unsigned char *host = new_host(size);
    ferry_ticket first = upload(buffer, 0, host, size, NULL);
    for (int i = 0; i < 200; i++)
        download(host, buffer, 0, size, NULL);
    assert_lands(first);
}

TEST(a_process_can_exit_with_work_in_flight)
{
    assert_int_equal(run_in_child("exit_with_work_in_flight"), 0);
}

TEST(a_lost_device_fails_everything_and_can_be_closed)
{
    NEEDS(lose_device);
    size_t size = 8 * MIB;
    ferry_buffer *buffer = new_buffer(size);
    unsigned char *host = new_host(size);
    ferry_queue *queue = new_queue();
    callback_record record = {0};
    ferry_ticket held = held_ticket();
    ferry_ticket first = download(host, buffer, 0, size, OPTIONS(.queue = queue));
    for (int i = 0; i < 500; i++)
        download(host, buffer, 0, size, OPTIONS(.queue = queue));
    ferry_ticket last = download(host, buffer, 0, size,
                                 OPTIONS(.queue = queue, .after = &held, .after_count = 1,
                                         .callback = record_callback, .user_data = &record));
    assert_lands(first);
    app->lose_device();

    assert_fails(ferry_wait(held, FERRY_FOREVER), FERRY_ERROR_DEVICE_LOST, "lost");
    assert_fails(ferry_wait(last, FERRY_FOREVER), FERRY_ERROR_DEVICE_LOST, "lost");
    assert_fails(ferry_upload(buffer, 0, host, 1, NULL, NULL), FERRY_ERROR_DEVICE_LOST, "lost");
    restart();
    assert_int_equal(record.calls, 1);
    assert_int_equal(record.status, FERRY_ERROR_DEVICE_LOST);
}
