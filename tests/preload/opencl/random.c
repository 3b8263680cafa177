/* A seeded program of copies, kernels, events, queues, threads and contexts. It prints every code,
 * what each event says, and a hash of what each read leaves, which must not depend on timing. */
#include "opencl/calls.h"

#include <stdlib.h>
#include <string.h>

#define CONTEXTS 2
#define THREADS 3
#define STEPS 40

extern const char workloads_cl[];

typedef struct worker {
    uint64_t seed;
    size_t room;
    unsigned char *pageable;
    unsigned char *mapped;
    cl_mem pinned;
    cl_mem whole;
    cl_mem buffer; /* a part of that */
    cl_mem closed; /* to the host */
    cl_kernel kernel;
    cl_command_queue queues[2]; /* in order, and out of order */
    cl_command_queue queue;
    cl_event latest; /* which every command comes after */
    bool is_next;    /* in an in-order queue, so that no wait list is needed */
    FILE *log;
    char *text;
    size_t length;
} worker;

static size_t below(worker *self, size_t limit)
{
    return random_below(&self->seed, limit);
}

#define WAITS(self) (self)->is_next ? 0 : 1, (self)->is_next ? NULL : &(self)->latest

static void follow(worker *self, cl_event event)
{
    CL(clReleaseEvent(self->latest));
    self->latest = event;
    self->is_next = self->queue == self->queues[0];
}

static void change_queue(worker *self)
{
    CL(clFlush(self->queue));
    self->queue = self->queues[self->queue == self->queues[0]];
    self->is_next = false;
}

static void run_kernel(worker *self)
{
    size_t items = 1024;
    cl_event event = NULL;
    CL(clEnqueueNDRangeKernel(self->queue, self->kernel, 1, NULL, &items, &(size_t){64},
                              WAITS(self), &event));
    follow(self, event);
}

typedef enum fault {
    FAULT_NONE,
    FAULT_PAST_THE_END,
    FAULT_CLOSED_BUFFER,
    FAULT_WAIT_LIST,
    FAULTS
} fault;

typedef struct plan {
    unsigned char *host;
    bool upload;
    cl_bool blocking;
    fault flaw;
    cl_mem buffer;
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *event;
} plan;

static cl_int copy_flat(worker *self, const plan *how)
{
    size_t size = self->room / 8 + below(self, self->room / 2);
    unsigned char *host = how->host + below(self, self->room - size);
    size_t offset = below(self, self->room - size);
    offset = how->flaw == FAULT_PAST_THE_END ? self->room - size + 1 : offset;
    if (how->upload)
        return cl.EnqueueWriteBuffer(self->queue, how->buffer, how->blocking, offset, size, host,
                                     how->wait_count, how->waits, how->event);
    return cl.EnqueueReadBuffer(self->queue, how->buffer, how->blocking, offset, size, host,
                                how->wait_count, how->waits, how->event);
}

static cl_int copy_rectangle(worker *self, const plan *how)
{
    random_box box = choose_box(&self->seed, self->room, below(self, 2));
    size_t pitches[] = {box.device.pitch, box.device.pitch * box.device.rows, box.host.pitch,
                        box.host.pitch * box.host.rows};
    if (box.host.pitch == box.extent[0] && box.host.rows == box.extent[1])
        pitches[2] = pitches[3] = 0;       /* which mean the same */
    if (how->flaw == FAULT_PAST_THE_END) { /* by the last row or two */
        size_t rows = (box.extent[2] - 1) * box.device.rows + box.extent[1];
        box.device.origin[1] = self->room / box.device.pitch + 2 - rows;
        box.device.origin[2] = 0;
    }
    if (how->upload)
        return cl.EnqueueWriteBufferRect(self->queue, how->buffer, how->blocking, box.device.origin,
                                         box.host.origin, box.extent, pitches[0], pitches[1],
                                         pitches[2], pitches[3], how->host, how->wait_count,
                                         how->waits, how->event);
    return cl.EnqueueReadBufferRect(self->queue, how->buffer, how->blocking, box.device.origin,
                                    box.host.origin, box.extent, pitches[0], pitches[1], pitches[2],
                                    pitches[3], how->host, how->wait_count, how->waits, how->event);
}

