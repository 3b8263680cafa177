#include "backends/opengl/state.h"

#include "os/os.h"

#include <string.h>

#define PACK_INVERT 0x8758            /* from GL_MESA_pack_invert */
#define PACK_REVERSE_ROW_ORDER 0x93A4 /* from GL_ANGLE_pack_reverse_row_order */
#define SCISSOR_TEST_EXCLUSIVE 0x9555 /* from GL_NV_scissor_exclusive */
#define ERROR_KINDS 8
#define MOST_WINDOW_RECTANGLES 64

GLenum gf_gl_texture_binding(GLenum target)
{
    static const GLenum bindings[][2] = {
        {GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D},
        {GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE},
        {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY},
        {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP},
        {GL_TEXTURE_CUBE_MAP_ARRAY, GL_TEXTURE_BINDING_CUBE_MAP_ARRAY},
        {GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D},
        {GL_TEXTURE_2D_MULTISAMPLE, GL_TEXTURE_BINDING_2D_MULTISAMPLE},
        {GL_TEXTURE_2D_MULTISAMPLE_ARRAY, GL_TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY},
    };
    for (size_t i = 0; i < GF_COUNT(bindings); i++) {
        if (bindings[i][0] == target)
            return bindings[i][1];
    }
    return 0;
}

static GLenum query_for(gf_gl_setting setting, GLenum key)
{
    if (setting == GF_GL_TEXTURE)
        return gf_gl_texture_binding(key);
    switch (key) {
    case GL_PIXEL_PACK_BUFFER:
        return GL_PIXEL_PACK_BUFFER_BINDING;
    case GL_PIXEL_UNPACK_BUFFER:
        return GL_PIXEL_UNPACK_BUFFER_BINDING;
    case GL_READ_FRAMEBUFFER:
        return GL_READ_FRAMEBUFFER_BINDING;
    case GL_DRAW_FRAMEBUFFER:
        return GL_DRAW_FRAMEBUFFER_BINDING;
    case GL_RENDERBUFFER:
        return GL_RENDERBUFFER_BINDING;
    default:
        return key;
    }
}

static GLenum level_name(gf_gl_setting setting)
{
    return setting == GF_GL_BASE_LEVEL ? GL_TEXTURE_BASE_LEVEL : GL_TEXTURE_MAX_LEVEL;
}

