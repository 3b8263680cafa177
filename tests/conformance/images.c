/* Pixels arrive in the documented order, for every format, level, layer and region. */
#include "support/fixture.h"

#include <string.h>

#define GAP 0xEE

static uint32_t side_at(uint32_t side, uint32_t level)
{
    return side >> level ? side >> level : 1;
}

/* Random texels that survive a trip through any API: no NaNs, denormals or depths beyond 1. */
static unsigned char *random_texels(ferry_format format, size_t size, uint64_t seed)
{
    uint32_t keep = UINT32_MAX;
    uint32_t set = 0;
    if (format >= FERRY_FORMAT_R16F && format <= FERRY_FORMAT_RGBA16F)
        keep = 0x87FF87FF, set = 0x38003800;
    if ((format >= FERRY_FORMAT_R32F && format <= FERRY_FORMAT_RGBA32F) ||
        format == FERRY_FORMAT_D32F)
        keep = 0x007FFFFF, set = 0x3F000000;
    if (format == FERRY_FORMAT_RG11B10F)
        keep = 0x0FC3F87F, set = 0x701C0380;
    if (format == FERRY_FORMAT_D24)
        keep = 0xFFFFFF;
    size_t words = (size + 3) / 4;
    uint32_t *texels = (uint32_t *)new_pageable(words * 4);
    fill_randomly(texels, words * 4, seed);
    for (size_t i = 0; i < words; i++)
        texels[i] = (texels[i] & keep) | set;
    return (unsigned char *)texels;
}

/* One level of an image, and what it should hold. */
typedef struct model {
    ferry_image *image;
    ferry_format format;
    uint32_t level, width, height, depth;
    size_t row_bytes, rows, size;
    unsigned char *texels;
} model;

static model fill_level(ferry_image *image, uint32_t level)
{
    ferry_image_info info = {.struct_size = sizeof info};
    assert_ok(ferry_image_describe(image, &info));
    model made = {.image = image,
                  .format = info.format,
                  .level = level,
                  .width = side_at(info.width, level),
                  .height = side_at(info.height, level),
                  .depth = side_at(info.depth, level) * info.layers};
    made.row_bytes = ferry_format_row_bytes(info.format, made.width);
    made.rows = ferry_format_rows(info.format, made.height);
    made.size = made.row_bytes * made.rows * made.depth;
    made.texels = random_texels(info.format, made.size, level + made.size);
    app->write_image(image, level, made.texels);
    return made;
}

static ferry_ticket read_image(void *dst, size_t size, ferry_image *image,
                               const ferry_image_region *region)
{
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_download(dst, size, image, region, NULL, &ticket));
    return ticket;
}

static void check_level(const model *level)
{
    unsigned char *host = new_pageable(level->size);
    assert_lands(read_image(host, level->size, level->image, REGION(.level = level->level)));
    assert_same(host, level->texels, level->size);
}

static ferry_image_region random_region(const model *level, uint64_t *seed)
{
    uint32_t block = level->format >= FERRY_FORMAT_BC1 ? 4 : 1;
    uint32_t columns = (level->width + block - 1) / block;
    ferry_image_region part = {.struct_size = sizeof part, .level = level->level};
    part.x = (uint32_t)random_below(seed, columns) * block;
    part.y = (uint32_t)random_below(seed, level->rows) * block;
    part.z = (uint32_t)random_below(seed, level->depth);
    part.width = (1 + (uint32_t)random_below(seed, columns - part.x / block)) * block;
    part.height = (1 + (uint32_t)random_below(seed, level->rows - part.y / block)) * block;
    part.width = part.x + part.width > level->width ? level->width - part.x : part.width;
    part.height = part.y + part.height > level->height ? level->height - part.y : part.height;
    part.depth = 1 + (uint32_t)random_below(seed, level->depth - part.z);
    part.flags = block == 1 && random_below(seed, 2) ? FERRY_IMAGE_FLIP : 0;
    part.row_pitch = ferry_format_row_bytes(level->format, part.width) + random_below(seed, 9);
    part.slice_pitch =
        part.row_pitch * ferry_format_rows(level->format, part.height) + random_below(seed, 9);
    return part;
}

/* Copies between the model and the region's layout in host memory. */
static void copy_region(model *level, const ferry_image_region *part, unsigned char *host, bool up)
{
    size_t rows = ferry_format_rows(level->format, part->height);
    size_t bytes = ferry_format_row_bytes(level->format, part->width);
    for (size_t z = 0; z < part->depth; z++) {
        for (size_t y = 0; y < rows; y++) {
            size_t row =
                (part->z + z) * level->rows + ferry_format_rows(level->format, part->y) + y;
            unsigned char *texels = level->texels + row * level->row_bytes +
                                    ferry_format_row_bytes(level->format, part->x);
            unsigned char *place =
                host + z * part->slice_pitch + (part->flags ? rows - 1 - y : y) * part->row_pitch;
            memcpy(up ? texels : place, up ? place : texels, bytes);
        }
    }
}

