#include "image/handle.h"

#include <stdlib.h>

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
    if (status == FERRY_ERROR_NO_MEMORY && call->context->resources.kept_bytes > 0) {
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
