/* One OpenGL context's functions, and what its version and extensions allow. */
#ifndef GF_OPENGL_DRIVER_H
#define GF_OPENGL_DRIVER_H

#define GL_GLEXT_PROTOTYPES
#define APIENTRY /* or Windows' own header comes too, with a MemoryBarrier macro */
#include <GL/glcorearb.h>

#include "base/error.h"

#include <gpuferry/opengl.h>
#include <stdbool.h>

/* All are in both OpenGL 3.3 and ES 3.0. */
#define GF_OPENGL_FUNCTIONS(X)             \
    X(GetError)                            \
    X(GetIntegerv)                         \
    X(GetString)                           \
    X(GetStringi)                          \
    X(IsEnabled)                           \
    X(Enable)                              \
    X(Disable)                             \
    X(PixelStorei)                         \
    X(Flush)                               \
    X(Finish)                              \
    X(Clear)                               \
    X(FenceSync)                           \
    X(IsSync)                              \
    X(ClientWaitSync)                      \
    X(DeleteSync)                          \
    X(GenBuffers)                          \
    X(IsBuffer)                            \
    X(BindBuffer)                          \
    X(BufferData)                          \
    X(GetBufferParameteri64v)              \
    X(CopyBufferSubData)                   \
    X(MapBufferRange)                      \
    X(UnmapBuffer)                         \
    X(DeleteBuffers)                       \
    X(GenTextures)                         \
    X(IsTexture)                           \
    X(BindTexture)                         \
    X(TexSubImage2D)                       \
    X(TexSubImage3D)                       \
    X(CompressedTexSubImage2D)             \
    X(CompressedTexSubImage3D)             \
    X(DeleteTextures)                      \
    X(GenSamplers)                         \
    X(IsSampler)                           \
    X(SamplerParameterf)                   \
    X(GetSamplerParameterfv)               \
    X(DeleteSamplers)                      \
    X(GetTexParameteriv)                   \
    X(TexParameteri)                       \
    X(GetFloatv)                           \
    X(GenFramebuffers)                     \
    X(IsFramebuffer)                       \
    X(BindFramebuffer)                     \
    X(FramebufferTexture2D)                \
    X(FramebufferTextureLayer)             \
    X(FramebufferRenderbuffer)             \
    X(CheckFramebufferStatus)              \
    X(GetFramebufferAttachmentParameteriv) \
    X(DrawBuffers)                         \
    X(ReadBuffer)                          \
    X(ReadPixels)                          \
    X(BlitFramebuffer)                     \
    X(DeleteFramebuffers)                  \
    X(GenRenderbuffers)                    \
    X(BindRenderbuffer)                    \
    X(RenderbufferStorage)                 \
    X(GetRenderbufferParameteriv)          \
    X(DeleteRenderbuffers)

/* NULL where the context lacks them. X(name, the desktop version that has it, the ES version, an
 * extension that has it under the same name). */
