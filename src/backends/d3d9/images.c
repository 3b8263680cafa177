/* The image table. Only a render target can be fetched, and only whole, so a download goes through
 * one of the frame's own. A cube's faces lie below each other in a frame. */
#include "backends/d3d9/device.h"
#include "base/options.h"

#include <stdlib.h>

#define CUBE_FACES 6

/* The first of a ferry_format's entries is what ferry_image_create() makes. */
static const struct {
    ferry_format format;
    D3DFORMAT native;
} formats[] = {
    {FERRY_FORMAT_R8, D3DFMT_L8},
    {FERRY_FORMAT_RGBA8, D3DFMT_A8B8G8R8},
    {FERRY_FORMAT_RGBA8, D3DFMT_X8B8G8R8},
    {FERRY_FORMAT_BGRA8, D3DFMT_A8R8G8B8},
    {FERRY_FORMAT_BGRA8, D3DFMT_X8R8G8B8},
    {FERRY_FORMAT_RGB10A2, D3DFMT_A2B10G10R10},
    {FERRY_FORMAT_BGR10A2, D3DFMT_A2R10G10B10},
    {FERRY_FORMAT_RGB565, D3DFMT_R5G6B5},
    {FERRY_FORMAT_R16, D3DFMT_L16},
    {FERRY_FORMAT_RG16, D3DFMT_G16R16},
    {FERRY_FORMAT_RGBA16, D3DFMT_A16B16G16R16},
    {FERRY_FORMAT_R16F, D3DFMT_R16F},
    {FERRY_FORMAT_RG16F, D3DFMT_G16R16F},
    {FERRY_FORMAT_RGBA16F, D3DFMT_A16B16G16R16F},
    {FERRY_FORMAT_R32F, D3DFMT_R32F},
    {FERRY_FORMAT_RG32F, D3DFMT_G32R32F},
    {FERRY_FORMAT_RGBA32F, D3DFMT_A32B32G32R32F},
};

static ferry_status check_renderable(const gf_d3d9_device *device, D3DFORMAT format)
{
    ferry_status status = GF_D3D(CheckDeviceFormat, device->system, device->caps.AdapterOrdinal,
                                 device->caps.DeviceType, D3DFMT_X8R8G8B8, D3DUSAGE_RENDERTARGET,
                                 D3DRTYPE_SURFACE, format);
    if (status != FERRY_OK)
        return gf_fail(
            FERRY_ERROR_UNSUPPORTED,
            "the device cannot render to the D3DFORMAT %d, and so cannot read it back: %s", format,
            ferry_last_error());
    return FERRY_OK;
}

static ferry_status new_texture(const gf_texture *made, gf_texture **texture)
{
    *texture = malloc(sizeof **texture);
    if (*texture) {
        **texture = *made;
        return FERRY_OK;
    }
    gf_d3d_release(made->resource);
    return gf_out_of_memory("an image");
}

static void destroy(gf_device *device, gf_texture *texture)
{
    (void)device;
    gf_d3d_release(texture->resource);
    free(texture);
}

static ferry_status allocate(const gf_d3d9_device *device, const ferry_image_info *info,
                             gf_texture *made)
{
    bool is_cube = info->layers == CUBE_FACES && info->width == info->height && info->samples == 1;
    if (made->format == D3DFMT_UNKNOWN || info->depth > 1 || (info->layers > 1 && !is_cube))
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "Direct3D 9 has no such render target");
    GF_TRY(check_renderable(device, made->format));
    void *result = &made->resource;
    if (info->samples > 1)
        return GF_D3D(CreateRenderTarget, device->native, info->width, info->height, made->format,
                      (D3DMULTISAMPLE_TYPE)info->samples, 0, FALSE, result, NULL);
    if (is_cube)
        return GF_D3D(CreateCubeTexture, device->native, info->width, info->levels,
                      D3DUSAGE_RENDERTARGET, made->format, D3DPOOL_DEFAULT, result, NULL);
    return GF_D3D(CreateTexture, device->native, info->width, info->height, info->levels,
                  D3DUSAGE_RENDERTARGET, made->format, D3DPOOL_DEFAULT, result, NULL);
}

static ferry_status create(gf_device *device, const ferry_image_info *info, gf_texture **texture)
{
    gf_texture made = {.format = D3DFMT_UNKNOWN};
    for (size_t i = GF_COUNT(formats); i-- > 0;)
        made.format = formats[i].format == info->format ? formats[i].native : made.format;
    ferry_status status = allocate(gf_d3d9(device), info, &made);
    return status == FERRY_OK ? new_texture(&made, texture) : gf_d3d_refuse_image(status, info);
}

