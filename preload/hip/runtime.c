#include "hip/runtime.h"

#include <gpuferry/hip.h>

/* X(result, name, parameters) */
#define FUNCTIONS(X)                                                             \
    GF_HIP_QUESTIONS(X)                                                          \
    X(hipError_t, DeviceGetAttribute, (int *, hipDeviceAttribute_t, int))        \
    X(hipError_t, GetDevice, (int *))                                            \
    X(hipError_t, MemGetAddressRange, (void **, size_t *, void *))               \
    X(hipError_t, PointerGetAttributes, (hipPointerAttribute_t *, const void *)) \
    X(hipError_t, RuntimeGetVersion, (int *))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define MEMBER(result, name, parameters) result(*_Atomic name) parameters;
static struct {
    FUNCTIONS(MEMBER)
} hip;

static void *_Atomic loaded;
static atomic_int major;
static atomic_bool has_high_priority_streams;

/* Threads may do this side by side. A lock could deadlock with the dynamic linker's. */
static outcome load(void *runtime)
{
    if (loaded == runtime)
        return OUTCOME_DOWNLOAD;
    if (!use_hip_runtime(runtime))
        return OUTCOME_UNUSUAL;
#define LOAD_INTO(member, symbol)                                    \
    (member) = (__typeof__(&*(member)))function_in(runtime, symbol); \
    if (!(member))                                                   \
        return OUTCOME_OLD_DRIVER;
#define LOAD(result, name, parameters) LOAD_INTO(hip.name, "hip" #name)
#define LOAD_COMMON(name, cudas, hips, parameters) LOAD_INTO(amd.name, "hip" #name #hips)
    FUNCTIONS(LOAD)
    COMMON_FUNCTIONS(LOAD_COMMON)
    loaded = runtime;
    return OUTCOME_DOWNLOAD;
}

int hip_major(void)
{
    int version = 0;
    if (!major && hip.RuntimeGetVersion(&version) == hipSuccess)
        major = GF_HIP_MAJOR(version);
    return major;
}

/* HIP has devices where CUDA has contexts. */
static context_key key_of(int device)
{
    return (context_key){API_HIP, (void *)((uintptr_t)device + 1), (uint64_t)device};
}

static outcome examine_stream(cuda_copy *call)
{
    /* It makes some copies by calling others, perhaps on its own threads or under its locks. */
    if (is_called_by_driver(&call->base.next))
        return OUTCOME_UNUSUAL;
    outcome result = load(call->base.next.driver);
    if (result != OUTCOME_DOWNLOAD)
        return result;
    /* No call puts an error back, and ROCm 7 keeps one until the program has read it. */
    if (hip.PeekAtLastError() != hipSuccess)
        return OUTCOME_PENDING_ERROR;
    call->may_leave_error = true;
    int device = 0;
    if (hip_major() == 0 || hip.GetDevice(&device) != hipSuccess)
        return OUTCOME_UNUSUAL;
    call->base.key = key_of(device);
    /* Versions differ on what the legacy stream means to a per-thread call. */
    if (call->stream == CU_STREAM_LEGACY && (call->per_thread || hip_major() < 6))
        return OUTCOME_UNUSUAL;
    /* This comes first because it is safe with a stream that has been destroyed. */
    if ((uintptr_t)call->stream > (uintptr_t)CU_STREAM_PER_THREAD &&
        hip.GetStreamDeviceId((hipStream_t)call->stream) != device)
        return OUTCOME_UNUSUAL;
    if (cuda_is_captured(call))
        return OUTCOME_CAPTURED;
    return has_high_priority_streams ? OUTCOME_SHARED_QUEUES : OUTCOME_DOWNLOAD;
}

/* For memory that it does not know, ROCm 5 fails, and later versions give the type 0. */
static bool locate(CUdeviceptr address, cuda_place *found)
{
    void *pointer = (void *)(uintptr_t)address;
    hipPointerAttribute_t about = {0};
    *found = (cuda_place){0};
    if (!address)
        return false;
    hipError_t result = hip.PointerGetAttributes(&about, pointer);
    if (result != hipSuccess)
        return result == hipErrorInvalidValue;
    found->managed = about.isManaged != 0;
    found->ordinal = about.device;
    if (about.type != GF_HIP_MEMORY_DEVICE(hip_major())) {
        found->type = about.type == 0 && hip_major() >= 6 ? 0 : CU_MEMORYTYPE_HOST;
        return true;
    }
    void *start = NULL;
    result = hip.MemGetAddressRange(&start, &found->size, pointer);
    found->type = CU_MEMORYTYPE_DEVICE;
    found->start = (uintptr_t)start;
    return result == hipSuccess;
}

static bool is_current(const cuda_copy *call, const cuda_place *device)
{
    return key_of(device->ordinal).handle == call->base.key.handle;
}

static bool is_unified(void)
{
    int device = 0;
    int integrated = 0;
    int shares_page_tables = 0;
    if (hip.GetDevice(&device) == hipSuccess) {
        hip.DeviceGetAttribute(&integrated, hipDeviceAttributeIntegrated, device);
        hip.DeviceGetAttribute(&shares_page_tables,
                               hipDeviceAttributePageableMemoryAccessUsesHostPageTables, device);
    }
    return integrated || shares_page_tables;
}

static ferry_status attach(const context_key *key, ferry_context **context)
{
    return ferry_hip_attach((int)key->detail, NULL, NULL, context);
}

static void clear_error(void)
{
    hip.GetLastError();
}

/* A reset frees pinned memory, staging included, so afterwards would be too late. */
void hip_note_reset(void *runtime)
{
    int device = 0;
    if (runtime && loaded == runtime && may_lock() && hip.GetDevice(&device) == hipSuccess)
        attachments_drop_context(API_HIP, key_of(device).handle);
}

/* gpuferry copies on streams of high priority. One of the program's could come to share a hardware
 * queue with those, and wait there for something that the program does only after the copy. */
void hip_note_priority(int priority)
{
    if (priority < 0)
        has_high_priority_streams = true;
}

cuda_vendor amd = {.examine_stream = examine_stream,
                   .locate = locate,
                   .is_current = is_current,
                   .is_unified = is_unified,
                   .attach = attach,
                   .wrap = ferry_hip_buffer_wrap,
                   .clear_error = clear_error,
                   .blocking_calls_finish = true};
