/* Conversions beside the application's programs and buffers, and from windows of unusual depths. */
#include "opengl/application.h"

#include <string.h>

static const ferry_conversion to_bgra = {
    .struct_size = sizeof to_bgra, .format = FERRY_FORMAT_BGRA8, .flags = FERRY_CONVERT_ON_DEVICE};

/* Gives whether the device did it. */
static bool convert_a_texel(ferry_image *image)
{
    unsigned char pixel[4];
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_download(pixel, sizeof pixel, image, REGION(.conversion = &to_bgra), NULL,
                                   &ticket));
    assert_lands(ticket);
    assert_same(pixel, "\3\2\1\4", sizeof pixel);
    assert_state_is_intact();
    return strstr(info_of(ticket).route_reason, "device");
}

static ferry_image *new_texel(void)
{
    needs_compute();
    ferry_image *image = new_image((ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 1});
    app->write_image(image, 0, "\1\2\3\4");
    return image;
}

static void convert_on_the_device(void)
{
    assert_true(convert_a_texel(new_texel()));
}

TEST(a_conversion_puts_back_the_program_and_the_storage_bindings)
{
    needs_compute();
    check_program_is_put_back(convert_on_the_device);
}

TEST(the_workers_convert_during_transform_feedback_and_beside_a_deleted_program)
{
    ferry_image *image = new_texel();
    GLuint buffer = opengl_new_buffer(KIB, NULL);
    opengl_begin();
    GLuint program = new_program(PLAIN_SHADER);
    GL(BindBufferBase)(GL_TRANSFORM_FEEDBACK_BUFFER, 0, buffer);
    GL(BeginTransformFeedback)(GL_POINTS);
    opengl_end();
    assert_false(convert_a_texel(image));
    opengl_begin();
    GL(PauseTransformFeedback)();
    opengl_end();
    assert_true(convert_a_texel(image));
    opengl_begin();
    GL(ResumeTransformFeedback)();
    GL(EndTransformFeedback)();
    GL(DeleteProgram)(program);
    opengl_end();
    assert_false(convert_a_texel(image));
    opengl_begin();
    GLint current = integer(GL_CURRENT_PROGRAM);
    GL(UseProgram)(0);
    opengl_end();
    assert_int_equal(current, program);
    assert_true(convert_a_texel(image));
}

TEST(a_conversion_keeps_the_choice_of_subroutines)
{
    if (opengl_is_es)
        skip_because("ES has no subroutines");
    ferry_image *image = new_texel();
    for (GLuint turn = 0; turn < 4; turn++) {
        GLuint pipeline = 0;
        GLuint chosen = turn % 2;
        opengl_begin();
        GLuint program =
            new_program("out float x; subroutine float kind(); subroutine uniform kind f;"
                        "subroutine(kind) float one() { return 1.0; }"
                        "subroutine(kind) float two() { return 2.0; }"
                        "void main() { x = f(); }");
        if (turn >= 2) {
            GL(UseProgram)(0);
            GL(GenProgramPipelines)(1, &pipeline);
            GL(UseProgramStages)(pipeline, GL_VERTEX_SHADER_BIT, program);
            GL(BindProgramPipeline)(pipeline);
        }
        GL(UniformSubroutinesuiv)(GL_VERTEX_SHADER, 1, &chosen);
        opengl_end();
        assert_false(convert_a_texel(image));
        opengl_begin();
        GL(GetUniformSubroutineuiv)(GL_VERTEX_SHADER, 0, &chosen);
        GL(UseProgram)(0);
        GL(DeleteProgramPipelines)(1, &pipeline);
        opengl_end();
        assert_int_equal(chosen, turn % 2);
    }
}

