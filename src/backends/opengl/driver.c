#include "backends/opengl/driver.h"

#include "os/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEDICATED_VIDEO_KIB 0x9047 /* from GL_NVX_gpu_memory_info */

GLint gf_gl_integer(const gf_gl *gl, GLenum name)
{
    GLint value = 0;
    gl->GetIntegerv(name, &value);
    return value;
}

static bool has_extension(const gf_gl *gl, const char *name)
{
    for (GLint i = name ? gf_gl_integer(gl, GL_NUM_EXTENSIONS) : 0; i-- > 0;) {
        const char *listed = (const char *)gl->GetStringi(GL_EXTENSIONS, (GLuint)i);
        if (listed && strcmp(listed, name) == 0)
            return true;
    }
    return false;
}

static bool has(const gf_gl *gl, int desktop, int es, const char *extension)
{
    return gl->version >= (gl->is_es ? es : desktop) || has_extension(gl, extension);
}

static ferry_status read_version(gf_gl *gl)
{
    const char *text = (const char *)gl->GetString(GL_VERSION);
    if (!text)
        return gf_fail(FERRY_ERROR_WRONG_THREAD, "no OpenGL context is current on this thread");
    char *rest = NULL;
    long major = strtol(text + strcspn(text, "0123456789"), &rest, 10);
    long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    gl->is_es = strncmp(text, "OpenGL ES", strlen("OpenGL ES")) == 0;
    gl->version = (int)(10 * major + minor);
    if (!has(gl, 33, 30, NULL))
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the context has version \"%.64s\", and OpenGL 3.3 or ES 3.0 is needed",
                       text);
    return FERRY_OK;
}

#define FIND(name, symbol) (gl->name = (__typeof__(gl->name))loader(symbol))

