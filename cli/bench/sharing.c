/* `gpuferry bench --sharing`: kernels that read host memory in place, what a share costs to make,
 * and refreshing a mirror. Heap memory throughout. */
#include "baselines/kernels.h"
#include "bench/comparison.h"
#include "support/failure.h"
#include "support/pattern.h"

#include <gpuferry/share.h>

#include <stdlib.h>

#define SMALL_SHARE ((size_t)32 << 20)
#define PAGE ((size_t)4096)

typedef struct subject {
    const session *open;
    const native_kernels *kernels;
    unsigned char *host;
    size_t size;
    ferry_share *share;
    ferry_share_info info;
    void *wrapped;
    test_data *sink; /* where a kernel copies it */
} subject;

static void share(subject *it, ferry_share_policy policy)
{
    ferry_share_options options = {.struct_size = sizeof options, .policy = policy};
    must(ferry_share_create(it->open->context, it->host, it->size, &options, &it->share));
    it->info.struct_size = sizeof it->info;
    must(ferry_share_describe(it->share, &it->info));
}

static bool start_sharing(timed_method *self)
{
    share(self->state, FERRY_SHARE_REQUIRE_IN_PLACE);
    return true;
}

static void stop_sharing(timed_method *self)
{
    must(ferry_share_destroy(((subject *)self->state)->share));
}

static bool start_wrapping(timed_method *self)
{
    subject *it = self->state;
    if (it->open->native->wrap_host)
        it->wrapped = it->open->native->wrap_host(it->host, it->size);
    return it->wrapped;
}

static void stop_wrapping(timed_method *self)
{
    subject *it = self->state;
    it->open->native->unwrap_host(it->wrapped);
}

static void nothing_to_await(timed_method *self)
{
    (void)self;
}

static void launch_read(const subject *it, void *source, size_t size)
{
    native_launch read = {WORKLOAD_MEMORY, it->kernels->handle(it->sink->buffer), source, size, 0};
    it->kernels->launch(it->kernels->stream(KERNEL_STREAM), &read);
}

static bool start_reading(timed_method *self)
{
    const subject *it = self->state;
    launch_read(it, it->kernels->handle(it->info.buffer), it->size);
    return true;
}

static void await_kernel(timed_method *self)
{
    await_stream(((subject *)self->state)->kernels, KERNEL_STREAM);
}

static bool start_hand_over(timed_method *self)
{
    const subject *it = self->state;
    must(ferry_share_to_device(it->share, 0, it->size, NULL, &self->ticket));
    return true;
}

/* A kernel on 16 bytes follows, since a driver may put its copy off until one needs it. */
static bool start_remapping(timed_method *self, bool discards)
{
    const subject *it = self->state;
    it->open->native->remap_host(it->wrapped, it->size, discards,
                                 it->kernels->stream(KERNEL_STREAM));
    launch_read(it, it->wrapped, 16);
    return true;
}

static bool start_mapping(timed_method *self)
{
    return start_remapping(self, false);
}

static bool start_discarding(timed_method *self)
{
    return start_remapping(self, true);
}

/* The mirror is wiped and refilled, so that a hand-over has to do its work to pass. */
static void check_mirror(timed_method *self)
{
    const subject *it = self->state;
    start_reading(self);
    await_kernel(self);
    test_data_check(it->sink, self->method);
    native_launch wipe = {WORKLOAD_MEMORY, it->kernels->handle(it->info.buffer),
                          it->kernels->handle(it->sink->buffer), it->size, 0};
    it->kernels->launch(it->kernels->stream(KERNEL_STREAM), &wipe);
    await_kernel(self);
}

static void compare_in_place(comparisons *all, subject *it)
{
    test_data *pinned = test_data_create_flat(all->open, it->size, HOST_PINNED, UPLOAD);
    timed_method readers[] = {
        {"gpuferry, in place", .start = start_reading, .finish = await_kernel,
         .test_data = it->sink, .state = it},
        {"pinned upload", .start = start_by_driver, .test_data = pinned},
    };
    compare_methods(all, "in_place_read", NULL, "A kernel reads shared memory", readers,
                    COUNT(readers));
    test_data_destroy(pinned);
}

static void compare_setting_up(comparisons *all, subject it)
{
    it.size = MIN(it.size, SMALL_SHARE);
    timed_method sharers[] = {
        {"gpuferry", it.size, NULL, start_sharing, nothing_to_await, stop_sharing, .state = &it},
        {"driver's registration", it.size, NULL, start_wrapping, nothing_to_await, stop_wrapping,
         .state = &it},
    };
    compare_methods(all, "share", NULL, "Making a share", sharers, COUNT(sharers));
}

static void compare_refreshing(comparisons *all, subject *it)
{
    const native_api *native = all->open->native;
    share(it, FERRY_SHARE_REQUIRE_MIRROR);
    it->wrapped = native->remap_host ? native->wrap_host(it->host, it->size) : NULL;
    timed_method refreshers[] = {
        {"gpuferry", it->size, .start = start_hand_over, .after = check_mirror, .state = it},
        {"map and unmap", it->size, .start = start_mapping, .finish = await_kernel, .state = it},
        {"map to discard, unmap", it->size, .start = start_discarding, .finish = await_kernel,
         .state = it},
    };
    compare_methods(all, "mirror", NULL, "Refreshing a mirror", refreshers,
                    it->wrapped ? COUNT(refreshers) : 1);
    if (it->wrapped)
        native->unwrap_host(it->wrapped);
    must(ferry_share_destroy(it->share));
}

void comparisons_sharing(comparisons *all)
{
    for (size_t i = 0; i < all->size_count; i++) {
        subject it = {all->open, session_kernels(all->open, "--sharing"),
                      .size = (all->sizes[i] + 15) / 16 * 16};
        unsigned char *block = allocate(it.size + PAGE, 1);
        it.host = block + -(uintptr_t)block % PAGE;
        it.sink = test_data_create_flat(all->open, it.size, HOST_PAGEABLE, UPLOAD);
        pattern_fill(it.host, it.size, 0);
        share(&it, FERRY_SHARE_ALLOW_MIRROR);
        bool in_place = it.info.verdict == FERRY_VERDICT_COHERENT;
        if (in_place)
            compare_in_place(all, &it);
        must(ferry_share_destroy(it.share));
        if (in_place)
            compare_setting_up(all, it);
        compare_refreshing(all, &it);
        test_data_destroy(it.sink);
        free(block);
    }
}