#define GF_OPENGL_NEVER 99
#define GF_OPENGL_OPTIONAL_FUNCTIONS(X)                                              \
    X(BufferStorage, 44, GF_OPENGL_NEVER, "GL_ARB_buffer_storage")                   \
    X(MemoryBarrier, 42, 31, "GL_ARB_shader_image_load_store")                       \
    X(GetGraphicsResetStatus, 45, 32, NULL)                                          \
    X(Enablei, 41, GF_OPENGL_NEVER, "GL_ARB_viewport_array")                         \
    X(Disablei, 41, GF_OPENGL_NEVER, "GL_ARB_viewport_array")                        \
    X(ClampColor, 30, GF_OPENGL_NEVER, NULL)                                         \
    X(TexStorage2D, 42, 30, "GL_ARB_texture_storage")                                \
    X(TexStorage3D, 42, 30, "GL_ARB_texture_storage")                                \
    X(TexImage2DMultisample, 32, GF_OPENGL_NEVER, NULL)                              \
    X(TexImage3DMultisample, 32, GF_OPENGL_NEVER, NULL)                              \
    X(TexStorage2DMultisample, 43, 31, NULL)                                         \
    X(TexStorage3DMultisample, 43, 32, NULL)                                         \
    X(GetTexLevelParameteriv, 10, 31, NULL)                                          \
    X(GetTextureLevelParameteriv, 45, GF_OPENGL_NEVER, "GL_ARB_direct_state_access") \
    X(TextureBarrier, 45, GF_OPENGL_NEVER, "GL_ARB_texture_barrier")                 \
    X(GetProgramStageiv, 40, GF_OPENGL_NEVER, "GL_ARB_shader_subroutine")            \
    X(GetTexImage, 10, GF_OPENGL_NEVER, NULL)                                        \
    X(GetCompressedTexImage, 13, GF_OPENGL_NEVER, NULL)                              \
    X(GetTextureSubImage, 45, GF_OPENGL_NEVER, "GL_ARB_get_texture_sub_image")       \
    X(GetCompressedTextureSubImage, 45, GF_OPENGL_NEVER, "GL_ARB_get_texture_sub_image")

/* With `has_compute`. All are in both OpenGL 4.3 and ES 3.1. */
#define GF_OPENGL_COMPUTE_FUNCTIONS(X) \
    X(CreateShaderProgramv)            \
    X(GetProgramiv)                    \
    X(GetProgramInfoLog)               \
    X(GetProgramPipelineiv)            \
    X(UseProgram)                      \
    X(DeleteProgram)                   \
    X(BindSampler)                     \
    X(Uniform1i)                       \
    X(Uniform4i)                       \
    X(Uniform1ui)                      \
    X(Uniform1f)                       \
    X(GetInteger64v)                   \
    X(GetInteger64i_v)                 \
    X(BindBufferBase)                  \
    X(BindBufferRange)                 \
    X(DispatchCompute)

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators */
#define GF_OPENGL_MEMBER(name) __typeof__(gl##name) *name;
#define GF_OPENGL_OPTIONAL_MEMBER(name, desktop, es, extension) GF_OPENGL_MEMBER(name)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct gf_gl {
    GF_OPENGL_FUNCTIONS(GF_OPENGL_MEMBER)
    GF_OPENGL_OPTIONAL_FUNCTIONS(GF_OPENGL_OPTIONAL_MEMBER)
    GF_OPENGL_COMPUTE_FUNCTIONS(GF_OPENGL_MEMBER)
    /* NULL where the context lacks them. The second needs GL_EXT_window_rectangles. */
    void (*PixelTransferf)(GLenum name, GLfloat value);
    void (*WindowRectangles)(GLenum mode, GLsizei count, const GLint *boxes);
    void (*GetIntegeri_v)(GLenum name, GLuint index, GLint *values);
    size_t largest_block; /* of shader storage */
    bool has_compute;
    bool has_stencil_texturing;
    bool has_imaging; /* a compatibility profile's colour tables and filters */
    bool has_srgb_switch;
    bool has_exclusive_scissor;
    bool has_reversed_rows;
    bool is_es;
    int version; /* 33 for 3.3 */
    bool reads_depth;
    bool samples_depth_exactly; /* all 24 bits of it, which OpenGL does not promise */
    bool loses_levels; /* one reads as zeros once the base level has been moved past it and back */
    bool has_block_store; /* GL_PACK_COMPRESSED_BLOCK_SIZE and its kin */
    bool has_pack_invert;
    bool lost;
} gf_gl;

/* These need the context to be current. */
ferry_status gf_gl_load(gf_gl *gl, ferry_opengl_loader loader);
void gf_gl_describe(const gf_gl *gl, ferry_device_info *info);
GLint gf_gl_integer(const gf_gl *gl, GLenum name);

/* FERRY_ERROR_DEVICE_LOST from the first reset on, though OpenGL may report it only once. */
ferry_status gf_gl_check_reset(gf_gl *gl);

#endif
