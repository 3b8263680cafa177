/* A conversion is a transfer like any other: in order, within limits, and refused when it is wrong.
 */
#include "conversion/reference.h"

#include <string.h>

#define TO(name, ...) CONVERSION(.format = FERRY_FORMAT_##name, __VA_ARGS__)
#define NV12 CONVERSION(.format = FERRY_FORMAT_NV12, .range = FERRY_RANGE_FULL)

static ferry_image *new_canvas(ferry_image_info info)
{
    NEEDS(paint);
    info.format = FERRY_FORMAT_RGBA8;
    return new_image(info);
}

static void paint_grey(ferry_image *image, uint32_t width, uint32_t height, uint8_t grey)
{
    app->paint(image, REGION(.width = width, .height = height), (uint8_t[]){grey, grey, grey, 255});
}

static void assert_grey(const void *nv12, size_t pixels, uint8_t grey)
{
    assert_all(nv12, grey, pixels);
    assert_all((const uint8_t *)nv12 + pixels, 128, pixels / 2);
}

TEST(a_conversion_has_the_pixels_of_its_call_and_does_not_wait_for_them)
{
    NEEDS(hold);
    const size_t pixels = (size_t)256 * 128;
    ferry_image *image = new_canvas((ferry_image_info){.width = 256, .height = 128});
    unsigned char *host = new_pageable(4 * pixels * 3 / 2);
    ferry_ticket tickets[4];
    for (int held = 0; held < 2; held++) { /* the first round allocates the frames */
        if (held)
            app->hold(0);
        for (uint32_t i = 0; i < COUNT(tickets); i++) {
            paint_grey(image, 256, 128, (uint8_t)(51 * i + (uint32_t)held));
            const ferry_conversion *conversion =
                TO(NV12, .range = FERRY_RANGE_FULL, .flags = i % 2);
            assert_ok(ferry_image_download(host + i * pixels * 3 / 2, pixels * 3 / 2, image,
                                           REGION(.conversion = conversion), NULL, &tickets[i]));
        }
        paint_grey(image, 256, 128, 255);
        if (held)
            assert_status(ferry_wait(tickets[0], 5 * MILLISECOND), FERRY_PENDING);
        app->release(0);
        for (uint32_t i = 0; i < COUNT(tickets); i++) {
            assert_lands(tickets[i]);
            assert_grey(host + i * pixels * 3 / 2, pixels, (uint8_t)(51 * i + (uint32_t)held));
        }
    }
    app->finish(0);
}

TEST(by_default_only_a_gpu_converts_and_no_call_waits_for_its_kernel)
{
    NEEDS(hold);
    picture source = new_picture(FERRY_FORMAT_RGBA8, 6, 6);
    ferry_conversion plain = {.struct_size = sizeof plain, .format = FERRY_FORMAT_NV12};
    const ferry_image_region *region = REGION(.conversion = &plain);
    ferry_frame *frame = NULL;
    ferry_ticket ticket = 0;
    ferry_frame_info info = {.struct_size = sizeof info};
    check_borrow(&source, REGION(.conversion = TO(NV12, .flags = FERRY_CONVERT_ON_WORKERS)));
    app->hold(0);
    assert_ok(ferry_image_borrow(source.image, region, NULL, &frame, &ticket));
    app->release(0);
    assert_lands(ticket);
    assert_ok(ferry_frame_describe(frame, &info));
    check_samples(&source, region, info.planes, info.row_pitches);
    ferry_frame_release(frame);
    reclaim_kept_memory(); /* which waits for the thread that loads kernels */
    assert_int_equal(check_borrow(&source, region), device.kind == FERRY_DEVICE_CPU
                                                        ? FERRY_CONVERTER_WORKERS
                                                        : expected_converter());
}

