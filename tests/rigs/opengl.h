/* The application on OpenGL, in an EGL context with a pbuffer for its window. libEGL is loaded
 * only when such a rig starts. */
#ifndef TEST_RIG_OPENGL_H
#define TEST_RIG_OPENGL_H

#include "rigs/rig.h"

#define GL_GLEXT_PROTOTYPES
#define EGL_EGLEXT_PROTOTYPES
#define EGL_NO_PLATFORM_SPECIFIC_TYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <gpuferry/opengl.h>

extern ferry_opengl_loader opengl_find;

#define OPENGL_FUNCTION(name)                                 \
    __extension__({                                           \
        static _Atomic(ferry_opengl_function) cached_address; \
        if (!cached_address)                                  \
            cached_address = opengl_find(#name);              \
        (__typeof__(&(name)))cached_address;                  \
    })
#define GL(name) OPENGL_FUNCTION(gl##name)
#define EGL(name) OPENGL_FUNCTION(egl##name)

/* ---- opengl.c ---- */

extern bool opengl_is_es;
extern bool opengl_is_oldest; /* gpuferry is shown OpenGL 3.3 or ES 3.0, and few extensions */
extern EGLDisplay opengl_display;
extern EGLContext opengl_context;

/* Replaces the window, and makes the rig's context current. */
void opengl_set_window(int width, int height, int samples);
void opengl_set_window_with(int width, int height, int samples, int red_bits, int depth_bits);
void opengl_make_current(void);

/* It lives until the rig stops. */
GLuint opengl_new_buffer(size_t size, const void *contents);

/* ---- opengl_state.c ----
 * Outside these two, every setting that gpuferry could trip over is odd, and every other time an
 * error is pending. The first checks that all is as it was left, and makes it plain. */
void opengl_begin(void);
void opengl_end(void);

void opengl_state_start(void);
GLenum opengl_buffer_binding(GLenum target); /* its name for glGetIntegerv() */

/* ---- opengl_spy.c: what gpuferry gets for a driver ---- */

ferry_opengl_function opengl_spy_find(const char *name);
void opengl_spy_start(void);

extern size_t opengl_buffer_copies; /* calls of glCopyBufferSubData() */
extern size_t opengl_stalls;        /* calls that wait for the device */
extern size_t opengl_dispatches;    /* calls of glDispatchCompute() */
extern size_t opengl_compilations;  /* calls of glCreateShaderProgramv() */

/* gpuferry looks at the first two when it attaches. */
extern const char *opengl_vendor;          /* NULL for the driver's own */
extern const char *opengl_hidden_function; /* the start of names that are not found, or NULL */
extern bool opengl_breaks_shaders;

void opengl_set_fault_source(bool (*fires)(void));
size_t opengl_live_objects(void);
void opengl_lose_device(void);

/* ---- opengl_lag.c: a device that takes its time ---- */

/* Fences made during a hold stay unsignalled until it ends. Those behind a copy between buffers
 * are exempt unless this is set, for the sake of the tests that need a second queue to move. */
extern bool opengl_holds_buffer_copies;
void opengl_hold(int stream);
void opengl_release(int stream);
bool opengl_is_held(void);

/* Of the buffer that is bound to `target`. A size of 0 is all of it. */
typedef struct opengl_range {
    GLenum target;
    size_t offset;
    size_t size;
} opengl_range;

/* The spy reports with these. */
void opengl_lag_start(void);
void opengl_lag_mapped(GLenum target, void *bytes, size_t size);
void opengl_lag_deleted(GLuint buffer);
void opengl_lag_before_write(opengl_range range);
void opengl_lag_after(opengl_range range, bool writes);
void opengl_lag_fenced(GLsync sync);
void opengl_lag_unfenced(GLsync sync);

/* These call the driver too. */
GLenum opengl_lag_poll(GLsync sync);
void opengl_lag_flush(void);
void opengl_lag_finish(void);

#endif
