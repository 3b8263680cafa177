/* The calls that take no context. */
#include "rigs/cuda.h"
#include "support/fixture.h"

#include <pthread.h>
#include <string.h>

static void round_trip_through_every_kind(size_t size)
{
    const unsigned char *source = new_random_host(size, size);
    unsigned char *first = cuda_alloc(size + 1);
    unsigned char *second = cuda_alloc(size);
    unsigned char *pinned = app->pinned_alloc(size);
    unsigned char *back = new_pageable(size);
    unsigned char *again = new_pageable(size);
    assert_ok(native.copy(first + 1, source, size));
    assert_ok(native.copy(second, first + 1, size));
    assert_ok(native.copy(pinned, second, size));
    assert_same(pinned, source, size);
    assert_ok(native.copy(back, second, size));
    assert_ok(native.copy(again, back, size));
    assert_same(again, source, size);
}

TEST(memcpy_finds_its_own_direction)
{
    round_trip_through_every_kind(3);
    round_trip_through_every_kind(9 * MIB + 1);
    assert_ok(native.copy(NULL, NULL, 0));
}

/* Timing decides who makes each of these, and the driver may get only the start of one. */
TEST(memcpy_is_right_whoever_copies)
{
    const size_t sizes[] = {100 * KIB + 1, 8 * MIB + 3};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const unsigned char *source = new_random_host(sizes[i] + 8, i);
        unsigned char *device_memory = cuda_alloc(sizes[i]);
        unsigned char *back = new_random_host(sizes[i], 9);
        for (size_t shift = 0; shift < 8; shift++) {
            assert_ok(native.copy(device_memory, source + shift, sizes[i]));
            assert_ok(native.copy(back, device_memory, sizes[i]));
            assert_same(back, source + shift, sizes[i]);
        }
    }
}

static void *release_later(void *unused)
{
    (void)unused;
    sleep_ms(50);
    app->release(1);
    return NULL;
}

TEST(memcpy_waits_for_the_legacy_stream)
{
    unsigned char *device_memory = cuda_alloc(MIB);
    unsigned char *host = new_pageable(MIB);
    assert_ok(native.copy(device_memory, host, MIB));
    cuda_hold(NULL, 1);
    CU(MemsetD8Async, (uintptr_t)device_memory, 0x66, MIB, NULL);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, release_later, NULL), 0);
    ferry_status status = native.copy(host, device_memory, MIB);
    pthread_join(thread, NULL);
    assert_ok(status);
    assert_all(host, 0x66, MIB);
}

/* The driver reads a small pageable source within its call, whatever is ahead of it. */
TEST(a_copy_that_goes_to_the_driver_reads_what_an_earlier_download_brings)
{
    const size_t size = 4 * KIB;
    unsigned char *first = cuda_alloc(size);
    unsigned char *second = cuda_alloc(size);
    unsigned char *host = new_pageable(size);
    unsigned char *found = new_pageable(size);
    for (unsigned char way = 1; way <= 3; way++) {
        pthread_t thread;
        cuda_hold(NULL, 1);
        CU(MemsetD8Async, (uintptr_t)first, way, size, NULL);
        assert_int_equal(pthread_create(&thread, NULL, release_later, NULL), 0);
        ferry_status download = native.copy_async(host, first, size, NULL, NULL);
        ferry_status status = way == 3 ? native.copy_async(found, host, size, NULL, NULL)
                                       : native.copy(way == 1 ? second : found, host, size);
        pthread_join(thread, NULL);
        assert_ok(download);
        assert_ok(status);
        CU(StreamSynchronize, NULL);
        if (way == 1)
            assert_ok(native.copy(found, second, size));
        assert_all(found, way, size);
    }
}

TEST(memcpy_refuses_bad_addresses)
{
    unsigned char *host = new_pageable(2 * MIB);
    assert_fails(native.copy(NULL, host, 1), FERRY_ERROR_INVALID, "destination is NULL");
    assert_fails(native.copy(host, cuda_alloc(MIB), 2 * MIB), FERRY_ERROR_OUT_OF_RANGE,
                 "pass the end");
}

CHILD(copy_before_and_after_a_reset)
{
    round_trip_through_every_kind(MIB);
    restart();
    round_trip_through_every_kind(MIB);
}

TEST(memcpy_works_again_after_a_device_reset)
{
    assert_int_equal(run_in_child("copy_before_and_after_a_reset"), 0);
}

