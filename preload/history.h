/* Whether taking over copies of one kind pays, by the times of those so far.
 *
 * Now and then the driver is timed on the start of a copy. Each copy that is taken over then adds
 * what it saved to a balance. While that is negative the driver gets the copies, and a fiftieth of
 * their time pays the debt off. So trying again costs about 2% where gpuferry always loses.
 *
 * Times are in nanoseconds. A zeroed history is a new one. */
#ifndef PRELOAD_HISTORY_H
#define PRELOAD_HISTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct history {
    double driver_costs[4]; /* the latest, for each byte */
    size_t samples;
    double until_sample; /* the driver's time for the copies before it is timed again */
    double balance;
} history;

typedef enum choice {
    CHOICE_DRIVER,
    CHOICE_GPUFERRY,
    CHOICE_SAMPLE /* time the driver, and then take over whatever is left */
} choice;

/* Call it once for each copy. With `always`, it never chooses the driver. */
choice history_choose(history *past, size_t bytes, bool always);

void history_add_sample(history *past, size_t bytes, int64_t time);

/* Notes a copy that gpuferry made. A `cold` one was its first that way, in which the driver may
 * have set up queues. */
void history_add_copy(history *past, size_t bytes, int64_t time, bool cold);

/* What the driver would take. */
int64_t history_driver_time(const history *past, size_t bytes);

#endif
