/* Frames that the user reads in place. */
#include "image/transfer.h"

#include <stdlib.h>

static ferry_status check_region(const ferry_image_region *given)
{
    ferry_image_region region;
    GF_TRY(gf_region_read_struct(given, &region));
    if (!region.conversion &&
        (region.row_pitch || region.slice_pitch || (region.flags & FERRY_IMAGE_SWAP_RED_BLUE)))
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

static ferry_frame_info describe_texels(const gf_image_transfer *transfer)
{
    const gf_region *region = &transfer->region;
    const gf_frame *held = &transfer->frames[0]->frame;
    const unsigned char *start = transfer->host ? transfer->host : held->pinned.host;
    size_t pitch = transfer->host ? region->row_pitch : held->row_pitch;
    bool flipped = region->flags & FERRY_IMAGE_FLIP;
    return (ferry_frame_info){
        .format = held->format,
        .width = region->box.width,
        .height = region->box.height,
        .slice_pitch = (ptrdiff_t)(transfer->host ? region->slice_pitch : held->slice_pitch),
        .planes = {start + (flipped ? (region->rows - 1) * pitch : 0)},
        .row_pitches = {(flipped ? -1 : 1) * (ptrdiff_t)pitch},
        .plane_count = 1,
    };
}

static ferry_frame_info describe_planes(const gf_image_transfer *transfer)
{
    const ferry_conversion *conversion = &transfer->region.conversion;
    const gf_planes *planes = &transfer->region.planes;
    const unsigned char *start = gf_convert_result(transfer);
    ferry_frame_info info = {
        .format = conversion->format,
        .width = conversion->width,
        .height = conversion->height,
        .slice_pitch = (ptrdiff_t)planes->padded_extent,
        .plane_count = (uint32_t)planes->count,
        .converter = transfer->converting.by,
        .matrix = conversion->matrix,
        .range = conversion->range,
        .siting = conversion->siting,
    };
    for (size_t i = 0; i < planes->count; i++) {
        info.planes[i] = start + planes->offsets[i];
        info.row_pitches[i] = (ptrdiff_t)planes->pitches[i];
    }
    return info;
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
    ferry_frame_info found =
        transfer->converting.by ? describe_planes(transfer) : describe_texels(transfer);
    found.pixels = found.planes[0];
    found.row_pitch = found.row_pitches[0];
    found.depth = transfer->region.box.depth;
    found.time_ns = frame->time_ns;
    found.sequence = frame->sequence;
    found.tag = frame->tag;
    return gf_write_struct(info, &found, sizeof found, offsetof(ferry_frame_info, planes),
                           "ferry_frame_info");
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
