/* One side of a transfer, as a list of strided spans. Laid end to end without their gaps, the spans
 * make the *packed* bytes, which is how staging holds them and how chunks are cut. */
#ifndef GF_SPANS_H
#define GF_SPANS_H

#include "copy/kernels.h"

#include <stdint.h>

typedef struct gf_span {
    uintptr_t base; /* a host address, or an offset into device memory */
    size_t start;   /* of its packed bytes; the span ends where the next one starts */
    size_t width;   /* bytes in a row; never 0 */
    size_t rows;    /* in a slice */
    ptrdiff_t row_pitch;
    ptrdiff_t slice_pitch;
} gf_span;

typedef struct gf_axis {
    size_t length;
    ptrdiff_t pitch;
} gf_axis;

typedef struct gf_spans {
    const gf_span *items;
    size_t count;
    size_t size; /* packed bytes in all */
    /* A view is one span whose slices lie along these, innermost first, and not one pitch apart. */
    const gf_axis *axes;
    size_t axis_count;
} gf_spans;

static inline gf_span gf_span_flat(uintptr_t base, size_t start, size_t size)
{
    return (gf_span){.base = base, .start = start, .width = size, .rows = 1};
}

static inline bool gf_spans_flat(const gf_spans *spans)
{
    return spans->count == 1 && spans->items->width == spans->size;
}

typedef struct gf_bounds {
    uintptr_t low;
    uintptr_t high; /* just past the last byte */
} gf_bounds;

gf_bounds gf_span_bounds(const gf_spans *spans, size_t index);

/* Equal rows within one slice of one span, each after the one before, as drivers want them. */
typedef struct gf_run {
    size_t span; /* its index */
    uintptr_t base;
    size_t width;
    size_t rows;
    ptrdiff_t pitch;
} gf_run;

typedef struct gf_walk {
    const gf_spans *spans;
    size_t span;
    size_t position; /* in packed bytes */
    size_t end;
} gf_walk;

/* Walks the packed range [start, start + size) as runs, in order. */
gf_walk gf_walk_begin(const gf_spans *spans, size_t start, size_t size);
bool gf_walk_next(gf_walk *walk, gf_run *run);

typedef enum gf_packing {
    GF_PACK,  /* from the spans to the packed bytes */
    GF_UNPACK /* back */
} gf_packing;

/* Copies the packed range [start, start + size) of host spans. `packed` points at `start`. */
void gf_spans_copy(const gf_spans *spans, size_t start, size_t size, unsigned char *packed,
                   gf_packing packing, gf_stores stores);

#endif
