/* Transfers on an attached OpenCL queue, between the application's kernels, beside the driver's own
 * calls in their place. Each kernel changes all that the transfer moves. */
#define CL_TARGET_OPENCL_VERSION 120
#include "../examples/check.h"
#include "support/timing.h"

#include <CL/cl.h>
#include <gpuferry/opencl.h>

#include <stdbool.h>
#include <string.h>

#define SIZE ((size_t)32 << 20)
#define WORDS (SIZE / 4)
#define PLACES 16 /* host addresses, which together pass the caches */
#define ROUNDS 31

extern const char workloads_cl[];

static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem memory;
static ferry_buffer *buffer;
static uint32_t *host;

static void must(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "%s failed\n", what);
        exit(EXIT_FAILURE);
    }
}

static void start_opencl(void)
{
    cl_platform_id platforms[8];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(8, platforms, &count);
    count = count < 8 ? count : 8;
    for (cl_uint i = 0; i < count && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL);
    for (cl_uint i = 0; i < count && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    must(device, "Finding an OpenCL device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    memory = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, NULL, NULL);
    cl_program program =
        clCreateProgramWithSource(context, 1, &(const char *){workloads_cl}, NULL, NULL);
    must(clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS, "clBuildProgram");
    kernel = clCreateKernel(program, "compute", NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &memory);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &memory);
    clSetKernelArg(kernel, 2, sizeof(cl_ulong), &(cl_ulong){WORDS});
}

/* Adds one to every word. */
static void launch(cl_uint turns)
{
    clSetKernelArg(kernel, 3, sizeof turns, &turns);
    must(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1 << 20}, NULL, 0, NULL, NULL) ==
             CL_SUCCESS,
         "A launch");
    clFlush(queue);
}

typedef struct times {
    double call[ROUNDS];
    double whole[ROUNDS];
} times;

/* With no `options` it is the driver's turn. */
static void take_turn(bool upload, bool behind_kernel, const ferry_copy_options *options,
                      times *taken, size_t round)
{
    static uint32_t turn;
    uint32_t *place = host + ++turn % PLACES * WORDS;
    uint32_t value = turn * 16;
    for (size_t i = 0; i < WORDS && upload; i++)
        place[i] = value;
    clEnqueueFillBuffer(queue, memory, upload ? &(uint32_t){0} : &value, 4, 0, SIZE, 0, NULL, NULL);
    clFinish(queue);

    ferry_ticket ticket = 0;
    double start = wall_clock();
    if (behind_kernel)
        launch(100);
    double called = wall_clock();
    if (options)
        check(upload ? ferry_upload(buffer, 0, place, SIZE, options, &ticket)
                     : ferry_download(place, buffer, 0, SIZE, options, &ticket));
    else if (upload)
        clEnqueueWriteBuffer(queue, memory, CL_FALSE, 0, SIZE, place, 0, NULL, NULL);
    else
        clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, SIZE, place, 0, NULL, NULL);
    taken->call[round] = wall_clock() - called;
    launch(0);
    if (ticket)
        check(ferry_wait(ticket, FERRY_FOREVER));
    clFinish(queue);
    taken->whole[round] = wall_clock() - start;

    if (upload)
        clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, SIZE, place, 0, NULL, NULL);
    uint32_t right = value + (upload || behind_kernel);
    must(place[0] == right && memcmp(place, place + 1, SIZE - 4) == 0, "The check of the bytes");
}

static void compare(const char *name, bool upload, bool behind_kernel, ferry_queue *on)
{
    ferry_copy_options options = {.struct_size = sizeof options, .queue = on};
    times theirs;
    times ours;
    for (size_t round = 0; round < ROUNDS; round++) {
        take_turn(upload, behind_kernel, NULL, &theirs, round);
        take_turn(upload, behind_kernel, &options, &ours, round);
    }
    double first_call = ours.call[0];
    printf("%-8s %-8s %-7s %6.2fx %9.0f us %9.0f us %9.0f us\n", name,
           upload ? "upload" : "download", behind_kernel ? "busy" : "idle",
           median(theirs.whole, ROUNDS) / median(ours.whole, ROUNDS),
           median(ours.call, ROUNDS) * 1e6, first_call * 1e6, median(theirs.call, ROUNDS) * 1e6);
}

int main(void)
{
    ferry_context *context = NULL;
    ferry_queue *in_line = NULL;
    ferry_queue_options options = {.struct_size = sizeof options, .flags = FERRY_QUEUE_INLINE};
    start_opencl();
    host = malloc(PLACES * SIZE);
    must(host, "malloc");
    memset(host, 1, PLACES * SIZE);
    check(ferry_opencl_attach(queue, NULL, &context));
    check(ferry_opencl_queue_create(context, queue, &options, &in_line));
    check(ferry_opencl_buffer_wrap(context, memory, &buffer));
    printf("%-25s %7s %12s %12s %12s\n", "32 MiB, and a kernel next", "Speed", "In the call",
           "The first", "The driver");
    for (int i = 0; i < 8; i++)
        compare(i < 4 ? "default" : "inline", i & 2, i & 1, i < 4 ? NULL : in_line);
    ferry_buffer_release(buffer);
    ferry_queue_release(in_line);
    check(ferry_close(context));
}
