#include "image/handle.h"

#include <stdlib.h>

ferry_status gf_image_info_read(const ferry_image_info *given, ferry_image_info *info)
{
    if (!given)
        return gf_fail(FERRY_ERROR_INVALID, "the ferry_image_info is NULL");
    ferry_image_info read;
    GF_TRY(GF_READ_STRUCT(ferry_image_info, &read, given));
    GF_TRY(gf_check_flags(read.flags, 0, "ferry_image_info.flags"));
    uint32_t *counts[] = {&read.height, &read.depth, &read.layers, &read.levels, &read.samples};
    for (size_t i = 0; i < GF_COUNT(counts); i++)
        *counts[i] = GF_MAX(*counts[i], 1);
    uint32_t longest = GF_MAX(read.width, GF_MAX(read.height, read.depth));

    if (ferry_format_rows(read.format, 1) == 0)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_image_info.format is %d, which is no format",
                       read.format);
    if (read.width == 0 || GF_MAX(longest, read.layers) > FERRY_MAX_IMAGE_SIDE)
        return gf_fail(FERRY_ERROR_INVALID,
                       "an image cannot be %ux%ux%u with %u layers: each is from 1 to %d",
                       read.width, read.height, read.depth, read.layers, FERRY_MAX_IMAGE_SIDE);
    if (read.depth > 1 && read.layers > 1)
        return gf_fail(FERRY_ERROR_INVALID, "an image has slices or layers, not both");
    if (read.levels > 32 || longest >> (read.levels - 1) == 0)
        return gf_fail(FERRY_ERROR_INVALID, "an image of %ux%ux%u cannot have %u levels",
                       read.width, read.height, read.depth, read.levels);
    if (read.samples > 1 && (read.levels > 1 || read.depth > 1))
        return gf_fail(FERRY_ERROR_INVALID, "a multisampled image has one level and no slices");
    read.struct_size = sizeof read;
    *info = read;
    return FERRY_OK;
}

ferry_image_info gf_snapshot_info(const gf_image_access *access)
{
    bool has_slices = access->info.depth > 1;
    return (ferry_image_info){
        .struct_size = sizeof(ferry_image_info),
        .format = access->info.format,
        .width = access->box.width,
        .height = access->box.height,
        .depth = has_slices ? access->box.depth : 1,
        .layers = has_slices ? 1 : access->box.depth,
        .levels = 1,
        .samples = 1,
    };
}

static void destroy_texture(gf_device *device, gf_texture *texture)
{
    if (texture)
        device->backend->images->destroy(device, texture);
}

static void dispose(gf_resource *resource)
{
    destroy_texture(resource->context->device, ((ferry_image *)resource)->texture);
}

ferry_status gf_image_adopt(gf_call *call, gf_texture *texture, const ferry_image_info *info,
                            ferry_image **image)
{
    ferry_image_info read;
    ferry_status status = gf_image_info_read(info, &read);
    ferry_image *created = status == FERRY_OK ? malloc(sizeof *created) : NULL;
    if (!created) {
        destroy_texture(call->device, texture);
        return status == FERRY_OK ? gf_out_of_memory("an image's handle") : status;
    }
    *created = (ferry_image){.texture = texture, .info = read};
    gf_resource_init(&created->resource, call->context, dispose);
    *image = created;
    return FERRY_OK;
}

static ferry_status create(gf_call *call, const ferry_image_info *given, ferry_image **image)
{
    const gf_image_table *images = call->device->backend->images;
    if (!images)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "%s has no images", call->device->info.id);
    ferry_image_info info;
    gf_texture *texture = NULL;
    GF_TRY(gf_image_info_read(given, &info));
    ferry_status status = images->create(call->device, &info, &texture);
    if (status == FERRY_ERROR_NO_MEMORY && call->context->kept_bytes > 0) {
        gf_resources_reclaim(call->context);
        status = images->create(call->device, &info, &texture);
    }
    GF_TRY(status);
    GF_TRY(gf_image_adopt(call, texture, &info, image));
    (*image)->resource.bytes = ferry_format_row_bytes(info.format, info.width) *
                               ferry_format_rows(info.format, info.height) * info.depth *
                               info.layers * info.samples;
    return FERRY_OK;
}

ferry_status ferry_image_create(ferry_context *context, const ferry_image_info *info,
                                ferry_image **image)
{
    GF_REQUIRE(image);
    *image = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, create(&call, info, image));
}

void ferry_image_release(ferry_image *image)
{
    if (image)
        gf_resource_release(&image->resource);
}

ferry_status ferry_image_describe(const ferry_image *image, ferry_image_info *info)
{
    GF_REQUIRE(image);
    GF_REQUIRE(info);
    return GF_WRITE_STRUCT(ferry_image_info, info, &image->info);
}

gf_texture *gf_image_texture(ferry_image *image, const gf_backend *backend)
{
    return image && gf_context_device(image->resource.context, backend) ? image->texture : NULL;
}
