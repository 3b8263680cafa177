/* A stand-in for libcuda.so.1, whose device is a thread that takes its time and serves streams in a
 * random order. It has the real driver's traps: pageable copies block, frees wait for the whole
 * device, a stream's queue fills up, and calls need a current context.
 *
 * profile.c has the machines that it can be. Tests steer it through the symbol `cuda_standin`. */
#ifndef STANDIN_CONTROL_H
#define STANDIN_CONTROL_H

#include <stdbool.h>
#include <stddef.h>

typedef struct cuda_standin_control {
    /* Asked before every call that can fail; true makes it fail. NULL for none. */
    void (*set_fault_source)(bool (*fires)(void));
    void (*refuse_pinning)(bool refuse);
    /* As after an illegal access: work stops, and calls fail until the context is reset. */
    void (*lose_device)(void);
    size_t (*live_objects)(void); /* allocations, registrations, streams, events and references */
    size_t (*pinned_bytes)(void);
    size_t (*device_waits)(void); /* calls so far that waited for the whole device */
} cuda_standin_control;

#endif
