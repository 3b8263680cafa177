/* Transfers of N-dimensional views. Any order of the dimensions moves the same elements, so this
 * picks the one that suits whoever has to do the permuting. */
#include "api/api.h"

enum {
    HOST,
    DEVICE,
    SIDES
};

/* More than this many short commands take longer than packing their bytes does. */
#define MOST_COMMANDS 256
#define SHORT_COMMAND (4 * GF_KIB)

static const char *const side_names[SIDES] = {"host", "buffer"};

typedef struct dimension {
    size_t length; /* at least 2 */
    ptrdiff_t pitches[SIDES];
} dimension;

/* The element's bytes count as a dimension, which comes before all of these. */
typedef struct layout {
    size_t element_size;
    size_t size;
    uintptr_t bases[SIDES];
    size_t count;
    dimension dimensions[FERRY_MAX_DIMENSIONS]; /* innermost first */
} layout;

static size_t magnitude(ptrdiff_t pitch)
{
    return pitch < 0 ? -(size_t)pitch : (size_t)pitch;
}

/* ---- Checks ---- */

static ferry_status read_view(const ferry_view *asked, layout *found)
{
    if (!asked)
        return gf_fail(FERRY_ERROR_INVALID, "the view is NULL");
    ferry_view view;
    GF_TRY(GF_READ_STRUCT(ferry_view, &view, asked));
    if (view.dimensions > FERRY_MAX_DIMENSIONS)
        return gf_fail(FERRY_ERROR_INVALID, "the view has %zu dimensions; the most is %d",
                       view.dimensions, FERRY_MAX_DIMENSIONS);
    if (view.dimensions > 0 && !view.shape)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_view.shape is NULL, for %zu dimensions",
                       view.dimensions);
    if (view.element_size == 0)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_view.element_size is 0");
    found->element_size = found->size = view.element_size;
    found->count = 0;
    for (size_t i = 0; i < view.dimensions; i++)
        found->size = view.shape[i] > 0 ? found->size : 0;
    bool overflow = found->size > PTRDIFF_MAX;
    for (size_t i = view.dimensions; i-- > 0 && found->size > 0 && !overflow;) {
        ptrdiff_t dense = (ptrdiff_t)found->size;
        found->dimensions[found->count] =
            (dimension){view.shape[i],
                        {view.host_strides ? view.host_strides[i] : dense,
                         view.buffer_strides ? view.buffer_strides[i] : dense}};
        found->count += view.shape[i] > 1;
        overflow = __builtin_mul_overflow(found->size, view.shape[i], &found->size) ||
                   found->size > PTRDIFF_MAX;
    }
    return overflow ? gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the view's size overflows") : FERRY_OK;
}

static ferry_status find_bounds(const layout *view, int side, gf_bounds *bounds)
{
    size_t reach[2] = {view->element_size, 0}; /* after the base, and before it */
    bool overflow = false;
    for (const dimension *at = view->dimensions; at < view->dimensions + view->count; at++) {
        size_t *sum = &reach[at->pitches[side] < 0];
        size_t more = 0;
        overflow |= __builtin_mul_overflow(at->length - 1, magnitude(at->pitches[side]), &more) ||
                    __builtin_add_overflow(*sum, more, sum) || *sum > PTRDIFF_MAX / 2;
    }
    if (overflow || __builtin_add_overflow(view->bases[side], reach[0], &bounds->high))
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the view overflows with its %s_strides",
                       side_names[side]);
    if (__builtin_sub_overflow(view->bases[side], reach[1], &bounds->low))
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "the negative %s_strides reach %zu bytes back from %s %zu", side_names[side],
                       reach[1], side == HOST ? "address" : "offset", (size_t)view->bases[side]);
    return FERRY_OK;
}

/* Has one side run forwards, with its smallest steps innermost. Steps of 0 go outermost. */
static void order_by(layout *view, int side)
{
    for (size_t i = 0; i < view->count; i++) {
        dimension moved = view->dimensions[i];
        bool flips = moved.pitches[side] < 0;
        for (int each = 0; each < SIDES && flips; each++) {
            view->bases[each] += (moved.length - 1) * (size_t)moved.pitches[each];
            moved.pitches[each] = -moved.pitches[each];
        }
        size_t place = i;
        for (; place > 0 && (size_t)view->dimensions[place - 1].pitches[side] - 1 >
                                (size_t)moved.pitches[side] - 1;
             place--)
            view->dimensions[place] = view->dimensions[place - 1];
        view->dimensions[place] = moved;
    }
}

