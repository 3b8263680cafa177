/* The commands that move a box of a texture to or from a bounce buffer's rows. */
#include "backends/d3d12/device.h"

#define COMMON D3D12_RESOURCE_STATE_COMMON
#define COPY_DEST D3D12_RESOURCE_STATE_COPY_DEST
#define COPY_SOURCE D3D12_RESOURCE_STATE_COPY_SOURCE

typedef struct recorder {
    gf_d3d12_device *device;
    gf_fence *job;
    const gf_image_access *access;
    const gf_d3d12_bounce *bounce;
    bool upload;
} recorder;

static bool is_depth_buffer(const gf_texture *texture)
{
    return (texture->shape.Flags & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL) ||
           gf_format_is_depth(texture->texels.entry->format);
}

/* Depth is the first plane, so its subresources are numbered like any other's. */
static D3D12_PLACED_SUBRESOURCE_FOOTPRINT whole_level(gf_d3d12_device *device,
                                                      const gf_image_access *access)
{
    D3D12_PLACED_SUBRESOURCE_FOOTPRINT level = {0};
    GF_COM(GetCopyableFootprints, device->native, &access->texture->shape, access->box.level, 1, 0,
           &level, NULL, NULL, NULL);
    return level;
}

/* ---- Bounce buffers ---- */

void gf_d3d12_bounce_empty(gf_d3d12_bounce *bounce)
{
    gf_d3d_release(bounce->rows);
    gf_d3d_release(bounce->scratch);
}

static ferry_status ready_scratch(gf_d3d12_device *device, gf_d3d12_bounce *bounce,
                                  D3D12_RESOURCE_DESC shape)
{
    const D3D12_RESOURCE_DESC *had = &bounce->scratch_shape;
    if (bounce->scratch && had->Format == shape.Format && had->Width == shape.Width &&
        had->Height == shape.Height)
        return FERRY_OK;
    gf_d3d_release(bounce->scratch);
    bounce->scratch = NULL;
    bounce->scratch_shape = shape;
    return gf_d3d12_allocate(device, &shape, &bounce->scratch);
}

ferry_status gf_d3d12_bounce_ready(gf_d3d12_device *device, const gf_image_access *access,
                                   gf_d3d12_bounce *bounce, size_t size)
{
    if (!bounce->rows)
        GF_TRY(gf_d3d12_memory_create(&device->base, size, (gf_memory **)&bounce->rows));
    if (access->info.samples > 1) {
        D3D12_RESOURCE_DESC shape = access->texture->shape;
        return ready_scratch(device, bounce,
                             (D3D12_RESOURCE_DESC){.Dimension = shape.Dimension,
                                                   .Width = shape.Width,
                                                   .Height = shape.Height,
                                                   .DepthOrArraySize = 1,
                                                   .MipLevels = 1,
                                                   .Format = shape.Format,
                                                   .SampleDesc.Count = 1});
    }
    if (!is_depth_buffer(access->texture))
        return FERRY_OK;
    D3D12_SUBRESOURCE_FOOTPRINT level = whole_level(device, access).Footprint;
    return ready_scratch(device, bounce,
                         gf_d3d12_buffer_shape((size_t)level.RowPitch * level.Height));
}

/* ---- Commands ---- */

void gf_d3d12_transition(gf_fence *job, ID3D12Resource *resource, UINT subresource,
                         D3D12_RESOURCE_STATES before, D3D12_RESOURCE_STATES after)
{
    D3D12_RESOURCE_BARRIER barrier = {.Type = D3D12_RESOURCE_BARRIER_TYPE_TRANSITION,
                                      .Transition = {resource, subresource, before, after}};
    if (before != after)
        GF_COM(ResourceBarrier, job->commands, 1, &barrier);
}

static D3D12_TEXTURE_COPY_LOCATION in_texture(ID3D12Resource *texture, UINT subresource)
{
    return (D3D12_TEXTURE_COPY_LOCATION){.pResource = texture,
                                         .Type = D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
                                         .SubresourceIndex = subresource};
}

static D3D12_TEXTURE_COPY_LOCATION in_buffer(ID3D12Resource *buffer,
                                             D3D12_PLACED_SUBRESOURCE_FOOTPRINT footprint)
{
    return (D3D12_TEXTURE_COPY_LOCATION){.pResource = buffer,
                                         .Type = D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
                                         .PlacedFootprint = footprint};
}

/* Where the box's slice or layer number `slice` lies in the bounce buffer. */
static gf_d3d12_rows rows_of(const recorder *state, UINT slice)
{
    const gf_image_access *access = state->access;
    size_t pitch = gf_d3d12_row_pitch(access->info.format, access->box.width);
    size_t rows = ferry_format_rows(access->info.format, access->box.height);
    return (gf_d3d12_rows){state->bounce->rows, slice * rows * pitch, pitch};
}

