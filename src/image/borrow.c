/* Frames that the user reads in place. */
#include "image/transfer.h"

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
    gf_image_request request = {GF_DOWNLOAD, src, region, NULL, 0, borrowed};
    ferry_status status = gf_image_submit(&request, options, ticket);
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
    if (op->status == FERRY_PENDING && gf_wait(op->ticket, 0) == FERRY_PENDING)
        return FERRY_PENDING;
    GF_TRY(gf_op_report(op));
    if (op->context->closed)
        return gf_fail(FERRY_ERROR_CLOSED, "the frame's context has been closed");

    const gf_image_transfer *transfer = gf_image_transfer_of(op);
    const gf_frame *held = &transfer->frames[0]->frame;
    bool flipped = transfer->region.flags & FERRY_IMAGE_FLIP;
    ferry_frame_info found = {
        .pixels = held->pinned.host + (flipped ? (transfer->region.rows - 1) * held->row_pitch : 0),
        .row_pitch = (flipped ? -1 : 1) * (ptrdiff_t)held->row_pitch,
        .slice_pitch = (ptrdiff_t)held->slice_pitch,
        .format = held->format,
        .width = transfer->region.box.width,
        .height = transfer->region.box.height,
        .depth = transfer->region.box.depth,
        .time_ns = frame->time_ns,
        .sequence = frame->sequence,
        .tag = frame->tag,
    };
    return GF_WRITE_STRUCT(ferry_frame_info, info, &found);
}

void ferry_frame_release(ferry_frame *frame)
{
    if (!frame || gf_process_forked())
        return;
    if (frame->op && --gf_image_transfer_of(frame->op)->owners == 0)
        gf_frames_give_back(gf_image_transfer_of(frame->op));
    if (frame->op)
        gf_op_release(frame->op);
    if (frame->on_release)
        frame->on_release(frame->capture);
    free(frame);
}
