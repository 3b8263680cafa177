/* Kinds of host memory, pins and the staging budget. */
#include "support/fixture.h"
#include "support/pages.h"

#include <gpuferry/pieces.h>

#include <stdlib.h>
#include <string.h>

static void pin_or_skip(const void *memory, size_t size, uint32_t flags)
{
    ferry_status status = ferry_pin(context, memory, size, flags);
    if (status == FERRY_ERROR_UNSUPPORTED)
        skip_because(ferry_last_error());
    assert_ok(status);
}

/* Moves the range to the device and back into itself. Gives the route of the way back. */
static ferry_route round_trip(unsigned char *host, size_t size)
{
    unsigned char *expected = new_pageable(size);
    fill_randomly(expected, size, (uintptr_t)host);
    memcpy(host, expected, size);
    ferry_buffer *buffer = new_buffer(size);
    assert_lands(upload(buffer, 0, host, size, NULL));
    assert_same(contents_of(buffer), expected, size);
    memset(host, 0, size);
    ferry_ticket ticket = download(host, buffer, 0, size, NULL);
    assert_lands(ticket);
    assert_same(host, expected, size);
    return info_of(ticket).route;
}

static ferry_route pinned_route(void)
{
    return route ? route : FERRY_ROUTE_DIRECT;
}

TEST(a_read_only_file_mapping_uploads_whether_pinned_or_not)
{
    size_t size = 3 * MIB;
    const unsigned char *contents = new_random_host(size, 1);
    const unsigned char *mapping = map_read_only_file(contents, size);
    ferry_buffer *buffer = new_buffer(size);
    assert_lands(upload(buffer, 0, mapping, size, NULL));
    assert_same(contents_of(buffer), contents, size);

    bool pinned = ferry_pin(context, mapping, size, FERRY_PIN_READ_ONLY) == FERRY_OK;
    if (pinned)
        assert_fails(ferry_download((void *)mapping, buffer, 0, size, NULL, NULL),
                     FERRY_ERROR_INVALID, "read-only");
    else
        assert_non_null(strstr(ferry_last_error(), "pin"));
    buffer = new_buffer(size);
    assert_lands(upload(buffer, 0, mapping, size, NULL));
    assert_same(contents_of(buffer), contents, size);
    if (pinned)
        assert_ok(ferry_unpin(context, mapping));
    unmap_file(mapping, size);
}

TEST(a_range_pinned_twice_stays_pinned_until_both_are_undone)
{
    unsigned char *host = new_pageable(MIB + 5);
    pin_or_skip(host, MIB + 5, 0);
    assert_ok(ferry_pin(context, host + 100, KIB, 0));
    assert_int_equal(current_stats().pinned_bytes, MIB + 5);
    assert_ok(ferry_unpin(context, host));
    assert_int_equal(round_trip(host + 3, MIB), pinned_route());
    assert_ok(ferry_unpin(context, host + 100));
    assert_int_equal(current_stats().pinned_bytes, 0);
    assert_fails(ferry_unpin(context, host), FERRY_ERROR_INVALID, "not pinned");
    round_trip(host, MIB);
}

TEST(two_small_buffers_on_one_page_can_both_be_pinned)
{
    unsigned char *page = new_pageable(4 * KIB);
    pin_or_skip(page + 8, 100, 0);
    assert_ok(ferry_pin(context, page + 300, 100, 0));
    assert_fails(ferry_pin(context, page + 50, 100, 0), FERRY_ERROR_INVALID, "overlap");
    assert_int_equal(round_trip(page + 8, 100), pinned_route());
    assert_ok(ferry_unpin(context, page + 8));
    assert_int_equal(round_trip(page + 300, 100), pinned_route());
    round_trip(page + 350, 100);
}

TEST(the_applications_own_pinned_memory_is_direct_and_survives_our_pin)
{
    NEEDS(pinned_alloc);
    unsigned char *host = app->pinned_alloc(MIB);
    bool detected = has_capability(FERRY_CAPABILITY_DETECTS_PINNED);
    assert_ok(ferry_pin(context, host, MIB, detected ? 0 : FERRY_PIN_ADOPT));
    assert_int_equal(round_trip(host, MIB), pinned_route());
    assert_ok(ferry_unpin(context, host));
    ferry_route afterwards = round_trip(host, MIB);
    if (detected)
        assert_int_equal(afterwards, pinned_route());
}

TEST(a_range_with_pinned_ends_and_a_gap_is_copied_whole)
{
    unsigned char *host = new_pageable(8 * MIB);
    pin_or_skip(host, 2 * MIB, 0);
    assert_ok(ferry_pin(context, host + 2 * MIB, 2 * MIB, 0));
    assert_ok(ferry_pin(context, host + 6 * MIB, 2 * MIB, 0));
    round_trip(host, 8 * MIB);
    round_trip(host + 5 * MIB, 2 * MIB);
    round_trip(host + 6 * MIB - 100, 200);
}

