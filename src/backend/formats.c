#include "image/handle.h"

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
        how->channel_bytes = (formats[format].bytes + 1) / 4;
        return true;
    default:
        return false;
    }
}
