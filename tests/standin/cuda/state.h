#ifndef STANDIN_STATE_H
#define STANDIN_STATE_H

#include "cuda_api.h"
#include "os/list.h"

#include <pthread.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define PROTOTYPE(name, suffix, parameters) CUresult cu##name##suffix parameters;
GF_CUDA_FUNCTIONS(PROTOTYPE)
GF_CUDA_CLIENT_FUNCTIONS(PROTOTYPE)

#define CUDA_ERROR_INVALID_PTX 218
#define CUDA_ERROR_UNKNOWN 999

/* One lock guards everything, and one condition announces every change. */
extern struct standin_state {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool lost;
    bool exiting;
    bool refuses_pinning;
    size_t live_objects;
    size_t pinned_bytes;
    size_t device_waits;
} standin;

typedef struct machine_profile {
    const char *name;
    bool integrated;
    bool managed_is_exclusive; /* the CPU may not touch it while a kernel runs */
    bool uses_host_page_tables;
    bool cannot_register;
    bool refuses_memory_operations;
    unsigned newest_ptx_target; /* as in sm_50; 0 for any */
} machine_profile;

const machine_profile *profile(void);

extern struct CUctx_st *const primary_context;

typedef enum call_kind {
    CALL_ANYWHERE,   /* can be made to fail */
    CALL_IN_CONTEXT, /* also needs a current context and a working device */
    CALL_CLEANUP     /* needs no context, and never fails */
} call_kind;

/* Takes the lock, unless it fails. */
CUresult begin_call(call_kind kind);
CUresult end_call(CUresult result);

#define BEGIN(kind)                          \
    do {                                     \
        CUresult refusal = begin_call(kind); \
        if (refusal != CUDA_SUCCESS)         \
            return refusal;                  \
    } while (0)

/* A misuse that the real driver would punish with a crash or a spoilt capture. */
_Noreturn void misuse(const char *what);
bool in_relaxed_capture_mode(void);

/* ---- The rest run under the lock. ---- */

typedef struct range {
    gf_link link;
    unsigned char *start;
    size_t size;
    CUmemorytype type;
    bool allocated; /* and not registered */
    bool read_only;
    bool managed;
    unsigned long long id;
} range;

const range *range_at(const void *address);
void free_all_memory(void);

/* Work for the device. step() runs without the lock, and gives false to be tried again later. */
typedef struct command {
    gf_link link;
    bool (*step)(struct command *self);
    void (*retire)(struct command *self); /* optional; under the lock, whether or not it ran */
} command;

/* A zeroed block from malloc() that starts with a command. */
void *new_command(size_t size, bool (*step)(command *));
/* Takes the command, and blocks while the stream's queue is full. */
CUresult enqueue(CUstream stream, command *work);
CUresult wait_for_stream(CUstream stream);
void wait_for_device(void);
void check_no_capture_is_spoilt(void);
void free_all_streams(void);
void free_all_events(void);

#endif
