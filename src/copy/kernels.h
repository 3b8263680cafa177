/* Vector copies, chosen at run time. */
#ifndef GF_KERNELS_H
#define GF_KERNELS_H

#include <stdbool.h>
#include <stddef.h>

/* Which is fastest depends on the processor, and on where the device leaves or finds the bytes. */
typedef enum gf_stores {
    GF_STORES_CACHED,    /* for bytes that are read again soon */
    GF_STORES_STREAMING, /* past the cache, without reading the destination first */
    GF_STORES_MIXED,     /* stripes of each, for a device that reads them at once */
    /* The last two, from several pages in turn, since each page has a prefetcher of its own. */
    GF_STORES_INTERLEAVED,
    GF_STORES_INTERLEAVED_MIXED,
    GF_STORES_UNCACHED, /* streaming, and the source stays out of the cache too */
    GF_STORES_COUNT
} gf_stores;

typedef struct gf_copy_kernel {
    const char *name;
    bool (*supported)(void);
    /* Copies whole 64-byte lines to an aligned destination. Takes any stores but cached and mixed.
     */
    void (*stream_lines)(unsigned char *dst, const unsigned char *src, size_t lines,
                         gf_stores stores);
} gf_copy_kernel;

/* Best first. The last is plain C and always supported. */
extern const gf_copy_kernel gf_copy_kernels[];
extern const size_t gf_copy_kernel_count;

const gf_copy_kernel *gf_copy_kernel_best(void);

/* Whether this kind of processor is known to gain from interleaving. */
bool gf_copy_prefers_interleaving(void);

/* Any size and alignment. After any but cached stores, call gf_copy_fence() before publishing them.
 */
void gf_copy_bytes(const gf_copy_kernel *kernel, gf_stores stores, void *dst, const void *src,
                   size_t size);
void gf_copy_fence(void);

#endif
