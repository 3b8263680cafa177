/* gpuferry: copies between ordinary host memory and a GPU, at link speed and without blocking.
 *
 * Terms.     Pinned memory is locked in place, so that a device can reach it. Other host memory is
 *            pageable, and passes through gpuferry's own pinned memory, its staging, which threads
 *            called copy workers fill and empty. A stream is where the application enqueues its GPU
 *            work, such as a CUDA stream or an OpenCL command queue.
 * Errors.    A function that fails returns a negative ferry_status and leaves the cause in
 *            ferry_last_error(). A refused call changes nothing, but may set the handle that it
 *            would have given to NULL.
 * Threads.   Any function may be called from any thread, callbacks included, unless its comment
 *            or FERRY_CAPABILITY_OWNS_THREAD says otherwise. In a child forked after a driver was
 *            loaded, calls fail with FERRY_ERROR_FORKED.
 * Structs.   Set `struct_size` to the struct's sizeof. Every other field takes zero as its
 *            default, and a NULL options pointer means all defaults. Options are read during the
 *            call and not kept.
 * Names.     _create, _wrap and _borrow give a handle. _release gives it up without waiting, and
 *            _destroy may block. _describe and _read_stats fill in a struct. _handle gives the
 *            API's own object.
 */
#ifndef GPUFERRY_GPUFERRY_H
#define GPUFERRY_GPUFERRY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FERRY_VERSION_MAJOR 0
#define FERRY_VERSION_MINOR 2
#define FERRY_VERSION_PATCH 0

/* The version of the library that is loaded, as "MAJOR.MINOR.PATCH". */
const char *ferry_version(void);

/* ---- Status ---- */

#define FERRY_STATUS_LIST(X)                                                                   \
    X(FERRY_OK, 0)                                                                             \
    X(FERRY_PENDING, 1)               /* not finished yet, or a wait timed out */              \
    X(FERRY_ERROR_INVALID, -1)        /* a bad argument, option or environment variable */     \
    X(FERRY_ERROR_OUT_OF_RANGE, -2)   /* a range that overflows or leaves its buffer */        \
    X(FERRY_ERROR_NO_MEMORY, -3)      /* host, pinned or device memory ran out */              \
    X(FERRY_ERROR_NO_DEVICE, -4)      /* no such device, or no driver for it */                \
    X(FERRY_ERROR_UNSUPPORTED, -5)    /* this device, system or build cannot do that */        \
    X(FERRY_ERROR_BUSY, -6)           /* past a limit, or in use; try again later */           \
    X(FERRY_ERROR_CANCELLED, -7)      /* ended before it touched any memory */                 \
    X(FERRY_ERROR_DEPENDENCY, -8)     /* an operation that it waits for failed */              \
    X(FERRY_ERROR_EXPIRED, -9)        /* it failed too long ago for the cause to be known */   \
    X(FERRY_ERROR_DRIVER, -10)        /* a driver call failed; the context still works */      \
    X(FERRY_ERROR_DEVICE_LOST, -11)   /* the context can only be closed */                     \
    X(FERRY_ERROR_SYSTEM, -12)        /* the system refused a thread or a descriptor */        \
    X(FERRY_ERROR_WRONG_THREAD, -13)  /* this call is not allowed on this thread */            \
    X(FERRY_ERROR_CLOSED, -14)        /* the context is closed, or the process is exiting */   \
    X(FERRY_ERROR_FORKED, -15)        /* called in a forked child */                           \
    X(FERRY_ERROR_CALLBACK, -16)      /* a function of the application's reported a failure */ \
    X(FERRY_ERROR_OVERRUN, -17)       /* a ring's producer overwrote the slot */               \
    X(FERRY_ERROR_END_OF_STREAM, -18) /* the stream ended before the slot */                   \
    X(FERRY_ERROR_PRODUCER, -19)      /* a producer stalled, died or broke the protocol */

#define FERRY_STATUS_VALUE(name, value) name = (value),
typedef enum ferry_status {
    FERRY_STATUS_LIST(FERRY_STATUS_VALUE)
} ferry_status;
#undef FERRY_STATUS_VALUE

