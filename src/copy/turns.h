/* How a copy worker shares its core.
 *
 * One that loses its core in the middle of a portion holds the transfer up for milliseconds, so it
 * ends each turn itself, between portions. It yields, which costs nothing on an idle host. But
 * beside a busy thread a yield gives the core away until that one's turn is over, while a thread
 * that wakes can have it back at once. So a worker whose yields take long sleeps instead. */
#ifndef GF_TURNS_H
#define GF_TURNS_H

#include <stdbool.h>
#include <stdint.h>

/* Times are in nanoseconds. */
typedef struct gf_turns {
    bool preempts; /* the system lets it, when it wakes */
    uint64_t began;
    uint64_t crowded_until;
    uint64_t crowded_for;
} gf_turns;

/* Sets up the calling thread's scheduling. */
gf_turns gf_turns_start(void);

/* How long it may wait for work before it sleeps. */
uint64_t gf_turns_linger(const gf_turns *turns, uint64_t now);

/* Between portions, or while it has been `idle` without one: gives up the core if it is time to. */
void gf_turns_pause(gf_turns *turns, uint64_t now, uint64_t idle);

/* Learns from a yield. */
void gf_turns_note_yield(gf_turns *turns, uint64_t from, uint64_t to);

#endif
