/* OpenCL images. A texture is a cl_mem with a reference of its own. */
#include "backends/opencl/convert.h"

/* Images of our own take the first entry that fits. */
static const struct {
    cl_channel_type channel;
    ferry_format formats[3]; /* for CL_R, CL_RG and CL_RGBA */
} layouts[] = {
    {CL_UNORM_INT8, {FERRY_FORMAT_R8, FERRY_FORMAT_RG8, FERRY_FORMAT_RGBA8}},
    {CL_UNORM_INT16, {FERRY_FORMAT_R16, FERRY_FORMAT_RG16, FERRY_FORMAT_RGBA16}},
    {CL_UNSIGNED_INT32, {FERRY_FORMAT_R32, FERRY_FORMAT_RG32, FERRY_FORMAT_RGBA32}},
    {CL_HALF_FLOAT, {FERRY_FORMAT_R16F, FERRY_FORMAT_RG16F, FERRY_FORMAT_RGBA16F}},
    {CL_FLOAT, {FERRY_FORMAT_R32F, FERRY_FORMAT_RG32F, FERRY_FORMAT_RGBA32F}},
    {CL_SNORM_INT8, {FERRY_FORMAT_R8, FERRY_FORMAT_RG8, FERRY_FORMAT_RGBA8}},
    {CL_UNSIGNED_INT8, {FERRY_FORMAT_R8, FERRY_FORMAT_RG8, FERRY_FORMAT_RGBA8}},
    {CL_SIGNED_INT8, {FERRY_FORMAT_R8, FERRY_FORMAT_RG8, FERRY_FORMAT_RGBA8}},
    {CL_SNORM_INT16, {FERRY_FORMAT_R16, FERRY_FORMAT_RG16, FERRY_FORMAT_RGBA16}},
    {CL_UNSIGNED_INT16, {FERRY_FORMAT_R16, FERRY_FORMAT_RG16, FERRY_FORMAT_RGBA16}},
    {CL_SIGNED_INT16, {FERRY_FORMAT_R16, FERRY_FORMAT_RG16, FERRY_FORMAT_RGBA16}},
    {CL_SIGNED_INT32, {FERRY_FORMAT_R32, FERRY_FORMAT_RG32, FERRY_FORMAT_RGBA32}},
};

static const struct {
    cl_channel_order order;
    size_t column;
} orders[] = {{CL_R, 0},     {CL_RG, 1}, {CL_RGBA, 2},      {CL_BGRA, 2},      {CL_sRGBA, 2},
              {CL_sBGRA, 2}, {CL_A, 0},  {CL_INTENSITY, 0}, {CL_LUMINANCE, 0}, {CL_DEPTH, 0}};

ferry_format gf_opencl_format(cl_image_format native)
{
    ferry_format format = FERRY_FORMAT_NONE;
    for (size_t i = 0; i < GF_COUNT(layouts) * GF_COUNT(orders); i++) {
        size_t order = i % GF_COUNT(orders);
        if (layouts[i / GF_COUNT(orders)].channel == native.image_channel_data_type &&
            orders[order].order == native.image_channel_order)
            format = layouts[i / GF_COUNT(orders)].formats[orders[order].column];
    }
    if (native.image_channel_order == CL_BGRA || native.image_channel_order == CL_sBGRA)
        return format == FERRY_FORMAT_RGBA8 ? FERRY_FORMAT_BGRA8 : FERRY_FORMAT_NONE;
    return format;
}

static ferry_status allocate(gf_device *device, const ferry_image_info *info,
                             const cl_image_format *format, gf_texture **texture)
{
    cl_image_desc shape = {
        .image_type = info->depth > 1    ? CL_MEM_OBJECT_IMAGE3D
                      : info->layers > 1 ? CL_MEM_OBJECT_IMAGE2D_ARRAY
                                         : CL_MEM_OBJECT_IMAGE2D,
        .image_width = info->width,
        .image_height = info->height,
        .image_depth = info->depth,
        .image_array_size = info->layers,
    };
    cl_int result = CL_SUCCESS;
    *texture = (gf_texture *)gf_cl.CreateImage(gf_opencl(device)->context, CL_MEM_READ_WRITE,
                                               format, &shape, NULL, &result);
    ferry_status status = gf_opencl_check(result, "clCreateImage");
    bool lacking = result == CL_IMAGE_FORMAT_NOT_SUPPORTED || result == CL_INVALID_IMAGE_SIZE ||
                   result == CL_INVALID_OPERATION;
    return lacking ? FERRY_ERROR_UNSUPPORTED : status;
}

static ferry_status create(gf_device *device, const ferry_image_info *info, gf_texture **texture)
{
    if (info->levels > 1 || info->samples > 1)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "OpenCL images have one level and one sample");
    for (size_t i = 0; i < GF_COUNT(layouts) * GF_COUNT(orders); i++) {
        cl_image_format format = {orders[i % GF_COUNT(orders)].order,
                                  layouts[i / GF_COUNT(orders)].channel};
        if (gf_opencl_format(format) == info->format)
            return allocate(device, info, &format, texture);
    }
    return gf_fail(FERRY_ERROR_UNSUPPORTED, "OpenCL has no images of %s",
                   ferry_format_name(info->format));
}

