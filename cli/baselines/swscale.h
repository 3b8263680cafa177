/* Converting a frame that has been read back, with FFmpeg's libswscale on the calling thread. */
#ifndef CLI_NATIVE_SWSCALE_H
#define CLI_NATIVE_SWSCALE_H

#include <gpuferry/image.h>

#include <stdbool.h>

/* From RGBA8 with no gaps, to BT.709 in limited range. False if this build or machine lacks it. */
bool swscale_open(const ferry_image_layout *layout);
void swscale_close(void);
void swscale_convert(void *dst, const void *rgba);

#endif
