/* The library that `gpuferry run` preloads. It stands between a program and the CUDA driver's flat
 * copies, whether the program links the driver or looks its functions up. */
#ifndef PRELOAD_H
#define PRELOAD_H

#include "cuda_api.h"
#include "tally.h"

#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))

typedef void (*any_function)(void);

typedef enum way {
    WAY_ANY,
    WAY_UP,
    WAY_DOWN
} way;

/* One call of the program's. A host pointer is passed just like a CUdeviceptr. */
typedef struct copy_call {
    CUdeviceptr dst;
    CUdeviceptr src;
    size_t size;
    way declared;
    bool has_stream; /* among the driver function's arguments */
    CUstream stream;
    CUstream meant_stream; /* which is never NULL */
    any_function driver;
} copy_call;

/* ---- lookup.c ---- */

/* The C library's dlsym(). gpuferry looks for this name, so that it gets the driver's own
 * functions. */
EXPORTED void *ferry_preload_dlsym(void *library, const char *name);

/* NULL if the driver is not loaded, or lacks it. */
any_function driver_function(const char *name);

/* ---- hooks.c ---- */

/* What to give the program in place of the driver's `found`, which is its symbol `name`. */
void *hook_for_symbol(const char *name, void *found);

/* ---- takeover.c ---- */

CUresult handle_copy(const copy_call *call);

#endif
