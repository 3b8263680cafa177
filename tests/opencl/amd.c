/* What differs when the device says that it is AMD's. */
#include "api/api.h"
#include "rigs/opencl.h"
#include "support/fixture.h"

#include <gpuferry/pieces.h>

static __typeof__(gf_cl.GetDeviceInfo) true_info;
static cl_uint vendor;

static cl_int CL_API_CALL disguised_info(cl_device_id id, cl_device_info name, size_t size,
                                         void *value, size_t *needed)
{
    cl_int result = true_info(id, name, size, value, needed);
    if (name == CL_DEVICE_VENDOR_ID && value)
        *(cl_uint *)value = vendor;
    return result;
}

static void reopen_as(cl_uint disguise)
{
    close_context();
    vendor = disguise;
    true_info = gf_cl.GetDeviceInfo;
    gf_cl.GetDeviceInfo = disguised_info;
    reopen((ferry_open_options){0});
    gf_cl.GetDeviceInfo = true_info;
}

TEST(only_on_amd_is_the_gathering_kernel_built_at_once)
{
    for (int amd = 0; amd < 2; amd++) {
        reopen_as(amd ? 0x1002 : 0x10DE);
        assert_int_equal(context->device->has_kernels, amd);
    }
}

static __typeof__(gf_cl.EnqueueReadBufferRect) true_read;
static atomic_size_t rows_read[2]; /* by whether a pitch was odd */

static cl_int CL_API_CALL counted_read(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                       const size_t *origin, const size_t *host_origin,
                                       const size_t *region, size_t pitch, size_t slice_pitch,
                                       size_t host_pitch, size_t host_slice_pitch, void *host,
                                       cl_uint count, const cl_event *waits, cl_event *event)
{
    rows_read[(pitch | host_pitch) % 4 != 0] += region[1];
    return true_read(queue, buffer, blocking, origin, host_origin, region, pitch, slice_pitch,
                     host_pitch, host_slice_pitch, host, count, waits, event);
}

/* These rows are too wide for the kernel. */
TEST(amd_gets_rectangles_whose_pitches_are_multiples_of_four)
{
    const size_t height = 203;
    reopen_as(0x1002);
    const unsigned char *source = new_random_host(2 * MIB, 1);
    unsigned char *back = new_pageable(MIB);
    true_read = gf_cl.EnqueueReadBufferRect;
    for (size_t i = 0; i < 16; i++) {
        size_t width = 4000 + i % 4;
        size_t pitch = 5000 + i / 4;
        ferry_strides rows = {.struct_size = sizeof rows,
                              .width = width,
                              .height = height,
                              .buffer_row_pitch = pitch};
        ferry_buffer *buffer = new_buffer_holding(source, 1 + (height - 1) * pitch + width);
        ferry_ticket ticket = 0;
        rows_read[0] = rows_read[1] = 0;
        gf_cl.EnqueueReadBufferRect = counted_read;
        assert_ok(ferry_download_strided(back, buffer, 1, &rows,
                                         OPTIONS(.queue = new_queue(), .route = FERRY_ROUTE_DRIVER),
                                         &ticket));
        assert_lands(ticket);
        gf_cl.EnqueueReadBufferRect = true_read;
        assert_in_range(rows_read[0], height - 4, height);
        assert_int_equal(rows_read[1], 0);
        for (size_t row = 0; row < height; row++)
            assert_same(back + row * width, source + 1 + row * pitch, width);
    }
}
