/* One run of a pipeline, as a graph of operations that is submitted whole. It is held until it is
 * complete, so a run that is refused halfway has touched nothing. */
#include "pipeline/pipeline.h"

#include <stdlib.h>

typedef struct chunk_call {
    ferry_pipeline *pipeline;
    uint64_t run;
    ferry_chunk chunk;
} chunk_call;

enum stage {
    UPLOAD = GF_UPLOAD,
    DOWNLOAD = GF_DOWNLOAD,
    KERNEL,
    STAGES
};

typedef struct run {
    gf_call *call;
    ferry_pipeline *pipeline;
    unsigned char *host[2]; /* by gf_direction */
    size_t count;
    size_t chunks;
    ferry_route route;
    ferry_ticket *tickets; /* the start's, and then STAGES for each chunk */
} run;

static int call_kernel(void *stream, void *data)
{
    chunk_call *call = data;
    ferry_pipeline *pipeline = call->pipeline;
    if (pipeline->failed_run == call->run)
        return 0; /* the first failure is the run's */
    call->chunk.stream = stream;
    int code = pipeline->options.kernel(&call->chunk, pipeline->options.user_data);
    if (code != 0)
        pipeline->failed_run = call->run;
    return code;
}

/* The ticket of a stage `back` chunks before `index`, or of the start if there is no such chunk. */
static ferry_ticket earlier(const run *plan, size_t index, size_t back, enum stage stage)
{
    return index < back ? plan->tickets[0] : plan->tickets[1 + (index - back) * STAGES + stage];
}

static ferry_status submit_copy(const run *plan, size_t index, const ferry_chunk *chunk,
                                gf_direction direction, const ferry_ticket after[2])
{
    const ferry_pipeline *pipeline = plan->pipeline;
    size_t element = gf_element_bytes(pipeline, direction);
    if (element == 0)
        return FERRY_OK;
    ferry_copy_options options = {.struct_size = sizeof options,
                                  .queue = pipeline->queues[direction],
                                  .after = after,
                                  .after_count = 2,
                                  .route = plan->route};
    gf_span_request request =
        gf_flat_request(direction, pipeline->buffers[direction][index % pipeline->options.chunks],
                        0, plan->host[direction] + chunk->first * element, chunk->count * element);
    request.series_bytes = plan->count * element;
    return gf_submit_span(plan->call, request, &options,
                          &plan->tickets[1 + index * STAGES + direction]);
}

static ferry_status submit_chunk(const run *plan, size_t index)
{
    ferry_pipeline *pipeline = plan->pipeline;
    size_t slots = pipeline->options.chunks;
    const ferry_buffer *input = pipeline->buffers[GF_UPLOAD][index % slots];
    const ferry_buffer *output = pipeline->buffers[GF_DOWNLOAD][index % slots];
    size_t first = index * pipeline->options.chunk_elements;
    chunk_call call = {pipeline,
                       pipeline->run_count,
                       {sizeof call.chunk, NULL, input ? input->memory : NULL,
                        output ? output->memory : NULL, first,
                        GF_MIN(pipeline->options.chunk_elements, plan->count - first)}};

    /* Each stage waits for the last user of its buffer. The kernel also waits for the one before
     * that, so that a failure spreads to every slot. */
    ferry_ticket before_upload[] = {earlier(plan, index, slots, KERNEL), 0};
    GF_TRY(submit_copy(plan, index, &call.chunk, GF_UPLOAD, before_upload));
    ferry_ticket before_kernel[] = {
        earlier(plan, index, 0, UPLOAD), earlier(plan, index, slots, DOWNLOAD),
        earlier(plan, index, slots, KERNEL), earlier(plan, index, slots + 1, KERNEL)};
    ferry_copy_options options = {.struct_size = sizeof options,
                                  .after = before_kernel,
                                  .after_count = GF_COUNT(before_kernel)};
    gf_launch launch = {call_kernel, &call, &pipeline->stream, &pipeline->resource};
    GF_TRY(gf_submit_launch(plan->call, &launch, sizeof call, &options,
                            &plan->tickets[1 + index * STAGES + KERNEL]));
    ferry_ticket before_download[] = {earlier(plan, index, 0, KERNEL), 0};
    return submit_copy(plan, index, &call.chunk, GF_DOWNLOAD, before_download);
}

/* A join on the pipeline's own queue, which is held. */
static ferry_status submit_held(const run *plan, ferry_copy_options options, gf_op **op)
{
    options.struct_size = sizeof options;
    options.queue = plan->pipeline->runs;
    GF_TRY(gf_op_create(plan->call, &options, NULL, 0, op));
    (*op)->traits.waits_for_all = true;
    return gf_submit_held(*op);
}