/* The enumerator's name, such as "FERRY_ERROR_BUSY". Never NULL. */
const char *ferry_status_name(ferry_status status);

/* This thread's last failure: its cause, the values involved and the driver's code. Never NULL.
 * Read it before the thread's next gpuferry call. */
const char *ferry_last_error(void);

/* ---- Shared types ---- */

typedef struct ferry_context ferry_context; /* one device on one API */
typedef struct ferry_buffer ferry_buffer;   /* device memory */
typedef struct ferry_queue ferry_queue;     /* an order for transfers */

/* One accepted operation. Unique in the process, never 0, and nothing to free. */
typedef uint64_t ferry_ticket;

/* The head of an API's own options, chained through `next`. Unknown types are refused. Each API
 * numbers its own: CUDA and HIP from 0x100, OpenCL 0x200, OpenGL 0x300, Vulkan 0x400, Direct3D
 * 0x500. An extension grows by getting a new type. */
typedef struct ferry_extension {
    uint32_t type;
    const struct ferry_extension *next;
} ferry_extension;

/* How a transfer's bytes travel. A route that is asked for but cannot be taken gives way to the
 * best one that can; ferry_ticket_describe() tells which was taken and why. */
typedef enum ferry_route {
    FERRY_ROUTE_AUTO = 0,
    FERRY_ROUTE_DIRECT = 1, /* the device reaches the memory itself: it is pinned or unified */
    FERRY_ROUTE_STAGED = 2, /* through gpuferry's pinned memory, by its copy workers */
    FERRY_ROUTE_DRIVER = 3  /* the API's own copy, on a library thread if it can block */
} ferry_route;

/* "auto", "direct", "staged" or "driver". Never NULL. */
const char *ferry_route_name(ferry_route route);

/* Reads a size such as "4096", "32M", "32MiB" or "1.5 GB". K, M, G, T and KiB to TiB count in
 * 1024s, kB to TB in 1000s. Case and surrounding spaces do not matter. */
ferry_status ferry_parse_size(const char *text, size_t *size);

/* ---- Devices ---- */

typedef enum ferry_device_kind {
    FERRY_DEVICE_OTHER = 0,
    FERRY_DEVICE_GPU = 1,
    FERRY_DEVICE_CPU = 2
} ferry_device_kind;

enum {
    /* The device reaches ordinary host memory, so no flat transfer outside a stream is staged. */
    FERRY_CAPABILITY_UNIFIED_MEMORY = 1 << 0,
    /* Memory that the application pinned itself is recognised without ferry_pin(). */
    FERRY_CAPABILITY_DETECTS_PINNED = 1 << 1,
    /* The API belongs to one thread. Only that thread may create, submit and close, and driver
     * work happens only inside its gpuferry calls: see ferry_progress(). Any thread may poll,
     * wait, cancel and release. */
    FERRY_CAPABILITY_OWNS_THREAD = 1 << 2,
    /* It has inline queues, launches and pipelines. Like the API's own calls, an inline submit
     * blocks while the stream's command queue is full. */
    FERRY_CAPABILITY_STREAMS = 1 << 3,
    /* A stream can wait for the copy workers, so inline transfers of pageable memory are staged and
     * do not wait for the device. With one CPU, one on an idle stream is copied within its call.
     * Without this, one may take as long in the call as the driver's own, and may read an upload's
     * source there, after gpuferry's earlier downloads to that memory. */
    FERRY_CAPABILITY_STAGES_INLINE = 1 << 4,
    /* The device's memory is part of the host's, as on an APU or a Jetson, and `memory_bytes` may
     * be only what the firmware has set aside. */
    FERRY_CAPABILITY_INTEGRATED = 1 << 5,
    /* Fetching a downloaded image's pixels makes the owning thread wait for the device, in a poll
     * or ferry_progress(). Measured on Direct3D 9, which promises neither way. */
    FERRY_CAPABILITY_READBACK_BLOCKS = 1 << 8
};

