/* What AMD's HIP and OpenCL have in common, which is the code beneath them. */
#ifndef GF_AMD_H
#define GF_AMD_H

#include <stddef.h>

/* AMD's copy engine takes a rectangle only if both pitches are multiples of 4, and otherwise gets
 * a DMA for each row. But every second or fourth row makes a rectangle with such pitches. This
 * gives the number of those rectangles, or 1 where the rows are best left as they are. */
static inline size_t gf_amd_row_step(size_t rows, size_t pitch, size_t other_pitch)
{
    const size_t largest_pitch = (size_t)1 << 19; /* the engine's, for units of one byte */
    size_t both = pitch | other_pitch;
    size_t step = both % 2 ? 4 : both % 4 ? 2 : 1;
    return rows >= 2 * step && both < largest_pitch / step ? step : 1;
}

#endif
