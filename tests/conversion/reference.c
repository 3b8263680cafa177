#include "conversion/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GAP 0xEE
#define TOLERANCE 0.6 /* code values, of which rounding takes 0.5 */

/* ---- Sources ---- */

static bool is_depth(ferry_format format)
{
    return (format >= FERRY_FORMAT_D16 && format <= FERRY_FORMAT_D32F) ||
           format == FERRY_FORMAT_D32 || format == FERRY_FORMAT_R16 || format == FERRY_FORMAT_R32F;
}

/* Floats reach from -2 to 2, but depths only from 0 to 1. None is a denormal. */
static uint32_t tame(ferry_format format, uint32_t word)
{
    switch (format) {
    case FERRY_FORMAT_RGBA16F:
        return (word & (word & 0x7000 ? 0x0FFF0FFF : 0x8FFF8FFF)) | 0x30003000;
    case FERRY_FORMAT_RGBA32F:
        return (word & (word & 0x70000000 ? 0x01FFFFFF : 0x81FFFFFF)) | 0x3E000000;
    case FERRY_FORMAT_RG11B10F:
        return (word & 0x1FC7F8FF) | 0x60180300;
    case FERRY_FORMAT_D32F:
        return (word & 0x007FFFFF) | 0x3F000000;
    case FERRY_FORMAT_D24:
        return word & 0xFFFFFF;
    default:
        return word;
    }
}

picture new_picture(ferry_format format, uint32_t width, uint32_t height)
{
    size_t words = (ferry_format_row_bytes(format, width) * height + 3) / 4;
    uint32_t *texels = (uint32_t *)new_pageable(words * 4);
    fill_randomly(texels, words * 4, words + format);
    for (size_t i = 0; i < words; i++)
        texels[i] = tame(format, texels[i]);
    picture made = {
        try_new_image((ferry_image_info){.format = format, .width = width, .height = height}),
        format, width, height, (unsigned char *)texels};
    if (!made.image)
        return made;
    app->write_image(made.image, 0, texels);
    unsigned char texel[16];
    ferry_ticket ticket = 0;
    ferry_status status = ferry_image_download(texel, sizeof texel, made.image,
                                               REGION(.width = 1, .height = 1), NULL, &ticket);
    if (status == FERRY_ERROR_UNSUPPORTED) {
        made.image = NULL;
        return made;
    }
    assert_ok(status);
    assert_lands(ticket);
    return made;
}

static uint32_t bits_at(const unsigned char *bytes, unsigned first, unsigned count)
{
    uint64_t bits = 0;
    memcpy(&bits, bytes + first / 8, (first % 8 + count + 7) / 8);
    return (uint32_t)(bits >> first % 8 & ((UINT64_C(1) << count) - 1));
}

static double fixed_at(const unsigned char *texel, unsigned first, unsigned count)
{
    return bits_at(texel, first, count) / (ldexp(1, (int)count) - 1);
}

static double float_at(const unsigned char *texel, unsigned first, unsigned fraction_bits,
                       unsigned exponent_bits, bool has_sign)
{
    uint32_t fraction = bits_at(texel, first, fraction_bits);
    int exponent = (int)bits_at(texel, first + fraction_bits, exponent_bits);
    int bias = (1 << (exponent_bits - 1)) - 1;
    if ((has_sign && bits_at(texel, first + fraction_bits + exponent_bits, 1)) ||
        (exponent == 2 * bias + 1 && fraction))
        return 0;
    double value = ldexp(fraction, -(int)fraction_bits) + (exponent > 0);
    return fmin(ldexp(value, (exponent ? exponent : 1) - bias), 1);
}

