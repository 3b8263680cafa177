/* Reading a box of an image into a buffer object: by glGetTexImage() and its kin, or by attaching
 * it to a framebuffer for glReadPixels(), which is the only way in ES. */
#include "backends/opengl/texture.h"

#include <string.h>

static bool is_depth(const gf_texture *texture)
{
    return gf_format_is_depth(texture->format->format);
}

static GLenum attachment_point(const gf_texture *texture)
{
    return is_depth(texture) ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0;
}

/* Before OpenGL 4.1, a framebuffer is incomplete if it selects a colour buffer that it lacks. */
static GLuint new_framebuffer(gf_gl_edit *edit, const gf_texture *texture)
{
    const gf_gl *gl = edit->gl;
    GLuint name = 0;
    gl->GenFramebuffers(1, &name);
    if (is_depth(texture)) {
        size_t mark = edit->change_count;
        gf_gl_set(edit, GF_GL_FRAMEBUFFER, GL_READ_FRAMEBUFFER, name);
        gf_gl_set(edit, GF_GL_FRAMEBUFFER, GL_DRAW_FRAMEBUFFER, name);
        gl->ReadBuffer(GL_NONE);
        gl->DrawBuffers(1, &(GLenum){GL_NONE});
        gf_gl_undo(edit, mark);
    }
    return name;
}

static bool has_own_levels(const gf_texture *texture)
{
    return !texture->owned && texture->target != GL_FRAMEBUFFER &&
           texture->target != GL_TEXTURE_RECTANGLE &&
           texture->target != GL_TEXTURE_2D_MULTISAMPLE &&
           texture->target != GL_TEXTURE_2D_MULTISAMPLE_ARRAY;
}

/* Leaves such a texture bound. */
static bool is_base_level(gf_gl_edit *edit, const gf_texture *texture, uint32_t level)
{
    GLint base = (GLint)level;
    if (has_own_levels(texture)) {
        gf_gl_set(edit, GF_GL_TEXTURE, texture->target, texture->name);
        edit->gl->GetTexParameteriv(texture->target, GL_TEXTURE_BASE_LEVEL, &base);
    }
    return base == (GLint)level;
}

/* NVIDIA clamps an attachment's integers as if they were signed or unsigned like the first's. */
static bool has_later_integers(const gf_texture *texture)
{
    GLenum kind = texture->format->channels.kind;
    return (kind == GL_INT || kind == GL_UNSIGNED_INT) && texture->target == GL_FRAMEBUFFER &&
           texture->read_buffer != GL_COLOR_ATTACHMENT0;
}

/* Whether it is read from a copy in `resolver`. ES resolves only into the very same format, which a
 * window's may not be one of. But it reads a window's samples resolved. */
static bool needs_resolving(const gf_gl *gl, const gf_image_access *access)
{
    const gf_texture *texture = access->texture;
    if (has_later_integers(texture))
        return true;
    return access->info.samples > 1 &&
           !(gl->is_es && texture->target == GL_FRAMEBUFFER && texture->name == 0);
}

static void bind_for_reading(gf_gl_edit *edit, gf_texture *texture, uint32_t level, uint32_t layer)
{
    if (texture->target == GL_FRAMEBUFFER) {
        gf_gl_set(edit, GF_GL_FRAMEBUFFER, GL_READ_FRAMEBUFFER, texture->name);
        /* An ES window has one buffer, which Mesa may report by a name that ES does not take. */
        bool selected = edit->gl->is_es && texture->name == 0 &&
                        gf_gl_integer(edit->gl, GL_READ_BUFFER) != GL_NONE;
        if (!is_depth(texture) && !selected)
            gf_gl_set(edit, GF_GL_READ_BUFFER, GL_READ_BUFFER, texture->read_buffer);
        return;
    }
    /* A level can be attached only within a complete chain from the base, which it makes alone. */
    bool moves_base = !edit->gl->loses_levels && !is_base_level(edit, texture, level);
    if (moves_base) {
        gf_gl_set(edit, GF_GL_BASE_LEVEL, texture->target, level);
        gf_gl_set(edit, GF_GL_MAX_LEVEL, texture->target, level);
    }
    bool held = !moves_base && texture->holder && texture->held_level == level &&
                texture->held_layer == layer;
    if (!texture->holder)
        texture->holder = new_framebuffer(edit, texture);
    gf_gl_set(edit, GF_GL_FRAMEBUFFER, GL_READ_FRAMEBUFFER, texture->holder);
    if (held)
        return;
    if (gf_gl_has_depth_axis(texture->target))
        edit->gl->FramebufferTextureLayer(GL_READ_FRAMEBUFFER, attachment_point(texture),
                                          texture->name, (GLint)level, (GLint)layer);
    else
        edit->gl->FramebufferTexture2D(GL_READ_FRAMEBUFFER, attachment_point(texture),
                                       gf_gl_face(texture->target, layer), texture->name,
                                       (GLint)level);
    texture->held_level = moves_base ? UINT32_MAX : level;
    texture->held_layer = layer;
}

