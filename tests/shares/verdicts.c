/* Each verdict against what the application's own kernel finds. */
#include "shares/memory.h"
#include "support/pages.h"

#include <string.h>
#include <sys/mman.h>

#define SIZE (128 * KIB)

static void check_verdict(ferry_share *share, const char *title)
{
    ferry_share_info info = about(share);
    print_message("%s %s: %s: %s\n", ferry_memory_kind_name(info.kind), title,
                  ferry_verdict_name(info.verdict), info.reason);
    assert_int_not_equal(info.verdict, FERRY_VERDICT_UNPROVEN);
    bool down = kernel_sees_host(share, false);
    bool up = host_sees_kernel(share, false);
    assert_int_equal(down && up, info.verdict == FERRY_VERDICT_COHERENT);
    assert_true(kernel_sees_host(share, true));
    assert_true(host_sees_kernel(share, true));
    assert_ok(ferry_share_destroy(share));
    assert_int_equal(current_stats().pinned_bytes, 0);
}

TEST(each_kind_and_alignment_gets_the_verdict_that_a_kernel_finds)
{
    for (ferry_memory_kind kind = FERRY_MEMORY_HEAP; kind <= FERRY_MEMORY_PRIVATE_FILE; kind++) {
        unsigned char *pages = map_kind(kind, SIZE + 4 * KIB);
        for (size_t offset = 0; offset <= 36; offset += 36) {
            fill_randomly(pages, SIZE + 4 * KIB, 1);
            ferry_share *share = new_share(pages + offset, SIZE, NULL);
            assert_same(pages, new_random_host(SIZE + 4 * KIB, 1), SIZE + 4 * KIB);
            assert_int_equal(about(share).kind, kind);
            if (rig_imports_only_heap && kind != FERRY_MEMORY_HEAP)
                assert_int_equal(about(share).verdict, FERRY_VERDICT_MIRRORED);
            else if (!rig_is_hardware && offset == 0 && kind != FERRY_MEMORY_SHARED_FILE)
                assert_int_equal(about(share).verdict, FERRY_VERDICT_COHERENT);
            check_verdict(share, offset ? "misaligned" : "aligned");
        }
        munmap(pages, SIZE + 4 * KIB);
    }
}

TEST(allocated_memory_is_zeroed_and_has_its_verdict_too)
{
    NEEDS(increment_now);
    ferry_share *share = NULL;
    assert_ok(ferry_share_allocate(context, 3 * MIB + 4, NULL, &share));
    assert_int_equal(about(share).kind, FERRY_MEMORY_SHAREABLE);
    assert_all(about(share).memory, 0, 3 * MIB + 4);
    assert_fails(ferry_share_slide(share, MIB), FERRY_ERROR_INVALID, "single window");
    if (!rig_is_hardware)
        assert_int_equal(about(share).verdict, FERRY_VERDICT_COHERENT);
    check_verdict(share, "allocated");
}

TEST(a_mirror_starts_full_and_hands_over_only_the_range_that_is_named)
{
    unsigned char *host = new_random_host(SIZE, 1);
    unsigned char *expected = new_random_host(SIZE, 1);
    ferry_share *share = new_share(host, SIZE, SHARE_OPTIONS(.policy = FERRY_SHARE_REQUIRE_MIRROR));
    assert_int_equal(about(share).verdict, FERRY_VERDICT_MIRRORED);
    ferry_ticket ticket = 0;
    memset(host, 7, SIZE);
    memset(expected + 1001, 7, 333);
    assert_ok(ferry_share_to_device(share, 1001, 333, NULL, &ticket));
    assert_lands(ticket);
    assert_same(contents_of(about(share).buffer), expected, SIZE);
    check_verdict(share, "by request");
}

TEST(any_byte_can_start_and_end_a_share)
{
    unsigned char *host = new_pageable(1001);
    fill_randomly(host, 1001, 1);
    ferry_share *share = new_share(host, 1001, NULL);
    assert_same(contents_of(about(share).buffer), host, 1001);
    assert_ok(ferry_share_destroy(share));
}

TEST(a_read_only_file_is_shared_for_reading_alone)
{
    const unsigned char *contents = new_random_host(SIZE, 1);
    const unsigned char *file = map_read_only_file(contents, SIZE);
    ferry_share *share = NULL;
    assert_fails(ferry_share_create(context, file, SIZE, NULL, &share), FERRY_ERROR_INVALID,
                 "mapped read-only; share it with FERRY_SHARE_READ_ONLY");
    share = new_share(file, SIZE, SHARE_OPTIONS(.flags = FERRY_SHARE_READ_ONLY));
    print_message("%s: %s\n", ferry_verdict_name(about(share).verdict), about(share).reason);
    ferry_buffer *result = new_buffer(SIZE);
    app->increment_now(result, about(share).buffer, SIZE / 4);
    const uint32_t *found = (const uint32_t *)contents_of(result);
    for (size_t i = 0; i < SIZE / 4; i++)
        assert_int_equal(found[i], ((const uint32_t *)contents)[i] + 1);
    assert_fails(ferry_share_to_host(share, 0, 4, NULL, NULL), FERRY_ERROR_INVALID, "read-only");
    assert_ok(ferry_share_destroy(share));
    unmap_file(file, SIZE);
}

TEST(memory_of_two_kinds_is_unproven_and_works_with_hand_overs)
{
    unsigned char *pages = map_kind(FERRY_MEMORY_HEAP, 2 * SIZE);
    assert_ptr_equal(
        mmap(pages, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
        pages);
    ferry_share *share = new_share(pages, 2 * SIZE, NULL);
    assert_int_equal(about(share).kind, FERRY_MEMORY_OTHER);
    if (!rig_is_hardware &&
        !rig_imports_only_heap) /* a real driver may refuse it, and then it is mirrored */
        assert_int_equal(about(share).verdict, FERRY_VERDICT_UNPROVEN);
    assert_true(kernel_sees_host(share, true) && host_sees_kernel(share, true));
    assert_ok(ferry_share_destroy(share));
    assert_fails(ferry_share_create(context, pages, 2 * SIZE,
                                    SHARE_OPTIONS(.policy = FERRY_SHARE_REQUIRE_IN_PLACE), &share),
                 FERRY_ERROR_UNSUPPORTED, "several kinds");
    munmap(pages, 2 * SIZE);
}
