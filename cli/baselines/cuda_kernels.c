#include "baselines/cuda.h"
#include "support/failure.h"

#include <math.h>
#include <stdatomic.h>

#define THREADS 256U
#define MOST_BLOCKS 8192U

extern const char workloads_ptx[];

static CUmodule module;
static CUfunction functions[WORKLOAD_GEMM];
static CUstream streams[STREAM_COUNT];
static atomic_uint *released; /* pinned */

static struct {
    void *handle;
    int (*create)(void **handle);
    int (*destroy)(void *handle);
    int (*set_stream)(void *handle, CUstream stream);
    int (*multiply)(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                    const uint16_t *alpha, const void *a, int a_pitch, const void *b, int b_pitch,
                    const uint16_t *beta, void *c, int c_pitch);
} blas;

static bool load_blas(void)
{
    static const char *const names[] = {"libcublas.so.13", "libcublas.so.12"};
    for (size_t i = 0; i < COUNT(names) && !blas.handle; i++) {
        if (!native_find(names[i], "cublasCreate_v2", &blas.create))
            continue;
        native_load(names[i], "cublasDestroy_v2", &blas.destroy);
        native_load(names[i], "cublasSetStream_v2", &blas.set_stream);
        native_load(names[i], "cublasHgemm", &blas.multiply);
        if (blas.create(&blas.handle) != 0)
            blas.handle = NULL;
    }
    return blas.handle;
}

static bool load(workload which)
{
    if (!module) {
        CU(ModuleLoadData, &module, workloads_ptx);
        CU(ModuleGetFunction, &functions[WORKLOAD_COMPUTE], module, "compute");
        CU(ModuleGetFunction, &functions[WORKLOAD_MEMORY], module, "stream");
        for (size_t i = 0; i < STREAM_COUNT; i++)
            CU(StreamCreate, &streams[i], CU_STREAM_NON_BLOCKING);
        CU(MemHostAlloc, (void **)&released, sizeof *released, 0);
        *released = 0;
    }
    return which != WORKLOAD_GEMM || load_blas();
}

void cuda_kernels_unload(void)
{
    if (!module)
        return;
    if (blas.handle)
        blas.destroy(blas.handle);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        CU(StreamDestroy, streams[i]);
    CU(MemFreeHost, released);
    CU(ModuleUnload, module);
    blas.handle = module = NULL;
}

static void *stream_at(int index)
{
    return streams[index];
}

static void multiply(CUstream stream, const native_launch *work)
{
    static const uint16_t one = 0x3C00;
    static const uint16_t zero = 0;
    int side = (int)sqrt((double)work->bytes / 2);
    int code = blas.set_stream(blas.handle, stream);
    if (code == 0)
        code = blas.multiply(blas.handle, 1, 0, side, side, side, &one, work->in, side, work->in,
                             side, &zero, work->out, side);
    if (code != 0)
        die("cublasHgemm failed with the code %d", code);
}

static void launch(void *stream, const native_launch *work)
{
    if (work->workload == WORKLOAD_GEMM) {
        multiply(stream, work);
        return;
    }
    native_launch copy = *work;
    size_t count = work->bytes / (work->workload == WORKLOAD_COMPUTE ? 4 : 16);
    void *arguments[] = {&copy.out, &copy.in, &count, &copy.turns};
    unsigned blocks = (unsigned)MIN(count / THREADS + 1, MOST_BLOCKS);
    CU(LaunchKernel, functions[work->workload], blocks, 1, 1, THREADS, 1, 1, 0, stream, arguments,
       NULL);
}

static bool reached(int index)
{
    CUresult result = cu.StreamQuery(streams[index]);
    if (result != CUDA_ERROR_NOT_READY)
        cuda_check(result, "cuStreamQuery");
    return result == CUDA_SUCCESS;
}

static ferry_queue *queue_on(ferry_context *context, int index, uint64_t flags)
{
    ferry_queue *queue = NULL;
    ferry_queue_options options = {.struct_size = sizeof options, .flags = flags};
    must(ferry_cuda_queue_create(context, streams[index], &options, &queue));
    return queue;
}

static void hold(int index)
{
    if (!cu.StreamWaitValue32)
        die("holding a stream needs NVIDIA's driver 515 or later");
    CU(StreamWaitValue32, streams[index], (uintptr_t)released, *released + 1,
       CU_STREAM_WAIT_VALUE_GEQ);
}

static void release(void)
{
    ++*released;
}

const native_kernels cuda_kernels = {
    .load = load,
    .handle = ferry_cuda_buffer_handle,
    .stream = stream_at,
    .launch = launch,
    .reached = reached,
    .queue = queue_on,
    .hold = hold,
    .release = release,
};
