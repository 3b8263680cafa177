/* The HIP rig, on AMD's own runtime: over a GPU, or over the stand-in for HSA. It gets between
 * gpuferry and the runtime, to fail calls and count objects. */
#include "backends/hip/runtime.h"
#include "rigs/cuda.h"

#include <gpuferry/hip.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ERROR_UNKNOWN 999

extern const char hip_prelude[], workloads_cu[];

typedef bool (*fault_source)(void);
static _Atomic fault_source fault_fires;
static atomic_size_t live;
static gf_hip_runtime genuine;

static bool is_among(const char *name, const char *names)
{
    char word[64];
    snprintf(word, sizeof word, " %s ", name);
    return strstr(names, word);
}

static const char makers[] =
    " Malloc HostMalloc HostRegister ModuleLoadData StreamCreateWithPriority EventCreateWithFlags ";
static const char releasers[] =
    " Free HostFree HostUnregister ModuleUnload StreamDestroy EventDestroy ";

static bool fails(const char *name)
{
    fault_source fires = fault_fires;
    return fires && !is_among(name, releasers) &&
           !is_among(name, " ThreadExchangeStreamCaptureMode ") && fires();
}

static hipError_t counted(const char *name, hipError_t result)
{
    if (result == hipSuccess && fault_fires)
        live += (size_t)is_among(name, makers) - is_among(name, releasers);
    return result;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators and argument lists */
#define WRAP(function, parameters, call)                                                     \
    static hipError_t wrapped_##function parameters                                          \
    {                                                                                        \
        return fails(#function) ? ERROR_UNKNOWN : counted(#function, genuine.function call); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
GF_HIP_FUNCTIONS(WRAP)

static void set_fault_source(bool (*fires)(void))
{
    fault_fires = fires;
}

static size_t live_objects(void)
{
    return live;
}

/* ---- The application's calls that the adapter does not have ---- */

static hipStream_t as_hip(CUstream stream)
{
    return stream == CU_STREAM_LEGACY ? NULL : (hipStream_t)stream;
}

static CUresult wait_value(CUstream stream, CUdeviceptr address, uint32_t value, unsigned flags)
{
    return genuine.StreamWaitValue32(as_hip(stream), (void *)(uintptr_t)address, value, flags,
                                     UINT32_MAX);
}

static CUresult create_stream(CUstream *stream, unsigned flags)
{
    return gf_hip.StreamCreateWithPriority((hipStream_t *)stream, flags, 0);
}

static void load_application_calls(void)
{
#define TAKE(name, suffix, parameters) cu.name = gf_amd.name;
    GF_CUDA_FUNCTIONS(TAKE)
#define FIND(name, symbol) cu.name = (__typeof__(cu.name))gf_library_symbol(gf_hip.library, symbol)
    FIND(MemAllocManaged, "hipMallocManaged");
    FIND(StreamBeginCapture, "hipStreamBeginCapture");
    FIND(StreamEndCapture, "hipStreamEndCapture");
    FIND(GraphDestroy, "hipGraphDestroy");
    FIND(CtxSynchronize, "hipDeviceSynchronize");
    FIND(DevicePrimaryCtxReset, "hipDeviceReset");
    cu.StreamCreate = create_stream;
    cu.StreamWaitValue32 = wait_value;
}

/* ---- <gpuferry/hip.h> with CUDA's types ---- */

static ferry_status copy_async(void *dst, const void *src, size_t size, CUstream stream,
                               ferry_ticket *ticket)
{
    return ferry_hip_memcpy_async(dst, src, size, as_hip(stream), ticket);
}

static ferry_status attach(CUcontext current, CUstream stream, const ferry_open_options *options,
                           ferry_context **context)
{
    assert_null(current);
    return ferry_hip_attach(FERRY_HIP_CURRENT_DEVICE, as_hip(stream), options, context);
}

static ferry_status queue_create(ferry_context *context, CUstream stream,
                                 const ferry_queue_options *options, ferry_queue **queue)
{
    return ferry_hip_queue_create(context, as_hip(stream), options, queue);
}

static ferry_status ticket_from_event(ferry_context *context, CUevent event, ferry_ticket *ticket)
{
    return ferry_hip_ticket_from_event(context, (hipEvent_t)event, ticket);
}

static const char *load(void)
{
    /* Tests hold one of the first six streams while they use another, and leave many copies waiting
     * behind it. The other streams still share hardware queues. */
    setenv("GPU_MAX_HW_QUEUES", "8", 1);
    setenv("ROC_SIGNAL_POOL_SIZE", "1024", 1);
    int count = 0;
    if (gf_hip_load() != FERRY_OK || gf_hip.GetDeviceCount(&count) != hipSuccess || count == 0)
        return "there is no AMD GPU, or no HIP runtime";
    const char *wanted = getenv("HIP_MAJOR");
    if (wanted && strtol(wanted, NULL, 10) != GF_HIP_MAJOR(gf_hip.version))
        return "the runtime is not of the version in HIP_MAJOR";
    static char source[8 * KIB];
    char *code = NULL;
    snprintf(source, sizeof source, "%s%s", hip_prelude, workloads_cu);
    const char *probe = NULL; /* now, since a sweep would take its code for a leak */
    if (gf_hip_compile(source, &code) != FERRY_OK || gf_hip_probe_code(0, &probe) != FERRY_OK)
        return ferry_last_error();
    genuine = gf_hip;
#define INSTALL(name, ...) gf_hip.name = wrapped_##name;
    GF_HIP_FUNCTIONS(INSTALL)
    load_application_calls();
    native = (struct native_calls){ferry_hip_memcpy,
                                   copy_async,
                                   attach,
                                   queue_create,
                                   ferry_hip_buffer_wrap,
                                   ticket_from_event,
                                   ferry_hip_buffer_handle,
                                   code};
    rig_lacks_pump = true;
    rig_is_hardware = !getenv("HSA_STANDIN");
    return NULL;
}

static const char *start(void)
{
    const char *obstacle = genuine.library ? NULL : load();
    return obstacle ? obstacle : cuda_rig_start();
}

__attribute__((constructor)) static void add_hip_rig(void)
{
    static rig table;
    cuda_rig_copy(&table);
    table.name = "hip";
    table.start = start;
    table.write_image = NULL;
    table.paint = NULL;
    table.set_fault_source = set_fault_source;
    table.live_objects = live_objects;
    add_rig(&table);
}
