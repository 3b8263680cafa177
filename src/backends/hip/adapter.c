/* CUDA's driver calls in terms of HIP's. The two agree on the error codes, flags and capture modes
 * that gpuferry uses. Those for arrays are left out. */
#include "backends/amd.h"
#include "backends/hip/runtime.h"

#define DEEPEST_NESTING 32

/* A wait's value is never further ahead of its counter than this. */
#define FURTHEST_WAIT 32U
#define TOP_BIT 0x80000000U

static _Thread_local const char *failed_name;

static CUresult checked(hipError_t result, const char *name)
{
    /* The application would find our failure in its hipGetLastError(). Since ROCm 7 that keeps an
     * earlier one of its own, past calls that succeed or are only not ready. */
    if (result == hipSuccess || (result == hipErrorNotReady && GF_HIP_MAJOR(gf_hip.version) >= 7))
        return result;
    failed_name = name;
    gf_hip.GetLastError();
    return result;
}
#define HIP(name, ...) checked(gf_hip.name(__VA_ARGS__), "hip" #name)

static const char *failed_call(void)
{
    return failed_name;
}

static CUresult error_name(CUresult result, const char **text)
{
    *text = gf_hip.GetErrorName(result);
    return CUDA_SUCCESS;
}

static CUresult error_string(CUresult result, const char **text)
{
    *text = gf_hip.GetErrorString(result);
    return CUDA_SUCCESS;
}

static void *pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

/* ROCm 5 has no other name for the legacy stream. */
static hipStream_t on(CUstream stream)
{
    return stream == CU_STREAM_LEGACY ? NULL : (hipStream_t)stream;
}

/* When HIP 5.2 has synchronized a stream, it forgets what other threads added meanwhile, and their
 * waits return at once. 6.3 is known not to. An event is right on both. */
static CUresult stream_synchronize(CUstream stream)
{
    if (gf_hip.version >= GF_HIP_VERSION(6, 3) || stream == CU_STREAM_PER_THREAD)
        return HIP(StreamSynchronize, on(stream));
    hipEvent_t event = NULL;
    CUresult result = HIP(EventCreateWithFlags, &event, hipEventDisableTiming);
    if (result != CUDA_SUCCESS)
        return HIP(StreamSynchronize, on(stream));
    result = HIP(EventRecord, event, on(stream));
    result = result == CUDA_SUCCESS ? HIP(EventSynchronize, event) : result;
    HIP(EventDestroy, event);
    return result;
}

/* ---- Devices, which stand for contexts ---- */

static _Thread_local int pushed[DEEPEST_NESTING];
static _Thread_local size_t pushed_count;

static CUresult device_count(int *count)
{
    return HIP(GetDeviceCount, count);
}

static CUresult device_get(CUdevice *device, int index)
{
    *device = index;
    return CUDA_SUCCESS;
}

static CUresult device_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    return HIP(DeviceGetAttribute, value,
               attribute == CU_DEVICE_ATTRIBUTE_INTEGRATED ? hipDeviceAttributeIntegrated
               : attribute == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS
                   ? hipDeviceAttributeConcurrentManagedAccess
                   : hipDeviceAttributePageableMemoryAccessUsesHostPageTables,
               device);
}

static CUresult device_name(char *text, int room, CUdevice device)
{
    return HIP(DeviceGetName, text, room, device);
}

static CUresult device_bus(char *text, int room, CUdevice device)
{
    return HIP(DeviceGetPCIBusId, text, room, device);
}

static CUresult device_memory(size_t *bytes, CUdevice device)
{
    return HIP(DeviceTotalMem, bytes, device);
}

static CUresult primary_state(CUdevice device, unsigned *flags, int *active)
{
    (void)device;
    *flags = 0;
    *active = 1;
    return CUDA_SUCCESS;
}

static CUresult primary_retain(CUcontext *context, CUdevice device)
{
    *context = gf_hip_context(device);
    return CUDA_SUCCESS;
}

static CUresult primary_release(CUdevice device)
{
    (void)device;
    return CUDA_SUCCESS;
}

static CUresult current_device(CUdevice *device)
{
    return HIP(GetDevice, device);
}

