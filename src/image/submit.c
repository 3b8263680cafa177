/* Submitting an image transfer: checking it, and finding it frames. */
#include "image/transfer.h"

#define LARGEST_BAND (8 * GF_MIB)

static size_t least_common_multiple(size_t a, size_t b)
{
    size_t multiple = a;
    while (multiple % b != 0)
        multiple += a;
    return multiple;
}

static gf_frame frame_for(const gf_image_transfer *transfer, size_t rows, uint32_t depth)
{
    const gf_image_access *access = &transfer->access;
    const gf_image_table *images = transfer->op->context->backend->images;
    ferry_format format = access->info.format;
    size_t unit = least_common_multiple(GF_MAX(images->row_alignment, 1), access->block_bytes);
    size_t pitch =
        gf_round_up(ferry_format_rows(format, access->box.width) * access->block_bytes, unit);
    return (gf_frame){
        .pinned = {.use = (gf_pinned_use)access->direction, .size = pitch * rows * depth},
        .format = format,
        .width = access->box.width,
        .height = (uint32_t)GF_MIN(rows * gf_format_block_side(format), access->box.height),
        .depth = depth,
        .kind = access->frame_kind,
        .row_pitch = pitch,
        .slice_pitch = pitch * rows,
    };
}

static ferry_status take_bands(gf_call *call, gf_image_transfer *transfer, const gf_frame *whole)
{
    size_t limit = call->context->settings.frame_bytes;
    size_t rows = transfer->region.rows;
    size_t band_bytes = GF_MIN(LARGEST_BAND, limit / 32);
    transfer->rows_per_band = GF_MAX(GF_MIN(band_bytes / whole->row_pitch, rows), 1);
    bool several = transfer->rows_per_band < rows * transfer->region.box.depth;
    gf_frame band = frame_for(transfer, transfer->rows_per_band, 1);
    for (size_t i = 0; i < (several ? 2 : 1); i++)
        GF_TRY(gf_frames_take(call, &band, (gf_frame_extras){0}, limit, &transfer->frames[i]));
    if (transfer->access.direction == GF_UPLOAD)
        return FERRY_OK;
    transfer->op->transfer.route_reason = "the image found no room in a frame, and was snapshotted";
    return gf_frames_reserve_snapshot(transfer, whole->pinned.size);
}

/* A quarter is kept for bands, so that a full pool only makes a plain transfer slower. */
static size_t limit_for(const gf_image_transfer *transfer)
{
    size_t limit = transfer->op->context->settings.frame_bytes;
    return transfer->borrowed ? limit : limit / 4 * 3;
}

/* For what cannot go in bands. */
static ferry_status take_whole(gf_call *call, gf_image_transfer *transfer, const gf_frame *whole,
                               gf_frame_extras extras)
{
    size_t limit = limit_for(transfer);
    if (gf_frame_cost(whole, extras) > limit)
        return gf_fail(FERRY_ERROR_NO_MEMORY,
                       "a frame of %zu bytes can never be %s within the limit of %zu; see "
                       "ferry_open_options.frame_bytes",
                       gf_frame_cost(whole, extras), transfer->borrowed ? "borrowed" : "converted",
                       limit);
    GF_TRY(gf_frames_take(call, whole, extras, limit, &transfer->frames[0]));
    if (extras.result_bytes)
        transfer->host = transfer->frames[0]->result;
    return FERRY_OK;
}

static ferry_status take_for_conversion(gf_call *call, gf_image_transfer *transfer,
                                        const gf_frame *whole)
{
    gf_frame converted = *whole;
    gf_frame_extras extras = {0};
    if (gf_convert_on_device(call, transfer, &converted, &extras)) {
        ferry_status status = take_whole(call, transfer, &converted, extras);
        if (status != FERRY_ERROR_NO_MEMORY) /* the workers need none of the device's */
            return status;
    }
    gf_convert_on_workers(transfer);
    size_t result_bytes = transfer->borrowed ? transfer->region.planes.padded_extent : 0;
    return take_whole(call, transfer, whole, (gf_frame_extras){.result_bytes = result_bytes});
}

static ferry_status take_for_borrower(gf_call *call, gf_image_transfer *transfer,
                                      const gf_frame *whole)
{
    const gf_texel_copy *how = &transfer->texels;
    if (how->change == GF_TEXELS_KEEP && how->src_bytes == how->dst_bytes)
        return take_whole(call, transfer, whole, (gf_frame_extras){0});
    transfer->op->transfer.route = FERRY_ROUTE_STAGED;
    transfer->op->transfer.route_reason = "the API lays these texels out in its own way";
    return take_whole(call, transfer, whole,
                      (gf_frame_extras){.result_bytes = transfer->region.extent});
}

static ferry_status take_frames(gf_call *call, gf_image_transfer *transfer)
{
    gf_frame whole = frame_for(transfer, transfer->region.rows, transfer->region.box.depth);
    if (transfer->region.conversion.format)
        return take_for_conversion(call, transfer, &whole);
    if (transfer->borrowed)
        return take_for_borrower(call, transfer, &whole);
    ferry_status status = gf_frames_take(call, &whole, (gf_frame_extras){0}, limit_for(transfer),
                                         &transfer->frames[0]);
    bool short_of_room = status == FERRY_ERROR_BUSY || status == FERRY_ERROR_NO_MEMORY;
    return short_of_room ? take_bands(call, transfer, &whole) : status;
}

