/* `gpuferry bench --frames`: reading rendered frames back, by gpuferry and in the usual ways. */
#ifndef CLI_READBACK_H
#define CLI_READBACK_H

#include "baselines/frames.h"
#include "baselines/native.h"

#define MOST_READBACK_METHODS 8
#define MOST_READBACK_DEVICES 8

typedef struct readback_plan {
    uint32_t width;
    uint32_t height;
    size_t rounds;
    bool quick;
    ferry_format conversion; /* or none */
} readback_plan;

typedef struct readback_figures {
    const char *method;
    double frames_per_second;
    /* For each frame. A sleep between frames leaves the caches cold, and spinning keeps them. */
    double render_thread_seconds;
    double warm_render_thread_seconds;
    ferry_format format; /* as delivered */
    size_t frame_bytes;
} readback_figures;

typedef struct readback_device {
    ferry_device_info info;
    readback_figures results[MOST_READBACK_METHODS];
    size_t result_count;
    ferry_converter converter; /* of the borrowed frames */
} readback_device;

typedef struct readback {
    readback_plan plan;
    readback_device devices[MOST_READBACK_DEVICES];
    size_t device_count;
} readback;

static inline size_t frame_size(const readback_plan *plan)
{
    return (size_t)plan->width * plan->height * 4;
}

void readback_read_resolution(readback_plan *plan, const char *text);
void readback_read_conversion(readback_plan *plan, const char *text);

/* Measures `device`, or with NULL the best device of each API that renders, and reports. */
void readback_run(readback_plan plan, const char *device, bool as_json);

void readback_measure(const readback_plan *plan, const session *open, const native_frames *renderer,
                      readback_device *measured);

/* For planes with no gaps. Unless it is `whole`, only some samples are looked at. Those of video
 * may be out by `tolerance` codes. */
bool readback_pixels_are(const ferry_image_layout *layout, const void *pixels, uint32_t colour,
                         bool whole, double tolerance);

void readback_print_table(const readback *run);
void readback_print_json(const readback *run);

#endif
