/* What is particular to CUDA. */
#include "backends/cuda/device.h"
#include "object/context.h"
#include "rigs/cuda.h"
#include "support/fixture.h"

#include <pthread.h>
#include <string.h>

static void *transfer_without_a_context(void *result)
{
    static unsigned char bytes[256 * KIB];
    ferry_context *opened = NULL;
    ferry_buffer *buffer = NULL;
    ferry_ticket ticket = 0;
    CUcontext current = NULL;
    CUstreamCaptureMode mode = 0;
    ferry_open(&(ferry_open_options){.struct_size = sizeof(ferry_open_options), .device = "cuda"},
               &opened);
    ferry_buffer_create(opened, sizeof bytes, &buffer);
    ferry_upload(buffer, 0, bytes, sizeof bytes, NULL, &ticket);
    bool right = ferry_wait(ticket, FERRY_FOREVER) == FERRY_OK &&
                 ferry_cuda_context_handle(opened) == cuda_context;
    ferry_buffer_release(buffer);
    ferry_close(opened);
    cu.CtxGetCurrent(&current);
    cu.ThreadExchangeStreamCaptureMode(&mode);
    *(bool *)result = right && !current && mode == 0 &&
                      native.attach(NULL, NULL, NULL, &opened) == FERRY_ERROR_INVALID;
    return NULL;
}

TEST(open_takes_the_primary_context_and_leaves_the_thread_as_it_was)
{
    CUDA_ONLY("HIP has no contexts");
    bool right = false;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, transfer_without_a_context, &right), 0);
    pthread_join(thread, NULL);
    assert_true(right);
}

TEST(host_and_device_addresses_cannot_be_mixed_up)
{
    ferry_buffer *buffer = NULL;
    unsigned char *device_memory = cuda_alloc(MIB);
    assert_fails(native.buffer_wrap(context, new_pageable(KIB), KIB, &buffer), FERRY_ERROR_INVALID,
                 "not device memory");
    assert_fails(native.buffer_wrap(context, device_memory + 1, MIB, &buffer),
                 FERRY_ERROR_OUT_OF_RANGE, "pass the end");
    assert_fails(ferry_download(device_memory, new_buffer(KIB), 0, KIB, NULL, NULL),
                 FERRY_ERROR_INVALID, "is device memory");
}

TEST(a_range_that_the_application_pinned_in_parts_is_copied_whole)
{
    unsigned char *host = new_pageable(8 * MIB);
    const unsigned char *contents = new_random_host(8 * MIB, 1);
    const size_t starts[] = {0, 2 * MIB, 6 * MIB};
    for (size_t i = 0; i < COUNT(starts); i++)
        CU(MemHostRegister, host + starts[i], 2 * MIB, 0);
    for (ferry_route asked = FERRY_ROUTE_AUTO; asked <= FERRY_ROUTE_DRIVER; asked++) {
        memset(host, 0, 8 * MIB);
        ferry_buffer *copy = new_buffer(8 * MIB);
        download(host, new_buffer_holding(contents, 8 * MIB), 0, 8 * MIB, OPTIONS(.route = asked));
        upload(copy, 0, host, 8 * MIB, OPTIONS(.route = asked));
        assert_lands(upload(copy, 2 * MIB - 8, host + 2 * MIB - 8, 16, OPTIONS(.route = asked)));
        assert_same(contents_of(copy), contents, 8 * MIB);
    }
    assert_fails(ferry_pin(context, host, 8 * MIB, 0), FERRY_ERROR_DRIVER,
                 cuda_is_hip() ? "registered already" : "ALREADY_REGISTERED");
    for (size_t i = 0; i < COUNT(starts); i++)
        CU(MemHostUnregister, host + starts[i]);
}

TEST(a_capturing_stream_is_refused_and_its_capture_survives_our_other_work)
{
    unsigned char *host = new_host(MIB);
    ferry_buffer *buffer = new_buffer(MIB);
    CUgraph graph = NULL;
    CU(StreamBeginCapture, cuda_streams[0], 0);
    ferry_status refusal = ferry_download(host, buffer, 0, MIB, NULL, NULL);
    bool named = strstr(ferry_last_error(), "capturing");
    new_buffer(MIB);
    ferry_ticket beside = download(host, buffer, 0, MIB, OPTIONS(.queue = new_queue()));
    ferry_wait(beside, FERRY_FOREVER);
    CU(StreamEndCapture, cuda_streams[0], &graph);
    CU(GraphDestroy, graph);
    assert_status(refusal, FERRY_ERROR_UNSUPPORTED);
    assert_true(named);
    assert_lands(beside);
}