static void choose_texel_copy(gf_image_transfer *transfer)
{
    const gf_image_access *access = &transfer->access;
    ferry_format format = access->info.format;
    gf_texel_copy *how = &transfer->texels;
    how->dst_bytes = ferry_format_row_bytes(format, 1);
    how->src_bytes = access->block_bytes;
    if (transfer->region.flags & FERRY_IMAGE_SWAP_RED_BLUE)
        gf_format_swap(format, how);
    if (format == FERRY_FORMAT_D24)
        how->change = access->depth_change ? access->depth_change : GF_TEXELS_KEEP_LOW_24;
}

static ferry_status prepare(gf_call *call, gf_image_transfer *transfer, const ferry_extension *next)
{
    const gf_image_table *images = call->device->backend->images;
    if (transfer->op->queue->kind == GF_QUEUE_INLINE)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "images cannot go on an inline queue");
    if (images->prepare)
        GF_TRY(images->prepare(call->device, &transfer->access, next));
    else
        GF_TRY(gf_check_no_extension(next, "ferry_copy_options"));
    if (transfer->region.conversion.format)
        return gf_convert_prepare(call, transfer);
    choose_texel_copy(transfer);
    return FERRY_OK;
}

static void end(gf_op *op)
{
    gf_image_transfer *transfer = gf_image_transfer_of(op);
    if (gf_op_failed(op) || --transfer->owners == 0)
        gf_frames_give_back(transfer);
    if (transfer->snapshot)
        gf_resource_release(&transfer->snapshot->resource);
    gf_uploads_remove(transfer);
    gf_resource_release(&transfer->image->resource);
}

static void describe(gf_op *op, const gf_image_request *request, const gf_region *region)
{
    static const gf_op_hooks hooks = {.end = end};
    ferry_image *image = request->image;
    *gf_image_transfer_of(op) = (gf_image_transfer){
        .op = op,
        .image = image,
        .region = *region,
        .access = {.direction = request->direction,
                   .texture = image->texture,
                   .info = image->info,
                   .box = region->box,
                   .stream = op->queue->stream,
                   .first = true,
                   .last = true,
                   .block_bytes = ferry_format_row_bytes(image->info.format, 1)},
        .borrowed = request->borrowed,
        .host = request->host,
        .owners = request->borrowed ? 2 : 1,
    };
    op->hooks = &hooks;
    op->transfer = (gf_transfer){
        .direction = request->direction,
        .host.size = region->row_bytes * region->rows * region->box.depth,
        .host_low = (uintptr_t)request->host,
        .host_high = (uintptr_t)request->host + (request->host ? region->extent : 0),
        .row_bytes = region->row_bytes,
        .path = GF_PATH_STAGED,
        .route = request->borrowed ? FERRY_ROUTE_DIRECT : FERRY_ROUTE_STAGED,
        .route_reason =
            request->borrowed ? "the frame is borrowed" : "images pass through a pinned frame",
    };
    gf_resource_retain(&image->resource);
}

static bool stream_is_idle(const gf_image_transfer *transfer)
{
    gf_device *device = transfer->op->context->device;
    return device->backend->streams->query(device, transfer->access.stream) == FERRY_OK;
}

static bool is_unified(const gf_op *op)
{
    return op->context->device->info.capabilities & FERRY_CAPABILITY_UNIFIED_MEMORY;
}

/* A stream that cannot wait for the workers keeps host memory in its order only with its own copy.
 * That is no loss on unified memory, and an upload behind other work has no other way. */
static bool goes_to_driver(const gf_image_transfer *transfer, ferry_route asked)
{
    const gf_op *op = transfer->op;
    const gf_region *region = &transfer->region;
    if (!gf_op_is_in_stream(op) || op->context->backend->streams->pump || transfer->borrowed ||
        region->flags || region->conversion.format || transfer->texels.change != GF_TEXELS_KEEP ||
        (region->box.depth > 1 && region->slice_pitch < region->row_pitch * region->rows))
        return false;
    asked = asked ? asked : op->context->settings.route;
    return asked == FERRY_ROUTE_DRIVER || (is_unified(op) && asked != FERRY_ROUTE_STAGED) ||
           (op->transfer.direction == GF_UPLOAD && !stream_is_idle(transfer));
}

static ferry_status submit_to_driver(gf_image_transfer *transfer, ferry_ticket *ticket)
{
    gf_op *op = transfer->op;
    gf_device *device = op->context->device;
    gf_await_downloads(op, op->transfer.direction == GF_UPLOAD &&
                               !gf_copies_pageable_in_turn(op->context->device));
    op->transfer.path = GF_PATH_STREAM;
    op->transfer.route = FERRY_ROUTE_DRIVER;
    op->transfer.route_reason = "the driver's own copy keeps the queue's order";
    op->traits.ends_with_fence = true;
    GF_TRY(gf_submit_held(op));
    gf_inline_note_download(op);
    gf_frame frame = {.pinned.host = transfer->host,
                      .row_pitch = transfer->region.row_pitch,
                      .slice_pitch = transfer->region.slice_pitch};
    gf_fence *fence = NULL;
    ferry_status status = device->backend->images->copy(device, &transfer->access, &frame, &fence);
    return gf_finish_held(op, status, fence, ticket);
}

