/* Where AMD's runtime differs from NVIDIA's driver. */
#include "backends/hip/runtime.h"
#include "object/context.h"
#include "rigs/cuda.h"
#include "support/fixture.h"

#include <gpuferry/hip.h>
#include <gpuferry/pieces.h>
#include <gpuferry/tasks.h>

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static int increment(void *stream, void *word)
{
    return app->increment(stream, word, word, 1);
}

TEST(copies_and_launches_pass_streams_that_hold_every_ordinary_hardware_queue)
{
    const unsigned char *source = new_random_host(4 * MIB, 1);
    unsigned char *back = new_pageable(4 * MIB);
    ferry_buffer *buffer = new_buffer(4 * MIB);
    ferry_queue *queue = new_queue();
    for (int stream = 0; stream < 16; stream++)
        app->hold(stream);
    upload(buffer, 0, source, 4 * MIB, OPTIONS(.queue = queue));
    assert_lands(download(back, buffer, 0, 4 * MIB, OPTIONS(.queue = queue)));
    assert_same(back, source, 4 * MIB);
    ferry_ticket launched = 0;
    assert_ok(ferry_launch(context, increment, ferry_hip_buffer_handle(buffer),
                           OPTIONS(.queue = queue), &launched));
    assert_lands(launched);
}

TEST(a_registration_of_the_applications_is_neither_doubled_nor_undone)
{
    unsigned char *host = new_pageable(MIB);
    unsigned char *inside = host + 100 * KIB;
    CU(MemHostRegister, inside, 4 * KIB, 0);
    assert_fails(ferry_pin(context, host, MIB, 0), FERRY_ERROR_DRIVER, "registered already");
    assert_ok(ferry_pin(context, inside, 4 * KIB, 0));
    assert_ok(ferry_unpin(context, inside));
    assert_ok(ferry_pin(context, host, 100 * KIB, 0));
    assert_ok(ferry_unpin(context, host));
    reclaim_kept_memory();
    ferry_ticket ticket = download(inside, new_buffer(4 * KIB), 0, 4 * KIB, NULL);
    assert_lands(ticket);
    assert_int_equal(info_of(ticket).route, FERRY_ROUTE_DIRECT);
    CU(MemHostUnregister, inside);
}

TEST(an_allocation_of_more_than_4_gib_can_be_wrapped_to_its_end)
{
    const size_t size = 4097 * MIB;
    CUdeviceptr address = 0;
    if (cu.MemAlloc(&address, size) != CUDA_SUCCESS && rig_is_hardware)
        skip_because("this device has too little memory");
    void *memory = (void *)(uintptr_t)address;
    ferry_buffer *buffer = NULL;
    assert_status(ferry_hip_buffer_wrap(context, memory, size + 1, &buffer),
                  FERRY_ERROR_OUT_OF_RANGE);
    assert_ok(ferry_hip_buffer_wrap(context, memory, size, &buffer));
    const unsigned char *source = new_random_host(MIB, 1);
    unsigned char *back = new_pageable(MIB);
    upload(buffer, size - MIB, source, MIB, NULL);
    assert_lands(download(back, buffer, size - MIB, MIB, NULL));
    assert_same(back, source, MIB);
    ferry_buffer_release(buffer);
    CU(MemFree, address);
}

TEST(rows_of_any_pitch_are_a_few_dmas)
{
    void *hsa = dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
    const atomic_size_t *dmas = dlsym(hsa, "hsa_standin_copies");
    assert_true(dmas || rig_is_hardware);
    const size_t height = 1003;
    const unsigned char *source = new_random_host(MIB, 1);
    unsigned char *back = new_pageable(MIB);
    ferry_queue *queues[] = {new_queue(), new_inline_queue(1)};
    for (size_t i = 0; i < 16; i++) {
        size_t width = 100 + i % 4;
        size_t pitch = 200 + i / 4;
        const ferry_copy_options *options = OPTIONS(.queue = queues[i % 3 == 0]);
        ferry_strides rows = {.struct_size = sizeof rows,
                              .width = width,
                              .height = height,
                              .buffer_row_pitch = pitch};
        ferry_buffer *buffer = new_buffer(1 + (height - 1) * pitch + width);
        ferry_ticket ticket = 0;
        size_t before = dmas ? *dmas : 0;
        assert_ok(ferry_upload_strided(buffer, 1, source, &rows, options, NULL));
        assert_ok(ferry_download_strided(memset(back, 0, MIB), buffer, 1, &rows, options, &ticket));
        assert_lands(ticket);
        assert_true(!dmas || *dmas - before < height / 10);
        assert_same(back, source, width * height);
        const unsigned char *contents = contents_of(buffer);
        for (size_t row = 0; row < height; row++)
            assert_same(contents + 1 + row * pitch, source + row * width, width);
    }
}

