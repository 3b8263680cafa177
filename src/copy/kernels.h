/* Vector copies, chosen at run time. */
#ifndef GF_KERNELS_H
#define GF_KERNELS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum gf_stores {
    GF_STORES_CACHED,    /* for bytes that are read again soon */
    GF_STORES_STREAMING, /* past the cache, without reading the destination first */
    GF_STORES_MIXED      /* stripes of each, for a device that reads them at once */
} gf_stores;

typedef struct gf_copy_kernel {
    const char *name;
    bool (*supported)(void);
    /* Streams whole 64-byte lines to an aligned destination. */
    void (*stream_lines)(unsigned char *dst, const unsigned char *src, size_t lines);
} gf_copy_kernel;

/* Best first. The last is plain C and always supported. */
extern const gf_copy_kernel gf_copy_kernels[];
extern const size_t gf_copy_kernel_count;

const gf_copy_kernel *gf_copy_kernel_best(void);

/* Any size and alignment. After any but cached stores, call gf_copy_fence() before publishing them.
 */
void gf_copy_bytes(const gf_copy_kernel *kernel, gf_stores stores, void *dst, const void *src,
                   size_t size);
void gf_copy_fence(void);

#endif
