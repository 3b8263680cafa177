/* Submitting an image transfer: checking it, and finding it frames. */
#include "image/image_transfer.h"

#include "backend/stream_table.h"
#include "engine/engine.h"
#include "engine/submit_inline.h"
#include "transfer/tuning.h"

#define LARGEST_BAND (8 * GF_MIB)

static size_t least_common_multiple(size_t a, size_t b)
{
    size_t multiple = a;
    while (multiple % b != 0)
        multiple += a;
    return multiple;
}

static gf_frame frame_for(const gf_image_transfer *image_transfer, size_t rows, uint32_t depth)
{
    const gf_image_access *access = &image_transfer->access;
    const gf_image_table *images = image_transfer->op->context->backend->images;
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

/* One snapshot of any size is allowed, and more up to a quarter of the device's memory, or up to
 * 2 GiB where the API does not tell how much there is. */
static ferry_status reserve_snapshot(gf_image_transfer *image_transfer, size_t bytes)
{
    ferry_context *context = image_transfer->op->context;
    uint64_t memory = context->device->info.memory_bytes;
    uint64_t limit = memory ? GF_MAX(memory / 4, 1024 * GF_MIB) : 2048 * GF_MIB;
    gf_lock(&context->lock);
    size_t held = context->frames.snapshot_bytes;
    bool fits = held == 0 || held + bytes <= limit;
    if (fits)
        context->frames.snapshot_bytes += image_transfer->snapshot_bytes = bytes;
    gf_unlock(&context->lock);
    if (!fits)
        return gf_fail(FERRY_ERROR_BUSY,
                       "snapshots of %zu bytes are in flight, and %zu more would pass their limit",
                       held, bytes);
    image_transfer->needs_snapshot = true;
    return FERRY_OK;
}

static ferry_status take_bands(gf_call *call, gf_image_transfer *image_transfer,
                               const gf_frame *whole)
{
    size_t limit = call->context->settings.frame_bytes;
    size_t rows = image_transfer->region.rows;
    size_t band_bytes = GF_MIN(LARGEST_BAND, limit / 32);
    image_transfer->rows_per_band = GF_MAX(GF_MIN(band_bytes / whole->row_pitch, rows), 1);
    image_transfer->band_count = gf_round_up(rows, image_transfer->rows_per_band) /
                                 image_transfer->rows_per_band * image_transfer->region.box.depth;
    gf_frame band = frame_for(image_transfer, image_transfer->rows_per_band, 1);
    for (size_t i = 0; i < GF_MIN(image_transfer->band_count, GF_COUNT(image_transfer->bands)); i++)
        GF_TRY(gf_frames_take(call, &band, limit, &image_transfer->bands[i].frame));
    if (image_transfer->access.direction == GF_UPLOAD)
        return FERRY_OK;
    image_transfer->op->transfer.route_reason =
        "the image found no room in a frame, and was snapshotted";
    return reserve_snapshot(image_transfer, whole->pinned.size);
}

static ferry_status take_frames(gf_call *call, gf_image_transfer *image_transfer)
{
    /* A quarter is kept for bands, so that a full pool only makes a transfer slower. */
    size_t limit = call->context->settings.frame_bytes;
    gf_frame whole =
        frame_for(image_transfer, image_transfer->region.rows, image_transfer->region.box.depth);
    image_transfer->band_count = 1;
    if (image_transfer->borrowed && whole.pinned.size > limit)
        return gf_fail(FERRY_ERROR_NO_MEMORY,
                       "a frame of %zu bytes can never be borrowed within the limit of %zu; see "
                       "ferry_open_options.frame_bytes",
                       whole.pinned.size, limit);
    ferry_status status =
        gf_frames_take(call, &whole, image_transfer->borrowed ? limit : limit / 4 * 3,
                       &image_transfer->bands[0].frame);
    bool short_of_room = status == FERRY_ERROR_BUSY || status == FERRY_ERROR_NO_MEMORY;
    return short_of_room && !image_transfer->borrowed ? take_bands(call, image_transfer, &whole)
                                                      : status;
}

static ferry_status choose_texel_copy(gf_image_transfer *image_transfer)
{
    const gf_image_access *access = &image_transfer->access;
    ferry_format format = access->info.format;
    gf_texel_copy *how = &image_transfer->texels;
    how->dst_bytes = ferry_format_row_bytes(format, 1);
    how->src_bytes = access->block_bytes;
    if (image_transfer->region.flags & FERRY_IMAGE_SWAP_RED_BLUE)
        gf_format_swap(format, how);
    if (format == FERRY_FORMAT_D24)
        how->change = !access->depth_in_high_bits      ? GF_TEXELS_KEEP_LOW_24
                      : access->direction == GF_UPLOAD ? GF_TEXELS_SHIFT_UP_8
                      : access->depth_is_fraction      ? GF_TEXELS_ROUND_TO_24
                                                       : GF_TEXELS_SHIFT_DOWN_8;
    if (image_transfer->borrowed &&
        (how->change != GF_TEXELS_KEEP || how->src_bytes != how->dst_bytes))
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "%s needs the CPU on its way out of this API; download it instead",
                       ferry_format_name(format));
    return FERRY_OK;
}

