/* The application's own textures. */
#include "opengl/application.h"

#include <string.h>

#define SIDE 12
#define MOST_BYTES (SIDE * SIDE * 12 * 4)

static void needs_desktop(void)
{
    if (opengl_is_es)
        skip_because("ES has no such thing");
}

static void write_level(const ferry_opengl_texture *shape, GLint level, GLsizei side, GLsizei depth,
                        const unsigned char *texels)
{
    GLenum target = shape->target;
    if (shape->depth > 1) {
        GL(TexImage3D)
        (target, level, GL_RGBA8, side, side, depth, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
        return;
    }
    for (GLsizei z = 0; z < depth; z++) {
        GLenum face = depth == 6 ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + (GLenum)z : target;
        GL(TexImage2D)
        (face, level, GL_RGBA8, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE,
         texels + z * side * side * 4);
    }
}

/* `depth` counts slices, layers or faces. The last level is read, written in part and read again.
 */
static void check_target(GLenum target, uint32_t depth, uint32_t levels)
{
    ferry_opengl_texture shape =
        *TEXTURE(.target = target, .internal_format = GL_RGBA8, .width = SIDE, .height = SIDE,
                 .depth = target == GL_TEXTURE_CUBE_MAP ? 1 : depth, .levels = levels);
    unsigned char *texels = new_random_host(MOST_BYTES, target);
    uint32_t side = 0;
    uint32_t slices = 0;
    opengl_begin();
    GL(GenTextures)(1, &shape.name);
    GL(BindTexture)(target, shape.name);
    for (uint32_t level = 0; level < levels; level++) {
        side = SIDE >> level;
        slices = target == GL_TEXTURE_3D ? depth >> level : depth;
        texels[0]++;
        write_level(&shape, (GLint)level, (GLsizei)side, (GLsizei)slices, texels);
    }
    GL(TexParameteri)(target, GL_TEXTURE_MAX_LEVEL, (GLint)levels - 1);
    GL(BindTexture)(target, 0);
    opengl_end();

    ferry_image *image = wrap_texture(&shape);
    ferry_image_info info = {.struct_size = sizeof info};
    assert_ok(ferry_image_describe(image, &info));
    assert_true(info.format == FERRY_FORMAT_RGBA8 && info.width == SIDE && info.height == SIDE);
    assert_int_equal(info.levels, levels);
    assert_int_equal(target == GL_TEXTURE_3D ? info.depth : info.layers, depth);
    uint32_t named_target = 0;
    assert_int_equal(ferry_opengl_image_handle(image, &named_target), shape.name);
    assert_int_equal(named_target, target);

    size_t size = (size_t)side * side * slices * 4;
    const ferry_image_region *whole = REGION(.level = levels - 1);
    assert_same(pixels_of(image, whole, size), texels, size);
    const ferry_image_region *last_texels =
        REGION(.level = levels - 1, .x = side - 2, .y = side - 1, .z = slices - 1);
    unsigned char *end = memset(texels + size - 8, 0x5A, 8);
    assert_ok(ferry_image_upload(image, last_texels, end, 8, NULL, NULL));
    assert_same(pixels_of(image, whole, size), texels, size);
    ferry_image_release(image);
    close_context();
    assert_true(GL(IsTexture)(shape.name));
}

TEST(a_2d_texture_is_wrapped)
{
    check_target(GL_TEXTURE_2D, 1, 3);
}

TEST(a_rectangle_texture_is_wrapped)
{
    needs_desktop();
    check_target(GL_TEXTURE_RECTANGLE, 1, 1);
}

TEST(an_array_texture_is_wrapped)
{
    check_target(GL_TEXTURE_2D_ARRAY, 5, 2);
}

TEST(a_cube_map_is_wrapped)
{
    check_target(GL_TEXTURE_CUBE_MAP, 6, 2);
}

TEST(a_cube_map_array_is_wrapped)
{
    if (opengl_is_oldest)
        skip_because("this version has no cube map arrays");
    check_target(GL_TEXTURE_CUBE_MAP_ARRAY, 12, 2);
}

TEST(a_3d_texture_is_wrapped)
{
    check_target(GL_TEXTURE_3D, 7, 2);
}

static void check_multisampled(GLenum target, GLsizei layers)
{
    if (opengl_is_es && opengl_is_oldest)
        skip_because("ES 3.0 has no multisampled textures");
    GLuint name = 0;
    GLuint framebuffer = 0;
    opengl_begin();
    GL(GenTextures)(1, &name);
    GL(BindTexture)(target, name);
    if (layers > 1)
        GL(TexStorage3DMultisample)(target, 4, GL_RGBA8, SIDE, SIDE, layers, GL_TRUE);
    else
        GL(TexStorage2DMultisample)(target, 4, GL_RGBA8, SIDE, SIDE, GL_TRUE);
    GL(GenFramebuffers)(1, &framebuffer);
    GL(BindFramebuffer)(GL_FRAMEBUFFER, framebuffer);
    for (GLint layer = 0; layer < layers; layer++) {
        if (layers > 1)
            GL(FramebufferTextureLayer)(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name, 0, layer);
        else
            GL(FramebufferTexture2D)(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, target, name, 0);
        GLfloat grey = (GLfloat)(layer + 1) / 5;
        GL(ClearBufferfv)(GL_COLOR, 0, (GLfloat[]){grey, grey, grey, grey});
    }
    opengl_end();

    ferry_image *image = wrap_texture(TEXTURE(.name = name, .target = target));
    size_t slice = (size_t)SIDE * SIDE * 4;
    unsigned char *pixels = pixels_of(image, NULL, slice * (size_t)layers);
    for (GLint layer = 0; layer < layers; layer++)
        assert_all(pixels + (size_t)layer * slice, (unsigned char)(51 * (layer + 1)), slice);
    assert_fails(ferry_image_upload(image, NULL, pixels, slice * (size_t)layers, NULL, NULL),
                 FERRY_ERROR_UNSUPPORTED, "multisampled");
    ferry_image_release(image);
}

TEST(a_multisampled_texture_is_wrapped)
{
    check_multisampled(GL_TEXTURE_2D_MULTISAMPLE, 1);
}

TEST(a_multisampled_array_is_wrapped)
{
    check_multisampled(GL_TEXTURE_2D_MULTISAMPLE_ARRAY, 3);
}

TEST(variants_of_a_format_keep_their_bits)
{
    static const float floats[4] = {-2.5F, 1000, 0.25F, 7};
    static const uint8_t bytes[16] = {1, 60, 127, 129, 200, 255, 0, 128, 2, 3, 4, 5, 6, 7, 8, 9};
    const struct {
        GLenum internal, layout, type;
        ferry_format format;
        const void *texels;
        bool in_es; /* where others may be refused */
    } cases[] = {
        {GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, FERRY_FORMAT_RGBA8, bytes, true},
        {GL_RGBA8_SNORM, GL_RGBA, GL_BYTE, FERRY_FORMAT_RGBA8, bytes, false},
        {GL_RGBA8UI, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, FERRY_FORMAT_RGBA8, bytes, false},
        {GL_R16I, GL_RED_INTEGER, GL_SHORT, FERRY_FORMAT_R16, bytes, false},
        {GL_RG32I, GL_RG_INTEGER, GL_INT, FERRY_FORMAT_RG32, bytes, true},
        {GL_RGBA32F, GL_RGBA, GL_FLOAT, FERRY_FORMAT_RGBA32F, floats, true},
        {GL_R32F, GL_RED, GL_FLOAT, FERRY_FORMAT_R32F, floats, true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        uint32_t width = (uint32_t)(16 / ferry_format_row_bytes(cases[i].format, 1));
        ferry_opengl_texture texture = new_texture(cases[i].internal, width, 1, cases[i].layout,
                                                   cases[i].type, cases[i].texels);
        ferry_image *image = wrap_texture(&texture);
        unsigned char *found = new_pageable(16);
        ferry_ticket ticket = 0;
        ferry_status status = ferry_image_download(found, 16, image, NULL, NULL, &ticket);
        ferry_image_release(image);
        if (status == FERRY_ERROR_UNSUPPORTED && opengl_is_es && !cases[i].in_es) {
            print_message("0x%04x is left out: %s\n", cases[i].internal, ferry_last_error());
            continue;
        }
        assert_ok(status);
        assert_lands(ticket);
        assert_same(found, cases[i].texels, 16);
    }
}

TEST(an_unsized_texture_is_known_by_its_bits)
{
    if (opengl_is_es && opengl_is_oldest)
        skip_because("ES 3.0 cannot be asked");
    unsigned char *texels = new_random_host(5 * 3 * 4, 1);
    GLuint name = 0;
    opengl_begin();
    GL(GenTextures)(1, &name);
    GL(BindTexture)(GL_TEXTURE_2D, name);
    GL(TexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA, 5, 3, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    opengl_end();
    ferry_image *image = wrap_texture(TEXTURE(.name = name));
    assert_same(pixels_of(image, NULL, 60), texels, 60);
    ferry_image_release(image);
}

TEST(depth_is_read_without_its_stencil_and_cannot_be_written)
{
    needs_desktop();
    const uint32_t packed[] = {0x000001FF, 0x12345678, 0xFFFFFE01, 0xFFFFFF00};
    const uint32_t depths[] = {0x000001, 0x123456, 0xFFFFFE, 0xFFFFFF};
    ferry_opengl_texture texture =
        new_texture(GL_DEPTH24_STENCIL8, 2, 2, GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8, packed);
    ferry_image *image = wrap_texture(&texture);
    assert_same(pixels_of(image, NULL, sizeof depths), depths, sizeof depths);
    assert_fails(ferry_image_upload(image, NULL, depths, sizeof depths, NULL, NULL),
                 FERRY_ERROR_UNSUPPORTED, "stencil");
    ferry_image_release(image);
}

TEST(a_format_that_cannot_be_read_is_refused_and_nothing_is_written)
{
    ferry_image *image = NULL;
    ferry_opengl_texture texture = new_texture(GL_RGB9_E5, 4, 4, 0, 0, NULL);
    assert_fails(ferry_opengl_texture_wrap(context, &texture, &image), FERRY_ERROR_UNSUPPORTED,
                 "0x8c3d, which is no ferry_format");
    assert_null(image);
    if (!opengl_is_es)
        return;
    texture = new_texture(GL_COMPRESSED_RGBA_S3TC_DXT5_EXT, 4, 4, 0, 0, NULL);
    image = wrap_texture(&texture);
    unsigned char *host = new_pageable(16);
    assert_fails(ferry_image_download(host, 16, image, NULL, NULL, NULL), FERRY_ERROR_UNSUPPORTED,
                 "cannot read BC3");
    assert_all(host, 0, 16);
    assert_int_equal(current_stats().submitted, 0);
    ferry_image_release(image);
}

TEST(bad_textures_are_refused)
{
    GLuint empty = 0;
    opengl_begin();
    GL(GenTextures)(1, &empty);
    GL(BindTexture)(GL_TEXTURE_2D, empty);
    opengl_end();
    const struct {
        const ferry_opengl_texture *texture;
        ferry_status status;
        const char *words;
    } cases[] = {
        {NULL, FERRY_ERROR_INVALID, "NULL"},
        {TEXTURE(.name = 987654), FERRY_ERROR_INVALID, "987654 names no texture"},
        {TEXTURE(.name = empty, .target = GL_TEXTURE_3D), FERRY_ERROR_INVALID, "target 0x806f"},
        {TEXTURE(.name = empty, .target = GL_TEXTURE_BUFFER), FERRY_ERROR_UNSUPPORTED, "0x8c2a"},
        {TEXTURE(.name = empty), FERRY_ERROR_INVALID,
         opengl_is_es && opengl_is_oldest ? "size stated" : "no level 0"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_image *image = NULL;
        assert_fails(ferry_opengl_texture_wrap(context, cases[i].texture, &image), cases[i].status,
                     cases[i].words);
        assert_null(image);
        assert_state_is_intact();
    }
}

TEST(a_level_is_read_whatever_the_base_level_and_though_the_chain_is_incomplete)
{
    const unsigned char *texels = new_random_host(16 * 16 * 4, 1);
    ferry_opengl_texture texture =
        *TEXTURE(.internal_format = GL_RGBA8, .width = 16, .height = 16, .levels = 2);
    GLint base = 0;
    opengl_begin();
    GL(GenTextures)(1, &texture.name);
    GL(BindTexture)(GL_TEXTURE_2D, texture.name);
    for (GLint level = 0; level < 2; level++) {
        GLsizei side = 16 >> level;
        GL(TexImage2D)
        (GL_TEXTURE_2D, level, GL_RGBA8, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    }
    opengl_end();
    ferry_image *image = wrap_texture(&texture);
    if (strstr(app->name, "-es") && strstr(device.name, "NVIDIA")) {
        assert_fails(
            ferry_image_download(new_host(256), 256, image, REGION(.level = 1), NULL, NULL),
            FERRY_ERROR_UNSUPPORTED, "cannot read");
        assert_same(pixels_of(image, NULL, 16 * 16 * 4), texels, 16 * 16 * 4);
        return;
    }
    assert_same(pixels_of(image, REGION(.level = 1), 8 * 8 * 4), texels, 8 * 8 * 4);
    opengl_begin();
    GL(BindTexture)(GL_TEXTURE_2D, texture.name);
    GL(TexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_BASE_LEVEL, 1);
    assert_same(pixels_of(image, NULL, 16 * 16 * 4), texels, 16 * 16 * 4);
    GL(GetTexParameteriv)(GL_TEXTURE_2D, GL_TEXTURE_BASE_LEVEL, &base);
    opengl_end();
    assert_int_equal(base, 1);
    ferry_image_release(image);
}

TEST(a_volume_of_flat_blocks_is_refused)
{
    ferry_image *image = NULL;
    ferry_image_info info = {sizeof info, FERRY_FORMAT_BC3, .width = 8, .height = 8, .depth = 4};
    assert_fails(ferry_image_create(context, &info, &image), FERRY_ERROR_UNSUPPORTED, "no 3D");
}
