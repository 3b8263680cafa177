/* Who converts a transfer, and what is left for the workers: all of it, or to copy the device's
 * planes out of the frame. To the chunk engine, a row is two rows of pixels with their chroma. */
#include "image/transfer.h"

ferry_status gf_convert_prepare(gf_call *call, gf_image_transfer *transfer)
{
    const gf_image_table *images = call->device->backend->images;
    const gf_image_access *access = &transfer->access;
    bool is_signed = false;
    if (images->is_signed)
        GF_TRY(images->is_signed(call->device, access->texture, &is_signed));
    if (is_signed)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "%s cannot be converted to %s: this image's channels are signed",
                       ferry_format_name(access->info.format),
                       ferry_format_name(transfer->region.conversion.format));
    gf_recipe_make(&transfer->region, access, &transfer->converting.recipe);
    return FERRY_OK;
}

static size_t pairs_in(const gf_image_transfer *transfer)
{
    return (transfer->region.conversion.height + 1) / 2;
}

/* The engine sizes its jobs by bytes, so `bytes` are shared evenly among the rows. */
static void set_rows(gf_image_transfer *transfer, size_t bytes, size_t rows)
{
    gf_transfer *moved = &transfer->op->transfer;
    moved->row_bytes = (bytes + rows - 1) / rows;
    moved->host.size = moved->row_bytes * rows;
}

static size_t bytes_in(const gf_planes *planes)
{
    size_t bytes = 0;
    for (size_t i = 0; i < planes->count; i++)
        bytes += planes->row_bytes[i] * planes->rows[i];
    return bytes;
}

static bool suits_device(const gf_image_transfer *transfer)
{
    const ferry_context *context = transfer->op->context;
    uint32_t flags = transfer->region.conversion.flags;
    if (flags ? flags == FERRY_CONVERT_ON_WORKERS : context->device->info.kind == FERRY_DEVICE_CPU)
        return false;
    /* An API that owns its thread has state that decides, and that may change after this call. */
    return !context->owns_thread || gf_image_is_unhindered(transfer);
}

bool gf_convert_on_device(gf_call *call, gf_image_transfer *transfer, gf_frame *frame,
                          gf_frame_extras *extras)
{
    gf_converting *converting = &transfer->converting;
    const gf_planes *planes = &transfer->region.planes;
    converting->in_frame = transfer->borrowed ? *planes : gf_planes_aligned(planes);
    if (!suits_device(transfer) || !gf_recipe_place(&converting->recipe, &converting->in_frame) ||
        !gf_converter_find(transfer->op,
                           transfer->region.conversion.flags & FERRY_CONVERT_ON_DEVICE,
                           &converting->converter))
        return false;
    const gf_image_table *images = call->device->backend->images;
    extras->scratch_bytes = images->converter_needs(call->device, converting->converter,
                                                    &transfer->access, &converting->recipe);
    if (extras->scratch_bytes == 0)
        return false;
    /* The frame's address is known only once it is mapped, so there has to be room to move to. */
    if (transfer->borrowed && images->result_alignment &&
        transfer->region.conversion.alignment > images->result_alignment)
        extras->result_bytes = planes->padded_extent;
    frame->pinned.size = gf_round_up(converting->in_frame.padded_extent, sizeof(gf_word));
    converting->by = FERRY_CONVERTER_DEVICE;
    transfer->op->transfer.route_reason = "the device converts the image";
    set_rows(transfer, bytes_in(planes), pairs_in(transfer));
    return true;
}

void gf_convert_on_workers(gf_image_transfer *transfer)
{
    const gf_region *region = &transfer->region;
    transfer->converting.by = FERRY_CONVERTER_WORKERS;
    transfer->op->transfer.route = FERRY_ROUTE_STAGED;
    transfer->op->transfer.route_reason = "the copy workers convert the image";
    /* The first row may fall to a render thread, so here it is one more, with nothing to do. */
    set_rows(transfer, GF_MAX(region->row_bytes * region->rows, bytes_in(&region->planes)),
             pairs_in(transfer) + 1);
}

const unsigned char *gf_convert_result(const gf_image_transfer *transfer)
{
    const unsigned char *frame = transfer->frames[0]->frame.pinned.host;
    bool lends_frame = transfer->borrowed && transfer->converting.by == FERRY_CONVERTER_DEVICE &&
                       (uintptr_t)frame % GF_MAX(transfer->region.conversion.alignment, 1) == 0;
    return lends_frame || !transfer->host ? frame : transfer->host;
}

static void copy_pairs(const gf_chunk *chunk, const gf_rows *destination, size_t first, size_t end)
{
    const gf_planes *planes = &gf_image_transfer_of(chunk->op)->converting.in_frame;
    const gf_copy_kernel *kernel = gf_copy_kernel_best();
    for (size_t i = 0; i < FERRY_MAX_PLANES; i++) {
        size_t rows = i == 0 ? 2 : 1;
        for (size_t y = first * rows; y < GF_MIN(end * rows, planes->rows[i]); y++)
            gf_copy_bytes(kernel, chunk->work.style.stores,
                          destination[i].start + y * destination[i].pitch,
                          chunk->staging->host + planes->offsets[i] + y * planes->pitches[i],
                          planes->row_bytes[i]);
    }
    gf_copy_fence();
}

void gf_convert_job(gf_job *job, size_t offset, size_t size)
{
    const gf_chunk *chunk = (gf_chunk *)job;
    const gf_image_transfer *transfer = gf_image_transfer_of(chunk->op);
    const gf_planes *planes = &transfer->region.planes;
    const gf_recipe *recipe = &transfer->converting.recipe;
    size_t first = (chunk->start + offset) / chunk->op->transfer.row_bytes;
    size_t end = first + size / chunk->op->transfer.row_bytes;
    gf_rows destination[FERRY_MAX_PLANES];
    for (size_t i = 0; i < FERRY_MAX_PLANES; i++)
        destination[i] = (gf_rows){transfer->host + planes->offsets[i], planes->pitches[i]};
    if (transfer->converting.by == FERRY_CONVERTER_DEVICE) {
        if (gf_convert_result(transfer) == transfer->host)
            copy_pairs(chunk, destination, first, end);
        return;
    }
    gf_rows source = {chunk->staging->host, ((gf_frame *)chunk->staging)->row_pitch};
    gf_convert_rows(recipe, source, destination, 2 * (gf_word)(GF_MAX(first, 1) - 1),
                    GF_MIN(2 * (gf_word)(end - 1), recipe->height));
}