/* A loader may give an address for any name, so only the version and extensions tell. */
static void load_optional(gf_gl *gl, ferry_opengl_loader loader)
{
#define LOAD_OPTIONAL(name, desktop, es, extension) \
    if (has(gl, desktop, es, extension))            \
        FIND(name, "gl" #name);
    GF_OPENGL_OPTIONAL_FUNCTIONS(LOAD_OPTIONAL)
    if (!gl->BufferStorage && has_extension(gl, "GL_EXT_buffer_storage"))
        FIND(BufferStorage, "glBufferStorageEXT");
    if (!gl->GetGraphicsResetStatus && has_extension(gl, "GL_ARB_robustness"))
        FIND(GetGraphicsResetStatus, "glGetGraphicsResetStatusARB");
    if (!gl->GetGraphicsResetStatus && has_extension(gl, "GL_EXT_robustness"))
        FIND(GetGraphicsResetStatus, "glGetGraphicsResetStatusEXT");
    if (!gl->GetGraphicsResetStatus && has_extension(gl, "GL_KHR_robustness"))
        FIND(GetGraphicsResetStatus,
             gl->is_es ? "glGetGraphicsResetStatusKHR" : "glGetGraphicsResetStatus");
    if (has_extension(gl, "GL_OES_viewport_array")) {
        FIND(Enablei, "glEnableiOES");
        FIND(Disablei, "glDisableiOES");
    }
    if (has_extension(gl, "GL_EXT_window_rectangles") && FIND(GetIntegeri_v, "glGetIntegeri_v"))
        FIND(WindowRectangles, "glWindowRectanglesEXT");
    bool compatible = !gl->is_es && (gf_gl_integer(gl, GL_CONTEXT_PROFILE_MASK) &
                                     GL_CONTEXT_COMPATIBILITY_PROFILE_BIT);
    if (compatible &&
        !(gf_gl_integer(gl, GL_CONTEXT_FLAGS) & GL_CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT))
        FIND(PixelTransferf, "glPixelTransferf");
}

/* NVIDIA gives a context just the version that was asked for, which for moderngl is 3.3. */
static bool has_compute_extensions(const gf_gl *gl)
{
    static const char *const names[] = {
        "GL_ARB_compute_shader", "GL_ARB_shader_storage_buffer_object",
        "GL_ARB_separate_shader_objects", "GL_ARB_explicit_uniform_location"};
    bool has_all = true;
    for (size_t i = 0; i < GF_COUNT(names) && has_all; i++)
        has_all = has_extension(gl, names[i]);
    return has_all;
}

static bool load_compute(gf_gl *gl, ferry_opengl_loader loader)
{
#define AND_LOAD(name) &&FIND(name, "gl" #name)
    return (has(gl, 43, 31, NULL) || has_compute_extensions(gl)) && gl->MemoryBarrier &&
           (gl->is_es || gl->GetProgramStageiv) GF_OPENGL_COMPUTE_FUNCTIONS(AND_LOAD);
}

ferry_status gf_gl_load(gf_gl *gl, ferry_opengl_loader loader)
{
    *gl = (gf_gl){0};
    if (!FIND(GetString, "glGetString"))
        return gf_fail(FERRY_ERROR_INVALID,
                       "the loader finds no glGetString; is an OpenGL context current?");
    GF_TRY(read_version(gl));
#define LOAD(name)               \
    if (!FIND(name, "gl" #name)) \
        return gf_fail(FERRY_ERROR_INVALID, "the loader finds no gl" #name);
    GF_OPENGL_FUNCTIONS(LOAD)
    load_optional(gl, loader);
    gl->has_compute = load_compute(gl, loader);
    GLint64 largest_block = 0;
    if (gl->has_compute)
        gl->GetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &largest_block);
    gl->largest_block = (size_t)largest_block;
    gl->has_stencil_texturing = has(gl, 43, 31, "GL_ARB_stencil_texturing");
    gl->reads_depth = has(gl, 10, GF_OPENGL_NEVER, "GL_NV_read_depth");
    const char *vendor = (const char *)gl->GetString(GL_VENDOR);
    bool is_nvidia = vendor && strstr(vendor, "NVIDIA");
    gl->loses_levels = is_nvidia;
    gl->samples_depth_exactly = is_nvidia && !gl->is_es;
    gl->has_block_store = has(gl, 42, GF_OPENGL_NEVER, "GL_ARB_compressed_texture_pixel_storage");
    gl->has_imaging = gl->PixelTransferf && has_extension(gl, "GL_ARB_imaging");
    gl->has_srgb_switch = has(gl, 30, GF_OPENGL_NEVER, "GL_EXT_sRGB_write_control");
    gl->has_exclusive_scissor = gl->Enablei && has_extension(gl, "GL_NV_scissor_exclusive");
    gl->has_reversed_rows = has_extension(gl, "GL_ANGLE_pack_reverse_row_order");
    gl->has_pack_invert = has_extension(gl, "GL_MESA_pack_invert");
    return FERRY_OK;
}

void gf_gl_describe(const gf_gl *gl, ferry_device_info *info)
{
    static const char *const software[] = {"llvmpipe", "softpipe", "SwiftShader", "Software"};
    const char *renderer = (const char *)gl->GetString(GL_RENDERER);
    snprintf(info->name, sizeof info->name, "%s", renderer ? renderer : "OpenGL");
    info->kind = FERRY_DEVICE_GPU;
    for (size_t i = 0; i < GF_COUNT(software); i++) {
        if (strstr(info->name, software[i]))
            info->kind = FERRY_DEVICE_CPU;
    }
    info->capabilities = FERRY_CAPABILITY_OWNS_THREAD;
    if (has_extension(gl, "GL_NVX_gpu_memory_info"))
        info->memory_bytes = (uint64_t)gf_gl_integer(gl, DEDICATED_VIDEO_KIB) * GF_KIB;
    /* OpenGL states no limit, and drivers keep some offsets in 32 bits. */
    info->max_buffer_bytes = INT32_MAX;
}

ferry_status gf_gl_check_reset(gf_gl *gl)
{
    if (!gl->lost && gl->GetGraphicsResetStatus)
        gl->lost = gl->GetGraphicsResetStatus() != GL_NO_ERROR;
    if (gl->lost)
        return gf_fail(FERRY_ERROR_DEVICE_LOST, "the OpenGL context was lost in a reset");
    return FERRY_OK;
}
