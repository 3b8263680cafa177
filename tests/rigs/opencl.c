#include "rigs/opencl.h"

#include <stdatomic.h>
#include <stdlib.h>

cl_device_id opencl_device;
cl_context opencl_context;
cl_command_queue opencl_queues[RIG_STREAMS];

extern const char workloads_cl[];

static cl_command_queue side_queue;
static cl_program program;
static cl_event requested;
static _Atomic(cl_event) holds[RIG_STREAMS];
static struct {
    cl_mem buffer;
    void *mapping;
} allocations[256];
static size_t allocation_count;

static cl_command_queue new_queue(void)
{
    cl_command_queue queue = clCreateCommandQueue(opencl_context, opencl_device, 0, NULL);
    assert_non_null(queue);
    return queue;
}

cl_mem opencl_alloc(cl_mem_flags flags, size_t size)
{
    assert_true(allocation_count < COUNT(allocations));
    cl_mem buffer = clCreateBuffer(opencl_context, flags, size, NULL, NULL);
    assert_non_null(buffer);
    allocations[allocation_count].mapping = NULL;
    return allocations[allocation_count++].buffer = buffer;
}

static bool start_on(cl_device_type type)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(COUNT(platforms), platforms, &count);
    opencl_device = NULL;
    for (cl_uint i = 0; i < count && !opencl_device; i++)
        clGetDeviceIDs(platforms[i], type, 1, &opencl_device, NULL);
    if (!opencl_device)
        return false;
    opencl_context = clCreateContext(NULL, 1, &opencl_device, NULL, NULL, NULL);
    assert_non_null(opencl_context);
    for (int i = 0; i < RIG_STREAMS; i++)
        opencl_queues[i] = new_queue();
    side_queue = new_queue();
    program = NULL;
    rig_is_hardware = type == CL_DEVICE_TYPE_GPU && !getenv("HSA_STANDIN");
    return true;
}

static const char *start_on_cpu(void)
{
    return start_on(CL_DEVICE_TYPE_CPU) ? NULL : "OpenCL has no CPU device; install PoCL";
}

static const char *start_on_gpu(void)
{
    return start_on(CL_DEVICE_TYPE_GPU) ? NULL : "OpenCL has no GPU";
}

static void stop(void)
{
    while (allocation_count > 0) {
        cl_mem buffer = allocations[--allocation_count].buffer;
        void *mapping = allocations[allocation_count].mapping;
        if (mapping)
            CL(EnqueueUnmapMemObject, side_queue, buffer, mapping, 0, NULL, NULL);
        CL(Finish, side_queue);
        CL(ReleaseMemObject, buffer);
    }
    for (int i = 0; i < RIG_STREAMS; i++)
        CL(ReleaseCommandQueue, opencl_queues[i]);
    CL(ReleaseCommandQueue, side_queue);
    if (program)
        CL(ReleaseProgram, program);
    CL(ReleaseContext, opencl_context);
}

static ferry_status attach(const ferry_open_options *options, ferry_context **context)
{
    return ferry_opencl_attach(opencl_queues[0], options, context);
}

static void write_buffer(ferry_buffer *buffer, size_t offset, const void *src, size_t size)
{
    CL(EnqueueWriteBuffer, side_queue, ferry_opencl_buffer_handle(buffer), CL_TRUE, offset, size,
       src, 0, NULL, NULL);
    CL(Finish, side_queue);
}

static void read_buffer(void *dst, ferry_buffer *buffer, size_t offset, size_t size)
{
    CL(EnqueueReadBuffer, side_queue, ferry_opencl_buffer_handle(buffer), CL_TRUE, offset, size,
       dst, 0, NULL, NULL);
}

/* Not flushed: that is gpuferry's job, if it waits for this. */
static void fill(int stream, ferry_buffer *buffer, size_t offset, size_t size, unsigned char value)
{
    CL(EnqueueFillBuffer, opencl_queues[stream], ferry_opencl_buffer_handle(buffer), &value, 1,
       offset, size, 0, NULL, NULL);
}

static void finish(int stream)
{
    CL(Finish, opencl_queues[stream]);
}

static ferry_status wrap_new(ferry_context *context, size_t size, ferry_buffer **buffer)
{
    return ferry_opencl_buffer_wrap(context, opencl_alloc(CL_MEM_READ_WRITE, size), buffer);
}

static void hold(int stream)
{
    cl_event gate = clCreateUserEvent(opencl_context, NULL);
    CL(EnqueueBarrierWithWaitList, opencl_queues[stream], 1, &gate, NULL);
    assert_null(atomic_exchange(&holds[stream], gate));
}

