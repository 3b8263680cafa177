/* Asking OpenGL what the application's textures and framebuffers are. */
#include "backends/opengl/texture.h"

/* ---- Textures ---- */

GLint gf_gl_level_value(const gf_gl *gl, GLenum target, uint32_t level, GLenum name)
{
    GLint value = 0;
    gl->GetTexLevelParameteriv(gf_gl_face(target, 0), (GLint)level, name, &value);
    return value;
}

/* NVIDIA makes them all the same, with a block layout of its own. */
ferry_status gf_gl_check_volume(const ferry_image_info *info)
{
    if (info->depth > 1 && info->format >= FERRY_FORMAT_BC1 && info->format <= FERRY_FORMAT_BC5)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "OpenGL has no 3D textures of %s; use layers",
                       ferry_format_name(info->format));
    return FERRY_OK;
}

/* Whether all six faces of a cube map have the level, and alike. */
static bool has_all_faces(const gf_gl *gl, GLenum target, uint32_t level)
{
    static const GLenum names[] = {GL_TEXTURE_WIDTH, GL_TEXTURE_INTERNAL_FORMAT};
    for (uint32_t i = 0; target == GL_TEXTURE_CUBE_MAP && i < 6 * GF_COUNT(names); i++) {
        if (gf_gl_level_value(gl, gf_gl_face(target, i / 2), level, names[i % 2]) !=
            gf_gl_level_value(gl, target, level, names[i % 2]))
            return false;
    }
    return true;
}

/* For an unsized format, such as GL_RGBA, where the driver chose the bits. */
static const gf_gl_format *format_from_sizes(const gf_gl *gl, GLenum target, GLenum internal)
{
    GLint count = internal == GL_RED    ? 1
                  : internal == GL_RG   ? 2
                  : internal == GL_RGB  ? 3
                  : internal == GL_RGBA ? 4
                                        : 0;
    if (count == 0 && internal != GL_DEPTH_COMPONENT && internal != GL_DEPTH_STENCIL)
        return NULL;
    gf_gl_channels channels = {
        .count = count,
        .bits =
            gf_gl_level_value(gl, target, 0, count ? GL_TEXTURE_RED_SIZE : GL_TEXTURE_DEPTH_SIZE),
        .kind = (GLenum)gf_gl_level_value(gl, target, 0,
                                          count ? GL_TEXTURE_RED_TYPE : GL_TEXTURE_DEPTH_TYPE),
        .has_stencil = internal == GL_DEPTH_STENCIL,
    };
    return gf_gl_format_with(&channels, false);
}

/* Counts those that continue level 0's chain. */
static uint32_t count_levels(const gf_gl *gl, const ferry_opengl_texture *shape)
{
    GLenum target = shape->target;
    uint32_t slices = target == GL_TEXTURE_3D ? shape->depth : 1;
    uint32_t longest = GF_MAX(GF_MAX(shape->width, shape->height), slices);
    uint32_t level = 1;
    for (; longest >> level && has_all_faces(gl, target, level); level++) {
        uint32_t depth = target == GL_TEXTURE_3D ? GF_MAX(slices >> level, 1) : shape->depth;
        const uint32_t expected[][2] = {
            {GL_TEXTURE_WIDTH, GF_MAX(shape->width >> level, 1)},
            {GL_TEXTURE_HEIGHT, GF_MAX(shape->height >> level, 1)},
            {GL_TEXTURE_DEPTH, depth},
            {GL_TEXTURE_INTERNAL_FORMAT, shape->internal_format},
        };
        for (size_t i = 0; i < GF_COUNT(expected); i++) {
            if ((uint32_t)gf_gl_level_value(gl, target, level, expected[i][0]) != expected[i][1])
                return level;
        }
    }
    return level;
}

