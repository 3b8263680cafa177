/* Views that an attached queue hands to the driver. */
#include "backends/opencl/device.h"
#include "object/context.h"
#include "rigs/opencl.h"
#include "support/fixture.h"

#include <gpuferry/pieces.h>

static __typeof__(gf_cl.EnqueueWriteBufferRect) true_write;
static int calls;

static cl_int CL_API_CALL count_write(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                      const size_t *origin, const size_t *host_origin,
                                      const size_t *region, size_t row_pitch, size_t slice_pitch,
                                      size_t host_row_pitch, size_t host_slice_pitch,
                                      const void *host, cl_uint count, const cl_event *after,
                                      cl_event *event)
{
    calls++;
    return true_write(queue, buffer, blocks, origin, host_origin, region, row_pitch, slice_pitch,
                      host_row_pitch, host_slice_pitch, host, count, after, event);
}

TEST(reversed_channels_go_to_a_busy_queue_as_one_command)
{
    enum {
        PIXELS = 100000
    };
    const unsigned char *source = new_random_host((size_t)3 * PIXELS, 1);
    ferry_buffer *buffer = new_buffer((size_t)3 * PIXELS);
    ferry_view view = {sizeof view, 1, 2, (size_t[]){PIXELS, 3}, (ptrdiff_t[]){-3, -1}, NULL};
    ferry_ticket ticket = 0;
    app->hold(0);
    assert_ok(ferry_upload_view(buffer, 0, source + (size_t)3 * PIXELS - 1, &view, NULL, &ticket));
    assert_int_equal(ferry_poll(ticket), FERRY_PENDING);
    app->release(0);
    assert_lands(ticket);
    const unsigned char *found = contents_of(buffer);
    for (size_t i = 0; i < (size_t)3 * PIXELS; i++)
        assert_int_equal(found[i], source[3 * PIXELS - 1 - i]);
}

TEST(channels_move_to_or_from_planes_in_a_few_commands)
{
    enum {
        PIXELS = 100 * 100
    };
    const unsigned char *source = new_random_host((size_t)3 * PIXELS, 1);
    ferry_buffer *buffer = new_buffer((size_t)3 * PIXELS);
    const ptrdiff_t planes[] = {100, 1, PIXELS};
    for (int round = 0; round < 4; round++) {
        bool to_planes = round % 2;
        ferry_view view = {sizeof view,
                           1,
                           3,
                           (size_t[]){100, 100, 3},
                           to_planes ? NULL : planes,
                           to_planes ? planes : NULL};
        ferry_ticket ticket = 0;
        calls = 0;
        true_write = gf_cl.EnqueueWriteBufferRect;
        gf_cl.EnqueueWriteBufferRect = count_write;
        assert_ok(ferry_upload_view(buffer, 0, source, &view, NULL, &ticket));
        assert_lands(ticket);
        reclaim_kept_memory(); /* which waits for the kernel to load */
        gf_cl.EnqueueWriteBufferRect = true_write;
        assert_int_equal(calls, gf_opencl(context->device)->is_amds ? 12 : 3); /* interleaved */
        const unsigned char *found = contents_of(buffer);
        for (size_t i = 0; i < (size_t)3 * PIXELS; i++) {
            size_t in_planes = i % 3 * PIXELS + i / 3;
            assert_int_equal(found[to_planes ? in_planes : i], source[to_planes ? i : in_planes]);
        }
    }
}
