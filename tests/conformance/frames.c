/* Borrowed frames, and captures. */
#include "support/fixture.h"

#include <pthread.h>
#include <string.h>

static ferry_image *new_canvas(uint32_t width, uint32_t height)
{
    NEEDS(paint);
    return new_image(
        (ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = width, .height = height});
}

static void paint_rows(ferry_image *image, uint32_t width, uint32_t y, uint32_t height,
                       uint8_t grey)
{
    app->paint(image, REGION(.y = y, .width = width, .height = height),
               (uint8_t[]){grey, grey, grey, grey});
}

static bool row_is(const ferry_frame_info *frame, ptrdiff_t y, uint8_t grey)
{
    const uint8_t *row = (const uint8_t *)frame->pixels + y * frame->row_pitch;
    return row[0] == grey && memcmp(row, row + 1, frame->width * 4 - 1) == 0;
}

TEST(a_borrowed_frame_has_the_pixels_with_a_signed_pitch)
{
    ferry_image *image = new_canvas(33, 5);
    paint_rows(image, 33, 0, 5, 51);
    paint_rows(image, 33, 0, 1, 255);
    for (uint32_t flip = 0; flip < 2; flip++) {
        ferry_frame *frame = NULL;
        ferry_ticket ticket = 0;
        ferry_frame_info info = {.struct_size = sizeof info};
        assert_ok(ferry_image_borrow(image, REGION(.flags = flip), NULL, &frame, &ticket));
        assert_lands(ticket);
        assert_ok(ferry_frame_describe(frame, &info));
        assert_true(info.format == FERRY_FORMAT_RGBA8 && info.width == 33 && info.height == 5);
        assert_int_equal(info.row_pitch < 0, flip);
        assert_true(row_is(&info, flip ? 4 : 0, 255) && row_is(&info, flip ? 0 : 4, 51));
        ferry_frame_release(frame);
    }
    assert_int_equal(current_stats().frames_created, 1);
}

TEST(borrowing_past_the_limit_is_refused_until_a_frame_is_back)
{
    reopen((ferry_open_options){.frame_bytes = MIB});
    ferry_image *image = new_canvas(320, 320);
    paint_rows(image, 320, 0, 320, 51);
    ferry_frame *frames[3] = {0};
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_borrow(image, NULL, NULL, &frames[0], NULL));
    assert_ok(ferry_image_borrow(image, NULL, NULL, &frames[1], &ticket));
    assert_fails(ferry_image_borrow(image, NULL, NULL, &frames[2], NULL), FERRY_ERROR_BUSY,
                 "limit");
    assert_fails(ferry_image_borrow(new_canvas(600, 600), NULL, NULL, &frames[2], NULL),
                 FERRY_ERROR_NO_MEMORY, "never");
    assert_fails(ferry_image_borrow(image, REGION(.row_pitch = 2000), NULL, &frames[2], NULL),
                 FERRY_ERROR_INVALID, "own pitches");
    ferry_frame_release(frames[0]); /* perhaps before it has landed */

    unsigned char *host = new_pageable(400 * KIB);
    assert_ok(ferry_image_download(host, 400 * KIB, image, NULL, NULL, &ticket));
    assert_lands(ticket);
    assert_all(host, 51, 400 * KIB);
    assert_ok(ferry_image_borrow(image, NULL, NULL, &frames[0], NULL));
    close_context();
    ferry_frame_info info = {.struct_size = sizeof info};
    assert_status(ferry_frame_describe(frames[1], &info), FERRY_ERROR_CLOSED);
    ferry_frame_release(frames[0]);
    ferry_frame_release(frames[1]);
}

typedef struct encoder {
    ferry_capture *capture;
    uint64_t frames;
    uint64_t wrong;
    ferry_status end;
} encoder;

static void *encode(void *argument)
{
    encoder *state = argument;
    uint64_t last_time = 0;
    ferry_frame *frame = NULL;
    while ((state->end = ferry_capture_next(state->capture, FERRY_FOREVER, &frame)) == FERRY_OK) {
        ferry_frame_info info = {.struct_size = sizeof info};
        bool right = ferry_frame_describe(frame, &info) == FERRY_OK &&
                     info.sequence == state->frames && info.tag == 1000 + state->frames &&
                     info.time_ns >= last_time && info.width == (state->frames < 40 ? 200U : 90U) &&
                     row_is(&info, 0, (uint8_t)state->frames) &&
                     row_is(&info, info.height - 1, (uint8_t)state->frames);
        last_time = info.time_ns;
        state->wrong += !right;
        state->frames++;
        ferry_frame_release(frame);
    }
    return NULL;
}