static ferry_status prepare(gf_call *call, gf_image_transfer *image_transfer,
                            const ferry_extension *next)
{
    const gf_image_table *images = call->device->backend->images;
    if (image_transfer->op->queue->is_inline)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "images cannot go on an inline queue");
    if (images->prepare)
        GF_TRY(images->prepare(call->device, &image_transfer->access, next));
    else
        GF_TRY(gf_check_no_extension(next, "ferry_copy_options"));
    GF_TRY(choose_texel_copy(image_transfer));
    return take_frames(call, image_transfer);
}

static void describe(gf_op *op, const gf_image_transfer_request *request, const gf_region *region)
{
    ferry_image *image = request->image;
    gf_image_transfer *image_transfer = gf_image_transfer_of(op);
    *image_transfer = (gf_image_transfer){
        .op = op,
        .image = image,
        .region = *region,
        .access = {.direction = request->direction,
                   .texture = image->texture,
                   .info = image->info,
                   .box = region->box,
                   .stream = op->queue->stream,
                   .block_bytes = ferry_format_row_bytes(image->info.format, 1)},
        .host = request->host,
        .borrowed = request->borrowed,
    };
    op->hooks = &gf_image_hooks;
    op->transfer = (gf_transfer){
        .direction = request->direction,
        .host.size = region->row_bytes * region->rows * region->box.depth,
        .host_low = (uintptr_t)request->host,
        .host_high = (uintptr_t)request->host + (request->host ? region->extent : 0),
        .path = GF_PATH_HOOKS,
        .route = request->borrowed ? FERRY_ROUTE_DIRECT : FERRY_ROUTE_STAGED,
        .route_reason =
            request->borrowed ? "the frame is lent" : "images pass through a pinned frame",
    };
    ferry_context *context = op->context;
    gf_lock(&context->lock);
    gf_resource_retain(&image->resource);
    image->uploads += request->direction == GF_UPLOAD;
    gf_unlock(&context->lock);
}

static bool can_capture_now(const gf_image_transfer *image_transfer)
{
    gf_op *op = image_transfer->op;
    gf_lock(&op->context->lock);
    bool now = image_transfer->access.direction == GF_DOWNLOAD &&
               image_transfer->image->uploads == 0 && op->queue->launches == 0 &&
               op->failure == FERRY_OK;
    for (size_t i = 0; i < op->edge_count; i++)
        now &= op->edges[i].dependency->status == FERRY_OK;
    gf_unlock(&op->context->lock);
    return now;
}

/* Pinned memory may be written by the stream's earlier work, so it cannot be read in the call. */
static bool can_pack_now(const gf_call *call, const gf_image_transfer *image_transfer)
{
    gf_host_kind kind = GF_HOST_PAGEABLE;
    gf_device *device = call->device;
    gf_lock(&call->context->lock);
    bool pinned = gf_pins_find(&call->context->pins, image_transfer->host, 1);
    gf_unlock(&call->context->lock);
    if (device->backend->classify)
        device->backend->classify(device, image_transfer->host, 1, &kind);
    return image_transfer->rows_per_band == 0 &&
           ((!pinned && kind == GF_HOST_PAGEABLE) ||
            device->backend->streams->query(device, image_transfer->access.stream) == FERRY_OK);
}

