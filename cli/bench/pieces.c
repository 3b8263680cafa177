/* `gpuferry bench --pieces`: scattered pieces and narrow rows, beside the driver's calls for them.
 */
#include "bench/comparison.h"
#include "support/failure.h"

static const test_data_shape scattered = {4096, 10000, 8192, 8192, true};
static const test_data_shape rows = {1042, 65536, 1042, 1536, false};

static bool start_batch(timed_method *self)
{
    const test_data *load = self->test_data;
    must((load->direction == UPLOAD ? ferry_upload_batch : ferry_download_batch)(
        load->open->context, load->pieces, load->shape.count, NULL, &self->ticket));
    return true;
}

static bool start_each_by_driver(timed_method *self)
{
    const test_data *load = self->test_data;
    for (const ferry_piece *piece = load->pieces; piece < load->pieces + load->shape.count; piece++)
        load->open->native->start(&(native_copy){load->direction, piece->buffer, piece->offset,
                                                 piece->host, piece->size});
    return true;
}

static bool start_batch_by_driver(timed_method *self)
{
    const test_data *load = self->test_data;
    const native_api *native = load->open->native;
    return native->start_batch &&
           native->start_batch(load->direction, load->pieces, load->shape.count);
}

static bool start_rows(timed_method *self)
{
    const test_data *load = self->test_data;
    ferry_strides strides = {.struct_size = sizeof strides,
                             .width = rows.size,
                             .height = rows.count,
                             .buffer_row_pitch = rows.buffer_pitch};
    must(load->direction == UPLOAD
             ? ferry_upload_strided(load->buffer, 0, load->host, &strides, NULL, &self->ticket)
             : ferry_download_strided(load->host, load->buffer, 0, &strides, NULL, &self->ticket));
    return true;
}

static bool start_rows_by_driver(timed_method *self)
{
    const test_data *load = self->test_data;
    const native_api *native = load->open->native;
    if (native->start_rows)
        native->start_rows(&(native_copy){load->direction, load->buffer, 0, load->host, rows.size},
                           rows.count, rows.buffer_pitch);
    return native->start_rows;
}

void comparisons_pieces(comparisons *all)
{
    for (direction way = DOWNLOAD; way <= UPLOAD; way++) {
        test_data *pageable = test_data_create(all->open, scattered, HOST_PAGEABLE, way);
        test_data *pinned = test_data_create(all->open, scattered, HOST_PINNED, way);
        timed_method timed_methods[] = {
            {"gpuferry", .start = start_batch, .test_data = pageable},
            {"driver loop", .start = start_each_by_driver, .test_data = pageable},
            {"driver loop, pinned", .start = start_each_by_driver, .test_data = pinned},
            {"driver batch, pinned", .start = start_batch_by_driver, .test_data = pinned},
        };
        compare_methods(all, "scattered", direction_name(way), "10,000 scattered pieces of 4 KiB",
                        timed_methods, COUNT(timed_methods));
        test_data_destroy(pageable);
        test_data_destroy(pinned);
    }
    for (direction way = DOWNLOAD; way <= UPLOAD; way++) {
        test_data *pageable = test_data_create(all->open, rows, HOST_PAGEABLE, way);
        timed_method timed_methods[] = {
            {"gpuferry", .start = start_rows, .test_data = pageable},
            {"driver 2D", .start = start_rows_by_driver, .test_data = pageable},
        };
        compare_methods(all, "rows", direction_name(way), "65,536 rows of 1,042 bytes",
                        timed_methods, COUNT(timed_methods));
        test_data_destroy(pageable);
    }
}
