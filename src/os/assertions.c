/* The checks of test builds. A release has none, and so never prints or aborts. */
#include "os/os.h"

#include <stdlib.h>

#ifdef GF_ASSERTIONS

static _Thread_local const gf_mutex *held[GF_LOCK_LEAF + 8];
static _Thread_local size_t held_count;

void gf_assert(bool condition, const char *text, const char *file, int line)
{
    if (condition)
        return;
    fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, text);
    abort();
}

void gf_note_locking(const gf_mutex *mutex, bool waits)
{
    for (size_t i = 0; i < held_count && waits; i++) {
        if (held[i]->rank >= mutex->rank)
            fprintf(stderr, "a lock of rank %d was taken under one of rank %d\n", mutex->rank,
                    held[i]->rank);
        GF_ASSERT(held[i]->rank < mutex->rank);
    }
    GF_ASSERT(held_count < GF_COUNT(held));
    held[held_count++] = mutex;
}

void gf_note_unlocking(const gf_mutex *mutex)
{
    GF_ASSERT_LOCKED(mutex);
    for (size_t i = 0; i < held_count; i++) {
        if (held[i] == mutex)
            held[i] = held[--held_count];
    }
}

bool gf_holds(const gf_mutex *mutex)
{
    bool found = false;
    for (size_t i = 0; i < held_count; i++)
        found |= held[i] == mutex;
    return found;
}
#endif
