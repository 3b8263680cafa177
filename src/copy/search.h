/* Finds out how long transfers go fastest on this host, while they run. It times a window of bytes
 * with the best choice so far, then one with a single thing changed, and keeps what wins. Trials
 * grow rare while they lose. */
#ifndef GF_SEARCH_H
#define GF_SEARCH_H

#include "copy/kernels.h"

#include <stdint.h>

typedef struct gf_choice {
    unsigned workers;
    gf_stores stores;
    bool half_staging; /* cycle through only that much, which a cache may then hold */
} gf_choice;

#define GF_SEARCH_STORES 4

typedef struct gf_search {
    /* Set once, with the rest zeroed. */
    gf_choice best;
    unsigned most_workers;
    bool keeps_workers;      /* it tries no fewer */
    const gf_stores *stores; /* GF_SEARCH_STORES to choose from */

    gf_choice current;
    bool on_trial;
    bool has_won_once;
    unsigned change; /* the one that is tried next */
    unsigned losses; /* in a row */
    unsigned windows_to_rest;
    double best_rate; /* the higher of its last two windows */
    double last_rate;
    bool best_keeps_up; /* its workers do, with the link */

    size_t bytes; /* in this window */
    size_t jobs;
    size_t jobs_kept_waiting; /* behind others */
    size_t timed_from_bytes;
    size_t timed_from_backlog;
    uint64_t timed_from;
} gf_search;

/* Begins the window again, since something has disturbed it. Gives the best choice so far. */
gf_choice gf_search_restart(gf_search *search);

/* The choice for a job of `size` bytes that is about to be posted behind `backlog` others. */
gf_choice gf_search_next(gf_search *search, size_t size, size_t backlog, uint64_t now);

#endif