TEST(a_capture_delivers_every_frame_in_order_to_another_thread_across_a_resize)
{
    ferry_image *images[] = {new_canvas(200, 100), new_canvas(90, 300)};
    ferry_capture_options options = {.struct_size = sizeof options, .wait_ns = FERRY_FOREVER};
    encoder state = {0};
    assert_ok(ferry_capture_create(context, &options, &state.capture));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, encode, &state), 0);
    for (uint8_t i = 0; i < 80; i++) {
        paint_rows(images[i / 40], i < 40 ? 200 : 90, 0, i < 40 ? 100 : 300, i);
        assert_ok(ferry_capture_submit(state.capture, images[i / 40], NULL, NULL, 1000U + i));
    }
    assert_ok(ferry_capture_finish(state.capture));
    pthread_join(thread, NULL);
    assert_status(state.end, FERRY_ERROR_CLOSED);
    assert_int_equal(state.frames, 80);
    assert_int_equal(state.wrong, 0);
    assert_in_range(current_stats().frames_created, 1, 6);
    assert_fails(ferry_capture_submit(state.capture, images[0], NULL, NULL, 0), FERRY_ERROR_CLOSED,
                 "finished");
    ferry_capture_release(state.capture);
}

TEST(a_full_capture_drops_and_counts)
{
    ferry_image *image = new_canvas(16, 16);
    paint_rows(image, 16, 0, 16, 51);
    ferry_capture *capture = NULL;
    ferry_frame *frame = NULL;
    ferry_capture_options options = {.struct_size = sizeof options, .frames = 2};
    assert_ok(ferry_capture_create(context, &options, &capture));
    assert_status(ferry_capture_next(capture, MILLISECOND, &frame), FERRY_PENDING);
    for (uint64_t i = 0; i < 5; i++)
        assert_status(ferry_capture_submit(capture, image, NULL, NULL, i),
                      i < 2 ? FERRY_OK : FERRY_ERROR_BUSY);
    assert_ok(ferry_capture_next(capture, FERRY_FOREVER, &frame));
    assert_fails(ferry_capture_submit(capture, image, NULL, NULL, 5), FERRY_ERROR_BUSY, "dropped");
    ferry_frame_release(frame);
    assert_ok(ferry_capture_submit(capture, image, NULL, NULL, 6));
    assert_ok(ferry_capture_next(capture, FERRY_FOREVER, &frame));
    ferry_frame_release(frame);
    assert_ok(ferry_capture_next(capture, FERRY_FOREVER, &frame));
    assert_ok(ferry_capture_submit(capture, image, NULL, NULL, 7));

    ferry_capture_stats stats = {.struct_size = sizeof stats};
    assert_ok(ferry_capture_read_stats(capture, &stats));
    assert_true(stats.submitted == 8 && stats.dropped == 4 && stats.delivered == 3 &&
                stats.waiting == 1);
    ferry_capture_release(capture);
    ferry_frame_info info = {.struct_size = sizeof info};
    assert_ok(ferry_frame_describe(frame, &info));
    assert_true(info.sequence == 6 && info.tag == 6 && row_is(&info, 15, 51));
    ferry_frame_release(frame);
}

static void *release_soon(void *unused)
{
    (void)unused;
    sleep_ms(50);
    app->release(0);
    return NULL;
}

TEST(a_capture_that_waits_for_ever_outlasts_downloads_that_fill_the_frames)
{
    if (has_capability(FERRY_CAPABILITY_OWNS_THREAD))
        skip_because("only the API's own thread could let the downloads go");
    reopen((ferry_open_options){.frame_bytes = 7 * MIB / 4});
    ferry_image *image = new_canvas(512, 512);
    ferry_capture *capture = NULL;
    ferry_capture_options options = {.struct_size = sizeof options, .wait_ns = FERRY_FOREVER};
    assert_ok(ferry_capture_create(context, &options, &capture));
    ferry_ticket ticket = held_ticket();
    assert_ok(ferry_image_download(new_host(MIB), MIB, image, NULL, NULL, &ticket));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, release_soon, NULL), 0);
    ferry_status status = ferry_capture_submit(capture, image, NULL, NULL, 0);
    pthread_join(thread, NULL);
    ferry_capture_release(capture);
    assert_ok(status);
    assert_lands(ticket);
}
