/* The driver as a whole: its one device, the primary context, and faults. */
#include "control.h"
#include "state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct standin_state standin = {.lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER};

static struct CUctx_st {
    unsigned long long id;
    size_t references;
    bool active;
} primary;
struct CUctx_st *const primary_context = &primary;

static bool (*fault_fires)(void);
static pthread_t exiting_thread;
static pid_t initialised_in;
static _Thread_local size_t context_depth;
static _Thread_local CUstreamCaptureMode capture_mode;

void misuse(const char *what)
{
    fprintf(stderr, "stand-in CUDA driver: %s\n", what);
    abort();
}

CUresult begin_call(call_kind kind)
{
    pthread_mutex_lock(&standin.lock);
    if (standin.exiting && !pthread_equal(exiting_thread, pthread_self()))
        misuse("a thread called the driver after its exit handler");
    if (kind == CALL_CLEANUP)
        return CUDA_SUCCESS;
    if (kind == CALL_IN_CONTEXT && context_depth == 0)
        return end_call(CUDA_ERROR_INVALID_CONTEXT);
    if (kind == CALL_IN_CONTEXT && !primary.active)
        return end_call(CUDA_ERROR_CONTEXT_IS_DESTROYED);
    if (kind == CALL_IN_CONTEXT && standin.lost)
        return end_call(CUDA_ERROR_ILLEGAL_ADDRESS);
    return fault_fires && fault_fires() ? end_call(CUDA_ERROR_UNKNOWN) : CUDA_SUCCESS;
}

CUresult end_call(CUresult result)
{
    pthread_mutex_unlock(&standin.lock);
    return result;
}

static void shut_down(void)
{
    /* Windows has killed the other threads by now, and a forked child never had them. The device's
     * may have held the lock. */
#ifndef _WIN32
    if (getpid() != initialised_in)
        return;
    begin_call(CALL_CLEANUP);
    standin.exiting = true;
    exiting_thread = pthread_self();
    end_call(CUDA_SUCCESS);
#endif
}

CUresult cuInit(unsigned flags)
{
    BEGIN(CALL_ANYWHERE);
    if (!initialised_in) {
        initialised_in = getpid();
        atexit(shut_down);
    }
    return end_call(flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS);
}

CUresult cuGetErrorName(CUresult result, const char **name)
{
    *name = "CUDA_ERROR_UNKNOWN";
#define NAME(constant, value)                                     \
    if (result == (value) && strncmp(#constant, "CUDA_", 5) == 0) \
        *name = #constant;
    GF_CUDA_CONSTANTS(NAME)
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text)
{
    *text = result ? "the stand-in says no" : "no error";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    BEGIN(CALL_ANYWHERE);
    *count = 1;
    return end_call(CUDA_SUCCESS);
}

CUresult cuDeviceGet(CUdevice *device, int index)
{
    BEGIN(CALL_ANYWHERE);
    *device = index;
    return end_call(index ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS);
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device)
{
    BEGIN(CALL_ANYWHERE);
    snprintf(name, (size_t)capacity, "Stand-in <GPU> & \"number\" %d", device);
    return end_call(CUDA_SUCCESS);
}

CUresult cuDeviceGetPCIBusId(char *id, int capacity, CUdevice device)
{
    BEGIN(CALL_ANYWHERE);
    snprintf(id, (size_t)capacity, "FFFF:AB:00.%d", device);
    return end_call(CUDA_SUCCESS);
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    BEGIN(CALL_ANYWHERE);
    *bytes = (size_t)8 << 30;
    return end_call(device ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS);
}

static void reset(void)
{
    wait_for_device();
    free_all_streams();
    free_all_events();
    free_all_memory();
    primary.active = false;
    standin.lost = false;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    (void)device;
    BEGIN(CALL_ANYWHERE);
    *flags = 0;
    *active = primary.active;
    return end_call(CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    (void)device;
    BEGIN(CALL_ANYWHERE);
    primary.id += !primary.active;
    primary.active = true;
    primary.references++;
    standin.live_objects++;
    *context = &primary;
    return end_call(CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    (void)device;
    BEGIN(CALL_CLEANUP);
    if (primary.references == 0)
        misuse("the primary context was released once too often");
    standin.live_objects--;
    if (--primary.references == 0)
        reset();
    return end_call(CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    (void)device;
    BEGIN(CALL_CLEANUP);
    reset();
    return end_call(CUDA_SUCCESS);
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    BEGIN(CALL_ANYWHERE);
    *id = context->id;
    return end_call(context->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    BEGIN(CALL_IN_CONTEXT);
    *device = 0;
    return end_call(CUDA_SUCCESS);
}

CUresult cuCtxSynchronize(void)
{
    BEGIN(CALL_IN_CONTEXT);
    wait_for_device();
    return end_call(standin.lost ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS);
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    BEGIN(CALL_ANYWHERE);
    *context = context_depth ? &primary : NULL;
    return end_call(CUDA_SUCCESS);
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    BEGIN(CALL_ANYWHERE);
    context_depth += context == &primary;
    return end_call(context == &primary ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT);
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    if (context_depth == 0)
        misuse("a context was popped that was never pushed");
    context_depth--;
    *context = &primary;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

bool in_relaxed_capture_mode(void)
{
    return capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED;
}

#define LOCKED(statement)                     \
    pthread_mutex_lock(&standin.lock);        \
    statement;                                \
    pthread_cond_broadcast(&standin.changed); \
    pthread_mutex_unlock(&standin.lock)

static void set_fault_source(bool (*fires)(void))
{
    LOCKED(fault_fires = fires);
}

static void refuse_pinning(bool refuse)
{
    LOCKED(standin.refuses_pinning = refuse);
}

static void lose_device(void)
{
    LOCKED(standin.lost = true; wait_for_device());
}

static size_t live_objects(void)
{
    LOCKED(size_t count = standin.live_objects);
    return count;
}

static size_t pinned_bytes(void)
{
    LOCKED(size_t bytes = standin.pinned_bytes);
    return bytes;
}

static size_t device_waits(void)
{
    LOCKED(size_t count = standin.device_waits);
    return count;
}

const cuda_standin_control cuda_standin = {set_fault_source, refuse_pinning, lose_device,
                                           live_objects,     pinned_bytes,   device_waits};
