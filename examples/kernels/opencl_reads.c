/* Attaches to an OpenCL program, and reads each round's result into a new address, beside a later
 * kernel that has nothing to do with it. */
#include "../check.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <gpuferry/opencl.h>

#define WORDS ((size_t)4 << 20)
#define ROUNDS 4

static const char *source = "kernel void produce(global uint *out, uint round) {"
                            "    out[get_global_id(0)] = get_global_id(0) + round;"
                            "}"
                            "kernel void unrelated(global uint *out) {"
                            "    for (uint i = 0; i < 20000000; i++)"
                            "        *out = *out * *out + i;"
                            "}";

typedef struct program {
    cl_context context;
    cl_command_queue queue;
    cl_program code;
    cl_kernel produce, unrelated;
    cl_mem result, other;
} program;

static void check_cl(cl_int code)
{
    if (code != CL_SUCCESS) {
        fprintf(stderr, "OpenCL failed with %d\n", code);
        exit(EXIT_FAILURE);
    }
}

/* What an OpenCL program has already. */
static program start_program(void)
{
    program own = {0};
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    check_cl(clGetPlatformIDs(1, &platform, NULL));
    check_cl(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    own.context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    own.queue = clCreateCommandQueue(own.context, device, 0, NULL);
    own.code = clCreateProgramWithSource(own.context, 1, &source, NULL, NULL);
    check_cl(clBuildProgram(own.code, 0, NULL, "", NULL, NULL));
    own.produce = clCreateKernel(own.code, "produce", NULL);
    own.unrelated = clCreateKernel(own.code, "unrelated", NULL);
    own.result = clCreateBuffer(own.context, 0, WORDS * sizeof(cl_uint), NULL, NULL);
    own.other = clCreateBuffer(own.context, 0, sizeof(cl_uint), NULL, NULL);
    check_cl(clSetKernelArg(own.produce, 0, sizeof(cl_mem), &own.result));
    check_cl(clSetKernelArg(own.unrelated, 0, sizeof(cl_mem), &own.other));
    return own;
}

static void end_program(const program *own)
{
    clFinish(own->queue);
    clReleaseMemObject(own->result);
    clReleaseMemObject(own->other);
    clReleaseKernel(own->produce);
    clReleaseKernel(own->unrelated);
    clReleaseProgram(own->code);
    clReleaseCommandQueue(own->queue);
    clReleaseContext(own->context);
}

static cl_event launch(const program *own, cl_kernel kernel, size_t items)
{
    cl_event event = NULL;
    check_cl(clEnqueueNDRangeKernel(own->queue, kernel, 1, NULL, &items, NULL, 0, NULL, &event));
    check_cl(clFlush(own->queue));
    return event;
}

int main(void)
{
    program own = start_program();
    ferry_context *context = NULL;
    ferry_buffer *result = NULL;
    ferry_queue *reads = NULL;
    check(ferry_opencl_attach(own.queue, NULL, &context));
    check(ferry_opencl_buffer_wrap(context, own.result, &result));
    check(ferry_queue_create(context, NULL, &reads));

    size_t wrong = 0;
    for (cl_uint round = 0; round < ROUNDS; round++) {
        check_cl(clSetKernelArg(own.produce, 1, sizeof round, &round));
        cl_event produced = launch(&own, own.produce, WORDS);
        cl_event unrelated = launch(&own, own.unrelated, 1);

        cl_uint *words = malloc(WORDS * sizeof *words);
        ferry_ticket ready = 0;
        ferry_ticket landed = 0;
        ferry_copy_options options = {
            .struct_size = sizeof options, .queue = reads, .after = &ready, .after_count = 1};
        check(ferry_opencl_ticket_from_event(context, produced, &ready));
        check(ferry_download(words, result, 0, WORDS * sizeof *words, &options, &landed));
        check(ferry_wait(landed, FERRY_FOREVER)); /* before the next round overwrites the result */

        cl_int state = CL_COMPLETE;
        clGetEventInfo(unrelated, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        printf("Round %u landed %s the unrelated kernel ended.\n", round,
               state == CL_COMPLETE ? "after" : "before");
        for (size_t i = 0; i < WORDS; i++)
            wrong += words[i] != i + round;
        free(words);
        clReleaseEvent(produced);
        clReleaseEvent(unrelated);
    }

    ferry_queue_release(reads);
    ferry_buffer_release(result);
    check(ferry_close(context));
    end_program(&own);
    printf("%zu words are wrong.\n", wrong);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
