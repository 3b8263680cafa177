/* Kernels that keep the device busy for about as long as is asked, on KERNEL_STREAM. */
#ifndef CLI_LOAD_H
#define CLI_LOAD_H

#include "baselines/kernels.h"

extern const char *const workload_names[WORKLOAD_COUNT];

typedef struct kernel_load {
    const native_kernels *kernels;
    ferry_buffer *buffers[2];
    native_launch launch;
    double launch_seconds; /* with nothing else running */
} kernel_load;

/* False if this machine cannot run the workload. */
bool load_open(kernel_load *busy, const session *open, workload which);
void load_close(kernel_load *busy);

size_t load_launches_in(const kernel_load *busy, double seconds);

/* Enqueues them, and marks the stream. */
void load_start(const kernel_load *busy, size_t launches);

/* The median time of one launch, alone on KERNEL_STREAM. */
double time_launch(const native_kernels *kernels, const native_launch *launch);

/* Sets the `turns` that make a WORKLOAD_COMPUTE launch last about `seconds`. */
void fit_turns(const native_kernels *kernels, native_launch *launch, double seconds);

#endif