/* Channel 3 is alpha. */
static double channel_of(ferry_format format, const unsigned char *texel, unsigned channel)
{
    bool blue_first = format == FERRY_FORMAT_BGRA8 || format == FERRY_FORMAT_BGR10A2;
    unsigned i = blue_first && channel < 3 ? 2 - channel : channel;
    switch (format) {
    case FERRY_FORMAT_RGB8:
        return i == 3 ? 1 : fixed_at(texel, 8 * i, 8);
    case FERRY_FORMAT_RGB10A2:
    case FERRY_FORMAT_BGR10A2:
        return fixed_at(texel, 10 * i, i == 3 ? 2 : 10);
    case FERRY_FORMAT_RGB565:
        return i == 3 ? 1 : fixed_at(texel, (unsigned[]){11, 5, 0}[i], i == 1 ? 6 : 5);
    case FERRY_FORMAT_RG11B10F:
        return i == 3 ? 1 : float_at(texel, 11 * i, i == 2 ? 5 : 6, 5, false);
    case FERRY_FORMAT_RGBA16:
        return fixed_at(texel, 16 * i, 16);
    case FERRY_FORMAT_RGBA16F:
        return float_at(texel, 16 * i, 10, 5, true);
    case FERRY_FORMAT_RGBA32F:
        return float_at(texel, 32 * i, 23, 8, true);
    default:
        return fixed_at(texel, 8 * i, 8);
    }
}

/* ---- Results ---- */

/* A region with no defaults left. */
typedef struct job {
    const picture *source;
    ferry_image_region region;
    ferry_conversion to;
    double (*colours)[4]; /* of the region, flipped and swapped */
} job;

static const unsigned char *texel_at(const job *work, uint32_t x, uint32_t y)
{
    const ferry_image_region *region = &work->region;
    size_t row = region->y + (region->flags & FERRY_IMAGE_FLIP ? region->height - 1 - y : y);
    return work->source->texels + (row * work->source->width + region->x + x) *
                                      ferry_format_row_bytes(work->source->format, 1);
}

static void read_colours(job *work)
{
    size_t width = work->region.width;
    bool swaps = work->region.flags & FERRY_IMAGE_SWAP_RED_BLUE;
    work->colours = malloc(width * work->region.height * sizeof *work->colours);
    assert_non_null(work->colours);
    for (size_t i = 0; i < width * work->region.height; i++) {
        const unsigned char *texel = texel_at(work, (uint32_t)(i % width), (uint32_t)(i / width));
        for (unsigned c = 0; c < 4; c++)
            work->colours[i][swaps && c < 3 ? 2 - c : c] =
                channel_of(work->source->format, texel, c);
    }
}

/* At a point of the result, where samples are `spacing` pixels apart. */
static void colour_at(const job *work, double x, double y, double spacing, double colour[4])
{
    double width = work->region.width, height = work->region.height;
    x *= width / work->to.width;
    y *= height / work->to.height;
    double reach_x = fmax(spacing * width / work->to.width, 1);
    double reach_y = fmax(spacing * height / work->to.height, 1);
    size_t left = (size_t)fmax(x - reach_x, 0), right = (size_t)fmin(x + reach_x + 1, width);
    size_t top = (size_t)fmax(y - reach_y, 0), bottom = (size_t)fmin(y + reach_y + 1, height);
    double total = 0;
    memset(colour, 0, 4 * sizeof *colour);
    for (size_t row = top; row < bottom; row++) {
        for (size_t column = left; column < right; column++) {
            double across = reach_x - fabs((double)column + 0.5 - x);
            double down = reach_y - fabs((double)row + 0.5 - y);
            double weight = across > 0 && down > 0 ? across * down : 0;
            for (size_t c = 0; c < 4; c++)
                colour[c] += weight * work->colours[row * work->region.width + column][c];
            total += weight;
        }
    }
    for (size_t c = 0; c < 4; c++)
        colour[c] /= total;
}

/* Component 0 is Y, 1 is Cb and 2 is Cr. */
static double video_code(const ferry_conversion *to, const double rgb[3], size_t component)
{
    double kr = to->matrix == FERRY_MATRIX_BT601   ? 0.299
                : to->matrix == FERRY_MATRIX_BT709 ? 0.2126
                                                   : 0.2627;
    double kb = to->matrix == FERRY_MATRIX_BT601   ? 0.114
                : to->matrix == FERRY_MATRIX_BT709 ? 0.0722
                                                   : 0.0593;
    double y = kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2];
    double c = component == 1 ? (rgb[2] - y) / (2 - 2 * kb) : (rgb[0] - y) / (2 - 2 * kr);
    double codes = to->format == FERRY_FORMAT_P010 ? 1024 : 256;
    if (to->range == FERRY_RANGE_LIMITED)
        return (component ? 224 * c + 128 : 219 * y + 16) * codes / 256;
    return fmin(component ? (codes - 1) * c + codes / 2 : (codes - 1) * y, codes - 1);
}