static ferry_status check_destination(layout *view, int side)
{
    order_by(view, side);
    size_t covered = view->element_size;
    for (const dimension *at = view->dimensions; at < view->dimensions + view->count; at++) {
        if ((size_t)at->pitches[side] < covered)
            return gf_fail(FERRY_ERROR_INVALID,
                           "the destination's elements may overlap: one of the %s_strides steps "
                           "%td bytes, and the smaller ones cover %zu",
                           side_names[side], at->pitches[side], covered);
        covered += (at->length - 1) * (size_t)at->pitches[side];
    }
    return FERRY_OK;
}

/* ---- Spans ---- */

static bool continues(gf_axis inner, ptrdiff_t pitch)
{
    return inner.length * (size_t)inner.pitch == (size_t)pitch;
}

/* Merges the dimensions that leave no gap between them. `axes` has room for one more than the view
 * has dimensions. */
static void lay_out(const layout *view, int side, gf_spans *spans)
{
    gf_axis *axes = (gf_axis *)spans->axes;
    size_t last = 0;
    axes[0] = (gf_axis){view->element_size, 1};
    for (const dimension *at = view->dimensions; at < view->dimensions + view->count; at++) {
        if (continues(axes[last], at->pitches[side]))
            axes[last].length *= at->length;
        else
            axes[++last] = (gf_axis){at->length, at->pitches[side]};
    }
    gf_axis rows = last > 0 ? axes[1] : (gf_axis){1, 0};
    *(gf_span *)spans->items =
        (gf_span){view->bases[side], 0, axes[0].length, rows.length, rows.pitch, 0};
    spans->count = 1;
    spans->size = view->size;
    spans->axis_count = last > 1 ? last - 1 : 0;
    for (size_t i = 0; i < spans->axis_count; i++)
        axes[i] = axes[i + 2];
}

/* Whether a dimension carries on from rows of these pitches, on the sides from `first` on. */
static bool all_continue(const dimension *inner, const dimension *outer, int first)
{
    bool all = true;
    for (int side = first; side < SIDES; side++)
        all &= continues((gf_axis){inner->length, inner->pitches[side]}, outer->pitches[side]);
    return all;
}

/* Without a kernel each run of rows is a command to the driver, so the longest dimension that runs
 * forwards should be the rows. The driver sees the sides from `first` on. Gives the number of
 * commands. */
static size_t order_for_driver(layout *view, int first)
{
    order_by(view, DEVICE);
    dimension *end = view->dimensions + view->count;
    dimension *rows = view->dimensions;
    dimension row = {view->element_size, {1, 1}};
    for (; rows < end && all_continue(&row, rows, first); rows++)
        row.length *= rows->length;
    dimension *best = rows;
    size_t most = 1;
    for (dimension *start = rows, *next = NULL; start < end; start = next) {
        dimension merged = *start;
        for (next = start + 1; next < end && all_continue(&merged, next, first); next++)
            merged.length *= next->length;
        if (merged.length > most &&
            GF_MIN(merged.pitches[first], merged.pitches[DEVICE]) >= (ptrdiff_t)row.length) {
            best = start;
            most = merged.length;
        }
    }
    layout before = *view;
    const dimension *unmoved = before.dimensions + (rows - view->dimensions);
    for (ptrdiff_t i = 0; i < end - rows; i++)
        rows[i] = unmoved[(i + (best - rows)) % (end - rows)];
    return view->size / row.length / most;
}

/* A stream that cannot wait for the workers may have to hand the transfer to the driver. */
static bool may_go_in_place(const gf_op *op)
{
    const gf_stream_table *streams = op->context->backend->streams;
    bool has_snapshots =
        op->transfer.direction == GF_DOWNLOAD && op->queue->kind == GF_QUEUE_ATTACHED;
    return !gf_route_may_stage(op) || (gf_op_is_in_stream(op) && !streams->pump && !has_snapshots);
}

