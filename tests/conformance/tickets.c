/* Cancelling, callbacks, failures and the ticket table. */
#include "support/fixture.h"
#include "support/process.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

TEST(a_cancelled_transfer_touches_nothing_and_frees_its_queue)
{
    ferry_buffer *buffer = new_buffer_holding(new_random_host(MIB, 1), MIB);
    unsigned char *spared = new_host(MIB);
    unsigned char *filled = new_host(MIB);
    callback_record record = {0};
    held_ticket();
    ferry_ticket ticket = download(spared, buffer, 0, MIB,
                                   OPTIONS(.callback = record_callback, .user_data = &record));
    ferry_ticket next = download(filled, buffer, 0, MIB, NULL);
    assert_ok(ferry_cancel(ticket));
    assert_fails(ferry_poll(ticket), FERRY_ERROR_CANCELLED, "ferry_cancel");
    assert_fails(ferry_cancel(ticket), FERRY_ERROR_BUSY, "already ended");
    app->release(0);
    assert_lands(next);
    assert_all(spared, 0, MIB);
    assert_same(filled, contents_of(buffer), MIB);
    await(record.calls == 1);
    assert_int_equal(record.status, FERRY_ERROR_CANCELLED);
    assert_non_null(strstr(record.cause, "ferry_cancel"));
    assert_int_equal(current_stats().cancelled, 1);
}

TEST(a_cancel_that_races_either_spares_every_byte_or_none)
{
    size_t size = MIB;
    const unsigned char *contents = new_random_host(size, 1);
    ferry_buffer *buffer = new_buffer_holding(contents, size);
    unsigned char *host = new_host(size);
    for (int round = 0; round < 60; round++) {
        memset(host, 0, size);
        ferry_ticket ticket = download(host, buffer, 0, size, NULL);
        for (int polls = 0; polls < round % 4; polls++)
            ferry_poll(ticket);
        if (ferry_cancel(ticket) == FERRY_OK) {
            assert_lands(download(NULL, buffer, 0, 0, NULL));
            assert_all(host, 0, size);
        } else {
            assert_lands(ticket);
            assert_same(host, contents, size);
        }
    }
}

TEST(each_callback_runs_once_and_before_close_returns)
{
    static callback_record records[200];
    ferry_ticket tickets[COUNT(records)];
    memset(records, 0, sizeof records);
    ferry_buffer *buffer = new_buffer(256 * KIB);
    const unsigned char *source = new_host(256 * KIB);
    for (size_t i = 0; i < COUNT(records); i++)
        tickets[i] = upload(buffer, 0, source, i * KIB,
                            OPTIONS(.callback = record_callback, .user_data = &records[i]));
    assert_lands(tickets[COUNT(records) / 2]);
    close_context();
    for (size_t i = 0; i < COUNT(records); i++) {
        assert_int_equal(records[i].calls, 1);
        assert_int_equal(records[i].ticket, tickets[i]);
        assert_status(ferry_poll(tickets[i]), records[i].status);
        assert_ok(records[i].status);
    }
}

static void block_until_told(ferry_ticket ticket, ferry_status status, void *told)
{
    (void)ticket, (void)status;
    await(*(atomic_bool *)told);
}

TEST(a_callback_that_blocks_holds_up_no_transfer)
{
    static atomic_bool told;
    told = false;
    join(OPTIONS(.callback = block_until_told, .user_data = &told));
    const unsigned char *source = new_random_host(MIB, 1);
    ferry_buffer *buffer = new_buffer(MIB);
    ferry_status status = ferry_wait(upload(buffer, 0, source, MIB, NULL), FERRY_FOREVER);
    told = true;
    assert_ok(status);
    assert_same(contents_of(buffer), source, MIB);
}

static struct {
    pthread_mutex_t lock;
    ferry_buffer *target;
    unsigned char *source;
    atomic_int rounds;
    atomic_int failures;
} busy = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_free_and_submit(ferry_ticket ticket, ferry_status status, void *buffer)
{
    pthread_mutex_lock(&busy.lock);
    ferry_buffer_release(buffer);
    ferry_status submitted = ferry_upload(busy.target, 0, busy.source, 4 * KIB, NULL, &ticket);
    pthread_mutex_unlock(&busy.lock);
    ferry_status expected =
        has_capability(FERRY_CAPABILITY_OWNS_THREAD) ? FERRY_ERROR_WRONG_THREAD : FERRY_OK;
    busy.failures += status != FERRY_OK || submitted != expected;
    busy.rounds++;
}

TEST(a_callback_may_lock_free_and_submit_while_the_caller_holds_the_lock)
{
    busy.target = new_buffer(4 * KIB);
    busy.source = new_random_host(128 * KIB, 1);
    busy.rounds = busy.failures = 0;
    for (int round = 0; round < 1000; round++) {
        ferry_buffer *buffer = NULL;
        ferry_ticket ticket = 0;
        pthread_mutex_lock(&busy.lock);
        ferry_buffer_create(context, 128 * KIB, &buffer);
        ferry_upload(buffer, 0, busy.source, 128 * KIB,
                     OPTIONS(.callback = lock_free_and_submit, .user_data = buffer), &ticket);
        ferry_status status = ferry_wait(ticket, FERRY_FOREVER);
        app->finish(0);
        pthread_mutex_unlock(&busy.lock);
        assert_ok(status);
    }
    await(busy.rounds == 1000);
    assert_int_equal(busy.failures, 0);
}