TEST(when_pinning_fails_the_copy_takes_the_slow_route_and_says_so)
{
    if (!cuda_standin_controls)
        skip_because("only the stand-in can be told to refuse");
    cuda_standin_controls->refuse_pinning(true);
    reopen((ferry_open_options){0});
    cuda_standin_controls->refuse_pinning(false);
    const unsigned char *source = new_random_host(4 * MIB, 1);
    ferry_buffer *buffer = new_buffer(4 * MIB);
    ferry_ticket ticket = upload(buffer, 0, source, 4 * MIB, NULL);
    assert_lands(ticket);
    assert_same(contents_of(buffer), source, 4 * MIB);
    assert_int_equal(info_of(ticket).route, FERRY_ROUTE_DRIVER);
    assert_string_equal(info_of(ticket).route_reason, "no staging memory could be pinned");
}

TEST(the_statistics_agree_with_the_driver_on_what_is_pinned)
{
    if (!cuda_standin_controls)
        skip_because("only the stand-in counts pinned bytes");
    close_context();
    size_t marks = 64 * KIB; /* where streams note what they have passed */
    size_t before = cuda_standin_controls->pinned_bytes();
    reopen((ferry_open_options){.staging_bytes = 4 * MIB});
    assert_lands(upload(new_buffer(16 * MIB), 0, new_host(16 * MIB), 16 * MIB, NULL));
    assert_int_equal(cuda_standin_controls->pinned_bytes() - before,
                     current_stats().staging_bytes + marks);
}

CHILD(reset_under_an_open_context)
{
    ferry_buffer *buffer = new_buffer(KIB);
    app->stop();
    assert_null(app->start());
    assert_fails(ferry_upload(buffer, 0, "text", 4, NULL, NULL), FERRY_ERROR_DEVICE_LOST, "reset");
    restart();
}

TEST(a_reset_context_is_a_lost_device)
{
    assert_int_equal(run_in_child("reset_under_an_open_context"), 0);
}

CHILD(reset_after_the_stream_has_finished)
{
    ferry_ticket tickets[200];
    ferry_buffer *buffer = new_buffer(MIB);
    unsigned char *hosts[] = {new_pageable(MIB), app->pinned_alloc(MIB)};
    for (size_t i = 0; i < COUNT(tickets); i++)
        tickets[i] = download(hosts[i % 2], buffer, 0, 4 * KIB, NULL);
    app->finish(0);
    if (cuda_standin_controls)
        app->lose_device();
    else
        CU(DevicePrimaryCtxReset, 0);
    for (size_t i = 0; i < COUNT(tickets); i++)
        assert_lands(tickets[i]);
}

TEST(a_reset_does_not_fail_what_the_stream_had_finished)
{
    if (!gf_cuda(context->device)->marks.host || context->device->only_pumps)
        skip_because("on this driver, nothing that a stream can write outlives a reset");
    assert_int_equal(run_in_child("reset_after_the_stream_has_finished"), 0);
}

TEST(the_applications_array_is_wrapped_with_its_own_shape)
{
    NEEDS(write_image);
    CUDA_ARRAY3D_DESCRIPTOR shape = {
        .Width = 100, .Format = CU_AD_FORMAT_SIGNED_INT16, .NumChannels = 2};
    CUarray array = NULL;
    ferry_image *image = NULL;
    ferry_image_info info = {.struct_size = sizeof info};
    CU(Array3DCreate, &array, &shape);
    assert_ok(ferry_cuda_image_wrap(context, array, &image));
    assert_ok(ferry_image_describe(image, &info));
    assert_true(info.format == FERRY_FORMAT_RG16 && info.width == 100 && info.height == 1);
    const unsigned char *texels = new_random_host(400, 1);
    unsigned char *back = new_pageable(400);
    ferry_ticket ticket = 0;
    app->write_image(image, 0, texels);
    assert_ok(ferry_image_download(back, 400, image, NULL, NULL, &ticket));
    ferry_image_release(image);
    assert_lands(ticket);
    assert_same(back, texels, 400);
    close_context();
    CU(ArrayDestroy, array);
}