/* Pinned memory may be written by the stream's earlier work, so it cannot be read in the call. */
static bool can_pack_now(gf_image_transfer *transfer)
{
    gf_host_kind kind = GF_HOST_PAGEABLE;
    gf_await_downloads(transfer->op, true);
    return transfer->rows_per_band == 0 &&
           ((gf_route_classify(transfer->op, &kind) == FERRY_OK && kind == GF_HOST_PAGEABLE) ||
            stream_is_idle(transfer));
}

/* A download reads the pixels that are there at the call, unless it must wait for something. An
 * upload in a stream's order is enqueued in the call, or else the call lasts until it has landed.
 */
static ferry_status submit_through_frames(gf_image_transfer *transfer, ferry_ticket *ticket)
{
    gf_op *op = transfer->op;
    bool in_stream = gf_op_is_in_stream(op);
    bool upload = op->transfer.direction == GF_UPLOAD;
    bool starts_now = upload ? in_stream && can_pack_now(transfer)
                             : in_stream || gf_image_is_unhindered(transfer);
    gf_image_set_sides(transfer);
    op->traits.exclusive = upload || !starts_now || transfer->snapshot_bytes;
    if (!starts_now) {
        transfer->access.stream = NULL;
        return in_stream ? gf_submit_and_wait(op, ticket) : gf_submit(op, ticket);
    }
    op->traits.lands_late = !upload;
    GF_TRY(gf_submit_held(op));
    if (in_stream && !transfer->borrowed)
        gf_inline_note_download(op);
    gf_fence *fence = NULL;
    ferry_status status = gf_image_start_now(transfer, &fence);
    transfer->access.stream = NULL;
    if (upload)
        op->transfer.path = GF_PATH_STREAM;
    return gf_finish_held(op, status, status == FERRY_OK ? fence : NULL, ticket);
}

static ferry_status submit(gf_call *call, const gf_image_request *request, const gf_region *region,
                           const ferry_copy_options *options, ferry_ticket *ticket)
{
    gf_op *op = NULL;
    GF_TRY(
        gf_op_create(call, options, call->context->default_queue, sizeof(gf_image_transfer), &op));
    ferry_route asked = op->transfer.route;
    describe(op, request, region);
    gf_image_transfer *transfer = gf_image_transfer_of(op);
    ferry_status status = prepare(call, transfer, op->extensions);
    op->extensions = NULL;
    if (status == FERRY_OK && request->direction == GF_UPLOAD)
        status = gf_uploads_add(transfer);
    if (status == FERRY_OK)
        status = gf_inline_order(op);
    if (status == FERRY_OK && goes_to_driver(transfer, asked))
        return submit_to_driver(transfer, ticket);
    if (status == FERRY_OK)
        status = take_frames(call, transfer);
    if (status != FERRY_OK) {
        gf_op_discard(op);
        return status;
    }
    if (request->borrowed) {
        gf_op_retain(op);
        request->borrowed->op = op;
        op->traits.watched = true;
    }
    return submit_through_frames(transfer, ticket);
}

ferry_status gf_image_submit(const gf_image_request *request, const ferry_copy_options *options,
                             ferry_ticket *ticket)
{
    if (!request->image)
        return gf_fail(FERRY_ERROR_INVALID, "the image is NULL");
    gf_region region;
    GF_TRY(gf_region_read(request->image, request->region, &region));
    if (request->direction == GF_UPLOAD && request->image->info.samples > 1)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "a multisampled image cannot be uploaded to");
    if (request->direction == GF_UPLOAD && region.conversion.format)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "only what is read can be converted, not an upload");
    if (!request->borrowed) {
        GF_TRY(gf_check_host_range(request->host, region.extent));
        if (request->size < region.extent)
            return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                           "the region covers %zu bytes of host memory, but only %zu were given",
                           region.extent, request->size);
    }
    gf_call call;
    GF_TRY(gf_call_begin(&call, request->image->resource.context, NULL));
    return gf_call_end(&call, submit(&call, request, &region, options, ticket));
}

ferry_status ferry_image_download(void *dst, size_t size, ferry_image *src,
                                  const ferry_image_region *region,
                                  const ferry_copy_options *options, ferry_ticket *ticket)
{
    gf_image_request request = {GF_DOWNLOAD, src, region, dst, size, NULL};
    return gf_image_submit(&request, options, ticket);
}

ferry_status ferry_image_upload(ferry_image *dst, const ferry_image_region *region, const void *src,
                                size_t size, const ferry_copy_options *options,
                                ferry_ticket *ticket)
{
    gf_image_request request = {GF_UPLOAD, dst, region, (void *)src, size, NULL};
    return gf_image_submit(&request, options, ticket);
}