static CUresult current_context(CUcontext *context)
{
    int device = 0;
    CUresult result = current_device(&device);
    *context = gf_hip_context(device);
    return result;
}

static CUresult push_context(CUcontext context)
{
    if (pushed_count == DEEPEST_NESTING)
        return checked(hipErrorInvalidValue, "hipSetDevice");
    CUresult result = current_device(&pushed[pushed_count]);
    if (result == CUDA_SUCCESS)
        result = HIP(SetDevice, (int)((uintptr_t)context - 1));
    pushed_count += result == CUDA_SUCCESS;
    return result;
}

static CUresult pop_context(CUcontext *context)
{
    current_context(context);
    return HIP(SetDevice, pushed[--pushed_count]);
}

static CUresult exchange_capture_mode(CUstreamCaptureMode *mode)
{
    return HIP(ThreadExchangeStreamCaptureMode, mode);
}

/* ---- Memory ---- */

static CUresult allocate(CUdeviceptr *address, size_t size)
{
    void *memory = NULL;
    CUresult result = HIP(Malloc, &memory, size);
    *address = gf_cuda_address(memory);
    return result;
}

static CUresult release(CUdeviceptr address)
{
    return HIP(Free, pointer(address));
}

static CUresult host_allocate(void **memory, size_t size, unsigned flags)
{
    return HIP(HostMalloc, memory, size, flags | hipHostMallocCoherent);
}

static CUresult host_release(void *memory)
{
    return HIP(HostFree, memory);
}

/* CUDA's bit for read-only memory would make it coarse-grained here, and so not coherent. */
static CUresult host_register(void *memory, size_t size, unsigned flags)
{
    return HIP(HostRegister, memory, size,
               flags & (hipHostRegisterPortable | hipHostRegisterMapped));
}

static CUresult host_unregister(void *memory)
{
    return HIP(HostUnregister, memory);
}

static CUresult host_mapping(CUdeviceptr *address, void *memory, unsigned flags)
{
    void *mapped = NULL;
    CUresult result = HIP(HostGetDevicePointer, &mapped, memory, flags);
    *address = gf_cuda_address(mapped);
    return result;
}

/* The values start at zero, which they stay for memory that HIP does not know. ROCm 5 fails on
 * that, and crashes if it is asked for its type alone. */
static CUresult pointer_attributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                   CUdeviceptr address)
{
    int major = GF_HIP_MAJOR(gf_hip.version);
    hipPointerAttribute_t found = {0};
    CUresult result = HIP(PointerGetAttributes, &found, pointer(address));
    if (result == hipErrorInvalidValue || (result == hipSuccess && major >= 6 && found.type == 0))
        return CUDA_SUCCESS;
    for (unsigned i = 0; i < count && result == CUDA_SUCCESS; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(CUmemorytype *)values[i] =
                found.type == GF_HIP_MEMORY_HOST(major) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(unsigned *)values[i] = found.isManaged != 0;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)values[i] = found.device;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) /* the attribute has 32 bits */
            result = HIP(MemGetAddressRange, &(void *){NULL}, values[i], pointer(address));
        else if (attributes[i] != CU_POINTER_ATTRIBUTE_CONTEXT) /* the others have HIP's numbers */
            result = HIP(PointerGetAttribute, values[i], attributes[i], pointer(address));
    }
    return result;
}

/* ---- Copies ---- */

static CUresult copy(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream)
{
    return HIP(MemcpyAsync, pointer(dst), pointer(src), size, hipMemcpyDefault, on(stream));
}

static CUresult upload(CUdeviceptr dst, const void *src, size_t size, CUstream stream)
{
    return copy(dst, gf_cuda_address(src), size, stream);
}

static CUresult download(void *dst, CUdeviceptr src, size_t size, CUstream stream)
{
    return copy(gf_cuda_address(dst), src, size, stream);
}

