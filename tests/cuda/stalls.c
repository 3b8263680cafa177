/* Calls that must not wait for the application's kernels, for which a held stream stands in. */
#include "object/context.h"
#include "rigs/cuda.h"
#include "support/fixture.h"
#include "support/process.h"

#include <gpuferry/pieces.h>

#include <string.h>

CHILD(copy_first_beside_a_held_stream)
{
    unsigned char *memory = cuda_alloc(MIB);
    const unsigned char *source = new_random_host(MIB, 1);
    unsigned char *back = new_pageable(MIB);
    ferry_context *attached = NULL;
    ferry_buffer *buffer = NULL;
    app->hold(5);
    assert_ok(native.copy(memory, source, MIB));
    assert_ok(native.copy_async(back, memory, MIB / 2, cuda_streams[1], NULL));
    assert_ok(native.attach(NULL, cuda_streams[1], NULL, &attached));
    assert_ok(native.buffer_wrap(attached, memory, MIB, &buffer));
    assert_lands(download(back + MIB / 2, buffer, MIB / 2, MIB / 2, NULL));
    assert_same(back, source, MIB);
    app->release(5);
    ferry_buffer_release(buffer);
    assert_ok(ferry_close(attached));
}

TEST(a_first_flat_copy_waits_for_no_other_stream)
{
    if (rig_is_hardware)
        skip_because("streams share hardware queues; benchmarks/stalls.c shows this on a GPU");
    assert_int_equal(run_in_child("copy_first_beside_a_held_stream"), 0);
}

/* The driver takes such uploads without blocking, so a program may hold the streams meanwhile. */
CHILD(copy_a_little_on_many_held_streams)
{
    const size_t size = 64 * KIB;
    const size_t count = 16;
    unsigned char *memory = cuda_alloc(count * size);
    const unsigned char *source = new_random_host(count * size, 1);
    unsigned char *back = new_pageable(count * size);
    for (size_t i = 0, at = 0; i < count; i++, at += size) {
        app->hold((int)i + 1);
        assert_ok(native.copy_async(memory + at, source + at, size, cuda_streams[i + 1], NULL));
        assert_ok(native.copy_async(back + at, memory + at, size, cuda_streams[i + 1], NULL));
    }
    for (size_t i = count; i > 0; i--)
        app->release((int)i);
    assert_int_equal(cu.CtxSynchronize(), CUDA_SUCCESS);
    assert_same(back, source, count * size);
}

TEST(small_copies_on_many_held_streams_do_not_wait_for_the_kernels_to_load)
{
    if (context->device->only_pumps || !has_capability(FERRY_CAPABILITY_STAGES_INLINE))
        skip_because("this machine's streams cannot wait on memory without a kernel");
    assert_int_equal(run_in_child("copy_a_little_on_many_held_streams"), 0);
}

/* One worker likes chunks so small that these would fill the stream's queue. */
CHILD(copy_much_on_a_held_stream_with_one_worker)
{
    const size_t size = 64 * MIB;
    unsigned char *memory = cuda_alloc(size);
    const unsigned char *source = new_random_host(size, 1);
    unsigned char *back = new_pageable(size);
    set_variable("GPUFERRY_THREADS", "1");
    close_context();
    app->hold(1);
    for (int i = 0; i < 8; i++)
        assert_ok(native.copy_async(memory, source, size, cuda_streams[1], NULL));
    assert_ok(native.copy_async(back, memory, size, cuda_streams[1], NULL));
    app->release(1);
    assert_int_equal(cu.CtxSynchronize(), CUDA_SUCCESS);
    assert_same(back, source, size);
}

TEST(a_held_stream_has_room_for_long_copies_by_one_worker)
{
    if (context->device->only_pumps || !has_capability(FERRY_CAPABILITY_STAGES_INLINE))
        skip_because("this machine's streams cannot wait on memory without a kernel");
    assert_int_equal(run_in_child("copy_much_on_a_held_stream_with_one_worker"), 0);
}

TEST(rows_and_many_streams_are_right_before_the_kernels_have_loaded)
{
    ferry_context *attached = NULL;
    ferry_buffer *buffer = NULL;
    unsigned char *memory = cuda_alloc(8 * MIB);
    const unsigned char *source = new_random_host(8 * MIB, 1);
    unsigned char *back = new_pageable(8 * MIB);
    ferry_strides rows = {
        .struct_size = sizeof rows, .width = 1001, .height = 3000, .buffer_row_pitch = 2048};
    assert_ok(native.attach(NULL, cuda_streams[1], NULL, &attached));
    assert_ok(native.buffer_wrap(attached, memory, 8 * MIB, &buffer));
    assert_ok(ferry_upload_strided(buffer, 0, source, &rows, NULL, NULL));
    assert_ok(ferry_download_strided(back, buffer, 0, &rows, NULL, NULL));
    ferry_buffer_release(buffer);
    assert_ok(ferry_close(attached));
    assert_same(back, source, 1001 * 3000);

    for (size_t i = 0; i < 8; i++) {
        CUstream stream = cuda_streams[1 + i];
        assert_ok(native.copy_async(memory + i * MIB, source + i * MIB, MIB, stream, NULL));
        assert_ok(native.copy_async(back + i * MIB, memory + i * MIB, MIB, stream, NULL));
    }
    assert_int_equal(cu.CtxSynchronize(), CUDA_SUCCESS);
    assert_same(back, source, 8 * MIB);
}

TEST(releases_make_no_call_that_waits_for_the_device)
{
    if (!cuda_standin_controls)
        skip_because("only the stand-in counts such calls");
    ferry_image_info info = {.struct_size = sizeof info, .format = FERRY_FORMAT_R8, .width = 64};
    size_t waits = cuda_standin_controls->device_waits();
    size_t objects = 0;
    for (int round = 0; round < 50; round++) {
        ferry_buffer *buffer = NULL;
        void *pinned = NULL;
        assert_ok(ferry_buffer_create(context, MIB - (size_t)round, &buffer));
        assert_int_equal(ferry_buffer_size(buffer), MIB - (size_t)round);
        assert_ok(ferry_host_alloc(context, MIB, &pinned));
        ferry_buffer_release(buffer);
        assert_ok(ferry_host_free(context, pinned));
        objects = round ? objects : app->live_objects();
    }
    assert_int_equal(app->live_objects(), objects);
    ferry_image *image = NULL;
    assert_ok(ferry_image_create(context, &info, &image));
    ferry_image_release(image);
    sleep_ms(20);
    assert_int_equal(cuda_standin_controls->device_waits(), waits);
}

TEST(memory_that_a_kernel_may_still_use_is_not_handed_out_again)
{
    ferry_buffer *first = NULL;
    assert_ok(ferry_buffer_create(context, MIB, &first));
    void *address = native.buffer_handle(first);
    ferry_buffer_release(first);
    assert_ptr_not_equal(native.buffer_handle(new_buffer(MIB)), address);
}
