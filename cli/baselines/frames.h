/* What `gpuferry bench --frames` needs of an API: a renderer, and the ways in which programs read
 * its frames without gpuferry. Frames are RGBA8 with no gaps. A failed call dies. */
#ifndef CLI_NATIVE_FRAMES_H
#define CLI_NATIVE_FRAMES_H

#include <gpuferry/image.h>

#include <stdbool.h>

#define FRAMES_IN_FLIGHT 3

/* One way to read frames, with up to FRAMES_IN_FLIGHT slots in use at once. */
typedef struct frame_reader {
    const char *name; /* "pinned" for the API's limit, "blocking" for glReadPixels() and its like */
    /* False if this build or device lacks it. */
    bool (*open)(uint32_t width, uint32_t height);
    void (*close)(void);
    /* Draws as the renderer does, and starts to read that frame into `dst`. */
    void (*start)(int slot, uint32_t colour, void *dst);
    /* Waits, and gives the pixels: `dst`, or memory of its own that lasts until the next start().
     */
    const void *(*finish)(int slot);
} frame_reader;

typedef struct native_frames {
    /* Makes the render target. The caller releases the image, and then calls close(). */
    ferry_image *(*open)(ferry_context *context, uint32_t width, uint32_t height);
    void (*close)(void);
    /* Enqueues a frame whose every texel has the bytes of `colour`. Gives the extensions that a
     * transfer of it needs, valid until the next draw(), or NULL. */
    const ferry_extension *(*draw)(uint32_t colour);
    ferry_queue *(*queue)(void);     /* optional: the one that follows the draws */
    const frame_reader *readers[4];  /* up to the first NULL */
    const frame_reader *nv12_reader; /* optional: gives BT.709 NV12, in limited range */
} native_frames;

extern const native_frames cuda_frames;

#endif
