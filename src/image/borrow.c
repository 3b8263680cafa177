/* Frames that the user reads in place. */
#include "image/image_transfer.h"

#include <stdlib.h>

static ferry_status check_region(const ferry_image_region *given)
{
    ferry_image_region region;
    GF_TRY(GF_READ_STRUCT(ferry_image_region, &region, given));
    if (region.row_pitch || region.slice_pitch || (region.flags & FERRY_IMAGE_SWAP_RED_BLUE))
        return gf_fail(
            FERRY_ERROR_INVALID,
            "a borrowed frame is not copied, so it has its own pitches and channel order");
    return FERRY_OK;
}

ferry_status ferry_image_borrow(ferry_image *src, const ferry_image_region *region,
                                const ferry_copy_options *options, ferry_frame **frame,
                                ferry_ticket *ticket)
{
    GF_REQUIRE(frame);
    *frame = NULL;
    GF_TRY(check_region(region));
    ferry_frame *borrowed = calloc(1, sizeof *borrowed);
    if (!borrowed)
        return gf_out_of_memory("a frame's handle");
    borrowed->time_ns = gf_now();
    *frame = borrowed; /* before a callback can look for it */
    gf_image_transfer_request request = {GF_DOWNLOAD, src, region, NULL, 0, borrowed};
    ferry_status status = gf_image_transfer_submit(&request, options, ticket);
    if (status != FERRY_OK) {
        *frame = NULL;
        ferry_frame_release(borrowed);
    }
    return status;
}

ferry_status ferry_frame_describe(ferry_frame *frame, ferry_frame_info *info)
{
    GF_REQUIRE(frame);
    GF_REQUIRE(info);
    GF_TRY(gf_process_check());
    gf_op *op = frame->op;
    if (op->status == FERRY_PENDING && ferry_poll(op->ticket) == FERRY_PENDING)
        return FERRY_PENDING;
    GF_TRY(gf_op_report(op));
    if (op->context->closed)
        return gf_fail(FERRY_ERROR_CLOSED, "the frame's context has been closed");

    const gf_image_transfer *image_transfer = gf_image_transfer_of(op);
    const gf_frame *held = &image_transfer->bands[0].frame->frame;
    bool flipped = image_transfer->region.flags & FERRY_IMAGE_FLIP;
    ferry_frame_info found = {
        .pixels =
            held->pinned.host + (flipped ? (image_transfer->region.rows - 1) * held->row_pitch : 0),
        .row_pitch = (flipped ? -1 : 1) * (ptrdiff_t)held->row_pitch,
        .slice_pitch = (ptrdiff_t)held->slice_pitch,
        .format = held->format,
        .width = image_transfer->region.box.width,
        .height = image_transfer->region.box.height,
        .depth = image_transfer->region.box.depth,
        .time_ns = frame->time_ns,
        .sequence = frame->sequence,
        .tag = frame->tag,
    };
    return GF_WRITE_STRUCT(ferry_frame_info, info, &found);
}

/* Before the operation has ended, its end gives the frame back. */
static void give_frame_back(gf_op *op)
{
    gf_image_transfer *image_transfer = gf_image_transfer_of(op);
    gf_lock(&op->context->lock);
    image_transfer->borrowed = NULL;
    gf_pooled_frame *held = op->status == FERRY_OK ? image_transfer->bands[0].frame : NULL;
    gf_unlock(&op->context->lock);
    if (held)
        gf_frames_release(held);
    gf_op_release(op);
}

void ferry_frame_release(ferry_frame *frame)
{
    if (!frame || gf_process_forked())
        return;
    if (frame->op)
        give_frame_back(frame->op);
    if (frame->capture)
        gf_capture_frame_returned(frame->capture);
    free(frame);
}
