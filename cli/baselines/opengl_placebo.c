/* libplacebo's pl_tex_download() on OpenGL, with a callback, as its documentation advises. */
#include "baselines/opengl.h"

#ifdef WITH_PLACEBO_OPENGL
#include "baselines/placebo_nv12.h"
#include "support/failure.h"

#include <dlfcn.h>
#include <libplacebo/opengl.h>
#include <stdio.h>

#define FUNCTIONS(X) \
    X(opengl_create) X(opengl_destroy) X(opengl_wrap) X(tex_download) X(tex_destroy) X(gpu_flush)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define MEMBER(name) __typeof__(pl_##name) *name;
static struct {
    FUNCTIONS(MEMBER)
} pl;

static char library[32];
static pl_opengl placebo;
static pl_tex texture;
static struct download {
    void *dst;
    bool landed;
} downloads[FRAMES_IN_FLIGHT];

static bool open_placebo(uint32_t width, uint32_t height)
{
    snprintf(library, sizeof library, "libplacebo.so.%d", PL_API_VER);
    if (!dlopen(library, RTLD_NOW))
        return false;
#define LOAD(name) native_load(library, "pl_" #name, &pl.name);
    FUNCTIONS(LOAD)
    placebo = pl.opengl_create(NULL, &(struct pl_opengl_params){.allow_software = true});
    if (!placebo)
        return false;
    texture = pl.opengl_wrap(placebo->gpu, &(struct pl_opengl_wrap_params){
                                               .texture = opengl_target_texture,
                                               .width = (int)width,
                                               .height = (int)height,
                                               .target = GL_TEXTURE_2D,
                                               .iformat = GL_RGBA8,
                                           });
    if (!texture)
        die("libplacebo cannot wrap the render target");
    return true;
}

static void close_placebo(void)
{
    pl.tex_destroy(placebo->gpu, &texture);
    pl.opengl_destroy(&placebo);
}

static void note_landing(void *download)
{
    ((struct download *)download)->landed = true;
}

static void start(int slot, uint32_t colour, void *dst)
{
    opengl_frames.draw(colour);
    downloads[slot] = (struct download){.dst = dst};
    struct pl_tex_transfer_params transfer = {
        .tex = texture, .ptr = dst, .callback = note_landing, .priv = &downloads[slot]};
    if (!pl.tex_download(placebo->gpu, &transfer))
        die("pl_tex_download failed");
    pl.gpu_flush(placebo->gpu);
}

static const void *finish(int slot)
{
    while (!downloads[slot].landed)
        pl.gpu_flush(placebo->gpu); /* which runs the callbacks that are due */
    return downloads[slot].dst;
}

const frame_reader opengl_placebo_reader = {"libplacebo", open_placebo, close_placebo, start,
                                            finish};

static bool open_nv12(uint32_t width, uint32_t height)
{
    if (!open_placebo(width, height))
        return false;
    placebo_nv12_open(placebo->gpu, library, width, height);
    return true;
}

static void close_nv12(void)
{
    placebo_nv12_close();
    close_placebo();
}

static void start_nv12(int slot, uint32_t colour, void *dst)
{
    opengl_frames.draw(colour);
    gl.MemoryBarrier(GL_TEXTURE_FETCH_BARRIER_BIT);
    placebo_nv12_start(slot, texture, dst);
}

const frame_reader opengl_placebo_nv12_reader = {"libplacebo", open_nv12, close_nv12, start_nv12,
                                                 placebo_nv12_finish};
#endif
