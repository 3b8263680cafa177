/* An image's two sides for the chunk engine: rows of texels, and a texture. */
#include "image/transfer.h"

static unsigned char *host_row(const gf_image_transfer *transfer, size_t row)
{
    const gf_region *region = &transfer->region;
    size_t within = row % region->rows;
    if ((region->flags & FERRY_IMAGE_FLIP) && !transfer->borrowed) /* which has a negative pitch */
        within = region->rows - 1 - within;
    return transfer->host + row / region->rows * region->slice_pitch + within * region->row_pitch;
}

static void copy_rows(gf_job *job, size_t offset, size_t size)
{
    const gf_chunk *chunk = (gf_chunk *)job;
    const gf_image_transfer *transfer = gf_image_transfer_of(chunk->op);
    const gf_region *region = &transfer->region;
    const gf_frame *frame = (gf_frame *)chunk->staging;
    size_t first = (chunk->start + offset) / region->row_bytes;
    size_t end = first + size / region->row_bytes;
    size_t frame_begins = transfer->rows_per_band ? chunk->start / region->row_bytes : 0;
    bool upload = transfer->access.direction == GF_UPLOAD;
    gf_texel_copy how = transfer->texels;
    how.stores = chunk->work.style.stores;
    if (chunk->work.style.populate && region->box.depth == 1)
        gf_pages_populate(GF_MIN(host_row(transfer, first), host_row(transfer, end - 1)), size);
    for (size_t row = first; row < end; row++) {
        unsigned char *host = host_row(transfer, row);
        unsigned char *staged = frame->pinned.host +
                                (row - frame_begins) / region->rows * frame->slice_pitch +
                                (row - frame_begins) % region->rows * frame->row_pitch;
        gf_texels_copy(&how, upload ? staged : host, upload ? host : staged,
                       region->row_bytes / how.dst_bytes);
    }
    gf_copy_fence();
}

/* ---- The whole region through one frame ---- */

static size_t fit_rows(gf_op *op, size_t start, size_t wanted)
{
    size_t row_bytes = op->transfer.row_bytes;
    size_t left = op->transfer.host.size - start;
    bool is_borrowed = !gf_image_transfer_of(op)->host;
    return is_borrowed ? left : GF_MIN(GF_MAX(wanted / row_bytes, 1) * row_bytes, left);
}

static bool take_whole(gf_chunk *chunk, size_t held)
{
    (void)held;
    chunk->staging = &gf_image_transfer_of(chunk->op)->frames[0]->frame.pinned;
    chunk->staging_offset = 0;
    return true;
}

static ferry_status copy_whole(gf_image_transfer *transfer, gf_fence **fence)
{
    gf_device *device = transfer->op->context->device;
    const gf_image_table *images = device->backend->images;
    const gf_converting *converting = &transfer->converting;
    gf_frame *frame = &transfer->frames[0]->frame;
    if (converting->by == FERRY_CONVERTER_DEVICE)
        return images->convert(device, converting->converter, &transfer->access,
                               &converting->recipe, frame, fence);
    return images->copy(device, &transfer->access, frame, fence);
}

static ferry_status fetch_result(const gf_image_transfer *transfer, gf_fence **fence)
{
    gf_device *device = transfer->op->context->device;
    const gf_frame *frame = &transfer->frames[0]->frame;
    size_t size = gf_recipe_result_bytes(&transfer->converting.recipe);
    gf_device_run run = {.memory = frame->scratch, .width = size, .rows = 1, .pitch = size};
    gf_copy copy = {.direction = GF_DOWNLOAD,
                    .runs = &run,
                    .run_count = 1,
                    .host = frame->pinned.host,
                    .pinned = &frame->pinned};
    return device->backend->copy(device, &copy, fence);
}

static ferry_status start_whole(gf_chunk *chunk)
{
    gf_image_transfer *transfer = gf_image_transfer_of(chunk->op);
    bool fetches = transfer->converting.by == FERRY_CONVERTER_DEVICE &&
                   chunk->op->context->backend->images->converts_into_scratch;
    if (transfer->captured)
        return fetches ? fetch_result(transfer, &chunk->fence) : FERRY_OK;
    transfer->captured = true;
    GF_TRY(copy_whole(transfer, &chunk->fence));
    return fetches ? FERRY_PENDING : FERRY_OK;
}

/* ---- Bands ---- */

