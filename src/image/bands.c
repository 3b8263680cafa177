/* Moving an image transfer's bands between the device and the CPU. Under the step lock, but for the
 * capture in the submit call, which comes before the stepper can see the operation. */
#include "image/image_transfer.h"

#include "transfer/tuning.h"

static gf_device *device_of(const gf_image_transfer *image_transfer)
{
    return image_transfer->op->context->device;
}

/* ---- The CPU's side ---- */

static unsigned char *host_row(const gf_image_transfer *image_transfer, size_t row)
{
    const gf_region *region = &image_transfer->region;
    size_t within = row % region->rows;
    if (region->flags & FERRY_IMAGE_FLIP)
        within = region->rows - 1 - within;
    return image_transfer->host + row / region->rows * region->slice_pitch +
           within * region->row_pitch;
}

static void copy_rows(gf_job *job, size_t offset, size_t size)
{
    const gf_band *band = (gf_band *)job;
    const gf_image_transfer *image_transfer = band->image_transfer;
    const gf_region *region = &image_transfer->region;
    const gf_frame *frame = &band->frame->frame;
    size_t first = offset / region->row_bytes;
    size_t end = first + size / region->row_bytes;
    if (image_transfer->populate)
        gf_pages_populate(GF_MIN(host_row(image_transfer, band->first_row + first),
                                 host_row(image_transfer, band->first_row + end - 1)),
                          size);
    for (size_t row = first; row < end; row++) {
        unsigned char *host = host_row(image_transfer, band->first_row + row);
        unsigned char *staged = frame->pinned.host + row / region->rows * frame->slice_pitch +
                                row % region->rows * frame->row_pitch;
        bool upload = image_transfer->access.direction == GF_UPLOAD;
        gf_texels_copy(&image_transfer->texels, upload ? staged : host, upload ? host : staged,
                       region->row_bytes / image_transfer->texels.dst_bytes);
    }
    gf_copy_fence();
}

static void plan_copying(gf_image_transfer *image_transfer)
{
    if (image_transfer->planned)
        return;
    image_transfer->planned = true;
    const gf_region *region = &image_transfer->region;
    size_t size = image_transfer->op->transfer.host.size;
    bool flat = size == region->extent && region->box.depth == 1;
    bool download = image_transfer->access.direction == GF_DOWNLOAD;
    image_transfer->populate =
        download && flat && gf_tuning_ready_pages(image_transfer->op, image_transfer->host, size);
    image_transfer->workers = gf_tuning_workers(size);
    bool streams = size > GF_SMALL_TRANSFER && !image_transfer->populate;
    image_transfer->texels.stores = streams ? GF_STORES_STREAMING : GF_STORES_CACHED;
}

static void start_job(gf_band *band)
{
    gf_image_transfer *image_transfer = band->image_transfer;
    size_t row_bytes = image_transfer->region.row_bytes;
    plan_copying(image_transfer);
    band->job.copy = copy_rows;
    band->job.size = band->rows * row_bytes;
    band->job.piece =
        GF_MAX((image_transfer->populate ? GF_HUGE_PAGE : GF_SHORT_PIECE) / row_bytes, 1) *
        row_bytes;
    band->job.ticket = image_transfer->op->ticket;
    if (image_transfer->workers == 0) {
        gf_job_run(&band->job);
        return;
    }
    gf_pool_post(&band->job);
    if (!image_transfer->op->context->owns_thread)
        gf_pool_wake(image_transfer->workers);
}

/* ---- The device's side ---- */

static void assign(gf_image_transfer *image_transfer, gf_band *band)
{
    size_t rows = image_transfer->region.rows;
    band->image_transfer = image_transfer;
    band->index = image_transfer->bands_begun++;
    band->first_row = 0;
    band->rows = rows * image_transfer->region.box.depth;
    if (image_transfer->rows_per_band) {
        size_t per_slice = image_transfer->band_count / image_transfer->region.box.depth;
        size_t within = band->index % per_slice * image_transfer->rows_per_band;
        band->first_row = band->index / per_slice * rows + within;
        band->rows = GF_MIN(image_transfer->rows_per_band, rows - within);
    }
}

