/* Transfers of one span on each side: flat ones, rectangles and boxes. */
#include "api/api.h"

typedef struct side {
    const char *name;
    size_t row_pitch;
    size_t slice_pitch;
    size_t extent; /* from its first byte to just past its last */
} side;

static ferry_status measure(const ferry_strides *box, side *which)
{
    which->row_pitch = which->row_pitch ? which->row_pitch : box->width;
    if (which->row_pitch < box->width)
        return gf_fail(FERRY_ERROR_INVALID, "%s_row_pitch is %zu, less than the width of %zu",
                       which->name, which->row_pitch, box->width);
    size_t whole_rows = 0;
    size_t slices = 0;
    bool overflow = __builtin_mul_overflow(which->row_pitch, box->height, &whole_rows);
    size_t slice = whole_rows - which->row_pitch + box->width;
    which->slice_pitch = which->slice_pitch ? which->slice_pitch : whole_rows;
    if (!overflow && which->slice_pitch < slice)
        return gf_fail(FERRY_ERROR_INVALID,
                       "%s_slice_pitch is %zu, less than the %zu bytes that a slice covers",
                       which->name, which->slice_pitch, slice);
    if (overflow || __builtin_mul_overflow(which->slice_pitch, box->depth - 1, &slices) ||
        __builtin_add_overflow(slices, slice, &which->extent) || which->extent > PTRDIFF_MAX)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "%zu slices of %zu rows overflow with the %s's pitches of %zu and %zu",
                       box->depth, box->height, which->name, which->slice_pitch, which->row_pitch);
    return FERRY_OK;
}

/* Merges rows and slices that have no gaps between them. */
static gf_span span_of(uintptr_t base, const ferry_strides *box, const side *which)
{
    gf_span span = {base,
                    0,
                    box->width,
                    box->height,
                    (ptrdiff_t)which->row_pitch,
                    (ptrdiff_t)which->slice_pitch};
    size_t slices = box->depth;
    if (span.rows == 1 || which->row_pitch == span.width) {
        span.width *= span.rows;
        span.rows = slices;
        span.row_pitch = span.slice_pitch;
        slices = 1;
    } else if (which->slice_pitch == which->row_pitch * span.rows) {
        span.rows *= slices;
        slices = 1;
    }
    bool flat = slices == 1 && (span.rows == 1 || (size_t)span.row_pitch == span.width);
    return flat ? gf_span_flat(base, 0, span.width * span.rows) : span;
}

static ferry_status submit(gf_span_request request, size_t host_extent, size_t device_extent,
                           const ferry_copy_options *options, ferry_ticket *ticket)
{
    if (!request.buffer)
        return gf_fail(FERRY_ERROR_INVALID, "the buffer is NULL");
    GF_TRY(gf_buffer_check_range(request.buffer, request.device.base, device_extent));
    GF_TRY(gf_check_host_range((const void *)request.host.base, host_extent));
    gf_call call;
    GF_TRY(gf_call_begin(&call, request.buffer->resource.context, NULL));
    return gf_call_end(&call, gf_submit_span(&call, request, options, ticket));
}

static ferry_status submit_strided(gf_direction direction, ferry_buffer *buffer, size_t offset,
                                   const void *host, const ferry_strides *strides,
                                   const ferry_copy_options *options, ferry_ticket *ticket)
{
    if (!strides)
        return gf_fail(FERRY_ERROR_INVALID, "the strides are NULL");
    ferry_strides box;
    GF_TRY(GF_READ_STRUCT(ferry_strides, &box, strides));
    if (box.width == 0 || box.height == 0)
        return submit(gf_flat_request(direction, buffer, offset, host, 0), 0, 0, options, ticket);
    box.depth = GF_MAX(box.depth, 1);
    side on_host = {"host", box.host_row_pitch, box.host_slice_pitch, 0};
    side on_device = {"buffer", box.buffer_row_pitch, box.buffer_slice_pitch, 0};
    GF_TRY(measure(&box, &on_host));
    GF_TRY(measure(&box, &on_device));
    gf_span_request request = {.direction = direction,
                               .buffer = buffer,
                               .host = span_of((uintptr_t)host, &box, &on_host),
                               .device = span_of(offset, &box, &on_device),
                               .size = box.width * box.height * box.depth};
    return submit(request, on_host.extent, on_device.extent, options, ticket);
}

ferry_status ferry_upload(ferry_buffer *dst, size_t offset, const void *src, size_t size,
                          const ferry_copy_options *options, ferry_ticket *ticket)
{
    return submit(gf_flat_request(GF_UPLOAD, dst, offset, src, size), size, size, options, ticket);
}

ferry_status ferry_download(void *dst, ferry_buffer *src, size_t offset, size_t size,
                            const ferry_copy_options *options, ferry_ticket *ticket)
{
    return submit(gf_flat_request(GF_DOWNLOAD, src, offset, dst, size), size, size, options,
                  ticket);
}

ferry_status ferry_upload_strided(ferry_buffer *dst, size_t offset, const void *src,
                                  const ferry_strides *strides, const ferry_copy_options *options,
                                  ferry_ticket *ticket)
{
    return submit_strided(GF_UPLOAD, dst, offset, src, strides, options, ticket);
}

ferry_status ferry_download_strided(void *dst, ferry_buffer *src, size_t offset,
                                    const ferry_strides *strides, const ferry_copy_options *options,
                                    ferry_ticket *ticket)
{
    return submit_strided(GF_DOWNLOAD, src, offset, dst, strides, options, ticket);
}
