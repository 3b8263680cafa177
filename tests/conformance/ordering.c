/* What waits for what. */
#include "support/fixture.h"

#include <pthread.h>
#include <string.h>

TEST(a_download_behind_a_kernel_is_pending_and_then_has_its_bytes)
{
    NEEDS(hold);
    size_t size = scaled(256 * MIB);
    unsigned char *host = new_host(size);
    ferry_buffer *buffer = new_buffer_holding(host, size);
    app->hold(0);
    app->fill(0, buffer, 0, size, 0x5A);
    ferry_ticket ticket = download(host, buffer, 0, size, NULL);
    assert_status(ferry_poll(ticket), FERRY_PENDING);
    assert_status(ferry_wait(ticket, 200 * MILLISECOND), FERRY_PENDING);
    assert_status(ferry_progress(context), FERRY_PENDING);
    app->release(0);
    assert_lands(ticket);
    assert_all(host, 0x5A, size);
    assert_ok(ferry_progress(context));
}

TEST(an_upload_behind_a_kernel_comes_out_on_top)
{
    NEEDS(hold);
    const unsigned char *source = new_random_host(MIB, 1);
    ferry_buffer *buffer = new_buffer(MIB);
    app->hold(0);
    app->fill(0, buffer, 0, MIB, 0x11);
    ferry_ticket ticket = upload(buffer, 0, source, MIB, NULL);
    assert_status(ferry_wait(ticket, 10 * MILLISECOND), FERRY_PENDING);
    app->release(0);
    assert_lands(ticket);
    app->finish(0);
    assert_same(contents_of(buffer), source, MIB);
}

typedef struct onlooker {
    ferry_ticket ticket;
    const unsigned char *host;
    size_t size;
    ferry_status status;
    bool saw_marker;
} onlooker;

static void *look_at_first_done(void *argument)
{
    onlooker *other = argument;
    while ((other->status = ferry_poll(other->ticket)) == FERRY_PENDING)
        sched_yield();
    other->saw_marker =
        other->host[other->size - 1] == 0xEE || memchr(other->host, 0xEE, other->size);
    return NULL;
}

TEST(no_marker_is_left_when_another_thread_first_sees_done)
{
    size_t size = scaled(64 * MIB);
    unsigned char *host = new_host(size);
    ferry_buffer *buffer = new_buffer_holding(host, size);
    for (int round = 0; round < 8; round++) {
        memset(host, 0xEE, size);
        onlooker other = {download(host, buffer, 0, size, NULL), host, size, FERRY_PENDING, false};
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, look_at_first_done, &other), 0);
        if (has_capability(FERRY_CAPABILITY_OWNS_THREAD))
            ferry_wait(other.ticket, FERRY_FOREVER);
        pthread_join(thread, NULL);
        assert_ok(other.status);
        assert_false(other.saw_marker);
    }
}

TEST(kernel_then_download_then_upload_needs_no_waits)
{
    const size_t sizes[] = {4 * KIB, scaled(64 * MIB)};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        unsigned char *between = new_host(sizes[i]);
        ferry_buffer *first = new_buffer_holding(between, sizes[i]);
        ferry_buffer *second = new_buffer_holding(between, sizes[i]);
        app->fill(0, first, 0, sizes[i], 0x77);
        download(between, first, 0, sizes[i], NULL);
        assert_lands(upload(second, 0, between, sizes[i], NULL));
        assert_all(contents_of(second), 0x77, sizes[i]);
    }
}

TEST(a_small_transfer_does_not_overtake_a_large_one_on_its_queue)
{
    size_t size = 8 * MIB;
    const unsigned char *large = new_random_host(size, 1);
    const unsigned char *small = new_random_host(64, 2);
    ferry_buffer *buffer = new_buffer(size);
    ferry_ticket first = upload(buffer, 0, large, size, NULL);
    assert_lands(upload(buffer, size - 64, small, 64, NULL));
    assert_ok(ferry_poll(first));
    assert_same(contents_of(buffer) + size - 64, small, 64);

    unsigned char *host = new_host(size);
    download(host, buffer, 0, size, NULL);
    assert_lands(download(host + size - 64, buffer, 0, 64, NULL));
    assert_same(host + size - 64, large, 64);
}

