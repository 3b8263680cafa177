/* What the launcher asks of NVIDIA's driver. */
#include "cuda/driver.h"

#include <gpuferry/cuda.h>

/* X(name, parameters) */
#define FUNCTIONS(X)                                                                 \
    X(CtxGetCurrent, (CUcontext *))                                                  \
    X(CtxGetDevice, (CUdevice *))                                                    \
    X(DeviceGetAttribute, (int *, unsigned, CUdevice))                               \
    X(DevicePrimaryCtxGetState, (CUdevice, unsigned *, int *))                       \
    X(PointerGetAttributes, (unsigned, CUpointer_attribute *, void **, CUdeviceptr)) \
    X(StreamGetCtx, (CUstream, CUcontext *))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define MEMBER(name, parameters) CUresult(*_Atomic name) parameters;
static struct {
    FUNCTIONS(MEMBER)
    MEMBER(CtxGetId, (CUcontext, unsigned long long *)) /* NULL before driver 525 */
} cu;

static atomic_bool is_loaded;
static atomic_bool is_too_old;

static any_function find(void *driver, const char *name)
{
    any_function found = function_in(driver, name);
    if (!found)
        is_too_old = true;
    return found;
}

/* Threads may do this side by side. A lock could deadlock with the dynamic linker's. */
static bool load(void *driver)
{
    if (is_loaded || is_too_old)
        return is_loaded;
#define LOAD(name, parameters) cu.name = (__typeof__(&*cu.name))find(driver, "cu" #name);
#define LOAD_COMMON(name, cudas, hips, parameters) \
    nvidia.name = (__typeof__(&*nvidia.name))find(driver, "cu" #name #cudas);
    FUNCTIONS(LOAD)
    COMMON_FUNCTIONS(LOAD_COMMON)
    cu.CtxGetId = (__typeof__(&*cu.CtxGetId))function_in(driver, "cuCtxGetId");
    is_loaded = !is_too_old;
    return is_loaded;
}

static outcome examine_stream(cuda_copy *call)
{
    if (!load(call->base.next.driver))
        return OUTCOME_OLD_DRIVER;
    CUstream stream = cuda_meant_stream(call);
    CUcontext current = NULL;
    unsigned long long id = 0;
    CUdevice device = 0;
    if (cu.CtxGetCurrent(&current) != CUDA_SUCCESS || !current ||
        (cu.CtxGetId ? cu.CtxGetId(current, &id) : cu.CtxGetDevice(&device)) != CUDA_SUCCESS)
        return OUTCOME_UNUSUAL;
    call->base.key = (context_key){API_CUDA, current, cu.CtxGetId ? id : (unsigned)device};
    if (cuda_is_captured(call))
        return OUTCOME_CAPTURED;
    CUcontext owner = current;
    if (stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD &&
        cu.StreamGetCtx(stream, &owner) != CUDA_SUCCESS)
        return OUTCOME_UNUSUAL;
    return owner == current ? OUTCOME_DOWNLOAD : OUTCOME_UNUSUAL;
}

static bool locate(CUdeviceptr address, cuda_place *found)
{
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&found->type,    &found->managed, &found->context,
                      &found->ordinal, &found->start,   &found->size};
    *found = (cuda_place){0};
    return address &&
           cu.PointerGetAttributes(COUNT(values), attributes, values, address) == CUDA_SUCCESS;
}

/* Memory from pools and from cuMemMap() belongs to a device, and to no context. */
static bool is_current(const cuda_copy *call, const cuda_place *device)
{
    CUdevice ordinal = -1;
    return device->context
               ? device->context == call->base.key.handle
               : cu.CtxGetDevice(&ordinal) == CUDA_SUCCESS && device->ordinal == ordinal;
}

static bool is_unified(void)
{
    CUdevice device = 0;
    int integrated = 0;
    int shares_page_tables = 0;
    if (cu.CtxGetDevice(&device) == CUDA_SUCCESS) {
        cu.DeviceGetAttribute(&integrated, RUN_INTEGRATED, device);
        cu.DeviceGetAttribute(&shares_page_tables, RUN_HOST_PAGE_TABLES, device);
    }
    return integrated || shares_page_tables;
}

static bool is_dead(const context_key *key, void *unused)
{
    (void)unused;
    unsigned long long id = 0;
    return cu.CtxGetId(key->handle, &id) != CUDA_SUCCESS || id != key->detail;
}

static bool is_on_device(const context_key *key, void *device)
{
    return key->detail == (uint64_t) * (CUdevice *)device;
}

/* Without IDs, the device's other contexts are dropped too, and start afresh. */
void cuda_note_primary_end(CUdevice device, bool is_reset)
{
    unsigned flags = 0;
    int is_active = 1;
    if (!is_loaded)
        return;
    if (cu.CtxGetId)
        attachments_drop(API_CUDA, is_dead, NULL);
    else if (is_reset || (cu.DevicePrimaryCtxGetState(device, &flags, &is_active) == CUDA_SUCCESS &&
                          !is_active))
        attachments_drop(API_CUDA, is_on_device, &device);
}

static ferry_status attach(const context_key *key, ferry_context **context)
{
    if (cu.CtxGetId) /* in case one has gone by a way that has no hook */
        attachments_drop(API_CUDA, is_dead, NULL);
    return ferry_cuda_attach(key->handle, NULL, NULL, context);
}

cuda_vendor nvidia = {.examine_stream = examine_stream,
                      .locate = locate,
                      .is_current = is_current,
                      .is_unified = is_unified,
                      .attach = attach,
                      .wrap = ferry_cuda_buffer_wrap,
                      .legacy_stream = CU_STREAM_LEGACY};
