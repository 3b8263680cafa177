/* Borrowing the application's OpenGL state. An edit notes what each change replaced, and keeps
 * gpuferry's errors apart from the application's. */
#ifndef GF_OPENGL_STATE_H
#define GF_OPENGL_STATE_H

#include "backend/backend.h"
#include "backends/opengl/driver.h"

typedef enum gf_gl_setting {
    GF_GL_BUFFER,
    GF_GL_TEXTURE,
    GF_GL_FRAMEBUFFER,
    GF_GL_RENDERBUFFER,
    GF_GL_PIXEL_STORE,
    GF_GL_SWITCH,
    GF_GL_FIRST_SWITCH,   /* that of viewport 0, where each has its own */
    GF_GL_PIXEL_TRANSFER, /* the value is a float's bits */
    GF_GL_BASE_LEVEL,     /* of the texture that is bound to the target in `key` */
    GF_GL_MAX_LEVEL,
    GF_GL_CLAMP,
    GF_GL_READ_BUFFER /* of the framebuffer that is bound for reading */
} gf_gl_setting;

typedef struct gf_gl_change {
    gf_gl_setting setting;
    GLenum key;
    GLuint before;
} gf_gl_change;

typedef struct gf_gl_edit {
    gf_gl *gl;
    size_t change_count;
    gf_gl_change changes[80];
    size_t error_count;
    GLenum errors[8]; /* the application's */
} gf_gl_edit;

void gf_gl_begin(gf_gl_edit *edit, gf_gl *gl);
/* Undoes all. Gives `status`, or if that is FERRY_OK the outcome of gf_gl_check(). */
ferry_status gf_gl_end(gf_gl_edit *edit, ferry_status status, const char *what);

/* `key` is the target, parameter or capability, as the setting's own function takes it. */
void gf_gl_set(gf_gl_edit *edit, gf_gl_setting setting, GLenum key, GLuint value);
/* Goes back to an earlier `change_count`. */
void gf_gl_undo(gf_gl_edit *edit, size_t change_count);

/* Makes pixel transfers in that direction use `buffer`, with no gaps. */
void gf_gl_set_pixel_buffer(gf_gl_edit *edit, gf_direction direction, GLuint buffer);

/* Copies a rectangle between the bound framebuffers, whatever would clip or convert it. */
void gf_gl_blit(gf_gl_edit *edit, GLint left, GLint bottom, GLint right, GLint top,
                GLbitfield planes, bool is_srgb);

/* Takes the errors that the edit has raised. The first gives the first of them, or GL_NO_ERROR. */
GLenum gf_gl_take_error(gf_gl *gl);
ferry_status gf_gl_check(gf_gl *gl, const char *what);

/* The glGet name of what is bound to a target, or 0 for a target that gpuferry does not use. */
GLenum gf_gl_texture_binding(GLenum target);

#endif
