/* A seeded program of copies, fills, events, captures, errors, threads and resets. It prints every
 * code, the thread's last error, and a hash of what each download leaves. */
#include "hip/calls.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RESETS 2
#define THREADS 3
#define STEPS 50

typedef struct worker {
    uint64_t seed;
    size_t room;
    unsigned char *pageable;
    unsigned char *pinned;
    unsigned char *device;
    hipStream_t streams[4]; /* the last two are the thread's own and the null stream */
    hipStream_t stream;     /* the one that has the latest work */
    hipEvent_t event;
    FILE *log;
    char *text;
    size_t length;
} worker;

static int major;

static size_t below(worker *self, size_t limit)
{
    return random_below(&self->seed, limit);
}

static void move_to(worker *self, hipStream_t stream)
{
    /* ROCm 5 takes the thread's own stream in few calls. */
    if (major < 6 && (self->stream == PER_THREAD || stream == PER_THREAD)) {
        HIP(StreamSynchronize, self->stream);
    } else {
        HIP(EventRecord, self->event, self->stream);
        HIP(StreamWaitEvent, stream, self->event, 0);
    }
    self->stream = stream;
}

static void dawdle(hipStream_t stream, hipError_t status, void *unused)
{
    (void)stream, (void)status, (void)unused;
    usleep(3000);
}

/* Late enough that a copy which did not wait for it would come first. */
static void fill_later(worker *self)
{
    size_t start = below(self, self->room / 2);
    if (major >= 6) /* behind a callback, ROCm 5's own downloads differ from run to run */
        HIP(StreamAddCallback, self->stream, dawdle, NULL, 0);
    HIP(MemsetD8Async, self->device + start, (unsigned char)below(self, 256), self->room / 2,
        self->stream);
}

/* One copy. A blocking one is on a default stream, and a faulty one is likely to be refused. */
typedef struct plan {
    unsigned char *host;
    bool upload;
    bool blocking;
    bool faulty;
    hipMemcpyKind kind;
} plan;

static hipError_t copy_flat(worker *self, const plan *how)
{
    size_t size = self->room / 8 + below(self, self->room / 2);
    unsigned char *host = how->host + below(self, self->room - size);
    unsigned char *device =
        self->device + (how->faulty ? self->room - size + 1 : below(self, self->room - size));
    void *dst = how->upload ? device : host;
    void *src = how->upload ? host : device;
    size_t way = below(self, 3);
    if (self->stream == PER_THREAD)
        return how->blocking ? hip.Memcpy_spt(dst, src, size, how->kind)
                             : hip.MemcpyAsync_spt(dst, src, size, how->kind, NULL);
    if (way == 0)
        return hip.MemcpyWithStream(dst, src, size, how->kind, self->stream);
    if (way == 1)
        return how->blocking ? hip.Memcpy(dst, src, size, how->kind)
                             : hip.MemcpyAsync(dst, src, size, how->kind, self->stream);
    if (how->blocking)
        return (how->upload ? hip.MemcpyHtoD : hip.MemcpyDtoH)(dst, src, size);
    return (how->upload ? hip.MemcpyHtoDAsync : hip.MemcpyDtoHAsync)(dst, src, size, self->stream);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): member names */
#define SIDE(end, is_device, place)                                                            \
    .end##XInBytes = place->origin[0], .end##Y = place->origin[1], .end##Pitch = place->pitch, \
    .end##MemoryType = (is_device) ? GF_HIP_MEMORY_DEVICE(major) : GF_HIP_MEMORY_HOST(major),  \
    .end##Device = (uintptr_t)device, .end##Host = how->host
/* NOLINTEND(bugprone-macro-parentheses) */

static size_t offset_of(const struct box_place *place)
{
    return place->origin[1] * place->pitch + place->origin[0];
}

static hipError_t copy_rows(worker *self, const plan *how)
{
    random_box box = choose_box(&self->seed, self->room, false);
    size_t width = box.extent[0];
    size_t height = box.extent[1];
    /* Some end with the allocation. Both faults leave the first row a valid copy. */
    unsigned char *device = self->device;
    if (how->faulty || below(self, 3) == 0)
        device += self->room - (offset_of(&box.device) + (height - 1) * box.device.pitch + width);
    if (how->faulty && major >= 6 && below(self, 2)) /* ROCm 5 would copy past the end */
        device += box.device.pitch;
    else if (how->faulty)
        box.host.pitch = width - 1;
    const struct box_place *to = how->upload ? &box.device : &box.host;
    const struct box_place *from = how->upload ? &box.host : &box.device;
    void *dst = (how->upload ? device : how->host) + offset_of(to);
    void *src = (how->upload ? how->host : device) + offset_of(from);
    CUDA_MEMCPY2D rows = {SIDE(dst, how->upload, to), SIDE(src, !how->upload, from),
                          .WidthInBytes = width, .Height = height};
    if (below(self, 2) && self->stream != PER_THREAD)
        return how->blocking ? hip.MemcpyParam2D(&rows)
                             : hip.MemcpyParam2DAsync(&rows, self->stream);
    if (!how->blocking)
        return hip.Memcpy2DAsync(dst, to->pitch, src, from->pitch, width, height, how->kind,
                                 self->stream);
    return (self->stream ? hip.Memcpy2D_spt : hip.Memcpy2D)(dst, to->pitch, src, from->pitch, width,
                                                            height, how->kind);
}

