/* Records images as H.264 with FFmpeg's libavcodec, on any API. A failed call ends the program. */
#ifndef EXAMPLE_RECORDER_H
#define EXAMPLE_RECORDER_H

#include "../check.h"

#include <gpuferry/image.h>

typedef struct recorder recorder;

/* The video keeps this size, whose sides are even, whatever sizes the images have. */
recorder *recorder_start(ferry_context *context, const char *path, uint32_t width, uint32_t height);

/* `flags` are FERRY_IMAGE_ bits. It waits only if the encoder is behind. */
void recorder_add(recorder *film, ferry_image *image, uint32_t flags,
                  const ferry_copy_options *options);

void recorder_finish(recorder *film);

static inline _Noreturn void die(const char *subject, const char *cause)
{
    fprintf(stderr, "%s: %s\n", subject, cause);
    exit(EXIT_FAILURE);
}

#endif
