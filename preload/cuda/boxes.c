#include "cuda/boxes.h"

#define LARGEST_PITCH ((size_t)INT32_MAX)

static CUresult call_flat(const box_copy *call, const ferry_strides *part)
{
    any_function next = call->cuda.base.next.function;
    size_t size = (part ? part : &call->box)->width;
    if (call->cuda.base.is_asynchronous)
        return ((CUresult(*)(CUdeviceptr, CUdeviceptr, size_t, CUstream))next)(
            call->to.address, call->from.address, size, call->cuda.stream);
    return ((CUresult(*)(CUdeviceptr, CUdeviceptr, size_t))next)(call->to.address,
                                                                 call->from.address, size);
}

CUresult cuda_call_with_struct(const cuda_copy *call, const void *description)
{
    any_function next = call->base.next.function;
    if (call->base.is_asynchronous)
        return ((CUresult(*)(const void *, CUstream))next)(description, call->stream);
    return ((CUresult(*)(const void *))next)(description);
}

CUresult cuda_call_2d(const box_copy *call, const ferry_strides *part)
{
    if (!part)
        return cuda_call_with_struct(&call->cuda, call->given);
    CUDA_MEMCPY2D rows = *(const CUDA_MEMCPY2D *)call->given;
    rows.WidthInBytes = part->width;
    rows.Height = part->height;
    return cuda_call_with_struct(&call->cuda, &rows);
}

static CUresult call_3d(const box_copy *call, const ferry_strides *part)
{
    if (!part)
        return cuda_call_with_struct(&call->cuda, call->given);
    CUDA_MEMCPY3D slices = *(const CUDA_MEMCPY3D *)call->given;
    slices.WidthInBytes = part->width;
    slices.Height = part->height;
    slices.Depth = part->depth;
    return cuda_call_with_struct(&call->cuda, &slices);
}

static int pass_on(copy *base)
{
    const box_copy *call = (box_copy *)base;
    return (int)call->call_driver(call, NULL);
}

static int start_part(copy *base, size_t *bytes)
{
    box_copy *call = (box_copy *)base;
    ferry_strides part = box_start(&call->box, *bytes);
    *bytes = box_bytes(&part);
    return cuda_mark_part(&call->cuda, call->call_driver(call, &part));
}

/* Where one side lies. */
typedef struct extent {
    box_side layout;
    CUdeviceptr start;
    size_t size;
} extent;

/* False for an array, and wherever the driver might refuse the whole box but not its start. */
static bool measure(const box_copy *call, const cuda_side *side, extent *found)
{
    const ferry_strides *box = &call->box;
    size_t rows = side->rows;
    size_t last_row = 0;
    if (side->type == CU_MEMORYTYPE_ARRAY ||
        __builtin_add_overflow(side->origin[1], box->height, &last_row))
        return false;
    if (rows == 0 && box->depth == 1 && side->origin[2] == 0)
        rows = last_row;
    found->layout = (box_side){{side->origin[0], side->origin[1], side->origin[2]}, side->pitch, 0};
    size_t start = 0;
    size_t end = 0;
    if (rows < last_row || (call->has_pitches && side->pitch > LARGEST_PITCH) ||
        __builtin_mul_overflow(rows, side->pitch, &found->layout.slice_pitch) ||
        !box_range(box, &found->layout, &start, &end) ||
        side->origin[0] > side->pitch - box->width || end > UINT64_MAX - side->address)
        return false;
    found->start = side->address + start;
    found->size = end - start;
    return true;
}

