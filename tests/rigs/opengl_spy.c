/* Software drivers never fail and are never lost. This stands between gpuferry and the driver, does
 * both on request, and tells opengl_lag.c what the device is asked to do. */
#include "rigs/opengl.h"

#include <string.h>

size_t opengl_stalls;
size_t opengl_buffer_copies;
size_t opengl_dispatches;
size_t opengl_compilations;
const char *opengl_vendor;
const char *opengl_hidden_function;
bool opengl_breaks_shaders;

static bool (*fault_fires)(void);
static size_t live;
static bool lost;
static bool reset_unreported;

void opengl_spy_start(void)
{
    lost = reset_unreported = false;
    opengl_lag_start();
}

void opengl_set_fault_source(bool (*fires)(void))
{
    fault_fires = fires;
}

size_t opengl_live_objects(void)
{
    return live;
}

void opengl_lose_device(void)
{
    lost = reset_unreported = true;
}

/* Raises a real error, as the call would have. */
static bool fails(void)
{
    bool failing = fault_fires && fault_fires();
    if (failing)
        GL(Enable)(GL_NONE);
    return failing;
}

/* ---- Fences ---- */

static GLsync spy_FenceSync(GLenum condition, GLbitfield flags)
{
    GLsync sync = fails() ? NULL : GL(FenceSync)(condition, flags);
    live += sync != NULL;
    if (sync)
        opengl_lag_fenced(sync);
    return sync;
}

static GLenum spy_ClientWaitSync(GLsync sync, GLbitfield flags, GLuint64 timeout)
{
    opengl_stalls += timeout > 0;
    if (flags & GL_SYNC_FLUSH_COMMANDS_BIT)
        opengl_lag_flush();
    if (lost)
        return GL_ALREADY_SIGNALED;
    return fault_fires && fault_fires() ? GL_WAIT_FAILED : opengl_lag_poll(sync);
}

static void spy_DeleteSync(GLsync sync)
{
    opengl_lag_unfenced(sync);
    live -= sync != NULL;
    GL(DeleteSync)(sync);
}

static void spy_Flush(void)
{
    opengl_lag_flush();
}

static void spy_Finish(void)
{
    opengl_stalls++;
    opengl_lag_finish();
}

static GLenum spy_GetGraphicsResetStatus(void)
{
    bool reports = reset_unreported;
    reset_unreported = false;
    return reports ? GL_UNKNOWN_CONTEXT_RESET : GL(GetGraphicsResetStatus)();
}

/* ---- Copies ---- */

static void spy_CopyBufferSubData(GLenum from, GLenum to, GLintptr from_offset, GLintptr to_offset,
                                  GLsizeiptr size)
{
    opengl_buffer_copies++;
    if (fails())
        return;
    opengl_range written = {to, (size_t)to_offset, (size_t)size};
    opengl_lag_before_write(written);
    GL(CopyBufferSubData)(from, to, from_offset, to_offset, size);
    if (size == 0)
        return;
    opengl_lag_after((opengl_range){from, (size_t)from_offset, (size_t)size}, false);
    opengl_lag_after(written, true);
}

/* A frame has its buffer to itself. Rows of bytes may share theirs, so only the first counts. */
static opengl_range pixel_range(GLenum target, GLenum layout, GLenum type, const void *offset,
                                GLsizei width)
{
    if (layout == GL_RED_INTEGER && type == GL_UNSIGNED_BYTE)
        return (opengl_range){target, (size_t)offset, (size_t)width};
    return (opengl_range){.target = target};
}