TEST(pinned_memory_in_use_cannot_be_unpinned_but_can_be_freed)
{
    unsigned char *host = new_pageable(MIB);
    pin_or_skip(host, MIB, 0);
    void *allocated = NULL;
    assert_ok(ferry_host_alloc(context, MIB, &allocated));
    memset(allocated, 0x21, MIB);
    ferry_buffer *buffer = new_buffer(MIB);
    held_ticket();
    upload(buffer, 0, allocated, MIB, NULL);
    ferry_ticket ticket = download(host, buffer, 0, MIB, NULL);
    assert_fails(ferry_unpin(context, host), FERRY_ERROR_BUSY, "use it");
    assert_ok(ferry_host_free(context, allocated));
    assert_fails(ferry_host_free(context, allocated), FERRY_ERROR_INVALID, "already freed");
    app->release(0);
    assert_lands(ticket);
    assert_all(host, 0x21, MIB);
    assert_ok(ferry_unpin(context, host));
}

TEST(freed_memory_lasts_for_a_batch_or_an_image_that_reads_it)
{
    void *blocks[3] = {0};
    for (int i = 0; i < 3; i++) {
        if (ferry_host_alloc(context, MIB, &blocks[i]) == FERRY_ERROR_UNSUPPORTED)
            skip_because("this API has no pinned memory");
        memset(blocks[i], 0x21, MIB);
    }
    ferry_buffer *buffer = new_buffer(2 * MIB);
    ferry_image *image = try_new_image(
        (ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 512, .height = 512});
    ferry_piece pieces[] = {{buffer, 0, blocks[0], MIB}, {buffer, MIB, blocks[1], MIB}};
    ferry_ticket ticket = held_ticket();
    assert_ok(ferry_upload_batch(context, pieces, 2, NULL, &ticket));
    if (image)
        assert_ok(ferry_image_upload(image, NULL, blocks[2], MIB, NULL, &ticket));
    for (int i = 0; i < 3; i++)
        assert_ok(ferry_host_free(context, blocks[i]));
    sleep_ms(20);                                                    /* for the thread that frees */
    for (int i = 0; i < 3 && strcmp(device.api, "cuda") == 0; i++) { /* which hands it out again */
        assert_ok(ferry_host_alloc(context, MIB, &blocks[i]));
        memset(blocks[i], 0, MIB);
    }
    app->release(0);
    assert_lands(ticket);
    assert_all(contents_of(buffer), 0x21, 2 * MIB);
    if (image) {
        unsigned char *pixels = new_host(MIB);
        assert_ok(ferry_image_download(pixels, MIB, image, NULL, NULL, &ticket));
        assert_lands(ticket);
        assert_all(pixels, 0x21, MIB);
    }
}

TEST(a_buffer_and_queue_can_be_released_with_transfers_in_flight)
{
    size_t size = 4 * MIB;
    const unsigned char *source = new_random_host(size, 1);
    unsigned char *back = new_host(size);
    ferry_buffer *buffer = NULL;
    ferry_queue *queue = NULL;
    assert_ok(ferry_buffer_create(context, size, &buffer));
    assert_ok(ferry_queue_create(context, NULL, &queue));
    upload(buffer, 0, source, size, OPTIONS(.queue = queue));
    ferry_ticket ticket = download(back, buffer, 0, size, OPTIONS(.queue = queue));
    ferry_buffer_release(buffer);
    ferry_queue_release(queue);
    assert_lands(ticket);
    assert_same(back, source, size);
}

TEST(many_buffers_larger_than_the_budget_pin_nothing_more)
{
    if (route == FERRY_ROUTE_DIRECT || route == FERRY_ROUTE_DRIVER)
        skip_because("this route uses no staging");
    size_t size = rig_is_hardware ? 129 * MIB + MIB / 2 : 259 * KIB;
    size_t budget = rig_is_hardware ? 64 * MIB : 256 * KIB;
    reopen((ferry_open_options){.staging_bytes = budget});
    const unsigned char *source = new_random_host(size + 200, 1);
    unsigned char *back = new_host(size);
    for (size_t i = 0; i < 200; i++) {
        ferry_buffer *buffer = NULL;
        assert_ok(ferry_buffer_create(context, size, &buffer));
        upload(buffer, 0, source + i, size, NULL);
        assert_lands(download(back, buffer, 0, size, NULL));
        ferry_buffer_release(buffer);
        if (!rig_is_hardware || i % 20 == 0)
            assert_same(back, source + i, size);
        ferry_context_stats stats = current_stats();
        assert_in_range(stats.staging_bytes + stats.pinned_bytes, 1, budget);
    }
}
