/* Whether taking over copies of one kind pays, by the times of those so far.
 *
 * Now and then the driver is timed on the start of a copy. Each copy that is taken over then adds
 * what it saved to a balance. While that is negative the driver gets the copies, and a fiftieth of
 * their time pays the debt off. So trying again costs about 2% where gpuferry always loses.
 *
 * Times are in nanoseconds. A zeroed history is a new one. The launcher uses this too. */
#ifndef GF_HISTORY_H
#define GF_HISTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct gf_history {
    double driver_costs[4]; /* the latest, for each byte */
    size_t samples;
    double until_sample; /* the driver's time for the copies before it is timed again */
    double balance;
} gf_history;

typedef enum gf_copier {
    GF_COPIER_DRIVER,
    GF_COPIER_GPUFERRY,
    GF_COPIER_SAMPLE /* time the driver, and then take over whatever is left */
} gf_copier;

/* Call it once for each copy. With `always`, it never chooses the driver. */
gf_copier gf_history_choose(gf_history *past, size_t bytes, bool always);

void gf_history_add_sample(gf_history *past, size_t bytes, int64_t time);

/* Notes a copy that gpuferry made. A `cold` one was its first that way, or its first after
 * the driver's, and is forgiven a loss of some milliseconds. */
void gf_history_add_copy(gf_history *past, size_t bytes, int64_t time, bool cold);

/* What the driver would take. */
int64_t gf_history_driver_time(const gf_history *past, size_t bytes);

/* A history for a caller who need not time the driver while gpuferry is faster than any driver. */
typedef struct gf_lazy_history {
    gf_history past;
    bool is_in_doubt; /* gpuferry's last copy was not that fast */
    bool is_warm;     /* it made the last copy */
} gf_lazy_history;

gf_copier gf_lazy_history_choose(gf_lazy_history *history, size_t bytes);
void gf_lazy_history_add_copy(gf_lazy_history *history, size_t bytes, int64_t time);

#endif