TEST(a_failure_passes_down_a_long_chain_and_names_its_root)
{
    ferry_buffer *buffer = new_buffer_holding(new_random_host(KIB, 1), KIB);
    unsigned char *host = new_host(KIB);
    ferry_ticket root = held_ticket();
    uint64_t others = current_stats().in_flight - 1;
    ferry_ticket link = root;
    for (int i = 0; i < 50000; i++)
        link = join(OPTIONS(.after = &link, .after_count = 1));
    ferry_ticket last = download(host, buffer, 0, KIB, OPTIONS(.after = &link, .after_count = 1));
    assert_ok(ferry_cancel(root));
    assert_fails(ferry_poll(last), FERRY_ERROR_DEPENDENCY, "FERRY_ERROR_CANCELLED");

    ferry_ticket late = download(host, buffer, 0, KIB, OPTIONS(.after = &last, .after_count = 1));
    assert_fails(ferry_poll(late), FERRY_ERROR_DEPENDENCY, "FERRY_ERROR_CANCELLED");
    assert_all(host, 0, KIB);
    assert_int_equal(current_stats().in_flight, others);
}

TEST(a_join_ends_with_the_last_of_its_tickets)
{
    ferry_ticket both[] = {join(NULL), held_ticket()};
    assert_ok(ferry_poll(both[0]));
    ferry_ticket joined = join(OPTIONS(.after = both, .after_count = 2));
    assert_status(ferry_wait(joined, MILLISECOND), FERRY_PENDING);
    assert_int_equal(info_of(joined).status, FERRY_PENDING);
    app->release(0);
    assert_lands(joined);
}

TEST(a_waitable_is_raised_when_its_ticket_ends)
{
    ferry_ticket ticket = held_ticket();
    ferry_waitable kept = 0;
    ferry_waitable dropped = 0;
    assert_ok(ferry_ticket_waitable(ticket, &kept));
    assert_ok(ferry_ticket_waitable(ticket, &dropped));
    close_waitable(dropped);
    assert_false(is_raised(kept, 10));
    app->release(0);
    while (!is_raised(kept, has_capability(FERRY_CAPABILITY_OWNS_THREAD) ? 1 : -1))
        ferry_progress(context);
    assert_int_equal(info_of(ticket).status, FERRY_OK);
    close_waitable(kept);

    assert_ok(ferry_ticket_waitable(ticket, &kept));
    assert_true(is_raised(kept, 0));
    close_waitable(kept);
}

TEST(an_old_failure_expires_and_never_reads_as_success)
{
    ferry_ticket held = held_ticket();
    ferry_ticket oldest = 0;
    ferry_ticket newest = 0;
    for (int i = 0; i < 5000; i++) {
        newest = join(OPTIONS(.after = &held, .after_count = 1));
        oldest = oldest ? oldest : newest;
        assert_ok(ferry_cancel(newest));
        join(NULL); /* a success between, since neighbours that fail alike share a record */
    }
    assert_fails(ferry_poll(oldest), FERRY_ERROR_EXPIRED, "later failures");
    assert_status(ferry_poll(newest), FERRY_ERROR_CANCELLED);
    assert_fails(ferry_join(context, OPTIONS(.after = &oldest, .after_count = 1), NULL),
                 FERRY_ERROR_EXPIRED, "after");
    app->release(0);
    assert_lands(held);
    assert_ok(ferry_poll(held));
}

TEST(a_hundred_thousand_transfers_can_be_in_flight)
{
    /* On such an API each is a round trip, of milliseconds while other processes use the GPU. */
    size_t count = has_capability(FERRY_CAPABILITY_OWNS_THREAD) ? 6250 : scaled(100000);
    const unsigned char *source = new_random_host(count, 1);
    ferry_buffer *buffer = new_buffer(count);
    ferry_queue *queue = new_queue();
    ferry_ticket last = held_ticket();
    uint64_t others = current_stats().in_flight;
    for (size_t i = 0; i < count; i++)
        last = upload(buffer, i, source + i, 1,
                      OPTIONS(.queue = queue, .after = &last, .after_count = i == 0));
    assert_int_equal(current_stats().in_flight, count + others);
    app->release(0);
    assert_lands(last);
    assert_same(contents_of(buffer), source, count);
}

TEST(a_cancelled_join_reads_as_cancelled_though_a_dependency_had_failed)
{
    ferry_ticket held = held_ticket();
    ferry_ticket both[] = {held, join(OPTIONS(.after = &held, .after_count = 1))};
    ferry_ticket joined = join(OPTIONS(.after = both, .after_count = 2));
    assert_ok(ferry_cancel(both[1]));
    assert_ok(ferry_cancel(joined));
    assert_fails(ferry_poll(joined), FERRY_ERROR_CANCELLED, "ferry_cancel");
}

TEST(the_ticket_of_enqueued_native_work_cannot_be_cancelled)
{
    NEEDS(ticket_after);
    NEEDS(hold);
    ferry_ticket ticket = 0;
    app->hold(1);
    assert_ok(app->ticket_after(context, 1, &ticket));
    assert_fails(ferry_cancel(ticket), FERRY_ERROR_BUSY, "started");
    app->release(1);
    assert_lands(ticket);
}
