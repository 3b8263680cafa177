#include "copy/spans.h"

#include "os/os.h"

#include <string.h>

static size_t span_end(const gf_spans *spans, size_t index)
{
    return index + 1 < spans->count ? spans->items[index + 1].start : spans->size;
}

static void widen(gf_bounds *bounds, size_t length, ptrdiff_t pitch)
{
    *(pitch < 0 ? &bounds->low : &bounds->high) += (length - 1) * (size_t)pitch;
}

gf_bounds gf_span_bounds(const gf_spans *spans, size_t index)
{
    const gf_span *span = &spans->items[index];
    gf_bounds bounds = {span->base, span->base + span->width};
    size_t size = span_end(spans, index) - span->start;
    if (size == span->width)
        return bounds;
    widen(&bounds, span->rows, span->row_pitch);
    if (spans->axis_count == 0)
        widen(&bounds, size / span->width / span->rows, span->slice_pitch);
    for (size_t i = 0; i < spans->axis_count; i++)
        widen(&bounds, spans->axes[i].length, spans->axes[i].pitch);
    return bounds;
}

gf_walk gf_walk_begin(const gf_spans *spans, size_t start, size_t size)
{
    size_t low = 0;
    size_t high = spans->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].start <= start)
            low = middle;
        else
            high = middle;
    }
    return (gf_walk){.spans = spans, .span = low, .position = start, .end = start + size};
}

/* The longest run at the walk's position, whatever its pitch. If it is a whole slice, `slices` says
 * how many such follow each other within the walk. */
static gf_run run_at(gf_walk *walk, gf_axis *slices)
{
    const gf_spans *spans = walk->spans;
    if (walk->position == span_end(spans, walk->span))
        walk->span++;
    const gf_span *span = &spans->items[walk->span];
    size_t left = GF_MIN(walk->end, span_end(spans, walk->span)) - walk->position;
    size_t within = walk->position - span->start;
    *slices = (gf_axis){1, 0};
    if (within < span->width && left <= span->width - within)
        return (gf_run){walk->span, span->base + within, left, 1, span->row_pitch};

    size_t column = within % span->width;
    size_t row = within / span->width % span->rows;
    size_t slice = within / span->width / span->rows;
    gf_run run = {walk->span, span->base + row * (size_t)span->row_pitch + column,
                  GF_MIN(left, span->width - column), 1, span->row_pitch};
    if (run.width == span->width)
        run.rows = GF_MIN(left / span->width, span->rows - row);

    gf_axis only = {SIZE_MAX, span->slice_pitch};
    const gf_axis *axes = spans->axis_count > 0 ? spans->axes : &only;
    if (run.width == span->width && run.rows == span->rows)
        *slices = (gf_axis){
            GF_MIN(left / run.width / run.rows, axes->length - slice % axes->length), axes->pitch};
    for (size_t i = 0; i < GF_MAX(spans->axis_count, 1); slice /= axes[i++].length)
        run.base += slice % axes[i].length * (size_t)axes[i].pitch;
    return run;
}

bool gf_walk_next(gf_walk *walk, gf_run *run)
{
    if (walk->position == walk->end)
        return false;
    gf_axis slices;
    *run = run_at(walk, &slices);
    if (run->pitch < (ptrdiff_t)run->width)
        run->rows = 1;
    walk->position += run->width * run->rows;
    return true;
}

/* Inlined, so that a constant `width` makes each row one load and one store. */
__attribute__((always_inline)) static inline void copy_narrow_rows(gf_run run, gf_axis slices,
                                                                   size_t width,
                                                                   unsigned char *packed,
                                                                   gf_packing packing)
{
    for (size_t slice = 0; slice < slices.length; slice++, run.base += (size_t)slices.pitch) {
        uintptr_t host = run.base;
        for (size_t row = 0; row < run.rows; row++, host += (size_t)run.pitch, packed += width) {
            if (packing == GF_PACK)
                memcpy(packed, (void *)host, width);
            else
                memcpy((void *)host, packed, width);
        }
    }
}

static void copy_rows(gf_run run, gf_axis slices, unsigned char *packed, gf_packing packing,
                      gf_stores stores)
{
#define NARROW(width)                                          \
    case width:                                                \
        copy_narrow_rows(run, slices, width, packed, packing); \
        return;
    switch (run.width) {
        NARROW(1) NARROW(2) NARROW(3) NARROW(4) NARROW(8) NARROW(12) NARROW(16) default : break;
    }
    const gf_copy_kernel *kernel = gf_copy_kernel_best();
    for (size_t slice = 0; slice < slices.length; slice++, run.base += (size_t)slices.pitch) {
        for (size_t row = 0; row < run.rows; row++, packed += run.width) {
            void *host = (void *)(run.base + row * (size_t)run.pitch);
            if (packing == GF_PACK)
                gf_copy_bytes(kernel, stores, packed, host, run.width);
            else
                gf_copy_bytes(kernel, stores, host, packed, run.width);
        }
    }
}

void gf_spans_copy(const gf_spans *spans, size_t start, size_t size, unsigned char *packed,
                   gf_packing packing, gf_stores stores)
{
    for (gf_walk walk = gf_walk_begin(spans, start, size); walk.position < walk.end;) {
        gf_axis slices;
        gf_run run = run_at(&walk, &slices);
        copy_rows(run, slices, packed + (walk.position - start), packing, stores);
        walk.position += run.width * run.rows * slices.length;
    }
    if (stores != GF_STORES_CACHED)
        gf_copy_fence();
}