TEST(a_held_queue_holds_up_no_other)
{
    const unsigned char *source = new_random_host(4 * MIB, 1);
    ferry_buffer *buffer = new_buffer(4 * MIB);
    ferry_ticket held = held_ticket();
    assert_lands(upload(buffer, 0, source, 4 * MIB, OPTIONS(.queue = new_queue())));
    assert_status(ferry_poll(held), FERRY_PENDING);
    app->release(0);
    assert_lands(held);
    assert_same(contents_of(buffer), source, 4 * MIB);
}

TEST(a_following_queue_waits_for_its_stream_and_does_not_hold_it)
{
    NEEDS(hold);
    ferry_queue *queue = new_tied_queue(1, 0);
    unsigned char *host = new_host(MIB);
    ferry_buffer *buffer = new_buffer_holding(host, MIB);
    app->hold(1);
    app->fill(1, buffer, 0, MIB, 0x31);
    ferry_ticket first = download(host, buffer, 0, MIB, OPTIONS(.queue = queue));
    assert_status(ferry_wait(first, 10 * MILLISECOND), FERRY_PENDING);
    app->release(1);
    assert_lands(first);
    assert_all(host, 0x31, MIB);

    ferry_ticket held = held_ticket();
    ferry_ticket second =
        download(host, buffer, 0, MIB, OPTIONS(.queue = queue, .after = &held, .after_count = 1));
    app->finish(1);
    assert_status(ferry_poll(second), FERRY_PENDING);
}

TEST(dependencies_order_transfers_across_queues)
{
    size_t size = 6 * MIB;
    const unsigned char *source = new_random_host(size, 1);
    unsigned char *back = new_host(size);
    ferry_buffer *buffer = new_buffer_holding(back, size);
    ferry_ticket halves[] = {
        upload(buffer, 0, source, size / 2, OPTIONS(.queue = new_queue())),
        0,
        upload(buffer, size / 2, source + size / 2, size / 2, OPTIONS(.queue = new_queue())),
    };
    assert_lands(download(back, buffer, 0, size, OPTIONS(.after = halves, .after_count = 3)));
    assert_same(back, source, size);
}

TEST(one_variable_can_carry_a_chain_of_tickets)
{
    NEEDS(hold);
    ferry_buffer *buffer = new_buffer(KIB);
    unsigned char *host = new_host(KIB);
    ferry_ticket last = held_ticket();
    const ferry_copy_options *chained =
        OPTIONS(.queue = new_queue(), .after = &last, .after_count = 1);
    assert_ok(ferry_upload(buffer, 0, host, KIB, chained, &last));
    assert_status(ferry_wait(last, 20 * MILLISECOND), FERRY_PENDING);
    app->release(0);
    assert_lands(last);
}

TEST(small_uploads_pass_a_large_one_on_another_queue)
{
    if (route == FERRY_ROUTE_DRIVER || (!rig_is_hardware && route != FERRY_ROUTE_STAGED))
        skip_because("one thread does both copies here");
    size_t size = scaled(4096 * MIB);
    size = size < device.max_buffer_bytes ? size : device.max_buffer_bytes;
    ferry_buffer *large = new_buffer(size);
    ferry_buffer *small = new_buffer(4 * KIB);
    const unsigned char *host = new_host(size);
    const unsigned char *few = new_random_host(4 * KIB, 1);
    const ferry_copy_options *elsewhere = OPTIONS(.queue = new_queue());
    ferry_ticket long_one = upload(large, 0, host, size, OPTIONS(.queue = new_queue()));
    size_t passed = 0;
    for (; ferry_poll(long_one) == FERRY_PENDING; passed++)
        assert_lands(upload(small, 0, few, 4 * KIB, elsewhere));
    assert_lands(long_one);
    assert_true(passed >= 4);
    assert_same(contents_of(small), few, 4 * KIB);
}

TEST(a_native_event_becomes_a_dependency)
{
    NEEDS(ticket_after);
    NEEDS(hold);
    unsigned char *host = new_host(MIB);
    ferry_buffer *buffer = new_buffer_holding(host, MIB);
    app->hold(1);
    app->fill(1, buffer, 0, MIB, 0x42);
    ferry_ticket event = 0;
    assert_ok(app->ticket_after(context, 1, &event));
    ferry_ticket ticket =
        download(host, buffer, 0, MIB, OPTIONS(.after = &event, .after_count = 1));
    assert_status(ferry_wait(ticket, 10 * MILLISECOND), FERRY_PENDING);
    assert_status(ferry_poll(event), FERRY_PENDING);
    app->release(1);
    assert_lands(ticket);
    assert_ok(ferry_poll(event));
    assert_all(host, 0x42, MIB);
}
