#include "opengl/application.h"

ferry_opengl_texture new_texture(GLenum internal, uint32_t width, uint32_t height, GLenum layout,
                                 GLenum type, const void *texels)
{
    ferry_opengl_texture made =
        *TEXTURE(.internal_format = internal, .width = width, .height = height);
    GLsizei w = (GLsizei)width;
    GLsizei h = (GLsizei)height;
    opengl_begin();
    GL(GenTextures)(1, &made.name);
    GL(BindTexture)(GL_TEXTURE_2D, made.name);
    GL(TexStorage2D)(GL_TEXTURE_2D, 1, internal, w, h);
    if (texels)
        GL(TexSubImage2D)(GL_TEXTURE_2D, 0, 0, 0, w, h, layout, type, texels);
    opengl_end();
    return made;
}

ferry_image *wrap_texture(const ferry_opengl_texture *texture)
{
    ferry_image *image = NULL;
    assert_ok(ferry_opengl_texture_wrap(context, texture, &image));
    return image;
}

ferry_image *wrap_framebuffer(const ferry_opengl_framebuffer *framebuffer)
{
    ferry_image *image = NULL;
    assert_ok(ferry_opengl_framebuffer_wrap(context, framebuffer, &image));
    return image;
}

unsigned char *pixels_of(ferry_image *image, const ferry_image_region *region, size_t size)
{
    unsigned char *pixels = new_pageable(size);
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_download(pixels, size, image, region, NULL, &ticket));
    assert_lands(ticket);
    return pixels;
}

void assert_state_is_intact(void)
{
    opengl_begin();
    opengl_end();
}

void needs_compute(void)
{
    if (opengl_is_oldest)
        skip_because("this version has no compute shaders");
}

GLuint new_program(const char *vertex_shader)
{
    const char *version = opengl_is_es ? "#version 310 es\n" : "#version 430\n";
    const char *texts[][2] = {{version, vertex_shader}, {version, "void main() {}"}};
    GLuint program = GL(CreateProgram)();
    for (size_t i = 0; i < COUNT(texts); i++) {
        GLuint shader = GL(CreateShader)(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        GL(ShaderSource)(shader, 2, texts[i], NULL);
        GL(CompileShader)(shader);
        GL(AttachShader)(program, shader);
        GL(DeleteShader)(shader);
    }
    GL(ProgramParameteri)(program, GL_PROGRAM_SEPARABLE, GL_TRUE);
    GL(TransformFeedbackVaryings)(program, 1, (const char *[]){"x"}, GL_INTERLEAVED_ATTRIBS);
    GL(LinkProgram)(program);
    GL(UseProgram)(program);
    return program;
}

GLint integer(GLenum name)
{
    GLint value = 0;
    GL(GetIntegerv)(name, &value);
    return value;
}

static GLint64 storage_value(GLenum name, GLuint index)
{
    GLint64 value = 0;
    GL(GetInteger64i_v)(name, index, &value);
    return value;
}

void check_program_is_put_back(void (*use_a_shader)(void))
{
    GLuint buffers[] = {opengl_new_buffer(KIB, NULL), opengl_new_buffer(KIB, NULL),
                        opengl_new_buffer(KIB, NULL)};
    GLuint sampler = 0;
    opengl_begin();
    GLuint unit = (GLuint)integer(GL_ACTIVE_TEXTURE) - GL_TEXTURE0;
    GL(GenSamplers)(1, &sampler);
    GL(BindSampler)(unit, sampler);
    GLuint program = new_program(PLAIN_SHADER);
    GL(BindBufferRange)(GL_SHADER_STORAGE_BUFFER, 0, buffers[0], 256, 100);
    GL(BindBufferBase)(GL_SHADER_STORAGE_BUFFER, 1, buffers[1]);
    GL(BindBuffer)(GL_SHADER_STORAGE_BUFFER, buffers[2]);
    opengl_end();
    use_a_shader();
    opengl_begin();
    const GLint64 found[] = {integer(GL_CURRENT_PROGRAM),
                             integer(GL_SAMPLER_BINDING),
                             integer(GL_SHADER_STORAGE_BUFFER_BINDING),
                             storage_value(GL_SHADER_STORAGE_BUFFER_BINDING, 0),
                             storage_value(GL_SHADER_STORAGE_BUFFER_START, 0),
                             storage_value(GL_SHADER_STORAGE_BUFFER_SIZE, 0),
                             storage_value(GL_SHADER_STORAGE_BUFFER_BINDING, 1),
                             storage_value(GL_SHADER_STORAGE_BUFFER_SIZE, 1)};
    GL(UseProgram)(0);
    GL(DeleteSamplers)(1, &sampler);
    opengl_end();
    const GLint64 expected[] = {program, sampler, buffers[2], buffers[0], 256, 100, buffers[1], 0};
    assert_memory_equal(found, expected, sizeof found);
}
