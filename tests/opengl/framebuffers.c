/* Framebuffer objects, and the window. */
#include "opengl/application.h"

#define WIDTH 10
#define HEIGHT 6
#define ROW ((size_t)WIDTH * 4)
#define SIZE (ROW * HEIGHT)

/* These two run between opengl_begin() and opengl_end(). */
static void attach(GLenum attachment, GLenum internal, GLsizei samples)
{
    GLuint name = 0;
    GL(GenRenderbuffers)(1, &name);
    GL(BindRenderbuffer)(GL_RENDERBUFFER, name);
    GL(RenderbufferStorageMultisample)(GL_RENDERBUFFER, samples, internal, WIDTH, HEIGHT);
    GL(FramebufferRenderbuffer)(GL_FRAMEBUFFER, attachment, GL_RENDERBUFFER, name);
}

static GLuint bind_new_framebuffer(void)
{
    GLuint name = 0;
    GL(GenFramebuffers)(1, &name);
    GL(BindFramebuffer)(GL_FRAMEBUFFER, name);
    return name;
}

/* Opaque grey, with the bottom row white. */
static void draw(GLuint framebuffer, GLint draw_buffer, uint8_t grey)
{
    GLfloat level = (GLfloat)grey / 255;
    opengl_begin();
    GL(BindFramebuffer)(GL_FRAMEBUFFER, framebuffer);
    GL(ClearBufferfv)(GL_COLOR, draw_buffer, (GLfloat[]){level, level, level, 1});
    GL(Enable)(GL_SCISSOR_TEST);
    GL(Scissor)(0, 0, WIDTH, 1);
    GL(ClearBufferfv)(GL_COLOR, draw_buffer, (GLfloat[]){1, 1, 1, 1});
    opengl_end();
}

static void assert_drawn(const unsigned char *pixels, size_t size, uint8_t grey)
{
    assert_all(pixels, 255, ROW);
    for (size_t at = ROW; at < size; at += 4)
        assert_same(pixels + at, ((uint8_t[]){grey, grey, grey, 255}), 4);
}

static void check_colour(GLenum internal, GLsizei samples)
{
    opengl_begin();
    GLuint name = bind_new_framebuffer();
    attach(GL_COLOR_ATTACHMENT0, internal, samples);
    opengl_end();
    ferry_image *image =
        wrap_framebuffer(FRAMEBUFFER(.name = name, .width = WIDTH, .height = HEIGHT));
    for (uint8_t grey = 51; grey <= 102; grey += 51) {
        draw(name, 0, grey);
        assert_drawn(pixels_of(image, NULL, SIZE), SIZE, grey);
    }
    assert_all(pixels_of(image, REGION(.flags = FERRY_IMAGE_FLIP), SIZE) + SIZE - ROW, 255, ROW);
    assert_int_equal(ferry_opengl_image_handle(image, NULL), 0);
    assert_fails(ferry_image_upload(image, NULL, new_pageable(SIZE), SIZE, NULL, NULL),
                 FERRY_ERROR_UNSUPPORTED, "cannot be uploaded to");
    ferry_image_release(image);
    close_context();
    assert_true(GL(IsFramebuffer)(name));
}

TEST(a_framebuffer_is_read_from_its_bottom_row)
{
    check_colour(GL_RGBA8, 0);
}

TEST(a_framebuffer_without_alpha_is_opaque)
{
    check_colour(GL_RGB8, 0);
}

TEST(a_multisampled_framebuffer_is_resolved)
{
    check_colour(GL_RGBA8, 4);
}

TEST(a_second_attachment_is_read_and_the_read_buffer_kept)
{
    opengl_begin();
    GLuint name = bind_new_framebuffer();
    attach(GL_COLOR_ATTACHMENT0, GL_RGBA8, 0);
    attach(GL_COLOR_ATTACHMENT1, GL_RGBA8, 0);
    GL(DrawBuffers)(2, (GLenum[]){GL_COLOR_ATTACHMENT0, GL_COLOR_ATTACHMENT1});
    opengl_end();
    draw(name, 0, 51);
    draw(name, 1, 153);
    ferry_image *image =
        wrap_framebuffer(FRAMEBUFFER(.name = name, .attachment = GL_COLOR_ATTACHMENT1,
                                     .width = WIDTH, .height = HEIGHT));
    assert_drawn(pixels_of(image, NULL, SIZE), SIZE, 153);
    ferry_image_release(image);

    GLint read_buffer = 0;
    opengl_begin();
    GL(BindFramebuffer)(GL_READ_FRAMEBUFFER, name);
    GL(GetIntegerv)(GL_READ_BUFFER, &read_buffer);
    opengl_end();
    assert_int_equal(read_buffer, GL_COLOR_ATTACHMENT0);
}

