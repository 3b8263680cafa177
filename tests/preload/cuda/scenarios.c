/* Short CUDA programs that check their own results. */
#include "cuda/calls.h"
#include "program.h"
#include "standin/cuda/control.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE (9 * MIB + 5)

#pragma weak cuMemcpyBatchAsync
#pragma weak cuMemcpyBatchAsync_v2
#pragma weak cuMemcpy3DBatchAsync_v2
#define LINKED(name, suffix, ...) cu##name##suffix,
struct hooked_calls cu = {HOOKED_CALLS(LINKED)};

/* As the CUDA runtime does. */
void look_up_functions(void)
{
    __typeof__(cuGetProcAddress_v2) *find =
        (__typeof__(find))(uintptr_t)dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    CU(find("cuGetProcAddress", (void *)&find, 12000, 0, NULL));
#define FIND(name, suffix, version, per_thread, parameters)                                     \
    if (find("cu" #name, (void *)&cu.name##suffix, version, (per_thread)*RUN_PER_THREAD_STREAM, \
             NULL) != CUDA_SUCCESS)                                                             \
        cu.name##suffix = NULL;
    HOOKED_CALLS(FIND)
    CUresult (*future)(void) = NULL;
    if (find("cuMemcpyAsync", (void *)&future, 99000, 0, NULL) == CUDA_SUCCESS && future)
        EXPECT(future() == CUDA_ERROR_NOT_SUPPORTED);
}

static unsigned char host[SIZE];
static CUcontext context;
static CUstream stream;
static CUdeviceptr device;

static void start_in_context(void)
{
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CU(cuMemAlloc_v2(&device, SIZE));
}

static void start(void)
{
    CU(cuInit(0));
    CU(cuDevicePrimaryCtxRetain(&context, 0));
    CU(cuCtxPushCurrent_v2(context));
    start_in_context();
}

static void round_trip(unsigned char value, size_t size)
{
    CU(cu.MemcpyHtoDAsync_v2(device, memset(host, value, size), size, stream));
    CU(cu.MemcpyDtoHAsync_v2(memset(host, 0, size), device, size, stream));
    CU(cuStreamSynchronize(stream));
    EXPECT(is_all(host, value, size));
}

/* 3 large pageable downloads, 2 such uploads, 2 large pinned copies and a small one. */
static void flat(size_t first, size_t second)
{
    (void)first, (void)second;
    /* The next definition after this program's is the preloaded one, if there is one. */
    EXPECT((uintptr_t)dlsym(RTLD_NEXT, "cuMemcpyAsync") == (uintptr_t)cuMemcpyAsync);
    start();
    void *pinned = NULL;
    CU(cuMemHostAlloc(&pinned, SIZE, 0));

    CU(cuMemsetD8Async(device, 1, SIZE, stream));
    CU(cu.MemcpyDtoHAsync_v2(host, device, SIZE, stream));
    EXPECT(is_all(host, 1, SIZE));

    /* The source is reused at once, and the upload comes out on top of the work before it. */
    CU(cuMemsetD8Async(device, 2, SIZE, CU_STREAM_PER_THREAD));
    CU(cu.MemcpyAsync_ptsz(device, (uintptr_t)memset(host, 3, SIZE), SIZE, NULL));
    CU(cu.MemcpyAsync_ptsz((uintptr_t)memset(host, 4, SIZE), device, SIZE, NULL));
    EXPECT(is_all(host, 3, SIZE));

    CU(cu.MemcpyHtoD_v2(device, memset(host, 5, SIZE), SIZE));
    CU(cu.MemcpyDtoH_v2(pinned, device, SIZE));
    EXPECT(is_all(pinned, 5, SIZE));
    CU(cu.MemcpyHtoD_v2(device, memset(pinned, 6, SIZE), SIZE));
    CU(cu.MemcpyDtoHAsync_v2(host, device, SIZE, NULL));
    EXPECT(is_all(host, 6, SIZE));
    CU(cu.MemcpyHtoD_v2(device, host, 100));

    EXPECT(cu.MemcpyDtoHAsync_v2(memset(host, 7, SIZE), device + SIZE / 2, SIZE, stream) ==
           CUDA_ERROR_INVALID_VALUE);
    EXPECT(is_all(host, 7, SIZE));
}

static void round_trips(size_t count, size_t size)
{
    start();
    for (size_t i = 0; i < count; i++)
        round_trip((unsigned char)(i + 1), size);
    printf("%zu threads\n", gpuferry_threads());
}

static void downloads(size_t count, size_t size)
{
    start();
    CU(cuMemsetD8Async(device, 1, SIZE, NULL));
    memset(host, 0, SIZE);
    for (size_t i = 0; i < count; i++)
        CU(cu.MemcpyDtoH_v2(host, device, size));
    EXPECT(is_all(host, 1, size));
}

/* As programs do that load the driver themselves. */
static void downloads_by_symbol(size_t count, size_t size)
{
    cu.MemcpyDtoH_v2 = (__typeof__(cu.MemcpyDtoH_v2))(uintptr_t)dlsym(
        dlopen("libcuda.so.1", RTLD_NOW), "cuMemcpyDtoH_v2");
    downloads(count, size);
}

