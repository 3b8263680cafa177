#include "baselines/d3d.h"

#include <d3d10.h>
#include <gpuferry/d3d10.h>

#define D3D(name) D3D10_##name
#define INTERFACE_OF(name) ID3D10##name
#define FERRY(name) ferry_d3d10_##name
typedef ID3D10Device commands;
#include "baselines/d3d_alike.h"

static commands *commands_of(ID3D10Device *device)
{
    COM(AddRef, device);
    return device;
}

static const unsigned char *map(int slot, size_t *row_pitch)
{
    D3D10_MAPPED_TEXTURE2D mapped;
    COM_MUST(Map, staging[slot], 0, D3D10_MAP_READ, 0, &mapped);
    *row_pitch = mapped.RowPitch;
    return mapped.pData;
}

static void unmap(int slot)
{
    COM(Unmap, staging[slot], 0);
}

D3D_NATIVE_API(d3d10, version);
