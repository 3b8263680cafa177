/* Windows, shares beside each other, and their ends. */
#include "shares/memory.h"

#include <gpuferry/pieces.h>

#include <string.h>
#include <sys/mman.h>

#define WINDOW ((size_t)FERRY_SHARE_WINDOW_ALIGNMENT)

TEST(a_window_slides_over_a_larger_range_under_either_policy)
{
    size_t size = 3 * WINDOW + 400;
    const ferry_share_policy policies[] = {FERRY_SHARE_ALLOW_MIRROR, FERRY_SHARE_REQUIRE_MIRROR};
    for (size_t i = 0; i < COUNT(policies); i++) {
        uint32_t *words = (uint32_t *)new_random_host(size, 1);
        const uint32_t *before = (uint32_t *)new_random_host(size, 1);
        ferry_share *share =
            new_share(words, size, SHARE_OPTIONS(.policy = policies[i], .window_bytes = WINDOW));
        for (size_t at = 0; at < size; at += WINDOW) {
            ferry_ticket ticket = 0;
            assert_ok(ferry_share_slide(share, at));
            ferry_share_info info = about(share);
            assert_int_equal(info.window_bytes, at < 3 * WINDOW ? WINDOW : 400);
            app->increment_now(info.buffer, info.buffer, info.window_bytes / 4);
            assert_ok(ferry_share_to_host(share, at, info.window_bytes, NULL, &ticket));
            assert_lands(ticket);
        }
        for (size_t word = 0; word < size / 4; word++)
            assert_int_equal(words[word], before[word] + 1);
        assert_fails(ferry_share_to_device(share, 0, 4, NULL, NULL), FERRY_ERROR_OUT_OF_RANGE,
                     "leave the share's window");
        assert_fails(ferry_share_slide(share, 4), FERRY_ERROR_INVALID, "multiple of 65536");
        assert_fails(ferry_share_slide(share, 4 * WINDOW), FERRY_ERROR_OUT_OF_RANGE, "past");
        assert_ok(ferry_share_destroy(share));
    }
}

TEST(a_range_larger_than_the_device_is_seen_through_a_window)
{
    size_t size = device.memory_bytes + 2 * WINDOW - device.memory_bytes % WINDOW;
    unsigned char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(pages != MAP_FAILED);
    ferry_share *share = new_share(pages, size, SHARE_OPTIONS(.window_bytes = 2 * WINDOW));
    assert_ok(ferry_share_slide(share, size - WINDOW));
    assert_true(kernel_sees_host(share, true) && host_sees_kernel(share, true));
    assert_ok(ferry_share_destroy(share));
    munmap(pages, size);
}

TEST(one_range_twice_two_on_a_page_and_the_applications_pinned_memory_all_work)
{
    unsigned char *page = map_kind(FERRY_MEMORY_HEAP, 8 * KIB);
    unsigned char *pinned = app->pinned_alloc ? app->pinned_alloc(WINDOW) : new_host(WINDOW);
    ferry_share *shares[] = {new_share(page, 256, NULL), new_share(page, 256, NULL),
                             new_share(page + 1024, 256, NULL), new_share(pinned, WINDOW, NULL)};
    for (size_t i = 0; i < COUNT(shares); i++) {
        for (size_t left = i; left < COUNT(shares); left++)
            assert_true(kernel_sees_host(shares[left], true) &&
                        host_sees_kernel(shares[left], true));
        assert_ok(ferry_share_destroy(shares[i]));
    }
    assert_int_equal(current_stats().pinned_bytes, 0);
    ferry_ticket ticket = upload(new_buffer(WINDOW), 0, pinned, WINDOW, NULL);
    assert_lands(ticket);
    if (has_capability(FERRY_CAPABILITY_DETECTS_PINNED))
        assert_int_equal(info_of(ticket).route, FERRY_ROUTE_DIRECT);
    munmap(page, 8 * KIB);
}

TEST(a_hand_over_keeps_its_place_behind_a_kernel_and_the_share_until_it_ends)
{
    NEEDS(hold);
    ferry_share *share = new_share(new_host(WINDOW), WINDOW, NULL);
    ferry_ticket ticket = 0;
    app->hold(0);
    assert_ok(ferry_share_to_host(share, 0, WINDOW, NULL, &ticket));
    assert_status(ferry_wait(ticket, 10 * MILLISECOND), FERRY_PENDING);
    if (about(share).verdict == FERRY_VERDICT_MIRRORED)
        assert_fails(ferry_share_destroy(share), FERRY_ERROR_BUSY, "are using");
    app->release(0);
    assert_lands(ticket);
    assert_ok(ferry_share_destroy(share));
}

TEST(a_staged_hand_over_keeps_its_mirror_until_it_ends)
{
    NEEDS(hold);
    ferry_share *share =
        new_share(new_host(WINDOW), WINDOW, SHARE_OPTIONS(.policy = FERRY_SHARE_REQUIRE_MIRROR));
    ferry_ticket ticket = 0;
    app->hold(0);
    assert_ok(ferry_share_to_host(share, 0, WINDOW, OPTIONS(.route = FERRY_ROUTE_STAGED), &ticket));
    assert_fails(ferry_share_destroy(share), FERRY_ERROR_BUSY, "are using");
    app->release(0);
    assert_lands(ticket);
    assert_ok(ferry_share_destroy(share));
}

