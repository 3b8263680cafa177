#include "baselines/load.h"

#include "support/failure.h"
#include "support/pattern.h"
#include "support/timing.h"

#include <stdlib.h>

#define MIB ((size_t)1 << 20)

const char *const workload_names[WORKLOAD_COUNT] = {"compute", "memory", "gemm"};

static double time_launches(const native_kernels *kernels, const native_launch *launch,
                            size_t count)
{
    double start = wall_clock();
    for (size_t i = 0; i < count; i++)
        kernels->launch(kernels->stream(KERNEL_STREAM), launch);
    await_stream(kernels, KERNEL_STREAM);
    return (wall_clock() - start) / (double)count;
}

double time_launch(const native_kernels *kernels, const native_launch *launch)
{
    time_launches(kernels, launch, 1); /* the first may be compiled */
    /* Enough in a row that the wait at their end does not count. */
    size_t count = (size_t)(5e-3 / time_launches(kernels, launch, 1)) + 1;
    double seconds[3];
    for (size_t i = 0; i < COUNT(seconds); i++)
        seconds[i] = time_launches(kernels, launch, count);
    return median(seconds, COUNT(seconds));
}

void fit_turns(const native_kernels *kernels, native_launch *launch, double seconds)
{
    launch->turns = 1;
    for (int tries = 0; tries < 6; tries++) {
        double turns = launch->turns * seconds / time_launch(kernels, launch);
        launch->turns = (unsigned)MIN(MAX(turns + 0.5, 1), 1e6);
    }
}

bool load_open(kernel_load *busy, const session *open, workload which)
{
    *busy = (kernel_load){.kernels = session_kernels(open, "a load")};
    if (!busy->kernels->load(which))
        return false;
    /* The memory-bound kernel's buffers are far larger than the device's cache. */
    static const size_t gpu_bytes[WORKLOAD_COUNT] = {32 * MIB, 512 * MIB, 128 * MIB};
    size_t bytes = gpu_bytes[which] / (open->info.kind == FERRY_DEVICE_GPU ? 1 : 32);
    bytes = MIN(bytes, open->info.max_buffer_bytes / 4 / MIB * MIB);
    for (size_t i = 0; i < 2; i++)
        must(ferry_buffer_create(open->context, bytes, &busy->buffers[i]));
    void *contents = allocate(bytes, 1);
    ferry_ticket ticket = 0;
    pattern_fill(contents, bytes, 0);
    must(ferry_upload(busy->buffers[0], 0, contents, bytes, NULL, &ticket));
    must(ferry_wait(ticket, FERRY_FOREVER));
    free(contents);

    busy->launch = (native_launch){which, busy->kernels->handle(busy->buffers[1]),
                                   busy->kernels->handle(busy->buffers[0]), bytes, 0};
    if (which == WORKLOAD_COMPUTE)
        fit_turns(busy->kernels, &busy->launch, 500e-6);
    busy->launch_seconds = time_launch(busy->kernels, &busy->launch);
    return true;
}

void load_close(kernel_load *busy)
{
    await_stream(busy->kernels, KERNEL_STREAM);
    ferry_buffer_release(busy->buffers[0]);
    ferry_buffer_release(busy->buffers[1]);
}

size_t load_launches_in(const kernel_load *busy, double seconds)
{
    return (size_t)MAX(seconds / busy->launch_seconds + 0.5, 1);
}

void load_start(const kernel_load *busy, size_t launches)
{
    for (size_t i = 0; i < launches; i++)
        busy->kernels->launch(busy->kernels->stream(KERNEL_STREAM), &busy->launch);
    if (busy->kernels->mark)
        busy->kernels->mark(KERNEL_STREAM);
}
