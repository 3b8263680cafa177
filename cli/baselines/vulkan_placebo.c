/* libplacebo's asynchronous pl_tex_download(), as a peer. It runs at its best: with its defaults,
 * on a VkDevice of its own, and with a texture for each frame in flight. */
#include "baselines/native.h"

#ifdef WITH_PLACEBO
#include "baselines/placebo_nv12.h"
#include "baselines/vulkan.h"
#include "support/failure.h"

#include <dlfcn.h>
#include <libplacebo/vulkan.h>

#define TEXT(value) #value
#define LIBRARY_OF(version) "libplacebo.so." TEXT(version)
#define LIBRARY LIBRARY_OF(PL_API_VER) /* its structs change with each version */

#define FUNCTIONS(X)  \
    X(vulkan_create)  \
    X(vulkan_destroy) \
    X(find_named_fmt) \
    X(tex_create)     \
    X(tex_destroy)    \
    X(tex_clear)      \
    X(tex_download)   \
    X(tex_poll)       \
    X(gpu_flush)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define MEMBER(name) __typeof__(pl_##name) *name;
static struct {
    FUNCTIONS(MEMBER)
} pl;

static pl_vulkan peer;
static struct download {
    pl_tex texture;
    void *dst;
    bool landed;
} downloads[FRAMES_IN_FLIGHT];

static bool open_with(uint32_t width, uint32_t height, bool sampleable)
{
    if (!dlopen(LIBRARY, RTLD_NOW))
        return false;
#define LOAD(name) native_load(LIBRARY, "pl_" #name, &pl.name);
    FUNCTIONS(LOAD)
    VkPhysicalDeviceProperties ours;
    vk.GetPhysicalDeviceProperties(vulkan.physical_device, &ours);
    peer = pl.vulkan_create(
        NULL, pl_vulkan_params(.device_name = ours.deviceName, .allow_software = true));
    if (!peer)
        return false;
    for (size_t i = 0; i < COUNT(downloads); i++) {
        downloads[i].texture = pl.tex_create(
            peer->gpu, pl_tex_params(.w = (int)width, .h = (int)height, .blit_dst = true,
                                     .sampleable = sampleable, .host_readable = true,
                                     .format = pl.find_named_fmt(peer->gpu, "rgba8")));
        if (!downloads[i].texture)
            die("pl_tex_create failed");
    }
    return true;
}

static bool open_peer(uint32_t width, uint32_t height)
{
    return open_with(width, height, false);
}

static void close_peer(void)
{
    for (size_t i = 0; i < COUNT(downloads); i++)
        pl.tex_destroy(peer->gpu, &downloads[i].texture);
    pl.vulkan_destroy(&peer);
}

static void note_landing(void *download)
{
    ((struct download *)download)->landed = true;
}

static void draw(int slot, uint32_t colour)
{
    float channels[4];
    for (size_t i = 0; i < COUNT(channels); i++)
        channels[i] = (float)(colour >> 8 * i & 255) / 255;
    pl.tex_clear(peer->gpu, downloads[slot].texture, channels);
}

static void start(int slot, uint32_t colour, void *dst)
{
    struct download *download = &downloads[slot];
    draw(slot, colour);
    download->dst = dst;
    download->landed = false;
    if (!pl.tex_download(peer->gpu,
                         pl_tex_transfer_params(.tex = download->texture, .ptr = dst,
                                                .callback = note_landing, .priv = download)))
        die("pl_tex_download failed");
    pl.gpu_flush(peer->gpu);
}

static const void *finish(int slot)
{
    while (!downloads[slot].landed) {
        pl.tex_poll(peer->gpu, downloads[slot].texture, 0);
        pl.gpu_flush(peer->gpu);
    }
    return downloads[slot].dst;
}

const frame_reader placebo_reader = {"libplacebo", open_peer, close_peer, start, finish};

static bool open_nv12(uint32_t width, uint32_t height)
{
    if (!open_with(width, height, true))
        return false;
    placebo_nv12_open(peer->gpu, LIBRARY, width, height);
    return true;
}

static void close_nv12(void)
{
    placebo_nv12_close();
    close_peer();
}

static void start_nv12(int slot, uint32_t colour, void *dst)
{
    draw(slot, colour);
    placebo_nv12_start(slot, downloads[slot].texture, dst);
}

const frame_reader placebo_nv12_reader = {"libplacebo", open_nv12, close_nv12, start_nv12,
                                          placebo_nv12_finish};
#endif