static void ask_for_shape(const gf_gl *gl, ferry_opengl_texture *shape, uint32_t *samples)
{
    GLenum target = shape->target;
    bool sampled = target == GL_TEXTURE_2D_MULTISAMPLE || target == GL_TEXTURE_2D_MULTISAMPLE_ARRAY;
    shape->internal_format = (GLenum)gf_gl_level_value(gl, target, 0, GL_TEXTURE_INTERNAL_FORMAT);
    shape->width = (uint32_t)gf_gl_level_value(gl, target, 0, GL_TEXTURE_WIDTH);
    shape->height = (uint32_t)gf_gl_level_value(gl, target, 0, GL_TEXTURE_HEIGHT);
    shape->depth = (uint32_t)gf_gl_level_value(gl, target, 0, GL_TEXTURE_DEPTH);
    shape->levels = sampled || target == GL_TEXTURE_RECTANGLE ? 1 : count_levels(gl, shape);
    /* Even with one sample such a texture has to be resolved, which the count decides. */
    if (sampled)
        *samples = GF_MAX((uint32_t)gf_gl_level_value(gl, target, 0, GL_TEXTURE_SAMPLES), 2);
}

ferry_status gf_gl_inspect_texture(gf_gl_edit *edit, const ferry_opengl_texture *given,
                                   gf_texture *texture, ferry_image_info *info)
{
    gf_gl *gl = edit->gl;
    ferry_opengl_texture shape = *given;
    GLenum target = shape.target = given->target ? given->target : GL_TEXTURE_2D;
    if (!gf_gl_texture_binding(target))
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "textures of target 0x%04x cannot be wrapped",
                       target);
    if (!gl->IsTexture(given->name))
        return gf_fail(FERRY_ERROR_INVALID, "%u names no texture in this context", given->name);
    gf_gl_set(edit, GF_GL_TEXTURE, target, given->name);
    if (gf_gl_take_error(gl) != GL_NO_ERROR)
        return gf_fail(FERRY_ERROR_INVALID, "texture %u does not have the target 0x%04x",
                       given->name, target);

    bool can_ask = gl->GetTexLevelParameteriv;
    if (can_ask)
        ask_for_shape(gl, &shape, &info->samples);
    if (shape.width == 0)
        return gf_fail(FERRY_ERROR_INVALID, "texture %u %s", given->name,
                       can_ask ? "has no level 0"
                               : "needs its format and size stated, since ES 3.0 does not tell");
    if (can_ask && !has_all_faces(gl, target, 0))
        return gf_fail(FERRY_ERROR_INVALID,
                       "cube map %u is not complete: its faces differ in size or format",
                       given->name);
    const gf_gl_format *format = gf_gl_format_named(shape.internal_format);
    if (!format && can_ask)
        format = format_from_sizes(gl, target, shape.internal_format);
    if (!format)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "texture %u has the internal format 0x%04x, which is no ferry_format",
                       given->name, shape.internal_format);

    *texture = (gf_texture){.target = target, .name = given->name, .format = format};
    info->format = format->format;
    info->width = shape.width;
    info->height = shape.height;
    info->levels = shape.levels;
    if (gf_gl_has_depth_axis(target))
        *(target == GL_TEXTURE_3D ? &info->depth : &info->layers) = shape.depth;
    else if (target == GL_TEXTURE_CUBE_MAP)
        info->layers = 6;
    return gf_gl_check_volume(info);
}

/* ---- Framebuffers ---- */

static GLint attachment_value(const gf_gl *gl, GLenum attachment, GLenum name)
{
    GLint value = 0;
    gl->GetFramebufferAttachmentParameteriv(GL_DRAW_FRAMEBUFFER, attachment, name, &value);
    return value;
}

static bool is_attached(const gf_gl *gl, GLenum attachment)
{
    return attachment_value(gl, attachment, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) != GL_NONE;
}

/* The desktop names a window's buffers by their side, and a pbuffer's only one is its front. */
static GLenum choose_attachment(const gf_gl *gl, const ferry_opengl_framebuffer *given)
{
    if (given->name != 0 || gl->is_es)
        return given->attachment ? given->attachment : given->name ? GL_COLOR_ATTACHMENT0 : GL_BACK;
    if (given->attachment == 0 || given->attachment == GL_BACK)
        return is_attached(gl, GL_BACK_LEFT) ? GL_BACK_LEFT : GL_FRONT_LEFT;
    return given->attachment == GL_FRONT ? GL_FRONT_LEFT : given->attachment;
}

