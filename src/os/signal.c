/* The part of a signal that is the same on every system. */
#include "os/os.h"

#include <limits.h>

void gf_signal_wait(gf_signal *signal, unsigned epoch, uint64_t timeout_ns)
{
    signal->sleepers++;
    gf_signal_sleep(signal, epoch, timeout_ns);
    signal->sleepers--;
}

void gf_signal_wake(gf_signal *signal, int threads)
{
    atomic_fetch_add(&signal->epoch, 1);
    if (atomic_load(&signal->sleepers))
        gf_signal_wake_sleepers(signal, threads);
}

void gf_signal_wake_all(gf_signal *signal)
{
    gf_signal_wake(signal, INT_MAX);
}
