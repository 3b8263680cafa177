/* A renderer, and OpenGL's three usual ways to read its frames. */
#include "baselines/opengl.h"

#ifdef WITH_OPENGL
#include "support/failure.h"

#include <gpuferry/opengl.h>
#include <string.h>

GLuint opengl_target_texture;

/* OpenGL draws and copies in turn, and on a card with few raster units a clear takes as long as the
 * copy. A compute shader leaves the copy as what is measured. */
static const char *const painter_source =
    "#version 430\n"
    "layout(local_size_x = 16, local_size_y = 16) in;\n"
    "layout(binding = 0, rgba8) uniform writeonly image2D target;\n"
    "layout(location = 0) uniform uint colour;\n"
    "void main() { imageStore(target, ivec2(gl_GlobalInvocationID), unpackUnorm4x8(colour)); }";

static GLuint painter;
static GLuint framebuffer;
static GLsizei frame_width;
static GLsizei frame_height;
static size_t frame_size;

static struct {
    mapped_buffer pinned;
    GLuint unmapped;
    GLsync fence;
    void *dst;
} slots[FRAMES_IN_FLIGHT];

static ferry_image *open_target(ferry_context *context, uint32_t width, uint32_t height)
{
    ferry_image *image = NULL;
    ferry_image_info info = {
        .struct_size = sizeof info, .format = FERRY_FORMAT_RGBA8, .width = width, .height = height};
    must(ferry_image_create(context, &info, &image));
    frame_width = (GLsizei)width;
    frame_height = (GLsizei)height;
    frame_size = (size_t)width * height * 4;
    opengl_target_texture = ferry_opengl_image_handle(image, NULL);
    gl.GenFramebuffers(1, &framebuffer);
    gl.BindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    gl.FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D,
                            opengl_target_texture, 0);
    painter = gl.CreateShaderProgramv(GL_COMPUTE_SHADER, 1, &painter_source);
    gl.UseProgram(painter);
    opengl_check("making the render target");
    return image;
}

static void close_target(void)
{
    gl.DeleteProgram(painter);
    gl.DeleteFramebuffers(1, &framebuffer);
}

static const ferry_extension *draw(uint32_t colour)
{
    gl.UseProgram(painter);
    gl.Uniform1ui(0, colour);
    gl.BindImageTexture(0, opengl_target_texture, 0, GL_FALSE, 0, GL_WRITE_ONLY, GL_RGBA8);
    gl.DispatchCompute(((GLuint)frame_width + 15) / 16, ((GLuint)frame_height + 15) / 16, 1);
    gl.MemoryBarrier(GL_FRAMEBUFFER_BARRIER_BIT | GL_TEXTURE_UPDATE_BARRIER_BIT);
    gl.BindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    return NULL;
}

static void draw_and_read(int slot, uint32_t colour, GLuint buffer, void *dst)
{
    draw(colour);
    gl.BindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
    gl.ReadPixels(0, 0, frame_width, frame_height, GL_RGBA, GL_UNSIGNED_BYTE, buffer ? NULL : dst);
    gl.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    slots[slot].dst = dst;
    if (buffer) {
        slots[slot].fence = gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
        gl.Flush();
    }
}

static void wait_for(int slot)
{
    if (gl.ClientWaitSync(slots[slot].fence, 0, GL_TIMEOUT_IGNORED) == GL_WAIT_FAILED)
        die("glClientWaitSync failed");
    gl.DeleteSync(slots[slot].fence);
}

/* ---- Persistent pixel buffers, read in place ---- */

static bool open_pinned(uint32_t width, uint32_t height)
{
    (void)width, (void)height;
    for (size_t i = 0; i < COUNT(slots); i++)
        slots[i].pinned = opengl_mapped_buffer(frame_size);
    return true;
}

static void close_pinned(void)
{
    for (size_t i = 0; i < COUNT(slots); i++)
        gl.DeleteBuffers(1, &slots[i].pinned.name);
}

static void start_pinned(int slot, uint32_t colour, void *dst)
{
    draw_and_read(slot, colour, slots[slot].pinned.name, dst);
}

static const void *finish_pinned(int slot)
{
    wait_for(slot);
    return slots[slot].pinned.host;
}

/* ---- glReadPixels() into the caller's memory ---- */

static bool open_blocking(uint32_t width, uint32_t height)
{
    (void)width, (void)height;
    return true;
}

static void close_blocking(void)
{
    opengl_check("reading frames");
}

static void start_blocking(int slot, uint32_t colour, void *dst)
{
    draw_and_read(slot, colour, 0, dst);
}

static const void *finish_blocking(int slot)
{
    return slots[slot].dst;
}

/* ---- A ring of pixel buffers, each mapped and copied out ---- */

static bool open_mapped(uint32_t width, uint32_t height)
{
    (void)width, (void)height;
    for (size_t i = 0; i < COUNT(slots); i++) {
        gl.GenBuffers(1, &slots[i].unmapped);
        gl.BindBuffer(GL_PIXEL_PACK_BUFFER, slots[i].unmapped);
        gl.BufferData(GL_PIXEL_PACK_BUFFER, (GLsizeiptr)frame_size, NULL, GL_STREAM_READ);
    }
    gl.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    opengl_check("allocating pixel buffers");
    return true;
}

static void close_mapped(void)
{
    for (size_t i = 0; i < COUNT(slots); i++)
        gl.DeleteBuffers(1, &slots[i].unmapped);
}

static void start_mapped(int slot, uint32_t colour, void *dst)
{
    draw_and_read(slot, colour, slots[slot].unmapped, dst);
}

static const void *finish_mapped(int slot)
{
    wait_for(slot);
    gl.BindBuffer(GL_COPY_READ_BUFFER, slots[slot].unmapped);
    const void *pixels =
        gl.MapBufferRange(GL_COPY_READ_BUFFER, 0, (GLsizeiptr)frame_size, GL_MAP_READ_BIT);
    if (!pixels)
        die("glMapBufferRange failed with 0x%04x", gl.GetError());
    memcpy(slots[slot].dst, pixels, frame_size);
    gl.UnmapBuffer(GL_COPY_READ_BUFFER);
    return slots[slot].dst;
}

static const frame_reader readers[] = {
    {"pinned", open_pinned, close_pinned, start_pinned, finish_pinned},
    {"blocking", open_blocking, close_blocking, start_blocking, finish_blocking},
    {"map+memcpy", open_mapped, close_mapped, start_mapped, finish_mapped},
};

const native_frames opengl_frames = {
    .open = open_target,
    .close = close_target,
    .draw = draw,
    .readers = {&readers[0], &readers[1], &readers[2],
#ifdef WITH_PLACEBO_OPENGL
                &opengl_placebo_reader
#endif
    },
#ifdef WITH_PLACEBO_OPENGL
    .nv12_reader = &opengl_placebo_nv12_reader,
#endif
};
#endif