TEST(memcpy_async_keeps_the_order_of_the_default_streams)
{
    size_t size = 3 * MIB + 1;
    const CUstream streams[] = {NULL, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD, cuda_streams[1]};
    unsigned char *first = cuda_alloc(size);
    unsigned char *second = cuda_alloc(size);
    unsigned char *pinned = app->pinned_alloc(size);
    unsigned char *host = new_pageable(size);
    assert_ok(native.copy(first, host, 1));
    for (size_t i = 0; i < COUNT(streams); i++) {
        if (streams[i] == CU_STREAM_PER_THREAD && cuda_is_hip())
            continue; /* ROCm 5 cannot hold it; the HIP suite has its test */
        ferry_ticket pageable = 0;
        ferry_ticket last = 0;
        cuda_hold(streams[i], 1);
        CU(MemsetD8Async, (uintptr_t)first, (unsigned char)(i + 1), size, streams[i]);
        assert_ok(native.copy_async(host, first, size, streams[i], &pageable));
        assert_ok(native.copy_async(second, host, size, streams[i], NULL));
        assert_ok(native.copy_async(pinned, second, size, streams[i], &last));
        assert_status(ferry_poll(pageable), FERRY_PENDING);
        app->release(1);
        assert_lands(last);
        assert_all(pinned, (unsigned char)(i + 1), size);
        assert_lands(pageable);
        assert_int_equal(info_of(pageable).route, FERRY_ROUTE_STAGED);
    }
}

typedef struct downloader {
    pthread_t thread;
    CUstream stream;
    const unsigned char *device_memory;
    const unsigned char *expected;
    unsigned char *host;
    size_t first_round;
    size_t wrong;
} downloader;

static void *download_in_turn(void *argument)
{
    static const size_t sizes[] = {1, 4 * KIB, 100 * KIB + 1, 512 * KIB, 512 * KIB + 1};
    downloader *own = argument;
    own->wrong = cu.CtxPushCurrent(cuda_context) != CUDA_SUCCESS;
    for (size_t round = own->first_round; round < own->first_round + 200; round++) {
        size_t size = sizes[round % COUNT(sizes)];
        own->wrong += native.copy_async(own->host, own->device_memory + round, size, own->stream,
                                        NULL) != FERRY_OK ||
                      cu.StreamSynchronize(own->stream) != CUDA_SUCCESS ||
                      memcmp(own->host, own->expected + round, size) != 0;
    }
    own->wrong += cu.CtxPopCurrent(&(CUcontext){NULL}) != CUDA_SUCCESS;
    return NULL;
}

/* One that finds its stream idle may end within its call, and the next then takes the same slot. */
TEST(short_downloads_from_threads_that_share_a_stream_keep_their_own_bytes)
{
    const unsigned char *source = new_random_host(MIB, 5);
    unsigned char *device_memory = cuda_alloc(MIB);
    assert_ok(native.copy(device_memory, source, MIB));
    downloader threads[3];
    for (size_t i = 0; i < COUNT(threads); i++) {
        threads[i] = (downloader){.stream = cuda_streams[i / 2],
                                  .device_memory = device_memory,
                                  .expected = source,
                                  .host = new_pageable(MIB),
                                  .first_round = 1001 * i};
    }
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i].thread, NULL, download_in_turn, &threads[i]),
                         0);
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT(threads); i++) {
        pthread_join(threads[i].thread, NULL);
        wrong += threads[i].wrong;
    }
    assert_int_equal(wrong, 0);
}

TEST(a_capturing_stream_takes_pinned_copies_and_refuses_pageable_ones)
{
    unsigned char *device_memory = cuda_alloc(KIB);
    unsigned char *pinned = app->pinned_alloc(KIB);
    unsigned char *host = new_pageable(KIB);
    ferry_ticket ticket = 1;
    CUgraph graph = NULL;
    CU(StreamBeginCapture, cuda_streams[1], 0);
    ferry_status captured = native.copy_async(device_memory, pinned, KIB, cuda_streams[1], &ticket);
    ferry_status refused = native.copy_async(device_memory, host, KIB, cuda_streams[1], NULL);
    CU(StreamEndCapture, cuda_streams[1], &graph);
    CU(GraphDestroy, graph);
    assert_ok(captured);
    assert_int_equal(ticket, 0);
    assert_fails(refused, FERRY_ERROR_UNSUPPORTED, "capturing");
}
