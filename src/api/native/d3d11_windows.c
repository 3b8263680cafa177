/* The functions of <gpuferry/d3d10.h> and <gpuferry/d3d11.h>. */
#include "api/api.h"
#include "backends/d3d11/device.h"

#include <gpuferry/d3d10.h>
#include <gpuferry/d3d11.h>

static ferry_status attach(const gf_d3d11_calls *calls, void *native,
                           const ferry_open_options *options, ferry_context **context)
{
    GF_REQUIRE(context);
    *context = NULL;
    GF_TRY(gf_process_check());
    gf_device *device = NULL;
    GF_TRY(gf_d3d11_device_create(calls, native, &device));
    /* The device is its own stream. */
    return gf_context_create(device, (gf_stream *)device, options, context);
}

static ferry_status check_kind(const gf_d3d11_shape *shape, bool is_buffer)
{
    if (is_buffer != (shape->dimension == D3D11_RESOURCE_DIMENSION_BUFFER))
        return gf_fail(FERRY_ERROR_INVALID, "the resource is not a %s",
                       is_buffer ? "buffer" : "texture");
    if (shape->dimension == D3D11_RESOURCE_DIMENSION_TEXTURE1D)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "a 1D texture cannot be wrapped");
    if (shape->usage == D3D11_USAGE_STAGING)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "a staging resource is in host memory; map it");
    return FERRY_OK;
}

static ferry_status adopt_buffer(gf_call *call, void *object, ferry_buffer **buffer)
{
    gf_d3d11_device *device = gf_d3d11(call->device);
    void *resource = NULL;
    GF_TRY(device->calls->accept(device, object, &resource));
    gf_d3d11_shape shape = device->calls->inspect(resource);
    ferry_status status = check_kind(&shape, true);
    if (status == FERRY_OK)
        return gf_buffer_adopt(call, resource, shape.width, true, buffer);
    gf_d3d_release(resource);
    return status;
}

static ferry_status adopt_texture(gf_call *call, void *object, uint32_t format, ferry_image **image)
{
    gf_d3d11_device *device = gf_d3d11(call->device);
    gf_texture found = {.wrapped = true};
    GF_TRY(device->calls->accept(device, object, &found.resource));
    gf_d3d11_shape shape = found.shape = device->calls->inspect(found.resource);
    ferry_status status = check_kind(&shape, false);
    if (status == FERRY_OK)
        status = gf_dxgi_texels_of(shape.format, format, shape.bind & D3D11_BIND_DEPTH_STENCIL,
                                   shape.samples, &found.texels);
    if (status != FERRY_OK) {
        gf_d3d_release(found.resource);
        return status;
    }
    ferry_image_info info = {sizeof info,
                             found.texels.entry->format,
                             shape.width,
                             shape.height,
                             shape.depth,
                             shape.layers,
                             shape.levels,
                             shape.samples,
                             0};
    gf_texture *texture = NULL;
    GF_TRY(gf_d3d11_texture_new(&found, &texture));
    return gf_image_adopt(call, texture, &info, image);
}

static ferry_status wrap_buffer(const gf_backend *backend, ferry_context *context, void *object,
                                ferry_buffer **buffer)
{
    GF_REQUIRE(buffer);
    *buffer = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, backend));
    return gf_call_end(&call, adopt_buffer(&call, object, buffer));
}

static ferry_status wrap_texture(const gf_backend *backend, ferry_context *context, void *object,
                                 uint32_t format, ferry_image **image)
{
    GF_REQUIRE(image);
    *image = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, backend));
    return gf_call_end(&call, adopt_texture(&call, object, format, image));
}

#define FUNCTIONS(api, prefix)                                                                    \
    ferry_status ferry_##api##_attach(struct prefix##Device *device,                              \
                                      const ferry_open_options *options, ferry_context **context) \
    {                                                                                             \
        return attach(&gf_##api##_version, device, options, context);                             \
    }                                                                                             \
    ferry_status ferry_##api##_buffer_wrap(ferry_context *context, struct prefix##Buffer *native, \
                                           ferry_buffer **buffer)                                 \
    {                                                                                             \
        return wrap_buffer(&gf_##api##_backend, context, native, buffer);                         \
    }                                                                                             \
    ferry_status ferry_##api##_image_wrap(ferry_context *context,                                 \
                                          struct prefix##Resource *texture, uint32_t format,      \
                                          ferry_image **image)                                    \
    {                                                                                             \
        return wrap_texture(&gf_##api##_backend, context, texture, format, image);                \
    }                                                                                             \
    struct prefix##Device *ferry_##api##_device_handle(ferry_context *context)                    \
    {                                                                                             \
        gf_device *device = gf_context_device(context, &gf_##api##_backend);                      \
        return device ? gf_d3d11(device)->native : NULL;                                          \
    }                                                                                             \
    struct prefix##Buffer *ferry_##api##_buffer_handle(ferry_buffer *buffer)                      \
    {                                                                                             \
        return (void *)gf_buffer_memory(buffer, &gf_##api##_backend);                             \
    }                                                                                             \
    struct prefix##Resource *ferry_##api##_image_handle(ferry_image *image)                       \
    {                                                                                             \
        gf_texture *texture = gf_image_texture(image, &gf_##api##_backend);                       \
        return texture ? texture->resource : NULL;                                                \
    }

FUNCTIONS(d3d10, ID3D10)
FUNCTIONS(d3d11, ID3D11)
