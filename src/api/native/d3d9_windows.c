/* The functions of <gpuferry/d3d9.h>. */
#include "api/api.h"
#include "backends/d3d9/device.h"

#include <gpuferry/d3d9.h>

ferry_status ferry_d3d9_attach(IDirect3DDevice9 *device, const ferry_open_options *options,
                               ferry_context **context)
{
    GF_REQUIRE(context);
    *context = NULL;
    GF_TRY(gf_process_check());
    gf_device *made = NULL;
    GF_TRY(gf_d3d9_device_create(device, &made));
    /* The device is its own stream. */
    return gf_context_create(made, (gf_stream *)made, options, context);
}

/* Gives a reference to the application's object, if it is one of the device's. */
static ferry_status accept_resource(gf_call *call, void *object, const IID *id, const char *type,
                                    void **resource)
{
    GF_TRY(gf_d3d_cast(object, id, type, resource));
    IDirect3DDevice9 *owner = NULL;
    GF_COM(GetDevice, (IDirect3DResource9 *)*resource, &owner);
    ferry_status status = gf_d3d_check_same_device(gf_d3d9(call->device)->native, owner);
    if (status != FERRY_OK)
        gf_d3d_release(*resource);
    return status;
}

static ferry_status adopt_buffer(gf_call *call, void *object, ferry_buffer **buffer)
{
    void *resource = NULL;
    GF_TRY(accept_resource(call, object, &IID_IDirect3DVertexBuffer9, "IDirect3DVertexBuffer9",
                           &resource));
    D3DVERTEXBUFFER_DESC description = {0};
    GF_COM(GetDesc, (IDirect3DVertexBuffer9 *)resource, &description);
    return gf_buffer_adopt(call, resource, description.Size, true, buffer);
}

ferry_status ferry_d3d9_buffer_wrap(ferry_context *context, IDirect3DVertexBuffer9 *native,
                                    ferry_buffer **buffer)
{
    GF_REQUIRE(buffer);
    *buffer = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_d3d9_backend));
    return gf_call_end(&call, adopt_buffer(&call, native, buffer));
}

static ferry_status adopt_image(gf_call *call, void *object, ferry_image **image)
{
    void *resource = NULL;
    gf_texture *texture = NULL;
    ferry_image_info info;
    GF_TRY(accept_resource(call, object, &IID_IDirect3DResource9, "IDirect3DResource9", &resource));
    GF_TRY(gf_d3d9_texture_wrap(gf_d3d9(call->device), resource, &texture, &info));
    return gf_image_adopt(call, texture, &info, image);
}

ferry_status ferry_d3d9_image_wrap(ferry_context *context, IDirect3DResource9 *native,
                                   ferry_image **image)
{
    GF_REQUIRE(image);
    *image = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_d3d9_backend));
    return gf_call_end(&call, adopt_image(&call, native, image));
}

IDirect3DDevice9 *ferry_d3d9_device_handle(ferry_context *context)
{
    gf_device *device = gf_context_device(context, &gf_d3d9_backend);
    return device ? gf_d3d9(device)->native : NULL;
}

IDirect3DVertexBuffer9 *ferry_d3d9_buffer_handle(ferry_buffer *buffer)
{
    return (IDirect3DVertexBuffer9 *)gf_buffer_memory(buffer, &gf_d3d9_backend);
}

IDirect3DResource9 *ferry_d3d9_image_handle(ferry_image *image)
{
    gf_texture *texture = gf_image_texture(image, &gf_d3d9_backend);
    return texture ? texture->resource : NULL;
}
