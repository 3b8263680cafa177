/* The Direct3D 11 rig. */
#include "rigs/d3d/spy.h"

#include <d3d11.h>
#include <gpuferry/d3d11.h>

#define D3D(name) D3D11_##name
#define INTERFACE_OF(name) ID3D11##name
#define FERRY(name) ferry_d3d11_##name
typedef ID3D11DeviceContext commands;
#include "rigs/d3d/alike.h"

static HRESULT(WINAPI *real_map)(commands *, void *, UINT, D3D11_MAP, UINT, void *);
static HRESULT WINAPI spy_map(commands *self, void *resource, UINT level, D3D11_MAP access,
                              UINT flags, void *mapped)
{
    HRESULT result = intercept_map(resource, flags);
    return result != S_OK ? result : real_map(self, resource, level, access, flags, mapped);
}

static void(WINAPI *real_end)(commands *, void *);
static void WINAPI spy_end(commands *self, void *query)
{
    spy_note_end(query);
    real_end(self, query);
}

static HRESULT(WINAPI *real_data)(commands *, void *, void *, UINT, UINT);
static HRESULT WINAPI spy_data(commands *self, void *query, void *data, UINT size, UINT flags)
{
    return spy_answer(query, real_data(self, query, data, size, flags));
}

MAKER(shader, (void *self, const void *code, SIZE_T size, void *linkage, void **made),
      (self, code, size, linkage, made))
MAKER(source_view, (void *self, void *resource, const void *shape, void **made),
      (self, resource, shape, made))
MAKER(result_view, (void *self, void *resource, const void *shape, void **made),
      (self, resource, shape, made))

static void spy_on_version(void)
{
    SPY_ON(native, CreateComputeShader, shader);
    SPY_ON(native, CreateShaderResourceView, source_view);
    SPY_ON(native, CreateUnorderedAccessView, result_view);
    SPY_ON(stream, Map, map);
    SPY_ON(stream, End, end);
    SPY_ON(stream, GetData, data);
}

static bool create_device(void)
{
    return SUCCEEDED(D3D11CreateDevice(NULL, D3D_DRIVER_TYPE_HARDWARE, NULL, 0, NULL, 0,
                                       D3D11_SDK_VERSION, &native, NULL, &stream)) &&
           keep(native) && keep(stream);
}

static void use_shaders(ID3DBlob *vertex, ID3DBlob *pixel)
{
    ID3D11VertexShader *placing = NULL;
    ID3D11PixelShader *colouring = NULL;
    CALL(CreateVertexShader, native, GF_COM(GetBufferPointer, vertex),
         GF_COM(GetBufferSize, vertex), NULL, &placing);
    CALL(CreatePixelShader, native, GF_COM(GetBufferPointer, pixel), GF_COM(GetBufferSize, pixel),
         NULL, &colouring);
    GF_COM(VSSetShader, stream, keep(placing), NULL, 0);
    GF_COM(PSSetShader, stream, keep(colouring), NULL, 0);
}

static void end_mark(void)
{
    real_end(stream, mark);
    GF_COM(Flush, stream);
}

static bool is_busy(void)
{
    return real_data(stream, mark, NULL, 0, 0) == S_FALSE;
}

static void read_staging(void *dst, native_buffer *staging, size_t size)
{
    D3D11_MAPPED_SUBRESOURCE mapped;
    assert_int_equal(real_map(stream, staging, 0, D3D11_MAP_READ, 0, &mapped), S_OK);
    memcpy(dst, mapped.pData, size);
    GF_COM(Unmap, stream, (native_resource *)staging, 0);
}

static const d3d_rig d3d11_rig = SERIAL_RIG("d3d11", start, "DXGI_ERROR_DEVICE_HUNG");
D3D_RIG(d3d11_rig)
