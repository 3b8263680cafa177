/* What the launcher's tests need of the stand-in driver beyond the library's: every kind of copy,
 * and the habits of other machines. These definitions take the place of the stand-in's own.
 *
 * STANDIN_HABIT is one of "slow-pageable", "slow-pinned", "buffers-uploads" and "integrated". */
#include "standin/cuda/state.h"

#include "cuda/calls.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_INLINE_UPLOAD (64 << 10)
#define SLOW_BYTES_PER_MICROSECOND 20

static bool has_habit(const char *name)
{
    const char *habit = getenv("STANDIN_HABIT");
    return habit && strcmp(habit, name) == 0;
}

typedef struct side {
    unsigned char *start;
    size_t pitch;
    size_t slice_pitch;
} side;

typedef struct box_command {
    command base;
    side to;
    side from;
    size_t width, height, depth;
    bool is_slow;
    unsigned char snapshot[];
} box_command;

static bool copy_box(command *work)
{
    const box_command *box = (box_command *)work;
    if (box->is_slow)
        usleep((useconds_t)(box->width * box->height * box->depth / SLOW_BYTES_PER_MICROSECOND));
    for (size_t z = 0; z < box->depth; z++) {
        for (size_t y = 0; y < box->height; y++)
            memmove(box->to.start + z * box->to.slice_pitch + y * box->to.pitch,
                    box->from.start + z * box->from.slice_pitch + y * box->from.pitch, box->width);
    }
    return true;
}

static bool fits(const box_command *box, const side *end)
{
    const range *known = range_at(end->start);
    size_t extent =
        (box->depth - 1) * end->slice_pitch + (box->height - 1) * end->pitch + box->width;
    return end->start && (!known || extent <= known->size - (size_t)(end->start - known->start));
}

static CUresult submit(box_command model, CUstream stream, bool waits)
{
    BEGIN(CALL_IN_CONTEXT);
    if (!fits(&model, &model.to) || !fits(&model, &model.from))
        return end_call(CUDA_ERROR_INVALID_VALUE);
    bool pageable_source = !range_at(model.from.start);
    bool pageable = pageable_source || !range_at(model.to.start);
    bool buffered = pageable_source && model.height * model.depth == 1 &&
                    (model.width <= LARGEST_INLINE_UPLOAD || has_habit("buffers-uploads"));
    box_command *box = new_command(sizeof *box + (buffered ? model.width : 0), copy_box);
    model.base = box->base;
    model.is_slow = has_habit(pageable ? "slow-pageable" : "slow-pinned");
    *box = model;
    if (buffered)
        box->from.start = memcpy(box->snapshot, model.from.start, model.width);
    enqueue(stream, &box->base);
    return end_call(waits || (pageable && !buffered) ? wait_for_stream(stream) : CUDA_SUCCESS);
}

static box_command flat(CUdeviceptr dst, CUdeviceptr src, size_t size)
{
    return (box_command){.to = {.start = (void *)(uintptr_t)dst},
                         .from = {.start = (void *)(uintptr_t)src},
                         .width = size,
                         .height = 1,
                         .depth = 1};
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t size)
{
    return submit(flat(dst, src, size), NULL, true);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr dst, const void *src, size_t size)
{
    return cuMemcpy(dst, (uintptr_t)src, size);
}

CUresult cuMemcpyDtoH_v2(void *dst, CUdeviceptr src, size_t size)
{
    return cuMemcpy((uintptr_t)dst, src, size);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream)
{
    return submit(flat(dst, src, size), stream, false);
}

CUresult cuMemcpyAsync_ptsz(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream)
{
    return cuMemcpyAsync(dst, src, size, stream ? stream : CU_STREAM_PER_THREAD);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dst, const void *src, size_t size, CUstream stream)
{
    return cuMemcpyAsync(dst, (uintptr_t)src, size, stream);
}

CUresult cuMemcpyDtoHAsync_v2(void *dst, CUdeviceptr src, size_t size, CUstream stream)
{
    return cuMemcpyAsync((uintptr_t)dst, src, size, stream);
}

