/* gpuferry on OpenGL 3.3 and later, and on OpenGL ES 3.0 and later. Needs no OpenGL header: names
 * and enumerators are uint32_t, and a GLsync is a void *.
 *
 * Threads.   A context has FERRY_CAPABILITY_OWNS_THREAD, and belongs to the thread that attached or
 *            opened it. There, with the OpenGL context current, call ferry_progress() once a frame:
 *            transfers advance only inside that thread's gpuferry calls. A call that makes or
 *            submits something gives FERRY_ERROR_WRONG_THREAD on another thread, with no current
 *            context, or with another one current.
 * Ownership. Wrapped objects stay the application's. Keep each, with its size and format, until its
 *            handle is released and its transfers have ended. Staging and borrowed frames are the
 *            OpenGL context's memory, so call ferry_close() before destroying that or its display.
 * State.     Every binding and setting that a call touches is put back, and an error that was
 *            waiting for glGetError() is raised again. Do not call between glBegin() and glEnd(),
 *            or during conditional rendering.
 * Errors.    As in gpuferry.h. A reset gives FERRY_ERROR_DEVICE_LOST, but OpenGL reports resets
 *            only to a context made with the strategy GL_LOSE_CONTEXT_ON_RESET.
 */
#ifndef GPUFERRY_OPENGL_H
#define GPUFERRY_OPENGL_H

#include <gpuferry/image.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The type of eglGetProcAddress() and glfwGetProcAddress(). It must find core functions too, which
 * wglGetProcAddress() alone does not. */
typedef void (*ferry_opengl_function)(void);
typedef ferry_opengl_function (*ferry_opengl_loader)(const char *name);

/* Attaches to the OpenGL context that is current. Each transfer starts after the commands issued
 * so far. `options->device` is ignored. */
ferry_status ferry_opengl_attach(ferry_opengl_loader get_proc_address,
                                 const ferry_open_options *options, ferry_context **context);

/* ferry_open() makes an EGL or WGL context with no visible window, which is current only inside
 * gpuferry's calls. This makes it current until the caller changes that or closes it, so that the
 * caller can draw there, with functions from eglGetProcAddress(). It also spares each call two
 * switches. */
ferry_status ferry_opengl_make_current(ferry_context *context);

/* Wraps a buffer object, at its present size. Unless its mapping is persistent, it may not be
 * mapped during a transfer. */
ferry_status ferry_opengl_buffer_wrap(ferry_context *context, uint32_t name, ferry_buffer **buffer);

typedef struct ferry_opengl_texture {
    size_t struct_size;
    uint32_t name;
    /* GL_TEXTURE_2D (the default), _RECTANGLE, _2D_ARRAY, _CUBE_MAP, _CUBE_MAP_ARRAY, _3D,
     * _2D_MULTISAMPLE or _2D_MULTISAMPLE_ARRAY. */
    uint32_t target;
    /* These five are read only on ES 3.0, which cannot be asked: what glTexStorage*() was given. */
    uint32_t internal_format;
    uint32_t width;
    uint32_t height;
    uint32_t depth;
    uint32_t levels;
    uint32_t flags; /* none yet */
} ferry_opengl_texture;

/* Wraps a texture whose level 0 is defined. FERRY_ERROR_UNSUPPORTED if its internal format is no
 * ferry_format; a download gives the same if this context cannot read that format. */
ferry_status ferry_opengl_texture_wrap(ferry_context *context, const ferry_opengl_texture *texture,
                                       ferry_image **image);

typedef struct ferry_opengl_framebuffer {
    size_t struct_size;
    uint32_t name; /* 0 is the window's */
    /* GL_COLOR_ATTACHMENTi or GL_DEPTH_ATTACHMENT; for the window, GL_BACK, GL_FRONT or GL_DEPTH.
     * Default: the first of these. */
    uint32_t attachment;
    uint32_t width; /* these two are needed, since OpenGL cannot be asked for a window's */
    uint32_t height;
} ferry_opengl_framebuffer;

/* Wraps one attachment of a complete framebuffer, for reading only. One without alpha reads as if
 * it were opaque. Read a back buffer before the swap. After a resize, release the image and wrap
 * again; frames in flight keep the old size. */
ferry_status ferry_opengl_framebuffer_wrap(ferry_context *context,
                                           const ferry_opengl_framebuffer *framebuffer,
                                           ferry_image **image);

/* Makes a ticket that ends when `sync` is signalled. On success gpuferry owns `sync`, and deletes
 * it. If it comes from a sharing context, flush that one first. */
ferry_status ferry_opengl_ticket_from_sync(ferry_context *context, void *sync,
                                           ferry_ticket *ticket);

/* Native names, valid as long as the gpuferry object. 0 if it is not OpenGL's, or is a framebuffer.
 * `target` may be NULL. */
uint32_t ferry_opengl_buffer_handle(ferry_buffer *buffer);
uint32_t ferry_opengl_image_handle(ferry_image *image, uint32_t *target);

#ifdef __cplusplus
}
#endif
#endif