static GLuint bits_of(GLfloat number)
{
    GLuint bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static GLuint value_of(const gf_gl *gl, gf_gl_setting setting, GLenum key)
{
    GLfloat number = 0;
    GLint level = 0;
    switch (setting) {
    case GF_GL_SWITCH:
    case GF_GL_FIRST_SWITCH:
        return gl->IsEnabled(key);
    case GF_GL_PIXEL_TRANSFER:
        gl->GetFloatv(key, &number);
        return bits_of(number);
    case GF_GL_BASE_LEVEL:
    case GF_GL_MAX_LEVEL:
        gl->GetTexParameteriv(key, level_name(setting), &level);
        return (GLuint)level;
    default:
        return (GLuint)gf_gl_integer(gl, query_for(setting, key));
    }
}

static void apply(const gf_gl *gl, gf_gl_setting setting, GLenum key, GLuint value)
{
    switch (setting) {
    case GF_GL_BUFFER:
        gl->BindBuffer(key, value);
        break;
    case GF_GL_TEXTURE:
        gl->BindTexture(key, value);
        break;
    case GF_GL_FRAMEBUFFER:
        gl->BindFramebuffer(key, value);
        break;
    case GF_GL_RENDERBUFFER:
        gl->BindRenderbuffer(key, value);
        break;
    case GF_GL_PIXEL_STORE:
        gl->PixelStorei(key, (GLint)value);
        break;
    case GF_GL_SWITCH:
        (value ? gl->Enable : gl->Disable)(key);
        break;
    case GF_GL_FIRST_SWITCH:
        (value ? gl->Enablei : gl->Disablei)(key, 0);
        break;
    case GF_GL_PIXEL_TRANSFER:
        gl->PixelTransferf(key, *(GLfloat *)memcpy(&(GLfloat){0}, &value, sizeof value));
        break;
    case GF_GL_BASE_LEVEL:
    case GF_GL_MAX_LEVEL:
        gl->TexParameteri(key, level_name(setting), (GLint)value);
        break;
    case GF_GL_CLAMP:
        gl->ClampColor(key, value);
        break;
    case GF_GL_READ_BUFFER:
        gl->ReadBuffer(value);
    }
}

void gf_gl_set(gf_gl_edit *edit, gf_gl_setting setting, GLenum key, GLuint value)
{
    const gf_gl *gl = edit->gl;
    GLuint before = value_of(gl, setting, key);
    if (before == value)
        return;
    edit->changes[edit->change_count++] = (gf_gl_change){setting, key, before};
    apply(gl, setting, key, value);
}

void gf_gl_undo(gf_gl_edit *edit, size_t change_count)
{
    while (edit->change_count > change_count) {
        const gf_gl_change *change = &edit->changes[--edit->change_count];
        apply(edit->gl, change->setting, change->key, change->before);
    }
}

/* A compatibility profile can scale, map and filter pixels on their way in and out. */
static void reset_pixel_transfer(gf_gl_edit *edit)
{
    /* GL_RED_SCALE and those of green, blue, alpha and depth. Each is followed by its bias. */
    static const GLenum scales[] = {0x0D14, 0x0D18, 0x0D1A, 0x0D1C, 0x0D1E};
    static const GLenum map_colour = 0x0D10;
    /* Three colour tables, two filters, the histogram and the extremes. */
    static const GLenum imaging[] = {0x80D0, 0x80D1, 0x80D2, 0x8011, 0x8012, 0x8024, 0x802E};
    for (size_t i = 0; i < GF_COUNT(scales); i++) {
        gf_gl_set(edit, GF_GL_PIXEL_TRANSFER, scales[i], bits_of(1));
        gf_gl_set(edit, GF_GL_PIXEL_TRANSFER, scales[i] + 1, bits_of(0));
    }
    gf_gl_set(edit, GF_GL_PIXEL_TRANSFER, map_colour, bits_of(0));
    for (size_t i = 0; i < GF_COUNT(imaging) && edit->gl->has_imaging; i++)
        gf_gl_set(edit, GF_GL_SWITCH, imaging[i], GL_FALSE);
}

void gf_gl_set_pixel_buffer(gf_gl_edit *edit, gf_direction direction, GLuint buffer)
{
    /* By gf_direction. ES has the first three for packing, and five for unpacking. */
    static const GLenum zeroed[][2] = {
        {GL_UNPACK_ROW_LENGTH, GL_PACK_ROW_LENGTH},
        {GL_UNPACK_SKIP_ROWS, GL_PACK_SKIP_ROWS},
        {GL_UNPACK_SKIP_PIXELS, GL_PACK_SKIP_PIXELS},
        {GL_UNPACK_IMAGE_HEIGHT, GL_PACK_IMAGE_HEIGHT},
        {GL_UNPACK_SKIP_IMAGES, GL_PACK_SKIP_IMAGES},
        {GL_UNPACK_SWAP_BYTES, GL_PACK_SWAP_BYTES},
        {GL_UNPACK_COMPRESSED_BLOCK_SIZE, GL_PACK_COMPRESSED_BLOCK_SIZE},
    };
    const gf_gl *gl = edit->gl;
    bool packs = direction == GF_DOWNLOAD;
    size_t count = gl->is_es ? (packs ? 3 : 5) : gl->has_block_store ? 7 : 6;
    for (size_t i = 0; i < count; i++)
        gf_gl_set(edit, GF_GL_PIXEL_STORE, zeroed[i][direction], 0);
    if (packs && gl->has_pack_invert)
        gf_gl_set(edit, GF_GL_PIXEL_STORE, PACK_INVERT, 0);
    if (packs && gl->has_reversed_rows)
        gf_gl_set(edit, GF_GL_PIXEL_STORE, PACK_REVERSE_ROW_ORDER, 0);
    if (gl->PixelTransferf)
        reset_pixel_transfer(edit);
    gf_gl_set(edit, GF_GL_PIXEL_STORE, packs ? GL_PACK_ALIGNMENT : GL_UNPACK_ALIGNMENT, 1);
    gf_gl_set(edit, GF_GL_BUFFER, packs ? GL_PIXEL_PACK_BUFFER : GL_PIXEL_UNPACK_BUFFER, buffer);
}

void gf_gl_blit(gf_gl_edit *edit, GLint left, GLint bottom, GLint right, GLint top,
                GLbitfield planes, bool is_srgb)
{
    const gf_gl *gl = edit->gl;
    gf_gl_set(edit, gl->Enablei ? GF_GL_FIRST_SWITCH : GF_GL_SWITCH, GL_SCISSOR_TEST, GL_FALSE);
    if (gl->has_exclusive_scissor)
        gf_gl_set(edit, GF_GL_FIRST_SWITCH, SCISSOR_TEST_EXCLUSIVE, GL_FALSE);
    gf_gl_set(edit, GF_GL_SWITCH, GL_RASTERIZER_DISCARD, GL_FALSE);
    gf_gl_set(edit, GF_GL_SWITCH, GL_DITHER, GL_FALSE);
    /* sRGB samples are averaged as linear light, as on the other APIs. */
    if (gl->has_srgb_switch)
        gf_gl_set(edit, GF_GL_SWITCH, GL_FRAMEBUFFER_SRGB, is_srgb);

    GLint boxes[MOST_WINDOW_RECTANGLES][4];
    GLint mode = GL_EXCLUSIVE_EXT;
    GLint count = 0;
    if (gl->WindowRectangles) {
        mode = gf_gl_integer(gl, GL_WINDOW_RECTANGLE_MODE_EXT);
        count = GF_MIN(gf_gl_integer(gl, GL_NUM_WINDOW_RECTANGLES_EXT), MOST_WINDOW_RECTANGLES);
    }
    for (GLint i = 0; i < count; i++)
        gl->GetIntegeri_v(GL_WINDOW_RECTANGLE_EXT, (GLuint)i, boxes[i]);
    bool clips = gl->WindowRectangles && (count > 0 || mode != GL_EXCLUSIVE_EXT);
    if (clips)
        gl->WindowRectangles(GL_EXCLUSIVE_EXT, 0, NULL);
    gl->BlitFramebuffer(left, bottom, right, top, left, bottom, right, top, planes, GL_NEAREST);
    if (clips)
        gl->WindowRectangles((GLenum)mode, count, *boxes);
}

/* ---- Errors ---- */

static size_t take_errors(gf_gl *gl, GLenum errors[ERROR_KINDS])
{
    size_t count = 0;
    while (count < ERROR_KINDS && (errors[count] = gl->GetError()) != GL_NO_ERROR)
        gl->lost |= errors[count++] == GL_CONTEXT_LOST;
    return count;
}

GLenum gf_gl_take_error(gf_gl *gl)
{
    GLenum errors[ERROR_KINDS];
    take_errors(gl, errors);
    return errors[0];
}

ferry_status gf_gl_check(gf_gl *gl, const char *what)
{
    GLenum error = gf_gl_take_error(gl);
    if (error == GL_NO_ERROR && !gl->lost)
        return FERRY_OK;
    GF_TRY(gf_gl_check_reset(gl));
    const char *name = error == GL_INVALID_ENUM        ? "GL_INVALID_ENUM"
                       : error == GL_INVALID_VALUE     ? "GL_INVALID_VALUE"
                       : error == GL_INVALID_OPERATION ? "GL_INVALID_OPERATION"
                       : error == GL_OUT_OF_MEMORY     ? "GL_OUT_OF_MEMORY"
                       : error == GL_INVALID_FRAMEBUFFER_OPERATION
                           ? "GL_INVALID_FRAMEBUFFER_OPERATION"
                           : "the code";
    return gf_fail(error == GL_OUT_OF_MEMORY ? FERRY_ERROR_NO_MEMORY : FERRY_ERROR_DRIVER,
                   "%s failed with %s (0x%04x)", what, name, error);
}

/* An error can be neither peeked at nor put back, so this makes a harmless mistake of the same
 * kind. The two stack errors have none, and come back as GL_INVALID_OPERATION. */
static void raise_again(gf_gl_edit *edit, GLenum error)
{
    const gf_gl *gl = edit->gl;
    GLuint name = 0;
    if (error == GL_INVALID_ENUM) {
        gl->Enable(GL_NONE);
    } else if (error == GL_INVALID_VALUE) {
        gl->PixelStorei(GL_PACK_ALIGNMENT, 3);
    } else if (error == GL_INVALID_FRAMEBUFFER_OPERATION) {
        gl->GenFramebuffers(1, &name);
        gf_gl_set(edit, GF_GL_FRAMEBUFFER, GL_DRAW_FRAMEBUFFER, name);
        gl->Clear(GL_COLOR_BUFFER_BIT);
        gf_gl_undo(edit, 0);
        gl->DeleteFramebuffers(1, &name);
    } else {
        gl->GenBuffers(1, &name);
        gf_gl_set(edit, GF_GL_BUFFER, GL_COPY_READ_BUFFER, name);
        if (error == GL_OUT_OF_MEMORY)
            gl->BufferData(GL_COPY_READ_BUFFER, PTRDIFF_MAX / 2, NULL, GL_STATIC_DRAW);
        else
            gl->UnmapBuffer(GL_COPY_READ_BUFFER);
        gf_gl_undo(edit, 0);
        gl->DeleteBuffers(1, &name);
    }
}

void gf_gl_begin(gf_gl_edit *edit, gf_gl *gl)
{
    edit->gl = gl;
    edit->change_count = 0;
    edit->error_count = take_errors(gl, edit->errors);
}

ferry_status gf_gl_end(gf_gl_edit *edit, ferry_status status, const char *what)
{
    gf_gl *gl = edit->gl;
    gf_gl_undo(edit, 0);
    if (status == FERRY_OK) {
        status = gf_gl_check(gl, what);
    } else { /* a lost context answers queries with nothing, which looks like bad input */
        gf_gl_take_error(gl);
        status = gf_gl_check_reset(gl) == FERRY_OK ? status : FERRY_ERROR_DEVICE_LOST;
    }
    for (size_t i = 0; i < edit->error_count && !gl->lost; i++)
        raise_again(edit, edit->errors[i]);
    return status;
}
