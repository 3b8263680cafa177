/* The default queue of a context that is attached to a CUDA stream or an OpenCL queue. */
#include "support/fixture.h"

#include <gpuferry/pieces.h>

#include <string.h>

static void need_attached_queue(void)
{
    if (!default_queue_is_inline())
        skip_because("the default queue only follows its stream here");
}

/* What the stream's next command reads from the buffer. */
static ferry_buffer *incremented(ferry_buffer *buffer, size_t size)
{
    ferry_buffer *result = new_buffer(size);
    app->increment_now(result, buffer, size / 4);
    return result;
}

static void assert_words(const unsigned char *found, uint32_t word, size_t size)
{
    assert_same(found, &word, 4);
    assert_same(found + 4, found, size - 4);
}

static const size_t sizes[] = {64, 48 * KIB, 300 * KIB, 5 * MIB};

TEST(the_next_kernel_sees_an_upload_on_an_idle_stream_and_on_a_busy_one)
{
    need_attached_queue();
    for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
        size_t size = sizes[i / 2];
        unsigned char *host = memset(new_host(size), 0x20, size);
        ferry_buffer *buffer = new_buffer(size);
        ferry_buffer *result = new_buffer(size);
        if (i % 2)
            app->hold(0);
        app->fill(0, buffer, 0, size, 0x11);
        if (i % 2 == 0)
            app->finish(0);
        ferry_ticket ticket = upload(buffer, 0, host, size, NULL);
        app->release(0);
        app->increment_now(result, buffer, size / 4);
        assert_words(contents_of(result), 0x20202021, size);
        assert_lands(ticket);
    }
}

TEST(the_next_kernel_cannot_spoil_a_download)
{
    need_attached_queue();
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t size = sizes[i];
        unsigned char *hosts[3];
        ferry_ticket tickets[COUNT(hosts)];
        ferry_buffer *buffer = new_buffer(size);
        for (size_t round = 0; round < COUNT(hosts); round++)
            hosts[round] = new_host(size);
        app->hold(0);
        for (size_t round = 0; round < COUNT(hosts); round++) {
            app->fill(0, buffer, 0, size, (unsigned char)(1 + round));
            tickets[round] = download(hosts[round], buffer, 0, size, NULL);
        }
        app->fill(0, buffer, 0, size, 99);
        app->release(0);
        app->finish(0);
        for (size_t round = 0; round < COUNT(hosts); round++) {
            assert_lands(tickets[round]);
            assert_all(hosts[round], (unsigned char)(1 + round), size);
        }
    }
}

TEST(rows_and_pieces_are_read_before_the_next_kernel_too)
{
    need_attached_queue();
    const unsigned char *contents = new_random_host(MIB, 1);
    ferry_buffer *buffers[] = {new_buffer_holding(contents, MIB),
                               new_buffer_holding(contents, MIB)};
    unsigned char *rows = new_host(100 * 50);
    unsigned char *scattered = new_host(40 * 100);
    ferry_strides strides = {
        .struct_size = sizeof strides, .width = 100, .height = 50, .buffer_row_pitch = 777};
    ferry_piece pieces[40];
    for (size_t i = 0; i < COUNT(pieces); i++)
        pieces[i] = (ferry_piece){buffers[i / 3 % 2], 9000 * (40 - i), scattered + 100 * i, 100};
    ferry_ticket last = 0;
    app->hold(0);
    assert_ok(ferry_download_strided(rows, buffers[0], 5, &strides, NULL, NULL));
    assert_ok(ferry_download_batch(context, pieces, COUNT(pieces), NULL, &last));
    app->fill(0, buffers[0], 0, MIB, 0);
    app->fill(0, buffers[1], 0, MIB, 0);
    app->release(0);
    assert_lands(last);
    for (size_t row = 0; row < 50; row++)
        assert_same(rows + 100 * row, contents + 5 + 777 * row, 100);
    for (size_t i = 0; i < COUNT(pieces); i++)
        assert_same(pieces[i].host, contents + pieces[i].offset, 100);
}

TEST(an_upload_sends_what_a_download_ahead_of_it_will_bring)
{
    need_attached_queue();
    for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
        size_t size = sizes[i / 2];
        size_t part = i % 2 ? size / 2 : size; /* two downloads, or one */
        unsigned char *between = new_host(size);
        ferry_buffer *first = new_buffer(size);
        ferry_buffer *second = new_buffer(size);
        app->fill(0, first, 0, size, 0x30);
        for (size_t at = 0; at < size; at += part)
            download(between + at, first, at, part, NULL);
        app->fill(0, first, 0, size, 0x11);
        upload(second, 0, between + 8, size - 8, NULL);
        assert_words(contents_of(incremented(second, size - 8)), 0x30303031, size - 8);
    }
}

