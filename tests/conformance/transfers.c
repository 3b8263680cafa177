/* Bytes arrive, all of them and no others. The rig's own copies are the reference. */
#include "support/fixture.h"

#include <string.h>

#define MARGIN ((size_t)512)

static const size_t sizes[] = {1,        3,        64,           511,           4096,
                               32 * KIB, 64 * KIB, 64 * KIB + 1, 300 * KIB + 7, 5 * MIB + 13};

TEST(uploads_of_any_size_and_alignment_change_only_their_range)
{
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t size = sizes[i];
        size_t offset = MARGIN - i * 7;
        unsigned char *expected = new_random_host(size + 2 * MARGIN, i);
        ferry_buffer *buffer = new_buffer_holding(expected, size + 2 * MARGIN);
        const unsigned char *source = new_random_host(size + i, 100 + i) + i;
        memcpy(expected + offset, source, size);
        assert_lands(upload(buffer, offset, source, size, NULL));
        assert_same(contents_of(buffer), expected, size + 2 * MARGIN);
    }
}

TEST(downloads_of_any_size_and_alignment_change_only_their_range)
{
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t size = sizes[i];
        size_t before = MARGIN - i * 5;
        const unsigned char *contents = new_random_host(size + i, i);
        ferry_buffer *buffer = new_buffer_holding(contents, size + i);
        unsigned char *host =
            memset(new_host(before + size + MARGIN), 0xEE, before + size + MARGIN);
        assert_lands(download(host + before, buffer, i, size, NULL));
        assert_all(host, 0xEE, before);
        assert_same(host + before, contents + i, size);
        assert_all(host + before + size, 0xEE, MARGIN);
    }
}

TEST(untouched_pages_are_filled_up_to_a_guard_page)
{
    size_t size = 21 * MIB + 4321;
    for (ferry_switch huge = FERRY_SWITCH_ON; huge <= FERRY_SWITCH_OFF; huge++) {
        reopen((ferry_open_options){.huge_pages = huge});
        const unsigned char *contents = new_random_host(size, huge);
        unsigned char *host = new_pageable(size);
        assert_lands(download(host, new_buffer_holding(contents, size), 0, size, NULL));
        assert_same(host, contents, size);
    }
}

TEST(empty_transfers_and_buffers_succeed)
{
    ferry_buffer *empty = new_buffer(0);
    assert_int_equal(ferry_buffer_size(empty), 0);
    assert_lands(upload(empty, 0, NULL, 0, NULL));
    assert_lands(download(NULL, new_buffer(16), 16, 0, NULL));
    assert_int_equal(current_stats().succeeded, 2);
}

TEST(the_smallest_staging_budget_only_slows_a_transfer)
{
    size_t size = 3 * MIB + 1;
    reopen((ferry_open_options){.staging_bytes = 256 * KIB, .threads = 1});
    const unsigned char *source = new_random_host(size, 1);
    unsigned char *back = new_host(size);
    ferry_buffer *buffer = new_buffer(size);
    upload(buffer, 0, source, size, NULL);
    assert_lands(download(back, buffer, 0, size, NULL));
    assert_same(back, source, size);
    assert_in_range(current_stats().staging_bytes, 1, 256 * KIB);
}

/* A stream that cannot wait for the workers gives the driver an upload whenever it seems busy. */
static ferry_queue *queue_with_fixed_routes(void)
{
    bool varies = default_queue_is_inline() && !has_capability(FERRY_CAPABILITY_STAGES_INLINE);
    return varies ? new_queue() : NULL;
}

TEST(the_route_is_reported_with_a_reason_and_counted)
{
    ferry_route unstaged =
        device.kind == FERRY_DEVICE_GPU ? FERRY_ROUTE_DRIVER : FERRY_ROUTE_DIRECT;
    bool stages_inline =
        default_queue_is_inline() && has_capability(FERRY_CAPABILITY_STAGES_INLINE);
    ferry_route unasked = has_capability(FERRY_CAPABILITY_UNIFIED_MEMORY) && !stages_inline
                              ? unstaged
                              : FERRY_ROUTE_STAGED;
    ferry_route expected = route ? route : unasked;
    ferry_buffer *buffer = new_buffer(MIB);
    const ferry_copy_options *options = OPTIONS(.queue = queue_with_fixed_routes());
    ferry_ticket ticket = upload(buffer, 0, new_host(MIB), MIB, options);
    assert_lands(download(new_host(MIB), buffer, 0, MIB / 2, options));

    ferry_ticket_info info = info_of(ticket);
    assert_int_equal(info.status, FERRY_OK);
    assert_int_equal(info.route, expected);
    assert_int_equal(info.bytes, MIB);
    assert_true(strlen(info.route_reason) > 10);

    ferry_context_stats stats = current_stats();
    uint64_t by_route[] = {0, stats.direct_bytes, stats.staged_bytes, stats.driver_bytes};
    assert_int_equal(stats.uploaded_bytes, MIB);
    assert_int_equal(stats.downloaded_bytes, MIB / 2);
    assert_int_equal(by_route[expected], MIB + MIB / 2);
    assert_int_equal(stats.submitted, 2);
    assert_int_equal(stats.succeeded, 2);
    assert_int_equal(stats.in_flight, 0);
}

TEST(a_transfer_can_override_the_route_of_its_context)
{
    const unsigned char *source = new_random_host(MIB, 1);
    for (ferry_route asked = FERRY_ROUTE_STAGED; asked <= FERRY_ROUTE_DRIVER; asked++) {
        ferry_buffer *buffer = new_buffer(MIB);
        ferry_ticket ticket = upload(buffer, 0, source, MIB,
                                     OPTIONS(.route = asked, .queue = queue_with_fixed_routes()));
        assert_lands(ticket);
        assert_int_equal(info_of(ticket).route, asked);
        assert_same(contents_of(buffer), source, MIB);
    }
}

TEST(a_wrapped_buffer_moves_the_applications_memory)
{
    NEEDS(wrap_new);
    ferry_buffer *buffer = NULL;
    assert_ok(app->wrap_new(context, MIB, &buffer));
    assert_int_equal(ferry_buffer_size(buffer), MIB);
    const unsigned char *source = new_random_host(MIB, 1);
    assert_lands(upload(buffer, 0, source, MIB, NULL));
    assert_same(contents_of(buffer), source, MIB);
    ferry_buffer_release(buffer);
}

TEST(a_transfer_finishes_with_nobody_polling)
{
    size_t size = 4 * MIB;
    const unsigned char *contents = new_random_host(size, 1);
    ferry_buffer *buffer = new_buffer_holding(contents, size);
    for (size_t part = 16; part <= size; part *= 64) {
        unsigned char *host = new_host(part);
        assert_ok(ferry_download(host, buffer, 0, part, NULL, NULL));
        while (current_stats().in_flight > 0) {
            if (has_capability(FERRY_CAPABILITY_OWNS_THREAD))
                assert_true(ferry_progress(context) >= 0);
            sleep_ms(1);
        }
        assert_same(host, contents, part);
    }
}
