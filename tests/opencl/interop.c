/* What is particular to OpenCL. */
#include "api/api.h"
#include "backends/opencl/device.h"
#include "rigs/opencl.h"
#include "support/fixture.h"

#include <gpuferry/cuda.h>
#include <gpuferry/pieces.h>

#include <string.h>

TEST(native_handles_come_back_out)
{
    assert_ptr_equal(ferry_opencl_context_handle(context), opencl_context);
    assert_ptr_equal(ferry_opencl_device_handle(context), opencl_device);
    assert_null(ferry_cuda_context_handle(context));
    assert_null(ferry_cuda_buffer_handle(new_buffer(1)));
    ferry_queue *queue = NULL;
    assert_fails(ferry_cuda_queue_create(context, NULL, NULL, &queue), FERRY_ERROR_INVALID,
                 "the context is on opencl");
}

TEST(the_device_can_be_opened_by_the_id_that_it_reports)
{
    ferry_context *opened = NULL;
    ferry_open_options options = {.struct_size = sizeof options, .device = device.id};
    assert_ok(ferry_open(&options, &opened));
    assert_ptr_equal(ferry_opencl_device_handle(opened), opencl_device);

    ferry_buffer *buffer = NULL;
    ferry_queue *queue = NULL;
    assert_fails(ferry_opencl_buffer_wrap(opened, opencl_alloc(0, KIB), &buffer),
                 FERRY_ERROR_INVALID, "another OpenCL context");
    assert_fails(ferry_opencl_queue_create(opened, opencl_queues[1], NULL, &queue),
                 FERRY_ERROR_INVALID, "another OpenCL context");
    assert_ok(ferry_close(opened));
}

TEST(a_wrapped_buffer_outlives_the_applications_reference)
{
    cl_mem memory = clCreateBuffer(opencl_context, 0, MIB, NULL, NULL);
    ferry_buffer *buffer = NULL;
    assert_ok(ferry_opencl_buffer_wrap(context, memory, &buffer));
    CL(ReleaseMemObject, memory);
    const unsigned char *source = new_random_host(MIB, 1);
    assert_lands(upload(buffer, 0, source, MIB, NULL));
    assert_same(contents_of(buffer), source, MIB);
    ferry_buffer_release(buffer);
}

TEST(a_buffer_that_the_host_may_not_touch_is_refused)
{
    ferry_buffer *buffer = NULL;
    assert_fails(
        ferry_opencl_buffer_wrap(context, opencl_alloc(CL_MEM_HOST_NO_ACCESS, KIB), &buffer),
        FERRY_ERROR_INVALID, "CL_MEM_HOST_NO_ACCESS");
}

TEST(a_failed_event_fails_its_ticket_and_dependants_but_not_the_context)
{
    unsigned char *host = new_host(KIB);
    ferry_buffer *buffer = new_buffer_holding(new_random_host(KIB, 1), KIB);
    cl_event event = clCreateUserEvent(opencl_context, NULL);
    ferry_ticket gate = 0;
    assert_ok(ferry_opencl_ticket_from_event(context, event, &gate));
    ferry_ticket ticket = download(host, buffer, 0, KIB, OPTIONS(.after = &gate, .after_count = 1));
    CL(SetUserEventStatus, event, -1234);
    CL(ReleaseEvent, event);
    assert_fails(ferry_wait(ticket, FERRY_FOREVER), FERRY_ERROR_DEPENDENCY, "-1234");
    assert_fails(ferry_poll(gate), FERRY_ERROR_DRIVER, "-1234");
    assert_all(host, 0, KIB);
    assert_lands(download(host, buffer, 0, KIB, NULL));
}

TEST(the_applications_image_is_wrapped_with_its_own_shape)
{
    unsigned char *texels = new_random_host(7 * 5 * 4, 1);
    unsigned char *back = new_pageable(7 * 5 * 4);
    cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 7, .image_height = 5};
    cl_mem memory = clCreateImage(opencl_context, CL_MEM_COPY_HOST_PTR,
                                  &(cl_image_format){CL_BGRA, CL_UNORM_INT8}, &shape, texels, NULL);
    ferry_image *image = NULL;
    ferry_image_info info = {.struct_size = sizeof info};
    ferry_ticket ticket = 0;
    assert_fails(ferry_opencl_image_wrap(context, opencl_alloc(0, KIB), &image),
                 FERRY_ERROR_INVALID, "buffer");
    assert_ok(ferry_opencl_image_wrap(context, memory, &image));
    CL(ReleaseMemObject, memory);
    assert_ok(ferry_image_describe(image, &info));
    assert_true(info.format == FERRY_FORMAT_BGRA8 && info.width == 7 && info.height == 5);
    assert_ok(ferry_image_download(back, 7 * 5 * 4, image, NULL, NULL, &ticket));
    ferry_image_release(image);
    assert_lands(ticket);
    assert_same(back, texels, 7 * 5 * 4);
}

