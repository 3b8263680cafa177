#include "baselines/native.h"

#ifdef WITH_OPENCL
#include "baselines/opencl.h"
#include "support/failure.h"

#define GROUP ((size_t)256)
#define MOST_ITEMS (8192 * GROUP)

extern const char workloads_cl[];

static cl_program program;
static cl_kernel kernels[WORKLOAD_GEMM];
static cl_command_queue queues[STREAM_COUNT];
static cl_event marks[STREAM_COUNT];

static bool load(workload which)
{
    if (program)
        return which != WORKLOAD_GEMM;
    static const char *const names[] = {"compute", "stream"};
    const char *source = workloads_cl;
    cl_int result = CL_SUCCESS;
    program = cl.CreateProgramWithSource(opencl_context, 1, &source, NULL, &result);
    opencl_check(result, "clCreateProgramWithSource");
    CL(BuildProgram, program, 1, &opencl_device, "", NULL, NULL);
    for (size_t i = 0; i < COUNT(kernels); i++) {
        kernels[i] = cl.CreateKernel(program, names[i], &result);
        opencl_check(result, "clCreateKernel");
    }
    for (size_t i = 0; i < STREAM_COUNT; i++)
        queues[i] = opencl_new_queue();
    return which != WORKLOAD_GEMM;
}

static void drop_mark(int index)
{
    if (marks[index])
        CL(ReleaseEvent, marks[index]);
    marks[index] = NULL;
}

void opencl_kernels_unload(void)
{
    if (!program)
        return;
    for (int i = 0; i < STREAM_COUNT; i++) {
        drop_mark(i);
        CL(ReleaseCommandQueue, queues[i]);
    }
    for (size_t i = 0; i < COUNT(kernels); i++)
        CL(ReleaseKernel, kernels[i]);
    CL(ReleaseProgram, program);
    program = NULL;
}

static void *handle_of(ferry_buffer *buffer)
{
    return ferry_opencl_buffer_handle(buffer);
}

static void *stream_at(int index)
{
    return queues[index];
}

static void launch(void *stream, const native_launch *work)
{
    cl_kernel kernel = kernels[work->workload];
    cl_ulong count = work->bytes / (work->workload == WORKLOAD_COMPUTE ? 4 : 16);
    size_t items = MIN((count / GROUP + 1) * GROUP, MOST_ITEMS);
    CL(SetKernelArg, kernel, 0, sizeof(cl_mem), &work->out);
    CL(SetKernelArg, kernel, 1, sizeof(cl_mem), &work->in);
    CL(SetKernelArg, kernel, 2, sizeof count, &count);
    CL(SetKernelArg, kernel, 3, sizeof work->turns, &work->turns);
    CL(EnqueueNDRangeKernel, stream, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
}

static void mark(int index)
{
    drop_mark(index);
    CL(EnqueueMarkerWithWaitList, queues[index], 0, NULL, &marks[index]);
    CL(Flush, queues[index]);
}

static bool reached(int index)
{
    cl_int state = CL_QUEUED;
    CL(GetEventInfo, marks[index], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    opencl_check(MIN(state, CL_COMPLETE), "a kernel");
    return state == CL_COMPLETE;
}

static ferry_queue *queue_on(ferry_context *context, int index, uint64_t flags)
{
    ferry_queue *queue = NULL;
    ferry_queue_options options = {.struct_size = sizeof options, .flags = flags};
    must(ferry_opencl_queue_create(context, queues[index], &options, &queue));
    return queue;
}

const native_kernels opencl_kernels = {
    .load = load,
    .handle = handle_of,
    .stream = stream_at,
    .launch = launch,
    .mark = mark,
    .reached = reached,
    .queue = queue_on,
};
#endif
