/* DXGI's adapters and formats, which Direct3D 10, 11 and 12 share. */
#ifndef GF_D3D_DXGI_H
#define GF_D3D_DXGI_H

#include "backends/d3d/common.h"

#include <dxgi.h>

/* ---- adapters.c ---- */

/* The adapters on which one version can make a device. */
typedef struct gf_dxgi_adapters {
    ferry_status (*create_device)(IDXGIAdapter *adapter, void **device);
    gf_mutex lock;
    size_t count;
    IDXGIAdapter *found[16];
} gf_dxgi_adapters;

/* As gf_backend's describe(), but for the capabilities and the largest buffer. */
ferry_status gf_dxgi_describe(gf_dxgi_adapters *adapters, size_t index, ferry_device_info *info);
ferry_status gf_dxgi_create_device(gf_dxgi_adapters *adapters, size_t index, void **device);

/* The same for the adapter of an application's device. */
void gf_dxgi_describe_adapter(IDXGIAdapter *described, ferry_device_info *info);
void gf_dxgi_describe_by_id(LUID adapter, ferry_device_info *info);

/* ---- formats.c ---- */

typedef struct gf_dxgi_format {
    ferry_format format;
    DXGI_FORMAT typeless; /* the family that it can be copied within */
    DXGI_FORMAT typed[4]; /* the first is what ferry_image_create() makes */
    size_t averaged;      /* how many of those, from the first, can have their samples resolved */
} gf_dxgi_format;

/* How a texture's texels are moved. */
typedef struct gf_dxgi_texels {
    const gf_dxgi_format *entry;
    DXGI_FORMAT typed; /* what samples are averaged as */
} gf_dxgi_texels;

ferry_status gf_dxgi_texels_for(ferry_format format, gf_dxgi_texels *texels);

/* Among the formats that can be converted. */
bool gf_dxgi_is_signed(const gf_dxgi_texels *texels);

/* For a texture of the format `own`, which the application reads as `given` unless that is 0. */
ferry_status gf_dxgi_texels_of(DXGI_FORMAT own, uint32_t given, bool is_depth, uint32_t samples,
                               gf_dxgi_texels *texels);

ferry_status gf_dxgi_check_resolvable(const gf_dxgi_texels *texels, bool is_depth);

static inline bool gf_dxgi_has_stencil(const gf_dxgi_texels *texels)
{
    return texels->entry->typeless == DXGI_FORMAT_R24G8_TYPELESS ||
           texels->entry->typeless == DXGI_FORMAT_R32G8X24_TYPELESS;
}

/* A length in texels, with its last block made whole. */
static inline uint32_t gf_dxgi_padded(ferry_format format, uint32_t length)
{
    return (uint32_t)gf_round_up(length, gf_format_block_side(format));
}

#endif
