/* Operations that have the application's code enqueue a kernel when they are ready. */
#include "engine/scheduler.h"

#include <string.h>

#define STREAMS FERRY_MAX_CONCURRENT_LAUNCHES

typedef struct launcher {
    gf_part part;
    gf_executor executor;
    gf_launch_stream streams[STREAMS];
} launcher;

/* What follows the operation in memory. */
typedef struct launch_state {
    gf_launch asked;
    gf_launch_stream *stream; /* once it is counted there */
    uint64_t launched_at;
} launch_state;

static launch_state *launch_of(gf_op *op)
{
    return (launch_state *)(op + 1);
}

static ferry_status open_launcher(gf_part *part)
{
    gf_executor_init(&((launcher *)part)->executor);
    return gf_executor_start(&((launcher *)part)->executor, "ferry-launch");
}

static void close_launcher(gf_part *part)
{
    launcher *own = (launcher *)part;
    gf_executor_stop(&own->executor);
    gf_executor_destroy(&own->executor);
    for (size_t i = 0; i < STREAMS; i++) {
        if (own->streams[i].stream)
            part->context->backend->streams->destroy(part->context->device, own->streams[i].stream);
    }
}

static bool is_quiet(gf_part *part)
{
    return gf_executor_is_quiet(&((launcher *)part)->executor);
}

static const gf_part_type launcher_type = {sizeof(launcher), GF_LOCK_PART, open_launcher,
                                           close_launcher,   is_quiet,     NULL};

ferry_status gf_launch_prepare(ferry_context *context)
{
    if (!context->backend->streams)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "gpuferry launches no kernels on %s",
                       context->device->info.api);
    return gf_part_open(context, &launcher_type);
}

static gf_launch_stream *least_busy_stream(ferry_context *context)
{
    gf_launch_stream *streams = ((launcher *)gf_part_find(context, &launcher_type))->streams;
    gf_launch_stream *best = streams;
    for (size_t i = 1; i < STREAMS; i++)
        best = streams[i].launches < best->launches ? &streams[i] : best;
    return best;
}

static ferry_status call_and_record(gf_op *op, gf_fence **end)
{
    ferry_context *context = op->context;
    launch_state *launch = launch_of(op);
    launch->stream = launch->asked.stream ? launch->asked.stream : least_busy_stream(context);
    launch->stream->launches++;
    if (!launch->stream->stream)
        GF_TRY(context->backend->streams->create(context->device, &launch->stream->stream));
    gf_trace_span span = {"launch", gf_trace_clock(), op->ticket, 0};
    gf_running_user_code_of = context;
    int code = launch->asked.function(launch->stream->stream, launch->asked.data);
    gf_running_user_code_of = NULL;
    gf_trace_end(span);
    launch->launched_at = gf_trace_clock();
    const gf_stream_table *streams = context->backend->streams;
    /* With no fence, only this can tell that the kernel has finished. */
    if (streams->record(context->device, launch->stream->stream, end) != FERRY_OK)
        GF_TRY(streams->synchronize(context->device, launch->stream->stream));
    if (code != 0)
        return gf_fail(FERRY_ERROR_CALLBACK, "the function that launches the kernel returned %d",
                       code);
    return FERRY_OK;
}

static void run(gf_task *task)
{
    gf_op *op = GF_OWNER(task, gf_op, task);
    ferry_context *context = op->context;
    gf_fence *end = NULL;
    gf_scope scope;
    ferry_status status =
        context->lost ? gf_fail(FERRY_ERROR_DEVICE_LOST, "%s", context->lost_cause) : FERRY_OK;
    if (status == FERRY_OK && (status = gf_enter(context, &scope)) == FERRY_OK) {
        status = call_and_record(op, &end);
        gf_leave(context, &scope);
    }
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(context);
    gf_lock(&context->lock);
    if (status != FERRY_OK)
        gf_op_fail(op, status, ferry_last_error());
    op->waits.fence = end;
    gf_op_release_hold(op);
    gf_unlock(&context->lock);
    context->stepper.moved_at = gf_now();
    gf_progress_wake(context);
}

static void ready(gf_op *op)
{
    gf_executor_post(&((launcher *)gf_part_find(op->context, &launcher_type))->executor, &op->task,
                     run);
}

static void end(gf_op *op)
{
    launch_state *launch = launch_of(op);
    if (launch->stream) {
        launch->stream->launches--;
        gf_trace_record_on(&launch->stream->track, "kernels",
                           (gf_trace_span){"kernel", launch->launched_at, op->ticket, 0});
    }
    if (launch->asked.keeps)
        gf_resource_release(launch->asked.keeps);
}

ferry_status gf_submit_launch(gf_call *call, const gf_launch *launch, size_t data_size,
                              const ferry_copy_options *options, ferry_ticket *ticket)
{
    static const gf_op_hooks hooks = {.ready = ready, .end = end};
    gf_op *op = NULL;
    GF_TRY(gf_launch_prepare(call->context));
    GF_TRY(gf_op_create(call, options, NULL, sizeof(launch_state) + data_size, &op));
    if (op->queue && op->queue->kind == GF_QUEUE_INLINE) {
        gf_op_discard(op);
        return gf_fail(FERRY_ERROR_INVALID, "on an inline queue, launch on its stream instead");
    }
    launch_state *own = launch_of(op);
    *own = (launch_state){.asked = *launch};
    if (data_size > 0)
        own->asked.data = memcpy(own + 1, launch->data, data_size);
    op->hooks = &hooks;
    op->traits.exclusive = true;
    op->traits.hidden = op->queue && op->queue->kind == GF_QUEUE_ATTACHED;
    op->transfer.route = FERRY_ROUTE_AUTO;
    if (launch->keeps)
        gf_resource_retain(launch->keeps);
    return gf_submit(op, ticket);
}
