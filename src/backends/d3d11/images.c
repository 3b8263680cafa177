/* The image table. A frame is a staging texture: a volume for a volume's slices, and otherwise one
 * flat texture with the layers below each other, since each layer would be mapped on its own. */
#include "backends/d3d11/device.h"
#include "base/options.h"

#include <stdlib.h>
#include <string.h>

#define FLAT D3D11_RESOURCE_DIMENSION_TEXTURE2D
#define VOLUME D3D11_RESOURCE_DIMENSION_TEXTURE3D

#define VOLUME_KIND (1U << 16) /* in a frame's kind, beside its DXGI_FORMAT */

ferry_status gf_d3d11_texture_new(const gf_texture *made, gf_texture **texture)
{
    *texture = malloc(sizeof **texture);
    if (!*texture) {
        gf_d3d_release(made->resource);
        return gf_out_of_memory("an image");
    }
    **texture = *made;
    return FERRY_OK;
}

static void destroy(gf_device *device, gf_texture *texture)
{
    (void)device;
    gf_d3d_release(texture->resource);
    free(texture);
}

static ferry_status create(gf_device *base, const ferry_image_info *info, gf_texture **texture)
{
    gf_d3d11_device *device = gf_d3d11(base);
    gf_texture made = {.shape = {info->depth > 1 ? VOLUME : FLAT, DXGI_FORMAT_UNKNOWN, info->width,
                                 info->height, info->depth, info->layers, info->levels,
                                 .samples = info->samples}};
    GF_TRY(gf_dxgi_texels_for(info->format, &made.texels));
    bool is_depth = gf_format_is_depth(info->format);
    made.shape.format = is_depth ? made.texels.entry->typeless : made.texels.typed;
    made.shape.bind = D3D11_BIND_SHADER_RESOURCE | (is_depth ? D3D11_BIND_DEPTH_STENCIL : 0U);
    if (device->calls->format_support(device, made.texels.typed) &
            D3D11_FORMAT_SUPPORT_RENDER_TARGET &&
        !is_depth)
        made.shape.bind |= D3D11_BIND_RENDER_TARGET;
    ferry_status status = device->calls->create(device, &made.shape, &made.resource);
    return status == FERRY_OK ? gf_d3d11_texture_new(&made, texture)
                              : gf_d3d_refuse_image(status, info);
}

/* ---- What can be copied, and how ---- */

static bool is_depth_buffer(const gf_texture *texture)
{
    return texture->shape.bind & D3D11_BIND_DEPTH_STENCIL;
}

/* A texture for plain copies of `texture`'s texels. */
static gf_d3d11_shape plain_shape(const gf_texture *texture, UINT width, UINT height, UINT depth)
{
    const gf_dxgi_format *entry = texture->texels.entry;
    bool is_volume = texture->shape.dimension == VOLUME;
    bool has_depth = is_depth_buffer(texture) || gf_format_is_depth(entry->format);
    return (gf_d3d11_shape){
        .dimension = texture->shape.dimension,
        .format = has_depth ? entry->typeless : texture->shape.format,
        .width = gf_dxgi_padded(entry->format, width),
        .height = gf_dxgi_padded(entry->format, height),
        .depth = is_volume ? depth : 1,
        .layers = is_volume ? 1 : depth,
        .levels = 1,
        .samples = 1,
    };
}

/* Whether the box ends inside a compressed block, as in the smallest levels. */
static bool is_ragged(const gf_image_access *access)
{
    return (access->box.width | access->box.height) % gf_format_block_side(access->info.format) !=
           0;
}

static ferry_status check_writable(const gf_image_access *access)
{
    const gf_texture *texture = access->texture;
    if (texture->shape.usage != D3D11_USAGE_DEFAULT)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "only a texture with the default usage can be uploaded to");
    if (texture->wrapped && gf_dxgi_has_stencil(&texture->texels))
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "Direct3D cannot write a texture's depth and keep its stencil");
    return FERRY_OK;
}

