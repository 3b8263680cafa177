#include "backends/opengl/formats.h"

#include "os/os.h"

#define UNORM GL_UNSIGNED_NORMALIZED
#define SNORM GL_SIGNED_NORMALIZED

/* From GL_EXT_texture_sRGB, which the core header lacks. */
#define SRGB_DXT1 0x8C4C
#define SRGB_ALPHA_DXT1 0x8C4D
#define SRGB_ALPHA_DXT3 0x8C4E
#define SRGB_ALPHA_DXT5 0x8C4F

/* clang-format off */
#define PLAIN(name, format_name, layout, type, ...) \
    {GL_##name, FERRY_FORMAT_##format_name, GL_##layout, GL_##type, {__VA_ARGS__}}
#define COLOUR(name, format_name, layout, type, channel_count, red_bits, channel_kind) \
    PLAIN(name, format_name, layout, type, channel_count, red_bits, channel_kind, false, false)
#define COMPRESSED(name, format_name) {name, FERRY_FORMAT_##format_name, 0, 0, {.count = -1}}

#define INTEGERS(name, layout, count, bits, type) \
    COLOUR(name##bits##UI, name##bits, layout##_INTEGER, UNSIGNED_##type, count, bits, GL_UNSIGNED_INT), \
    COLOUR(name##bits##I, name##bits, layout##_INTEGER, type, count, bits, GL_INT)
#define FIXED(name, layout, count, bits, type) \
    COLOUR(name##bits, name##bits, layout, UNSIGNED_##type, count, bits, UNORM), \
    COLOUR(name##bits##_SNORM, name##bits, layout, type, count, bits, SNORM), \
    INTEGERS(name, layout, count, bits, type)
#define EVERY_DEPTH_OF(name, layout, count) \
    FIXED(name, layout, count, 8, BYTE), \
    FIXED(name, layout, count, 16, SHORT), \
    INTEGERS(name, layout, count, 32, INT), \
    COLOUR(name##16F, name##16F, layout, HALF_FLOAT, count, 16, GL_FLOAT), \
    COLOUR(name##32F, name##32F, layout, FLOAT, count, 32, GL_FLOAT)

/* Where several match, the first counts. */
static const gf_gl_format formats[] = {
    EVERY_DEPTH_OF(R, RED, 1),
    EVERY_DEPTH_OF(RG, RG, 2),
    EVERY_DEPTH_OF(RGBA, RGBA, 4),
    FIXED(RGB, RGB, 3, 8, BYTE),
    PLAIN(SRGB8, RGB8, RGB, UNSIGNED_BYTE, 3, 8, UNORM, true, false),
    PLAIN(SRGB8_ALPHA8, RGBA8, RGBA, UNSIGNED_BYTE, 4, 8, UNORM, true, false),
    COLOUR(RGB10_A2, RGB10A2, RGBA, UNSIGNED_INT_2_10_10_10_REV, 4, 10, UNORM),
    COLOUR(RGB10_A2UI, RGB10A2, RGBA_INTEGER, UNSIGNED_INT_2_10_10_10_REV, 4, 10, GL_UNSIGNED_INT),
    COLOUR(RGB10, RGB10A2, RGBA, UNSIGNED_INT_2_10_10_10_REV, 3, 10, UNORM),
    COLOUR(R11F_G11F_B10F, RG11B10F, RGB, UNSIGNED_INT_10F_11F_11F_REV, 3, 11, GL_FLOAT),
    COLOUR(RGB565, RGB565, RGB, UNSIGNED_SHORT_5_6_5, 3, 5, UNORM),
    COLOUR(RGB16, RGBA16, RGBA, UNSIGNED_SHORT, 3, 16, UNORM),
    COLOUR(RGB16F, RGBA16F, RGBA, HALF_FLOAT, 3, 16, GL_FLOAT),
    COLOUR(RGB32F, RGBA32F, RGBA, FLOAT, 3, 32, GL_FLOAT),
    COLOUR(RGBA8, BGRA8, BGRA, UNSIGNED_BYTE, 4, 8, UNORM),
    COLOUR(RGB10_A2, BGR10A2, BGRA, UNSIGNED_INT_2_10_10_10_REV, 4, 10, UNORM),

    PLAIN(DEPTH_COMPONENT16, D16, DEPTH_COMPONENT, UNSIGNED_SHORT, 0, 16, UNORM, false, false),
    PLAIN(DEPTH_COMPONENT24, D24, DEPTH_COMPONENT, UNSIGNED_INT, 0, 24, UNORM, false, false),
    PLAIN(DEPTH24_STENCIL8, D24, DEPTH_COMPONENT, UNSIGNED_INT, 0, 24, UNORM, false, true),
    PLAIN(DEPTH_COMPONENT32, D32, DEPTH_COMPONENT, UNSIGNED_INT, 0, 32, UNORM, false, false),
    PLAIN(DEPTH_COMPONENT32F, D32F, DEPTH_COMPONENT, FLOAT, 0, 32, GL_FLOAT, false, false),
    PLAIN(DEPTH32F_STENCIL8, D32F, DEPTH_COMPONENT, FLOAT, 0, 32, GL_FLOAT, false, true),

    COMPRESSED(GL_COMPRESSED_RGBA_S3TC_DXT1_EXT, BC1),
    COMPRESSED(GL_COMPRESSED_RGB_S3TC_DXT1_EXT, BC1),
    COMPRESSED(SRGB_DXT1, BC1),
    COMPRESSED(SRGB_ALPHA_DXT1, BC1),
    COMPRESSED(GL_COMPRESSED_RGBA_S3TC_DXT3_EXT, BC2),
    COMPRESSED(SRGB_ALPHA_DXT3, BC2),
    COMPRESSED(GL_COMPRESSED_RGBA_S3TC_DXT5_EXT, BC3),
    COMPRESSED(SRGB_ALPHA_DXT5, BC3),
    COMPRESSED(GL_COMPRESSED_RED_RGTC1, BC4),
    COMPRESSED(GL_COMPRESSED_SIGNED_RED_RGTC1, BC4),
    COMPRESSED(GL_COMPRESSED_RG_RGTC2, BC5),
    COMPRESSED(GL_COMPRESSED_SIGNED_RG_RGTC2, BC5),
    COMPRESSED(GL_COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT, BC6H),
    COMPRESSED(GL_COMPRESSED_RGB_BPTC_SIGNED_FLOAT, BC6H),
    COMPRESSED(GL_COMPRESSED_RGBA_BPTC_UNORM, BC7),
    COMPRESSED(GL_COMPRESSED_SRGB_ALPHA_BPTC_UNORM, BC7),
};

/* Three-byte texels miss drivers' fast paths, and ES does not promise to read them. */
static const gf_gl_format with_alpha[] = {
    PLAIN(RGB8, RGBA8, RGBA, UNSIGNED_BYTE, 3, 8, UNORM, false, false),
    PLAIN(SRGB8, RGBA8, RGBA, UNSIGNED_BYTE, 3, 8, UNORM, true, false),
};
/* clang-format on */

const gf_gl_format *gf_gl_format_for(ferry_format format)
{
    for (size_t i = 0; i < GF_COUNT(formats); i++) {
        if (formats[i].format == format)
            return &formats[i];
    }
    return NULL;
}

const gf_gl_format *gf_gl_format_named(GLenum internal)
{
    for (size_t i = 0; i < GF_COUNT(formats); i++) {
        if (formats[i].internal == internal)
            return &formats[i];
    }
    return NULL;
}

static const gf_gl_format *find(const gf_gl_format *list, size_t count,
                                const gf_gl_channels *wanted)
{
    for (size_t i = 0; i < count; i++) {
        const gf_gl_channels *own = &list[i].channels;
        if (own->count == wanted->count && own->bits == wanted->bits && own->kind == wanted->kind &&
            own->is_srgb == wanted->is_srgb && own->has_stencil == wanted->has_stencil)
            return &list[i];
    }
    return NULL;
}

const gf_gl_format *gf_gl_format_with(const gf_gl_channels *channels, bool add_alpha)
{
    const gf_gl_format *found = add_alpha ? find(with_alpha, GF_COUNT(with_alpha), channels) : NULL;
    return found ? found : find(formats, GF_COUNT(formats), channels);
}
