#include "image/handle.h"

#include <string.h>

bool gf_format_swap(ferry_format format, gf_texel_copy *how)
{
    switch (format) {
    case FERRY_FORMAT_RGB10A2:
    case FERRY_FORMAT_BGR10A2:
        how->change = GF_TEXELS_SWAP_10_BIT;
        return true;
    case FERRY_FORMAT_RGB8:
    case FERRY_FORMAT_RGBA8:
    case FERRY_FORMAT_BGRA8:
    case FERRY_FORMAT_RGBA16:
    case FERRY_FORMAT_RGBA16F:
    case FERRY_FORMAT_RGBA32:
    case FERRY_FORMAT_RGBA32F:
        how->change = GF_TEXELS_SWAP;
        how->channel_bytes = (ferry_format_row_bytes(format, 1) + 1) / 4;
        return true;
    default:
        return false;
    }
}

/* Checks one axis, and gives a length of 0 its meaning. */
static ferry_status fit(const char *axis, uint32_t start, uint32_t *length, uint32_t whole,
                        uint32_t block)
{
    if (start >= whole || *length > whole - start)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "the region is outside the image: %u from %s = %u, where the level has %u",
                       GF_MAX(*length, 1), axis, start, whole);
    *length = *length ? *length : whole - start;
    if (start % block != 0 || (*length % block != 0 && start + *length != whole))
        return gf_fail(FERRY_ERROR_INVALID,
                       "the region cuts through compressed blocks: %u from %s = %u", *length, axis,
                       start);
    return FERRY_OK;
}

static ferry_status read_box(const ferry_image_info *info, const ferry_image_region *given,
                             gf_box *box)
{
    *box = (gf_box){given->level, given->x,      given->y,    given->z,
                    given->width, given->height, given->depth};
    if (box->level >= info->levels)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the image has %u levels, and no level %u",
                       info->levels, box->level);
    uint32_t block = gf_format_block_side(info->format);
    GF_TRY(fit("x", box->x, &box->width, GF_MAX(info->width >> box->level, 1), block));
    GF_TRY(fit("y", box->y, &box->height, GF_MAX(info->height >> box->level, 1), block));
    return fit("z", box->z, &box->depth, GF_MAX(info->depth >> box->level, info->layers), 1);
}

static ferry_status check_changes(ferry_format format, uint32_t flags)
{
    if ((flags & FERRY_IMAGE_FLIP) && gf_format_block_side(format) > 1)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "%s is compressed, so it cannot be flipped",
                       ferry_format_name(format));
    if ((flags & FERRY_IMAGE_SWAP_RED_BLUE) && !gf_format_swap(format, &(gf_texel_copy){0}))
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "%s has no red and blue that can be swapped",
                       ferry_format_name(format));
    return FERRY_OK;
}

ferry_status gf_region_read_struct(const ferry_image_region *given, ferry_image_region *read)
{
    return gf_read_struct(read, sizeof *read, given, offsetof(ferry_image_region, conversion),
                          "ferry_image_region");
}

ferry_status gf_region_read(const ferry_image *image, const ferry_image_region *given,
                            gf_region *region)
{
    ferry_format format = image->info.format;
    ferry_image_region read;
    GF_TRY(gf_region_read_struct(given, &read));
    GF_TRY(gf_check_flags(read.flags, FERRY_IMAGE_FLIP | FERRY_IMAGE_SWAP_RED_BLUE,
                          "ferry_image_region.flags"));
    if (!read.conversion)
        GF_TRY(check_changes(format, read.flags));
    *region = (gf_region){.flags = read.flags};
    GF_TRY(read_box(&image->info, &read, &region->box));
    region->row_bytes = ferry_format_row_bytes(format, region->box.width);
    region->rows = ferry_format_rows(format, region->box.height);
    if (read.conversion)
        return gf_conversion_read(format, &read, region);

    region->row_pitch = read.row_pitch ? read.row_pitch : region->row_bytes;
    if (region->row_pitch < region->row_bytes)
        return gf_fail(
            FERRY_ERROR_INVALID, "the row pitch is %zu, but %u texels of %s take %zu bytes",
            region->row_pitch, region->box.width, ferry_format_name(format), region->row_bytes);
    if (region->row_pitch > PTRDIFF_MAX / region->rows / region->box.depth ||
        read.slice_pitch > PTRDIFF_MAX / region->box.depth)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the pitches of %zu and %zu bytes overflow",
                       region->row_pitch, read.slice_pitch);
    size_t slice = (region->rows - 1) * region->row_pitch + region->row_bytes;
    region->slice_pitch = read.slice_pitch ? read.slice_pitch : region->rows * region->row_pitch;
    if (region->slice_pitch < slice)
        return gf_fail(FERRY_ERROR_INVALID, "the slice pitch is %zu, but a slice covers %zu bytes",
                       region->slice_pitch, slice);
    region->extent = (region->box.depth - 1) * region->slice_pitch + slice;
    return FERRY_OK;
}

ferry_status ferry_image_measure(const ferry_image *image, const ferry_image_region *region,
                                 ferry_image_layout *layout)
{
    GF_REQUIRE(image);
    GF_REQUIRE(layout);
    gf_region read;
    GF_TRY(gf_region_read(image, region, &read));
    ferry_image_layout found = {.size = read.extent,
                                .format = image->info.format,
                                .width = read.box.width,
                                .height = read.box.height,
                                .plane_count = 1,
                                .row_pitches = {read.row_pitch},
                                .row_bytes = {read.row_bytes},
                                .rows = {read.rows}};
    if (read.conversion.format) {
        found.format = read.conversion.format;
        found.width = read.conversion.width;
        found.height = read.conversion.height;
        found.plane_count = (uint32_t)read.planes.count;
        memcpy(found.offsets, read.planes.offsets, sizeof found.offsets);
        memcpy(found.row_pitches, read.planes.pitches, sizeof found.row_pitches);
        memcpy(found.row_bytes, read.planes.row_bytes, sizeof found.row_bytes);
        memcpy(found.rows, read.planes.rows, sizeof found.rows);
    }
    return GF_WRITE_STRUCT(ferry_image_layout, layout, &found);
}