/* Gives a reference. */
static ferry_status surface_of(IDirect3DResource9 *resource, UINT level, UINT face,
                               IDirect3DSurface9 **surface)
{
    switch (GF_COM(GetType, resource)) {
    case D3DRTYPE_SURFACE:
        *surface = gf_d3d_retain(resource);
        return FERRY_OK;
    case D3DRTYPE_TEXTURE:
        return GF_D3D(GetSurfaceLevel, (IDirect3DTexture9 *)resource, level, surface);
    case D3DRTYPE_CUBETEXTURE:
        return GF_D3D(GetCubeMapSurface, (IDirect3DCubeTexture9 *)resource, (D3DCUBEMAP_FACES)face,
                      level, surface);
    default:
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "only a surface, a texture or a cube texture can be an image");
    }
}

static ferry_status inspect(const gf_d3d9_device *device, gf_texture *found, ferry_image_info *info)
{
    IDirect3DSurface9 *surface = NULL;
    D3DSURFACE_DESC top = {0};
    GF_TRY(surface_of(found->resource, 0, 0, &surface));
    GF_COM(GetDesc, surface, &top);
    gf_d3d_release(surface);
    if (top.Pool != D3DPOOL_DEFAULT)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "only D3DPOOL_DEFAULT is device memory; lock this resource instead");
    D3DRESOURCETYPE type = GF_COM(GetType, found->resource);
    *info = (ferry_image_info){
        .struct_size = sizeof *info,
        .width = top.Width,
        .height = top.Height,
        .layers = type == D3DRTYPE_CUBETEXTURE ? CUBE_FACES : 1,
        .levels = type == D3DRTYPE_SURFACE
                      ? 1
                      : GF_COM(GetLevelCount, (IDirect3DBaseTexture9 *)found->resource),
        /* This type does not tell how many there are. */
        .samples = top.MultiSampleType == D3DMULTISAMPLE_NONMASKABLE ? 2 : top.MultiSampleType,
    };
    found->format = top.Format;
    for (size_t i = 0; i < GF_COUNT(formats); i++)
        info->format = formats[i].native == top.Format ? formats[i].format : info->format;
    if (info->format == FERRY_FORMAT_NONE)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the D3DFORMAT is %d, which is no colour format that a ferry_format matches",
                       top.Format);
    return check_renderable(device, top.Format);
}

ferry_status gf_d3d9_texture_wrap(gf_d3d9_device *device, IDirect3DResource9 *resource,
                                  gf_texture **texture, ferry_image_info *info)
{
    gf_texture found = {.resource = resource};
    ferry_status status = inspect(device, &found, info);
    if (status == FERRY_OK)
        return new_texture(&found, texture);
    gf_d3d_release(resource);
    return status;
}

/* ---- Frames ---- */

static ferry_status create_target(const gf_d3d9_device *device, UINT width, UINT height,
                                  D3DFORMAT format, IDirect3DSurface9 **target)
{
    return GF_D3D(CreateRenderTarget, device->native, width, height, format, D3DMULTISAMPLE_NONE, 0,
                  FALSE, target, NULL);
}

ferry_status gf_d3d9_frame_fill(const gf_d3d9_device *device, gf_d3d9_frame *frame,
                                gf_direction direction, UINT width, UINT height, D3DFORMAT format)
{
    if (height > device->caps.MaxTextureHeight)
        return gf_fail(FERRY_ERROR_NO_MEMORY, "%u rows are more than a surface's %lu", height,
                       device->caps.MaxTextureHeight);
    if (direction == GF_DOWNLOAD)
        GF_TRY(create_target(device, width, height, format, &frame->target));
    return GF_D3D(CreateOffscreenPlainSurface, device->native, width, height, format,
                  D3DPOOL_SYSTEMMEM, &frame->host, NULL);
}

void gf_d3d9_frame_empty(gf_d3d9_frame *frame)
{
    gf_d3d_release(frame->host);
    gf_d3d_release(frame->target);
}

static ferry_status frame_create(gf_device *device, gf_frame *frame)
{
    frame->pinned.handle = calloc(1, sizeof(gf_d3d9_frame));
    if (!frame->pinned.handle)
        return gf_out_of_memory("a frame");
    ferry_status status =
        gf_d3d9_frame_fill(gf_d3d9(device), frame->pinned.handle, (gf_direction)frame->pinned.use,
                           frame->width, frame->height * frame->depth, (D3DFORMAT)frame->kind);
    if (status != FERRY_OK)
        gf_d3d9_pinned_destroy(device, &frame->pinned);
    return status;
}

