#include "rigs/opengl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

ferry_opengl_loader opengl_find;
bool opengl_is_es;
bool opengl_is_oldest;
EGLDisplay opengl_display;
EGLContext opengl_context;

static EGLSurface window;
static pthread_t render_thread;

/* ---- The context ---- */

void opengl_make_current(void)
{
    assert_true(EGL(MakeCurrent)(opengl_display, window, window, opengl_context));
}

void opengl_set_window(int width, int height, int samples)
{
    opengl_set_window_with(width, height, samples, 8, 24);
}

void opengl_set_window_with(int width, int height, int samples, int red_bits, int depth_bits)
{
    const EGLint wanted[][2] = {
        {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT},
        {EGL_RENDERABLE_TYPE, opengl_is_es ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT},
        {EGL_DEPTH_SIZE, depth_bits},
        {EGL_SAMPLES, samples},
        {EGL_NONE},
    };
    EGLConfig configs[256];
    EGLint count = 0;
    EGLint chosen = 0;
    EGL(ChooseConfig)(opengl_display, (const EGLint *)wanted, configs, COUNT(configs), &count);
    for (EGLint found = 0; chosen < count; chosen++) {
        EGL(GetConfigAttrib)(opengl_display, configs[chosen], EGL_RED_SIZE, &found);
        if (found == red_bits)
            break;
    }
    if (chosen == count)
        skip_because("EGL has no such pbuffer");
    EGLSurface old = window;
    window = EGL(CreatePbufferSurface)(opengl_display, configs[chosen],
                                       (EGLint[]){EGL_WIDTH, width, EGL_HEIGHT, height, EGL_NONE});
    assert_non_null(window);
    opengl_make_current();
    if (old)
        EGL(DestroySurface)(opengl_display, old);
}

static EGLDisplay find_display(bool hardware)
{
    EGLDeviceEXT devices[16];
    EGLint count = 0;
    if (EGL(QueryDevicesEXT))
        EGL(QueryDevicesEXT)(COUNT(devices), devices, &count);
    for (EGLint i = 0; i < count; i++) {
        const char *extensions = EGL(QueryDeviceStringEXT)(devices[i], EGL_EXTENSIONS);
        if (hardware == (extensions && strstr(extensions, "EGL_MESA_device_software")))
            continue;
        EGLDisplay display = EGL(GetPlatformDisplayEXT)(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL);
        if (EGL(Initialize)(display, NULL, NULL))
            return display;
    }
    return NULL;
}

static const char *start(bool hardware, bool es, bool oldest)
{
    void *library = dlopen("libEGL.so.1", RTLD_NOW);
    if (!library)
        return "libEGL is not installed";
    memcpy(&opengl_find, &(void *){dlsym(library, "eglGetProcAddress")}, sizeof opengl_find);
    opengl_display = find_display(hardware);
    if (!opengl_display)
        return hardware ? "EGL has no GPU" : "EGL has no software device; install Mesa";
    rig_is_hardware = hardware;
    opengl_is_es = es;
    opengl_is_oldest = oldest;
    render_thread = pthread_self();
    EGL(BindAPI)(es ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    opengl_context =
        EGL(CreateContext)(opengl_display, EGL_NO_CONFIG_KHR, NULL,
                           (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, es ? 3 : 4,
                                      EGL_CONTEXT_MINOR_VERSION, es ? 1 : 5, EGL_NONE});
    if (!opengl_context)
        return "the rig itself needs OpenGL 4.5 or ES 3.1";
    opengl_set_window(8, 8, 0);
    opengl_spy_start();
    opengl_state_start();
    return NULL;
}

static void stop(void)
{
    EGL(MakeCurrent)(opengl_display, NULL, NULL, NULL);
    EGL(DestroyContext)(opengl_display, opengl_context);
    EGL(DestroySurface)(opengl_display, window);
    window = NULL;
}

static ferry_status attach(const ferry_open_options *options, ferry_context **context)
{
    opengl_begin();
    opengl_end();
    return ferry_opengl_attach(opengl_spy_find, options, context);
}

/* Every test ends with a release, so this is also where its state is checked. */
static void release(int stream)
{
    opengl_release(stream);
    if (stream == RIG_STREAMS - 1 && pthread_equal(pthread_self(), render_thread)) {
        opengl_make_current();
        opengl_begin();
        opengl_end();
    }
}

/* ---- Buffers ---- */

GLuint opengl_new_buffer(size_t size, const void *contents)
{
    GLuint name = 0;
    opengl_begin();
    GL(GenBuffers)(1, &name);
    GL(BindBuffer)(GL_COPY_WRITE_BUFFER, name);
    GL(BufferData)(GL_COPY_WRITE_BUFFER, (GLsizeiptr)size, contents, GL_DYNAMIC_DRAW);
    opengl_end();
    return name;
}

static void write_buffer(ferry_buffer *buffer, size_t offset, const void *src, size_t size)
{
    opengl_begin();
    GL(BindBuffer)(GL_COPY_WRITE_BUFFER, ferry_opengl_buffer_handle(buffer));
    GL(BufferSubData)(GL_COPY_WRITE_BUFFER, (GLintptr)offset, (GLsizeiptr)size, src);
    opengl_end();
}

static void read_buffer(void *dst, ferry_buffer *buffer, size_t offset, size_t size)
{
    if (size == 0)
        return;
    GLuint mappable = opengl_new_buffer(size, NULL);
    opengl_begin();
    GL(BindBuffer)(GL_COPY_READ_BUFFER, ferry_opengl_buffer_handle(buffer));
    GL(BindBuffer)(GL_COPY_WRITE_BUFFER, mappable);
    GL(CopyBufferSubData)
    (GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr)offset, 0, (GLsizeiptr)size);
    memcpy(dst, GL(MapBufferRange)(GL_COPY_WRITE_BUFFER, 0, (GLsizeiptr)size, GL_MAP_READ_BIT),
           size);
    GL(DeleteBuffers)(1, &mappable);
    opengl_end();
}

