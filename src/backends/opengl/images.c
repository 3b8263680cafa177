/* The image table: making textures, writing them, and snapshots. */
#include "backends/opengl/texture.h"
#include "base/options.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(gf_gl_reading) <= sizeof((gf_image_access){0}.own), "it travels in `own`");

ferry_status gf_gl_texture_new(const gf_texture *made, gf_texture **texture)
{
    *texture = malloc(sizeof **texture);
    if (!*texture)
        return gf_out_of_memory("an image");
    **texture = *made;
    return FERRY_OK;
}

static void delete_objects(const gf_gl *gl, const gf_texture *texture)
{
    gl->DeleteFramebuffers(2, (GLuint[]){texture->holder, texture->resolver});
    gl->DeleteRenderbuffers(1, &texture->resolved);
    gl->DeleteTextures(1, &texture->depth_copy);
    if (texture->owned)
        (texture->target == GL_BUFFER ? gl->DeleteBuffers : gl->DeleteTextures)(1, &texture->name);
}

static void destroy(gf_device *device, gf_texture *texture)
{
    if (!gf_gl_is_gone(device))
        delete_objects(gf_gl_of(device), texture);
    free(texture);
}

/* ---- Making textures ---- */

/* False if the context has no function for it. */
static bool allocate(const gf_gl *gl, const gf_texture *texture, const ferry_image_info *info)
{
    GLenum target = texture->target;
    GLenum internal = texture->format->internal;
    GLsizei width = (GLsizei)info->width;
    GLsizei height = (GLsizei)info->height;
    GLsizei depth = (GLsizei)(info->depth * info->layers);
    GLsizei samples = (GLsizei)GF_MIN(info->samples, INT32_MAX);
    __typeof__(gl->TexStorage2DMultisample) sampled =
        gl->TexStorage2DMultisample ? gl->TexStorage2DMultisample : gl->TexImage2DMultisample;
    __typeof__(gl->TexStorage3DMultisample) sampled_array =
        gl->TexStorage3DMultisample ? gl->TexStorage3DMultisample : gl->TexImage3DMultisample;
    if (target == GL_TEXTURE_2D_MULTISAMPLE && sampled)
        sampled(target, samples, internal, width, height, GL_TRUE);
    else if (target == GL_TEXTURE_2D_MULTISAMPLE_ARRAY && sampled_array)
        sampled_array(target, samples, internal, width, height, depth, GL_TRUE);
    else if (samples == 1 && depth == 1 && gl->TexStorage2D)
        gl->TexStorage2D(target, (GLsizei)info->levels, internal, width, height);
    else if (samples == 1 && depth > 1 && gl->TexStorage3D)
        gl->TexStorage3D(target, (GLsizei)info->levels, internal, width, height, depth);
    else
        return false;
    return true;
}

static ferry_status make_texture(gf_gl_edit *edit, gf_texture *texture,
                                 const ferry_image_info *info)
{
    gf_gl *gl = edit->gl;
    gl->GenTextures(1, &texture->name);
    gf_gl_set(edit, GF_GL_TEXTURE, texture->target, texture->name);
    /* NVIDIA crashes in glTexImage2DMultisample() on unpack state that it should ignore. */
    gf_gl_set_pixel_buffer(edit, GF_UPLOAD, 0);
    bool has_layout =
        texture->format &&
        !(gl->is_es && (texture->format->layout == GL_BGRA || info->format == FERRY_FORMAT_D32));
    ferry_status status = has_layout && allocate(gl, texture, info)
                              ? gf_gl_check(gl, "allocating it")
                              : gf_fail(FERRY_ERROR_DRIVER, "its version has no such textures");
    if (status == FERRY_OK)
        return FERRY_OK;
    /* The arguments are sound, so a complaint about them means a limit of the driver's. */
    return gf_fail(status == FERRY_ERROR_DRIVER ? FERRY_ERROR_UNSUPPORTED : status,
                   "this OpenGL context cannot make a %s texture of %ux%ux%u with %u samples: %s",
                   ferry_format_name(info->format), info->width, info->height,
                   info->depth * info->layers, info->samples, ferry_last_error());
}

