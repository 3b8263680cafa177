/* OpenCL's reads and writes of buffers. The program's event is that of the driver's first part, so
 * it is a real one, with the right type, queue and start. */
#include "opencl/driver.h"

#include <gpuferry/opencl.h>

#define FUNCTIONS(X)         \
    X(CreateCommandQueue)    \
    X(Flush)                 \
    X(GetCommandQueueInfo)   \
    X(GetDeviceInfo)         \
    X(GetEventInfo)          \
    X(GetEventProfilingInfo) \
    X(GetMemObjectInfo)      \
    X(ReleaseCommandQueue)   \
    X(ReleaseEvent)          \
    X(SetEventCallback)      \
    X(WaitForEvents)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define MEMBER(name) __typeof__(cl##name) *_Atomic name;
static struct {
    FUNCTIONS(MEMBER)
} cl;

#define READ_INFO(kind, object, name, value) \
    (cl.Get##kind##Info(object, name, sizeof(__typeof__(*(value))), value, NULL) == CL_SUCCESS)

typedef struct opencl_copy {
    copy base;
    opencl_arguments given;
    const opencl_rectangle *rectangle; /* NULL for a flat copy */
    ferry_strides box;
    size_t offset; /* of the first byte in the buffer; from examine() for a rectangle */
    void *host;    /* likewise */
    cl_device_id device;
    cl_event first_part;
    cl_event later_part;
    bool is_passed_on;
} opencl_copy;

/* One loader serves the process: the first that makes a large copy. Threads may load it side by
 * side, since a lock could deadlock with the dynamic linker's. */
static outcome load(void *loader)
{
    static void *_Atomic chosen;
    static atomic_bool is_loaded;
    void *none = NULL;
    if (!atomic_compare_exchange_strong(&chosen, &none, loader) && none != loader)
        return OUTCOME_UNUSUAL;
    if (is_loaded)
        return OUTCOME_DOWNLOAD;
#define LOAD(name)                                                     \
    cl.name = (__typeof__(cl##name) *)function_in(loader, "cl" #name); \
    if (!cl.name)                                                      \
        return OUTCOME_OLD_DRIVER;
    FUNCTIONS(LOAD)
    use_opencl_loader(loader);
    is_loaded = true;
    return OUTCOME_DOWNLOAD;
}

/* A write's function differs from a read's only by a const. */
static cl_int enqueue(const opencl_copy *call, const opencl_arguments *with,
                      const opencl_rectangle *rectangle, size_t size)
{
    any_function next = call->base.next.function;
    if (!rectangle)
        return ((__typeof__(clEnqueueReadBuffer) *)next)(
            with->queue, with->buffer, with->blocking, call->offset, size, with->host,
            with->wait_count, with->waits, with->event);
    return ((__typeof__(clEnqueueReadBufferRect) *)next)(
        with->queue, with->buffer, with->blocking, rectangle->buffer_origin, rectangle->host_origin,
        rectangle->region, rectangle->buffer_row_pitch, rectangle->buffer_slice_pitch,
        rectangle->host_row_pitch, rectangle->host_slice_pitch, with->host, with->wait_count,
        with->waits, with->event);
}

static progress progress_of(cl_event event)
{
    cl_int state = CL_QUEUED;
    if (!READ_INFO(Event, event, CL_EVENT_COMMAND_EXECUTION_STATUS, &state) || state < CL_COMPLETE)
        return PROGRESS_FAILED;
    return state == CL_COMPLETE ? PROGRESS_LANDED : PROGRESS_PENDING;
}

static const cl_event *latest_part(const opencl_copy *call)
{
    return call->later_part ? &call->later_part : &call->first_part;
}

static int pass_on(copy *base)
{
    opencl_copy *call = (opencl_copy *)base;
    opencl_arguments with = call->given;
    progress state = call->first_part ? progress_of(call->first_part) : PROGRESS_LANDED;
    /* The whole would have failed in the same way, and the program gets that event. */
    if (state == PROGRESS_FAILED)
        return CL_SUCCESS;
    /* On an out-of-order queue a part must not outlast the call. It has the wait list. */
    if (call->later_part)
        state = progress_of(call->later_part);
    if (state == PROGRESS_PENDING) {
        with.wait_count = 1;
        with.waits = latest_part(call);
    }
    call->is_passed_on = true;
    return enqueue(call, &with, call->rectangle, call->box.width);
}

static int start_part(copy *base, size_t *bytes)
{
    opencl_copy *call = (opencl_copy *)base;
    ferry_strides part = box_start(&call->box, *bytes);
    *bytes = box_bytes(&part);
    opencl_arguments with = call->given;
    if (call->later_part)
        cl.ReleaseEvent(call->later_part);
    call->later_part = NULL;
    with.event = call->first_part ? &call->later_part : &call->first_part;
    cl_int result = CL_SUCCESS;
    if (call->rectangle) {
        const size_t region[] = {part.width, part.height, part.depth};
        opencl_rectangle smaller = {
            call->rectangle->buffer_origin, call->rectangle->host_origin, region,
            part.buffer_row_pitch,          part.buffer_slice_pitch,      part.host_row_pitch,
            part.host_slice_pitch};
        result = enqueue(call, &with, &smaller, 0);
    } else {
        result = enqueue(call, &with, NULL, part.width);
    }
    if (result == CL_SUCCESS && !with.blocking)
        cl.Flush(with.queue);
    return result;
}

static progress poll_part(copy *base)
{
    return progress_of(*latest_part((opencl_copy *)base));
}

/* A blocking write too may return before it has landed. */
static progress wait_for_part(copy *base)
{
    const cl_event *event = latest_part((opencl_copy *)base);
    cl.WaitForEvents(1, event);
    return progress_of(*event) == PROGRESS_LANDED ? PROGRESS_LANDED : PROGRESS_FAILED;
}

/* False wherever the driver might refuse the whole box but not its start. */
static bool measure_side(const ferry_strides *box, const size_t *origin, size_t *row_pitch,
                         size_t *slice_pitch, size_t *start, size_t *end)
{
    *row_pitch = *row_pitch ? *row_pitch : box->width;
    if (!origin || (!*slice_pitch && __builtin_mul_overflow(*row_pitch, box->height, slice_pitch)))
        return false;
    box_side side = {{origin[0], origin[1], origin[2]}, *row_pitch, *slice_pitch};
    return *slice_pitch % *row_pitch == 0 && box_range(box, &side, start, end);
}

static bool measure(opencl_copy *call, size_t buffer_size)
{
    const opencl_rectangle *given = call->rectangle;
    ferry_strides *box = &call->box;
    if (!given) {
        call->base.is_flat = true;
        return call->offset <= buffer_size && box->width <= buffer_size - call->offset;
    }
    size_t end = 0;
    size_t host_start = 0;
    size_t host_end = 0;
    if (!measure_side(box, given->buffer_origin, &box->buffer_row_pitch, &box->buffer_slice_pitch,
                      &call->offset, &end) ||
        !measure_side(box, given->host_origin, &box->host_row_pitch, &box->host_slice_pitch,
                      &host_start, &host_end))
        return false;
    call->host = (char *)call->host + host_start;
    call->base.is_flat =
        end - call->offset == call->base.bytes && host_end - host_start == call->base.bytes;
    /* NVIDIA's driver refuses rows whose last pitch would pass the buffer's end. */
    size_t last_gap = box->height > 1 ? box->buffer_row_pitch - box->width : 0;
    return end <= buffer_size && last_gap <= buffer_size - end;
}

static outcome examine(copy *base)
{
    opencl_copy *call = (opencl_copy *)base;
    const opencl_arguments *given = &call->given;
    outcome loaded = load(base->next.driver);
    if (loaded != OUTCOME_DOWNLOAD)
        return loaded;
    cl_context context = NULL;
    cl_mem_flags flags = 0;
    size_t size = 0;
    if (!given->queue || !given->buffer || !given->host ||
        !READ_INFO(CommandQueue, given->queue, CL_QUEUE_CONTEXT, &context) ||
        !READ_INFO(CommandQueue, given->queue, CL_QUEUE_DEVICE, &call->device) ||
        !READ_INFO(MemObject, given->buffer, CL_MEM_FLAGS, &flags) ||
        !READ_INFO(MemObject, given->buffer, CL_MEM_SIZE, &size) || !measure(call, size))
        return OUTCOME_UNUSUAL;
    if (flags & CL_MEM_USE_HOST_PTR) /* which may be this very memory */
        return OUTCOME_NOT_PAGEABLE;
    if (opencl_is_driver_memory(call->host))
        return OUTCOME_PINNED;
    if (box_has_small_pieces(&call->box))
        return OUTCOME_SMALL_PIECES;
    opencl_note_queue_use(given->queue, context);
    base->key = (context_key){API_OPENCL, context, (uintptr_t)call->device};
    base->host_middle = box_host_middle(&call->box, call->host);
    return base->is_upload ? OUTCOME_UPLOAD : OUTCOME_DOWNLOAD;
}

static bool is_unified(copy *base)
{
    cl_device_id device = ((opencl_copy *)base)->device;
    cl_bool unified = CL_FALSE;
    cl_device_type type = 0;
    return (READ_INFO(Device, device, CL_DEVICE_HOST_UNIFIED_MEMORY, &unified) && unified) ||
           (READ_INFO(Device, device, CL_DEVICE_TYPE, &type) && (type & CL_DEVICE_TYPE_CPU));
}

/* By a queue of its own, so that gpuferry keeps none of the program's alive. */
static ferry_status attach(copy *base, ferry_context **context)
{
    opencl_drop_idle_contexts();
    cl_command_queue queue =
        cl.CreateCommandQueue(base->key.handle, ((opencl_copy *)base)->device, 0, NULL);
    if (!queue) {
        note_failure("clCreateCommandQueue failed");
        return FERRY_ERROR_DRIVER;
    }
    ferry_status status = ferry_opencl_attach(queue, NULL, context);
    cl.ReleaseCommandQueue(queue);
    return status;
}

static ferry_status submit(copy *base, ferry_context *context, const ferry_copy_options *options,
                           ferry_ticket *ticket)
{
    const opencl_copy *call = (opencl_copy *)base;
    ferry_buffer *buffer = NULL;
    ferry_status status = ferry_opencl_buffer_wrap(context, call->given.buffer, &buffer);
    return status == FERRY_OK
               ? submit_box(base, &call->box, call->host, buffer, call->offset, options, ticket)
               : status;
}

static void give_event(const opencl_copy *call)
{
    cl_ulong end = 0;
    cl_command_queue_properties properties = 0;
    *call->given.event = call->first_part;
    if (call->base.landed_at &&
        READ_INFO(CommandQueue, call->given.queue, CL_QUEUE_PROPERTIES, &properties) &&
        (properties & CL_QUEUE_PROFILING_ENABLE) &&
        READ_INFO(EventProfiling, call->first_part, CL_PROFILING_COMMAND_END, &end))
        opencl_note_event_end(call->first_part, end, (cl_ulong)(now() - call->base.landed_at));
}

static void CL_CALLBACK release_ended(cl_event event, cl_int status, void *unused)
{
    (void)status, (void)unused;
    cl.ReleaseEvent(event);
}

/* PoCL 3 crashes when an event fails that nobody holds. */
static void release_once_ended(cl_event event)
{
    if (progress_of(event) != PROGRESS_PENDING ||
        cl.SetEventCallback(event, CL_COMPLETE, release_ended, NULL) != CL_SUCCESS)
        cl.ReleaseEvent(event);
}

static cl_int handle(opencl_copy *call, callee next, bool is_upload)
{
    static const copy_steps steps = {examine,    is_unified, attach,        pass_on,
                                     start_part, poll_part,  wait_for_part, submit};
    if (!next.function)
        return CL_INVALID_COMMAND_QUEUE;
    call->box.struct_size = sizeof call->box;
    call->host = call->given.host;
    call->base = (copy){.steps = &steps,
                        .next = next,
                        .bytes = box_bytes(&call->box),
                        .is_asynchronous = !call->given.blocking,
                        .is_upload = is_upload};
    cl_int result = handle_copy(&call->base);
    if (call->later_part)
        release_once_ended(call->later_part);
    if (call->first_part && call->given.event && !call->is_passed_on)
        give_event(call);
    else if (call->first_part)
        release_once_ended(call->first_part);
    return result;
}

cl_int opencl_copy_flat(callee next, bool is_upload, opencl_arguments given, size_t offset,
                        size_t size)
{
    opencl_copy call = {
        .given = given, .box = {.width = size, .height = 1, .depth = 1}, .offset = offset};
    return handle(&call, next, is_upload);
}

cl_int opencl_copy_rectangle(callee next, bool is_upload, opencl_arguments given,
                             opencl_rectangle rectangle)
{
    opencl_copy call = {.given = given, .rectangle = &rectangle};
    if (rectangle.region)
        call.box = (ferry_strides){.width = rectangle.region[0],
                                   .height = rectangle.region[1],
                                   .depth = rectangle.region[2],
                                   .host_row_pitch = rectangle.host_row_pitch,
                                   .host_slice_pitch = rectangle.host_slice_pitch,
                                   .buffer_row_pitch = rectangle.buffer_row_pitch,
                                   .buffer_slice_pitch = rectangle.buffer_slice_pitch};
    return handle(&call, next, is_upload);
}
