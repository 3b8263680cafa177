/* Whether a frame has the one colour that was drawn. */
#include "bench/readback.h"

#include <math.h>
#include <string.h>

#define SAMPLES 32

/* The components that repeat along a plane, as the default conversion makes them. */
static size_t expect(ferry_format format, size_t plane, uint32_t colour, double codes[4])
{
    unsigned char rgba[4];
    memcpy(rgba, &colour, sizeof rgba);
    if (format == FERRY_FORMAT_RGBA8 || format == FERRY_FORMAT_BGRA8 ||
        format == FERRY_FORMAT_RGB8) {
        for (size_t i = 0; i < 4; i++)
            codes[i] = rgba[format == FERRY_FORMAT_BGRA8 && i < 3 ? 2 - i : i];
        return format == FERRY_FORMAT_RGB8 ? 3 : 4;
    }
    double luma = 0.2126 * rgba[0] + 0.7152 * rgba[1] + 0.0722 * rgba[2];
    const double video[] = {16 + luma * 219 / 255, 128 + (rgba[2] - luma) / 1.8556 * 224 / 255,
                            128 + (rgba[0] - luma) / 1.5748 * 224 / 255};
    codes[0] = video[plane];
    codes[1] = video[2];
    return plane == 0 || format == FERRY_FORMAT_I420 ? 1 : 2;
}

static bool plane_is(const ferry_image_layout *layout, size_t plane, const unsigned char *bytes,
                     uint32_t colour, bool whole, double tolerance)
{
    double codes[4];
    size_t components = expect(layout->format, plane, colour, codes);
    size_t width = layout->format == FERRY_FORMAT_P010 ? 2 : 1;
    size_t period = components * width;
    size_t last = layout->row_bytes[plane] * layout->rows[plane] / period - 1;
    bool right = !whole || memcmp(bytes, bytes + period, last * period) == 0;
    for (size_t i = 0; i < (SAMPLES + 1) * components; i++) {
        const unsigned char *at =
            bytes + last * (i / components) / SAMPLES * period + i % components * width;
        double found = width == 2 ? at[1] + at[0] / 256.0 : at[0];
        right &= fabs(found - codes[i % components]) <= tolerance;
    }
    return right;
}

bool readback_pixels_are(const ferry_image_layout *layout, const void *pixels, uint32_t colour,
                         bool whole, double tolerance)
{
    bool right = true;
    for (size_t i = 0; i < layout->plane_count; i++)
        right &= plane_is(layout, i, (const unsigned char *)pixels + layout->offsets[i], colour,
                          whole, layout->plane_count > 1 ? tolerance : 0);
    return right;
}
