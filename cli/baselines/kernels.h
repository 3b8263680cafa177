/* What the commands need of an API that runs kernels. It has STREAM_COUNT streams of its own, which
 * run side by side where the API can. A failed call dies. */
#ifndef CLI_NATIVE_KERNELS_H
#define CLI_NATIVE_KERNELS_H

#include "baselines/native.h"

/* Those below KERNEL_STREAM are for copies, by direction. */
enum {
    KERNEL_STREAM = 2,
    STREAM_COUNT
};

typedef enum workload {
    WORKLOAD_COMPUTE, /* adds one to each 32-bit word, after `turns` steps of arithmetic */
    WORKLOAD_MEMORY,  /* copies, in units of 16 bytes */
    WORKLOAD_GEMM,    /* squares a matrix of halves, with the vendor's library */
    WORKLOAD_COUNT
} workload;

typedef struct native_launch {
    workload workload;
    void *out; /* native handles */
    void *in;
    size_t bytes;
    unsigned turns;
} native_launch;

typedef struct native_kernels {
    /* Comes first, and may come again. False if this machine cannot run the workload. */
    bool (*load)(workload which);
    void *(*handle)(ferry_buffer *buffer);
    void *(*stream)(int index);
    /* On one of these streams, or on one of gpuferry's. */
    void (*launch)(void *stream, const native_launch *launch);

    /* Marks the end of a stream's work so far, and tells whether the device has got there. Nothing
     * is enqueued in between, so an API that can ask the stream itself needs no mark(). */
    void (*mark)(int index);
    bool (*reached)(int index);

    /* A queue that is tied to a stream. */
    ferry_queue *(*queue)(ferry_context *context, int index, uint64_t flags);

    /* Optional together. Stops a stream here until release(). */
    void (*hold)(int index);
    void (*release)(void);
} native_kernels;

/* Dies unless the session's API has kernels. `what` needs them. */
const native_kernels *session_kernels(const session *open, const char *what);

void await_stream(const native_kernels *kernels, int index);

#endif
