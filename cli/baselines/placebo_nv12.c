#include "baselines/frames.h"
#include "baselines/native.h"

#if defined(WITH_PLACEBO) || defined(WITH_PLACEBO_OPENGL)
#include "baselines/placebo_nv12.h"
#include "support/failure.h"

#include <libplacebo/renderer.h>

#define FUNCTIONS(X)    \
    X(renderer_create)  \
    X(renderer_destroy) \
    X(render_image)     \
    X(find_named_fmt)   \
    X(tex_create) X(tex_destroy) X(tex_download) X(tex_poll) X(gpu_flush) X(render_fast_params)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define MEMBER(name) __typeof__(pl_##name) *name;
static struct {
    FUNCTIONS(MEMBER)
} pl;

static pl_gpu device;
static pl_renderer renderer;
static struct download {
    pl_tex planes[2];
    void *dst;
    int landed; /* planes */
} downloads[FRAMES_IN_FLIGHT];

void placebo_nv12_open(pl_gpu gpu, const char *library, uint32_t width, uint32_t height)
{
#define LOAD(name) native_load(library, "pl_" #name, &pl.name);
    FUNCTIONS(LOAD)
    device = gpu;
    renderer = pl.renderer_create(NULL, gpu);
    for (int i = 0; i < 2 * FRAMES_IN_FLIGHT; i++) {
        int halved = i % 2;
        pl_tex *plane = &downloads[i / 2].planes[halved];
        *plane = pl.tex_create(
            gpu, pl_tex_params(.w = ((int)width + halved) >> halved,
                               .h = ((int)height + halved) >> halved, .renderable = true,
                               .storable = true, .host_readable = true,
                               .format = pl.find_named_fmt(gpu, halved ? "rg8" : "r8")));
        if (!*plane)
            die("pl_tex_create failed");
    }
}

void placebo_nv12_close(void)
{
    pl.renderer_destroy(&renderer);
    for (int i = 0; i < 2 * FRAMES_IN_FLIGHT; i++)
        pl.tex_destroy(device, &downloads[i / 2].planes[i % 2]);
}

static void note_landing(void *download)
{
    ((struct download *)download)->landed++;
}

void placebo_nv12_start(int slot, pl_tex source, void *dst)
{
    struct download *download = &downloads[slot];
    const struct pl_color_space space = {.primaries = PL_COLOR_PRIM_BT_709,
                                         .transfer = PL_COLOR_TRC_SRGB};
    struct pl_frame from = {
        .num_planes = 1,
        .planes = {{.texture = source, .components = 3, .component_mapping = {0, 1, 2}}},
        .repr = {.sys = PL_COLOR_SYSTEM_RGB, .levels = PL_COLOR_LEVELS_FULL},
        .color = space};
    struct pl_frame to = {
        .num_planes = 2,
        .planes = {{.texture = download->planes[0], .components = 1, .component_mapping = {0}},
                   {.texture = download->planes[1], .components = 2, .component_mapping = {1, 2}}},
        .repr = {.sys = PL_COLOR_SYSTEM_BT_709, .levels = PL_COLOR_LEVELS_LIMITED},
        .color = space};
    if (!pl.render_image(renderer, &from, &to, pl.render_fast_params))
        die("pl_render_image failed");
    download->dst = dst;
    download->landed = 0;
    size_t luma_bytes = (size_t)source->params.w * (size_t)source->params.h;
    for (size_t i = 0; i < COUNT(download->planes); i++) {
        if (!pl.tex_download(device,
                             pl_tex_transfer_params(.tex = download->planes[i],
                                                    .ptr = (char *)dst + i * luma_bytes,
                                                    .callback = note_landing, .priv = download)))
            die("pl_tex_download failed");
    }
    pl.gpu_flush(device);
}

const void *placebo_nv12_finish(int slot)
{
    struct download *download = &downloads[slot];
    while (download->landed < 2) {
        pl.tex_poll(device, download->planes[1], 0);
        pl.gpu_flush(device);
    }
    return download->dst;
}
#endif
