/* The calls that Direct3D 10 and 11 spell alike but for the number. Each version's file includes
 * this, once it has defined D3D(NAME), INTERFACE_OF(Name), IID_OF(Name), VERSION,
 * STRIDE_OF(description) and `commands`. */

typedef INTERFACE_OF(Device) native_device;
typedef INTERFACE_OF(Resource) native_resource;

#define SAME_VALUE(name) ((int)D3D(name) == (int)D3D11_##name)
_Static_assert(SAME_VALUE(RESOURCE_DIMENSION_BUFFER) && SAME_VALUE(RESOURCE_DIMENSION_TEXTURE2D) &&
                   SAME_VALUE(RESOURCE_DIMENSION_TEXTURE3D) && SAME_VALUE(USAGE_STAGING) &&
                   SAME_VALUE(BIND_RENDER_TARGET) && SAME_VALUE(BIND_DEPTH_STENCIL) &&
                   SAME_VALUE(CPU_ACCESS_READ) && SAME_VALUE(MAP_WRITE) &&
                   SAME_VALUE(FORMAT_SUPPORT_RENDER_TARGET),
               "gf_d3d11_shape serves both versions");

static HRESULT removed_reason(gf_d3d11_device *device)
{
    return GF_COM(GetDeviceRemovedReason, (native_device *)device->native);
}

static UINT format_support(gf_d3d11_device *device, DXGI_FORMAT format)
{
    UINT support = 0;
    HRESULT result = GF_COM(CheckFormatSupport, (native_device *)device->native, format, &support);
    return SUCCEEDED(result) ? support : 0;
}

static ferry_status create(gf_d3d11_device *device, const gf_d3d11_shape *shape, void **resource)
{
    native_device *native = device->native;
    D3D(USAGE) usage = (D3D(USAGE))shape->usage;
    if (shape->dimension == D3D11_RESOURCE_DIMENSION_BUFFER) {
        D3D(BUFFER_DESC)
        buffer = {.ByteWidth = shape->width,
                  .Usage = usage,
                  .BindFlags = shape->bind,
                  .CPUAccessFlags = shape->cpu_access,
                  .MiscFlags = shape->misc};
        return GF_D3D(CreateBuffer, native, &buffer, NULL, (INTERFACE_OF(Buffer) **)resource);
    }
    if (shape->dimension == D3D11_RESOURCE_DIMENSION_TEXTURE3D) {
        D3D(TEXTURE3D_DESC)
        volume = {shape->width, shape->height, shape->depth,      shape->levels, shape->format,
                  usage,        shape->bind,   shape->cpu_access, shape->misc};
        return GF_D3D(CreateTexture3D, native, &volume, NULL, (INTERFACE_OF(Texture3D) **)resource);
    }
    D3D(TEXTURE2D_DESC)
    flat = {shape->width,        shape->height, shape->levels, shape->layers,     shape->format,
            {shape->samples, 0}, usage,         shape->bind,   shape->cpu_access, shape->misc};
    return GF_D3D(CreateTexture2D, native, &flat, NULL, (INTERFACE_OF(Texture2D) **)resource);
}

static ferry_status accept_resource(gf_d3d11_device *device, void *object, void **resource)
{
    GF_TRY(gf_d3d_cast(object, IID_OF(Resource), "ID3D" VERSION "Resource", resource));
    native_device *owner = NULL;
    GF_COM(GetDevice, (native_resource *)*resource, &owner);
    ferry_status status = gf_d3d_check_same_device(device->native, owner);
    if (status != FERRY_OK)
        gf_d3d_release(*resource);
    return status;
}

static D3D11_RESOURCE_DIMENSION dimension_of(void *resource)
{
    D3D(RESOURCE_DIMENSION) dimension = D3D(RESOURCE_DIMENSION_UNKNOWN);
    GF_COM(GetType, (native_resource *)resource, &dimension);
    return (D3D11_RESOURCE_DIMENSION)dimension;
}

static gf_d3d11_shape inspect(void *resource)
{
    D3D11_RESOURCE_DIMENSION dimension = dimension_of(resource);
    if (dimension == D3D11_RESOURCE_DIMENSION_BUFFER) {
        D3D(BUFFER_DESC) buffer;
        GF_COM(GetDesc, (INTERFACE_OF(Buffer) *)resource, &buffer);
        return (gf_d3d11_shape){.dimension = dimension,
                                .width = buffer.ByteWidth,
                                .usage = (D3D11_USAGE)buffer.Usage,
                                .stride = STRIDE_OF(buffer)};
    }
    if (dimension == D3D11_RESOURCE_DIMENSION_TEXTURE3D) {
        D3D(TEXTURE3D_DESC) volume;
        GF_COM(GetDesc, (INTERFACE_OF(Texture3D) *)resource, &volume);
        return (gf_d3d11_shape){dimension,
                                volume.Format,
                                volume.Width,
                                volume.Height,
                                volume.Depth,
                                1,
                                volume.MipLevels,
                                1,
                                (D3D11_USAGE)volume.Usage,
                                .bind = volume.BindFlags};
    }
    if (dimension != D3D11_RESOURCE_DIMENSION_TEXTURE2D)
        return (gf_d3d11_shape){.dimension = dimension};
    D3D(TEXTURE2D_DESC) flat;
    GF_COM(GetDesc, (INTERFACE_OF(Texture2D) *)resource, &flat);
    return (gf_d3d11_shape){dimension,
                            flat.Format,
                            flat.Width,
                            flat.Height,
                            1,
                            flat.ArraySize,
                            flat.MipLevels,
                            flat.SampleDesc.Count,
                            (D3D11_USAGE)flat.Usage,
                            .bind = flat.BindFlags};
}

static void copy(gf_d3d11_device *device, gf_d3d11_place to, gf_d3d11_place from, const UINT *size)
{
    D3D(BOX) box = {0};
    if (size)
        box = (D3D(BOX)){from.x,           from.y,           from.z,
                         from.x + size[0], from.y + size[1], from.z + size[2]};
    GF_COM(CopySubresourceRegion, (commands *)device->commands, to.resource, to.subresource, to.x,
           to.y, to.z, from.resource, from.subresource, size ? &box : NULL);
}

static void resolve(gf_d3d11_device *device, void *to, gf_d3d11_place from, DXGI_FORMAT format)
{
    GF_COM(ResolveSubresource, (commands *)device->commands, to, 0, from.resource, from.subresource,
           format);
}

static gf_d3d11_predication swap_predication(gf_d3d11_device *device, gf_d3d11_predication next)
{
    INTERFACE_OF(Predicate) *predicate = NULL;
    BOOL value = FALSE;
    GF_COM(GetPredication, (commands *)device->commands, &predicate, &value);
    if (predicate || next.predicate)
        GF_COM(SetPredication, (commands *)device->commands, next.predicate, next.value);
    return (gf_d3d11_predication){predicate, value};
}

static ferry_status create_query(gf_d3d11_device *device, void **query)
{
    D3D(QUERY_DESC) event = {.Query = D3D(QUERY_EVENT)};
    return GF_D3D(CreateQuery, (native_device *)device->native, &event,
                  (INTERFACE_OF(Query) **)query);
}

/* The table, with the version's own functions under the same names. */
#define CALLS(own_backend)                                                                       \
    {                                                                                            \
        &(own_backend), &adapters, connect_device, removed_reason, format_support, create,       \
            accept_resource, inspect, map, unmap, copy, resolve, swap_predication, create_query, \
            end_and_flush, query_data                                                            \
    }
