/* Stream-ordered copies beside all that has deadlocked other designs. ROUNDS sets how many times.
 */
#include "rigs/cuda.h"
#include "support/fixture.h"

#include <stdlib.h>
#include <string.h>

static long rounds(void)
{
    const char *text = getenv("ROUNDS");
    return text ? strtol(text, NULL, 10) : 3;
}

/* Checks and wipes a byte in every page, and so every piece, which is quick enough for many rounds.
 */
static void check_pages(unsigned char *host, size_t size, unsigned char value)
{
    for (size_t at = 0; at < size; at += 4 * KIB) {
        assert_int_equal(host[at], value);
        host[at] = 0;
    }
}

static void do_everyday_things(void *word)
{
    CUdeviceptr memory = 0;
    void *pinned = NULL;
    CU(MemAlloc, &memory, MIB);
    CU(MemHostAlloc, &pinned, 4 * KIB, 0);
    CU(MemFree, memory);
    CU(MemFreeHost, pinned);
    assert_int_equal(cuda_increment(cuda_load_kernel(), cuda_streams[0], word, word, 1, 0), 0);
}

TEST(copies_finish_while_the_application_allocates_frees_loads_and_chains_streams)
{
    size_t size = scaled(256 * MIB);
    unsigned char *host = new_pageable(size);
    unsigned char *chained = app->pinned_alloc(64);
    unsigned char *first = cuda_alloc(size);
    unsigned char *second = cuda_alloc(size);
    void *word = cuda_alloc(4);
    CUevent landed = NULL;
    CU(EventCreate, &landed, CU_EVENT_DISABLE_TIMING);
    for (long round = 0; round < rounds(); round++) {
        unsigned char value = (unsigned char)(1 + round % 255);
        CU(MemsetD8Async, (uintptr_t)first, value, size, cuda_streams[1]);
        assert_ok(native.copy_async(host, first, size, cuda_streams[1], NULL));
        assert_ok(native.copy_async(second, host, size, cuda_streams[1], NULL));
        CU(EventRecord, landed, cuda_streams[1]);
        for (size_t i = 0; i < 64; i++) {
            CU(StreamWaitEvent, cuda_streams[2 + i], landed, 0);
            CU(MemcpyDtoHAsync, chained + i, (uintptr_t)second + size - 1 - i * (size / 64), 1,
               cuda_streams[2 + i]);
        }
        if (round % 2 == 0)
            do_everyday_things(word);
        else
            assert_int_equal(cuda_increment(cuda_load_kernel(), cuda_streams[0], word, word, 1, 0),
                             0);
        assert_int_equal(cu.CtxSynchronize(), CUDA_SUCCESS);
        assert_all(chained, value, 64);
        check_pages(host, size, value);
    }
}

TEST(a_held_stream_takes_four_budgets_and_then_64_streams_finish_in_reverse)
{
    size_t each = rig_is_hardware ? 64 * MIB : 256 * KIB;
    unsigned char *host = new_pageable(64 * each);
    unsigned char *device_memory = cuda_alloc(64 * each);
    unsigned char *words = cuda_alloc(64 * 4);
    CUfunction kernel = cuda_load_kernel();
    ferry_buffer *other = new_buffer(each);
    assert_ok(native.copy(host, device_memory, 1));
    for (long round = 0; round < rounds(); round++) {
        unsigned char value = (unsigned char)(1 + round % 255);
        app->hold(1);
        CU(MemsetD8Async, (uintptr_t)device_memory, value, 64 * each, cuda_streams[1]);
        assert_ok(native.copy_async(host, device_memory, 8 * each, cuda_streams[1], NULL));
        assert_lands(upload(other, 0, host + 8 * each, each, NULL));
        app->release(1);
        app->finish(1);
        check_pages(host, 8 * each, value);

        ferry_ticket tickets[64];
        for (size_t i = 0; i < 64; i++) {
            CUstream stream = cuda_streams[1 + i];
            assert_int_equal(cuda_increment(kernel, stream, words + 4 * i, words + 4 * i, 1,
                                            (unsigned)(64 - i) * 20000),
                             0);
            assert_ok(native.copy_async(host + i * each, device_memory + i * each, each, stream,
                                        &tickets[i]));
        }
        assert_int_equal(cu.CtxSynchronize(), CUDA_SUCCESS);
        check_pages(host, 64 * each, value);
        for (size_t i = 0; i < 64; i++)
            assert_lands(tickets[i]);
    }
}
