#ifndef GF_PIPELINE_H
#define GF_PIPELINE_H

#include "engine/engine.h"

#define GF_MOST_CHUNKS 64

struct ferry_pipeline {
    gf_resource resource; /* for the stream; launches keep it, and with it the buffers */
    ferry_pipeline_options options;
    ferry_buffer *buffers[2][GF_MOST_CHUNKS]; /* by gf_direction: inputs, outputs */
    ferry_queue *queues[2];
    ferry_queue *runs; /* where each run begins and ends, which keeps them in order */
    gf_launch_stream stream;
    gf_mutex submitting;
    uint64_t run_count;
    uint64_t failed_run; /* only on the launching thread */
};

static inline size_t gf_element_bytes(const ferry_pipeline *pipeline, gf_direction direction)
{
    return direction == GF_UPLOAD ? pipeline->options.input_element_bytes
                                  : pipeline->options.output_element_bytes;
}

#endif
