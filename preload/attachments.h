/* What is kept for each of the program's contexts that makes large pageable copies. */
#ifndef PRELOAD_ATTACHMENTS_H
#define PRELOAD_ATTACHMENTS_H

#include "base/history.h"

#include <gpuferry/gpuferry.h>

#include <pthread.h>
#include <stdatomic.h>

#define SIZE_CLASSES 8

typedef enum api {
    API_CUDA,
    API_HIP,
    API_OPENCL
} api;

typedef struct context_key {
    api owner;
    void *handle;
    /* CUDA's ID of the context, since a reset keeps the handle. Where there is none, the device. */
    uint64_t detail;
} context_key;

/* What is known of the driver's asynchronous calls in one direction. */
typedef struct blocking_habit {
    /* The largest that returned before its copy was made. Taking over would block for longer. */
    atomic_size_t returned_early;
    atomic_uint waits_for_queue; /* the times that it was seen to wait for earlier work */
} blocking_habit;

typedef struct attachment {
    struct attachment *next;
    context_key key;
    size_t users; /* of which the list is one */

    atomic_int verdict; /* 0 until it is known; then an outcome plus one */
    atomic_size_t bytes_so_far;
    atomic_flag attach_begun;
    ferry_context *_Atomic context;
    blocking_habit habits[2]; /* by upload */

    pthread_mutex_t lock;
    bool has_copied[2];                          /* by upload */
    gf_history histories[2][2][2][SIZE_CLASSES]; /* by upload, flat, untouched pages and size */
} attachment;

/* Finds or adds one. NULL if memory has run out. */
attachment *attachment_acquire(context_key key);

/* The last release of one that was dropped closes its gpuferry context. */
void attachment_release(attachment *attached);

/* Drops those of an API for which `is_gone` holds. It is called under a lock. */
void attachments_drop(api owner, bool (*is_gone)(const context_key *key, void *argument),
                      void *argument);

/* Drops those of one context. */
void attachments_drop_context(api owner, void *handle);

#endif