/* ---- Planning ---- */

/* It has the image's whole size, because ES resolves only to the same coordinates. */
static ferry_status make_resolver(gf_gl_edit *edit, const gf_image_access *access)
{
    gf_gl *gl = edit->gl;
    gf_texture *texture = access->texture;
    if (!texture->resolver) {
        texture->resolver = new_framebuffer(edit, texture);
        gl->GenRenderbuffers(1, &texture->resolved);
    }
    gf_gl_set(edit, GF_GL_RENDERBUFFER, GL_RENDERBUFFER, texture->resolved);
    gl->RenderbufferStorage(GL_RENDERBUFFER, texture->format->internal, (GLsizei)access->info.width,
                            (GLsizei)access->info.height);
    gf_gl_set(edit, GF_GL_FRAMEBUFFER, GL_READ_FRAMEBUFFER, texture->resolver);
    gl->FramebufferRenderbuffer(GL_READ_FRAMEBUFFER, attachment_point(texture), GL_RENDERBUFFER,
                                texture->resolved);
    return gf_gl_check(gl, "making a renderbuffer to resolve into");
}

static ferry_status make_depth_copy(gf_gl_edit *edit, const gf_image_access *access)
{
    gf_gl *gl = edit->gl;
    gf_texture *texture = access->texture;
    if (!gl->TexStorage2D)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "reading this 24-bit depth needs OpenGL 4.2 or GL_ARB_texture_storage");
    if (!texture->resolver)
        texture->resolver = new_framebuffer(edit, texture);
    gl->DeleteTextures(1, &texture->depth_copy); /* from an attempt that failed */
    gl->GenTextures(1, &texture->depth_copy);
    gf_gl_set(edit, GF_GL_TEXTURE, GL_TEXTURE_2D, texture->depth_copy);
    gl->TexStorage2D(GL_TEXTURE_2D, 1, texture->format->internal, (GLsizei)access->info.width,
                     (GLsizei)access->info.height);
    gf_gl_set(edit, GF_GL_FRAMEBUFFER, GL_READ_FRAMEBUFFER, texture->resolver);
    GLenum point =
        texture->format->channels.has_stencil ? GL_DEPTH_STENCIL_ATTACHMENT : GL_DEPTH_ATTACHMENT;
    gl->FramebufferTexture2D(GL_READ_FRAMEBUFFER, point, GL_TEXTURE_2D, texture->depth_copy, 0);
    return gf_gl_check(gl, "making a texture to copy depth into");
}

/* The one type in which ES promises to read all four channels of such a format. */
static GLenum promised_type(const gf_gl_format *format)
{
    if (format->format == FERRY_FORMAT_RGB565)
        return GL_UNSIGNED_BYTE;
    return format->channels.kind == GL_UNSIGNED_NORMALIZED ? format->type : format->channels.kind;
}

/* Besides that, each driver reads one layout and type of its own choice. */
static bool fit_to_es(const gf_gl *gl, const gf_gl_format *format, gf_gl_reading *reading)
{
    if (format->channels.count == 0)
        return gl->reads_depth;
    GLenum kind = format->channels.kind;
    GLenum four = kind == GL_INT || kind == GL_UNSIGNED_INT ? GL_RGBA_INTEGER : GL_RGBA;
    GLenum chosen = (GLenum)gf_gl_integer(gl, GL_IMPLEMENTATION_COLOR_READ_FORMAT);
    bool has_type = (GLenum)gf_gl_integer(gl, GL_IMPLEMENTATION_COLOR_READ_TYPE) == format->type;
    if (has_type && chosen == format->layout)
        return true;
    if (!(has_type && chosen == four) && format->type != promised_type(format))
        return false;
    if (format->layout != four)
        reading->block_bytes = reading->block_bytes / (size_t)format->channels.count * 4;
    reading->layout = four;
    return true;
}

static bool has_sub_image(const gf_gl *gl)
{
    return gl->GetTextureSubImage && gl->GetCompressedTextureSubImage;
}

/* NVIDIA's desktop glReadPixels() can give 24-bit depth one step too high. */
static bool reads_inexactly(const gf_gl *gl, const gf_gl_format *format)
{
    return !gl->is_es && format->format == FERRY_FORMAT_D24;
}

/* Binding a framebuffer costs the render thread as much as the read itself, so it is avoided where
 * a region can be had without. */
static bool prefers_framebuffer(const gf_gl *gl, const gf_gl_format *format)
{
    return format->layout && !has_sub_image(gl) && !reads_inexactly(gl, format);
}

