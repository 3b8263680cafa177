/* libplacebo's renderer, with its fastest settings, making NV12 planes that it then downloads. */
#ifndef CLI_NATIVE_PLACEBO_NV12_H
#define CLI_NATIVE_PLACEBO_NV12_H

#include <libplacebo/gpu.h>

/* The library has been loaded. Slots are a frame_reader's, and the planes have no gaps. */
void placebo_nv12_open(pl_gpu gpu, const char *library, uint32_t width, uint32_t height);
void placebo_nv12_close(void);
void placebo_nv12_start(int slot, pl_tex source, void *dst);
const void *placebo_nv12_finish(int slot);

#endif