static size_t fit_band(gf_op *op, size_t start, size_t wanted)
{
    (void)wanted;
    const gf_image_transfer *transfer = gf_image_transfer_of(op);
    const gf_region *region = &transfer->region;
    size_t left_in_slice = region->rows - start / region->row_bytes % region->rows;
    return GF_MIN(transfer->rows_per_band, left_in_slice) * region->row_bytes;
}

static bool take_band(gf_chunk *chunk, size_t held)
{
    (void)held;
    gf_image_transfer *transfer = gf_image_transfer_of(chunk->op);
    size_t index = transfer->frame_is_taken[0];
    if (transfer->frame_is_taken[index])
        return false;
    transfer->frame_is_taken[index] = true;
    chunk->staging = &transfer->frames[index]->frame.pinned;
    chunk->staging_offset = 0;
    return true;
}

static void give_band_back(gf_chunk *chunk)
{
    gf_image_transfer *transfer = gf_image_transfer_of(chunk->op);
    transfer->frame_is_taken[chunk->staging != &transfer->frames[0]->frame.pinned] = false;
}

static ferry_status take_snapshot(gf_image_transfer *transfer, gf_fence **fence)
{
    ferry_context *context = transfer->op->context;
    gf_call call = {.context = context, .device = context->device};
    ferry_image_info info = gf_snapshot_info(&transfer->access);
    gf_texture *texture = NULL;
    /* The handle comes first: once the device is writing, the texture cannot be given up. */
    GF_TRY(gf_image_adopt(&call, NULL, &info, &transfer->snapshot));
    GF_TRY(context->backend->images->snapshot(call.device, &transfer->access, &texture, fence));
    transfer->snapshot->texture = texture;
    transfer->snapshot->resource.bytes = transfer->snapshot_bytes;
    return FERRY_OK;
}

static ferry_status start_band(gf_chunk *chunk)
{
    gf_image_transfer *transfer = gf_image_transfer_of(chunk->op);
    if (transfer->snapshot_bytes && !transfer->snapshot) {
        GF_TRY(take_snapshot(transfer, &chunk->fence));
        return FERRY_PENDING;
    }
    const gf_region *region = &transfer->region;
    gf_image_access access = transfer->access;
    gf_box *box = &access.box;
    if (transfer->snapshot) {
        access.texture = transfer->snapshot->texture;
        access.info = transfer->snapshot->info;
        box->level = box->x = box->y = box->z = 0;
    }
    size_t row = chunk->start / region->row_bytes;
    uint32_t side = gf_format_block_side(access.info.format);
    uint32_t top = (uint32_t)(row % region->rows) * side;
    box->y += top;
    box->height = GF_MIN((uint32_t)(chunk->size / region->row_bytes) * side, box->height - top);
    box->z += (uint32_t)(row / region->rows);
    box->depth = 1;
    access.first = chunk->start == 0;
    access.last = chunk->start + chunk->size == chunk->op->transfer.host.size;
    gf_device *device = chunk->op->context->device;
    return device->backend->images->copy(device, &access, (gf_frame *)chunk->staging,
                                         &chunk->fence);
}

void gf_image_set_sides(gf_image_transfer *transfer)
{
    static const gf_host_side rows = {copy_rows};
    static const gf_host_side converted = {gf_convert_job};
    static const gf_host_side borrowed = {NULL};
    static const gf_device_side whole = {fit_rows, take_whole, NULL, start_whole, true};
    static const gf_device_side bands = {fit_band, take_band, give_band_back, start_band, false};
    transfer->op->transfer.host_side = !transfer->host           ? &borrowed
                                       : transfer->converting.by ? &converted
                                                                 : &rows;
    transfer->op->transfer.device_side = transfer->rows_per_band ? &bands : &whole;
}

ferry_status gf_image_start_now(gf_image_transfer *transfer, gf_fence **fence)
{
    transfer->captured = true;
    if (transfer->snapshot_bytes)
        return take_snapshot(transfer, fence);
    if (transfer->access.direction == GF_UPLOAD) {
        gf_device *device = transfer->op->context->device;
        gf_pinned *staging = &transfer->frames[0]->frame.pinned;
        GF_TRY(gf_staging_open(device, staging));
        gf_chunks_pack_now(transfer->op, staging);
        gf_staging_close(device, staging);
    }
    return copy_whole(transfer, fence);
}