static void log_event(worker *self, cl_event event)
{
    cl_command_type type = 0;
    cl_command_queue queue = NULL;
    cl_int status = 0;
    CL(clWaitForEvents(1, &event));
    CL(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    CL(clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, NULL));
    CL(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    bool is_ordered = true;
    for (cl_profiling_info name = CL_PROFILING_COMMAND_QUEUED; name < CL_PROFILING_COMMAND_END;
         name++)
        is_ordered &= time_of(event, name) <= time_of(event, name + 1);
    fprintf(self->log, "event: type %x, same queue %d, status %d, times in order %d\n", type,
            queue == self->queue, status, is_ordered);
}

static void copy_and_log(worker *self)
{
    cl_event event = NULL;
    plan how = {.host = below(self, 6) ? self->pageable : self->mapped};
    how.upload = below(self, 2);
    how.blocking = (cl_bool)below(self, 2);
    how.flaw = below(self, 6) ? FAULT_NONE : (fault)below(self, FAULTS);
    how.buffer = how.flaw == FAULT_CLOSED_BUFFER ? self->closed : self->buffer;
    how.wait_count = !self->is_next || how.flaw == FAULT_WAIT_LIST;
    how.waits = self->is_next || how.flaw == FAULT_WAIT_LIST ? NULL : &self->latest;
    how.event = self->is_next && below(self, 2) ? NULL : &event;
    if (how.upload)
        fill_randomly(how.host, self->room, &self->seed);
    bool is_flat = below(self, 2);
    cl_int result = (is_flat ? copy_flat : copy_rectangle)(self, &how);
    if (event) {
        log_event(self, event);
        follow(self, event);
    } else if (!how.blocking || how.upload) {
        CL(clFinish(self->queue));
    }
    fprintf(self->log, "flat %d, upload %d, blocking %u, fault %d: code %d, hash %llx\n", is_flat,
            how.upload, how.blocking, how.flaw, result, hash_of(how.host, self->room));
}

static void *work(void *argument)
{
    worker *self = argument;
    for (int step = 0; step < STEPS; step++) {
        size_t action = below(self, 10);
        if (action < 1)
            change_queue(self);
        else if (action < 5)
            run_kernel(self);
        else
            copy_and_log(self);
    }
    return NULL;
}

static void begin(worker *self, cl_context context, cl_program program, uint64_t seed, size_t room)
{
    *self = (worker){.seed = seed,
                     .room = room,
                     .pageable = calloc(room, 1),
                     .pinned = create_buffer(context, CL_MEM_ALLOC_HOST_PTR, room),
                     .whole = create_buffer(context, 0, room + 4 * KIB),
                     .closed = create_buffer(context, CL_MEM_HOST_NO_ACCESS, room),
                     .kernel = clCreateKernel(program, "compute", NULL),
                     .queues = {create_queue(context, false), create_queue(context, true)}};
    self->log = open_memstream(&self->text, &self->length);
    self->queue = self->queues[0];
    if (below(self, 2))
        self->buffer = clCreateSubBuffer(self->whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                         &(cl_buffer_region){4 * KIB, room}, NULL);
    else
        self->buffer = create_buffer(context, 0, room);
    self->mapped = cl.EnqueueMapBuffer(self->queue, self->pinned, CL_TRUE,
                                       CL_MAP_READ | CL_MAP_WRITE, 0, room, 0, NULL, NULL, NULL);
    memset(self->mapped, 0, room);
    CL(clSetKernelArg(self->kernel, 0, sizeof(cl_mem), &self->buffer));
    CL(clSetKernelArg(self->kernel, 1, sizeof(cl_mem), &self->buffer));
    CL(clSetKernelArg(self->kernel, 2, sizeof(cl_ulong), &(cl_ulong){room / 4}));
    CL(clSetKernelArg(self->kernel, 3, sizeof(cl_uint), &(cl_uint){1}));
    CL(clEnqueueFillBuffer(self->queue, self->buffer, &(cl_uint){0}, 4, 0, room, 0, NULL,
                           &self->latest));
}

static void end(worker *self)
{
    CL(cl.EnqueueReadBuffer(self->queue, self->buffer, CL_TRUE, 0, self->room, self->mapped,
                            WAITS(self), NULL));
    fclose(self->log);
    printf("%sdevice: %llx\n", self->text, hash_of(self->mapped, self->room));
    CL(cl.EnqueueUnmapMemObject(self->queue, self->pinned, self->mapped, 0, NULL, NULL));
    CL(clFinish(self->queue));
    const cl_mem buffers[] = {self->pinned, self->buffer, self->whole, self->closed};
    for (size_t i = 0; i < COUNT(buffers); i++)
        CL(clReleaseMemObject(buffers[i]));
    CL(clReleaseKernel(self->kernel));
    CL(clReleaseEvent(self->latest));
    CL(cl.ReleaseCommandQueue(self->queues[0]));
    CL(cl.ReleaseCommandQueue(self->queues[1]));
    free(self->text);
    free(self->pageable);
}

void run_random_program(size_t seed, size_t room)
{
    uint64_t state = seed;
    cl_device_id device = choose_device();
    for (int turn = 0; turn < CONTEXTS; turn++) {
        const char *source = workloads_cl;
        cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
        CL(clBuildProgram(program, 1, &device, "", NULL, NULL));
        worker workers[THREADS];
        for (size_t i = 0; i < THREADS; i++)
            begin(&workers[i], context, program, random_below(&state, SIZE_MAX), room);
        run_threads(work, workers, THREADS, sizeof *workers);
        for (size_t i = 0; i < THREADS; i++)
            end(&workers[i]);
        CL(clReleaseProgram(program));
        CL(cl.ReleaseContext(context));
    }
}