TEST(a_batch_keeps_every_mirror_that_it_reads)
{
    NEEDS(hold);
    ferry_share *share =
        new_share(new_host(WINDOW), WINDOW, SHARE_OPTIONS(.policy = FERRY_SHARE_REQUIRE_MIRROR));
    ferry_piece pieces[] = {{new_buffer(WINDOW), 0, new_host(WINDOW), WINDOW},
                            {about(share).buffer, 0, new_host(WINDOW), WINDOW}};
    ferry_ticket ticket = 0;
    app->hold(0);
    assert_ok(
        ferry_download_batch(context, pieces, 2, OPTIONS(.route = FERRY_ROUTE_STAGED), &ticket));
    ferry_status status = ferry_share_destroy(share);
    app->release(0);
    assert_fails(status, FERRY_ERROR_BUSY, "are using");
    assert_lands(ticket);
    assert_ok(ferry_share_destroy(share));
}

TEST(a_hand_over_comes_after_a_download_to_the_shared_memory)
{
    size_t size = 8 * MIB;
    ferry_share *share = NULL;
    assert_ok(ferry_share_allocate(context, size, NULL, &share));
    ferry_share_info info = about(share);
    ferry_buffer *source = new_buffer(size);
    ferry_buffer *result = new_buffer(size);
    ferry_ticket ticket = 0;
    app->increment_now(result, source, size / 4); /* so that the kernel is quick to start again */
    app->fill(0, source, 0, size, 0x66);
    assert_ok(
        ferry_download(info.memory, source, 0, size, OPTIONS(.route = FERRY_ROUTE_STAGED), NULL));
    assert_ok(ferry_share_to_device(share, 0, size, NULL, &ticket));
    if (!has_capability(FERRY_CAPABILITY_STREAMS))
        assert_lands(ticket); /* there transfers only follow the application's work */
    app->increment_now(result, info.buffer, size / 4);
    assert_lands(ticket);
    const uint32_t *words = (const uint32_t *)contents_of(result);
    for (size_t i = 0; i < size / 4; i++)
        assert_int_equal(words[i], 0x66666667);
    assert_ok(ferry_share_destroy(share));
}

TEST(a_hand_over_does_not_wait_for_a_download_that_its_stream_orders)
{
    if (!has_capability(FERRY_CAPABILITY_STAGES_INLINE))
        skip_because("here a download can end after its stream has gone on");
    ferry_share *share = NULL;
    assert_ok(ferry_share_allocate(context, WINDOW, NULL, &share));
    ferry_buffer *source = new_buffer(WINDOW);
    ferry_ticket ticket = 0;
    app->hold(0);
    download(about(share).memory, source, 0, WINDOW, NULL);
    assert_ok(ferry_share_to_device(share, 0, WINDOW, NULL, &ticket));
    app->release(0);
    assert_lands(ticket);
    assert_ok(ferry_share_destroy(share));
}

TEST(shares_can_be_destroyed_after_their_context)
{
    unsigned char *pages = map_kind(FERRY_MEMORY_HEAP, WINDOW);
    ferry_share *shares[] = {new_share(pages, WINDOW, NULL), NULL};
    assert_ok(ferry_share_allocate(context, WINDOW, NULL, &shares[1]));
    close_context();
    munmap(pages, WINDOW);
    for (size_t i = 0; i < COUNT(shares); i++) {
        assert_status(ferry_share_to_device(shares[i], 0, 4, NULL, NULL), FERRY_ERROR_CLOSED);
        assert_ok(ferry_share_destroy(shares[i]));
    }
}

TEST(bad_ranges_and_options_are_refused_and_pin_nothing)
{
    unsigned char *pages = map_kind(FERRY_MEMORY_HEAP, 3 * WINDOW);
    ferry_share *share = NULL;
    mprotect(pages + 2 * WINDOW, WINDOW, PROT_NONE);
    const struct {
        const void *memory;
        size_t size;
        ferry_share_options options;
        const char *words;
    } cases[] = {
        {pages, 2 * WINDOW + 1, {0}, "nothing readable is mapped at"},
        {(void *)4096, 1, {0}, "nothing readable is mapped at 0x1000"},
        {NULL, 1, {0}, "NULL"},
        {pages, 0, {0}, "0 bytes"},
        {pages, 1, {.policy = (ferry_share_policy)9}, "no policy"},
        {pages, 1, {.flags = 2}, "flags"},
        {pages, 1, {.window_bytes = 4096}, "no multiple of 65536"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_share_options options = cases[i].options;
        options.struct_size = sizeof options;
        assert_fails(ferry_share_create(context, cases[i].memory, cases[i].size, &options, &share),
                     FERRY_ERROR_INVALID, cases[i].words);
        assert_null(share);
    }
    assert_int_equal(current_stats().pinned_bytes, 0);
    munmap(pages, 3 * WINDOW);
}
