/* The CPU copy, without cmocka so that it can be cross-built for other processors. */
#include "copy/span_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARENA (256 * GF_KIB)

static unsigned char source[ARENA];
static unsigned char found[ARENA];
static unsigned char expected[ARENA];
static uint64_t seed = 1;
static gf_pool *pool;

static size_t below(size_t limit)
{
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (size_t)(seed >> 33) % limit;
}

static void compare(const char *what, size_t round)
{
    if (memcmp(found, expected, ARENA) != 0) {
        printf("%s is wrong in round %zu\n", what, round);
        exit(EXIT_FAILURE);
    }
}

static void check_kernel(const gf_copy_kernel *kernel)
{
    for (size_t round = 0; round < 1200; round++) {
        size_t size = below((size_t)2 << below(17));
        size_t from = below(ARENA - size);
        size_t to = below(ARENA - size);
        memcpy(expected + to, source + from, size);
        gf_copy_bytes(kernel, (gf_stores)(round % GF_STORES_COUNT), found + to, source + from,
                      size);
        gf_copy_fence();
        compare(kernel->name, round);
    }
    printf("%s: right\n", kernel->name);
}

/* Unpacks into random disjoint spans, some upside down, and into the model byte by byte. */
static void check_spans(size_t round)
{
    gf_span items[8];
    gf_spans spans = {.items = items, .count = 1 + below(GF_COUNT(items))};
    for (size_t i = 0; i < spans.count; i++) {
        gf_span *span = &items[i];
        size_t slices = 1 + below(3);
        *span = (gf_span){.start = spans.size, .width = 1 + below(900), .rows = 1 + below(9)};
        span->row_pitch = (ptrdiff_t)(span->width + below(100));
        span->slice_pitch = span->row_pitch * (ptrdiff_t)(span->rows + below(2));
        ptrdiff_t at = (ptrdiff_t)(i * ARENA / GF_COUNT(items));
        if (below(2)) {
            at += span->row_pitch * (ptrdiff_t)(span->rows - 1);
            span->row_pitch = -span->row_pitch;
        }
        span->base = (uintptr_t)(found + at);
        for (size_t row = 0; row < slices * span->rows; row++) {
            ptrdiff_t place = at + (ptrdiff_t)(row / span->rows) * span->slice_pitch +
                              (ptrdiff_t)(row % span->rows) * span->row_pitch;
            for (size_t column = 0; column < span->width; column++)
                expected[place + (ptrdiff_t)column] = source[spans.size++];
        }
    }
    static unsigned char packed[ARENA];
    for (gf_packing packing = GF_UNPACK, done = 0; done < 2; packing = GF_PACK, done++) {
        gf_span_job work = {
            .spans = &spans,
            .packed = packing == GF_UNPACK ? source : packed,
            .packing = packing,
            .style = {.portion = 1 + below(5000), .stores = (gf_stores)below(GF_STORES_COUNT)}};
        work.job =
            (gf_job){.copy = gf_span_job_copy, .size = spans.size, .portion = work.style.portion};
        gf_pool_post(pool, &work.job);
        gf_pool_wake(pool, 3);
        while (!gf_job_done(&work.job))
            gf_pool_help(pool, SIZE_MAX);
    }
    compare("unpacking", round);
    memcpy(found, packed, spans.size);
    memcpy(expected, source, spans.size);
    compare("packing", round);
}

/* Counts each portion, so that one which is copied twice shows as well as one that is left out. */
typedef struct tally {
    gf_job job;
    atomic_uint copies[64];
} tally;

static void count_portion(gf_job *job, size_t offset, size_t size)
{
    for (size_t at = offset; at < offset + size; at++)
        ((tally *)job)->copies[at]++;
}

static void *post_and_help(void *unused)
{
    for (size_t round = 0; round < 3000; round++) {
        tally own = {.job = {.copy = count_portion,
                             .size = 1 + round % GF_COUNT(own.copies),
                             .portion = 1 + round % 5,
                             .most_workers = round % 7 == 0}};
        gf_pool_post(pool, &own.job);
        gf_pool_wake(pool, 1 + (unsigned)round % 3);

        for (uint64_t start = gf_now(); !gf_job_done(&own.job);) {
            if (!gf_pool_help(pool, round % 4))
                gf_spin(gf_now() - start);
        }
        for (size_t at = 0; at < GF_COUNT(own.copies); at++) {
            if (own.copies[at] != (at < own.job.size)) {
                printf("a byte was copied %u times in round %zu\n", own.copies[at], round);
                exit(EXIT_FAILURE);
            }
        }
    }
    return unused;
}

static void check_crowded_pool(void)
{
    gf_thread posters[3];
    for (size_t i = 0; i < GF_COUNT(posters); i++) {
        if (gf_thread_start(&posters[i], "poster", post_and_help, NULL) != 0)
            exit(EXIT_FAILURE);
    }
    for (size_t i = 0; i < GF_COUNT(posters); i++)
        gf_thread_join(posters[i]);
}

int main(void)
{
    for (size_t i = 0; i < ARENA; i++)
        source[i] = (unsigned char)below(256);
    for (size_t i = 0; i < gf_copy_kernel_count; i++) {
        if (gf_copy_kernels[i].supported())
            check_kernel(&gf_copy_kernels[i]);
        else
            printf("%s: skipped, since this processor lacks it\n", gf_copy_kernels[i].name);
    }
    if (gf_pool_acquire(3, &(gf_cpu_set){0}, &pool) != 0)
        return EXIT_FAILURE;
    for (size_t round = 0; round < 300; round++)
        check_spans(round);
    check_crowded_pool();
    gf_pool_release(pool);
    return EXIT_SUCCESS;
}
