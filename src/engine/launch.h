/* Operations that have the application's code enqueue a kernel when they are ready. */
#ifndef GF_LAUNCH_H
#define GF_LAUNCH_H

#include "object/op.h"

#include <gpuferry/tasks.h>

typedef struct gf_launch {
    ferry_launch_function function;
    void *data;
    gf_launch_stream *stream; /* or NULL for the least busy of the context's */
    gf_resource *keeps;       /* alive until it ends; or NULL */
    uint64_t launched_at;
    bool counted; /* on its stream */
} gf_launch;

/* Starts the context's launching thread the first time, or refuses. */
ferry_status gf_launch_prepare(gf_call *call);

/* The `data_size` bytes at `launch->data` are copied, if there are any. */
ferry_status gf_launch_submit(gf_call *call, const gf_launch *launch, size_t data_size,
                              const ferry_copy_options *options, ferry_ticket *ticket);

void gf_launch_streams_destroy(ferry_context *context);

#endif
