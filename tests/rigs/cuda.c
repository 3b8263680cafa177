#include "rigs/cuda.h"

#include <stdlib.h>

#include "os/os.h"

#include <string.h>

extern const char workloads_ptx[];

struct cuda_functions cu;
struct native_calls native;
CUcontext cuda_context;
CUstream cuda_streams[RIG_STREAMS];
const cuda_standin_control *cuda_standin_controls;

static rig cuda_rig;
static CUstream side_stream;
static CUfunction increment_kernel;
static ferry_cuda_event_request event_request = {.head.type = FERRY_CUDA_EVENT_REQUEST};
static size_t paint_bytes;
static _Atomic uint32_t *released; /* pinned counters that held streams wait on */
static _Atomic uint32_t holds[RIG_STREAMS];

static const char *load(void)
{
    void *library = gf_library_open(GF_CUDA_LIBRARY);
    if (!library)
        return "there is no NVIDIA driver";
#define LOAD(name, suffix, parameters)                                             \
    cu.name = (__typeof__(cu.name))gf_library_symbol(library, "cu" #name #suffix); \
    if (!cu.name)                                                                  \
        return "the driver has no cu" #name;
    GF_CUDA_470_FUNCTIONS(LOAD)
    GF_CUDA_CLIENT_FUNCTIONS(LOAD)
    gf_function controls = gf_library_symbol(library, "cuda_standin");
    memcpy(&cuda_standin_controls, &controls, sizeof controls);
    if (cuda_standin_controls) {
        cuda_rig.set_fault_source = cuda_standin_controls->set_fault_source;
        cuda_rig.live_objects = cuda_standin_controls->live_objects;
        cuda_rig.lose_device = cuda_standin_controls->lose_device;
    }
    native = (struct native_calls){ferry_cuda_memcpy,        ferry_cuda_memcpy_async,
                                   ferry_cuda_attach,        ferry_cuda_queue_create,
                                   ferry_cuda_buffer_wrap,   ferry_cuda_ticket_from_event,
                                   ferry_cuda_buffer_handle, workloads_ptx};
    rig_is_hardware = !cuda_standin_controls;
    const char *profile = getenv("CUDA_STANDIN_PROFILE");
    rig_lacks_pump = !rig_is_hardware && profile && strcmp(profile, "no-ptx-compiler") == 0;
    return cu.Init(0) == CUDA_SUCCESS ? NULL : "there is no NVIDIA GPU";
}

bool cuda_is_hip(void)
{
    return native.workloads != workloads_ptx;
}

void *cuda_alloc(size_t size)
{
    CUdeviceptr address = 0;
    CU(MemAlloc, &address, size);
    return (void *)(uintptr_t)address;
}

static void *pinned_alloc(size_t size)
{
    void *memory = NULL;
    CU(MemHostAlloc, &memory, size, 0);
    return memory;
}

CUfunction cuda_load_kernel(void)
{
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    CU(ModuleLoadData, &module, native.workloads);
    CU(ModuleGetFunction, &kernel, module, "compute");
    return kernel;
}

int cuda_increment(CUfunction kernel, CUstream stream, void *out, void *in, size_t words,
                   unsigned turns)
{
    void *arguments[] = {&out, &in, &words, &turns};
    unsigned blocks = (unsigned)GF_MIN(words / 256 + 1, 1024);
    return (int)cu.LaunchKernel(kernel, blocks, 1, 1, 256, 1, 1, 0, stream, arguments, NULL);
}

const char *cuda_rig_start(void)
{
    CU(DevicePrimaryCtxRetain, &cuda_context, 0);
    CU(CtxPushCurrent, cuda_context);
    /* All that could block behind a held stream is done now: making streams, and loading the
     * kernels that set bytes. */
    if (cuda_is_hip()) { /* where only the first few have a hardware queue each */
        CU(MemsetD8Async, (uintptr_t)cuda_alloc(KIB), 0, KIB, NULL);
        CU(StreamCreate, &side_stream, CU_STREAM_NON_BLOCKING);
    }
    for (int i = 0; i < RIG_STREAMS; i++)
        CU(StreamCreate, &cuda_streams[i], CU_STREAM_NON_BLOCKING);
    if (!cuda_is_hip())
        CU(StreamCreate, &side_stream, CU_STREAM_NON_BLOCKING);
    CUdeviceptr scratch = (uintptr_t)cuda_alloc(4 * MIB);
    for (size_t size = 1; size < 4 * MIB && !cuda_is_hip(); size = size * 4 + 1)
        CU(MemsetD8Async, scratch + size % 7, 0, size, side_stream);
    CU(StreamSynchronize, side_stream);
    increment_kernel = cuda_load_kernel();
    paint_bytes = 0;
    CU(EventCreate, &event_request.event, CU_EVENT_DISABLE_TIMING);
    released = pinned_alloc(sizeof holds);
    for (int i = 0; i < RIG_STREAMS; i++)
        released[i] = holds[i] = 0;
    return NULL;
}

static const char *start(void)
{
    const char *obstacle = load();
    return obstacle ? obstacle : cuda_rig_start();
}

static void stop(void)
{
    CUcontext popped = NULL;
    CU(CtxPopCurrent, &popped);
    CU(DevicePrimaryCtxRelease, 0);
    CU(DevicePrimaryCtxReset, 0);
}

static void load_gpuferry_kernels(ferry_context *context)
{
    ferry_queue_options options = {.struct_size = sizeof options, .flags = FERRY_QUEUE_INLINE};
    for (int i = 0; i < 3; i++) {
        ferry_queue *queue = NULL;
        native.queue_create(context, cuda_streams[0], &options, &queue);
        ferry_queue_release(queue);
    }
}

/* Tests hold streams, behind which nothing could be loaded. */
static ferry_status attach(const ferry_open_options *options, ferry_context **context)
{
    ferry_status status = native.attach(NULL, cuda_streams[0], options, context);
    if (status == FERRY_OK)
        load_gpuferry_kernels(*context);
    return status;
}

static void *handle_of(ferry_buffer *buffer)
{
    return native.buffer_handle(buffer);
}

static CUdeviceptr address_in(ferry_buffer *buffer, size_t offset)
{
    return (uintptr_t)native.buffer_handle(buffer) + offset;
}

static void write_buffer(ferry_buffer *buffer, size_t offset, const void *src, size_t size)
{
    CU(MemcpyHtoDAsync, address_in(buffer, offset), src, size, side_stream);
    CU(StreamSynchronize, side_stream);
}

static void read_buffer(void *dst, ferry_buffer *buffer, size_t offset, size_t size)
{
    CU(MemcpyDtoHAsync, dst, address_in(buffer, offset), size, side_stream);
    CU(StreamSynchronize, side_stream);
}

static void fill(int stream, ferry_buffer *buffer, size_t offset, size_t size, unsigned char value)
{
    CU(MemsetD8Async, address_in(buffer, offset), value, size, cuda_streams[stream]);
}

static void finish(int stream)
{
    CU(StreamSynchronize, cuda_streams[stream]);
}

static ferry_status wrap_new(ferry_context *context, size_t size, ferry_buffer **buffer)
{
    return native.buffer_wrap(context, cuda_alloc(size), size, buffer);
}

void cuda_hold(CUstream stream, int slot)
{
    CU(StreamWaitValue32, stream, (uintptr_t)&released[slot], ++holds[slot],
       CU_STREAM_WAIT_VALUE_GEQ);
}

static void hold(int stream)
{
    cuda_hold(cuda_streams[stream], stream);
}

static void release(int stream)
{
    released[stream] = holds[stream];
}

static ferry_status queue_create(ferry_context *context, int stream,
                                 const ferry_queue_options *options, ferry_queue **queue)
{
    return native.queue_create(context, cuda_streams[stream], options, queue);
}

static ferry_status ticket_after(ferry_context *context, int stream, ferry_ticket *ticket)
{
    CUevent event = NULL;
    CU(EventCreate, &event, CU_EVENT_DISABLE_TIMING);
    CU(EventRecord, event, cuda_streams[stream]);
    return native.ticket_from_event(context, event, ticket);
}

static int increment(void *stream, void *out, void *in, size_t words)
{
    return cuda_increment(increment_kernel, stream, out, in, words, 1000);
}

static void increment_now(ferry_buffer *out, ferry_buffer *in, size_t words)
{
    assert_int_equal(
        increment(cuda_streams[0], native.buffer_handle(out), native.buffer_handle(in), words),
        CUDA_SUCCESS);
    finish(0);
}

static const ferry_extension *request_event(void)
{
    return &event_request.head;
}

static void wait_for_event(int stream)
{
    CU(StreamWaitEvent, cuda_streams[stream], event_request.event, 0);
}

static void write_image(ferry_image *image, uint32_t level, const void *texels)
{
    ferry_image_info info = {.struct_size = sizeof info};
    CUDA_ARRAY3D_DESCRIPTOR shape;
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = texels,
                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                          .dstArray = ferry_cuda_image_handle(image, level)};
    assert_ok(ferry_image_describe(image, &info));
    CU(Array3DGetDescriptor, &shape, copy.dstArray);
    copy.WidthInBytes = copy.srcPitch = ferry_format_row_bytes(info.format, (uint32_t)shape.Width);
    copy.Height = copy.srcHeight = GF_MAX(shape.Height, 1);
    copy.Depth = GF_MAX(shape.Depth, 1);
    CU(Memcpy3DAsync, &copy, side_stream);
    CU(StreamSynchronize, side_stream);
}

