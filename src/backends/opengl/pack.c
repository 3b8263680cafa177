/* Reading a texture into packed rows with a compute shader. NVIDIA's own read into device memory
 * takes nearly twice as long as the link would, and for 24-bit depth it runs on the CPU. */
#include "backends/opengl/program.h"
#include "backends/opengl/texture.h"

#define GROUP_SIDE 16             /* as in the shader */
#define DEPTH_TEXTURE_MODE 0x884B /* a compatibility profile's */

enum {
    PACK_RGBA8,
    PACK_RGB10A2,
    PACK_RGBA16F,
    PACK_D24,
    PACK_NOTHING
};

/* The words are those that gf_gl_read() would give, but llvmpipe samples depth up to a step off. */
static const char shader[] =
    "#version 430\n"
    "layout(local_size_x = 16, local_size_y = 16) in;\n"
    "layout(std430, binding = 0) writeonly buffer Rows { uint words[]; };\n"
    "layout(location = 0) uniform sampler2D image;\n"
    "layout(location = 1) uniform ivec4 box;\n"
    "layout(location = 2) uniform int kind;\n"
    "void main()\n"
    "{\n"
    "    ivec2 at = ivec2(gl_GlobalInvocationID);\n"
    "    if (at.x >= box.z || at.y >= box.w)\n"
    "        return;\n"
    "    vec4 texel = texelFetch(image, box.xy + at, 0);\n"
    "    int index = at.y * box.z + at.x;\n"
    "    if (kind == 0) {\n"
    "        words[index] = packUnorm4x8(texel);\n"
    "    } else if (kind == 1) {\n"
    "        uvec4 codes = uvec4(texel * vec4(1023, 1023, 1023, 3) + 0.5);\n"
    "        words[index] = codes.r | codes.g << 10 | codes.b << 20 | codes.a << 30;\n"
    "    } else if (kind == 2) {\n"
    "        words[2 * index] = packHalf2x16(texel.rg);\n"
    "        words[2 * index + 1] = packHalf2x16(texel.ba);\n"
    "    } else {\n"
    "        words[index] = texel.r < 1.0 ? uint(texel.r * 4294967296.0) : ~0U;\n"
    "    }\n"
    "}\n";

