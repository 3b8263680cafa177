#include "copy/search.h"

#include "os/os.h"

/* A change needs time to reach the workers and the caches. */
#define SETTLING (16 * GF_MIB)
#define WINDOW (64 * GF_MIB)

/* Rates against the best choice's. Fewer workers need only keep up. */
#define KEEPING_UP 0.95
#define WIN 1.04
#define CLEAR_LOSS 0.8 /* which ends a trial half way */

/* Bytes in a nanosecond. From here a trial of other stores or staging costs more than it can win,
 * even on PCIe 5. */
#define GOOD_RATE 42.0

#define LONGEST_REST 32U

enum {
    FEWER_WORKERS,
    FIRST_STORES,
    MORE_WORKERS = FIRST_STORES + GF_SEARCH_STORES,
    OTHER_STAGING,
    CHANGES
};

/* False if that would change nothing, or nothing that could help. */
static bool apply_change(const gf_search *search, gf_choice *choice)
{
    *choice = search->best;
    if (search->change == FEWER_WORKERS && search->best_keeps_up && !search->keeps_workers)
        choice->workers -= GF_MAX(choice->workers / 4, choice->workers > 1);
    else if (search->change == MORE_WORKERS && !search->best_keeps_up)
        choice->workers = GF_MIN(choice->workers * 4 / 3 + 1, search->most_workers);
    else if (search->change == FEWER_WORKERS || search->change == MORE_WORKERS ||
             search->best_rate >= GOOD_RATE)
        return false;
    else if (search->change == OTHER_STAGING)
        choice->half_staging = !choice->half_staging;
    else
        choice->stores = search->stores[search->change - FIRST_STORES];
    return choice->workers != search->best.workers || choice->stores != search->best.stores ||
           choice->half_staging != search->best.half_staging;
}

static bool keeps_up(const gf_search *search)
{
    return search->jobs_kept_waiting * 4 <= search->jobs;
}

gf_choice gf_search_restart(gf_search *search)
{
    search->bytes = search->timed_from_bytes = search->jobs = search->jobs_kept_waiting = 0;
    return search->best;
}

static void end_trial(gf_search *search, double rate)
{
    bool fewer = search->change == FEWER_WORKERS;
    double gain = rate / search->best_rate;
    bool won = fewer ? gain >= KEEPING_UP && (keeps_up(search) || gain >= WIN) : gain >= WIN;
    /* One stall of the host can make any trial seem faster, so it must be that twice. */
    bool adopts = won && (search->has_won_once || (fewer && keeps_up(search)));
    search->has_won_once = won && !adopts;
    if (adopts) {
        search->best = search->current;
        search->best_rate = search->last_rate = rate;
        search->best_keeps_up = keeps_up(search);
        search->losses = search->change == MORE_WORKERS || fewer ? search->losses : 0;
    } else if (!won) {
        search->change = (search->change + 1) % CHANGES;
        search->losses++;
        unsigned rounds =
            search->best_rate >= GOOD_RATE ? search->losses : search->losses / (CHANGES - 2);
        search->windows_to_rest = rounds ? GF_MIN(4U << GF_MIN(rounds, 4), LONGEST_REST) : 0;
    }
    search->current = gf_search_restart(search);
    search->on_trial = adopts && fewer && apply_change(search, &search->current);
}

static void end_window(gf_search *search, double rate)
{
    search->best_keeps_up = keeps_up(search);
    search->best_rate = GF_MAX(rate, search->last_rate);
    search->last_rate = rate;
    gf_search_restart(search);
    if (search->windows_to_rest > 0) {
        search->windows_to_rest--;
        return;
    }
    for (int tries = 0;
         tries < CHANGES && !(search->on_trial = apply_change(search, &search->current)); tries++)
        search->change = (search->change + 1) % CHANGES;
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
    search->jobs += search->bytes >= SETTLING;
    search->jobs_kept_waiting += search->bytes >= SETTLING && backlog > size / 4;
    search->bytes += size;
    return search->current;
}
