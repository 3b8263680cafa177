/* Images: textures, framebuffers, and snapshots of either. In frames and snapshots, which are
 * buffer objects, rows have no gaps. */
#ifndef GF_OPENGL_TEXTURE_H
#define GF_OPENGL_TEXTURE_H

#include "backend/image_table.h"
#include "backends/opengl/device.h"
#include "backends/opengl/formats.h"

/* How a level is read. */
typedef struct gf_gl_reading {
    uint32_t level;
    bool by_framebuffer; /* or else by glGetTexImage() and its kin */
    bool by_depth_copy;  /* both: the framebuffer is first copied into `depth_copy` */
    GLenum layout;
    GLenum type;
    size_t block_bytes; /* 0 until it has been worked out */
} gf_gl_reading;

struct gf_texture {
    GLenum target; /* a texture's, GL_FRAMEBUFFER, or GL_BUFFER for a snapshot */
    GLuint name;
    bool owned;
    const gf_gl_format *format;
    GLenum read_buffer; /* a framebuffer's, unless its depth is read */

    /* Made when they are first needed, and kept: drivers validate a framebuffer at each change. */
    gf_gl_reading reading;
    GLuint holder; /* a framebuffer with this level and layer attached */
    uint32_t held_level;
    uint32_t held_layer;
    GLuint resolver;   /* a framebuffer around one of the next two, which are single-sampled */
    GLuint resolved;   /* a renderbuffer */
    GLuint depth_copy; /* a texture */
};

extern const gf_image_table gf_opengl_images;

static inline bool gf_gl_has_depth_axis(GLenum target)
{
    return target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY ||
           target == GL_TEXTURE_CUBE_MAP_ARRAY || target == GL_TEXTURE_2D_MULTISAMPLE_ARRAY;
}

/* The target that names layer `z` of a texture without such an axis. */
static inline GLenum gf_gl_face(GLenum target, uint32_t z)
{
    return target == GL_TEXTURE_CUBE_MAP ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + z : target;
}

static inline size_t gf_gl_slice_bytes(const gf_image_access *access, uint32_t width,
                                       uint32_t height)
{
    ferry_format format = access->info.format;
    return ferry_format_rows(format, width) * ferry_format_rows(format, height) *
           access->block_bytes;
}

/* ---- images.c ---- */

/* Copies `made` to the heap. */
ferry_status gf_gl_texture_new(const gf_texture *made, gf_texture **texture);

/* ---- inspect.c ---- */

/* A parameter of a level of the texture that is bound to `target`. */
GLint gf_gl_level_value(const gf_gl *gl, GLenum target, uint32_t level, GLenum name);

/* Refuses a volume in a compressed format that OpenGL defines only for flat images. */
ferry_status gf_gl_check_volume(const ferry_image_info *info);

/* These fill in an application's object, or refuse it. */

ferry_status gf_gl_inspect_texture(gf_gl_edit *edit, const ferry_opengl_texture *given,
                                   gf_texture *texture, ferry_image_info *info);
ferry_status gf_gl_inspect_framebuffer(gf_gl_edit *edit, const ferry_opengl_framebuffer *given,
                                       gf_texture *texture, ferry_image_info *info);

/* ---- read.c ---- */

/* Sets the texture's `reading` for the access's level, or refuses. */
ferry_status gf_gl_plan_reading(gf_gl_edit *edit, const gf_image_access *access);
/* The access's `own` begins with its reading. */
ferry_status gf_gl_read(gf_gl_edit *edit, const gf_image_access *access, GLuint buffer);
/* Fills the box of the texture's `depth_copy` from the box's layer `z`. */
void gf_gl_copy_depth(gf_gl_edit *edit, const gf_image_access *access, uint32_t z);

/* ---- pack.c: a quicker read of one layer, for desktop contexts ---- */

/* As gf_gl_read(), but 24-bit depth goes through the shader where that is possible and exact. */
ferry_status gf_gl_pack_or_read(gf_gl_edit *edit, gf_gl_packer *packer,
                                const gf_image_access *access, GLuint buffer);

/* Its two steps, for any format, where gf_gl_can_dispatch() allows. The first binds a texture that
 * has the access's texels, and is false if only gf_gl_read() can get them. The second writes the
 * rows to `buffer`, and leaves the program for the caller to restore. */
bool gf_gl_pack_bind(gf_gl_edit *edit, gf_gl_packer *packer, const gf_image_access *access);
ferry_status gf_gl_pack_dispatch(gf_gl *gl, const gf_gl_packer *packer,
                                 const gf_image_access *access, GLuint buffer);

void gf_gl_packer_destroy(const gf_gl *gl, const gf_gl_packer *packer);

/* ---- convert.c: the image table's slots ---- */

ferry_status gf_opengl_converter_create(gf_device *device, gf_converter **converter);
void gf_opengl_converter_destroy(gf_device *device, gf_converter *converter);
size_t gf_opengl_converter_needs(gf_device *device, gf_converter *converter,
                                 const gf_image_access *access, const gf_recipe *recipe);
ferry_status gf_opengl_convert(gf_device *device, gf_converter *converter,
                               const gf_image_access *access, const gf_recipe *recipe,
                               gf_frame *frame, gf_fence **fence);

#endif
