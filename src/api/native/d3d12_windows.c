/* The functions of <gpuferry/d3d12.h>. */
#include "api/api.h"
#include "backends/d3d12/device.h"

#include <gpuferry/d3d12.h>

ferry_status ferry_d3d12_attach(ID3D12CommandQueue *queue, const ferry_open_options *options,
                                ferry_context **context)
{
    GF_REQUIRE(context);
    *context = NULL;
    GF_TRY(gf_process_check());
    gf_device *device = NULL;
    GF_TRY(gf_d3d12_device_create(queue, &device));
    return gf_context_create(device, gf_d3d12(device)->main, options, context);
}

ferry_status ferry_d3d12_queue_create(ferry_context *context, ID3D12CommandQueue *followed,
                                      const ferry_queue_options *options, ferry_queue **queue)
{
    GF_REQUIRE(queue);
    *queue = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_d3d12_backend));
    gf_stream *stream = NULL;
    ferry_status status = gf_d3d12_stream_of(gf_d3d12(call.device), followed, &stream);
    if (status == FERRY_OK)
        status = gf_queue_create(&call, stream, options, queue);
    return gf_call_end(&call, status);
}

static ferry_status check_kind(ID3D12Resource *resource, bool is_buffer)
{
    D3D12_RESOURCE_DIMENSION dimension = gf_d3d12_shape_of(resource).Dimension;
    if (is_buffer != (dimension == D3D12_RESOURCE_DIMENSION_BUFFER))
        return gf_fail(FERRY_ERROR_INVALID, "the resource is not a %s",
                       is_buffer ? "buffer" : "texture");
    if (dimension == D3D12_RESOURCE_DIMENSION_TEXTURE1D)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "a 1D texture cannot be wrapped");
    D3D12_HEAP_PROPERTIES heap = {0};
    D3D12_HEAP_FLAGS flags = D3D12_HEAP_FLAG_NONE;
    GF_COM(GetHeapProperties, resource, &heap, &flags); /* a reserved resource has none */
    if (heap.Type == D3D12_HEAP_TYPE_UPLOAD || heap.Type == D3D12_HEAP_TYPE_READBACK)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "a resource in an upload or readback heap is in host memory; map it");
    return FERRY_OK;
}

static ferry_status accept_resource(gf_call *call, void *object, bool is_buffer,
                                    ID3D12Resource **resource)
{
    GF_TRY(gf_d3d12_accept(gf_d3d12(call->device), object, &IID_ID3D12Resource, "ID3D12Resource",
                           (void **)resource));
    ferry_status status = check_kind(*resource, is_buffer);
    if (status != FERRY_OK)
        gf_d3d_release(*resource);
    return status;
}

ferry_status ferry_d3d12_buffer_wrap(ferry_context *context, ID3D12Resource *native,
                                     ferry_buffer **buffer)
{
    GF_REQUIRE(buffer);
    *buffer = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_d3d12_backend));
    ID3D12Resource *resource = NULL;
    ferry_status status = accept_resource(&call, native, true, &resource);
    if (status == FERRY_OK)
        status = gf_buffer_adopt(&call, (gf_memory *)resource, gf_d3d12_shape_of(resource).Width,
                                 true, buffer);
    return gf_call_end(&call, status);
}

static ferry_status adopt_texture(gf_call *call, const ferry_d3d12_image *given,
                                  ferry_image **image)
{
    gf_texture found = {.state = (D3D12_RESOURCE_STATES)given->state};
    GF_TRY(accept_resource(call, given->resource, false, &found.resource));
    D3D12_RESOURCE_DESC shape = found.shape = gf_d3d12_shape_of(found.resource);
    ferry_status status = gf_dxgi_texels_of(shape.Format, given->format,
                                            shape.Flags & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL,
                                            shape.SampleDesc.Count, &found.texels);
    if (status != FERRY_OK) {
        gf_d3d_release(found.resource);
        return status;
    }
    bool is_volume = shape.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D;
    ferry_image_info info = {.struct_size = sizeof info,
                             .format = found.texels.entry->format,
                             .width = (uint32_t)shape.Width,
                             .height = shape.Height,
                             .depth = is_volume ? shape.DepthOrArraySize : 1,
                             .layers = is_volume ? 1 : shape.DepthOrArraySize,
                             .levels = shape.MipLevels,
                             .samples = shape.SampleDesc.Count};
    gf_texture *texture = NULL;
    GF_TRY(gf_d3d12_texture_new(&found, &texture));
    return gf_image_adopt(call, texture, &info, image);
}

ferry_status ferry_d3d12_image_wrap(ferry_context *context, const ferry_d3d12_image *texture,
                                    ferry_image **image)
{
    GF_REQUIRE(image);
    *image = NULL;
    GF_REQUIRE(texture);
    ferry_d3d12_image given;
    GF_TRY(GF_READ_STRUCT(ferry_d3d12_image, &given, texture));
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_d3d12_backend));
    return gf_call_end(&call, adopt_texture(&call, &given, image));
}

static ferry_status adopt_fence(gf_call *call, void *object, uint64_t value, ferry_ticket *ticket)
{
    void *fence = NULL;
    gf_fence *job = NULL;
    GF_TRY(
        gf_d3d12_accept(gf_d3d12(call->device), object, &IID_ID3D12Fence, "ID3D12Fence", &fence));
    GF_TRY(gf_d3d12_job_awaiting(fence, value, &job));
    return gf_ticket_adopt(call, job, ticket);
}

ferry_status ferry_d3d12_ticket_from_fence(ferry_context *context, ID3D12Fence *fence,
                                           uint64_t value, ferry_ticket *ticket)
{
    GF_REQUIRE(ticket);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_d3d12_backend));
    return gf_call_end(&call, adopt_fence(&call, fence, value, ticket));
}

ID3D12Device *ferry_d3d12_device_handle(ferry_context *context)
{
    gf_device *device = gf_context_device(context, &gf_d3d12_backend);
    return device ? gf_d3d12(device)->native : NULL;
}

ID3D12CommandQueue *ferry_d3d12_queue_handle(ferry_context *context)
{
    gf_device *device = gf_context_device(context, &gf_d3d12_backend);
    return device ? gf_d3d12(device)->main->queue : NULL;
}

ID3D12Resource *ferry_d3d12_buffer_handle(ferry_buffer *buffer)
{
    return (ID3D12Resource *)gf_buffer_memory(buffer, &gf_d3d12_backend);
}

ID3D12Resource *ferry_d3d12_image_handle(ferry_image *image)
{
    gf_texture *texture = gf_image_texture(image, &gf_d3d12_backend);
    return texture ? texture->resource : NULL;
}