/* Each way of ending a context takes gpuferry's threads with it. */
static void contexts(size_t first, size_t second)
{
    (void)first, (void)second;
    CU(cuInit(0));
    for (int way = 0; way < 3; way++) {
        CU(way == 0 ? cuCtxCreate_v2(&context, 0, 0) : cuDevicePrimaryCtxRetain(&context, 0));
        if (way > 0)
            CU(cuCtxPushCurrent_v2(context));
        start_in_context();
        round_trip(1, SIZE);
        if (way == 1) { /* a release that is not the last ends nothing */
            CU(cuDevicePrimaryCtxRetain(&context, 0));
            CU(cu.DevicePrimaryCtxRelease_v2(0));
        }
        EXPECT(gpuferry_threads() > 0);
        if (way > 0)
            CU(cuCtxPopCurrent_v2(&context));
        CU(way == 0   ? cu.CtxDestroy_v2(context)
           : way == 1 ? cu.DevicePrimaryCtxRelease_v2(0)
                      : cu.DevicePrimaryCtxReset_v2(0));
        for (int tries = 0; gpuferry_threads() > 0; tries++) /* a joined thread lingers in /proc */
            EXPECT(tries < 5000 && usleep(1000) == 0);
    }
}

/* Uploads behind work that the program lets go only afterwards. */
static void gated(size_t count, size_t size)
{
    start();
    void *gate = NULL;
    CU(cuMemHostAlloc(&gate, sizeof(uint32_t), 0));
    *(atomic_uint *)gate = 0;
    for (unsigned turn = 1; turn <= count; turn++) {
        CU(cuStreamWaitValue32_v2(stream, (uintptr_t)gate, turn, CU_STREAM_WAIT_VALUE_GEQ));
        CU(cuMemsetD8Async(device, 0, size, stream));
        CU(cu.MemcpyHtoDAsync_v2(device, memset(host, (int)turn, size), size, stream));
        *(atomic_uint *)gate = turn;
        CU(cu.MemcpyDtoHAsync_v2(memset(host, 0, size), device, size, stream));
        EXPECT(is_all(host, (unsigned char)turn, size));
    }
}

/* As a data loader's workers do. */
static void forks(size_t first, size_t second)
{
    (void)first, (void)second;
    for (int turn = 0; turn < 2; turn++) {
        pid_t child = fork();
        if (child == 0) {
            if (turn == 0) /* before the parent has used CUDA, a child can */
                start(), round_trip(1, SIZE);
            exit(EXIT_SUCCESS);
        }
        int status = 1;
        EXPECT(wait(&status) == child && status == 0);
        if (turn == 0)
            start();
        round_trip(2, SIZE);
    }
}

static atomic_bool has_finished;

static void await_finish(void)
{
    while (!has_finished)
        usleep(1000);
}

/* The stand-in's memory can be watched. A driver that is being timed copies less than this. */
static void *exit_during_upload(void *unused)
{
    (void)unused;
    while (((volatile unsigned char *)(uintptr_t)device)[SIZE / 2] != 1)
        usleep(100);
    exit(EXIT_SUCCESS);
}

/* A handler waits for a thread that is still copying, as the destructor of a pool does. */
static void exit_while_copying(size_t first, size_t second)
{
    (void)first, (void)second;
    pthread_t thread;
    start();
    CU(cu.MemcpyHtoD_v2(device + SIZE / 2, host, 1));
    atexit(await_finish);
    EXPECT(pthread_create(&thread, NULL, exit_during_upload, NULL) == 0);
    CU(cu.MemcpyHtoD_v2(device, memset(host, 1, SIZE), SIZE));
    unsigned char *memory = memset((void *)(uintptr_t)device, 2, SIZE);
    CU(cuCtxSynchronize());
    EXPECT(is_all(memory, 2, SIZE));
    has_finished = true;
    pthread_join(thread, NULL);
}

/* One batch of boxes. */
static void boxes(size_t first, size_t second)
{
    (void)first, (void)second;
    start();
    const uint64_t pointer = 1;
    batched_box box = {{pointer, (uintptr_t)memset(host, 8, SIZE), 0, 0, 0, pointer, device},
                       1024,
                       1024,
                       5,
                       CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
                       0};
    CU(cu.Memcpy3DBatchAsync_v2(1, &box, 0, stream));
    CU(cuStreamSynchronize(stream));
    CU(cu.MemcpyDtoH_v2(memset(host, 0, SIZE), device + 5 * MIB - 100, 100));
    EXPECT(is_all(host, 8, 100));
}

/* Loading a kernel would wait for the device, where one may be waiting for the copy. */
static void shapes(size_t count, size_t second)
{
    (void)second;
    uint64_t seed = 1;
    start();
    for (size_t i = 0; i < count; i++) {
        random_box box = choose_box(&seed, 2 * MIB, i % 2);
        CU(cu.Memcpy3D_v2(&(CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                           .srcDevice = device,
                                           .srcPitch = box.device.pitch,
                                           .srcHeight = box.device.rows,
                                           .dstMemoryType = CU_MEMORYTYPE_HOST,
                                           .dstHost = host,
                                           .dstPitch = box.host.pitch,
                                           .dstHeight = box.host.rows,
                                           .WidthInBytes = box.extent[0],
                                           .Height = box.extent[1],
                                           .Depth = box.extent[2]}));
    }
    const cuda_standin_control *standin = dlsym(RTLD_DEFAULT, "cuda_standin");
    EXPECT(standin->device_waits() == 0);
}

const scenario scenarios[] = {{"shapes", shapes},
                              {"flat", flat},
                              {"round-trips", round_trips},
                              {"downloads", downloads},
                              {"downloads-by-symbol", downloads_by_symbol},
                              {"contexts", contexts},
                              {"gated", gated},
                              {"forks", forks},
                              {"exit-while-copying", exit_while_copying},
                              {"boxes", boxes},
                              {"random", run_random_program},
                              {0}};
