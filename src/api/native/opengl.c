/* The functions of <gpuferry/opengl.h>. */
#include "api/api.h"
#include "backends/opengl/texture.h"

ferry_status ferry_opengl_attach(ferry_opengl_loader get_proc_address,
                                 const ferry_open_options *options, ferry_context **context)
{
    GF_REQUIRE(context);
    *context = NULL;
    GF_REQUIRE(get_proc_address);
    GF_TRY(gf_process_check());
    gf_device *device = NULL;
    GF_TRY(gf_opengl_device_attach(get_proc_address, &device));
    /* The context is its own stream. */
    return gf_context_create(device, (gf_stream *)device, options, context);
}

ferry_status ferry_opengl_make_current(ferry_context *context)
{
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_opengl_backend));
    gf_gl_headless *headless = gf_opengl(call.device)->headless;
    if (!headless)
        return gf_call_end(
            &call, gf_fail(FERRY_ERROR_INVALID, "this OpenGL context is the application's own"));
    gf_gl_headless_stay(headless);
    return gf_call_end(&call, FERRY_OK);
}

static ferry_status measure_buffer(gf_gl_edit *edit, GLuint name, GLint64 *size)
{
    if (!edit->gl->IsBuffer(name))
        return gf_fail(FERRY_ERROR_INVALID, "%u names no buffer object in this context", name);
    gf_gl_set(edit, GF_GL_BUFFER, GL_COPY_READ_BUFFER, name);
    edit->gl->GetBufferParameteri64v(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, size);
    return FERRY_OK;
}

ferry_status ferry_opengl_buffer_wrap(ferry_context *context, uint32_t name, ferry_buffer **buffer)
{
    GF_REQUIRE(buffer);
    *buffer = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_opengl_backend));
    gf_gl_edit edit;
    gf_gl_begin(&edit, gf_gl_of(call.device));
    GLint64 size = 0;
    ferry_status status = gf_gl_end(&edit, measure_buffer(&edit, name, &size), "wrapping a buffer");
    if (status == FERRY_OK)
        status = gf_buffer_adopt(&call, (gf_memory *)(uintptr_t)name, (size_t)size, false, buffer);
    return gf_call_end(&call, status);
}

/* Takes one of `texture` and `framebuffer`. */
static ferry_status wrap_image(gf_call *call, const ferry_opengl_texture *texture,
                               const ferry_opengl_framebuffer *framebuffer, ferry_image **image)
{
    gf_texture found = {0};
    ferry_image_info info = {.struct_size = sizeof info};
    gf_gl_edit edit;
    gf_gl_begin(&edit, gf_gl_of(call->device));
    ferry_status status = texture ? gf_gl_inspect_texture(&edit, texture, &found, &info)
                                  : gf_gl_inspect_framebuffer(&edit, framebuffer, &found, &info);
    GF_TRY(gf_gl_end(&edit, status, "wrapping an image"));
    gf_texture *wrapped = NULL;
    GF_TRY(gf_gl_texture_new(&found, &wrapped));
    return gf_image_adopt(call, wrapped, &info, image);
}

ferry_status ferry_opengl_texture_wrap(ferry_context *context, const ferry_opengl_texture *texture,
                                       ferry_image **image)
{
    GF_REQUIRE(image);
    *image = NULL;
    GF_REQUIRE(texture);
    ferry_opengl_texture given;
    GF_TRY(GF_READ_STRUCT(ferry_opengl_texture, &given, texture));
    GF_TRY(gf_check_flags(given.flags, 0, "ferry_opengl_texture.flags"));
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_opengl_backend));
    return gf_call_end(&call, wrap_image(&call, &given, NULL, image));
}

ferry_status ferry_opengl_framebuffer_wrap(ferry_context *context,
                                           const ferry_opengl_framebuffer *framebuffer,
                                           ferry_image **image)
{
    GF_REQUIRE(image);
    *image = NULL;
    GF_REQUIRE(framebuffer);
    ferry_opengl_framebuffer given;
    GF_TRY(GF_READ_STRUCT(ferry_opengl_framebuffer, &given, framebuffer));
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_opengl_backend));
    return gf_call_end(&call, wrap_image(&call, NULL, &given, image));
}

static ferry_status adopt_sync(gf_call *call, GLsync sync, ferry_ticket *ticket)
{
    gf_opengl_device *device = gf_opengl(call->device);
    GF_TRY(gf_gl_check_reset(&device->gl));
    if (!device->gl.IsSync(sync))
        return gf_fail(FERRY_ERROR_INVALID, "%p is no sync object of this context", (void *)sync);
    device->gl.Flush();
    device->spared = sync;
    ferry_status status = gf_ticket_adopt(call, (gf_fence *)sync, ticket);
    if (status == FERRY_OK && !device->spared) /* it has ended already */
        device->gl.DeleteSync(sync);
    device->spared = NULL;
    return status;
}

ferry_status ferry_opengl_ticket_from_sync(ferry_context *context, void *sync, ferry_ticket *ticket)
{
    GF_REQUIRE(ticket);
    GF_REQUIRE(sync);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_opengl_backend));
    return gf_call_end(&call, adopt_sync(&call, sync, ticket));
}

uint32_t ferry_opengl_buffer_handle(ferry_buffer *buffer)
{
    return gf_gl_buffer_name(gf_buffer_memory(buffer, &gf_opengl_backend));
}

uint32_t ferry_opengl_image_handle(ferry_image *image, uint32_t *target)
{
    const gf_texture *texture = gf_image_texture(image, &gf_opengl_backend);
    bool has_name = texture && texture->target != GL_FRAMEBUFFER;
    if (target)
        *target = has_name ? texture->target : 0;
    return has_name ? texture->name : 0;
}
