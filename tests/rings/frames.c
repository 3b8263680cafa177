/* Rings for capture cards: slots of a frame's size, a late start, and AMD's marker alone. */
#include "rings/card.h"
#include "rings/feed.h"

#include "os/os.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRAME ((size_t)1920 * 1080 * 2) /* which is half a page more than whole pages */

TEST(a_window_of_four_frames_or_slots_of_one_hold_whole_frames)
{
    const ferry_ring_options choices[] = {{.window_bytes = 4 * FRAME}, {.slot_bytes = FRAME}};
    ferry_buffer *buffer = new_buffer(FRAME);
    EACH_WINDOW (window) {
        for (size_t i = 0; i < COUNT(choices); i++) {
            ferry_ring_options options = choices[i];
            options.window = window;
            feed *source = feed_open(options);
            assert_int_equal(source->info.slots, 4);
            assert_int_equal(source->info.slot_bytes, FRAME + 2 * KIB);
            assert_ok(ferry_ring_extend(source->ring, buffer));
            feed_send(source, FRAME);
            feed_finish(source);
            assert_lands(source->info.end);
            assert_slot_in(source, 0, contents_of(buffer));
            feed_close(source);
        }
    }
    feed *source = ring_alone((ferry_ring_options){.slot_bytes = FRAME, .window_bytes = 32 * MIB});
    assert_int_equal(source->info.slots, 8);
    feed_close(source);
}

TEST(the_first_slot_has_a_timeout_of_its_own)
{
    ferry_ring_options options = {
        .slot_bytes = KIB, .timeout_ns = 50 * MILLISECOND, .first_timeout_ns = FERRY_FOREVER};
    feed *source = feed_open(options);
    assert_ok(ferry_ring_extend(source->ring, new_buffer(KIB)));
    assert_status(ferry_wait(source->info.end, 300 * MILLISECOND), FERRY_PENDING);
    feed_send(source, KIB);
    assert_fails(ferry_wait(source->info.end, FERRY_FOREVER), FERRY_ERROR_PRODUCER,
                 "slot 1 has not come in 0.05 s");
    feed_close(source);

    options.timeout_ns = FERRY_FOREVER;
    options.first_timeout_ns = 20 * MILLISECOND;
    source = feed_open(options);
    assert_fails(ferry_wait(source->info.end, FERRY_FOREVER), FERRY_ERROR_PRODUCER,
                 "slot 0 has not come in 0.02 s");
    if (source->producer)
        assert_fails(ferry_producer_finish(source->producer), FERRY_ERROR_CLOSED,
                     "first_timeout_ns");
    feed_close(source);
}

static void check_times_of_arrival(ferry_ring_options options)
{
    uint64_t times[4];
    options.slot_bytes = KIB;
    feed *source = feed_open(options);
    assert_ok(ferry_ring_end_after(source->ring, 3));
    for (uint32_t i = 0; i < 3; i++) {
        times[i] = gf_now();
        feed_send(source, KIB);
        await(stats_of(source).occupancy == i + 1);
    }
    times[3] = gf_now();
    assert_ok(ferry_ring_extend(source->ring, new_buffer(3 * KIB)));
    assert_lands(source->info.end);
    for (size_t i = 0; i < 3; i++)
        assert_in_range(slot_info(source, i).time_ns, times[i], times[i + 1]);
    feed_close(source);
}

TEST(a_slot_has_the_time_of_its_marker_and_not_of_its_copy)
{
    EACH_WINDOW (window)
        check_times_of_arrival((ferry_ring_options){.window = window});
    if (has_window(FERRY_WINDOW_DIRECTGMA))
        check_times_of_arrival((ferry_ring_options){.window = FERRY_WINDOW_DIRECTGMA,
                                                    .flags = FERRY_RING_MARKER_ONLY});
}

static feed *marker_only(ferry_ring_options options)
{
    if (!has_window(FERRY_WINDOW_DIRECTGMA))
        skip_because("this rig has no card");
    options.window = FERRY_WINDOW_DIRECTGMA;
    options.flags |= FERRY_RING_MARKER_ONLY;
    return feed_open(options);
}

TEST(two_slots_of_64_mib_fill_the_aperture_and_need_only_the_marker)
{
    feed *source =
        marker_only((ferry_ring_options){.slot_bytes = 64 * MIB, .window_bytes = 128 * MIB});
    ferry_buffer *buffer = new_buffer(3 * 64 * MIB);
    assert_int_equal(source->info.slots, 2);
    assert_ok(ferry_ring_extend(source->ring, buffer));
    assert_ok(ferry_ring_end_after(source->ring, 3));
    while (source->sent < 3)
        feed_send(source, 64 * MIB);
    assert_lands(source->info.end);
    const unsigned char *contents = contents_of(buffer);
    for (uint64_t sequence = 0; sequence < 3; sequence++)
        assert_slot_in(source, sequence, contents);
    feed_close(source);

    /* With records, the same window leaves each slot a page less. */
    source = feed_open((ferry_ring_options){
        .window = FERRY_WINDOW_DIRECTGMA, .window_bytes = 128 * MIB, .slots = 2});
    assert_true(rig_is_hardware || source->info.slot_bytes == 64 * MIB - 4 * KIB);
    feed_close(source);
}

