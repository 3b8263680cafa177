/* Making and releasing pipelines. */
#include "pipeline/pipeline.h"

#include <stdlib.h>

#define DEFAULT_CHUNK_BYTES (16 * GF_MIB)
#define DEFAULT_CHUNKS 6

static ferry_status read_options(const ferry_pipeline_options *given,
                                 ferry_pipeline_options *options)
{
    GF_TRY(GF_READ_STRUCT(ferry_pipeline_options, options, given));
    GF_TRY(gf_check_no_extension(options->next, "ferry_pipeline_options"));
    GF_TRY(gf_check_flags(options->flags, 0, "ferry_pipeline_options.flags"));
    size_t element = GF_MAX(options->input_element_bytes, options->output_element_bytes);
    if (!options->kernel)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_pipeline_options.kernel is NULL");
    if (element == 0)
        return gf_fail(FERRY_ERROR_INVALID,
                       "ferry_pipeline_options has no element size for either side");
    if (options->chunks == 1 || options->chunks > GF_MOST_CHUNKS)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_pipeline_options.chunks is %u; expected 2 to %d",
                       options->chunks, GF_MOST_CHUNKS);
    if (options->chunk_elements > SIZE_MAX / element)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "a chunk of %zu elements of %zu bytes overflows",
                       options->chunk_elements, element);
    if (options->chunks == 0)
        options->chunks = DEFAULT_CHUNKS;
    if (options->chunk_elements == 0)
        options->chunk_elements = GF_MAX(DEFAULT_CHUNK_BYTES / element, 1);
    return FERRY_OK;
}

static void dispose(gf_resource *resource)
{
    ferry_pipeline *pipeline = (ferry_pipeline *)resource;
    ferry_context *context = resource->context;
    if (pipeline->stream.stream)
        context->backend->streams->destroy(context->device, pipeline->stream.stream);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < pipeline->options.chunks; i++)
            gf_buffer_release(pipeline->buffers[side][i]);
        gf_queue_release(pipeline->queues[side]);
    }
    gf_queue_release(pipeline->runs);
    gf_mutex_destroy(&pipeline->submitting);
}

static ferry_status allocate(gf_call *call, ferry_pipeline *pipeline)
{
    ferry_context *context = call->context;
    for (gf_direction side = GF_UPLOAD; side <= GF_DOWNLOAD; side++) {
        size_t bytes = gf_element_bytes(pipeline, side) * pipeline->options.chunk_elements;
        for (size_t i = 0; i < pipeline->options.chunks && bytes > 0; i++)
            GF_TRY(gf_buffer_create(call, bytes, &pipeline->buffers[side][i]));
        GF_TRY(gf_own_queue_adopt(call, NULL, &pipeline->queues[side]));
    }
    GF_TRY(gf_own_queue_adopt(call, NULL, &pipeline->runs));
    return context->backend->streams->create(call->device, &pipeline->stream.stream);
}

static ferry_status create(gf_call *call, const ferry_pipeline_options *given,
                           ferry_pipeline **pipeline)
{
    ferry_pipeline_options options;
    GF_TRY(read_options(given, &options));
    GF_TRY(gf_launch_prepare(call->context));
    ferry_pipeline *created = calloc(1, sizeof *created);
    if (!created)
        return gf_out_of_memory("a pipeline");
    created->options = options;
    gf_mutex_init(&created->submitting, GF_LOCK_FEATURE);
    gf_resource_init(&created->resource, call->context, dispose);
    ferry_status status = allocate(call, created);
    if (status == FERRY_OK)
        *pipeline = created;
    else
        ferry_pipeline_release(created);
    return status;
}

ferry_status ferry_pipeline_create(ferry_context *context, const ferry_pipeline_options *options,
                                   ferry_pipeline **pipeline)
{
    GF_REQUIRE(pipeline);
    *pipeline = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, create(&call, options, pipeline));
}

void ferry_pipeline_release(ferry_pipeline *pipeline)
{
    if (pipeline)
        gf_resource_release(&pipeline->resource);
}
