/* Buffers, and pinned host memory. */
#include "api/api.h"

ferry_status ferry_buffer_create(ferry_context *context, size_t size, ferry_buffer **buffer)
{
    GF_REQUIRE(buffer);
    *buffer = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, gf_buffer_create(&call, size, buffer));
}

void ferry_buffer_release(ferry_buffer *buffer)
{
    gf_buffer_release(buffer);
}

size_t ferry_buffer_size(const ferry_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}

gf_memory *gf_buffer_memory(ferry_buffer *buffer, const gf_backend *backend)
{
    if (!buffer || !gf_context_device(buffer->resource.context, backend))
        return NULL;
    buffer->exposed = true;
    return buffer->memory;
}

ferry_status ferry_host_alloc(ferry_context *context, size_t size, void **memory)
{
    GF_REQUIRE(memory);
    *memory = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, gf_pins_allocate(&call, size, memory));
}

ferry_status ferry_host_free(ferry_context *context, void *memory)
{
    GF_REQUIRE(context);
    if (!memory)
        return FERRY_OK;
    GF_TRY(gf_process_check());
    return gf_pins_free(context, memory);
}

ferry_status ferry_pin(ferry_context *context, const void *memory, size_t size, uint32_t flags)
{
    GF_REQUIRE(memory);
    GF_TRY(gf_check_host_range(memory, size));
    GF_TRY(gf_check_flags(flags, FERRY_PIN_READ_ONLY | FERRY_PIN_ADOPT, "ferry_pin's `flags`"));
    if (size == 0)
        return gf_fail(FERRY_ERROR_INVALID, "cannot pin 0 bytes");
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, gf_pins_add(&call, memory, size, flags));
}

ferry_status ferry_unpin(ferry_context *context, const void *memory)
{
    GF_REQUIRE(memory);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, gf_pins_remove(&call, memory));
}