/* Left to find the direction of rows, ROCm 5.7 adds their offset in pinned memory twice. */
static CUresult copy_rows(const CUDA_MEMCPY2D *rows, CUstream stream)
{
    bool up = rows->srcMemoryType == CU_MEMORYTYPE_HOST;
    char *dst = up ? pointer(rows->dstDevice) : rows->dstHost;
    const char *src = up ? rows->srcHost : pointer(rows->srcDevice);
    hipMemcpyKind kind = up ? hipMemcpyHostToDevice : hipMemcpyDeviceToHost;
    size_t step = gf_amd_row_step(rows->Height, rows->dstPitch, rows->srcPitch);
    CUresult result = CUDA_SUCCESS;
    size_t first = 0;
    for (; first < step && result == CUDA_SUCCESS; first++)
        result = HIP(Memcpy2DAsync, dst + first * rows->dstPitch, step * rows->dstPitch,
                     src + first * rows->srcPitch, step * rows->srcPitch, rows->WidthInBytes,
                     (rows->Height - first + step - 1) / step, kind, on(stream));
    if (result != CUDA_SUCCESS && first > 1) /* the earlier rows must be done with the memory */
        stream_synchronize(stream);
    return result;
}

static CUresult set_bytes(CUdeviceptr dst, unsigned char value, size_t size, CUstream stream)
{
    return HIP(MemsetD8Async, pointer(dst), value, size, on(stream));
}

/* ---- Kernels ---- */

static CUresult module_load(CUmodule *module, const void *code)
{
    hipModule_t loaded = NULL;
    CUresult result = HIP(ModuleLoadData, &loaded, code);
    *module = result == CUDA_SUCCESS ? (CUmodule)loaded : NULL;
    return result;
}

static CUresult module_function(CUfunction *kernel, CUmodule module, const char *name)
{
    hipFunction_t found = NULL;
    CUresult result = HIP(ModuleGetFunction, &found, (hipModule_t)module, name);
    *kernel = (CUfunction)found;
    return result;
}

static CUresult module_unload(CUmodule module)
{
    return HIP(ModuleUnload, (hipModule_t)module);
}

static CUresult launch(CUfunction kernel, unsigned x, unsigned y, unsigned z, unsigned threads_x,
                       unsigned threads_y, unsigned threads_z, unsigned shared, CUstream stream,
                       void **arguments, void **extra)
{
    return HIP(ModuleLaunchKernel, (hipFunction_t)kernel, x, y, z, threads_x, threads_y, threads_z,
               shared, on(stream), arguments, extra);
}

/* ---- Streams and events ---- */

/* Streams of one priority share four hardware queues, where one that waits holds up the others. So
 * gpuferry's keep clear of the application's, and those for copies of those for kernels. */
static CUresult own_stream_create(CUstream *stream, bool is_lane)
{
    int least = 0;
    int greatest = 0;
    hipStream_t created = NULL;
    CUresult result = HIP(DeviceGetStreamPriorityRange, &least, &greatest);
    if (result == CUDA_SUCCESS)
        result = HIP(StreamCreateWithPriority, &created, hipStreamNonBlocking,
                     is_lane ? greatest : least);
    *stream = (CUstream)created;
    return result;
}

static CUresult stream_create(CUstream *stream, unsigned flags)
{
    (void)flags;
    return own_stream_create(stream, false);
}

static CUresult lane_create(CUstream *stream)
{
    return own_stream_create(stream, true);
}

static CUresult stream_destroy(CUstream stream)
{
    return HIP(StreamDestroy, on(stream));
}

static CUresult stream_context(CUstream stream, CUcontext *context)
{
    int device = gf_hip.GetStreamDeviceId(on(stream));
    *context = gf_hip_context(device);
    return device < 0 ? checked(hipErrorInvalidValue, "hipGetStreamDeviceId") : CUDA_SUCCESS;
}

static CUresult stream_is_capturing(CUstream stream, CUstreamCaptureStatus *status)
{
    return HIP(StreamIsCapturing, on(stream), status);
}

/* HIP cannot safely be asked (see `avoids_queries`), so no stream is known to be idle. */
static CUresult stream_query(CUstream stream)
{
    (void)stream;
    return CUDA_ERROR_NOT_READY;
}

static CUresult stream_wait_event(CUstream stream, CUevent event, unsigned flags)
{
    return HIP(StreamWaitEvent, on(stream), (hipEvent_t)event, flags);
}

/* HIP compares without wrapping. So a value just past zero first waits for its counter to wrap. The
 * feeder sees to it that no counter wraps while a value short of that is awaited. */