/* A copy gives no result, so all that the device would ignore is refused here. */
static ferry_status prepare(gf_device *base, gf_image_access *access, const ferry_extension *next)
{
    gf_d3d11_device *device = gf_d3d11(base);
    const gf_texture *texture = access->texture;
    GF_TRY(gf_check_no_extension(next, "ferry_copy_options"));
    if (access->direction == GF_UPLOAD)
        GF_TRY(check_writable(access));
    if (is_depth_buffer(texture) && device->level < D3D_FEATURE_LEVEL_10_1)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "copying a depth buffer needs feature level 10_1");
    if (texture->shape.samples > 1)
        GF_TRY(gf_dxgi_check_resolvable(&texture->texels, is_depth_buffer(texture)));
    if (access->info.format == FERRY_FORMAT_D24 && gf_d3d_is_wine())
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "Wine copies 24-bit depth into the wrong bits");
    if (is_ragged(access) && gf_d3d_is_wine())
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "Wine drops the copy of a region that ends inside a compressed block");
    if (texture->texels.entry->typeless == DXGI_FORMAT_R32G8X24_TYPELESS)
        access->block_bytes = 8;
    access->frame_kind = (uint32_t)plain_shape(texture, 1, 1, 1).format |
                         (texture->shape.dimension == VOLUME ? VOLUME_KIND : 0);
    return FERRY_OK;
}

static ferry_status frame_create(gf_device *base, gf_frame *frame)
{
    gf_d3d11_device *device = gf_d3d11(base);
    bool is_volume = frame->kind & VOLUME_KIND;
    size_t height =
        (size_t)gf_dxgi_padded(frame->format, frame->height) * (is_volume ? 1 : frame->depth);
    size_t tallest = device->level >= D3D_FEATURE_LEVEL_11_0 ? 16384 : 8192;
    if (height > tallest && frame->depth > 1)
        return gf_fail(FERRY_ERROR_NO_MEMORY,
                       "%u layers of %u rows are more than the %zu rows of a staging texture",
                       frame->depth, frame->height, tallest);
    gf_d3d11_shape shape = {
        .dimension = is_volume ? VOLUME : FLAT,
        .format = (DXGI_FORMAT)(frame->kind & ~VOLUME_KIND),
        .width = gf_dxgi_padded(frame->format, frame->width),
        .height = (UINT)height,
        .depth = frame->depth,
        .layers = 1,
        .levels = 1,
        .samples = 1,
        .usage = D3D11_USAGE_STAGING,
        .cpu_access = gf_d3d11_cpu_access(&frame->pinned),
    };
    return device->calls->create(device, &shape, &frame->pinned.handle);
}

/* ---- Copies ---- */

/* A texture for one whole level, where the box cannot be copied by itself; else NULL. The stream's
 * order lets all transfers share it. */
static ferry_status find_scratch(gf_d3d11_device *device, const gf_image_access *access,
                                 void **scratch)
{
    const gf_texture *texture = access->texture;
    const gf_d3d11_shape *own = &texture->shape;
    *scratch = NULL;
    if (own->samples == 1 && !is_depth_buffer(texture))
        return FERRY_OK;
    uint32_t level = access->box.level;
    gf_d3d11_shape shape =
        plain_shape(texture, gf_side_at(own->width, level), gf_side_at(own->height, level),
                    gf_side_at(own->depth, level));
    size_t at = 0;
    while (at + 1 < GF_COUNT(device->scratch) &&
           memcmp(&device->scratch[at].shape, &shape, sizeof shape) != 0)
        at++;
    *scratch = device->scratch[at].texture;
    if (memcmp(&device->scratch[at].shape, &shape, sizeof shape) != 0) {
        GF_TRY(device->calls->create(device, &shape, scratch));
        gf_d3d_release(device->scratch[at].texture);
    }
    memmove(device->scratch + 1, device->scratch, at * sizeof *device->scratch);
    device->scratch[0].shape = shape;
    device->scratch[0].texture = *scratch;
    return FERRY_OK;
}

