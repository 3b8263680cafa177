#include "object/context.h"
#include "os/mappings.h"

#include <stdlib.h>
#include <string.h>

static uintptr_t start_of(const gf_pin *pin)
{
    return (uintptr_t)pin->pinned.host;
}

static uintptr_t end_of(const gf_pin *pin)
{
    return start_of(pin) + pin->pinned.size;
}

/* The index of the first pin that ends after `host`. */
static size_t position(const gf_pins *pins, const void *host)
{
    size_t low = 0;
    size_t high = pins->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (end_of(pins->items[middle]) <= (uintptr_t)host)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static gf_pin *find_overlap(const gf_pins *pins, const void *host, size_t size)
{
    size_t index = position(pins, host);
    bool overlaps = index < pins->count && start_of(pins->items[index]) < (uintptr_t)host + size;
    return overlaps ? pins->items[index] : NULL;
}

static gf_pin *find(const gf_pins *pins, const void *host, size_t size)
{
    gf_pin *pin = find_overlap(pins, host, size);
    bool holds = pin && start_of(pin) <= (uintptr_t)host && (uintptr_t)host + size <= end_of(pin);
    return holds ? pin : NULL;
}

gf_pin *gf_pins_acquire(ferry_context *context, const void *host, size_t size)
{
    gf_lock(&context->lock);
    gf_pin *pin = find(&context->pins, host, size);
    if (pin)
        gf_resource_retain(&pin->resource);
    gf_unlock(&context->lock);
    return pin;
}

ferry_status gf_pins_hold_between(ferry_context *context, uintptr_t low, uintptr_t high,
                                  gf_pin ***held)
{
    GF_ASSERT_LOCKED(&context->lock);
    const gf_pins *pins = &context->pins;
    size_t first = position(pins, (const void *)low);
    size_t end = first;
    while (low < high && end < pins->count && start_of(pins->items[end]) < high)
        end++;
    if (first == end)
        return FERRY_OK;
    gf_pin **next = *held = (gf_pin **)calloc(end - first + 1, sizeof(gf_pin *));
    if (!next)
        return gf_out_of_memory("an operation");
    for (size_t i = first; i < end; i++) {
        if (pins->items[i]->allocated)
            gf_resource_retain(&(*next++ = pins->items[i])->resource);
    }
    return FERRY_OK;
}

void gf_pins_release_held(gf_pin **held)
{
    for (gf_pin **pin = held; pin && *pin; pin++)
        gf_resource_release(&(*pin)->resource);
    free((void *)held);
}

ferry_status gf_explain_pinning(ferry_status status, size_t size)
{
    if (status == FERRY_OK || status == FERRY_ERROR_DEVICE_LOST ||
        status == FERRY_ERROR_UNSUPPORTED || gf_memlock_limit() >= size)
        return status;
    return gf_fail(status, "%s; the memlock limit is %zu bytes, and `ulimit -l` raises it",
                   ferry_last_error(), gf_memlock_limit());
}

static void dispose(gf_resource *resource)
{
    ferry_context *context = resource->context;
    context->backend->pinned_destroy(context->device, &((gf_pin *)resource)->pinned);
}

static ferry_status make_room(ferry_context *context)
{
    gf_pins *pins = &context->pins;
    bool has_room = true;
    gf_lock(&context->lock);
    if (pins->count == pins->capacity) {
        size_t capacity = GF_MAX(2 * pins->capacity, 16);
        gf_pin **items = realloc(pins->items, capacity * sizeof(gf_pin *));
        has_room = items != NULL;
        if (has_room) {
            pins->items = items;
            pins->capacity = capacity;
        }
    }
    gf_unlock(&context->lock);
    return has_room ? FERRY_OK : gf_out_of_memory("the list of pins");
}

static bool suits(const gf_resource *kept)
{
    return kept->dispose == dispose;
}

static ferry_status create(gf_call *call, const gf_pin *model, gf_pin **created)
{
    ferry_context *context = call->context;
    gf_pin *pin = malloc(sizeof *pin);
    if (!pin)
        return gf_out_of_memory("a pin");
    *pin = *model;
    ferry_status status =
        pin->adopted ? FERRY_OK : context->backend->pinned_create(call->device, &pin->pinned);
    if (status == FERRY_ERROR_NO_MEMORY && context->resources.kept_bytes > 0) {
        gf_resources_reclaim(context);
        *pin = *model;
        status = context->backend->pinned_create(call->device, &pin->pinned);
    }
    if (status != FERRY_OK) {
        free(pin);
        return gf_explain_pinning(status, model->pinned.size);
    }
    gf_resource_init(&pin->resource, context, pin->adopted ? NULL : dispose);
    pin->resource.bytes = pin->allocated ? pin->pinned.size : 0;
    *created = pin;
    return FERRY_OK;
}

/* Pins a new range as `model` describes it. */
static ferry_status add(gf_call *call, gf_pin model, void **host)
{
    ferry_context *context = call->context;
    GF_ASSERT_LOCKED(&context->pins.changing);
    GF_TRY(make_room(context));
    gf_pin *pin =
        model.allocated ? (gf_pin *)gf_resource_reuse(context, suits, model.pinned.size) : NULL;
    if (!pin)
        GF_TRY(create(call, &model, &pin));
    pin->pins = model.pins;

    *host = pin->pinned.host;

    gf_pins *pins = &context->pins;
    gf_lock(&context->lock);
    size_t index = position(pins, pin->pinned.host);
    memmove(pins->items + index + 1, pins->items + index,
            (pins->count++ - index) * sizeof(gf_pin *));
    pins->items[index] = pin;
    context->stats.pinned_bytes += pin->pinned.size;
    gf_unlock(&context->lock);
    return FERRY_OK;
}

static void unlist(ferry_context *context, const gf_pin *pin)
{
    GF_ASSERT_LOCKED(&context->lock);
    gf_pins *pins = &context->pins;
    size_t index = position(pins, pin->pinned.host);
    memmove(pins->items + index, pins->items + index + 1,
            (--pins->count - index) * sizeof(gf_pin *));
    context->stats.pinned_bytes -= pin->pinned.size;
}

void gf_pins_release_all(ferry_context *context)
{
    gf_pins *pins = &context->pins;
    gf_lock(&context->lock);
    while (pins->count > 0)
        gf_resource_release(&pins->items[--pins->count]->resource);
    free(pins->items);
    pins->items = NULL;
    gf_unlock(&context->lock);
}

ferry_status gf_pins_allocate(gf_call *call, size_t size, void **memory)
{
    gf_pin model = {.pinned = {.use = GF_PINNED_ALLOCATION, .size = GF_MAX(size, 1)},
                    .allocated = true};
    gf_lock(&call->context->pins.changing);
    ferry_status status = add(call, model, memory);
    gf_unlock(&call->context->pins.changing);
    return status;
}

ferry_status gf_pins_free(ferry_context *context, void *memory)
{
    gf_lock(&context->lock);
    gf_pin *pin = find(&context->pins, memory, 1);
    bool ours = pin && pin->allocated && pin->pinned.host == memory;
    if (ours) {
        unlist(context, pin);
        gf_resource_release(&pin->resource);
    }
    gf_unlock(&context->lock);
    if (!ours)
        return gf_fail(FERRY_ERROR_INVALID,
                       "%p is not from ferry_host_alloc on this context, or is already freed",
                       memory);
    return FERRY_OK;
}

/* Gives FERRY_PENDING if no pin of ours touches the range. */
static ferry_status share(ferry_context *context, const gf_pinned *wanted)
{
    ferry_status status = FERRY_OK;
    gf_lock(&context->lock);
    gf_pin *pin = find_overlap(&context->pins, wanted->host, wanted->size);
    if (!pin)
        status = FERRY_PENDING;
    else if (!find(&context->pins, wanted->host, wanted->size))
        status =
            gf_fail(FERRY_ERROR_INVALID,
                    "%zu bytes at %p overlap the pin of %zu bytes at %p without lying in it",
                    wanted->size, (void *)wanted->host, pin->pinned.size, (void *)pin->pinned.host);
    else if (pin->pinned.use == GF_PINNED_IN_PLACE_READ_ONLY && wanted->use != pin->pinned.use)
        status =
            gf_fail(FERRY_ERROR_INVALID, "%p is already pinned read-only", (void *)wanted->host);
    else
        pin->pins++;
    gf_unlock(&context->lock);
    return status;
}

static ferry_status pin_in_place(gf_call *call, const void *memory, size_t size, uint32_t flags)
{
    bool read_only = flags & FERRY_PIN_READ_ONLY;
    gf_pin model = {
        .pinned = {.use = read_only ? GF_PINNED_IN_PLACE_READ_ONLY : GF_PINNED_IN_PLACE,
                   .size = size,
                   .host = (unsigned char *)memory},
        .pins = 1,
    };
    ferry_status status = share(call->context, &model.pinned);
    if (status != FERRY_PENDING)
        return status;

    gf_host_kind kind = flags & FERRY_PIN_ADOPT ? GF_HOST_PINNED : GF_HOST_PAGEABLE;
    if (call->device->backend->classify)
        GF_TRY(call->device->backend->classify(call->device, memory, size, &kind));
    model.adopted = kind == GF_HOST_PINNED;
    if ((flags & FERRY_PIN_ADOPT) && !model.adopted)
        return gf_fail(FERRY_ERROR_INVALID,
                       "FERRY_PIN_ADOPT: the driver says that %zu bytes at %p are not pinned", size,
                       memory);
    void *unused = NULL;
    return add(call, model, &unused);
}

ferry_status gf_pins_add(gf_call *call, const void *memory, size_t size, uint32_t flags)
{
    gf_lock(&call->context->pins.changing);
    ferry_status status = pin_in_place(call, memory, size, flags);
    gf_unlock(&call->context->pins.changing);
    return status;
}

/* Sets `last` to a pin that has left the list. */
static ferry_status undo_one(ferry_context *context, const void *memory, gf_pin **last)
{
    GF_ASSERT_LOCKED(&context->lock);
    gf_pin *pin = find(&context->pins, memory, 1);
    if (!pin || pin->pins == 0)
        return gf_fail(FERRY_ERROR_INVALID, "%p is not pinned by ferry_pin on this context",
                       memory);
    if (pin->pins == 1 && !pin->allocated) {
        if (pin->resource.references > 1)
            return gf_fail(FERRY_ERROR_BUSY, "cannot unpin %p while %zu transfers use it", memory,
                           pin->resource.references - 1);
        unlist(context, pin);
        *last = pin;
    }
    pin->pins--;
    return FERRY_OK;
}

ferry_status gf_pins_remove(gf_call *call, const void *memory)
{
    ferry_context *context = call->context;
    gf_pin *last = NULL;
    gf_lock(&context->pins.changing);
    gf_lock(&context->lock);
    ferry_status status = undo_one(context, memory, &last);
    gf_unlock(&context->lock);
    if (last) {
        /* Here and now, because the caller is about to free the pages. */
        if (!last->adopted)
            dispose(&last->resource);
        last->resource.dispose = NULL;
        gf_resource_release(&last->resource);
    }
    gf_unlock(&context->pins.changing);
    return status;
}