static outcome examine(copy *base)
{
    box_copy *call = (box_copy *)base;
    outcome result = call->cuda.vendor->examine_stream(&call->cuda);
    if (result != OUTCOME_DOWNLOAD)
        return result;
    extent to;
    extent from;
    cuda_place allocation;
    if ((call->interpret && !call->interpret(call)) || !measure(call, &call->to, &to) ||
        !measure(call, &call->from, &from))
        return OUTCOME_UNUSUAL;
    result = cuda_examine_ends(&call->cuda, call->declared, to.start, from.start, &allocation);
    if (result != OUTCOME_UPLOAD && result != OUTCOME_DOWNLOAD)
        return result;
    base->is_upload = result == OUTCOME_UPLOAD;
    const extent *device = base->is_upload ? &to : &from;
    const extent *host = base->is_upload ? &from : &to;
    if (!cuda_place_holds(&allocation, device->start, device->size) ||
        (base->is_upload ? call->to : call->from).type == CU_MEMORYTYPE_HOST ||
        (base->is_upload ? call->from : call->to).type == CU_MEMORYTYPE_DEVICE)
        return OUTCOME_UNUSUAL;
    call->device = device->start;
    call->device_bytes = device->size;
    call->host = (void *)(uintptr_t)host->start;
    call->box.buffer_row_pitch = device->layout.row_pitch;
    call->box.buffer_slice_pitch = device->layout.slice_pitch;
    call->box.host_row_pitch = host->layout.row_pitch;
    call->box.host_slice_pitch = host->layout.slice_pitch;
    base->is_flat = device->size == base->bytes && host->size == base->bytes;
    base->host_middle = box_host_middle(&call->box, call->host);
    return box_has_small_pieces(&call->box) ? OUTCOME_SMALL_PIECES : result;
}

static ferry_status submit(copy *base, ferry_context *context, const ferry_copy_options *options,
                           ferry_ticket *ticket)
{
    const box_copy *call = (box_copy *)base;
    ferry_buffer *buffer = NULL;
    ferry_status status = call->cuda.vendor->wrap(context, (void *)(uintptr_t)call->device,
                                                  call->device_bytes, &buffer);
    return status == FERRY_OK ? submit_box(base, &call->box, call->host, buffer, 0, options, ticket)
                              : status;
}

CUresult cuda_copy_box(box_copy *call, size_t width, size_t height, size_t depth)
{
    static const copy_steps steps = {examine,    cuda_is_unified, cuda_attach,        pass_on,
                                     start_part, cuda_poll_part,  cuda_wait_for_part, submit};
    call->box = (ferry_strides){
        .struct_size = sizeof call->box, .width = width, .height = height, .depth = depth};
    call->cuda.base.steps = &steps;
    call->cuda.base.bytes = box_bytes(&call->box);
    return cuda_handle(&call->cuda);
}

CUresult cuda_copy_flat(cuda_copy call, cuda_way declared, CUdeviceptr dst, CUdeviceptr src,
                        size_t size)
{
    box_copy whole = {.cuda = call,
                      .call_driver = call_flat,
                      .declared = declared,
                      .to = {.type = RUN_MEMORY_UNIFIED, .address = dst, .pitch = size},
                      .from = {.type = RUN_MEMORY_UNIFIED, .address = src, .pitch = size}};
    return cuda_copy_box(&whole, size, 1, 1);
}

#define SIDE(given, end, z, height)                                                             \
    ((cuda_side){(given)->end##MemoryType,                                                      \
                 (given)->end##MemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)(given)->end##Host \
                                                                : (given)->end##Device,         \
                 {(given)->end##XInBytes, (given)->end##Y, z},                                  \
                 (given)->end##Pitch,                                                           \
                 height})

CUresult cuda_copy_2d(cuda_copy call, const CUDA_MEMCPY2D *given)
{
    box_copy whole = {
        .cuda = call, .call_driver = cuda_call_2d, .given = given, .has_pitches = true};
    if (!given)
        return cuda_copy_box(&whole, 0, 0, 0);
    whole.to = SIDE(given, dst, 0, 0);
    whole.from = SIDE(given, src, 0, 0);
    return cuda_copy_box(&whole, given->WidthInBytes, given->Height, 1);
}

CUresult cuda_copy_3d(cuda_copy call, const CUDA_MEMCPY3D *given)
{
    box_copy whole = {.cuda = call, .call_driver = call_3d, .given = given, .has_pitches = true};
    if (!given)
        return cuda_copy_box(&whole, 0, 0, 0);
    whole.to = SIDE(given, dst, given->dstZ, given->dstHeight);
    whole.from = SIDE(given, src, given->srcZ, given->srcHeight);
    return cuda_copy_box(&whole, given->WidthInBytes, given->Height, given->Depth);
}
