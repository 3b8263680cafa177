#include "baselines/d3d.h"

#include <d3d11.h>
#include <gpuferry/d3d11.h>

#define D3D(name) D3D11_##name
#define INTERFACE_OF(name) ID3D11##name
#define FERRY(name) ferry_d3d11_##name
typedef ID3D11DeviceContext commands;
#include "baselines/d3d_alike.h"

static commands *commands_of(ID3D11Device *device)
{
    commands *immediate = NULL;
    COM(GetImmediateContext, device, &immediate);
    return immediate;
}

static const unsigned char *map(int slot, size_t *row_pitch)
{
    D3D11_MAPPED_SUBRESOURCE mapped;
    COM_MUST(Map, stream, (ID3D11Resource *)staging[slot], 0, D3D11_MAP_READ, 0, &mapped);
    *row_pitch = mapped.RowPitch;
    return mapped.pData;
}

static void unmap(int slot)
{
    COM(Unmap, stream, (ID3D11Resource *)staging[slot], 0);
}

D3D_NATIVE_API(d3d11, version);