/* Other levels take a change to the application's texture, which only ES has no way around. */
static bool can_attach(gf_gl_edit *edit, const gf_image_access *access)
{
    return edit->gl->is_es || is_base_level(edit, access->texture, access->box.level);
}

ferry_status gf_gl_plan_reading(gf_gl_edit *edit, const gf_image_access *access)
{
    gf_gl *gl = edit->gl;
    gf_texture *texture = access->texture;
    const gf_gl_format *format = texture->format;
    gf_gl_reading reading = {.level = access->box.level,
                             .layout = format->layout,
                             .type = format->type,
                             .block_bytes = ferry_format_row_bytes(format->format, 1)};
    bool needs_framebuffer = texture->target == GL_FRAMEBUFFER || access->info.samples > 1;
    bool clamps = format->channels.kind == GL_SIGNED_NORMALIZED; /* at 0, whatever is set */
    if (clamps && needs_framebuffer)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "signed normalised texels lose their sign on the way out of a framebuffer "
                       "or a multisampled texture");
    if (needs_framebuffer ||
        (!clamps && prefers_framebuffer(gl, format) && can_attach(edit, access))) {
        bind_for_reading(edit, texture, access->box.level, access->box.z);
        GF_TRY(gf_gl_check(gl, "attaching the image to a framebuffer"));
        reading.by_framebuffer =
            gl->CheckFramebufferStatus(GL_READ_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE;
    }
    if (!reading.by_framebuffer && needs_framebuffer)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "the image's framebuffer is not complete");
    reading.by_depth_copy = needs_framebuffer && reads_inexactly(gl, format);
    if (reading.by_depth_copy)
        GF_TRY(make_depth_copy(edit, access));
    else if (needs_resolving(gl, access))
        GF_TRY(make_resolver(edit, access));
    if (gl->is_es && !(reading.by_framebuffer && fit_to_es(gl, format, &reading)))
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "this OpenGL ES driver cannot read %s (internal format 0x%04x) as it is",
                       ferry_format_name(format->format), format->internal);
    texture->reading = reading;
    return FERRY_OK;
}

/* ---- Reading ---- */

static void resolve(gf_gl_edit *edit, const gf_texture *texture, const gf_box *box)
{
    /* With its stencil, depth is copied as bits and not drawn as floats. */
    GLbitfield planes = !is_depth(texture)    ? GL_COLOR_BUFFER_BIT
                        : texture->depth_copy ? GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT
                                              : GL_DEPTH_BUFFER_BIT;
    GLint left = (GLint)box->x;
    GLint bottom = (GLint)box->y;
    GLint right = left + (GLint)box->width;
    GLint top = bottom + (GLint)box->height;
    gf_gl_set(edit, GF_GL_FRAMEBUFFER, GL_DRAW_FRAMEBUFFER, texture->resolver);
    gf_gl_blit(edit, left, bottom, right, top, planes, texture->format->channels.is_srgb);
    gf_gl_set(edit, GF_GL_FRAMEBUFFER, GL_READ_FRAMEBUFFER, texture->resolver);
}

static void read_pixels(gf_gl_edit *edit, const gf_image_access *access,
                        const gf_gl_reading *reading)
{
    const gf_gl *gl = edit->gl;
    const gf_box *box = &access->box;
    const gf_gl_channels *channels = &access->texture->format->channels;
    if (!gl->is_es && channels->kind != GL_UNSIGNED_NORMALIZED)
        gf_gl_set(edit, GF_GL_CLAMP, GL_CLAMP_READ_COLOR, GL_FALSE);
    for (uint32_t z = 0; z < box->depth; z++) {
        size_t mark = edit->change_count;
        bind_for_reading(edit, access->texture, box->level, box->z + z);
        if (needs_resolving(gl, access))
            resolve(edit, access->texture, box);
        if (gl->has_srgb_switch && channels->is_srgb)
            gf_gl_set(edit, GF_GL_SWITCH, GL_FRAMEBUFFER_SRGB, GL_FALSE);
        gl->ReadPixels((GLint)box->x, (GLint)box->y, (GLsizei)box->width, (GLsizei)box->height,
                       reading->layout, reading->type,
                       (void *)(z * gf_gl_slice_bytes(access, box->width, box->height)));
        gf_gl_undo(edit, mark);
    }
}

static void get_sub_image(const gf_gl *gl, const gf_image_access *access,
                          const gf_gl_reading *reading, size_t offset)
{
    const gf_box *box = &access->box;
    GLuint name = access->texture->name;
    size_t slice = gf_gl_slice_bytes(access, box->width, box->height);
    GLsizei room = (GLsizei)GF_MIN(slice, INT32_MAX);
    for (uint32_t z = 0; z < box->depth; z++) {
        GLint layer = (GLint)(box->z + z);
        if (reading->layout)
            gl->GetTextureSubImage(name, (GLint)box->level, (GLint)box->x, (GLint)box->y, layer,
                                   (GLsizei)box->width, (GLsizei)box->height, 1, reading->layout,
                                   reading->type, room, (void *)(offset + z * slice));
        else
            gl->GetCompressedTextureSubImage(name, (GLint)box->level, (GLint)box->x, (GLint)box->y,
                                             layer, (GLsizei)box->width, (GLsizei)box->height, 1,
                                             room, (void *)(offset + z * slice));
    }
}