static void destroy(gf_device *device, gf_texture *texture)
{
    (void)device;
    gf_cl.ReleaseMemObject((cl_mem)texture);
}

static cl_command_queue queue_for(gf_device *device, const gf_image_access *access)
{
    return access->stream ? (cl_command_queue)access->stream : gf_opencl(device)->blocking_lane;
}

static ferry_status record_or_finish(gf_device *device, cl_command_queue queue, gf_fence **fence)
{
    ferry_status status = gf_opencl_record(device, (gf_stream *)queue, fence);
    if (status == FERRY_OK || gf_cl.Finish(queue) != CL_SUCCESS)
        return status;
    *fence = NULL; /* it is too late to refuse the copy, and it needs no fence now */
    return FERRY_OK;
}

static ferry_status copy_frame(gf_device *device, const gf_image_access *access, gf_frame *frame,
                               gf_fence **fence)
{
    const gf_box *box = &access->box;
    size_t row_pitch = frame->row_pitch;
    /* NVIDIA's driver refuses slices that are not a whole number of rows apart. */
    size_t slices = frame->slice_pitch % row_pitch == 0 ? box->depth : 1;
    size_t slice_pitch = slices > 1 ? frame->slice_pitch : 0;
    const size_t region[] = {box->width, box->height, slices};
    cl_mem image = (cl_mem)access->texture;
    cl_command_queue queue = queue_for(device, access);
    GF_TRY(gf_opencl_order(queue));
    for (size_t z = 0; z < box->depth; z += slices) {
        const size_t origin[] = {box->x, box->y, box->z + z};
        unsigned char *host = frame->pinned.host + z * frame->slice_pitch;
        ferry_status status = access->direction == GF_UPLOAD
                                  ? GF_CL(EnqueueWriteImage, queue, image, CL_FALSE, origin, region,
                                          row_pitch, slice_pitch, host, 0, NULL, NULL)
                                  : GF_CL(EnqueueReadImage, queue, image, CL_FALSE, origin, region,
                                          row_pitch, slice_pitch, host, 0, NULL, NULL);
        if (status != FERRY_OK && z > 0) /* the earlier slices must be done with the memory */
            gf_cl.Finish(queue);
        GF_TRY(status);
    }
    return record_or_finish(device, queue, fence);
}

static ferry_status copy_image(gf_device *device, const gf_image_access *access, cl_mem copy,
                               gf_fence **fence)
{
    const gf_box *box = &access->box;
    cl_command_queue queue = queue_for(device, access);
    GF_TRY(gf_opencl_order(queue));
    GF_TRY(GF_CL(EnqueueCopyImage, queue, (cl_mem)access->texture, copy,
                 (size_t[]){box->x, box->y, box->z}, (size_t[]){0, 0, 0},
                 (size_t[]){box->width, box->height, box->depth}, 0, NULL, NULL));
    return record_or_finish(device, queue, fence);
}

static ferry_status snapshot(gf_device *device, const gf_image_access *access, gf_texture **texture,
                             gf_fence **fence)
{
    ferry_image_info info = gf_snapshot_info(access);
    cl_image_format format;
    GF_TRY(GF_CL_INFO(Image, (cl_mem)access->texture, CL_IMAGE_FORMAT, &format));
    GF_TRY(allocate(device, &info, &format, texture));
    ferry_status status = copy_image(device, access, (cl_mem)*texture, fence);
    if (status != FERRY_OK)
        destroy(device, *texture);
    return status;
}

static ferry_status convert(gf_device *device, gf_converter *converter,
                            const gf_image_access *access, const gf_recipe *recipe, gf_frame *frame,
                            gf_fence **fence)
{
    const gf_box *box = &access->box;
    cl_command_queue queue = queue_for(device, access);
    GF_TRY(gf_opencl_order(queue));
    GF_TRY(GF_CL(EnqueueCopyImageToBuffer, queue, (cl_mem)access->texture, (cl_mem)frame->scratch,
                 (size_t[]){box->x, box->y, box->z}, (size_t[]){box->width, box->height, 1}, 0, 0,
                 NULL, NULL));
    ferry_status status = gf_opencl_convert_rows(converter, recipe, frame, queue);
    if (status == FERRY_OK)
        return record_or_finish(device, queue, fence);
    gf_cl.Finish(queue);
    return status;
}

static ferry_status is_signed(gf_device *device, gf_texture *texture, bool *found)
{
    (void)device;
    cl_image_format format;
    GF_TRY(GF_CL_INFO(Image, (cl_mem)texture, CL_IMAGE_FORMAT, &format));
    cl_channel_type type = format.image_channel_data_type;
    *found = type == CL_SNORM_INT8 || type == CL_SNORM_INT16 || type == CL_SIGNED_INT8 ||
             type == CL_SIGNED_INT16;
    return FERRY_OK;
}

static uint64_t identify(const gf_texture *texture, uint32_t level)
{
    (void)level;
    return (uintptr_t)texture;
}

const gf_image_table gf_opencl_images = {
    .create = create,
    .destroy = destroy,
    .identify = identify,
    .copy = copy_frame,
    .snapshot = snapshot,
    .is_signed = is_signed,
    .converter_create = gf_opencl_converter_create,
    .converter_destroy = gf_opencl_converter_destroy,
    .converter_needs = gf_opencl_converter_needs,
    .convert = convert,
};