TEST(frames_that_are_lent_by_the_marker_alone_hold_the_card)
{
    feed *source =
        marker_only((ferry_ring_options){.flags = FERRY_RING_LEND, .slot_bytes = 1000, .slots = 2});
    assert_ok(ferry_ring_end_after(source->ring, 6));
    for (uint64_t first = 0; first < 6; first += 2) {
        assert_status(ferry_wait(slot_ticket(source, first), 5 * MILLISECOND), FERRY_PENDING);
        feed_send(source, 1000);
        feed_send(source, 1000);
        assert_lands(slot_ticket(source, first + 1));
        assert_false(feed_try(source, 1000));
        for (uint64_t sequence = first; sequence < first + 2; sequence++) {
            ferry_slot_info slot = slot_info(source, sequence);
            assert_int_equal(slot.size, 1000);
            assert_same(contents_of(slot.buffer), new_random_host(1000, sequence + 1), 1000);
            assert_ok(ferry_ring_give_back(source->ring, sequence));
        }
    }
    assert_lands(source->info.end);
    feed_close(source);
}

TEST(a_marker_alone_ends_the_stream_where_it_would_wrap)
{
    feed *source = marker_only(
        (ferry_ring_options){.slot_bytes = 1000, .slots = 2, .first_marker = UINT32_MAX - 3});
    ferry_buffer *buffer = new_buffer(8000);
    assert_ok(ferry_ring_extend(source->ring, buffer));
    while (source->sent < 3)
        feed_send(source, 1000);
    assert_fails(ferry_wait(source->info.end, FERRY_FOREVER), FERRY_ERROR_OUT_OF_RANGE,
                 "3000 bytes are good, and then the marker of slot 3 wraps");
    assert_slot_in(source, 2, contents_of(buffer));
    feed_close(source);
}

TEST(a_slot_whose_marker_never_came_stays_in_the_aperture_until_it_does)
{
    if (rig_is_hardware)
        skip_because("the aperture's size is not known");
    feed *source = marker_only(
        (ferry_ring_options){.slot_bytes = 64 * MIB, .slots = 2, .timeout_ns = 20 * MILLISECOND});
    ferry_bus_addresses at = {.struct_size = sizeof at};
    assert_ok(ferry_ring_bus_addresses(source->ring, 0, &at));
    assert_fails(ferry_wait(source->info.end, FERRY_FOREVER), FERRY_ERROR_PRODUCER, "has stalled");
    feed_close(source);
    ferry_ring *ring = NULL;
    assert_fails(ferry_ring_create(context, &source->options, &ring), FERRY_ERROR_NO_MEMORY,
                 "1 slots of earlier rings still wait");
    card_write(at.marker, &(uint32_t){1}, 4);
    source->options.timeout_ns = FERRY_FOREVER;
    await(ferry_ring_create(context, &source->options, &ring) == FERRY_OK);
    for (uint32_t i = 0; i < 2; i++) {
        assert_ok(ferry_ring_bus_addresses(ring, i, &at));
        card_write(at.marker, &(uint32_t){i + 1}, 4);
    }
    ferry_ring_destroy(ring);
}

/* With the offsets of docs/ring-protocol.md, and none of the library's definitions. */
TEST(a_producer_and_structs_of_version_1_still_work)
{
    ferry_ring_options options;
    memset(&options, 0xFF, sizeof options);
    memset(&options, 0, offsetof(ferry_ring_options, slot_bytes));
    options.struct_size = offsetof(ferry_ring_options, slot_bytes);
    options.window_bytes = 20000;
    ferry_ring *ring = NULL;
    ferry_ring_info info = {.struct_size = sizeof info};
    ferry_buffer *buffer = new_buffer(9 * 5000);
    const unsigned char *bytes = new_random_host(9 * 5000, 1);
    assert_ok(ferry_ring_create(context, &options, &ring));
    assert_ok(ferry_ring_describe(ring, &info));
    assert_ok(ferry_ring_extend(ring, buffer));

    int file = open(info.path, O_RDWR);
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    _Atomic uint32_t *words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    assert_true(words != MAP_FAILED && words[2] == 1 && words[4] == 4 && words[6] % 4096 == 0);
    for (uint32_t marker = 1; marker <= 9; marker++) {
        size_t index = (marker - 1) % 4;
        _Atomic uint32_t *record = words + 1024 + 16 * index;
        await(marker - words[16] <= 4);
        record[0] = marker;
        memcpy((char *)words + words[8] + index * words[6], bytes + (size_t)(marker - 1) * 5000,
               5000);
        record[1] = 5000;
        record[2] = marker;
    }
    words[1024 + 16 + 3] = 0x21444E45;
    assert_lands(info.end);
    assert_same(contents_of(buffer), bytes, 9 * 5000);
    ferry_slot_info slot = {.struct_size = offsetof(ferry_slot_info, time_ns), .time_ns = 7};
    assert_ok(ferry_ring_slot_describe(ring, 8, &slot));
    assert_true(slot.position == 8 * 5000 && slot.time_ns == 7);
    munmap((void *)words, size);
    close(file);
    ferry_ring_destroy(ring);
}
