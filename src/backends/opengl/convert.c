/* Converting an image with a compute shader. The image is first read into the frame's scratch, so
 * the shader sees plain rows and no texture state matters. */
#include "backends/opengl/program.h"
#include "backends/opengl/texture.h"

#include <stdlib.h>
#include <string.h>

#define RECIPE_WORDS (sizeof(gf_recipe) / sizeof(gf_word))

extern const char gf_conversion_glsl[], gf_conversion_math[], gf_conversion_kernel[];

/* The members of a uniform struct take consecutive locations. */
static const char entry[] = "layout(location = 0) uniform gf_recipe given;\n"
                            "void main()\n"
                            "{\n"
                            "    uint index = gf_word_index();\n"
                            "    if (index < given.words)\n"
                            "        result_words[index] = gf_result_word(given, 0U, index);\n"
                            "}\n";

struct gf_converter {
    GLuint program;
    gf_word uniforms[RECIPE_WORDS]; /* as the program has them, which is zeros at first */
    bool uniforms_are_known;
};

static ferry_status compile(gf_gl *gl, gf_converter *converter)
{
    const char *texts[] = {gl->is_es ? "#version 310 es\n" : "#version 430\n", gf_conversion_glsl,
                           gf_conversion_math, gf_conversion_kernel, entry};
    GF_TRY(gf_gl_link_program(gl, texts, GF_COUNT(texts), &converter->program));
    converter->uniforms_are_known = true;
    return FERRY_OK;
}

void gf_opengl_converter_destroy(gf_device *device, gf_converter *converter)
{
    if (!gf_gl_is_gone(device))
        gf_gl_of(device)->DeleteProgram(converter->program);
    free(converter);
}

ferry_status gf_opengl_converter_create(gf_device *device, gf_converter **converter)
{
    gf_gl *gl = gf_gl_of(device);
    if (!gl->has_compute)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "compute shaders need OpenGL 4.3 or ES 3.1");
    *converter = calloc(1, sizeof **converter);
    if (!*converter)
        return gf_out_of_memory("a converter");
    gf_gl_edit edit;
    gf_gl_begin(&edit, gl);
    ferry_status status = gf_gl_end(&edit, compile(gl, *converter), "compiling a shader");
    if (status != FERRY_OK)
        gf_opengl_converter_destroy(device, *converter);
    return status;
}

size_t gf_opengl_converter_needs(gf_device *device, gf_converter *converter,
                                 const gf_image_access *access, const gf_recipe *recipe)
{
    (void)converter, (void)access;
    size_t source_bytes = gf_recipe_source_bytes(recipe);
    gf_gl_edit edit;
    gf_gl_begin(&edit, gf_gl_of(device));
    bool can = gf_gl_can_dispatch(edit.gl, GF_MAX(source_bytes, gf_recipe_result_bytes(recipe)));
    return gf_gl_end(&edit, FERRY_OK, "asking about programs") == FERRY_OK && can ? source_bytes
                                                                                  : 0;
}

/* A renderer asks for the same each frame, so this usually sets none. */
static void set_uniforms(const gf_gl *gl, gf_converter *converter, const gf_recipe *recipe)
{
    gf_word words[RECIPE_WORDS];
    memcpy(words, recipe, sizeof words);
    for (size_t i = 0; i < RECIPE_WORDS; i++) {
        if (converter->uniforms_are_known && words[i] == converter->uniforms[i])
            continue;
        if (i < offsetof(gf_recipe, red) / sizeof(gf_word))
            gl->Uniform1ui((GLint)i, words[i]);
        else
            gl->Uniform1f((GLint)i, GF_AS_FLOAT(words[i]));
        converter->uniforms[i] = words[i];
    }
}

static ferry_status dispatch(gf_gl_edit *edit, gf_gl_packer *packer, gf_converter *converter,
                             const gf_image_access *access, const gf_recipe *recipe, GLuint source,
                             GLuint result)
{
    gf_gl *gl = edit->gl;
    bool packs = gf_gl_pack_bind(edit, packer, access);
    if (!packs)
        GF_TRY(gf_gl_read(edit, access, source));
    const gf_gl_storage blocks[] = {{source, 0, (GLint64)gf_recipe_source_bytes(recipe)},
                                    {result, 0, (GLint64)gf_recipe_result_bytes(recipe)}};
    gf_gl_program_state saved = gf_gl_save_program(gl);
    ferry_status status = packs ? gf_gl_pack_dispatch(gl, packer, access, source) : FERRY_OK;
    if (status == FERRY_OK)
        status = gf_gl_use_program(gl, converter->program, blocks, GF_COUNT(blocks));
    if (status == FERRY_OK) {
        GLuint columns = 0;
        GLuint rows = 0;
        gf_recipe_groups(recipe, &columns, &rows);
        set_uniforms(gl, converter, recipe);
        gl->DispatchCompute(columns, rows, 1);
        gf_gl_show_to_host(gl);
    }
    gf_gl_restore_program(gl, &saved);
    return status;
}

ferry_status gf_opengl_convert(gf_device *device, gf_converter *converter,
                               const gf_image_access *access, const gf_recipe *recipe,
                               gf_frame *frame, gf_fence **fence)
{
    GLuint source = gf_gl_buffer_name(frame->scratch);
    GLuint result = 0;
    GF_TRY(gf_gl_staging_buffer(&frame->pinned, &result));
    gf_gl_edit edit;
    gf_gl_begin_copy(&edit, device);
    ferry_status status =
        dispatch(&edit, &gf_opengl(device)->packer, converter, access, recipe, source, result);
    status = gf_gl_end_copy(&edit, status, "converting an image", fence);
    converter->uniforms_are_known = status == FERRY_OK;
    if (status != FERRY_OK && status != FERRY_ERROR_DEVICE_LOST)
        edit.gl->Finish(); /* what was accepted must be done with the frame */
    return status;
}
