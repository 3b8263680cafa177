/* On every version, nothing waits for the device, and a failure has the HRESULT's name. */
#include "rigs/d3d/spy.h"
#include "support/fixture.h"

#include <string.h>

#define SIDE 64
#define BYTES (SIDE * SIDE * 4)

static const d3d_rig *d3d(void)
{
    return (const d3d_rig *)app;
}

static ferry_image *new_canvas(uint32_t side, uint32_t samples)
{
    return new_image((ferry_image_info){
        .format = FERRY_FORMAT_RGBA8, .width = side, .height = side, .samples = samples});
}

static void paint_grey(ferry_image *image, uint8_t grey)
{
    app->paint(image, REGION(.width = SIDE, .height = SIDE), (uint8_t[]){grey, grey, grey, grey});
}

/* The device is not held, but really at work. That it still is afterwards shows that no call waited
 * for it. If it was not, it may have been quick, and gets more to do. */
TEST(poll_says_pending_without_blocking_while_the_device_is_busy)
{
    ferry_image *heavy = new_canvas(2048, 1);
    ferry_image *image = new_canvas(SIDE, 1);
    unsigned char *host = new_pageable(BYTES);
    ferry_ticket ticket = 0;
    paint_grey(image, 0);
    assert_ok(ferry_image_download(host, BYTES, image, NULL, NULL, &ticket));
    assert_lands(ticket);
    bool shown = false;
    for (uint8_t turn = 1; turn <= 8 && !shown; turn++) {
        paint_grey(image, turn);
        d3d()->keep_busy(heavy, 16U << turn);
        assert_ok(ferry_image_download(host, BYTES, image, NULL, NULL, &ticket));
        bool pending = true;
        for (int polls = 0; polls < 20; polls++)
            pending &=
                ferry_poll(ticket) == FERRY_PENDING && ferry_progress(context) == FERRY_PENDING;
        bool untouched = host[0] == turn - 1;
        shown = d3d()->is_busy() && pending;
        assert_true(untouched || !shown);
        assert_lands(ticket);
        assert_all(host, turn, BYTES);
    }
    assert_true(shown);
}

static void capture_frames(ferry_capture *capture, ferry_image *image, unsigned count)
{
    for (unsigned submitted = 0, taken = 0; taken < count;) {
        if (submitted < count && submitted - taken < 3) {
            paint_grey(image, (uint8_t)submitted);
            assert_ok(ferry_capture_submit(capture, image, NULL, NULL, submitted++));
            continue;
        }
        ferry_frame *frame = NULL;
        ferry_frame_info info = {.struct_size = sizeof info};
        await(ferry_capture_next(capture, 0, &frame) != FERRY_PENDING);
        assert_ok(ferry_frame_describe(frame, &info));
        assert_int_equal(info.tag, taken);
        assert_all((const char *)info.pixels + (SIDE - 1) * info.row_pitch, (uint8_t)taken++,
                   SIDE * 4);
        ferry_frame_release(frame);
    }
}

TEST(steady_capture_creates_nothing_and_makes_no_waiting_call)
{
    size_t at_first = spy.created;
    for (uint32_t samples = 1; samples <= 4; samples *= 4) {
        ferry_image *image = new_canvas(SIDE, samples);
        ferry_capture *capture = NULL;
        assert_ok(ferry_capture_create(context, NULL, &capture));
        size_t waits = spy.waits;
        app->hold(0); /* so that three frames are in flight at once, as they may be later */
        for (unsigned i = 0; i < 3; i++)
            assert_ok(ferry_capture_submit(capture, image, NULL, NULL, i));
        app->release(0);
        for (unsigned i = 0; i < 3; i++) {
            ferry_frame *frame = NULL;
            assert_ok(ferry_capture_next(capture, FERRY_FOREVER, &frame));
            ferry_frame_release(frame);
        }
        assert_true(spy.created > at_first);

        size_t created = spy.created;
        capture_frames(capture, image, 60);
        assert_int_equal(spy.created, created);
        assert_int_equal(spy.waits, waits);
        ferry_capture_release(capture);
    }
}

static const ferry_conversion nv12 = {sizeof nv12, FERRY_FORMAT_NV12, .range = FERRY_RANGE_FULL,
                                      .flags = FERRY_CONVERT_ON_DEVICE};

static ferry_converter convert_grey(ferry_image *image, uint8_t grey)
{
    ferry_frame *frame = NULL;
    ferry_frame_info info = {.struct_size = sizeof info};
    ferry_ticket ticket = 0;
    paint_grey(image, grey);
    assert_ok(ferry_image_borrow(image, REGION(.conversion = &nv12), NULL, &frame, &ticket));
    assert_lands(ticket);
    assert_ok(ferry_frame_describe(frame, &info));
    assert_all(info.planes[0], grey, SIDE * SIDE);
    assert_all(info.planes[1], 128, SIDE * SIDE / 2);
    ferry_frame_release(frame);
    return info.converter;
}

