/* Every sample is the reference's, from the device and from the workers. */
#include "conversion/reference.h"

#include <string.h>

static const ferry_format colour_results[] = {FERRY_FORMAT_NV12,  FERRY_FORMAT_I420,
                                              FERRY_FORMAT_P010,  FERRY_FORMAT_RGB8,
                                              FERRY_FORMAT_BGRA8, FERRY_FORMAT_RGBA8};

/* By the rig's own converter, and by the workers. */
static void check_all_ways(const picture *source, ferry_image_region region, ferry_converter usual)
{
    ferry_conversion conversion = *region.conversion;
    region.conversion = &conversion;
    assert_int_equal(check_download(source, &region), usual);
    assert_int_equal(check_borrow(source, &region), usual);
    if (usual == FERRY_CONVERTER_WORKERS)
        return;
    conversion.flags = FERRY_CONVERT_ON_WORKERS;
    assert_int_equal((region.x % 2 ? check_download : check_borrow)(source, &region),
                     FERRY_CONVERTER_WORKERS);
}

static uint32_t from_1_to(uint64_t *seed, uint32_t most)
{
    return 1 + (uint32_t)random_below(seed, most);
}

/* Odd pitches, with the planes in reverse order and odd gaps between them. */
static void scatter_planes(const picture *source, const ferry_image_region *region,
                           ferry_conversion *conversion, uint64_t *seed)
{
    ferry_image_layout layout = {.struct_size = sizeof layout};
    assert_ok(ferry_image_measure(source->image, region, &layout));
    size_t end = 0;
    for (size_t i = layout.plane_count; i-- > 0;) {
        conversion->row_pitches[i] = layout.row_bytes[i] + random_below(seed, 7);
        conversion->offsets[i] = end + random_below(seed, 7);
        end = conversion->offsets[i] + conversion->row_pitches[i] * (layout.rows[i] - 1) +
              layout.row_bytes[i];
    }
}

static void check_at_random(const picture *source, ferry_format result, uint64_t *seed,
                            ferry_converter usual)
{
    ferry_conversion conversion = {.struct_size = sizeof conversion,
                                   .format = result,
                                   .flags = FERRY_CONVERT_ON_DEVICE,
                                   .matrix = (ferry_matrix)random_below(seed, 3),
                                   .range = (ferry_range)random_below(seed, 2),
                                   .siting = (ferry_siting)random_below(seed, 3)};
    ferry_image_region region = {.struct_size = sizeof region, .conversion = &conversion};
    region.x = (uint32_t)random_below(seed, source->width / 2);
    region.y = (uint32_t)random_below(seed, source->height / 2);
    region.width = from_1_to(seed, source->width - region.x);
    region.height = from_1_to(seed, source->height - region.y);
    region.flags = (uint32_t)random_below(seed, result == FERRY_FORMAT_D32F ? 2 : 4);
    if (random_below(seed, 2)) {
        conversion.width = from_1_to(seed, 2 * region.width);
        conversion.height = from_1_to(seed, 2 * region.height);
    }
    size_t placing = random_below(seed, 3);
    if (placing == 1)
        conversion.alignment = 1U << random_below(seed, 7);
    if (placing == 2)
        scatter_planes(source, &region, &conversion, seed);
    check_all_ways(source, region, usual);
}

static picture picture_or_note(ferry_format format)
{
    picture source = new_picture(format, 37, 23);
    if (!source.image)
        print_message("%s is left out: %s\n", ferry_format_name(format), ferry_last_error());
    return source;
}

TEST(every_colour_source_gives_every_result_cropped_flipped_scaled_and_placed_at_random)
{
    static const ferry_format sources[] = {
        FERRY_FORMAT_RGBA8,   FERRY_FORMAT_BGRA8,  FERRY_FORMAT_RGB8,     FERRY_FORMAT_RGB10A2,
        FERRY_FORMAT_BGR10A2, FERRY_FORMAT_RGB565, FERRY_FORMAT_RG11B10F, FERRY_FORMAT_RGBA16,
        FERRY_FORMAT_RGBA16F, FERRY_FORMAT_RGBA32F};
    ferry_converter usual = expected_converter();
    uint64_t seed = 18;
    size_t supported = 0;
    for (size_t i = 0; i < COUNT(sources); i++) {
        picture source = picture_or_note(sources[i]);
        supported += source.image != NULL;
        for (size_t turn = 0; source.image && turn < COUNT(colour_results) * (i ? 2 : 12); turn++)
            check_at_random(&source, colour_results[turn % COUNT(colour_results)], &seed, usual);
    }
    assert_true(supported >= 4);
}

TEST(every_depth_source_gives_floats_and_is_never_mixed)
{
    static const ferry_format sources[] = {FERRY_FORMAT_D16,  FERRY_FORMAT_D24, FERRY_FORMAT_D32,
                                           FERRY_FORMAT_D32F, FERRY_FORMAT_R16, FERRY_FORMAT_R32F};
    uint64_t seed = 24;
    size_t supported = 0;
    for (size_t i = 0; i < COUNT(sources); i++) {
        picture source = picture_or_note(sources[i]);
        supported += source.image != NULL;
        bool is_unreadable = sources[i] == FERRY_FORMAT_D24 && strcmp(app->name, "d3d11") == 0;
        ferry_converter usual = is_unreadable ? FERRY_CONVERTER_WORKERS : expected_converter();
        for (size_t turn = 0; source.image && turn < 6; turn++)
            check_at_random(&source, FERRY_FORMAT_D32F, &seed, usual);
    }
    assert_true(supported >= 1);
}