static void copy_subresource(gf_d3d11_device *device, const gf_image_access *access, UINT layer,
                             gf_d3d11_place other, void *scratch)
{
    const gf_texture *texture = access->texture;
    const gf_box *box = &access->box;
    bool upload = access->direction == GF_UPLOAD;
    bool is_volume = texture->shape.dimension == VOLUME;
    gf_d3d11_place whole = {texture->resource,
                            .subresource = box->level + layer * texture->shape.levels};
    gf_d3d11_place stand_in = {.resource = scratch};
    if (texture->shape.samples > 1)
        device->calls->resolve(device, scratch, whole, texture->texels.typed);
    else if (scratch)
        device->calls->copy(device, stand_in, whole, NULL);

    gf_d3d11_place part = scratch ? stand_in : whole;
    part.x = box->x;
    part.y = box->y;
    part.z = is_volume ? box->z : 0;
    const UINT size[] = {gf_dxgi_padded(access->info.format, box->width),
                         gf_dxgi_padded(access->info.format, box->height),
                         is_volume ? box->depth : 1};
    device->calls->copy(device, upload ? part : other, upload ? other : part, size);
    if (upload && scratch)
        device->calls->copy(device, whole, stand_in, NULL);
}

ferry_status gf_d3d11_begin_with_copy(gf_device *base, const gf_image_access *access, void *other,
                                      UINT rows_apart, gf_d3d11_batch *batch)
{
    gf_d3d11_device *device = gf_d3d11(base);
    void *scratch = NULL;
    GF_TRY(find_scratch(device, access, &scratch));
    GF_TRY(gf_d3d11_begin(base, batch));
    bool is_volume = access->texture->shape.dimension == VOLUME;
    for (UINT i = 0; i < (is_volume ? 1 : access->box.depth); i++) {
        gf_d3d11_place place = {other, rows_apart ? 0 : i, .y = i * rows_apart};
        copy_subresource(device, access, is_volume ? 0 : access->box.z + i, place, scratch);
    }
    return FERRY_OK;
}

static ferry_status transfer(gf_device *device, const gf_image_access *access, void *other,
                             UINT rows_apart, gf_fence **fence)
{
    gf_d3d11_batch batch;
    GF_TRY(gf_d3d11_begin_with_copy(device, access, other, rows_apart, &batch));
    *fence = gf_d3d11_end(&batch);
    return FERRY_OK;
}

static ferry_status copy(gf_device *device, const gf_image_access *access, gf_frame *frame,
                         gf_fence **fence)
{
    return transfer(device, access, frame->pinned.handle,
                    gf_dxgi_padded(frame->format, frame->height), fence);
}

static ferry_status snapshot(gf_device *base, const gf_image_access *access, gf_texture **taken,
                             gf_fence **fence)
{
    const gf_box *box = &access->box;
    gf_texture made = {.shape = plain_shape(access->texture, box->width, box->height, box->depth),
                       .texels = access->texture->texels};
    GF_TRY(gf_d3d11(base)->calls->create(gf_d3d11(base), &made.shape, &made.resource));
    GF_TRY(gf_d3d11_texture_new(&made, taken));
    ferry_status status = transfer(base, access, made.resource, 0, fence);
    if (status != FERRY_OK)
        destroy(base, *taken);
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

const gf_image_table gf_d3d11_images = {
    .create = create,
    .destroy = destroy,
    .identify = identify,
    .prepare = prepare,
    .frame_create = frame_create,
    .copy = copy,
    .snapshot = snapshot,
    .is_signed = is_signed,
    .converter_create = gf_d3d11_converter_create,
    .converter_destroy = gf_d3d11_converter_destroy,
    .converter_needs = gf_d3d11_converter_needs,
    .convert = gf_d3d11_convert,
    .result_alignment = 16, /* all that Map() promises */
    .scratch_create = gf_d3d11_scratch_create,
    .scratch_destroy = gf_d3d11_scratch_destroy,
};
