/* The image table. Texels stop in a bounce buffer in device memory, so that the application's queue
 * does a quick copy and a copy queue the slow one over the link. */
#include "backends/d3d12/device.h"
#include "base/options.h"

#include <gpuferry/d3d12.h>
#include <stdlib.h>
#include <string.h>

/* What prepare() leaves in the access. */
typedef struct plan {
    gf_stream *stream;
    D3D12_RESOURCE_STATES state;
} plan;

static plan plan_of(const gf_image_access *access)
{
    plan found;
    memcpy(&found, access->own, sizeof found);
    return found;
}

ferry_status gf_d3d12_texture_new(const gf_texture *made, gf_texture **texture)
{
    *texture = malloc(sizeof **texture);
    if (*texture)
        **texture = *made;
    else
        gf_d3d_release(made->resource);
    return *texture ? FERRY_OK : gf_out_of_memory("an image");
}

static void destroy(gf_device *device, gf_texture *texture)
{
    (void)device;
    gf_d3d12_bounce_empty(&texture->bounce);
    gf_d3d_release(texture->resource);
    free(texture);
}

static bool supports(gf_device *device, DXGI_FORMAT format, D3D12_FORMAT_SUPPORT1 use)
{
    D3D12_FEATURE_DATA_FORMAT_SUPPORT support = {.Format = format};
    return SUCCEEDED(GF_COM(CheckFeatureSupport, gf_d3d12(device)->native,
                            D3D12_FEATURE_FORMAT_SUPPORT, &support, sizeof support)) &&
           (support.Support1 & use);
}

static ferry_status allocate(gf_device *device, const ferry_image_info *info, gf_texture *made)
{
    bool is_volume = info->depth > 1;
    uint32_t longest =
        is_volume ? D3D12_REQ_TEXTURE3D_U_V_OR_W_DIMENSION : D3D12_REQ_TEXTURE2D_U_OR_V_DIMENSION;
    if (GF_MAX(info->width, info->height) > longest ||
        info->depth * info->layers > D3D12_REQ_TEXTURE2D_ARRAY_AXIS_DIMENSION)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "it is larger than Direct3D 12 allows");
    D3D12_FEATURE_DATA_MULTISAMPLE_QUALITY_LEVELS sampling = {made->texels.typed,
                                                              .SampleCount = info->samples};
    GF_COM(CheckFeatureSupport, gf_d3d12(device)->native, D3D12_FEATURE_MULTISAMPLE_QUALITY_LEVELS,
           &sampling, sizeof sampling);
    if (info->samples > 1 && sampling.NumQualityLevels == 0)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "the format has no such number of samples");
    made->shape = (D3D12_RESOURCE_DESC){
        .Dimension =
            is_volume ? D3D12_RESOURCE_DIMENSION_TEXTURE3D : D3D12_RESOURCE_DIMENSION_TEXTURE2D,
        .Width = info->width,
        .Height = info->height,
        .DepthOrArraySize = (UINT16)(info->depth * info->layers),
        .MipLevels = (UINT16)info->levels,
        .Format = made->texels.typed,
        .SampleDesc.Count = info->samples,
    };
    if (gf_format_is_depth(info->format))
        made->shape.Flags = D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL;
    else if (supports(device, made->shape.Format, D3D12_FORMAT_SUPPORT1_RENDER_TARGET))
        made->shape.Flags = D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET;
    return gf_d3d12_allocate(gf_d3d12(device), &made->shape, &made->resource);
}

static ferry_status create(gf_device *device, const ferry_image_info *info, gf_texture **texture)
{
    gf_texture made = {.state = D3D12_RESOURCE_STATE_COMMON};
    GF_TRY(gf_dxgi_texels_for(info->format, &made.texels));
    ferry_status status = allocate(device, info, &made);
    return status == FERRY_OK ? gf_d3d12_texture_new(&made, texture)
                              : gf_d3d_refuse_image(status, info);
}

/* ---- Transfers ---- */

