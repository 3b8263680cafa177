/* N-dimensional views, and blocks by index. */
#include "support/fixture.h"

#include <gpuferry/pieces.h>

#include <string.h>

#define MOST_DIMENSIONS 5
#define VIEW(...) (&(ferry_view){.struct_size = sizeof(ferry_view), __VA_ARGS__})
#define BLOCKS(...) (&(ferry_blocks){.struct_size = sizeof(ferry_blocks), __VA_ARGS__})

typedef struct placement {
    ptrdiff_t strides[MOST_DIMENSIONS];
    size_t first; /* the offset of the element whose indices are all 0 */
    size_t size;
} placement;

/* Some slice of some transpose. A source may also repeat elements, or have them overlap. */
static placement place_randomly(uint64_t *seed, const ferry_view *view, bool is_source)
{
    size_t order[MOST_DIMENSIONS] = {0};
    for (size_t i = 0; i < view->dimensions; i++) {
        size_t other = random_below(seed, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    placement made = {.first = random_below(seed, 2) * random_below(seed, 40)};
    size_t covered = view->element_size;
    made.size = made.first + covered;
    for (size_t i = 0; i < view->dimensions; i++) {
        size_t step = covered * (1 + random_below(seed, 4) / 3) + random_below(seed, 6) / 5 * 5;
        if (is_source && random_below(seed, 6) == 0)
            step = random_below(seed, 2) * view->element_size;
        size_t reach = step * (view->shape[order[i]] - 1);
        bool backwards = random_below(seed, 4) == 0;
        made.strides[order[i]] = backwards ? -(ptrdiff_t)step : (ptrdiff_t)step;
        made.first += backwards ? reach : 0;
        made.size += reach;
        covered += reach;
    }
    return made;
}

static void copy_by_model(unsigned char *dst, const placement *to, const unsigned char *src,
                          const placement *from, const ferry_view *view)
{
    size_t count = 1;
    for (size_t i = 0; i < view->dimensions; i++)
        count *= view->shape[i];
    for (size_t element = 0; element < count; element++) {
        size_t read = from->first;
        size_t written = to->first;
        for (size_t i = 0, rest = element; i < view->dimensions; rest /= view->shape[i++]) {
            read += rest % view->shape[i] * (size_t)from->strides[i];
            written += rest % view->shape[i] * (size_t)to->strides[i];
        }
        memcpy(dst + written, src + read, view->element_size);
    }
}

/* Checks the gaps as well as the elements. */
static void check_view(ferry_view view, placement host, placement in_buffer, bool up,
                       ferry_queue *queue)
{
    unsigned char *memory = new_random_host(host.size, 1);
    unsigned char *on_host = memcpy(new_pageable(host.size), memory, host.size);
    unsigned char *on_device = new_pageable(in_buffer.size);
    fill_randomly(on_device, in_buffer.size, 2);
    ferry_buffer *buffer = new_buffer_holding(on_device, in_buffer.size);
    view.host_strides = host.strides;
    view.buffer_strides = in_buffer.strides;
    ferry_ticket ticket = 0;
    if (up) {
        copy_by_model(on_device, &in_buffer, on_host, &host, &view);
        assert_ok(ferry_upload_view(buffer, in_buffer.first, memory + host.first, &view,
                                    OPTIONS(.queue = queue), &ticket));
    } else {
        copy_by_model(on_host, &host, on_device, &in_buffer, &view);
        assert_ok(ferry_download_view(memory + host.first, buffer, in_buffer.first, &view,
                                      OPTIONS(.queue = queue), &ticket));
    }
    assert_lands(ticket);
    assert_same(contents_of(buffer), on_device, in_buffer.size);
    assert_same(memory, on_host, host.size);
}

static void check_random_views(uint64_t seed, ferry_queue *queue)
{
    static const size_t element_sizes[] = {1, 2, 3, 4, 4, 8, 16, 21, 700};
    for (int round = 0; round < 30; round++) {
        size_t shape[MOST_DIMENSIONS];
        ferry_view view = {.struct_size = sizeof view,
                           .element_size = element_sizes[random_below(&seed, COUNT(element_sizes))],
                           .dimensions = random_below(&seed, MOST_DIMENSIONS + 1),
                           .shape = shape};
        for (size_t i = 0; i < view.dimensions; i++)
            shape[i] = 1 + random_below(&seed, view.dimensions > 2 ? 4 : 20);
        bool up = round % 2;
        placement host = place_randomly(&seed, &view, up);
        check_view(view, host, place_randomly(&seed, &view, !up), up, queue);
    }
}

/* Views go one way before the device's kernels have loaded, and another after. */
static void load_kernels(void)
{
    check_view(*VIEW(.element_size = 4, .dimensions = 1, .shape = (size_t[]){9}),
               (placement){{4}, 0, 36}, (placement){{8}, 0, 72}, false, new_queue());
    reclaim_kept_memory(); /* which waits for the thread that loads them */
}

TEST(random_views_match_the_model)
{
    check_random_views(1, NULL);
    load_kernels();
    check_random_views(2, NULL);
}

TEST(random_views_match_the_model_on_an_inline_queue)
{
    if (!has_capability(FERRY_CAPABILITY_STREAMS))
        skip_because("this API has no inline queues");
    load_kernels();
    check_random_views(3, new_inline_queue(0));
}

TEST(transposes_of_many_chunks_match_the_model)
{
    const size_t rows = 601;
    const size_t columns = 257;
    ferry_view view =
        *VIEW(.element_size = 12, .dimensions = 2, .shape = (size_t[]){rows, columns});
    placement by_rows = {{(ptrdiff_t)columns * 12, 12}, 0, rows * columns * 12};
    placement by_columns = {{12, (ptrdiff_t)rows * 12}, 0, by_rows.size};

    for (int round = 0; round < 4; round++) {
        check_view(view, by_rows, by_columns, round % 2, NULL);
        if (round == 1)
            load_kernels();
    }
}

TEST(a_view_without_strides_is_in_c_order_and_an_empty_one_moves_nothing)
{
    const unsigned char source[6] = {1, 2, 3, 4, 5, 6};
    unsigned char back[6] = {0};
    ferry_buffer *buffer = new_buffer(6);
    const size_t shape[] = {2, 3};
    ferry_ticket ticket = 0;
    assert_ok(ferry_upload_view(
        buffer, 0, source, VIEW(.element_size = 1, .dimensions = 2, .shape = shape), NULL, NULL));
    assert_ok(ferry_upload_view(
        buffer, 99, NULL,
        VIEW(.element_size = 1, .dimensions = 2, .shape = (size_t[]){0, SIZE_MAX}), NULL, NULL));
    assert_ok(ferry_download_view(back, buffer, 0,
                                  VIEW(.element_size = 1, .dimensions = 2, .shape = shape,
                                       .host_strides = (ptrdiff_t[]){1, 2}),
                                  NULL, &ticket));
    assert_lands(ticket);
    assert_same(back, ((unsigned char[]){1, 4, 2, 5, 3, 6}), 6);
}

TEST(views_that_overlap_or_pass_an_end_are_refused)
{
    unsigned char *host = new_host(64);
    ferry_buffer *buffer = new_buffer(64);
    const size_t shape[] = {4, 4};
    const struct {
        const ferry_view *view;
        ferry_status status;
        const char *cause;
    } cases[] = {
        {NULL, FERRY_ERROR_INVALID, "view is NULL"},
        {VIEW(.dimensions = 2, .shape = shape), FERRY_ERROR_INVALID, "element_size is 0"},
        {VIEW(.element_size = 1, .dimensions = 2), FERRY_ERROR_INVALID, "shape is NULL"},
        {VIEW(.element_size = 1, .dimensions = 65, .shape = shape), FERRY_ERROR_INVALID,
         "the most is 64"},
        {VIEW(.element_size = 5, .dimensions = 2, .shape = shape), FERRY_ERROR_OUT_OF_RANGE,
         "reaches to 80, past the end"},
        {VIEW(.element_size = 2, .dimensions = 2, .shape = (size_t[]){SIZE_MAX / 2, 2}),
         FERRY_ERROR_OUT_OF_RANGE, "overflows"},
        {VIEW(.element_size = 1, .dimensions = 1, .shape = shape,
              .buffer_strides = (ptrdiff_t[]){PTRDIFF_MIN}),
         FERRY_ERROR_OUT_OF_RANGE, "overflows"},
        {VIEW(.element_size = 1, .dimensions = 1, .shape = shape,
              .buffer_strides = (ptrdiff_t[]){-1}),
         FERRY_ERROR_OUT_OF_RANGE, "3 bytes back from offset 0"},
        {VIEW(.element_size = 1, .dimensions = 1, .shape = shape,
              .buffer_strides = (ptrdiff_t[]){0}),
         FERRY_ERROR_INVALID, "overlap"},
        {VIEW(.element_size = 2, .dimensions = 2, .shape = shape,
              .buffer_strides = (ptrdiff_t[]){7, 2}),
         FERRY_ERROR_INVALID, "overlap"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(ferry_upload_view(buffer, 0, host, cases[i].view, NULL, NULL), cases[i].status,
                     cases[i].cause);
}

TEST(blocks_move_by_their_indices_and_leave_the_rest)
{
    enum {
        SIZE = 1000,
        PITCH = 1024,
        HELD = 50
    };
    const unsigned char *source = new_random_host((size_t)HELD * SIZE, 1);
    unsigned char *expected = new_pageable((size_t)HELD * PITCH);
    ferry_buffer *buffer = new_buffer_holding(expected, (size_t)HELD * PITCH);
    unsigned char *back = new_host((size_t)4 * SIZE);
    const int64_t from[] = {49, 0, 7, 7};
    const int64_t to[] = {3, 49, 4, 0};
    ferry_ticket ticket = 0;
    assert_ok(ferry_upload_blocks(buffer, 24, source,
                                  BLOCKS(.block_size = SIZE, .count = 4, .host_indices = from,
                                         .buffer_indices = to, .buffer_pitch = PITCH,
                                         .host_blocks = HELD),
                                  NULL, NULL));
    assert_ok(ferry_download_blocks(
        back, buffer, 24,
        BLOCKS(.block_size = SIZE, .count = 4, .buffer_indices = to, .buffer_pitch = PITCH), NULL,
        &ticket));
    assert_lands(ticket);
    for (size_t i = 0; i < 4; i++) {
        memcpy(expected + 24 + to[i] * PITCH, source + from[i] * SIZE, SIZE);
        assert_same(back + i * SIZE, source + from[i] * SIZE, SIZE);
    }
    assert_same(contents_of(buffer), expected, (size_t)HELD * PITCH);
}

TEST(indices_that_repeat_or_are_out_of_range_are_refused)
{
    unsigned char *host = new_host(64);
    ferry_buffer *buffer = new_buffer(64);
    assert_fails(ferry_upload_blocks(
                     buffer, 0, host,
                     BLOCKS(.block_size = 16, .count = 2, .buffer_indices = (int64_t[]){0, 4}),
                     NULL, NULL),
                 FERRY_ERROR_OUT_OF_RANGE, "buffer_indices[1] is 4, but the buffer holds 4 blocks");
    assert_fails(ferry_download_blocks(host, buffer, 0,
                                       BLOCKS(.block_size = 16, .count = 1,
                                              .host_indices = (int64_t[]){-1}, .host_blocks = 4),
                                       NULL, NULL),
                 FERRY_ERROR_OUT_OF_RANGE, "host_indices[0] is -1");
    assert_fails(ferry_upload_blocks(
                     buffer, 0, host,
                     BLOCKS(.block_size = 16, .count = 2, .buffer_indices = (int64_t[]){1, 1}),
                     NULL, NULL),
                 FERRY_ERROR_INVALID, "buffer_indices has an index twice");
}
