/* Short OpenCL programs that check their own results. */
#include "opencl/calls.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SIZE (9 * MIB + 5)

#define LINKED(name) cl##name,
struct hooked_calls cl = {HOOKED_CALLS(LINKED)};

void look_up_functions(void)
{
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
#define FIND(name) cl.name = (__typeof__(cl.name))(uintptr_t)dlsym(loader, "cl" #name);
    HOOKED_CALLS(FIND)
}

cl_device_id choose_device(void)
{
    cl_platform_id platforms[8];
    cl_uint count = 0;
    cl_device_id device = NULL;
    CL(clGetPlatformIDs(COUNT(platforms), platforms, &count));
    EXPECT(count > 0);
    for (cl_uint i = 0; i < 2 * count && !device; i++)
        clGetDeviceIDs(platforms[i % count], i < count ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ALL, 1,
                       &device, NULL);
    EXPECT(device);
    return device;
}

cl_command_queue create_queue(cl_context context, bool out_of_order)
{
    cl_command_queue queue = clCreateCommandQueue(
        context, choose_device(),
        CL_QUEUE_PROFILING_ENABLE | (out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0),
        NULL);
    EXPECT(queue);
    return queue;
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size)
{
    cl_mem buffer = clCreateBuffer(context, flags, size, NULL, NULL);
    EXPECT(buffer);
    return buffer;
}

cl_ulong time_of(cl_event event, cl_profiling_info name)
{
    cl_ulong time = 0;
    CL(cl.GetEventProfilingInfo(event, name, sizeof time, &time, NULL));
    return time;
}

static unsigned char host[SIZE];
static cl_context context;
static cl_command_queue queue;
static cl_mem buffer;

static void start(bool out_of_order)
{
    cl_device_id device = choose_device();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = create_queue(context, out_of_order);
    buffer = create_buffer(context, 0, SIZE);
}

static void round_trip(unsigned char *memory, unsigned char value, size_t size)
{
    CL(cl.EnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, memset(memory, value, size), 0, NULL,
                             NULL));
    CL(cl.EnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, memset(memory, 0, size), 0, NULL,
                            NULL));
    EXPECT(is_all(memory, value, size));
}

/* A large pageable round trip, one through mapped memory, and a small one. */
static void flat(size_t first, size_t second)
{
    (void)first, (void)second;
    start(false);
    round_trip(host, 1, SIZE);
    cl_mem pinned = create_buffer(context, CL_MEM_ALLOC_HOST_PTR, SIZE);
    unsigned char *mapped = cl.EnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                                0, SIZE, 0, NULL, NULL, NULL);
    round_trip(mapped + 5, 2, SIZE - 5);
    round_trip(host, 3, 100);
}

/* The seven writes come to just under what gpuferry starts at. */
static void reads(size_t count, size_t blocking)
{
    start(false);
    memset(host, 1, SIZE);
    for (int i = 0; i < 7; i++)
        CL(cl.EnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, SIZE, host, 0, NULL, NULL));
    CL(clFinish(queue));
    for (size_t i = 0; i < count; i++) {
        CL(cl.EnqueueReadBuffer(queue, buffer, (cl_bool)blocking, 0, SIZE, memset(host, 0, SIZE), 0,
                                NULL, NULL));
        CL(clFinish(queue));
        EXPECT(is_all(host, 1, SIZE));
    }
}

/* Prints the longest share of a read's call that its event covers. */
static void profile(size_t count, size_t second)
{
    (void)second;
    start(false);
    round_trip(host, 1, SIZE);
    double longest = 0;
    for (size_t i = 0; i < count; i++) {
        struct timespec times[2];
        cl_event event = NULL;
        clock_gettime(CLOCK_MONOTONIC, &times[0]);
        CL(cl.EnqueueReadBuffer(queue, buffer, CL_TRUE, 0, SIZE, host, 0, NULL, &event));
        clock_gettime(CLOCK_MONOTONIC, &times[1]);
        double share = (double)(time_of(event, CL_PROFILING_COMMAND_END) -
                                time_of(event, CL_PROFILING_COMMAND_START)) /
                       ((double)(times[1].tv_sec - times[0].tv_sec) * 1e9 +
                        (double)(times[1].tv_nsec - times[0].tv_nsec));
        longest = share > longest ? share : longest;
        CL(clReleaseEvent(event));
    }
    printf("%f\n", longest);
}

