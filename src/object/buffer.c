#include "object/context.h"

#include <inttypes.h>
#include <stdlib.h>

static void dispose(gf_resource *resource)
{
    ferry_context *context = resource->context;
    context->backend->memory_destroy(context->device, ((ferry_buffer *)resource)->memory);
}

ferry_status gf_buffer_adopt(gf_call *call, gf_memory *memory, size_t size, bool owned,
                             ferry_buffer **buffer)
{
    ferry_buffer *created = malloc(sizeof *created);
    if (!created) {
        if (owned)
            call->device->backend->memory_destroy(call->device, memory);
        return gf_out_of_memory("a buffer's handle");
    }
    *created = (ferry_buffer){.memory = memory, .size = size};
    gf_resource_init(&created->resource, call->context, owned ? dispose : NULL);
    created->resource.bytes = GF_MAX(size, 1);
    *buffer = created;
    return FERRY_OK;
}

static bool suits(const gf_resource *kept)
{
    return kept->dispose == dispose && !((const ferry_buffer *)kept)->exposed;
}

ferry_status gf_buffer_create(gf_call *call, size_t size, ferry_buffer **buffer)
{
    gf_device *device = call->device;
    if (size > device->info.max_buffer_bytes)
        return gf_fail(FERRY_ERROR_NO_MEMORY,
                       "a buffer of %zu bytes is larger than %s allows, which is %" PRIu64, size,
                       device->info.id, device->info.max_buffer_bytes);
    size_t allocated = GF_MAX(size, 1); /* drivers refuse empty buffers; programs have them */
    *buffer = (ferry_buffer *)gf_resource_reuse(call->context, suits, allocated);
    if (*buffer) {
        (*buffer)->size = size;
        return FERRY_OK;
    }
    gf_memory *memory = NULL;
    ferry_status status = device->backend->memory_create(device, allocated, &memory);
    if (status == FERRY_ERROR_NO_MEMORY) {
        gf_resources_reclaim(call->context);
        status = device->backend->memory_create(device, allocated, &memory);
    }
    GF_TRY(status);
    return gf_buffer_adopt(call, memory, size, true, buffer);
}

void gf_buffer_release(ferry_buffer *buffer)
{
    if (buffer)
        gf_resource_release(&buffer->resource);
}

ferry_status gf_buffer_check_range(const ferry_buffer *buffer, size_t offset, size_t size)
{
    if (size > SIZE_MAX - offset)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "offset %zu plus size %zu overflows", offset,
                       size);
    if (offset + size > buffer->size)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "%zu bytes at offset %zu pass the end of a buffer of %zu bytes", size,
                       offset, buffer->size);
    return FERRY_OK;
}