static void release(int stream)
{
    cl_event gate = atomic_exchange(&holds[stream], NULL);
    if (gate) {
        clSetUserEventStatus(gate, CL_COMPLETE);
        clReleaseEvent(gate);
    }
}

static ferry_status queue_create(ferry_context *context, int stream,
                                 const ferry_queue_options *options, ferry_queue **queue)
{
    return ferry_opencl_queue_create(context, opencl_queues[stream], options, queue);
}

static ferry_status ticket_after(ferry_context *context, int stream, ferry_ticket *ticket)
{
    cl_event event = NULL;
    CL(EnqueueMarkerWithWaitList, opencl_queues[stream], 0, NULL, &event);
    ferry_status status = ferry_opencl_ticket_from_event(context, event, ticket);
    CL(ReleaseEvent, event);
    return status;
}

static void *pinned_alloc(size_t size)
{
    cl_mem buffer = opencl_alloc(CL_MEM_ALLOC_HOST_PTR, size);
    void *mapping = clEnqueueMapBuffer(side_queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                       size, 0, NULL, NULL, NULL);
    assert_non_null(mapping);
    return allocations[allocation_count - 1].mapping = mapping;
}

static int increment(void *stream, void *out, void *in, size_t words)
{
    if (!program) {
        program =
            clCreateProgramWithSource(opencl_context, 1, &(const char *){workloads_cl}, NULL, NULL);
        clBuildProgram(program, 1, &opencl_device, "", NULL, NULL);
    }
    cl_kernel kernel = clCreateKernel(program, "compute", NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &out);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &in);
    clSetKernelArg(kernel, 2, sizeof(cl_ulong), &(cl_ulong){words});
    clSetKernelArg(kernel, 3, sizeof(cl_uint), &(cl_uint){rig_is_hardware ? 1000 : 0});
    cl_int code =
        clEnqueueNDRangeKernel(stream, kernel, 1, NULL, &(size_t){rig_is_hardware ? 65536 : 64},
                               &(size_t){64}, 0, NULL, NULL);
    clReleaseKernel(kernel);
    return code;
}

static void *handle_of(ferry_buffer *buffer)
{
    return ferry_opencl_buffer_handle(buffer);
}

static void increment_now(ferry_buffer *out, ferry_buffer *in, size_t words)
{
    assert_int_equal(increment(opencl_queues[0], handle_of(out), handle_of(in), words), CL_SUCCESS);
    finish(0);
}

static const ferry_extension *request_event(void)
{
    static const ferry_opencl_event_request request = {{.type = FERRY_OPENCL_EVENT_REQUEST},
                                                       &requested};
    return &request.head;
}

static void wait_for_event(int stream)
{
    CL(EnqueueBarrierWithWaitList, opencl_queues[stream], 1, &requested, NULL);
    CL(ReleaseEvent, requested);
}

static void write_image(ferry_image *image, uint32_t level, const void *texels)
{
    ferry_image_info info = {.struct_size = sizeof info};
    assert_ok(ferry_image_describe(image, &info));
    assert_int_equal(level, 0);
    const size_t region[] = {info.width, info.height, info.depth * info.layers};
    CL(EnqueueWriteImage, side_queue, ferry_opencl_image_handle(image), CL_TRUE,
       (size_t[]){0, 0, 0}, region, 0, 0, texels, 0, NULL, NULL);
    CL(Finish, side_queue);
}

static void paint(ferry_image *image, const ferry_image_region *rectangle, const uint8_t rgba[4])
{
    float colour[4];
    for (size_t i = 0; i < 4; i++)
        colour[i] = (float)rgba[i] / 255;
    CL(EnqueueFillImage, opencl_queues[0], ferry_opencl_image_handle(image), colour,
       (size_t[]){rectangle->x, rectangle->y, 0},
       (size_t[]){rectangle->width, rectangle->height, 1}, 0, NULL, NULL);
}

#define SHARED_SLOTS                                                                              \
    .increment_now = increment_now, .increment = increment, .handle_of = handle_of,               \
    .request_event = request_event, .wait_for_event = wait_for_event, .write_image = write_image, \
    .paint = paint, .stop = stop, .attach = attach, .write = write_buffer, .read = read_buffer,   \
    .fill = fill, .finish = finish, .wrap_new = wrap_new, .hold = hold, .release = release,       \
    .queue_create = queue_create, .ticket_after = ticket_after, .pinned_alloc = pinned_alloc,     \
    .set_fault_source = opencl_set_fault_source, .live_objects = opencl_live_objects

static const rig cpu_rig = {.name = "opencl", .start = start_on_cpu, SHARED_SLOTS};
static const rig gpu_rig = {.name = "opencl-gpu", .start = start_on_gpu, SHARED_SLOTS};
RIG(cpu_rig)
RIG(gpu_rig)
