#include "copy/turns.h"

#include "os/os.h"

/* Waking a sleeper takes 30 to 120 us, so workers stay up across the gaps between chunks and
 * between transfers that follow each other. */
#define LINGER (200 * GF_US)
#define SPIN (30 * GF_US)

/* Both turns end before the time that the scheduler allows. */
#define TURN (400 * GF_US)
#define CROWDED_TURN (800 * GF_US)
#define ALLOWED GF_MS
#define NAP (300 * GF_US)

/* One long yield may be chance, and each that follows is believed for longer. */
#define LONG_YIELD (300 * GF_US)
#define SHORTEST_CROWDING (16 * GF_MS)
#define LONGEST_CROWDING (1024 * GF_MS)

gf_turns gf_turns_start(void)
{
    gf_turns turns = {.preempts = gf_thread_preempt_briefly(ALLOWED)};
    if (!turns.preempts) /* or it might keep the core, even from the thread that steps */
        gf_thread_never_preempt();
    return turns;
}

uint64_t gf_turns_linger(const gf_turns *turns, uint64_t now)
{
    return now < turns->crowded_until ? SPIN : LINGER;
}

void gf_turns_note_yield(gf_turns *turns, uint64_t from, uint64_t to)
{
    if (!turns->preempts || to - from < LONG_YIELD)
        return;
    bool again = from < turns->crowded_until + 4 * turns->crowded_for;
    turns->crowded_for =
        again ? GF_MIN(4 * turns->crowded_for, LONGEST_CROWDING) : SHORTEST_CROWDING;
    turns->crowded_until = to + turns->crowded_for;
}

void gf_turns_pause(gf_turns *turns, uint64_t now, uint64_t idle)
{
    bool crowded = now < turns->crowded_until;
    if (crowded && now - turns->began > CROWDED_TURN) {
        gf_sleep(NAP);
        turns->began = gf_now();
    } else if (!crowded && (now - turns->began > TURN || idle > SPIN)) {
        gf_yield();
        turns->began = gf_now();
        gf_turns_note_yield(turns, now, turns->began);
    } else if (idle > 0) {
        gf_relax();
    }
}