static gf_gl_channels channels_of(const gf_gl *gl, GLenum attachment)
{
    static const GLenum sizes[] = {
        GL_FRAMEBUFFER_ATTACHMENT_RED_SIZE, GL_FRAMEBUFFER_ATTACHMENT_GREEN_SIZE,
        GL_FRAMEBUFFER_ATTACHMENT_BLUE_SIZE, GL_FRAMEBUFFER_ATTACHMENT_ALPHA_SIZE};
    gf_gl_channels found = {
        .kind = (GLenum)attachment_value(gl, attachment, GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE)};
    if (attachment == GL_DEPTH || attachment == GL_DEPTH_ATTACHMENT) {
        found.bits = attachment_value(gl, attachment, GL_FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE);
        found.has_stencil =
            attachment == GL_DEPTH
                ? is_attached(gl, GL_STENCIL)
                : attachment_value(gl, attachment, GL_FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE) > 0;
        return found;
    }
    for (size_t i = 0; i < GF_COUNT(sizes); i++)
        found.count += attachment_value(gl, attachment, sizes[i]) > 0;
    found.bits = attachment_value(gl, attachment, sizes[0]);
    found.is_srgb =
        attachment_value(gl, attachment, GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == GL_SRGB;
    return found;
}

/* glReadPixels() takes a rectangle that is too large without a word, so check where one can. */
static ferry_status check_size(gf_gl_edit *edit, const ferry_opengl_framebuffer *given,
                               GLenum attachment)
{
    const gf_gl *gl = edit->gl;
    GLint type = attachment_value(gl, attachment, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE);
    GLuint name = (GLuint)attachment_value(gl, attachment, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME);
    GLint width = INT32_MAX;
    GLint height = INT32_MAX;
    if (type == GL_RENDERBUFFER) {
        gf_gl_set(edit, GF_GL_RENDERBUFFER, GL_RENDERBUFFER, name);
        gl->GetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_WIDTH, &width);
        gl->GetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_HEIGHT, &height);
    } else if (gl->GetTextureLevelParameteriv) {
        GLint level = attachment_value(gl, attachment, GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL);
        gl->GetTextureLevelParameteriv(name, level, GL_TEXTURE_WIDTH, &width);
        gl->GetTextureLevelParameteriv(name, level, GL_TEXTURE_HEIGHT, &height);
    }
    if (given->width > (uint32_t)width || given->height > (uint32_t)height)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the attachment is %dx%d, not %ux%u", width,
                       height, given->width, given->height);
    return FERRY_OK;
}

ferry_status gf_gl_inspect_framebuffer(gf_gl_edit *edit, const ferry_opengl_framebuffer *given,
                                       gf_texture *texture, ferry_image_info *info)
{
    gf_gl *gl = edit->gl;
    if (given->width == 0 || given->height == 0)
        return gf_fail(FERRY_ERROR_INVALID, "a framebuffer needs its width and height stated");
    if (given->name != 0 && !gl->IsFramebuffer(given->name))
        return gf_fail(FERRY_ERROR_INVALID, "%u names no framebuffer in this context", given->name);
    gf_gl_set(edit, GF_GL_FRAMEBUFFER, GL_DRAW_FRAMEBUFFER, given->name);
    GLenum state = gl->CheckFramebufferStatus(GL_DRAW_FRAMEBUFFER);
    if (state != GL_FRAMEBUFFER_COMPLETE)
        return gf_fail(FERRY_ERROR_INVALID, "framebuffer %u is not complete: %s (0x%04x)",
                       given->name,
                       state == GL_FRAMEBUFFER_UNDEFINED ? "the context has no window"
                                                         : "see glCheckFramebufferStatus",
                       state);
    GLenum attachment = choose_attachment(gl, given);
    if (!is_attached(gl, attachment))
        return gf_fail(FERRY_ERROR_INVALID, "framebuffer %u has no attachment 0x%04x", given->name,
                       attachment);
    if (given->name != 0)
        GF_TRY(check_size(edit, given, attachment));

    gf_gl_channels channels = channels_of(gl, attachment);
    const gf_gl_format *format = gf_gl_format_with(&channels, true);
    if (!format)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the attachment has %d channels, the first of %d bits, which is no "
                       "ferry_format",
                       channels.count, channels.bits);
    *texture = (gf_texture){
        .target = GL_FRAMEBUFFER, .name = given->name, .format = format, .read_buffer = attachment};
    info->format = format->format;
    info->width = given->width;
    info->height = given->height;
    if (gf_gl_integer(gl, GL_SAMPLE_BUFFERS) > 0)
        info->samples = GF_MAX((uint32_t)gf_gl_integer(gl, GL_SAMPLES), 2);
    return FERRY_OK;
}
