/* A context's conversion kernel, which is compiled when it is first needed. */
#include "image/transfer.h"

#include <stdlib.h>

typedef struct compiled {
    gf_resource resource;
    gf_task task;
    atomic_bool requested;
    atomic_bool tried;
    atomic_bool ready; /* publishes the converter */
    gf_converter *converter;
} compiled;

typedef struct holder {
    gf_part part;
    compiled *kernel;
} holder;

static void dispose(gf_resource *resource)
{
    compiled *kernel = (compiled *)resource;
    gf_device *device = resource->context->device;
    if (kernel->ready)
        device->backend->images->converter_destroy(device, kernel->converter);
}

static ferry_status open_holder(gf_part *part)
{
    compiled *kernel = ((holder *)part)->kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return gf_out_of_memory("a converter");
    gf_resource_init(&kernel->resource, part->context, dispose);
    return FERRY_OK;
}

static void close_holder(gf_part *part)
{
    gf_resource_release(&((holder *)part)->kernel->resource);
}

static const gf_part_type holder_type = {
    .size = sizeof(holder), .rank = GF_LOCK_PART, .open = open_holder, .close = close_holder};

static void compile(compiled *kernel)
{
    gf_device *device = kernel->resource.context->device;
    kernel->ready =
        device->backend->images->converter_create(device, &kernel->converter) == FERRY_OK;
    if (!kernel->ready)
        gf_log(GF_LOG_INFO, "the copy workers will convert frames: %s", ferry_last_error());
    kernel->tried = true;
}

/* On the thread that also disposes of it, and so before that. */
static void compile_in_background(gf_task *task)
{
    compiled *kernel = GF_OWNER(task, compiled, task);
    ferry_context *context = kernel->resource.context;
    gf_scope scope;
    if (context->closing || gf_enter(context, &scope) != FERRY_OK)
        return;
    compile(kernel);
    gf_leave(context, &scope);
}

static void request(ferry_context *context)
{
    compiled *kernel = ((holder *)gf_part_find(context, &holder_type))->kernel;
    if (!atomic_exchange(&kernel->requested, true))
        gf_executor_post(&context->executors.frees, &kernel->task, compile_in_background);
}

bool gf_converter_find(gf_op *op, bool waits, gf_converter **converter)
{
    ferry_context *context = op->context;
    if (!context->backend->images->converter_create ||
        gf_part_open(context, &holder_type) != FERRY_OK)
        return false;
    compiled *kernel = ((holder *)gf_part_find(context, &holder_type))->kernel;
    /* Loading code may wait for the application's kernels on such an API. */
    bool in_background = context->backend->load_kernels;
    if (!kernel->tried && in_background && waits) {
        request(context);
        gf_executor_flush(&context->executors.frees);
    } else if (!kernel->tried && in_background) {
        op->request_kernels = request;
    } else if (!kernel->tried && !atomic_exchange(&kernel->requested, true)) {
        compile(kernel);
    }
    if (!kernel->ready)
        return false;
    *converter = kernel->converter;
    return true;
}
