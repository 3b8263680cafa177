#include "opencl/driver.h"

#include <search.h>
#include <stdlib.h>

/* What is known of one context, queue or event. */
typedef struct record {
    const void *handle;
    size_t retains;       /* beyond the reference that it was created with */
    bool is_released;     /* a context, by the program */
    size_t queues;        /* of a context, that have it as `used_in` */
    cl_context used_in;   /* a queue that has made a large copy */
    cl_ulong drivers_end; /* an event */
    cl_ulong longer;
} record;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *objects; /* trees for tsearch() */
static void *events;

/* The oldest give way, since a program may release a buffer without unmapping it. */
static struct range {
    uintptr_t start;
    size_t size;
} driver_memory[1024];
static size_t ranges_noted;

static int compare(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const record *)a)->handle;
    uintptr_t right = (uintptr_t)((const record *)b)->handle;
    return (left > right) - (left < right);
}

static record *find(void **tree, const void *handle)
{
    record **found = tfind(&(record){.handle = handle}, tree, compare);
    return found ? *found : NULL;
}

/* NULL if memory has run out. */
static record *find_or_add(void **tree, const void *handle)
{
    record *found = find(tree, handle);
    if (found || !(found = calloc(1, sizeof *found)))
        return found;
    found->handle = handle;
    if (tsearch(found, tree, compare))
        return found;
    free(found);
    return NULL;
}

static void forget(record *known)
{
    tdelete(known, &objects, compare);
    free(known);
}

static bool enter(void)
{
    return settings() && may_lock() && pthread_mutex_lock(&lock) == 0;
}

void opencl_note_retain(void *context_or_queue)
{
    if (!enter())
        return;
    record *known = find_or_add(&objects, context_or_queue);
    if (known)
        known->retains++;
    pthread_mutex_unlock(&lock);
}

/* A context lives on in its queues, so its record stays. If another gets its address, gpuferry only
 * lets go of that one sooner. */
void opencl_note_context_release(cl_context context)
{
    if (!enter())
        return;
    record *known = find_or_add(&objects, context);
    bool is_last = known && known->retains == 0;
    if (is_last)
        known->is_released = true;
    else if (known)
        known->retains--;
    bool is_unused = is_last && known->queues == 0;
    pthread_mutex_unlock(&lock);
    if (is_unused)
        attachments_drop_context(API_OPENCL, context);
}

void opencl_note_queue_release(cl_command_queue queue)
{
    if (!enter())
        return;
    record *known = find(&objects, queue);
    cl_context unused = NULL;
    if (known && known->retains > 0) {
        known->retains--;
    } else if (known) {
        record *context = known->used_in ? find(&objects, known->used_in) : NULL;
        if (context && --context->queues == 0 && context->is_released)
            unused = known->used_in;
        forget(known);
    }
    pthread_mutex_unlock(&lock);
    if (unused)
        attachments_drop_context(API_OPENCL, unused);
}

void opencl_note_queue_use(cl_command_queue queue, cl_context context)
{
    if (!enter())
        return;
    record *known = find_or_add(&objects, queue);
    record *owner = known && !known->used_in ? find_or_add(&objects, context) : NULL;
    if (owner) {
        known->used_in = context;
        owner->queues++;
    }
    pthread_mutex_unlock(&lock);
}

/* This takes our lock inside that of the attachments, and nothing does the reverse. */
static bool is_idle(const context_key *key, void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    const record *known = find(&objects, key->handle);
    bool has_queues = known && known->queues > 0;
    pthread_mutex_unlock(&lock);
    return !has_queues;
}

void opencl_drop_idle_contexts(void)
{
    attachments_drop(API_OPENCL, is_idle, NULL);
}

static struct range *range_with(const void *address)
{
    for (size_t i = 0; i < MIN(ranges_noted, COUNT(driver_memory)); i++) {
        if ((uintptr_t)address - driver_memory[i].start < driver_memory[i].size)
            return &driver_memory[i];
    }
    return NULL;
}

void opencl_note_driver_memory(const void *start, size_t size)
{
    if (!start || !settings() || size < settings()->least_size || !enter())
        return;
    size_t index = 0;
    while (index < COUNT(driver_memory) && driver_memory[index].size > 0)
        index++;
    if (index >= MIN(ranges_noted, COUNT(driver_memory)))
        index = ranges_noted++ % COUNT(driver_memory);
    driver_memory[index] = (struct range){(uintptr_t)start, size};
    pthread_mutex_unlock(&lock);
}

void opencl_forget_driver_memory(const void *start)
{
    if (!enter())
        return;
    for (size_t i = 0; i < MIN(ranges_noted, COUNT(driver_memory)); i++) {
        if (driver_memory[i].start == (uintptr_t)start) {
            driver_memory[i] = (struct range){0};
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

bool opencl_is_driver_memory(const void *address)
{
    if (!enter())
        return false;
    bool found = range_with(address);
    pthread_mutex_unlock(&lock);
    return found;
}

/* An event's record stays too. One that gets its address has another end, and takes it over. */
void opencl_note_event_end(cl_event event, cl_ulong drivers, cl_ulong longer)
{
    if (!enter())
        return;
    record *known = find_or_add(&events, event);
    if (known) {
        known->drivers_end = drivers;
        known->longer = longer;
    }
    pthread_mutex_unlock(&lock);
}

cl_ulong opencl_event_end(cl_event event, cl_ulong drivers)
{
    if (!enter())
        return drivers;
    const record *known = find(&events, event);
    cl_ulong end = known && known->drivers_end == drivers ? drivers + known->longer : drivers;
    pthread_mutex_unlock(&lock);
    return end;
}