typedef struct ferry_device_info {
    size_t struct_size;
    ferry_status status; /* FERRY_OK, or why this API has no device */
    ferry_device_kind kind;
    uint64_t capabilities; /* FERRY_CAPABILITY_ bits */
    uint64_t memory_bytes;
    uint64_t max_buffer_bytes;
    char api[16];         /* "cuda" */
    char id[32];          /* "cuda:0", for ferry_open_options.device */
    char pci_address[16]; /* "0000:17:00.0", or empty */
    char name[128];
    char reason[256]; /* the cause, where status is not FERRY_OK */
} ferry_device_info;

/* Lists devices: fills `info` for entry `index`, or returns FERRY_ERROR_OUT_OF_RANGE past the
 * last. An API without devices has one entry, whose status and reason say why. Loads drivers. */
ferry_status ferry_device_describe(size_t index, ferry_device_info *info);

/* What this process is allowed, as gpuferry sees it. */
typedef struct ferry_host_info {
    size_t struct_size;
    uint32_t usable_cpus;   /* in its affinity mask, and within its quota */
    uint32_t cpu_quota;     /* its cgroup's, in whole CPUs, or 0 for none */
    uint64_t memlock_bytes; /* UINT64_MAX for no limit */
} ferry_host_info;

ferry_status ferry_host_describe(ferry_host_info *info);

/* ---- Contexts ---- */

typedef enum ferry_switch {
    FERRY_SWITCH_DEFAULT = 0,
    FERRY_SWITCH_ON = 1,
    FERRY_SWITCH_OFF = 2
} ferry_switch;

/* A field left at zero takes the environment variable beside it, and then the default. */
typedef struct ferry_open_options {
    size_t struct_size;
    const ferry_extension *next;
    /* GPUFERRY_DEVICE: an API ("cuda", "vk"), a GPU's number ("0"), both ("opencl:1"), or part of a
     * name ("amd"), which loads every API's driver. An ambiguous one is FERRY_ERROR_INVALID.
     * Default: the first GPU, or else the first device. */
    const char *device;
    /* GPUFERRY_STAGING: the most memory to pin for staging, 256 KiB at least. Default: 128 MiB. */
    size_t staging_bytes;
    /* GPUFERRY_THREADS: copy workers, up to 256. Devices on one NUMA node share a pool, as large as
     * their contexts' largest request. Default: from the process's CPUs, shared among torchrun's
     * LOCAL_WORLD_SIZE ranks. */
    uint32_t threads;
    /* GPUFERRY_ROUTE: the route to prefer. */
    ferry_route route;
    /* GPUFERRY_HUGE_PAGES: ask for huge pages where a download overwrites untouched ones whole. It
     * is faster, but changes the caller's mapping for good. Default: off. */
    ferry_switch huge_pages;
    uint32_t flags; /* none yet */
    /* GPUFERRY_FRAMES: the most memory to pin for images, as they need it, 1 MiB at least.
     * Default: 512 MiB. */
    size_t frame_bytes;
} ferry_open_options;

/* Opens a device. Pins staging memory and starts threads, so it blocks: open once and early. */
ferry_status ferry_open(const ferry_open_options *options, ferry_context **context);

/* Finishes the context's work and its callbacks, and frees the device memory, pinned memory and
 * pins that it holds. What waits for a stream or an event of the application's is cancelled once
 * nothing has moved for a quarter of a second, unless it is on a stream itself: that is waited for.
 *
 * If an operation that had no ticket or callback failed or was cancelled, and nothing else has
 * reported that, this gives its status. The context is closed all the same. It stays open only
 * after FERRY_ERROR_WRONG_THREAD, which the context's own callbacks get.
 *
 * Buffer and queue handles may be released before or after. Tickets keep their outcomes. NULL does
 * nothing. */
ferry_status ferry_close(ferry_context *context);

/* Describes the context's device. */
ferry_status ferry_context_describe(ferry_context *context, ferry_device_info *info);

/* Advances the context's transfers. Only needed with FERRY_CAPABILITY_OWNS_THREAD, where the
 * owning thread calls it regularly, say once a frame. Returns FERRY_PENDING while work remains. */
ferry_status ferry_progress(ferry_context *context);

