/* What the back end needs of the window system's binding: EGL, GLX or their like. */
#ifndef GF_OPENGL_PLATFORM_H
#define GF_OPENGL_PLATFORM_H

#include "backend/backend.h"

#include <gpuferry/opengl.h>

typedef struct gf_gl_binding {
    void *display; /* or a device context */
    void *draw;
    void *read;
    void *context;
} gf_gl_binding;

typedef struct gf_gl_window_system {
    void *(*current_context)(void);
    gf_gl_binding (*current_binding)(void);
    /* Gives FERRY_ERROR_DEVICE_LOST if there is no such context any more, and
     * FERRY_ERROR_WRONG_THREAD for any other refusal. Sets no message. */
    ferry_status (*make_current)(gf_gl_binding binding);
} gf_gl_window_system;

/* Whichever knows the context that is current, or NULL. */
const gf_gl_window_system *gf_gl_find_window_system(void);

/* ---- Contexts without a window ---- */

typedef struct gf_gl_headless gf_gl_headless;

/* As gf_backend's describe(). */
ferry_status gf_gl_headless_describe(size_t index, ferry_device_info *info);

ferry_status gf_gl_headless_create(size_t index, gf_gl_headless **headless);
void gf_gl_headless_destroy(gf_gl_headless *headless);
ferry_opengl_function gf_gl_headless_find(const char *name);

/* Makes it current, and then what was current before. They nest, and keep `scope->number`. */
ferry_status gf_gl_headless_enter(gf_gl_headless *headless, gf_scope *scope);
void gf_gl_headless_leave(gf_gl_headless *headless, const gf_scope *scope);
/* Between those two: leaves it current afterwards. */
void gf_gl_headless_stay(gf_gl_headless *headless);

#endif