/* Older drivers give only whole levels, or whole faces, so the box is cut out of a copy. */
static ferry_status get_whole_image(gf_gl_edit *edit, const gf_image_access *access,
                                    const gf_gl_reading *reading, GLuint buffer, size_t offset)
{
    const gf_gl *gl = edit->gl;
    const gf_box *box = &access->box;
    const ferry_image_info *info = &access->info;
    GLenum target = access->texture->target;
    bool at_once = gf_gl_has_depth_axis(target);
    uint32_t width = GF_MAX(info->width >> box->level, 1);
    size_t slice = gf_gl_slice_bytes(access, width, GF_MAX(info->height >> box->level, 1));
    size_t slices = at_once ? GF_MAX(info->depth >> box->level, 1) * info->layers : 1;
    GLuint whole = 0;
    GF_TRY(gf_gl_buffer_create(edit, slice * slices, GL_STATIC_COPY, &whole));

    size_t mark = edit->change_count;
    gf_gl_set(edit, GF_GL_BUFFER, GL_PIXEL_PACK_BUFFER, whole);
    gf_gl_set(edit, GF_GL_TEXTURE, target, access->texture->name);
    gf_device_run run = {.memory = (gf_memory *)(uintptr_t)whole,
                         .width = gf_gl_slice_bytes(access, box->width, 1),
                         .rows = ferry_format_rows(info->format, box->height),
                         .pitch = gf_gl_slice_bytes(access, width, 1)};
    size_t corner = gf_gl_slice_bytes(access, width, box->y) + gf_gl_slice_bytes(access, box->x, 1);
    for (uint32_t z = 0; z < box->depth; z++) {
        GLenum face = gf_gl_face(target, box->z + z);
        bool fetches = z == 0 || !at_once;
        if (fetches && reading->layout)
            gl->GetTexImage(face, (GLint)box->level, reading->layout, reading->type, NULL);
        else if (fetches)
            gl->GetCompressedTexImage(face, (GLint)box->level, NULL);
        run.offset = corner + (at_once ? (box->z + z) * slice : 0);
        gf_gl_copy_run(edit, GF_DOWNLOAD, &run, buffer, offset + z * gf_run_bytes(&run), run.width);
    }
    gf_gl_undo(edit, mark);
    gl->DeleteBuffers(1, &whole);
    return FERRY_OK;
}

static ferry_status get_image(gf_gl_edit *edit, const gf_image_access *access,
                              const gf_gl_reading *reading, GLuint buffer, size_t offset)
{
    if (!has_sub_image(edit->gl))
        return get_whole_image(edit, access, reading, buffer, offset);
    get_sub_image(edit->gl, access, reading, offset);
    return FERRY_OK;
}

void gf_gl_copy_depth(gf_gl_edit *edit, const gf_image_access *access, uint32_t z)
{
    size_t mark = edit->change_count;
    bind_for_reading(edit, access->texture, access->box.level, access->box.z + z);
    resolve(edit, access->texture, &access->box);
    gf_gl_undo(edit, mark);
}

static ferry_status get_depth_copy(gf_gl_edit *edit, const gf_image_access *access,
                                   const gf_gl_reading *reading, GLuint buffer)
{
    const gf_box *box = &access->box;
    gf_texture copy = {.target = GL_TEXTURE_2D, .name = access->texture->depth_copy};
    gf_image_access layer = *access;
    layer.texture = &copy;
    layer.box.z = 0;
    layer.box.depth = 1;
    for (uint32_t z = 0; z < box->depth; z++) {
        gf_gl_copy_depth(edit, access, z);
        GF_TRY(get_image(edit, &layer, reading, buffer,
                         z * gf_gl_slice_bytes(access, box->width, box->height)));
    }
    return FERRY_OK;
}

ferry_status gf_gl_read(gf_gl_edit *edit, const gf_image_access *access, GLuint buffer)
{
    gf_gl_reading reading;
    memcpy(&reading, access->own, sizeof reading);
    gf_gl_set_pixel_buffer(edit, GF_DOWNLOAD, buffer);
    if (reading.by_depth_copy)
        return get_depth_copy(edit, access, &reading, buffer);
    if (!reading.by_framebuffer || !can_attach(edit, access))
        return get_image(edit, access, &reading, buffer, 0);
    read_pixels(edit, access, &reading);
    return FERRY_OK;
}
