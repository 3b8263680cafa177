/* Contexts without a window, on EGL's devices. Displays are never terminated, since EGL gives the
 * application the same ones. */
#include "backends/opengl/driver.h"
#include "backends/opengl/platform.h"
#include "base/once.h"

#define EGL_NO_PLATFORM_SPECIFIC_TYPES
#define EGL_EGLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DEVICES 32

#define FUNCTIONS(X)     \
    X(GetProcAddress)    \
    X(GetError)          \
    X(QueryString)       \
    X(Initialize)        \
    X(QueryAPI)          \
    X(BindAPI)           \
    X(CreateContext)     \
    X(DestroyContext)    \
    X(MakeCurrent)       \
    X(GetCurrentContext) \
    X(GetCurrentDisplay) \
    X(GetCurrentSurface) \
    X(ReleaseThread)
#define EXTENSION_FUNCTIONS(X) X(QueryDevicesEXT) X(GetPlatformDisplayEXT)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define MEMBER(name) __typeof__(egl##name) *name;
static struct {
    FUNCTIONS(MEMBER)
    EXTENSION_FUNCTIONS(MEMBER)
} egl;

typedef struct binding {
    EGLDisplay display;
    EGLSurface draw;
    EGLSurface read;
    EGLContext context;
} binding;

struct gf_gl_headless {
    binding own;
    binding before;
};

static struct {
    EGLDisplay display;
    ferry_device_info info;
} devices[MOST_DEVICES];
static size_t device_count;

static ferry_status load(void)
{
    void *library = gf_library_open("libEGL.so.1");
    if (!library)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "no EGL loader is installed (%s)",
                       gf_library_error());
#define LOAD(name)                                                            \
    egl.name = (__typeof__(egl.name))gf_library_symbol(library, "egl" #name); \
    if (!egl.name)                                                            \
        return gf_fail(FERRY_ERROR_NO_DEVICE, "the EGL loader has no egl" #name);
    FUNCTIONS(LOAD)
#define LOAD_EXTENSION(name) egl.name = (__typeof__(egl.name))egl.GetProcAddress("egl" #name);
    EXTENSION_FUNCTIONS(LOAD_EXTENSION)
    const char *extensions = egl.QueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
    if (!extensions || !strstr(extensions, "EGL_EXT_platform_device") || !egl.QueryDevicesEXT ||
        !egl.GetPlatformDisplayEXT)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "the EGL loader finds no driver that lists devices; "
                                              "see /usr/share/glvnd/egl_vendor.d");
    return FERRY_OK;
}

ferry_opengl_function gf_gl_headless_find(const char *name)
{
    return egl.GetProcAddress(name);
}

static EGLContext try_context(EGLDisplay display, EGLenum api, EGLint version, bool reports_resets)
{
    EGLint strategy = api == EGL_OPENGL_API ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY
                                            : EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT;
    const EGLint attributes[][2] = {
        {EGL_CONTEXT_MAJOR_VERSION, version / 10},
        {EGL_CONTEXT_MINOR_VERSION, version % 10},
        {reports_resets ? strategy : EGL_NONE, EGL_LOSE_CONTEXT_ON_RESET},
        {EGL_NONE},
    };
    if (!egl.BindAPI(api))
        return EGL_NO_CONTEXT;
    return egl.CreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT,
                             (const EGLint *)attributes);
}

static ferry_status create_context(EGLDisplay display, binding *made)
{
    /* NVIDIA gives just the version that is asked for, so ask for a good one first. */
    static const struct {
        EGLenum api;
        EGLint version;
    } choices[] = {
        {EGL_OPENGL_API, 46}, {EGL_OPENGL_API, 45}, {EGL_OPENGL_API, 33}, {EGL_OPENGL_ES_API, 30}};
    EGLenum api_before = egl.QueryAPI();
    *made = (binding){.display = display};
    for (size_t i = 0; i < 2 * GF_COUNT(choices) && !made->context; i++)
        made->context =
            try_context(display, choices[i / 2].api, choices[i / 2].version, i % 2 == 0);
    EGLint error = egl.GetError();
    egl.BindAPI(api_before);
    if (!made->context)
        return gf_fail(FERRY_ERROR_NO_DEVICE,
                       "EGL makes no OpenGL 3.3 or ES 3.0 context without a window (0x%04x)",
                       (unsigned)error);
    return FERRY_OK;
}