TEST(no_failure_of_ours_is_left_for_the_application_to_find)
{
    gf_cuda_range range;
    assert_ok(gf_cuda_find_range(&gf_amd, new_pageable(KIB), &range));
    assert_int_equal(gf_hip.GetLastError(), hipSuccess);
    assert_fails(GF_CU_WITH(&gf_amd, MemAlloc, &(CUdeviceptr){0}, (size_t)1 << 50),
                 FERRY_ERROR_NO_MEMORY, "hipMalloc failed");
    assert_int_equal(gf_hip.GetLastError(), hipSuccess);
}

/* The feeder's counters take days to get there, so this plays its part. */
TEST(a_wait_just_past_the_counters_wrap_holds_the_stream)
{
    gf_device *amd = context->device;
    gf_stream *stream = (gf_stream *)cuda_streams[1];
    gf_pinned memory = {.use = GF_PINNED_ALLOCATION, .size = 4 * KIB};
    assert_ok(gf_hip_backend.pinned_create(amd, &memory));
    _Atomic uint32_t *counters = (_Atomic uint32_t *)memory.host;
    gf_handshake handshake = {.memory = &memory, .credit_at = sizeof *counters};
    counters[1] = UINT32_MAX - 3;
    assert_ok(gf_cuda_streams.signal(amd, stream, &handshake, 1, &(uint32_t){2}));
    await(counters[0] == 1);
    for (uint32_t credit = UINT32_MAX - 1; credit != 2; credit++) {
        counters[1] = credit;
        sleep_ms(10);
        assert_int_equal(gf_hip.StreamQuery((hipStream_t)stream), hipErrorNotReady);
    }
    counters[1] = 2;
    app->finish(1);
    gf_hip_backend.pinned_destroy(amd, &memory);
}

static void *finish_stream(void *unused)
{
    app->finish(1);
    return unused;
}

TEST(following_a_stream_that_another_thread_waits_for_does_not_wait)
{
    if (GF_HIP_MAJOR(gf_hip.version) < 6)
        skip_because("on ROCm 5 every call on that stream waits");
    ferry_queue *queue = new_tied_queue(1, 0);
    ferry_buffer *buffer = new_buffer(MIB);
    unsigned char *host = new_pageable(MIB);
    pthread_t thread;
    app->hold(1);
    app->fill(1, buffer, 0, MIB, 0x33);
    assert_int_equal(pthread_create(&thread, NULL, finish_stream, NULL), 0);
    sleep_ms(50);
    ferry_ticket ticket = download(host, buffer, 0, MIB, OPTIONS(.queue = queue));
    ferry_status before = ferry_poll(ticket);
    app->release(1);
    pthread_join(thread, NULL);
    assert_status(before, FERRY_PENDING);
    assert_lands(ticket);
    assert_all(host, 0x33, MIB);
}

typedef struct downloader {
    pthread_t thread;
    const unsigned char *device_memory;
    const unsigned char *expected;
    unsigned char *pinned;
    unsigned char *pageable;
    size_t wrong;
} downloader;

static void *download_and_synchronize(void *argument)
{
    downloader *own = argument;
    for (size_t at = 0; at < 2000; at++) {
        const unsigned char *source = own->device_memory + at;
        size_t size = at % 2 ? 4 * KIB : 512 * KIB;
        ferry_ticket ticket = 0;
        own->wrong += ferry_hip_memcpy(own->pinned, source, size) != FERRY_OK ||
                      memcmp(own->pinned, own->expected + at, size) != 0;
        own->wrong +=
            ferry_hip_memcpy_async(own->pageable, source, size, NULL, &ticket) != FERRY_OK ||
            gf_hip.StreamSynchronize(NULL) != hipSuccess ||
            ferry_wait(ticket, FERRY_FOREVER) != FERRY_OK ||
            memcmp(own->pageable, own->expected + at, size) != 0;
    }
    return NULL;
}

