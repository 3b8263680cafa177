/* Streams, and the thread that plays the device. */
#include "state.h"

#include <stdlib.h>
#include <time.h>

#define QUEUE_DEPTH 1020

struct CUstream_st {
    gf_link link;
    gf_link commands;
    unsigned long long id;
    size_t depth;
    bool capturing;
    bool destroyed; /* but its work still runs */
    bool stuck;     /* its first command could not go on, the last time that it was tried */
};

static gf_link streams = GF_LIST_INIT(streams);
static size_t commands_left;
static size_t captures;
static uint64_t seed = 1;

static int roll(void)
{
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (int)(seed >> 33);
}

static struct CUstream_st default_streams[2]; /* legacy and per-thread */

static void add_stream(CUstream stream)
{
    static unsigned long long last_id;
    stream->id = ++last_id;
    gf_list_init(&stream->commands);
    gf_list_append(&streams, &stream->link);
}

static CUstream resolve(CUstream stream)
{
    if ((uintptr_t)stream > (uintptr_t)CU_STREAM_PER_THREAD)
        return stream;
    stream = &default_streams[stream == CU_STREAM_PER_THREAD];
    if (!stream->link.next)
        add_stream(stream);
    return stream;
}

static void free_if_finished(CUstream stream)
{
    if (stream->destroyed && stream->depth == 0) {
        gf_list_remove(&stream->link);
        free(stream);
    }
}

static CUstream choose_stream(void)
{
    CUstream chosen = NULL;
    int candidates = 0;
    GF_EACH (link, &streams) {
        CUstream stream = GF_OWNER(link, struct CUstream_st, link);
        if (stream->depth > 0 && !stream->stuck && roll() % ++candidates == 0)
            chosen = stream;
    }
    return chosen;
}

static void nap(long microseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
}

static void run_first(CUstream stream)
{
    command *work = GF_OWNER(stream->commands.next, command, link);
    bool dropped = standin.lost;
    long delay = roll() % 16 == 0 ? roll() % 200 : 0;
    pthread_mutex_unlock(&standin.lock);
    if (delay && !dropped)
        nap(delay);
    bool done = dropped || work->step(work);
    pthread_mutex_lock(&standin.lock);
    stream->stuck = !done;
    if (!done)
        return;
    gf_list_remove(&work->link);
    if (work->retire)
        work->retire(work);
    free(work);
    stream->depth--;
    commands_left--;
    free_if_finished(stream);
    pthread_cond_broadcast(&standin.changed);
}

static void *play_device(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&standin.lock);
    for (unsigned turn = 0;; turn++) {
        while (commands_left == 0 || standin.exiting)
            pthread_cond_wait(&standin.changed, &standin.lock);
        CUstream stream = choose_stream();
        if (stream)
            run_first(stream);
        if (!stream) {
            pthread_mutex_unlock(&standin.lock);
            nap(20);
            pthread_mutex_lock(&standin.lock);
        }
        if (!stream || turn % 64 == 0) {
            GF_EACH (link, &streams)
                GF_OWNER(link, struct CUstream_st, link)->stuck = false;
        }
    }
    return NULL;
}

void *new_command(size_t size, bool (*step)(command *))
{
    command *work = calloc(1, size);
    work->step = step;
    return work;
}

CUresult enqueue(CUstream stream, command *work)
{
    static pthread_t device;
    if (!device && pthread_create(&device, NULL, play_device, NULL) == 0)
        pthread_detach(device);
    stream = resolve(stream);
    if (stream->capturing) { /* into a graph that is never launched */
        if (work->retire)
            work->retire(work);
        free(work);
        return CUDA_SUCCESS;
    }
    while (stream->depth >= QUEUE_DEPTH)
        pthread_cond_wait(&standin.changed, &standin.lock);
    gf_list_append(&stream->commands, &work->link);
    stream->depth++;
    commands_left++;
    pthread_cond_broadcast(&standin.changed);
    return CUDA_SUCCESS;
}

CUresult wait_for_stream(CUstream stream)
{
    for (stream = resolve(stream); stream->depth > 0;)
        pthread_cond_wait(&standin.changed, &standin.lock);
    return standin.lost ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

void wait_for_device(void)
{
    standin.device_waits++;
    while (commands_left > 0 && !standin.exiting)
        pthread_cond_wait(&standin.changed, &standin.lock);
}

void check_no_capture_is_spoilt(void)
{
    if (captures > 0 && !in_relaxed_capture_mode())
        misuse("an unsafe call spoilt a capture");
}

static void destroy(CUstream stream)
{
    stream->destroyed = true;
    standin.live_objects--;
    free_if_finished(stream);
}

void free_all_streams(void)
{
    GF_EACH (link, &streams) {
        CUstream stream = GF_OWNER(link, struct CUstream_st, link);
        if (stream != &default_streams[0] && stream != &default_streams[1])
            destroy(stream);
    }
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    BEGIN(CALL_IN_CONTEXT);
    if (flags != CU_STREAM_NON_BLOCKING)
        misuse("a blocking stream would serialise with the legacy one");
    *stream = calloc(1, sizeof **stream);
    add_stream(*stream);
    standin.live_objects++;
    return end_call(CUDA_SUCCESS);
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    BEGIN(CALL_CLEANUP);
    destroy(stream);
    return end_call(CUDA_SUCCESS);
}

CUresult cuStreamQuery(CUstream stream)
{
    BEGIN(CALL_IN_CONTEXT);
    if (resolve(stream)->capturing)
        misuse("a capturing stream was queried");
    return end_call(resolve(stream)->depth ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    BEGIN(CALL_IN_CONTEXT);
    check_no_capture_is_spoilt();
    return end_call(wait_for_stream(stream));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    BEGIN(CALL_IN_CONTEXT);
    *status = resolve(stream)->capturing;
    return end_call(CUDA_SUCCESS);
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    (void)mode;
    BEGIN(CALL_IN_CONTEXT);
    resolve(stream)->capturing = true;
    captures++;
    return end_call(CUDA_SUCCESS);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    BEGIN(CALL_IN_CONTEXT);
    resolve(stream)->capturing = false;
    captures--;
    *graph = malloc(1);
    return end_call(CUDA_SUCCESS);
}

CUresult cuGraphDestroy(CUgraph graph)
{
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    (void)stream;
    BEGIN(CALL_ANYWHERE);
    *context = primary_context;
    return end_call(CUDA_SUCCESS);
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    BEGIN(CALL_IN_CONTEXT);
    *id = resolve(stream)->id;
    return end_call(CUDA_SUCCESS);
}
