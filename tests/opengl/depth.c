/* 24-bit depth, which a shader reads on NVIDIA. Other drivers pose as that, to run the shader. */
#include "opengl/application.h"

#include <stdlib.h>
#include <string.h>

#define WIDTH 301
#define HEIGHT 70
#define SIZE ((size_t)WIDTH * HEIGHT * 4)

static const GLenum internals[] = {GL_DEPTH_COMPONENT24, GL_DEPTH24_STENCIL8};

static uint32_t tolerance; /* llvmpipe samples depth up to a step off */

static bool is_nvidia(void)
{
    return strstr((const char *)GL(GetString)(GL_VENDOR), "NVIDIA");
}

static void attach_as(const char *vendor, const char *hidden_function, size_t frame_bytes)
{
    if (opengl_is_es)
        skip_because("ES does not promise to read depth");
    opengl_vendor = vendor;
    opengl_hidden_function = hidden_function;
    reopen((ferry_open_options){.frame_bytes = frame_bytes});
    opengl_vendor = opengl_hidden_function = NULL;
    tolerance = !is_nvidia();
}

static void attach_for_the_shader(const char *hidden_function, size_t frame_bytes)
{
    needs_compute();
    attach_as("NVIDIA", hidden_function, frame_bytes);
}

/* Depth above stencil: the ends and the middle of the range, and then random values. */
static uint32_t *new_words(size_t size)
{
    static const uint32_t edges[] = {0, 1, 0x7FFFFF, 0x800000, 0xFFFFFE, 0xFFFFFF};
    uint32_t *words = (uint32_t *)new_random_host(size, 24);
    for (size_t i = 0; i < COUNT(edges); i++)
        words[i] = edges[i] << 8 | (words[i] & 0xFF);
    return words;
}

static ferry_opengl_texture new_depth(GLenum internal, uint32_t width, uint32_t height,
                                      const uint32_t *words)
{
    return new_texture(internal, width, height, GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8, words);
}

static ferry_image *wrap_depth(const ferry_opengl_texture *texture, bool in_framebuffer)
{
    if (!in_framebuffer)
        return wrap_texture(texture);
    GLuint name = 0;
    GLenum point = texture->internal_format == GL_DEPTH24_STENCIL8 ? GL_DEPTH_STENCIL_ATTACHMENT
                                                                   : GL_DEPTH_ATTACHMENT;
    opengl_begin();
    GL(GenFramebuffers)(1, &name);
    GL(BindFramebuffer)(GL_FRAMEBUFFER, name);
    GL(FramebufferTexture2D)(GL_FRAMEBUFFER, point, GL_TEXTURE_2D, texture->name, 0);
    opengl_end();
    return wrap_framebuffer(FRAMEBUFFER(.name = name, .attachment = GL_DEPTH_ATTACHMENT,
                                        .width = texture->width, .height = texture->height));
}

static void assert_depths(const void *pixels, const uint32_t *words, size_t size, bool by_shader)
{
    const uint32_t *found = pixels;
    for (size_t i = 0; i < size / 4; i++) {
        if (llabs((long long)found[i] - (words[i] >> 8)) > (by_shader ? tolerance : 0))
            fail_msg("texel %zu is 0x%06x, not 0x%06x", i, found[i], words[i] >> 8);
    }
}

static void check_download(ferry_image *image, const ferry_image_region *region,
                           const uint32_t *words, size_t size, bool by_shader)
{
    size_t before = opengl_dispatches;
    assert_depths(pixels_of(image, region, size), words, size, by_shader);
    assert_int_equal(opengl_dispatches - before, by_shader);
    assert_state_is_intact();
}

static void check_borrow(ferry_image *image, const uint32_t *words, bool by_shader)
{
    size_t before = opengl_dispatches;
    ferry_frame *frame = NULL;
    ferry_ticket ticket = 0;
    ferry_frame_info info = {.struct_size = sizeof info};
    assert_ok(ferry_image_borrow(image, NULL, NULL, &frame, &ticket));
    assert_lands(ticket);
    assert_ok(ferry_frame_describe(frame, &info));
    assert_int_equal(info.row_pitch, WIDTH * 4);
    assert_depths(info.pixels, words, SIZE, by_shader);
    assert_int_equal(opengl_dispatches - before, by_shader);
    ferry_frame_release(frame);
}

static void check_each_source(bool by_shader)
{
    const uint32_t *words = new_words(SIZE);
    for (size_t i = 0; i < 2 * COUNT(internals); i++) {
        ferry_opengl_texture texture = new_depth(internals[i / 2], WIDTH, HEIGHT, words);
        ferry_image *image = wrap_depth(&texture, i % 2);
        check_download(image, REGION(.x = 3, .y = 2, .width = 40, .height = 1),
                       &words[2 * WIDTH + 3], 160, by_shader);
        check_download(image, NULL, words, SIZE, by_shader);
        check_borrow(image, words, by_shader);
        ferry_image_release(image);
    }
}

TEST(depth_is_exact_across_its_range)
{
    attach_as(NULL, NULL, 0);
    check_each_source(is_nvidia() && !opengl_is_oldest);
}

TEST(no_shader_reads_depth_on_other_drivers)
{
    attach_as("Another", NULL, 0);
    check_each_source(false);
}