/* A barrier with any other state would spoil the command list. */
static ferry_status check_state(const plan *chosen)
{
    const UINT copying = D3D12_RESOURCE_STATE_COPY_DEST | D3D12_RESOURCE_STATE_COPY_SOURCE;
    const UINT computing = copying | D3D12_RESOURCE_STATE_UNORDERED_ACCESS |
                           D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE;
    const UINT writing = D3D12_RESOURCE_STATE_RENDER_TARGET | D3D12_RESOURCE_STATE_DEPTH_WRITE |
                         D3D12_RESOURCE_STATE_UNORDERED_ACCESS | D3D12_RESOURCE_STATE_COPY_DEST |
                         D3D12_RESOURCE_STATE_RESOLVE_DEST;
    UINT state = chosen->state;
    if ((state & writing) && (state & (state - 1)))
        return gf_fail(FERRY_ERROR_INVALID, "the state 0x%x joins a writing state with another",
                       state);
    D3D12_COMMAND_LIST_TYPE type = chosen->stream->type;
    if ((type == D3D12_COMMAND_LIST_TYPE_COPY && (state & ~copying)) ||
        (type == D3D12_COMMAND_LIST_TYPE_COMPUTE && (state & ~computing)))
        return gf_fail(FERRY_ERROR_INVALID, "a queue of the type %d cannot leave the state 0x%x",
                       type, state);
    return FERRY_OK;
}

static ferry_status prepare(gf_device *device, gf_image_access *access, const ferry_extension *next)
{
    const gf_texture *texture = access->texture;
    plan chosen = {access->stream ? access->stream : gf_d3d12(device)->main, texture->state};
    if (next && next->type == FERRY_D3D12_IMAGE_STATE) {
        chosen.state = (D3D12_RESOURCE_STATES)((const ferry_d3d12_image_state *)next)->state;
        next = next->next;
    }
    GF_TRY(gf_check_no_extension(next, "ferry_copy_options"));
    GF_TRY(check_state(&chosen));
    if (access->info.samples > 1 && chosen.stream->type != D3D12_COMMAND_LIST_TYPE_DIRECT)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "only a direct queue can resolve samples");
    if (access->info.samples > 1)
        GF_TRY(gf_dxgi_check_resolvable(
            &texture->texels, texture->shape.Flags & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL));
    if (gf_dxgi_has_stencil(&texture->texels) && gf_d3d_is_wine())
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "Wine copies stencil where depth is asked for");
    memcpy(access->own, &chosen, sizeof chosen);
    return FERRY_OK;
}

static size_t bytes_in(const gf_image_access *access)
{
    const gf_box *box = &access->box;
    return gf_d3d12_row_pitch(access->info.format, box->width) *
           ferry_format_rows(access->info.format, box->height) * box->depth;
}

static ferry_status begin_on_image(gf_device *base, const gf_image_access *access,
                                   gf_d3d12_bounce *bounce, size_t size, gf_fence **job)
{
    gf_d3d12_device *device = gf_d3d12(base);
    plan chosen = plan_of(access);
    GF_TRY(gf_d3d12_bounce_ready(device, access, bounce, size));
    GF_TRY(gf_d3d12_job_begin(device, chosen.stream, job));
    gf_d3d12_record(device, *job, access, chosen.state, bounce);
    return FERRY_OK;
}

static ferry_status begin_on_link(gf_device *base, const gf_image_access *access,
                                  const gf_d3d12_block *frame, ID3D12Resource *rows, size_t offset,
                                  size_t size, gf_fence **job)
{
    bool upload = access->direction == GF_UPLOAD;
    GF_TRY(gf_d3d12_job_begin(gf_d3d12(base), gf_d3d12(base)->copies[access->direction], job));
    gf_d3d12_rows host = {.buffer = frame->buffer};
    gf_d3d12_rows own = {.buffer = rows, .offset = offset};
    gf_d3d12_copy_rows(*job, upload ? own : host, upload ? host : own, size, 1);
    return FERRY_OK;
}

/* Bands have whole rows, and so are one range of the snapshot. */
static ferry_status read_snapshot(gf_device *device, const gf_image_access *access,
                                  const gf_d3d12_block *block, gf_fence **fence)
{
    ferry_format format = access->info.format;
    size_t row = access->box.z * ferry_format_rows(format, access->info.height) +
                 ferry_format_rows(format, access->box.y);
    gf_fence *job = NULL;
    GF_TRY(begin_on_link(device, access, block, access->texture->bounce.rows,
                         row * gf_d3d12_row_pitch(format, access->box.width), bytes_in(access),
                         &job));
    return gf_d3d12_job_submit(gf_d3d12(device), job, fence);
}

