#include "baselines/native.h"

#ifdef WITH_OPENCL
#include "baselines/opencl.h"
#include "support/failure.h"

typedef struct mapping {
    cl_mem buffer;
    void *host;
} mapping;

struct opencl_functions cl;
cl_context opencl_context;
cl_device_id opencl_device;

static cl_command_queue queue;
static mapping allocations[8];

void opencl_check(cl_int result, const char *function)
{
    if (result != CL_SUCCESS)
        die("%s failed with the code %d", function, result);
}

cl_command_queue opencl_new_queue(void)
{
    cl_int result = CL_SUCCESS;
    cl_command_queue created = cl.CreateCommandQueue(opencl_context, opencl_device, 0, &result);
    opencl_check(result, "clCreateCommandQueue");
    return created;
}

static void attach(ferry_context *ferry)
{
#define LOAD(name) native_load(OPENCL_LIBRARY, "cl" #name, &cl.name);
    OPENCL_FUNCTIONS(LOAD)
    opencl_context = ferry_opencl_context_handle(ferry);
    opencl_device = ferry_opencl_device_handle(ferry);
    queue = opencl_new_queue();
}

static void detach(void)
{
    opencl_kernels_unload();
    CL(ReleaseCommandQueue, queue);
}

static void finish(void)
{
    CL(Finish, queue);
}

static mapping map(void *host, size_t size)
{
    cl_int result = CL_SUCCESS;
    cl_mem buffer = cl.CreateBuffer(
        opencl_context, host ? CL_MEM_USE_HOST_PTR : CL_MEM_ALLOC_HOST_PTR, size, host, &result);
    opencl_check(result, "clCreateBuffer");
    host = cl.EnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL,
                               NULL, &result);
    opencl_check(result, "clEnqueueMapBuffer");
    return (mapping){buffer, host};
}

static void unmap(mapping *mapped)
{
    CL(EnqueueUnmapMemObject, queue, mapped->buffer, mapped->host, 0, NULL, NULL);
    finish();
    CL(ReleaseMemObject, mapped->buffer);
    *mapped = (mapping){0};
}

static mapping *allocation_at(const void *host)
{
    for (size_t i = 0; i < COUNT(allocations); i++) {
        if (allocations[i].host == host)
            return &allocations[i];
    }
    die("too many pinned allocations");
}

static void *pinned_alloc(size_t size)
{
    return (*allocation_at(NULL) = map(NULL, size)).host;
}

static void pinned_free(void *memory)
{
    unmap(allocation_at(memory));
}

static void start(const native_copy *copy)
{
    cl_mem buffer = ferry_opencl_buffer_handle(copy->buffer);
    if (copy->direction == UPLOAD)
        CL(EnqueueWriteBuffer, queue, buffer, CL_FALSE, copy->offset, copy->size, copy->host, 0,
           NULL, NULL);
    else
        CL(EnqueueReadBuffer, queue, buffer, CL_FALSE, copy->offset, copy->size, copy->host, 0,
           NULL, NULL);
}

static void copy_registered(const native_copy *copy)
{
    mapping mapped = map(copy->host, copy->size);
    start(copy);
    unmap(&mapped);
}

static void start_rows(const native_copy *row, size_t rows, size_t buffer_pitch)
{
    cl_mem buffer = ferry_opencl_buffer_handle(row->buffer);
    const size_t origins[2][3] = {{row->offset}};
    const size_t region[] = {row->size, rows, 1};
    if (row->direction == UPLOAD)
        CL(EnqueueWriteBufferRect, queue, buffer, CL_FALSE, origins[0], origins[1], region,
           buffer_pitch, 0, 0, 0, row->host, 0, NULL, NULL);
    else
        CL(EnqueueReadBufferRect, queue, buffer, CL_FALSE, origins[0], origins[1], region,
           buffer_pitch, 0, 0, 0, row->host, 0, NULL, NULL);
}

static void *wrap_host(void *host, size_t size)
{
    cl_int result = CL_SUCCESS;
    cl_mem buffer = cl.CreateBuffer(opencl_context, CL_MEM_USE_HOST_PTR, size, host, &result);
    opencl_check(result, "clCreateBuffer");
    return buffer;
}

static void unwrap_host(void *wrapped)
{
    CL(ReleaseMemObject, wrapped);
}

static void remap_host(void *wrapped, size_t size, bool discards, void *stream)
{
    cl_int result = CL_SUCCESS;
    void *host = cl.EnqueueMapBuffer(stream, wrapped, CL_TRUE,
                                     discards ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_WRITE, 0,
                                     size, 0, NULL, NULL, &result);
    opencl_check(result, "clEnqueueMapBuffer");
    CL(EnqueueUnmapMemObject, stream, wrapped, host, 0, NULL, NULL);
}

const native_api native_opencl = {
    .name = "opencl",
    .attach = attach,
    .detach = detach,
    .pinned_alloc = pinned_alloc,
    .pinned_free = pinned_free,
    .start = start,
    .finish = finish,
    .copy_registered = copy_registered,
    .start_rows = start_rows,
    .wrap_host = wrap_host,
    .unwrap_host = unwrap_host,
    .remap_host = remap_host,
    .kernels = &opencl_kernels,
};
#endif
