/* Streams that go well, or lose only what they must. */
#include "rings/feed.h"

#include <stdlib.h>
#include <string.h>

/* Buffers of odd sizes that are added only when the producer is stuck. */
typedef struct destination {
    ferry_buffer *buffers[64];
    size_t count;
    size_t size;
} destination;

static void extend(const feed *source, destination *to, size_t size)
{
    assert_true(to->count < COUNT(to->buffers));
    assert_ok(ferry_buffer_create(context, size, &to->buffers[to->count]));
    assert_ok(ferry_ring_extend(source->ring, to->buffers[to->count++]));
    to->size += size;
}

static void check_and_release(const feed *source, destination *to)
{
    unsigned char *bytes = malloc(to->size);
    for (size_t i = 0, at = 0; i < to->count; i++) {
        app->read(bytes + at, to->buffers[i], 0, ferry_buffer_size(to->buffers[i]));
        at += ferry_buffer_size(to->buffers[i]);
        ferry_buffer_release(to->buffers[i]);
    }
    for (uint64_t sequence = 0, position = 0; sequence < source->sent; sequence++) {
        assert_int_equal(slot_info(source, sequence).position, position);
        assert_slot_in(source, sequence, bytes);
        position += slot_info(source, sequence).size;
    }
    free(bytes);
}

TEST(a_gibibyte_and_a_byte_pass_two_slots_to_a_slow_consumer)
{
    size_t total = scaled(1024 * MIB) + 1;
    EACH_WINDOW (window) {
        feed *source = feed_open(
            (ferry_ring_options){.window = window, .window_bytes = scaled(128 * MIB), .slots = 2});
        destination to = {0};
        size_t slot = source->info.slot_bytes;
        for (size_t sent = 0; sent < total; sent += slot) {
            if (sent == 2 * slot) {
                await(stats_of(source).occupancy == 2);
                assert_false(feed_try(source, 1));
            }
            while (to.size + slot < sent)
                extend(source, &to, slot * 2 / 3 + 1);
            feed_send(source, total - sent < slot ? total - sent : slot);
        }
        feed_finish(source);
        extend(source, &to, total - to.size);
        assert_lands(source->info.end);
        ferry_ring_stats stats = stats_of(source);
        assert_int_equal(stats.good_bytes, total);
        assert_int_equal(stats.lost_slots + stats.occupancy, 0);
        assert_int_equal(stats.peak_occupancy, 2);
        assert_true(stats.producer_stalls > 0 && stats.destination_stalls > 0 &&
                    stats.bytes_per_second > 0);
        check_and_release(source, &to);
        feed_close(source);
    }
}

TEST(slots_of_any_size_cross_the_markers_wrap_with_a_ticket_each)
{
    uint64_t seed = 1;
    EACH_WINDOW (window) {
        for (uint32_t slots = 3; slots <= 7; slots += 4) {
            feed *source = feed_open((ferry_ring_options){.window = window,
                                                          .window_bytes = slots * 16 * KIB,
                                                          .slots = slots,
                                                          .first_marker = UINT32_MAX - 20});
            destination to = {0};
            ferry_ticket tickets[61];
            for (size_t i = COUNT(tickets); i-- > 0;)
                tickets[i] = slot_ticket(source, i);
            assert_status(ferry_poll(tickets[0]), FERRY_PENDING);
            for (size_t total = 0; source->sent < 60;) {
                size_t size = random_size(&seed, source->info.slot_bytes);
                for (total += size; to.size < total;)
                    extend(source, &to, 1 + random_below(&seed, 40 * KIB));
                feed_send(source, size);
            }
            for (size_t i = 0; i < 60; i++)
                assert_lands(tickets[i]);
            assert_status(ferry_poll(source->info.end), FERRY_PENDING);
            feed_finish(source);
            assert_fails(ferry_wait(tickets[60], FERRY_FOREVER), FERRY_ERROR_END_OF_STREAM,
                         "after 60 slots");
            assert_lands(source->info.end);
            assert_lands(slot_ticket(source, 7));
            check_and_release(source, &to);
            feed_close(source);
        }
    }
}

