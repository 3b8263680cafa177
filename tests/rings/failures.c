/* Producers, destinations and options that go wrong. */
#include "rings/card.h"
#include "rings/feed.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SMALL(...) ((ferry_ring_options){.window_bytes = 64 * KIB, __VA_ARGS__})

static ferry_buffer *send_two(feed *source, size_t room)
{
    ferry_buffer *buffer = new_buffer(room);
    assert_ok(ferry_ring_extend(source->ring, buffer));
    feed_send(source, 1000);
    feed_send(source, 234);
    assert_lands(slot_ticket(source, 1));
    return buffer;
}

static void assert_fails_after_two(feed *source, ferry_buffer *buffer, ferry_status status,
                                   const char *words)
{
    assert_fails(ferry_wait(source->info.end, FERRY_FOREVER), status, words);
    assert_fails(ferry_wait(slot_ticket(source, 2), FERRY_FOREVER), status, "1234 bytes are good");
    assert_slot_in(source, 0, contents_of(buffer));
    assert_slot_in(source, 1, contents_of(buffer));
    if (source->producer)
        assert_fails(ferry_producer_finish(source->producer), FERRY_ERROR_CLOSED, "has failed");
    feed_close(source);
}

TEST(a_stalled_producer_and_a_full_destination_time_out)
{
    EACH_WINDOW (window) {
        feed *source = feed_open(SMALL(.window = window, .timeout_ns = 700 * MILLISECOND));
        assert_fails_after_two(source, send_two(source, 2000), FERRY_ERROR_PRODUCER, "has stalled");
        source = feed_open(SMALL(.window = window, .timeout_ns = 700 * MILLISECOND));
        ferry_buffer *buffer = send_two(source, 2000);
        feed_send(source, 767);
        assert_fails_after_two(source, buffer, FERRY_ERROR_OUT_OF_RANGE, "the destination is full");
    }
}

TEST(a_card_that_leaves_out_its_marker_times_out)
{
    if (!has_window(FERRY_WINDOW_DIRECTGMA))
        skip_because("this rig has no card");
    feed *source =
        feed_open(SMALL(.window = FERRY_WINDOW_DIRECTGMA, .timeout_ns = 700 * MILLISECOND));
    ferry_buffer *buffer = send_two(source, 2000);
    ferry_bus_addresses at = {.struct_size = sizeof at};
    assert_ok(ferry_ring_bus_addresses(source->ring, 2, &at));
    card_write(at.record, (const uint32_t[]){3, 1, 3}, 12);
    assert_fails_after_two(source, buffer, FERRY_ERROR_PRODUCER, "DirectGMA marker of slot 2");
    card_write(at.marker, &(uint32_t){3}, 4); /* which lets the slot go */
}

static _Noreturn void produce_two_and_die(const char *path)
{
    ferry_producer *producer = NULL;
    const size_t sizes[] = {1000, 234, 77};
    ferry_producer_open(path, &producer);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        void *slot = NULL;
        size_t room = 0;
        if (ferry_producer_acquire(producer, FERRY_FOREVER, &slot, &room) == FERRY_OK)
            fill_randomly(slot, sizes[i], i + 1);
        if (i < 2)
            ferry_producer_publish(producer, sizes[i]);
    }
    raise(SIGKILL);
    _exit(1);
}

TEST(a_killed_producer_is_noticed_with_no_timeout)
{
    feed *source = ring_alone(SMALL(.timeout_ns = FERRY_FOREVER));
    ferry_buffer *buffer = new_buffer(2000);
    assert_ok(ferry_ring_extend(source->ring, buffer));
    pid_t child = fork();
    if (child == 0)
        produce_two_and_die(source->info.path);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_fails_after_two(source, buffer, FERRY_ERROR_PRODUCER, "has gone without ending");
}

