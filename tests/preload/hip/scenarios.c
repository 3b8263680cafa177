/* Short HIP programs that check their own results. */
#include "hip/calls.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE (9 * MIB + 5)

#ifdef LINKED
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define DECLARE(name, parameters, arguments) hipError_t hip##name parameters;
CALLS(DECLARE)
#define ADDRESS(name, parameters, arguments) hip##name,
struct hip_calls hip = {CALLS(ADDRESS)};
#else
struct hip_calls hip;
#endif

static void *open_runtime(void)
{
    const char *names[] = {getenv("HIP_LIBRARY"), GF_HIP_LIBRARIES};
    void *runtime = NULL;
    for (size_t i = 0; i < COUNT(names) && !runtime; i++)
        runtime = names[i] ? dlopen(names[i], RTLD_NOW | RTLD_LOCAL) : NULL;
    EXPECT(runtime);
    return runtime;
}

static void find_by_symbol(void *runtime)
{
#define FIND(name, ...) hip.name = (__typeof__(hip.name))(uintptr_t)dlsym(runtime, "hip" #name);
    CALLS(FIND)
}

/* As Triton does. ROCm has had this call since 6.1. */
void look_up_functions(void)
{
    hipError_t (*find)(const char *, void *, int, uint64_t, int *) =
        (__typeof__(find))(uintptr_t)dlsym(open_runtime(), "hipGetProcAddress");
    find_by_symbol(open_runtime());
#define ASK(name, ...) \
    EXPECT(!find || find("hip" #name, &hip.name, 601, 0, &(int){0}) == hipSuccess);
    CALLS(ASK)
}

int start_runtime(void)
{
    int version = 0;
    if (!hip.Init)
        find_by_symbol(open_runtime());
    HIP(Init, 0);
    HIP(RuntimeGetVersion, &version);
    return GF_HIP_MAJOR(version);
}

hipStream_t new_stream(void)
{
    hipStream_t created = NULL;
    HIP(StreamCreateWithPriority, &created, hipStreamNonBlocking, 0);
    return created;
}

static unsigned char host[SIZE];
static hipStream_t stream;
static void *device;

static void start(void)
{
    start_runtime();
    stream = new_stream();
    HIP(Malloc, &device, SIZE);
}

/* As PyTorch copies. */
static void round_trip(void *memory, unsigned char value)
{
    HIP(MemcpyWithStream, memory, memset(host, value, SIZE), SIZE, hipMemcpyHostToDevice, stream);
    HIP(MemcpyWithStream, memset(host, 0, SIZE), memory, SIZE, hipMemcpyDeviceToHost, stream);
    EXPECT(is_all(host, value, SIZE));
}

static void round_trips(size_t count, size_t second)
{
    (void)second;
    start();
    for (size_t i = 0; i < count; i++)
        round_trip(device, (unsigned char)(i + 1));
    printf("%zu threads\n", gpuferry_threads());
}

/* The error and the stream are known only to the runtime that got the call. */
static void own_runtime(size_t first, size_t second)
{
    (void)first, (void)second;
    start();
    EXPECT(hip.Memcpy(NULL, host, 1, hipMemcpyHostToDevice) != hipSuccess);
    EXPECT(hip.GetLastError() != hipSuccess);
    round_trip(device, 1);
    HIP(StreamSynchronize, stream);
}

static void beyond_4_gib(void)
{
    char *large = NULL;
    HIP(Malloc, (void **)&large, 4096 * MIB + SIZE);
    round_trip(large + 4096 * MIB, 1);
    HIP(Free, large);
}

/* Each of these streams waits for what comes after the copies, and holds a hardware queue. */
static void copy_beside_held_streams(size_t count, int priority)
{
    atomic_uint *gate = NULL;
    HIP(HostMalloc, (void **)&gate, sizeof *gate, hipHostMallocCoherent);
    *gate = 0;
    hipStream_t held[4];
    for (size_t i = 0; i < count; i++)
        HIP(StreamCreateWithPriority, &held[i], 0, priority);
    for (size_t i = 0; i < count; i++)
        HIP(StreamWaitValue32, held[i], gate, 1, hipStreamWaitValueEq, UINT32_MAX);
    round_trip(device, 2);
    *gate = 1;
    EXPECT(hip.DeviceSynchronize() == hipSuccess);
}

/* A reset takes gpuferry's threads with it. */
static void reset(void)
{
    EXPECT(gpuferry_threads() > 0);
    EXPECT(hip.DeviceReset() == hipSuccess);
    for (int tries = 0; gpuferry_threads() > 0; tries++) /* a joined thread lingers in /proc */
        EXPECT(tries < 5000 && usleep(1000) == 0);
    start();
}

static void fork_a_worker(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(EXIT_SUCCESS);
    int status = 1;
    EXPECT(wait(&status) == child && status == 0);
    round_trip(device, 3);
}

static void *open_waiting_library(void *unused)
{
    (void)unused;
    EXPECT(dlopen(getenv("WAITING_LIBRARY"), RTLD_NOW));
    return NULL;
}

/* The dynamic linker holds its lock while a constructor runs, and this one waits for the copy. */
static void copy_beside_a_constructor(void *pinned)
{
    int ends[2];
    char text[16];
    pthread_t loader;
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    snprintf(text, sizeof text, "%d", ends[1]);
    setenv("WAITING_SOCKET", text, 1);
    EXPECT(pthread_create(&loader, NULL, open_waiting_library, NULL) == 0);
    EXPECT(read(ends[0], text, 1) == 1);
    HIP(Memcpy, pinned, device, SIZE, hipMemcpyDefault);
    close(ends[0]);
    pthread_join(loader, NULL);
}

/* One copy each that is pinned, small, 3D, the runtime's own, captured and after an error. */
static void leave_to_the_runtime(void)
{
    void *pinned = NULL;
    HIP(HostMalloc, &pinned, SIZE, 0);
    HIP(Memcpy, pinned, device, SIZE, hipMemcpyDefault);
    if (getenv("WAITING_LIBRARY"))
        copy_beside_a_constructor(pinned);
    HIP(Memcpy, host, device, 100, hipMemcpyDefault);

    struct {
        struct {
            void *array;
            size_t origin[3];
            void *address;
            size_t pitch, width, rows;
        } from, to;
        size_t extent[3];
        hipMemcpyKind kind;
    } box = {{NULL, {0}, device, KIB, KIB, KIB},
             {NULL, {0}, memset(host, 0, SIZE), KIB, KIB, KIB},
             {KIB, KIB, 5},
             hipMemcpyDeviceToHost};
    HIP(Memcpy3D, &box);
    EXPECT(is_all(host, 3, 5 * MIB));

    /* ROCm 5 passes this one on to hipMemcpyAsync(). */
    HIP(MemcpyPeerAsync, device, 0, host, 0, SIZE, stream);
    HIP(StreamSynchronize, stream);

    hipGraph_t graph = NULL;
    HIP(StreamBeginCapture, stream, 0);
    HIP(MemcpyAsync, memset(host, 4, SIZE), device, SIZE, hipMemcpyDeviceToHost, stream);
    HIP(StreamEndCapture, stream, &graph);
    EXPECT(is_all(host, 4, SIZE));

    EXPECT(hip.SetDevice(1000) != hipSuccess);
    HIP(Memcpy, host, device, SIZE, hipMemcpyDefault);
    hip.GetLastError();
}

/* All in one process, since the runtime is slow to start. */
static void tour(size_t has_4_gib, size_t second)
{
    (void)second;
    start();
    if (has_4_gib)
        beyond_4_gib();
    else
        round_trip(device, 1);
    reset();
    copy_beside_held_streams(1, 0); /* where gpuferry starts again */
    fork_a_worker();
    leave_to_the_runtime();
    copy_beside_held_streams(4, -1);
}

const scenario scenarios[] = {{"round-trips", round_trips},
                              {"own-runtime", own_runtime},
                              {"tour", tour},
                              {"random", run_random_program},
                              {0}};
