/* Submitting an image transfer: checking it, and finding it frames. */
#include "image/passage.h"

#include "core/backend_streams.h"
#include "core/course.h"
#include "core/engine.h"
#include "core/inline.h"

#define LARGEST_BAND (8 * GF_MIB)

static size_t least_common_multiple(size_t a, size_t b)
{
    size_t multiple = a;
    while (multiple % b != 0)
        multiple += a;
    return multiple;
}

static gf_frame frame_for(const gf_passage *passage, size_t rows, uint32_t depth)
{
    const gf_image_access *access = &passage->access;
    const gf_image_table *images = passage->op->context->backend->images;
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
static ferry_status reserve_snapshot(gf_passage *passage, size_t bytes)
{
    ferry_context *context = passage->op->context;
    uint64_t memory = context->device->info.memory_bytes;
    uint64_t limit = memory ? GF_MAX(memory / 4, 1024 * GF_MIB) : 2048 * GF_MIB;
    gf_lock(&context->lock);
    size_t held = context->frames.snapshot_bytes;
    bool fits = held == 0 || held + bytes <= limit;
    if (fits)
        context->frames.snapshot_bytes += passage->snapshot_bytes = bytes;
    gf_unlock(&context->lock);
    if (!fits)
        return gf_fail(FERRY_ERROR_BUSY,
                       "snapshots of %zu bytes are in flight, and %zu more would pass their limit",
                       held, bytes);
    passage->needs_snapshot = true;
    return FERRY_OK;
}

static ferry_status take_bands(gf_call *call, gf_passage *passage, const gf_frame *whole)
{
    size_t limit = call->context->settings.frame_bytes;
    size_t rows = passage->region.rows;
    size_t band_bytes = GF_MIN(LARGEST_BAND, limit / 32);
    passage->rows_per_band = GF_MAX(GF_MIN(band_bytes / whole->row_pitch, rows), 1);
    passage->band_count = gf_round_up(rows, passage->rows_per_band) / passage->rows_per_band *
                          passage->region.box.depth;
    gf_frame band = frame_for(passage, passage->rows_per_band, 1);
    for (size_t i = 0; i < GF_MIN(passage->band_count, GF_COUNT(passage->bands)); i++)
        GF_TRY(gf_frames_take(call, &band, limit, &passage->bands[i].frame));
    if (passage->access.direction == GF_UPLOAD)
        return FERRY_OK;
    passage->op->transfer.route_reason = "the image found no room in a frame, and was snapshotted";
    return reserve_snapshot(passage, whole->pinned.size);
}

static ferry_status take_frames(gf_call *call, gf_passage *passage)
{
    /* A quarter is kept for bands, so that a full pool only makes a transfer slower. */
    size_t limit = call->context->settings.frame_bytes;
    gf_frame whole = frame_for(passage, passage->region.rows, passage->region.box.depth);
    passage->band_count = 1;
    if (passage->loan && whole.pinned.size > limit)
        return gf_fail(FERRY_ERROR_NO_MEMORY,
                       "a frame of %zu bytes can never be borrowed within the limit of %zu; see "
                       "ferry_open_options.frame_bytes",
                       whole.pinned.size, limit);
    ferry_status status = gf_frames_take(call, &whole, passage->loan ? limit : limit / 4 * 3,
                                         &passage->bands[0].frame);
    bool short_of_room = status == FERRY_ERROR_BUSY || status == FERRY_ERROR_NO_MEMORY;
    return short_of_room && !passage->loan ? take_bands(call, passage, &whole) : status;
}

static ferry_status choose_texel_copy(gf_passage *passage)
{
    const gf_image_access *access = &passage->access;
    ferry_format format = access->info.format;
    gf_texel_copy *how = &passage->texels;
    how->dst_bytes = ferry_format_row_bytes(format, 1);
    how->src_bytes = access->block_bytes;
    if (passage->region.flags & FERRY_IMAGE_SWAP_RED_BLUE)
        gf_format_swap(format, how);
    if (format == FERRY_FORMAT_D24)
        how->change = !access->depth_in_high_bits      ? GF_TEXELS_KEEP_LOW_24
                      : access->direction == GF_UPLOAD ? GF_TEXELS_SHIFT_UP_8
                      : access->depth_is_fraction      ? GF_TEXELS_ROUND_TO_24
                                                       : GF_TEXELS_SHIFT_DOWN_8;
    if (passage->loan && (how->change != GF_TEXELS_KEEP || how->src_bytes != how->dst_bytes))
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "%s needs the CPU on its way out of this API; download it instead",
                       ferry_format_name(format));
    return FERRY_OK;
}

static ferry_status prepare(gf_call *call, gf_passage *passage, const ferry_extension *next)
{
    const gf_image_table *images = call->device->backend->images;
    if (passage->op->queue->is_inline)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "images cannot go on an inline queue");
    if (images->prepare)
        GF_TRY(images->prepare(call->device, &passage->access, next));
    else
        GF_TRY(gf_check_no_extension(next, "ferry_copy_options"));
    GF_TRY(choose_texel_copy(passage));
    return take_frames(call, passage);
}

