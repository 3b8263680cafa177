#include "backends/d3d/dxgi.h"

/* clang-format off */
#define F(name) DXGI_FORMAT_##name
#define INTEGERS(bits) {F(bits##_UINT), F(bits##_SINT)}, 0
#define FIXED(bits) {F(bits##_UNORM), F(bits##_SNORM), F(bits##_UINT), F(bits##_SINT)}, 2
#define COLOURS(bits) {F(bits##_UNORM), F(bits##_UNORM_SRGB)}, 2
#define ENTRY(format, bits, ...) {FERRY_FORMAT_##format, F(bits##_TYPELESS), __VA_ARGS__}

/* Where a format or a family has two entries, the first is the default. */
static const gf_dxgi_format formats[] = {
    ENTRY(R8, R8, FIXED(R8)),
    ENTRY(RG8, R8G8, FIXED(R8G8)),
    ENTRY(RGBA8, R8G8B8A8, FIXED(R8G8B8A8)),
    ENTRY(RGBA8, R8G8B8A8, COLOURS(R8G8B8A8)),
    ENTRY(BGRA8, B8G8R8A8, COLOURS(B8G8R8A8)),
    ENTRY(BGRA8, B8G8R8X8, COLOURS(B8G8R8X8)),
    ENTRY(RGB10A2, R10G10B10A2, {F(R10G10B10A2_UNORM), F(R10G10B10A2_UINT)}, 1),
    {FERRY_FORMAT_RG11B10F, F(R11G11B10_FLOAT), {F(R11G11B10_FLOAT)}, 1},
    {FERRY_FORMAT_RGB565, F(B5G6R5_UNORM), {F(B5G6R5_UNORM)}, 1},
    ENTRY(R16, R16, FIXED(R16)),
    ENTRY(RG16, R16G16, FIXED(R16G16)),
    ENTRY(RGBA16, R16G16B16A16, FIXED(R16G16B16A16)),
    ENTRY(R16F, R16, {F(R16_FLOAT)}, 1),
    ENTRY(RG16F, R16G16, {F(R16G16_FLOAT)}, 1),
    ENTRY(RGBA16F, R16G16B16A16, {F(R16G16B16A16_FLOAT)}, 1),
    ENTRY(R32, R32, INTEGERS(R32)),
    ENTRY(RG32, R32G32, INTEGERS(R32G32)),
    ENTRY(RGBA32, R32G32B32A32, INTEGERS(R32G32B32A32)),
    ENTRY(R32F, R32, {F(R32_FLOAT)}, 1),
    ENTRY(RG32F, R32G32, {F(R32G32_FLOAT)}, 1),
    ENTRY(RGBA32F, R32G32B32A32, {F(R32G32B32A32_FLOAT)}, 1),
    ENTRY(D16, R16, {F(D16_UNORM)}, 0),
    ENTRY(D24, R24G8, {F(D24_UNORM_S8_UINT), F(R24_UNORM_X8_TYPELESS)}, 0),
    ENTRY(D32F, R32, {F(D32_FLOAT)}, 0),
    ENTRY(D32F, R32G8X24, {F(D32_FLOAT_S8X24_UINT), F(R32_FLOAT_X8X24_TYPELESS)}, 0),
    ENTRY(BC1, BC1, COLOURS(BC1)),
    ENTRY(BC2, BC2, COLOURS(BC2)),
    ENTRY(BC3, BC3, COLOURS(BC3)),
    ENTRY(BC4, BC4, {F(BC4_UNORM), F(BC4_SNORM)}, 0),
    ENTRY(BC5, BC5, {F(BC5_UNORM), F(BC5_SNORM)}, 0),
    ENTRY(BC6H, BC6H, {F(BC6H_UF16), F(BC6H_SF16)}, 0),
    ENTRY(BC7, BC7, COLOURS(BC7)),
};
/* clang-format on */

ferry_status gf_dxgi_texels_for(ferry_format format, gf_dxgi_texels *texels)
{
    for (const gf_dxgi_format *entry = formats; entry < formats + GF_COUNT(formats); entry++) {
        *texels = (gf_dxgi_texels){entry, entry->typed[0]};
        if (entry->format == format)
            return FERRY_OK;
    }
    return gf_fail(FERRY_ERROR_UNSUPPORTED, "DXGI has no format for %s", ferry_format_name(format));
}

static gf_dxgi_texels look_up(DXGI_FORMAT format, bool is_depth)
{
    gf_dxgi_texels found = {0};
    for (size_t i = 0; i < GF_COUNT(formats) && format != DXGI_FORMAT_UNKNOWN; i++) {
        const gf_dxgi_format *entry = &formats[i];
        for (size_t j = 0; j < GF_COUNT(entry->typed); j++) {
            if (entry->typed[j] == format)
                return (gf_dxgi_texels){entry, format};
        }
        bool better = !found.entry || (is_depth && gf_format_is_depth(entry->format));
        if (entry->typeless == format && better)
            found.entry = entry;
    }
    return found;
}

ferry_status gf_dxgi_texels_of(DXGI_FORMAT own, uint32_t given, bool is_depth, uint32_t samples,
                               gf_dxgi_texels *texels)
{
    gf_dxgi_texels found = look_up(own, is_depth);
    if (!found.entry)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the texture's DXGI_FORMAT is %d, which no ferry_format matches", own);
    *texels = given && given != own ? look_up((DXGI_FORMAT)given, is_depth) : found;
    if (!texels->entry || texels->entry->typeless != found.entry->typeless ||
        (found.typed && texels->typed != found.typed))
        return gf_fail(FERRY_ERROR_INVALID,
                       "a texture of the DXGI_FORMAT %d cannot be read as the DXGI_FORMAT %u", own,
                       given);
    if (samples > 1 && !texels->typed)
        return gf_fail(FERRY_ERROR_INVALID,
                       "the texture is typeless, so name the format to resolve its samples in");
    return FERRY_OK;
}

bool gf_dxgi_is_signed(const gf_dxgi_texels *texels)
{
    /* Only FIXED() lists four, of which the second and the last are signed. */
    const DXGI_FORMAT *typed = texels->entry->typed;
    return typed[3] && (texels->typed == typed[1] || texels->typed == typed[3]);
}

ferry_status gf_dxgi_check_resolvable(const gf_dxgi_texels *texels, bool is_depth)
{
    for (size_t i = 0; i < texels->entry->averaged && !is_depth; i++) {
        if (texels->entry->typed[i] == texels->typed)
            return FERRY_OK;
    }
    return gf_fail(FERRY_ERROR_UNSUPPORTED,
                   "Direct3D resolves no samples of depth or integers, as in the DXGI_FORMAT %d",
                   texels->typed);
}