static void compare(const job *work, double found, double expected, double tolerance,
                    size_t component, uint32_t x, uint32_t y)
{
    if (!(fabs(found - expected) <= tolerance))
        fail_msg("%s of %ux%u to %s of %ux%u: component %zu at %u,%u is %.9g, not %.9g",
                 ferry_format_name(work->source->format), work->region.width, work->region.height,
                 ferry_format_name(work->to.format), work->to.width, work->to.height, component, x,
                 y, found, expected);
}

static void check_depth(const job *work, const unsigned char *row, uint32_t x, uint32_t y)
{
    const unsigned char *texel =
        texel_at(work, (uint32_t)((x + 0.5) * work->region.width / work->to.width),
                 (uint32_t)((y + 0.5) * work->region.height / work->to.height));
    ferry_format format = work->source->format;
    if (format == FERRY_FORMAT_D32F || format == FERRY_FORMAT_R32F) {
        assert_memory_equal(row + 4 * x, texel, 4);
        return;
    }
    float found = 0;
    memcpy(&found, row + 4 * x, sizeof found);
    unsigned bits = format == FERRY_FORMAT_D24 ? 24 : format == FERRY_FORMAT_D32 ? 32 : 16;
    /* A driver may keep only 24 of 32 bits. NVIDIA's ES reads depth up to a step too high, and
     * llvmpipe's shaders sample it up to a step off. */
    bool is_inexact =
        bits == 32 || (rig_is_hardware ? strstr(app->name, "-es") != NULL
                                       : bits == 24 && strcmp(app->name, "opengl") == 0);
    compare(work, found, fixed_at(texel, 0, bits), ldexp(is_inexact ? 2 : TOLERANCE, -24), 0, x, y);
}

static void check_video(const job *work, const unsigned char *row, size_t index,
                        const double colour[4], size_t component, uint32_t x, uint32_t y)
{
    double found =
        work->to.format == FERRY_FORMAT_P010 ? bits_at(row + 2 * index, 0, 16) / 64.0 : row[index];
    assert_true(found == floor(found));
    compare(work, found, video_code(&work->to, colour, component), TOLERANCE, component, x, y);
}

static void check_pixel(const job *work, const void *const planes[], const ptrdiff_t pitches[],
                        uint32_t x, uint32_t y)
{
    ferry_format format = work->to.format;
    const unsigned char *row = (const unsigned char *)planes[0] + y * pitches[0];
    double colour[4];
    if (format == FERRY_FORMAT_D32F) {
        check_depth(work, row, x, y);
        return;
    }
    colour_at(work, x + 0.5, y + 0.5, 1, colour);
    if (format < FERRY_FORMAT_NV12) {
        size_t count = ferry_format_row_bytes(format, 1);
        for (size_t c = 0; c < count; c++)
            compare(work, row[x * count + (format == FERRY_FORMAT_BGRA8 && c < 3 ? 2 - c : c)],
                    255 * colour[c], TOLERANCE, c, x, y);
        return;
    }
    check_video(work, row, x, colour, 0, x, y);
    if (x % 2 || y % 2)
        return;
    colour_at(work, x + (work->to.siting == FERRY_SITING_CENTRE ? 1 : 0.5),
              y + (work->to.siting == FERRY_SITING_TOP_LEFT ? 0.5 : 1), 2, colour);
    for (size_t c = 1; c <= 2; c++) {
        size_t plane = format == FERRY_FORMAT_I420 ? c : 1;
        check_video(work, (const unsigned char *)planes[plane] + y / 2 * pitches[plane],
                    format == FERRY_FORMAT_I420 ? x / 2 : x + c - 1, colour, c, x, y);
    }
}

static job job_for(const picture *source, const ferry_image_region *region)
{
    job work = {source, *region, *region->conversion, NULL};
    work.region.width = region->width ? region->width : source->width - region->x;
    work.region.height = region->height ? region->height : source->height - region->y;
    work.to.width = work.to.width ? work.to.width : work.region.width;
    work.to.height = work.to.height ? work.to.height : work.region.height;
    return work;
}

