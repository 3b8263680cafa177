/* Moving an image transfer's bands between the device and the CPU. Under the baton, but for the
 * capture in the submit call, which comes before the stepper can see the operation. */
#include "image/passage.h"

#include "core/course.h"

static gf_device *device_of(const gf_passage *passage)
{
    return passage->op->context->device;
}

/* ---- The CPU's side ---- */

static unsigned char *host_row(const gf_passage *passage, size_t row)
{
    const gf_region *region = &passage->region;
    size_t within = row % region->rows;
    if (region->flags & FERRY_IMAGE_FLIP)
        within = region->rows - 1 - within;
    return passage->host + row / region->rows * region->slice_pitch + within * region->row_pitch;
}

static void copy_rows(gf_job *job, size_t offset, size_t size)
{
    const gf_band *band = (gf_band *)job;
    const gf_passage *passage = band->passage;
    const gf_region *region = &passage->region;
    const gf_frame *frame = &band->frame->frame;
    size_t first = offset / region->row_bytes;
    size_t end = first + size / region->row_bytes;
    if (passage->populate)
        gf_pages_populate(GF_MIN(host_row(passage, band->first_row + first),
                                 host_row(passage, band->first_row + end - 1)),
                          size);
    for (size_t row = first; row < end; row++) {
        unsigned char *host = host_row(passage, band->first_row + row);
        unsigned char *staged = frame->pinned.host + row / region->rows * frame->slice_pitch +
                                row % region->rows * frame->row_pitch;
        bool upload = passage->access.direction == GF_UPLOAD;
        gf_texels_copy(&passage->texels, upload ? staged : host, upload ? host : staged,
                       region->row_bytes / passage->texels.dst_bytes);
    }
    gf_copy_fence();
}

static void plan_copying(gf_passage *passage)
{
    if (passage->planned)
        return;
    passage->planned = true;
    const gf_region *region = &passage->region;
    size_t size = passage->op->transfer.host.size;
    bool flat = size == region->extent && region->box.depth == 1;
    bool download = passage->access.direction == GF_DOWNLOAD;
    passage->populate = download && flat && gf_course_ready_pages(passage->op, passage->host, size);
    passage->workers = gf_course_workers(size);
    bool streams = size > GF_SMALL_TRANSFER && !passage->populate;
    passage->texels.stores = streams ? GF_STORES_STREAMING : GF_STORES_CACHED;
}

static void start_job(gf_band *band)
{
    gf_passage *passage = band->passage;
    size_t row_bytes = passage->region.row_bytes;
    plan_copying(passage);
    band->job.copy = copy_rows;
    band->job.size = band->rows * row_bytes;
    band->job.piece =
        GF_MAX((passage->populate ? GF_HUGE_PAGE : GF_SHORT_PIECE) / row_bytes, 1) * row_bytes;
    band->job.ticket = passage->op->ticket;
    if (passage->workers == 0) {
        gf_job_run(&band->job);
        return;
    }
    gf_pool_post(&band->job);
    if (!passage->op->context->owns_thread)
        gf_pool_rouse(passage->workers);
}

/* ---- The device's side ---- */

static void assign(gf_passage *passage, gf_band *band)
{
    size_t rows = passage->region.rows;
    band->passage = passage;
    band->index = passage->bands_begun++;
    band->first_row = 0;
    band->rows = rows * passage->region.box.depth;
    if (passage->rows_per_band) {
        size_t per_slice = passage->band_count / passage->region.box.depth;
        size_t within = band->index % per_slice * passage->rows_per_band;
        band->first_row = band->index / per_slice * rows + within;
        band->rows = GF_MIN(passage->rows_per_band, rows - within);
    }
}

static gf_image_access access_for(const gf_band *band)
{
    const gf_passage *passage = band->passage;
    gf_image_access access = passage->access;
    gf_box *box = &access.box;
    if (passage->snapshot) {
        access.texture = passage->snapshot->texture;
        access.info = passage->snapshot->info;
        box->level = box->x = box->y = box->z = 0;
    }
    if (passage->rows_per_band) {
        uint32_t side = gf_format_block_side(access.info.format);
        uint32_t top = (uint32_t)(band->first_row % passage->region.rows) * side;
        box->y += top;
        box->height = GF_MIN((uint32_t)band->rows * side, box->height - top);
        box->z += (uint32_t)(band->first_row / passage->region.rows);
        box->depth = 1;
    }
    access.first = band->index == 0;
    access.last = band->index + 1 == passage->band_count;
    return access;
}

static ferry_status send(gf_band *band)
{
    gf_device *device = device_of(band->passage);
    gf_image_access access = access_for(band);
    gf_staging_close(device, &band->frame->frame.pinned, &band->frame->open);
    band->state = GF_BAND_FREE;
    GF_TRY(device->backend->images->copy(device, &access, &band->frame->frame, &band->fence));
    band->state = GF_BAND_WITH_DEVICE;
    band->passage->bands_sent++;
    return FERRY_OK;
}

static ferry_status take_snapshot(gf_passage *passage)
{
    gf_call call = {.context = passage->op->context, .device = device_of(passage)};
    gf_image_access *access = &passage->access;
    ferry_image_info info = gf_snapshot_info(access);
    gf_texture *texture = NULL;
    access->first = access->last = true;
    passage->needs_snapshot = false;
    /* The handle comes first: once the device is writing, the texture cannot be given up. */
    GF_TRY(gf_image_adopt(&call, NULL, &info, &passage->snapshot));
    GF_TRY(call.device->backend->images->snapshot(call.device, access, &texture,
                                                  &passage->snapshot_fence));
    passage->snapshot->texture = texture;
    passage->snapshot->resource.bytes = passage->snapshot_bytes;
    return FERRY_OK;
}

