#include "baselines/swscale.h"

#ifdef WITH_SWSCALE
#include "baselines/native.h"
#include "support/failure.h"

#include <libswscale/swscale.h>

#define LIBRARY "libswscale.so." AV_STRINGIFY(LIBSWSCALE_VERSION_MAJOR)
#define FUNCTIONS(X) \
    X(getContext) X(getCoefficients) X(setColorspaceDetails) X(scale) X(freeContext)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define MEMBER(name) __typeof__(sws_##name) *name;
static struct {
    FUNCTIONS(MEMBER)
} sws;

static struct SwsContext *scaler;
static ferry_image_layout result;

bool swscale_open(const ferry_image_layout *layout)
{
    static const enum AVPixelFormat formats[] = {[FERRY_FORMAT_NV12] = AV_PIX_FMT_NV12,
                                                 [FERRY_FORMAT_I420] = AV_PIX_FMT_YUV420P,
                                                 [FERRY_FORMAT_P010] = AV_PIX_FMT_P010LE,
                                                 [FERRY_FORMAT_RGB8] = AV_PIX_FMT_RGB24,
                                                 [FERRY_FORMAT_BGRA8] = AV_PIX_FMT_BGRA};
    /* It would read past the end of a frame whose width is odd. */
    if (layout->width % 2 || !native_find(LIBRARY, "sws_scale", &sws.scale))
        return false;
#define LOAD(name) native_load(LIBRARY, "sws_" #name, &sws.name);
    FUNCTIONS(LOAD)
    result = *layout;
    int width = (int)layout->width;
    int height = (int)layout->height;
    scaler = sws.getContext(width, height, AV_PIX_FMT_RGBA, width, height, formats[layout->format],
                            SWS_BILINEAR, NULL, NULL, NULL);
    if (!scaler)
        die("sws_getContext failed");
    const int *matrix = sws.getCoefficients(SWS_CS_ITU709);
    if (layout->plane_count > 1)
        sws.setColorspaceDetails(scaler, matrix, 1, matrix, 0, 0, 1 << 16, 1 << 16);
    return true;
}

void swscale_close(void)
{
    sws.freeContext(scaler);
}

void swscale_convert(void *dst, const void *rgba)
{
    uint8_t *planes[4] = {0};
    int pitches[4] = {0};
    for (size_t i = 0; i < result.plane_count; i++) {
        planes[i] = (uint8_t *)dst + result.offsets[i];
        pitches[i] = (int)result.row_pitches[i];
    }
    if (sws.scale(scaler, (const uint8_t *const[4]){rgba}, (const int[4]){4 * (int)result.width}, 0,
                  (int)result.height, planes, pitches) < 0)
        die("sws_scale failed");
}
#else
bool swscale_open(const ferry_image_layout *layout)
{
    (void)layout;
    return false;
}

void swscale_close(void)
{
}

void swscale_convert(void *dst, const void *rgba)
{
    (void)dst, (void)rgba;
}
#endif