TEST(the_usual_frame_is_right_at_every_small_size_siting_and_placing)
{
    picture source = new_picture(FERRY_FORMAT_RGBA8, 14, 8);
    uint64_t seed = 12;
    for (uint32_t i = 0; i < 14 * 8; i++) {
        ferry_conversion *conversion = CONVERSION(.format = FERRY_FORMAT_NV12, .siting = i % 3);
        const ferry_image_region *region =
            REGION(.width = 1 + i % 14, .height = 1 + i / 14,
                   .flags = (uint32_t)random_below(&seed, 4), .conversion = conversion);
        if (random_below(&seed, 2))
            scatter_planes(&source, region, conversion, &seed);
        assert_int_equal(check_borrow(&source, region), expected_converter());
    }
}

/* Rows longer than the workers' runs, and more of them than one job has. */
TEST(a_large_picture_is_right_at_its_own_size_at_half_and_at_others)
{
    ferry_converter usual = expected_converter();
    picture source = new_picture(FERRY_FORMAT_RGBA8, 1102, rig_is_hardware ? 1400 : 46);
    const struct {
        ferry_format format;
        uint32_t width, height;
    } cases[] = {{FERRY_FORMAT_NV12, 0, 0},     {FERRY_FORMAT_I420, 551, 23},
                 {FERRY_FORMAT_BGRA8, 551, 46}, {FERRY_FORMAT_RGB8, 0, 0},
                 {FERRY_FORMAT_P010, 1500, 31}, {FERRY_FORMAT_RGB8, 301, 46}};
    for (uint32_t i = 0; i < COUNT(cases); i++)
        check_all_ways(
            &source,
            *REGION(.flags = i % 2,
                    .conversion = CONVERSION(.format = cases[i].format, .width = cases[i].width,
                                             .height = cases[i].height, .siting = i % 3)),
            usual);
}

TEST(a_picture_shrinks_to_one_pixel_and_one_texel_fills_a_picture)
{
    ferry_converter usual = expected_converter();
    picture source = new_picture(FERRY_FORMAT_RGBA8, 2048, 64);
    const ferry_conversion *tiny = CONVERSION(.format = FERRY_FORMAT_P010, .width = 1, .height = 1);
    check_all_ways(&source, *REGION(.conversion = tiny), FERRY_CONVERTER_WORKERS);
    /* About the most that one of a device's threads is given. */
    check_all_ways(&source,
                   *REGION(.width = 144, .conversion = CONVERSION(.format = FERRY_FORMAT_I420,
                                                                  .width = 8, .height = 2)),
                   usual);
    check_all_ways(
        &source,
        *REGION(.width = 1, .height = 1,
                .conversion = CONVERSION(.format = FERRY_FORMAT_NV12,
                                         .width = FERRY_MAX_CONVERSION_SIDE, .height = 1)),
        usual);
}

TEST(floats_outside_the_range_are_clamped_and_a_nan_is_black)
{
    /* NaN, infinity, 2; -infinity, -0, a denormal; 1, 0.5, the greatest below 1. */
    static const uint16_t halves[] = {0x7E00, 0x7C00, 0x4000, 0x3C00, 0xFC00, 0x8000,
                                      0x0001, 0x3C00, 0x3C00, 0x3800, 0x3BFF, 0xFE00};
    ferry_converter usual = expected_converter();
    picture source = new_picture(FERRY_FORMAT_RGBA16F, 3, 1);
    if (!source.image)
        skip_because(ferry_last_error());
    uint16_t given[COUNT(halves)];
    memcpy(given, halves, sizeof given);
    if (rig_is_hardware && strstr(app->name, "-es")) /* NVIDIA's ES does not keep a NaN's bits */
        given[0] = given[COUNT(given) - 1] = 0;
    source.texels = (const unsigned char *)given;
    app->write_image(source.image, 0, given);
    for (size_t i = 0; i < COUNT(colour_results); i++)
        check_all_ways(&source, *REGION(.conversion = CONVERSION(.format = colour_results[i])),
                       usual);
}

/* The codes that BT.601, BT.709 and BT.2020 give these colours, to keep the reference honest too.
 */
TEST(primaries_have_their_published_codes)
{
    static const uint8_t primaries[][4] = {{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}};
    static const struct {
        ferry_matrix matrix;
        ferry_range range;
        uint8_t codes[3][3];
    } known[] = {
        {FERRY_MATRIX_BT601, FERRY_RANGE_LIMITED, {{81, 90, 240}, {145, 54, 34}, {41, 240, 110}}},
        {FERRY_MATRIX_BT709, FERRY_RANGE_LIMITED, {{63, 102, 240}, {173, 42, 26}, {32, 240, 118}}},
        {FERRY_MATRIX_BT2020, FERRY_RANGE_LIMITED, {{74, 97, 240}, {164, 47, 25}, {29, 240, 119}}},
        {FERRY_MATRIX_BT601, FERRY_RANGE_FULL, {{76, 85, 255}, {150, 44, 21}, {29, 255, 107}}},
    };
    picture source = new_picture(FERRY_FORMAT_RGBA8, 3, 1);
    app->write_image(source.image, 0, primaries);
    for (uint32_t i = 0; i < 3 * COUNT(known); i++) {
        const ferry_conversion *conversion =
            CONVERSION(.format = FERRY_FORMAT_NV12, .matrix = known[i / 3].matrix,
                       .range = known[i / 3].range);
        uint8_t codes[3];
        ferry_ticket ticket = 0;
        assert_ok(ferry_image_download(codes, sizeof codes, source.image,
                                       REGION(.x = i % 3, .width = 1, .conversion = conversion),
                                       NULL, &ticket));
        assert_lands(ticket);
        assert_memory_equal(codes, known[i / 3].codes[i % 3], sizeof codes);
    }
}
