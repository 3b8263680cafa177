/* A seeded program of copies, kernels, events, captures, threads and contexts. It prints every code
 * and a hash of what each download leaves, which must not depend on timing. */
#include "cuda/calls.h"
#include "program.h"

#include <stdlib.h>
#include <string.h>

#define CONTEXTS 3
#define THREADS 3
#define STEPS 40
#define MOST_PIECES 5

extern const char workloads_ptx[];

typedef struct worker {
    uint64_t seed;
    size_t room;
    unsigned char *pageable;
    unsigned char *pinned;
    CUdeviceptr device;
    CUdeviceptr spare;
    CUstream streams[3]; /* the last is the null stream */
    CUstream stream;     /* the one that has the latest work */
    CUevent event;
    FILE *log;
    char *text;
    size_t length;
} worker;

static CUcontext context;
static CUfunction kernel;

static size_t below(worker *self, size_t limit)
{
    return random_below(&self->seed, limit);
}

static void move_to(worker *self, CUstream stream)
{
    CU(cuEventRecord(self->event, self->stream));
    CU(cuStreamWaitEvent(stream, self->event, 0));
    self->stream = stream;
}

static void run_kernel(worker *self)
{
    size_t words = self->room / 4;
    unsigned turns = 100;
    void *arguments[] = {&self->device, &self->device, &words, &turns};
    for (size_t i = below(self, 3); i < 3; i++)
        CU(cuLaunchKernel(kernel, 64, 1, 1, 256, 1, 1, 0, self->stream, arguments, NULL));
}

/* One copy. A blocking one is on the null stream, and a faulty one must be refused. */
typedef struct plan {
    unsigned char *host;
    bool upload;
    bool blocking;
    bool faulty;
} plan;

static CUresult copy_flat(worker *self, const plan *how)
{
    size_t size = self->room / 8 + below(self, self->room / 2);
    unsigned char *host = how->host + below(self, self->room - size);
    CUdeviceptr device =
        self->device + (how->faulty ? self->room - size + 1 : below(self, self->room - size));
    CUdeviceptr dst = how->upload ? device : (uintptr_t)host;
    CUdeviceptr src = how->upload ? (uintptr_t)host : device;
    if (below(self, 2))
        return how->blocking ? cu.Memcpy(dst, src, size)
                             : cu.MemcpyAsync(dst, src, size, self->stream);
    if (how->upload)
        return how->blocking ? cu.MemcpyHtoD_v2(device, host, size)
                             : cu.MemcpyHtoDAsync_v2(device, host, size, self->stream);
    return how->blocking ? cu.MemcpyDtoH_v2(host, device, size)
                         : cu.MemcpyDtoHAsync_v2(host, device, size, self->stream);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): member names */
#define SIDE(end, is_device, place)                                                            \
    .end##XInBytes = place->origin[0], .end##Y = place->origin[1], .end##Pitch = place->pitch, \
    .end##MemoryType = (is_device) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,                \
    .end##Device = self->device, .end##Host = how->host
/* NOLINTEND(bugprone-macro-parentheses) */

static CUresult copy_box(worker *self, const plan *how)
{
    bool has_depth = below(self, 2);
    random_box box = choose_box(&self->seed, self->room, has_depth);
    /* Both faults leave the box's first bytes a valid copy. */
    if (how->faulty && has_depth)
        box.host.rows = box.host.origin[1] + box.extent[1] - 1;
    else if (how->faulty)
        box.host.pitch = box.host.origin[0] + box.extent[0] - 1;
    const struct box_place *to = how->upload ? &box.device : &box.host;
    const struct box_place *from = how->upload ? &box.host : &box.device;
    CUDA_MEMCPY2D rows = {SIDE(dst, how->upload, to), SIDE(src, !how->upload, from),
                          .WidthInBytes = box.extent[0], .Height = box.extent[1]};
    CUDA_MEMCPY3D slices = {
        SIDE(dst, how->upload, to),    SIDE(src, !how->upload, from), .dstZ = to->origin[2],
        .dstHeight = to->rows,         .srcZ = from->origin[2],       .srcHeight = from->rows,
        .WidthInBytes = box.extent[0], .Height = box.extent[1],       .Depth = box.extent[2]};
    if (has_depth)
        return how->blocking ? cu.Memcpy3D_v2(&slices) : cu.Memcpy3DAsync_v2(&slices, self->stream);
    return how->blocking ? cu.Memcpy2D_v2(&rows) : cu.Memcpy2DAsync_v2(&rows, self->stream);
}

static CUresult copy_batch(worker *self, const plan *how)
{
    size_t count = 2 + below(self, MOST_PIECES - 1);
    size_t share = self->room / count;
    CUdeviceptr hosts[MOST_PIECES];
    CUdeviceptr devices[MOST_PIECES];
    size_t sizes[MOST_PIECES];
    for (size_t i = 0; i < count; i++) {
        sizes[i] = 1 + below(self, share - 1);
        hosts[i] = (uintptr_t)how->host + i * share + below(self, share - sizes[i]);
        devices[i] = self->device + (count - 1 - i) * share + below(self, share - sizes[i]);
    }
    CUmemcpyAttributes attributes[] = {
        {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM},
        {.srcAccessOrder = how->faulty ? 0 : CU_MEMCPY_SRC_ACCESS_ORDER_STREAM}};
    size_t starts[] = {0, 1};
    size_t failed = 0;
    CUdeviceptr *dsts = how->upload ? devices : hosts;
    CUdeviceptr *srcs = how->upload ? hosts : devices;
    CUresult result = CUDA_ERROR_NOT_SUPPORTED;
    if (below(self, 2) && cu.MemcpyBatchAsync_v2)
        result =
            cu.MemcpyBatchAsync_v2(dsts, srcs, sizes, count, attributes, starts, 2, self->stream);
    else if (cu.MemcpyBatchAsync)
        result = cu.MemcpyBatchAsync(dsts, srcs, sizes, count, attributes, starts, 2, &failed,
                                     self->stream);
    CU(cuStreamSynchronize(self->stream)); /* the sources are read in the stream's order */
    return result;
}