TEST(no_setting_of_a_texture_or_its_unit_changes_a_conversion)
{
    needs_compute();
    static const GLint settings[][2] = {{GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR},
                                        {GL_TEXTURE_SWIZZLE_R, GL_ONE},
                                        {GL_TEXTURE_SWIZZLE_A, GL_RED},
                                        {GL_TEXTURE_BASE_LEVEL, 1},
                                        {GL_TEXTURE_MAX_LEVEL, 0}};
    for (size_t i = 0; i < COUNT(settings); i++) {
        ferry_opengl_texture texture =
            new_texture(GL_RGBA8, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, "\1\2\3\4");
        ferry_image *image = wrap_texture(&texture);
        GLuint sampler = 0;
        opengl_begin();
        GLenum unit = (GLenum)integer(GL_ACTIVE_TEXTURE);
        GLuint bound = (GLuint)integer(GL_TEXTURE_BINDING_2D);
        GL(BindTexture)(GL_TEXTURE_2D, texture.name);
        GL(TexParameteri)(GL_TEXTURE_2D, (GLenum)settings[i][0], settings[i][1]);
        GL(BindTexture)(GL_TEXTURE_2D, bound);
        GL(GenSamplers)(1, &sampler);
        GL(BindSampler)(unit - GL_TEXTURE0, sampler);
        opengl_end();
        assert_true(convert_a_texel(image));
        opengl_begin();
        GLint found = integer(GL_SAMPLER_BINDING);
        GL(DeleteSamplers)(1, &sampler);
        opengl_end();
        assert_int_equal(found, sampler);
        ferry_image_release(image);
    }
}

TEST(signed_channels_are_not_converted)
{
    ferry_opengl_texture texture = new_texture(GL_RGBA8I, 1, 1, GL_RGBA_INTEGER, GL_BYTE, "abcd");
    ferry_image *image = wrap_texture(&texture);
    assert_fails(
        ferry_image_download(new_pageable(4), 4, image, REGION(.conversion = &to_bgra), NULL, NULL),
        FERRY_ERROR_UNSUPPORTED, "signed");
    ferry_image_release(image);
}

static void assert_format(ferry_image *image, ferry_format format)
{
    ferry_image_info info = {.struct_size = sizeof info};
    assert_ok(ferry_image_describe(image, &info));
    assert_string_equal(ferry_format_name(info.format), ferry_format_name(format));
}

TEST(a_window_of_16_bits_is_read_and_converted)
{
    for (int samples = 0; samples <= 4; samples += 4) {
        opengl_set_window_with(5, 3, samples, 5, 16);
        opengl_begin();
        GL(ClearBufferfv)(GL_COLOR, 0, (GLfloat[]){1, 21 / 63.0F, 0, 1});
        opengl_end();
        ferry_image *image = wrap_framebuffer(FRAMEBUFFER(.width = 5, .height = 3));
        assert_format(image, FERRY_FORMAT_RGB565);
        const unsigned char *plain = pixels_of(image, NULL, 30);
        const unsigned char *converted = pixels_of(image, REGION(.conversion = &to_bgra), 60);
        ferry_image_release(image);
        for (size_t i = 0; i < 15; i++) {
            assert_same(plain + 2 * i, &(uint16_t){31 << 11 | 21 << 5}, 2);
            assert_same(converted + 4 * i, ((uint8_t[]){0, 85, 255, 255}), 4);
        }
    }
}

TEST(a_window_with_32_bits_of_normalised_depth_is_read_and_converted)
{
    if (opengl_is_es)
        skip_because("ES does not promise to read depth");
    opengl_set_window_with(5, 3, 0, 8, 32);
    opengl_begin();
    GL(ClearBufferfv)(GL_DEPTH, 0, &(GLfloat){0.25F});
    opengl_end();
    ferry_image *image =
        wrap_framebuffer(FRAMEBUFFER(.attachment = GL_DEPTH, .width = 5, .height = 3));
    assert_format(image, FERRY_FORMAT_D32);
    ferry_conversion to_floats = {.struct_size = sizeof to_floats, .format = FERRY_FORMAT_D32F};
    const uint32_t *plain = (uint32_t *)pixels_of(image, NULL, 60);
    const float *converted = (float *)pixels_of(image, REGION(.conversion = &to_floats), 60);
    ferry_image_release(image);
    for (size_t i = 0; i < 15; i++) {
        assert_in_range(plain[i], 0x3FFFFFFF, 0x40000000);
        assert_true(converted[i] == 0.25F);
    }
}