static bool make_current(const binding *next)
{
    return egl.MakeCurrent(next->display, next->draw, next->read, next->context);
}

/* ---- Listing devices ---- */

static void probe(EGLDeviceEXT device)
{
    EGLDisplay display = egl.GetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device, NULL);
    binding trial;
    if (!display || !egl.Initialize(display, NULL, NULL) ||
        create_context(display, &trial) != FERRY_OK)
        return;
    gf_gl gl;
    if (make_current(&trial) && gf_gl_load(&gl, gf_gl_headless_find) == FERRY_OK) {
        devices[device_count].display = display;
        gf_gl_describe(&gl, &devices[device_count++].info);
    }
    make_current(&(binding){.display = display});
    egl.DestroyContext(display, trial.context);
}

static void *probe_all(void *found)
{
    EGLDeviceEXT listed[MOST_DEVICES];
    EGLint *count = found;
    egl.QueryDevicesEXT(MOST_DEVICES, listed, count);
    for (EGLint i = 0; i < *count; i++)
        probe(listed[i]);
    egl.ReleaseThread();
    return NULL;
}

/* Only a current context tells a device's name, and the caller's thread may have its own. */
static ferry_status list_devices(void)
{
    GF_TRY(load());
    gf_thread thread;
    EGLint found = 0;
    int error = gf_thread_start(&thread, "opengl-probe", probe_all, &found);
    if (error)
        return gf_fail(FERRY_ERROR_SYSTEM, "cannot start a thread to list EGL's devices: %s",
                       strerror(error));
    gf_thread_join(thread);
    if (device_count == 0)
        return gf_fail(FERRY_ERROR_NO_DEVICE,
                       "none of EGL's %d devices gives OpenGL 3.3 or ES 3.0 without a window",
                       found);
    return FERRY_OK;
}

ferry_status gf_gl_headless_describe(size_t index, ferry_device_info *info)
{
    static gf_once once = GF_DISCOVERY_INIT;
    GF_TRY(gf_once_until_ok(&once, list_devices));
    if (index >= device_count)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the last OpenGL device is opengl:%zu",
                       device_count - 1);
    *info = devices[index].info;
    info->struct_size = sizeof *info;
    return FERRY_OK;
}

/* ---- Contexts ---- */

ferry_status gf_gl_headless_create(size_t index, gf_gl_headless **headless)
{
    ferry_device_info info;
    binding own;
    GF_TRY(gf_gl_headless_describe(index, &info));
    GF_TRY(create_context(devices[index].display, &own));
    *headless = malloc(sizeof **headless);
    if (!*headless) {
        egl.DestroyContext(own.display, own.context);
        return gf_out_of_memory("an OpenGL context");
    }
    **headless = (gf_gl_headless){.own = own};
    return FERRY_OK;
}

void gf_gl_headless_destroy(gf_gl_headless *headless)
{
    if (egl.GetCurrentContext() == headless->own.context)
        make_current(&(binding){.display = headless->own.display});
    egl.DestroyContext(headless->own.display, headless->own.context);
    free(headless);
}

ferry_status gf_gl_headless_enter(gf_gl_headless *headless, gf_scope *scope)
{
    EGLContext current = egl.GetCurrentContext();
    scope->number = current != headless->own.context;
    if (!scope->number)
        return FERRY_OK;
    headless->before = (binding){.display = headless->own.display};
    if (current)
        headless->before = (binding){egl.GetCurrentDisplay(), egl.GetCurrentSurface(EGL_DRAW),
                                     egl.GetCurrentSurface(EGL_READ), current};
    if (make_current(&headless->own))
        return FERRY_OK;
    EGLint error = egl.GetError();
    if (error == EGL_BAD_ACCESS)
        return gf_fail(FERRY_ERROR_WRONG_THREAD,
                       "EGL cannot make gpuferry's context current: it is current on another "
                       "thread, or a GLX context is on this one");
    return gf_fail(FERRY_ERROR_DEVICE_LOST, "eglMakeCurrent failed with 0x%04x", (unsigned)error);
}

void gf_gl_headless_leave(gf_gl_headless *headless, const gf_scope *scope)
{
    if (scope->number)
        make_current(&headless->before);
}

void gf_gl_headless_stay(gf_gl_headless *headless)
{
    headless->before = headless->own;
}
