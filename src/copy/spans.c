#include "copy/spans.h"

#include "os/os.h"

static size_t span_end(const gf_spans *spans, size_t index)
{
    return index + 1 < spans->count ? spans->items[index + 1].start : spans->size;
}

size_t gf_span_extent(const gf_spans *spans, size_t index)
{
    const gf_span *span = &spans->items[index];
    size_t slices = (span_end(spans, index) - span->start) / span->width / span->rows;
    return (slices - 1) * (size_t)span->slice_pitch + (span->rows - 1) * (size_t)span->row_pitch +
           span->width;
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

bool gf_walk_next(gf_walk *walk, gf_run *run)
{
    if (walk->position == walk->end)
        return false;
    if (walk->position == span_end(walk->spans, walk->span))
        walk->span++;

    const gf_span *span = &walk->spans->items[walk->span];
    size_t left = GF_MIN(walk->end, span_end(walk->spans, walk->span)) - walk->position;
    size_t within = walk->position - span->start;
    size_t column = within % span->width;
    size_t row = within / span->width % span->rows;
    size_t slice = within / span->width / span->rows;

    *run = (gf_run){
        .span = walk->span,
        .base =
            span->base + slice * (size_t)span->slice_pitch + row * (size_t)span->row_pitch + column,
        .width = GF_MIN(left, span->width - column),
        .rows = 1,
        .pitch = span->row_pitch,
    };
    if (run->width == span->width)
        run->rows = GF_MIN(left / span->width, span->rows - row);
    walk->position += run->width * run->rows;
    return true;
}

void gf_spans_copy(const gf_spans *spans, size_t start, size_t size, unsigned char *packed,
                   gf_packing packing, gf_stores stores)
{
    const gf_copy_kernel *kernel = gf_copy_kernel_best();
    gf_walk walk = gf_walk_begin(spans, start, size);
    for (gf_run run; gf_walk_next(&walk, &run);) {
        for (size_t row = 0; row < run.rows; row++, packed += run.width) {
            void *host = (void *)(run.base + row * (size_t)run.pitch);
            if (packing == GF_PACK)
                gf_copy_bytes(kernel, stores, packed, host, run.width);
            else
                gf_copy_bytes(kernel, stores, host, packed, run.width);
        }
    }
    if (stores != GF_STORES_CACHED)
        gf_copy_fence();
}
