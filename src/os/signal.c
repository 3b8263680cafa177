/* The part of a signal that is the same on every system. */
#include "os/os.h"

#include <limits.h>

#define SHORTEST_NAP (20 * GF_US)
#define LONGEST_NAP (500 * GF_US)

#define SHORTEST_TICK GF_MS
#define LONGEST_TICK (10 * GF_MS)
#define TICKING (50 * GF_MS) /* longer than the gap between a program's frames */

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

void gf_spin(uint64_t idle_ns)
{
    /* The thread that we wait for may need this core. But on a crowded host a yield gives the core
     * away for milliseconds, so it comes only after the time that a chunk or a portion can take. */
    if (idle_ns > 150 * GF_US)
        gf_yield();
    else
        gf_relax();
}

uint64_t gf_nap_length(uint64_t idle_ns)
{
    return GF_MIN(GF_MAX(idle_ns / 16, SHORTEST_NAP), LONGEST_NAP);
}

uint64_t gf_tick_length(uint64_t idle_ns)
{
    return idle_ns < TICKING ? GF_MIN(GF_MAX(idle_ns / 2, SHORTEST_TICK), LONGEST_TICK) : GF_NEVER;
}

void gf_back_off(uint64_t idle_ns, uint64_t spin_ns, gf_signal *signal, unsigned epoch)
{
    uint64_t nap = gf_nap_length(idle_ns);
    if (idle_ns < spin_ns)
        gf_spin(idle_ns);
    else if (signal)
        gf_signal_wait(signal, epoch, nap);
    else
        gf_sleep(nap);
}
