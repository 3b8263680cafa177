/* Pieces that a measurement moves between a buffer and host memory, and the check that they moved.
 * The source holds the pattern of each piece's place in the buffer. */
#ifndef CLI_TEST_DATA_H
#define CLI_TEST_DATA_H

#include "baselines/native.h"

/* `count` pieces of `size` bytes, a pitch apart on each side. */
typedef struct test_data_shape {
    size_t size;
    size_t count;
    size_t host_pitch;
    size_t buffer_pitch;
    bool shuffled; /* neither side is in the list's order */
} test_data_shape;

typedef enum host_memory {
    HOST_PAGEABLE,
    HOST_PINNED,         /* by the driver, for its own copies */
    HOST_PINNED_BY_FERRY /* for the direct route */
} host_memory;

typedef struct test_data {
    const session *open;
    direction direction;
    host_memory memory;
    test_data_shape shape;
    ferry_piece *pieces;
    ferry_buffer *buffer;
    unsigned char *host;
    unsigned char *scratch; /* pinned, and all zeros between uses */
    size_t scratch_size;
} test_data;

test_data *test_data_create(const session *open, test_data_shape shape, host_memory memory,
                            direction way);
test_data *test_data_create_flat(const session *open, size_t size, host_memory memory,
                                 direction way);
void test_data_destroy(test_data *load);

/* Fills the source for this direction, and zeroes the destination. */
void test_data_turn(test_data *load, direction way);

/* Starts the copy of flat test data, by gpuferry and by the driver. */
ferry_ticket test_data_submit(const test_data *load, ferry_queue *queue);
void test_data_start_natively(const test_data *load);

/* Dies unless every piece has arrived, and zeroes the destination again. */
void test_data_check(const test_data *load, const char *method);

static inline size_t test_data_bytes(const test_data *load)
{
    return load->shape.size * load->shape.count;
}

#endif