static CUresult wait_value(hipStream_t stream, void *word, uint32_t value)
{
    CUresult result = value <= FURTHEST_WAIT
                          ? HIP(StreamWaitValue32, stream, word, 0, hipStreamWaitValueEq, TOP_BIT)
                          : CUDA_SUCCESS;
    return result == CUDA_SUCCESS
               ? HIP(StreamWaitValue32, stream, word, value, hipStreamWaitValueGte, UINT32_MAX)
               : result;
}

static CUresult stream_batch(CUstream stream, unsigned count, CUstreamBatchMemOpParams *steps,
                             unsigned flags)
{
    if (stream == CU_STREAM_PER_THREAD && GF_HIP_MAJOR(gf_hip.version) < 6) /* it would crash */
        return checked(hipErrorInvalidValue, "hipStreamWriteValue32");
    CUresult result = CUDA_SUCCESS;
    for (const CUstreamBatchMemOpParams *step = steps;
         step < steps + count && result == CUDA_SUCCESS; step++) {
        if (step->writeValue.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
            result = HIP(StreamWriteValue32, on(stream), pointer(step->writeValue.address),
                         step->writeValue.value, flags);
        else
            result =
                wait_value(on(stream), pointer(step->waitValue.address), step->waitValue.value);
    }
    return result;
}

static CUresult event_create(CUevent *event, unsigned flags)
{
    hipEvent_t created = NULL;
    CUresult result = HIP(EventCreateWithFlags, &created, flags);
    *event = (CUevent)created;
    return result;
}

static CUresult event_destroy(CUevent event)
{
    return HIP(EventDestroy, (hipEvent_t)event);
}

static CUresult event_query(CUevent event)
{
    return HIP(EventQuery, (hipEvent_t)event);
}

static CUresult event_record(CUevent event, CUstream stream)
{
    return HIP(EventRecord, (hipEvent_t)event, on(stream));
}

const gf_cuda_driver gf_amd = {
    .backend = &gf_hip_backend,
    .title = "HIP",
    .load = gf_hip_load,
    .registers_twice = true,
    /* hipDeviceReset() frees a registration twice if the device has another address for it, and a
     * program may call that at its end with our staging still there. */
    .allocates_pinned = true,
    .avoids_queries = true,
    .lane_create = lane_create,
    .failed_call = failed_call,
    .GetErrorName = error_name,
    .GetErrorString = error_string,
    .DeviceGetCount = device_count,
    .DeviceGet = device_get,
    .DeviceGetAttribute = device_attribute,
    .DeviceGetName = device_name,
    .DeviceGetPCIBusId = device_bus,
    .DeviceTotalMem = device_memory,
    .DevicePrimaryCtxGetState = primary_state,
    .DevicePrimaryCtxRetain = primary_retain,
    .DevicePrimaryCtxRelease = primary_release,
    .CtxGetCurrent = current_context,
    .CtxGetDevice = current_device,
    .CtxPushCurrent = push_context,
    .CtxPopCurrent = pop_context,
    .ThreadExchangeStreamCaptureMode = exchange_capture_mode,
    .MemAlloc = allocate,
    .MemFree = release,
    .MemHostAlloc = host_allocate,
    .MemFreeHost = host_release,
    .MemHostRegister = host_register,
    .MemHostUnregister = host_unregister,
    .MemHostGetDevicePointer = host_mapping,
    .PointerGetAttributes = pointer_attributes,
    .MemcpyAsync = copy,
    .MemcpyHtoDAsync = upload,
    .MemcpyDtoHAsync = download,
    .Memcpy2DAsync = copy_rows,
    .MemsetD8Async = set_bytes,
    .ModuleLoadData = module_load,
    .ModuleGetFunction = module_function,
    .ModuleUnload = module_unload,
    .LaunchKernel = launch,
    .StreamCreate = stream_create,
    .StreamDestroy = stream_destroy,
    .StreamGetCtx = stream_context,
    .StreamIsCapturing = stream_is_capturing,
    .StreamQuery = stream_query,
    .StreamSynchronize = stream_synchronize,
    .StreamWaitEvent = stream_wait_event,
    .StreamBatchMemOp = stream_batch,
    .EventCreate = event_create,
    .EventDestroy = event_destroy,
    .EventQuery = event_query,
    .EventRecord = event_record,
};
