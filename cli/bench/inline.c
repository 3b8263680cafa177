/* `gpuferry bench --inline`: stream-ordered copies of pageable memory, beside the pinned limit. */
#include "baselines/kernels.h"
#include "bench/comparison.h"
#include "support/failure.h"

#define LARGEST_PINNED ((size_t)1 << 30) /* pinning takes long, and more goes no faster */

static const native_kernels *kernels_of(const timed_method *self)
{
    return self->test_data->open->native->kernels;
}

/* As an application would: for the stream, and not for the ticket. */
static void await_stream_of(timed_method *self)
{
    await_stream(kernels_of(self), (int)self->test_data->direction);
}

static void settle(timed_method *self)
{
    must(ferry_wait(self->ticket, FERRY_FOREVER));
}

timed_method inline_method(const char *name, test_data *load, ferry_queue *queue)
{
    return (timed_method){name, 0,     NULL, start_by_gpuferry, await_stream_of, settle,
                          load, queue, 0};
}

static bool start_held(timed_method *self)
{
    const native_kernels *kernels = kernels_of(self);
    if (!kernels->hold)
        return false;
    kernels->hold((int)self->test_data->direction);
    start_by_gpuferry(self);
    kernels->release();
    return true;
}

void comparisons_inline(comparisons *all)
{
    const native_kernels *kernels = session_kernels(all->open, "--inline");
    for (size_t i = 0; i < all->size_count; i++) {
        size_t size = all->sizes[i];
        test_data *pageable = test_data_create_flat(all->open, size, HOST_PAGEABLE, DOWNLOAD);
        test_data *pinned =
            test_data_create_flat(all->open, MIN(size, LARGEST_PINNED), HOST_PINNED, DOWNLOAD);
        for (direction way = DOWNLOAD; way <= UPLOAD; way++) {
            if (way != pageable->direction) {
                test_data_turn(pageable, way);
                test_data_turn(pinned, way);
            }
            ferry_queue *queue = kernels->queue(all->open->context, (int)way, FERRY_QUEUE_INLINE);
            timed_method ours = inline_method("gpuferry", pageable, queue);
            timed_method timed_methods[] = {
                ours, ours, {"pinned", .start = start_by_driver, .test_data = pinned}};
            timed_methods[1].method = "gpuferry, held stream";
            timed_methods[1].start = start_held;
            compare_methods(all, "inline", direction_name(way), "Inline", timed_methods,
                            COUNT(timed_methods));
            ferry_queue_release(queue);
        }
        test_data_destroy(pageable);
        test_data_destroy(pinned);
    }
}
