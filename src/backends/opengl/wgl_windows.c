/* WGL: the application's context, and contexts of our own on a window that is never shown. WGL has
 * no choice of device, so there is one. */
#include "backends/opengl/driver.h"
#include "backends/opengl/platform.h"
#include "base/once.h"

#include <stdlib.h>

#undef APIENTRY
#include <windows.h>

/* From WGL_ARB_create_context and WGL_ARB_create_context_robustness. */
enum {
    MAJOR_VERSION = 0x2091,
    MINOR_VERSION = 0x2092,
    RESET_STRATEGY = 0x8256,
    LOSE_ON_RESET = 0x8252
};
typedef HGLRC WINAPI context_maker(HDC surface, HGLRC shared, const int *attributes);

#define FUNCTIONS(X)  \
    X(GetProcAddress) \
    X(CreateContext) X(DeleteContext) X(MakeCurrent) X(GetCurrentContext) X(GetCurrentDC)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define MEMBER(name) __typeof__(wgl##name) *name;
static struct {
    void *library;
    FUNCTIONS(MEMBER)
} wgl;

typedef struct binding {
    HDC surface;
    HGLRC context;
} binding;

struct gf_gl_headless {
    HWND window;
    binding own;
    binding before;
};

static ferry_device_info only_device;

static ferry_status load_wgl(void)
{
    wgl.library = gf_library_open("opengl32.dll");
    if (!wgl.library)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "OpenGL is not installed (%s)", gf_library_error());
#define LOAD(name) wgl.name = (__typeof__(wgl.name))gf_library_symbol(wgl.library, "wgl" #name);
    FUNCTIONS(LOAD)
    return FERRY_OK;
}

static ferry_status load(void)
{
    static gf_once once = GF_ONCE_INIT;
    return gf_once_until_ok(&once, load_wgl);
}

static void *application_context(void)
{
    return wgl.GetCurrentContext();
}

static gf_gl_binding application_binding(void)
{
    return (gf_gl_binding){.display = wgl.GetCurrentDC(), .context = wgl.GetCurrentContext()};
}

static ferry_status bind_application(gf_gl_binding next)
{
    gf_gl_binding before = application_binding();
    if (wgl.MakeCurrent(next.context ? next.display : NULL, next.context))
        return FERRY_OK;
    DWORD error = GetLastError() & 0xFFFF;
    wgl.MakeCurrent(before.display, before.context); /* a failure leaves none current */
    return error == ERROR_INVALID_HANDLE ? FERRY_ERROR_DEVICE_LOST : FERRY_ERROR_WRONG_THREAD;
}

const gf_gl_window_system *gf_gl_find_window_system(void)
{
    static const gf_gl_window_system system = {application_context, application_binding,
                                               bind_application};
    return GetModuleHandleA("opengl32.dll") && load() == FERRY_OK && wgl.GetCurrentContext()
               ? &system
               : NULL;
}

/* OpenGL 1.1 is the DLL's own, and all that came later is the driver's. */
ferry_opengl_function gf_gl_headless_find(const char *name)
{
    gf_function function = gf_library_symbol(wgl.library, name);
    return function ? function : (gf_function)wgl.GetProcAddress(name);
}

static binding current_binding(void)
{
    return (binding){wgl.GetCurrentDC(), wgl.GetCurrentContext()};
}

static bool make_current(binding next)
{
    return wgl.MakeCurrent(next.surface, next.context);
}

/* Only a current context, of any version, gives the function that makes a recent one. */
static HGLRC create_context(HDC surface)
{
    static const int versions[] = {46, 45, 33};
    binding before = current_binding();
    binding first = {surface, wgl.CreateContext(surface)};
    if (!first.context)
        return NULL;
    context_maker *create = make_current(first)
                                ? (context_maker *)gf_gl_headless_find("wglCreateContextAttribsARB")
                                : NULL;
    HGLRC context = NULL;
    for (size_t i = 0; create && !context && i < 2 * GF_COUNT(versions); i++) {
        const int attributes[][2] = {{MAJOR_VERSION, versions[i / 2] / 10},
                                     {MINOR_VERSION, versions[i / 2] % 10},
                                     {i % 2 == 0 ? RESET_STRATEGY : 0, LOSE_ON_RESET},
                                     {0}};
        context = create(surface, NULL, (const int *)attributes);
    }
    make_current(before);
    wgl.DeleteContext(first.context);
    return context;
}

