/* The other sweeps' frames are too small to go by the transfer queue. */
#include "faults/sweep.h"

#include <string.h>

#define SIDE 512

static unsigned char source[SIDE * SIDE * 4];
static uint64_t seed;

static bool borrow_and_check(ferry_image *image)
{
    ferry_frame *frame = NULL;
    ferry_ticket ticket = 0;
    ferry_frame_info info = {.struct_size = sizeof info};
    bool right = ferry_image_borrow(image, NULL, NULL, &frame, &ticket) == FERRY_OK &&
                 ferry_wait(ticket, FERRY_FOREVER) == FERRY_OK;
    if (right) {
        assert_ok(ferry_frame_describe(frame, &info));
        assert_same(info.pixels, source, sizeof source);
    }
    ferry_frame_release(frame);
    return right;
}

static bool borrow_twice(ferry_context *own)
{
    ferry_image *image = NULL;
    ferry_image_info info = {
        .struct_size = sizeof info, .format = FERRY_FORMAT_RGBA8, .width = SIDE, .height = SIDE};
    if (ferry_image_create(own, &info, &image) != FERRY_OK)
        return false;
    fill_randomly(source, sizeof source, ++seed);
    pause_faults(true);
    app->write_image(image, 0, source);
    pause_faults(false);
    bool first = borrow_and_check(image); /* what a failure leaves must not spoil the second */
    bool second = borrow_and_check(image);
    ferry_image_release(image);
    return first && second;
}

TEST(no_fault_makes_a_bounced_frame_leak_hang_or_lie)
{
    if (strcmp(device.api, "vulkan") != 0)
        skip_because("only Vulkan bounces frames");
    if (route != FERRY_ROUTE_AUTO)
        skip_because("images have one route");
    sweep_faults(borrow_twice);
}