static void copy_and_log(worker *self)
{
    static CUresult (*const kinds[])(worker *, const plan *) = {copy_flat, copy_box, copy_batch};
    size_t kind = below(self, COUNT(kinds));
    plan how = {.host = below(self, 6) ? self->pageable : self->pinned};
    how.upload = below(self, 2);
    how.blocking = below(self, 3) == 0 && kinds[kind] != copy_batch;
    how.faulty = below(self, 8) == 0;
    if (how.blocking)
        move_to(self, NULL);
    if (how.upload)
        fill_randomly(how.host, self->room, &self->seed);
    CUresult result = kinds[kind](self, &how);
    if (how.host == self->pinned || (!how.upload && !how.blocking))
        CU(cuStreamSynchronize(self->stream));
    fprintf(self->log, "kind %zu, upload %d, blocking %d, faulty %d: code %u, hash %llx\n", kind,
            how.upload, how.blocking, how.faulty, result, hash_of(how.host, self->room));
}

static void *work(void *argument)
{
    worker *self = argument;
    CU(cuCtxPushCurrent_v2(context));
    for (int step = 0; step < STEPS; step++) {
        size_t action = below(self, 10);
        if (action < 1)
            move_to(self, self->streams[below(self, COUNT(self->streams))]);
        else if (action < 2)
            CU(cu.MemcpyAsync(self->spare, self->device, self->room, self->stream));
        else if (action < 5)
            run_kernel(self);
        else
            copy_and_log(self);
    }
    move_to(self, self->streams[0]);
    return NULL;
}

/* These calls are all allowed while another thread captures. */
static void *work_beside_capture(void *argument)
{
    worker *self = argument;
    CU(cuCtxPushCurrent_v2(context));
    for (int step = 0; step < 4; step++) {
        run_kernel(self);
        plan how = {.host = self->pageable, .upload = below(self, 2)};
        fprintf(self->log, "beside a capture: code %u\n", copy_flat(self, &how));
    }
    return NULL;
}

static void capture_beside(worker *workers)
{
    const CUstreamCaptureMode global = 0;
    CUstream stream = NULL;
    CUgraph graph = NULL;
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CU(cuStreamBeginCapture_v2(stream, global));
    CU(cu.MemcpyHtoDAsync_v2(workers->spare, workers->pinned, workers->room, stream));
    run_threads(work_beside_capture, workers, THREADS, sizeof *workers);
    printf("the capture: code %u\n", cuStreamEndCapture(stream, &graph));
    CU(cuGraphDestroy(graph));
}

static void begin(worker *self, uint64_t seed, size_t room)
{
    *self = (worker){.seed = seed, .room = room, .pageable = calloc(room, 1)};
    self->log = open_memstream(&self->text, &self->length);
    CU(cuMemHostAlloc((void **)&self->pinned, room, 0));
    memset(self->pinned, 0, room);
    CU(cuMemAlloc_v2(&self->device, room));
    CU(cuMemAlloc_v2(&self->spare, room));
    CU(cuStreamCreate(&self->streams[0], CU_STREAM_NON_BLOCKING));
    CU(cuStreamCreate(&self->streams[1], CU_STREAM_NON_BLOCKING));
    CU(cuEventCreate(&self->event, CU_EVENT_DISABLE_TIMING));
    CU(cuMemsetD8Async(self->device, 0, room, self->stream));
    CU(cuMemsetD8Async(self->spare, 0, room, self->stream));
}

static void end(worker *self)
{
    CU(cuCtxSynchronize());
    fclose(self->log);
    printf("%shost: %llx\n", self->text, hash_of(self->pageable, self->room));
    for (int i = 0; i < 2; i++) {
        CU(cu.MemcpyDtoH_v2(self->pinned, i ? self->spare : self->device, self->room));
        printf("device: %llx\n", hash_of(self->pinned, self->room));
    }
    free(self->text);
    free(self->pageable);
}

void run_random_program(size_t seed, size_t room)
{
    uint64_t state = seed;
    CU(cuInit(0));
    for (int turn = 0; turn < CONTEXTS; turn++) {
        bool is_primary = random_below(&state, 2);
        CU(is_primary ? cuDevicePrimaryCtxRetain(&context, 0) : cuCtxCreate_v2(&context, 0, 0));
        if (is_primary)
            CU(cuCtxPushCurrent_v2(context));
        CUmodule module = NULL;
        CU(cuModuleLoadData(&module, workloads_ptx));
        CU(cuModuleGetFunction(&kernel, module, "compute"));
        worker workers[THREADS];
        for (size_t i = 0; i < THREADS; i++)
            begin(&workers[i], random_below(&state, SIZE_MAX), room);
        run_threads(work, workers, THREADS, sizeof *workers);
        capture_beside(workers);
        for (size_t i = 0; i < THREADS; i++)
            end(&workers[i]);
        if (is_primary)
            CU(cuCtxPopCurrent_v2(&context));
        CU(is_primary ? cu.DevicePrimaryCtxRelease_v2(0) : cu.CtxDestroy_v2(context));
    }
}
