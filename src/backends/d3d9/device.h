/* The back end for Direct3D 9 and 9Ex. Device memory is a vertex buffer, and its staging plain
 * pages. A device has one stream of commands, which orders all copies. */
#ifndef GF_D3D9_DEVICE_H
#define GF_D3D9_DEVICE_H

#include "backends/d3d/common.h"

#include <d3d9.h>

typedef struct gf_d3d9_device {
    gf_d3d_serial_device serial;
    IDirect3DDevice9 *native;
    IDirect3DDevice9Ex *extended; /* the same, or NULL */
    IDirect3D9 *system;
    D3DCAPS9 caps;
} gf_d3d9_device;

/* A frame's handle. Other staging has none. */
typedef struct gf_d3d9_frame {
    IDirect3DSurface9 *host;
    IDirect3DSurface9 *target; /* where a download's pixels wait to be fetched */
} gf_d3d9_frame;

struct gf_fence {
    IDirect3DQuery9 *query;         /* NULL if there is nothing to wait for */
    const gf_d3d9_frame *unfetched; /* to fetch once the query has passed */
};

struct gf_texture {
    IDirect3DResource9 *resource;
    D3DFORMAT format;
    UINT rows_apart; /* in a snapshot, whose layers lie below each other */
};

extern const gf_backend gf_d3d9_backend;
extern const gf_image_table gf_d3d9_images;

static inline gf_d3d9_device *gf_d3d9(gf_device *device)
{
    return (gf_d3d9_device *)device;
}

/* ---- device.c ---- */

ferry_status gf_d3d9_device_create(void *object, gf_device **device);

/* Calls succeed on a lost device and give rubbish, so this is asked after them. */
ferry_status gf_d3d9_check_present(const gf_d3d9_device *device);

/* ---- discovery.c ---- */

ferry_status gf_d3d9_describe(size_t index, ferry_device_info *info);
ferry_status gf_d3d9_open(size_t index, gf_device **device);

/* ---- fences.c ---- */

ferry_status gf_d3d9_fence_create(gf_fence **fence);
ferry_status gf_d3d9_follow(gf_device *device, gf_stream *stream, gf_fence **fence);
ferry_status gf_d3d9_fence_poll(gf_device *device, gf_fence *fence);
void gf_d3d9_fence_release(gf_device *device, gf_fence *fence);
ferry_status gf_d3d9_drain(gf_device *device);

/* Sets FERRY_CAPABILITY_READBACK_BLOCKS, unless GetRenderTargetData() is seen not to wait. */
ferry_status gf_d3d9_measure_fetch(gf_device *device);

/* ---- buffers.c ---- */

ferry_status gf_d3d9_memory_create(gf_device *device, size_t size, gf_memory **memory);
void gf_d3d9_memory_destroy(gf_device *device, gf_memory *memory);
ferry_status gf_d3d9_pinned_create(gf_device *device, gf_pinned *pinned);
void gf_d3d9_pinned_destroy(gf_device *device, gf_pinned *pinned);
ferry_status gf_d3d9_copy(gf_device *device, const gf_copy *copy, gf_fence **fence);
ferry_status gf_d3d9_copy_blocking(gf_device *device, const gf_copy *copy);

/* ---- images.c ---- */

ferry_status gf_d3d9_frame_fill(const gf_d3d9_device *device, gf_d3d9_frame *frame,
                                gf_direction direction, UINT width, UINT height, D3DFORMAT format);
void gf_d3d9_frame_empty(gf_d3d9_frame *frame);
ferry_status gf_d3d9_begin_access(gf_device *device, gf_pinned *staging);
void gf_d3d9_end_access(gf_device *device, gf_pinned *staging);

/* Takes over the reference to `resource`, even when it fails. */
ferry_status gf_d3d9_texture_wrap(gf_d3d9_device *device, IDirect3DResource9 *resource,
                                  gf_texture **texture, ferry_image_info *info);

#endif
