/* Host memory that the user has asked to have pinned. Nothing gets here by being copied. */
#ifndef GF_PINS_H
#define GF_PINS_H

#include "backend/backend.h"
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

/* The pin that holds the whole range, or NULL. Under the lock. */
gf_pin *gf_pins_find(const gf_pins *pins, const void *host, size_t size);

/* ferry_unpin(), for a caller that is inside a call already. */
ferry_status gf_unpin(gf_call *call, const void *memory);

/* Gives `status`. To a failure's cause it adds the memlock limit, if that is below `size`. */
ferry_status gf_explain_pinning(ferry_status status, size_t size);

/* Empties the list, for ferry_close(). */
void gf_pins_release_all(ferry_context *context);

/* Refuses a host range that is NULL or wraps around the address space. */
ferry_status gf_check_host_range(const void *host, size_t size);

#endif