static gf_image_access access_for(const gf_band *band)
{
    const gf_image_transfer *image_transfer = band->image_transfer;
    gf_image_access access = image_transfer->access;
    gf_box *box = &access.box;
    if (image_transfer->snapshot) {
        access.texture = image_transfer->snapshot->texture;
        access.info = image_transfer->snapshot->info;
        box->level = box->x = box->y = box->z = 0;
    }
    if (image_transfer->rows_per_band) {
        uint32_t side = gf_format_block_side(access.info.format);
        uint32_t top = (uint32_t)(band->first_row % image_transfer->region.rows) * side;
        box->y += top;
        box->height = GF_MIN((uint32_t)band->rows * side, box->height - top);
        box->z += (uint32_t)(band->first_row / image_transfer->region.rows);
        box->depth = 1;
    }
    access.first = band->index == 0;
    access.last = band->index + 1 == image_transfer->band_count;
    return access;
}

static ferry_status send(gf_band *band)
{
    gf_device *device = device_of(band->image_transfer);
    gf_image_access access = access_for(band);
    gf_staging_close(device, &band->frame->frame.pinned, &band->frame->open);
    band->state = GF_BAND_FREE;
    GF_TRY(device->backend->images->copy(device, &access, &band->frame->frame, &band->fence));
    band->state = GF_BAND_WITH_DEVICE;
    band->image_transfer->bands_sent++;
    return FERRY_OK;
}

static ferry_status take_snapshot(gf_image_transfer *image_transfer)
{
    gf_call call = {.context = image_transfer->op->context, .device = device_of(image_transfer)};
    gf_image_access *access = &image_transfer->access;
    ferry_image_info info = gf_snapshot_info(access);
    gf_texture *texture = NULL;
    access->first = access->last = true;
    image_transfer->needs_snapshot = false;
    /* The handle comes first: once the device is writing, the texture cannot be given up. */
    GF_TRY(gf_image_adopt(&call, NULL, &info, &image_transfer->snapshot));
    GF_TRY(call.device->backend->images->snapshot(call.device, access, &texture,
                                                  &image_transfer->snapshot_fence));
    image_transfer->snapshot->texture = texture;
    image_transfer->snapshot->resource.bytes = image_transfer->snapshot_bytes;
    return FERRY_OK;
}

ferry_status gf_image_transfer_capture(gf_image_transfer *image_transfer)
{
    if (image_transfer->needs_snapshot)
        return take_snapshot(image_transfer);
    assign(image_transfer, image_transfer->bands);
    return send(image_transfer->bands);
}

ferry_status gf_image_transfer_upload_now(gf_image_transfer *image_transfer)
{
    gf_band *band = image_transfer->bands;
    assign(image_transfer, band);
    GF_TRY(
        gf_staging_open(device_of(image_transfer), &band->frame->frame.pinned, &band->frame->open));
    start_job(band);
    for (uint64_t start = gf_now(); !gf_job_done(&band->job);) {
        if (!gf_pool_help(GF_SHORT_PIECE))
            gf_spin(gf_now() - start);
    }
    return send(band);
}

/* ---- Stepping ---- */

/* After a failed poll it is asked once more, in case the poll failed and not the work. Frames are
 * ours, so work that outlives even that cannot touch the user's memory. */
static bool has_passed(gf_image_transfer *image_transfer, gf_fence **fence)
{
    gf_op *op = image_transfer->op;
    gf_device *device = device_of(image_transfer);
    ferry_status status =
        op->context->lost ? FERRY_ERROR_DEVICE_LOST : device->backend->fence_poll(device, *fence);
    if (status == FERRY_PENDING)
        return false;
    if (status != FERRY_OK) {
        bool first_failure = op->failure == FERRY_OK;
        gf_op_fail_running(op, status);
        if (first_failure && status != FERRY_ERROR_DEVICE_LOST)
            return false;
    }
    device->backend->fence_release(device, *fence);
    *fence = NULL;
    return true;
}

static ferry_status step_with_driver(gf_image_transfer *image_transfer, gf_band *band)
{
    bool upload = image_transfer->access.direction == GF_UPLOAD;
    if (band->state == GF_BAND_WITH_DEVICE && has_passed(image_transfer, &band->fence))
        band->state = upload ? GF_BAND_FREE : GF_BAND_UNOPENED;
    if (image_transfer->op->failure != FERRY_OK)
        return FERRY_OK;
    if (band->state == GF_BAND_FREE && band->frame &&
        image_transfer->bands_begun < image_transfer->band_count) {
        assign(image_transfer, band);
        band->state = GF_BAND_UNOPENED;
        if (!upload)
            return send(band);
    }
    if (band->state == GF_BAND_UNOPENED) {
        GF_TRY(gf_staging_open(device_of(image_transfer), &band->frame->frame.pinned,
                               &band->frame->open));
        band->state = image_transfer->host ? GF_BAND_WITH_CPU : GF_BAND_FREE;
        if (image_transfer->host)
            start_job(band);
    }
    bool packed = upload && band->state == GF_BAND_WITH_CPU && gf_job_done(&band->job);
    return packed && band->index == image_transfer->bands_sent ? send(band) : FERRY_OK;
}