TEST(a_conversion_behind_an_upload_or_a_dependency_reads_when_its_turn_comes)
{
    NEEDS(hold);
    picture source = new_picture(FERRY_FORMAT_RGBA8, 30, 20);
    size_t size = (size_t)30 * 20 * 4;
    check_borrow(&source, REGION(.conversion = NV12)); /* loads the kernel before the hold */
    source.texels = new_random_host(size, 7);
    ferry_ticket held = held_ticket();
    ferry_queue *queue = new_queue();
    assert_ok(ferry_image_upload(source.image, NULL, source.texels, size,
                                 OPTIONS(.queue = queue, .after = &held, .after_count = 1), NULL));
    ferry_conversion conversion = *TO(I420, .width = 11, .height = 7);
    const ferry_image_region *region = REGION(.conversion = &conversion);
    ferry_frame *frame = NULL;
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_borrow(source.image, region, OPTIONS(.queue = queue), &frame, &ticket));
    memset(&conversion, 0xFF, sizeof conversion); /* it was read in the call */
    assert_status(ferry_poll(ticket), FERRY_PENDING);
    app->release(0);
    assert_lands(ticket);
    ferry_frame_info info = {.struct_size = sizeof info};
    assert_ok(ferry_frame_describe(frame, &info));
    conversion = *TO(I420, .width = 11, .height = 7);
    check_samples(&source, region, info.planes, info.row_pitches);
    ferry_frame_release(frame);
}

/* Large enough to take Vulkan's bounce buffer, whose commands must follow the conversion. */
TEST(a_capture_converts_each_frame_as_asked_and_reuses_its_memory)
{
    ferry_converter usual = expected_converter();
    ferry_image *image = new_canvas((ferry_image_info){.width = 1024, .height = 700});
    ferry_capture *capture = NULL;
    assert_ok(ferry_capture_create(context, NULL, &capture));
    uint64_t created = current_stats().frames_created;
    for (uint32_t i = 0; i < 4; i++) {
        bool full = i != 2;
        paint_grey(image, 1024, 700, i % 2 ? 255 : 0);
        assert_ok(ferry_capture_submit(capture, image,
                                       REGION(.conversion = TO(NV12, .range = full)), NULL, i));
        ferry_frame *frame = NULL;
        ferry_frame_info info = {.struct_size = sizeof info};
        assert_ok(ferry_capture_next(capture, FERRY_FOREVER, &frame));
        assert_ok(ferry_frame_describe(frame, &info));
        assert_true(info.sequence == i && info.converter == usual);
        assert_grey(info.pixels, (size_t)1024 * 700, !full ? 16 : i % 2 ? 255 : 0);
        ferry_frame_release(frame);
    }
    assert_int_equal(current_stats().frames_created, created + 1);
    ferry_capture_release(capture);
}

TEST(samples_are_resolved_before_they_are_converted)
{
    ferry_image *image = new_canvas((ferry_image_info){.width = 20, .height = 10, .samples = 4});
    paint_grey(image, 20, 10, 102);
    unsigned char nv12[300];
    ferry_ticket ticket = 0;
    assert_ok(
        ferry_image_download(nv12, sizeof nv12, image, REGION(.conversion = NV12), NULL, &ticket));
    assert_lands(ticket);
    assert_grey(nv12, 200, 102);
}

TEST(one_layer_of_an_array_is_converted)
{
    ferry_image *image = new_image(
        (ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 9, .height = 9, .layers = 6});
    ferry_converter usual = expected_converter();
    const size_t layer = (size_t)9 * 9 * 4;
    unsigned char *texels = new_random_host(6 * layer, 6);
    app->write_image(image, 0, texels);
    picture source = {image, FERRY_FORMAT_RGBA8, 9, 9, texels + 4 * layer};
    assert_int_equal(check_download(&source, REGION(.z = 4, .depth = 1, .conversion = NV12)),
                     usual);
    assert_fails(ferry_image_download(texels, layer, image, REGION(.conversion = NV12), NULL, NULL),
                 FERRY_ERROR_INVALID, "one slice or layer");
}

TEST(a_converted_frame_counts_its_source_against_the_limit)
{
    reopen((ferry_open_options){.frame_bytes = MIB});
    ferry_image *image = new_canvas((ferry_image_info){.width = 600, .height = 600});
    paint_grey(image, 600, 600, 51);
    const ferry_conversion *small = TO(NV12, .width = 60, .height = 60, .range = FERRY_RANGE_FULL);
    const ferry_image_region *part = REGION(.height = 250, .conversion = small);
    unsigned char *host = new_pageable(5400);
    ferry_frame *frames[2] = {0};
    ferry_ticket ticket = 0;
    assert_fails(ferry_image_download(host, 5400, image, REGION(.conversion = small), NULL, NULL),
                 FERRY_ERROR_NO_MEMORY, "never be converted");
    assert_ok(ferry_image_borrow(image, part, NULL, &frames[0], &ticket));
    assert_fails(ferry_image_borrow(image, part, NULL, &frames[1], NULL), FERRY_ERROR_BUSY,
                 "limit");
    assert_fails(ferry_image_download(host, 5400, image, part, NULL, NULL), FERRY_ERROR_BUSY,
                 "limit");
    assert_all(host, 0, 5400);
    assert_lands(ticket);
    ferry_frame_release(frames[0]);
    assert_ok(ferry_image_download(host, 5400, image, part, NULL, &ticket));
    assert_lands(ticket);
    assert_grey(host, 3600, 51);
    assert_in_range(current_stats().frame_bytes, 600000, MIB);
}