static void copy_and_log(worker *self)
{
    bool is_flat = below(self, 2);
    plan how = {.host = below(self, 6) ? self->pageable : self->pinned};
    how.upload = below(self, 2);
    how.blocking = below(self, 3) == 0;
    how.faulty = below(self, 8) == 0;
    how.kind = below(self, 2) ? hipMemcpyDefault
               : how.upload   ? hipMemcpyHostToDevice
                              : hipMemcpyDeviceToHost;
    if (is_flat && below(self, 12) == 0) /* perhaps wrong, or none at all */
        how.kind = (hipMemcpyKind)below(self, 6);
    if (how.blocking && self->stream != PER_THREAD)
        move_to(self, NULL);
    if (how.upload)
        fill_randomly(how.host, self->room, &self->seed);
    if (below(self, 10) == 0)
        EXPECT(hip.SetDevice(1000) != hipSuccess);
    hipError_t result = (is_flat ? copy_flat : copy_rows)(self, &how);
    hipError_t last = hip.GetLastError();
    if (how.host == self->pinned || !how.blocking)
        HIP(StreamSynchronize, self->stream);
    fprintf(self->log,
            "flat %d, upload %d, blocking %d, faulty %d, kind %u: code %u, then %u, hash %llx\n",
            is_flat, how.upload, how.blocking, how.faulty, how.kind, result, last,
            hash_of(how.host, self->room));
}

static void *work(void *argument)
{
    worker *self = argument;
    for (int step = 0; step < STEPS; step++) {
        size_t action = below(self, 10);
        if (action < 2)
            move_to(self, self->streams[below(self, COUNT(self->streams))]);
        else if (action < 5)
            fill_later(self);
        else
            copy_and_log(self);
    }
    HIP(StreamSynchronize, self->stream);
    self->stream = self->streams[0];
    return NULL;
}

/* These calls are allowed while another thread captures. */
static void *work_beside_capture(void *argument)
{
    worker *self = argument;
    for (int step = 0; step < 4; step++) {
        bool upload = below(self, 2);
        hipError_t result = hip.MemcpyAsync(upload ? self->device : self->pageable,
                                            upload ? self->pageable : self->device, self->room,
                                            hipMemcpyDefault, self->stream);
        fprintf(self->log, "beside a capture: code %u, then %u\n", result, hip.GetLastError());
    }
    return NULL;
}

/* A blocking copy is not allowed, and spoils the capture. */
static void capture_beside(worker *workers, bool spoils)
{
    const hipStreamCaptureMode global = 0;
    hipStream_t stream = new_stream();
    hipGraph_t graph = NULL;
    HIP(StreamBeginCapture, stream, global);
    HIP(MemcpyAsync, workers->device, workers->pinned, workers->room, hipMemcpyDefault, stream);
    run_threads(work_beside_capture, workers, THREADS, sizeof *workers);
    if (spoils)
        printf("a blocking copy: code %u\n",
               hip.Memcpy(workers->pageable, workers->device, workers->room, hipMemcpyDefault));
    printf("the capture: code %u\n", hip.StreamEndCapture(stream, &graph));
    hip.GetLastError();
}

static void begin(worker *self, uint64_t seed, size_t room)
{
    *self = (worker){.seed = seed,
                     .room = room,
                     .pageable = calloc(room, 1),
                     .streams = {new_stream(), new_stream(), PER_THREAD}};
    self->log = open_memstream(&self->text, &self->length);
    HIP(HostMalloc, (void **)&self->pinned, room, 0);
    memset(self->pinned, 0, room);
    HIP(Malloc, (void **)&self->device, room);
    HIP(EventCreateWithFlags, &self->event, hipEventDisableTiming);
    HIP(MemsetD8Async, self->device, 0, room, NULL);
    HIP(StreamSynchronize, NULL);
}

static void end(worker *self)
{
    HIP(StreamSynchronize, self->stream);
    fclose(self->log);
    HIP(Memcpy, self->pinned, self->device, self->room, hipMemcpyDefault);
    printf("%shost: %llx, device: %llx\n", self->text, hash_of(self->pageable, self->room),
           hash_of(self->pinned, self->room));
    free(self->text);
    free(self->pageable);
}

void run_random_program(size_t seed, size_t room)
{
    uint64_t state = seed;
    major = start_runtime();
    for (int turn = 0; turn < RESETS; turn++) {
        if (turn > 0)
            EXPECT(hip.DeviceReset() == hipSuccess);
        worker workers[THREADS];
        for (size_t i = 0; i < THREADS; i++)
            begin(&workers[i], random_below(&state, SIZE_MAX), room);
        if (turn > 0) /* so that gpuferry has to start during a capture */
            capture_beside(workers, false);
        run_threads(work, workers, THREADS, sizeof *workers);
        capture_beside(workers, turn == RESETS - 1);
        for (size_t i = 0; i < THREADS; i++)
            end(&workers[i]);
    }
}
