/* CUDA's batches of copies. */
#include "cuda/driver.h"

#include <gpuferry/cuda.h>

#include <stdlib.h>
#include <string.h>

#define MOST_PIECES_IN_A_PART 16

typedef struct batch_copy {
    cuda_copy cuda;
    const cuda_batch *given;
} batch_copy;

static CUresult call_driver(const cuda_copy *call, const cuda_batch *batch)
{
    typedef CUresult with_index(CUdeviceptr *, CUdeviceptr *, size_t *, size_t,
                                CUmemcpyAttributes *, size_t *, size_t, size_t *, CUstream);
    typedef CUresult without(CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *,
                             size_t *, size_t, CUstream);
    if (batch->has_failed_index)
        return ((with_index *)call->base.next.function)(
            batch->dsts, batch->srcs, batch->sizes, batch->count, batch->attributes,
            batch->attribute_starts, batch->attribute_count, batch->failed_index, call->stream);
    return ((without *)call->base.next.function)(
        batch->dsts, batch->srcs, batch->sizes, batch->count, batch->attributes,
        batch->attribute_starts, batch->attribute_count, call->stream);
}

static int pass_on(copy *base)
{
    const batch_copy *call = (batch_copy *)base;
    return (int)call_driver(&call->cuda, call->given);
}

static int start_part(copy *base, size_t *bytes)
{
    batch_copy *call = (batch_copy *)base;
    size_t sizes[MOST_PIECES_IN_A_PART];
    cuda_batch part = *call->given;
    part.sizes = sizes;
    part.attribute_count = 1;
    size_t left = *bytes;
    for (part.count = 0; left > 0 && part.count < MIN(call->given->count, COUNT(sizes));
         part.count++) {
        sizes[part.count] = MIN(call->given->sizes[part.count], left);
        left -= sizes[part.count];
    }
    *bytes -= left;
    return cuda_mark_part(&call->cuda, call_driver(&call->cuda, &part));
}

/* The driver sees only the first attributes, so the rest must be the same. */
static bool has_one_kind_of_attributes(const cuda_batch *batch)
{
    if (!batch->attributes || !batch->attribute_starts || batch->attribute_count == 0)
        return false;
    for (size_t i = 1; i < batch->attribute_count; i++) {
        if (batch->attribute_starts[i] <= batch->attribute_starts[i - 1] ||
            batch->attribute_starts[i] >= batch->count ||
            memcmp(&batch->attributes[i], batch->attributes, sizeof *batch->attributes) != 0)
            return false;
    }
    return true;
}

static outcome examine_piece(const batch_copy *call, size_t index)
{
    const cuda_batch *batch = call->given;
    cuda_place allocation;
    outcome result = cuda_examine_ends(&call->cuda, WAY_ANY, batch->dsts[index], batch->srcs[index],
                                       &allocation);
    if (result != OUTCOME_UPLOAD && result != OUTCOME_DOWNLOAD)
        return result;
    CUdeviceptr device = (result == OUTCOME_UPLOAD ? batch->dsts : batch->srcs)[index];
    bool fits =
        batch->sizes[index] > 0 && cuda_place_holds(&allocation, device, batch->sizes[index]);
    return fits ? result : OUTCOME_UNUSUAL;
}

static outcome examine(copy *base)
{
    batch_copy *call = (batch_copy *)base;
    const cuda_batch *batch = call->given;
    outcome result = call->cuda.vendor->examine_stream(&call->cuda);
    if (result != OUTCOME_DOWNLOAD)
        return result;
    if (!batch->dsts || !batch->srcs)
        return OUTCOME_UNUSUAL;
    result = examine_piece(call, 0);
    if (result != OUTCOME_UPLOAD && result != OUTCOME_DOWNLOAD)
        return result;
    if (base->bytes / batch->count < LEAST_DEVICE_PIECE && batch->count > 1)
        return OUTCOME_SMALL_PIECES;
    for (size_t i = 1; i < batch->count; i++) {
        if (examine_piece(call, i) != result)
            return OUTCOME_UNUSUAL;
    }
    size_t middle = batch->count / 2;
    base->is_upload = result == OUTCOME_UPLOAD;
    base->host_middle = (void *)(uintptr_t)((base->is_upload ? batch->srcs : batch->dsts)[middle] +
                                            batch->sizes[middle] / 2);
    return has_one_kind_of_attributes(batch) ? result : OUTCOME_UNUSUAL;
}

static ferry_status submit(copy *base, ferry_context *context, const ferry_copy_options *options,
                           ferry_ticket *ticket)
{
    const cuda_batch *batch = ((batch_copy *)base)->given;
    const CUdeviceptr *hosts = base->is_upload ? batch->srcs : batch->dsts;
    const CUdeviceptr *devices = base->is_upload ? batch->dsts : batch->srcs;
    ferry_piece *pieces = calloc(batch->count, sizeof *pieces);
    if (!pieces)
        return FERRY_ERROR_NO_MEMORY;
    ferry_status status = FERRY_OK;
    for (size_t i = 0; i < batch->count && status == FERRY_OK; i++) {
        pieces[i].host = (void *)(uintptr_t)hosts[i];
        pieces[i].size = batch->sizes[i];
        status = ferry_cuda_buffer_wrap(context, (void *)(uintptr_t)devices[i], batch->sizes[i],
                                        &pieces[i].buffer);
    }
    if (status == FERRY_OK)
        status = (base->is_upload ? ferry_upload_batch : ferry_download_batch)(
            context, pieces, batch->count, options, ticket);
    for (size_t i = 0; i < batch->count; i++)
        ferry_buffer_release(pieces[i].buffer);
    free(pieces);
    return status;
}

CUresult cuda_copy_batch(cuda_copy call, const cuda_batch *given)
{
    static const copy_steps steps = {examine,    cuda_is_unified, cuda_attach,        pass_on,
                                     start_part, cuda_poll_part,  cuda_wait_for_part, submit};
    batch_copy whole = {call, given};
    whole.cuda.base.steps = &steps;
    for (size_t i = 0; given->sizes && i < given->count; i++)
        whole.cuda.base.bytes += given->sizes[i];
    return cuda_handle(&whole.cuda);
}

typedef struct box_batch_copy {
    cuda_copy cuda;
    const cuda_box_batch *given;
} box_batch_copy;

static outcome examine_boxes(copy *base)
{
    (void)base;
    return OUTCOME_UNUSUAL;
}

static int pass_on_boxes(copy *base)
{
    typedef CUresult with_index(size_t, batched_box *, size_t *, unsigned long long, CUstream);
    typedef CUresult without(size_t, batched_box *, unsigned long long, CUstream);
    const box_batch_copy *call = (box_batch_copy *)base;
    const cuda_box_batch *batch = call->given;
    if (batch->has_failed_index)
        return (int)((with_index *)base->next.function)(
            batch->count, batch->boxes, batch->failed_index, batch->flags, call->cuda.stream);
    return (int)((without *)base->next.function)(batch->count, batch->boxes, batch->flags,
                                                 call->cuda.stream);
}

CUresult cuda_copy_box_batch(cuda_copy call, const cuda_box_batch *given)
{
    static const copy_steps steps = {.examine = examine_boxes, .pass_on = pass_on_boxes};
    box_batch_copy whole = {call, given};
    whole.cuda.base.steps = &steps;
    /* An array's elements are counted as bytes. */
    for (size_t i = 0; given->boxes && i < given->count; i++)
        whole.cuda.base.bytes +=
            given->boxes[i].width * given->boxes[i].height * given->boxes[i].depth;
    return cuda_handle(&whole.cuda);
}