static uint32_t *map_header(const feed *source)
{
    int file = open(source->info.path, O_RDWR);
    uint32_t *words = mmap(NULL, 8 * KIB, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    assert_true(words != MAP_FAILED);
    close(file);
    return words;
}

TEST(each_corruption_of_the_header_is_named)
{
    enum {
        RECORD = (4096 + 2 * 64) / 4
    };
    const struct {
        size_t word;
        uint32_t values[3];
        const char *words;
    } cases[] = {
        {0, {1, 2, 3}, "its layout has been overwritten"},
        {6, {UINT32_MAX, UINT32_MAX, 0}, "its layout has been overwritten"},
        {RECORD, {3, 16385, 3}, "claims 16385 bytes, and holds 16384"},
        {RECORD, {3, 1, 12345}, "has the marker 12345, not 3"},
        {RECORD, {7, 1, 7}, "wrote over slot 2 before its credit"},
        {RECORD + 3, {1, 0, 0}, "has the end mark 0x1"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        feed *source = feed_open(SMALL(.slots = 4));
        ferry_buffer *buffer = send_two(source, 64 * KIB);
        volatile uint32_t *words = map_header(source);
        for (size_t word = 0; word < 3; word++)
            words[cases[i].word + word] = cases[i].values[word];
        munmap((void *)words, 8 * KIB);
        assert_fails_after_two(source, buffer, FERRY_ERROR_PRODUCER, cases[i].words);
    }
}

/* Whatever is in the header, each side stays inside the memory, and the ring ends. */
TEST(random_words_in_the_header_harm_neither_side)
{
    uint64_t seed = 1;
    ferry_buffer *buffer = new_buffer(64 * KIB);
    for (int round = 0; round < 60; round++) {
        feed *source = ring_alone(
            SMALL(.flags = round % 2 ? FERRY_RING_LOSSY : 0, .timeout_ns = 5 * MILLISECOND));
        uint32_t *words = map_header(source);
        for (size_t count = 1 + random_below(&seed, 12); count-- > 0;) {
            size_t word = round % 3 == 0
                              ? 2 + random_below(&seed, 8)
                              : 1024 + 16 * random_below(&seed, 4) + random_below(&seed, 3);
            words[word] = (uint32_t)random_size(&seed, round % 5 ? 9 : UINT32_MAX);
        }
        munmap(words, 8 * KIB);
        assert_ok(ferry_ring_extend(source->ring, buffer));
        void *slot = NULL;
        size_t size = 0;
        if (ferry_producer_open(source->info.path, &source->producer) == FERRY_OK &&
            ferry_producer_acquire(source->producer, 0, &slot, &size) == FERRY_OK)
            memset(slot, 1, size);
        assert_true(ferry_wait(source->info.end, FERRY_FOREVER) < 0);
        assert_true(stats_of(source).good_bytes <= 64 * KIB);
        feed_close(source);
    }
}

TEST(bad_rings_and_producers_are_refused)
{
    const struct {
        ferry_ring_options options;
        const char *words;
    } cases[] = {
        {{.slots = 1}, "from 2 to 1024 slots"},
        {{.slots = 1025}, "from 2 to 1024 slots"},
        {{.window_bytes = 16383}, "each must get from 4096"},
        {{.window_bytes = SIZE_MAX}, "each must get from 4096"},
        {{.window = (ferry_window_kind)3}, "no kind of window"},
        {{.flags = 8}, "flags"},
        {{.slot_bytes = SIZE_MAX}, "a slot holds at most"},
        {{.slot_bytes = 4097, .slots = 2, .window_bytes = 16383}, "take 16384"},
        {{.slot_bytes = MIB, .window_bytes = MIB}, "2 slots of 1048576 bytes"},
        {{.flags = FERRY_RING_MARKER_ONLY, .slot_bytes = MIB}, "only a DirectGMA window"},
        {{.window = FERRY_WINDOW_DIRECTGMA, .flags = FERRY_RING_MARKER_ONLY}, "set slot_bytes"},
        {{.window = FERRY_WINDOW_DIRECTGMA,
          .flags = FERRY_RING_MARKER_ONLY | FERRY_RING_LOSSY,
          .slot_bytes = MIB},
         "cannot be lossy"},
    };
    ferry_ring *ring = NULL;
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_ring_options options = cases[i].options;
        options.struct_size = sizeof options;
        assert_fails(ferry_ring_create(context, &options, &ring), FERRY_ERROR_INVALID,
                     cases[i].words);
    }
    for (ferry_window_kind window = FERRY_WINDOW_APERTURE; window <= FERRY_WINDOW_DIRECTGMA;
         window++) {
        ferry_ring_options options = {sizeof options, .window = window, .window_bytes = 132 * MIB};
        if (!has_window(window))
            assert_status(ferry_ring_create(context, &options, &ring), FERRY_ERROR_UNSUPPORTED);
        else if (window == FERRY_WINDOW_DIRECTGMA && !rig_is_hardware)
            assert_fails(ferry_ring_create(context, &options, &ring), FERRY_ERROR_NO_MEMORY,
                         "larger than the aperture");
    }

    char path[64];
    snprintf(path, sizeof path, "/dev/shm/ring of test %d", (int)getpid());
    feed *source = ring_alone(SMALL(.path = path));
    ferry_producer *second = NULL;
    void *slot = NULL;
    size_t size = 0;
    assert_fails(ferry_ring_create(context, &source->options, &ring), FERRY_ERROR_SYSTEM,
                 "File exists");
    assert_ok(ferry_producer_open(path, &source->producer));
    assert_fails(ferry_producer_open(path, &second), FERRY_ERROR_BUSY, "already");
    assert_fails(ferry_producer_publish(source->producer, 1), FERRY_ERROR_INVALID, "no slot");
    assert_ok(ferry_producer_acquire(source->producer, 0, &slot, &size));
    assert_fails(ferry_producer_publish(source->producer, size + 1), FERRY_ERROR_OUT_OF_RANGE,
                 "do not fit");
    feed_close(source);
    assert_fails(ferry_producer_open(path, &second), FERRY_ERROR_INVALID, "No such file");
}

TEST(destroying_the_ring_or_closing_its_context_ends_its_tickets)
{
    EACH_WINDOW (window) {
        feed *source = ring_alone(SMALL(.window = window));
        ferry_ticket future = slot_ticket(source, 9);
        feed_close(source);
        assert_fails(ferry_poll(future), FERRY_ERROR_CANCELLED, "destroyed");

        source = ring_alone(SMALL(.window = window));
        future = slot_ticket(source, 9);
        assert_ok(ferry_ring_extend(source->ring, new_buffer(1)));
        close_context();
        assert_fails(ferry_poll(future), FERRY_ERROR_CLOSED, "0 bytes are good");
        feed_close(source);
        reopen((ferry_open_options){0});
    }
}