/* The side has no start if its pitches are too small. */
static side side_at(const void *host, CUdeviceptr device, CUmemorytype type, const size_t at[3],
                    size_t pitch, size_t rows, const box_command *box)
{
    uintptr_t base = type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device;
    if (at[0] + box->width > pitch || at[1] + box->height > rows)
        return (side){0};
    return (side){(void *)(base + (at[2] * rows + at[1]) * pitch + at[0]), pitch, pitch * rows};
}

#define SIDE(end, z, rows)                                                \
    side_at(given->end##Host, given->end##Device, given->end##MemoryType, \
            (size_t[]){given->end##XInBytes, given->end##Y, z}, given->end##Pitch, rows, &box)

static box_command rows_of(const CUDA_MEMCPY2D *given)
{
    box_command box = {.width = given->WidthInBytes, .height = given->Height, .depth = 1};
    box.to = SIDE(dst, 0, given->dstY + box.height);
    box.from = SIDE(src, 0, given->srcY + box.height);
    return box;
}

static box_command slices_of(const CUDA_MEMCPY3D *given)
{
    box_command box = {
        .width = given->WidthInBytes, .height = given->Height, .depth = given->Depth};
    box.to = SIDE(dst, given->dstZ, given->dstHeight);
    box.from = SIDE(src, given->srcZ, given->srcHeight);
    return box;
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *given)
{
    return submit(rows_of(given), NULL, true);
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *given, CUstream stream)
{
    return submit(rows_of(given), stream, false);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *given)
{
    return submit(slices_of(given), NULL, true);
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *given, CUstream stream)
{
    return submit(slices_of(given), stream, false);
}

/* NOLINTBEGIN(readability-non-const-parameter): the driver's own types */
CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                               CUmemcpyAttributes *attributes, size_t *starts,
                               size_t attribute_count, CUstream stream)
{
    CUresult result = stream && starts[0] == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < attribute_count; i++)
        result = attributes[i].srcAccessOrder ? result : CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = cuMemcpyAsync(dsts[i], srcs[i], sizes[i], stream);
    return result;
}
/* NOLINTEND(readability-non-const-parameter) */

CUresult cuMemcpyBatchAsync(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
                            size_t *failed, CUstream stream)
{
    *failed = SIZE_MAX;
    return cuMemcpyBatchAsync_v2(dsts, srcs, sizes, count, attributes, starts, attribute_count,
                                 stream);
}

/* Only tightly packed boxes between pointers. */
CUresult cuMemcpy3DBatchAsync_v2(size_t count, batched_box *boxes, unsigned long long flags,
                                 CUstream stream)
{
    CUresult result = flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    for (const batched_box *box = boxes; box < boxes + count && result == CUDA_SUCCESS; box++)
        result = cuMemcpyAsync(box->operands[6], box->operands[1],
                               box->width * box->height * box->depth, stream);
    return result;
}

/* The stand-in has one context, so this serves only while the primary one is not in use. */
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    (void)flags;
    CUresult result = cuDevicePrimaryCtxRetain(context, device);
    return result == CUDA_SUCCESS ? cuCtxPushCurrent_v2(*context) : result;
}

CUresult cuCtxDestroy_v2(CUcontext context)
{
    cuCtxPopCurrent_v2(&context);
    return cuDevicePrimaryCtxRelease_v2(0);
}

CUresult cuDeviceGetAttribute(int *value, unsigned attribute, CUdevice device)
{
    *value = attribute == RUN_INTEGRATED && has_habit("integrated");
    return device ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

/* Of a version to come, whose arguments gpuferry cannot know. */
static CUresult future_copy(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                             int *status)
{
#define ENTRY(name, suffix, since, per_thread, parameters) \
    {"cu" #name, (since) > 12000 ? (since) : 0, per_thread, (void (*)(void))cu##name##suffix},
    static const struct {
        const char *name;
        int since;
        bool per_thread;
        void (*function)(void);
    } known[] = {
        HOOKED_CALLS(ENTRY){"cuGetProcAddress", 12000, 0, (void (*)(void))cuGetProcAddress_v2},
        {"cuMemcpyAsync", 99000, 0, (void (*)(void))future_copy}};
    *function = NULL;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strcmp(name, known[i].name) == 0 && version >= known[i].since &&
            known[i].per_thread == (flags == RUN_PER_THREAD_STREAM))
            *function = (void *)(uintptr_t)known[i].function;
    }
    if (status)
        *status = !*function;
    return CUDA_SUCCESS;
}
