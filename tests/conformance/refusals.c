/* Bad input is refused with its cause, and nothing is written. */
#include "support/fixture.h"

#include <pthread.h>
#include <stdlib.h>

TEST(bad_ranges_are_refused)
{
    const unsigned char *contents = new_random_host(KIB, 1);
    ferry_buffer *buffer = new_buffer_holding(contents, KIB);
    unsigned char *host = new_host(2 * KIB);
    ferry_ticket ticket = 99;
    assert_fails(ferry_upload(buffer, 1, host, KIB, NULL, &ticket), FERRY_ERROR_OUT_OF_RANGE,
                 "1024 bytes at offset 1 pass the end of a buffer of 1024");
    assert_int_equal(ticket, 99);
    assert_fails(ferry_download(host, buffer, KIB + 1, 0, NULL, NULL), FERRY_ERROR_OUT_OF_RANGE,
                 "pass the end");
    assert_fails(ferry_download(host, buffer, SIZE_MAX, 2, NULL, NULL), FERRY_ERROR_OUT_OF_RANGE,
                 "overflows");
    assert_fails(ferry_download((void *)(UINTPTR_MAX - 3), buffer, 0, 8, NULL, NULL),
                 FERRY_ERROR_OUT_OF_RANGE, "address space");
    assert_fails(ferry_upload(buffer, 0, NULL, 8, NULL, NULL), FERRY_ERROR_INVALID, "NULL");
    assert_fails(ferry_upload(NULL, 0, host, 8, NULL, NULL), FERRY_ERROR_INVALID, "buffer is NULL");
    assert_int_equal(current_stats().submitted, 0);
    assert_all(host, 0, 2 * KIB);
    assert_same(contents_of(buffer), contents, KIB);
}

TEST(bad_options_are_refused_and_no_callback_runs)
{
    ferry_buffer *buffer = new_buffer(KIB);
    callback_record record = {0};
    ferry_ticket made_up = 12345;
    const ferry_extension unknown = {.type = 0xABCD};
    const struct {
        ferry_copy_options options;
        ferry_status status;
        const char *words;
    } cases[] = {
        {{.struct_size = 0}, FERRY_ERROR_INVALID, "struct_size is 0"},
        {*OPTIONS(.flags = 1U << 30), FERRY_ERROR_INVALID, "unknown bits 0x40000000"},
        {*OPTIONS(.route = 9), FERRY_ERROR_INVALID, "route is 9"},
        {*OPTIONS(.next = &unknown), FERRY_ERROR_UNSUPPORTED, "unknown type 43981"},
        {*OPTIONS(.after_count = 2), FERRY_ERROR_INVALID, "after is NULL"},
        {*OPTIONS(.after = &made_up, .after_count = 1), FERRY_ERROR_INVALID, "not a ticket"},
        {*OPTIONS(.after = &made_up, .after_count = SIZE_MAX), FERRY_ERROR_INVALID, "the most is"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_copy_options options = cases[i].options;
        options.callback = record_callback;
        options.user_data = &record;
        assert_fails(ferry_upload(buffer, 0, "text", 4, &options, NULL), cases[i].status,
                     cases[i].words);
    }
    close_context();
    assert_int_equal(record.calls, 0);
}

TEST(a_newer_programs_larger_struct_works_until_it_uses_the_new_part)
{
    struct {
        ferry_copy_options known;
        uint64_t newer;
    } options = {{.struct_size = sizeof options}, 0};
    assert_lands(join(&options.known));
    options.newer = 1;
    assert_fails(ferry_join(context, &options.known, NULL), FERRY_ERROR_UNSUPPORTED,
                 "does not have");
}

TEST(made_up_tickets_are_refused)
{
    ferry_ticket real = join(NULL);
    ferry_waitable waitable;
    ferry_ticket_info info = {.struct_size = sizeof info};
    for (int bit = -1; bit < 64; bit++) {
        ferry_ticket fake = bit < 0 ? 0 : real ^ UINT64_C(1) << bit;
        assert_fails(ferry_poll(fake), FERRY_ERROR_INVALID, "not a ticket");
        assert_status(ferry_wait(fake, FERRY_FOREVER), FERRY_ERROR_INVALID);
        assert_status(ferry_cancel(fake), FERRY_ERROR_INVALID);
        assert_status(ferry_ticket_waitable(fake, &waitable), FERRY_ERROR_INVALID);
        assert_status(ferry_ticket_describe(fake, &info), FERRY_ERROR_INVALID);
    }
}

TEST(another_contexts_tickets_and_queues_are_refused)
{
    ferry_context *other = NULL;
    ferry_queue *queue = NULL;
    ferry_ticket ticket = 0;
    ferry_open_options options = {.struct_size = sizeof options, .staging_bytes = MIB};
    assert_ok(app->attach(&options, &other));
    assert_ok(ferry_queue_create(other, NULL, &queue));
    assert_ok(ferry_join(other, NULL, &ticket));
    assert_fails(ferry_join(context, OPTIONS(.queue = queue), NULL), FERRY_ERROR_INVALID,
                 "another context");
    assert_fails(ferry_join(context, OPTIONS(.after = &ticket, .after_count = 1), NULL),
                 FERRY_ERROR_INVALID, "another context");
    ferry_queue_release(queue);
    assert_ok(ferry_close(other));
}

TEST(a_buffer_larger_than_the_device_is_refused)
{
    ferry_buffer *buffer = new_buffer(1);
    assert_fails(ferry_buffer_create(context, SIZE_MAX, &buffer), FERRY_ERROR_NO_MEMORY, "larger");
    assert_null(buffer);
}

TEST(queues_past_the_limit_are_refused_until_one_is_released)
{
    static ferry_queue *queues[FERRY_MAX_QUEUES];
    ferry_queue *extra = NULL;
    for (size_t i = 0; i < COUNT(queues); i++)
        assert_ok(ferry_queue_create(context, NULL, &queues[i]));
    assert_fails(ferry_queue_create(context, NULL, &extra), FERRY_ERROR_BUSY, "limit");
    for (size_t i = 0; i < COUNT(queues); i++)
        ferry_queue_release(queues[i]);
    assert_lands(join(OPTIONS(.queue = new_queue())));
}

static void *submit_and_close(void *statuses)
{
    ((ferry_status *)statuses)[0] = ferry_join(context, NULL, NULL);
    ((ferry_status *)statuses)[1] = ferry_close(context);
    return NULL;
}

TEST(an_api_that_owns_its_thread_refuses_the_others)
{
    if (!has_capability(FERRY_CAPABILITY_OWNS_THREAD))
        skip_because("any thread may use this API");
    ferry_status statuses[2];
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, submit_and_close, statuses), 0);
    pthread_join(thread, NULL);
    assert_status(statuses[0], FERRY_ERROR_WRONG_THREAD);
    assert_status(statuses[1], FERRY_ERROR_WRONG_THREAD);
    assert_lands(join(NULL));
}
