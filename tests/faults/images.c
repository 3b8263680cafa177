#include "faults/sweep.h"

#include <stdlib.h>
#include <string.h>

#define WIDTH 512
#define ROW (WIDTH * 4)
#define TALL 400 /* rows that do not fit a frame, within the sweep's limit */

static unsigned char source[ROW * TALL];
static unsigned char back[sizeof source];
static uint64_t seed;

static bool round_trip(ferry_image *image, uint32_t rows)
{
    const ferry_image_region *region = REGION(.height = rows);
    ferry_ticket up = 0;
    ferry_ticket down = 0;
    fill_randomly(source, (size_t)rows * ROW, ++seed);
    memset(back, 0, sizeof back);
    if (ferry_image_upload(image, region, source, sizeof source, NULL, &up) != FERRY_OK ||
        ferry_wait(up, FERRY_FOREVER) != FERRY_OK)
        return false;
    bool accepted = ferry_image_download(back, sizeof back, image, region, NULL, &down) == FERRY_OK;
    if (!accepted || ferry_wait(down, FERRY_FOREVER) != FERRY_OK) {
        for (size_t i = 0; i < sizeof back; i++) {
            if (back[i] != 0 && (!accepted || back[i] != source[i]))
                fail_msg("byte %zu is neither the old one nor the new", i);
        }
        return false;
    }
    assert_same(back, source, (size_t)rows * ROW);
    return true;
}

static bool capture_one(ferry_context *own, ferry_image *image)
{
    ferry_capture *capture = NULL;
    ferry_frame *frame = NULL;
    ferry_frame_info info = {.struct_size = sizeof info};
    bool right = ferry_capture_create(own, NULL, &capture) == FERRY_OK &&
                 ferry_capture_submit(capture, image, REGION(.height = 1), NULL, 0) == FERRY_OK &&
                 ferry_capture_next(capture, FERRY_FOREVER, &frame) == FERRY_OK;
    if (right) {
        assert_ok(ferry_frame_describe(frame, &info));
        assert_same(info.pixels, source, ROW);
    }
    ferry_capture_release(capture);
    ferry_frame_release(frame);
    return right;
}

static bool move_images(ferry_context *own)
{
    ferry_image *image = NULL;
    ferry_image_info info = {
        .struct_size = sizeof info, .format = FERRY_FORMAT_RGBA8, .width = WIDTH, .height = TALL};
    bool right = ferry_image_create(own, &info, &image) == FERRY_OK && round_trip(image, 3) &&
                 capture_one(own, image) && round_trip(image, TALL);
    ferry_image_release(image);
    return right;
}

static bool convert_white(ferry_image *image, uint32_t flags)
{
    ferry_conversion nv12 = {
        .struct_size = sizeof nv12, .format = FERRY_FORMAT_NV12, .flags = flags};
    ferry_frame *frame = NULL;
    ferry_frame_info info = {.struct_size = sizeof info};
    ferry_ticket ticket = 0;
    bool right =
        ferry_image_borrow(image, REGION(.conversion = &nv12), NULL, &frame, &ticket) == FERRY_OK &&
        ferry_wait(ticket, FERRY_FOREVER) == FERRY_OK;
    if (right) {
        assert_ok(ferry_frame_describe(frame, &info));
        assert_all(info.planes[0], 235, 16);
        assert_all(info.planes[1], 128, 8);
    }
    ferry_frame_release(frame);
    return right;
}

static bool convert_images(ferry_context *own)
{
    ferry_image *image = NULL;
    ferry_image_info info = {
        .struct_size = sizeof info, .format = FERRY_FORMAT_RGBA8, .width = 4, .height = 4};
    ferry_ticket up = 0;
    memset(source, 0xFF, 64);
    /* Direct3D 12 compiles the shader in each round, so only a TEST_FILTER brings that in. */
    bool workers_only = strcmp(app->name, "d3d12") == 0 && !getenv("TEST_FILTER");
    bool right = ferry_image_create(own, &info, &image) == FERRY_OK &&
                 ferry_image_upload(image, NULL, source, 64, NULL, &up) == FERRY_OK &&
                 ferry_wait(up, FERRY_FOREVER) == FERRY_OK &&
                 (workers_only || convert_white(image, FERRY_CONVERT_ON_DEVICE)) &&
                 convert_white(image, FERRY_CONVERT_ON_WORKERS);
    ferry_image_release(image);
    return right;
}

TEST(no_fault_makes_a_conversion_leak_hang_or_lie)
{
    NEEDS(write_image);
    if (route != FERRY_ROUTE_AUTO)
        skip_because("conversions have no other ways");
    if (strncmp(app->name, "vulkan", 6) == 0 && !getenv("TEST_FILTER"))
        skip_because("it compiles the shader hundreds of times; name it in TEST_FILTER to run it");
    sweep_faults(convert_images);
}

TEST(no_fault_makes_an_image_transfer_leak_hang_or_lie)
{
    NEEDS(write_image);
    if (route != FERRY_ROUTE_AUTO && route != FERRY_ROUTE_STAGED)
        skip_because("images have no other ways");
    sweep_faults(move_images);
}