TEST(each_value_of_depth_is_read_by_the_shader)
{
    attach_for_the_shader(NULL, 0);
    const uint32_t height = rig_is_hardware ? 4096 : 64; /* software takes a sample */
    const size_t size = (size_t)4096 * height * 4;
    uint32_t *words = (uint32_t *)new_pageable(size);
    for (uint32_t i = 0; i < size / 4; i++)
        words[i] = i * (4096 / height) << 8;
    for (size_t i = 0; i < 2 * COUNT(internals); i++) {
        ferry_opengl_texture texture = new_depth(internals[i / 2], 4096, height, words);
        ferry_image *image = wrap_depth(&texture, i % 2);
        check_download(image, NULL, words, size, true);
        ferry_image_release(image);
    }
}

TEST(the_depth_shader_is_compiled_once_and_deleted_at_the_close)
{
    size_t compilations = opengl_compilations;
    close_context();
    size_t objects = opengl_live_objects();
    attach_for_the_shader(NULL, 0);
    assert_int_equal(opengl_compilations, compilations);
    check_each_source(true);
    assert_int_equal(opengl_compilations, compilations + 1);
    close_context();
    assert_int_equal(opengl_live_objects(), objects);
}

TEST(the_shader_writes_depth_to_frames_that_are_not_mapped)
{
    attach_for_the_shader("glBufferStorage", 0);
    check_each_source(true);
}

TEST(the_shader_writes_depth_to_a_snapshot)
{
    attach_for_the_shader(NULL, MIB);
    const uint32_t *words = new_words(2 * MIB);
    for (size_t i = 0; i < 2 * COUNT(internals); i++) {
        ferry_opengl_texture texture = new_depth(internals[i / 2], 1024, 512, words);
        ferry_image *image = wrap_depth(&texture, i % 2);
        size_t copies = opengl_buffer_copies;
        check_download(image, NULL, words, 2 * MIB, true);
        assert_true(opengl_buffer_copies > copies);
        ferry_image_release(image);
    }
}

TEST(depth_is_read_when_its_shader_does_not_compile)
{
    attach_for_the_shader(NULL, 0);
    const uint32_t *words = new_words(SIZE);
    ferry_opengl_texture texture = new_depth(GL_DEPTH24_STENCIL8, WIDTH, HEIGHT, words);
    ferry_image *image = wrap_texture(&texture);
    opengl_breaks_shaders = true;
    const unsigned char *pixels = pixels_of(image, NULL, SIZE);
    opengl_breaks_shaders = false;
    assert_depths(pixels, words, SIZE, false);
    check_download(image, NULL, words, SIZE, false); /* it is not tried again */
    ferry_image_release(image);
}

TEST(several_layers_of_depth_are_read_without_the_shader)
{
    attach_for_the_shader(NULL, 0);
    ferry_image *image = new_image((ferry_image_info){
        .format = FERRY_FORMAT_D24, .width = WIDTH, .height = HEIGHT, .layers = 2});
    const uint32_t *words = new_words(2 * SIZE);
    uint32_t *depths = (uint32_t *)new_pageable(2 * SIZE);
    for (size_t i = 0; i < 2 * SIZE / 4; i++)
        depths[i] = words[i] >> 8;
    app->write_image(image, 0, depths);
    check_download(image, REGION(.depth = 2), words, 2 * SIZE, false);
}

TEST(no_setting_of_a_texture_changes_its_depth)
{
    static const struct {
        GLenum name;
        GLint value;
        bool by_shader;
    } settings[] = {{GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE, true},
                    {GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR, true},
                    {GL_TEXTURE_SWIZZLE_R, GL_ONE, false},
                    {GL_DEPTH_STENCIL_TEXTURE_MODE, GL_STENCIL_INDEX, false}};
    attach_for_the_shader(NULL, 0);
    const uint32_t *words = new_words(SIZE);
    for (size_t i = 0; i < COUNT(settings); i++) {
        ferry_opengl_texture texture = new_depth(GL_DEPTH24_STENCIL8, WIDTH, HEIGHT, words);
        opengl_begin();
        GL(BindTexture)(GL_TEXTURE_2D, texture.name);
        GL(TexParameteri)(GL_TEXTURE_2D, settings[i].name, settings[i].value);
        opengl_end();
        ferry_image *image = wrap_texture(&texture);
        check_download(image, NULL, words, SIZE, settings[i].by_shader);
        ferry_image_release(image);
    }
}

static void read_depth_by_the_shader(void)
{
    check_each_source(true);
}

TEST(reading_depth_puts_back_the_program_and_its_bindings)
{
    attach_for_the_shader(NULL, 0);
    check_program_is_put_back(read_depth_by_the_shader);
}

TEST(depth_is_read_without_the_shader_beside_a_deleted_program)
{
    attach_for_the_shader(NULL, 0);
    opengl_begin();
    GLuint program = new_program(PLAIN_SHADER);
    GL(DeleteProgram)(program);
    opengl_end();
    check_each_source(false);
    opengl_begin();
    GLint current = integer(GL_CURRENT_PROGRAM);
    GL(UseProgram)(0);
    opengl_end();
    assert_int_equal(current, program);
    check_each_source(true);
}