/* Orders the dimensions for whoever copies the host's side. True if that may be the driver. */
static bool order_for_host_side(gf_op *op, layout *view)
{
    gf_transfer *transfer = &op->transfer;
    order_by(view, HOST);
    if (!may_go_in_place(op))
        return false;
    size_t commands = order_for_driver(view, HOST);
    if (commands <= MOST_COMMANDS || view->size / commands >= SHORT_COMMAND)
        return true;
    transfer->route = FERRY_ROUTE_STAGED;
    transfer->packs_for_driver = transfer->direction == GF_UPLOAD && may_go_in_place(op);
    if (transfer->packs_for_driver)
        order_for_driver(view, DEVICE);
    else
        order_by(view, HOST);
    return transfer->packs_for_driver;
}

static bool kernel_can_permute(const gf_op *op, const ferry_buffer *buffer)
{
    const gf_device *device = op->context->device;
    return device->has_kernels && gf_route_may_stage(op) &&
           op->transfer.device.axis_count <= GF_MAX_KERNEL_AXES &&
           (!device->backend->kernels_may_copy ||
            device->backend->kernels_may_copy(buffer->memory, op->transfer.direction));
}

static ferry_status submit(gf_call *call, gf_direction direction, ferry_buffer *buffer,
                           layout *view, gf_bounds host, const ferry_copy_options *options,
                           ferry_ticket *ticket)
{
    gf_op *op = NULL;
    GF_TRY(gf_transfer_create(call, options, direction, 1, view->count + 1, &op));
    gf_transfer *transfer = &op->transfer;
    *gf_transfer_spans(op).buffers = buffer;
    transfer->host_low = host.low;
    transfer->host_high = host.high;

    bool in_place = order_for_host_side(op, view);
    lay_out(view, DEVICE, &transfer->device);
    if (gf_spans_are_fragmented(&transfer->device)) {
        op->request_kernels = gf_request_kernels;
        transfer->permuted = kernel_can_permute(op, buffer);
        if (!transfer->permuted && !in_place) { /* then the workers permute */
            order_for_driver(view, DEVICE);
            lay_out(view, DEVICE, &transfer->device);
        }
    }
    lay_out(view, HOST, &transfer->host);
    return gf_submit_transfer(call, op, ticket);
}

static ferry_status submit_view(gf_direction direction, ferry_buffer *buffer, size_t offset,
                                const void *host, const ferry_view *asked,
                                const ferry_copy_options *options, ferry_ticket *ticket)
{
    if (!buffer)
        return gf_fail(FERRY_ERROR_INVALID, "the buffer is NULL");
    layout view;
    view.bases[HOST] = (uintptr_t)host;
    view.bases[DEVICE] = offset;
    GF_TRY(read_view(asked, &view));
    if (view.size == 0) /* an empty array's offset may be anything */
        return (direction == GF_UPLOAD
                    ? ferry_upload(buffer, 0, host, 0, options, ticket)
                    : ferry_download((void *)host, buffer, 0, 0, options, ticket));
    gf_bounds bounds[SIDES];
    GF_TRY(gf_check_host_range(host, view.element_size));
    GF_TRY(find_bounds(&view, HOST, &bounds[HOST]));
    GF_TRY(find_bounds(&view, DEVICE, &bounds[DEVICE]));
    if (bounds[DEVICE].high > buffer->size)
        return gf_fail(
            FERRY_ERROR_OUT_OF_RANGE,
            "from offset %zu the view reaches to %zu, past the end of a buffer of %zu bytes",
            offset, (size_t)bounds[DEVICE].high, buffer->size);
    GF_TRY(check_destination(&view, direction == GF_UPLOAD ? DEVICE : HOST));
    gf_call call;
    GF_TRY(gf_call_begin(&call, buffer->resource.context, NULL));
    return gf_call_end(&call,
                       submit(&call, direction, buffer, &view, bounds[HOST], options, ticket));
}

ferry_status ferry_upload_view(ferry_buffer *dst, size_t offset, const void *src,
                               const ferry_view *view, const ferry_copy_options *options,
                               ferry_ticket *ticket)
{
    return submit_view(GF_UPLOAD, dst, offset, src, view, options, ticket);
}

ferry_status ferry_download_view(void *dst, ferry_buffer *src, size_t offset,
                                 const ferry_view *view, const ferry_copy_options *options,
                                 ferry_ticket *ticket)
{
    return submit_view(GF_DOWNLOAD, src, offset, dst, view, options, ticket);
}