static void copy_colour(const recorder *state, D3D12_TEXTURE_COPY_LOCATION texture, UINT z,
                        gf_d3d12_rows rows)
{
    const gf_box *box = &state->access->box;
    ferry_format format = state->access->info.format;
    UINT width = gf_dxgi_padded(format, box->width);
    UINT height = gf_dxgi_padded(format, box->height);
    /* A footprint starts on 512 bytes and a row on 256, so it may have to start a row early. */
    bool early = rows.offset % D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT != 0;
    UINT top = early ? gf_format_block_side(format) : 0;
    D3D12_TEXTURE_COPY_LOCATION buffer =
        in_buffer(rows.buffer,
                  (D3D12_PLACED_SUBRESOURCE_FOOTPRINT){rows.offset - (early ? rows.pitch : 0),
                                                       {state->access->texture->shape.Format, width,
                                                        top + height, 1, (UINT)rows.pitch}});
    D3D12_BOX of_buffer = {0, top, 0, width, top + height, 1};
    D3D12_BOX of_texture = {box->x, box->y, z, box->x + width, box->y + height, z + 1};
    if (state->upload)
        GF_COM(CopyTextureRegion, state->job->commands, &texture, box->x, box->y, z, &buffer,
               &of_buffer);
    else
        GF_COM(CopyTextureRegion, state->job->commands, &buffer, 0, top, 0, &texture, &of_texture);
}

static void copy_samples(const recorder *state, UINT subresource, gf_d3d12_rows rows)
{
    const gf_texture *texture = state->access->texture;
    ID3D12Resource *resolved = state->bounce->scratch;
    gf_d3d12_transition(state->job, resolved, 0, COMMON, D3D12_RESOURCE_STATE_RESOLVE_DEST);
    GF_COM(ResolveSubresource, state->job->commands, resolved, 0, texture->resource, subresource,
           texture->texels.typed);
    gf_d3d12_transition(state->job, resolved, 0, D3D12_RESOURCE_STATE_RESOLVE_DEST, COPY_SOURCE);
    copy_colour(state, in_texture(resolved, 0), 0, rows);
    gf_d3d12_transition(state->job, resolved, 0, COPY_SOURCE, COMMON);
}

/* Depth is copied only whole, so an upload reads the level, changes it and writes it back. */
static void copy_depth(const recorder *state, UINT subresource, gf_d3d12_rows rows)
{
    const gf_image_access *access = state->access;
    const gf_box *box = &access->box;
    ID3D12Resource *scratch = state->bounce->scratch;
    D3D12_TEXTURE_COPY_LOCATION own = in_texture(access->texture->resource, subresource);
    D3D12_TEXTURE_COPY_LOCATION whole = in_buffer(scratch, whole_level(state->device, access));
    size_t pitch = whole.PlacedFootprint.Footprint.RowPitch;
    bool full_rows = box->width == whole.PlacedFootprint.Footprint.Width && pitch == rows.pitch;
    size_t width = full_rows ? pitch : ferry_format_row_bytes(access->info.format, box->width);
    gf_d3d12_rows part = {
        scratch, box->y * pitch + ferry_format_row_bytes(access->info.format, box->x), pitch};

    gf_d3d12_transition(state->job, scratch, 0, COMMON, COPY_DEST);
    GF_COM(CopyTextureRegion, state->job->commands, &whole, 0, 0, 0, &own, NULL);
    gf_d3d12_transition(state->job, scratch, 0, COPY_DEST, COPY_SOURCE);
    if (state->upload) {
        gf_d3d12_transition(state->job, scratch, 0, COPY_SOURCE, COPY_DEST);
        gf_d3d12_copy_rows(state->job, part, rows, width, box->height);
        gf_d3d12_transition(state->job, scratch, 0, COPY_DEST, COPY_SOURCE);
        gf_d3d12_transition(state->job, own.pResource, subresource, COPY_SOURCE, COPY_DEST);
        GF_COM(CopyTextureRegion, state->job->commands, &own, 0, 0, 0, &whole, NULL);
        gf_d3d12_transition(state->job, own.pResource, subresource, COPY_DEST, COPY_SOURCE);
    } else {
        gf_d3d12_copy_rows(state->job, rows, part, width, box->height);
    }
    gf_d3d12_transition(state->job, scratch, 0, COPY_SOURCE, COMMON);
}

void gf_d3d12_record(gf_d3d12_device *device, gf_fence *job, const gf_image_access *access,
                     D3D12_RESOURCE_STATES found, const gf_d3d12_bounce *bounce)
{
    const recorder state = {device, job, access, bounce, access->direction == GF_UPLOAD};
    const gf_texture *texture = access->texture;
    const gf_box *box = &access->box;
    bool is_volume = texture->shape.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D;
    D3D12_RESOURCE_STATES needed = access->info.samples > 1 ? D3D12_RESOURCE_STATE_RESOLVE_SOURCE
                                   : state.upload && !is_depth_buffer(texture) ? COPY_DEST
                                                                               : COPY_SOURCE;
    for (UINT i = 0; i < box->depth; i++) {
        UINT subresource = box->level + (is_volume ? 0 : (box->z + i) * texture->shape.MipLevels);
        if (!is_volume || i == 0)
            gf_d3d12_transition(job, texture->resource, subresource, found, needed);
        if (access->info.samples > 1)
            copy_samples(&state, subresource, rows_of(&state, i));
        else if (is_depth_buffer(texture))
            copy_depth(&state, subresource, rows_of(&state, i));
        else
            copy_colour(&state, in_texture(texture->resource, subresource),
                        is_volume ? box->z + i : 0, rows_of(&state, i));
        if (!is_volume || i + 1 == box->depth)
            gf_d3d12_transition(job, texture->resource, subresource, needed, found);
    }
}
