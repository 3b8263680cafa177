/* What back ends and the core both need to know of formats and images. */
#include "backend/image_table.h"

static const struct {
    const char *name;
    uint32_t bytes;
    uint32_t side;
} formats[] = {
#define ENTRY(name, value, bytes, side) [value] = {#name, bytes, side},
    {"not a ferry_format", 0, 1}, FERRY_FORMAT_LIST(ENTRY)};

static size_t index_of(ferry_format format)
{
    return (size_t)format < GF_COUNT(formats) ? format : 0;
}

const char *ferry_format_name(ferry_format format)
{
    return formats[index_of(format)].name;
}

uint32_t gf_format_block_side(ferry_format format)
{
    return formats[index_of(format)].side;
}

size_t ferry_format_rows(ferry_format format, uint32_t height)
{
    size_t side = gf_format_block_side(format);
    return index_of(format) ? (height + side - 1) / side : 0;
}

size_t ferry_format_row_bytes(ferry_format format, uint32_t width)
{
    return ferry_format_rows(format, width) * formats[index_of(format)].bytes;
}

ferry_status gf_image_info_read(const ferry_image_info *given, ferry_image_info *info)
{
    if (!given)
        return gf_fail(FERRY_ERROR_INVALID, "the ferry_image_info is NULL");
    ferry_image_info read;
    GF_TRY(GF_READ_STRUCT(ferry_image_info, &read, given));
    GF_TRY(gf_check_flags(read.flags, 0, "ferry_image_info.flags"));
    uint32_t *counts[] = {&read.height, &read.depth, &read.layers, &read.levels, &read.samples};
    for (size_t i = 0; i < GF_COUNT(counts); i++)
        *counts[i] = GF_MAX(*counts[i], 1);
    uint32_t longest = GF_MAX(read.width, GF_MAX(read.height, read.depth));

    if (ferry_format_rows(read.format, 1) == 0)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_image_info.format is %d, which is no format",
                       read.format);
    if (gf_format_has_planes(read.format))
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "no image is %s; only a conversion gives that",
                       ferry_format_name(read.format));
    if (read.width == 0 || GF_MAX(longest, read.layers) > FERRY_MAX_IMAGE_SIDE)
        return gf_fail(FERRY_ERROR_INVALID,
                       "an image cannot be %ux%ux%u with %u layers: each is from 1 to %d",
                       read.width, read.height, read.depth, read.layers, FERRY_MAX_IMAGE_SIDE);
    if (read.depth > 1 && read.layers > 1)
        return gf_fail(FERRY_ERROR_INVALID, "an image has slices or layers, not both");
    if (read.levels > 32 || longest >> (read.levels - 1) == 0)
        return gf_fail(FERRY_ERROR_INVALID, "an image of %ux%ux%u cannot have %u levels",
                       read.width, read.height, read.depth, read.levels);
    if (read.samples > 1 && (read.levels > 1 || read.depth > 1))
        return gf_fail(FERRY_ERROR_INVALID, "a multisampled image has one level and no slices");
    read.struct_size = sizeof read;
    *info = read;
    return FERRY_OK;
}

ferry_image_info gf_snapshot_info(const gf_image_access *access)
{
    bool has_slices = access->info.depth > 1;
    return (ferry_image_info){
        .struct_size = sizeof(ferry_image_info),
        .format = access->info.format,
        .width = access->box.width,
        .height = access->box.height,
        .depth = has_slices ? access->box.depth : 1,
        .layers = has_slices ? 1 : access->box.depth,
        .levels = 1,
        .samples = 1,
    };
}
