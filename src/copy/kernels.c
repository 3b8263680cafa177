#include "copy/kernels.h"

#include "os/os.h"

#include <string.h>

#define LINE ((size_t)64)

/* Streaming is bound by memory, and a device reads a core's cache at 20 GB/s. It can draw on both
 * at once, if they alternate closely. */
#define STRIPE (8 * GF_KIB)
#define STRIPES_PER_CACHED 3

static bool always(void)
{
    return true;
}

static void plain_lines(unsigned char *dst, const unsigned char *src, size_t lines,
                        gf_stores stores)
{
    (void)stores;
    memcpy(dst, src, lines * LINE);
}

#define PAGE (4 * GF_KIB)
#define PAGES_AT_ONCE 4

/* Hardware prefetchers stop at the end of a page, so the linear loops fetch across it. */
#define DEFINE_STREAM_LINES(name, attributes, stream_line, store_line)                            \
    attributes static void name(unsigned char *dst, const unsigned char *src, size_t lines,       \
                                gf_stores stores)                                                 \
    {                                                                                             \
        size_t size = lines * LINE;                                                               \
        size_t at = 0;                                                                            \
        bool mixes = stores == GF_STORES_INTERLEAVED_MIXED;                                       \
        bool interleaves = mixes || stores == GF_STORES_INTERLEAVED;                              \
        for (size_t first = 0; interleaves && size - at >= PAGE; first += PAGES_AT_ONCE) {        \
            size_t apart = GF_MIN(PAGE, (size - at) / PAGES_AT_ONCE / (2 * LINE) * 2 * LINE);     \
            unsigned cached = mixes ? 0x49U >> first % 3 : 0; /* a bit for every third page */    \
            for (size_t end = at + apart; at < end; at += 2 * LINE) {                             \
                for (size_t page = 0, i = at; page < PAGES_AT_ONCE; page++, i += apart) {         \
                    if (cached >> page & 1)                                                       \
                        store_line(dst + i, src + i), store_line(dst + i + LINE, src + i + LINE); \
                    else                                                                          \
                        stream_line(dst + i, src + i),                                            \
                            stream_line(dst + i + LINE, src + i + LINE);                          \
                }                                                                                 \
            }                                                                                     \
            at += (PAGES_AT_ONCE - 1) * apart;                                                    \
        }                                                                                         \
        for (; stores == GF_STORES_UNCACHED && at < size; at += LINE) {                           \
            __builtin_prefetch((const void *)((uintptr_t)src + at + PAGE / 2), 0, 0);             \
            stream_line(dst + at, src + at);                                                      \
        }                                                                                         \
        for (; at < size; at += LINE) {                                                           \
            __builtin_prefetch((const void *)((uintptr_t)src + at + PAGE), 0, 2);                 \
            stream_line(dst + at, src + at);                                                      \
        }                                                                                         \
    }

#if defined(__x86_64__)
#include <immintrin.h>

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f");
}

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2");
}

#define AVX512_STREAM(dst, src) _mm512_stream_si512((void *)(dst), _mm512_loadu_si512(src))
#define AVX512_STORE(dst, src) _mm512_store_si512((void *)(dst), _mm512_loadu_si512(src))
DEFINE_STREAM_LINES(avx512_lines, __attribute__((target("avx512f"))), AVX512_STREAM, AVX512_STORE)

#define AVX2_HALF(store, dst, src) store((void *)(dst), _mm256_loadu_si256((const void *)(src)))
#define AVX2_LINE(store, dst, src) \
    (AVX2_HALF(store, dst, src), AVX2_HALF(store, (dst) + 32, (src) + 32))
#define AVX2_STREAM(dst, src) AVX2_LINE(_mm256_stream_si256, dst, src)
#define AVX2_STORE(dst, src) AVX2_LINE(_mm256_store_si256, dst, src)
DEFINE_STREAM_LINES(avx2_lines, __attribute__((target("avx2"))), AVX2_STREAM, AVX2_STORE)

#elif defined(__aarch64__)
#include <arm_neon.h>

/* Arm cores notice runs of whole-line stores and stream them unasked. */
#define NEON_LINE(dst, src) vst1q_u8_x4(dst, vld1q_u8_x4(src))
/* NOLINTNEXTLINE(bugprone-branch-clone) */
DEFINE_STREAM_LINES(neon_lines, , NEON_LINE, NEON_LINE)
#endif

const gf_copy_kernel gf_copy_kernels[] = {
#if defined(__x86_64__)
    {"AVX-512", has_avx512, avx512_lines},
    {"AVX2", has_avx2, avx2_lines},
#elif defined(__aarch64__)
    {"NEON", always, neon_lines},
#endif
    {"plain C", always, plain_lines},
};
const size_t gf_copy_kernel_count = GF_COUNT(gf_copy_kernels);

const gf_copy_kernel *gf_copy_kernel_best(void)
{
    const gf_copy_kernel *kernel = gf_copy_kernels;
    while (!kernel->supported())
        kernel++;
    return kernel;
}

/* A Xeon core gains half as much again. An EPYC core loses a third. */
bool gf_copy_prefers_interleaving(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_is("intel");
#else
    return false;
#endif
}

static void mix_lines(const gf_copy_kernel *kernel, unsigned char *dst, const unsigned char *src,
                      size_t lines)
{
    for (size_t done = 0, count = 0; done < lines; done += count) {
        uintptr_t at = (uintptr_t)dst + done * LINE;
        bool cached = at / STRIPE % STRIPES_PER_CACHED == 0;
        count = GF_MIN((STRIPE - at % STRIPE) / LINE, lines - done);
        (cached ? plain_lines : kernel->stream_lines)(dst + done * LINE, src + done * LINE, count,
                                                      GF_STORES_STREAMING);
    }
}

void gf_copy_bytes(const gf_copy_kernel *kernel, gf_stores stores, void *dst, const void *src,
                   size_t size)
{
    /* For cached stores the C library has `rep movsb`, which beats vector loops. */
    if (stores == GF_STORES_CACHED || size < 8 * LINE) {
        memcpy(dst, src, size);
        return;
    }
    unsigned char *to = dst;
    const unsigned char *from = src;
    size_t head = -(uintptr_t)to % LINE;
    size_t lines = (size - head) / LINE;
    size_t tail = head + lines * LINE;
    memcpy(to, from, head);
    if (stores == GF_STORES_MIXED)
        mix_lines(kernel, to + head, from + head, lines);
    else
        kernel->stream_lines(to + head, from + head, lines, stores);
    memcpy(to + tail, from + tail, size - tail);
}

void gf_copy_fence(void)
{
#if defined(__x86_64__)
    _mm_sfence();
#elif defined(__aarch64__)
    __asm__ volatile("dsb st" ::: "memory"); /* which also orders stores to an aperture */
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}