typedef struct ferry_context_stats {
    size_t struct_size;
    uint64_t submitted; /* operations accepted: the sum of the next four */
    uint64_t in_flight;
    uint64_t succeeded;
    uint64_t failed;
    uint64_t cancelled;
    uint64_t uploaded_bytes; /* these five count transfers that succeeded */
    uint64_t downloaded_bytes;
    uint64_t direct_bytes;
    uint64_t staged_bytes;
    uint64_t driver_bytes;
    uint64_t staging_budget_bytes;
    uint64_t staging_bytes;  /* pinned for staging now */
    uint64_t pinned_bytes;   /* held through ferry_host_alloc() and ferry_pin() */
    uint64_t threads;        /* copy workers in its pool */
    uint64_t frame_bytes;    /* pinned for images now */
    uint64_t frames_created; /* ever; it stops growing once frames are reused */
} ferry_context_stats;

ferry_status ferry_context_read_stats(ferry_context *context, ferry_context_stats *stats);

/* ---- Buffers ---- */

/* Allocates device memory with unspecified contents. May block in the driver. */
ferry_status ferry_buffer_create(ferry_context *context, size_t size, ferry_buffer **buffer);

/* Gives up the handle without waiting. Transfers already submitted finish first. On CUDA and HIP,
 * where a free stalls the application, up to 1 GiB is kept for reuse. NULL does nothing. */
void ferry_buffer_release(ferry_buffer *buffer);

/* In bytes, or 0 for NULL. */
size_t ferry_buffer_size(const ferry_buffer *buffer);

/* ---- Queues ---- */

#define FERRY_MAX_QUEUES 4096 /* for each context */

enum {
    /* For a queue that is tied to a stream: each transfer is enqueued there before the call
     * returns, reads its source when the stream gets there, and holds later work until every byte
     * has landed. It cannot be cancelled. It may depend only on tickets that have succeeded, on
     * other inline transfers and on native events; any other is refused. */
    FERRY_QUEUE_INLINE = 1 << 0,
    /* Each transfer starts as soon as its own dependencies allow, as in a task graph. */
    FERRY_QUEUE_UNORDERED = 1 << 1
};

typedef struct ferry_queue_options {
    size_t struct_size;
    const ferry_extension *next;
    uint64_t flags; /* FERRY_QUEUE_ bits */
} ferry_queue_options;

/* Transfers on one queue take effect in order; queues run side by side. When one fails, those
 * behind it end with FERRY_ERROR_DEPENDENCY, and so do later ones until a poll, a wait or a
 * callback has reported the failure. This queue is tied to no stream of the application's: for
 * that, see the API's own header. */
ferry_status ferry_queue_create(ferry_context *context, const ferry_queue_options *options,
                                ferry_queue **queue);

/* Gives up the handle without waiting. Transfers already submitted go on. NULL does nothing. */
void ferry_queue_release(ferry_queue *queue);

/* ---- Transfers ---- */

#define FERRY_MAX_IN_FLIGHT 1048576    /* operations for each context */
#define FERRY_MAX_DEPENDENCIES 1048576 /* for each operation */

/* Runs once, after the operation has ended, on the context's callback thread. Callbacks run one at
 * a time, and may block and call drivers and gpuferry without holding transfers up. After a
 * failure, ferry_last_error() has the cause. */
typedef void (*ferry_callback)(ferry_ticket ticket, ferry_status status, void *user_data);

typedef struct ferry_copy_options {
    size_t struct_size;
    const ferry_extension *next;
    ferry_queue *queue; /* default: the context's own */
    /* Tickets of the same context that must succeed first. If one fails, this operation ends with
     * FERRY_ERROR_DEPENDENCY. Zeros are skipped. */
    const ferry_ticket *after;
    size_t after_count;
    ferry_callback callback;
    void *user_data;
    ferry_route route; /* default: the context's */
    uint32_t flags;    /* none yet */
} ferry_copy_options;

/* Start a copy of any size and alignment, and return without waiting. The host memory is borrowed
 * until the ticket ends. After a failure the destination's contents are unspecified. `ticket` may
 * be NULL, or one of `options->after`; a refused call leaves it alone. */
