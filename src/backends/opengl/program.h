/* Running a compute shader in place of the application's program, and putting that back. */
#ifndef GF_OPENGL_PROGRAM_H
#define GF_OPENGL_PROGRAM_H

#include "backends/opengl/state.h"

/* A size of 0 is the whole buffer. */
typedef struct gf_gl_storage {
    GLint64 buffer, start, size;
} gf_gl_storage;

/* What gf_gl_use_program() replaces. */
typedef struct gf_gl_program_state {
    GLuint program;
    GLuint unindexed;
    gf_gl_storage blocks[2];
} gf_gl_program_state;

/* The caller deletes `program`, even after a failure. */
ferry_status gf_gl_link_program(gf_gl *gl, const char **texts, GLsizei count, GLuint *program);

/* Whether a shader can have a block of that size, and the application's program can be put back
 * afterwards. Takes the edit's errors, and any means no. */
bool gf_gl_can_dispatch(gf_gl *gl, size_t block_bytes);

gf_gl_program_state gf_gl_save_program(const gf_gl *gl);
void gf_gl_restore_program(const gf_gl *gl, const gf_gl_program_state *saved);

/* Between those two. After a failure the application's own program or buffers could be in place,
 * so nothing may be dispatched. */
ferry_status gf_gl_use_program(gf_gl *gl, GLuint program, const gf_gl_storage *blocks,
                               GLuint count);

/* Lets the CPU see what shaders have written to staging, once a later fence has passed. */
void gf_gl_show_to_host(const gf_gl *gl);

#endif
