/* Inline copies of 1 GiB that are spread over many CUDA streams, beside the same with pinned
 * memory, and how long a short kernel on another stream then takes. An argument gives another size.
 */
#include "../examples/check.h"
#include "application.h"
#include "support/timing.h"

#include <gpuferry/cuda.h>

#include <stdint.h>
#include <string.h>

#define MOST_STREAMS 32
#define ROUNDS 3
#define ALIGNMENT 256 /* of each stream's part, as of an allocation */

static size_t size = (size_t)1 << 30;
static CUstream streams[MOST_STREAMS];
static CUstream unrelated;
static CUdeviceptr word;
static char *device;

typedef struct times {
    double copies[ROUNDS];
    double kernel[ROUNDS];
} times;

/* gpuferry hands a copy of pinned memory straight to the driver. */
static void copy_spread(char *to, const char *from, size_t count, times *taken, int round)
{
    double start = wall_clock();
    for (size_t i = 0; i < count; i++) {
        size_t at = size * i / count / ALIGNMENT * ALIGNMENT;
        size_t end = i + 1 < count ? size * (i + 1) / count / ALIGNMENT * ALIGNMENT : size;
        check(ferry_cuda_memcpy_async(to + at, from + at, end - at, streams[i], NULL));
    }
    double launched = wall_clock();
    launch_on_word(unrelated, word, 1000);
    CU(StreamSynchronize, unrelated);
    taken->kernel[round] = wall_clock() - launched;
    for (size_t i = 0; i < count; i++)
        CU(StreamSynchronize, streams[i]);
    taken->copies[round] = wall_clock() - start;
}

static void report(const char *direction, size_t count, times *pinned, times *ours)
{
    double limit = median(pinned->copies, ROUNDS);
    double time = median(ours->copies, ROUNDS);
    printf("%-9s %7zu %8.1f %9.1f %10.2f %11.2f ms %9.2f ms\n", direction, count,
           (double)size / limit / 1e9, (double)size / time / 1e9, limit / time,
           median(pinned->kernel, ROUNDS) * 1e3, median(ours->kernel, ROUNDS) * 1e3);
}

/* Each method's upload is checked by the other's download. */
static void measure(char *pageable, char *pinned, size_t count)
{
    times pinned_up, pinned_down, ours_up, ours_down;
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < 2; turn++) {
            char *source = turn ? pinned : pageable;
            char *found = turn ? pageable : pinned;
            for (size_t i = 0; i < size / sizeof(uint64_t); i++)
                ((uint64_t *)source)[i] = i << 16 | count << 8 | (size_t)(2 * round + turn);
            copy_spread(device, source, count, turn ? &pinned_up : &ours_up, round);
            copy_spread(found, device, count, turn ? &ours_down : &pinned_down, round);
            must(memcmp(found, source, size) == 0, "The check of the bytes");
        }
    }
    report("download", count, &pinned_down, &ours_down);
    report("upload", count, &pinned_up, &ours_up);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        check(ferry_parse_size(argv[1], &size));
    start_cuda();
    CU(StreamCreate, &unrelated, CU_STREAM_NON_BLOCKING);
    for (size_t i = 0; i < MOST_STREAMS; i++)
        CU(StreamCreate, &streams[i], CU_STREAM_NON_BLOCKING);
    CU(MemAlloc, &word, 256 + size);
    device = (char *)(uintptr_t)(word + 256);
    void *pinned = NULL;
    CU(MemHostAlloc, &pinned, size, 0);
    char *pageable = calloc(1, size);
    must(pageable, "calloc");

    printf("%17s %29s %27s\n", "", "GB/s", "The kernel, beside");
    printf("%17s %8s %9s %10s %14s %12s\n", "Streams", "pinned", "gpuferry", "of pinned", "pinned",
           "gpuferry");
    const size_t counts[] = {1, 4, 12, MOST_STREAMS};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        measure(pageable, pinned, counts[i]);
    free(pageable);
    return EXIT_SUCCESS;
}