static void check_random_regions(model *level, uint64_t seed, int count)
{
    for (int i = 0; i < count; i++) {
        ferry_image_region part = random_region(level, &seed);
        size_t size = part.slice_pitch * part.depth;
        unsigned char *expected = memset(new_pageable(size), GAP, size);
        unsigned char *found = memset(new_pageable(size), GAP, size);
        if (i % 2 == 1) {
            model fresh = *level;
            fresh.texels = random_texels(level->format, level->size, next_random(&seed));
            unsigned char *source = new_pageable(size);
            copy_region(&fresh, &part, source, false);
            copy_region(level, &part, source, true);
            assert_ok(ferry_image_upload(level->image, &part, source, size, NULL, NULL));
        }
        copy_region(level, &part, expected, false);
        assert_lands(read_image(found, size, level->image, &part));
        assert_same(found, expected, size);
    }
    check_level(level);
}

static bool part_can_be_read(ferry_image *image, const ferry_image_region *part)
{
    static unsigned char texels[256];
    ferry_ticket ticket = 0;
    ferry_status status = ferry_image_download(texels, sizeof texels, image, part, NULL, &ticket);
    if (status != FERRY_ERROR_UNSUPPORTED)
        assert_lands(ticket);
    return status == FERRY_OK;
}

static bool can_be_read(ferry_image *image)
{
    return part_can_be_read(image, REGION(.width = 4, .height = 4, .depth = 1));
}

TEST(every_format_that_the_api_has_moves_whole_and_in_parts)
{
    size_t supported = 0;
    for (ferry_format format = FERRY_FORMAT_R8; format <= FERRY_FORMAT_BC7; format++) {
        ferry_image *image =
            try_new_image((ferry_image_info){.format = format, .width = 52, .height = 36});
        model level = image ? fill_level(image, 0) : (model){0};
        if (!image || !can_be_read(image)) {
            print_message("%s is left out: %s\n", ferry_format_name(format), ferry_last_error());
            continue;
        }
        check_random_regions(&level, format, 4);
        supported++;
    }
    assert_true(supported >= 8);
}

static void check_every_level(ferry_image_info info)
{
    ferry_image *image = new_image(info);
    model levels[8];
    uint32_t count = info.levels ? info.levels : 1;
    for (uint32_t level = 0; level < count; level++)
        levels[level] = fill_level(image, level);
    if (!can_be_read(image) || (count > 1 && !part_can_be_read(image, REGION(.level = count - 1))))
        skip_because(ferry_last_error());
    for (uint32_t level = 0; level < count; level++)
        check_random_regions(&levels[level], level, 6);
}

TEST(each_mip_level_moves)
{
    check_every_level(
        (ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 67, .height = 19, .levels = 7});
}

TEST(compressed_levels_smaller_than_a_block_move)
{
    check_every_level(
        (ferry_image_info){.format = FERRY_FORMAT_BC1, .width = 40, .height = 24, .levels = 6});
}

TEST(each_layer_and_face_moves)
{
    check_every_level(
        (ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 16, .height = 16, .layers = 6});
}

TEST(each_slice_of_a_volume_moves)
{
    check_every_level(
        (ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 21, .height = 9, .depth = 5});
}

TEST(images_larger_than_the_frame_limit_move_in_bands)
{
    reopen((ferry_open_options){.frame_bytes = MIB, .route = FERRY_ROUTE_STAGED});
    const ferry_image_info shapes[] = {
        {.format = FERRY_FORMAT_RGBA8, .width = 1001, .height = 703},
        {.format = FERRY_FORMAT_RGBA8, .width = 400, .height = 301, .depth = 5},
        {.format = FERRY_FORMAT_RGBA8, .width = 400, .height = 400, .layers = 3},
        {.format = FERRY_FORMAT_BC3, .width = 1400, .height = 1100},
    };
    for (size_t i = 0; i < COUNT(shapes); i++) {
        ferry_image *image = try_new_image(shapes[i]);
        model level = image ? fill_level(image, 0) : (model){0};
        assert_true(image || i > 0);
        if (!image || !can_be_read(image))
            continue;
        check_random_regions(&level, i, 4);
        level.texels = random_texels(level.format, level.size, 99);
        assert_ok(ferry_image_upload(image, NULL, level.texels, level.size, NULL, NULL));
        check_level(&level);
        assert_in_range(current_stats().frame_bytes, 1, MIB);
    }
}