static ferry_status create(gf_device *device, const ferry_image_info *info, gf_texture **texture)
{
    gf_texture made = {.owned = true, .format = gf_gl_format_for(info->format)};
    GF_TRY(gf_gl_check_volume(info));
    if (info->samples > 1)
        made.target =
            info->layers > 1 ? GL_TEXTURE_2D_MULTISAMPLE_ARRAY : GL_TEXTURE_2D_MULTISAMPLE;
    else
        made.target = info->depth > 1    ? GL_TEXTURE_3D
                      : info->layers > 1 ? GL_TEXTURE_2D_ARRAY
                                         : GL_TEXTURE_2D;
    gf_gl_edit edit;
    gf_gl_begin(&edit, gf_gl_of(device));
    ferry_status status = gf_gl_end(&edit, make_texture(&edit, &made, info), "making a texture");
    if (status == FERRY_OK)
        status = gf_gl_texture_new(&made, texture);
    if (status != FERRY_OK)
        delete_objects(edit.gl, &made);
    return status;
}

/* ---- Transfers ---- */

static ferry_status check_writable(const gf_texture *texture)
{
    if (texture->target == GL_FRAMEBUFFER)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "a framebuffer cannot be uploaded to; wrap its texture instead");
    if (texture->format->channels.has_stencil)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "OpenGL cannot write a texture's depth and keep its stencil");
    return FERRY_OK;
}

static ferry_status prepare(gf_device *device, gf_image_access *access, const ferry_extension *next)
{
    const gf_texture *texture = access->texture;
    GF_TRY(gf_check_no_extension(next, "ferry_copy_options"));
    /* Depth fills the word from the top. The desktop gives a fraction of all 32 bits. */
    access->depth_change = access->direction == GF_UPLOAD ? GF_TEXELS_SHIFT_UP_8
                           : gf_gl_of(device)->is_es      ? GF_TEXELS_SHIFT_DOWN_8
                                                          : GF_TEXELS_ROUND_TO_24;
    if (access->direction == GF_UPLOAD)
        return check_writable(texture);
    if (!texture->reading.block_bytes || texture->reading.level != access->box.level) {
        gf_gl_edit edit;
        gf_gl_begin(&edit, gf_gl_of(device));
        GF_TRY(gf_gl_end(&edit, gf_gl_plan_reading(&edit, access), "preparing to read an image"));
    }
    access->block_bytes = texture->reading.block_bytes;
    memcpy(access->own, &texture->reading, sizeof texture->reading);
    return FERRY_OK;
}

static void write_texture(gf_gl_edit *edit, const gf_image_access *access, GLuint buffer)
{
    const gf_gl *gl = edit->gl;
    const gf_texture *texture = access->texture;
    const gf_gl_format *format = texture->format;
    const gf_box *box = &access->box;
    GLint level = (GLint)box->level;
    GLint x = (GLint)box->x;
    GLint y = (GLint)box->y;
    GLsizei width = (GLsizei)box->width;
    GLsizei height = (GLsizei)box->height;
    size_t slice = gf_gl_slice_bytes(access, box->width, box->height);
    bool has_axis = gf_gl_has_depth_axis(texture->target);
    gf_gl_set_pixel_buffer(edit, GF_UPLOAD, buffer);
    gf_gl_set(edit, GF_GL_TEXTURE, texture->target, texture->name);
    for (uint32_t z = box->z; z < box->z + box->depth; z++) {
        GLenum face = gf_gl_face(texture->target, z);
        const void *offset = (const void *)((z - box->z) * slice);
        if (format->layout && has_axis)
            gl->TexSubImage3D(face, level, x, y, (GLint)z, width, height, 1, format->layout,
                              format->type, offset);
        else if (format->layout)
            gl->TexSubImage2D(face, level, x, y, width, height, format->layout, format->type,
                              offset);
        else if (has_axis)
            gl->CompressedTexSubImage3D(face, level, x, y, (GLint)z, width, height, 1,
                                        format->internal, (GLsizei)slice, offset);
        else
            gl->CompressedTexSubImage2D(face, level, x, y, width, height, format->internal,
                                        (GLsizei)slice, offset);
    }
}

