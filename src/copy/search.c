#include "copy/search.h"

#include "os/os.h"

/* A change needs time to reach the workers and the caches. */
#define SETTLING (16 * GF_MIB)
#define WINDOW (64 * GF_MIB)

/* Rates against the best choice's. Fewer workers need only keep up. */
#define KEEPING_UP 0.99
#define WIN 1.04

#define CLEAR_LOSS 0.8 /* which ends a trial half way */

#define LONGEST_REST 32U

enum {
    FEWER_WORKERS,
    FIRST_STORES,
    MORE_WORKERS = FIRST_STORES + GF_SEARCH_STORES,
    OTHER_STAGING,
    CHANGES
};

/* False if that would change nothing. */
static bool apply_change(const gf_search *search, gf_choice *choice)
{
    *choice = search->best;
    if (search->change == FEWER_WORKERS)
        choice->workers = GF_MAX(choice->workers * 2 / 3, 1);
    else if (search->change == MORE_WORKERS)
        choice->workers = GF_MIN(choice->workers * 3 / 2 + 1, search->most_workers);
    else if (search->change == OTHER_STAGING)
        choice->half_staging = !choice->half_staging;
    else
        choice->stores = search->stores[search->change - FIRST_STORES];
    return choice->workers != search->best.workers || choice->stores != search->best.stores ||
           choice->half_staging != search->best.half_staging;
}

gf_choice gf_search_restart(gf_search *search)
{
    search->bytes = search->timed_from_bytes = 0;
    return search->best;
}

static void end_trial(gf_search *search, double rate)
{
    double gain = rate / search->best_rate;
    bool won = gain >= (search->change == FEWER_WORKERS ? KEEPING_UP : WIN);
    if (won && search->has_won_once) { /* one stall of the host can make any trial win */
        search->best = search->current;
        /* Workers come and go with the host's noise, which says nothing about the other choices. */
        search->losses = gain >= WIN && search->change != MORE_WORKERS ? 0 : search->losses;
        search->has_won_once = false;
    } else if (!(search->has_won_once = won)) {
        search->change = (search->change + 1) % CHANGES;
        search->losses++;
        unsigned rounds = search->losses / (CHANGES - 1);
        search->windows_to_rest = rounds ? GF_MIN(4U << GF_MIN(rounds, 4), LONGEST_REST) : 0;
    }
    search->on_trial = false;
    search->current = gf_search_restart(search);
}

static void end_window(gf_search *search, double rate)
{
    gf_search_restart(search);
    search->best_rate = rate;
    if (search->windows_to_rest > 0) {
        search->windows_to_rest--;
        return;
    }
    while (!apply_change(search, &search->current))
        search->change = (search->change + 1) % CHANGES;
    search->on_trial = true;
}

/* Jobs are posted at the link's rate until staging is full, however slow the workers are. So bytes
 * that are still waiting for them do not count. */
static double rate_so_far(const gf_search *search, size_t backlog, uint64_t now)
{
    size_t posted = search->bytes - search->timed_from_bytes;
    size_t piled_up = backlog - GF_MIN(backlog, search->timed_from_backlog);
    return (double)(posted - GF_MIN(piled_up, posted - 1)) / (double)(now - search->timed_from + 1);
}

gf_choice gf_search_next(gf_search *search, size_t size, size_t backlog, uint64_t now)
{
    if (search->bytes >= SETTLING && search->timed_from_bytes == 0) {
        search->timed_from_bytes = search->bytes;
        search->timed_from_backlog = backlog;
        search->timed_from = now;
    } else if (search->bytes >= (SETTLING + WINDOW) / 2) {
        double rate = rate_so_far(search, backlog, now);
        bool whole = search->bytes >= WINDOW;
        if (search->on_trial && (whole || rate < CLEAR_LOSS * search->best_rate))
            end_trial(search, rate);
        else if (whole)
            end_window(search, rate);
    }
    search->bytes += size;
    return search->current;
}