TEST(what_a_hasty_producer_overwrites_is_counted_and_never_delivered)
{
    EACH_WINDOW (window) {
        feed *source = feed_open((ferry_ring_options){.window = window,
                                                      .flags = FERRY_RING_LOSSY,
                                                      .window_bytes = 24 * KIB,
                                                      .slots = 3,
                                                      .first_marker = UINT32_MAX - 4});
        while (source->sent < 11)
            assert_true(feed_try(source, 1000));
        feed_finish(source);
        ferry_buffer *buffer = new_buffer(3000);
        assert_ok(ferry_ring_extend(source->ring, buffer));
        assert_lands(source->info.end);
        for (uint64_t sequence = 0; sequence < 8; sequence++)
            assert_fails(ferry_wait(slot_ticket(source, sequence), FERRY_FOREVER),
                         FERRY_ERROR_OVERRUN, "overwrote slot");
        for (uint64_t sequence = 8; sequence < 11; sequence++)
            assert_slot_in(source, sequence, contents_of(buffer));
        assert_int_equal(stats_of(source).lost_slots, 8);
        assert_int_equal(stats_of(source).good_bytes, 3000);
        feed_close(source);
    }
}

static bool can_lend(ferry_window_kind window)
{
    ferry_ring *ring = NULL;
    ferry_ring_options options = {sizeof options, .window = window, .flags = FERRY_RING_LEND,
                                  .window_bytes = MIB};
    ferry_status status = ferry_ring_create(context, &options, &ring);
    if ((rig_is_hardware || rig_imports_only_heap) && status != FERRY_OK)
        assert_fails(status, status, "slots can only be drained here");
    else
        assert_ok(status);
    ferry_ring_destroy(ring);
    return ring;
}

static void assert_kernel_reads(const feed *source, uint64_t sequence)
{
    ferry_slot_info slot = slot_info(source, sequence);
    ferry_buffer *result = new_buffer(slot.offset + slot.size);
    app->increment_now(result, slot.buffer, (slot.offset + slot.size) / 4);
    const uint32_t *found = (const uint32_t *)(contents_of(result) + slot.offset);
    const uint32_t *sent = (const uint32_t *)new_random_host(slot.size, sequence + 1);
    for (size_t i = 0; i < slot.size / 4; i++)
        assert_int_equal(found[i], sent[i] + 1);
}

TEST(lent_slots_reach_kernels_and_hold_the_producer_until_they_are_back)
{
    EACH_WINDOW (window) {
        if (!can_lend(window))
            continue;
        feed *source = feed_open((ferry_ring_options){
            .window = window, .flags = FERRY_RING_LEND, .window_bytes = 64 * KIB, .slots = 2});
        for (uint64_t first = 0; first < 6; first += 2) {
            feed_send(source, 4000);
            feed_send(source, 8000);
            assert_lands(slot_ticket(source, first + 1));
            assert_kernel_reads(source, first);
            assert_kernel_reads(source, first + 1);
            assert_ok(ferry_ring_give_back(source->ring, first + 1));
            sleep_ms(5);
            assert_false(feed_try(source, 1));
            assert_ok(ferry_ring_give_back(source->ring, first));
        }
        assert_fails(ferry_ring_give_back(source->ring, 5), FERRY_ERROR_INVALID, "not on loan");
        assert_fails(ferry_ring_extend(source->ring, new_buffer(1)), FERRY_ERROR_INVALID,
                     "no destination");
        feed_finish(source);
        assert_lands(source->info.end);
        assert_int_equal(stats_of(source).good_bytes, 36000);
        assert_int_equal(current_stats().uploaded_bytes, 0);
        feed_close(source);
    }
}

TEST(a_slot_that_is_overwritten_on_loan_says_so_when_it_comes_back)
{
    EACH_WINDOW (window) {
        if (!can_lend(window))
            continue;
        feed *source = feed_open((ferry_ring_options){.window = window,
                                                      .flags = FERRY_RING_LEND | FERRY_RING_LOSSY,
                                                      .window_bytes = 64 * KIB,
                                                      .slots = 2});
        feed_send(source, 400);
        feed_send(source, 400);
        assert_lands(slot_ticket(source, 1));
        feed_send(source, 400);
        assert_fails(ferry_ring_give_back(source->ring, 0), FERRY_ERROR_OVERRUN, "slot 0");
        assert_ok(ferry_ring_give_back(source->ring, 1));
        assert_lands(slot_ticket(source, 2));
        assert_kernel_reads(source, 2);
        assert_int_equal(stats_of(source).lost_slots, 1);
        feed_close(source);
    }
}