/* Bands have whole rows, and so are one range of the snapshot. */
static void read_snapshot(gf_gl_edit *edit, const gf_image_access *access, GLuint buffer)
{
    const gf_box *box = &access->box;
    gf_device_run run = {
        .memory = (gf_memory *)(uintptr_t)access->texture->name,
        .offset = box->z * gf_gl_slice_bytes(access, box->width, access->info.height) +
                  gf_gl_slice_bytes(access, box->width, box->y),
        .width = box->depth * gf_gl_slice_bytes(access, box->width, box->height),
        .rows = 1,
    };
    gf_gl_copy_run(edit, GF_DOWNLOAD, &run, buffer, 0, run.width);
}

static ferry_status copy(gf_device *device, const gf_image_access *access, gf_frame *frame,
                         gf_fence **fence)
{
    GLuint buffer = 0;
    GF_TRY(gf_gl_staging_buffer(&frame->pinned, &buffer));
    gf_gl_edit edit;
    gf_gl_begin_copy(&edit, device);
    ferry_status status = FERRY_OK;
    bool upload = access->direction == GF_UPLOAD;
    if (upload)
        write_texture(&edit, access, buffer);
    else if (access->texture->target == GL_BUFFER)
        read_snapshot(&edit, access, buffer);
    else
        status = gf_gl_pack_or_read(&edit, &gf_opengl(device)->packer, access, buffer);
    status =
        gf_gl_end_copy(&edit, status, upload ? "writing a texture" : "reading an image", fence);
    if (status != FERRY_OK && status != FERRY_ERROR_DEVICE_LOST)
        edit.gl->Finish(); /* the slices that were accepted must be done with the frame */
    return status;
}

/* A buffer object takes every format that can be read, on every version. */
static ferry_status snapshot(gf_device *device, const gf_image_access *access, gf_texture **taken,
                             gf_fence **fence)
{
    const gf_box *box = &access->box;
    gf_texture *made = NULL;
    GF_TRY(gf_gl_texture_new(&(gf_texture){.target = GL_BUFFER, .owned = true}, &made));
    gf_gl_edit edit;
    gf_gl_begin_copy(&edit, device);
    size_t size = box->depth * gf_gl_slice_bytes(access, box->width, box->height);
    ferry_status status = gf_gl_buffer_create(&edit, size, GL_STATIC_COPY, &made->name);
    if (status == FERRY_OK)
        status = gf_gl_pack_or_read(&edit, &gf_opengl(device)->packer, access, made->name);
    status = gf_gl_end_copy(&edit, status, "taking a snapshot", fence);
    if (status == FERRY_OK)
        *taken = made;
    else
        destroy(device, made);
    return status;
}

static ferry_status is_signed(gf_device *device, gf_texture *texture, bool *found)
{
    (void)device;
    GLenum kind = texture->format->channels.kind;
    *found = kind == GL_SIGNED_NORMALIZED || kind == GL_INT;
    return FERRY_OK;
}

static uint64_t identify(const gf_texture *texture, uint32_t level)
{
    (void)level;
    return (uint64_t)(texture->target == GL_FRAMEBUFFER) << 32 | texture->name;
}

const gf_image_table gf_opengl_images = {
    .create = create,
    .destroy = destroy,
    .identify = identify,
    .prepare = prepare,
    .copy = copy,
    .snapshot = snapshot,
    .is_signed = is_signed,
    .converter_create = gf_opengl_converter_create,
    .converter_destroy = gf_opengl_converter_destroy,
    .converter_needs = gf_opengl_converter_needs,
    .convert = gf_opengl_convert,
};
