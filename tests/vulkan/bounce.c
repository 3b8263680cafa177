/* Large downloads, which a shader may read, and whose commands are submitted again. */
#include "vulkan/scene.h"

#define WIDTH 701
#define HEIGHT 603
#define ROW ((size_t)WIDTH * 4)

static const unsigned char *fill_with_noise(ferry_image *image, uint64_t seed)
{
    const unsigned char *texels = new_random_host(ROW * HEIGHT, seed);
    app->write_image(image, 0, texels);
    return texels;
}

static ferry_image *new_picture(ferry_format format)
{
    return new_image(
        (ferry_image_info){.format = format, .width = WIDTH, .height = HEIGHT, .levels = 2});
}

/* Each rectangle is as large as the others, so that they all pass through one frame. */
static void check_rectangle(ferry_image *image, const unsigned char *texels, uint32_t x, uint32_t y)
{
    const ferry_image_region *part =
        REGION(.x = x, .y = y, .width = WIDTH - 10, .height = HEIGHT - 10);
    size_t row = (size_t)part->width * 4;
    unsigned char *found = new_pageable(row * part->height);
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_download(found, row * part->height, image, part, NULL, &ticket));
    assert_lands(ticket);
    for (size_t i = 0; i < part->height; i++)
        assert_same(found + i * row, texels + (y + i) * ROW + (size_t)x * 4, row);
}

TEST(a_large_download_keeps_every_bit_with_the_shader_or_without)
{
    const ferry_format formats[] = {FERRY_FORMAT_RGBA8, FERRY_FORMAT_BGRA8, FERRY_FORMAT_R32};
    for (size_t i = 0; i < COUNT(formats); i++) {
        ferry_image *image = new_picture(formats[i]);
        check_rectangle(image, fill_with_noise(image, i), 7, 3);
    }
}

TEST(kept_commands_serve_only_the_image_and_rectangle_that_they_were_made_for)
{
    ferry_image *images[3];
    const unsigned char *texels[COUNT(images)];
    for (size_t i = 0; i < COUNT(images); i++)
        texels[i] = fill_with_noise(images[i] = new_picture(FERRY_FORMAT_RGBA8), i);
    uint64_t seed = 1;
    for (int turn = 0; turn < 24; turn++) {
        size_t i = random_below(&seed, COUNT(images));
        if (turn % 5 == 4)
            texels[i] = fill_with_noise(images[i], next_random(&seed));
        check_rectangle(images[i], texels[i], (uint32_t)random_below(&seed, 2) * 10, 0);
    }
    assert_int_equal(current_stats().frames_created, 1);
}

TEST(kept_commands_follow_a_change_of_layout)
{
    const VkImageLayout layouts[] = {READABLE, VK_IMAGE_LAYOUT_GENERAL};
    target screen = new_target(640, VK_IMAGE_LAYOUT_UNDEFINED);
    for (unsigned char i = 0; i < 8; i++) {
        VkImageLayout before = layouts[i % 2];
        VkImageLayout after = layouts[i / 2 % 2];
        vulkan_submit(draw(0, &screen, i, before));
        unsigned char *pixels = NULL;
        assert_lands(read_target(
            &screen, OPTIONS(.next = SYNC(.layout = before, .final_layout = after)), &pixels));
        assert_all(pixels, i, screen.size);
        assert_all(texels_of(&screen, after), i, screen.size);
    }
}

TEST(large_multisampled_frames_of_changing_shapes_are_resolved)
{
    for (uint8_t i = 0; i < 4; i++) {
        ferry_image_info info = {.format = FERRY_FORMAT_RGBA8,
                                 .width = i % 2 ? 512 : 640,
                                 .height = i % 2 ? 640 : 512,
                                 .samples = 4};
        target screen = {.image = new_image(info), .size = (size_t)512 * 640 * 4};
        app->paint(screen.image, REGION(.width = info.width, .height = info.height),
                   (const uint8_t[]){i, i, i, i});
        unsigned char *pixels = NULL;
        assert_lands(read_target(&screen, NULL, &pixels));
        assert_all(pixels, i, screen.size);
    }
}

TEST(a_conversion_keeps_to_the_layouts_and_refuses_signed_channels)
{
    ferry_conversion bgra = {
        .struct_size = sizeof bgra, .format = FERRY_FORMAT_BGRA8, .flags = FERRY_CONVERT_ON_DEVICE};
    const ferry_image_region *region = REGION(.conversion = &bgra);
    const ferry_extension *sync = SYNC(.layout = VK_IMAGE_LAYOUT_GENERAL, .final_layout = READABLE);
    unsigned char *pixels = new_pageable((size_t)512 * 512 * 4);
    for (uint32_t side = 64; side <= 512; side *= 8) {
        target screen = new_target(side, VK_IMAGE_LAYOUT_UNDEFINED);
        ferry_ticket ticket = 0;
        vulkan_submit(draw(0, &screen, (unsigned char)(side / 4), VK_IMAGE_LAYOUT_GENERAL));
        assert_ok(ferry_image_download(pixels, screen.size, screen.image, region,
                                       OPTIONS(.next = sync), &ticket));
        assert_lands(ticket);
        assert_string_equal(info_of(ticket).route_reason, "the device converts the image");
        assert_all(pixels, (unsigned char)(side / 4), screen.size);
        assert_all(texels_of(&screen, READABLE), (unsigned char)(side / 4), screen.size);
    }
    target normals = wrap_target((ferry_vulkan_image){.format = VK_FORMAT_R8G8B8A8_SNORM,
                                                      .usage = COPYABLE,
                                                      .layout = READABLE,
                                                      .width = 8,
                                                      .height = 8});
    assert_fails(ferry_image_download(pixels, normals.size, normals.image, region, NULL, NULL),
                 FERRY_ERROR_UNSUPPORTED, "signed");
}
