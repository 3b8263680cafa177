/* Loading and launching the kernels. */
#include "backends/cuda/device.h"

#include "backends/cuda/kernels/parameters.h"

#define GATHER_THREADS 256U
#define MOST_GATHER_BLOCKS 128U
#define PUMP_THREADS 512U
#define MOST_PUMP_BLOCKS 16U
/* A pump that shares its slots keeps its blocks while it waits for them, so it leaves room. */
#define WAITING_THREADS 256U
#define MOST_WAITING_BLOCKS 8U

_Static_assert(GF_MAX_PUMP_RUNS <= GF_KERNEL_RUNS, "a pump is one launch");
_Static_assert(2 + GF_MAX_KERNEL_AXES <= GF_KERNEL_RUNS, "a view is one launch");

extern const char gf_cuda_ptx[];

static ferry_status load(gf_cuda_device *device)
{
    gf_cuda_kernels *kernels = &device->kernels;
    size_t bytes = GF_MAX_CHANNELS * sizeof(gf_pump_state);
    if (!kernels->module)
        GF_TRY(GF_CU(device, ModuleLoadData, &kernels->module, gf_cuda_ptx));
    /* With lazy loading, this is what keeps the first launch from waiting for the device. */
    GF_TRY(GF_CU(device, ModuleGetFunction, &kernels->gather, kernels->module, "gf_gather"));
    GF_TRY(GF_CU(device, ModuleGetFunction, &kernels->pump, kernels->module, "gf_pump"));
    GF_TRY(GF_CU(device, ModuleGetFunction, &kernels->probe, kernels->module, "gf_probe"));
    /* A multiprocessor divides its memory anew only when it is empty. If a waiting pump had asked
     * for little shared memory, a kernel that wants more could not start beside it. */
    GF_TRY(GF_CU(device, FuncSetAttribute, kernels->pump,
                 CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 100));
    if (!kernels->pump_states)
        GF_TRY(GF_CU(device, MemAlloc, &kernels->pump_states, bytes));
    GF_TRY(GF_CU(device, MemsetD8Async, kernels->pump_states, 0, bytes, device->blocking_lane));
    return GF_CU(device, StreamSynchronize, device->blocking_lane);
}

ferry_status gf_cuda_kernels_load(gf_cuda_device *device)
{
    if (device->base.has_kernels)
        return FERRY_OK;
    gf_lock(&device->kernels.loading);
    ferry_status status = device->base.has_kernels ? FERRY_OK : load(device);
    device->base.has_kernels = status == FERRY_OK;
    gf_unlock(&device->kernels.loading);
    return status;
}

void gf_cuda_prepare_kernels(gf_device *device)
{
    if (gf_cuda_kernels_load(gf_cuda(device)) != FERRY_OK)
        gf_log(GF_LOG_INFO, "small pieces will be copied one by one: %s", ferry_last_error());
}

void gf_cuda_kernels_unload(gf_cuda_device *device)
{
    if (device->kernels.pump_states)
        gf_cu(device)->MemFree(device->kernels.pump_states);
    if (device->kernels.module)
        gf_cu(device)->ModuleUnload(device->kernels.module);
}

/* Returns the bytes in the runs. */
static size_t set_runs(gf_kernel_parameters *parameters, const gf_device_run *runs, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += gf_run_bytes(&runs[i]);
        parameters->runs[i] = (gf_kernel_run){gf_cuda_address(runs[i].memory) + runs[i].offset,
                                              size, runs[i].width, runs[i].pitch};
    }
    parameters->run_count = (gf_u32)count;
    return size;
}

static size_t set_view(gf_kernel_parameters *parameters, const gf_copy *copy)
{
    const gf_span *span = copy->view->items;
    gf_kernel_run *runs = parameters->runs;
    runs[0] = (gf_kernel_run){gf_cuda_address(copy->runs->memory) + span->base, copy->runs->width,
                              span->width, 0};
    runs[1] = (gf_kernel_run){.width = span->rows, .pitch = (gf_u64)span->row_pitch};
    for (size_t i = 0; i < copy->view->axis_count; i++)
        runs[2 + i] = (gf_kernel_run){.width = copy->view->axes[i].length,
                                      .pitch = (gf_u64)copy->view->axes[i].pitch};
    parameters->run_count = 1;
    parameters->axis_count = 1 + (gf_u32)copy->view->axis_count;
    parameters->view_start = copy->view_start;
    return copy->runs->width;
}

static ferry_status launch(gf_device *device, CUfunction kernel, size_t blocks, unsigned threads,
                           CUstream stream, gf_kernel_parameters *parameters)
{
    void *arguments[] = {parameters};
    return GF_CU(device, LaunchKernel, kernel, (unsigned)blocks, 1, 1, threads, 1, 1, 0, stream,
                 arguments, NULL);
}

ferry_status gf_cuda_gather(gf_cuda_device *device, const gf_copy *copy, CUstream stream)
{
    gf_kernel_parameters parameters = {.packed = gf_cuda_mapped(copy->pinned, copy->pinned_offset),
                                       .upload = copy->direction == GF_UPLOAD};
    for (size_t done = 0; done < copy->run_count; done += GF_KERNEL_RUNS) {
        size_t size = copy->view ? set_view(&parameters, copy)
                                 : set_runs(&parameters, copy->runs + done,
                                            GF_MIN(copy->run_count - done, GF_KERNEL_RUNS));
        size_t blocks = GF_MIN(size / 16 / GATHER_THREADS + 1, MOST_GATHER_BLOCKS);
        GF_TRY(launch(&device->base, device->kernels.gather, blocks, GATHER_THREADS, stream,
                      &parameters));
        parameters.packed += size;
    }
    return FERRY_OK;
}

ferry_status gf_cuda_pump(gf_device *base, gf_stream *stream, const gf_handshake *handshake,
                          const gf_copy *copy)
{
    gf_cuda_device *device = gf_cuda(base);
    gf_kernel_parameters parameters = {
        .packed = gf_cuda_mapped(handshake->memory, handshake->slots_at),
        .upload = copy->direction == GF_UPLOAD,
        .state = device->kernels.pump_states + handshake->channel * sizeof(gf_pump_state),
        .progress = gf_cuda_mapped(handshake->memory, handshake->progress_at),
        .credit = gf_cuda_mapped(handshake->memory, handshake->credit_at),
        .slot_size = (gf_u32)handshake->slot_size,
        .slots = handshake->slots,
        .base = handshake->base,
    };
    size_t size = copy->view ? set_view(&parameters, copy)
                             : set_runs(&parameters, copy->runs, copy->run_count);
    size_t blocks = GF_MIN((size - 1) / GF_PUMP_PORTION + 1,
                           handshake->shared ? MOST_WAITING_BLOCKS : MOST_PUMP_BLOCKS);
    return launch(&device->base, device->kernels.pump, blocks,
                  handshake->shared ? WAITING_THREADS : PUMP_THREADS, (CUstream)stream,
                  &parameters);
}
