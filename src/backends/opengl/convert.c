/* Converting an image with a compute shader. The image is first read into the frame's scratch, so
 * the shader sees plain rows and no texture state matters. */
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
    GLuint packer; /* 0 where the context cannot use it */
    GLuint sampler;
    size_t largest_block;           /* of shader storage */
    gf_word uniforms[RECIPE_WORDS]; /* as the program has them, which is zeros at first */
    bool uniforms_are_known;
};

static ferry_status link_program(gf_gl *gl, const char **texts, GLsizei count, GLuint *program)
{
    *program = gl->CreateShaderProgramv(GL_COMPUTE_SHADER, count, texts);
    GF_TRY(gf_gl_check(gl, "glCreateShaderProgramv"));
    GLint linked = GL_FALSE;
    gl->GetProgramiv(*program, GL_LINK_STATUS, &linked);
    if (linked)
        return FERRY_OK;
    char log[GF_MESSAGE_MAX] = "";
    gl->GetProgramInfoLog(*program, sizeof log, NULL, log);
    return gf_fail(FERRY_ERROR_DRIVER, "the shader does not compile: %s", log);
}

static ferry_status compile(gf_gl *gl, gf_converter *converter)
{
    const char *texts[] = {gl->is_es ? "#version 310 es\n" : "#version 430\n", gf_conversion_glsl,
                           gf_conversion_math, gf_conversion_kernel, entry};
    GF_TRY(link_program(gl, texts, GF_COUNT(texts), &converter->program));
    if (!gl->is_es && gl->TextureBarrier) {
        texts[1] = gf_gl_pack_shader;
        GF_TRY(link_program(gl, texts, 2, &converter->packer));
        gl->GenSamplers(1, &converter->sampler);
        gl->SamplerParameterf(converter->sampler, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
        gl->SamplerParameterf(converter->sampler, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    }
    GLint64 largest = 0;
    gl->GetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &largest);
    converter->largest_block = (size_t)largest;
    converter->uniforms_are_known = true;
    return FERRY_OK;
}

void gf_opengl_converter_destroy(gf_device *device, gf_converter *converter)
{
    const gf_gl *gl = gf_gl_of(device);
    if (!gf_gl_is_gone(device)) {
        gl->DeleteProgram(converter->program);
        gl->DeleteProgram(converter->packer);
        gl->DeleteSamplers(1, &converter->sampler);
    }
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

/* ---- Whether the application's program can be put back as it was ---- */

static GLint program_value(const gf_gl *gl, GLuint program, GLenum name)
{
    GLint value = 0;
    gl->GetProgramiv(program, name, &value);
    return value;
}

/* Any change of program forgets which subroutines were chosen. */
static bool has_subroutines(const gf_gl *gl, GLuint current)
{
    static const GLenum stages[] = {GL_VERTEX_SHADER,          GL_FRAGMENT_SHADER,
                                    GL_GEOMETRY_SHADER,        GL_TESS_CONTROL_SHADER,
                                    GL_TESS_EVALUATION_SHADER, GL_COMPUTE_SHADER};
    GLuint pipeline = current ? 0 : (GLuint)gf_gl_integer(gl, GL_PROGRAM_PIPELINE_BINDING);
    GLint count = 0;
    for (size_t i = 0; i < GF_COUNT(stages) && count == 0; i++) {
        GLint program = (GLint)current;
        if (pipeline)
            gl->GetProgramPipelineiv(pipeline, stages[i], &program);
        if (program)
            gl->GetProgramStageiv((GLuint)program, stages[i], GL_ACTIVE_SUBROUTINE_UNIFORMS,
                                  &count);
    }
    return count > 0;
}

static bool can_change_program(const gf_gl *gl)
{
    if (gf_gl_integer(gl, GL_TRANSFORM_FEEDBACK_ACTIVE) &&
        !gf_gl_integer(gl, GL_TRANSFORM_FEEDBACK_PAUSED))
        return false;
    /* One that was deleted, or failed to link again, works only for as long as it stays in use. */
    GLuint current = (GLuint)gf_gl_integer(gl, GL_CURRENT_PROGRAM);
    if (current && (program_value(gl, current, GL_DELETE_STATUS) ||
                    !program_value(gl, current, GL_LINK_STATUS)))
        return false;
    return gl->is_es || !has_subroutines(gl, current);
}

size_t gf_opengl_converter_needs(gf_device *device, gf_converter *converter,
                                 const gf_image_access *access, const gf_recipe *recipe)
{
    (void)access;
    size_t source_bytes = gf_recipe_source_bytes(recipe);
    if (GF_MAX(source_bytes, gf_recipe_result_bytes(recipe)) > converter->largest_block)
        return 0;
    gf_gl_edit edit;
    gf_gl_begin(&edit, gf_gl_of(device));
    bool can = can_change_program(edit.gl);
    return gf_gl_end(&edit, FERRY_OK, "asking about programs") == FERRY_OK && can ? source_bytes
                                                                                  : 0;
}

/* ---- Dispatching ---- */

/* A size of 0 is the whole buffer. */
typedef struct storage {
    GLint64 buffer, start, size;
} storage;

static storage storage_at(const gf_gl *gl, GLuint index)
{
    storage bound = {0};
    gl->GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_BINDING, index, &bound.buffer);
    if (bound.buffer) {
        gl->GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_START, index, &bound.start);
        gl->GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_SIZE, index, &bound.size);
    }
    return bound;
}

