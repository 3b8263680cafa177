/* Many small runs as one copy to or from a scratch buffer, and kernels between that and the runs.
 */
#include "backends/opencl/device.h"

#define SCRATCH_BYTES (4 * GF_MIB)
#define BYTES_PER_ITEM 16
#define GROUP_ITEMS ((size_t)64)

/* Within the 1 KiB of arguments that every device takes. */
typedef struct table {
    cl_uint start;
    cl_uint count;
    cl_uint axis_count;
    cl_uint unit;
    cl_ulong view_start;
    struct {
        cl_ulong offset;
        cl_ulong pitch;
        cl_uint width;
        cl_uint end;
    } runs[2 + GF_MAX_KERNEL_AXES];
} table;

static ferry_status build(gf_opencl_device *device)
{
    gf_opencl_gatherer *gatherer = &device->gatherer;
    if (!gatherer->kernel)
        GF_TRY(gf_opencl_kernel_create(device, "move", &gatherer->kernel));
    for (size_t i = 0; i < GF_COUNT(gatherer->scratch); i++) {
        if (!gatherer->scratch[i])
            GF_TRY(gf_opencl_memory_create(&device->base, SCRATCH_BYTES, &gatherer->scratch[i]));
    }
    return FERRY_OK;
}

void gf_opencl_load_kernels(gf_device *device)
{
    if (device->has_kernels)
        return;
    device->has_kernels = build(gf_opencl(device)) == FERRY_OK;
    if (!device->has_kernels)
        gf_log(GF_LOG_INFO, "small pieces will be copied one by one: %s", ferry_last_error());
}

void gf_opencl_gatherer_destroy(gf_opencl_gatherer *gatherer)
{
    for (size_t i = 0; i < GF_COUNT(gatherer->scratch); i++) {
        if (gatherer->scratch[i])
            gf_cl.ReleaseMemObject((cl_mem)gatherer->scratch[i]);
    }
    if (gatherer->kernel)
        gf_cl.ReleaseKernel(gatherer->kernel);
}

bool gf_opencl_kernels_may_copy(gf_memory *memory, gf_direction direction)
{
    cl_mem_flags forbidding = direction == GF_UPLOAD ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY;
    cl_mem_flags flags = forbidding;
    GF_CL_INFO(MemObject, (cl_mem)memory, CL_MEM_FLAGS, &flags);
    return !(flags & forbidding);
}

bool gf_opencl_can_gather(gf_opencl_device *device, const gf_copy *copy)
{
    if (copy->view)
        return true;
    bool can = gf_copy_wants_gathering(copy) && gf_copy_bytes_in(copy) <= SCRATCH_BYTES &&
               device->base.has_kernels;
    for (size_t i = 0; i < copy->run_count && can; i++) {
        if (i == 0 || copy->runs[i].memory != copy->runs[i - 1].memory)
            can = gf_opencl_kernels_may_copy(copy->runs[i].memory, copy->direction);
    }
    return can;
}

static ferry_status launch(gf_opencl_device *device, const gf_copy *copy, gf_memory *memory,
                           const table *runs, cl_event *event)
{
    cl_kernel kernel = device->gatherer.kernel;
    cl_int upload = copy->direction == GF_UPLOAD;
    size_t size = runs->runs[runs->count - 1].end - runs->start;
    size_t items = gf_round_up(size / runs->unit + 1, GROUP_ITEMS);
    GF_TRY(GF_CL(SetKernelArg, kernel, 0, sizeof(cl_mem), &memory));
    GF_TRY(
        GF_CL(SetKernelArg, kernel, 1, sizeof(cl_mem), &device->gatherer.scratch[copy->direction]));
    GF_TRY(GF_CL(SetKernelArg, kernel, 2, sizeof upload, &upload));
    GF_TRY(GF_CL(SetKernelArg, kernel, 3, sizeof *runs, runs));
    return GF_CL(EnqueueNDRangeKernel, device->lanes[copy->direction], kernel, 1, NULL, &items,
                 &(size_t){GROUP_ITEMS}, 0, NULL, event);
}

static ferry_status launch_view(gf_opencl_device *device, const gf_copy *copy, cl_event *event)
{
    const gf_span *span = copy->view->items;
    size_t multiples = span->width | copy->view_start | copy->runs->width | BYTES_PER_ITEM;
    table view = {.count = 1,
                  .axis_count = 1 + (cl_uint)copy->view->axis_count,
                  .unit = (cl_uint)(multiples & -multiples),
                  .view_start = copy->view_start,
                  .runs = {{span->base, 0, (cl_uint)span->width, (cl_uint)copy->runs->width},
                           {span->rows, (cl_ulong)span->row_pitch, 0, 0}}};
    for (size_t i = 0; i < copy->view->axis_count; i++) {
        view.runs[2 + i].offset = copy->view->axes[i].length;
        view.runs[2 + i].pitch = (cl_ulong)copy->view->axes[i].pitch;
    }
    return launch(device, copy, copy->runs->memory, &view, event);
}

static ferry_status launch_all(gf_opencl_device *device, const gf_copy *copy, cl_event *event)
{
    if (copy->view)
        return launch_view(device, copy, event);
    table runs = {.unit = BYTES_PER_ITEM};
    cl_uint end = 0;
    for (size_t i = 0; i < copy->run_count; i++) {
        const gf_device_run *run = &copy->runs[i];
        end += (cl_uint)gf_run_bytes(run);
        runs.runs[runs.count].offset = run->offset;
        runs.runs[runs.count].pitch = run->pitch;
        runs.runs[runs.count].width = (cl_uint)run->width;
        runs.runs[runs.count++].end = end;
        bool last = i + 1 == copy->run_count;
        if (last || runs.count == GF_COUNT(runs.runs) || run[1].memory != run->memory) {
            GF_TRY(launch(device, copy, run->memory, &runs, last ? event : NULL));
            runs.start = end;
            runs.count = 0;
        }
    }
    return FERRY_OK;
}

ferry_status gf_opencl_gather(gf_opencl_device *device, const gf_copy *copy, cl_event *event)
{
    size_t size = gf_copy_bytes_in(copy);
    gf_device_run whole = {device->gatherer.scratch[copy->direction], 0, size, 1, size};
    gf_copy packed = {
        .direction = copy->direction, .runs = &whole, .run_count = 1, .host = copy->host};
    cl_command_queue lane = device->lanes[copy->direction];
    if (copy->direction == GF_UPLOAD) {
        GF_TRY(gf_opencl_enqueue(&device->base, lane, &packed, NULL));
        return launch_all(device, copy, event);
    }
    GF_TRY(launch_all(device, copy, NULL));
    return gf_opencl_enqueue(&device->base, lane, &packed, event);
}
