#include "baselines/d3d.h"

#include <d3d9.h>
#include <gpuferry/d3d9.h>

static IDirect3DDevice9 *device;
static IDirect3DSurface9 *target;
static IDirect3DSurface9 *surfaces[FRAMES_IN_FLIGHT];

static void open_slots(ferry_context *context, ferry_image *image, uint32_t width, uint32_t height)
{
    device = ferry_d3d9_device_handle(context);
    COM_MUST(GetSurfaceLevel, (IDirect3DTexture9 *)ferry_d3d9_image_handle(image), 0, &target);
    for (int slot = 0; slot < FRAMES_IN_FLIGHT; slot++)
        COM_MUST(CreateOffscreenPlainSurface, device, width, height, D3DFMT_A8R8G8B8,
                 D3DPOOL_SYSTEMMEM, &surfaces[slot], NULL);
}

static void close_slots(void)
{
    d3d_release(target);
    for (int slot = 0; slot < FRAMES_IN_FLIGHT; slot++)
        d3d_release(surfaces[slot]);
}

static void draw(uint32_t colour)
{
    COM_MUST(ColorFill, device, target, NULL, colour);
}

static void start_reading(int slot)
{
    COM_MUST(GetRenderTargetData, device, target, surfaces[slot]);
}

static const unsigned char *map(int slot, size_t *row_pitch)
{
    D3DLOCKED_RECT locked;
    COM_MUST(LockRect, surfaces[slot], &locked, NULL, D3DLOCK_READONLY);
    *row_pitch = (size_t)locked.Pitch;
    return locked.pBits;
}

static void unmap(int slot)
{
    COM_MUST(UnlockRect, surfaces[slot]);
}

static const d3d_version version = {FERRY_FORMAT_BGRA8, open_slots, close_slots, draw,
                                    start_reading,      map,        unmap};
D3D_NATIVE_API(d3d9, version);