TEST(an_upload_over_several_downloads_does_not_wait_for_a_held_stream)
{
    need_attached_queue();
    unsigned char *between = memset(new_host(3 * MIB), 0x30, 2 * MIB);
    memset(between, 0, MIB);
    ferry_buffer *first = new_buffer(MIB);
    ferry_buffer *second = new_buffer(3 * MIB);
    app->hold(0);
    for (size_t i = 0; i < 3; i++) { /* the last writes over the first */
        app->fill(0, first, 0, MIB, i == 0 ? 0x11 : 0x30);
        download(between + i % 2 * 2 * MIB, first, 0, MIB, NULL);
    }
    upload(second, 0, between, MIB, NULL);
    upload(second, MIB, between + MIB, 2 * MIB, NULL);
    app->release(0);
    assert_words(contents_of(incremented(second, 3 * MIB)), 0x30303031, 3 * MIB);
}

TEST(dependencies_that_the_stream_can_see_keep_a_transfer_in_its_order)
{
    need_attached_queue();
    unsigned char *host = memset(new_host(MIB), 0x40, MIB);
    unsigned char *elsewhere = new_host(MIB);
    ferry_buffer *buffer = new_buffer(MIB);
    ferry_buffer *result = new_buffer(MIB);
    ferry_ticket before = 0;
    app->hold(1);
    app->fill(1, buffer, 0, MIB, 0x11);
    assert_ok(app->ticket_after(context, 1, &before));
    ferry_ticket read =
        download(elsewhere, buffer, 0, MIB, OPTIONS(.after = &before, .after_count = 1));
    upload(buffer, 0, host, MIB, OPTIONS(.after = &read, .after_count = 1));
    app->release(1);
    app->increment_now(result, buffer, MIB / 4);
    assert_words(contents_of(result), 0x40404041, MIB);
    assert_lands(read);
    assert_all(elsewhere, 0x11, MIB);
}

TEST(a_transfer_that_waits_for_what_the_stream_cannot_see_does_not_hold_it)
{
    need_attached_queue();
    unsigned char *host = memset(new_host(MIB), 0x50, MIB);
    ferry_buffer *buffer = new_buffer(MIB);
    ferry_queue *following = new_tied_queue(1, 0);
    app->hold(1);
    ferry_ticket unseen = join(OPTIONS(.queue = following));
    upload(buffer, 0, host, KIB, OPTIONS(.after = &unseen, .after_count = 1));
    ferry_ticket behind = upload(buffer, 0, host, MIB, NULL);
    app->finish(0);
    assert_status(ferry_poll(behind), FERRY_PENDING);
    app->release(1);
    assert_lands(behind);
    /* With those gone, the queue is ordered both ways again. */
    upload(buffer, 0, memset(host, 0x60, MIB), MIB, NULL);
    assert_words(contents_of(incremented(buffer, MIB)), 0x60606061, MIB);
}

TEST(images_keep_the_streams_order_and_leave_it_to_what_follows)
{
    need_attached_queue();
    for (uint32_t side = 64; side <= 1024; side *= 16) { /* the larger goes in bands */
        reopen((ferry_open_options){.frame_bytes = MIB});
        size_t size = (size_t)side * side * 4;
        ferry_image *image = new_image(
            (ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = side, .height = side});
        unsigned char *texels = memset(new_pageable(size), 0x70, size);
        unsigned char *back = new_pageable(size);
        ferry_buffer *buffer = new_buffer(size);
        assert_ok(ferry_image_upload(image, NULL, texels, size, NULL, NULL));
        app->paint(image, REGION(.width = side, .height = 1), (uint8_t[]){0, 0, 0, 0});
        assert_ok(ferry_image_download(back, size, image, NULL, NULL, NULL));
        upload(buffer, 0, back, size, NULL);
        const unsigned char *found = contents_of(incremented(buffer, size));
        assert_words(found, 1, side * 4);
        assert_words(found + side * 4, 0x70707071, size - side * 4);
    }
}

TEST(an_upload_on_another_stream_sees_a_download_that_its_dependency_was_behind)
{
    need_attached_queue();
    size_t size = 8 * MIB;
    unsigned char *host = new_host(size);
    ferry_buffer *source = new_buffer(size);
    ferry_buffer *result = new_buffer(size);
    ferry_buffer *other = new_buffer(4);
    ferry_queue *queue = new_inline_queue(1);
    app->fill(0, source, 0, size, 0x66);
    download(host, source, 0, size, NULL);
    ferry_ticket behind = upload(other, 0, "word", 4, NULL);
    assert_lands(
        upload(result, 0, host, size, OPTIONS(.queue = queue, .after = &behind, .after_count = 1)));
    assert_all(contents_of(result), 0x66, size);
}
