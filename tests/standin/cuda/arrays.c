#include "state.h"

#include <stdlib.h>
#include <string.h>

struct CUarray_st {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    unsigned char *bytes;
};

struct CUmipmappedArray_st {
    struct CUarray_st levels[32];
};

typedef struct side {
    unsigned char *start;
    size_t pitch;
    size_t rows;
} side;

typedef struct box_command {
    command base;
    side from, to;
    size_t width, height, depth;
} box_command;

static size_t at_least_one(size_t count)
{
    return count ? count : 1;
}

static size_t row_bytes(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    size_t channel = shape->Format == CU_AD_FORMAT_HALF    ? 2
                     : shape->Format == CU_AD_FORMAT_FLOAT ? 4
                                                           : (size_t)1 << (shape->Format - 1) % 7;
    return shape->Width * shape->NumChannels * channel;
}

/* One block holds the handle and every level. */
static CUresult create(void **handle, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels)
{
    size_t bytes = row_bytes(shape) * at_least_one(shape->Height) * at_least_one(shape->Depth);
    CUdeviceptr address = 0;
    CUresult result = cuMemAlloc_v2(&address, sizeof(struct CUmipmappedArray_st) + levels * bytes);
    CUmipmappedArray made = *handle = (void *)(uintptr_t)address;
    for (unsigned level = 0; level < levels && result == CUDA_SUCCESS; level++) {
        CUarray array = &made->levels[level];
        *array = (struct CUarray_st){*shape, (unsigned char *)(made + 1) + level * bytes};
        array->shape.Width = at_least_one(shape->Width >> level);
        array->shape.Height = shape->Height ? at_least_one(shape->Height >> level) : 0;
        if (shape->Depth && !(shape->Flags & CUDA_ARRAY3D_LAYERED))
            array->shape.Depth = at_least_one(shape->Depth >> level);
    }
    return result;
}

CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    return create((void **)array, shape, 1);
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                                unsigned levels)
{
    return create((void **)array, shape, levels);
}

CUresult cuArrayDestroy(CUarray array)
{
    return cuMemFree_v2((uintptr_t)array);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array)
{
    return cuMemFree_v2((uintptr_t)array);
}

CUresult cuMipmappedArrayGetLevel(CUarray *array, CUmipmappedArray mipmapped, unsigned level)
{
    BEGIN(CALL_IN_CONTEXT);
    *array = &mipmapped->levels[level];
    return end_call(CUDA_SUCCESS);
}

CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array)
{
    BEGIN(CALL_IN_CONTEXT);
    *shape = array->shape;
    return end_call(CUDA_SUCCESS);
}

static bool copy_box(command *work)
{
    const box_command *box = (box_command *)work;
    for (size_t z = 0; z < box->depth; z++) {
        for (size_t y = 0; y < box->height; y++)
            memcpy(box->to.start + (z * box->to.rows + y) * box->to.pitch,
                   box->from.start + (z * box->from.rows + y) * box->from.pitch, box->width);
    }
    return true;
}

static side side_of(CUmemorytype type, CUarray array, side linear, size_t x, size_t y, size_t z)
{
    side found = type != CU_MEMORYTYPE_ARRAY ? linear
                                             : (side){array->bytes, row_bytes(&array->shape),
                                                      at_least_one(array->shape.Height)};
    found.start += (z * found.rows + y) * found.pitch + x;
    return found;
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    BEGIN(CALL_IN_CONTEXT);
    void *source = copy->srcMemoryType == CU_MEMORYTYPE_DEVICE ? (void *)(uintptr_t)copy->srcDevice
                                                               : (void *)copy->srcHost;
    void *target = copy->dstMemoryType == CU_MEMORYTYPE_DEVICE ? (void *)(uintptr_t)copy->dstDevice
                                                               : copy->dstHost;
    box_command *box = new_command(sizeof *box, copy_box);
    box->from = side_of(copy->srcMemoryType, copy->srcArray,
                        (side){source, copy->srcPitch, copy->srcHeight}, copy->srcXInBytes,
                        copy->srcY, copy->srcZ);
    box->to = side_of(copy->dstMemoryType, copy->dstArray,
                      (side){target, copy->dstPitch, copy->dstHeight}, copy->dstXInBytes,
                      copy->dstY, copy->dstZ);
    box->width = copy->WidthInBytes;
    box->height = copy->Height;
    box->depth = copy->Depth;
    bool blocks = !range_at(box->from.start) || !range_at(box->to.start);
    enqueue(stream, &box->base);
    return end_call(blocks ? wait_for_stream(stream) : CUDA_SUCCESS);
}