static ferry_status compile(gf_gl *gl, gf_gl_packer *packer)
{
    GF_TRY(gf_gl_link_program(gl, (const char *[]){shader}, 1, &packer->program));
    gl->GenSamplers(1, &packer->sampler);
    gl->SamplerParameterf(packer->sampler, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl->SamplerParameterf(packer->sampler, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return gf_gl_check(gl, "making a sampler");
}

static bool is_ready(gf_gl *gl, gf_gl_packer *packer)
{
    if (!packer->tried && !gl->is_es && gl->TextureBarrier) {
        packer->tried = true;
        packer->ready = compile(gl, packer) == FERRY_OK;
        if (!packer->ready)
            gf_log(GF_LOG_INFO, "images will be read without a shader: %s", ferry_last_error());
    }
    return packer->ready;
}

void gf_gl_packer_destroy(const gf_gl *gl, const gf_gl_packer *packer)
{
    if (!packer->tried)
        return;
    gl->DeleteProgram(packer->program);
    gl->DeleteSamplers(1, &packer->sampler);
}

static int kind_of(const gf_gl_format *format)
{
    if (format->format == FERRY_FORMAT_D24)
        return PACK_D24;
    if (format->layout != GL_RGBA)
        return PACK_NOTHING;
    return format->internal == GL_RGBA8      ? PACK_RGBA8
           : format->internal == GL_RGB10_A2 ? PACK_RGB10A2
           : format->internal == GL_RGBA16F  ? PACK_RGBA16F
                                             : PACK_NOTHING;
}

static GLint parameter(const gf_gl *gl, GLenum name)
{
    GLint value = 0;
    gl->GetTexParameteriv(GL_TEXTURE_2D, name, &value);
    return value;
}

/* For the bound texture. These are the settings that a sampler object cannot override. */
static bool fetches_plainly(const gf_gl *gl, const gf_image_access *access)
{
    const gf_gl_format *format = access->texture->format;
    const gf_box *box = &access->box;
    const GLenum target = GL_TEXTURE_2D;
    GLint swizzle[4] = {0};
    gl->GetTexParameteriv(target, GL_TEXTURE_SWIZZLE_RGBA, swizzle);
    if (swizzle[0] != GL_RED || swizzle[1] != GL_GREEN || swizzle[2] != GL_BLUE ||
        swizzle[3] != GL_ALPHA || parameter(gl, GL_TEXTURE_BASE_LEVEL) != (GLint)box->level ||
        parameter(gl, GL_TEXTURE_MAX_LEVEL) < (GLint)box->level)
        return false;
    if (format->format == FERRY_FORMAT_D24 &&
        ((gl->PixelTransferf && parameter(gl, DEPTH_TEXTURE_MODE) == GL_ALPHA) ||
         (gl->has_stencil_texturing &&
          parameter(gl, GL_DEPTH_STENCIL_TEXTURE_MODE) != GL_DEPTH_COMPONENT)))
        return false;
    /* The application may have given it other storage, and a fetch outside that is no error. */
    return gf_gl_level_value(gl, target, box->level, GL_TEXTURE_INTERNAL_FORMAT) ==
               (GLint)format->internal &&
           gf_gl_level_value(gl, target, box->level, GL_TEXTURE_WIDTH) >=
               (GLint)(box->x + box->width) &&
           gf_gl_level_value(gl, target, box->level, GL_TEXTURE_HEIGHT) >=
               (GLint)(box->y + box->height);
}

bool gf_gl_pack_bind(gf_gl_edit *edit, gf_gl_packer *packer, const gf_image_access *access)
{
    const gf_texture *texture = access->texture;
    if (kind_of(texture->format) == PACK_NOTHING || access->box.depth > 1 ||
        !is_ready(edit->gl, packer))
        return false;
    if (texture->depth_copy) {
        gf_gl_copy_depth(edit, access, 0);
        gf_gl_set(edit, GF_GL_TEXTURE, GL_TEXTURE_2D, texture->depth_copy);
        return true;
    }
    if (texture->target != GL_TEXTURE_2D)
        return false;
    gf_gl_set(edit, GF_GL_TEXTURE, GL_TEXTURE_2D, texture->name);
    return fetches_plainly(edit->gl, access);
}

static size_t packed_bytes(const gf_image_access *access)
{
    return gf_gl_slice_bytes(access, access->box.width, access->box.height);
}

ferry_status gf_gl_pack_dispatch(gf_gl *gl, const gf_gl_packer *packer,
                                 const gf_image_access *access, GLuint buffer)
{
    const gf_box *box = &access->box;
    gf_gl_storage rows = {buffer, 0, (GLint64)packed_bytes(access)};
    GF_TRY(gf_gl_use_program(gl, packer->program, &rows, 1));
    GLint unit = gf_gl_integer(gl, GL_ACTIVE_TEXTURE) - GL_TEXTURE0;
    GLuint before = (GLuint)gf_gl_integer(gl, GL_SAMPLER_BINDING);
    gl->BindSampler((GLuint)unit, packer->sampler);
    gl->Uniform1i(0, unit);
    gl->Uniform4i(1, (GLint)box->x, (GLint)box->y, (GLint)box->width, (GLint)box->height);
    gl->Uniform1i(2, kind_of(access->texture->format));
    gl->TextureBarrier(); /* it may be attached to the framebuffer that is being drawn to */
    gl->MemoryBarrier(GL_TEXTURE_FETCH_BARRIER_BIT);
    gl->DispatchCompute((box->width - 1) / GROUP_SIDE + 1, (box->height - 1) / GROUP_SIDE + 1, 1);
    gl->MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    gl->BindSampler((GLuint)unit, before);
    return FERRY_OK;
}

ferry_status gf_gl_pack_or_read(gf_gl_edit *edit, gf_gl_packer *packer,
                                const gf_image_access *access, GLuint buffer)
{
    gf_gl *gl = edit->gl;
    bool packs = access->info.format == FERRY_FORMAT_D24 && gl->samples_depth_exactly &&
                 gf_gl_can_dispatch(gl, packed_bytes(access)) &&
                 gf_gl_pack_bind(edit, packer, access);
    if (!packs)
        return gf_gl_read(edit, access, buffer);
    gf_gl_program_state saved = gf_gl_save_program(gl);
    ferry_status status = gf_gl_pack_dispatch(gl, packer, access, buffer);
    gf_gl_show_to_host(gl); /* a snapshot gets its barrier from gf_gl_begin_copy() */
    gf_gl_restore_program(gl, &saved);
    return status;
}
