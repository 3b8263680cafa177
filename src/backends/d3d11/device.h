/* The back ends for Direct3D 10 and 11, which differ only in a table of calls. Device memory and
 * pinned memory's handle are resources, and a fence is an event query. A device has one stream of
 * commands, which orders all copies. */
#ifndef GF_D3D11_DEVICE_H
#define GF_D3D11_DEVICE_H

#include "backends/d3d/dxgi.h"

#include <d3d11.h>

/* A resource of either version. Their enumerators and flags have the same values. */
typedef struct gf_d3d11_shape {
    D3D11_RESOURCE_DIMENSION dimension;
    DXGI_FORMAT format;
    UINT width; /* of a buffer, in bytes */
    UINT height;
    UINT depth;
    UINT layers;
    UINT levels;
    UINT samples;
    D3D11_USAGE usage;
    UINT bind;
    UINT cpu_access;
    UINT misc;
    UINT stride; /* of a structured buffer, or 0 */
} gf_d3d11_shape;

/* A point in a subresource. */
typedef struct gf_d3d11_place {
    void *resource;
    UINT subresource;
    UINT x, y, z;
} gf_d3d11_place;

/* The predicate that the application has set, which would let the device skip our copies. */
typedef struct gf_d3d11_predication {
    void *predicate;
    BOOL value;
} gf_d3d11_predication;

typedef struct gf_d3d11_device gf_d3d11_device;

typedef struct gf_d3d11_calls {
    const gf_backend *backend;
    gf_dxgi_adapters *adapters;
    /* Fills in the device's `native`, `commands` and `level` from the application's object. */
    ferry_status (*connect)(gf_d3d11_device *device, void *object);
    HRESULT (*removed_reason)(gf_d3d11_device *device);
    UINT (*format_support)(gf_d3d11_device *device, DXGI_FORMAT format);

    ferry_status (*create)(gf_d3d11_device *device, const gf_d3d11_shape *shape, void **resource);
    /* Gives a reference to the application's object as a resource, if it is one of the device's. */
    ferry_status (*accept)(gf_d3d11_device *device, void *object, void **resource);
    gf_d3d11_shape (*inspect)(void *resource);

    /* Never waits. */
    HRESULT(*map)
    (gf_d3d11_device *device, void *staging, D3D11_MAP access, D3D11_MAPPED_SUBRESOURCE *mapped);
    void (*unmap)(gf_d3d11_device *device, void *staging);

    /* Without a `size`, which is a width, height and depth, all of the source. */
    void (*copy)(gf_d3d11_device *device, gf_d3d11_place to, gf_d3d11_place from, const UINT *size);
    void (*resolve)(gf_d3d11_device *device, void *to, gf_d3d11_place from, DXGI_FORMAT format);
    gf_d3d11_predication (*swap_predication)(gf_d3d11_device *device, gf_d3d11_predication next);

    ferry_status (*create_query)(gf_d3d11_device *device, void **query);
    void (*end_and_flush)(gf_d3d11_device *device, void *query);
    HRESULT (*query_data)(gf_d3d11_device *device, void *query);
} gf_d3d11_calls;

struct gf_d3d11_device {
    gf_d3d_serial_device serial;
    const gf_d3d11_calls *calls;
    void *native;
    void *commands; /* the immediate context, or in Direct3D 10 the device again */
    D3D_FEATURE_LEVEL level;
    struct {
        gf_d3d11_shape shape;
        void *texture;
    } scratch[4]; /* most recently used first */
    void *linear; /* a plain buffer, for copies that split structures */
};

struct gf_texture {
    void *resource;
    gf_d3d11_shape shape;
    gf_dxgi_texels texels;
    bool wrapped;
};

extern const gf_backend gf_d3d10_backend;
extern const gf_backend gf_d3d11_backend;
extern const gf_d3d11_calls gf_d3d10_version;
extern const gf_d3d11_calls gf_d3d11_version;
extern const gf_image_table gf_d3d11_images;

static inline gf_d3d11_device *gf_d3d11(gf_device *device)
{
    return (gf_d3d11_device *)device;
}

/* ---- device.c ---- */

ferry_status gf_d3d11_device_create(const gf_d3d11_calls *calls, void *object, gf_device **device);

/* ---- buffers.c ---- */

/* The commands between these two are followed by a fence. Only the first can fail. */
typedef struct gf_d3d11_batch {
    gf_d3d11_device *device;
    void *query;
    gf_d3d11_predication predication;
} gf_d3d11_batch;

ferry_status gf_d3d11_begin(gf_device *device, gf_d3d11_batch *batch);
gf_fence *gf_d3d11_end(const gf_d3d11_batch *batch);

ferry_status gf_d3d11_memory_create(gf_device *device, size_t size, gf_memory **memory);
void gf_d3d11_memory_destroy(gf_device *device, gf_memory *memory);
ferry_status gf_d3d11_pinned_create(gf_device *device, gf_pinned *pinned);
void gf_d3d11_pinned_destroy(gf_device *device, gf_pinned *pinned);
ferry_status gf_d3d11_begin_access(gf_device *device, gf_pinned *staging);
void gf_d3d11_end_access(gf_device *device, gf_pinned *staging);
ferry_status gf_d3d11_copy(gf_device *device, const gf_copy *copy, gf_fence **fence);
ferry_status gf_d3d11_fence_poll(gf_device *device, gf_fence *fence);
void gf_d3d11_fence_release(gf_device *device, gf_fence *fence);
ferry_status gf_d3d11_follow(gf_device *device, gf_stream *stream, gf_fence **fence);

static inline UINT gf_d3d11_cpu_access(const gf_pinned *staging)
{
    return staging->use == GF_PINNED_UPLOAD_STAGING ? D3D11_CPU_ACCESS_WRITE
                                                    : D3D11_CPU_ACCESS_READ;
}

/* ---- images.c ---- */

/* Takes over the resource, even when it fails. */
ferry_status gf_d3d11_texture_new(const gf_texture *made, gf_texture **texture);

/* Begins a batch with the copy between the access's box and another texture. Layers lie
 * `rows_apart` in that, or with 0 in layers of its own. */
ferry_status gf_d3d11_begin_with_copy(gf_device *device, const gf_image_access *access, void *other,
                                      UINT rows_apart, gf_d3d11_batch *batch);

/* ---- convert.c ---- */

ferry_status gf_d3d11_converter_create(gf_device *device, gf_converter **converter);
void gf_d3d11_converter_destroy(gf_device *device, gf_converter *converter);
size_t gf_d3d11_converter_needs(gf_device *device, gf_converter *converter,
                                const gf_image_access *access, const gf_recipe *recipe);
ferry_status gf_d3d11_scratch_create(gf_device *device, const gf_frame *frame, gf_memory **memory);
void gf_d3d11_scratch_destroy(gf_device *device, gf_memory *memory);
ferry_status gf_d3d11_convert(gf_device *device, gf_converter *converter,
                              const gf_image_access *access, const gf_recipe *recipe,
                              gf_frame *frame, gf_fence **fence);

#endif