static ferry_status open_window(gf_gl_headless *made)
{
    made->window =
        CreateWindowExW(0, L"STATIC", NULL, WS_POPUP, 0, 0, 1, 1, NULL, NULL, NULL, NULL);
    made->own.surface = made->window ? GetDC(made->window) : NULL;
    if (!made->own.surface)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "no window can be made for WGL: Windows error %lu",
                       GetLastError());
    PIXELFORMATDESCRIPTOR wanted = {.nSize = sizeof wanted,
                                    .nVersion = 1,
                                    .dwFlags = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL,
                                    .cColorBits = 24};
    if (SetPixelFormat(made->own.surface, ChoosePixelFormat(made->own.surface, &wanted), &wanted))
        made->own.context = create_context(made->own.surface);
    if (!made->own.context)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "WGL finds no driver for OpenGL 3.3");
    return FERRY_OK;
}

void gf_gl_headless_destroy(gf_gl_headless *headless)
{
    if (headless->own.context) {
        if (wgl.GetCurrentContext() == headless->own.context)
            make_current((binding){0});
        wgl.DeleteContext(headless->own.context);
    }
    if (headless->own.surface)
        ReleaseDC(headless->window, headless->own.surface);
    if (headless->window)
        DestroyWindow(headless->window);
    free(headless);
}

static ferry_status new_headless(gf_gl_headless **headless)
{
    gf_gl_headless *made = calloc(1, sizeof *made);
    if (!made)
        return gf_out_of_memory("an OpenGL context");
    ferry_status status = open_window(made);
    if (status == FERRY_OK)
        *headless = made;
    else
        gf_gl_headless_destroy(made);
    return status;
}

static ferry_status name_device(gf_gl_headless *trial)
{
    gf_scope scope;
    gf_gl gl;
    GF_TRY(gf_gl_headless_enter(trial, &scope));
    ferry_status status = gf_gl_load(&gl, gf_gl_headless_find);
    if (status == FERRY_OK)
        gf_gl_describe(&gl, &only_device);
    gf_gl_headless_leave(trial, &scope);
    return status;
}

static ferry_status probe(void)
{
    gf_gl_headless *trial = NULL;
    GF_TRY(new_headless(&trial));
    ferry_status status = name_device(trial);
    gf_gl_headless_destroy(trial);
    return status;
}

ferry_status gf_gl_headless_describe(size_t index, ferry_device_info *info)
{
    static gf_once once = GF_DISCOVERY_INIT;
    GF_TRY(load());
    GF_TRY(gf_once_until_ok(&once, probe));
    if (index > 0)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "WGL has one device, which is opengl:0");
    *info = only_device;
    info->struct_size = sizeof *info;
    return FERRY_OK;
}

ferry_status gf_gl_headless_create(size_t index, gf_gl_headless **headless)
{
    ferry_device_info info;
    GF_TRY(gf_gl_headless_describe(index, &info));
    return new_headless(headless);
}

ferry_status gf_gl_headless_enter(gf_gl_headless *headless, gf_scope *scope)
{
    scope->number = wgl.GetCurrentContext() != headless->own.context;
    if (!scope->number)
        return FERRY_OK;
    headless->before = current_binding();
    if (make_current(headless->own))
        return FERRY_OK;
    DWORD error = GetLastError();
    make_current(headless->before); /* a failure leaves none current */
    return gf_fail(FERRY_ERROR_DEVICE_LOST, "wglMakeCurrent failed with Windows error %lu", error);
}

void gf_gl_headless_leave(gf_gl_headless *headless, const gf_scope *scope)
{
    if (scope->number)
        make_current(headless->before);
}

void gf_gl_headless_stay(gf_gl_headless *headless)
{
    headless->before = headless->own;
}
