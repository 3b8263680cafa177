#include "backends/opengl/device.h"

#include "backends/opengl/texture.h"

#include <stdlib.h>

/* How long the application's context may be current on another thread before it is given up. */
#define LONGEST_ABSENCE (1000 * GF_MS)

static ferry_status give_up(gf_opengl_device *device, const char *cause)
{
    device->gone = device->gl.lost = true;
    return gf_fail(FERRY_ERROR_DEVICE_LOST, "%s", cause);
}

/* A new context may get the handle of one that was destroyed, but never our sampler. */
static bool has_token(const gf_opengl_device *device)
{
    GLfloat value = 0;
    if (device->gl.IsSampler(device->token))
        device->gl.GetSamplerParameterfv(device->token, GL_TEXTURE_MIN_LOD, &value);
    return value == device->token_value;
}

static ferry_status check_token(gf_opengl_device *device)
{
    if (has_token(device))
        return FERRY_OK;
    return give_up(device, "the OpenGL context has been destroyed or reset");
}

static void put_back(const gf_opengl_device *device)
{
    gf_gl_binding none = {.display = device->attached.display};
    device->system->make_current(device->displaced.context ? device->displaced : none);
}

/* Work in flight must end whatever is current now, so its context is made current for the call. */
static ferry_status borrow(gf_opengl_device *device, gf_scope *scope)
{
    ferry_status status = FERRY_ERROR_WRONG_THREAD;
    if (device->system) {
        device->displaced = device->system->current_binding();
        status = device->system->make_current(device->attached);
    }
    uint64_t now = gf_now();
    if (status == FERRY_OK || now - device->refused_at > LONGEST_ABSENCE / 2)
        device->absent_since = now;
    device->refused_at = now;
    if (status == FERRY_ERROR_DEVICE_LOST)
        return give_up(device, "the OpenGL context has been destroyed");
    if (status != FERRY_OK && now - device->absent_since > LONGEST_ABSENCE)
        return give_up(device, "the OpenGL context cannot be made current on its thread any more");
    if (status != FERRY_OK)
        return gf_fail(FERRY_PENDING, "the OpenGL context cannot be made current on this thread");
    status = check_token(device);
    scope->number = status == FERRY_OK;
    if (status != FERRY_OK)
        put_back(device);
    return status;
}

static ferry_status enter(gf_device *base, gf_scope *scope)
{
    gf_opengl_device *device = gf_opengl(base);
    scope->number = false; /* whether another context has been displaced */
    if (!gf_thread_is_current(device->owner))
        return gf_fail(FERRY_ERROR_WRONG_THREAD,
                       "this OpenGL context belongs to the thread that attached or opened it");
    if (device->gone) /* the core knows, and has only host memory left to free */
        return FERRY_OK;
    if (device->headless) {
        ferry_status status = gf_gl_headless_enter(device->headless, scope);
        return status == FERRY_ERROR_DEVICE_LOST ? give_up(device, ferry_last_error()) : status;
    }
    const void *current = device->system ? device->system->current_context()
                                         : (const void *)device->gl.GetString(GL_VERSION);
    if (device->system && current == device->attached.context)
        return check_token(device);
    if (!device->system && current && has_token(device))
        return FERRY_OK;
    if (!scope->starts_work)
        return borrow(device, scope);
    return gf_fail(FERRY_ERROR_WRONG_THREAD,
                   current ? "the current OpenGL context is not the one that gpuferry attached to"
                           : "no OpenGL context is current on this thread");
}

static void leave(gf_device *base, const gf_scope *scope)
{
    gf_opengl_device *device = gf_opengl(base);
    if (device->headless)
        gf_gl_headless_leave(device->headless, scope);
    else if (scope->number)
        put_back(device);
}

/* A copy needs a buffer's name, which an address does not give. So FERRY_PIN_ADOPT is refused. */
static ferry_status classify(gf_device *device, const void *host, size_t size, gf_host_kind *kind)
{
    (void)device, (void)host, (void)size;
    *kind = GF_HOST_PAGEABLE;
    return FERRY_OK;
}

static void close_device(gf_device *base)
{
    gf_opengl_device *device = gf_opengl(base);
    gf_scope scope = {0};
    if (device->headless) {
        gf_gl_headless_destroy(device->headless);
    } else if (!device->gone && enter(base, &scope) == FERRY_OK) {
        gf_gl_packer_destroy(&device->gl, &device->packer);
        device->gl.DeleteSamplers(1, &device->token);
        leave(base, &scope);
    }
    free(device);
}

static ferry_status new_device(const gf_opengl_device *made, gf_device **device)
{
    gf_opengl_device *created = malloc(sizeof *created);
    if (!created)
        return gf_out_of_memory("a device");
    *created = *made;
    created->owner = gf_thread_self();
    *device = &created->base;
    return FERRY_OK;
}

ferry_status gf_opengl_device_attach(ferry_opengl_loader loader, gf_device **device)
{
    gf_opengl_device made = {.base.backend = &gf_opengl_backend};
    GF_TRY(gf_gl_load(&made.gl, loader));
    made.system = gf_gl_find_window_system();
    if (made.system) {
        gf_gl_binding binding = made.system->current_binding();
        made.attached = (gf_gl_binding){.display = binding.display, .context = binding.context};
    }
    gf_gl_describe(&made.gl, &made.base.info);
    gf_device_name_unlisted(&made.base);
    GF_TRY(new_device(&made, device));
    gf_opengl_device *created = gf_opengl(*device);
    static atomic_uint tokens;
    created->token_value = (GLfloat)(2000 + ++tokens % 1000000);
    created->gl.GenSamplers(1, &created->token);
    created->gl.SamplerParameterf(created->token, GL_TEXTURE_MIN_LOD, created->token_value);
    return FERRY_OK;
}

static ferry_status load_headless(gf_opengl_device *device)
{
    gf_scope scope;
    GF_TRY(gf_gl_headless_enter(device->headless, &scope));
    ferry_status status = gf_gl_load(&device->gl, gf_gl_headless_find);
    gf_gl_headless_leave(device->headless, &scope);
    return status;
}

static ferry_status open_device(size_t index, gf_device **device)
{
    gf_opengl_device made = {.base.backend = &gf_opengl_backend};
    GF_TRY(gf_device_identify(&made.base, index));
    GF_TRY(gf_gl_headless_create(index, &made.headless));
    ferry_status status = load_headless(&made);
    if (status == FERRY_OK)
        status = new_device(&made, device);
    if (status != FERRY_OK)
        gf_gl_headless_destroy(made.headless);
    return status;
}

const gf_backend gf_opengl_backend = {
    .name = "opengl",
    .describe = gf_gl_headless_describe,
    .open = open_device,
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .memory_create = gf_opengl_memory_create,
    .memory_destroy = gf_opengl_memory_destroy,
    .pinned_create = gf_opengl_pinned_create,
    .pinned_destroy = gf_opengl_pinned_destroy,
    .begin_access = gf_opengl_begin_access,
    .end_access = gf_opengl_end_access,
    .classify = classify,
    .copy = gf_opengl_copy,
    .copy_blocking = gf_opengl_copy_blocking,
    .drain = gf_opengl_drain,
    .fence_poll = gf_opengl_fence_poll,
    .fence_release = gf_opengl_fence_release,
    .follow = gf_opengl_follow,
    .images = &gf_opengl_images,
};
