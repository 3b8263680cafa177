/* The workloads on HIP, which AMD's own compiler builds for the device at hand. */
#include "baselines/hip.h"
#include "support/failure.h"

#include <stdio.h>
#include <stdlib.h>

#define THREADS 256U
#define MOST_BLOCKS 8192U

extern const char hip_prelude[], workloads_cu[];

static hipModule_t module;
static hipFunction_t functions[WORKLOAD_GEMM];
static hipStream_t streams[STREAM_COUNT];

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define COMPILER_MEMBER(name, parameters) hiprtcResult(*name) parameters;
static struct {
    GF_HIPRTC_FUNCTIONS(COMPILER_MEMBER)
} rtc;

static void load_compiler(void)
{
    int version = 0;
    char own[32];
    HIP(RuntimeGetVersion, &version);
    GF_HIPRTC_LIBRARY(own, GF_HIP_MAJOR(version), GF_HIP_MINOR(version));
    const char *library =
        native_find(hip_library, "hiprtcCreateProgram", &rtc.CreateProgram) ? hip_library : own;
#define LOAD(name, parameters) native_load(library, "hiprtc" #name, &rtc.name);
    GF_HIPRTC_FUNCTIONS(LOAD)
}

static void load_module(void)
{
    static char source[8192];
    snprintf(source, sizeof source, "%s%s", hip_prelude, workloads_cu);
    load_compiler();
    hiprtcProgram program = NULL;
    size_t size = 0;
    if (rtc.CreateProgram(&program, source, "workloads.hip", 0, NULL, NULL) != 0 ||
        rtc.CompileProgram(program, 0, NULL) != 0 || rtc.GetCodeSize(program, &size) != 0)
        die("hiprtc cannot compile the kernels; AMD_COMGR_REDIRECT_LOGS=stderr shows why");
    char *code = allocate(size, 1);
    rtc.GetCode(program, code);
    rtc.DestroyProgram(&program);
    HIP(ModuleLoadData, &module, code);
    free(code);
}

static bool load(workload which)
{
    if (!module) {
        load_module();
        HIP(ModuleGetFunction, &functions[WORKLOAD_COMPUTE], module, "compute");
        HIP(ModuleGetFunction, &functions[WORKLOAD_MEMORY], module, "stream");
        for (size_t i = 0; i < STREAM_COUNT; i++)
            HIP(StreamCreateWithPriority, &streams[i], hipStreamNonBlocking, 0);
    }
    return which != WORKLOAD_GEMM;
}

void hip_kernels_unload(void)
{
    if (!module)
        return;
    for (size_t i = 0; i < STREAM_COUNT; i++)
        HIP(StreamDestroy, streams[i]);
    HIP(ModuleUnload, module);
    module = NULL;
}

static void *stream_at(int index)
{
    return streams[index];
}

static void launch(void *stream, const native_launch *work)
{
    native_launch copy = *work;
    size_t count = work->bytes / (work->workload == WORKLOAD_COMPUTE ? 4 : 16);
    void *arguments[] = {&copy.out, &copy.in, &count, &copy.turns};
    unsigned blocks = (unsigned)MIN(count / THREADS + 1, MOST_BLOCKS);
    HIP(ModuleLaunchKernel, functions[work->workload], blocks, 1, 1, THREADS, 1, 1, 0, stream,
        arguments, NULL);
}

static bool reached(int index)
{
    hipError_t result = hip.StreamQuery(streams[index]);
    if (result != hipErrorNotReady)
        hip_check(result, "hipStreamQuery");
    return result == hipSuccess;
}

static ferry_queue *queue_on(ferry_context *context, int index, uint64_t flags)
{
    ferry_queue *queue = NULL;
    ferry_queue_options options = {.struct_size = sizeof options, .flags = flags};
    must(ferry_hip_queue_create(context, streams[index], &options, &queue));
    return queue;
}

/* It has no hold(): ROCm 5 blocks in a call once a few dozen commands are waiting. */
const native_kernels hip_kernels = {
    .load = load,
    .handle = ferry_hip_buffer_handle,
    .stream = stream_at,
    .launch = launch,
    .reached = reached,
    .queue = queue_on,
};