void check_samples(const picture *source, const ferry_image_region *region,
                   const void *const planes[], const ptrdiff_t pitches[])
{
    job work = job_for(source, region);
    if (!is_depth(source->format))
        read_colours(&work);
    for (uint32_t y = 0; y < work.to.height; y++) {
        for (uint32_t x = 0; x < work.to.width; x++)
            check_pixel(&work, planes, pitches, x, y);
    }
    free(work.colours);
}

/* ---- Converting ---- */

static ferry_image_layout layout_of(const picture *source, const ferry_image_region *region)
{
    ferry_image_layout layout = {.struct_size = sizeof layout};
    assert_ok(ferry_image_measure(source->image, region, &layout));
    job work = job_for(source, region);
    assert_true(layout.format == work.to.format && layout.width == work.to.width &&
                layout.height == work.to.height);
    return layout;
}

ferry_converter check_download(const picture *source, const ferry_image_region *region)
{
    ferry_image_layout layout = layout_of(source, region);
    unsigned char *host = malloc(layout.size + 1);
    assert_non_null(host);
    memset(host, GAP, layout.size + 1);
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_download(host, layout.size, source->image, region, NULL, &ticket));
    assert_lands(ticket);
    const void *planes[FERRY_MAX_PLANES];
    ptrdiff_t pitches[FERRY_MAX_PLANES];
    for (size_t i = 0; i < FERRY_MAX_PLANES; i++) {
        planes[i] = host + layout.offsets[i];
        pitches[i] = (ptrdiff_t)layout.row_pitches[i];
    }
    check_samples(source, region, planes, pitches);
    for (size_t i = 0; i < layout.plane_count; i++) {
        for (size_t y = 0; y < layout.rows[i]; y++)
            memset(host + layout.offsets[i] + y * layout.row_pitches[i], GAP, layout.row_bytes[i]);
    }
    assert_all(host, GAP, layout.size + 1);
    free(host);
    const char *reason = info_of(ticket).route_reason;
    assert_non_null(strstr(reason, "convert"));
    return strstr(reason, "device") ? FERRY_CONVERTER_DEVICE : FERRY_CONVERTER_WORKERS;
}

ferry_converter check_borrow(const picture *source, const ferry_image_region *region)
{
    ferry_image_layout layout = layout_of(source, region);
    ferry_frame *frame = NULL;
    ferry_ticket ticket = 0;
    ferry_frame_info info = {.struct_size = sizeof info};
    assert_ok(ferry_image_borrow(source->image, region, NULL, &frame, &ticket));
    assert_lands(ticket);
    assert_ok(ferry_frame_describe(frame, &info));
    const ferry_conversion *asked = region->conversion;
    assert_true(info.format == layout.format && info.width == layout.width &&
                info.height == layout.height && info.plane_count == layout.plane_count);
    assert_true(info.matrix == asked->matrix && info.range == asked->range &&
                info.siting == asked->siting);
    assert_true(info.pixels == info.planes[0] && info.row_pitch == info.row_pitches[0]);
    uintptr_t start = (uintptr_t)info.planes[0] - layout.offsets[0];
    assert_int_equal(start % (asked->alignment ? asked->alignment : 1), 0);
    for (size_t i = 0; i < info.plane_count; i++) {
        assert_int_equal((uintptr_t)info.planes[i] - start, layout.offsets[i]);
        assert_int_equal(info.row_pitches[i], layout.row_pitches[i]);
    }
    check_samples(source, region, info.planes, info.row_pitches);
    ferry_frame_release(frame);
    return info.converter;
}

static bool device_should_convert(void)
{
    const char *name = app->name;
    if (strcmp(name, "cuda") == 0 || strcmp(name, "d3d11") == 0 || strcmp(name, "d3d12") == 0)
        return true;
    if (strncmp(name, "opengl", 6) == 0)
        return !strstr(name, "-3.");
    return strncmp(name, "opencl", 6) == 0 || strncmp(name, "vulkan", 6) == 0;
}

ferry_converter expected_converter(void)
{
    return device_should_convert() ? FERRY_CONVERTER_DEVICE : FERRY_CONVERTER_WORKERS;
}

ferry_conversion *prefer_device(ferry_conversion *conversion)
{
    conversion->flags = conversion->flags ? conversion->flags : FERRY_CONVERT_ON_DEVICE;
    return conversion;
}
