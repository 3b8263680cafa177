/* Kernels that run when their tickets are ready, and pipelines of them. For CUDA, HIP and OpenCL.
 * Errors and threading are as in gpuferry.h.
 *
 * The functions that launch kernels run one at a time on a thread of the context's, with its CUDA
 * context or HIP device current. They enqueue work on the stream that they are given, a CUstream, a
 * hipStream_t or a cl_command_queue, and should not wait. They return 0, or any other value to fail
 * the operation with FERRY_ERROR_CALLBACK once the work that they did enqueue has finished. */
#ifndef GPUFERRY_TASKS_H
#define GPUFERRY_TASKS_H

#include <gpuferry/gpuferry.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FERRY_MAX_CONCURRENT_LAUNCHES 16 /* more than this share streams */

typedef int (*ferry_launch_function)(void *stream, void *data);

/* Calls `launch` once all of `options->after` have succeeded, with a stream that has no other work.
 * The ticket ends when the work on it has finished. Like ferry_join(), it is on no queue unless the
 * options name one. It can be cancelled until `launch` is due. */
ferry_status ferry_launch(ferry_context *context, ferry_launch_function launch, void *data,
                          const ferry_copy_options *options, ferry_ticket *ticket);

/* ---- Pipelines: upload, kernel and download side by side, in bounded device memory ---- */

typedef struct ferry_pipeline ferry_pipeline;

typedef struct ferry_chunk {
    size_t struct_size;
    void *stream; /* the same for every chunk, so kernels run one after another, in order */
    void *input;  /* device addresses or cl_mems that start with this chunk's elements; or NULL */
    void *output;
    size_t first; /* the index of its first element in the whole array */
    size_t count;
} ferry_chunk;

typedef int (*ferry_chunk_function)(const ferry_chunk *chunk, void *user_data);

typedef struct ferry_pipeline_options {
    size_t struct_size;
    const ferry_extension *next;
    ferry_chunk_function kernel;
    void *user_data;
    size_t input_element_bytes; /* either may be 0, for a kernel that has no such side */
    size_t output_element_bytes;
    size_t chunk_elements; /* default: as many as make 16 MiB on the larger side */
    uint32_t chunks;       /* on the device at once, from 2 to 64. Default: 6 */
    uint32_t flags;        /* none yet */
} ferry_pipeline_options;

/* Allocates all the device memory that the pipeline will use. May block in the driver. */
ferry_status ferry_pipeline_create(ferry_context *context, const ferry_pipeline_options *options,
                                   ferry_pipeline **pipeline);

/* Starts to pass `count` elements through, after the pipeline's earlier runs, and after whatever a
 * transfer with these options would wait for. `output` may be `input` if its elements are no
 * larger. Both are borrowed until the ticket ends, when nothing of the run is in flight any more,
 * even after a failure. A kernel's failure reads FERRY_ERROR_DEPENDENCY there, and the message has
 * its code. It cannot be cancelled. A run has three operations for each chunk, which
 * count towards FERRY_MAX_IN_FLIGHT. */
ferry_status ferry_pipeline_run(ferry_pipeline *pipeline, void *output, const void *input,
                                size_t count, const ferry_copy_options *options,
                                ferry_ticket *ticket);

/* Gives up the handle without waiting. Runs already started finish first. NULL does nothing. */
void ferry_pipeline_release(ferry_pipeline *pipeline);

#ifdef __cplusplus
}
#endif
#endif
