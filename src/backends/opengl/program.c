#include "backends/opengl/program.h"

#include "os/os.h"

ferry_status gf_gl_link_program(gf_gl *gl, const char **texts, GLsizei count, GLuint *program)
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

bool gf_gl_can_dispatch(gf_gl *gl, size_t block_bytes)
{
    if (!gl->has_compute || block_bytes > gl->largest_block)
        return false;
    bool can = can_change_program(gl);
    return gf_gl_take_error(gl) == GL_NO_ERROR && can;
}

/* ---- Changing it ---- */

static gf_gl_storage storage_at(const gf_gl *gl, GLuint index)
{
    gf_gl_storage bound = {0};
    gl->GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_BINDING, index, &bound.buffer);
    if (bound.buffer) {
        gl->GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_START, index, &bound.start);
        gl->GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_SIZE, index, &bound.size);
    }
    return bound;
}

static void bind_storage(const gf_gl *gl, GLuint index, gf_gl_storage wanted)
{
    if (wanted.size)
        gl->BindBufferRange(GL_SHADER_STORAGE_BUFFER, index, (GLuint)wanted.buffer, wanted.start,
                            wanted.size);
    else
        gl->BindBufferBase(GL_SHADER_STORAGE_BUFFER, index, (GLuint)wanted.buffer);
}

gf_gl_program_state gf_gl_save_program(const gf_gl *gl)
{
    return (gf_gl_program_state){
        .program = (GLuint)gf_gl_integer(gl, GL_CURRENT_PROGRAM),
        .unindexed = (GLuint)gf_gl_integer(gl, GL_SHADER_STORAGE_BUFFER_BINDING),
        .blocks = {storage_at(gl, 0), storage_at(gl, 1)},
    };
}

void gf_gl_restore_program(const gf_gl *gl, const gf_gl_program_state *saved)
{
    for (GLuint i = 0; i < GF_COUNT(saved->blocks); i++)
        bind_storage(gl, i, saved->blocks[i]);
    gl->BindBuffer(GL_SHADER_STORAGE_BUFFER, saved->unindexed);
    gl->UseProgram(saved->program);
}

ferry_status gf_gl_use_program(gf_gl *gl, GLuint program, const gf_gl_storage *blocks, GLuint count)
{
    gl->UseProgram(program);
    for (GLuint i = 0; i < count; i++)
        bind_storage(gl, i, blocks[i]);
    return gf_gl_check(gl, "giving an image to a shader");
}

void gf_gl_show_to_host(const gf_gl *gl)
{
    gl->MemoryBarrier(gl->BufferStorage ? GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT
                                        : GL_BUFFER_UPDATE_BARRIER_BIT);
}
