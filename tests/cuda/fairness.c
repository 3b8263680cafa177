/* Queues share the copy workers. That is the core's doing, so one API is enough to show it. */
#include "support/fixture.h"

#include <string.h>

/* True if a small upload, submitted once the image's first pixel has arrived, lands before its
 * last. */
static bool overtakes(ferry_image *image, volatile unsigned char *pixels, size_t size)
{
    ferry_buffer *buffer = new_buffer(MIB);
    ferry_queue *beside = new_queue();
    const unsigned char *small = new_pageable(MIB);
    ferry_ticket large = 0;
    memset((void *)pixels, 0, size);
    assert_ok(ferry_image_download((void *)pixels, size, image, NULL, NULL, &large));
    while (!pixels[MIB])
        continue;
    assert_lands(upload(buffer, 0, small, MIB, OPTIONS(.queue = beside)));
    bool sooner = !pixels[size - 16 * MIB];
    assert_lands(large);
    return sooner;
}

TEST(a_small_transfer_does_not_wait_for_all_of_an_image_on_another_queue)
{
#ifdef __SANITIZE_THREAD__
    skip_because("it watches pixels arrive, which is a race");
#endif
    size_t size = 128 * MIB;
    unsigned char *pixels = memset(new_pageable(size), 7, size);
    ferry_image *image =
        new_image((ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 8192, .height = 4096});
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_upload(image, NULL, pixels, size, NULL, &ticket));
    assert_lands(ticket);
    bool sooner = false;
    for (int tries = 0; tries < 200 && !sooner; tries++) /* this thread may be kept off the CPU */
        sooner = overtakes(image, pixels, size);
    assert_true(sooner);
}
