/* Direct3D 11's own calls. */
#include "backends/d3d11/device.h"

#define VERSION "11"
#define D3D(name) D3D11_##name
#define INTERFACE_OF(name) ID3D11##name
#define IID_OF(name) (&IID_ID3D11##name)
#define STRIDE_OF(buffer) \
    ((buffer).MiscFlags & D3D11_RESOURCE_MISC_BUFFER_STRUCTURED ? (buffer).StructureByteStride : 0)
typedef ID3D11DeviceContext commands;
#include "backends/d3d11/alike.h"

static ferry_status create_device(IDXGIAdapter *adapter, void **device)
{
    static const D3D_FEATURE_LEVEL levels[] = {D3D_FEATURE_LEVEL_11_0, D3D_FEATURE_LEVEL_10_1,
                                               D3D_FEATURE_LEVEL_10_0};
    gf_function make = NULL;
    GF_TRY(gf_d3d_find("d3d11.dll", "D3D11CreateDevice", &make));
    return gf_d3d_check(((PFN_D3D11_CREATE_DEVICE)make)(adapter, D3D_DRIVER_TYPE_UNKNOWN, NULL, 0,
                                                        levels, GF_COUNT(levels), D3D11_SDK_VERSION,
                                                        (ID3D11Device **)device, NULL, NULL),
                        "D3D11CreateDevice");
}

static gf_dxgi_adapters adapters = {.create_device = create_device,
                                    .lock = GF_MUTEX_INIT(GF_LOCK_BACKEND_SETUP)};

static ferry_status connect_device(gf_d3d11_device *device, void *object)
{
    GF_TRY(gf_d3d_cast(object, &IID_ID3D11Device, "ID3D11Device", &device->native));
    ID3D11Device *native = device->native;
    GF_COM(GetImmediateContext, native, (commands **)&device->commands);
    device->level = GF_COM(GetFeatureLevel, native);
    return FERRY_OK;
}

static HRESULT map(gf_d3d11_device *device, void *staging, D3D11_MAP access,
                   D3D11_MAPPED_SUBRESOURCE *mapped)
{
    return GF_COM(Map, (commands *)device->commands, staging, 0, access, D3D11_MAP_FLAG_DO_NOT_WAIT,
                  mapped);
}

static void unmap(gf_d3d11_device *device, void *staging)
{
    GF_COM(Unmap, (commands *)device->commands, staging, 0);
}

static void end_and_flush(gf_d3d11_device *device, void *query)
{
    GF_COM(End, (commands *)device->commands, query);
    GF_COM(Flush, (commands *)device->commands);
}

static HRESULT query_data(gf_d3d11_device *device, void *query)
{
    return GF_COM(GetData, (commands *)device->commands, query, NULL, 0,
                  D3D11_ASYNC_GETDATA_DONOTFLUSH);
}

const gf_d3d11_calls gf_d3d11_version = CALLS(gf_d3d11_backend);