/* NOLINTBEGIN(bugprone-macro-parentheses): parameter lists */
#define PIXEL_COPY(name, direction, parameters, arguments)                                    \
    static void spy_##name parameters                                                         \
    {                                                                                         \
        opengl_range range = pixel_range(GL_PIXEL_##direction##_BUFFER, layout, type, at, w); \
        bool writes = range.target == GL_PIXEL_PACK_BUFFER;                                   \
        if (fails())                                                                          \
            return;                                                                           \
        if (writes)                                                                           \
            opengl_lag_before_write(range);                                                   \
        GL(name) arguments;                                                                   \
        opengl_lag_after(range, writes);                                                      \
    }
#define FALLIBLE(name, parameters, arguments) \
    static void spy_##name parameters         \
    {                                         \
        if (!fails())                         \
            GL(name) arguments;               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

PIXEL_COPY(ReadPixels, PACK,
           (GLint x, GLint y, GLsizei w, GLsizei h, GLenum layout, GLenum type, void *at),
           (x, y, w, h, layout, type, at))
PIXEL_COPY(GetTextureSubImage, PACK,
           (GLuint name, GLint level, GLint x, GLint y, GLint z, GLsizei w, GLsizei h, GLsizei d,
            GLenum layout, GLenum type, GLsizei room, void *at),
           (name, level, x, y, z, w, h, d, layout, type, room, at))
PIXEL_COPY(TexSubImage2D, UNPACK,
           (GLenum target, GLint level, GLint x, GLint y, GLsizei w, GLsizei h, GLenum layout,
            GLenum type, const void *at),
           (target, level, x, y, w, h, layout, type, at))

/* Each of gpuferry's shaders writes to the buffer that was bound last. */
static void spy_DispatchCompute(GLuint x, GLuint y, GLuint z)
{
    opengl_range written = {.target = GL_SHADER_STORAGE_BUFFER};
    opengl_dispatches++;
    if (fails())
        return;
    opengl_lag_before_write(written);
    GL(DispatchCompute)(x, y, z);
    opengl_lag_after(written, true);
}

/* ---- Objects ---- */

static GLuint spy_CreateShaderProgramv(GLenum type, GLsizei count, const GLchar *const *texts)
{
    static const GLchar *const broken = "#error";
    opengl_compilations++;
    if (opengl_breaks_shaders) {
        texts = &broken;
        count = 1;
    }
    GLuint program = fails() ? 0 : GL(CreateShaderProgramv)(type, count, texts);
    live += program != 0;
    return program;
}

static void spy_DeleteProgram(GLuint program)
{
    live -= program != 0;
    GL(DeleteProgram)(program);
}

FALLIBLE(BufferData, (GLenum target, GLsizeiptr size, const void *data, GLenum usage),
         (target, size, data, usage))
FALLIBLE(BufferStorage, (GLenum target, GLsizeiptr size, const void *data, GLbitfield flags),
         (target, size, data, flags))
FALLIBLE(TexStorage2D, (GLenum target, GLsizei levels, GLenum format, GLsizei w, GLsizei h),
         (target, levels, format, w, h))

static void *spy_MapBufferRange(GLenum target, GLintptr offset, GLsizeiptr size, GLbitfield access)
{
    void *bytes = fails() ? NULL : GL(MapBufferRange)(target, offset, size, access);
    if (bytes && (access & GL_MAP_PERSISTENT_BIT))
        opengl_lag_mapped(target, bytes, (size_t)size);
    return bytes;
}

#define COUNTED(kind, are_buffers)                                   \
    static void spy_Gen##kind(GLsizei count, GLuint *names)          \
    {                                                                \
        live += (size_t)count;                                       \
        GL(Gen##kind)(count, names);                                 \
    }                                                                \
    static void spy_Delete##kind(GLsizei count, const GLuint *names) \
    {                                                                \
        for (GLsizei i = 0; i < count; i++) {                        \
            live -= names[i] != 0;                                   \
            if (are_buffers)                                         \
                opengl_lag_deleted(names[i]);                        \
        }                                                            \
        GL(Delete##kind)(count, names);                              \
    }
COUNTED(Buffers, true)
COUNTED(Textures, false)
COUNTED(Framebuffers, false)
COUNTED(Renderbuffers, false)

/* ---- Looking like another driver ---- */

static const GLubyte *spy_GetString(GLenum name)
{
    const GLubyte *real = GL(GetString)(name);
    if (real && name == GL_VENDOR && opengl_vendor)
        return (const GLubyte *)opengl_vendor;
    if (!real || name != GL_VERSION || !opengl_is_oldest)
        return real;
    return (const GLubyte *)(opengl_is_es ? "OpenGL ES 3.0 (rig)" : "3.3 (rig)");
}

static const GLubyte *spy_GetStringi(GLenum name, GLuint index)
{
    const char *real = (const char *)GL(GetStringi)(name, index);
    bool shown = !opengl_is_oldest || strcmp(real, "GL_ARB_texture_storage") == 0 ||
                 strstr(real, "_robustness");
    return (const GLubyte *)(shown ? real : "GL_hidden");
}

ferry_opengl_function opengl_spy_find(const char *name)
{
#define SPY(function) {"gl" #function, (ferry_opengl_function)spy_##function},
#define SPY_ON_OBJECTS(kind) SPY(Gen##kind) SPY(Delete##kind)
    /* clang-format off */
    static const struct {
        const char *name;
        ferry_opengl_function function;
    } spies[] = {
        SPY(FenceSync) SPY(ClientWaitSync) SPY(DeleteSync) SPY(GetGraphicsResetStatus) SPY(Finish)
        SPY(CopyBufferSubData) SPY(MapBufferRange) SPY(BufferData) SPY(BufferStorage)
        SPY(TexStorage2D) SPY(ReadPixels) SPY(TexSubImage2D) SPY(GetString) SPY(GetStringi)
        SPY_ON_OBJECTS(Buffers) SPY_ON_OBJECTS(Textures) SPY_ON_OBJECTS(Framebuffers)
        SPY_ON_OBJECTS(Renderbuffers) SPY(Flush) SPY(GetTextureSubImage)
        SPY(DispatchCompute) SPY(CreateShaderProgramv) SPY(DeleteProgram)
    };
    /* clang-format on */
    if (opengl_hidden_function && strstr(name, opengl_hidden_function) == name)
        return NULL;
    for (size_t i = 0; i < COUNT(spies); i++) {
        bool any_suffix = strcmp(spies[i].name, "glGetGraphicsResetStatus") == 0;
        if (strncmp(name, spies[i].name, strlen(spies[i].name) + !any_suffix) == 0)
            return spies[i].function;
    }
    return opengl_find(name);
}