TEST(a_download_through_one_wrapper_does_not_pass_an_upload_through_another)
{
    const unsigned char *texels = new_random_host(KIB, 1);
    unsigned char *back = new_pageable(KIB);
    ferry_image *first =
        new_image((ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 16, .height = 16});
    ferry_image *second = NULL;
    assert_ok(ferry_opencl_image_wrap(context, ferry_opencl_image_handle(first), &second));
    ferry_queue *queue = new_queue();
    ferry_ticket ticket = held_ticket();
    assert_ok(ferry_image_upload(first, NULL, texels, KIB,
                                 OPTIONS(.queue = queue, .after = &ticket, .after_count = 1),
                                 NULL));
    assert_ok(ferry_image_download(back, KIB, second, NULL, OPTIONS(.queue = queue), &ticket));
    ferry_image_release(second);
    app->release(0);
    assert_lands(ticket);
    assert_same(back, texels, KIB);
}

TEST(no_user_event_goes_into_the_applications_queue)
{
    cl_event event = clCreateUserEvent(opencl_context, NULL);
    ferry_ticket gate = 0;
    assert_ok(ferry_opencl_ticket_from_event(context, event, &gate));
    assert_fails(
        ferry_upload(new_buffer(4), 0, "text", 4,
                     OPTIONS(.queue = new_inline_queue(1), .after = &gate, .after_count = 1), NULL),
        FERRY_ERROR_INVALID, "user event");
    CL(SetUserEventStatus, event, CL_COMPLETE);
    CL(ReleaseEvent, event);
}

TEST(small_pieces_are_gathered_by_a_kernel_once_it_is_built)
{
    size_t count = 3000;
    size_t size = count * 100;
    const gf_opencl_device *inside = gf_opencl(gf_context_device(context, &gf_opencl_backend));
    unsigned char *source = new_random_host(size, 1);
    ferry_piece *pieces = (ferry_piece *)new_pageable(count * sizeof *pieces);
    for (int built = 0; built < 2; built++) {
        unsigned char *expected = new_pageable(size);
        unsigned char *back = new_pageable(size);
        ferry_buffer *buffer = new_buffer_holding(expected, size);
        for (size_t i = 0; i < count; i++) {
            pieces[i] =
                (ferry_piece){buffer, i * 100 + i % 7, source + i * 100 + i % 7, 1 + i % 90};
            memcpy(expected + pieces[i].offset, pieces[i].host, pieces[i].size);
        }
        ferry_ticket ticket = 0;
        assert_ok(ferry_upload_batch(context, pieces, count, NULL, NULL));
        for (size_t i = 0; i < count; i++)
            pieces[i].host = back + pieces[i].offset;
        assert_ok(ferry_download_batch(context, pieces, count, NULL, &ticket));
        assert_lands(ticket);
        assert_same(contents_of(buffer), expected, size);
        assert_same(back, expected, size);

        ferry_strides rows = {
            .struct_size = sizeof rows, .width = 3, .height = count, .buffer_row_pitch = 100};
        assert_ok(ferry_download_strided(back, buffer, 5, &rows, NULL, &ticket));
        assert_lands(ticket);
        for (size_t i = 0; i < count; i++)
            assert_same(back + 3 * i, expected + 5 + 100 * i, 3);
        await(inside->base.has_kernels);
    }
}

TEST(an_image_upload_sends_what_the_queues_own_read_ahead_of_it_will_bring)
{
    if (!default_queue_is_inline())
        skip_because("the default queue only follows its stream here");
    const unsigned char *contents = new_random_host(MIB, 1);
    ferry_buffer *buffer = new_buffer_holding(contents, MIB);
    ferry_image *image =
        new_image((ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 512, .height = 512});
    unsigned char *between = new_pageable(MIB);
    unsigned char *back = new_pageable(MIB);
    ferry_ticket ticket = 0;
    app->hold(0);
    CL(EnqueueReadBuffer, opencl_queues[0], ferry_opencl_buffer_handle(buffer), CL_FALSE, 0, MIB,
       between, 0, NULL, NULL);
    assert_ok(ferry_image_upload(image, NULL, between, MIB, NULL, NULL));
    assert_ok(ferry_image_download(back, MIB, image, NULL, NULL, &ticket));
    app->release(0);
    assert_lands(ticket);
    assert_same(back, contents, MIB);
}

TEST(a_download_to_a_buffers_own_host_memory_undoes_no_later_work)
{
    if (!default_queue_is_inline())
        skip_because("the default queue only follows its stream here");
    size_t size = 4 * MIB;
    unsigned char *host = new_pageable(size);
    cl_mem memory = clCreateBuffer(opencl_context, CL_MEM_USE_HOST_PTR, size, host, NULL);
    ferry_buffer *buffer = NULL;
    assert_ok(ferry_opencl_buffer_wrap(context, memory, &buffer));
    CL(ReleaseMemObject, memory);
    app->fill(0, buffer, 0, size, 1);
    ferry_ticket ticket = download(host, buffer, 0, size, NULL);
    app->fill(0, buffer, 0, size, 2);
    assert_lands(ticket);
    app->finish(0);
    assert_all(contents_of(buffer), 2, size);
    ferry_buffer_release(buffer);
}
