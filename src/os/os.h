/* What gpuferry needs from the operating system. Functions that return int give 0 or an errno. */
#ifndef GF_OS_H
#define GF_OS_H

#include "os/mutex.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define GF_KIB ((size_t)1 << 10)
#define GF_MIB ((size_t)1 << 20)
#define GF_CACHE_LINE 64
#define GF_US UINT64_C(1000)
#define GF_MS UINT64_C(1000000)
#define GF_NEVER UINT64_MAX

#define GF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define GF_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t gf_round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* ---- Time ---- */

uint64_t gf_now(void); /* monotonic nanoseconds */
void gf_sleep(uint64_t ns);

static inline uint64_t gf_deadline(uint64_t timeout_ns)
{
    uint64_t now = gf_now();
    return timeout_ns < GF_NEVER - now ? now + timeout_ns : GF_NEVER;
}

/* One turn of a spin loop that has found nothing to do for `idle_ns`. */
void gf_spin(uint64_t idle_ns);
void gf_relax(void);
void gf_yield(void);

/* ---- Threads ---- */

/* The thread starts on the job's CPUs, with asynchronous signals blocked. `name` is a literal. */
int gf_thread_start(gf_thread *thread, const char *name, void *(*run)(void *), void *argument);
void gf_thread_join(gf_thread thread);
gf_thread gf_thread_self(void);
bool gf_thread_is_current(gf_thread thread);
const char *gf_thread_name(char name[16]); /* this thread's */

/* Hints about this thread, for when it wakes to find every core busy: it should wait for its turn,
 * or it should take a core at once and keep it for at most `turn_ns`. The second is false where the
 * system has no such turns. */
void gf_thread_never_preempt(void);
bool gf_thread_preempt_briefly(uint64_t turn_ns);

/* Sleeping without a lock: read the epoch, check the condition, then wait on that epoch. A wake
 * after the read ends the wait. Waits may also end for no reason. Zeroed memory is a signal.
 * A waker raises `epoch` and then reads `sleepers`, and a sleeper does the reverse. Both are
 * sequentially consistent, so one of them sees the other. */
typedef struct gf_signal {
    atomic_uint epoch;
    atomic_uint sleepers;
} gf_signal;

static inline unsigned gf_signal_epoch(gf_signal *signal)
{
    return atomic_load(&signal->epoch);
}

void gf_signal_wait(gf_signal *signal, unsigned epoch, uint64_t timeout_ns);
/* The same, for a caller that has counted itself in `sleepers`. */
void gf_signal_sleep(gf_signal *signal, unsigned epoch, uint64_t timeout_ns);
void gf_signal_wake(gf_signal *signal, int threads);
void gf_signal_wake_all(gf_signal *signal);
/* The system's half of a wake, once the epoch has moved. */
void gf_signal_wake_sleepers(gf_signal *signal, int threads);

/* One turn of a loop that polls for something, and has found nothing for `idle_ns`. It spins at
 * first. Then it naps for a sixteenth of the time so far, which a wake of `signal` cuts short. */
void gf_back_off(uint64_t idle_ns, uint64_t spin_ns, gf_signal *signal, unsigned epoch);
uint64_t gf_nap_length(uint64_t idle_ns);

/* After its last work a thread ticks, ever more slowly, before it parks. A small transfer can count
 * on the next tick, and spare its submitter the cost of a wake. GF_NEVER when it is time to park.
 */
uint64_t gf_tick_length(uint64_t idle_ns);

/* ---- Topology ---- */

typedef struct gf_cpu_set {
    uint64_t words[16];
} gf_cpu_set;

/* The CPUs that the job was given, even where OpenMP has since bound the main thread to one. */
void gf_job_cpus(gf_cpu_set *cpus);

static inline unsigned gf_cpu_count(const gf_cpu_set *cpus)
{
    unsigned count = 0;
    for (size_t i = 0; i < GF_COUNT(cpus->words); i++)
        count += (unsigned)__builtin_popcountll(cpus->words[i]);
    return count;
}

/* Gives the number that are left in `cpus`. */
static inline unsigned gf_cpus_intersect(gf_cpu_set *cpus, const gf_cpu_set *other)
{
    for (size_t i = 0; i < GF_COUNT(cpus->words); i++)
        cpus->words[i] &= other->words[i];
    return gf_cpu_count(cpus);
}

/* The CPUs' worth of time that the process may use: the job's CPUs, cut to its quota. */
unsigned gf_usable_cpus(void);

/* The CPUs of the process that started this rank and its like, or 0 if that is not known. */
unsigned gf_launcher_cpus(void);

/* The tightest quota on the way up from the process's cgroup, in whole CPUs, or 0 for none. `root`
 * is put before /proc and /sys. */
unsigned gf_cgroup_cpu_quota(const char *root);

/* The NUMA node of a PCI device, or -1. Adds the CPUs near it to `near`. */
int gf_pci_locality(const char *root, const char *pci_address, gf_cpu_set *near);

void gf_node_cpus(const char *root, int numa_node, gf_cpu_set *cpus);

void gf_thread_place(gf_thread thread, const gf_cpu_set *cpus);

/* ---- Pages ---- */

#define GF_HUGE_PAGE (2 * GF_MIB)

size_t gf_page_size(void);

/* Pages to be pinned: huge where possible, on `numa_node` (or -1), and hidden from forked
 * children. NULL when out of memory. */
void *gf_pages_alloc(size_t size, int numa_node);
void gf_pages_free(void *pages, size_t size);

/* Whether writing to the range looks as if it will fault, going by a sample of its pages. */
bool gf_pages_untouched(const void *start, size_t size);

/* Hints that act on whole pages inside the range, and never on one that it shares. */
void gf_pages_advise_huge(void *start, size_t size);
void gf_pages_populate(void *start, size_t size);

/* ---- Dynamic loading. Drivers cannot be unloaded safely, so nothing is. ---- */

typedef void (*gf_function)(void);

void *gf_library_open(const char *name); /* NULL, with the cause in gf_library_error() */
bool gf_library_is_loaded(const char *name);
const char *gf_library_error(void);
gf_function gf_library_symbol(void *library, const char *name);

/* ---- Wake-up handles ---- */

/* Two handles to one unraised flag, which can be closed separately. */
int gf_waitable_create(gf_waitable *ours, gf_waitable *theirs);
void gf_waitable_raise_and_close(gf_waitable ours);

/* ---- The process ---- */

/* From now on, gf_process_forked() is true where our threads are gone and may have left locks held:
 * in forked children, and at the very end of a Windows process, where gf_process_ending() is too.
 */
void gf_process_watch_fork(void);
bool gf_process_forked(void);
bool gf_process_ending(void);

/* Has exit() call `handler` while our threads still run. It may be called again later. */
bool gf_process_at_exit(void (*handler)(void));

/* Has the main thread call `handler` when it starts to exit, ahead of every static destructor. Does
 * nothing on another thread, or where the C library cannot. */
void gf_process_before_exit(void (*handler)(void));

unsigned gf_process_id(void);

/* For writing, and not inherited by other programs. NULL sets errno. */
FILE *gf_file_create(const char *path);

#endif