/* The stream's next command must see the pixels. So they are packed into a frame and enqueued in
 * the call, or else the call lasts until they have landed. */
static ferry_status upload_in_stream(gf_call *call, gf_image_transfer *image_transfer,
                                     ferry_ticket *ticket)
{
    gf_op *op = image_transfer->op;
    gf_inline_await_downloads(op, true);
    if (can_pack_now(call, image_transfer)) {
        GF_TRY(gf_op_submit_held(op));
        return gf_op_let_go(op, gf_image_transfer_upload_now(image_transfer), NULL, ticket);
    }
    image_transfer->access.stream = NULL;
    gf_op_retain(op);
    ferry_status status = gf_op_submit(call, op, ticket);
    if (status == FERRY_OK)
        gf_engine_wait(op, FERRY_FOREVER);
    gf_op_release(op);
    return status;
}

static ferry_status start(gf_call *call, gf_image_transfer *image_transfer, ferry_ticket *ticket)
{
    gf_op *op = image_transfer->op;
    bool in_stream = op->queue->is_attached && !op->hidden;
    op->exclusive = true;
    if (in_stream && image_transfer->access.direction == GF_UPLOAD)
        return upload_in_stream(call, image_transfer, ticket);
    if (!in_stream && !can_capture_now(image_transfer)) {
        image_transfer->access.stream = NULL;
        return gf_op_submit(call, op, ticket);
    }
    op->exclusive = image_transfer->needs_snapshot;
    op->lands_late = true;
    bool unordered = op->queue->is_unordered;
    GF_TRY(gf_op_submit_held(op));
    if (in_stream && image_transfer->host)
        gf_inline_note_download(op);
    ferry_status status = gf_image_transfer_capture(image_transfer);
    /* Unordered transfers share queues, which must never wait for the application's work. */
    gf_fence *gate = NULL;
    if (status == FERRY_OK && unordered && image_transfer->access.stream)
        status = call->device->backend->follow(call->device, image_transfer->access.stream, &gate);
    image_transfer->access.stream = NULL;
    return gf_op_let_go(op, status, gate, ticket);
}

static ferry_status submit(gf_call *call, const gf_image_transfer_request *request,
                           const gf_region *region, const ferry_copy_options *options,
                           ferry_ticket *ticket)
{
    gf_op *op = NULL;
    GF_TRY(
        gf_op_create(call, options, call->context->default_queue, sizeof(gf_image_transfer), &op));
    describe(op, request, region);
    ferry_status status = prepare(call, gf_image_transfer_of(op), op->extensions);
    op->extensions = NULL;
    if (status == FERRY_OK)
        status = gf_inline_order(op);
    if (status != FERRY_OK) {
        gf_op_discard(op);
        return status;
    }
    if (request->borrowed) {
        gf_op_retain(op);
        request->borrowed->op = op;
        op->watched = true;
    }
    return start(call, gf_image_transfer_of(op), ticket);
}

ferry_status gf_image_transfer_submit(const gf_image_transfer_request *request,
                                      const ferry_copy_options *options, ferry_ticket *ticket)
{
    if (!request->image)
        return gf_fail(FERRY_ERROR_INVALID, "the image is NULL");
    gf_region region;
    GF_TRY(gf_region_read(request->image, request->region, &region));
    if (request->direction == GF_UPLOAD && request->image->info.samples > 1)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "a multisampled image cannot be uploaded to");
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
    gf_image_transfer_request request = {GF_DOWNLOAD, src, region, dst, size, NULL};
    return gf_image_transfer_submit(&request, options, ticket);
}

ferry_status ferry_image_upload(ferry_image *dst, const ferry_image_region *region, const void *src,
                                size_t size, const ferry_copy_options *options,
                                ferry_ticket *ticket)
{
    gf_image_transfer_request request = {GF_UPLOAD, dst, region, (void *)src, size, NULL};
    return gf_image_transfer_submit(&request, options, ticket);
}
