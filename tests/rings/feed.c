#include "rings/feed.h"

#include "rings/card.h"

#include <stdlib.h>
#include <string.h>

bool has_window(ferry_window_kind kind)
{
    if (kind == FERRY_WINDOW_APERTURE)
        return strcmp(device.api, "vulkan") == 0;
    return kind == FERRY_WINDOW_SHARED_MEMORY || card_plug_in();
}

static void note_credit(uint32_t marker, void *source)
{
    ((feed *)source)->credit = marker;
}

feed *ring_alone(ferry_ring_options options)
{
    static feed source;
    options.struct_size = sizeof options;
    options.on_credit = note_credit;
    options.user_data = &source;
    source = (feed){
        .options = options, .info.struct_size = sizeof source.info, .credit = options.first_marker};
    assert_ok(ferry_ring_create(context, &options, &source.ring));
    assert_ok(ferry_ring_describe(source.ring, &source.info));
    return &source;
}

feed *feed_open(ferry_ring_options options)
{
    feed *source = ring_alone(options);
    if (options.window != FERRY_WINDOW_DIRECTGMA)
        assert_ok(ferry_ring_producer(source->ring, &source->producer));
    return source;
}

void feed_close(feed *source)
{
    ferry_producer_close(source->producer);
    ferry_ring_destroy(source->ring);
}

static void assert_fixed(feed *source, uint64_t address)
{
    uint64_t *first = &source->addresses[source->sent % source->info.slots];
    *first = *first ? *first : address;
    assert_int_equal(*first, address);
}

static ferry_bus_addresses next_addresses(const feed *source)
{
    ferry_bus_addresses at = {.struct_size = sizeof at};
    assert_ok(
        ferry_ring_bus_addresses(source->ring, (uint32_t)(source->sent % source->info.slots), &at));
    return at;
}

static bool try_by_card(feed *source, size_t size)
{
    uint32_t marker = source->options.first_marker + (uint32_t)source->sent + 1;
    if (!(source->options.flags & FERRY_RING_LOSSY) && marker - source->credit > source->info.slots)
        return false;
    ferry_bus_addresses at = next_addresses(source);
    unsigned char *bytes = malloc(size + 1);
    fill_randomly(bytes, size, source->sent + 1);
    assert_fixed(source, at.data);
    if (at.record)
        card_write(at.record, &marker, 4);
    card_write(at.data, bytes, size);
    if (at.record)
        card_write(at.record + 4, &(uint32_t){(uint32_t)size}, 4);
    card_write(at.marker, &marker, 4);
    if (at.record)
        card_write(at.record + 8, &marker, 4);
    free(bytes);
    source->sent++;
    return true;
}

bool feed_try(feed *source, size_t size)
{
    if (!source->producer)
        return try_by_card(source, size);
    void *slot = NULL;
    size_t room = 0;
    ferry_status status = ferry_producer_acquire(source->producer, 0, &slot, &room);
    if (status == FERRY_PENDING)
        return false;
    assert_ok(status);
    assert_int_equal(room, source->info.slot_bytes);
    assert_fixed(source, (uintptr_t)slot);
    fill_randomly(slot, size, ++source->sent);
    assert_ok(ferry_producer_publish(source->producer, size));
    return true;
}

void feed_send(feed *source, size_t size)
{
    await(feed_try(source, size));
}

void feed_finish(feed *source)
{
    if (source->producer)
        assert_ok(ferry_producer_finish(source->producer));
    else
        card_write(next_addresses(source).record + 12, "END!", 4);
}

ferry_ring_stats stats_of(const feed *source)
{
    ferry_ring_stats stats = {.struct_size = sizeof stats};
    assert_ok(ferry_ring_read_stats(source->ring, &stats));
    return stats;
}

ferry_ticket slot_ticket(const feed *source, uint64_t sequence)
{
    ferry_ticket ticket = 0;
    assert_ok(ferry_ring_slot_ticket(source->ring, sequence, &ticket));
    return ticket;
}

ferry_slot_info slot_info(const feed *source, uint64_t sequence)
{
    ferry_slot_info info = {.struct_size = sizeof info};
    assert_ok(ferry_ring_slot_describe(source->ring, sequence, &info));
    return info;
}

void assert_slot_in(const feed *source, uint64_t sequence, const unsigned char *destination)
{
    ferry_slot_info info = slot_info(source, sequence);
    unsigned char *expected = malloc(info.size + 1);
    fill_randomly(expected, info.size, sequence + 1);
    assert_same(destination + info.position, expected, info.size);
    free(expected);
}