/* Looking at pages and waking workers take system calls. Where a render thread owns the API, they
 * are left to the progress thread, unless that thread is waiting in the progress thread's place. */
static bool stepper_has_time(const gf_image_transfer *image_transfer, const gf_step *step)
{
    const ferry_context *context = image_transfer->op->context;
    return context->owns_thread && (!step->may_call_driver || context->progress.caller_is_stepping);
}

static void step_band(gf_image_transfer *image_transfer, gf_band *band, gf_step *step)
{
    gf_band_state before = band->state;
    size_t begun = image_transfer->bands_begun;
    ferry_status status = step->may_call_driver ? step_with_driver(image_transfer, band) : FERRY_OK;
    if (status < 0)
        gf_op_fail_running(image_transfer->op, status);

    bool failed = image_transfer->op->failure != FERRY_OK;
    bool copying = band->state == GF_BAND_WITH_CPU && !gf_job_done(&band->job);
    bool copied = band->state == GF_BAND_WITH_CPU && !copying;
    if ((copied && (failed || image_transfer->access.direction == GF_DOWNLOAD)) ||
        (band->state == GF_BAND_UNOPENED && failed))
        band->state = GF_BAND_FREE;
    if (stepper_has_time(image_transfer, step) && image_transfer->host && !failed)
        plan_copying(image_transfer);
    if (stepper_has_time(image_transfer, step) && copying)
        gf_pool_wake(image_transfer->workers);

    step->moved |= band->state != before || image_transfer->bands_begun != begun;
    if (copying || (image_transfer->rows_per_band && step->may_call_driver))
        step->pace = GF_PACE_BUSY;
    else if (band->state != GF_BAND_FREE)
        step->pace = GF_MAX(step->pace, GF_PACE_DEVICE);
}

static bool advance(gf_op *op, gf_step *step)
{
    gf_image_transfer *image_transfer = gf_image_transfer_of(op);
    if (image_transfer->needs_snapshot && op->failure == FERRY_OK) {
        ferry_status status = step->may_call_driver ? take_snapshot(image_transfer) : FERRY_PENDING;
        if (status == FERRY_PENDING)
            return false;
        if (status != FERRY_OK)
            gf_op_fail_running(op, status);
    }
    if (image_transfer->snapshot_fence &&
        (!step->may_call_driver || !has_passed(image_transfer, &image_transfer->snapshot_fence)))
        return false;

    bool idle = true;
    for (size_t i = 0; i < GF_COUNT(image_transfer->bands); i++) {
        step_band(image_transfer, &image_transfer->bands[i], step);
        idle &= image_transfer->bands[i].state == GF_BAND_FREE;
    }
    return idle &&
           (op->failure != FERRY_OK || image_transfer->bands_begun == image_transfer->band_count);
}

static bool has_jobs(gf_op *op)
{
    gf_band *bands = gf_image_transfer_of(op)->bands;
    return !gf_job_done(&bands[0].job) || !gf_job_done(&bands[1].job);
}

static void end(gf_op *op)
{
    gf_image_transfer *image_transfer = gf_image_transfer_of(op);
    bool lent = image_transfer->borrowed && op->failure == FERRY_OK;
    for (size_t i = 0; i < GF_COUNT(image_transfer->bands) && !lent; i++) {
        if (image_transfer->bands[i].frame)
            gf_frames_give_back(image_transfer->bands[i].frame);
        image_transfer->bands[i].frame = NULL;
    }
    op->context->frames.snapshot_bytes -= image_transfer->snapshot_bytes;
    if (image_transfer->snapshot)
        gf_resource_drop(&image_transfer->snapshot->resource);
    image_transfer->image->uploads -= image_transfer->access.direction == GF_UPLOAD;
    gf_resource_drop(&image_transfer->image->resource);
}

const gf_op_hooks gf_image_hooks = {.advance = advance, .has_jobs = has_jobs, .end = end};
