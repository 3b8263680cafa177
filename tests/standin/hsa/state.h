/* A stand-in for libhsa-runtime64.so.1, the only way by which AMD's HIP and OpenCL reach a GPU.
 * Above it, streams, events, pointer lookup, staging and error codes are AMD's own code. Threads
 * play the hardware queues and the copy engine. It runs no machine code, and has no caches.
 *
 * The rig knows it by HSA_STANDIN, which is a list of words, and may be empty:
 *   same-address  locked host memory keeps its address on the GPU, which it otherwise does not
 *   apu           the GPU is integrated, and has a carve-out of 512 MiB
 *   log           each kernel and copy is named on standard error */
#ifndef STANDIN_HSA_STATE_H
#define STANDIN_HSA_STATE_H

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define OK HSA_STATUS_SUCCESS
#define ANSWER(type, ...) (memcpy(value, &(type){__VA_ARGS__}, sizeof(type)), OK)

enum {
    CPU_AGENT = 1,
    GPU_AGENT
};

/* ---- agents.c ---- */

bool has_setting(const char *word);
uint64_t nanoseconds(void);
_Noreturn void unsupported(const char *what);
pthread_t start_thread(void *(*run)(void *), void *argument);

/* ---- memory.c ---- */

/* Where the bytes at one of the GPU's addresses are. */
unsigned char *bytes_at(uint64_t address);
size_t gpu_bytes(void);

/* ---- signals.c ---- */

/* Something to sleep on. Read `rings`, look for work, and then sleep until it has changed. */
typedef struct bell {
    atomic_uint rings;
    atomic_uint sleepers;
} bell;
void bell_ring(bell *self);
void bell_sleep(bell *self, unsigned rings, uint64_t timeout_ns);

int64_t signal_value(hsa_signal_t signal);
bell *signal_bell(hsa_signal_t signal);
bool condition_holds(unsigned condition, int64_t found, int64_t wanted);
/* Counts a completion signal down, unless it is none. */
void signal_complete(hsa_signal_t signal);

/* Work that a thread does in order of arrival, except that it passes over what is not ready. */
typedef struct task {
    struct task *next;
    bool (*step)(struct task *self); /* true once it is done, and can be freed */
} task;

typedef struct worker {
    bell wake;
    _Atomic(task *) arrivals; /* latest first */
    atomic_bool started;
} worker;

extern worker copy_engine;
void worker_post(worker *self, task *work);
/* Has the signal wake the workers from now on. */
void signal_watch(hsa_signal_t signal);

/* ---- kernels.c ---- */

/* False if the kernel is still waiting for memory to change. */
bool kernel_run(const hsa_kernel_dispatch_packet_t *dispatch);

/* ---- opencl_kernels.c ---- */

void opencl_move(const uint64_t *arguments, uint32_t work_items);
void opencl_probe(const uint64_t *arguments, uint32_t work_items);

#endif
