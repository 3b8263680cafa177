/* CUDA arrays as images. */
#include "backends/cuda/convert.h"

#include <stdlib.h>

struct gf_texture {
    CUmipmappedArray mipmapped; /* if it is ours and has levels */
    bool wrapped;
    bool is_signed;
    CUarray levels[32];
};

/* For each kind of channel, the formats with one, two and four of them. */
static const struct {
    CUarray_format channel;
    ferry_format formats[3];
} layouts[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, {FERRY_FORMAT_R8, FERRY_FORMAT_RG8, FERRY_FORMAT_RGBA8}},
    {CU_AD_FORMAT_UNSIGNED_INT16, {FERRY_FORMAT_R16, FERRY_FORMAT_RG16, FERRY_FORMAT_RGBA16}},
    {CU_AD_FORMAT_UNSIGNED_INT32, {FERRY_FORMAT_R32, FERRY_FORMAT_RG32, FERRY_FORMAT_RGBA32}},
    {CU_AD_FORMAT_HALF, {FERRY_FORMAT_R16F, FERRY_FORMAT_RG16F, FERRY_FORMAT_RGBA16F}},
    {CU_AD_FORMAT_FLOAT, {FERRY_FORMAT_R32F, FERRY_FORMAT_RG32F, FERRY_FORMAT_RGBA32F}},
    {CU_AD_FORMAT_SIGNED_INT8, {FERRY_FORMAT_R8, FERRY_FORMAT_RG8, FERRY_FORMAT_RGBA8}},
    {CU_AD_FORMAT_SIGNED_INT16, {FERRY_FORMAT_R16, FERRY_FORMAT_RG16, FERRY_FORMAT_RGBA16}},
    {CU_AD_FORMAT_SIGNED_INT32, {FERRY_FORMAT_R32, FERRY_FORMAT_RG32, FERRY_FORMAT_RGBA32}},
};

static ferry_status describe_array(const ferry_image_info *info, CUDA_ARRAY3D_DESCRIPTOR *array)
{
    *array = (CUDA_ARRAY3D_DESCRIPTOR){
        .Width = info->width,
        .Height = info->height,
        .Depth = info->depth * info->layers > 1 ? info->depth * info->layers : 0,
        .Flags = CUDA_ARRAY3D_SURFACE_LDST | (info->layers > 1 ? CUDA_ARRAY3D_LAYERED : 0),
    };
    for (size_t i = 0; i < 3 * GF_COUNT(layouts) && info->samples <= 1; i++) {
        if (layouts[i / 3].formats[i % 3] == info->format) {
            array->Format = layouts[i / 3].channel;
            array->NumChannels = 1U << i % 3;
            return FERRY_OK;
        }
    }
    return gf_fail(FERRY_ERROR_UNSUPPORTED, "CUDA has no arrays of %s%s",
                   info->samples > 1 ? "multisampled " : "", ferry_format_name(info->format));
}

static void destroy(gf_device *device, gf_texture *texture)
{
    bool ours = !texture->wrapped && gf_cuda_is_alive(gf_cuda(device));
    if (ours && texture->mipmapped)
        gf_cu(device)->MipmappedArrayDestroy(texture->mipmapped);
    else if (ours && texture->levels[0])
        gf_cu(device)->ArrayDestroy(texture->levels[0]);
    free(texture);
}

static ferry_status allocate(gf_device *device, gf_texture *texture,
                             const CUDA_ARRAY3D_DESCRIPTOR *array, uint32_t levels)
{
    if (levels <= 1)
        return GF_CU(device, Array3DCreate, texture->levels, array);
    GF_TRY(GF_CU(device, MipmappedArrayCreate, &texture->mipmapped, array, levels));
    for (uint32_t level = 0; level < levels; level++)
        GF_TRY(GF_CU(device, MipmappedArrayGetLevel, &texture->levels[level], texture->mipmapped,
                     level));
    return FERRY_OK;
}

static ferry_status create(gf_device *device, const ferry_image_info *info, gf_texture **texture)
{
    CUDA_ARRAY3D_DESCRIPTOR array;
    GF_TRY(describe_array(info, &array));
    gf_texture *created = calloc(1, sizeof *created);
    if (!created)
        return gf_out_of_memory("an image");
    ferry_status status = allocate(device, created, &array, info->levels);
    if (status == FERRY_OK)
        *texture = created;
    else
        destroy(device, created);
    return status;
}

/* A copy whose one side is the box. The caller fills in the other. */
static CUDA_MEMCPY3D copy_of(const gf_image_access *access)
{
    const gf_box *box = &access->box;
    CUDA_MEMCPY3D copy = {.WidthInBytes = box->width * access->block_bytes,
                          .Height = box->height,
                          .Depth = box->depth};
    bool upload = access->direction == GF_UPLOAD;
    *(upload ? &copy.dstMemoryType : &copy.srcMemoryType) = CU_MEMORYTYPE_ARRAY;
    *(upload ? &copy.dstArray : &copy.srcArray) = access->texture->levels[box->level];
    *(upload ? &copy.dstXInBytes : &copy.srcXInBytes) = box->x * access->block_bytes;
    *(upload ? &copy.dstY : &copy.srcY) = box->y;
    *(upload ? &copy.dstZ : &copy.srcZ) = box->z;
    return copy;
}

