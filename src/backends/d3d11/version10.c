/* Direct3D 10's own calls. */
#include "backends/d3d11/device.h"

#include <d3d10_1.h>

#define VERSION "10"
#define D3D(name) D3D10_##name
#define INTERFACE_OF(name) ID3D10##name
#define IID_OF(name) (&IID_ID3D10##name)
#define STRIDE_OF(buffer) 0
typedef ID3D10Device commands;
#include "backends/d3d11/alike.h"

static ferry_status create_device(IDXGIAdapter *adapter, void **device)
{
    static const D3D10_FEATURE_LEVEL1 levels[] = {D3D10_FEATURE_LEVEL_10_1,
                                                  D3D10_FEATURE_LEVEL_10_0};
    gf_function make = NULL;
    GF_TRY(gf_d3d_find("d3d10_1.dll", "D3D10CreateDevice1", &make));
    HRESULT result = E_FAIL;
    for (size_t i = 0; i < GF_COUNT(levels) && FAILED(result); i++)
        result = ((__typeof__(D3D10CreateDevice1) *)make)(adapter, D3D10_DRIVER_TYPE_HARDWARE, NULL,
                                                          0, levels[i], D3D10_1_SDK_VERSION,
                                                          (ID3D10Device1 **)device);
    return gf_d3d_check(result, "D3D10CreateDevice1");
}

static gf_dxgi_adapters adapters = {.create_device = create_device,
                                    .lock = GF_MUTEX_INIT(GF_LOCK_BACKEND_SETUP)};

static ferry_status connect_device(gf_d3d11_device *device, void *object)
{
    GF_TRY(gf_d3d_cast(object, &IID_ID3D10Device, "ID3D10Device", &device->native));
    device->commands = gf_d3d_retain(device->native);
    device->level = D3D_FEATURE_LEVEL_10_0;
    ID3D10Device1 *newer = NULL;
    if (SUCCEEDED(GF_COM(QueryInterface, (IUnknown *)object, &IID_ID3D10Device1, (void **)&newer)))
        device->level = (D3D_FEATURE_LEVEL)GF_COM(GetFeatureLevel, newer);
    gf_d3d_release(newer);
    return FERRY_OK;
}

static HRESULT map(gf_d3d11_device *device, void *staging, D3D11_MAP access,
                   D3D11_MAPPED_SUBRESOURCE *mapped)
{
    (void)device;
    D3D10_MAP how = (D3D10_MAP)access;
    UINT flags = D3D10_MAP_FLAG_DO_NOT_WAIT;
    D3D10_MAPPED_TEXTURE2D flat = {0};
    D3D10_MAPPED_TEXTURE3D volume = {0};
    HRESULT result = S_OK;
    switch (dimension_of(staging)) {
    case D3D11_RESOURCE_DIMENSION_BUFFER:
        return GF_COM(Map, (ID3D10Buffer *)staging, how, flags, &mapped->pData);
    case D3D11_RESOURCE_DIMENSION_TEXTURE2D:
        result = GF_COM(Map, (ID3D10Texture2D *)staging, 0, how, flags, &flat);
        *mapped = (D3D11_MAPPED_SUBRESOURCE){flat.pData, flat.RowPitch, 0};
        return result;
    default:
        result = GF_COM(Map, (ID3D10Texture3D *)staging, 0, how, flags, &volume);
        *mapped = (D3D11_MAPPED_SUBRESOURCE){volume.pData, volume.RowPitch, volume.DepthPitch};
        return result;
    }
}

static void unmap(gf_d3d11_device *device, void *staging)
{
    (void)device;
    D3D11_RESOURCE_DIMENSION dimension = dimension_of(staging);
    if (dimension == D3D11_RESOURCE_DIMENSION_BUFFER)
        GF_COM(Unmap, (ID3D10Buffer *)staging);
    else if (dimension == D3D11_RESOURCE_DIMENSION_TEXTURE2D)
        GF_COM(Unmap, (ID3D10Texture2D *)staging, 0);
    else
        GF_COM(Unmap, (ID3D10Texture3D *)staging, 0);
}

static void end_and_flush(gf_d3d11_device *device, void *query)
{
    GF_COM(End, (ID3D10Query *)query);
    GF_COM(Flush, (commands *)device->commands);
}

static HRESULT query_data(gf_d3d11_device *device, void *query)
{
    (void)device;
    return GF_COM(GetData, (ID3D10Query *)query, NULL, 0, D3D10_ASYNC_GETDATA_DONOTFLUSH);
}

const gf_d3d11_calls gf_d3d10_version = CALLS(gf_d3d10_backend);