static void paint(ferry_image *image, const ferry_image_region *rectangle, const uint8_t rgba[4])
{
    static CUdeviceptr colour;
    size_t row = (size_t)rectangle->width * 4;
    if (row * rectangle->height > paint_bytes)
        colour = (uintptr_t)cuda_alloc(paint_bytes = row * rectangle->height);
    unsigned word = 0;
    memcpy(&word, rgba, sizeof word);
    CU(MemsetD32Async, colour, word, row / 4 * rectangle->height, cuda_streams[0]);
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = colour,
                          .srcPitch = row,
                          .srcHeight = rectangle->height,
                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                          .dstArray = ferry_cuda_image_handle(image, 0),
                          .dstXInBytes = (size_t)rectangle->x * 4,
                          .dstY = rectangle->y,
                          .WidthInBytes = row,
                          .Height = rectangle->height,
                          .Depth = 1};
    CU(Memcpy3DAsync, &copy, cuda_streams[0]);
}

static rig cuda_rig = {
    .increment_now = increment_now,
    .increment = increment,
    .handle_of = handle_of,
    .request_event = request_event,
    .wait_for_event = wait_for_event,
    .write_image = write_image,
    .paint = paint,
    .name = "cuda",
    .start = start,
    .stop = stop,
    .attach = attach,
    .write = write_buffer,
    .read = read_buffer,
    .fill = fill,
    .finish = finish,
    .wrap_new = wrap_new,
    .hold = hold,
    .release = release,
    .queue_create = queue_create,
    .ticket_after = ticket_after,
    .pinned_alloc = pinned_alloc,
};
RIG(cuda_rig)

void cuda_rig_copy(rig *table)
{
    *table = cuda_rig;
}
