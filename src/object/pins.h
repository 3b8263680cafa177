/* Host memory that the user has asked to have pinned. Nothing gets here by being copied. */
#ifndef GF_PINS_H
#define GF_PINS_H

#include "object/resource.h"

typedef struct gf_pin {
    gf_resource resource;
    gf_pinned pinned;
    bool adopted;   /* the application's own pin, which we only know about */
    bool allocated; /* by ferry_host_alloc(), and not yet freed */
    size_t pins;    /* ferry_pin() calls that are not yet undone */
} gf_pin;

/* Disjoint and sorted by address. Under the context's lock. Changes also hold `changing`, across
 * the driver call, so that two threads cannot pin one range twice. */
typedef struct gf_pins {
    gf_pin **items;
    size_t count;
    size_t capacity;
    gf_mutex changing;
} gf_pins;

/* A reference to the pin that holds the whole range, or NULL. */
gf_pin *gf_pins_acquire(ferry_context *context, const void *host, size_t size);

/* References to all that ferry_host_alloc() has given between two addresses, as a list that ends
 * with NULL, or NULL for none. The first needs the context's lock, and the second frees the list.
 */
ferry_status gf_pins_hold_between(ferry_context *context, uintptr_t low, uintptr_t high,
                                  gf_pin ***held);
void gf_pins_release_held(gf_pin **held);

/* The work of ferry_host_alloc(), ferry_host_free(), ferry_pin() and ferry_unpin(). */
ferry_status gf_pins_allocate(gf_call *call, size_t size, void **memory);
ferry_status gf_pins_free(ferry_context *context, void *memory);
ferry_status gf_pins_add(gf_call *call, const void *memory, size_t size, uint32_t flags);
ferry_status gf_pins_remove(gf_call *call, const void *memory);

/* Gives `status`. To a failure's cause it adds the memlock limit, if that is below `size`. */
ferry_status gf_explain_pinning(ferry_status status, size_t size);

/* Empties the list, for ferry_close(). */
void gf_pins_release_all(ferry_context *context);

#endif
