/* Modules and launches. gpuferry's kernels are its own device code, built for one thread of the
 * host. Each launch gets a thread, since a pump waits for the host while other streams go on. */
#include "state.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct unit {
    unsigned long long low, high;
} unit;

static atomic_bool abandoned;

static void spin(void)
{
    if (abandoned)
        pthread_exit(NULL);
    usleep(20);
}

#define KERNEL static
#define DEVICE static
#define SHARED
#define THREAD 0U
#define THREADS 1U
#define BLOCK 0U
#define BLOCKS 1U
#define SYNC_BLOCK() (void)0
#define FENCE() (void)0
#define SPIN() spin()
#define LOAD(address) atomic_load((atomic_uint *)(address))
#define STORE(address, value) atomic_store((atomic_uint *)(address), value)
#define ADD_ONE(address) atomic_fetch_add((atomic_uint *)(address), 1)
#define load_uncached(address) (*(const unit *)(address))
#define store_whole(address, bytes) (*(unit *)(address) = (bytes))
#include "backends/cuda/kernels/device_code.h"

#include "copy/conversion.h"
#define GF_SOURCE const gf_word *
#define GF_LOAD(source, index) (source)[index]
#include "copy/conversion_kernel.h"

/* The arguments of the probe, and of the command's workloads, whose results are simple. */
typedef struct workload {
    uint32_t *out;
    const uint32_t *in;
    size_t count;
} workload;

typedef struct launch {
    command base;
    CUfunction function;
    gf_kernel_parameters parameters;
    workload simple;
    gf_recipe recipe;
    pthread_t thread;
    bool started;
    atomic_bool finished;
} launch;

static struct CUfunc_st {
    const char *name;
} functions[] = {{"gf_gather"}, {"gf_pump"}, {"compute"}, {"stream"}, {"gf_probe"}, {"gf_convert"}};

static void *run_kernel(void *argument)
{
    launch *work = argument;
    const workload *simple = &work->simple;
    if (work->function == &functions[0])
        gf_gather(work->parameters);
    else if (work->function == &functions[1])
        gf_pump(work->parameters);
    else if (work->function == &functions[4])
        gf_probe((unsigned char *)simple->out, (const unsigned char *)simple->in, simple->count);
    else if (work->function == &functions[3])
        memcpy(simple->out, simple->in, simple->count * sizeof(unit));
    for (size_t i = 0; work->function == &functions[2] && i < simple->count; i++)
        simple->out[i] = simple->in[i] + 1;
    for (gf_word i = 0; i < work->recipe.words && i < simple->count; i++)
        simple->out[i] = gf_result_word(work->recipe, simple->in, i);
    work->finished = true;
    return NULL;
}

static bool step_launch(command *base)
{
    launch *work = (launch *)base;
    if (work->function != &functions[1])
        return !run_kernel(work);
    if (!work->started)
        work->started = pthread_create(&work->thread, NULL, run_kernel, work) == 0;
    return work->finished;
}

static void retire_launch(command *base)
{
    launch *work = (launch *)base;
    abandoned = !work->finished;
    if (work->started)
        pthread_join(work->thread, NULL);
    abandoned = false;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared,
                        CUstream stream, void **arguments, void **extra)
{
    BEGIN(CALL_IN_CONTEXT);
    if (!blocks || !threads || blocks_y * blocks_z * threads_y * threads_z != 1 || shared || extra)
        return end_call(CUDA_ERROR_INVALID_VALUE);
    launch *work = new_command(sizeof *work, step_launch);
    work->base.retire = retire_launch;
    work->function = function;
    bool converts = strcmp(function->name, "gf_convert") == 0;
    if (converts)
        work->recipe = *(gf_recipe *)arguments[2];
    if (function < &functions[2])
        work->parameters = *(gf_kernel_parameters *)arguments[0];
    else
        work->simple = (workload){*(uint32_t **)arguments[0], *(uint32_t **)arguments[1],
                                  converts ? (size_t)blocks * threads : *(size_t *)arguments[2]};
    return end_call(enqueue(stream, &work->base));
}

/* The tests' own kernels stand for an application's, which come as machine code. */
static bool can_load(const char *ptx)
{
    const char *target = strstr(ptx, ".target sm_");
    unsigned newest = profile()->newest_ptx_target;
    return !newest || !strstr(ptx, ".entry gf_") ||
           strtoul(target + strlen(".target sm_"), NULL, 10) <= newest;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    BEGIN(CALL_IN_CONTEXT);
    wait_for_device();
    if (!can_load(image))
        return end_call(CUDA_ERROR_INVALID_PTX);
    *module = (CUmodule)image;
    standin.live_objects++;
    return end_call(CUDA_SUCCESS);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    BEGIN(CALL_IN_CONTEXT);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        *function = &functions[i];
        if (strcmp(name, functions[i].name) == 0 && strstr((const char *)module, name))
            return end_call(CUDA_SUCCESS);
    }
    return end_call(CUDA_ERROR_INVALID_VALUE);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    BEGIN(CALL_IN_CONTEXT);
    bool valid = function && attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT &&
                 value >= -1 && value <= 100;
    return end_call(valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuModuleUnload(CUmodule module)
{
    (void)module;
    BEGIN(CALL_CLEANUP);
    wait_for_device();
    standin.live_objects--;
    return end_call(CUDA_SUCCESS);
}