TEST(planes_follow_each_other_with_the_alignment_asked_for)
{
    ferry_image *image =
        new_image((ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 35, .height = 5});
    const struct {
        const ferry_conversion *conversion;
        size_t size, offsets[3], pitches[3];
    } cases[] = {
        {NULL, 700, {0}, {140}},
        {NV12, 283, {0, 175}, {35, 36}},
        {TO(P010, .alignment = 64), 968, {0, 640}, {128, 128}},
        {TO(I420, .alignment = 16, .row_pitches = {37}), 370, {0, 192, 288}, {37, 32, 32}},
        {TO(I420, .offsets = {0, 229, 175}), 283, {0, 229, 175}, {35, 18, 18}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_image_layout layout = {.struct_size = sizeof layout};
        assert_ok(ferry_image_measure(image, REGION(.conversion = cases[i].conversion), &layout));
        assert_int_equal(layout.size, cases[i].size);
        assert_memory_equal(layout.offsets, cases[i].offsets, sizeof layout.offsets);
        assert_memory_equal(layout.row_pitches, cases[i].pitches, sizeof layout.row_pitches);
    }
}

static void check_refused(ferry_format format, const ferry_image_region *region,
                          ferry_status status, const char *words)
{
    ferry_image *image =
        try_new_image((ferry_image_info){.format = format, .width = 8, .height = 8});
    unsigned char host[1024] = {0};
    ferry_frame *frame = NULL;
    ferry_image_layout layout = {.struct_size = sizeof layout};
    if (!image)
        return;
    assert_fails(ferry_image_download(host, sizeof host, image, region, NULL, NULL), status, words);
    assert_fails(ferry_image_borrow(image, region, NULL, &frame, NULL), status, words);
    assert_fails(ferry_image_measure(image, region, &layout), status, words);
    assert_null(frame);
    assert_all(host, 0, sizeof host);
}

TEST(a_conversion_that_makes_no_sense_is_refused_with_its_cause_and_writes_nothing)
{
    const ferry_format rgba = FERRY_FORMAT_RGBA8;
    const ferry_status invalid = FERRY_ERROR_INVALID, unsupported = FERRY_ERROR_UNSUPPORTED;
    const struct {
        ferry_format source;
        ferry_status status;
        const ferry_conversion *conversion;
        const char *words;
    } cases[] = {
        {FERRY_FORMAT_D32F, unsupported, NV12, "depth has no colour"},
        {FERRY_FORMAT_BC1, unsupported, NV12, "compressed"},
        {FERRY_FORMAT_RG8, unsupported, NV12, "no red, green and blue"},
        {FERRY_FORMAT_R32F, unsupported, NV12, "no red, green and blue"},
        {FERRY_FORMAT_RGBA32, unsupported, NV12, "no red, green and blue"},
        {rgba, unsupported, TO(D32F, .flags = 0), "not depth"},
        {rgba, unsupported, TO(RGBA16F, .flags = 0), "a conversion gives"},
        {rgba, invalid, TO(NONE, .flags = 0), "no format"},
        {rgba, invalid, TO(NV12, .width = 4), "size of zero"},
        {rgba, FERRY_ERROR_OUT_OF_RANGE, TO(NV12, .width = 32769, .height = 1), "longest side"},
        {rgba, invalid, TO(NV12, .matrix = 3), "no ferry_matrix"},
        {rgba, invalid, TO(NV12, .range = 2), "no ferry_range"},
        {rgba, invalid, TO(NV12, .siting = 3), "no ferry_siting"},
        {rgba, invalid, TO(NV12, .flags = 4), "unknown bits"},
        {rgba, invalid, TO(NV12, .flags = 3), "both the workers and the device"},
        {rgba, invalid, TO(NV12, .alignment = 24), "power of two"},
        {rgba, invalid, TO(NV12, .row_pitches = {0, 7}), "plane 1 is too small"},
        {rgba, invalid, TO(NV12, .offsets = {0, 63}), "plane 0 is too small"},
        {rgba, invalid, TO(I420, .offsets = {0, 64}), "is too small"},
        {rgba, invalid, TO(NV12, .row_pitches = {0, 0, 8}), "no plane 2"},
        {rgba, FERRY_ERROR_OUT_OF_RANGE, TO(NV12, .row_pitches = {SIZE_MAX / 2}), "overflow"},
        {rgba, FERRY_ERROR_OUT_OF_RANGE, TO(NV12, .offsets = {0, SIZE_MAX}), "overflow"},
        {rgba, invalid, &(ferry_conversion){.format = FERRY_FORMAT_NV12}, "struct_size"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check_refused(cases[i].source, REGION(.conversion = cases[i].conversion), cases[i].status,
                      cases[i].words);
    check_refused(rgba, REGION(.row_pitch = 64, .conversion = NV12), invalid, "row_pitches");
    check_refused(FERRY_FORMAT_R32F,
                  REGION(.flags = FERRY_IMAGE_SWAP_RED_BLUE, .conversion = TO(D32F, .flags = 0)),
                  unsupported, "to swap");

    ferry_image_info info = {.struct_size = sizeof info, .format = rgba, .width = 8, .height = 8};
    ferry_image *image = new_image(info);
    unsigned char host[256] = {0};
    assert_fails(ferry_image_download(host, 95, image, REGION(.conversion = NV12), NULL, NULL),
                 FERRY_ERROR_OUT_OF_RANGE, "covers 96 bytes");
    assert_fails(ferry_image_upload(image, REGION(.conversion = NV12), host, 256, NULL, NULL),
                 unsupported, "not an upload");
    info.format = FERRY_FORMAT_NV12;
    assert_fails(ferry_image_create(context, &info, &image), unsupported, "only a conversion");
    assert_all(host, 0, sizeof host);
    assert_int_equal(current_stats().frames_created, 0);
}

TEST(a_program_from_before_conversions_has_shorter_structs)
{
    picture source = new_picture(FERRY_FORMAT_RGBA8, 4, 4);
    ferry_image_region region = {.struct_size = offsetof(ferry_image_region, conversion),
                                 .conversion = NV12};
    ferry_frame_info info = {.struct_size = offsetof(ferry_frame_info, planes), .plane_count = 77};
    ferry_frame *frame = NULL;
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_borrow(source.image, &region, NULL, &frame, &ticket));
    assert_lands(ticket);
    assert_ok(ferry_frame_describe(frame, &info));
    assert_true(info.format == FERRY_FORMAT_RGBA8 && info.plane_count == 77);
    assert_same(info.pixels, source.texels, 16);
    ferry_frame_release(frame);
}

TEST(depth_of_24_bits_goes_through_a_capture_unconverted)
{
    picture source = new_picture(FERRY_FORMAT_D24, 301, 70);
    if (!source.image)
        skip_because(ferry_last_error());
    ferry_capture *capture = NULL;
    assert_ok(ferry_capture_create(context, NULL, &capture));
    for (uint32_t flip = 0; flip < 2; flip++) {
        ferry_frame *frame = NULL;
        ferry_frame_info info = {.struct_size = sizeof info};
        assert_ok(ferry_capture_submit(capture, source.image, REGION(.flags = flip), NULL, 0));
        assert_ok(ferry_capture_next(capture, FERRY_FOREVER, &frame));
        assert_ok(ferry_frame_describe(frame, &info));
        assert_true(info.format == FERRY_FORMAT_D24 && info.converter == FERRY_CONVERTER_NONE);
        assert_int_equal(info.row_pitch < 0, flip);
        for (ptrdiff_t y = 0; y < 70; y++)
            assert_same((const char *)info.pixels + y * info.row_pitch,
                        source.texels + (flip ? 69 - y : y) * 301 * 4, (size_t)301 * 4);
        ferry_frame_release(frame);
    }
    ferry_capture_release(capture);
}