ferry_status gf_passage_capture(gf_passage *passage)
{
    if (passage->needs_snapshot)
        return take_snapshot(passage);
    assign(passage, passage->bands);
    return send(passage->bands);
}

ferry_status gf_passage_upload_now(gf_passage *passage)
{
    gf_band *band = passage->bands;
    assign(passage, band);
    GF_TRY(gf_staging_open(device_of(passage), &band->frame->frame.pinned, &band->frame->open));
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
static bool has_passed(gf_passage *passage, gf_fence **fence)
{
    gf_op *op = passage->op;
    gf_device *device = device_of(passage);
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

static ferry_status step_with_driver(gf_passage *passage, gf_band *band)
{
    bool upload = passage->access.direction == GF_UPLOAD;
    if (band->state == GF_BAND_WITH_DEVICE && has_passed(passage, &band->fence))
        band->state = upload ? GF_BAND_FREE : GF_BAND_UNOPENED;
    if (passage->op->failure != FERRY_OK)
        return FERRY_OK;
    if (band->state == GF_BAND_FREE && band->frame && passage->bands_begun < passage->band_count) {
        assign(passage, band);
        band->state = GF_BAND_UNOPENED;
        if (!upload)
            return send(band);
    }
    if (band->state == GF_BAND_UNOPENED) {
        GF_TRY(gf_staging_open(device_of(passage), &band->frame->frame.pinned, &band->frame->open));
        band->state = passage->host ? GF_BAND_WITH_CPU : GF_BAND_FREE;
        if (passage->host)
            start_job(band);
    }
    bool packed = upload && band->state == GF_BAND_WITH_CPU && gf_job_done(&band->job);
    return packed && band->index == passage->bands_sent ? send(band) : FERRY_OK;
}

/* Looking at pages and waking workers take system calls. Where a render thread owns the API, they
 * are left to the pilot, unless that thread is waiting in the pilot's place. */
static bool stepper_has_time(const gf_passage *passage, const gf_step *step)
{
    const ferry_context *context = passage->op->context;
    return context->owns_thread && (!step->may_call_driver || context->pilot.relieved);
}

static void step_band(gf_passage *passage, gf_band *band, gf_step *step)
{
    gf_band_state before = band->state;
    size_t begun = passage->bands_begun;
    ferry_status status = step->may_call_driver ? step_with_driver(passage, band) : FERRY_OK;
    if (status < 0)
        gf_op_fail_running(passage->op, status);

    bool failed = passage->op->failure != FERRY_OK;
    bool copying = band->state == GF_BAND_WITH_CPU && !gf_job_done(&band->job);
    bool copied = band->state == GF_BAND_WITH_CPU && !copying;
    if ((copied && (failed || passage->access.direction == GF_DOWNLOAD)) ||
        (band->state == GF_BAND_UNOPENED && failed))
        band->state = GF_BAND_FREE;
    if (stepper_has_time(passage, step) && passage->host && !failed)
        plan_copying(passage);
    if (stepper_has_time(passage, step) && copying)
        gf_pool_rouse(passage->workers);

    step->moved |= band->state != before || passage->bands_begun != begun;
    if (copying || (passage->rows_per_band && step->may_call_driver))
        step->pace = GF_PACE_BUSY;
    else if (band->state != GF_BAND_FREE)
        step->pace = GF_MAX(step->pace, GF_PACE_DEVICE);
}

static bool advance(gf_op *op, gf_step *step)
{
    gf_passage *passage = gf_passage_of(op);
    if (passage->needs_snapshot && op->failure == FERRY_OK) {
        ferry_status status = step->may_call_driver ? take_snapshot(passage) : FERRY_PENDING;
        if (status == FERRY_PENDING)
            return false;
        if (status != FERRY_OK)
            gf_op_fail_running(op, status);
    }
    if (passage->snapshot_fence &&
        (!step->may_call_driver || !has_passed(passage, &passage->snapshot_fence)))
        return false;

    bool idle = true;
    for (size_t i = 0; i < GF_COUNT(passage->bands); i++) {
        step_band(passage, &passage->bands[i], step);
        idle &= passage->bands[i].state == GF_BAND_FREE;
    }
    return idle && (op->failure != FERRY_OK || passage->bands_begun == passage->band_count);
}

static bool has_jobs(gf_op *op)
{
    gf_band *bands = gf_passage_of(op)->bands;
    return !gf_job_done(&bands[0].job) || !gf_job_done(&bands[1].job);
}

static void end(gf_op *op)
{
    gf_passage *passage = gf_passage_of(op);
    bool lent = passage->loan && op->failure == FERRY_OK;
    for (size_t i = 0; i < GF_COUNT(passage->bands) && !lent; i++) {
        if (passage->bands[i].frame)
            gf_frames_give_back(passage->bands[i].frame);
        passage->bands[i].frame = NULL;
    }
    op->context->frames.snapshot_bytes -= passage->snapshot_bytes;
    if (passage->snapshot)
        gf_resource_drop(&passage->snapshot->resource);
    passage->image->uploads -= passage->access.direction == GF_UPLOAD;
    gf_resource_drop(&passage->image->resource);
}

const gf_agent gf_passage_agent = {.advance = advance, .has_jobs = has_jobs, .end = end};
