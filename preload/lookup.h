/* How the program comes to call a hook, and what the hook calls next.
 *
 * A program reaches a driver's function by linking it, or by asking for its address. Each way leads
 * to an entry point of its own, which knows what the program would have called without us. So other
 * libraries that intercept the same function keep their place in the chain. */
#ifndef PRELOAD_LOOKUP_H
#define PRELOAD_LOOKUP_H

#include "process.h"

typedef void (*any_function)(void);

/* What the program would have called. */
typedef struct callee {
    any_function function; /* NULL if nothing defines it */
    void *driver;          /* its library, from dlopen(); NULL if that is not the driver itself */
    const void *caller;    /* an address in the calling code */
} callee;

/* The exported one, and two for addresses that were asked for. */
#define ENTRY_POINTS 3

typedef struct hook {
    const char *symbol;
    any_function entry_points[ENTRY_POINTS];
    struct binding {
        _Atomic any_function function;
        void *_Atomic driver;
    } bindings[ENTRY_POINTS];
} hook;

/* Each ends with NULL. */
extern hook *const cuda_hooks[];
extern hook *const hip_hooks[];
extern hook *const opencl_hooks[];

/* `caller` is an address in the calling code. */
callee callee_of(hook *hooked, size_t entry_point, const void *caller);

/* What to give the program in place of the address `found`. */
void *entry_point_for(hook *hooked, void *found);

/* These give NULL if there is none, and never a hook of ours. */
any_function function_in(void *library, const char *name);
any_function next_definition(const char *name);

/* Have the copy of gpuferry in this library use the program's loader or runtime, whatever its name.
 * A process can have several of HIP's: the first stays, and the others give false. */
void use_opencl_loader(void *library);
bool use_hip_runtime(void *library);

bool is_called_by_driver(const callee *next);

/* Defines the hook `hook_NAME`. `body` is an expression of the parameters and the callee `next`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declarators */
#define ENTRY_POINT(type, function, name, index, parameters, body)                 \
    type function parameters                                                       \
    {                                                                              \
        callee next = callee_of(&hook_##name, index, __builtin_return_address(0)); \
        return body;                                                               \
    }
#define DEFINE_HOOK(type, name, parameters, body)                                                 \
    static hook hook_##name;                                                                      \
    EXPORTED type name parameters;                                                                \
    ENTRY_POINT(type, name, name, 0, parameters, body)                                            \
    ENTRY_POINT(static type, name##_first, name, 1, parameters, body)                             \
    ENTRY_POINT(static type, name##_second, name, 2, parameters, body)                            \
    static hook hook_##name = {.symbol = #name,                                                   \
                               .entry_points = {(any_function)(name), (any_function)name##_first, \
                                                (any_function)name##_second}};
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
