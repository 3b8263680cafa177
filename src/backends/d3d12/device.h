/* The Direct3D 12 back end. Device memory is a buffer resource. */
#ifndef GF_D3D12_DEVICE_H
#define GF_D3D12_DEVICE_H

#include "backends/d3d/dxgi.h"
#include "os/list.h"

#include <d3d12.h>

#define GF_D3D12_LIST_TYPES (D3D12_COMMAND_LIST_TYPE_COPY + 1)

/* A queue, ours or the application's, and the fence that counts what we put there. */
struct gf_stream {
    gf_link link;
    ID3D12CommandQueue *queue;
    D3D12_COMMAND_LIST_TYPE type;
    ID3D12Fence *fence;
    gf_mutex lock; /* keeps the values rising along the queue */
    UINT64 value;
};

/* A job: commands if there are any, and the value that marks their end. */
struct gf_fence {
    gf_link link;
    D3D12_COMMAND_LIST_TYPE type;
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *commands;
    gf_stream *stream;  /* that it was recorded for */
    ID3D12Fence *fence; /* NULL until it has been submitted */
    UINT64 value;
    /* Submitted by the poll that sees this job end. A queue that waited for it instead would hold
     * up all that comes behind. */
    gf_fence *sequel;
};

typedef struct gf_d3d12_device {
    gf_device base;
    ID3D12Device *native;
    gf_stream *main;      /* where images go that no queue is named for */
    gf_stream *copies[2]; /* by gf_direction */

    gf_mutex lock;   /* the rest */
    gf_link streams; /* kept until the end, since a transfer may outlive its ferry_queue */
    gf_link idle_jobs[GF_D3D12_LIST_TYPES];
    gf_link abandoned_jobs; /* released while their commands were running */
} gf_d3d12_device;

/* Rows of texels in device memory, on their way to or from an image. */
typedef struct gf_d3d12_bounce {
    ID3D12Resource *rows;
    /* For a whole subresource, where its part cannot be copied alone: a texture to resolve into, or
     * a buffer for depth. */
    ID3D12Resource *scratch;
    D3D12_RESOURCE_DESC scratch_shape;
} gf_d3d12_bounce;

/* A gf_pinned's handle. */
typedef struct gf_d3d12_block {
    ID3D12Resource *buffer;
    gf_d3d12_bounce bounce; /* of a frame, from its first use */
} gf_d3d12_block;

struct gf_texture {
    ID3D12Resource *resource; /* NULL for a snapshot, which has a bounce buffer instead */
    D3D12_RESOURCE_DESC shape;
    D3D12_RESOURCE_STATES state;
    gf_dxgi_texels texels;
    gf_d3d12_bounce bounce;
};

extern const gf_backend gf_d3d12_backend;
extern const gf_image_table gf_d3d12_images;

static inline gf_d3d12_device *gf_d3d12(gf_device *device)
{
    return (gf_d3d12_device *)device;
}

static inline D3D12_RESOURCE_DESC gf_d3d12_shape_of(ID3D12Resource *resource)
{
    D3D12_RESOURCE_DESC shape;
    return *GF_COM(GetDesc, resource, &shape);
}

/* ---- device.c ---- */

ferry_status gf_d3d12_device_create(void *queue, gf_device **device);

/* Gives a reference to the application's object, if it is one of the device's. */
ferry_status gf_d3d12_accept(gf_d3d12_device *device, void *object, const IID *id, const char *type,
                             void **accepted);

/* ---- jobs.c ---- */

ferry_status gf_d3d12_stream_of(gf_d3d12_device *device, void *queue, gf_stream **stream);

