#include "baselines/cuda.h"

#include "support/failure.h"

#include <stdlib.h>

struct cuda_functions cu;
static CUstream stream;

void cuda_check(CUresult result, const char *function)
{
    const char *name = NULL;
    if (result == CUDA_SUCCESS)
        return;
    cu.GetErrorName(result, &name);
    die("%s failed with %s (%u)", function, name ? name : "an unknown error", result);
}

static void attach(ferry_context *context)
{
#define LOAD(name, suffix, parameters) native_load(CUDA_LIBRARY, "cu" #name #suffix, &cu.name);
    GF_CUDA_470_FUNCTIONS(LOAD)
    native_load(CUDA_LIBRARY, "cuMemsetD32Async", &cu.MemsetD32Async);
    native_find(CUDA_LIBRARY, "cuStreamWaitValue32_v2", &cu.StreamWaitValue32);
    CU(CtxPushCurrent, ferry_cuda_context_handle(context));
    CU(StreamCreate, &stream, CU_STREAM_NON_BLOCKING);
}

static void detach(void)
{
    CUcontext popped = NULL;
    cuda_kernels_unload();
    CU(StreamDestroy, stream);
    CU(CtxPopCurrent, &popped);
}

static void *pinned_alloc(size_t size)
{
    void *memory = NULL;
    CU(MemHostAlloc, &memory, size, 0);
    return memory;
}

static void pinned_free(void *memory)
{
    CU(MemFreeHost, memory);
}

static CUdeviceptr address_of(ferry_buffer *buffer, size_t offset)
{
    return (uintptr_t)ferry_cuda_buffer_handle(buffer) + offset;
}

static void start(const native_copy *copy)
{
    CUdeviceptr device = address_of(copy->buffer, copy->offset);
    if (copy->direction == UPLOAD)
        CU(MemcpyHtoDAsync, device, copy->host, copy->size, stream);
    else
        CU(MemcpyDtoHAsync, copy->host, device, copy->size, stream);
}

static void finish(void)
{
    CU(StreamSynchronize, stream);
}

static void *wrap_host(void *host, size_t size)
{
    CU(MemHostRegister, host, size, 0);
    return host;
}

static void unwrap_host(void *host)
{
    CU(MemHostUnregister, host);
}

static void copy_registered(const native_copy *copy)
{
    wrap_host(copy->host, copy->size);
    start(copy);
    finish();
    unwrap_host(copy->host);
}

static void start_rows(const native_copy *row, size_t rows, size_t buffer_pitch)
{
    bool upload = row->direction == UPLOAD;
    CUdeviceptr device = address_of(row->buffer, row->offset);
    CUDA_MEMCPY2D copy = {
        .srcMemoryType = upload ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = row->host,
        .srcDevice = device,
        .srcPitch = upload ? row->size : buffer_pitch,
        .dstMemoryType = upload ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
        .dstHost = row->host,
        .dstDevice = device,
        .dstPitch = upload ? buffer_pitch : row->size,
        .WidthInBytes = row->size,
        .Height = rows,
    };
    CU(Memcpy2DAsync, &copy, stream);
}

static bool start_batch(direction way, const ferry_piece *pieces, size_t count)
{
    CUresult (*copy_batch)(CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *,
                           size_t *, size_t, CUstream) = NULL;
    if (!native_find(CUDA_LIBRARY, "cuMemcpyBatchAsync_v2", &copy_batch)) /* since CUDA 13 */
        return false;
    CUdeviceptr *on_host = allocate(2 * count, sizeof *on_host);
    CUdeviceptr *on_device = on_host + count;
    size_t *sizes = allocate(count, sizeof *sizes);
    for (size_t i = 0; i < count; i++) {
        on_host[i] = (uintptr_t)pieces[i].host;
        on_device[i] = address_of(pieces[i].buffer, pieces[i].offset);
        sizes[i] = pieces[i].size;
    }
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    size_t first = 0;
    cuda_check(copy_batch(way == UPLOAD ? on_device : on_host, way == UPLOAD ? on_host : on_device,
                          sizes, count, &attributes, &first, 1, stream),
               "cuMemcpyBatchAsync");
    free(on_host);
    free(sizes);
    return true;
}

const native_api native_cuda = {
    .name = "cuda",
    .attach = attach,
    .detach = detach,
    .pinned_alloc = pinned_alloc,
    .pinned_free = pinned_free,
    .start = start,
    .finish = finish,
    .copy_registered = copy_registered,
    .start_rows = start_rows,
    .start_batch = start_batch,
    .wrap_host = wrap_host,
    .unwrap_host = unwrap_host,
    .kernels = &cuda_kernels,
};
