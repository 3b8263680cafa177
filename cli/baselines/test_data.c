#include "baselines/test_data.h"

#include "support/failure.h"
#include "support/pattern.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_SCRATCH ((size_t)128 << 20)

/* Primes, so that stepping by them visits every place of any smaller count once. */
#define HOST_STEP 1000003
#define BUFFER_STEP 2000003

static void *allocate_host(const session *open, host_memory memory, size_t size)
{
    void *host = NULL;
    if (memory == HOST_PINNED_BY_FERRY)
        must(ferry_host_alloc(open->context, size, &host));
    else
        host = memory == HOST_PINNED ? open->native->pinned_alloc(size) : allocate(size, 1);
    return host;
}

test_data *test_data_create(const session *open, test_data_shape shape, host_memory memory,
                            direction way)
{
    test_data *load = allocate(1, sizeof *load);
    size_t buffer_size = shape.count * shape.buffer_pitch;
    *load = (test_data){.open = open, .memory = memory, .shape = shape};
    must(ferry_buffer_create(open->context, buffer_size, &load->buffer));
    load->host = allocate_host(open, memory, shape.count * shape.host_pitch);
    load->scratch_size = MIN(LARGEST_SCRATCH, buffer_size);
    load->scratch = open->native->pinned_alloc(load->scratch_size);
    load->pieces = allocate(shape.count, sizeof *load->pieces);
    for (size_t i = 0; i < shape.count; i++) {
        size_t on_host = shape.shuffled ? i * HOST_STEP % shape.count : i;
        size_t in_buffer = shape.shuffled ? i * BUFFER_STEP % shape.count : i;
        load->pieces[i] = (ferry_piece){load->buffer, in_buffer * shape.buffer_pitch,
                                        load->host + on_host * shape.host_pitch, shape.size};
    }
    test_data_turn(load, way);
    return load;
}

test_data *test_data_create_flat(const session *open, size_t size, host_memory memory,
                                 direction way)
{
    return test_data_create(open, (test_data_shape){size, 1, size, size, false}, memory, way);
}

void test_data_destroy(test_data *load)
{
    if (load->memory == HOST_PINNED_BY_FERRY)
        must(ferry_host_free(load->open->context, load->host));
    else if (load->memory == HOST_PINNED)
        load->open->native->pinned_free(load->host);
    else
        free(load->host);
    load->open->native->pinned_free(load->scratch);
    ferry_buffer_release(load->buffer);
    free(load->pieces);
    free(load);
}

static void copy_scratch(const test_data *load, direction way, size_t offset, size_t size)
{
    load->open->native->start(&(native_copy){way, load->buffer, offset, load->scratch, size});
    load->open->native->finish();
}

void test_data_turn(test_data *load, direction way)
{
    size_t buffer_size = ferry_buffer_size(load->buffer);
    load->direction = way;
    memset(load->scratch, 0, load->scratch_size);
    for (size_t offset = 0; offset < buffer_size; offset += load->scratch_size) {
        size_t size = MIN(load->scratch_size, buffer_size - offset);
        if (way == DOWNLOAD)
            pattern_fill(load->scratch, size, offset);
        copy_scratch(load, UPLOAD, offset, size);
    }
    memset(load->scratch, 0, load->scratch_size);
    for (const ferry_piece *piece = load->pieces; piece < load->pieces + load->shape.count;
         piece++) {
        pattern_fill(piece->host, piece->size, piece->offset);
        if (way == DOWNLOAD)
            pattern_consume(piece->host, piece->size, piece->offset);
    }
}

ferry_ticket test_data_submit(const test_data *load, ferry_queue *queue)
{
    ferry_copy_options options = {.struct_size = sizeof options, .queue = queue};
    ferry_ticket ticket = 0;
    size_t size = load->shape.size;
    must(load->direction == UPLOAD
             ? ferry_upload(load->buffer, 0, load->host, size, &options, &ticket)
             : ferry_download(load->host, load->buffer, 0, size, &options, &ticket));
    return ticket;
}

void test_data_start_natively(const test_data *load)
{
    load->open->native->start(
        &(native_copy){load->direction, load->buffer, 0, load->host, load->shape.size});
}

static bool consume_in_buffer(const test_data *load, size_t offset, size_t size)
{
    bool right = true;
    copy_scratch(load, DOWNLOAD, offset, size);
    for (const ferry_piece *piece = load->pieces; piece < load->pieces + load->shape.count;
         piece++) {
        size_t start = MAX(piece->offset, offset);
        size_t end = MIN(piece->offset + piece->size, offset + size);
        if (start < end)
            right &= pattern_consume(load->scratch + start - offset, end - start, start);
    }
    copy_scratch(load, UPLOAD, offset, size);
    return right;
}

void test_data_check(const test_data *load, const char *method)
{
    bool right = true;
    size_t buffer_size = ferry_buffer_size(load->buffer);
    if (load->direction == UPLOAD) {
        for (size_t offset = 0; offset < buffer_size; offset += load->scratch_size)
            right &= consume_in_buffer(load, offset, MIN(load->scratch_size, buffer_size - offset));
    } else {
        for (size_t i = 0; i < load->shape.count; i++)
            right &=
                pattern_consume(load->pieces[i].host, load->shape.size, load->pieces[i].offset);
    }
    if (!right)
        die("wrong bytes after %s by the method \"%s\"",
            load->direction == UPLOAD ? "an upload" : "a download", method);
}