TEST(odd_sizes_fill_exact_buffers_that_end_at_a_guard_page)
{
    model small = fill_level(
        new_image((ferry_image_info){.format = FERRY_FORMAT_R32F, .width = 10, .height = 10}), 0);
    check_level(&small);
    ferry_image_info laptop = {.format = FERRY_FORMAT_RGB8, .width = 1366, .height = 768};
    ferry_image *image = try_new_image(laptop);
    laptop.format = FERRY_FORMAT_R8;
    model large = fill_level(image ? image : new_image(laptop), 0);
    check_level(&large);
}

TEST(red_and_blue_swap_in_both_directions)
{
    const struct {
        ferry_format format;
        unsigned char device[8];
        unsigned char host[8];
    } cases[] = {
        {FERRY_FORMAT_RGBA8, {1, 2, 3, 4}, {3, 2, 1, 4}},
        {FERRY_FORMAT_RGB8, {1, 2, 3}, {3, 2, 1}},
        {FERRY_FORMAT_RGBA16, {1, 2, 3, 4, 5, 6, 7, 8}, {5, 6, 3, 4, 1, 2, 7, 8}},
        {FERRY_FORMAT_RGB10A2, {0xFF, 0x07, 0x00, 0xC0}, {0x00, 0x04, 0xF0, 0xFF}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_image *image = try_new_image(
            (ferry_image_info){.format = cases[i].format, .width = 2000, .height = 4});
        assert_true(image || i > 0);
        if (!image || !can_be_read(image))
            continue;
        size_t bytes = ferry_format_row_bytes(cases[i].format, 1);
        size_t size = 8000 * bytes;
        unsigned char *swapped = new_pageable(size);
        unsigned char *found = new_pageable(size);
        for (size_t at = 0; at < size; at += bytes)
            memcpy(swapped + at, cases[i].host, bytes);
        const ferry_image_region *swapping = REGION(.flags = FERRY_IMAGE_SWAP_RED_BLUE);
        assert_ok(ferry_image_upload(image, swapping, swapped, size, NULL, NULL));
        assert_lands(read_image(found, size, image, NULL));
        for (size_t at = 0; at < size; at += bytes)
            assert_same(found + at, cases[i].device, bytes);
        assert_lands(read_image(found, size, image, swapping));
        assert_same(found, swapped, size);
    }
}

static const uint8_t colours[6][4] = {{255, 0, 0, 255},   {0, 255, 0, 255},   {0, 0, 255, 255},
                                      {255, 255, 0, 255}, {0, 255, 255, 255}, {255, 0, 255, 0}};

static void check_six_colours(uint32_t samples)
{
    NEEDS(paint);
    ferry_image *image = new_image((ferry_image_info){
        .format = FERRY_FORMAT_RGBA8, .width = 3, .height = 2, .samples = samples});
    for (uint32_t i = 0; i < 6; i++)
        app->paint(image, REGION(.x = i % 3, .y = i / 3, .width = 1, .height = 1), colours[i]);
    uint8_t whole[6][4];
    uint8_t flipped[6][4];
    uint8_t part[2][4];
    read_image(whole, sizeof whole, image, NULL);
    read_image(flipped, sizeof flipped, image, REGION(.flags = FERRY_IMAGE_FLIP));
    assert_lands(read_image(part, sizeof part, image, REGION(.x = 1, .y = 1)));
    assert_same(whole, colours, sizeof whole);
    assert_same(flipped, colours + 3, sizeof whole / 2);
    assert_same(flipped + 3, colours, sizeof whole / 2);
    assert_same(part, colours + 4, sizeof part);
}

TEST(six_rendered_colours_have_the_documented_order)
{
    check_six_colours(1);
}

TEST(a_multisampled_image_is_resolved)
{
    check_six_colours(4);
}

static void check_overdrawn_at_once(uint32_t side, const char *reason)
{
    NEEDS(paint);
    size_t size = (size_t)side * side * 4;
    const ferry_image_region *all = REGION(.width = side, .height = side);
    ferry_image *image =
        new_image((ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = side, .height = side});
    unsigned char *first = new_pageable(size);
    unsigned char *second = new_pageable(size);
    app->paint(image, all, (uint8_t[]){255, 255, 255, 255});
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_download(first, size, image, NULL, OPTIONS(.route = FERRY_ROUTE_STAGED),
                                   &ticket));
    app->paint(image, all, (uint8_t[]){51, 51, 51, 51});
    ferry_ticket later = read_image(second, size, image, NULL);
    app->paint(image, all, (uint8_t[]){0, 0, 0, 0});
    assert_status(ferry_cancel(later), FERRY_ERROR_BUSY);
    assert_lands(later);
    assert_non_null(strstr(info_of(ticket).route_reason, reason));
    assert_all(first, 255, size);
    assert_all(second, 51, size);
    app->finish(0); /* an image must outlive the drawing into it */
}

