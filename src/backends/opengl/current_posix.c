/* The application's current context, on EGL and on GLX. */
#include "backends/opengl/platform.h"
#include "os/os.h"

#include <stdlib.h>

#define EGL_DRAW 0x3059
#define EGL_READ 0x305A
#define EGL_NOT_INITIALIZED 0x3001
#define EGL_BAD_CONTEXT 0x3006
#define X_BAD_ACCESS 10

#define FIND(member, library, name) \
    ((member) = (__typeof__(member))gf_library_symbol(library, name))

static struct {
    void *(*context)(void);
    void *(*display)(void);
    void *(*surface)(int32_t which);
    unsigned (*make_current)(void *display, void *draw, void *read, void *context);
    int32_t (*error)(void);
} egl;

static gf_gl_binding egl_binding(void)
{
    return (gf_gl_binding){egl.display(), egl.surface(EGL_DRAW), egl.surface(EGL_READ),
                           egl.context()};
}

static ferry_status egl_make_current(gf_gl_binding next)
{
    if (egl.make_current(next.display, next.draw, next.read, next.context))
        return FERRY_OK;
    int32_t error = egl.error();
    return error == EGL_BAD_CONTEXT || error == EGL_NOT_INITIALIZED ? FERRY_ERROR_DEVICE_LOST
                                                                    : FERRY_ERROR_WRONG_THREAD;
}

typedef struct x_error {
    int type;
    void *display;
    unsigned long resource, serial;
    unsigned char code;
} x_error;
typedef int (*x_error_handler)(void *display, x_error *error);

static struct {
    void *(*context)(void);
    void *(*display)(void);
    void *(*draw)(void);
    void *(*read)(void);
    int (*make_current)(void *display, void *draw, void *read, void *context);
    x_error_handler (*set_error_handler)(x_error_handler handler);
    int (*synchronize)(void *display, int discard);
    const int *(*add_extension)(void *display); /* its codes, which begin with its number */
    void *(*on_close)(void *display, int extension, int (*hook)(void *display, void *codes));
} glx;

static gf_mutex lock = GF_MUTEX_INIT(GF_LOCK_BACKEND_SETUP); /* all here, and Xlib's handler */
static unsigned char last_x_error;

/* X displays that we have seen in use, until they are closed and their memory is freed. */
typedef struct open_display {
    struct open_display *next;
    void *display;
} open_display;

static open_display *open_displays;

static open_display **find_display(const void *display)
{
    open_display **link = &open_displays;
    while (*link && (*link)->display != display)
        link = &(*link)->next;
    return link;
}

static int forget_display(void *display, void *codes)
{
    (void)codes;
    gf_lock(&lock);
    open_display **link = find_display(display);
    open_display *closed = *link;
    *link = closed->next;
    gf_unlock(&lock);
    free(closed);
    return 0;
}

static void watch_display(void *display)
{
    gf_lock(&lock);
    open_display **link = find_display(display);
    const int *codes = display && !*link ? glx.add_extension(display) : NULL;
    if (codes && (*link = calloc(1, sizeof **link))) {
        (*link)->display = display;
        glx.on_close(display, *codes, forget_display);
    }
    gf_unlock(&lock);
}

static int note_x_error(void *display, x_error *error)
{
    (void)display;
    last_x_error = error->code;
    return 0;
}

static gf_gl_binding glx_binding(void)
{
    watch_display(glx.display());
    return (gf_gl_binding){glx.display(), glx.draw(), glx.read(), glx.context()};
}

/* Xlib's own handler would end the process for a context that has been destroyed. */
static ferry_status glx_make_current(gf_gl_binding next)
{
    gf_lock(&lock);
    if (!*find_display(next.display)) {
        gf_unlock(&lock);
        return FERRY_ERROR_DEVICE_LOST;
    }
    glx.synchronize(next.display, false);
    x_error_handler theirs = glx.set_error_handler(note_x_error);
    last_x_error = 0;
    bool made = glx.make_current(next.display, next.draw, next.read, next.context);
    glx.synchronize(next.display, false);
    glx.set_error_handler(theirs);
    bool in_use = last_x_error == X_BAD_ACCESS || last_x_error == 0;
    gf_unlock(&lock);
    return made ? FERRY_OK : in_use ? FERRY_ERROR_WRONG_THREAD : FERRY_ERROR_DEVICE_LOST;
}

static bool find_egl(void)
{
    void *library = gf_library_open("libEGL.so.1");
    return library && FIND(egl.context, library, "eglGetCurrentContext") &&
           FIND(egl.display, library, "eglGetCurrentDisplay") &&
           FIND(egl.surface, library, "eglGetCurrentSurface") &&
           FIND(egl.make_current, library, "eglMakeCurrent") &&
           FIND(egl.error, library, "eglGetError");
}

static bool find_glx(void)
{
    void *library = gf_library_open("libGL.so.1");
    void *xlib = library ? gf_library_open("libX11.so.6") : NULL;
    return xlib && FIND(glx.context, library, "glXGetCurrentContext") &&
           FIND(glx.display, library, "glXGetCurrentDisplay") &&
           FIND(glx.draw, library, "glXGetCurrentDrawable") &&
           FIND(glx.read, library, "glXGetCurrentReadDrawable") &&
           FIND(glx.make_current, library, "glXMakeContextCurrent") &&
           FIND(glx.set_error_handler, xlib, "XSetErrorHandler") &&
           FIND(glx.synchronize, xlib, "XSync") && FIND(glx.add_extension, xlib, "XAddExtension") &&
           FIND(glx.on_close, xlib, "XESetCloseDisplay");
}

const gf_gl_window_system *gf_gl_find_window_system(void)
{
    static gf_gl_window_system systems[2];
    const gf_gl_window_system *found = NULL;
    gf_lock(&lock);
    if (!systems[0].current_context && find_egl())
        systems[0] = (gf_gl_window_system){egl.context, egl_binding, egl_make_current};
    if (systems[0].current_context && egl.context())
        found = &systems[0];
    if (!found && !systems[1].current_context && find_glx())
        systems[1] = (gf_gl_window_system){glx.context, glx_binding, glx_make_current};
    if (!found && systems[1].current_context && glx.context())
        found = &systems[1];
    gf_unlock(&lock);
    return found;
}
