/* No failure goes unreported, and no success turns into one. */
#include "support/fixture.h"

#include <string.h>

/* A ticket that has failed, on no queue. */
static ferry_ticket failed_ticket(void)
{
    ferry_ticket held = held_ticket();
    ferry_ticket ticket = join(OPTIONS(.after = &held, .after_count = 1));
    assert_ok(ferry_cancel(ticket));
    app->release(0);
    assert_lands(held);
    return ticket;
}

static ferry_status close_and_tell(void)
{
    ferry_context *closing = context;
    context = NULL;
    return ferry_close(closing);
}

TEST(a_failure_fails_what_is_submitted_behind_it_until_it_is_reported)
{
    ferry_ticket failed = failed_ticket();
    const unsigned char *source = new_random_host(KIB, 1);
    ferry_buffer *buffer = new_buffer_holding(source, KIB);
    ferry_queue *queues[] = {NULL, new_queue()};
    for (size_t i = 0; i < COUNT(queues); i++) {
        const ferry_copy_options *on_queue = OPTIONS(.queue = queues[i]);
        unsigned char *host = new_host(KIB);
        assert_ok(ferry_upload(buffer, 0, host, KIB,
                               OPTIONS(.queue = queues[i], .after = &failed, .after_count = 1),
                               NULL));
        download(host, buffer, 0, KIB, on_queue);
        assert_lands(upload(new_buffer(KIB), 0, source, KIB, OPTIONS(.queue = new_queue())));
        assert_fails(ferry_wait(download(host, buffer, 0, KIB, on_queue), FERRY_FOREVER),
                     FERRY_ERROR_DEPENDENCY, "ferry_cancel");
        assert_all(host, 0, KIB);
        assert_lands(download(host, buffer, 0, KIB, on_queue));
        assert_same(host, source, KIB);
    }
}

/* Or whoever waits for a queue's last ticket would free memory that earlier transfers still use. */
TEST(a_transfer_whose_dependency_has_failed_ends_in_its_turn)
{
    ferry_ticket failed = failed_ticket();
    const unsigned char *source = new_random_host(KIB, 1);
    ferry_buffer *buffer = new_buffer_holding(source, KIB);
    unsigned char *first = new_host(KIB);
    unsigned char *last = new_host(KIB);
    held_ticket();
    download(first, buffer, 0, KIB, NULL);
    ferry_ticket doomed =
        download(last, buffer, 0, KIB, OPTIONS(.after = &failed, .after_count = 1));
    ferry_ticket behind = download(last, buffer, 0, KIB, NULL);
    ferry_status early = ferry_poll(doomed);
    app->release(0);
    assert_status(early, FERRY_PENDING);
    assert_status(ferry_wait(behind, FERRY_FOREVER), FERRY_ERROR_DEPENDENCY);
    assert_same(first, source, KIB);
    assert_all(last, 0, KIB);
}

TEST(a_failure_fails_what_is_already_behind_it_but_not_what_is_ahead)
{
    ferry_buffer *buffer = new_buffer_holding(new_random_host(KIB, 1), KIB);
    unsigned char *host = new_host(KIB);
    ferry_ticket ahead = held_ticket();
    ferry_ticket doomed = join(OPTIONS(.after = &ahead, .after_count = 1));
    upload(buffer, 0, host, KIB, OPTIONS(.after = &doomed, .after_count = 1));
    ferry_ticket behind = download(host, buffer, 0, KIB, NULL);
    assert_ok(ferry_cancel(doomed));
    app->release(0);
    assert_status(ferry_wait(behind, FERRY_FOREVER), FERRY_ERROR_DEPENDENCY);
    assert_lands(ahead);
    assert_all(host, 0, KIB);
}

TEST(on_an_unordered_queue_a_failure_stays_with_its_operation)
{
    ferry_ticket failed = failed_ticket();
    ferry_queue *queue = new_unordered_queue();
    ferry_buffer *buffer = new_buffer(KIB);
    const unsigned char *host = new_host(KIB);
    upload(buffer, 0, host, KIB, OPTIONS(.queue = queue, .after = &failed, .after_count = 1));
    assert_lands(upload(buffer, 0, host, KIB, OPTIONS(.queue = queue)));
}

TEST(close_finishes_transfers_that_have_no_ticket)
{
    size_t size = 6 * MIB;
    unsigned char *source = new_pageable(size);
    unsigned char *back = new_pageable(size);
    ferry_buffer *buffer = new_buffer(size);
    fill_randomly(source, size, 1);
    for (int round = 0; round < 3; round++) {
        assert_ok(ferry_upload(buffer, 0, source, size, NULL, NULL));
        assert_ok(ferry_download(back, buffer, 0, size, NULL, NULL));
    }
    close_context();
    assert_same(back, source, size);
}

TEST(close_reports_a_failure_that_nothing_else_could)
{
    ferry_ticket failed = failed_ticket();
    assert_ok(ferry_join(context, OPTIONS(.after = &failed, .after_count = 1), NULL));
    assert_fails(close_and_tell(), FERRY_ERROR_DEPENDENCY, "without a ticket");
}

static void release_the_stream(ferry_ticket ticket, ferry_status status, void *unused)
{
    (void)ticket, (void)status, (void)unused;
    app->release(0);
}

TEST(close_reports_that_it_cancelled_a_transfer_without_a_ticket)
{
    ferry_buffer *buffer = new_buffer_holding(new_random_host(KIB, 1), KIB);
    unsigned char *host = new_pageable(KIB);
    ferry_ticket held = held_ticket();
    assert_ok(ferry_download(host, buffer, 0, KIB, NULL, NULL));
    join(OPTIONS(.after = &held, .after_count = 1, .callback = release_the_stream));
    assert_fails(close_and_tell(), FERRY_ERROR_CANCELLED, "ferry_close");
    assert_all(host, 0, KIB);
}

TEST(a_success_stays_one_however_many_others_fail)
{
    enum {
        JOINS = 12000
    };
    static ferry_ticket tickets[JOINS];
    ferry_ticket held = held_ticket();
    for (size_t i = 0; i < JOINS; i++)
        tickets[i] = join(OPTIONS(.after = &held, .after_count = 1));
    for (size_t i = 0; i < JOINS; i += 2)
        assert_ok(ferry_cancel(tickets[i]));
    app->release(0);
    assert_lands(tickets[JOINS - 1]);
    for (size_t i = 0; i < JOINS; i++)
        assert_true(i % 2 ? ferry_poll(tickets[i]) == FERRY_OK : ferry_poll(tickets[i]) < 0);
    assert_ok(ferry_poll(held));
}
