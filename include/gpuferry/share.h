/* Host memory as a buffer that kernels use, with proof of whether they use it in place. For CUDA,
 * HIP, OpenCL and Vulkan. Errors and threading are as in gpuferry.h, except that a share may be
 * slid or destroyed only while no other call is using it.
 *
 * A program is right under every verdict if it calls ferry_share_to_device() after the host has
 * written, and ferry_share_to_host() after a kernel has. Those are the hand-over calls. */
#ifndef GPUFERRY_SHARE_H
#define GPUFERRY_SHARE_H

#include <gpuferry/gpuferry.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ferry_share ferry_share;

/* What a kernel and the host were seen to do with scratch memory of the same kind and alignment.
 * The caller's own bytes take no part in that. */
typedef enum ferry_verdict {
    /* No such scratch memory or no kernel could be made. The driver may be using a copy. */
    FERRY_VERDICT_UNPROVEN = 0,
    /* In place. Each side sees the other's writes, once a kernel has ended or before it starts. */
    FERRY_VERDICT_COHERENT = 1,
    /* In place, but some writes show only after a hand-over call. */
    FERRY_VERDICT_IN_PLACE = 2,
    /* The buffer is a copy in device memory, which the hand-over calls keep current. */
    FERRY_VERDICT_MIRRORED = 3
} ferry_verdict;

/* "unproven", "coherent", "in-place" or "mirrored". Never NULL. */
const char *ferry_verdict_name(ferry_verdict verdict);

typedef enum ferry_memory_kind {
    FERRY_MEMORY_OTHER = 0, /* a device's, or of several kinds */
    FERRY_MEMORY_HEAP = 1,  /* all that is private and has no file */
    FERRY_MEMORY_POSIX_SHARED = 2,
    FERRY_MEMORY_SYSTEM_V = 3,
    FERRY_MEMORY_SHARED_FILE = 4,
    FERRY_MEMORY_PRIVATE_FILE = 5,
    FERRY_MEMORY_SHAREABLE = 6 /* from ferry_share_allocate() */
} ferry_memory_kind;

/* "other", "heap", "posix-shared", "system-v", "shared-file", "private-file" or "shareable". Never
 * NULL. */
const char *ferry_memory_kind_name(ferry_memory_kind kind);

/* A requirement that is not met gives FERRY_ERROR_UNSUPPORTED, or the failure that kept the driver
 * from taking the memory, with the cause and the remedy. */
typedef enum ferry_share_policy {
    FERRY_SHARE_ALLOW_MIRROR = 0,
    FERRY_SHARE_REQUIRE_IN_PLACE = 1,
    FERRY_SHARE_REQUIRE_COHERENT = 2,
    FERRY_SHARE_REQUIRE_MIRROR = 3 /* for kernels that read the same bytes many times */
} ferry_share_policy;

enum {
    FERRY_SHARE_READ_ONLY = 1 << 0 /* kernels only read it; read-only mappings need this */
};

#define FERRY_SHARE_WINDOW_ALIGNMENT 65536

typedef struct ferry_share_options {
    size_t struct_size;
    const ferry_extension *next;
    ferry_share_policy policy;
    uint32_t flags; /* FERRY_SHARE_READ_ONLY */
    /* The most that the buffer shows at once, a multiple of FERRY_SHARE_WINDOW_ALIGNMENT. Default:
     * all, if that fits in one buffer and in half of the device's memory. Memory that an integrated
     * or unified GPU uses in place does not count against its own. */
    size_t window_bytes;
} ferry_share_options;

/* Shares memory that stays the caller's, and stays mapped until the share is destroyed. The window
 * starts at its first byte, and holds what the memory holds now. Blocks: the first share of each
 * kind runs kernels, and a mirror is filled. */
ferry_status ferry_share_create(ferry_context *context, const void *memory, size_t size,
                                const ferry_share_options *options, ferry_share **share);

/* The same for new, zeroed memory, of the kind that this device shares best. It lives until
 * ferry_share_destroy() or ferry_close(), and has a single window. */
ferry_status ferry_share_allocate(ferry_context *context, size_t size,
                                  const ferry_share_options *options, ferry_share **share);

/* On FERRY_OK the driver has let go of the memory. Wait for your kernels first. FERRY_ERROR_BUSY
 * while transfers use it. Allowed after ferry_close(). NULL does nothing. May block in the driver.
 */
ferry_status ferry_share_destroy(ferry_share *share);

typedef struct ferry_share_info {
    size_t struct_size;
    void *memory;
    size_t size;
    /* The window. The buffer's first byte is the one at `window_offset`. It is the share's own: do
     * not release it. */
    ferry_buffer *buffer;
    size_t window_offset;
    size_t window_bytes;
    ferry_verdict verdict;
    ferry_memory_kind kind;
    char reason[320];
} ferry_share_info;

ferry_status ferry_share_describe(ferry_share *share, ferry_share_info *info);

/* Moves the window to a multiple of FERRY_SHARE_WINDOW_ALIGNMENT, where it may be cut short by the
 * end. Wait for your kernels first, and hand over what they wrote. Describe the share again
 * afterwards: its buffer is a new one. If the new window cannot be made, the share has none until a
 * slide succeeds. FERRY_ERROR_BUSY while transfers use it. Blocks like ferry_share_create(). */
ferry_status ferry_share_slide(ferry_share *share, size_t offset);

/* Hand a range inside the window over to the other side. `offset` counts from the start of the
 * memory. They are ordered like ferry_upload() and ferry_download(), and move nothing where the
 * verdict is FERRY_VERDICT_COHERENT. */
ferry_status ferry_share_to_device(ferry_share *share, size_t offset, size_t size,
                                   const ferry_copy_options *options, ferry_ticket *ticket);
ferry_status ferry_share_to_host(ferry_share *share, size_t offset, size_t size,
                                 const ferry_copy_options *options, ferry_ticket *ticket);

#ifdef __cplusplus
}
#endif
#endif
