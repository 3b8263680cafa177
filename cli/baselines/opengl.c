#include "baselines/opengl.h"

#ifdef WITH_OPENGL
#include "support/failure.h"

#include <gpuferry/opengl.h>
#include <string.h>

struct opengl_functions gl;

static mapped_buffer allocations[8];

void opengl_check(const char *doing)
{
    GLenum error = gl.GetError();
    if (error != GL_NO_ERROR)
        die("OpenGL gave the error 0x%04x while %s", error, doing);
}

static void attach(ferry_context *context)
{
    must(ferry_opengl_make_current(context));
#define LOAD(name) gl.name = (__typeof__(gl.name))opengl_function("gl" #name);
    OPENGL_FUNCTIONS(LOAD)
    const char *version = (const char *)gl.GetString(GL_VERSION);
    if (*version < '4' || *version > '9' || strncmp(version, "4.4", 3) < 0)
        die("the pinned copies to compare with need OpenGL 4.4, and this is %s", version);
}

static void finish(void)
{
    gl.Finish();
    opengl_check("copying");
}

mapped_buffer opengl_mapped_buffer(size_t size)
{
    GLbitfield access =
        GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    mapped_buffer made = {.size = size};
    gl.GenBuffers(1, &made.name);
    gl.BindBuffer(GL_COPY_WRITE_BUFFER, made.name);
    gl.BufferStorage(GL_COPY_WRITE_BUFFER, (GLsizeiptr)size, NULL, access | GL_CLIENT_STORAGE_BIT);
    made.host = gl.MapBufferRange(GL_COPY_WRITE_BUFFER, 0, (GLsizeiptr)size, access);
    opengl_check("allocating pinned memory");
    return made;
}

/* With NULL, finds a free entry. */
static mapped_buffer *allocation_around(const void *host)
{
    for (mapped_buffer *entry = allocations; entry < allocations + COUNT(allocations); entry++) {
        if (entry->host == host || (uintptr_t)host - (uintptr_t)entry->host < entry->size)
            return entry;
    }
    if (!host)
        die("too many pinned allocations");
    return NULL;
}

static void *pinned_alloc(size_t size)
{
    return (*allocation_around(NULL) = opengl_mapped_buffer(size)).host;
}

static void pinned_free(void *memory)
{
    mapped_buffer *entry = allocation_around(memory);
    gl.DeleteBuffers(1, &entry->name);
    *entry = (mapped_buffer){0};
}

static void start(const native_copy *copy)
{
    const mapped_buffer *pinned = allocation_around(copy->host);
    bool upload = copy->direction == UPLOAD;
    GLintptr offset = (GLintptr)copy->offset;
    GLsizeiptr size = (GLsizeiptr)copy->size;
    gl.BindBuffer(GL_COPY_READ_BUFFER, ferry_opengl_buffer_handle(copy->buffer));
    if (!pinned && upload) {
        gl.BufferSubData(GL_COPY_READ_BUFFER, offset, size, copy->host);
    } else if (!pinned) {
        gl.GetBufferSubData(GL_COPY_READ_BUFFER, offset, size, copy->host);
    } else {
        GLintptr within = (unsigned char *)copy->host - pinned->host;
        gl.BindBuffer(GL_COPY_WRITE_BUFFER, pinned->name);
        if (upload)
            gl.CopyBufferSubData(GL_COPY_WRITE_BUFFER, GL_COPY_READ_BUFFER, within, offset, size);
        else
            gl.CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, offset, within, size);
    }
}

const native_api native_opengl = {
    .name = "opengl",
    .attach = attach,
    .detach = finish,
    .pinned_alloc = pinned_alloc,
    .pinned_free = pinned_free,
    .pins_are_private = true,
    .start = start,
    .finish = finish,
    .frames = &opengl_frames,
};
#endif