static void bind_storage(const gf_gl *gl, GLuint index, storage wanted)
{
    if (wanted.size)
        gl->BindBufferRange(GL_SHADER_STORAGE_BUFFER, index, (GLuint)wanted.buffer, wanted.start,
                            wanted.size);
    else
        gl->BindBufferBase(GL_SHADER_STORAGE_BUFFER, index, (GLuint)wanted.buffer);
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

static ferry_status dispatch(gf_gl_edit *edit, gf_converter *converter,
                             const gf_image_access *access, const gf_recipe *recipe, GLuint source,
                             GLuint result)
{
    gf_gl *gl = edit->gl;
    bool packs = converter->packer && gf_gl_pack_bind(edit, access);
    if (!packs)
        GF_TRY(gf_gl_read(edit, access, source));
    GLuint program = (GLuint)gf_gl_integer(gl, GL_CURRENT_PROGRAM);
    GLuint unindexed = (GLuint)gf_gl_integer(gl, GL_SHADER_STORAGE_BUFFER_BINDING);
    const storage before[] = {storage_at(gl, 0), storage_at(gl, 1)};
    gl->UseProgram(packs ? converter->packer : converter->program);
    bind_storage(gl, 0, (storage){source, 0, (GLint64)gf_recipe_source_bytes(recipe)});
    bind_storage(gl, 1, (storage){result, 0, (GLint64)gf_recipe_result_bytes(recipe)});
    /* After a failure, the application's own program or buffers could be in place. */
    ferry_status status = gf_gl_check(gl, "reading an image to convert");
    if (status == FERRY_OK && packs) {
        gf_gl_pack_dispatch(gl, access, converter->sampler);
        gl->UseProgram(converter->program);
    }
    if (status == FERRY_OK) {
        GLuint columns = 0;
        GLuint rows = 0;
        gf_recipe_groups(recipe, &columns, &rows);
        set_uniforms(gl, converter, recipe);
        gl->DispatchCompute(columns, rows, 1);
        gl->MemoryBarrier(gl->BufferStorage ? GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT
                                            : GL_BUFFER_UPDATE_BARRIER_BIT);
    }
    bind_storage(gl, 0, before[0]);
    bind_storage(gl, 1, before[1]);
    gl->BindBuffer(GL_SHADER_STORAGE_BUFFER, unindexed);
    gl->UseProgram(program);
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
    ferry_status status = dispatch(&edit, converter, access, recipe, source, result);
    status = gf_gl_end_copy(&edit, status, "converting an image", fence);
    converter->uniforms_are_known = status == FERRY_OK;
    if (status != FERRY_OK && status != FERRY_ERROR_DEVICE_LOST)
        edit.gl->Finish(); /* what was accepted must be done with the frame */
    return status;
}