static CUstream stream_for(gf_device *device, const gf_image_access *access)
{
    return access->stream ? (CUstream)access->stream : gf_cuda(device)->blocking_lane;
}

/* After a failure, waits for what has been enqueued. */
static ferry_status finish(gf_device *device, CUstream stream, ferry_status status,
                           gf_fence **fence)
{
    if (status == FERRY_OK)
        status = gf_cuda_fence_record(device, stream, fence);
    if (status != FERRY_OK)
        gf_cu(device)->StreamSynchronize(stream);
    return status;
}

static ferry_status enqueue(gf_device *device, const gf_image_access *access,
                            const CUDA_MEMCPY3D *copy, gf_fence **fence)
{
    CUstream stream = stream_for(device, access);
    GF_TRY(gf_cuda_refuse_capture(device, stream));
    GF_TRY(GF_CU(device, Memcpy3DAsync, copy, stream));
    return finish(device, stream, FERRY_OK, fence);
}

static ferry_status copy_frame(gf_device *device, const gf_image_access *access, gf_frame *frame,
                               gf_fence **fence)
{
    CUDA_MEMCPY3D copy = copy_of(access);
    *(access->direction == GF_UPLOAD ? &copy.srcMemoryType : &copy.dstMemoryType) =
        CU_MEMORYTYPE_HOST;
    copy.srcHost = copy.dstHost = frame->pinned.host;
    copy.srcPitch = copy.dstPitch = frame->row_pitch;
    copy.srcHeight = copy.dstHeight = frame->slice_pitch / frame->row_pitch;
    return enqueue(device, access, &copy, fence);
}

static ferry_status snapshot(gf_device *device, const gf_image_access *access, gf_texture **texture,
                             gf_fence **fence)
{
    ferry_image_info info = gf_snapshot_info(access);
    GF_TRY(create(device, &info, texture));
    CUDA_MEMCPY3D copy = copy_of(access);
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = (*texture)->levels[0];
    ferry_status status = enqueue(device, access, &copy, fence);
    if (status != FERRY_OK)
        destroy(device, *texture);
    return status;
}

static ferry_status convert(gf_device *device, gf_converter *converter,
                            const gf_image_access *access, const gf_recipe *recipe, gf_frame *frame,
                            gf_fence **fence)
{
    CUDA_MEMCPY3D copy = copy_of(access);
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = gf_cuda_rows_to_convert(recipe, frame);
    copy.dstPitch = copy.WidthInBytes;
    copy.dstHeight = copy.Height;
    CUstream stream = stream_for(device, access);
    GF_TRY(gf_cuda_refuse_capture(device, stream));
    GF_TRY(GF_CU(device, Memcpy3DAsync, &copy, stream));
    return finish(device, stream, gf_cuda_convert_rows(device, converter, recipe, frame, stream),
                  fence);
}

static ferry_status is_signed(gf_device *device, gf_texture *texture, bool *found)
{
    (void)device;
    *found = texture->is_signed;
    return FERRY_OK;
}

static uint64_t identify(const gf_texture *texture, uint32_t level)
{
    return (uintptr_t)texture->levels[level];
}

const gf_image_table gf_cuda_images = {
    .create = create,
    .destroy = destroy,
    .identify = identify,
    .copy = copy_frame,
    .snapshot = snapshot,
    .is_signed = is_signed,
    .converter_create = gf_cuda_converter_create,
    .converter_destroy = gf_cuda_converter_destroy,
    .converter_needs = gf_cuda_converter_needs,
    .convert = convert,
    .converts_into_scratch = true,
};

ferry_status gf_cuda_texture_wrap(gf_device *device, CUarray array, gf_texture **texture,
                                  ferry_image_info *shape)
{
    CUDA_ARRAY3D_DESCRIPTOR found;
    GF_TRY(GF_CU(device, Array3DGetDescriptor, &found, array));
    bool layered = found.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    ferry_image_info info = {.struct_size = sizeof info,
                             .width = (uint32_t)found.Width,
                             .height = (uint32_t)found.Height};
    *(layered ? &info.layers : &info.depth) = (uint32_t)found.Depth;
    for (size_t i = 0; i < 3 * GF_COUNT(layouts); i++) {
        if (layouts[i / 3].channel == found.Format && found.NumChannels == 1U << i % 3)
            info.format = layouts[i / 3].formats[i % 3];
    }
    if (!info.format)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "an array of %u channels of format 0x%x cannot be read", found.NumChannels,
                       found.Format);
    *texture = malloc(sizeof **texture);
    if (!*texture)
        return gf_out_of_memory("an image");
    **texture = (gf_texture){.wrapped = true,
                             .is_signed = found.Format == CU_AD_FORMAT_SIGNED_INT8 ||
                                          found.Format == CU_AD_FORMAT_SIGNED_INT16,
                             .levels = {array}};
    *shape = info;
    return FERRY_OK;
}

CUarray gf_cuda_texture_level(const gf_texture *texture, uint32_t level)
{
    return texture && level < GF_COUNT(texture->levels) ? texture->levels[level] : NULL;
}