ferry_status gf_d3d9_begin_access(gf_device *device, gf_pinned *staging)
{
    const gf_d3d9_frame *surfaces = staging->handle;
    if (!surfaces)
        return FERRY_OK;
    D3DLOCKED_RECT locked = {0};
    DWORD access = staging->use == GF_PINNED_DOWNLOAD_STAGING ? D3DLOCK_READONLY : 0;
    HRESULT result = GF_COM(LockRect, surfaces->host, &locked, NULL,
                            access | D3DLOCK_DONOTWAIT | D3DLOCK_NOSYSLOCK);
    ferry_status present = gf_d3d9_check_present(gf_d3d9(device));
    if (present != FERRY_OK && SUCCEEDED(result))
        GF_COM(UnlockRect, surfaces->host);
    GF_TRY(present);
    if (result == D3DERR_WASSTILLDRAWING)
        return FERRY_PENDING;
    GF_TRY(gf_d3d_check(result, "LockRect"));
    gf_frame *frame = (gf_frame *)staging;
    staging->host = locked.pBits;
    frame->row_pitch = (size_t)locked.Pitch;
    frame->slice_pitch = frame->row_pitch * frame->height;
    return FERRY_OK;
}

void gf_d3d9_end_access(gf_device *device, gf_pinned *staging)
{
    (void)device;
    const gf_d3d9_frame *surfaces = staging->handle;
    if (!surfaces)
        return;
    GF_COM(UnlockRect, surfaces->host);
    staging->host = NULL;
}

/* ---- Copies ---- */

static ferry_status prepare(gf_device *device, gf_image_access *access, const ferry_extension *next)
{
    access->frame_kind = access->texture->format;
    GF_TRY(gf_check_no_extension(next, "ferry_copy_options"));
    return gf_d3d9_check_present(gf_d3d9(device));
}

static RECT rows_at(UINT x, UINT y, const gf_box *box)
{
    return (RECT){(LONG)x, (LONG)y, (LONG)(x + box->width), (LONG)(y + box->height)};
}

/* Layers lie `rows_apart` in the other surface. */
static ferry_status transfer(gf_device *device, const gf_image_access *access,
                             IDirect3DSurface9 *other, UINT rows_apart, gf_fence **fence)
{
    IDirect3DDevice9 *native = gf_d3d9(device)->native;
    const gf_texture *texture = access->texture;
    const gf_box *box = &access->box;
    for (UINT i = 0; i < box->depth; i++) {
        IDirect3DSurface9 *own = NULL;
        GF_TRY(surface_of(texture->resource, box->level, box->z + i, &own));
        RECT in_own = rows_at(box->x, box->y + (box->z + i) * texture->rows_apart, box);
        RECT in_other = rows_at(0, i * rows_apart, box);
        POINT corner = {in_own.left, in_own.top};
        ferry_status status =
            access->direction == GF_UPLOAD
                ? GF_D3D(UpdateSurface, native, other, &in_other, own, &corner)
                : GF_D3D(StretchRect, native, own, &in_own, other, &in_other, D3DTEXF_NONE);
        gf_d3d_release(own);
        GF_TRY(status);
    }
    return gf_d3d9_follow(device, NULL, fence);
}

static ferry_status copy(gf_device *device, const gf_image_access *access, gf_frame *frame,
                         gf_fence **fence)
{
    const gf_d3d9_frame *surfaces = frame->pinned.handle;
    bool upload = access->direction == GF_UPLOAD;
    GF_TRY(
        transfer(device, access, upload ? surfaces->host : surfaces->target, frame->height, fence));
    (*fence)->unfetched = upload ? NULL : surfaces;
    return FERRY_OK;
}

static ferry_status snapshot(gf_device *device, const gf_image_access *access, gf_texture **taken,
                             gf_fence **fence)
{
    const gf_box *box = &access->box;
    IDirect3DSurface9 *target = NULL;
    D3DFORMAT format = access->texture->format;
    GF_TRY(create_target(gf_d3d9(device), box->width, box->height * box->depth, format, &target));
    GF_TRY(new_texture(&(gf_texture){(IDirect3DResource9 *)target, format, box->height}, taken));
    ferry_status status = transfer(device, access, target, box->height, fence);
    if (status != FERRY_OK)
        destroy(device, *taken);
    return status;
}

static uint64_t identify(const gf_texture *texture, uint32_t level)
{
    (void)level;
    return (uintptr_t)texture->resource;
}

const gf_image_table gf_d3d9_images = {
    .create = create,
    .destroy = destroy,
    .identify = identify,
    .prepare = prepare,
    .frame_create = frame_create,
    .copy = copy,
    .snapshot = snapshot,
};
