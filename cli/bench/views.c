/* `gpuferry bench --views`: transposed and stepped device memory, beside a flat copy. */
#include "bench/comparison.h"
#include "support/failure.h"
#include "support/pattern.h"

#include <stdlib.h>

#define COLUMNS ((size_t)2048)

/* Words that lie in C order on the host, and by these steps in the buffer. */
typedef struct trial {
    const session *open;
    direction way;
    size_t rows;
    size_t row_step;
    size_t column_step;
    ferry_buffer *buffer;
    uint32_t *host;
    uint32_t *mirror; /* of the buffer */
    uint64_t turns;
} trial;

static void copy_mirror(const trial *own, direction way)
{
    own->open->native->start(
        &(native_copy){way, own->buffer, 0, own->mirror, ferry_buffer_size(own->buffer)});
    own->open->native->finish();
}

static void fill_source(timed_method *self)
{
    trial *own = self->state;
    own->turns++;
    if (own->way == UPLOAD) {
        pattern_fill(own->host, self->bytes, own->turns * self->bytes);
    } else {
        pattern_fill(own->mirror, 2 * self->bytes, own->turns * self->bytes);
        copy_mirror(own, UPLOAD);
    }
}

static bool start(timed_method *self)
{
    const trial *own = self->state;
    ferry_view view = {.struct_size = sizeof view,
                       .element_size = 4,
                       .dimensions = 2,
                       .shape = (size_t[]){own->rows, COLUMNS},
                       .buffer_strides = (ptrdiff_t[]){4 * (ptrdiff_t)own->row_step,
                                                       4 * (ptrdiff_t)own->column_step}};
    must(own->way == UPLOAD
             ? ferry_upload_view(own->buffer, 0, own->host, &view, NULL, &self->ticket)
             : ferry_download_view(own->host, own->buffer, 0, &view, NULL, &self->ticket));
    return true;
}

static void check(timed_method *self)
{
    const trial *own = self->state;
    if (own->way == UPLOAD)
        copy_mirror(own, DOWNLOAD);
    for (size_t i = 0; i < own->rows * COLUMNS; i++) {
        if (own->host[i] !=
            own->mirror[i / COLUMNS * own->row_step + i % COLUMNS * own->column_step])
            die("wrong bytes by the method \"%s\"", self->method);
    }
}

void comparisons_views(comparisons *all)
{
    size_t rows = all->open->info.kind == FERRY_DEVICE_GPU ? 4096 : 64;
    size_t size = rows * COLUMNS * 4;
    trial flat = {all->open,
                  .rows = rows,
                  .row_step = COLUMNS,
                  .column_step = 1,
                  .host = allocate(size, 1),
                  .mirror = allocate(2 * size, 1)};
    must(ferry_buffer_create(all->open->context, 2 * size, &flat.buffer));
    for (flat.way = DOWNLOAD; flat.way <= UPLOAD; flat.way++) {
        trial transposed = flat;
        trial stepped = flat;
        transposed.row_step = 1;
        transposed.column_step = rows;
        transposed.turns = 1U << 16;
        stepped.row_step = 2 * COLUMNS;
        stepped.column_step = 2;
        stepped.turns = 2U << 16;
        timed_method methods[] = {
            {"gpuferry, flat", size, fill_source, start, NULL, check, .state = &flat},
            {"gpuferry, transposed", size, fill_source, start, NULL, check, .state = &transposed},
            {"gpuferry, stepped", size, fill_source, start, NULL, check, .state = &stepped}};
        compare_methods(all, "views", direction_name(flat.way), "Views of 4-byte elements", methods,
                        COUNT(methods));
    }
    ferry_buffer_release(flat.buffer);
    free(flat.host);
    free(flat.mirror);
}