/* A write and a read wait for an event that the program sets only after both calls. */
static void gated(size_t out_of_order, size_t second)
{
    (void)second;
    static unsigned char back[SIZE];
    start(out_of_order);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event written = NULL;
    cl_event read = NULL;
    CL(cl.EnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, SIZE, memset(host, 4, SIZE), 1, &gate,
                             &written));
    CL(cl.EnqueueReadBuffer(queue, buffer, CL_FALSE, 0, SIZE, back, out_of_order ? 1 : 0,
                            out_of_order ? &written : NULL, &read));
    CL(clSetUserEventStatus(gate, CL_COMPLETE));
    CL(clWaitForEvents(1, &read));
    EXPECT(is_all(back, 4, SIZE));
}

/* Prints what becomes of a read whose wait list fails after the call. */
static void cancelled(size_t out_of_order, size_t second)
{
    (void)second;
    start(out_of_order);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event read = NULL;
    cl_int status = 0;
    CL(cl.EnqueueReadBuffer(queue, buffer, CL_FALSE, 0, SIZE, memset(host, 5, SIZE), 1, &gate,
                            &read));
    CL(clSetUserEventStatus(gate, -1));
    cl_int result = clWaitForEvents(1, &read);
    CL(clGetEventInfo(read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    printf("code %d, failed %d, untouched %d\n", result, status < 0, is_all(host, 5, SIZE));
}

/* Prints the codes for the left half of some rows, and for the right half of the last ones. */
static void corners(size_t first, size_t second)
{
    (void)first, (void)second;
    const size_t pitch = 8 * KIB;
    const size_t region[] = {pitch / 2, SIZE / pitch, 1};
    start(false);
    for (size_t x = 0; x < pitch; x += pitch / 2)
        printf("%d\n",
               cl.EnqueueReadBufferRect(queue, buffer, CL_TRUE, (size_t[3]){x}, (size_t[3]){0},
                                        region, pitch, 0, 0, 0, host, 0, NULL, NULL));
}

static void await_no_threads(void)
{
    for (int tries = 0; gpuferry_threads() > 0; tries++)
        EXPECT(tries < 10000 && usleep(1000) == 0);
}

static void CL_CALLBACK release_all(cl_event event, cl_int status, void *done)
{
    (void)event, (void)status;
    CL(cl.ReleaseCommandQueue(queue));
    CL(cl.ReleaseContext(context));
    *(atomic_bool *)done = true;
}

/* gpuferry stays while the program can still copy, and goes with the last reference. */
static void contexts(size_t first, size_t second)
{
    (void)first, (void)second;
    start(false);
    round_trip(host, 1, SIZE);
    CL(cl.ReleaseCommandQueue(queue));
    CL(cl.RetainContext(context));
    CL(cl.ReleaseContext(context));
    EXPECT(gpuferry_threads() > 0);
    CL(cl.ReleaseContext(context));
    await_no_threads();

    start(false);
    CL(cl.ReleaseContext(context)); /* which lives on in its queue */
    round_trip(host, 2, SIZE);
    CL(cl.RetainCommandQueue(queue));
    CL(cl.ReleaseCommandQueue(queue));
    EXPECT(gpuferry_threads() > 0);
    CL(cl.ReleaseCommandQueue(queue));
    await_no_threads();

    start(false);
    round_trip(host, 3, SIZE);
    static atomic_bool done;
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event marker = NULL;
    CL(clEnqueueMarkerWithWaitList(queue, 1, &gate, &marker));
    CL(clSetEventCallback(marker, CL_COMPLETE, release_all, &done));
    CL(clFlush(queue));
    CL(clSetUserEventStatus(gate, CL_COMPLETE));
    while (!done)
        usleep(1000);
    await_no_threads();
}

/* Prints the threads after each of some contexts that a cache would keep. */
static void kept_contexts(size_t count, size_t second)
{
    (void)second;
    for (size_t i = 0; i < count; i++) {
        start(false);
        buffer = create_buffer(context, CL_MEM_ALLOC_HOST_PTR, SIZE);
        round_trip(host, 1, SIZE);
        CL(cl.ReleaseCommandQueue(queue));
        printf("%zu\n", gpuferry_threads());
    }
}

const scenario scenarios[] = {{"cancelled", cancelled},
                              {"kept-contexts", kept_contexts},
                              {"corners", corners},
                              {"flat", flat},
                              {"reads", reads},
                              {"profile", profile},
                              {"gated", gated},
                              {"contexts", contexts},
                              {"random", run_random_program},
                              {0}};