TEST(the_pixels_are_those_at_the_call)
{
    check_overdrawn_at_once(512, "pinned frame");
}

TEST(an_image_too_large_for_a_frame_is_snapshotted_at_the_call)
{
    if (!rig_is_hardware)
        reopen((ferry_open_options){.frame_bytes = 4 * MIB});
    check_overdrawn_at_once(rig_is_hardware ? 16384 : 1024, "snapshotted");
}

TEST(a_download_is_pending_while_the_device_is_busy)
{
    NEEDS(hold);
    NEEDS(paint);
    ferry_image *image =
        new_image((ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 64, .height = 64});
    unsigned char *host = new_pageable(16 * KIB);
    app->paint(image, REGION(.width = 64, .height = 64), (uint8_t[]){0, 0, 0, 0});
    assert_lands(read_image(host, 16 * KIB, image, NULL));
    app->hold(0);
    app->paint(image, REGION(.width = 64, .height = 64), (uint8_t[]){51, 51, 51, 51});
    ferry_ticket ticket = read_image(host, 16 * KIB, image, NULL);
    assert_status(ferry_poll(ticket), FERRY_PENDING);
    assert_status(ferry_wait(ticket, 10 * MILLISECOND), FERRY_PENDING);
    app->release(0);
    assert_lands(ticket);
    assert_all(host, 51, 16 * KIB);
}

TEST(bad_regions_are_refused_and_write_nothing)
{
    ferry_image *image =
        new_image((ferry_image_info){.format = FERRY_FORMAT_R8, .width = 10, .height = 10});
    unsigned char *host = new_pageable(100);
    const struct {
        const ferry_image_region *region;
        ferry_status status;
        const char *words;
    } cases[] = {
        {REGION(.x = 5, .width = 6), FERRY_ERROR_OUT_OF_RANGE, "outside the image: 6 from x = 5"},
        {REGION(.y = 10), FERRY_ERROR_OUT_OF_RANGE, "y = 10"},
        {REGION(.y = 2, .height = UINT32_MAX), FERRY_ERROR_OUT_OF_RANGE, "outside"},
        {REGION(.z = 1), FERRY_ERROR_OUT_OF_RANGE, "z = 1"},
        {REGION(.level = 1), FERRY_ERROR_OUT_OF_RANGE, "no level 1"},
        {REGION(.row_pitch = 9), FERRY_ERROR_INVALID, "row pitch is 9"},
        {REGION(.row_pitch = 11), FERRY_ERROR_OUT_OF_RANGE, "covers 109 bytes"},
        {REGION(.row_pitch = SIZE_MAX / 4), FERRY_ERROR_OUT_OF_RANGE, "overflow"},
        {REGION(.slice_pitch = 99), FERRY_ERROR_INVALID, "slice pitch is 99"},
        {REGION(.flags = FERRY_IMAGE_SWAP_RED_BLUE), FERRY_ERROR_UNSUPPORTED, "R8 has no red"},
        {REGION(.flags = 64), FERRY_ERROR_INVALID, "unknown bits"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_fails(ferry_image_download(host, 100, image, cases[i].region, NULL, NULL),
                     cases[i].status, cases[i].words);
        assert_fails(ferry_image_upload(image, cases[i].region, host, 100, NULL, NULL),
                     cases[i].status, cases[i].words);
    }
    assert_fails(ferry_image_download(NULL, 100, image, NULL, NULL, NULL), FERRY_ERROR_INVALID,
                 "NULL");
    ferry_image_info odd = {.struct_size = sizeof odd, .format = 99, .width = 1};
    assert_fails(ferry_image_create(context, &odd, &image), FERRY_ERROR_INVALID, "no format");
    assert_int_equal(current_stats().submitted, 0);
    assert_all(host, 0, 100);
}

TEST(a_lost_device_gives_an_error_and_no_pixels)
{
    NEEDS(lose_device);
    NEEDS(hold);
    model level = fill_level(
        new_image((ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 64, .height = 64}), 0);
    unsigned char *host = new_pageable(level.size);
    ferry_frame *frame = NULL;
    app->hold(0);
    ferry_ticket ticket = read_image(host, level.size, level.image, NULL);
    assert_ok(ferry_image_borrow(level.image, NULL, NULL, &frame, NULL));
    app->lose_device();
    assert_status(ferry_wait(ticket, FERRY_FOREVER), FERRY_ERROR_DEVICE_LOST);
    ferry_frame_info info = {.struct_size = sizeof info};
    await(ferry_frame_describe(frame, &info) != FERRY_PENDING);
    assert_status(ferry_frame_describe(frame, &info), FERRY_ERROR_DEVICE_LOST);
    assert_null(info.pixels);
    assert_all(host, 0, level.size);
    ferry_frame_release(frame);
    restart();
}