static ferry_status submit_graph(run *plan, const ferry_copy_options *given, ferry_ticket *ticket)
{
    ferry_context *context = plan->call->context;
    ferry_copy_options waits = *given;
    waits.queue = given->queue ? given->queue : context->default_queue;
    waits.callback = NULL;
    ferry_ticket allowed = 0;
    GF_TRY(gf_submit_join(plan->call, &waits, NULL, &allowed));

    gf_op *start = NULL;
    gf_op *end = NULL;
    GF_TRY(submit_held(plan, (ferry_copy_options){.after = &allowed, .after_count = 1}, &start));
    start->traits.watched = true; /* by the end */
    plan->tickets[0] = start->ticket;
    plan->pipeline->run_count++;
    ferry_status status = FERRY_OK;
    for (size_t index = 0; index < plan->chunks && status == FERRY_OK; index++)
        status = submit_chunk(plan, index);
    ferry_copy_options all = {.after = plan->tickets,
                              .after_count = 1 + plan->chunks * STAGES,
                              .callback = given->callback,
                              .user_data = given->user_data};
    if (status == FERRY_OK && (status = submit_held(plan, all, &end)) == FERRY_OK)
        gf_finish_held(end, FERRY_OK, NULL, ticket);
    return gf_finish_held(start, status, NULL, NULL);
}

static ferry_status check_arrays(const run *plan)
{
    size_t bytes[2];
    for (gf_direction side = GF_UPLOAD; side <= GF_DOWNLOAD; side++) {
        if (__builtin_mul_overflow(plan->count, gf_element_bytes(plan->pipeline, side),
                                   &bytes[side]))
            return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "%zu elements overflow", plan->count);
        GF_TRY(gf_check_host_range(plan->host[side], bytes[side]));
    }
    uintptr_t in = (uintptr_t)plan->host[GF_UPLOAD];
    uintptr_t out = (uintptr_t)plan->host[GF_DOWNLOAD];
    bool overlap = GF_MAX(in, out) < GF_MIN(in + bytes[GF_UPLOAD], out + bytes[GF_DOWNLOAD]);
    if (overlap && (in != out || bytes[GF_DOWNLOAD] > bytes[GF_UPLOAD]))
        return gf_fail(FERRY_ERROR_INVALID,
                       "the output would overwrite input that is not read yet");
    if (plan->chunks > (FERRY_MAX_IN_FLIGHT - 3) / STAGES)
        return gf_fail(FERRY_ERROR_INVALID, "%zu chunks pass the limit of %d; make them larger",
                       plan->chunks, (FERRY_MAX_IN_FLIGHT - 3) / STAGES);
    return FERRY_OK;
}

static ferry_status start_run(run *plan, const ferry_copy_options *options, ferry_ticket *ticket)
{
    ferry_copy_options given;
    GF_TRY(GF_READ_STRUCT(ferry_copy_options, &given, options));
    given.struct_size = sizeof given;
    if (given.queue && given.queue->kind == GF_QUEUE_INLINE)
        return gf_fail(FERRY_ERROR_INVALID, "a pipeline cannot run on an inline queue");
    plan->route = given.route;
    GF_TRY(check_arrays(plan));
    plan->tickets = calloc(1 + plan->chunks * STAGES, sizeof *plan->tickets);
    if (!plan->tickets)
        return gf_out_of_memory("a pipeline's run");
    /* The run's callback may release the handle before this call is done with it. */
    gf_resource_retain(&plan->pipeline->resource);
    gf_lock(&plan->pipeline->submitting);
    ferry_status status = submit_graph(plan, &given, ticket);
    gf_unlock(&plan->pipeline->submitting);
    gf_resource_release(&plan->pipeline->resource);
    free(plan->tickets);
    return status;
}

ferry_status ferry_pipeline_run(ferry_pipeline *pipeline, void *output, const void *input,
                                size_t count, const ferry_copy_options *options,
                                ferry_ticket *ticket)
{
    GF_REQUIRE(pipeline);
    gf_call call;
    GF_TRY(gf_call_begin(&call, pipeline->resource.context, NULL));
    size_t per_chunk = pipeline->options.chunk_elements;
    run plan = {.call = &call,
                .pipeline = pipeline,
                .host = {(unsigned char *)input, output},
                .count = count,
                .chunks = count / per_chunk + (count % per_chunk > 0)};
    return gf_call_end(&call, start_run(&plan, options, ticket));
}
