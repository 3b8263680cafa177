#include "os/os.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND (1000 * GF_MS)

uint64_t gf_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static struct timespec to_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / SECOND), .tv_nsec = (long)(ns % SECOND)};
}

void gf_sleep(uint64_t ns)
{
    struct timespec duration = to_timespec(ns);
    nanosleep(&duration, NULL);
}

void gf_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void gf_yield(void)
{
    sched_yield();
}

int gf_thread_start(gf_thread *thread, const char *name, void *(*run)(void *), void *argument)
{
    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < GF_COUNT(synchronous); i++)
        sigdelset(&blocked, synchronous[i]);

    /* The thread inherits both settings. The default slack would add 50 us to each of its naps. */
    int slack = prctl(PR_GET_TIMERSLACK);
    prctl(PR_SET_TIMERSLACK, 5 * GF_US);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    prctl(PR_SET_TIMERSLACK, (unsigned long)GF_MAX(slack, 0));

    if (error)
        return error;
    pthread_setname_np(*thread, name);
    gf_cpu_set cpus;
    gf_job_cpus(&cpus);
    gf_thread_place(*thread, &cpus);
    return 0;
}

void gf_thread_never_preempt(void)
{
    if (syscall(SYS_sched_getscheduler, 0) == SCHED_OTHER)
        syscall(SYS_sched_setscheduler, 0, SCHED_BATCH, &(struct sched_param){0});
}

/* Since Linux 6.12 a thread can ask for short turns, and then gets each one sooner. */
bool gf_thread_preempt_briefly(uint64_t turn_ns)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return false;
    bool has_turns = attributes.runtime > 0; /* older kernels report none */
    attributes.runtime = turn_ns;
    return has_turns && syscall(SYS_sched_setattr, 0, &attributes, 0) == 0;
}

void gf_thread_join(gf_thread thread)
{
    pthread_join(thread, NULL);
}

gf_thread gf_thread_self(void)
{
    return pthread_self();
}

bool gf_thread_is_current(gf_thread thread)
{
    return pthread_equal(thread, pthread_self());
}

const char *gf_thread_name(char name[16])
{
    return prctl(PR_GET_NAME, name) == 0 ? name : "";
}

void gf_mutex_init(gf_mutex *mutex, gf_lock_rank rank)
{
    pthread_mutex_init(&mutex->native, NULL);
    mutex->rank = rank;
}

void gf_mutex_destroy(gf_mutex *mutex)
{
    pthread_mutex_destroy(&mutex->native);
}

void gf_lock(gf_mutex *mutex)
{
    gf_note_locking(mutex, true);
    /* Locks are held for nanoseconds, and waking a sleeper takes tens of microseconds. */
    for (int attempt = 0; attempt < 100; attempt++) {
        if (pthread_mutex_trylock(&mutex->native) == 0)
            return;
        for (int i = 0; i <= attempt / 8; i++)
            gf_relax();
    }
    pthread_mutex_lock(&mutex->native);
}

bool gf_try_lock(gf_mutex *mutex)
{
    if (pthread_mutex_trylock(&mutex->native) != 0)
        return false;
    gf_note_locking(mutex, false);
    return true;
}

void gf_unlock(gf_mutex *mutex)
{
    gf_note_unlocking(mutex);
    pthread_mutex_unlock(&mutex->native);
}

void gf_signal_sleep(gf_signal *signal, unsigned epoch, uint64_t timeout_ns)
{
    struct timespec timeout = to_timespec(timeout_ns);
    syscall(SYS_futex, &signal->epoch, FUTEX_WAIT_PRIVATE, epoch,
            timeout_ns == GF_NEVER ? NULL : &timeout, NULL, 0);
}

void gf_signal_wake_sleepers(gf_signal *signal, int threads)
{
    syscall(SYS_futex, &signal->epoch, FUTEX_WAKE_PRIVATE, threads, NULL, NULL, 0);
}
