/* The OpenGL back end. Device memory is a buffer object's name, and a fence a GLsync. A context
 * has one stream of commands, which orders all copies. */
#ifndef GF_OPENGL_DEVICE_H
#define GF_OPENGL_DEVICE_H

#include "backends/opengl/platform.h"
#include "backends/opengl/state.h"
#include "os/os.h"

/* The shader of pack.c, which is compiled when it is first needed. */
typedef struct gf_gl_packer {
    GLuint program;
    GLuint sampler; /* without mipmaps */
    bool tried;
    bool ready;
} gf_gl_packer;

typedef struct gf_opengl_device {
    gf_device base;
    gf_gl gl;
    gf_gl_packer packer;
    gf_thread owner;
    gf_gl_headless *headless;          /* or else the application's context: */
    const gf_gl_window_system *system; /* NULL if it is not one that gpuferry knows */
    gf_gl_binding attached;            /* with no surfaces */
    gf_gl_binding displaced;           /* while gpuferry has made that current */
    GLuint token;                      /* a sampler that only this context has, with this value: */
    GLfloat token_value;
    uint64_t refused_at;   /* the last attempt to make it current */
    uint64_t absent_since; /* the first of a run of failed ones */
    bool gone;             /* the context can be reached no more, so no OpenGL call may be made */
    GLsync spared;         /* the application's, until its ticket has been accepted */
} gf_opengl_device;

/* A gf_pinned's handle. */
typedef struct gf_gl_staging {
    GLuint buffer;
    bool spoiled; /* the driver dropped what the CPU wrote */
} gf_gl_staging;

extern const gf_backend gf_opengl_backend;

static inline gf_opengl_device *gf_opengl(gf_device *device)
{
    return (gf_opengl_device *)device;
}

static inline gf_gl *gf_gl_of(gf_device *device)
{
    return &gf_opengl(device)->gl;
}

/* Its names would now mean the objects of whichever context is current. */
static inline bool gf_gl_is_gone(gf_device *device)
{
    return gf_opengl(device)->gone;
}

static inline GLuint gf_gl_buffer_name(const gf_memory *memory)
{
    return (GLuint)(uintptr_t)memory;
}

/* ---- device.c ---- */

ferry_status gf_opengl_device_attach(ferry_opengl_loader loader, gf_device **device);

/* ---- memory.c ---- */

/* Leaves no binding changed. `usage` is glBufferData()'s. */
ferry_status gf_gl_buffer_create(gf_gl_edit *edit, size_t size, GLenum usage, GLuint *buffer);

ferry_status gf_opengl_memory_create(gf_device *device, size_t size, gf_memory **memory);
void gf_opengl_memory_destroy(gf_device *device, gf_memory *memory);
ferry_status gf_opengl_pinned_create(gf_device *device, gf_pinned *pinned);
void gf_opengl_pinned_destroy(gf_device *device, gf_pinned *pinned);
ferry_status gf_opengl_begin_access(gf_device *device, gf_pinned *staging);
void gf_opengl_end_access(gf_device *device, gf_pinned *staging);

/* The buffer behind pinned memory that is about to be copied. */
ferry_status gf_gl_staging_buffer(const gf_pinned *pinned, GLuint *buffer);

/* ---- rows.c ---- */

typedef struct gf_gl_rows {
    GLuint buffer;
    size_t offset;
    size_t pitch;
} gf_gl_rows;

/* Leaves the gaps untouched, and no binding changed. */
void gf_gl_copy_rows(gf_gl_edit *edit, gf_gl_rows from, gf_gl_rows to, size_t width, size_t rows);

/* ---- copy.c ---- */

/* Starts an edit whose copies see what shaders have written. */
void gf_gl_begin_copy(gf_gl_edit *edit, gf_device *device);
/* Ends the edit. If all went well, gives a fence behind its commands. */
ferry_status gf_gl_end_copy(gf_gl_edit *edit, ferry_status status, const char *what,
                            gf_fence **fence);

/* Between a run of a buffer object, and `packed` where its rows lie `pitch` apart from `offset`. */
void gf_gl_copy_run(gf_gl_edit *edit, gf_direction direction, const gf_device_run *run,
                    GLuint packed, size_t offset, size_t pitch);

ferry_status gf_opengl_copy(gf_device *device, const gf_copy *copy, gf_fence **fence);
ferry_status gf_opengl_copy_blocking(gf_device *device, const gf_copy *copy);
ferry_status gf_opengl_drain(gf_device *device);
ferry_status gf_opengl_fence_poll(gf_device *device, gf_fence *fence);
void gf_opengl_fence_release(gf_device *device, gf_fence *fence);
ferry_status gf_opengl_follow(gf_device *device, gf_stream *stream, gf_fence **fence);

#endif
