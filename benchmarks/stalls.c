/* How long first copies, and launches after releases, take beside a CUDA kernel of 1.5 s. */
#include "../examples/check.h"
#include "application.h"
#include "support/timing.h"

#include <gpuferry/cuda.h>
#include <gpuferry/image.h>

#include <string.h>

#define SIZE ((size_t)32 << 20)
#define KERNEL_SECONDS 1.5

static CUstream busy;
static CUstream idle;
static CUdeviceptr words;
static void *memory;
static unsigned long_turns;
static ferry_context *context;
static unsigned char source[SIZE];
static unsigned char found[SIZE];

static void launch(CUstream stream, unsigned turns)
{
    launch_on_word(stream, words + (stream == busy ? 0 : 4), turns);
}

static void set_up(void)
{
    start_cuda();
    CU(StreamCreate, &busy, CU_STREAM_NON_BLOCKING);
    CU(StreamCreate, &idle, CU_STREAM_NON_BLOCKING);
    CU(MemAlloc, &words, 256 + SIZE);
    memory = (void *)(uintptr_t)(words + 256);
    launch(idle, 0);
    CU(StreamSynchronize, idle);
    double start = wall_clock();
    launch(busy, 1 << 24);
    CU(StreamSynchronize, busy);
    long_turns = (unsigned)((1 << 24) * KERNEL_SECONDS / (wall_clock() - start));
}

static void copy_blocking(void)
{
    check(ferry_cuda_memcpy(memory, source, SIZE));
}

static void copy_inline(void)
{
    check(ferry_cuda_memcpy_async(found, memory, SIZE, idle, NULL));
    CU(StreamSynchronize, idle);
}

static void attach_and_copy(void)
{
    ferry_buffer *buffer = NULL;
    check(ferry_cuda_attach(NULL, idle, NULL, &context));
    check(ferry_cuda_buffer_wrap(context, memory, SIZE, &buffer));
    check(ferry_upload(buffer, 0, source, SIZE, NULL, NULL));
    CU(StreamSynchronize, idle);
    ferry_buffer_release(buffer);
}

static size_t released_bytes;

static void release_buffer(void)
{
    ferry_buffer *buffer = NULL;
    check(ferry_buffer_create(context, released_bytes, &buffer));
    must(ferry_cuda_buffer_handle(buffer), "ferry_cuda_buffer_handle");
    ferry_buffer_release(buffer);
}

static void free_pinned(void)
{
    void *pinned = NULL;
    check(ferry_host_alloc(context, released_bytes, &pinned));
    check(ferry_host_free(context, pinned));
}

static void release_image(void)
{
    ferry_image *image = NULL;
    ferry_image_info info = {sizeof info, FERRY_FORMAT_RGBA8, .width = 3840, .height = 2160};
    check(ferry_image_create(context, &info, &image));
    ferry_image_release(image);
}

/* True unless the kernel had ended before the calls and the launch after them did. */
static bool measure(const char *name, void (*calls)(void))
{
    launch(busy, long_turns);
    double start = wall_clock();
    calls();
    double called = wall_clock() - start;
    pause_for(0.02); /* for a free on one of gpuferry's threads to begin */
    start = wall_clock();
    launch(idle, 0);
    CU(StreamSynchronize, idle);
    double launched = wall_clock() - start;
    bool free_running = cu.StreamQuery(busy) == CUDA_ERROR_NOT_READY;
    CU(StreamSynchronize, busy);
    printf("%-42s %8.2f ms %10.3f ms  %s\n", name, called * 1e3, launched * 1e3,
           free_running ? "" : "held up");
    return free_running;
}

int main(void)
{
    set_up();
    for (size_t i = 0; i < SIZE; i++)
        source[i] = (unsigned char)(i % 251);
    printf("%-42s %11s %13s\n", "Beside a kernel of 1.5 s", "The calls", "A launch");
    bool fine = measure("first ferry_cuda_memcpy, 32 MiB", copy_blocking);
    fine &= measure("first ferry_cuda_memcpy_async", copy_inline);
    must(memcmp(found, source, SIZE) == 0, "The check of the bytes");
    fine &= measure("attach, and a first upload", attach_and_copy);
    released_bytes = SIZE;
    fine &= measure("create and release a buffer, 32 MiB", release_buffer);
    fine &= measure("allocate and free pinned memory, 32 MiB", free_pinned);
    fine &= measure("create and release a 4K image", release_image);
    released_bytes = 64 * SIZE;
    measure("create and release a buffer, 2 GiB", release_buffer);
    measure("allocate and free pinned memory, 2 GiB", free_pinned);
    check(ferry_close(context));
    return !fine;
}