/* Gives a job whose commands are open. */
ferry_status gf_d3d12_job_begin(gf_d3d12_device *device, gf_stream *stream, gf_fence **job);
/* Closes and submits it, or releases it and its sequel. A sequel's commands are closed too. */
ferry_status gf_d3d12_job_submit(gf_d3d12_device *device, gf_fence *job, gf_fence **fence);
/* For a job that was begun and is not wanted after all. */
void gf_d3d12_job_discard(gf_fence *job);
/* A job that is only a value of a fence, whose reference it takes over. */
ferry_status gf_d3d12_job_awaiting(ID3D12Fence *fence, UINT64 value, gf_fence **job);
void gf_d3d12_jobs_destroy(gf_d3d12_device *device); /* and the streams */

ferry_status gf_d3d12_follow(gf_device *device, gf_stream *stream, gf_fence **fence);
ferry_status gf_d3d12_fence_poll(gf_device *device, gf_fence *fence);
void gf_d3d12_fence_release(gf_device *device, gf_fence *fence);
ferry_status gf_d3d12_drain(gf_device *device);

/* ---- buffers.c ---- */

D3D12_RESOURCE_DESC gf_d3d12_buffer_shape(size_t size);
/* In device memory, and in the state COMMON. */
ferry_status gf_d3d12_allocate(gf_d3d12_device *device, const D3D12_RESOURCE_DESC *shape,
                               ID3D12Resource **resource);

ferry_status gf_d3d12_memory_create(gf_device *device, size_t size, gf_memory **memory);
void gf_d3d12_memory_destroy(gf_device *device, gf_memory *memory);
ferry_status gf_d3d12_pinned_create(gf_device *device, gf_pinned *pinned);
void gf_d3d12_pinned_destroy(gf_device *device, gf_pinned *pinned);
ferry_status gf_d3d12_begin_access(gf_device *device, gf_pinned *staging);
void gf_d3d12_end_access(gf_device *device, gf_pinned *staging);
ferry_status gf_d3d12_copy(gf_device *device, const gf_copy *copy, gf_fence **fence);

/* `rows` rows of `width` bytes. */
typedef struct gf_d3d12_rows {
    ID3D12Resource *buffer;
    size_t offset;
    size_t pitch;
} gf_d3d12_rows;

void gf_d3d12_copy_rows(gf_fence *job, gf_d3d12_rows to, gf_d3d12_rows from, size_t width,
                        size_t rows);

/* ---- images.c ---- */

/* Takes over the resource, even when it fails. */
ferry_status gf_d3d12_texture_new(const gf_texture *made, gf_texture **texture);

/* ---- record.c ---- */

/* Makes what the bounce buffer lacks for the access: `size` bytes of rows, and scratch. */
ferry_status gf_d3d12_bounce_ready(gf_d3d12_device *device, const gf_image_access *access,
                                   gf_d3d12_bounce *bounce, size_t size);
void gf_d3d12_bounce_empty(gf_d3d12_bounce *bounce);

void gf_d3d12_transition(gf_fence *job, ID3D12Resource *resource, UINT subresource,
                         D3D12_RESOURCE_STATES before, D3D12_RESOURCE_STATES after);

/* Records the copy between the access's box and the bounce buffer's rows, whose slices have no
 * gaps. */
void gf_d3d12_record(gf_d3d12_device *device, gf_fence *job, const gf_image_access *access,
                     D3D12_RESOURCE_STATES state, const gf_d3d12_bounce *bounce);

static inline size_t gf_d3d12_row_pitch(ferry_format format, uint32_t width)
{
    return gf_round_up(ferry_format_row_bytes(format, width), D3D12_TEXTURE_DATA_PITCH_ALIGNMENT);
}

/* ---- convert.c ---- */

ferry_status gf_d3d12_converter_create(gf_device *device, gf_converter **converter);
void gf_d3d12_converter_destroy(gf_device *device, gf_converter *converter);

/* Follows the copy to `source` in the same job. */
void gf_d3d12_record_conversion(gf_fence *job, const gf_converter *converter,
                                const gf_recipe *recipe, gf_d3d12_rows source,
                                ID3D12Resource *result);

#endif
