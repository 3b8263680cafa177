/* Something that holds driver objects and is shared with the transfers that use it. Its last
 * reference, or ferry_close(), disposes of the driver's part. The struct lasts until the last
 * reference, so handles can be released after the context has closed. */
#ifndef GF_RESOURCE_H
#define GF_RESOURCE_H

#include "backend/backend.h"
#include "base/executor.h"

/* A public call that is using the device: see gf_call_begin(). */
typedef struct gf_call {
    ferry_context *context;
    gf_device *device;
    gf_scope scope;
} gf_call;

/* The first member of a struct from malloc(). */
typedef struct gf_resource {
    ferry_context *context;
    void (*dispose)(struct gf_resource *resource); /* may block; NULL if there is nothing to do */
    atomic_size_t references; /* the last goes under the list's lock, after all its users' writes */
    size_t bytes;             /* of the driver's memory, if it may be kept for reuse; or 0 */
    gf_link link;
    gf_task task;
} gf_resource;

typedef struct gf_resources {
    gf_mutex lock;
    gf_link live;
    gf_link kept; /* released but not freed, where freeing stalls the application; oldest first */
    atomic_size_t kept_bytes;
    bool torn_down; /* none of them holds anything of the driver's any more */
} gf_resources;

/* With one reference. */
void gf_resource_init(gf_resource *resource, ferry_context *context,
                      void (*dispose)(gf_resource *));

/* Neither waits. They may be called whatever state the context is in. */
void gf_resource_retain(gf_resource *resource);
void gf_resource_release(gf_resource *resource);

/* Gives a kept resource that `suits` and has from `size` to twice as many bytes, or NULL. */
gf_resource *gf_resource_reuse(ferry_context *context, bool (*suits)(const gf_resource *kept),
                               size_t size);

/* Frees all that has been released, for a caller that has run out of memory. May block. */
void gf_resources_reclaim(ferry_context *context);

/* Disposes of everything, and ends the `frees` executor. */
void gf_resources_tear_down(ferry_context *context);

#endif
