#include "engine/launch.h"

#include "backend/stream_table.h"
#include "engine/engine.h"

#include <string.h>

static gf_launch *launch_of(gf_op *op)
{
    return (gf_launch *)(op + 1);
}

ferry_status gf_launch_prepare(gf_call *call)
{
    ferry_context *context = call->context;
    if (!context->backend->streams)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "gpuferry launches no kernels on %s",
                       call->device->info.api);
    if (context->launcher.has_thread)
        return FERRY_OK;
    gf_lock(&context->setup_lock);
    ferry_status status = context->launcher.has_thread
                              ? FERRY_OK
                              : gf_executor_start(&context->launcher, "ferry-launch");
    gf_unlock(&context->setup_lock);
    return status;
}

void gf_launch_streams_destroy(ferry_context *context)
{
    for (size_t i = 0; i < GF_COUNT(context->launch_streams); i++) {
        if (context->launch_streams[i].stream)
            context->backend->streams->destroy(context->device, context->launch_streams[i].stream);
    }
}

static ferry_status take_stream(ferry_context *context, gf_launch *launch)
{
    gf_lock(&context->lock);
    gf_launch_stream *least_busy = context->launch_streams;
    for (size_t i = 1; i < GF_COUNT(context->launch_streams); i++) {
        if (context->launch_streams[i].launches < least_busy->launches)
            least_busy = &context->launch_streams[i];
    }
    launch->stream = launch->stream ? launch->stream : least_busy;
    launch->stream->launches++;
    launch->counted = true;
    gf_unlock(&context->lock);
    if (launch->stream->stream)
        return FERRY_OK;
    return context->backend->streams->create(context->device, &launch->stream->stream);
}

static ferry_status call_and_record(gf_op *op, gf_fence **end)
{
    ferry_context *context = op->context;
    gf_launch *launch = launch_of(op);
    GF_TRY(take_stream(context, launch));
    gf_trace_span span = {"launch", gf_trace_clock(), op->ticket, 0};
    int code = launch->function(launch->stream->stream, launch->data);
    gf_trace_end(span);
    launch->launched_at = gf_trace_clock();
    GF_TRY(context->backend->streams->record(context->device, launch->stream->stream, end));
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
    op->start_fence = end;
    gf_op_resume(op);
    gf_unlock(&context->lock);
    context->moved_at = gf_now();
    gf_progress_wake(context);
}

static void ready(gf_op *op)
{
    gf_executor_post(&op->context->launcher, &op->task, run);
}

static void end(gf_op *op)
{
    gf_launch *launch = launch_of(op);
    if (launch->counted) {
        launch->stream->launches--;
        gf_trace_record_on(&launch->stream->track, "kernels",
                           (gf_trace_span){"kernel", launch->launched_at, op->ticket, 0});
    }
    if (launch->keeps)
        gf_resource_drop(launch->keeps);
}

ferry_status gf_launch_submit(gf_call *call, const gf_launch *launch, size_t data_size,
                              const ferry_copy_options *options, ferry_ticket *ticket)
{
    static const gf_op_hooks hooks = {.ready = ready, .end = end};
    gf_op *op = NULL;
    GF_TRY(gf_launch_prepare(call));
    GF_TRY(gf_op_create(call, options, NULL, sizeof *launch + data_size, &op));
    if (op->queue && op->queue->is_inline) {
        gf_op_discard(op);
        return gf_fail(FERRY_ERROR_INVALID, "on an inline queue, launch on its stream instead");
    }
    gf_launch *own = launch_of(op);
    *own = *launch;
    if (data_size > 0)
        own->data = memcpy(own + 1, launch->data, data_size);
    op->hooks = &hooks;
    op->exclusive = true;
    op->hidden = op->queue && op->queue->is_attached;
    op->transfer.route = FERRY_ROUTE_AUTO;
    if (own->keeps) {
        gf_lock(&call->context->lock);
        gf_resource_retain(own->keeps);
        gf_unlock(&call->context->lock);
    }
    return gf_op_submit(call, op, ticket);
}

ferry_status ferry_launch(ferry_context *context, ferry_launch_function launch, void *data,
                          const ferry_copy_options *options, ferry_ticket *ticket)
{
    GF_REQUIRE(launch);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    gf_launch asked = {.function = launch, .data = data};
    return gf_call_end(&call, gf_launch_submit(&call, &asked, 0, options, ticket));
}