static void describe(gf_op *op, const gf_passage_request *request, const gf_region *region)
{
    ferry_image *image = request->image;
    gf_passage *passage = gf_passage_of(op);
    *passage = (gf_passage){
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
        .loan = request->loan,
    };
    op->agent = &gf_passage_agent;
    op->transfer = (gf_transfer){
        .direction = request->direction,
        .host.size = region->row_bytes * region->rows * region->box.depth,
        .host_low = (uintptr_t)request->host,
        .host_high = (uintptr_t)request->host + (request->host ? region->extent : 0),
        .path = GF_PATH_AGENT,
        .route = request->loan ? FERRY_ROUTE_DIRECT : FERRY_ROUTE_STAGED,
        .route_reason = request->loan ? "the frame is lent" : "images pass through a pinned frame",
    };
    ferry_context *context = op->context;
    gf_lock(&context->lock);
    gf_resource_retain(&image->resource);
    image->uploads += request->direction == GF_UPLOAD;
    gf_unlock(&context->lock);
}

static bool can_capture_now(const gf_passage *passage)
{
    gf_op *op = passage->op;
    gf_lock(&op->context->lock);
    bool now = passage->access.direction == GF_DOWNLOAD && passage->image->uploads == 0 &&
               op->queue->launches == 0 && op->failure == FERRY_OK;
    for (size_t i = 0; i < op->edge_count; i++)
        now &= op->edges[i].dependency->status == FERRY_OK;
    gf_unlock(&op->context->lock);
    return now;
}

/* Pinned memory may be written by the stream's earlier work, so it cannot be read in the call. */
static bool can_pack_now(const gf_call *call, const gf_passage *passage)
{
    gf_host_kind kind = GF_HOST_PAGEABLE;
    gf_device *device = call->device;
    gf_lock(&call->context->lock);
    bool pinned = gf_pins_find(&call->context->pins, passage->host, 1);
    gf_unlock(&call->context->lock);
    if (device->backend->classify)
        device->backend->classify(device, passage->host, 1, &kind);
    return passage->rows_per_band == 0 &&
           ((!pinned && kind == GF_HOST_PAGEABLE) ||
            device->backend->streams->query(device, passage->access.stream) == FERRY_OK);
}

/* The stream's next command must see the pixels. So they are packed into a frame and enqueued in
 * the call, or else the call lasts until they have landed. */
static ferry_status upload_in_stream(gf_call *call, gf_passage *passage, ferry_ticket *ticket)
{
    gf_op *op = passage->op;
    gf_inline_await_downloads(op, true);
    if (can_pack_now(call, passage)) {
        GF_TRY(gf_op_submit_held(op));
        return gf_op_let_go(op, gf_passage_upload_now(passage), NULL, ticket);
    }
    passage->access.stream = NULL;
    gf_op_retain(op);
    ferry_status status = gf_op_submit(call, op, ticket);
    if (status == FERRY_OK)
        gf_engine_wait(op, FERRY_FOREVER);
    gf_op_release(op);
    return status;
}

static ferry_status start(gf_call *call, gf_passage *passage, ferry_ticket *ticket)
{
    gf_op *op = passage->op;
    bool in_stream = op->queue->is_attached && !op->hidden;
    op->alone = true;
    if (in_stream && passage->access.direction == GF_UPLOAD)
        return upload_in_stream(call, passage, ticket);
    if (!in_stream && !can_capture_now(passage)) {
        passage->access.stream = NULL;
        return gf_op_submit(call, op, ticket);
    }
    op->alone = passage->needs_snapshot;
    op->lands_late = true;
    bool unordered = op->queue->is_unordered;
    GF_TRY(gf_op_submit_held(op));
    if (in_stream && passage->host)
        gf_inline_note_download(op);
    ferry_status status = gf_passage_capture(passage);
    /* Unordered transfers share queues, which must never wait for the application's work. */
    gf_fence *gate = NULL;
    if (status == FERRY_OK && unordered && passage->access.stream)
        status = call->device->backend->follow(call->device, passage->access.stream, &gate);
    passage->access.stream = NULL;
    return gf_op_let_go(op, status, gate, ticket);
}

static ferry_status submit(gf_call *call, const gf_passage_request *request,
                           const gf_region *region, const ferry_copy_options *options,
                           ferry_ticket *ticket)
{
    gf_op *op = NULL;
    GF_TRY(gf_op_create(call, options, call->context->default_queue, sizeof(gf_passage), &op));
    describe(op, request, region);
    ferry_status status = prepare(call, gf_passage_of(op), op->extensions);
    op->extensions = NULL;
    if (status == FERRY_OK)
        status = gf_inline_order(op);
    if (status != FERRY_OK) {
        gf_op_discard(op);
        return status;
    }
    if (request->loan) {
        gf_op_retain(op);
        request->loan->op = op;
        op->watched = true;
    }
    return start(call, gf_passage_of(op), ticket);
}

ferry_status gf_passage_submit(const gf_passage_request *request, const ferry_copy_options *options,
                               ferry_ticket *ticket)
{
    if (!request->image)
        return gf_fail(FERRY_ERROR_INVALID, "the image is NULL");
    gf_region region;
    GF_TRY(gf_region_read(request->image, request->region, &region));
    if (request->direction == GF_UPLOAD && request->image->info.samples > 1)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "a multisampled image cannot be uploaded to");
    if (!request->loan) {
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
    gf_passage_request request = {GF_DOWNLOAD, src, region, dst, size, NULL};
    return gf_passage_submit(&request, options, ticket);
}

ferry_status ferry_image_upload(ferry_image *dst, const ferry_image_region *region, const void *src,
                                size_t size, const ferry_copy_options *options,
                                ferry_ticket *ticket)
{
    gf_passage_request request = {GF_UPLOAD, dst, region, (void *)src, size, NULL};
    return gf_passage_submit(&request, options, ticket);
}
