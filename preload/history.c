#include "history.h"

#include "process.h"

/* A smaller gain is not worth the cores that the workers take from the program. */
#define LEAST_GAIN 0.1
#define REPAYMENT 0.02
/* Savings cover a stall now and then, but must not hide for long that the host has got busy. */
#define MOST_CREDIT (20.0 * MILLISECOND)
/* So that noise in the first few copies does not decide. */
#define MOST_FIRST_CREDIT (1.0 * MILLISECOND)

/* The driver's time between samples, in samples. The first ones ran cold, so more follow soon. */
static const double intervals[] = {0, 8, 64, 400};

int64_t history_driver_time(const history *past, size_t bytes)
{
    /* Noise only ever makes a sample slower. */
    double least = past->driver_costs[0];
    for (size_t i = 1; i < MIN(past->samples, COUNT(past->driver_costs)); i++)
        least = MIN(least, past->driver_costs[i]);
    return (int64_t)(least * (double)bytes);
}

choice history_choose(history *past, size_t bytes, bool always)
{
    double expected = (double)history_driver_time(past, bytes);
    bool wants_sample = past->until_sample <= 0;
    past->until_sample -= expected;
    if (past->balance < 0 && !always) {
        past->balance += REPAYMENT * expected;
        return CHOICE_DRIVER;
    }
    return wants_sample ? CHOICE_SAMPLE : CHOICE_GPUFERRY;
}

void history_add_sample(history *past, size_t bytes, int64_t time)
{
    double before = (double)history_driver_time(past, bytes);
    past->driver_costs[past->samples % COUNT(past->driver_costs)] = (double)time / (double)bytes;
    double interval = intervals[MIN(past->samples, COUNT(intervals) - 1)];
    past->samples++;
    double after = (double)history_driver_time(past, bytes);
    past->until_sample = after * interval;
    double first_credit = MIN(after, MOST_FIRST_CREDIT);
    if (past->samples == 1)
        past->balance = first_credit;
    else if (after < (1 - 2 * LEAST_GAIN) * before) /* the savings so far were not real */
        past->balance = MIN(past->balance, first_credit);
}

void history_add_copy(history *past, size_t bytes, int64_t time, bool cold)
{
    double expected = (double)history_driver_time(past, bytes);
    double gain = (1 - LEAST_GAIN) * expected - (double)time;
    if (cold && gain < 0)
        gain = MIN(gain + MOST_CREDIT, 0);
    past->balance = MIN(past->balance + gain, MAX(MOST_CREDIT, expected / 2));
}
