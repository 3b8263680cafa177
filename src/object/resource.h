/* Something that holds driver objects and is shared with the transfers that use it. Its last
 * reference, or ferry_close(), disposes of the driver's part. The struct lasts until the last
 * reference, so handles can be released after the context has closed. */
#ifndef GF_RESOURCE_H
#define GF_RESOURCE_H

#include "base/executor.h"

/* The first member of a struct from malloc(). */
typedef struct gf_resource {
    ferry_context *context;
    void (*dispose)(struct gf_resource *resource); /* may block; NULL if there is nothing to do */
    size_t references;                             /* under the context's lock */
    size_t bytes; /* of the driver's memory that disposing of it frees */
    gf_link link;
    gf_task task;
} gf_resource;

/* With one reference. Takes the lock. */
void gf_resource_init(gf_resource *resource, ferry_context *context,
                      void (*dispose)(gf_resource *));

/* Under the lock, in a context that is not torn down. Neither waits. */
void gf_resource_retain(gf_resource *resource);
void gf_resource_drop(gf_resource *resource);

/* Drops a handle's reference, whatever state the context is in. Takes the lock. */
void gf_resource_release(gf_resource *resource);

/* Where freeing stalls the application, released resources are kept, up to this many bytes. */
#define GF_MOST_KEPT_BYTES (1024 * GF_MIB)

/* Gives a kept resource that `suits`, with one reference, or NULL. Takes the lock. */
gf_resource *gf_resource_reuse(ferry_context *context,
                               bool (*suits)(const gf_resource *kept, size_t size), size_t size);

/* Frees all that has been released, for a caller that has run out of memory. May block. */
void gf_resources_reclaim(ferry_context *context);

/* Disposes of everything, and ends the `frees` executor. */
void gf_resources_tear_down(ferry_context *context);

#endif
