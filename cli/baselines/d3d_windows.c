/* A renderer and the usual ways to read its frames, on any version of Direct3D. */
#include "baselines/d3d.h"

#include "support/failure.h"

#include <string.h>

static const d3d_version *chosen;
static size_t row_bytes;
static size_t rows;

static struct {
    void *dst;
    bool mapped;
} slots[FRAMES_IN_FLIGHT];

void d3d_check(HRESULT result, const char *call)
{
    if (FAILED(result))
        die("%s failed with the HRESULT 0x%08lX", call, (unsigned long)result);
}

void d3d_release(void *object)
{
    COM(Release, (IUnknown *)object);
}

void d3d_choose(const d3d_version *version)
{
    chosen = version;
}

void d3d_forget(void)
{
    chosen = NULL;
}

void d3d_split_colour(uint32_t colour, float channels[4])
{
    for (int i = 0; i < 4; i++)
        channels[i] = (float)(colour >> 8 * i & 0xFF) / 255;
}

static ferry_image *open_target(ferry_context *context, uint32_t width, uint32_t height)
{
    ferry_image *image = NULL;
    ferry_image_info info = {sizeof info, chosen->format, width, .height = height};
    must(ferry_image_create(context, &info, &image));
    row_bytes = (size_t)width * 4;
    rows = height;
    chosen->open(context, image, width, height);
    return image;
}

static void close_target(void)
{
    chosen->close();
}

static const ferry_extension *draw(uint32_t colour)
{
    chosen->draw(colour);
    return NULL;
}

static void unmap(int slot)
{
    if (slots[slot].mapped)
        chosen->unmap(slot);
    slots[slot].mapped = false;
}

static void unmap_all(void)
{
    for (int slot = 0; slot < FRAMES_IN_FLIGHT; slot++)
        unmap(slot);
}

static void start(int slot, uint32_t colour, void *dst)
{
    unmap(slot);
    slots[slot].dst = dst;
    chosen->draw(colour);
    chosen->start_reading(slot);
}

static const unsigned char *map(int slot, size_t *row_pitch)
{
    slots[slot].mapped = true;
    return chosen->map(slot, row_pitch);
}

/* ---- A ring that is read in place, which needs rows without gaps ---- */

static bool open_in_place(uint32_t width, uint32_t height)
{
    (void)width, (void)height;
    size_t row_pitch = 0;
    map(0, &row_pitch);
    unmap(0);
    return row_pitch == row_bytes;
}

static const void *finish_in_place(int slot)
{
    size_t row_pitch = 0;
    return map(slot, &row_pitch);
}

/* ---- A ring that is copied out, and the same with no frame in flight ---- */

static bool open_copying(uint32_t width, uint32_t height)
{
    (void)width, (void)height;
    return true;
}

static const void *finish_copying(int slot)
{
    size_t row_pitch = 0;
    const unsigned char *pixels = map(slot, &row_pitch);
    for (size_t y = 0; y < rows; y++)
        memcpy((unsigned char *)slots[slot].dst + y * row_bytes, pixels + y * row_pitch, row_bytes);
    unmap(slot);
    return slots[slot].dst;
}

static void start_blocking(int slot, uint32_t colour, void *dst)
{
    start(slot, colour, dst);
    finish_copying(slot);
}

static const void *delivered(int slot)
{
    return slots[slot].dst;
}

static const frame_reader readers[] = {
    {"pinned", open_in_place, unmap_all, start, finish_in_place},
    {"blocking", open_copying, unmap_all, start_blocking, delivered},
    {"map+memcpy", open_copying, unmap_all, start, finish_copying},
};

const native_frames d3d_frames = {open_target, close_target, draw,
                                  .readers = {&readers[0], &readers[1], &readers[2]}};
