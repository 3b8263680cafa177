#include "base/history.h"

#include "os/os.h"

/* A smaller gain is not worth the cores that the workers take from the program. */
#define LEAST_GAIN 0.1
#define REPAYMENT 0.02
/* Savings cover a stall now and then, but must not hide for long that the host has got busy. */
#define MOST_CREDIT (20.0 * GF_MS)
/* So that noise in the first few copies does not decide. */
#define MOST_FIRST_CREDIT (1.0 * GF_MS)

/* Bytes in a nanosecond. A driver copies pageable memory on one core, at up to 12. */
#define BEYOND_ANY_DRIVER 16

/* The driver's time between samples, in samples. The first ones ran cold, so more follow soon. */
static const double intervals[] = {0, 8, 64, 400};

int64_t gf_history_driver_time(const gf_history *past, size_t bytes)
{
    /* Noise only ever makes a sample slower. */
    double least = past->driver_costs[0];
    for (size_t i = 1; i < GF_MIN(past->samples, GF_COUNT(past->driver_costs)); i++)
        least = GF_MIN(least, past->driver_costs[i]);
    return (int64_t)(least * (double)bytes);
}

gf_copier gf_history_choose(gf_history *past, size_t bytes, bool always)
{
    double expected = (double)gf_history_driver_time(past, bytes);
    bool wants_sample = past->until_sample <= 0;
    past->until_sample -= expected;
    if (past->balance < 0 && !always) {
        past->balance += REPAYMENT * expected;
        return GF_COPIER_DRIVER;
    }
    return wants_sample ? GF_COPIER_SAMPLE : GF_COPIER_GPUFERRY;
}

void gf_history_add_sample(gf_history *past, size_t bytes, int64_t time)
{
    double before = (double)gf_history_driver_time(past, bytes);
    past->driver_costs[past->samples % GF_COUNT(past->driver_costs)] = (double)time / (double)bytes;
    double interval = intervals[GF_MIN(past->samples, GF_COUNT(intervals) - 1)];
    past->samples++;
    double after = (double)gf_history_driver_time(past, bytes);
    past->until_sample = after * interval;
    double first_credit = GF_MIN(after, MOST_FIRST_CREDIT);
    if (past->samples == 1)
        past->balance = first_credit;
    else if (after < (1 - 2 * LEAST_GAIN) * before) /* the savings so far were not real */
        past->balance = GF_MIN(past->balance, first_credit);
}

void gf_history_add_copy(gf_history *past, size_t bytes, int64_t time, bool cold)
{
    double expected = (double)gf_history_driver_time(past, bytes);
    double gain = (1 - LEAST_GAIN) * expected - (double)time;
    if (cold && gain < 0)
        gain = GF_MIN(gain + MOST_CREDIT, 0);
    past->balance = GF_MIN(past->balance + gain, GF_MAX(MOST_CREDIT, expected / 2));
}

gf_copier gf_lazy_history_choose(gf_lazy_history *history, size_t bytes)
{
    gf_copier chosen =
        history->is_in_doubt ? gf_history_choose(&history->past, bytes, false) : GF_COPIER_GPUFERRY;
    history->is_warm &= chosen != GF_COPIER_DRIVER;
    return chosen;
}

void gf_lazy_history_add_copy(gf_lazy_history *history, size_t bytes, int64_t time)
{
    if (history->past.samples > 0)
        gf_history_add_copy(&history->past, bytes, time, !history->is_warm);
    /* A first copy wakes the workers, and says little of the next. */
    if (history->is_warm)
        history->is_in_doubt = time > (int64_t)(bytes / BEYOND_ANY_DRIVER);
    history->is_warm = true;
}