TEST(steady_conversion_creates_nothing_and_makes_no_waiting_call)
{
    bool has_shader = strcmp(app->name, "d3d11") == 0 || strcmp(app->name, "d3d12") == 0;
    ferry_converter expected = has_shader ? FERRY_CONVERTER_DEVICE : FERRY_CONVERTER_WORKERS;
    ferry_image *image = new_canvas(SIDE, 4);
    size_t waits = spy.waits;
    size_t created = 0;
    for (uint8_t grey = 0; grey < 20; grey++) {
        if (grey == 10)
            created = spy.created;
        assert_int_equal(convert_grey(image, grey), expected);
    }
    assert_int_equal(spy.created, created);
    assert_int_equal(spy.waits, waits);
}

TEST(buffers_and_uploads_make_no_waiting_call_either)
{
    const unsigned char *source = new_random_host(6 * MIB, 1);
    unsigned char *back = new_host(6 * MIB);
    ferry_buffer *buffer = new_buffer(6 * MIB);
    ferry_image *image = new_canvas(SIDE, 1);
    size_t waits = spy.waits;
    for (int round = 0; round < 4; round++) {
        assert_ok(ferry_image_upload(image, NULL, source, BYTES, NULL, NULL));
        upload(buffer, 0, source, 6 * MIB, NULL);
        assert_lands(download(back, buffer, 0, 6 * MIB, NULL));
    }
    assert_same(back, source, 6 * MIB);
    assert_int_equal(spy.waits, waits);
}

TEST(a_loss_has_the_name_of_its_hresult)
{
    ferry_image *image = new_canvas(SIDE, 1);
    unsigned char *host = new_pageable(BYTES);
    ferry_ticket ticket = 0;
    app->hold(0);
    paint_grey(image, 51);
    assert_ok(ferry_image_download(host, BYTES, image, NULL, NULL, &ticket));
    app->lose_device();
    assert_fails(ferry_wait(ticket, FERRY_FOREVER), FERRY_ERROR_DEVICE_LOST, d3d()->loss);
    assert_all(host, 0, BYTES);
    assert_fails(ferry_image_download(host, BYTES, image, NULL, NULL, NULL),
                 FERRY_ERROR_DEVICE_LOST, d3d()->loss);
    ferry_context *other = NULL;
    assert_fails(app->attach(NULL, &other), FERRY_ERROR_DEVICE_LOST, d3d()->loss);
    restart();
}

static bool always(void)
{
    return true;
}

TEST(a_failed_call_has_the_name_of_its_hresult)
{
    const struct {
        HRESULT result;
        ferry_status status;
        const char *words;
    } cases[] = {
        {E_OUTOFMEMORY, FERRY_ERROR_NO_MEMORY, "failed with E_OUTOFMEMORY (0x8007000E)"},
        {E_INVALIDARG, FERRY_ERROR_DRIVER, "failed with E_INVALIDARG"},
        {DXGI_ERROR_INVALID_CALL, FERRY_ERROR_DRIVER, "failed with DXGI_ERROR_INVALID_CALL"},
        {(HRESULT)0x88990001, FERRY_ERROR_DRIVER, "0x88990001"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_buffer *buffer = NULL;
        spy.failure = cases[i].result;
        app->set_fault_source(always);
        ferry_status status = ferry_buffer_create(context, KIB, &buffer);
        app->set_fault_source(NULL);
        assert_fails(status, cases[i].status, cases[i].words);
    }
}

TEST(an_impossible_image_is_refused_with_its_shape)
{
    ferry_image *image = NULL;
    ferry_image_info info = {sizeof info, FERRY_FORMAT_RGBA8, 64, 64, .samples = 7};
    assert_fails(ferry_image_create(context, &info, &image), FERRY_ERROR_UNSUPPORTED,
                 "7 samples: ");
    info.samples = 1;
    spy.failure = E_INVALIDARG;
    app->set_fault_source(always);
    ferry_status status = ferry_image_create(context, &info, &image);
    app->set_fault_source(NULL);
    assert_fails(status, FERRY_ERROR_UNSUPPORTED, "E_INVALIDARG");
    info = (ferry_image_info){sizeof info, FERRY_FORMAT_RGB8, 64, .height = 64};
    assert_fails(ferry_image_create(context, &info, &image), FERRY_ERROR_UNSUPPORTED, "RGB8");
}

TEST(close_gives_up_every_reference_though_handles_are_left)
{
    close_context();
    size_t objects = app->live_objects();
    reopen((ferry_open_options){0});
    ferry_image *image = new_canvas(SIDE, 4);
    ferry_frame *frame = NULL;
    ferry_ticket ticket = 0;
    upload(new_buffer(KIB), 0, new_host(KIB), KIB, NULL);
    assert_ok(ferry_image_borrow(image, NULL, NULL, &frame, &ticket));
    assert_lands(ticket);
    assert_ok(ferry_image_download(new_pageable(BYTES), BYTES, image, REGION(.conversion = &nv12),
                                   NULL, &ticket));
    assert_lands(ticket);
    assert_true(app->live_objects() > objects);
    close_context();
    assert_int_equal(app->live_objects(), objects);
    ferry_frame_release(frame);
}
