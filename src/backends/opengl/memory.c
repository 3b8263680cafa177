/* Buffer objects: device memory, and the staging that is mapped for good or on demand. */
#include "backends/opengl/device.h"

#include <stdlib.h>

#define TARGET GL_COPY_WRITE_BUFFER /* which no other command reads */

/* Asking to read as well gets cached memory, where write-only memory may be write-combined. */
#define PERSISTENT_ACCESS \
    (GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT)

/* With `flags`, the storage is immutable. */
static ferry_status create(gf_gl_edit *edit, size_t size, GLenum usage, GLbitfield flags,
                           GLuint *buffer)
{
    gf_gl *gl = edit->gl;
    if (size > PTRDIFF_MAX)
        return gf_fail(FERRY_ERROR_NO_MEMORY, "no buffer object can have %zu bytes", size);
    size_t mark = edit->change_count;
    gl->GenBuffers(1, buffer);
    gf_gl_set(edit, GF_GL_BUFFER, TARGET, *buffer);
    if (flags)
        gl->BufferStorage(TARGET, (GLsizeiptr)size, NULL, flags);
    else
        gl->BufferData(TARGET, (GLsizeiptr)size, NULL, usage);
    gf_gl_undo(edit, mark);
    ferry_status status = gf_gl_check(gl, flags ? "glBufferStorage" : "glBufferData");
    if (status == FERRY_OK)
        return FERRY_OK;
    gl->DeleteBuffers(1, buffer);
    *buffer = 0;
    return gf_fail(status, "cannot allocate a buffer object of %zu bytes: %s", size,
                   ferry_last_error());
}

ferry_status gf_gl_buffer_create(gf_gl_edit *edit, size_t size, GLenum usage, GLuint *buffer)
{
    /* Drivers move a mutable buffer to host memory once they see it read back. */
    bool stays = usage == GL_STATIC_COPY && edit->gl->BufferStorage;
    return create(edit, size, usage, stays ? GL_DYNAMIC_STORAGE_BIT : 0, buffer);
}

ferry_status gf_opengl_memory_create(gf_device *device, size_t size, gf_memory **memory)
{
    gf_gl_edit edit;
    GLuint buffer = 0;
    gf_gl_begin(&edit, gf_gl_of(device));
    ferry_status status = gf_gl_buffer_create(&edit, size, GL_STATIC_COPY, &buffer);
    *memory = (gf_memory *)(uintptr_t)buffer;
    return gf_gl_end(&edit, status, "making a buffer");
}

void gf_opengl_memory_destroy(gf_device *device, gf_memory *memory)
{
    GLuint buffer = gf_gl_buffer_name(memory);
    if (!gf_gl_is_gone(device))
        gf_gl_of(device)->DeleteBuffers(1, &buffer);
}

static ferry_status map(gf_gl_edit *edit, gf_pinned *pinned, GLbitfield access)
{
    const gf_gl_staging *staging = pinned->handle;
    gf_gl_set(edit, GF_GL_BUFFER, TARGET, staging->buffer);
    pinned->host = edit->gl->MapBufferRange(TARGET, 0, (GLsizeiptr)pinned->size, access);
    GF_TRY(gf_gl_check(edit->gl, "glMapBufferRange"));
    if (!pinned->host)
        return gf_fail(FERRY_ERROR_NO_MEMORY, "cannot map %zu bytes", pinned->size);
    return FERRY_OK;
}

static ferry_status create_staging(gf_gl_edit *edit, gf_pinned *pinned)
{
    gf_gl_staging *staging = pinned->handle;
    if (!edit->gl->BufferStorage)
        return create(edit, pinned->size,
                      pinned->use == GF_PINNED_UPLOAD_STAGING ? GL_STREAM_DRAW : GL_STREAM_READ, 0,
                      &staging->buffer);
    GF_TRY(
        create(edit, pinned->size, 0, PERSISTENT_ACCESS | GL_CLIENT_STORAGE_BIT, &staging->buffer));
    return map(edit, pinned, PERSISTENT_ACCESS);
}

ferry_status gf_opengl_pinned_create(gf_device *device, gf_pinned *pinned)
{
    gf_gl *gl = gf_gl_of(device);
    if (gf_pinned_is_in_place(pinned))
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "OpenGL cannot pin the caller's memory; see ferry_host_alloc()");
    if (pinned->use == GF_PINNED_ALLOCATION && !gl->BufferStorage)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "pinned memory needs OpenGL 4.4 or a buffer_storage extension");
    pinned->handle = calloc(1, sizeof(gf_gl_staging));
    if (!pinned->handle)
        return gf_out_of_memory("staging");
    gf_gl_edit edit;
    gf_gl_begin(&edit, gl);
    ferry_status status = gf_gl_end(&edit, create_staging(&edit, pinned), "making staging");
    if (status != FERRY_OK)
        gf_opengl_pinned_destroy(device, pinned);
    return status;
}

void gf_opengl_pinned_destroy(gf_device *device, gf_pinned *pinned)
{
    gf_gl_staging *staging = pinned->handle;
    if (!gf_gl_is_gone(device))
        gf_gl_of(device)->DeleteBuffers(1, &staging->buffer);
    free(staging);
}

ferry_status gf_opengl_begin_access(gf_device *device, gf_pinned *staging)
{
    if (gf_gl_of(device)->BufferStorage)
        return FERRY_OK;
    gf_gl_edit edit;
    gf_gl_begin(&edit, gf_gl_of(device));
    GLbitfield access = staging->use == GF_PINNED_UPLOAD_STAGING
                            ? GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_BUFFER_BIT
                            : GL_MAP_READ_BIT;
    return gf_gl_end(&edit, map(&edit, staging, access), "mapping staging");
}

void gf_opengl_end_access(gf_device *device, gf_pinned *staging)
{
    gf_gl *gl = gf_gl_of(device);
    if (gl->BufferStorage || gf_gl_is_gone(device))
        return;
    gf_gl_staging *handle = staging->handle;
    gf_gl_edit edit;
    gf_gl_begin(&edit, gl);
    gf_gl_set(&edit, GF_GL_BUFFER, TARGET, handle->buffer);
    handle->spoiled = !gl->UnmapBuffer(TARGET) && staging->use == GF_PINNED_UPLOAD_STAGING;
    gf_gl_end(&edit, FERRY_OK, "glUnmapBuffer");
    staging->host = NULL;
}

ferry_status gf_gl_staging_buffer(const gf_pinned *pinned, GLuint *buffer)
{
    const gf_gl_staging *staging = pinned->handle;
    *buffer = staging->buffer;
    if (staging->spoiled)
        return gf_fail(FERRY_ERROR_DRIVER, "glUnmapBuffer reports that staging lost its contents");
    return FERRY_OK;
}