ferry_status ferry_upload(ferry_buffer *dst, size_t offset, const void *src, size_t size,
                          const ferry_copy_options *options, ferry_ticket *ticket);
ferry_status ferry_download(void *dst, ferry_buffer *src, size_t offset, size_t size,
                            const ferry_copy_options *options, ferry_ticket *ticket);

/* An operation that moves nothing and succeeds once all of `options->after` have. It joins tickets
 * into one, and gives existing tickets a callback. If one fails, it still waits for the rest. It is
 * on no queue, unless `options->queue` names one: then it also waits for all that the queue would.
 */
ferry_status ferry_join(ferry_context *context, const ferry_copy_options *options,
                        ferry_ticket *ticket);

/* ---- Tickets ---- */

#define FERRY_FOREVER UINT64_MAX

/* FERRY_PENDING, FERRY_OK once every byte has landed and any thread can see it, or the failure. A
 * success stays one for good. A failure older than the latest 4,096 reads FERRY_ERROR_EXPIRED. */
ferry_status ferry_poll(ferry_ticket ticket);

/* Like ferry_poll(), but waits up to `timeout_ns`. The caller helps with the copy meanwhile. */
ferry_status ferry_wait(ferry_ticket ticket, uint64_t timeout_ns);

/* On FERRY_OK the operation has ended with FERRY_ERROR_CANCELLED and touched nothing. One that has
 * started or ended is left alone, and the call returns FERRY_ERROR_BUSY. A ticket from a native
 * event counts as started. */
ferry_status ferry_cancel(ferry_ticket ticket);

#ifdef _WIN32
typedef void *ferry_waitable; /* a HANDLE, for WaitForSingleObject() and its like */
#else
typedef int ferry_waitable; /* a file descriptor, for poll() or an event loop */
#endif

/* Makes a waitable that is readable or signalled once the operation has ended. The caller owns it,
 * and may close it at any time. */
ferry_status ferry_ticket_waitable(ferry_ticket ticket, ferry_waitable *waitable);

typedef struct ferry_ticket_info {
    size_t struct_size;
    ferry_status status;      /* as from ferry_poll() */
    ferry_route route;        /* FERRY_ROUTE_AUTO for an operation that moves nothing */
    const char *route_reason; /* a static string */
    uint64_t bytes;
} ferry_ticket_info;

/* Describes an operation in flight or one of the latest 4,096 tickets; FERRY_ERROR_EXPIRED for
 * older ones. */
ferry_status ferry_ticket_describe(ferry_ticket ticket, ferry_ticket_info *info);

/* ---- Pinned memory ---- */

/* Allocates pinned host memory, which takes the direct route. It lives until ferry_host_free() or
 * ferry_close(). May block in the driver. */
ferry_status ferry_host_alloc(ferry_context *context, size_t size, void **memory);

/* Frees it without waiting. Transfers already submitted finish first. NULL does nothing. */
ferry_status ferry_host_free(ferry_context *context, void *memory);

enum {
    FERRY_PIN_READ_ONLY = 1 << 0, /* for uploads only; read-only mappings need it */
    /* The application has pinned this memory itself: only take note of it. For APIs without
     * FERRY_CAPABILITY_DETECTS_PINNED. */
    FERRY_PIN_ADOPT = 1 << 1
};

/* Pins memory that the caller owns, so that it takes the direct route. Pinning costs more than one
 * staged copy and pays for memory that is reused. A range inside a pinned one shares that pin; one
 * that overlaps it in part is refused. Nothing may write to it during the call. Undo each pin
 * before freeing the memory. May block in the driver. */
ferry_status ferry_pin(ferry_context *context, const void *memory, size_t size, uint32_t flags);

/* Undoes one ferry_pin() of `memory`. A pin of the application's own stays. FERRY_ERROR_BUSY while
 * a transfer uses the last pin. May block in the driver until the device is idle. */
ferry_status ferry_unpin(ferry_context *context, const void *memory);

#ifdef __cplusplus
}
#endif
#endif