static void fill(int stream, ferry_buffer *buffer, size_t offset, size_t size, unsigned char value)
{
    (void)stream;
    void *bytes = malloc(size + 1);
    assert_non_null(bytes);
    write_buffer(buffer, offset, memset(bytes, value, size), size);
    free(bytes);
}

static void finish(int stream)
{
    (void)stream;
    await(!opengl_is_held());
    GL(Finish)();
}

static ferry_status wrap_new(ferry_context *context, size_t size, ferry_buffer **buffer)
{
    return ferry_opengl_buffer_wrap(context, opengl_new_buffer(size, NULL), buffer);
}

static ferry_status ticket_after(ferry_context *context, int stream, ferry_ticket *ticket)
{
    (void)stream;
    GLsync sync =
        ((PFNGLFENCESYNCPROC)opengl_spy_find("glFenceSync"))(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    ferry_status status = ferry_opengl_ticket_from_sync(context, sync, ticket);
    if (status != FERRY_OK)
        ((PFNGLDELETESYNCPROC)opengl_spy_find("glDeleteSync"))(sync);
    return status;
}

/* ---- Images ---- */

/* The layout and type of glTexSubImage2D(), or a compressed format. */
static const GLenum uploads[][2] = {
    [FERRY_FORMAT_R8] = {GL_RED, GL_UNSIGNED_BYTE},
    [FERRY_FORMAT_RG8] = {GL_RG, GL_UNSIGNED_BYTE},
    [FERRY_FORMAT_RGB8] = {GL_RGB, GL_UNSIGNED_BYTE},
    [FERRY_FORMAT_RGBA8] = {GL_RGBA, GL_UNSIGNED_BYTE},
    [FERRY_FORMAT_BGRA8] = {GL_BGRA, GL_UNSIGNED_BYTE},
    [FERRY_FORMAT_RGB10A2] = {GL_RGBA, GL_UNSIGNED_INT_2_10_10_10_REV},
    [FERRY_FORMAT_BGR10A2] = {GL_BGRA, GL_UNSIGNED_INT_2_10_10_10_REV},
    [FERRY_FORMAT_RG11B10F] = {GL_RGB, GL_UNSIGNED_INT_10F_11F_11F_REV},
    [FERRY_FORMAT_R16] = {GL_RED, GL_UNSIGNED_SHORT},
    [FERRY_FORMAT_RG16] = {GL_RG, GL_UNSIGNED_SHORT},
    [FERRY_FORMAT_RGBA16] = {GL_RGBA, GL_UNSIGNED_SHORT},
    [FERRY_FORMAT_R16F] = {GL_RED, GL_HALF_FLOAT},
    [FERRY_FORMAT_RG16F] = {GL_RG, GL_HALF_FLOAT},
    [FERRY_FORMAT_RGBA16F] = {GL_RGBA, GL_HALF_FLOAT},
    [FERRY_FORMAT_R32] = {GL_RED_INTEGER, GL_UNSIGNED_INT},
    [FERRY_FORMAT_RG32] = {GL_RG_INTEGER, GL_UNSIGNED_INT},
    [FERRY_FORMAT_RGBA32] = {GL_RGBA_INTEGER, GL_UNSIGNED_INT},
    [FERRY_FORMAT_R32F] = {GL_RED, GL_FLOAT},
    [FERRY_FORMAT_RG32F] = {GL_RG, GL_FLOAT},
    [FERRY_FORMAT_RGBA32F] = {GL_RGBA, GL_FLOAT},
    [FERRY_FORMAT_D16] = {GL_DEPTH_COMPONENT, GL_UNSIGNED_SHORT},
    [FERRY_FORMAT_D24] = {GL_DEPTH_COMPONENT, GL_UNSIGNED_INT},
    [FERRY_FORMAT_D32F] = {GL_DEPTH_COMPONENT, GL_FLOAT},
    [FERRY_FORMAT_BC1] = {GL_COMPRESSED_RGBA_S3TC_DXT1_EXT},
    [FERRY_FORMAT_BC2] = {GL_COMPRESSED_RGBA_S3TC_DXT3_EXT},
    [FERRY_FORMAT_BC3] = {GL_COMPRESSED_RGBA_S3TC_DXT5_EXT},
    [FERRY_FORMAT_BC4] = {GL_COMPRESSED_RED_RGTC1},
    [FERRY_FORMAT_BC5] = {GL_COMPRESSED_RG_RGTC2},
    [FERRY_FORMAT_BC6H] = {GL_COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT},
    [FERRY_FORMAT_BC7] = {GL_COMPRESSED_RGBA_BPTC_UNORM},
    [FERRY_FORMAT_RGB565] = {GL_RGB, GL_UNSIGNED_SHORT_5_6_5},
    [FERRY_FORMAT_D32] = {GL_DEPTH_COMPONENT, GL_UNSIGNED_INT},
};

static GLsizei side_at(uint32_t side, uint32_t level)
{
    return side >> level ? (GLsizei)(side >> level) : 1;
}

static void write_image(ferry_image *image, uint32_t level, const void *texels)
{
    ferry_image_info info = {.struct_size = sizeof info};
    assert_ok(ferry_image_describe(image, &info));
    GLsizei w = side_at(info.width, level);
    GLsizei h = side_at(info.height, level);
    GLsizei d = side_at(info.depth, level) * (GLsizei)info.layers;
    size_t size = ferry_format_row_bytes(info.format, (uint32_t)w) *
                  ferry_format_rows(info.format, (uint32_t)h) * (size_t)d;
    uint32_t *widened = info.format == FERRY_FORMAT_D24 ? malloc(size) : NULL;
    for (size_t i = 0; widened && i < size / 4; i++) {
        uint32_t depth = ((const uint32_t *)texels)[i];
        widened[i] = depth << 8 | ((depth >> 16) + (depth < 0xFF0000)); /* rounded up */
    }
    texels = widened ? widened : texels;

    const GLenum *as = uploads[info.format];
    GLenum target = 0;
    GLuint name = ferry_opengl_image_handle(image, &target);
    opengl_begin();
    GL(BindTexture)(target, name);
    if (!as[1])
        GL(CompressedTexSubImage2D)(target, (GLint)level, 0, 0, w, h, as[0], (GLsizei)size, texels);
    else if (target == GL_TEXTURE_2D)
        GL(TexSubImage2D)(target, (GLint)level, 0, 0, w, h, as[0], as[1], texels);
    else
        GL(TexSubImage3D)(target, (GLint)level, 0, 0, 0, w, h, d, as[0], as[1], texels);
    free(widened);
    opengl_end();
}

static void paint(ferry_image *image, const ferry_image_region *area, const uint8_t rgba[4])
{
    GLenum target = 0;
    GLuint name = ferry_opengl_image_handle(image, &target);
    GLuint framebuffer = 0;
    GLfloat colour[4];
    for (size_t i = 0; i < COUNT(colour); i++)
        colour[i] = (GLfloat)rgba[i] / 255;
    opengl_begin();
    GL(GenFramebuffers)(1, &framebuffer);
    GL(BindFramebuffer)(GL_DRAW_FRAMEBUFFER, framebuffer);
    GL(FramebufferTexture2D)(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, target, name, 0);
    GL(Enable)(GL_SCISSOR_TEST);
    GL(Scissor)((GLint)area->x, (GLint)area->y, (GLsizei)area->width, (GLsizei)area->height);
    GL(ClearBufferfv)(GL_COLOR, 0, colour);
    GL(DeleteFramebuffers)(1, &framebuffer);
    opengl_end();
}

#define VARIANT(table, title, hardware, es, oldest)  \
    static const char *start_##table(void)           \
    {                                                \
        return start(hardware, es, oldest);          \
    }                                                \
    static const rig table = {                       \
        .name = (title),                             \
        .start = start_##table,                      \
        .stop = stop,                                \
        .attach = attach,                            \
        .write = write_buffer,                       \
        .read = read_buffer,                         \
        .fill = fill,                                \
        .finish = finish,                            \
        .wrap_new = wrap_new,                        \
        .hold = opengl_hold,                         \
        .release = release,                          \
        .ticket_after = ticket_after,                \
        .write_image = write_image,                  \
        .paint = paint,                              \
        .set_fault_source = opengl_set_fault_source, \
        .live_objects = opengl_live_objects,         \
        .lose_device = opengl_lose_device,           \
    };                                               \
    RIG(table)

VARIANT(desktop, "opengl", false, false, false)
VARIANT(old_desktop, "opengl-3.3", false, false, true)
VARIANT(embedded, "opengl-es", false, true, false)
VARIANT(old_embedded, "opengl-es-3.0", false, true, true)
VARIANT(desktop_gpu, "opengl-gpu", true, false, false)
VARIANT(old_desktop_gpu, "opengl-3.3-gpu", true, false, true)
VARIANT(embedded_gpu, "opengl-es-gpu", true, true, false)
VARIANT(old_embedded_gpu, "opengl-es-3.0-gpu", true, true, true)
