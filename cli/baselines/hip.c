#include "baselines/hip.h"

#include "support/failure.h"

struct hip_functions hip;
const char *hip_library;
static hipStream_t stream;

void hip_check(hipError_t result, const char *function)
{
    if (result != hipSuccess)
        die("%s failed with %s (%u)", function, hip.GetErrorName(result), result);
}

static void attach(ferry_context *context)
{
    static const char *const names[] = {GF_HIP_LIBRARIES};
    for (size_t i = 0; i < COUNT(names) && !hip.Init; i++)
        native_find(hip_library = names[i], "hipInit", &hip.Init);
#define LOAD(name, parameters, arguments) native_load(hip_library, "hip" #name, &hip.name);
    GF_HIP_FUNCTIONS(LOAD)
    LOAD(GetErrorName, , )
    HIP(SetDevice, ferry_hip_device_handle(context));
    HIP(StreamCreateWithPriority, &stream, hipStreamNonBlocking, 0);
}

static void detach(void)
{
    hip_kernels_unload();
    HIP(StreamDestroy, stream);
}

static void *pinned_alloc(size_t size)
{
    void *memory = NULL;
    HIP(HostMalloc, &memory, size, 0);
    return memory;
}

static void pinned_free(void *memory)
{
    HIP(HostFree, memory);
}

static void *address_of(const native_copy *copy)
{
    return (char *)ferry_hip_buffer_handle(copy->buffer) + copy->offset;
}

static void start(const native_copy *copy)
{
    bool upload = copy->direction == UPLOAD;
    HIP(MemcpyAsync, upload ? address_of(copy) : copy->host, upload ? copy->host : address_of(copy),
        copy->size, hipMemcpyDefault, stream);
}

static void start_rows(const native_copy *row, size_t rows, size_t buffer_pitch)
{
    if (row->direction == UPLOAD)
        HIP(Memcpy2DAsync, address_of(row), buffer_pitch, row->host, row->size, row->size, rows,
            hipMemcpyDefault, stream);
    else
        HIP(Memcpy2DAsync, row->host, row->size, address_of(row), buffer_pitch, row->size, rows,
            hipMemcpyDefault, stream);
}

static void finish(void)
{
    HIP(StreamSynchronize, stream);
}

static void copy_registered(const native_copy *copy)
{
    HIP(HostRegister, copy->host, copy->size, 0);
    start(copy);
    finish();
    HIP(HostUnregister, copy->host);
}

static void *wrap_host(void *host, size_t size)
{
    void *mapped = NULL;
    HIP(HostRegister, host, size, hipHostRegisterMapped);
    HIP(HostGetDevicePointer, &mapped, host, 0);
    return mapped;
}

static void unwrap_host(void *mapped)
{
    hipPointerAttribute_t found = {0};
    HIP(PointerGetAttributes, &found, mapped);
    HIP(HostUnregister, found.hostPointer);
}

const native_api native_hip = {
    .name = "hip",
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
    .kernels = &hip_kernels,
};