/* HIP 5.2 then takes the stream for idle, though another thread has just added to it. */
TEST(downloads_are_right_while_other_threads_synchronize_their_stream)
{
    const unsigned char *source = new_random_host(MIB, 6);
    unsigned char *device_memory = cuda_alloc(MIB);
    assert_ok(ferry_hip_memcpy(device_memory, source, MIB));
    downloader threads[3];
    for (size_t i = 0; i < COUNT(threads); i++) {
        threads[i] = (downloader){.device_memory = device_memory + 2000 * i,
                                  .expected = source + 2000 * i,
                                  .pinned = app->pinned_alloc(MIB),
                                  .pageable = new_pageable(MIB)};
    }
    for (downloader *own = threads; own < threads + COUNT(threads); own++)
        assert_int_equal(pthread_create(&own->thread, NULL, download_and_synchronize, own), 0);
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT(threads); i++) {
        pthread_join(threads[i].thread, NULL);
        wrong += threads[i].wrong;
    }
    assert_int_equal(wrong, 0);
}

static void *release_later(void *unused)
{
    sleep_ms(100);
    app->release(1);
    app->release(2);
    return unused;
}

TEST(a_third_stream_goes_to_the_driver_and_keeps_its_order)
{
    ferry_buffer *buffer = new_buffer(3 * MIB);
    unsigned char *host = new_pageable(3 * MIB);
    ferry_queue *queues[] = {new_inline_queue(1), new_inline_queue(2), new_inline_queue(3)};
    ferry_ticket tickets[COUNT(queues)];
    pthread_t thread;
    app->hold(1);
    app->hold(2);
    for (size_t i = 0; i < COUNT(queues); i++) {
        if (i == 2) /* which may share a hardware queue with the others */
            assert_int_equal(pthread_create(&thread, NULL, release_later, NULL), 0);
        app->fill(1 + (int)i, buffer, i * MIB, MIB, (unsigned char)(1 + i));
        tickets[i] = download(host + i * MIB, buffer, i * MIB, MIB, OPTIONS(.queue = queues[i]));
    }
    pthread_join(thread, NULL);
    for (size_t i = 0; i < COUNT(queues); i++) {
        assert_lands(tickets[i]);
        assert_all(host + i * MIB, (unsigned char)(1 + i), MIB);
        assert_int_equal(info_of(tickets[i]).route,
                         i < 2 ? FERRY_ROUTE_STAGED : FERRY_ROUTE_DRIVER);
    }
}

TEST(the_threads_own_stream_takes_pageable_copies)
{
    hipStream_t own = (hipStream_t)CU_STREAM_PER_THREAD;
    unsigned char *memory = cuda_alloc(MIB);
    const unsigned char *source = new_random_host(MIB, 1);
    unsigned char *back = new_pageable(MIB);
    ferry_ticket ticket = 0;
    assert_ok(ferry_hip_memcpy_async(memory, source, MIB, own, NULL));
    assert_ok(ferry_hip_memcpy_async(back, memory, MIB, own, &ticket));
    assert_lands(ticket);
    assert_same(back, source, MIB);
}

TEST(attaching_checks_the_device_and_handles_are_hips_alone)
{
    ferry_context *attached = NULL;
    ferry_queue *queue = NULL;
    ferry_image *image = NULL;
    ferry_image_info shape = {.struct_size = sizeof shape, .format = FERRY_FORMAT_R8, .width = 1};
    assert_fails(ferry_hip_attach(1000, NULL, NULL, &attached), FERRY_ERROR_OUT_OF_RANGE,
                 "the last HIP device is hip:");
    assert_fails(ferry_hip_attach(-2, NULL, NULL, &attached), FERRY_ERROR_OUT_OF_RANGE, "the last");
    assert_ok(ferry_hip_attach(0, (hipStream_t)cuda_streams[2], NULL, &attached));
    assert_int_equal(ferry_hip_device_handle(attached), 0);
    assert_ok(ferry_close(attached));
    assert_null(ferry_cuda_context_handle(context));
    assert_null(ferry_cuda_buffer_handle(new_buffer(1)));
    assert_true(ferry_cuda_queue_create(context, NULL, NULL, &queue) < 0);
    assert_status(ferry_image_create(context, &shape, &image), FERRY_ERROR_UNSUPPORTED);
}