TEST(depth_is_read_with_and_without_samples)
{
    if (opengl_is_es)
        skip_because("ES does not promise to read depth");
    for (GLsizei samples = 0; samples <= 4; samples += 4) {
        opengl_begin();
        GLuint name = bind_new_framebuffer();
        attach(GL_COLOR_ATTACHMENT0, GL_RGBA8, samples);
        attach(GL_DEPTH_ATTACHMENT, GL_DEPTH_COMPONENT32F, samples);
        GL(ClearBufferfv)(GL_DEPTH, 0, &(GLfloat){0.375F});
        opengl_end();
        ferry_image *image =
            wrap_framebuffer(FRAMEBUFFER(.name = name, .attachment = GL_DEPTH_ATTACHMENT,
                                         .width = WIDTH, .height = HEIGHT));
        const unsigned char *depths = pixels_of(image, NULL, SIZE);
        ferry_image_release(image);
        for (size_t at = 0; at < SIZE; at += 4)
            assert_same(depths + at, &(float){0.375F}, 4);
    }
}

TEST(a_signed_framebuffer_is_refused_and_not_clamped)
{
    opengl_begin();
    GLuint name = bind_new_framebuffer();
    attach(GL_COLOR_ATTACHMENT0, GL_RGBA8_SNORM, 0);
    bool renders = GL(GetError)() == GL_NO_ERROR &&
                   GL(CheckFramebufferStatus)(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE;
    opengl_end();
    if (!renders)
        skip_because("this driver does not render to signed formats");
    ferry_image *image = NULL;
    ferry_status status = ferry_opengl_framebuffer_wrap(
        context, FRAMEBUFFER(.name = name, .width = WIDTH, .height = HEIGHT), &image);
    if (status == FERRY_OK) /* not every driver names the kind of its channels */
        status = ferry_image_download(new_pageable(SIZE), SIZE, image, NULL, NULL, NULL);
    assert_fails(status, FERRY_ERROR_UNSUPPORTED, image ? "lose their sign" : "no ferry_format");
    ferry_image_release(image);
}

static void check_integers(GLenum internal, GLenum layout, GLenum type, size_t texel_bytes,
                           GLenum attachment)
{
    const uint32_t width = 37;
    const uint32_t height = 22;
    size_t size = texel_bytes * width * height;
    unsigned char *texels = new_random_host(size, internal);
    GLuint other =
        new_texture(type == GL_UNSIGNED_BYTE ? GL_RGBA8I : GL_RGBA8, width, height, 0, 0, NULL)
            .name;
    GLuint texture = new_texture(internal, width, height, layout, type, NULL).name;
    opengl_begin();
    GL(BindTexture)(GL_TEXTURE_2D, texture);
    GL(PixelStorei)(GL_UNPACK_ALIGNMENT, 1);
    GL(TexSubImage2D)
    (GL_TEXTURE_2D, 0, 0, 0, (GLsizei)width, (GLsizei)height, layout, type, texels);
    GLuint name = bind_new_framebuffer();
    GL(FramebufferTexture2D)(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, other, 0);
    GL(FramebufferTexture2D)(GL_FRAMEBUFFER, attachment, GL_TEXTURE_2D, texture, 0);
    opengl_end();
    ferry_image *image = wrap_framebuffer(
        FRAMEBUFFER(.name = name, .attachment = attachment, .width = width, .height = height));
    unsigned char *found = new_pageable(size);
    ferry_ticket ticket = 0;
    ferry_status status = ferry_image_download(found, size, image, NULL, NULL, &ticket);
    ferry_image_release(image);
    if (status == FERRY_ERROR_UNSUPPORTED && opengl_is_es && texel_bytes < 16) {
        print_message("0x%04x is left out: %s\n", internal, ferry_last_error());
        return;
    }
    assert_ok(status);
    assert_lands(ticket);
    assert_same(found, texels, size);
}

TEST(a_framebuffers_integers_keep_their_sign)
{
    for (GLenum attachment = GL_COLOR_ATTACHMENT0; attachment <= GL_COLOR_ATTACHMENT1;
         attachment++) {
        check_integers(GL_RGBA32I, GL_RGBA_INTEGER, GL_INT, 16, attachment);
        check_integers(GL_RGBA8UI, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, 4, attachment);
        check_integers(GL_RGBA16I, GL_RGBA_INTEGER, GL_SHORT, 8, attachment);
        check_integers(GL_R8I, GL_RED_INTEGER, GL_BYTE, 1, attachment);
        check_integers(GL_RGBA8I, GL_RGBA_INTEGER, GL_BYTE, 4, attachment);
    }
}

static void check_24_bit_depth(GLenum internal, GLenum attachment)
{
    if (opengl_is_es)
        skip_because("ES does not promise to read depth");
    uint32_t *depths = (uint32_t *)new_random_host(SIZE, 1);
    ferry_opengl_texture texture =
        new_texture(internal, WIDTH, HEIGHT, GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8, depths);
    for (size_t i = 0; i < SIZE / 4; i++)
        depths[i] >>= 8;
    opengl_begin();
    GLuint name = bind_new_framebuffer();
    attach(GL_COLOR_ATTACHMENT0, GL_RGBA8, 0);
    GL(FramebufferTexture2D)
    (GL_FRAMEBUFFER, attachment, GL_TEXTURE_2D, texture.name, 0);
    opengl_end();
    ferry_image *image =
        wrap_framebuffer(FRAMEBUFFER(.name = name, .attachment = GL_DEPTH_ATTACHMENT,
                                     .width = WIDTH, .height = HEIGHT));
    assert_same(pixels_of(image, NULL, SIZE), depths, SIZE);
    assert_same(pixels_of(image, REGION(.x = 3, .y = 2, .height = 1), ROW - 12),
                depths + 2 * WIDTH + 3, ROW - 12);
    ferry_image_release(image);
}

TEST(a_framebuffers_24_bit_depth_is_exact)
{
    check_24_bit_depth(GL_DEPTH24_STENCIL8, GL_DEPTH_STENCIL_ATTACHMENT);
    check_24_bit_depth(GL_DEPTH_COMPONENT24, GL_DEPTH_ATTACHMENT);
}

TEST(the_windows_depth_is_read_with_and_without_samples)
{
    if (opengl_is_es)
        skip_because("ES does not promise to read depth");
    for (int samples = 0; samples <= 4; samples += 4) {
        opengl_set_window(WIDTH, HEIGHT, samples);
        opengl_begin();
        GL(ClearBufferfv)(GL_DEPTH, 0, &(GLfloat){1});
        opengl_end();
        ferry_image *image =
            wrap_framebuffer(FRAMEBUFFER(.attachment = GL_DEPTH, .width = WIDTH, .height = HEIGHT));
        const unsigned char *depths = pixels_of(image, NULL, SIZE);
        ferry_image_release(image);
        for (size_t at = 0; at < SIZE; at += 4)
            assert_same(depths + at, &(uint32_t){0xFFFFFF}, 4);
    }
}

static void check_window_across_a_resize(int samples)
{
    ferry_capture *capture = NULL;
    opengl_set_window(WIDTH, 2, samples);
    assert_ok(ferry_capture_create(context, NULL, &capture));
    for (uint32_t height = 2; height <= 4; height++) {
        opengl_set_window(WIDTH, (int)height, samples);
        draw(0, 0, (uint8_t)(51 * height));
        ferry_image *window = wrap_framebuffer(FRAMEBUFFER(.width = WIDTH, .height = height));
        assert_ok(ferry_capture_submit(capture, window, NULL, NULL, height));
        ferry_image_release(window);
    }
    for (uint32_t height = 2; height <= 4; height++) {
        ferry_frame *frame = NULL;
        ferry_frame_info info = {.struct_size = sizeof info};
        assert_ok(ferry_capture_next(capture, FERRY_FOREVER, &frame));
        assert_ok(ferry_frame_describe(frame, &info));
        assert_true(info.format == FERRY_FORMAT_RGBA8 && info.height == height);
        assert_drawn(info.pixels, ROW * height, (uint8_t)(51 * height));
        ferry_frame_release(frame);
    }
    ferry_capture_release(capture);
}

TEST(the_window_is_captured_across_a_resize)
{
    check_window_across_a_resize(0);
}

TEST(a_multisampled_window_is_captured_across_a_resize)
{
    check_window_across_a_resize(4);
}

TEST(bad_framebuffers_are_refused)
{
    opengl_begin();
    GLuint empty = bind_new_framebuffer();
    GLuint name = bind_new_framebuffer();
    attach(GL_COLOR_ATTACHMENT0, GL_RGBA8, 0);
    opengl_end();
    const struct {
        const ferry_opengl_framebuffer *framebuffer;
        ferry_status status;
        const char *words;
    } cases[] = {
        {NULL, FERRY_ERROR_INVALID, "NULL"},
        {FRAMEBUFFER(.name = name), FERRY_ERROR_INVALID, "width and height"},
        {FRAMEBUFFER(.name = 987654, .width = 1, .height = 1), FERRY_ERROR_INVALID, "names no"},
        {FRAMEBUFFER(.name = empty, .width = 1, .height = 1), FERRY_ERROR_INVALID, "not complete"},
        {FRAMEBUFFER(.name = name, .attachment = GL_DEPTH_ATTACHMENT, .width = 1, .height = 1),
         FERRY_ERROR_INVALID, "no attachment 0x8d00"},
        {FRAMEBUFFER(.name = name, .attachment = GL_BACK, .width = 1, .height = 1),
         FERRY_ERROR_INVALID, "no attachment 0x0405"},
        {FRAMEBUFFER(.name = name, .width = WIDTH, .height = HEIGHT + 1), FERRY_ERROR_OUT_OF_RANGE,
         "is 10x6, not 10x7"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_image *image = NULL;
        assert_fails(ferry_opengl_framebuffer_wrap(context, cases[i].framebuffer, &image),
                     cases[i].status, cases[i].words);
        assert_null(image);
        assert_state_is_intact();
    }
}

/* Each pixel has one white sample, and the rest are black. */
static GLuint new_partly_covered(GLenum internal)
{
    static const char *const shaders[] = {"void main() { gl_Position = vec4(gl_VertexID / 2 * 4 - "
                                          "1, gl_VertexID % 2 * 4 - 1, 0, 1); }",
                                          "out vec4 colour; void main() { colour = vec4(1); }"};
    GLuint name = bind_new_framebuffer();
    GLuint program = GL(CreateProgram)();
    GLuint array = 0;
    attach(GL_COLOR_ATTACHMENT0, internal, 4);
    for (size_t i = 0; i < COUNT(shaders); i++) {
        GLuint shader = GL(CreateShader)(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        GL(ShaderSource)(shader, 2, (const char *[]){"#version 330\n", shaders[i]}, NULL);
        GL(CompileShader)(shader);
        GL(AttachShader)(program, shader);
    }
    GL(LinkProgram)(program);
    GL(UseProgram)(program);
    GL(GenVertexArrays)(1, &array);
    GL(BindVertexArray)(array);
    GL(ClearBufferfv)(GL_COLOR, 0, (GLfloat[]){0, 0, 0, 1});
    GL(Viewport)(0, 0, WIDTH, HEIGHT);
    GL(Enable)(GL_SAMPLE_MASK);
    GL(SampleMaski)(0, 1);
    GL(DrawArrays)(GL_TRIANGLES, 0, 3);
    GL(Disable)(GL_SAMPLE_MASK);
    GL(UseProgram)(0);
    return name;
}

TEST(a_resolve_neither_depends_on_the_srgb_switch_nor_changes_other_viewports_scissors)
{
    if (opengl_is_es || opengl_is_oldest)
        skip_because("this version has no such state");
    opengl_begin();
    GLuint name = new_partly_covered(GL_SRGB8_ALPHA8);
    ferry_image *image =
        wrap_framebuffer(FRAMEBUFFER(.name = name, .width = WIDTH, .height = HEIGHT));
    GL(Enablei)(GL_SCISSOR_TEST, 0);
    for (int srgb = 0; srgb < 2; srgb++) {
        (srgb ? GL(Enable) : GL(Disable))(GL_FRAMEBUFFER_SRGB);
        assert_in_range(pixels_of(image, NULL, SIZE)[SIZE - 2], 135,
                        138); /* a quarter of the light */
        assert_int_equal(GL(IsEnabled)(GL_FRAMEBUFFER_SRGB), srgb);
        assert_true(GL(IsEnabledi)(GL_SCISSOR_TEST, 0) && !GL(IsEnabledi)(GL_SCISSOR_TEST, 1));
    }
    opengl_end();
    ferry_image_release(image);
}