/* Submits the job, and the copy of `size` bytes between the frame and its bounce buffer. */
static ferry_status submit_with_link(gf_device *device, const gf_image_access *access,
                                     const gf_d3d12_block *block, size_t size, gf_fence *on_image,
                                     gf_fence **fence)
{
    gf_fence *on_link = NULL;
    ferry_status status =
        begin_on_link(device, access, block, block->bounce.rows, 0, size, &on_link);
    if (status != FERRY_OK) {
        gf_d3d12_job_discard(on_image);
        return status;
    }
    gf_fence *first = access->direction == GF_UPLOAD ? on_link : on_image;
    first->sequel = access->direction == GF_UPLOAD ? on_image : on_link;
    return gf_d3d12_job_submit(gf_d3d12(device), first, fence);
}

static ferry_status copy(gf_device *device, const gf_image_access *access, gf_frame *frame,
                         gf_fence **fence)
{
    gf_d3d12_block *block = frame->pinned.handle;
    if (!access->texture->resource)
        return read_snapshot(device, access, block, fence);
    gf_fence *job = NULL;
    GF_TRY(begin_on_image(device, access, &block->bounce, frame->pinned.size, &job));
    return submit_with_link(device, access, block, bytes_in(access), job, fence);
}

static size_t converter_needs(gf_device *device, gf_converter *converter,
                              const gf_image_access *access, const gf_recipe *recipe)
{
    (void)device, (void)converter, (void)recipe;
    return plan_of(access).stream->type == D3D12_COMMAND_LIST_TYPE_COPY ? 0 : bytes_in(access);
}

/* The texels stop in the frame's scratch, and the result in its bounce buffer. */
static ferry_status convert(gf_device *base, gf_converter *converter, const gf_image_access *access,
                            const gf_recipe *recipe, gf_frame *frame, gf_fence **fence)
{
    gf_d3d12_device *device = gf_d3d12(base);
    gf_d3d12_block *block = frame->pinned.handle;
    plan chosen = plan_of(access);
    gf_fence *job = NULL;
    GF_TRY(gf_d3d12_bounce_ready(device, access, &block->bounce, frame->pinned.size));
    GF_TRY(gf_d3d12_job_begin(device, chosen.stream, &job));
    gf_d3d12_bounce texels = block->bounce;
    texels.rows = (ID3D12Resource *)frame->scratch;
    gf_d3d12_record(device, job, access, chosen.state, &texels);
    gf_d3d12_rows source = {texels.rows, 0,
                            gf_d3d12_row_pitch(access->info.format, access->box.width)};
    gf_d3d12_record_conversion(job, converter, recipe, source, block->bounce.rows);
    return submit_with_link(base, access, block, gf_recipe_result_bytes(recipe), job, fence);
}

static ferry_status snapshot(gf_device *device, const gf_image_access *access, gf_texture **taken,
                             gf_fence **fence)
{
    GF_TRY(gf_d3d12_texture_new(&(gf_texture){0}, taken));
    gf_fence *job = NULL;
    ferry_status status = begin_on_image(device, access, &(*taken)->bounce, bytes_in(access), &job);
    if (status == FERRY_OK)
        status = gf_d3d12_job_submit(gf_d3d12(device), job, fence);
    if (status != FERRY_OK)
        destroy(device, *taken);
    return status;
}

static ferry_status is_signed(gf_device *device, gf_texture *texture, bool *found)
{
    (void)device;
    *found = gf_dxgi_is_signed(&texture->texels);
    return FERRY_OK;
}

static uint64_t identify(const gf_texture *texture, uint32_t level)
{
    (void)level;
    return (uintptr_t)texture->resource;
}

const gf_image_table gf_d3d12_images = {
    .create = create,
    .destroy = destroy,
    .identify = identify,
    .prepare = prepare,
    .row_alignment = D3D12_TEXTURE_DATA_PITCH_ALIGNMENT,
    .copy = copy,
    .snapshot = snapshot,
    .is_signed = is_signed,
    .converter_create = gf_d3d12_converter_create,
    .converter_destroy = gf_d3d12_converter_destroy,
    .converter_needs = converter_needs,
    .convert = convert,
};
