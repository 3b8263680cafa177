/* What the OpenGL files share. They work in gpuferry's headless context, kept current. */
#ifndef CLI_NATIVE_OPENGL_H
#define CLI_NATIVE_OPENGL_H

#include "baselines/frames.h"
#include "baselines/native.h"

#ifdef WITH_OPENGL
#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>
#undef MemoryBarrier /* a macro of <windows.h> */

#define OPENGL_FUNCTIONS(X) \
    X(GetError)             \
    X(GetString)            \
    X(Flush)                \
    X(Finish)               \
    X(FenceSync)            \
    X(ClientWaitSync)       \
    X(DeleteSync)           \
    X(GenBuffers)           \
    X(BindBuffer)           \
    X(BufferStorage)        \
    X(BufferData)           \
    X(BufferSubData)        \
    X(GetBufferSubData)     \
    X(CopyBufferSubData)    \
    X(MapBufferRange)       \
    X(UnmapBuffer)          \
    X(DeleteBuffers)        \
    X(GenFramebuffers)      \
    X(BindFramebuffer)      \
    X(FramebufferTexture2D) \
    X(CreateShaderProgramv) \
    X(UseProgram)           \
    X(Uniform1ui)           \
    X(BindImageTexture)     \
    X(DispatchCompute)      \
    X(MemoryBarrier)        \
    X(DeleteProgram)        \
    X(ReadPixels)           \
    X(DeleteFramebuffers)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define OPENGL_MEMBER(name) __typeof__(gl##name) *name;
extern struct opengl_functions {
    OPENGL_FUNCTIONS(OPENGL_MEMBER)
} gl;

/* A buffer object in host memory, mapped until it is deleted. */
typedef struct mapped_buffer {
    GLuint name;
    unsigned char *host;
    size_t size;
} mapped_buffer;

mapped_buffer opengl_mapped_buffer(size_t size);

/* Dies if OpenGL has raised an error. */
void opengl_check(const char *doing);

extern const native_frames opengl_frames;
extern const frame_reader opengl_placebo_reader, opengl_placebo_nv12_reader;
extern GLuint opengl_target_texture; /* what opengl_frames.draw() draws into */
#endif

#endif
