#include "takeover.h"

size_t box_bytes(const ferry_strides *box)
{
    size_t bytes = 0;
    bool overflows = __builtin_mul_overflow(box->width, box->height, &bytes) ||
                     __builtin_mul_overflow(bytes, box->depth, &bytes);
    return overflows ? SIZE_MAX : bytes;
}

ferry_strides box_start(const ferry_strides *box, size_t most_bytes)
{
    ferry_strides start = *box;
    start.width = MIN(box->width, most_bytes);
    start.height = MIN(box->height, MAX(most_bytes / box->width, 1));
    start.depth = MIN(box->depth, MAX(most_bytes / box->width / box->height, 1));
    return start;
}

static bool add_offset(const box_side *side, size_t x, size_t y, size_t z, size_t *sum)
{
    return !__builtin_mul_overflow(y, side->row_pitch, &y) &&
           !__builtin_mul_overflow(z, side->slice_pitch, &z) &&
           !__builtin_add_overflow(*sum, x, sum) && !__builtin_add_overflow(*sum, y, sum) &&
           !__builtin_add_overflow(*sum, z, sum);
}

bool box_range(const ferry_strides *box, const box_side *side, size_t *start, size_t *end)
{
    *start = 0;
    if (side->row_pitch < box->width || side->slice_pitch / side->row_pitch < box->height ||
        !add_offset(side, side->origin[0], side->origin[1], side->origin[2], start))
        return false;
    *end = *start;
    return add_offset(side, box->width, box->height - 1, box->depth - 1, end);
}

bool box_has_small_pieces(const ferry_strides *box)
{
    size_t slice = box->width * box->height;
    bool has_row_gaps = box->height > 1 && box->buffer_row_pitch > box->width;
    bool has_gaps = has_row_gaps || (box->depth > 1 && box->buffer_slice_pitch > slice);
    return has_gaps &&
           (box->width < LEAST_DEVICE_ROW || (box->depth > 1 && slice < LEAST_DEVICE_PIECE));
}

const void *box_host_middle(const ferry_strides *box, const void *host)
{
    return (const char *)host + box->depth / 2 * box->host_slice_pitch +
           box->height / 2 * box->host_row_pitch + box->width / 2;
}

ferry_status submit_box(const copy *call, const ferry_strides *box, void *host,
                        ferry_buffer *buffer, size_t offset, const ferry_copy_options *options,
                        ferry_ticket *ticket)
{
    ferry_status status = call->is_upload
                              ? ferry_upload_strided(buffer, offset, host, box, options, ticket)
                              : ferry_download_strided(host, buffer, offset, box, options, ticket);
    ferry_buffer_release(buffer);
    return status;
}
